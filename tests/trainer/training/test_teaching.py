"""Where model-labelled outlines and the teacher's features come from."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.ndimage import map_coordinates

from fundus_demo.core.geometry import Box
from fundus_demo.core.masks import CUP, OUTSIDE
from fundus_demo.measures.diameters import vcdr
from fundus_demo.models import roi
from tests.fundus_demo.visiting import again, stranger
from trainer.augment import views
from trainer.data.features import CELLS, CHANNELS, Features
from trainer.data.prelabel import prelabelled
from trainer.data.samples import Sample, Samples
from trainer.data.sources import Labelled
from trainer.models.losses import feature_loss
from trainer.recipes import RECIPES, with_changes
from trainer.training import teaching
from trainer.training.catalogue import train_network
from trainer.training.checkpoints import load_yolo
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
        y, x = (np.indices((56, 56)) / 56 + 1 / 112 - 0.5) * teaching.ZOOM
        maps = [1 / 3.2 - np.hypot(x, y), 0.7 / 3.2 - np.hypot(x, y + 0.05)]
        return torch.tensor(np.array([maps] * len(pixels)) * 50), torch.randn(len(pixels), 384, 4, 4)

    monkeypatch.setattr(teaching, "_train_teacher", lambda run: SimpleNamespace(teach=draws_rings))
    by_person, cupless = replace(sample, mask_doubt=None), replace(sample, cup=None, same_eye=None)
    recipe = with_changes(RECIPES["smoke"], ["teacher.epochs=1"])
    run = Run(Samples([by_person, cupless]), recipe, tmp_path, None, torch.device("cpu"), 0)
    kept, taught = teaching.to_outline(run).train
    assert (kept.disc, kept.cup) == (by_person.disc, by_person.cup)
    assert np.linalg.norm(kept.features.values, axis=-1) == pytest.approx(1, abs=0.01)
    assert vcdr(taught.disc, taught.cup) == pytest.approx(0.7, abs=0.01)
    assert taught.disc.box.height == pytest.approx(sample.disc.box.longer_side, rel=0.01)
    assert taught.cup.centre[1] < taught.disc.centre[1]
    monkeypatch.delattr(teaching, "_train_teacher")
    assert teaching.to_outline(run).train[1].cup.area == taught.cup.area, "a resumed run does not train it again"


@pytest.mark.parametrize("seed", range(8))
def test_a_views_features_are_those_of_the_places_that_it_shows(sample, seed):
    """Each cell's features are its own place, so the view's cell under the disc's centre must name that centre."""
    box = roi.around(sample.disc.box, 4)
    values = np.zeros((13, 13, CHANNELS))
    values[..., :2] = box[:2] + (np.moveaxis(np.indices((13, 13))[::-1], 0, -1) + 0.5) * box.width / 13
    marked = replace(sample, features=Features(values, box), fovea=sample.disc.centre + np.array([30, -20]))
    view = views.flipped_roi(marked, 160, RECIPES["default"], np.random.default_rng(seed))
    x, y = view.fovea * CELLS / 160 - 0.5
    named = [map_coordinates(view.features[..., axis], [[y], [x]], order=1)[0] for axis in (0, 1)]
    assert named == pytest.approx(marked.fovea, abs=2)


def test_features_beyond_what_the_teacher_saw_cost_nothing():
    whole = Box(0, 0, 100, 100).from_grid(160, 160)
    true = torch.from_numpy(Features(np.ones((8, 8, CHANNELS)), Box(0, 0, 40, 40)).seen(whole, 160))
    told = torch.ones_like(true)
    told[4:], told[:, 4:] = -1, -1
    assert feature_loss(told, true) == pytest.approx(0, abs=1e-5)
    assert feature_loss(-told, true) == pytest.approx(2, abs=1e-5)


def test_the_teacher_trains_and_yolo_learns_its_features_but_is_released_without_them(sample, tmp_path):
    recipe = with_changes(RECIPES["smoke"], ["teacher.epochs=1", "teacher.size=56", "yolo.learning_rate=1e-3"])
    by_person = replace(sample, mask_doubt=None)
    samples = Samples([by_person, replace(by_person, pixels=sample.pixels // 2 + 20)], [sample])
    run = Run(samples, recipe, tmp_path / "teacher", None, torch.device("cpu"), 0)
    run = replace(run, samples=teaching.to_outline(run), folder=tmp_path / "yolo")
    assert '"cup_dice"' in (tmp_path / "teacher/log.jsonl").read_text()
    train_network("yolo", run, tmp_path / "yolo.pt")
    first, last = pd.read_csv(tmp_path / "yolo/results.csv")["train/feature_loss"]
    assert 0 < last < first
    assert not hasattr(load_yolo(tmp_path / "yolo.pt"), "to_teacher")


def test_a_photograph_with_no_labels_gets_the_starting_models_disc_and_fovea(analyzer, pixels, reading):
    bare = Labelled("a", "a", pixels, np.full(pixels.shape[:2], OUTSIDE, np.uint8))
    given = prelabelled(analyzer, True, bare)
    assert (given.mask != OUTSIDE).sum() == pytest.approx(reading.combined.disc.area, rel=0.01)
    assert CUP not in given.mask and given.mask_doubt is not None
    assert tuple(given.fovea) == reading.fovea
    assert prelabelled(analyzer, False, bare).fovea is None
