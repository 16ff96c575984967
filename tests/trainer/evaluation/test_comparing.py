"""Is mine better? Two models in pairs, on photographs that trained neither."""

import json
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fundus_demo.files.images import read_image, write_image
from fundus_demo.release.config import BUNDLED, Release
from trainer import evaluate
from trainer.data.lineage import Lineage
from trainer.data.samples import load_samples
from trainer.data.sources import load_sources, load_splits
from trainer.evaluation.comparison import compare
from trainer.evaluation.verdicts import comparison_tables
from trainer.recipes import RECIPES


def scored(read, dice=0.9):
    return pd.DataFrame({"true_vcdr": 0.5, "combined_vcdr": read, "combined_disc_dice": dice})


def test_the_difference_is_paired_and_its_direction_depends_on_the_figure():
    random = np.random.default_rng(0)
    old = random.uniform(0.55, 0.9, 8)
    new = old - random.uniform(0.01, 0.03, 8)
    figures = compare(scored(old), scored(new, 0.9 - (old - new))).figures
    assert figures["vcdr_error"].interval == pytest.approx(stats.ttest_rel(new, old).confidence_interval(), abs=1e-5)
    assert {name: one.verdict for name, one in figures.items()} == {"disc_dice": "worse", "vcdr_error": "better"}
    assert compare(scored(old), scored(old[::-1])).figures["vcdr_error"].verdict == "no clear difference"


def test_five_photographs_are_too_few_and_a_declined_one_counts():
    comparison = compare(scored([0.9] * 5), scored([0.5] * 4 + [None]))
    assert comparison.figures["vcdr_error"].after == 0.1
    assert "| 5 | 0.400 | 0.100 | -0.300 | too few to tell |" in comparison_tables({"mine": comparison})


def samples_of(source):
    return load_samples(load_sources([str(source)]), RECIPES["default"]).train


def test_a_lineage_goes_on_from_the_parent_s(tmp_path, make_dataset):
    samples = samples_of(make_dataset(tmp_path / "clinic", train=4, validation=2))
    parent = Release.open().config
    parent.training |= {"lineage": None, "photographs": {"clinic": 2, "old": 9}, "inherited_sources": []}
    first = Lineage.after(samples[:2], parent)
    assert first.unrecorded == ["old"], "the same two of clinic are now on record"
    parent.training["lineage"] = first.model_dump()
    splits = load_splits(str(tmp_path / "clinic"))
    assert list(Lineage.after(samples[2:3], parent).trained(splits["train"]).values()) == ["train0", "train1", "train2"]
    assert not Lineage.after(samples, parent).trained(splits["validation"])
    assert len(Lineage(unrecorded=["clinic"]).trained(splits["train"])) == 4


def test_real_photographs_are_known_again_and_others_are_not(data):
    split = load_splits(str(data / "refuge"))["validation"]
    lineage = Lineage.after(load_samples([split], RECIPES["default"]).train, None)
    assert list(lineage.trained(split)) == list(range(200))


def test_evaluate_names_and_leaves_out_what_trained_and_compares(tmp_path, make_dataset, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = make_dataset(tmp_path / "clinic", train=2, validation=2)
    config = json.loads((shutil.copytree(BUNDLED, tmp_path / "mine") / "config.json").read_text())
    config["training"]["lineage"] = Lineage.after(samples_of(source), None).model_dump()
    (tmp_path / "mine/config.json").write_text(json.dumps(config))
    for file in source.glob("train/*/0.*"):  # a smaller copy, under another source's name
        write_image(file, cv2.resize(read_image(file), (400, 400), interpolation=cv2.INTER_NEAREST_EXACT))
    arguments = ["--data", str(source.rename("renamed")), "--model", "mine", "--split"]
    evaluate.main([*arguments, "all", "--against", "bundled"])
    printed = capsys.readouterr().out
    assert "Leaving out 2 of renamed/train that trained the model or its parent: train0, train1." in printed
    assert "| +0.000 | too few to tell |" in printed
    assert list(pd.read_csv("evaluation/photographs.csv")["id"]) == ["validation0", "validation1"]
    with pytest.raises(SystemExit, match="No photograph is left"):
        evaluate.main([*arguments, "train"])
    evaluate.main([*arguments, "train", "--with-trained"])
    assert len(pd.read_csv("evaluation-2/photographs.csv")) == 2


def test_evaluate_runs_on_a_set_without_masks(tmp_path, make_dataset, capsys):
    table = make_dataset(tmp_path / "clinic", test=2) / "test/metadata.csv"
    pd.read_csv(table).drop(columns="mask_file_name").to_csv(table, index=False)
    shutil.rmtree(table.parent / "masks")
    arguments = ["--data", str(tmp_path / "clinic"), "--out", str(tmp_path / "scores")]
    with pytest.raises(SystemExit, match="takes masks that people drew"):
        evaluate.main([*arguments, "--against", "bundled"])
    evaluate.main(arguments)
    assert "Dice" not in capsys.readouterr().out
    assert json.loads((tmp_path / "scores/scores.json").read_text())["photographs"] == 2
