"""A study's plots and its flow of exclusions, as SVG."""

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.present.svg import INK, LARGE, PALE, Chart

BINS, MOST_DOTS = 40, 5000
# Of the flow, in the picture's units: a line of text, and the left and right of the two columns of boxes.
LINE, KEPT, LEFT_OUT = 17, (2, 338), (356, 678)


def histogram(readings: Floats, reviewed: Floats, of_what: str) -> str:
    """What is among `readings` and not among `reviewed` is paler."""
    counts, edges = np.histogram(readings, BINS, (0, 1))
    chart = Chart(f"{of_what}, by vCDR", (0, 1), (0, max(1.05 * counts.max(), 8)), LARGE)
    chart.axes(across="vCDR", up=of_what)
    chart.bars(edges, counts, PALE)
    chart.bars(edges, np.histogram(reviewed, edges)[0])
    return str(chart)


def against_disc_size(sizes: Floats, readings: Floats) -> str:
    """With the least-squares line."""
    across = float(sizes.min()) - 0.02, float(sizes.max()) + 0.02
    chart = Chart("vCDR, by the size of the disc", across, (0, 1), LARGE)
    chart.axes(across="The disc's height over its distance from the fovea (disc_size)", up="vCDR")
    chart.dots(*_thinned(sizes, readings), radius=2.5, opacity=0.4)
    ends = np.percentile(sizes, (1, 99))
    chart.line(ends, np.polyval(np.polyfit(sizes, readings, 1), ends).clip(0, 1), INK)
    return str(chart)


def flow(chains: list[list[list[str]]]) -> str:
    """Each chain's boxes, as lines of text, are by turns what there is and what is left out. A box may be empty."""
    height = sum(_height(box) for chain in chains for box in chain) + LINE * len(chains)
    width, top = LEFT_OUT[1] + 2, 2.0
    chart = Chart("The flow of exclusions", (0, width), (height, 0), (width, height, 0, 0, width, height))
    for chain in chains:
        for place, box in enumerate(chain):
            (left, right), bottom, stem = (KEPT, LEFT_OUT)[place % 2], top + _height(box), sum(KEPT) / 2
            if place % 2:
                chart.line(stem, [top, bottom], INK, 1)
                chart.line([stem - 4, stem, stem + 4], [bottom - 7, bottom, bottom - 7], INK, 1)
                chart.line([stem, left if box else stem], (top + bottom) / 2, INK, 1)
            high, low = top + 5 * (place % 2), bottom - 5 * (place % 2)
            if box:
                chart.line([left, right, right, left, left], [high, high, low, low, high], INK, 1)
            for number, words in enumerate(box):
                chart.text(
                    left + (22 if number else 10),
                    (top + bottom - LINE * len(box)) / 2,
                    words,
                    (0, 13 + LINE * number),
                    "start",
                )
            top = bottom
        top += LINE
    return str(chart)


def _height(box: list[str]) -> int:
    return LINE * len(box) + 20


def _thinned(across: Floats, up: Floats) -> tuple[Floats, Floats]:
    """Of many thousands of dots, those that nearly coincide are drawn once."""
    cells = np.round(150 * across / (np.ptp(across) or 1)) + 1j * np.round(80 * up / (np.ptp(up) or 1))
    shown = np.unique(cells, return_index=True)[1] if len(cells) > MOST_DOTS else slice(None)
    return across[shown], up[shown]


def bland_altman(ours: Floats, theirs: Floats, bias: float, limits: tuple[float, float]) -> str:
    reach = 1.1 * float(np.abs([*(ours - theirs), *limits, 0.05]).max())
    chart = Chart("The differences from the graders, by vCDR", (0, 1), (-reach, reach), LARGE)
    chart.axes(across=f"Mean of the two vCDRs ({len(ours):,} photographs)", up="fundus-demo less graders")
    chart.dots(*_thinned((ours + theirs) / 2, ours - theirs), radius=3, opacity=0.5)
    for name, value in zip(("bias", "lower limit", "upper limit"), (bias, *limits), strict=True):
        chart.line((0, 1), value, INK, dashed=name != "bias")
        chart.text(0, value, f"{name} {value:+.3f}", (6, -5), "start")
    return str(chart)
