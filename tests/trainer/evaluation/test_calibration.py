from dataclasses import replace

import numpy as np
import pytest

from trainer.release.calibrate import MIN_READINGS, Difference, Reading, calibrate, rescale
from trainer.release.trial import Trial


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


def test_what_graders_differ_by_does_not_grow_with_a_photographs_doubts(parent, reading):
    rng, clear = np.random.default_rng(3), reading.evidence
    noise = [(clear, 0.01), (replace(clear, cup_softness=4 * clear.cup_softness), 0.04)]
    readings = [Reading("a", e, e.vcdr + rng.normal(0, np.hypot(sd, 0.04))) for e, sd in noise * 500]
    repeats = [Difference("repeat", (e, e), rng.normal(0, sd)) for e, sd in noise * 1000]
    fitted = calibrate(readings, repeats, parent.familiar)
    assert [fitted.half_width(e) for e, _ in noise] == pytest.approx([0.068, 0.093], rel=0.1)
    assert fitted.graders == pytest.approx(1.645 * 0.04, rel=0.1)


@pytest.mark.parametrize("deviation", [0.005, 0.15])
def test_a_fine_tune_declines_no_clear_photograph_however_its_graders_scatter(analyzer, reading, deviation):
    rng, parent, config = np.random.default_rng(4), analyzer.release.config, analyzer.release.config.model_copy()
    readings = [Reading("mine", reading.evidence, reading.vcdr + rng.normal(0, deviation)) for _ in range(20)]
    Trial(readings=readings).fit(config, parent.calibration.familiar, parent)
    low, high = config.calibration.interval(reading.evidence)
    assert high - low < config.thresholds.useless_interval_width
    assert 0.5 <= config.thresholds.useless_interval_width <= 0.9


def test_a_few_readings_rescale_the_parents_interval(parent, reading):
    rng, evidence = np.random.default_rng(2), reading.evidence
    wild, tame = (
        [Reading("mine", evidence, evidence.vcdr + rng.normal(0, sd)) for _ in range(20)] for sd in (0.15, 0.005)
    )
    assert holds(rescale(parent, wild), wild) >= 0.9 > holds(parent, wild)
    assert 0.3 < rescale(parent, tame).half_width(evidence) / parent.half_width(evidence) < 0.6
    assert rescale(parent, []).half_width(evidence) == parent.half_width(evidence)
