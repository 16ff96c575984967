"""Which eye a disc belongs to, from the disc alone: vessels crowd its nasal half, and its temporal half is paler."""

import cv2
import numpy as np

from fundus_demo.core.geometry import Box, Floats, Pixels
from fundus_demo.core.photograph import Eye
from fundus_demo.models import roi

SIDE, CELLS = 96, 8
WIDEST_VESSEL = np.ones((11, 11), np.uint8)
MIN_LOG_ODDS = 1.5


def asymmetry(pixels: Pixels, disc: Box) -> Floats:
    """Left minus right, of brightness and of vessels, on a coarse grid. A mirror image gives the negative."""
    green = np.log(roi.crop(pixels, disc, SIDE, SIDE)[..., 1].astype(np.float32) + 10)
    brightness = green / (green.std() + 1e-6)
    vessels = cv2.morphologyEx(brightness, cv2.MORPH_BLACKHAT, WIDEST_VESSEL)
    maps = np.array([brightness, vessels / (np.mean(np.asarray(vessels)) + 1e-6)], float)
    cells = maps.reshape(2, CELLS, SIDE // CELLS, CELLS, SIDE // CELLS).mean(axis=(2, 4))
    difference = cells - cells[..., ::-1]
    return (difference + difference[:, ::-1])[:, : CELLS // 2, : CELLS // 2].ravel()


def eye_of_disc(pixels: Pixels, disc: Box, weights: list[float]) -> Eye:
    log_odds_of_left = asymmetry(pixels, disc) @ weights
    if abs(log_odds_of_left) < MIN_LOG_ODDS:
        return "unknown"
    return "left" if log_odds_of_left > 0 else "right"
