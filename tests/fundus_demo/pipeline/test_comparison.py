"""Alignment and comparison, on the example photographed "again"."""

import json
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from fundus_demo import ImageError, Segmentation
from fundus_demo.core.geometry import Outline
from fundus_demo.pipeline.alignment import Patch, align
from fundus_demo.pipeline.comparison import Change, Visit, compare
from fundus_demo.trust.noise import Doubts, Limits, Noise
from tests.fundus_demo.visiting import again, stranger, with_larger_cup

NOISE = Limits(weights={"constant": np.log(0.08)}, rim=0.5)


def outlined(reading, pixels, disc, cup):
    found = Segmentation(*pixels.shape[:2], disc, cup)
    return Visit.of(pixels, replace(reading, combined=found))


@pytest.fixture(scope="module")
def first(pixels, reading):
    return Visit.of(pixels, reading)


@pytest.mark.parametrize("seed", range(12))
def test_a_tilt_another_size_and_another_light_are_undone(pixels, reading, first, seed):
    rng = np.random.default_rng(seed)
    disc, cup = reading.measured.disc, reading.measured.cup
    later, moved = again(pixels, rng.uniform(-28, 28), rng.uniform(0.35, 1.2), squeeze=rng.uniform(0.94, 1.06))
    # The later disc is outlined badly, which must not pull the alignment with it.
    rough = Outline(disc.centre + (disc.points - disc.centre) * rng.uniform(0.9, 1.1) + rng.uniform(-12, 12, 2))
    alignment = align(first.patch, Patch.of(later, rough.mapped(moved)))
    errors = disc.mapped(moved).mapped(alignment.to_first).points - disc.points
    assert np.abs(errors).max() < 0.01 * disc.box.height

    found = compare(first, outlined(reading, later, disc.mapped(moved), cup.mapped(moved)), NOISE)
    assert (found.same_eye, found.changed) == (True, False)
    assert [found.change, *found.rim_change] == pytest.approx([0] * 73, abs=0.01)


def test_an_oval_cup_in_a_tilted_head_reads_otherwise_but_has_not_changed(pixels, reading, ellipse):
    disc = reading.measured.disc
    cup = ellipse(*disc.centre, 30, 85)
    later, moved = again(pixels, 28, 0.5)
    visits = outlined(reading, pixels, disc, cup), outlined(reading, later, disc.mapped(moved), cup.mapped(moved))
    found = compare(*visits, NOISE)
    assert found.later.vcdr < found.earlier.vcdr - 0.15
    assert found.change == pytest.approx(0, abs=0.01)


def test_a_larger_cup_is_found_and_leaves_the_alignment_alone(pixels, reading, first):
    later, cup = with_larger_cup(pixels, reading, 0.12)
    second = outlined(reading, later, reading.measured.disc, cup)
    found, backwards = compare(first, second, NOISE), compare(second, first, NOISE)
    assert (found.change, backwards.change) == pytest.approx((0.12, -0.12), abs=0.01)
    assert found.changed and backwards.changed
    assert found.rim_change[[0, 36]].sum() == pytest.approx(-0.12, abs=0.01)
    assert cup.mapped(found.alignment.to_first).points == pytest.approx(cup.points, abs=1)


@pytest.fixture
def correct(pixels, ellipse):
    def visit(of, height):
        disc = of.analysis.measured.disc
        drawn = Segmentation(*pixels.shape[:2], disc, ellipse(*disc.centre, 60, height * disc.box.height / 2))
        return of._replace(analysis=of.analysis.corrected(drawn))

    return visit


def test_a_persons_outline_against_a_models_is_no_change(reading, first, correct):
    found = compare(first, correct(first, 0.8), NOISE)
    assert found.change == pytest.approx(0.8 - reading.vcdr, abs=0.01)
    assert (found.changed, found.confounder) == (None, "other_hand")
    assert compare(first, correct(first, reading.vcdr + 0.02), NOISE).changed is False


def test_two_corrections_are_judged_and_so_is_one_that_the_models_bear_out(pixels, reading, first, correct):
    assert compare(correct(first, 0.5), correct(first, 0.8), NOISE).changed
    later, cup = with_larger_cup(pixels, reading, 0.2)
    grown = outlined(reading, later, reading.measured.disc, cup)
    assert compare(first, correct(grown, 0.85), NOISE).changed
    assert compare(first, correct(grown, reading.vcdr - 0.15), NOISE).changed is None


