"""When a photograph is declined, and when its reading needs a second look."""

import numpy as np

from fundus_demo.core.geometry import Outline, Pixels, frame_of
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models.locator import Detection
from fundus_demo.trust.appearance import Appearance
from fundus_demo.trust.interval import Interval

MODEL_TITLES = {"yolo": "YOLOv8", "unet": "U-Net"}

# Below this, what the locator found counts as a disc only if both models outline it alike.
SURE_CONFIDENCE = 0.8
# In a picture of two photographs, the locator is nearly as confident of the second disc as of the first.
SECOND_DISC_SHARE = 0.75
MIN_DISC_PIXELS = 24
# In disc diameters. An outline is not exact, so a disc that touches an edge is not yet cut by it.
MAX_OVERHANG = 0.03
MAX_SHARE_ON_BORDER = 0.21  # a disc that only grazes the field stays below this
BLACK_SHARE, WHITE_ABOVE = 0.08, 250
MIN_IOU_WITH_LOCATOR = 0.3
MIN_IOU_BETWEEN_MODELS = 0.75
MAX_INTERVAL_WIDTH = 0.3
# Each pair is where a reading is marked for review, and where the photograph is declined.
MAX_VCDR_DISAGREEMENT = 0.04, 0.1  # declined only if the locator is unsure too
MIN_SHARPNESS = 0.25, 0.17
MIN_BRIGHTNESS = 45, 25
MAX_SATURATED_SHARE = 0.4, 0.65

NO_DISC = "No optic disc was found in this picture."
SEVERAL_DISCS = "More than one optic disc was found; give one photograph per file."
CUT = "The optic disc is cut by the edge of the picture."
LOOK_ALIKE = "Something else in the picture looks a little like a disc; check that the ROI is on the right one."
UNSURE = "The optic disc is hard to make out; check that the ROI is on it."
RED_FREE = "The photograph is grey or red-free, and the cup is read less accurately without colour."
BLUE = "The picture is blue, as a fundus is when red and blue are swapped; give it as RGB, not BGR."
WIDE = "The interval is wide: the cup's margin is indistinct, or the photograph is unlike those trained on."
TOO_SMALL = f"The optic disc is under {MIN_DISC_PIXELS} pixels across, too small to measure."
OUTSIDE_FIXED_WINDOW = "The optic disc is not wholly inside the fixed window; the default ROI finds it anywhere."


def why_not_measure(
    pixels: Pixels,
    combined: Segmentation,
    yolo: Segmentation,
    unet: Segmentation,
    located: Detection,
    looks: Appearance,
) -> str | None:
    """The reason to decline a picture once it is outlined."""
    disc = combined.disc and combined.disc.box
    if disc and disc.overhang(frame_of(pixels)) > MAX_OVERHANG * disc.longer_side:
        return CUT
    if flaw := _flaw(looks, severity=1):
        return f"The photograph is too {flaw} to see the optic disc's margin."
    if combined.disc and _share_on_border(pixels, combined.disc, looks) > MAX_SHARE_ON_BORDER:
        return CUT
    red, green, blue = looks.means
    if blue > 1.15 * red and blue > green:
        return BLUE
    if located.confidence < SURE_CONFIDENCE and _disagreement(yolo, unet, severity=1):
        return "No optic disc could be made out clearly in this picture."
    if not disc or disc.iou(located.box) < MIN_IOU_WITH_LOCATOR:
        return "The optic disc could not be outlined."
    if not combined.cup:
        return "Neither model found a cup."
    return None


def why_review(
    yolo: Segmentation, unet: Segmentation, located: Detection, looks: Appearance, interval: Interval | None
) -> str | None:
    flaw = _flaw(looks, severity=0)
    doubts = (
        _disagreement(yolo, unet, severity=0),
        located.confidence < SURE_CONFIDENCE and UNSURE,
        flaw and f"The optic disc is rather {flaw}.",
        not flaw and looks.means[0] < 1.03 * looks.means[1:].max() and RED_FREE,
        interval and interval.high - interval.low > MAX_INTERVAL_WIDTH and WIDE,
    )
    return " ".join(doubt for doubt in doubts if isinstance(doubt, str)) or None


def _share_on_border(pixels: Pixels, disc: Outline, looks: Appearance) -> float:
    """How much of the disc's surround is the black beyond the camera's field, or a white margin."""
    x, y = (disc.centre + (disc.points - disc.centre) * 1.04).astype(int).T
    around = pixels[y.clip(0, len(pixels) - 1), x.clip(0, pixels.shape[1] - 1)]
    return float(np.mean((around.max(axis=1) < BLACK_SHARE * looks.means.max()) | (around.min(axis=1) > WHITE_ABOVE)))


def _flaw(looks: Appearance, severity: int) -> str | None:
    if looks.means.max() < MIN_BRIGHTNESS[severity]:
        return "dark"
    if looks.saturated_share > MAX_SATURATED_SHARE[severity]:
        return "overexposed"
    return "blurred" if looks.sharpness < MIN_SHARPNESS[severity] else None


def _disagreement(yolo: Segmentation, unet: Segmentation, severity: int) -> str | None:
    if not (yolo.disc and unet.disc) or yolo.vcdr is None or unet.vcdr is None:
        models = zip(MODEL_TITLES.values(), (yolo, unet), strict=True)
        return " ".join(f"{title} found no {'cup' if m.disc else 'disc'}." for title, m in models if not m.cup)
    if yolo.disc.box.iou(unet.disc.box) < MIN_IOU_BETWEEN_MODELS:
        return "The two models disagree about the disc's margin."
    if abs(yolo.vcdr - unet.vcdr) > MAX_VCDR_DISAGREEMENT[severity]:
        return f"The two models' vCDRs differ by more than {MAX_VCDR_DISAGREEMENT[severity]}."
    return None
