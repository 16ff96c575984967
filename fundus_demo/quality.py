"""When a photograph is declined, and when its reading needs a second look."""

from fundus_demo.geometry import Box
from fundus_demo.models.locator import Detection
from fundus_demo.segmentation import Segmentation

MODEL_TITLES = {"yolo": "YOLOv8", "unet": "U-Net"}

# Below this, what the locator found counts as a disc only if both models outline it alike.
SURE_CONFIDENCE = 0.8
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
    if len(discs) > 1:
        return "More than one optic disc was found; give one photograph per file."
    if discs[0].box.longer_side < MIN_DISC_PIXELS:
        return f"The optic disc is under {MIN_DISC_PIXELS} pixels across, too small to measure."
    return None


def why_not_measure(
    combined: Segmentation, yolo: Segmentation, unet: Segmentation, located: Detection, frame: Box
) -> str | None:
    """The reason to decline a picture once it is outlined."""
    if located.confidence < SURE_CONFIDENCE and not _agree_on_disc(yolo, unet):
        return "No optic disc could be made out clearly in this picture."
    if not combined.disc or combined.disc.box.iou(located.box) < MIN_IOU_WITH_LOCATOR:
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
    if yolo.vcdr is None or unet.vcdr is None:
        return " ".join(missing)
    if not _agree_on_disc(yolo, unet):
        return "The two models disagree about the disc's margin."
    if abs(yolo.vcdr - unet.vcdr) > MAX_VCDR_DISAGREEMENT:
        return f"The two models' vCDRs differ by more than {MAX_VCDR_DISAGREEMENT}."
    return None


def _agree_on_disc(yolo: Segmentation, unet: Segmentation) -> bool:
    return bool(yolo.disc and unet.disc and yolo.disc.box.iou(unet.disc.box) >= MIN_IOU_BETWEEN_MODELS)
