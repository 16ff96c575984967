"""From drawn regions to a mask in REFUGE's values. Which region lies inside the other tells the cup."""

import cv2
import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Pixels, Region
from fundus_demo.core.masks import CUP, OUTSIDE, RIM

# A cup that reaches the margin leaves a rim like a crescent, which takes in only this much of it.
MIN_ENCLOSED = 0.2


def as_mask(disc: Region, cup: Region | None = None) -> Pixels:
    mask = np.where(disc, np.uint8(RIM), np.uint8(OUTSIDE))
    if cup is not None:
        mask[cup & disc] = CUP
    return mask


def outer_and_inner(first: Region, second: Region, where: str) -> tuple[Region, Region]:
    """Of two regions that have no names. The outer one may be a whole disc or only its rim."""
    first_enclosed, second_enclosed = _enclosed(first, second), _enclosed(second, first)
    if max(first_enclosed, second_enclosed) < MIN_ENCLOSED:
        raise FundusError(f"Neither of the two regions in {where} lies inside the other, so neither is the cup.")
    return (first, second) if second_enclosed >= first_enclosed else (second, first)


def from_disc_and_cup(disc: Region, cup: Region | None, where: str) -> Pixels:
    """Of regions that were named so. People draw the disc whole, or only its rim."""
    if not disc.any():
        raise FundusError(f"The disc in {where} is empty.")
    if cup is None or not cup.any():
        return as_mask(disc)
    if (enclosed := _enclosed(cup, disc)) < max(MIN_ENCLOSED, _enclosed(disc, cup)):
        cause = "their names are swapped" if enclosed else "one of them is misplaced"
        raise FundusError(f"The cup in {where} does not lie inside the disc: {cause}.")
    is_whole = np.count_nonzero(disc & cup) > np.count_nonzero(cup) / 2
    # A slip past a whole disc's margin does not enlarge it. A brush leaves gaps between a rim and its cup.
    return as_mask(disc if is_whole else _filled(disc | cup), cup)


def _contours(region: Region) -> list[np.ndarray]:
    return list(cv2.findContours(region.astype(np.uint8, "C"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])


def _filled(region: Region) -> Region:
    return cv2.drawContours(region.astype(np.uint8, "C"), _contours(region), -1, [1], cv2.FILLED) > 0


def _enclosed(inner: Region, outer: Region) -> float:
    """The share of `inner` that lies within a band stretched round `outer`."""
    hull = cv2.fillConvexPoly(np.zeros(outer.shape, np.uint8), cv2.convexHull(np.concatenate(_contours(outer))), [1])
    return np.count_nonzero(hull[inner]) / np.count_nonzero(inner)
