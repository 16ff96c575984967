import cv2
import numpy as np
import pytest

from fundus_demo.core.geometry import Box
from fundus_demo.trust.fields import in_two_photographs


@pytest.mark.parametrize("seed", range(12))
def test_two_places_are_in_two_photographs_only_if_they_are_in_two_fields(seed):
    rng = np.random.default_rng(seed)
    height, width = int(rng.uniform(320, 420)), int(rng.uniform(400, 760))  # the field may be cut at the top and foot
    one = cv2.circle(np.zeros((height, width, 3), np.uint8), (width // 2, height // 2), 198, (180, 90, 40), -1)
    first, second = (np.array([width, height]) / 2 + rng.uniform(-110, 110, 2) for _ in range(2))
    assert not in_two_photographs(one, Box.square(first, 50), Box.square(second, 50))
    for both, step in ((np.hstack([one, one]), [width, 0]), (np.vstack([one, one]), [0, height])):
        assert in_two_photographs(both, Box.square(first, 50), Box.square(second + step, 50))


def test_two_crops_without_a_border_are_two(pixels):
    crop = pixels[440:840, 60:460]
    assert in_two_photographs(np.hstack([crop, crop]), Box(80, 100, 260, 300), Box(480, 100, 660, 300))
