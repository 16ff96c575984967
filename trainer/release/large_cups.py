"""Fits how far a release widens large cups, which every model reads too small."""

import numpy as np

from fundus_demo import Analyzer
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr
from trainer.data.sources import Labelled, Split

# Nothing changes up to the first reading, and most at the second.
KNEE, PEAK = 0.6, 0.78
MIN_LARGE_CUPS = 40
MOST_GROWTH = 0.1


def read_against_masks(analyzer: Analyzer, splits: list[Split]) -> list[tuple[float, float]]:
    def read(labelled: Labelled) -> tuple[float | None, float | None]:
        true = pixel_vcdr(*disc_and_cup(labelled.mask))
        return true and analyzer.analyze(labelled.pixels).vcdr, true

    return [(ours, true) for split in splits if split.has_masks for ours, true in split.map(read) if ours and true]


def fit_large_cups(pairs: list[tuple[float, float]]) -> list[list[float]] | None:
    """From (reading, mask's vCDR) pairs, so that large readings become as common as large cups. None if few are large.

    A fit of each reading to its own mask would give the least error, and so keep reading toward the middle.
    """
    ours, true = np.sort(np.reshape(pairs, (-1, 2)), axis=0).T
    reach = np.asarray(np.interp(ours, [KNEE, PEAK, 1], [0, 1, 0]))
    if np.count_nonzero(reach) < MIN_LARGE_CUPS:
        return None
    growth = min(float(reach @ (true - ours) / (reach @ reach)), MOST_GROWTH)
    return [[KNEE, KNEE], [PEAK, round(PEAK + growth, 4)]] if growth > 0 else []
