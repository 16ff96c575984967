"""A series of visits as SVG that the page and the report share."""

import numpy as np

from fundus_demo.pipeline.canvas import CUP_COLOUR, DISC_COLOUR, SIDE
from fundus_demo.pipeline.history import years_of
from fundus_demo.present.charts import ONCE_ROUND, clock
from fundus_demo.present.svg import ACCENT, Chart
from fundus_demo.present.visits.series import Series, Step

BEYOND = "#d9480f"
ROOM = 0.02  # in vCDR, above and below
# As shares of the time that the visits span: the room at each end, and what a date's label needs.
INSET, LABEL_WIDTH = 0.1, 0.3


def change_plot(series: Series) -> str:
    """The baseline's vCDR, and that plus each change."""
    steps, start = [series.baseline, *series.followed], series.baseline.shot.analysis.vcdr or 0
    values = start + np.array([step.finding.change or 0 for step in steps])
    noises = np.array([step.finding.smallest_change or 0 for step in (steps[1], *steps[1:])])
    times = np.array([years_of(step.shot.date) for step in steps], float)
    xs = (times - times[0]) / np.ptp(times) if (np.diff(times) > 0).all() else np.linspace(0, 1, len(steps))
    low, high = min(*values, *start - noises) - ROOM, max(*values, *start + noises) + ROOM
    chart = Chart("vCDR at each visit", (-INSET, 1 + INSET), (low, high))
    chart.band(xs, start - noises, start + noises)
    chart.axes(_dates(steps, xs.tolist()))
    chart.line(xs, values)
    for step, x, value in zip(steps, xs, values, strict=True):
        colour = BEYOND if step.finding.changed else "grey" if step.finding.unjudged else ACCENT
        chart.dots(x, value, 4 if colour == ACCENT else 6, colour)
    return str(chart)


def rim_plot(step: Step) -> str:
    """Below zero, the rim has thinned."""
    assert step.comparison and step.comparison.rim_change is not None
    change, noise = step.comparison.rim_change, step.comparison.smallest_rim_change or 0
    reach = max(float(np.abs(change).max()), noise, 0.1)
    chart = clock("The change in the rim", step.comparison.earlier.eye, (-reach, reach))
    chart.band((0, 12), -noise, noise)
    chart.line((0, 12), 0, "grey", 1)
    chart.line(ONCE_ROUND, np.resize(change, len(ONCE_ROUND)))
    return str(chart)


def outlines(series: Series, step: Step) -> str:
    """To be laid on `Series.picture`: the baseline's outlines in white, under this visit's."""
    chart = Chart("The outlines of both visits", (0, SIDE), (SIDE, 0), (SIDE, SIDE, 0, 0, SIDE, SIDE), "outlines")
    colours = ["white", "white", *(f"#{bytes(colour).hex()}" for colour in (DISC_COLOUR, CUP_COLOUR))]
    for outline, colour in zip([*series.outlines(series.baseline), *series.outlines(step)], colours, strict=True):
        x, y = np.vstack([outline.points, outline.points[0]]).T
        chart.line(x, y, colour, dashed=colour == colours[-1])
    return str(chart)


def _dates(steps: list[Step], xs: list[float]) -> list[tuple[float, str]]:
    """Every visit has a mark. The first and the last are named, and those between where there is room."""
    marks, named = [], -1.0
    for step, x in zip(steps, xs, strict=True):
        has_room = named + LABEL_WIDTH <= x <= 1 - LABEL_WIDTH or step is steps[-1]
        marks.append((x, step.label * has_room))
        named = x if has_room else named
    return marks
