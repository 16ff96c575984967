"""A cup's outline, larger or smaller inside its disc."""

from dataclasses import replace

import numpy as np

from fundus_demo.core.geometry import Floats, Outline, directions, polar
from fundus_demo.measures.diameters import vcdr
from fundus_demo.measures.segmentation import Segmentation

ANGLES = np.linspace(-np.pi, np.pi, 180, endpoint=False)


def resized_radii(
    disc: Outline, cup: Outline, change: float | Floats, angles: Floats = ANGLES
) -> tuple[Floats, Floats, Floats]:
    """From the cup's centre, at each angle: the distance to the disc's margin, the cup's edge, and its new edge.

    A positive `change` gives that share of the rim's width to the cup; a negative one shrinks the cup by that share.
    """
    margin = disc.radii(cup.centre, angles)
    before = np.minimum(cup.radii(cup.centre, angles), margin - 0.1)
    return margin, before, before + change * np.where(np.greater(change, 0), margin - before, before)


def with_radii(cup: Outline, radii: Floats, angles: Floats = ANGLES) -> Outline:
    return Outline(cup.centre + directions(angles) * radii[:, None])


def remapped(disc: Outline, cup: Outline, vcdrs: list[list[float]], angles: Floats = ANGLES) -> Outline:
    """Resized to the vCDR that its own has on the line through these (from, to) pairs."""
    read = vcdr(disc, cup)
    growth = np.interp(read, *np.transpose([[0, 0], *vcdrs, [1, 1]])) - read
    return with_radii(cup, resized_radii(disc, cup, growth / (1 - read if growth > 0 else read), angles)[2], angles)


def with_large_cup_widened(found: Segmentation, vcdrs: list[list[float]]) -> Segmentation:
    """A cup up to the first of the (from, to) pairs stays as it is. Each point keeps its place in the outline."""
    if not (vcdrs and found.disc and found.cup and (found.vcdr or 0) > vcdrs[0][0]):
        return found
    return replace(found, cup=remapped(found.disc, found.cup, vcdrs, polar(found.cup.points, found.cup.centre)[0]))
