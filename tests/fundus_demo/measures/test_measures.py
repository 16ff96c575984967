"""The nerve head's measures, on shapes with known answers."""

from dataclasses import replace

import numpy as np
import pytest

from fundus_demo import Analysis, Segmentation
from fundus_demo.measures.rim import HOURS, RAYS, Rim, hours_apart
from fundus_demo.present import wording


def measured(disc, cup, eye="unknown"):
    shape = Segmentation(600, 600, disc, cup)
    return Analysis(shape, shape, shape, seen_eye=eye).corrected(shape)


def test_ratios_diameters_and_areas(ellipse):
    analysis = measured(ellipse(300, 300, 80, 100), ellipse(300, 300, 48, 40))
    expected = {"vcdr": 0.4, "hcdr": 0.6, "area_cdr": 0.24, "disc_width_px": 160, "cup_diameter_px": 80}
    expected |= {"disc_area_px2": np.pi * 8000, "cup_area_px2": np.pi * 1920}
    in_mm = {"disc_diameter_mm": 2, "cup_width_mm": 0.96, "disc_area_mm2": np.pi * 0.8, "rim_superior_mm": 0.6}
    row = analysis.told("unknown", 0.01).to_dict()
    assert {name: row[name] for name in expected | in_mm} == pytest.approx(expected | in_mm, rel=2e-3)
    assert {value for name, value in analysis.to_dict().items() if "_mm" in name} == {None}


@pytest.mark.parametrize(
    ("eye", "nasal", "temporal", "isnt"),
    [("left", 45, 35, "yes"), ("right", 35, 45, "no"), ("unknown", None, None, None)],
)
def test_sectors_follow_the_eye(ellipse, eye, nasal, temporal, isnt):
    # The cup lies 5 px up and 5 px to the right.
    row = measured(ellipse(300, 300, 100, 120), ellipse(305, 295, 60.2, 60.2), eye=eye).to_dict()
    widths = [row[f"rim_{side}_px"] for side in ("inferior", "superior", "nasal", "temporal")]
    assert (widths, row["isnt"]) == (pytest.approx([65, 55, nasal, temporal], abs=0.11), isnt)


@pytest.mark.parametrize("seed", range(20))
def test_the_rim_is_thinnest_where_the_cup_leans(ellipse, seed):
    rng = np.random.default_rng(seed)
    ray, radius = rng.integers(len(HOURS)), rng.uniform(15, 60)
    lean = rng.uniform(10, 95 - radius)  # a small cup may leave the disc's centre altogether
    rim = Rim.between(ellipse(300, 300, 100, 100), ellipse(*(300 + lean * RAYS[ray]), radius, radius))
    assert rim.thinnest_ratio == pytest.approx((100 - lean - radius) / 200, abs=1e-3)
    assert hours_apart(replace(rim, noise=0).thinnest_hour, HOURS[ray]) < 0.2
    assert rim.widths[ray - len(HOURS) // 2] == pytest.approx(min(100 + lean - radius, 100), abs=0.1)


def test_a_notch_at_the_bottom_is_at_six(ellipse):
    analysis = measured(ellipse(300, 300, 100, 100), ellipse(300, 330, 50, 60))
    assert ("Thinnest rim / disc", "0.05 near 6 o'clock") in wording.measures(analysis)
    assert ("Nasal rim", "needs the eye") in wording.measures(analysis)


@pytest.mark.parametrize(("lean", "isnt"), [(5, "yes"), (1, None), (0, None), (-1, None), (-5, "no")])
def test_isnt_is_withheld_where_two_widths_are_within_the_noise(ellipse, lean, isnt):
    # The other widths are 10 px or more apart, and the noise is about 4.5 px.
    analysis = measured(ellipse(300, 300, 100, 125), ellipse(305, 300 - lean, 60, 60), eye="left")
    assert analysis.to_dict()["isnt"] == isnt
    assert ("In ISNT order", isnt or "too close to call") in wording.measures(analysis)


def test_a_rim_that_is_thin_at_both_poles_has_no_thinnest_hour(ellipse):
    analysis = measured(ellipse(300, 300, 100, 100), ellipse(300, 301, 40, 80))
    row = analysis.to_dict()
    assert (row["thinnest_rim_ratio"], row["thinnest_rim_hour"]) == (pytest.approx(0.095, abs=1e-3), None)
    assert replace(analysis.rim, noise=0.005).thinnest_hour == 6


@pytest.mark.parametrize(("radius", "stage"), [(15, 1), (25, 2), (45, 3), (65, 4), (85, 5), (100, 10)])
def test_ddls_goes_by_the_thinnest_rim_and_the_size_of_the_disc(ellipse, radius, stage):
    rim = Rim.between(ellipse(300, 300, 100, 100), ellipse(300, 300, radius, radius))
    assert [rim.ddls(mm) for mm in (None, 1.8, 1.3, 2.3)] == [stage, stage, min(stage + 1, 10), max(stage - 1, 1)]


def test_a_small_disc_that_is_all_rim_is_at_the_first_stage():
    rim = Rim(np.full(len(HOURS), 100.0), np.full(len(HOURS), 200.0))
    assert [rim.ddls(mm) for mm in (1.3, None, 2.3)] == [1, 1, 1]


def test_the_models_outlines_get_no_order_hour_or_stage(ellipse):
    own = measured(ellipse(300, 300, 100, 125), ellipse(305, 270, 60, 60), eye="left")
    names = "isnt", "thinnest_rim_hour", "ddls"
    assert [own.to_dict()[name] for name in names] == ["no", pytest.approx(1.5, abs=0.7), 4]
    assert [own.corrected(None).to_dict()[name] for name in names] == [None] * 3
    assert not [name for name, _ in wording.measures(own.corrected(None)) if "ISNT" in name or "DDLS" in name]


@pytest.mark.parametrize(("degrees", "stage"), [(30, 6), (70, 7), (120, 8), (200, 9), (300, 10)])
def test_ddls_goes_by_the_arc_without_rim(degrees, stage):
    assert Rim(np.where(degrees > HOURS * 30, 0, 20.0), np.full(len(HOURS), 200.0)).ddls(None) == stage


@pytest.mark.parametrize(
    ("cup", "eye", "notes"), [(59, "right", []), (60, "right", ["0.2 or more"]), (40, "left", ["the left eye"])]
)
def test_two_eyes(ellipse, cup, eye, notes):
    first, second = (
        measured(ellipse(x, 300, 100, 100), ellipse(x, 300, radius, radius), eye=side)
        for x, radius, side in ((300, 40, "left"), (310, cup, eye))
    )
    difference, said = wording.compare(first.corrected(None), second.corrected(None))
    assert difference == f"vCDR difference {(cup - 40) / 100:.2f}"
    assert all(note in words for note, words in zip(notes, said, strict=True))


def test_the_same_photograph_twice_is_told_without_its_eye(ellipse):
    analysis = measured(ellipse(300, 300, 100, 100), ellipse(300, 300, 40, 40))
    assert wording.compare(analysis, analysis)[1] == ["This is the same photograph twice."]
