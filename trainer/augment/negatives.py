"""Pictures with no optic disc in them."""

from functools import cache
from importlib.resources import files

import cv2
import numpy as np
from numpy.random import Generator

from fundus_demo.core.geometry import Box, Pixels, frame_of
from fundus_demo.files.images import read_image
from fundus_demo.models import roi
from trainer.data.samples import Sample

# scikit-image ships these. Its cat, rocket, text and cell are left out, so that tests have unseen ones.
EVERYDAY_PICTURES = [
    "astronaut.png",
    "brick.png",
    "camera.png",
    "chessboard_RGB.png",
    "clock_motion.png",
    "coffee.png",
    "coins.png",
    "color.png",
    "grass.png",
    "gravel.png",
    "horse.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "logo.png",
    "moon.png",
    "motorcycle_left.png",
    "page.png",
    "phantom.png",
]
FUNDUS_TINT = np.array([[1.0], [0.55], [0.3]]) * np.full((3, 3), 1 / 3)


def negative(sample: Sample, size: int, rng: Generator) -> Pixels:
    kind = rng.random()
    if kind < 0.5:
        return _retina_without_disc(sample, size, rng)
    picture = _everyday(size, rng) if kind < 0.8 else _drawn(size, rng)
    if rng.random() < 0.3:
        picture = np.asarray(cv2.transform(picture, FUNDUS_TINT), np.uint8)
    if rng.random() < 0.25:
        field = cv2.circle(
            np.zeros_like(picture), (size // 2, size // 2), int(size * rng.uniform(0.4, 0.6)), (1, 1, 1), -1
        )
        picture = np.asarray(picture * field, np.uint8)
    return picture


def _random_window(frame: Box, smallest: float, rng: Generator) -> Box:
    side = min(frame.width, frame.height) * rng.uniform(smallest, 1)
    left, top = rng.uniform(0, frame.width - side), rng.uniform(0, frame.height - side)
    return Box(left, top, left + side, top + side)


def _retina_without_disc(sample: Sample, size: int, rng: Generator) -> Pixels:
    disc = sample.disc.box
    for _ in range(30):
        window = _random_window(frame_of(sample.pixels), 0.15, rng)
        if window.overlap(disc) < 0.05 * disc.area:
            return roi.crop(sample.pixels, window, size, size)
    return _everyday(size, rng)


@cache
def _everyday_pictures() -> list[Pixels]:
    return [read_image((files("skimage") / "data" / name).read_bytes()) for name in EVERYDAY_PICTURES]


def _everyday(size: int, rng: Generator) -> Pixels:
    picture = _everyday_pictures()[rng.integers(len(EVERYDAY_PICTURES))]
    view = roi.crop(picture, _random_window(frame_of(picture), 0.15, rng), size, size)
    channels = rng.permutation(3) if rng.random() < 0.3 else np.arange(3)
    return np.ascontiguousarray(np.rot90(view, int(rng.integers(4)))[..., channels])


def _drawn(size: int, rng: Generator) -> Pixels:
    """Flat colour, gradients or noise, with suns and lamps: a bright round spot alone is no disc."""
    cells = rng.choice([1, 2, 3, 6, 24, size])
    colours = rng.uniform(0, 255, 3) + rng.normal(0, rng.uniform(0, 70), (cells, cells, rng.choice([1, 3])))
    picture = cv2.resize(colours.clip(0, 255).astype(np.uint8), (size, size), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(3)):
        centre, radius = rng.integers(size // 8, size * 7 // 8, 2).tolist(), size * rng.uniform(0.03, 0.35)
        for share in (1, rng.uniform(0.3, 1.2)):
            cv2.circle(picture, centre, int(radius * share), rng.uniform([200, 130, 40], 255).tolist(), -1, cv2.LINE_AA)
    return np.asarray(cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.1, 1) ** 2 * 4), np.uint8)
