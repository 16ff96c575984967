"""Whether two discs lie in two photographs. In one photograph, one of them is a reflection or a lesion."""

import numpy as np

from fundus_demo.core.geometry import Box, Pixels, box_of
from fundus_demo.models.roi import BORDER_GRID, content_of

# No camera's field is longer than this for its width.
LONGEST_FIELD = 1.6
# A field is convex, so it has no waist.
WAIST_SHARE = 0.85


def in_two_photographs(pixels: Pixels, first: Box, second: Box) -> bool:
    content = content_of(pixels)
    cell = np.array(pixels.shape[1::-1]) / BORDER_GRID
    places = (np.array([first.centre, second.centre]) / cell).astype(int).clip(0, BORDER_GRID - 1)
    for axis in (0, 1):
        breadths, (start, end) = content.sum(axis=axis), np.sort(places[:, axis])
        if breadths[start : end + 1].min() < WAIST_SHARE * min(breadths[: start + 1].max(), breadths[end:].max()):
            return True
    whole = Box(*np.multiply(box_of(content), np.tile(cell, 2)))
    apart = all(bool(half.overlap(first)) != bool(half.overlap(second)) for half in whole.halves())
    return apart and whole.longer_side**2 > LONGEST_FIELD * whole.area
