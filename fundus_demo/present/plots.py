"""A study's histogram and Bland-Altman plot, as SVG."""

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.present.svg import INK, LARGE, Chart

BINS = 40


def histogram(readings: Floats, of_what: str) -> str:
    counts, edges = np.histogram(readings, BINS, (0, 1))
    chart = Chart(f"{of_what}, by vCDR", (0, 1), (0, max(1.05 * counts.max(), 8)), LARGE)
    chart.axes(across="vCDR", up=of_what)
    chart.bars(edges, counts)
    return str(chart)


def bland_altman(ours: Floats, theirs: Floats, bias: float, limits: tuple[float, float]) -> str:
    reach = 1.1 * max(np.abs(ours - theirs).max(), *np.abs(limits), 0.05)
    chart = Chart("The differences from the graders, by vCDR", (0, 1), (-reach, reach), LARGE)
    chart.axes(across=f"Mean of the two vCDRs ({len(ours):,} photographs)", up="fundus-demo less graders")
    chart.dots((ours + theirs) / 2, ours - theirs, 3, opacity=0.5)
    for name, value in zip(("bias", "lower limit", "upper limit"), (bias, *limits), strict=True):
        chart.line((0, 1), value, INK, dashed=name != "bias")
        chart.text(0, value, f"{name} {value:+.3f}", (6, -5), "start")
    return str(chart)
