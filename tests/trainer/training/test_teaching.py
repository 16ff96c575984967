"""Where model-labelled outlines come from."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from fundus_demo.core.masks import CUP, OUTSIDE
from fundus_demo.measures.diameters import vcdr
from tests.fundus_demo.visiting import again, stranger
from trainer.data.prelabel import prelabelled
from trainer.data.samples import Sample, Samples
from trainer.data.sources import Labelled
from trainer.recipes import RECIPES, with_changes
from trainer.training import teaching
from trainer.training.run import Run


@pytest.fixture(scope="module")
def sample(pixels, reading, ellipse):
    disc = reading.combined.disc
    return Sample("clinic", pixels, disc, ellipse(*disc.centre, 40, 40), True, mask_doubt=0.005, same_eye="a")


def test_two_photographs_of_one_eye_teach_the_same_cup_and_a_stranger_keeps_its_own(sample, ellipse):
    turned, moved = again(sample.pixels, 8, 0.6)
    larger = ellipse(*sample.disc.centre, 60, 60)
    second = replace(sample, pixels=turned, disc=sample.disc.mapped(moved), cup=larger.mapped(moved))
    flip = np.array([[1, 0, 0], [0, -1, len(sample.pixels)]])
    other = replace(sample, pixels=stranger(sample.pixels), disc=sample.disc.mapped(flip), cup=larger.mapped(flip))
    first, second, third = teaching.with_repeats_averaged([sample, second, other])
    assert [first.cup.box.height, second.cup.box.height / 0.6] == pytest.approx([100, 100], abs=1.5)
    assert third is other


def test_the_teacher_draws_a_models_outlines_again_and_never_a_persons(sample, tmp_path, monkeypatch):
    def draws_rings(pixels):
        """A disc that fills the ROI as it should, and a cup of 0.7 that lies above its middle."""
        y, x = np.indices((56, 56)) / 56 + 1 / 112 - 0.5
        maps = [1 / 3.2 - np.hypot(x, y), 0.7 / 3.2 - np.hypot(x, y + 0.05)]
        return (torch.tensor(np.array([maps] * len(pixels)) * 50),)

    monkeypatch.setattr(teaching, "_train_teacher", lambda run: draws_rings)
    by_person, cupless = replace(sample, mask_doubt=None), replace(sample, cup=None, same_eye=None)
    recipe = with_changes(RECIPES["smoke"], ["teacher.epochs=1"])
    run = Run(Samples([by_person, cupless]), recipe, tmp_path, None, torch.device("cpu"), 0)
    kept, taught = teaching.to_outline(run).train
    assert kept is by_person
    assert vcdr(taught.disc, taught.cup) == pytest.approx(0.7, abs=0.01)
    assert taught.disc.box.height == pytest.approx(sample.disc.box.longer_side, rel=0.01)
    assert taught.cup.centre[1] < taught.disc.centre[1]
    monkeypatch.delattr(teaching, "_train_teacher")
    assert teaching.to_outline(run).train[1].cup.area == taught.cup.area, "a resumed run does not train it again"


def test_the_teacher_trains(sample, tmp_path):
    recipe = with_changes(RECIPES["smoke"], ["teacher.epochs=1", "teacher.size=56"])
    run = Run(Samples([sample], [sample]), recipe, tmp_path, None, torch.device("cpu"), 0)
    teaching.to_outline(run)
    assert np.load(tmp_path / "outlines.npy").shape == (1, len(teaching.LOOKS), 2, 128, 2)
    assert '"cup_dice"' in (tmp_path / "log.jsonl").read_text()


def test_a_photograph_with_no_labels_gets_the_starting_models_disc_and_fovea(analyzer, pixels, reading):
    bare = Labelled("a", "a", pixels, np.full(pixels.shape[:2], OUTSIDE, np.uint8))
    given = prelabelled(analyzer, True, bare)
    assert (given.mask != OUTSIDE).sum() == pytest.approx(reading.combined.disc.area, rel=0.01)
    assert CUP not in given.mask and given.mask_doubt is not None
    assert tuple(given.fovea) == reading.fovea
    assert prelabelled(analyzer, False, bare).fovea is None
