"""Random views of samples: ROIs for the segmenters and whole pictures for the locator."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from fundus_demo.core.geometry import Box, Floats, Outline, Pixels, frame_of
from fundus_demo.models import roi
from trainer.augment.cameras import another_camera
from trainer.augment.cups import resize_cup
from trainer.augment.negatives import negative
from trainer.data.samples import Sample
from trainer.recipes import Recipe

SMALLEST_DISC = 0.06  # of the picture's height


@dataclass(frozen=True)
class LabelledView:
    """What a model sees, and the answer. With a disc, a missing cup or eye is unlabelled."""

    pixels: Pixels
    disc: Outline | None = None
    cup: Outline | None = None
    left_eye: bool | None = None


def window_of(sample: Sample, recipe: Recipe) -> Box:
    return roi.window(recipe.window, frame_of(sample.pixels), sample.disc.box, recipe.roi_diameters)


def plain_roi(sample: Sample, size: int, recipe: Recipe) -> LabelledView:
    window = window_of(sample, recipe)
    return _look(sample, Box.square(window.centre, window.longer_side).from_grid(size, size), size)


def plain_frame(sample: Sample, size: int, recipe: Recipe) -> LabelledView:
    return _look(sample, frame_of(sample.pixels).from_grid(size, size), size)


def flipped_roi(sample: Sample, size: int, recipe: Recipe, rng: Generator) -> LabelledView:
    """A window around the disc also moves a little, as a detector's box would."""
    window = window_of(sample, recipe)
    error = rng.normal(0, 0.03, 3) * window.longer_side * (recipe.window == "detector")
    extent = np.full(2, window.longer_side + error[2])
    return _look(sample, _placement(window.centre + error[:2], extent, 0, size, rng), size)


def flipped_frame(sample: Sample, size: int, recipe: Recipe, rng: Generator) -> LabelledView:
    frame = frame_of(sample.pixels)
    return _look(sample, _placement(frame.centre, np.array([frame.width, frame.height]), 0, size, rng), size)


def random_roi(sample: Sample, size: int, recipe: Recipe, rng: Generator) -> LabelledView:
    """Position and scale are jittered before cropping, so that the crop does not give away the disc's size."""
    kind = rng.random()
    if kind < 0.02:
        return LabelledView(another_camera(negative(sample, size, rng), rng, coarsest=0.4))
    diameter = sample.disc.box.longer_side
    if kind < 0.1:
        # The first look of `--roi fixed` and `--roi none`.
        side = diameter * _log_uniform(1.05, 8, rng)
        shift = rng.uniform(-0.5, 0.5, 2) * (side - diameter)
    else:
        side = diameter * recipe.roi_diameters * _log_uniform(0.82, 1.22, rng)
        shift = rng.normal(0, 0.05, 2) * diameter
    turn = rng.uniform(-180, 180) if rng.random() < 0.25 else rng.normal(0, 12)
    stretch = _log_uniform(0.93, 1.07, rng)
    extent = side * np.array([stretch, 1 / stretch])
    view = _look(sample, _placement(sample.disc.box.centre + shift, extent, turn, size, rng), size)
    assert view.disc
    if view.cup and rng.random() < recipe.cup_resize_chance:
        pixels, cup = resize_cup(view.pixels, view.disc, view.cup, rng.uniform(-0.4, 0.55))
        view = replace(view, pixels=pixels, cup=cup)
    pixels = another_camera(view.pixels, rng, coarsest=0.4)
    if rng.random() < 0.15:
        # A tight crop, whose ROI is padded; now and then the picture's edge cuts the disc.
        assert view.disc
        margins = rng.uniform(-0.25 if rng.random() < 0.2 else 0, 0.35, 4) * view.disc.box.longer_side
        pixels = _border(pixels, Box(*(view.disc.box + margins * [-1, -1, 1, 1])), int(rng.random() < 0.15) * 255)
    return replace(view, pixels=pixels)


def random_frame(sample: Sample, size: int, recipe: Recipe, rng: Generator) -> LabelledView:
    """From a whole frame with borders to a crop that the disc nearly fills; a quarter hold no disc."""
    if rng.random() < 0.25:
        view = LabelledView(negative(sample, size, rng))
    else:
        disc, frame = sample.disc.box, frame_of(sample.pixels)
        aspect = _log_uniform(0.7, 1.9, rng) if rng.random() < 0.7 else 1
        if rng.random() < 0.4:
            height = min(frame.height * _log_uniform(0.85, 1.9, rng), disc.height / SMALLEST_DISC)
            centre = frame.centre + rng.normal(0, 0.06, 2) * height
        else:
            height = disc.longer_side * _log_uniform(1.02, min(frame.height / disc.height * 1.3 + 0.2, 10), rng)
            centre = disc.centre + rng.uniform(-0.5, 0.5, 2) * (height - disc.longer_side) * [aspect, 1]
        extent = np.maximum([height * aspect, height], disc.longer_side)
        # Keep the disc in view, or now and then just cut by the edge.
        slack = (extent - disc.longer_side) / 2
        if rng.random() < 0.08:
            slack = slack + 0.3 * disc.longer_side
            centre = centre + rng.normal(0, 0.3, 2) * extent
        placement = _placement(disc.centre, extent, rng.normal(0, 10), size, rng)
        offset = np.clip(centre - disc.centre, -slack, slack) / extent * size
        placement[:, 2] += placement[:, :2] @ (offset * np.sign(np.diag(placement)))
        view = _look(sample, placement, size)
    pixels = another_camera(view.pixels, rng, coarsest=0.6)
    if rng.random() < 0.15:
        kept = rng.uniform(0, 0.25, 4) * size * [1, 1, -1, -1] + [0, 0, size, size]
        if not view.disc or view.disc.box.overhang(Box(*kept)) < 0:
            pixels = _border(pixels, Box(*kept), int(rng.choice([0, 128, 255, 255])))
    return replace(view, pixels=pixels)


def _log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _placement(centre: Floats, extent: Floats, degrees: float, size: int, rng: Generator) -> Floats:
    """The map from a view's grid onto a turned and randomly flipped window of the photograph."""
    flips = np.where(rng.random(2) < [0.5, 0.3], -1, 1)
    linear = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2] * extent * flips / size
    return np.column_stack([linear, centre - linear.sum(axis=1) * size / 2])


def _look(sample: Sample, from_grid: Floats, size: int) -> LabelledView:
    to_grid = np.asarray(cv2.invertAffineTransform(from_grid), float)
    mirrored = bool(from_grid[0, 0] < 0)
    return LabelledView(
        roi.resample(sample.pixels, from_grid, size, size),
        sample.disc.mapped(to_grid),
        sample.cup and sample.cup.mapped(to_grid),
        None if sample.left_eye is None else sample.left_eye != mirrored,
    )


def _border(pixels: Pixels, kept: Box, grey: int) -> Pixels:
    left, top, right, bottom = np.clip(kept, 0, None).astype(int)
    framed = np.full_like(pixels, grey)
    framed[top:bottom, left:right] = pixels[top:bottom, left:right]
    return framed
