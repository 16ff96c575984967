"""What follows from the models' findings, the file's tags and a person's word."""

import re
from dataclasses import replace
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest

from fundus_demo import Analysis, Flag, Segmentation
from fundus_demo.core.geometry import Box
from fundus_demo.core.photograph import Stated
from fundus_demo.models.locator import Detection
from fundus_demo.pipeline.columns import COLUMNS, RATIO
from fundus_demo.trust.flags import MEANINGS


@pytest.fixture
def outlines(ellipse):
    return lambda disc, cup: Segmentation(600, 600, ellipse(300, 300, disc, disc), ellipse(300, 300, cup, cup))


@pytest.fixture
def found(outlines):
    shape = outlines(100, 50)
    return Analysis(shape, shape, shape, detection=Detection(Box(200, 200, 400, 400), 0.9, "left"), seen_eye="left")


@pytest.mark.parametrize("scale", [1, 0.2646, 9, 1e200, 1e-5])
def test_a_scale_that_gives_no_human_disc_gives_no_millimetres(found, scale):
    for analysis in (found.told("unknown", scale), replace(found, in_file=Stated(mm_per_px=scale))):
        row = analysis.to_dict()
        assert (row["status"], row["flags"], row["vcdr"]) == ("ok", "impossible_scale", 0.5)
        assert {value for name, value in row.items() if "_mm" in name} == {None}
    assert found.told("unknown", 0.009).to_dict()["disc_diameter_mm"] == pytest.approx(1.8, abs=0.001)


def test_an_eye_that_the_picture_contradicts_is_for_review(found):
    tagged = replace(found, in_file=Stated("right"))
    assert (tagged.eye, tagged.status, tagged.flags) == ("right", "review", (Flag("other_eye"),))
    assert (tagged.told("left", None).status, found.told("right", None).status) == ("ok", "review")


def test_a_correction_settles_only_the_doubts_about_what_it_moved(found, outlines):
    doubted = replace(found, model_flags=(Flag("discs_differ"), Flag("wide_interval"), Flag("sideways")))
    for disc, cup, left in ((104, 50, "wide_interval;sideways"), (100, 60, "discs_differ;sideways")):
        assert doubted.corrected(outlines(disc, cup)).to_dict()["flags"] == left


def test_people_see_what_a_spreadsheet_shows_of_the_stored_figure():
    assert [RATIO.shown(value) for value in (0.48494, 0.48496, 0.485)] == ["0.48", "0.49", "0.49"]
    for value in np.random.default_rng(0).random(2000):
        cell = str(RATIO.stored(value))
        assert (
            RATIO.shown(value) == RATIO.shown(float(cell)) == str(Decimal(cell).quantize(Decimal(".01"), ROUND_HALF_UP))
        )


def test_every_column_and_flag_is_documented(root):
    documented = set(re.findall(r"`(\w+)`", (root / "docs/results.md").read_text(encoding="utf-8")))
    assert {*MEANINGS, *(name for name in COLUMNS if "_mm" not in name)} <= documented
