"""A photograph's masks and overlay, by their paths within the results folder, and its thumbnail for the summary."""

import hashlib
import heapq
from collections.abc import Iterable

import cv2
import imagecodecs

from fundus_demo.core.geometry import Pixels
from fundus_demo.files.images import encode_image
from fundus_demo.files.inputs import MASKS, OVERLAYS
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.canvas import outlined
from fundus_demo.present import drawing
from fundus_demo.study.store.readings import MODELS

SAMPLE, THUMBNAIL_SIDE = 12, 288


def mask_path(kind: str, name: str) -> str:
    return f"{MASKS}/{kind}/{name}.png"


def overlay_path(name: str) -> str:
    return f"{OVERLAYS}/{name}.jpg"


def masks(name: str, analysis: Analysis) -> dict[str, bytes]:
    found = analysis.segmentations.items()
    return {mask_path(kind, name): flat_png(outlines.mask()) for kind, outlines in found if outlines.disc}


def flat_png(grey: Pixels) -> bytes:
    """OpenCV and Pillow take five times as long over a mask, which would double a batch's time."""
    return bytes(imagecodecs.png_encode(grey, level=1, filter=imagecodecs.PNG.FILTER.NONE))


def overlay(name: str, pixels: Pixels, analysis: Analysis, decision: str | None = None) -> dict[str, bytes]:
    return {overlay_path(name): encode_image(drawing.overlay(pixels, analysis, decision), ".jpg")}


def thumbnail(pixels: Pixels, analysis: Analysis) -> bytes | None:
    if not (close_up := drawing.close_up(pixels, analysis)):
        return None
    marked, size = outlined(close_up, analysis.measured), (THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    return encode_image(cv2.resize(marked, size, interpolation=cv2.INTER_AREA).astype("uint8"), ".jpg")


def sampled(names: Iterable[str], count: int = SAMPLE) -> list[str]:
    """By a digest of each name, so that a batch can draw the sample while it has the pixels."""
    return heapq.nsmallest(count, names, key=lambda name: hashlib.blake2s(name.encode()).digest())


def paths(name: str, masks: bool, overlays: bool) -> list[str]:
    """What a photograph has if both models outlined it."""
    return [mask_path(kind, name) for kind in MODELS if masks] + [overlay_path(name)] * overlays


def every_path(name: str) -> list[str]:
    return [*paths(name, masks=True, overlays=True), mask_path("corrected", name)]
