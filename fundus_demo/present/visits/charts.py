"""A series of visits as SVG that the page and the report share."""

import numpy as np

from fundus_demo.present.charts import ONCE_ROUND, clock
from fundus_demo.present.drawing import CUP_COLOUR, DISC_COLOUR, SIDE
from fundus_demo.present.svg import Chart
from fundus_demo.present.visits.series import Series, Step

BEYOND = "#d9480f"
# As shares of the time that the visits span: the room at each end, and what a date's label needs.
INSET, LABEL_WIDTH = 0.1, 0.3


def change_plot(series: Series) -> str:
    """The baseline's vCDR, and that plus each change."""
    changes = [(step.comparison.change, step.comparison.smallest_change) for step in series.followed if step.comparison]
    return _over_time(series, series.baseline.shot.analysis.vcdr or 0, changes, "vCDR at each visit")


def shift_plot(series: Series) -> str:
    shifts = [(step.comparison.shift, step.comparison.smallest_shift) for step in series.followed if step.comparison]
    return _over_time(series, 0, shifts, "The shift of the edge of the cup at each visit")


def rim_plot(step: Step) -> str:
    """Below zero, the rim has thinned."""
    assert step.comparison and step.comparison.rim_change is not None
    change, noise = step.comparison.rim_change, step.comparison.smallest_rim_change or 0
    reach = max(np.abs(change).max(), noise, 0.1)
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


def _over_time(series: Series, start: float, found: list[tuple[float | None, float | None]], label: str) -> str:
    steps = [series.baseline, *series.followed]
    sizes = np.array([0, *(size for size, _ in found)], float)
    noises = np.array([noise or 0 for _, noise in [found[0], *found]])
    days = [np.datetime64(step.shot.date, "D").astype(int) for step in steps if step.shot.date]
    times = days if len(days) == len(steps) and days[0] < days[-1] else list(range(len(steps)))
    xs, reach = np.interp(times, [times[0], times[-1]], [0, 1]), 1.2 * max(*np.abs(sizes), *noises, 0.02)
    chart = Chart(label, (-INSET, 1 + INSET), (start - reach, start + reach))
    chart.band(xs, start - noises, start + noises)
    chart.axes(_dates(steps, xs.tolist()))
    chart.line(xs, start + sizes)
    chart.dots(xs, start + sizes)
    beyond = (noises > 0) & (np.abs(sizes) > noises)
    chart.dots(xs[beyond], start + sizes[beyond], 6, BEYOND)
    return str(chart)


def _dates(steps: list[Step], xs: list[float]) -> list[tuple[float, str]]:
    """Every visit has a mark. The first and the last are named, and those between where there is room."""
    marks, named = [], -1.0
    for step, x in zip(steps, xs, strict=True):
        has_room = named + LABEL_WIDTH <= x <= 1 - LABEL_WIDTH or step is steps[-1]
        marks.append((x, step.label * has_room))
        named = x if has_room else named
    return marks
