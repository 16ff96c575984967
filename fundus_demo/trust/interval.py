"""A reading's expected error, as a release fitted it. It sets the 90% interval, the quality, and `review`."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator

from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.trust.appearance import Appearance

COVERAGE = 0.9
# Stands in for a difference between the models when one has no outline.
LONE_MODEL_DISAGREEMENT = 0.2
# The interval's half-width at which the quality is a half.
MIDDLING_HALF_WIDTH = 0.15


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Evidence:
    """What bears on a reading's error. Gaps between the two models' outlines are in disc diameters."""

    vcdr: float
    disagreement: float
    disc_gap: float
    cup_gap: float
    disc_softness: float
    cup_softness: float
    locator_confidence: float
    appearance: Appearance

    @classmethod
    def of(
        cls, combined: Segmentation, yolo: Segmentation, unet: Segmentation, confidence: float, appearance: Appearance
    ) -> Self:
        assert combined.disc and combined.vcdr is not None
        disc_gap, cup_gap = (
            float(one.gaps(other).mean()) / combined.disc.box.longer_side if one and other else LONE_MODEL_DISAGREEMENT
            for one, other in ((yolo.disc, unet.disc), (yolo.cup, unet.cup))
        )
        disagreement = LONE_MODEL_DISAGREEMENT if yolo.vcdr is None or unet.vcdr is None else abs(yolo.vcdr - unet.vcdr)
        softness = np.mean([model.softness for model in (yolo, unet) if model.cup], axis=0).tolist()
        return cls(combined.vcdr, disagreement, disc_gap, cup_gap, softness[0], softness[1], confidence, appearance)


class Familiar(BaseModel):
    """The spread of the training photographs' appearance."""

    mean: list[float]
    precision: list[list[float]]

    def novelty(self, appearance: Appearance) -> float:
        """About 1 for a training photograph, and more for one unlike them."""
        offset = appearance.vector - self.mean
        return float(np.sqrt(offset @ self.precision @ offset / len(offset)))

    def doubts(self, evidence: Evidence) -> dict[str, float]:
        """Each but the constant grows with doubt. Stored releases weigh them by name, so none may change."""
        return {
            "constant": 1,
            "cup_softness": np.log(25 * evidence.cup_softness + 1e-3),
            "disagreement": 10 * evidence.disagreement,
            "novelty": np.log(max(self.novelty(evidence.appearance), 1)),
            "disc_softness": np.log(50 * evidence.disc_softness + 1e-3),
            "cup_gap": np.log(0.5 + 50 * evidence.cup_gap),
            "disc_gap": np.log(0.5 + 100 * evidence.disc_gap),
            "blur": -np.log(2 * evidence.appearance.sharpness + 0.01),
            "haze": np.log(1 + 0.02 / (evidence.appearance.contrast + 1e-3)),
            "glare": evidence.appearance.saturated_share,
            "unsure_locator": -np.log(evidence.locator_confidence),
        }


class Coverage(BaseModel):
    photographs: int
    share: float
    median_width: float


def _by_name(weights: object) -> object:
    """Release formats 1 and 2 list four weights."""
    names = "constant", "cup_softness", "disagreement", "novelty"
    return dict(zip(names, weights, strict=True)) if isinstance(weights, list) else weights


class Calibration(BaseModel):
    familiar: Familiar
    # The half-width has two independent parts. The photograph's has a logarithm that is linear in the doubts.
    spread: Annotated[dict[str, float], BeforeValidator(_by_name)]
    # The graders' is what they differ by however clear the photograph is. Releases before format 5 have none.
    graders: float = 0
    # The middle's shift is linear in the reading.
    shift: tuple[float, float]
    # By source, under a calibration that was fitted without each photograph, and without its whole source.
    cross_validated: dict[str, Coverage] = {}
    source_left_out: dict[str, Coverage] = {}
    # Set where there were too few readings for a fit, and this many rescaled the parent release's.
    rescaled_by: int | None = None

    def half_width(self, evidence: Evidence) -> float:
        doubts = self.familiar.doubts(evidence)
        own = np.exp(sum(weight * doubts[name] for name, weight in self.spread.items()))
        return float(np.hypot(own, self.graders))

    def widened(self, factor: float) -> Self:
        constant = round(self.spread["constant"] + float(np.log(factor)), 5)
        return self.model_copy(
            update={"spread": self.spread | {"constant": constant}, "graders": round(self.graders * factor, 6)}
        )

    def middle(self, evidence: Evidence) -> float:
        return evidence.vcdr + self.shift[0] + self.shift[1] * (evidence.vcdr - 0.5)

    def interval(self, evidence: Evidence) -> Interval:
        middle, half = self.middle(evidence), self.half_width(evidence)
        return Interval(max(min(middle - half, evidence.vcdr), 0.0), min(max(middle + half, evidence.vcdr), 1.0))

    def quality(self, evidence: Evidence) -> float:
        return 1 / (1 + (self.half_width(evidence) / MIDDLING_HALF_WIDTH) ** 2)
