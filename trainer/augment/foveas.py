"""Whether a view shows the fovea, and shadows that may hide it."""

import numpy as np
from numpy.random import Generator

from fundus_demo.core.geometry import Floats, Outline, Pixels, Region, directions

RING = directions(np.linspace(0, 2 * np.pi, 16, endpoint=False))
# In disc diameters: the retina that must show around a fovea, and the least distance of one from the disc's centre.
SURROUND, NEAREST = 0.3, 1.7
# Of the light on the fovea. Between these two, it is not clear whether it can be seen.
HIDDEN_BELOW, SEEN_ABOVE = 0.06, 0.4


def is_in_sight(fovea: Floats | None, disc: Outline, lit: Region) -> bool | None:
    """None where that is not clear. Even an unmarked fovea cannot be in a crop that ends near the disc."""
    size = np.array([disc.box.width, disc.box.height])

    def shown(points: Floats) -> Region:
        x, y = (np.floor(points).astype(int) + 1).clip(0, len(lit) + 1).T
        return np.pad(lit, 1)[y, x]

    if fovea is None:
        return None if shown(disc.centre + NEAREST * size * RING).any() else False
    return True if shown(fovea + SURROUND * size * RING).all() else None if shown(fovea[None]).all() else False


def shaded(pixels: Pixels, disc: Outline, fovea: Floats, rng: Generator) -> tuple[Pixels, bool | None]:
    """With the shadow that a small pupil casts on or near the macula, and whether the fovea can still be seen."""
    size = np.array([disc.box.width, disc.box.height])
    centre, radii = fovea + rng.normal(0, 0.7, 2) * size, rng.uniform(0.8, 1.8) * rng.uniform(0.8, 1.25, 2) * size
    depth, edge = min(rng.uniform(0.4, 1.6), 1), rng.uniform(3, 8)

    def light(points: Floats) -> Floats:
        return 1 - depth / (1 + np.linalg.norm((points - centre) / radii, axis=-1) ** edge)

    if light(disc.centre) < SEEN_ABOVE:
        return pixels, True
    gain = light(np.moveaxis(np.indices(pixels.shape[:2])[::-1], 0, -1) + 0.5)
    seen = (
        True
        if light(fovea) > SEEN_ABOVE
        else False
        if light(fovea + SURROUND * size * RING).max() < HIDDEN_BELOW
        else None
    )
    return (pixels * gain[..., None]).astype(np.uint8), seen
