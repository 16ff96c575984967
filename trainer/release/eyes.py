"""Fits the logistic regression that tells the eye from the disc alone."""

import numpy as np
from scipy.optimize import minimize

from fundus_demo.trust.laterality import asymmetry
from trainer.data.samples import Sample

MIN_EYES = 100
PENALTY = 0.01


def fit_eye_weights(samples: list[Sample]) -> list[float] | None:
    """None if too few photographs have a known eye."""
    known = [sample for sample in samples if sample.left_eye is not None]
    if len(known) < MIN_EYES:
        return None
    as_left = np.array([asymmetry(one.pixels, one.disc.box) * (1 if one.left_eye else -1) for one in known])

    def loss(weights: np.ndarray) -> float:
        return np.logaddexp(0, -as_left @ weights).mean() + PENALTY * weights @ weights

    return minimize(loss, np.zeros(as_left.shape[1])).x.round(4).tolist()
