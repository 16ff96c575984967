import csv
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fundus_demo import Analysis, Analyzer, Flag, Segmentation
from fundus_demo.core.geometry import Point, box_of
from fundus_demo.models.locator import Detection
from fundus_demo.release.config import BUNDLED, Release
from fundus_demo.trust.interval import Interval
from trainer import evaluate
from trainer.data.lineage import Lineage
from trainer.data.sources import Labelled, load_splits
from trainer.evaluation.metrics import held_out, score_each, score_photograph, summarise
from trainer.evaluation.stability import alterations
from trainer.recipes import RECIPES, with_changes
from trainer.release.card import render_pages
from trainer.release.recording import ScoresByName, recorded_scores


@pytest.fixture
def row(ellipse):
    """Of a photograph with a disc of radius 100, whose cup's radius is read as `found`."""

    def make(true, found, glaucoma=None):
        truth, read = (
            Segmentation(300, 300, ellipse(150, 150, 100, 100), ellipse(150, 150, r, r)) for r in (true, found or 1)
        )
        analysis = Analysis(read, read, read, model_interval=Interval(read.vcdr - 0.05, read.vcdr + 0.05))
        labelled = Labelled("a", "a", truth.mask(), truth.mask(), glaucoma=glaucoma)
        return score_photograph(analysis if found else Analysis.declined(Flag("no_disc"), truth.mask()), labelled)

    return make


def assert_figures(figures, **expected):
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=3e-3)


def test_a_declined_photograph_counts_against_the_release(row):
    scores = summarise(pd.DataFrame([row(50, 50), row(50, None)]))
    assert (scores.photographs, scores.declined, scores.trust["coverage"]) == (2, 1, 0.5)
    assert_figures(scores.models["yolo"], disc_dice=0.5, cup_dice=0.5, vcdr_error=0.25, vcdr_bias=-0.25, box_f1=2 / 3)


def test_overlaps_of_a_cup_that_is_drawn_too_small(row):
    figures = summarise(pd.DataFrame([row(80, 40)])).models["unet"]
    assert_figures(figures, cup_dice=0.4, cup_iou=0.25, cup_precision=1, cup_recall=0.25, cup_f_score=0.4, box_f1=0.5)


def test_agreement_and_screening(row):
    cases = [(20, 35, False), (40, 45, True), (60, 55, False), (80, 65, True)]
    scores = summarise(pd.DataFrame([row(*case) for case in cases]))
    figures = scores.models["combined"]
    assert_figures(figures, vcdr_error=0.1, vcdr_bias=0, vcdr_slope=0.5, vcdr_error_large_cups=0.15, auc=0.75)
    assert [figures[f"sensitivity_{at}"] for at in (0.5, 0.6, 0.7)] == [0.5, 0.5, 0]
    assert [figures[f"specificity_{at}"] for at in (0.5, 0.6, 0.7)] == [0.5, 1, 1]
    assert scores.intervals["combined"]["vcdr_error"] == pytest.approx((0.05, 0.15), abs=3e-3)


def test_error_by_the_size_of_the_cup(row):
    by_size = summarise(pd.DataFrame([row(20, 35), row(90, 80), row(86, 80)])).by_size
    assert list(by_size) == ["to 0.25", "over 0.8"]
    assert_figures(by_size["over 0.8"], photographs=2, vcdr_bias=-0.08)


def test_a_set_without_masks_is_scored_on_ranking_repeats_and_statuses(ellipse):
    def row(cup, eye, glaucoma, *flags, mask_doubt=None):
        read = Segmentation(300, 300, ellipse(150, 150, 100, 100), ellipse(150, 150, cup, cup))
        mask = read.mask() if mask_doubt else np.full((300, 300), 255, np.uint8)
        labelled = Labelled(
            "a", "a", mask, mask, glaucoma=glaucoma, mask_doubt=mask_doubt, same_eye=eye, good=not flags
        )
        return score_photograph(Analysis(read, read, read, flags, quality=0.3 if flags else 0.8), labelled)

    rows = [row(40, "a", False), row(44, "a", False, Flag("wide_interval")), row(70, "b", True, mask_doubt=0.01)]
    scores = summarise(pd.DataFrame([*rows, row(42, "c", True)]))
    assert (scores.located, scores.models["combined"]["auc"]) == (None, 0.75)
    assert "disc_dice" not in scores.models["combined"], "a model-labelled mask is not scored against"
    assert_figures(scores.without_masks, repeat_difference=0.04, healthy_for_review=0.5, quality_auc=1)


