"""Fits the smallest real change to pairs of photographs of unchanged eyes."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from fundus_demo import Analyzer
from fundus_demo.core.geometry import Floats
from fundus_demo.pipeline.comparison import Comparison
from fundus_demo.trust.noise import Limit, Noise, doubts
from trainer.data.sources import Split
from trainer.evaluation.repeats import read_pairs

MIN_PAIRS = 100
# The share of unchanged pairs that may exceed each limit. The promise is 5% for the two signs together. The rest is a
# margin, because the models may have trained on these very photographs, and so repeat better on them than on others.
FALSE_CHANGES, FALSE_SHIFTS = 0.015, 0.01
FALSE_RIM_CHANGES = 0.05
# The promise is 92%, with the same kind of margin.
ISNT_AGREEMENT = 0.96
RIM_ORDERS = np.arange(4, 25) / 400


def fit_noise(analyzer: Analyzer, splits: list[Split]) -> Noise | None:
    """From the train splits that have `same_eye`, or None if too few pairs align. Calibrate first: it uses quality."""
    pairs = (pair for split in splits if split.name == "train" for pair in read_pairs(analyzer, split))
    return noise_of([pair.comparison for pair in pairs if pair.comparison.same_eye])


def noise_of(repeats: list[Comparison]) -> Noise | None:
    if len(repeats) < MIN_PAIRS:
        return None
    features = np.array(
        [doubts((one.earlier.quality, one.later.quality), one.alignment.match) for one in repeats if one.alignment]
    )
    return Noise(
        pairs=len(repeats),
        change=_limit(features, np.array([[one.change] for one in repeats]), FALSE_CHANGES),
        shift=_limit(features, np.array([[one.shift] for one in repeats]), FALSE_SHIFTS),
        rim_change=_limit(features, np.array([one.rim_change for one in repeats]), FALSE_RIM_CHANGES),
        rim_order=next((noise for noise in RIM_ORDERS if _isnt_holds(repeats, noise)), RIM_ORDERS[-1]),
    )


def _limit(features: Floats, differences: Floats, share_beyond: float) -> Limit:
    """Laplace errors give the shape, as a few pairs differ by far more than the rest, and a quantile gives the size."""
    sizes = np.abs(differences) + 1e-6

    def surprise(weights: Floats) -> float:
        return float(np.mean(features @ weights + sizes.mean(axis=1) / np.exp(features @ weights)))

    # A worse picture never lowers a limit.
    best = minimize(surprise, [-4, 1, 1], bounds=[(-15, 0), (0, 6), (0, 6)]).x
    best[0] += np.log(np.quantile(sizes / np.exp(features @ best)[:, None], 1 - share_beyond, method="higher"))
    return Limit(*best.round(4).tolist())


def _isnt_holds(repeats: list[Comparison], noise: float) -> bool:
    answers = [
        [replace(one.rim, noise=noise).follows_isnt(one.eye) for one in (pair.earlier, pair.later) if one.rim]
        for pair in repeats
    ]
    agreements = [first == second for first, second in answers if None not in (first, second)]
    return sum(agreements) >= ISNT_AGREEMENT * len(agreements)
