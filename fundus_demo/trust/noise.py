"""How far two photographs of an unchanged eye differ, from what a release measured on such pairs."""

import math
import zlib
from typing import Any, NamedTuple

from pydantic import BaseModel, model_validator


class Doubts(NamedTuple):
    """What a pair's noise grows with. Stored releases weigh these by name, so none may change."""

    constant: float = 1
    # Of the worse photograph.
    poor_quality: float = 0
    coarseness: float = 0
    # The share of the retina around the disc that a crop does not show.
    unseen: float = 0
    # How unlike the two are: in their vessels, and in sharpness.
    mismatch: float = 0
    blur: float = 0
    # Between the two models, on the size of the change.
    disagreement: float = 0


class Limits(BaseModel):
    # The logarithm of the smallest real change in vCDR is linear in the doubts.
    weights: dict[str, float]
    # As shares of that: what 95% of changes in vCDR stay within, and 95% of those in the rim's width at one place.
    usual: float = 1
    rim: float = 1
    # Few real pairs differ in sharpness by more, so the weights say little of those that do. It hardly depends
    # on the models, so releases that did not fit it get what GRAPE and DeepDRiD give.
    most_blur: float = 0.31

    def smallest_change(self, doubts: Doubts) -> float:
        return math.exp(sum(weight * getattr(doubts, name) for name, weight in self.weights.items()))


class Noise(Limits):
    pairs: int
    # Of those that were followed over visits. With none, this is the noise of one sitting.
    eyes: int = 0
    # The splits that were fitted, and the same fit without each share of their people, to score those people by.
    data: list[str] = []
    folds: list[Limits] = []

    @model_validator(mode="before")
    @classmethod
    def _from_lists(cls, stored: Any) -> Any:
        """Release format 3 lists three weights for the vCDR, and three for the rim."""
        if "change" not in stored:
            return stored
        weights = dict(zip(("constant", "poor_quality", "mismatch"), stored["change"], strict=True))
        return {**stored, "weights": weights, "rim": math.exp(stored["rim_change"][0] - weights["constant"])}

    def without(self, person: str, data: str) -> Limits:
        """Limits that this person of this split had no part in."""
        return self.folds[fold_of(person, len(self.folds))] if data in self.data else self


def fold_of(person: str, folds: int) -> int:
    return zlib.crc32(person.encode(errors="replace")) % folds
