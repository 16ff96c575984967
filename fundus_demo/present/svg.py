"""A chart, in the part of SVG that both browsers and the PDF library draw."""

from collections.abc import Iterable
from html import escape

import numpy as np
from numpy.typing import ArrayLike

# Text and axes take the colour of the page around them.
INK, ACCENT, PALE = "currentColor", "#2f7ed8", "#9cc3ee"
Span = tuple[float, float]
# The picture's width and height, and the left, top, right and bottom of the plot in it.
SMALL, LARGE = (360, 166, 42, 18, 346, 128), (640, 360, 72, 16, 610, 306)


class Chart:
    """Marks are placed by value, and one number stands for the same value at every point. `str` gives the SVG.

    Example:
        >>> chart = Chart("Readings by year", across=(2020, 2025), up=(0, 1))
        >>> chart.axes()
        >>> chart.dots([2021, 2024], [0.5, 0.6])
    """

    def __init__(self, label: str, across: Span, up: Span, frame: tuple[int, ...] = SMALL, style: str = "chart"):
        self.across, self.up, self.parts = across, up, list[str]()
        width, height, self.left, self.top, self.right, self.bottom = frame
        self.head = f'viewBox="0 0 {width} {height}" role="img" aria-label="{escape(label)}" class="{style}"'

    def __str__(self) -> str:
        return f'<svg xmlns="http://www.w3.org/2000/svg" {self.head}>{"".join(self.parts)}</svg>'

    def line(self, x: ArrayLike, y: ArrayLike, colour: str = ACCENT, width: float = 2, dashed: bool = False) -> None:
        stroke = f'stroke="{colour}" stroke-width="{width}"' + ' stroke-dasharray="9 6"' * dashed
        self.parts.append(f'<polyline points="{" ".join(self._places(x, y))}" fill="none" {stroke}/>')

    def band(self, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str = PALE) -> None:
        points = " ".join(self._places(x, low) + self._places(x, high)[::-1])
        self.parts.append(f'<polygon points="{points}" fill="{colour}"/>')

    def bars(self, edges: ArrayLike, heights: ArrayLike, colour: str = ACCENT) -> None:
        self.band(np.repeat(edges, 2)[1:-1], 0, np.repeat(heights, 2), colour)

    def dots(self, x: ArrayLike, y: ArrayLike, radius: float = 4, colour: str = ACCENT, opacity: float = 1) -> None:
        paint = f'r="{radius}" fill="{colour}" fill-opacity="{opacity}"'
        places = dict.fromkeys(self._places(x, y))  # of many thousands, most coincide
        self.parts += ['<circle cx="{}" cy="{}" {}/>'.format(*place.split(","), paint) for place in places]

    def text(self, x: float, y: float, words: str, nudge: Span = (0, 0), anchor: str = "middle", turn: int = 0) -> None:
        """`nudge` is in the picture's units, to the right and down."""
        place = f'transform="translate({self._places(x, y, nudge)[0]}) rotate({turn})" text-anchor="{anchor}"'
        font = f'font-family="Helvetica, sans-serif" font-size="12" fill="{INK}"'
        self.parts.append(f"<text {place} {font}>{escape(words)}</text>")

    def axes(self, below: Iterable[tuple[float, str]] | None = None, across: str = "", up: str = "") -> None:
        """A grid at round numbers, unless `below` names places on the horizontal axis, and each axis's title."""
        (first, last), (low, high) = self.across, self.up
        for y in round_marks(low, high, (self.bottom - self.top) / 20):
            self.line(self.across, y, "#999", 0.3)
            self.text(first, y, f"{y:,g}", (-7, 4), "end")
        for x, words in [(x, f"{x:,g}") for x in round_marks(first, last, 10)] if below is None else below:
            self.line(x, [low, low - (high - low) / 40], INK, 1)
            self.text(x, low, words, (0, 18))
        self.line([first, first, last], [high, low, low], INK, 1)
        self.text((first + last) / 2, low, across, (0, 42))
        self.text(first, (low + high) / 2, up, (-54, 0), turn=-90)

    def _places(self, x: ArrayLike, y: ArrayLike, nudge: Span = (0, 0)) -> list[str]:
        (first, last), (low, high) = self.across, self.up
        xs = self.left + nudge[0] + (np.ravel(x) - first) / (last - first) * (self.right - self.left)
        ys = self.bottom + nudge[1] - (np.ravel(y) - low) / (high - low) * (self.bottom - self.top)
        return [f"{one:.1f},{other:.1f}" for one, other in np.broadcast(xs, ys)]


def round_marks(low: float, high: float, most: float) -> list[float]:
    """Multiples of a round step that fits between the two at most `most` times."""
    power = 10 ** np.floor(np.log10((high - low) / most))
    step = next(power * times for times in (1, 2, 5, 10) if power * times * most >= high - low)
    return [round(step * mark, 6) + 0 for mark in range(int(np.ceil(low / step - 1e-6)), int(high / step + 1e-6) + 1)]
