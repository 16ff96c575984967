"""Outlines of the disc and cup as people have them: a file for each format, and `finding` to match them up."""

import cv2
import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Pixels, box_of
from fundus_demo.core.masks import CUP, OUTSIDE, RIM

# Indexed by the other common convention: 0 outside, 1 rim, 2 cup.
FROM_CLASS_NUMBERS = np.array([OUTSIDE, RIM, CUP], np.uint8)
EXPECTED = "expected 0 cup, 128 rim and 255 outside, or 0 outside, 1 rim and 2 cup"


def grey_mask(colour: Pixels, name: str) -> Pixels:
    grey, *others = cv2.split(colour)
    if not all(np.array_equal(grey, other) for other in others):
        raise FundusError(f"The mask {name} is in colour; {EXPECTED}.")
    return np.asarray(grey, np.uint8)


def in_refuge_values(mask: Pixels, name: str) -> Pixels:
    values = _values(mask)
    if {1} <= values <= {0, 1, 2}:
        mask = FROM_CLASS_NUMBERS[mask]
    elif not {RIM} <= values <= {CUP, RIM, OUTSIDE}:
        raise FundusError(f"The mask {name} holds {sorted(values)[:8]}; {EXPECTED}.")
    if (mask == CUP).any() and box_of(mask == RIM).overhang(box_of(mask == CUP)) < 0:
        raise FundusError(f"In the mask {name} the cup surrounds the rim, so its values are swapped; {EXPECTED}.")
    return mask


def _values(mask: Pixels) -> set[int]:
    return set(np.flatnonzero(cv2.calcHist([mask], [0], None, [256], [0, 256])).tolist())
