"""Follows the tissue at the cup's edge from one aligned photograph to another.

Two outlines of one cup differ with the light and the focus. The vessels and the texture under them do not.
"""

import cv2
import numpy as np

from fundus_demo.core.geometry import Box, Floats, Outline, Pixels
from fundus_demo.measures.diameters import mean_diameter, vertical_diameter
from fundus_demo.pipeline.alignment import Patch, inverted, then

DIAMETERS, SIDE = 1.35, 64
DETAIL_BLURS, CONTRAST_BLUR = (0.6, 2), 5
LEAST_CONTRAST = 0.2
LEVELS_PER_DEVIATION = 45


def edge_shift(patches: tuple[Patch, Patch], to_first: Floats, disc: Outline, cups: tuple[Outline, Outline]) -> float:
    """How much taller the cup becomes when its edge is carried along with the tissue, in disc diameters.

    The outlines are in the first photograph's pixels.
    """
    from_grid = Box.square(disc.centre, DIAMETERS * mean_diameter(disc)).from_grid(SIDE, SIDE)
    first = _detail(patches[0].sampled(from_grid, SIDE))
    second = _detail(patches[1].sampled(then(from_grid, inverted(to_first)), SIDE))
    disc, earlier, later = (outline.mapped(inverted(from_grid)) for outline in (disc, *cups))
    # Both ways, so that neither photograph is favoured.
    growth = (_growth(earlier, first, second) - _growth(later, second, first)) / 2
    return growth / vertical_diameter(disc).length


def _detail(brightness: Floats) -> Pixels:
    """Without the light's slow changes, and at one contrast throughout."""
    fine, broad = (cv2.GaussianBlur(brightness, (0, 0), blur) for blur in DETAIL_BLURS)
    power = cv2.GaussianBlur((fine - broad) ** 2, (0, 0), CONTRAST_BLUR)
    detail = (fine - broad) / np.sqrt(power + LEAST_CONTRAST * power.mean() + 1e-9)
    return (128 + LEVELS_PER_DEVIATION * detail).clip(0, 255).astype(np.uint8)


def _growth(cup: Outline, start: Pixels, end: Pixels) -> float:
    tracker = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    tracker.setFinestScale(0)
    flow = tracker.calc(start, end, np.empty(0))
    moves = cv2.remap(flow, (cup.points[None] - 0.5).astype(np.float32), None, cv2.INTER_LINEAR)[0]
    return vertical_diameter(Outline(cup.points + moves)).length - vertical_diameter(cup).length
