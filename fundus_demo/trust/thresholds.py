"""Where a release declines a photograph, and where it asks for a second look."""

import math
from typing import NamedTuple, Self

from pydantic import BaseModel

# Between these readings, a larger cup is allowed a wider interval. A still larger one has to be as clear, because
# that is what a pale or hazy disc is mistaken for.
ORDINARY_CUP, HUGE_CUP = 0.5, 0.75


def cup_excess(vcdr: float) -> float:
    return min(max(vcdr, ORDINARY_CUP), HUGE_CUP) - ORDINARY_CUP


class Levels(NamedTuple):
    review: float
    declined: float


class Thresholds(BaseModel):
    """The defaults are those of release formats 1 and 2, which hold none."""

    min_locator_confidence: float = 0.55
    # Declined only if the models disagree too.
    sure_confidence: Levels = Levels(0.8, 0.8)
    # Of the first disc's confidence. A second one with less is a look-alike at most.
    second_disc_share: float = 0.75
    min_disc_pixels: int = 24
    # In disc diameters. An outline is not exact, so a disc that touches an edge is not yet cut by it.
    max_overhang: float = 0.03
    # A disc that only grazes the camera's field stays below this.
    max_share_on_border: float = 0.21
    min_iou_with_locator: float = 0.3
    min_iou_between_models: float = 0.75
    max_interval_width: float = 0.3
    # The logarithm of the usual width grows by this much for each unit of `cup_excess`, and the limit grows with it.
    width_growth: float = 0.0
    # An interval this wide says next to nothing.
    useless_interval_width: float = 0.9
    min_contrast: float = 0.0
    max_sideways: float = 1.0
    max_upside_down: float = 1.0
    # Declined only if the locator is unsure too.
    max_vcdr_disagreement: Levels = Levels(0.04, 0.1)
    min_sharpness: Levels = Levels(0.25, 0.17)
    min_brightness: Levels = Levels(45, 25)
    max_saturated_share: Levels = Levels(0.4, 0.65)

    def widest_interval(self, vcdr: float) -> float:
        """A large cup's edge is always less distinct. To mark it for that would take the sickest eyes from a study."""
        return self.max_interval_width * math.exp(self.width_growth * cup_excess(vcdr))

    def without_rules_for_review(self) -> Self:
        """For a release whose fitted error weighs these signs instead."""
        never = {"max_vcdr_disagreement": 1, "max_saturated_share": 1}
        levels = {name: value._replace(review=never.get(name, 0)) for name, value in self if isinstance(value, Levels)}
        return self.model_copy(update=levels)
