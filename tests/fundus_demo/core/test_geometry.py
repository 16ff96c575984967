import numpy as np
import pytest
from skimage.measure import points_in_poly

from fundus_demo import Segmentation
from fundus_demo.core.geometry import Box, Outline
from fundus_demo.core.masks import CUP, OUTSIDE, RIM, disc_and_cup, paint
from fundus_demo.measures.diameters import pixel_vcdr, vcdr, vertical_diameter
from fundus_demo.measures.segmentation import combine
from fundus_demo.models import roi
from fundus_demo.models.tracing import trace

seeded = pytest.mark.parametrize("seed", range(20))


@pytest.mark.parametrize(
    ("other", "iou"),
    [
        (Box(0, 0, 2, 2), 1),
        (Box(1, 1, 3, 3), 1 / 7),
        (Box(2, 0, 4, 2), 0),
        (Box(5, 5, 6, 6), 0),
        (Box(0, 0, 1, 1), 0.25),
    ],
)
def test_box_iou(other, iou):
    assert Box(0, 0, 2, 2).iou(other) == pytest.approx(iou)


@seeded
def test_painting_takes_exactly_the_pixels_whose_centres_are_inside(ellipse, seed):
    rng = np.random.default_rng(seed)
    outline = ellipse(*rng.uniform(-20, 90, 2), *rng.uniform(3, 40, 2), rng.uniform(0, 180))
    centres = np.moveaxis(np.mgrid[:60, :70][::-1], 0, -1).reshape(-1, 2) + 0.5
    assert np.array_equal(paint(outline, None, 60, 70).ravel() == RIM, points_in_poly(centres, outline.points))


@seeded
def test_vertical_diameter_is_the_longest_column_not_the_box(ellipse, seed):
    rng = np.random.default_rng(seed)
    (a, b), turn = rng.uniform(20, 90, 2), rng.uniform(0, np.pi)
    through_centre = 2 / np.hypot(np.sin(turn) / a, np.cos(turn) / b)
    diameter = vertical_diameter(ellipse(100, 120, a, b, np.degrees(turn)))
    assert diameter.length == pytest.approx(through_centre, rel=2e-3)
    assert diameter.bottom - diameter.top == pytest.approx(diameter.length)


@seeded
def test_vcdr_agrees_with_the_mask_and_survives_mirroring_and_stretching(ellipse, seed):
    rng = np.random.default_rng(seed)
    disc = ellipse(300, 300, *rng.uniform(200, 280, 2), rng.uniform(0, 180))
    cup = ellipse(*rng.uniform(290, 310, 2), *rng.uniform(40, 180, 2), rng.uniform(0, 180))
    assert vcdr(disc, cup) == pytest.approx(pixel_vcdr(*disc_and_cup(paint(disc, cup, 600, 600))), abs=0.004)
    change = np.array([[-rng.uniform(0.2, 5), 0, 17], [0, rng.uniform(0.2, 5), -3]])
    assert vcdr(disc.mapped(change), cup.mapped(change)) == pytest.approx(vcdr(disc, cup))


@seeded
def test_the_cup_always_lies_inside_the_disc(ellipse, seed):
    rng = np.random.default_rng(seed)
    disc = ellipse(100, 100, *rng.uniform(30, 60, 2), rng.uniform(0, 180))
    found = Segmentation(200, 200, disc, ellipse(*rng.uniform(70, 130, 2), *rng.uniform(30, 80, 2)))
    slightly_larger = Outline((disc.points - 100) * 1.002 + 100)
    assert points_in_poly(found.cup.points, slightly_larger.points).all()
    assert np.array_equal(disc_and_cup(found.mask())[0], paint(disc, None, 200, 200) == RIM)
    assert 0 < found.vcdr <= 1


def test_what_was_not_found_has_no_number(ellipse):
    circle = ellipse(10, 10, 5, 5)
    assert Segmentation(20, 20, circle).vcdr is None
    assert CUP not in Segmentation(20, 20, circle).mask()
    assert Segmentation(20, 20, None, circle).cup is None
    assert (Segmentation(20, 20).mask() == OUTSIDE).all()


def test_the_combination_lies_midway_or_follows_the_only_finding(ellipse):
    disc = ellipse(50, 50, 40, 40)
    small, large = (Segmentation(100, 100, disc, ellipse(50, 50, radius, radius)) for radius in (10, 20))
    assert combine(small, large).vcdr == pytest.approx(15 / 40, abs=1e-3)
    assert combine(Segmentation(100, 100, disc), large).vcdr == pytest.approx(0.5, abs=1e-3)


@seeded
def test_a_coarse_map_traces_to_a_smooth_sub_pixel_outline(seed):
    rng = np.random.default_rng(seed)
    centre, radius = rng.uniform(17, 23, 2), rng.uniform(4, 13)
    y, x = np.mgrid[:40, :40] + 0.5
    logits = 3 * (radius - np.hypot(x - centre[0], y - centre[1]))
    logits[0:2, 0:2] = 9  # a stray patch
    logits[int(centre[1]), int(centre[0]) + 1] = -9  # a hole
    outline = trace(logits, Box(100, 200, 500, 600))
    distances = np.hypot(*(outline.points - (centre * 10 + [100, 200])).T)
    assert distances == pytest.approx(radius * 10, abs=0.5), "a twentieth of a cell"


def test_nothing_is_traced_from_an_empty_map_or_a_speck():
    logits = np.full((80, 80), -5.0)
    assert trace(logits, Box(0, 0, 1, 1)) is None
    logits[4, 4] = 5
    assert trace(logits, Box(0, 0, 1, 1)) is None


@pytest.mark.parametrize("side", [20, 64, 130, 240])
def test_a_crop_keeps_positions(side):
    ramp = np.broadcast_to(np.arange(256, dtype=np.uint8)[None, :, None], (256, 256, 3)).copy()
    cropped = roi.crop(ramp, Box(8, 8, 8 + side, 8 + side), 32, 32)
    expected = 8 + (np.arange(32) + 0.5) * side / 32 - 0.5
    assert cropped[16, :, 0] == pytest.approx(expected, abs=0.9)


def test_standardising_ignores_exposure_and_padding():
    bright = np.random.default_rng(0).integers(20, 120, (40, 40, 3), np.uint8) * 2
    padded_and_dim = np.pad(bright // 2, ((0, 30), (0, 0), (0, 0)))
    assert np.array_equal(roi.standardise(padded_and_dim)[:40], roi.standardise(bright))
