from dataclasses import replace

import cv2
import datasets
import numpy as np
import pytest

from fundus_demo import FundusError
from fundus_demo.core.geometry import frame_of, polar
from fundus_demo.core.masks import disc_and_cup, paint
from fundus_demo.files.images import write_image
from fundus_demo.files.polygons import mask_to_polygons
from fundus_demo.measures.diameters import pixel_vcdr
from trainer.augment import loaders, views
from trainer.augment.cups import resize_cup
from trainer.augment.foveas import is_in_sight
from trainer.data.samples import Sample, load_samples, make_sample
from trainer.data.sources import Labelled, load_sources, load_splits
from trainer.evaluation.metrics import overlaps
from trainer.recipes import RECIPES, with_changes

RECIPE = RECIPES["default"]


def dice(predicted, true):
    return overlaps(predicted, true)["dice"]


def test_refuge_masks_survive_the_trip_through_polygons(data):
    split = load_splits(str(data / "refuge"))["train"]
    assert len(split) == 321
    for labelled in split:
        back = paint(*mask_to_polygons(labelled.mask, RECIPE.polygon_step), *labelled.mask.shape)
        after, before = disc_and_cup(back), disc_and_cup(labelled.mask)
        assert min(map(dice, after, before, strict=True)) > 0.99, labelled.id
        assert pixel_vcdr(*after) == pytest.approx(pixel_vcdr(*before), abs=0.005), labelled.id


@pytest.mark.parametrize("radius", [40, 160, 400])
def test_the_step_scales_with_the_disc_and_points_run_clockwise(ellipse, radius):
    mask = paint(ellipse(450, 450, radius, radius), None, 900, 900)
    disc, cup = mask_to_polygons(mask, 0.047)
    assert cup is None
    assert len(disc.points) == pytest.approx(np.pi / 0.047, rel=0.15)
    assert (np.diff(polar(disc.points, disc.centre)[0]) > 0).all()
    assert disc.area == pytest.approx(np.pi * radius**2, rel=0.01)


def test_training_borrows_the_named_validation_photographs_and_keeps_nothing_of_test(tmp_path, make_dataset):
    make_dataset(tmp_path, train=3, validation=4, test=2)
    samples = load_samples(load_sources([str(tmp_path)]), with_changes(RECIPE, ["train_on_validation_ids=validation0"]))
    assert [sample.cup is not None for sample in samples.train] == [True, True, False, True]
    assert len(samples.validation) == 3
    assert all(sample.left_eye for sample in samples.train)


def test_the_default_recipe_holds_out_v0201_to_v0400(data):
    borrowed, held_out = load_splits(str(data / "refuge"))["validation"].partition(RECIPE.train_on_validation_ids)
    assert sorted(borrowed.rows["id"]) == [f"V{number:04}" for number in range(1, 201)]
    assert len(held_out) == 200


def test_a_hub_id_is_loaded_through_datasets(tmp_path, make_dataset, monkeypatch, hub):
    """The hub is replaced by what it serves: Parquet with the pictures embedded, here with no id column."""
    folder = make_dataset(tmp_path / "folder", train=2)
    columns = {
        column: [{"bytes": path.read_bytes(), "path": None} for path in sorted((folder / "train" / kind).iterdir())]
        for column, kind in (("image", "images"), ("mask", "masks"))
    }
    features = datasets.Features({column: datasets.Image() for column in columns})
    datasets.Dataset.from_dict(columns, features).to_parquet(tmp_path / "train.parquet")
    expected = list(load_splits(str(folder))["train"])
    served = {"owner/eyes": datasets.load_dataset("parquet", data_files=str(tmp_path / "train.parquet"))}
    monkeypatch.setattr(datasets, "load_dataset", lambda name, revision: served[name])
    for loaded, original in zip(load_splits("owner/eyes")["train"], expected, strict=True):
        assert np.array_equal(loaded.pixels, original.pixels)
        assert np.array_equal(loaded.mask, original.mask)


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.full((470, 470), 2, np.uint8), r"1\.png holds \[2\]"),
        (np.full((470, 470), 255, np.uint8), r"1\.png holds \[255\]"),
        (np.full((9, 9), 128, np.uint8), r"1\.png is 9 x 9"),
    ],
)
def test_a_bad_mask_stops_the_run_with_its_name(tmp_path, make_dataset, mask, message):
    write_image(make_dataset(tmp_path, train=2) / "train/masks/1.png", mask)
    with pytest.raises(FundusError, match=message):
        load_samples(load_sources([str(tmp_path)]), RECIPE)


@pytest.fixture
def drawn(ellipse):
    """A sample whose picture is its own mask: the disc is red and the cup also green."""
    disc, cup = ellipse(150, 260, 50, 60), ellipse(160, 255, 25, 28)
    in_disc, in_cup = disc_and_cup(paint(disc, cup, 500, 700))
    return Sample("drawn", np.dstack([in_disc, in_cup, in_cup]).astype(np.uint8) * 200, disc, cup, True)


