"""Fits a release's interval to its errors on validation photographs."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from fundus_demo import Analyzer
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr
from fundus_demo.trust.appearance import Appearance
from fundus_demo.trust.interval import COVERAGE, Calibration, Coverage, Evidence, Familiar
from trainer.data.samples import Sample
from trainer.data.sources import Labelled, Split

MIN_CASES = 60
FOLDS = 5
# Keeps a feature that hardly varies in training, such as one camera's tint, from making all else look foreign.
LEAST_DEVIATION = 0.03


@dataclass(frozen=True)
class Reading:
    source: str
    evidence: Evidence
    true_vcdr: float


def familiar_from(samples: list[Sample]) -> Familiar:
    vectors = np.array([Appearance.of(sample.pixels, sample.disc.box).vector for sample in samples if sample.cup])
    covariance = np.cov(vectors.T, bias=True) + LEAST_DEVIATION**2 * np.eye(vectors.shape[1])
    return Familiar(mean=vectors.mean(axis=0).round(4).tolist(), precision=np.linalg.inv(covariance).round(3).tolist())


def collect_cases(analyzer: Analyzer, splits: list[Split]) -> list[Reading]:
    def read(labelled: Labelled) -> tuple[Evidence | None, float | None]:
        true = pixel_vcdr(*disc_and_cup(labelled.mask))
        return None if true is None else analyzer.analyze(labelled.pixels).evidence, true

    return [
        Reading(split.source, evidence, true)
        for split in splits
        for evidence, true in split.map(read)
        if evidence and true
    ]


def calibrate(cases: list[Reading], familiar: Familiar) -> Calibration | None:
    """None if there are too few cases to tell."""
    if len(cases) < MIN_CASES:
        return None
    outcomes: dict[str, list[tuple[bool, float]]] = {}
    for fold in range(FOLDS):
        fitted = _fit([case for number, case in enumerate(cases) if number % FOLDS != fold], familiar)
        for case in cases[fold::FOLDS]:
            low, high = fitted.interval(case.evidence)
            outcomes.setdefault(case.source, []).append((low <= case.true_vcdr <= high, high - low))
    coverages = {}
    for source, each in outcomes.items():
        held, widths = np.transpose(each)
        share, width = round(held.mean(), 4), round(np.median(widths), 4)
        coverages[source] = Coverage(photographs=len(each), share=share, median_width=width)
    return _fit(cases, familiar).model_copy(update={"cross_validated": coverages})


def _fit(cases: list[Reading], familiar: Familiar) -> Calibration:
    """Normal errors give the shape, and a conformal quantile of the errors gives the width."""
    features = np.array([familiar.features(case.evidence) for case in cases])
    trend = np.array([[1, case.evidence.vcdr - 0.5] for case in cases])
    errors = np.array([case.true_vcdr - case.evidence.vcdr for case in cases])
    # Each source counts the same, or the largest camera would decide for all.
    counts = Counter(case.source for case in cases)
    weights = 1 / np.array([counts[case.source] for case in cases])

    def standard_errors(parameters: np.ndarray) -> np.ndarray:
        return np.abs(errors - trend @ parameters[:2]) / np.exp(features @ parameters[2:])

    def surprise(parameters: np.ndarray) -> float:
        return np.average(features @ parameters[2:] + standard_errors(parameters) ** 2 / 2, weights=weights)

    # More doubt never narrows an interval, whatever a small validation set suggests.
    bounds = [(-0.3, 0.3), (-0.5, 0.5), (-8, 2), (0, 3), (0.1, 1), (0.2, 1)]
    best = minimize(surprise, [0, 0, -3, 1, 0.3, 0.3], bounds=bounds).x
    level = COVERAGE * (1 + 1 / len(cases))
    best[2] += np.log(np.quantile(standard_errors(best), level, method="inverted_cdf", weights=weights) + 1e-6)
    shift, slope, *spread = best.round(5).tolist()
    return Calibration(familiar=familiar, spread=spread, shift=(shift, slope))
