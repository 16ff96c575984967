"""Augmentation that paints in what is bright and round but no disc: lens reflections and exudates."""

import cv2
import numpy as np
from numpy.random import Generator

from fundus_demo.core.geometry import Floats, Pixels


def add_reflection(pixels: Pixels, centre: Floats, diameter: float, rng: Generator) -> Pixels:
    """A soft spot, a spot with a core, or a cluster of yellow specks, about `diameter` pixels across."""
    cover, kind = np.zeros(pixels.shape[:2], np.float32), rng.random()
    if kind < 0.3:
        for _ in range(rng.integers(5, 25)):
            speck = (centre + rng.normal(0, diameter / 5, 2)).astype(int).tolist()
            cv2.circle(cover, speck, int(diameter * rng.uniform(0.03, 0.2)), 1.0, -1)
        colour, softness = rng.uniform([235, 180, 60], [255, 240, 150]), 0.03
    else:
        place, axes = centre.astype(int).tolist(), (diameter / 2 * rng.uniform(0.7, 1.2, 2)).astype(int).tolist()
        cv2.ellipse(cover, place, axes, rng.uniform(0, 180), 0, 360, rng.uniform(0.5, 1), -1)
        if kind < 0.6:
            cv2.circle(cover, place, int(diameter * rng.uniform(0.1, 0.35)), 1.0, -1)
        colour, softness = rng.uniform([220, 180, 110], 255), rng.uniform(0.03, 0.25)
    opacity = np.asarray(cv2.GaussianBlur(cover, (0, 0), softness * diameter + 0.3))[..., None] * rng.uniform(0.4, 1)
    return (pixels + opacity * (colour - pixels).clip(min=0)).astype(np.uint8)