def test_a_fovea_that_is_not_given_is_a_miss_and_sizes_are_compared_within_an_eye(ellipse):
    read = Segmentation(600, 600, ellipse(100, 300, 50, 50), ellipse(100, 300, 20, 20))

    def row(x, person, framing="whole"):
        found = Detection(read.disc.box, 0.9, "left", fovea=x and Point(x, 300))
        facts = {"fovea_x": 350, "fovea_y": 300} if framing == "whole" else {}
        labelled = Labelled("a", "a", read.mask(), read.mask(), eye="left", person=person, framing=framing, **facts)
        return score_photograph(Analysis(read, read, read, detection=found), labelled)

    rows = [row(350, "a"), row(355, "a"), row(370, "b"), row(None, "c"), row(420, "d"), row(None, "e", "crop")]
    figures = summarise(pd.DataFrame(rows)).fovea
    assert_figures(figures, fovea_error=0.2, fovea_near=0.6, sized=0.8, crops_sized=0, size_between_visits=0.02)


def test_the_reading_is_ranked_against_oct_and_the_field(ellipse):
    def row(number):
        # The cup grows and sinks, so the inferior rim thins the faster.
        read = Segmentation(300, 300, ellipse(150, 150, 100, 100), ellipse(150, 150 + number, *[40 + 2 * number] * 2))
        fibres = {"rnfl_mean": 100 - number, "rnfl_inferior": 120 - 3 * number, "rnfl_superior": 120 - number}
        blank = np.full((300, 300), 255, np.uint8)
        labelled = Labelled("a", "a", blank, blank, field_db=number % 2, **fibres)
        return score_photograph(Analysis(read, read, read), labelled)

    figures = summarise(pd.DataFrame(map(row, range(11)))).clinical
    assert_figures(figures, with_rnfl=-1, with_rim=1, with_field=0, with_rnfl_photographs=11)
    assert summarise(pd.DataFrame(map(row, range(5)))).clinical == {}


