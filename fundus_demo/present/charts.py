"""The vCDR scale and the rim plot, as SVG that the page and the report share."""

import numpy as np

from fundus_demo.core.photograph import Eye
from fundus_demo.measures.rim import HOURS, sector_hours
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present.svg import INK, Chart, Span
from fundus_demo.present.wording import MARKED_THRESHOLDS

ONCE_ROUND = np.append(HOURS, 12)


def scale(analysis: Analysis) -> str:
    """The reading and its interval, between 0 and 1."""
    assert analysis.vcdr is not None
    chart = Chart("The reading on a scale from 0 to 1", (0, 1), (-1, 1), (360, 60, 14, 18, 346, 40))
    if analysis.interval:
        chart.band(analysis.interval, -0.7, 0.7)
    chart.line((0, 1), 0, INK, 1)
    for mark in (0, *MARKED_THRESHOLDS, 1):
        chart.line(mark, (-1, 1), INK, 1)
        chart.text(mark, -1, f"{mark:g}", (0, 14))
    chart.dots(analysis.vcdr, 0, 6)
    chart.text(analysis.vcdr, 1, RATIO.shown(analysis.vcdr), (0, -5))
    return str(chart)


def rim_plot(analysis: Analysis) -> str:
    """The rim's width over the disc's diameter, once round the photograph's clock face."""
    assert analysis.rim
    shares = np.resize(analysis.rim.shares, len(ONCE_ROUND))
    chart = clock("The rim's width at each clock hour", analysis.eye, (0, max(0.5, float(shares.max()))))
    chart.band(ONCE_ROUND, 0, shares)
    chart.line(ONCE_ROUND, shares)
    return str(chart)


def clock(label: str, eye: Eye, up: Span) -> Chart:
    """With the clock hours across, and the sectors' names under them."""
    chart = Chart(label, (0, 12), up)
    chart.axes((hour, str(hour or 12)) for hour in range(0, 13, 3))
    for name, hour in sector_hours(eye).items():
        if hour is not None:
            chart.text(hour, up[0], name, (0, 32))
    return chart
