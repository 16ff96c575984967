"""Squares of a photograph at display size, with outlines on them. With these, a result can draw itself."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import NamedTuple, Self

import cv2
import numpy as np
from PIL import Image

from fundus_demo.core.geometry import Box, Floats, Outline, Pixels, frame_of
from fundus_demo.files.images import encode_image, read_image
from fundus_demo.measures.diameters import vertical_diameter
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models import roi
from fundus_demo.pipeline.alignment import inverted, then
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.release.config import MODEL_TITLES

SIDE = 512
DISC_COLOUR, CUP_COLOUR, WHITE = (0, 255, 140), (20, 70, 255), (255, 255, 255)
CLOSE_UP_DIAMETERS = 1.6
# What a result keeps leaves room to turn the close-up, and takes about 13 kB.
KEPT_DIAMETERS, KEPT_SIDE = 2, 256
FRACTION_BITS = 4  # OpenCV draws sub-pixel points in fixed point
DASHES = 20
UNMOVED = np.eye(2, 3)


@dataclass(frozen=True, eq=False)
class Canvas:
    """A box of a photograph at SIDE x SIDE pixels."""

    pixels: Pixels
    box: Box

    def place(self, outline: Outline) -> Outline:
        return outline.mapped(inverted(self.box.from_grid(SIDE, SIDE)))


def canvas_of(pixels: Pixels, box: Box, onto_pixels: Floats = UNMOVED) -> Canvas:
    """Any square of a photograph. `onto_pixels` is for a box on other axes than the pixels' own."""
    # Only for looking at, so a little aliasing is a fair price for a fraction of the time.
    return Canvas(roi.resample(pixels, then(box.from_grid(SIDE, SIDE), onto_pixels), SIDE, SIDE, 1), box)


class Kept(NamedTuple):
    """A small picture of the disc, or of the whole photograph if it has none."""

    jpeg: bytes
    box: Box

    @classmethod
    def of(cls, pixels: Pixels, disc: Outline | None, diameters: float = KEPT_DIAMETERS, side: int = KEPT_SIDE) -> Self:
        box = roi.around(disc.box, diameters) if disc else roi.around(frame_of(pixels), 1)
        return cls(encode_image(roi.resample(pixels, box.from_grid(side, side), side, side, 1), ".jpg"), box)

    def canvas(self, box: Box, onto_photograph: Floats = UNMOVED) -> Canvas:
        small = read_image(self.jpeg)
        return canvas_of(small, box, then(onto_photograph, inverted(self.box.from_grid(*small.shape[:2]))))


# For a result that was made without its photograph, such as one from a results folder.
NOTHING_KEPT = Kept(encode_image(np.zeros((8, 8, 3), np.uint8), ".jpg"), Box(0, 0, 1, 1))


def outlined(canvas: Canvas, segmentation: Segmentation) -> Pixels:
    """With the outlines and their vertical diameters. The cup is dashed, so that colour is not needed to tell it."""
    picture = canvas.pixels.copy()
    # The two diameters often share a column, so the cup's goes on top with wider ends.
    for outline, colour, tick in ((segmentation.disc, DISC_COLOUR, 8), (segmentation.cup, CUP_COLOUR, 12)):
        if outline:
            drawn = canvas.place(outline)
            dashed = colour == CUP_COLOUR
            draw_lines(picture, _dashes(drawn) if dashed else [drawn.points], colour, closed=not dashed)
            _, x, top, bottom = vertical_diameter(drawn)
            ends = [[x - tick, top], [x + tick, top], [x, top], [x, bottom], [x - tick, bottom], [x + tick, bottom]]
            draw_lines(picture, [np.array(ends)], colour, thickness=1)
    return picture


def model_panels(canvas: Canvas, found: dict[str, Segmentation]) -> list[Pixels]:
    """Of `Analysis.segmentations`: the outlines that are measured, and then each model's."""
    titles = ({"corrected": "Corrected"} if "corrected" in found else {"combined": "Combined"}) | MODEL_TITLES
    return [panel(canvas, title, found[name]) for name, title in titles.items()]


def panel(canvas: Canvas, title: str, segmentation: Segmentation) -> Pixels:
    return captioned(outlined(canvas, segmentation), f"{title}: {describe_vcdr(segmentation)}")


def describe_vcdr(segmentation: Segmentation) -> str:
    return "no vCDR" if segmentation.vcdr is None else f"vCDR {RATIO.shown(segmentation.vcdr)}"


def captioned(picture: Pixels, text: str) -> Pixels:
    framed = np.pad(picture, ((36, 0), (0, 0), (0, 0)))
    cv2.putText(framed, text, (10, 26), cv2.FONT_HERSHEY_SIMPLEX, 0.7, WHITE, 1, cv2.LINE_AA)
    return framed


def draw_lines(
    picture: Pixels, lines: list[Floats], colour: tuple[int, ...], closed: bool = False, thickness: int = 2
) -> None:
    fixed_point = [np.rint((points - 0.5) * 2**FRACTION_BITS).astype(np.int32) for points in lines]
    cv2.polylines(picture, fixed_point, closed, colour, thickness, cv2.LINE_AA, FRACTION_BITS)


def _dashes(outline: Outline) -> list[Floats]:
    places = np.linspace(0, len(outline.points), 6 * DASHES, endpoint=False).astype(int)
    return list(outline.points[places].reshape(DASHES, 6, 2)[:, :4])


def for_notebook(picture: Image.Image, values: Mapping[str, object]) -> str:
    """HTML with the picture in it, over a table of the values that are known."""
    source = base64.b64encode(encode_image(np.asarray(picture), ".jpg")).decode()
    known = ((name, escape(str(value))) for name, value in values.items() if value not in (None, ""))
    rows = "".join(f"<tr><th>{name}</th><td>{value}</td></tr>" for name, value in known)
    return (
        f'<img src="data:image/jpeg;base64,{source}" width="{picture.width // 2}" alt="The disc"><table>{rows}</table>'
    )
