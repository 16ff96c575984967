from dataclasses import replace

import numpy as np
import pytest

from fundus_demo import Segmentation
from fundus_demo.measures.cup_sizes import with_large_cup_widened
from trainer.release.calibrate import MIN_READINGS, Difference, Reading, calibrate, rescale
from trainer.release.large_cups import fit_large_cups


@pytest.fixture
def parent(analyzer):
    return analyzer.release.config.calibration


def holds(calibration, readings):
    return np.mean(
        [low <= one.true_vcdr <= high for one in readings for low, high in [calibration.interval(one.evidence)]]
    )


def test_the_fit_covers_new_readings_and_follows_the_disagreement(parent, reading):
    rng = np.random.default_rng(0)
    evidences = [replace(reading.evidence, disagreement=gap) for gap in rng.uniform(0, 0.2, 1500)]
    readings = [Reading("a", e, e.vcdr + rng.normal(0.02, 0.02 * np.exp(6 * e.disagreement))) for e in evidences]
    fitted = calibrate(readings[:500], [], parent.familiar)
    for agreeing in (True, False):
        fresh = [one for one in readings[500:] if (one.evidence.disagreement < 0.1) == agreeing]
        assert holds(fitted, fresh) == pytest.approx(0.9, abs=0.04)
    assert fitted.cross_validated["a"].share == pytest.approx(0.9, abs=0.03)
    assert fitted.source_left_out == {}
    assert calibrate(readings[: MIN_READINGS - 1], [], parent.familiar) is None


def test_repeats_teach_a_doubt_that_the_labelled_photographs_never_show(parent, reading):
    rng, clear = np.random.default_rng(1), reading.evidence
    soft = replace(clear, cup_softness=3 * clear.cup_softness)
    noise = {"easy": 0.02, "hard": 0.06}
    readings = [Reading(name, clear, clear.vcdr + rng.normal(0, sd)) for name, sd in noise.items() for _ in range(100)]
    repeats = [Difference("repeat", (e, e), rng.normal(0, sd)) for e, sd in [(clear, 0.02), (soft, 0.06)] * 200]
    fitted = calibrate(readings, repeats, parent.familiar)
    assert fitted.half_width(soft) / fitted.half_width(clear) == pytest.approx(3, rel=0.2)
    assert fitted.source_left_out["hard"].share < 0.6 < 0.95 < fitted.source_left_out["easy"].share


def test_a_few_readings_rescale_the_parents_interval(parent, reading):
    rng, evidence = np.random.default_rng(2), reading.evidence
    wild, tame = (
        [Reading("mine", evidence, evidence.vcdr + rng.normal(0, sd)) for _ in range(20)] for sd in (0.15, 0.005)
    )
    assert holds(rescale(parent, wild), wild) >= 0.9 > holds(parent, wild)
    assert 0.3 < rescale(parent, tame).half_width(evidence) / parent.half_width(evidence) < 0.6
    assert rescale(parent, []).half_width(evidence) == parent.half_width(evidence)


def test_large_cups_are_widened_until_they_are_as_common_as_in_the_masks(ellipse):
    true = np.random.default_rng(3).uniform(0.3, 0.9, 400)
    read = np.interp(true, [0, 0.6, 0.83, 1], [0, 0.6, 0.78, 1])
    fitted = fit_large_cups(list(zip(read, true, strict=True)))
    for radius, expected in ((45, 0.45), (60, 0.6), (69, 0.715), (78, 0.83)):
        found = Segmentation(300, 300, ellipse(150, 150, 100, 100), ellipse(150, 145, radius, radius))
        assert with_large_cup_widened(found, fitted).vcdr == pytest.approx(expected, abs=0.002)
    assert fit_large_cups(list(zip(true, read, strict=True))) == [], "never narrowed"
    assert fit_large_cups([(0.7, 0.8)] * 10) is None
