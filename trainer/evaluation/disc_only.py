"""The second paper's pipeline, for scoring: crop the black border, locate the disc, and outline it with a U-Net."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fundus_demo import Analysis, Segmentation
from fundus_demo.core.geometry import Box, Pixels, box_of, frame_of
from fundus_demo.core.masks import RIM
from fundus_demo.models import roi
from fundus_demo.models.locator import locate
from fundus_demo.models.segmenter import segment
from fundus_demo.models.session import Session
from fundus_demo.release.config import USUAL_FILES
from fundus_demo.trust.flags import Flag
from trainer.recipes import Recipe

if TYPE_CHECKING:
    from trainer.data.sources import Labelled

RECIPE_FILE = "disc-only.json"
BLACK_BELOW = 20


def without_black_border(pixels: Pixels) -> Box:
    lit = box_of(pixels.max(axis=2) >= BLACK_BELOW)
    return lit if lit.area else frame_of(pixels)


def as_the_paper_sees(labelled: Labelled) -> Labelled:
    """Without the black border, the cup and the fovea."""
    left, top, right, bottom = map(int, without_black_border(labelled.pixels))
    lit = np.s_[top:bottom, left:right]
    return replace(labelled, pixels=labelled.pixels[lit], mask=labelled.mask[lit].clip(min=RIM), fovea_x=None)


class DiscOnlyAnalyzer:
    def __init__(self, folder: Path) -> None:
        self.recipe = Recipe.model_validate_json((folder / RECIPE_FILE).read_bytes(), extra="ignore")
        self._locator = Session(
            (folder / USUAL_FILES["locator"].graph).read_bytes(), self.recipe.locator.size, threads=1
        )
        self._unet = Session((folder / USUAL_FILES["unet"].graph).read_bytes(), self.recipe.unet.size, threads=1)

    def analyze(self, image: Pixels) -> Analysis:
        """Only `unet` has an outline, and only of the disc."""
        # The paper declines nothing, so the best box counts however unsure it is.
        best = next(locate(self._locator, image, without_black_border(image), min_confidence=1e-6), None)
        if not best:
            return Analysis.declined(Flag("no_disc"), image)
        view = roi.View(image, roi.around(best.box, self.recipe.roi_diameters))
        disc = Segmentation(image.shape[0], image.shape[1], segment(self._unet, view).disc)
        nothing = Segmentation(disc.height, disc.width)
        return Analysis(disc, nothing, disc, (), best, view.box)
