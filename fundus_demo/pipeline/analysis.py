"""Everything that is known about one photograph."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from fundus_demo.core.geometry import Box, Pixels
from fundus_demo.core.photograph import Eye
from fundus_demo.measures.diameters import sizes
from fundus_demo.measures.rim import Rim, sector_hours
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models.locator import Detection
from fundus_demo.trust.interval import Evidence, Interval

Status = Literal["ok", "review", "declined"]
Row = dict[str, str | float | None]

CORRECTED = "The outlines were corrected by the user."
LENGTHS = ("disc_diameter", "cup_diameter", "disc_width", "cup_width", *(f"rim_{s}" for s in sector_hours("unknown")))
AREAS = ("disc_area", "cup_area")


@dataclass(frozen=True)
class Analysis:
    """A declined photograph has a reason, and no outlines or numbers."""

    status: Status
    reason: str | None
    combined: Segmentation
    yolo: Segmentation
    unet: Segmentation
    detection: Detection | None = None
    roi: Box | None = None
    eye: Eye = "unknown"
    mm_per_px: float | None = None
    interval: Interval | None = None
    evidence: Evidence | None = None
    correction: Segmentation | None = None

    @classmethod
    def declined(cls, reason: str, pixels: Pixels, detection: Detection | None = None) -> Self:
        nothing = Segmentation(pixels.shape[0], pixels.shape[1])
        return cls("declined", reason, nothing, nothing, nothing, detection)

    def corrected(self, correction: Segmentation) -> Self:
        """Measured from a user's outlines. The models' own stay; their interval does not describe the correction."""
        return replace(self, status="ok", reason=CORRECTED, interval=None, correction=correction)

    @property
    def measured(self) -> Segmentation:
        return self.correction or self.combined

    @property
    def vcdr(self) -> float | None:
        return self.measured.vcdr

    @cached_property
    def rim(self) -> Rim | None:
        disc, cup = self.measured.disc, self.measured.cup
        return Rim.between(disc, cup) if disc and cup else None

    @property
    def segmentations(self) -> dict[str, Segmentation]:
        models = {"combined": self.combined, "yolo": self.yolo, "unet": self.unet}
        return models | {"corrected": self.correction} if self.correction else models

    def to_dict(self) -> Row:
        """The columns of results.csv, without `file`. What was not measured is None."""
        disc, cup, rim = self.measured.disc, self.measured.cup, self.rim
        px: dict[str, float | None] = dict.fromkeys((*LENGTHS, *AREAS))
        if disc and cup and rim:
            px |= {
                f"{part}_{name}": size for part, o in (("disc", disc), ("cup", cup)) for name, size in sizes(o).items()
            }
            px |= {f"rim_{name}": width for name, width in rim.sectors(self.eye).items()}
        isnt = rim.follows_isnt(self.eye) if rim else None
        scale = self.mm_per_px
        row: Row = {
            "status": self.status,
            "reason": self.reason,
            "eye": self.eye,
            "vcdr": self.vcdr,
            "vcdr_low": self.interval.low if self.interval else None,
            "vcdr_high": self.interval.high if self.interval else None,
            "vcdr_yolo": self.yolo.vcdr,
            "vcdr_unet": self.unet.vcdr,
            "disc_diameter_px": px["disc_diameter"],
            "cup_diameter_px": px["cup_diameter"],
            "area_cdr": _ratio(px["cup_area"], px["disc_area"]),
            "disc_x_px": disc.box.centre[0] if disc else None,
            "disc_y_px": disc.box.centre[1] if disc else None,
            "yolo_disc_confidence": self.yolo.disc_confidence,
            "yolo_cup_confidence": self.yolo.cup_confidence,
            "hcdr": _ratio(px["cup_width"], px["disc_width"]),
            **{f"{name}_px": px[name] for name in LENGTHS},
            **{f"{name}_px2": px[name] for name in AREAS},
            "isnt": None if isnt is None else "yes" if isnt else "no",
            "thinnest_rim_ratio": rim.thinnest_ratio if rim else None,
            "thinnest_rim_hour": rim.thinnest_hour if rim else None,
            **{f"{name}_mm": _scaled(px[name], scale) for name in LENGTHS},
            **{f"{name}_mm2": _scaled(px[name], scale and scale**2) for name in AREAS},
            "corrected": "yes" if self.correction else None,
            "vcdr_model": self.combined.vcdr,
        }
        return {name: _rounded(name, value) for name, value in row.items()}


def _ratio(part: float | None, whole: float | None) -> float | None:
    return min(part / whole, 1.0) if part and whole else None


def _scaled(pixels: float | None, scale: float | None) -> float | None:
    return None if pixels is None or scale is None else pixels * scale


def _rounded(name: str, value: str | float | None) -> str | float | None:
    if value is None or isinstance(value, str):
        return value
    return round(float(value), 1 if name.endswith(("_px", "_px2", "_hour")) else 4)


COLUMNS = tuple(Analysis.declined("", np.zeros((0, 0), np.uint8)).to_dict())
TEXT_COLUMNS = ("status", "reason", "eye", "isnt", "corrected")
