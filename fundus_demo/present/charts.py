"""The vCDR scale and the rim plot, as SVG that the page and the report share. `ink` is the colour of text and axes."""

from collections.abc import Callable

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.core.photograph import Eye
from fundus_demo.measures.rim import HOURS, sector_hours
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present import svg
from fundus_demo.present.wording import MARKED_THRESHOLDS

LEFT, RIGHT, TOP, BOTTOM = 42, 346, 18, 128
HEIGHT = 166


def scale(analysis: Analysis, ink: str = "currentColor") -> str:
    """The reading and its interval, between 0 and 1."""

    def x(vcdr: float) -> float:
        return svg.WIDTH - RIGHT + vcdr * (2 * RIGHT - svg.WIDTH)

    assert analysis.vcdr is not None
    parts = []
    if analysis.interval:
        low, high = map(x, analysis.interval)
        parts.append(svg.area([(low, 20), (high, 20), (high, 36), (low, 36)]))
    parts.append(svg.line(x(0), 28, x(1), 28, ink))
    for mark in (0, *MARKED_THRESHOLDS, 1):
        parts += [svg.line(x(mark), 18, x(mark), 40, ink), svg.text(x(mark), 54, f"{mark:g}", ink)]
    parts.append(svg.dot(x(analysis.vcdr), 28, 6, svg.ACCENT, ink))
    parts.append(svg.text(x(analysis.vcdr), 13, RATIO.shown(analysis.vcdr), ink))
    return svg.whole(parts, 60, "The reading on a scale from 0 to 1")


def rim_plot(analysis: Analysis, ink: str = "currentColor") -> str:
    """The rim's width over the disc's diameter, once round the photograph's clock face."""
    assert analysis.rim
    y, axis = upright_axis([0, 0.25, 0.5], ink)
    points = round_the_clock(analysis.rim.shares, y)
    parts = [svg.area([(LEFT, BOTTOM), *points, (RIGHT, BOTTOM)]), svg.curve(points), *axis]
    return svg.whole([*parts, *clock_axis(analysis.eye, ink)], HEIGHT, "The rim's width at each clock hour")


def upright_axis(marks: list[float], ink: str) -> tuple[Callable[[float], float], list[str]]:
    """Where a value goes between the first mark and the last, and both axes' lines."""

    def y(value: float) -> float:
        return float(np.interp(value, [marks[0], marks[-1]], [BOTTOM, TOP]))

    parts = [svg.line(LEFT, BOTTOM, RIGHT, BOTTOM, ink), svg.line(LEFT, BOTTOM, LEFT, TOP, ink)]
    for mark in marks:
        parts.append(svg.line(LEFT - 4, y(mark), LEFT, y(mark), ink))
        parts.append(svg.text(LEFT - 7, y(mark) + 4, f"{round(mark, 3) + 0:g}", ink, "end"))
    return y, parts


def mark_below(x: float, words: str, ink: str, anchor: str = "middle") -> str:
    return svg.line(x, BOTTOM, x, BOTTOM + 4, ink) + svg.text(x, BOTTOM + 17, words, ink, anchor)


def round_the_clock(values: Floats, y: Callable[[float], float]) -> list[tuple[float, float]]:
    return [(_at(hour), y(value)) for hour, value in zip([*HOURS, 12], [*values, values[0]], strict=True)]


def clock_axis(eye: Eye, ink: str) -> list[str]:
    named = [(hour, name) for name, hour in sector_hours(eye).items() if hour is not None]
    marks = [mark_below(_at(hour), str(hour or 12), ink) for hour in range(0, 13, 3)]
    return marks + [svg.text(_at(hour), BOTTOM + 31, name, ink) for hour, name in sorted(named)]


def _at(hour: float) -> float:
    return LEFT + hour / 12 * (RIGHT - LEFT)
