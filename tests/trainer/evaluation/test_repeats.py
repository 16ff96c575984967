"""The noise's fit, and the scores on repeats and of the rim."""

import shutil
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from fundus_demo import Analysis, Flag, Segmentation
from fundus_demo.files.images import write_image
from fundus_demo.pipeline.alignment import Alignment
from fundus_demo.pipeline.comparison import Comparison, Visit
from fundus_demo.release.config import Release
from fundus_demo.trust.noise import Doubts, Limits, fold_of
from tests.fundus_demo.visiting import again, stranger
from trainer.data.facts import Facts
from trainer.data.sources import load_splits
from trainer.evaluation.repeats import Repeated, score_repeats, score_verdicts
from trainer.evaluation.rims import score_rim
from trainer.fit_noise import main as refit
from trainer.release.noise import FALSE_ALARMS, FOLDS, MIN_EYES, fit_noise, noise_of
from trainer.release.recording import recorded_scores


@pytest.fixture
def drawn(ellipse):
    def make(down=0.0, height=60, quality=None):
        shape = Segmentation(600, 600, ellipse(300, 300, 100, 125), ellipse(305, 300 + down, 60, height))
        return Analysis(shape, shape, shape, seen_eye="left", quality=quality)

    return make


@pytest.fixture
def followed(drawn):
    """Gives an eye whose photographs have these errors."""
    reading, laid = drawn(), Alignment(np.eye(2, 3), 0.8)

    def make(person, errors, coarseness=0.0, **facts):
        visits, doubts = range(len(errors)), Doubts(coarseness=coarseness)
        changes = {(one, other): errors[other] - errors[one] for one, other in combinations(visits, 2)}
        pairs = {
            pair: Comparison(reading, reading, True, laid, change, np.full(72, -change / 2), doubts)
            for pair, change in changes.items()
        }
        known = [Facts(years=year, **facts) for year in visits]
        return Repeated(str(person), known, [Visit(reading, None)] * len(errors), pairs)

    return make


def test_the_fit_follows_what_matters_and_holds_for_new_eyes(followed):
    rng = np.random.default_rng(0)
    eyes = [
        followed(person, rng.normal(0, 0.01 * np.exp(2 * coarseness), rng.integers(2, 5)), coarseness)
        for person, coarseness in enumerate(rng.uniform(0, 1, 900))
    ]
    noise = noise_of({"made/validation": eyes[:300]})
    assert (noise.weights["coarseness"], noise.weights["blur"]) == pytest.approx((2, 0), abs=0.3)
    assert (noise.eyes, noise.rim) == (300, pytest.approx(noise.usual / 2, abs=0.001))
    figures = score_verdicts([(eye, eye.history(noise)) for eye in eyes[300:]])
    assert figures["held_called_changed"] == pytest.approx(FALSE_ALARMS, abs=0.025)
    assert noise_of({"made/validation": eyes[: MIN_EYES - 1]}) is None


def test_nobody_is_scored_by_a_fit_that_knew_them(followed):
    eyes = [followed(person, [0, 0.01 + person / 1e4]) for person in range(MIN_EYES)]
    usual, noise = (noise_of({"a": [*eyes, followed("odd", [0, error])]}) for error in (0.01, 0.2))
    assert noise.without("odd", "a") == usual.without("odd", "a") == noise.folds[fold_of("odd", FOLDS)]
    assert noise.without("odd", "b").smallest_change(Doubts()) == pytest.approx(0.2, abs=0.001)


def test_the_verdicts_are_counted_by_eye_with_an_interval(followed):
    limits = Limits(weights={"constant": np.log(0.05)})
    eyes = [
        followed(1, [0, 0.1, 0.1]),
        followed(2, [0, -0.1, 0], framing="crop"),
        followed(3, [0, 0]),
        followed(4, [0, 0]),
    ]
    eyes += [followed(5, [0, 0.1], field_worsened=True), followed(6, [0, 0], field_worsened=True)]
    figures = score_verdicts([(eye, eye.history(limits)) for eye in eyes])
    expected = {"held_called_changed": 0.5, "held_confirmed": 0.25, "called_smaller": 1 / 6, "called_smaller_crops": 1}
    expected |= {"called_smaller_whole": 0, "worsened_called_larger": 0.5, "worsened_called_larger_low": 0.0945}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-4)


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
    assert fit_noise(analyzer, [split]) is None
    # With too few eyes of its own, a model that reads as its parent does keeps the parent's noise.
    assert fit_noise(analyzer, [split], analyzer.release).weights == analyzer.release.config.noise.weights
    assert score_repeats(analyzer, replace(split, rows=split.rows.remove_columns("same_eye"))) == {}


def test_the_command_fits_a_releases_noise_in_place(analyzer, small, tmp_path, monkeypatch, capsys):
    lines = ["image_file_name,person,eye,years"]
    for number, (person, years) in enumerate(product("abc", (0, 2))):
        write_image(tmp_path / "own" / "validation" / f"{number}.png", again(small, 3 * number, 1)[0])
        lines.append(f"{number}.png,{person},left,{years}")
    (tmp_path / "own" / "validation" / "metadata.csv").write_text("\n".join(lines))
    folder = shutil.copytree(analyzer.release.folder, tmp_path / "release")
    command = [str(folder), "--data", str(tmp_path / "own")]
    with pytest.raises(SystemExit, match=f"{MIN_EYES} eyes"):
        refit(command)
    monkeypatch.setattr("trainer.release.noise.MIN_EYES", 3)
    refit(command)
    release = Release.open(folder).verify(checkpoints=True)
    assert (release.config.noise.eyes, release.config.noise.data) == (3, ["own/validation"])
    assert recorded_scores(release)["own/validation"].repeats["held_called_changed_eyes"] == 3
    assert "Field held, called changed | 3 |" in capsys.readouterr().out


def test_real_visits_meet_the_goals_with_each_person_left_out(analyzer, data):
    figures = score_repeats(analyzer, load_splits(str(data / "grape"))["validation"])
    assert figures["held_called_changed"] <= 0.05 and figures["called_smaller"] <= 0.02
    assert figures["smallest_change"] <= 0.075
    assert figures["aligned"] >= 0.985 and figures["strangers_aligned"] == 0


def test_the_rim_against_a_mask(drawn):
    figures = score_rim(drawn(down=-5), drawn(down=20, height=90).measured.mask())
    expected = {"rim_inferior_error": 55 / 250, "rim_superior_error": 5 / 250, "rim_hcdr_error": 0}
    expected |= {"rim_thin_found": 0}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=0.005)


def test_a_declined_photograph_has_no_thin_rim_and_a_mask_without_a_cup_no_score(drawn):
    mask = drawn().measured.mask()
    assert score_rim(Analysis.declined(Flag("no_disc"), mask), mask) == {"rim_thin_false": 0}
    assert score_rim(drawn(), mask.clip(min=128)) == {}
