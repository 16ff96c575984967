"""Random views of samples: ROIs for the segmenters and whole pictures for the locator."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from fundus_demo.core.geometry import Box, Floats, Outline, Pixels, frame_of
from fundus_demo.models import roi
from trainer.augment.cameras import another_camera
from trainer.augment.cups import resize_cup
from trainer.augment.foveas import is_in_sight, shaded
from trainer.augment.negatives import negative
from trainer.augment.reflections import add_reflection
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
    sideways: bool | None = None
    upside_down: bool | None = None
    glaucoma: bool | None = None
    # Where it is, which may be outside the view, and whether it can be seen there.
    fovea: Floats | None = None
    fovea_seen: bool | None = None
    features: Floats | None = None


def window_of(sample: Sample, recipe: Recipe) -> Box:
    return roi.window(recipe.window, frame_of(sample.pixels), sample.disc.box, recipe.roi_diameters)


def plain_roi(sample: Sample, size: int, recipe: Recipe) -> LabelledView:
    window = window_of(sample, recipe)
    return _look(sample, Box.square(window.centre, window.longer_side).from_grid(size, size), size)


def plain_frame(sample: Sample, size: int, recipe: Recipe) -> LabelledView:
    return _with_fovea_judged(_look(sample, frame_of(sample.pixels).from_grid(size, size), size))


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
        pixels, cup = resize_cup(view.pixels, view.disc, view.cup, rng.uniform(-0.5, 0.55))
        view = replace(view, pixels=pixels, cup=cup, glaucoma=None, features=None)
    if rng.random() < 0.03:
        glare = add_reflection(view.pixels, rng.uniform(0, size, 2), size * rng.uniform(0.08, 0.3), rng)
        view = replace(view, pixels=glare)
    pixels = another_camera(view.pixels, rng, coarsest=0.4)
    if rng.random() < 0.15:
        # A tight crop, whose ROI is padded; now and then the picture's edge cuts the disc.
        assert view.disc
        margins = rng.uniform(-0.25 if rng.random() < 0.2 else 0, 0.35, 4) * view.disc.box.longer_side
        pixels = _border(pixels, Box(*(view.disc.box + margins * [-1, -1, 1, 1])), int(rng.random() < 0.15) * 255)
        view = replace(view, features=None)
    return replace(view, pixels=pixels)


def random_frame(sample: Sample, size: int, recipe: Recipe, rng: Generator) -> LabelledView:
    """From a whole frame with borders to a crop that the disc nearly fills; a fifth hold no disc."""
    if rng.random() < 0.2:
        view = LabelledView(negative(sample, size, rng))
    else:
        disc, frame = sample.disc.box, frame_of(sample.pixels)
        aspect = _log_uniform(0.7, 1.9, rng) if rng.random() < 0.7 else 1
        sideways = rng.random() < 0.15
        # Either way, some pictures are tall and some wide, so that the shape does not give the answer away.
        aspect **= -1 if rng.random() < (0.7 if sideways else 0.2) else 1
        if rng.random() < 0.6:
            borders = _log_uniform(0.85, 1.9 if rng.random() < 0.5 else 1.15, rng)
            height = min(frame.height * borders, disc.height / SMALLEST_DISC)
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
        # Mostly a small tilt: that the fovea lies a little below the disc is the main sign of which way is up.
        placement = _placement(disc.centre, extent, rng.normal(0, 3 if rng.random() < 0.7 else 12), size, rng)
        offset = np.clip(centre - disc.centre, -slack, slack) / extent * size
        placement[:, 2] += placement[:, :2] @ (offset * np.sign(np.diag(placement)))
        view = replace(_look(sample, placement, size), sideways=False, upside_down=bool(placement[1, 1] < 0))
        if sideways:
            view = _on_its_side(view)
    kept = Box(*rng.uniform(0, 0.25, 4) * size * [1, 1, -1, -1] + [0, 0, size, size])
    if rng.random() > 0.15 or (view.disc and view.disc.box.overhang(kept) >= 0):
        kept = frame_of(view.pixels)
    view = _with_fovea_judged(view, kept)
    if view.disc and view.fovea is not None and rng.random() < 0.2:
        pixels, left = shaded(view.pixels, view.disc, view.fovea, rng)
        view = replace(view, pixels=pixels, fovea_seen=view.fovea_seen and left)
    pixels = another_camera(_with_look_alikes(view, rng), rng, coarsest=0.6)
    return replace(view, pixels=_border(pixels, kept, int(rng.choice([0, 128, 255, 255]))))


def _with_fovea_judged(view: LabelledView, kept: Box | None = None) -> LabelledView:
    if not view.disc:
        return view
    lit = _border(view.pixels, kept or frame_of(view.pixels), 0).max(axis=2) > roi.LIT_ABOVE
    return replace(view, fovea_seen=is_in_sight(view.fovea, view.disc, lit))


def _on_its_side(view: LabelledView) -> LabelledView:
    disc, cup = (outline and outline.transposed() for outline in (view.disc, view.cup))
    pixels, fovea = (
        np.ascontiguousarray(view.pixels.transpose(1, 0, 2)),
        None if view.fovea is None else view.fovea[::-1],
    )
    return LabelledView(pixels, disc, cup, sideways=True, fovea=fovea)


def _with_look_alikes(view: LabelledView, rng: Generator) -> Pixels:
    pixels, size = view.pixels, len(view.pixels)
    for _ in range(rng.choice(3, p=[0.75, 0.18, 0.07])):
        diameter = (view.disc.box.longer_side if view.disc else size / 7) * rng.uniform(0.5, 1.3)
        centre = rng.uniform(0.1, 0.9, 2) * size
        if not (view.disc and view.disc.box.overlap(Box.square(centre, diameter))):
            pixels = add_reflection(pixels, centre, diameter, rng)
    return pixels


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
        glaucoma=sample.glaucoma,
        fovea=None if sample.fovea is None else to_grid @ [*sample.fovea, 1],
        features=sample.features.seen(from_grid, size) if sample.features else None,
    )


def _border(pixels: Pixels, kept: Box, grey: int) -> Pixels:
    left, top, right, bottom = np.clip(kept, 0, None).astype(int)
    framed = np.full_like(pixels, grey)
    framed[top:bottom, left:right] = pixels[top:bottom, left:right]
    return framed


# The random view and the plain one, by model and by the recipe's `views`.
FOR_MODEL = {
    ("locator", "cameras"): (random_frame, plain_frame),
    ("locator", "papers"): (flipped_frame, plain_frame),
    **{(name, "cameras"): (random_roi, plain_roi) for name in ("unet", "yolo", "teacher")},
    **{(name, "papers"): (flipped_roi, plain_roi) for name in ("unet", "yolo", "teacher")},
}