def test_a_plainly_blurred_photograph_is_no_change(pixels, reading, first):
    later, cup = with_larger_cup(pixels, reading, 0.12)
    blurred = outlined(reading, cv2.GaussianBlur(later, (0, 0), 5), reading.measured.disc, cup)
    found, backwards = compare(first, blurred, NOISE), compare(blurred, first, NOISE)
    assert (found.changed, found.confounder) == (None, "blurred")
    assert (backwards.changed, backwards.confounder) == (None, "blurred_baseline")


def test_a_crop_a_coarser_picture_and_a_blur_each_raise_their_doubt(pixels, reading, first):
    disc, cup = reading.measured.disc, reading.measured.cup
    usual = compare(first, first, None).doubts
    assert (usual.mismatch, usual.blur, usual.disagreement) == pytest.approx((0, 0, 0), abs=0.01)
    coarse, moved = again(pixels, 0, 0.3)
    found = compare(first, outlined(reading, coarse, disc.mapped(moved), cup.mapped(moved)), None).doubts
    assert found.coarseness > 2 * usual.coarseness
    cropped = Visit.of(pixels[: int(disc.centre[1] + disc.box.height * 0.7)], reading)
    assert compare(first, cropped, None).doubts.unseen > usual.unseen + 0.2
    assert compare(first, Visit.of(cv2.GaussianBlur(pixels, (0, 0), 3), reading), None).doubts.blur > 0.1


def test_without_measured_noise_nothing_is_judged(first):
    found = compare(first, first, None)
    assert (found.change, found.smallest_change, found.changed) == (pytest.approx(0, abs=1e-3), None, None)


def test_the_noise_of_a_format_3_release_keeps_its_size():
    lists = {"change": [np.log(0.05), np.log(4), np.log(2)], "shift": [-4, 0, 2], "rim_change": [np.log(0.03), 2, 0]}
    noise = Noise.model_validate({"pairs": 489, "rim_order": 0.015, **lists})
    doubts = Doubts(), Doubts(poor_quality=0.5, blur=1), Doubts(poor_quality=1, mismatch=1)
    assert list(map(noise.smallest_change, doubts)) == pytest.approx([0.05, 0.1, 0.4])
    assert (noise.rim, noise.eyes) == (pytest.approx(0.6), 0)
    assert Noise.model_validate_json(noise.model_dump_json()) == noise


def test_another_eye_has_no_change(analyzer, pixels):
    assert analyzer.compare(pixels, stranger(pixels)).plain == Change(same_eye=False)


def test_a_featureless_patch_matches_nothing(first):
    for level in (0, 120):
        blank = Patch(np.full_like(first.patch.green, level), first.patch.box)
        assert align(first.patch, blank) is align(blank, first.patch) is None


def test_compare_takes_what_analyze_takes(analyzer, example, pixels, tmp_path):
    found = analyzer.compare(example, cv2.imencode(".png", again(pixels, 10, 0.6)[0][..., ::-1])[1].tobytes())
    assert (found.same_eye, found.changed, found.change) == (True, False, pytest.approx(0, abs=0.05))
    assert analyzer.compare(example, np.zeros((300, 300, 3), np.uint8)).plain == Change(same_eye=None)
    with pytest.raises(ImageError, match=r"gone\.jpg"):
        analyzer.compare(example, tmp_path / "gone.jpg")


def test_patches_and_changes_can_be_stored(first):
    stored = Patch.from_bytes(first.patch.to_bytes())
    assert (stored.box, stored.green.tolist()) == (first.patch.box, first.patch.green.tolist())
    change = compare(first, first, NOISE).plain
    assert Change(*json.loads(json.dumps(change))) == change


def test_real_repeats_match_and_other_people_do_not(analyzer, data):
    folder = data / "deepdrid" / "validation" / "images"
    names = [path.name[:-6] for path in sorted(folder.glob("*_l1.webp"))[:20]]
    own = [analyzer.compare(folder / f"{name}1.webp", folder / f"{name}2.webp").same_eye for name in names]
    others = [analyzer.compare(folder / f"{a}1.webp", folder / f"{b}2.webp").same_eye for a, b in pairwise(names)]
    assert own.count(True) >= 12 and own.count(False) <= 2 and not any(others)
