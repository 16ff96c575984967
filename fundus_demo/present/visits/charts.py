"""A series of visits as SVG that the page and the report share. `ink` is the colour of text and axes."""

import math

import numpy as np

from fundus_demo.present import svg
from fundus_demo.present.charts import HEIGHT, LEFT, RIGHT, clock_axis, mark_below, round_the_clock, upright_axis
from fundus_demo.present.drawing import CUP_COLOUR, DISC_COLOUR, SIDE
from fundus_demo.present.visits.series import Series, Step

BEYOND = "#d9480f"
INSET = 14
LABEL_WIDTH = 72  # of a date


def change_plot(series: Series, ink: str = "currentColor") -> str:
    """The baseline's vCDR, and that plus each change."""
    changes = [(step.comparison.change, step.comparison.smallest_change) for step in series.followed if step.comparison]
    return _over_time(series, series.baseline.shot.analysis.vcdr or 0, changes, 0.1, "vCDR at each visit", ink)


def shift_plot(series: Series, ink: str = "currentColor") -> str:
    shifts = [(step.comparison.shift, step.comparison.smallest_shift) for step in series.followed if step.comparison]
    return _over_time(series, 0, shifts, 0.05, "The shift of the edge of the cup at each visit", ink)


def rim_plot(step: Step, ink: str = "currentColor") -> str:
    """Below zero, the rim has thinned."""
    assert step.comparison and step.comparison.rim_change is not None
    change, noise = step.comparison.rim_change, step.comparison.smallest_rim_change or 0
    reach = math.ceil(max(np.abs(change).max(), noise, 0.1) * 20) / 20
    y, axis = upright_axis([-reach, 0, reach], ink)
    band = svg.area([(LEFT, y(noise)), (RIGHT, y(noise)), (RIGHT, y(-noise)), (LEFT, y(-noise))])
    parts = [band, svg.line(LEFT, y(0), RIGHT, y(0), "grey"), svg.curve(round_the_clock(change, y)), *axis]
    return svg.whole([*parts, *clock_axis(step.comparison.earlier.eye, ink)], HEIGHT, "The change in the rim")


def outlines(series: Series, step: Step) -> str:
    """To be laid on `Series.picture`: the baseline's outlines in white, under this visit's."""
    colours = ["white", "white", *("#{:02x}{:02x}{:02x}".format(*colour) for colour in (DISC_COLOUR, CUP_COLOUR))]
    drawn = zip([*series.outlines(series.baseline), *series.outlines(step)], colours, strict=True)
    parts = [svg.curve([*one.points, one.points[0]], colour, colour == colours[-1]) for one, colour in drawn]
    return svg.whole(parts, SIDE, "The outlines of both visits", SIDE, "outlines")


def _over_time(
    series: Series, start: float, found: list[tuple[float | None, float | None]], tick: float, label: str, ink: str
) -> str:
    steps = [series.baseline, *series.followed]
    sizes = np.array([0, *(size for size, _ in found)], float)
    noises = np.array([noise or 0 for _, noise in [found[0], *found]])
    low = math.floor((start + min(sizes.min(), -noises.max(), -tick / 2)) / tick)
    high = math.ceil((start + max(sizes.max(), noises.max(), tick / 2)) / tick)
    if start:  # a vCDR lies between 0 and 1
        low, high = max(low, 0), min(high, round(1 / tick))
    every = math.ceil((high - low) / 5)
    y, axis = upright_axis([mark * tick for mark in range(low, high + every, every)], ink)

    days = [np.datetime64(step.shot.date, "D").astype(int) for step in steps if step.shot.date]
    times = days if len(days) == len(steps) and days[0] < days[-1] else list(range(len(steps)))
    xs = np.interp(times, [times[0], times[-1]], [LEFT + INSET, RIGHT - INSET]).tolist()
    edges = [[(x, y(start + side * noise)) for x, noise in zip(xs, noises, strict=True)] for side in (1, -1)]
    points = [(x, y(start + size)) for x, size in zip(xs, sizes, strict=True)]
    parts = [svg.area([*edges[0], *edges[1][::-1]]), svg.curve(points), *axis]
    for point, size, noise in zip(points, sizes, noises, strict=True):
        parts.append(svg.dot(*point, 6, BEYOND, ink) if 0 < noise < abs(size) else svg.dot(*point, 4, svg.ACCENT, ink))
    return svg.whole([*parts, *_dates(steps, xs, ink)], HEIGHT - 14, label)


def _dates(steps: list[Step], xs: list[float], ink: str) -> list[str]:
    """Every visit has a mark. The first and the last are named, and those between where there is room."""
    parts, named = [mark_below(xs[0], steps[0].label, ink), mark_below(xs[-1], steps[-1].label, ink, "end")], xs[0]
    for step, x in zip(steps[1:-1], xs[1:-1], strict=True):
        has_room = named + LABEL_WIDTH <= x <= xs[-1] - 1.5 * LABEL_WIDTH
        parts.append(mark_below(x, step.label * has_room, ink))
        named = x if has_room else named
    return parts
