"""A user's own outlines, read from an edited mask."""

from pathlib import Path

import cv2
import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.files import labels
from fundus_demo.files.images import read_image
from fundus_demo.files.polygons import mask_to_polygons
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis

POLYGON_STEP = 0.01
# Of a region's area. More than this lost on the way to an outline means holes or folds.
MAX_MISFIT = 0.05


def read_correction(path: Path, analysis: Analysis) -> Segmentation:
    mask = labels.in_refuge_values(labels.grey_mask(read_image(path), path.name), path.name)
    height, width = analysis.combined.height, analysis.combined.width
    if mask.shape != (height, width):
        size = f"{mask.shape[1]} x {mask.shape[0]}"
        raise FundusError(f"The mask {path.name} is {size}, but the upright photograph is {width} x {height}.")
    correction = Segmentation(height, width, *mask_to_polygons(mask, POLYGON_STEP))
    for part, drawn, kept in zip(("disc", "cup"), disc_and_cup(mask), disc_and_cup(correction.mask()), strict=True):
        if (patches := cv2.connectedComponents(drawn.view(np.uint8))[0] - 1) != 1:
            raise FundusError(f"The {part} in the mask {path.name} is in {patches} patches; it must be one.")
        if np.count_nonzero(drawn != kept) > MAX_MISFIT * np.count_nonzero(drawn):
            raise FundusError(f"The {part} in the mask {path.name} has holes or folds; fill them.")
    return correction
