"""The noise's fit, and the scores on repeats and of the rim."""

from dataclasses import replace

import numpy as np
import pytest

from fundus_demo import Analysis, Flag, Segmentation
from fundus_demo.files.images import write_image
from fundus_demo.pipeline.alignment import Alignment
from fundus_demo.pipeline.comparison import Comparison
from fundus_demo.trust.noise import doubts
from tests.fundus_demo.visiting import again, stranger
from trainer.data.sources import load_splits
from trainer.evaluation.repeats import enlarged, paler, score_repeats
from trainer.evaluation.rims import score_rim
from trainer.release.noise import FALSE_CHANGES, MIN_PAIRS, fit_noise, noise_of


@pytest.fixture
def drawn(ellipse):
    def make(down=0.0, height=60, quality=None):
        shape = Segmentation(600, 600, ellipse(300, 300, 100, 125), ellipse(305, 300 + down, 60, height))
        return Analysis(shape, shape, shape, seen_eye="left", quality=quality)

    return make


def test_the_fit_follows_quality_and_leaves_few_pairs_beyond(drawn):
    rng, repeats = np.random.default_rng(0), []
    for quality in rng.uniform(0, 1, 800):
        change, shift, *rim = rng.laplace(0, 0.01 * np.exp(2 * (1 - quality)), 74)
        pair = drawn(rng.normal(0, 1), quality=1.0), drawn(rng.normal(0, 1), quality=quality)
        repeats.append(Comparison(*pair, True, Alignment(np.eye(2, 3), 0.8), change, shift, np.array(rim)))
    noise = noise_of(repeats)
    beyond = [abs(one.change) > noise.change.at(doubts((1, one.later.quality), 0.8)) for one in repeats]
    assert np.mean(beyond) == pytest.approx(FALSE_CHANGES, abs=0.003)
    assert noise.change.per_quality == pytest.approx(2, abs=0.3)
    assert noise.rim_change.at(doubts((1, 1), 0.8)) == pytest.approx(0.01 * np.log(20), rel=0.05)
    # Inferior less superior is pure noise here, with a deviation of 2 px in a disc of 225.
    assert 0.01 <= noise.rim_order <= 0.03
    assert noise_of(repeats[: MIN_PAIRS - 1]) is None


def test_repeats_are_paired_by_name_and_scored(analyzer, pixels, tmp_path):
    own, other = again(pixels, 0, 0.4)[0], stranger(again(pixels, 0, 0.4)[0])
    pictures = [("a", own), ("b", other), ("alone", own[1:]), ("a", again(own, 8, 1)[0]), ("b", again(other, -8, 1)[0])]
    pictures += [("mixed", own[2:]), ("mixed", other[2:]), ("dark", own * 0), ("dark", own[3:]), ("", own[4:])]
    lines = ["image_file_name,same_eye"]
    for number, (name, picture) in enumerate(pictures):
        write_image(tmp_path / "train" / "images" / f"{number}.png", picture)
        lines.append(f"images/{number}.png,{name}")
    (tmp_path / "train" / "metadata.csv").write_text("\n".join(lines))
    split = load_splits(str(tmp_path))["train"]
    figures = score_repeats(analyzer, split)
    expected = {"eyes": 4, "measurable_pairs": 3, "aligned": 2 / 3, "unchanged_called_changed": 0}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert figures["enlarged_called_changed"] == 1
    assert fit_noise(analyzer, [split]) is None
    assert score_repeats(analyzer, replace(split, rows=split.rows.remove_columns("same_eye"))) == {}


@pytest.mark.parametrize("imitate", [enlarged, paler])
def test_an_imitated_change_stays_inside_the_disc(pixels, reading, imitate):
    moved = np.abs(imitate(pixels, reading.measured).astype(int) - pixels).max(axis=2) > 2
    in_disc = reading.measured.mask() != 255
    assert moved[in_disc].mean() > 0.1 and not moved[~in_disc].any()


def test_the_rim_against_a_mask(drawn):
    figures = score_rim(drawn(down=-5), drawn(down=20, height=90).measured.mask())
    expected = {"rim_inferior_error": 55 / 250, "rim_superior_error": 5 / 250, "rim_hcdr_error": 0}
    expected |= {"rim_thin_found": 0}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=0.005)


def test_a_declined_photograph_has_no_thin_rim_and_a_mask_without_a_cup_no_score(drawn):
    mask = drawn().measured.mask()
    assert score_rim(Analysis.declined(Flag("no_disc"), mask), mask) == {"rim_thin_false": 0}
    assert score_rim(drawn(), mask.clip(min=128)) == {}
