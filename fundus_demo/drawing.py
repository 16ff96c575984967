"""Pictures of an analysis, at display size."""

import cv2
import numpy as np

from fundus_demo import roi
from fundus_demo.analysis import Analysis
from fundus_demo.geometry import Box, Floats, Outline, Pixels, frame_of
from fundus_demo.measures import vertical_diameter
from fundus_demo.quality import MODEL_TITLES
from fundus_demo.segmentation import Segmentation

SIDE = 512
DISC_COLOUR, CUP_COLOUR, WHITE, BLACK = (0, 255, 140), (20, 70, 255), (255, 255, 255), (0, 0, 0)
CLOSE_UP_DIAMETERS = 1.6
FRACTION_BITS = 4  # OpenCV draws sub-pixel points in fixed point


def photograph_with_roi(pixels: Pixels, analysis: Analysis) -> Pixels:
    frame = frame_of(pixels)
    canvas, to_canvas = _canvas(pixels, Box.square(frame.centre, frame.longer_side))
    if analysis.roi:
        left, top, right, bottom = analysis.roi
        corners = Outline(np.array([[left, top], [right, top], [right, bottom], [left, bottom]]))
        _line(canvas, corners.mapped(to_canvas).points, WHITE, closed=True)
    return canvas


def close_up(pixels: Pixels, analysis: Analysis, segmentation: Segmentation) -> Pixels:
    """One model's outlines and vertical diameters. All close-ups of an analysis show the same window."""
    disc = analysis.combined.disc
    if not disc:
        raise ValueError("a declined photograph has no close-up")
    canvas, to_canvas = _canvas(pixels, roi.around(disc.box, CLOSE_UP_DIAMETERS))
    # The two diameters often share a column, so the cup's goes on top with wider ends.
    for outline, colour, tick in ((segmentation.disc, DISC_COLOUR, 8), (segmentation.cup, CUP_COLOUR, 12)):
        if outline:
            drawn = outline.mapped(to_canvas)
            _line(canvas, drawn.points, colour, closed=True)
            _, x, top, bottom = vertical_diameter(drawn)
            ends = [[x - tick, top], [x + tick, top], [x, top], [x, bottom], [x - tick, bottom], [x + tick, bottom]]
            _line(canvas, np.array(ends), colour, thickness=1)
    return canvas


def overlay(pixels: Pixels, analysis: Analysis) -> Pixels:
    """The photograph with its ROI and, unless it was declined, each model's close-up beside it."""
    headline = f"{describe_vcdr(analysis.combined)} ({analysis.status})"
    panels = [_captioned(photograph_with_roi(pixels, analysis), headline)]
    if analysis.status != "declined":
        for name, title in MODEL_TITLES.items():
            model = analysis.segmentations[name]
            panels.append(_captioned(close_up(pixels, analysis, model), f"{title}: {describe_vcdr(model)}"))
    return np.hstack(panels)


def describe_vcdr(segmentation: Segmentation) -> str:
    return "no vCDR" if segmentation.vcdr is None else f"vCDR {segmentation.vcdr:.2f}"


def _canvas(pixels: Pixels, box: Box) -> tuple[Pixels, Floats]:
    to_canvas = np.asarray(cv2.invertAffineTransform(box.from_grid(SIDE, SIDE)), float)
    return roi.crop(pixels, box, SIDE, SIDE), to_canvas


def _line(canvas: Pixels, points: Floats, colour: tuple[int, ...], closed: bool = False, thickness: int = 2) -> None:
    fixed_point = np.rint((points - 0.5) * 2**FRACTION_BITS).astype(np.int32)
    cv2.polylines(canvas, [fixed_point], closed, colour, thickness, cv2.LINE_AA, FRACTION_BITS)


def _captioned(panel: Pixels, text: str) -> Pixels:
    framed = cv2.copyMakeBorder(panel, 36, 0, 0, 0, cv2.BORDER_CONSTANT, value=BLACK)
    cv2.putText(framed, text, (10, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.7, WHITE, 1, cv2.LINE_AA)
    return np.asarray(framed, np.uint8)
