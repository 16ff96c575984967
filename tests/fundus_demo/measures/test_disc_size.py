"""The disc's size against the fovea, and its shape."""

import numpy as np
import pytest

from fundus_demo import Analysis, Segmentation
from fundus_demo.core.geometry import Point
from fundus_demo.measures.disc_size import ovality
from fundus_demo.models.locator import Detection
from fundus_demo.present import wording

OF_THE_FOVEA = "fovea_x_px", "fovea_y_px", "disc_fovea_px", "disc_fovea_deg", "disc_size"


@pytest.fixture
def seen(ellipse):
    """A disc 100 px tall at (500, 500), and where the locator put the fovea."""

    def make(x, y, half_width=45, scale=1):
        disc, cup = (ellipse(*np.multiply([500, 500, *radii], scale)) for radii in ((half_width, 50), (20, 20)))
        shape = Segmentation(1000 * scale, 1000 * scale, disc, cup)
        return Analysis(
            shape, shape, shape, detection=Detection(disc.box, 0.9, "unknown", fovea=Point(x * scale, y * scale))
        )

    return make


def of_the_fovea(analysis):
    return [analysis.to_dict()[name] for name in OF_THE_FOVEA]


def test_the_size_and_the_angle_are_the_same_in_either_eye_and_at_any_resolution(seen):
    assert of_the_fovea(seen(740, 570)) == pytest.approx([740, 570, 250, 16.3, 0.4], rel=2e-3)
    assert of_the_fovea(seen(260, 570, scale=3)) == pytest.approx([780, 1710, 750, 16.3, 0.4], rel=2e-3)
    assert seen(740, 430).to_dict()["disc_fovea_deg"] == -16.3


@pytest.mark.parametrize(("distance", "word"), [(330, "small"), (296, "average"), (216, "average"), (210, "large")])
def test_the_size_is_put_in_words_as_it_is_shown(seen, distance, word):
    analysis = seen(500 + distance, 500)
    assert analysis.disc_class == word
    assert word in wording.disc(analysis) and f"{100 / distance:.2f} of its distance" in wording.disc(analysis)


def test_a_person_moves_the_fovea_denies_it_and_takes_that_back(seen):
    analysis = seen(750, 500)
    moved, denied = analysis.with_fovea([700, 500]), analysis.with_fovea("absent")
    assert (moved.fovea, moved.to_dict()["disc_size"]) == ((700, 500), pytest.approx(0.5, abs=1e-3))
    assert (of_the_fovea(denied), denied.disc_class, denied.flags) == ([None] * 5, None, ())
    assert "not known" in wording.disc(denied)
    assert moved.with_fovea(None).to_dict() == analysis.to_dict()
    assert moved.vcdr == denied.vcdr == analysis.vcdr


def test_a_point_where_no_fovea_can_lie_gives_no_size(seen):
    assert (of_the_fovea(seen(560, 500)), seen(560, 500).flags) == ([None] * 5, ())
    slipped = seen(750, 500).with_fovea((500, 500))
    assert (of_the_fovea(slipped), slipped.status, slipped.row.flags) == ([None] * 5, "ok", ("impossible_fovea",))


@pytest.mark.parametrize("seed", range(10))
def test_ovality_is_the_ratio_of_the_axes_however_the_disc_is_tilted(ellipse, seed):
    rng = np.random.default_rng(seed)
    axes = rng.uniform(30, 100, 2)
    assert ovality(ellipse(200, 300, *axes, rng.uniform(0, 180))) == pytest.approx(axes.min() / axes.max(), abs=2e-3)


def test_only_a_markedly_oval_disc_is_called_so(seen):
    assert ["oval" in wording.disc(seen(750, 500, half_width)) for half_width in (45, 40, 39)] == [False, False, True]
