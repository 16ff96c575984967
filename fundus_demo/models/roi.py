"""The region of interest (ROI): where it lies, and the pixels that the models see of it."""

import math
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from fundus_demo.core.geometry import Box, Floats, Pixels, Region, box_of, frame_of

RoiMode = Literal["detector", "fixed", "none"]

LIT_ABOVE = 6  # darker pixels are padding, or lie outside the camera's field
LEVELS_PER_DEVIATION = 32
MIN_DEVIATION = 2.0
BORDER_GRID = 96
BORDER_TOLERANCE = 8


def around(disc: Box, diameters: float) -> Box:
    return Box.square(disc.centre, diameters * disc.longer_side)


def fixed_window(frame: Box) -> Box:
    """Formula 1 of the Focal-EIoU YOLOv8 paper: where REFUGE's discs lie."""
    return Box(0, 0.25 * frame.height, 0.5 * frame.width, 0.65 * frame.height)


def window(mode: RoiMode, frame: Box, disc: Box, diameters: float) -> Box:
    return {"detector": around(disc, diameters), "fixed": fixed_window(frame), "none": frame}[mode]


def content_of(pixels: Pixels) -> Region:
    """On a coarse grid, what is not the plain border."""
    sparse = cv2.resize(pixels, (BORDER_GRID, BORDER_GRID), interpolation=cv2.INTER_NEAREST)
    corner = sparse[0, 0].astype(float)
    content = cv2.bitwise_not(cv2.inRange(sparse, corner - BORDER_TOLERANCE, corner + BORDER_TOLERANCE))
    # Burnt-in text is too thin to outlast this.
    return np.asarray(cv2.erode(content, np.ones((5, 5)))) > 0


def inside_borders(pixels: Pixels) -> Box:
    """The frame, less any plain border that is so wide that the disc would be too small for the locator."""
    frame = frame_of(pixels)
    found = box_of(content_of(pixels))
    if not 0 < found.area < BORDER_GRID**2 / 3:
        return frame
    cells = np.add(found, [-6, -6, 6, 6]).clip(0, BORDER_GRID)
    return Box(*(cells / BORDER_GRID * np.tile([frame.width, frame.height], 2)).tolist())


@dataclass(frozen=True, eq=False)
class View:
    """A box of a photograph as the models see it. Models of one input size share the work of making it."""

    pixels: Pixels
    box: Box
    _made: dict[int, tuple[Pixels, bool]] = field(default_factory=dict)

    def seen(self, size: int) -> tuple[Pixels, bool]:
        """Standardised pixels, and whether they are mirrored.

        The brighter half always goes on the right, so that a photograph and its mirror image read the same.
        """
        if size not in self._made:
            view = standardise(crop(self.pixels, self.box, size, size))
            quarter = size // 4
            middle = view[quarter:-quarter, quarter:-quarter, 1]
            mirrored = bool(middle[:, :quarter].sum() > middle[:, quarter:].sum())
            self._made[size] = np.asarray(cv2.flip(view, 1), np.uint8) if mirrored else view, mirrored
        return self._made[size]


def resample(pixels: Pixels, from_grid: Floats, width: int, height: int, max_supersampling: int = 3) -> Pixels:
    """Sample the picture through an affine map, black where it has no pixels. Cost follows the output's size."""
    shrink = np.hypot(*from_grid[:, :2]).max()
    fineness = min(math.ceil(shrink / 1.5), max_supersampling)
    linear = from_grid[:, :2] / fineness
    # OpenCV puts pixel centres on whole numbers.
    matrix = np.column_stack([linear, from_grid[:, 2] + linear.sum(axis=1) / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(pixels, matrix, (width * fineness, height * fineness), flags=flags)
    return np.asarray(cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def crop(pixels: Pixels, box: Box, width: int, height: int) -> Pixels:
    return resample(pixels, box.from_grid(width, height), width, height)


def standardise(pixels: Pixels) -> Pixels:
    """Give each channel the same mean and spread, which removes most of what differs between cameras."""
    lit = cv2.bitwise_not(cv2.inRange(pixels, np.zeros(3), np.full(3, float(LIT_ABOVE))))
    mean, deviation = (np.ravel(values) for values in cv2.meanStdDev(pixels, mask=lit))
    levels = 128 + (np.arange(256)[:, None, None] - mean) * LEVELS_PER_DEVIATION / np.maximum(deviation, MIN_DEVIATION)
    return np.asarray(cv2.LUT(pixels, levels.clip(0, 255).round().astype(np.uint8)), np.uint8)
