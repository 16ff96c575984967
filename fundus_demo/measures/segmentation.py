"""The one result type of YOLOv8, the U-Net, their combination and a user's correction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fundus_demo.core import masks
from fundus_demo.core.geometry import Outline, Pixels
from fundus_demo.measures import diameters

LEAST_MOVE, LEAST_MOVE_PIXELS = 0.01, 1.0  # in disc diameters, and in pixels


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Outlines in the pixels of a height x width photograph. What was not found is None.

    Args:
        height, width: Of the upright photograph.
        disc, cup: Each has `points`, an array of (x, y). Any part of the cup beyond the disc is pulled back.

    Example:
        >>> unet = analyzer.analyze("eye.jpg").unet
        >>> unet.vcdr, unet.disc.points, unet.mask()
    """

    height: int
    width: int
    disc: Outline | None = None
    cup: Outline | None = None
    disc_confidence: float | None = None
    cup_confidence: float | None = None
    # Of the disc and the cup: how wide the band is in which the model is undecided, relative to the disc's size.
    softness: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "cup", self.cup.inside(self.disc) if self.disc and self.cup else None)

    @cached_property
    def vcdr(self) -> float | None:
        return diameters.vcdr(self.disc, self.cup) if self.disc and self.cup else None

    def moved_from(self, other: Segmentation) -> set[str]:
        """Which of "disc" and "cup" differ by more than painting and tracing an outline again would make them."""
        slack = max(LEAST_MOVE_PIXELS, LEAST_MOVE * self.disc.box.longer_side if self.disc else 0)
        pairs = {"disc": (self.disc, other.disc), "cup": (self.cup, other.cup)}.items()
        return {part for part, (a, b) in pairs if (a.gaps(b).max() > slack if a and b else a is not b)}

    def mask(self) -> Pixels:
        """The photograph's size, in REFUGE's values: 0 cup, 128 rim, 255 outside."""
        return masks.paint(self.disc, self.cup, self.height, self.width)


def combine(first: Segmentation, second: Segmentation) -> Segmentation:
    """The outlines midway between two models'. Where only one found an outline, that one."""
    return Segmentation(first.height, first.width, _midway(first.disc, second.disc), _midway(first.cup, second.cup))


def _midway(first: Outline | None, second: Outline | None) -> Outline | None:
    # Traced outlines list their points at the same angles.
    return Outline(np.mean([first.points, second.points], axis=0)) if first and second else first or second
