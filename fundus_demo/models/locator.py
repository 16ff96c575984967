"""Finds the optic disc in a whole picture."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fundus_demo.geometry import Box, Pixels, frame_of
from fundus_demo.models.session import Session

Eye = Literal["left", "right", "unknown"]

MIN_CONFIDENCE = 0.55
# Default boxes less confident than this share of the best one have no vote.
MIN_VOTE = 0.6
MIN_EYE_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Detection:
    box: Box
    confidence: float
    eye: Eye


def locate(session: Session, pixels: Pixels) -> list[Detection]:
    """Every disc in the picture, the most confident first."""
    frame = frame_of(pixels)
    found = session.run(pixels, frame)
    confidence = found["confidence"].copy()
    boxes = found["boxes_xyxy"] * np.tile([frame.width, frame.height], 2)
    detections = []
    while confidence.max() >= MIN_CONFIDENCE:
        best = confidence.argmax()
        touching = (boxes[:, :2] <= boxes[best, 2:]).all(axis=1) & (boxes[:, 2:] >= boxes[best, :2]).all(axis=1)
        # A vote among the boxes on this disc is steadier than the best box alone.
        votes = touching * (confidence - MIN_VOTE * confidence[best]).clip(min=0)
        box = Box(*np.average(boxes, axis=0, weights=votes).tolist())
        eye = _eye(float(np.average(found["left_eye"], weights=votes)))
        detections.append(Detection(box, float(confidence[best]), eye))
        confidence[touching] = 0
    return detections


def _eye(chance_of_left: float) -> Eye:
    if max(chance_of_left, 1 - chance_of_left) < MIN_EYE_CONFIDENCE:
        return "unknown"
    return "left" if chance_of_left > 0.5 else "right"
