"""How far two photographs of an unchanged eye differ, from what a release measured on such pairs."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from fundus_demo.core.geometry import Floats

# Stands in where a release is not calibrated, and so gives no quality.
MIDDLING_QUALITY = 0.5


def doubts(qualities: tuple[float | None, float | None], match: float) -> Floats:
    """What a pair's noise depends on. Each after the first grows as the pictures, or their likeness, get worse."""
    worse = min(MIDDLING_QUALITY if quality is None else quality for quality in qualities)
    return np.array([1, 1 - worse, 1 - match])


class Limit(NamedTuple):
    """A difference that few unchanged pairs exceed. Its logarithm is linear in their `doubts`."""

    base: float
    per_quality: float
    per_match: float

    def at(self, doubt: Floats) -> float:
        return float(np.exp(doubt @ np.array(self)))


class Noise(BaseModel):
    """All in disc diameters."""

    pairs: int
    change: Limit
    shift: Limit
    # Of the rim's width at one clock hour.
    rim_change: Limit
    # By how much two of one photograph's rim widths must differ for their order to hold in the next.
    rim_order: float
