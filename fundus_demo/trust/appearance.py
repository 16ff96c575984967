"""How the optic disc looks in a photograph: its colour, exposure and sharpness."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fundus_demo.core.geometry import Box, Floats, Pixels
from fundus_demo.models import roi

# The disc's box alone is looked at, at one size, so that framing and resolution do not matter.
SIDE = 96
SATURATED_FROM = 245
# Sensor noise must not pass for sharpness.
GRAIN_IN_FINE_DETAIL = 0.1


@dataclass(frozen=True, eq=False)
class Appearance:
    means: Floats
    deviations: Floats
    # Detail the size of small vessels, against detail the size of the largest.
    sharpness: float
    saturated_share: float
    # Detail the size of vessels, against the brightness. Haze, as from a cataract, lowers it.
    contrast: float

    @classmethod
    def of(cls, pixels: Pixels, disc: Box) -> Self:
        crop = roi.crop(pixels, disc, SIDE, SIDE)
        means, deviations = (np.ravel(values).astype(float) for values in cv2.meanStdDev(crop))
        green = crop[..., 1].astype(np.float32)
        blurs = [green, *(cv2.GaussianBlur(green, (0, 0), sigma) for sigma in (1, 2, 4, 8))]
        grain, fine, coarse = (float(np.var(blurs[first] - blurs[first + 1])) for first in (0, 1, 3))
        sharpness = (max(fine - GRAIN_IN_FINE_DETAIL * grain, 0) / (coarse + 1e-6)) ** 0.5
        contrast = float(np.std(blurs[1] - blurs[3]) / (means[1] + 10))
        return cls(means, deviations, sharpness, float(np.mean(green >= SATURATED_FROM)), contrast)

    @property
    def vector(self) -> Floats:
        """Brightness, tint, contrast and sharpness, on scales where cameras spread about evenly."""
        red, green, blue = levels = self.means + 10
        return np.log([red, green / red, blue / red, *((self.deviations + 1) / levels)[:2], self.sharpness + 0.01])
