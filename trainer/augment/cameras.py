"""Augmentation that imitates other cameras, exposures and files."""

import cv2
import numpy as np
from numpy.random import Generator

from fundus_demo.core.geometry import Pixels


def another_camera(pixels: Pixels, rng: Generator, coarsest: float) -> Pixels:
    """`coarsest` is the lowest resolution to imitate, as a share of the present one."""
    picture: cv2.typing.MatLike = pixels
    for chance, change in ((0.6, _light), (0.6, _mix_colours), (0.85, _tone), (0.05, _red_free), (0.15, _sharpen)):
        if rng.random() < chance:
            picture = change(picture, rng)
    if rng.random() < 0.4:
        scale = rng.uniform(coarsest, 1)
        picture = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for chance, change in ((0.2, _blur), (0.25, _noise), (0.25, _compress)):
        if rng.random() < chance:
            picture = change(picture, rng)
    return np.asarray(cv2.resize(picture, pixels.shape[1::-1]), np.uint8)


def _light(picture: cv2.typing.MatLike, rng: Generator) -> cv2.typing.MatLike:
    cells = rng.integers(2, 5)
    gain = np.exp(rng.normal(0, rng.uniform(0.03, 0.2), (cells, cells, 1)) + rng.normal(0, 0.02, (cells, cells, 3)))
    field = cv2.resize(gain.astype(np.float32), picture.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return cv2.multiply(picture, field, dtype=cv2.CV_8U)


def _mix_colours(picture: cv2.typing.MatLike, rng: Generator) -> cv2.typing.MatLike:
    saturation = rng.uniform(0.6, 1.25)
    return cv2.transform(picture, saturation * np.eye(3) + (1 - saturation) / 3 + rng.normal(0, 0.05, (3, 3)))


def _tone(picture: cv2.typing.MatLike, rng: Generator) -> cv2.typing.MatLike:
    gamma = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.08, 3))
    exposure = rng.uniform(0.25, 0.7) if rng.random() < 0.15 else rng.uniform(0.75, 1.3)
    curve = 255 * np.linspace(0, 1, 256)[:, None, None] ** gamma * exposure * np.exp(rng.normal(0, 0.1, 3))
    return cv2.LUT(picture, curve.clip(0, 255).round().astype(np.uint8))


def _red_free(picture: cv2.typing.MatLike, rng: Generator) -> cv2.typing.MatLike:
    return cv2.transform(picture, np.tile(rng.dirichlet([1, 5, 1]), (3, 1)))


def _sharpen(picture: cv2.typing.MatLike, rng: Generator) -> cv2.typing.MatLike:
    amount = rng.uniform(0.3, 1.2)
    return cv2.addWeighted(picture, 1 + amount, _blur(picture, rng), -amount, 0)


def _blur(picture: cv2.typing.MatLike, rng: Generator) -> cv2.typing.MatLike:
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.4))


def _noise(picture: cv2.typing.MatLike, rng: Generator) -> cv2.typing.MatLike:
    grain = (rng.random(picture.shape, dtype=np.float32) - 0.5) * rng.uniform(2, 12)
    return cv2.add(picture, np.asarray(grain), dtype=cv2.CV_8U)


def _compress(picture: cv2.typing.MatLike, rng: Generator) -> cv2.typing.MatLike:
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
