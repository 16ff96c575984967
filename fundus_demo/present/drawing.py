"""Pictures of an analysis, at display size."""

import numpy as np

from fundus_demo.core.geometry import Outline, Pixels, frame_of
from fundus_demo.models import roi
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.canvas import (
    CLOSE_UP_DIAMETERS,
    SIDE,
    WHITE,
    Canvas,
    canvas_of,
    captioned,
    describe_vcdr,
    draw_lines,
    model_panels,
)

# A cross that is open in the middle, so that it does not cover what it marks.
FOVEA_MARK = np.array([[[5, 0], [16, 0]], [[-5, 0], [-16, 0]], [[0, 5], [0, 16]], [[0, -5], [0, -16]]])


def overview(pixels: Pixels, analysis: Analysis) -> Canvas:
    """The whole photograph, with its ROI."""
    canvas = canvas_of(pixels, roi.around(frame_of(pixels), 1))
    if analysis.roi:
        corners = Outline(np.take(analysis.roi, [[0, 1], [2, 1], [2, 3], [0, 3]]))
        draw_lines(canvas.pixels, [canvas.place(corners).points], WHITE, closed=True)
    return canvas


def with_fovea(canvas: Canvas, analysis: Analysis) -> Pixels:
    picture = canvas.pixels.copy()
    if analysis.fovea:
        draw_lines(picture, list(canvas.place(Outline(np.array([analysis.fovea]))).points + FOVEA_MARK), WHITE)
    return picture


def close_up(pixels: Pixels, analysis: Analysis) -> Canvas | None:
    """Around the models' disc, so that the view stays still under a correction, unless that has left the view."""
    disc, drawn = analysis.combined.disc, analysis.measured.disc
    if not disc or (drawn and drawn.box.overhang(roi.around(disc.box, CLOSE_UP_DIAMETERS)) > 0):
        disc = drawn
    return canvas_of(pixels, roi.around(disc.box, CLOSE_UP_DIAMETERS)) if disc else None


def disagreement(canvas: Canvas, analysis: Analysis) -> Pixels:
    """The combined outlines, with a hatched band wherever the two models draw differently."""
    picture, whole = canvas.pixels.copy(), (slice(0, SIDE), slice(0, SIDE))
    band = np.zeros((SIDE, SIDE), bool)
    for pair in ((analysis.yolo.disc, analysis.unet.disc), (analysis.yolo.cup, analysis.unet.cup)):
        regions = [canvas.place(outline).fill(whole) for outline in pair if outline]
        band |= np.logical_xor.reduce(regions) if regions else False
    rows, columns = np.nonzero(band)
    picture[rows, columns] = np.where((rows + columns) % 8 < 4, 255, 0)[:, None]
    return picture


def overlay(pixels: Pixels, analysis: Analysis, decision: str | None = None) -> Pixels:
    """The photograph with its ROI and fovea and, if it has outlines, close-ups: the headline's, then each model's."""
    headline = f"{describe_vcdr(analysis.measured)} ({', '.join(filter(None, [analysis.status, decision]))})"
    whole, canvas = with_fovea(overview(pixels, analysis), analysis), close_up(pixels, analysis)
    return np.hstack([captioned(whole, headline), *(model_panels(canvas, analysis.segmentations) if canvas else ())])
