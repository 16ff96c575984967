"""Outlines the disc and the cup in an ROI, with YOLOv8 or the U-Net."""

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models.roi import View
from fundus_demo.models.session import Session
from fundus_demo.models.tracing import trace

# YOLO draws a mask for any anchor, so its confidence decides whether it found anything.
MIN_CONFIDENCE = 0.1


def segment(session: Session, view: View) -> Segmentation:
    seen, mirrored = view.seen(session.size)
    found = session.run(seen)
    maps = found["logits"][..., ::-1] if mirrored else found["logits"]
    confidences = found["confidence"].tolist() if "confidence" in found else [None, None]
    disc, cup = (
        trace(logits, view.box) if confidence is None or confidence >= MIN_CONFIDENCE else None
        for logits, confidence in zip(maps, confidences, strict=True)
    )
    height, width = view.pixels.shape[:2]
    return Segmentation(height, width, disc, cup, confidences[0], confidences[1], _softness(maps))


def _softness(maps: Floats) -> tuple[float, float]:
    chances = (1 + np.tanh(maps / 2)) / 2
    areas = chances.sum(axis=(1, 2))
    disc, cup = ((chances * (1 - chances)).sum(axis=(1, 2)) / np.sqrt(areas * areas[0] + 1e-6)).tolist()
    return disc, cup
