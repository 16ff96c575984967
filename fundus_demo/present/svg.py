"""The pieces that charts are made of, in the part of SVG that both browsers and the PDF library draw."""

from collections.abc import Iterable

ACCENT, PALE = "#2f7ed8", "#9cc3ee"
WIDTH = 360


def line(x1: float, y1: float, x2: float, y2: float, ink: str) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" stroke="{ink}"/>'


def text(x: float, y: float, words: str, ink: str, anchor: str = "middle") -> str:
    """`words` are ours, never a user's."""
    style = f'font-family="Helvetica, sans-serif" font-size="12" text-anchor="{anchor}" fill="{ink}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{words}</text>'


def dot(x: float, y: float, radius: float, fill: str, ink: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{fill}" stroke="{ink}"/>'


def area(points: Iterable[Iterable[float]]) -> str:
    return f'<polygon points="{_listed(points)}" fill="{PALE}"/>'


def curve(points: Iterable[Iterable[float]], colour: str = ACCENT, dashed: bool = False) -> str:
    dashes = ' stroke-dasharray="9 6"' * dashed
    return f'<polyline points="{_listed(points)}" fill="none" stroke="{colour}" stroke-width="2"{dashes}/>'


def whole(parts: list[str], height: int, label: str, width: int = WIDTH, style: str = "chart") -> str:
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" aria-label="{label}"'
    return f'<svg {frame} class="{style}">{"".join(parts)}</svg>'


def _listed(points: Iterable[Iterable[float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
