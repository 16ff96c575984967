"""The region of interest (ROI): where it lies, and the pixels that the models see of it."""

import math
from typing import Literal

import cv2
import numpy as np

from fundus_demo.geometry import Box, Floats, Pixels

RoiMode = Literal["detector", "fixed", "none"]

MAX_SUPERSAMPLING = 3
LIT_ABOVE = 6  # darker pixels are padding, or lie outside the camera's field
LEVELS_PER_DEVIATION = 32
MIN_DEVIATION = 2.0


def around(disc: Box, diameters: float) -> Box:
    return Box.square(disc.centre, diameters * disc.longer_side)


def fixed_window(frame: Box) -> Box:
    """Formula 1 of the Focal-EIoU YOLOv8 paper: where REFUGE's discs lie."""
    return Box(0, 0.25 * frame.height, 0.5 * frame.width, 0.65 * frame.height)


def resample(pixels: Pixels, from_grid: Floats, width: int, height: int) -> Pixels:
    """Sample the picture through an affine map, black where it has no pixels. Cost follows the output's size."""
    shrink = np.hypot(*from_grid[:, :2]).max()
    fineness = min(math.ceil(shrink / 1.5), MAX_SUPERSAMPLING)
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
