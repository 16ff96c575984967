"""Augmentation that imitates rare discs, with a very small or very large cup."""

import cv2
import numpy as np

from fundus_demo.core.geometry import Outline, Pixels, directions, polar

ANGLES = np.linspace(-np.pi, np.pi, 180, endpoint=False)


def resize_cup(pixels: Pixels, disc: Outline, cup: Outline, change: float) -> tuple[Pixels, Outline]:
    """Warp the disc radially, leaving its margin in place.

    A positive `change` gives that share of the rim's width to the cup; a negative one shrinks the cup by that share.
    """
    centre = cup.centre
    margin = disc.radii(centre, ANGLES)
    before = np.minimum(cup.radii(centre, ANGLES), margin - 0.1)
    after = before + change * (margin - before if change > 0 else before)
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