def test_evaluate_prints_writes_and_records_scores(tmp_path, make_dataset, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    release = shutil.copytree(BUNDLED, tmp_path / "release")
    metadata = make_dataset(tmp_path / "clinic", validation=3) / "validation/metadata.csv"
    pd.read_csv(metadata).assign(glaucoma=[0, 1, 0], id=["=1+1", "$b^$", "c"]).to_csv(metadata, index=False)
    arguments = ["--data", "clinic", "--model", str(release)]
    with pytest.raises(SystemExit, match="no test split; give --split validation"):
        evaluate.main(arguments)
    evaluate.main([*arguments, "--split", "validation", "--mirror", "--record", "--stability"])
    printed = capsys.readouterr().out
    assert "| clinic/validation, mirrored, 470 px | 3 | 0 |" in printed
    assert "| box F1 at IoU 0.5 | 1.0000" in printed
    recorded = recorded_scores(Release.open(release))
    assert recorded["clinic/validation, mirrored"].models["combined"]["disc_dice"] > 0.85
    assert 0 < recorded["clinic/validation, mirrored"].stability["rescaled"] < 0.03
    assert "refuge/test" in [one.data for one in Release.open(release).config.screening]
    with (tmp_path / "evaluation/photographs.csv").open() as file:
        assert [(row["id"], bool(row["true_vcdr"])) for row in csv.DictReader(file)][::2] == [("'=1+1", 1), ("c", 0)]
    for name in ("roc", "bland-altman", "worst"):
        assert np.asarray(Image.open(tmp_path / f"evaluation/{name}.png")).std() > 10
    evaluate.main([*arguments, "--split", "all"])
    assert json.loads((tmp_path / "evaluation-2/scores.json").read_text())["photographs"] == 3


def test_scores_in_the_first_format_still_render():
    counts = {"photographs": 2, "median_height_px": 512, "declined": 0, "review": 0, "located": 2}
    first = json.dumps({"old/test": counts | {"models": {"combined": {"disc_dice": 0.9}}}})
    card = render_pages(Release.open().config, ScoresByName.validate_json(first), ".")["README.md"]
    assert "| old/test, 512 px | Combined | 0.900 |" in card


def test_the_card_and_the_documented_command_describe_the_bundled_release(root):
    release = Release.open()
    pages = render_pages(release.config, recorded_scores(release), "bundled")
    assert pages == {name: release.read(name).decode() for name in ("README.md", "scores.md")}
    card = (root / "model_card.md").read_text(encoding="utf-8")
    assert card == pages["README.md"].replace("(scores.md)", "(fundus_demo/weights/scores.md)")
    assert len(card.splitlines()) < 220
    command = (root / "docs/training.md").read_text(encoding="utf-8").partition("--out runs/bundled")[2]
    changes = command.replace("\\\n", "").partition("--set ")[2].splitlines()[0].split()
    assert release.config.training["recipe"] == with_changes(RECIPES["default"], changes).model_dump()


# These do not follow the card, so recording a worse release's scores does not make it pass.
# Declines are counted apart, since one of them would hide any loss among the photographs that are read.
@pytest.mark.parametrize(
    ("source", "declined", "disc_dice", "cup_dice", "vcdr_error"),
    [
        ("refuge", 0, 0.960, 0.909, 0.035),
        ("origa", 1, 0.971, 0.890, 0.058),
        ("drishti", 0, 0.975, 0.893, 0.074),
        ("palm", 15, 0.957, None, None),
    ],
)
def test_the_bundled_release_is_no_worse_than_it_was(data, source, declined, disc_dice, cup_dice, vcdr_error):
    analyzer = Analyzer.from_pretrained(threads=1)
    split = held_out(load_splits(str(data / source))["validation"], analyzer.release)
    table, published = score_each(analyzer, split), recorded_scores(analyzer.release)[str(split)]
    scores, combined = summarise(table), summarise(table[table["status"] != "declined"]).models["combined"]
    assert scores.declined <= declined
    assert combined["disc_dice"] >= disc_dice
    if cup_dice:
        assert combined["cup_dice"] >= cup_dice
        assert combined["vcdr_error"] <= vcdr_error
        assert combined["vcdr_error_less_bias"] <= (0.043 if source == "drishti" else vcdr_error)
        assert abs(combined["vcdr_bias"]) <= (0.075 if source == "drishti" else 0.01), "REFUGE sets the scale"
        assert scores.trust["coverage"] >= 0.85
        assert scores.trust["median_width"] <= (0.22 if source == "refuge" else 0.24)
    if source == "drishti":
        assert abs(scores.by_size["over 0.8"]["vcdr_bias"]) <= 0.09
    if source == "origa":
        assert scores.trust["eye_wrong"] <= 0.01
        assert scores.trust["eye_unknown"] <= 0.05
    for name, figures in scores.models.items():
        for figure in figures.keys() & {"disc_dice", "cup_dice", "vcdr_error", "vcdr_bias"}:
            assert figures[figure] == pytest.approx(published.models[name][figure], abs=0.001)


@pytest.mark.parametrize("source", ["idrid", "grape"])
def test_the_bundled_release_finds_the_fovea_and_follows_oct(data, source):
    analyzer = Analyzer.from_pretrained(threads=1)
    split = Lineage.of(analyzer.release.config).leave_out(load_splits(str(data / source))["validation"])
    scores = summarise(score_each(analyzer, split))
    assert scores.fovea["sized"] >= 0.95
    if source == "idrid":
        assert scores.fovea["fovea_error"] <= 0.065
        assert scores.fovea["fovea_near"] >= 0.97
    else:
        assert scores.fovea["crops_sized"] <= 0.01
        assert scores.fovea["size_between_visits"] <= 0.015
        assert scores.clinical["with_rnfl"] <= -0.70
        assert scores.clinical["with_field"] <= -0.53


def test_the_eye_of_refuge_frames_mirror_images_and_tight_crops(data, analyzer):
    split = held_out(load_splits(str(data / "refuge"))["validation"], analyzer.release)
    eyes = []
    for labelled in (split[number] for number in range(0, len(split), 2)):
        pictures = dict(alterations(labelled, box_of(labelled.mask < 255)))
        eyes.append(
            [analyzer.analyze(p).eye for p in (labelled.pixels, pictures["mirrored"], pictures["cropped_tightly"])]
        )
    assert (np.array(eyes) == ["right", "left", "right"]).mean(axis=0).max() <= 0.01
    assert (np.array(eyes) == "unknown").mean(axis=0).max() <= 0.05
