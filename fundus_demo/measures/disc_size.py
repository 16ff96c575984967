"""The disc's size, by the eye's own ruler: its distance from the fovea. Pixels cannot be compared between cameras."""

from typing import Literal

import numpy as np

from fundus_demo.core.geometry import Outline, Point, directions

DiscClass = Literal["small", "average", "large"]

# The 10th and 90th percentiles in the 360 healthy eyes of REFUGE's validation split, by its own masks and foveas.
AVERAGE_SIZES = 0.34, 0.46
# The usual line for a tilted disc.
MARKEDLY_OVAL = 0.8
# In disc diameters. Well beyond the eyes with the largest discs, and the smallest.
NEAREST_FOVEA, FURTHEST_FOVEA = 1.2, 8.0
CALIPERS = directions(np.radians(np.arange(0, 180, 2)))


def can_be_fovea(point: Point, disc: Outline) -> bool:
    return NEAREST_FOVEA <= fovea_distance(point, disc) / disc.box.longer_side <= FURTHEST_FOVEA


def fovea_distance(fovea: Point, disc: Outline) -> float:
    return float(np.hypot(*(fovea - disc.box.centre)))


def fovea_degrees(fovea: Point, disc: Outline) -> float:
    """Below the horizontal through the disc's centre, in either eye."""
    across, down = fovea - disc.box.centre
    return float(np.degrees(np.arctan2(down, abs(across))))


def ovality(disc: Outline) -> float:
    """The least diameter over the greatest, as calipers measure them."""
    diameters = np.ptp(CALIPERS @ disc.points.T, axis=1)
    return float(diameters.min() / diameters.max())
