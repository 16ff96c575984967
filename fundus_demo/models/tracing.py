"""From a model's map of logits to a smooth sub-pixel outline."""

import cv2
import numpy as np

from fundus_demo.core.geometry import Box, Floats, Outline, directions

RAYS = directions(np.linspace(0, 2 * np.pi, 128, endpoint=False))
STEPS_PER_RAY = 64
UNIT_PROBES = (RAYS[:, None] * np.arange(STEPS_PER_RAY)[:, None]).astype(np.float32)
# Keeps the shape of a tilted or notched disc, and drops the ripple that the model's grid leaves.
SMOOTHING = np.exp(-((np.arange(len(RAYS) // 2 + 1) / 9) ** 4))
# Smaller patches are specks, not cups.
MIN_SHARE_OF_MAP = 0.001


def trace(logits: Floats, box: Box) -> Outline | None:
    """The edge of the largest patch of positive logits, in the coordinates of the box that the map covers."""
    count, labels, stats, centroids = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    if count == 1:
        return None
    patch = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    if stats[patch, cv2.CC_STAT_AREA] < MIN_SHARE_OF_MAP * logits.size:
        return None
    alone = np.where(labels == patch, logits, -np.abs(logits)).astype(np.float32)
    step = (stats[patch, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max() + 2) / STEPS_PER_RAY
    probes = cv2.transform(UNIT_PROBES, np.column_stack([np.eye(2) * step, centroids[patch]]))
    along = cv2.remap(alone, probes, None, cv2.INTER_LINEAR, borderValue=-10.0)
    radii = np.fft.irfft(np.fft.rfft(_last_zero_crossings(along.astype(float)) * step) * SMOOTHING).clip(min=step / 2)
    outline = Outline(centroids[patch] + 0.5 + RAYS * radii[:, None])
    return outline.mapped(box.from_grid(logits.shape[1], logits.shape[0]))


def _last_zero_crossings(along: Floats) -> Floats:
    """For each row, the fractional index at which it turns negative for good."""
    last = ((along[:, :-1] > 0) * np.arange(along.shape[1] - 1)).max(axis=1)
    rows = np.arange(len(along))
    within, beyond = along[rows, last], along[rows, last + 1]
    return last + (within / np.maximum(within - beyond, 1e-6)).clip(0, 1)
