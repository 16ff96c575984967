"""The vCDR scale and the rim plot, as SVG that the page and the report share. `ink` is the colour of text and axes."""

import numpy as np

from fundus_demo.measures.rim import HOURS, sector_hours
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present.wording import MARKED_THRESHOLDS

ACCENT, PALE = "#2f7ed8", "#9cc3ee"
WIDTH = 360
FIELD_LEFT, FIELD_RIGHT = 34, 346


def scale(analysis: Analysis, ink: str = "currentColor") -> str:
    """The reading and its interval, between 0 and 1."""

    def x(vcdr: float) -> float:
        return FIELD_LEFT - 20 + vcdr * (FIELD_RIGHT - FIELD_LEFT + 20)

    assert analysis.vcdr is not None
    parts = []
    if analysis.interval:
        low, high = map(x, analysis.interval)
        parts.append(f'<rect x="{low:.1f}" y="20" width="{high - low:.1f}" height="16" fill="{PALE}"/>')
    parts.append(_line(x(0), 28, x(1), 28, ink))
    for mark in (0, *MARKED_THRESHOLDS, 1):
        parts += [_line(x(mark), 18, x(mark), 40, ink), _text(x(mark), 54, f"{mark:g}", ink)]
    parts.append(f'<circle cx="{x(analysis.vcdr):.1f}" cy="28" r="6" fill="{ACCENT}" stroke="{ink}"/>')
    parts.append(_text(x(analysis.vcdr), 13, RATIO.shown(analysis.vcdr), ink))
    return _svg(parts, 60, "The reading on a scale from 0 to 1")


def rim_plot(analysis: Analysis, ink: str = "currentColor") -> str:
    """The rim's width over the disc's diameter, once round the photograph's clock face."""

    def x(hour: float) -> float:
        return FIELD_LEFT + hour / 12 * (FIELD_RIGHT - FIELD_LEFT)

    def y(share: float) -> float:
        return 128 - min(share, 0.5) * 220

    assert analysis.rim
    shares = analysis.rim.shares
    curve = zip([*HOURS, 12], np.append(shares, shares[0]), strict=True)
    points = " ".join(f"{x(hour):.1f},{y(share):.1f}" for hour, share in curve)
    parts = [
        f'<polygon points="{x(0)},{y(0)} {points} {x(12)},{y(0)}" fill="{PALE}"/>',
        f'<polyline points="{points}" fill="none" stroke="{ACCENT}" stroke-width="2"/>',
        _line(x(0), y(0), x(12), y(0), ink),
        _line(x(0), y(0), x(0), y(0.5), ink),
    ]
    for share in (0, 0.25, 0.5):
        parts += [_line(x(0) - 4, y(share), x(0), y(share), ink), _text(x(0) - 19, y(share) + 4, f"{share:g}", ink)]
    names = {hour: name for name, hour in sector_hours(analysis.eye).items()}
    for hour in range(0, 13, 3):
        parts += [_line(x(hour), y(0), x(hour), y(0) + 4, ink), _text(x(hour), y(0) + 17, str(hour or 12), ink)]
        if hour in names:
            parts.append(_text(x(hour), y(0) + 31, names[hour], ink))
    return _svg(parts, 166, "The rim's width at each clock hour")


def _line(x1: float, y1: float, x2: float, y2: float, ink: str) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" stroke="{ink}"/>'


def _text(x: float, y: float, words: str, ink: str) -> str:
    style = f'font-family="Helvetica, sans-serif" font-size="12" text-anchor="middle" fill="{ink}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{words}</text>'


def _svg(parts: list[str], height: int, label: str) -> str:
    frame = f'xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{label}"'
    return f'<svg {frame} class="chart">{"".join(parts)}</svg>'
