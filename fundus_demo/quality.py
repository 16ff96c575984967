"""When a photograph is declined, and when its reading needs a second look."""

from fundus_demo.geometry import Box
from fundus_demo.models.locator import Detection
from fundus_demo.segmentation import Segmentation

MODEL_TITLES = {"yolo": "YOLOv8", "unet": "U-Net"}

SECOND_DISC_CONFIDENCE = 0.55
MIN_DISC_PIXELS = 24
# In disc diameters. An outline is not exact, so a disc that touches an edge is not yet cut by it.
MAX_OVERHANG = 0.03
MIN_IOU_WITH_LOCATOR = 0.3
MAX_VCDR_DISAGREEMENT = 0.1
MIN_IOU_BETWEEN_MODELS = 0.75

OUTSIDE_FIXED_WINDOW = "The optic disc is not wholly inside the fixed window; the default ROI finds it anywhere."


def is_cut(disc: Box, window: Box) -> bool:
    return disc.overhang(window) > MAX_OVERHANG * disc.longer_side


def why_not_outline(discs: list[Detection]) -> str | None:
    """The reason to decline a picture on the locator's findings alone."""
    if not discs:
        return "No optic disc was found in this picture."
    if len(discs) > 1 and discs[1].confidence >= SECOND_DISC_CONFIDENCE:
        return "More than one optic disc was found; give one photograph per file."
    if discs[0].box.longer_side < MIN_DISC_PIXELS:
        return f"The optic disc is under {MIN_DISC_PIXELS} pixels across, too small to measure."
    return None


def why_not_measure(combined: Segmentation, located: Box, frame: Box) -> str | None:
    """The reason to decline a picture once it is outlined."""
    if not combined.disc or combined.disc.box.iou(located) < MIN_IOU_WITH_LOCATOR:
        return "The optic disc could not be outlined."
    if is_cut(combined.disc.box, frame):
        return "The optic disc is cut by the edge of the picture."
    if not combined.cup:
        return "Neither model found a cup."
    return None


def why_review(yolo: Segmentation, unet: Segmentation) -> str | None:
    missing = [
        f"{title} found no {'cup' if model.disc else 'disc'}."
        for title, model in zip(MODEL_TITLES.values(), (yolo, unet), strict=True)
        if not model.cup
    ]
    if not (yolo.disc and unet.disc) or yolo.vcdr is None or unet.vcdr is None:
        return " ".join(missing)
    if yolo.disc.box.iou(unet.disc.box) < MIN_IOU_BETWEEN_MODELS:
        return "The two models disagree about the disc's margin."
    if abs(yolo.vcdr - unet.vcdr) > MAX_VCDR_DISAGREEMENT:
        return f"The two models' vCDRs differ by more than {MAX_VCDR_DISAGREEMENT}."
    return None
