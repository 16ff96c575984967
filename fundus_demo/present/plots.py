"""A study's histogram and Bland-Altman plot, as SVG."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.present.svg import ACCENT, curve, text, whole

WIDTH, HEIGHT = 640, 360
LEFT, RIGHT, TOP, BOTTOM = 72, 610, 16, 306
BINS = 40
INK = "#333"


@dataclass(frozen=True)
class Axes:
    """A vCDR from 0 to 1 across, and `low` to `high` up."""

    low: float
    high: float

    def x(self, vcdr: float) -> float:
        return round(LEFT + vcdr * (RIGHT - LEFT), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (value - self.low) / (self.high - self.low) * (BOTTOM - TOP), 1)

    def level(self, value: float, colour: str, dashed: bool = False) -> str:
        return curve([(LEFT, self.y(value)), (RIGHT, self.y(value))], colour, dashed)

    def svg(self, marks: Iterable[str], ticks: Iterable[float], across: str, up: str) -> str:
        parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>']
        for tick in ticks:
            parts += [self.level(tick, "#eee"), text(LEFT - 8, self.y(tick) + 4, f"{tick:,g}", INK, "end")]
        parts += [text(self.x(tenth / 10), BOTTOM + 18, f"{tenth / 10:g}", INK) for tenth in range(11)]
        parts += [*marks, text((LEFT + RIGHT) / 2, HEIGHT - 12, across, INK)]
        parts.append(f'<g transform="rotate(-90)">{text(-(TOP + BOTTOM) / 2, 18, up, INK)}</g>')
        return whole(parts, HEIGHT, f"{up}, by {across}", WIDTH)


def histogram(readings: Floats, of_what: str) -> str:
    counts, edges = np.histogram(readings, BINS, (0, 1))
    step = max(_step(counts.max()), 1)
    axes = Axes(0, step * np.ceil(counts.max() / step))
    width = axes.x(edges[1]) - LEFT - 1
    bars = (
        f'<path d="M{axes.x(edge)} {BOTTOM}V{axes.y(count)}h{width:.1f}V{BOTTOM}" fill="{ACCENT}"/>'
        for edge, count in zip(edges, counts, strict=False)
    )
    return axes.svg(bars, np.arange(0, axes.high + step / 2, step), "vCDR", of_what)


def bland_altman(ours: Floats, theirs: Floats, bias: float, limits: tuple[float, float]) -> str:
    reach = 1.1 * max(np.abs(ours - theirs).max(), *np.abs(limits), 0.05)
    axes, step = Axes(-reach, reach), _step(2 * reach)
    places = {(axes.x((a + b) / 2), axes.y(a - b)) for a, b in zip(ours.tolist(), theirs.tolist(), strict=True)}
    marks = [f'<circle cx="{x}" cy="{y}" r="3" fill="{ACCENT}" fill-opacity="0.5"/>' for x, y in sorted(places)]
    for name, value in zip(("bias", "lower limit", "upper limit"), (bias, *limits), strict=True):
        marks.append(axes.level(value, INK, dashed=name != "bias"))
        marks.append(text(LEFT + 6, axes.y(value) - 5, f"{name} {value:+.3f}", INK, "start"))
    ticks = (np.arange(-int(reach / step), int(reach / step) + 1) * step).round(3)
    return axes.svg(marks, ticks, f"Mean of the two vCDRs ({len(ours):,} photographs)", "fundus-demo less graders")


def _step(span: float) -> float:
    """A round number that fits into the span at most eight times."""
    power = 10 ** np.floor(np.log10(span / 8))
    return float(next(power * times for times in (1, 2, 5, 10) if power * times * 8 >= span))
