"""A decoded photograph, with the only two facts that are kept from its file."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from fundus_demo.core.errors import ImageError
from fundus_demo.core.geometry import Pixels

Eye = Literal["left", "right", "unknown"]
Turn = Literal[0, 90, 180, 270]  # degrees clockwise

MAX_MEGAPIXELS = 100
TOO_MANY_PIXELS = f"it has more than {MAX_MEGAPIXELS} megapixels"


class Stated(NamedTuple):
    """What a person, or a file's tags, say about a photograph."""

    eye: Eye = "unknown"
    mm_per_px: float | None = None


@dataclass(frozen=True, eq=False)
class Photograph:
    """Upright 8-bit RGB pixels."""

    pixels: Pixels
    eye: Eye = "unknown"
    mm_per_px: float | None = None

    def turned(self, turn: Turn) -> Self:
        return replace(self, pixels=np.ascontiguousarray(np.rot90(self.pixels, -turn // 90)))


def is_positive(number: float) -> bool:
    """Neither infinity nor NaN is."""
    return 0 < number < math.inf


def check_size(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise ImageError(TOO_MANY_PIXELS)
