"""Fits the smallest real change to eyes that were photographed again, at one sitting or over years."""

import numpy as np
from scipy.optimize import minimize

from fundus_demo import Analyzer
from fundus_demo.core.geometry import Pixels
from fundus_demo.pipeline.comparison import Visit, compare
from fundus_demo.release.config import Release
from fundus_demo.trust.noise import Doubts, Limits, Noise, fold_of
from trainer.augment.cameras import another_camera
from trainer.data.sources import Split
from trainer.evaluation.repeats import Repeated, read_eyes

# Of each kind, sittings or visits. Fewer have no quantile as rare as FALSE_ALARMS.
MIN_EYES = 40
# The share of unchanged eyes that may be called changed, at any of their visits. Half are called smaller.
FALSE_ALARMS = 0.03
USUAL = 0.95
FOLDS = 10
PENALTY = 0.5
# For a model that inherits its noise.
PHOTOGRAPHS_TRIED, COARSEST = 100, 0.5


def fit_noise(analyzer: Analyzer, splits: list[Split], parent: Release | None = None) -> Noise | None:
    """From validation splits, since models repeat better on what they trained on. Calibrate first: it uses quality.

    Without enough visits, the starting model's noise is inherited, unless that knows only sittings too and there are
    enough of those.
    """
    own = noise_of({str(split): read_eyes(analyzer, split) for split in splits if split.name == "validation"})
    if parent and (earlier := parent.config.noise) and not (own and (own.eyes or not earlier.eyes)):
        return _inherited(earlier, analyzer, Analyzer(parent, threads=1), splits)
    return own


def noise_of(read: dict[str, list[Repeated]]) -> Noise | None:
    """From each split's eyes, less those whose visual field worsened. None if there are too few."""
    eyes = [eye for each in read.values() for eye in each if not eye.worsened and eye.history(None).followed]
    eyes = [eye for kind in _kinds(eyes) if len(kind) >= MIN_EYES for eye in kind]
    if not eyes:
        return None
    folds = [_limits([eye for eye in eyes if fold_of(eye.person, FOLDS) != fold]) for fold in range(FOLDS)]
    pairs, followed = sum(len(eye.aligned) for eye in eyes), sum(eye.over_years for eye in eyes)
    data = [name for name, each in read.items() if each]
    return Noise(**dict(_limits(eyes)), pairs=pairs, eyes=followed, data=data, folds=folds)


def _kinds(eyes: list[Repeated]) -> list[list[Repeated]]:
    return [kind for over_years in (True, False) if (kind := [eye for eye in eyes if eye.over_years == over_years])]


def _limits(eyes: list[Repeated]) -> Limits:
    """Laplace errors give the weights, as a few pairs differ by far more than the rest, and a quantile the size."""
    pairs = [pair for eye in eyes for pair in eye.aligned]
    shares = np.array([2 / len(eye.visits) for eye in eyes for _ in eye.aligned])
    doubts, sizes = np.array([pair.doubts for pair in pairs]), np.abs([pair.change or 0 for pair in pairs]) + 1e-6

    def surprise(weights: np.ndarray) -> float:
        return float(
            shares @ (doubts @ weights + sizes / np.exp(doubts @ weights)) + PENALTY * weights[1:] @ weights[1:]
        )

    # A worse picture never lowers the limit.
    slopes = len(Doubts._fields) - 1
    weights = minimize(surprise, [-4] + [0.5] * slopes, bounds=[(-15, 0)] + [(0, 6)] * slopes).x
    # At first so wide that it calls nothing, and then just wide enough for the noisier kind.
    weights[0] = 5
    limits = Limits(weights=dict(zip(Doubts._fields, weights, strict=True)))
    weights[0] += np.log(max(_level(kind, limits) for kind in _kinds(eyes)))
    smallest = np.exp(doubts @ weights)
    rims = np.abs(np.array([pair.rim_change for pair in pairs])) / smallest[:, None]
    blurs = np.abs([pair.sharper for pair in pairs])
    usual, rim, most_blur = (round(float(np.quantile(each, USUAL)), 4) for each in (sizes / smallest, rims, blurs))
    named = dict(zip(Doubts._fields, weights.round(4).tolist(), strict=True))
    return Limits(weights=named, usual=usual, rim=rim, most_blur=most_blur)


def _level(eyes: list[Repeated], limits: Limits) -> float:
    """The share of these limits that a new eye of this kind exceeds with a chance of FALSE_ALARMS at most."""
    worst = [
        max(abs(step.change or 0) / (step.smallest_change or 1) for step in eye.history(limits).followed)
        for eye in eyes
    ]
    return float(np.quantile(worst, min((1 - FALSE_ALARMS) * (1 + 1 / len(worst)), 1), method="inverted_cdf")) + 1e-12


def _inherited(noise: Noise, new: Analyzer, old: Analyzer, splits: list[Split]) -> Noise:
    """Wider by as much as the new model's readings move more than the old one's under an imitated camera.

    It is never narrower: an imitation cannot vouch for years.
    """

    def moves(pixels: Pixels) -> list[float]:
        pictures = pixels, another_camera(pixels, np.random.default_rng(int(pixels.sum())), COARSEST)
        seen = ([Visit.of(one, model.analyze(one)) for one in pictures] for model in (new, old))
        pairs = (compare(first, second, noise) for first, second in seen)
        return [
            abs(pair.change) / pair.smallest_change
            for pair in pairs
            if pair.change is not None and pair.smallest_change
        ]

    tried = [split for split in splits if split.name == "validation"] or [one for one in splits if one.name == "train"]
    few = (split.without(range(max(PHOTOGRAPHS_TRIED // len(tried), 1), len(split))) for split in tried)
    both = [found for split in few for found in split.map(lambda one: moves(one.pixels)) if len(found) == 2]
    ours, theirs = np.sum([[1e-6, 1e-6], *both], axis=0)
    constant = round(noise.weights["constant"] + max(float(np.log(ours / theirs)), 0), 4)
    return noise.model_copy(update={"weights": noise.weights | {"constant": constant}, "data": [], "folds": []})
