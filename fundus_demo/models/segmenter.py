"""Outlines the disc and the cup in an ROI, with YOLOv8 or the U-Net."""

from fundus_demo.geometry import Box, Pixels
from fundus_demo.models.session import Session
from fundus_demo.models.tracing import trace
from fundus_demo.segmentation import Segmentation

# YOLO draws a mask for any anchor, so its confidence decides whether it found anything.
MIN_CONFIDENCE = 0.1


def segment(session: Session, pixels: Pixels, roi: Box) -> Segmentation:
    found = session.run(pixels, roi)
    confidences = found["confidence"].tolist() if "confidence" in found else [None, None]
    disc, cup = (
        trace(logits, roi) if confidence is None or confidence >= MIN_CONFIDENCE else None
        for logits, confidence in zip(found["logits"], confidences, strict=True)
    )
    return Segmentation(pixels.shape[0], pixels.shape[1], disc, cup, *confidences)
