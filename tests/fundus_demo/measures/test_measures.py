"""The nerve head's measures, on shapes with known answers."""

import numpy as np
import pytest

from fundus_demo import Analysis, Segmentation
from fundus_demo.measures.rim import HOURS, RAYS, Rim
from fundus_demo.present import wording


def measured(disc, cup, eye="unknown"):
    shape = Segmentation(600, 600, disc, cup)
    return Analysis(shape, shape, shape, seen_eye=eye)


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
    assert abs((rim.thinnest_hour - HOURS[ray] + 6) % 12 - 6) < 0.2
    assert rim.widths[ray - len(HOURS) // 2] == pytest.approx(min(100 + lean - radius, 100), abs=0.1)


def test_a_notch_at_the_bottom_is_at_six(ellipse):
    analysis = measured(ellipse(300, 300, 100, 100), ellipse(300, 330, 50, 60))
    assert ("Thinnest rim / disc", "0.05 at 6:00") in wording.measures(analysis)
    assert ("Nasal rim", "needs the eye") in wording.measures(analysis)


@pytest.mark.parametrize(
    ("cup", "eye", "notes"), [(59, "right", []), (60, "right", ["0.2 or more"]), (40, "left", ["the left eye"])]
)
def test_two_eyes(ellipse, cup, eye, notes):
    first, second = (
        measured(ellipse(300, 300, 100, 100), ellipse(300, 300, radius, radius), eye=side)
        for radius, side in ((40, "left"), (cup, eye))
    )
    difference, said = wording.compare(first, second)
    assert difference == f"vCDR difference {(cup - 40) / 100:.2f}"
    assert all(note in words for note, words in zip(notes, said, strict=True))