@pytest.mark.parametrize("random_view", [views.random_roi, views.random_frame])
def test_labels_follow_the_pixels_through_every_random_view(drawn, monkeypatch, random_view):
    monkeypatch.setattr(views, "another_camera", lambda pixels, *_, **__: pixels)
    monkeypatch.setattr(views, "add_reflection", lambda pixels, *_: pixels)
    monkeypatch.setattr(views, "_border", lambda pixels, *_: pixels)
    made = [random_view(drawn, 192, RECIPE, np.random.default_rng(seed)) for seed in range(150)]
    with_disc = [view for view in made if view.disc]
    assert 90 < len(with_disc) < 150
    for view in with_disc:
        disc, cup = loaders.to_tensors(view)["regions"].numpy()
        assert view.disc.box.overlap(frame_of(view.pixels)) > 0.3 * view.disc.box.area
        assert dice(view.pixels[..., 0] > 100, disc) > 0.93
        assert view.cup.area < 100 or dice(view.pixels[..., 1] > 100, cup) > 0.93
        if random_view is views.random_frame and not view.sideways:
            assert view.left_eye == (view.cup.centre[0] > view.disc.centre[0])


@pytest.mark.parametrize("change", [-0.4, 0.5])
def test_resizing_a_cup_leaves_the_disc_alone(drawn, change):
    pixels, cup = resize_cup(drawn.pixels, drawn.disc, drawn.cup, change)
    assert cup.box.height == pytest.approx(56 * 0.6 if change < 0 else (56 + 120) / 2, abs=1)
    assert dice(pixels[..., 0] > 100, drawn.pixels[..., 0] > 100) > 0.995


def test_the_fovea_follows_the_pixels_and_a_crop_is_told_that_it_has_none(drawn, monkeypatch):
    monkeypatch.setattr(views, "another_camera", lambda pixels, *_, **__: pixels)
    monkeypatch.setattr(views, "add_reflection", lambda pixels, *_: pixels)
    monkeypatch.setattr(views, "shaded", lambda pixels, *_: (pixels, True))
    pixels = cv2.circle(np.maximum(drawn.pixels, 40), (420, 280), 20, (40, 40, 250), -1)
    marked = replace(drawn, pixels=pixels, fovea=np.array([420.5, 280.5]))
    made = [views.random_frame(marked, 192, RECIPE, np.random.default_rng(seed)) for seed in range(200)]
    seen, unseen = ([view for view in made if view.fovea_seen is answer] for answer in (True, False))
    assert len(seen) > 50 and len(unseen) > 20
    for view in seen:
        spot = (view.pixels[..., 2] > 210) & (view.pixels[..., 0] < 60)
        assert np.argwhere(spot).mean(axis=0)[::-1] + 0.5 == pytest.approx(view.fovea, abs=0.6)
    for view in unseen:
        x, y = view.fovea.astype(int)
        assert not (0 <= x < 192 and 0 <= y < 192) or tuple(view.pixels[y, x]) != (40, 40, 250)


def test_an_unmarked_fovea_is_unknown_in_a_whole_frame_and_absent_from_a_crop(ellipse):
    lit = np.ones((400, 400), bool)
    assert is_in_sight(None, ellipse(80, 200, 30, 30), lit) is None
    assert is_in_sight(None, ellipse(200, 200, 120, 120), lit) is False


def test_a_view_depends_only_on_the_seed_and_its_number(drawn):
    def view(seed, number):
        recipe = with_changes(RECIPE, [f"seed={seed}"])
        return loaders.RandomViews([drawn], views.random_roi, recipe, recipe.unet)[number]["pixels"]

    assert view(0, 5).equal(view(0, 5))
    assert not view(0, 5).equal(view(0, 6))
    assert not view(0, 5).equal(view(1, 5))


@pytest.mark.parametrize("change", ["yolo.epochs=-1", "yolo.epoch=3", "sam.epochs=3", "seed", "unet.size=100"])
def test_a_bad_setting_is_named(change):
    with pytest.raises(FundusError, match=change.partition("=")[0]):
        with_changes(RECIPE, [change])


def test_the_locator_is_told_which_way_is_up(drawn, monkeypatch):
    monkeypatch.setattr(views, "another_camera", lambda pixels, *_, **__: pixels)
    made = [views.random_frame(drawn, 192, RECIPE, np.random.default_rng(seed)) for seed in range(200)]
    # The drawn cup lies 10 px right of the disc's centre, and 5 px above it.
    leaning = [(view, view.cup.centre - view.disc.centre) for view in made if view.disc]
    assert np.mean([view.sideways == (abs(y) > abs(x)) for view, (x, y) in leaning]) > 0.95
    assert np.mean([view.upside_down == (y > 0) for view, (_, y) in leaning if not view.sideways]) > 0.95
    assert sum(view.sideways for view, _ in leaning) > 10 < sum(bool(view.upside_down) for view, _ in leaning)


@pytest.mark.parametrize("mask_doubt", [None, 0.005])
def test_a_cup_is_taught_as_it_was_labelled(ellipse, mask_doubt):
    mask = paint(ellipse(150, 150, 100, 100), ellipse(150, 150, 75, 75), 300, 300)
    sample = make_sample("a", Labelled("a", "a", np.dstack([mask] * 3), mask, mask_doubt=mask_doubt), RECIPE)
    assert sample.cup.box.height / sample.disc.box.height == pytest.approx(0.75, abs=0.005)


def test_the_share_of_model_labelled_views_does_not_follow_their_number(drawn):
    many = loaders.RandomViews([drawn, *[replace(drawn, mask_doubt=0.005)] * 9], views.random_roi, RECIPE, RECIPE.unet)
    assert (many.first_chances[0], many.last_chances[0]) == pytest.approx((0.4, 0.7))
