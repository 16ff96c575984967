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
from fundus_demo.pipeline.comparison import Comparison, Verdict, Visit, compare
from fundus_demo.trust.noise import Limit, Noise, doubts
from tests.fundus_demo.visiting import again, stranger, with_larger_cup

NOISE = Noise(
    pairs=100,
    change=Limit(np.log(0.08), 0, 0),
    shift=Limit(np.log(0.02), 0, 0),
    rim_change=Limit(np.log(0.05), 0, 0),
    rim_order=0.02,
)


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
    assert [found.change, found.shift, *found.rim_change] == pytest.approx([0] * 74, abs=0.01)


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
    assert 0.06 < found.shift < 0.13 and backwards.shift == pytest.approx(-found.shift, abs=0.01)
    assert found.changed and backwards.changed
    assert found.rim_change[[0, 36]].sum() == pytest.approx(-0.12, abs=0.01)
    assert cup.mapped(found.alignment.to_first).points == pytest.approx(cup.points, abs=1)


def test_the_tissue_tells_a_change_that_the_outlines_miss(pixels, reading, first):
    found = compare(first, Visit.of(with_larger_cup(pixels, reading, 0.12)[0], reading), NOISE)
    assert (found.change, found.changed) == (pytest.approx(0, abs=0.005), True)


def test_a_correction_is_what_is_compared(pixels, reading, first, ellipse):
    disc = reading.measured.disc
    corrected = reading.corrected(Segmentation(*pixels.shape[:2], disc, ellipse(*disc.centre, 60, 85)))
    found = compare(first, Visit.of(pixels, corrected), NOISE)
    assert (found.change, found.shift) == pytest.approx((corrected.vcdr - reading.vcdr, 0), abs=0.003)
    assert found.changed


@pytest.mark.parametrize(
    ("change", "shift", "changed"), [(0.07, 0.01, False), (-0.09, 0, True), (0.01, 0.03, True), (0, -0.03, True)]
)
def test_only_what_is_beyond_its_noise_is_a_change(reading, change, shift, changed):
    found = Comparison(reading, reading, True, change=change, shift=shift, smallest_change=0.08, smallest_shift=0.02)
    assert found.changed is changed


def test_without_measured_noise_nothing_is_judged(first):
    found = compare(first, first, None)
    assert (found.change, found.smallest_change, found.changed) == (pytest.approx(0, abs=1e-3), None, None)


def test_the_worse_picture_sets_the_noise():
    limit = Limit(np.log(0.05), np.log(4), 0)
    assert [limit.at(doubts(pair, 0.8)) for pair in ((1, 1), (1, 0.5), (0, 1))] == pytest.approx([0.05, 0.1, 0.2])


def test_another_eye_has_no_change(analyzer, pixels):
    assert analyzer.compare(pixels, stranger(pixels)).verdict == Verdict(same_eye=False)


def test_a_featureless_patch_matches_nothing(first):
    for level in (0, 120):
        blank = Patch(np.full_like(first.patch.green, level), first.patch.box)
        assert align(first.patch, blank) is align(blank, first.patch) is None


def test_compare_takes_what_analyze_takes(analyzer, example, pixels, tmp_path):
    found = analyzer.compare(example, cv2.imencode(".png", again(pixels, 10, 0.6)[0][..., ::-1])[1].tobytes())
    assert (found.same_eye, found.changed, found.change) == (True, False, pytest.approx(0, abs=0.05))
    assert analyzer.compare(example, np.zeros((300, 300, 3), np.uint8)).verdict == Verdict(same_eye=None)
    with pytest.raises(ImageError, match=r"gone\.jpg"):
        analyzer.compare(example, tmp_path / "gone.jpg")


def test_patches_and_verdicts_can_be_stored(first):
    stored = Patch.from_bytes(first.patch.to_bytes())
    assert (stored.box, stored.green.tolist()) == (first.patch.box, first.patch.green.tolist())
    verdict = compare(first, first, NOISE).verdict
    assert Verdict(*json.loads(json.dumps(verdict))) == verdict


def test_real_repeats_match_and_other_people_do_not(analyzer, data):
    folder = data / "deepdrid" / "validation" / "images"
    names = [path.name[:-6] for path in sorted(folder.glob("*_l1.webp"))[:20]]
    own = [analyzer.compare(folder / f"{name}1.webp", folder / f"{name}2.webp").same_eye for name in names]
    others = [analyzer.compare(folder / f"{a}1.webp", folder / f"{b}2.webp").same_eye for a, b in pairwise(names)]
    assert own.count(True) >= 12 and own.count(False) <= 2 and not any(others)
