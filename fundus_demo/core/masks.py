"""REFUGE's mask values."""

import numpy as np

from fundus_demo.core.geometry import Outline, Pixels, Region

CUP, RIM, OUTSIDE = 0, 128, 255


def disc_and_cup(mask: Pixels) -> tuple[Region, Region]:
    return mask != OUTSIDE, mask == CUP


def paint(disc: Outline | None, cup: Outline | None, height: int, width: int) -> Pixels:
    mask = np.full((height, width), OUTSIDE, np.uint8)
    if disc:
        window = disc.window(height, width)
        in_disc = disc.fill(window)
        mask[window][in_disc] = RIM
        if cup:
            mask[window][in_disc & cup.fill(window)] = CUP
    return mask
