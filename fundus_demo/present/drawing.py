"""Pictures of an analysis, at display size."""

from dataclasses import dataclass

import cv2
import numpy as np

from fundus_demo.core.geometry import Box, Floats, Outline, Pixels, frame_of
from fundus_demo.measures.diameters import vertical_diameter
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models import roi
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.release.config import MODEL_TITLES

SIDE = 512
DISC_COLOUR, CUP_COLOUR, WHITE, BLACK = (0, 255, 140), (20, 70, 255), (255, 255, 255), (0, 0, 0)
CLOSE_UP_DIAMETERS = 1.6
FRACTION_BITS = 4  # OpenCV draws sub-pixel points in fixed point
DASHES = 20


@dataclass(frozen=True, eq=False)
class Canvas:
    """A box of a photograph at SIDE x SIDE pixels."""

    pixels: Pixels
    box: Box

    def place(self, outline: Outline) -> Outline:
        return outline.mapped(np.asarray(cv2.invertAffineTransform(self.box.from_grid(SIDE, SIDE)), float))


def overview(pixels: Pixels, analysis: Analysis) -> Canvas:
    """The whole photograph, with its ROI."""
    frame = frame_of(pixels)
    canvas = canvas_of(pixels, Box.square(frame.centre, frame.longer_side))
    if analysis.roi:
        left, top, right, bottom = analysis.roi
        corners = Outline(np.array([[left, top], [right, top], [right, bottom], [left, bottom]]))
        _lines(canvas.pixels, [canvas.place(corners).points], WHITE, closed=True)
    return canvas


def close_up(pixels: Pixels, analysis: Analysis) -> Canvas | None:
    """Around the models' disc, so that the view stays still under a correction, unless that has left the view."""
    disc, drawn = analysis.combined.disc, analysis.measured.disc
    if not disc or (drawn and drawn.box.overhang(roi.around(disc.box, CLOSE_UP_DIAMETERS)) > 0):
        disc = drawn
    return canvas_of(pixels, roi.around(disc.box, CLOSE_UP_DIAMETERS)) if disc else None


def outlined(canvas: Canvas, segmentation: Segmentation) -> Pixels:
    """With the outlines and their vertical diameters. The cup is dashed, so that colour is not needed to tell it."""
    picture = canvas.pixels.copy()
    # The two diameters often share a column, so the cup's goes on top with wider ends.
    for outline, colour, tick in ((segmentation.disc, DISC_COLOUR, 8), (segmentation.cup, CUP_COLOUR, 12)):
        if outline:
            drawn = canvas.place(outline)
            dashed = colour == CUP_COLOUR
            _lines(picture, _dashes(drawn) if dashed else [drawn.points], colour, closed=not dashed)
            _, x, top, bottom = vertical_diameter(drawn)
            ends = [[x - tick, top], [x + tick, top], [x, top], [x, bottom], [x - tick, bottom], [x + tick, bottom]]
            _lines(picture, [np.array(ends)], colour, thickness=1)
    return picture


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
    """The photograph with its ROI and, if it has outlines, close-ups: those of the headline, then each model's."""
    headline = f"{describe_vcdr(analysis.measured)} ({', '.join(filter(None, [analysis.status, decision]))})"
    panels = [_captioned(overview(pixels, analysis).pixels, headline)]
    if canvas := close_up(pixels, analysis):
        measured = {"corrected": "Corrected"} if analysis.correction else {"combined": "Combined"}
        for name, title in (measured | MODEL_TITLES).items():
            model = analysis.segmentations[name]
            panels.append(_captioned(outlined(canvas, model), f"{title}: {describe_vcdr(model)}"))
    return np.hstack(panels)


def describe_vcdr(segmentation: Segmentation) -> str:
    return "no vCDR" if segmentation.vcdr is None else f"vCDR {RATIO.shown(segmentation.vcdr)}"


def canvas_of(pixels: Pixels, box: Box) -> Canvas:
    """Any square of a photograph."""
    # Only for looking at, so a little aliasing is a fair price for a fraction of the time.
    return Canvas(roi.resample(pixels, box.from_grid(SIDE, SIDE), SIDE, SIDE, max_supersampling=1), box)


def _dashes(outline: Outline) -> list[Floats]:
    places = np.linspace(0, len(outline.points), 6 * DASHES, endpoint=False).astype(int)
    return list(outline.points[places].reshape(DASHES, 6, 2)[:, :4])


def _lines(
    picture: Pixels, lines: list[Floats], colour: tuple[int, ...], closed: bool = False, thickness: int = 2
) -> None:
    fixed_point = [np.rint((points - 0.5) * 2**FRACTION_BITS).astype(np.int32) for points in lines]
    cv2.polylines(picture, fixed_point, closed, colour, thickness, cv2.LINE_AA, FRACTION_BITS)


def _captioned(panel: Pixels, text: str) -> Pixels:
    framed = cv2.copyMakeBorder(panel, 36, 0, 0, 0, cv2.BORDER_CONSTANT, value=BLACK)
    cv2.putText(framed, text, (10, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.7, WHITE, 1, cv2.LINE_AA)
    return np.asarray(framed, np.uint8)
