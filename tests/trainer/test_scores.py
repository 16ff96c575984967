import json
import shutil

import pytest

from fundus_demo import Analysis, Analyzer, Segmentation
from fundus_demo.release import BUNDLED, Release
from trainer import evaluate
from trainer.card import render_card
from trainer.data.sources import load_splits
from trainer.metrics import held_out, score_photograph, score_split, summarise
from trainer.recipes import RECIPES
from trainer.recording import ScoresByName


def test_a_declined_photograph_counts_against_the_release(ellipse):
    truth = Segmentation(300, 300, ellipse(150, 150, 100, 100), ellipse(150, 150, 50, 50))
    perfect, declined = Analysis("ok", None, truth, truth, truth), Analysis.declined("why", truth.mask())
    scores = summarise([score_photograph(analysis, truth.mask()) for analysis in (perfect, declined)])
    assert (scores.photographs, scores.declined) == (2, 1)
    expected = {"disc_dice": 0.5, "cup_dice": 0.5, "vcdr_error": 0.25, "vcdr_bias": -0.25}
    assert scores.models["yolo"].model_dump() == pytest.approx(expected, abs=1e-3)


def test_evaluate_prints_and_records_scores(tmp_path, make_dataset, capsys):
    release = shutil.copytree(BUNDLED, tmp_path / "release")
    arguments = ["--data", str(make_dataset(tmp_path / "clinic", validation=3)), "--model", str(release)]
    with pytest.raises(SystemExit, match="no test split; give --split validation"):
        evaluate.main(arguments)
    evaluate.main([*arguments, "--split", "validation", "--mirror", "--record"])
    assert "| clinic/validation, mirrored, 470 px | 3 | 3 | 0 |" in capsys.readouterr().out
    recorded = json.loads(Release.open(release).read("metrics.json"))
    assert recorded["clinic/validation, mirrored"]["models"]["combined"]["disc_dice"] > 0.85
    assert "refuge/test" in recorded


def test_the_card_and_the_default_recipe_describe_the_bundled_release(root):
    release = Release.open()
    card = render_card(release.config, ScoresByName.validate_json(release.read("metrics.json")), "bundled")
    assert (root / "model_card.md").read_text(encoding="utf-8") == release.read("README.md").decode() == card
    assert release.config.training["recipe"] == RECIPES["default"].model_dump()


@pytest.mark.parametrize(
    ("source", "located", "disc_dice", "cup_dice"),
    [
        ("refuge", 0.995, 0.95, 0.87),
        ("drishti", 0.995, 0.95, 0.83),
        ("origa", 0.995, 0.95, 0.85),
        ("palm", 0.97, 0.9, None),
    ],
)
def test_the_bundled_release_meets_its_targets_and_its_card(data, source, located, disc_dice, cup_dice):
    analyzer = Analyzer.from_pretrained(threads=1)
    split = held_out(load_splits(str(data / source))["validation"], analyzer.release)
    scores, mirrored = (score_split(analyzer, split, mirror) for mirror in (False, True))
    published = ScoresByName.validate_json(analyzer.release.read("metrics.json"))[str(split)]
    assert min(scores.located, mirrored.located) >= located * scores.photographs
    for name, model in scores.models.items():
        assert model.model_dump() == pytest.approx(published.models[name].model_dump(), abs=0.001)
        assert model.disc_dice >= disc_dice
        if cup_dice:
            assert model.cup_dice >= cup_dice
            assert mirrored.models[name].disc_dice == pytest.approx(model.disc_dice, abs=0.005)
            assert mirrored.models[name].cup_dice == pytest.approx(model.cup_dice, abs=0.005)
