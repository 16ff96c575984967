"""A 90% interval for a reading, from what a release measured on its validation photographs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from fundus_demo.core.geometry import Floats
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.trust.appearance import Appearance

COVERAGE = 0.9
# Stands in for the difference of two readings when one model has none.
LONE_MODEL_DISAGREEMENT = 0.2


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Evidence:
    """What bears on a reading's error."""

    vcdr: float
    disagreement: float
    softness: float
    appearance: Appearance

    @classmethod
    def of(cls, vcdr: float, yolo: Segmentation, unet: Segmentation, appearance: Appearance) -> "Evidence":
        disagreement = LONE_MODEL_DISAGREEMENT if yolo.vcdr is None or unet.vcdr is None else abs(yolo.vcdr - unet.vcdr)
        softness = np.mean([model.cup_softness for model in (yolo, unet) if model.cup])
        return cls(vcdr, disagreement, float(softness), appearance)


class Familiar(BaseModel):
    """The spread of the training photographs' appearance."""

    mean: list[float]
    precision: list[list[float]]

    def novelty(self, appearance: Appearance) -> float:
        """About 1 for a training photograph, and more for one unlike them."""
        offset = appearance.vector - self.mean
        return float(np.sqrt(offset @ self.precision @ offset / len(offset)))

    def features(self, evidence: Evidence) -> Floats:
        """Each after the first grows with doubt."""
        novelty = max(self.novelty(evidence.appearance), 1)
        return np.array([1, np.log(25 * evidence.softness + 1e-3), 10 * evidence.disagreement, np.log(novelty)])


class Coverage(BaseModel):
    photographs: int
    share: float
    median_width: float


class Calibration(BaseModel):
    familiar: Familiar
    # The logarithm of the half-width is linear in the features, and the middle's shift is linear in the reading.
    spread: list[float]
    shift: tuple[float, float]
    # By source, each photograph under a calibration that was fitted without it.
    cross_validated: dict[str, Coverage] = {}

    def interval(self, evidence: Evidence) -> Interval:
        reading = evidence.vcdr
        middle = reading + self.shift[0] + self.shift[1] * (reading - 0.5)
        half = float(np.exp(self.familiar.features(evidence) @ self.spread))
        return Interval(max(min(middle - half, reading), 0.0), min(max(middle + half, reading), 1.0))

    def quality(self, evidence: Evidence) -> float:
        return float(1 / (1 + (np.exp(self.familiar.features(evidence) @ self.spread) / 0.15) ** 2))
