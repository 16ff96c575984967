"""The one result type of YOLOv8, the U-Net, their combination and a user's correction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fundus_demo.core import masks
from fundus_demo.core.geometry import Outline, Pixels
from fundus_demo.measures import diameters


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Outlines in the pixels of a height x width photograph. What was not found is None."""

    height: int
    width: int
    disc: Outline | None = None
    cup: Outline | None = None
    disc_confidence: float | None = None
    cup_confidence: float | None = None
    cup_softness: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "cup", self.cup.inside(self.disc) if self.disc and self.cup else None)

    @cached_property
    def vcdr(self) -> float | None:
        return diameters.vcdr(self.disc, self.cup) if self.disc and self.cup else None

    def mask(self) -> Pixels:
        """The photograph's size, in REFUGE's values: 0 cup, 128 rim, 255 outside."""
        return masks.paint(self.disc, self.cup, self.height, self.width)


def combine(first: Segmentation, second: Segmentation) -> Segmentation:
    """The outlines midway between two models'. Where only one found an outline, that one."""
    return Segmentation(first.height, first.width, _midway(first.disc, second.disc), _midway(first.cup, second.cup))


def _midway(first: Outline | None, second: Outline | None) -> Outline | None:
    # Traced outlines list their points at the same angles.
    return Outline(np.mean([first.points, second.points], axis=0)) if first and second else first or second
