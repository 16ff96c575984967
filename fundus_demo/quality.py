"""When a photograph is declined, and when its reading needs a second look."""

import numpy as np

from fundus_demo.geometry import Box, Pixels
from fundus_demo.models.locator import Detection
from fundus_demo.segmentation import Segmentation

MODEL_TITLES = {"yolo": "YOLOv8", "unet": "U-Net"}

# Below this, what the locator found counts as a disc only if both models outline it alike.
SURE_CONFIDENCE = 0.8
# In a picture of two photographs, the locator is nearly as confident of the second disc as of the first.
SECOND_DISC_SHARE = 0.75
MIN_DISC_PIXELS = 24
# In disc diameters. An outline is not exact, so a disc that touches an edge is not yet cut by it.
MAX_OVERHANG = 0.03
MIN_IOU_WITH_LOCATOR = 0.3
MAX_VCDR_DISAGREEMENT = 0.1
MIN_IOU_BETWEEN_MODELS = 0.75

NO_DISC = "No optic disc was found in this picture."
SEVERAL_DISCS = "More than one optic disc was found; give one photograph per file."
LOOK_ALIKE = "Something else in the picture looks a little like a disc; check that the ROI is on the right one."
UNSURE = "The optic disc is hard to make out; check that the ROI is on it."
GREY = "The photograph has no colour, and the cup is read less accurately without it."
TOO_SMALL = f"The optic disc is under {MIN_DISC_PIXELS} pixels across, too small to measure."
OUTSIDE_FIXED_WINDOW = "The optic disc is not wholly inside the fixed window; the default ROI finds it anywhere."


def why_not_measure(
    combined: Segmentation, yolo: Segmentation, unet: Segmentation, located: Detection, frame: Box
) -> str | None:
    """The reason to decline a picture once it is outlined."""
    if located.confidence < SURE_CONFIDENCE and _disagreement(yolo, unet):
        return "No optic disc could be made out clearly in this picture."
    if not combined.disc or combined.disc.box.iou(located.box) < MIN_IOU_WITH_LOCATOR:
        return "The optic disc could not be outlined."
    if combined.disc.box.overhang(frame) > MAX_OVERHANG * combined.disc.box.longer_side:
        return "The optic disc is cut by the edge of the picture."
    if not combined.cup:
        return "Neither model found a cup."
    return None


def why_review(pixels: Pixels, yolo: Segmentation, unet: Segmentation, located: Detection) -> str | None:
    doubts = (_disagreement(yolo, unet), located.confidence < SURE_CONFIDENCE and UNSURE, _is_grey(pixels) and GREY)
    return " ".join(doubt for doubt in doubts if doubt) or None


def _is_grey(pixels: Pixels) -> bool:
    sparse = pixels[:: len(pixels) // 32 + 1, :: pixels.shape[1] // 32 + 1]
    return bool(np.ptp(sparse, axis=2).mean() < 1)


def _disagreement(yolo: Segmentation, unet: Segmentation) -> str | None:
    if not (yolo.disc and unet.disc) or yolo.vcdr is None or unet.vcdr is None:
        models = zip(MODEL_TITLES.values(), (yolo, unet), strict=True)
        return " ".join(f"{title} found no {'cup' if m.disc else 'disc'}." for title, m in models if not m.cup)
    if yolo.disc.box.iou(unet.disc.box) < MIN_IOU_BETWEEN_MODELS:
        return "The two models disagree about the disc's margin."
    if abs(yolo.vcdr - unet.vcdr) > MAX_VCDR_DISAGREEMENT:
        return f"The two models' vCDRs differ by more than {MAX_VCDR_DISAGREEMENT}."
    return None
