"""The summary's random sample of outlines. The batch draws them while it has the pixels, to spare decoding again."""

import hashlib
import heapq
from collections.abc import Iterable

import cv2
import numpy as np

from fundus_demo.core.geometry import Pixels
from fundus_demo.files.images import encode_image
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.present import drawing

SAMPLE, SIDE = 12, 288
# For those that turn out to have no reading.
SPARE = 3


def sampled(names: Iterable[str], count: int = SAMPLE) -> list[str]:
    """By a digest of each name, so that the sample is known before the batch, and stays while people review."""
    return heapq.nsmallest(count, names, key=lambda name: hashlib.blake2s(name.encode()).digest())


def thumbnail(pixels: Pixels, analysis: Analysis) -> bytes | None:
    if not (close_up := drawing.close_up(pixels, analysis)):
        return None
    small = cv2.resize(drawing.outlined(close_up, analysis.measured), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return encode_image(np.asarray(small, np.uint8), ".jpg")
