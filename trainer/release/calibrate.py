"""Fits a release's expected error to its errors on validation photographs, and to the differences between repeats."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from fundus_demo.core.geometry import Floats
from fundus_demo.trust.appearance import Appearance
from fundus_demo.trust.interval import COVERAGE, Calibration, Coverage, Evidence, Familiar
from trainer.data.samples import Sample

MIN_READINGS = 60
# A source with fewer readings has no 90% quantile to speak of.
MIN_IN_A_SOURCE = 30
FOLDS = 5
# Keeps a feature that hardly varies in training, such as one camera's tint, from making all else look foreign.
LEAST_DEVIATION = 0.03
# Of Student's distribution, so that a few gross errors do not decide the weights.
DEGREES_OF_FREEDOM = 5
PENALTY = 3.0
# For laying all of the error on the graders. Where the readings cannot tell, doubts then widen the interval fully.
GRADERS_COST = 1.0
# Models can be surer of a blurred copy than of its original, so ranking the copy higher has a cost of its own.
MISRANKING, RANK_MARGIN = 2.0, 0.1
# In a rescaling, the parent's calibration counts as this many readings.
PARENTS_READINGS = 10


@dataclass(frozen=True)
class Reading:
    """Of a photograph whose cup the specialists outlined."""

    source: str
    evidence: Evidence
    true_vcdr: float


@dataclass(frozen=True)
class Difference:
    """Between readings that should agree. It shows which doubts matter, but not how far specialists are from us."""

    kind: str
    evidences: tuple[Evidence, Evidence]
    size: float
    second_is_worse: bool = False


def familiar_from(samples: list[Sample]) -> Familiar:
    vectors = np.array([Appearance.of(sample.pixels, sample.disc.box).vector for sample in samples if sample.cup])
    covariance = np.cov(vectors.T, bias=True) + LEAST_DEVIATION**2 * np.eye(vectors.shape[1])
    return Familiar(mean=vectors.mean(axis=0).round(4).tolist(), precision=np.linalg.inv(covariance).round(3).tolist())


def calibrate(readings: list[Reading], differences: list[Difference], familiar: Familiar) -> Calibration | None:
    """None if there are too few readings to tell."""
    if len(readings) < MIN_READINGS:
        return None

    def coverages(groups: Iterable[object]) -> dict[str, Coverage]:
        """Each group under a fit to the others."""
        grouped = list(zip(groups, readings, strict=True))
        outcomes: dict[str, list[tuple[bool, float]]] = {}
        for left_out in dict.fromkeys(group for group, _ in grouped):
            if len(rest := [one for group, one in grouped if group != left_out]) >= MIN_IN_A_SOURCE:
                fitted = _fit(rest, differences, familiar)
                for one in (one for group, one in grouped if group == left_out):
                    low, high = fitted.interval(one.evidence)
                    outcomes.setdefault(one.source, []).append((low <= one.true_vcdr <= high, high - low))
        return {source: _coverage(*np.transpose(each)) for source, each in outcomes.items()}

    calibration = _fit(readings, differences, familiar)
    calibration.cross_validated = coverages(number % FOLDS for number in range(len(readings)))
    calibration.source_left_out = coverages(one.source for one in readings)
    return calibration


def rescale(parent: Calibration, readings: list[Reading]) -> Calibration:
    """The parent's weights, with a width and a shift that follow the few readings as far as their number warrants."""
    own = Calibration(
        familiar=parent.familiar, spread=parent.spread, graders=parent.graders, shift=(0, 0), rescaled_by=len(readings)
    )
    if readings:
        say = len(readings) / (len(readings) + PARENTS_READINGS)
        own.shift = round(say * float(np.mean([one.true_vcdr - one.evidence.vcdr for one in readings])), 5), 0
        scale = _conformal_scale(own, readings)
        # A few small errors are weak evidence, but a few large ones must widen the interval at once.
        own = own.widened(max(scale, say * scale + 1 - say))
    return own


def _coverage(held: Floats, widths: Floats) -> Coverage:
    share, width = float(held.mean()), float(np.median(widths))
    return Coverage(photographs=len(held), share=round(share, 4), median_width=round(width, 4))


def _fit(readings: list[Reading], differences: list[Difference], familiar: Familiar) -> Calibration:
    """Maximum likelihood gives the weights, and a conformal quantile of the errors gives the width."""
    _, *names = familiar.doubts(readings[0].evidence)

    def doubts(evidences: Iterable[Evidence]) -> Floats:
        return np.array([list(familiar.doubts(one).values())[1:] for one in evidences]).reshape(-1, len(names))

    own = doubts(one.evidence for one in readings)
    first, second = (doubts(one.evidences[place] for one in differences) for place in (0, 1))
    errors = np.array([one.true_vcdr - one.evidence.vcdr for one in readings])
    sizes = np.array([one.size for one in differences])
    worsening = (second - first)[np.array([one.second_is_worse for one in differences], bool)]
    kinds, kind = np.unique([one.kind for one in differences], return_inverse=True)
    # Each source counts the same, or the largest camera would decide for all.
    sources, source, counts = np.unique([one.source for one in readings], return_inverse=True, return_counts=True)
    weights = len(readings) / len(sources) / counts[source]

    def surprise(deviations: Floats, log_scales: Floats) -> Floats:
        squares = (deviations / np.exp(log_scales)) ** 2
        return log_scales + (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squares / DEGREES_OF_FREEDOM)

    cuts = [len(names), len(names) + 3]

    def loss(parameters: Floats) -> float:
        slopes, (shift, level, graders), levels = np.split(parameters, cuts)
        of_pairs = np.logaddexp(2 * first @ slopes, 2 * second @ slopes) / 2 + levels[kind]
        both = np.logaddexp(2 * (own @ slopes + level), 2 * graders) / 2
        of_readings = weights @ surprise(errors - shift, both) + GRADERS_COST * np.exp(2 * (graders - both)).mean()
        of_ranks = MISRANKING * np.logaddexp(0, -worsening @ slopes / RANK_MARGIN).sum()
        return float(of_readings + surprise(sizes, of_pairs).sum() + of_ranks + PENALTY * slopes @ slopes)

    # More doubt never narrows an interval, whatever a small validation set suggests.
    bounds = [(0, None)] * len(names) + [(None, None)] * (3 + len(kinds))
    best = minimize(loss, [0.1] * len(names) + [0] + [-3] * (2 + len(kinds)), bounds=bounds).x.round(5)
    slopes, (shift, level, graders), _ = (part.tolist() for part in np.split(best, cuts))
    spread = {"constant": level} | {name: weight for name, weight in zip(names, slopes, strict=True) if weight}
    fitted = Calibration(familiar=familiar, spread=spread, graders=np.exp(graders), shift=(shift, 0))
    # Wide enough for the hardest source, because the next camera may be no easier.
    by_source = ([one for one in readings if one.source == name] for name in sources[counts >= MIN_IN_A_SOURCE])
    return fitted.widened(max(_conformal_scale(fitted, group) for group in (readings, *by_source)))


def _conformal_scale(calibration: Calibration, readings: list[Reading]) -> float:
    ratios = [abs(r.true_vcdr - calibration.middle(r.evidence)) / calibration.half_width(r.evidence) for r in readings]
    # A hair more, so that rounding leaves the reading that sets the scale inside.
    return float(np.quantile(ratios, min(COVERAGE * (1 + 1 / len(ratios)), 1), method="inverted_cdf")) * 1.0001
