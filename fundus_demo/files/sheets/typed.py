"""Eyes, scales and grades, as people type them. What cannot be understood raises a FundusError that says what can."""

import re
import unicodedata

from fundus_demo.core.errors import FundusError
from fundus_demo.core.photograph import Eye, is_positive

NOTHING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", ".", "unknown", "missing", "nat", "\\n", "<na>"}
# 21015 and 21016 are UK Biobank's fields, which its files are named by.
EYE_WORDS: dict[str, Eye] = {
    **dict.fromkeys(("left", "l", "le", "lt", "os", "oculussinister", "21015"), "left"),
    **dict.fromkeys(("right", "r", "re", "rt", "od", "oculusdexter", "21016"), "right"),
}
NUMBER = r"['+]?((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)"
SHARE = re.compile(rf"{NUMBER} *(%)?")
SCALE = re.compile(rf"{NUMBER} *(mm|μm|um|microns?)? *(?:(?:/|per) *(?:px|pixel))?")


def plain(text: str) -> str:
    """Without the differences that a reader would not see or mind."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def is_blank(text: str) -> bool:
    return plain(text) in NOTHING


def eye_from(text: str) -> Eye:
    if is_blank(text):
        return "unknown"
    if eye := EYE_WORDS.get(re.sub(r"[\W_]|eye", "", plain(text))):
        return eye
    raise FundusError(f"{text!r} is not an eye; write left or right, L or R, or OS or OD.")


def scale_from(text: str) -> float | None:
    """Millimetres per pixel, from "0.006", "0,006 mm" or "6 µm/px". A blank gives None."""
    if is_blank(text):
        return None
    if match := SCALE.fullmatch(plain(text)):
        scale = float(match[1].replace(",", ".")) / (1 if match[2] in (None, "mm") else 1000)
        if is_positive(scale):
            return scale
    raise FundusError(f"{text!r} is not a scale; write millimetres per pixel, such as 0.006.")


def ratio_from(text: str) -> float | None:
    """From "0.45", "0,45" or "45%". A blank gives None."""
    if is_blank(text) or plain(text) == "ungradable":
        return None
    if match := SHARE.fullmatch(plain(text)):
        ratio = float(match[1].replace(",", ".")) / (100 if match[2] else 1)
        if ratio <= 1:
            return ratio
    raise FundusError(f"{text!r} is not a vCDR; write a number from 0 to 1, or leave the cell empty.")
