"""Augmentation that imitates rare discs: a very small or very large cup, a notch, and pallor."""

import cv2
import numpy as np

from fundus_demo.core.geometry import Floats, Outline, Pixels, directions, polar

ANGLES = np.linspace(-np.pi, np.pi, 180, endpoint=False)


def resize_cup(pixels: Pixels, disc: Outline, cup: Outline, change: float | Floats) -> tuple[Pixels, Outline]:
    """Warp the disc radially, leaving its margin in place.

    A positive `change` gives that share of the rim's width to the cup; a negative one shrinks the cup by that share.
    """
    centre = cup.centre
    margin = disc.radii(centre, ANGLES)
    before = np.minimum(cup.radii(centre, ANGLES), margin - 0.1)
    after = before + change * np.where(np.greater(change, 0), margin - before, before)
    rows, columns = disc.window(*pixels.shape[:2])
    places = np.moveaxis(np.mgrid[rows, columns][::-1], 0, -1) + 0.5
    if not places.size:
        return pixels, cup
    angle, distance = polar(places, centre)
    ray = np.rint((angle + np.pi) / (2 * np.pi) * len(ANGLES)).astype(int) % len(ANGLES)
    # The shift is greatest at the cup's new edge, and falls to nothing at the centre and the margin.
    share = np.minimum(distance / after[ray], (margin[ray] - distance) / (margin - after)[ray]).clip(min=0)
    sources = places - 0.5 + (places - centre) * (share * (before - after)[ray] / (distance + 1e-6))[..., None]
    warped = pixels.copy()
    warped[rows, columns] = cv2.remap(pixels, sources.astype(np.float32), None, cv2.INTER_LINEAR)
    return warped, Outline(centre + directions(ANGLES) * after[:, None])


def notch(angle: float, width: float, depth: float) -> Floats:
    """A `change` that thins the rim around one angle, as glaucoma does."""
    return depth * np.exp((np.cos(ANGLES - angle) - 1) / width**2)


def paled(pixels: Pixels, disc: Outline, share: float) -> Pixels:
    """The whole disc takes that share of its palest colour, as in atrophy. The vessels still show where the cup is."""
    inside, size = disc.fill((slice(0, len(pixels)), slice(0, len(pixels)))), disc.box.longer_side
    if not inside.any():
        return pixels
    closed = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, np.ones((int(0.06 * size) * 2 + 1,) * 2))
    tissue = np.asarray(cv2.GaussianBlur(closed, (0, 0), 0.025 * size), np.float32) + 1
    reach = share * np.asarray(cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.04 * size))
    palest = np.percentile(tissue[inside], 95, axis=0).astype(np.float32)
    return (pixels * (1 + reach[..., None] * (palest / tissue - 1))).clip(0, 255).astype(np.uint8)
