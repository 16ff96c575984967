"""Where a release declines a photograph, and where it asks for a second look."""

from typing import NamedTuple

from pydantic import BaseModel


class Levels(NamedTuple):
    review: float
    declined: float


class Thresholds(BaseModel):
    """The defaults are those of release formats 1 and 2, which hold none."""

    min_locator_confidence: float = 0.55
    # Below this, what the locator found counts as a disc only if both models outline it alike.
    sure_confidence: float = 0.8
    # In a picture of two photographs, the locator is nearly as confident of the second disc as of the first.
    second_disc_share: float = 0.75
    min_disc_pixels: int = 24
    # In disc diameters. An outline is not exact, so a disc that touches an edge is not yet cut by it.
    max_overhang: float = 0.03
    # A disc that only grazes the camera's field stays below this.
    max_share_on_border: float = 0.21
    min_iou_with_locator: float = 0.3
    min_iou_between_models: float = 0.75
    max_interval_width: float = 0.3
    # Declined only if the locator is unsure too.
    max_vcdr_disagreement: Levels = Levels(0.04, 0.1)
    min_sharpness: Levels = Levels(0.25, 0.17)
    min_brightness: Levels = Levels(45, 25)
    max_saturated_share: Levels = Levels(0.4, 0.65)
