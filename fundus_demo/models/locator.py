"""Finds the optic disc in a whole picture."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fundus_demo.geometry import Box, Pixels
from fundus_demo.models.session import Session
from fundus_demo.photograph import Eye
from fundus_demo.roi import View

MIN_CONFIDENCE = 0.55
# Default boxes less confident than this share of the best one have no vote.
MIN_VOTE = 0.6
MIN_EYE_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Detection:
    box: Box
    confidence: float
    eye: Eye


def locate(session: Session, pixels: Pixels, frame: Box, min_confidence: float = MIN_CONFIDENCE) -> Iterator[Detection]:
    """Every disc in that part of the picture, the most confident first."""
    seen, mirrored = View(pixels, frame).seen(session.size)
    found = session.run(seen)
    if mirrored:
        found["boxes_xyxy"] = found["boxes_xyxy"][:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        found["left_eye"] = 1 - found["left_eye"]
    confidence = found["confidence"].copy()
    boxes = found["boxes_xyxy"] * np.tile([frame.width, frame.height], 2) + np.tile(frame[:2], 2)
    while confidence.max() >= min_confidence:
        best = confidence.argmax()
        touching = (boxes[:, :2] <= boxes[best, 2:]).all(axis=1) & (boxes[:, 2:] >= boxes[best, :2]).all(axis=1)
        # A vote among the boxes on this disc is steadier than the best box alone.
        votes = touching * (confidence - MIN_VOTE * confidence[best]).clip(min=0)
        box = Box(*np.average(boxes, axis=0, weights=votes).tolist())
        eye = _eye(float(np.average(found["left_eye"], weights=votes)))
        yield Detection(box, float(confidence[best]), eye)
        confidence[touching] = 0


def _eye(chance_of_left: float) -> Eye:
    if max(chance_of_left, 1 - chance_of_left) < MIN_EYE_CONFIDENCE:
        return "unknown"
    return "left" if chance_of_left > 0.5 else "right"
