"""A cup's outline, larger or smaller inside its disc."""

import numpy as np

from fundus_demo.core.geometry import Floats, Outline, directions
from fundus_demo.measures.diameters import vcdr

ANGLES = np.linspace(-np.pi, np.pi, 180, endpoint=False)


def resized_radii(disc: Outline, cup: Outline, change: float | Floats) -> tuple[Floats, Floats, Floats]:
    """From the cup's centre, at each of ANGLES: the distance to the disc's margin, the cup's edge, and its new edge.

    A positive `change` gives that share of the rim's width to the cup; a negative one shrinks the cup by that share.
    """
    margin = disc.radii(cup.centre, ANGLES)
    before = np.minimum(cup.radii(cup.centre, ANGLES), margin - 0.1)
    return margin, before, before + change * np.where(np.greater(change, 0), margin - before, before)


def with_radii(cup: Outline, radii: Floats) -> Outline:
    return Outline(cup.centre + directions(ANGLES) * radii[:, None])


def remapped(disc: Outline, cup: Outline, vcdrs: list[list[float]]) -> Outline:
    """Resized to the vCDR that its own has on the line through these (from, to) pairs."""
    read = vcdr(disc, cup)
    growth = np.interp(read, *np.transpose([[0, 0], *vcdrs, [1, 1]])) - read
    return with_radii(cup, resized_radii(disc, cup, growth / (1 - read if growth > 0 else read))[2])
