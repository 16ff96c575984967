"""Everything that is known about one photograph."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from fundus_demo.geometry import Box, Outline, Pixels
from fundus_demo.measures import vertical_diameter
from fundus_demo.models.locator import Detection, Eye
from fundus_demo.segmentation import Segmentation

Status = Literal["ok", "review", "declined"]
Row = dict[str, str | float | None]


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

    @classmethod
    def declined(cls, reason: str, pixels: Pixels, detection: Detection | None = None) -> Self:
        nothing = Segmentation(pixels.shape[0], pixels.shape[1])
        return cls("declined", reason, nothing, nothing, nothing, detection)

    @property
    def vcdr(self) -> float | None:
        return self.combined.vcdr

    @property
    def eye(self) -> Eye:
        return self.detection.eye if self.detection and self.status != "declined" else "unknown"

    @property
    def segmentations(self) -> dict[str, Segmentation]:
        return {"combined": self.combined, "yolo": self.yolo, "unet": self.unet}

    def to_dict(self) -> Row:
        """The columns of results.csv, without `file`. What was not measured is None."""
        disc, cup = self.combined.disc, self.combined.cup
        numbers = {
            "vcdr": self.vcdr,
            # Releases carry no calibration, so there is no interval to give.
            "vcdr_low": None,
            "vcdr_high": None,
            "vcdr_yolo": self.yolo.vcdr,
            "vcdr_unet": self.unet.vcdr,
            "disc_diameter_px": _height(disc),
            "cup_diameter_px": _height(cup),
            "area_cdr": cup.area / disc.area if disc and cup else None,
            "disc_x_px": disc.box.centre[0] if disc else None,
            "disc_y_px": disc.box.centre[1] if disc else None,
            "yolo_disc_confidence": self.yolo.disc_confidence,
            "yolo_cup_confidence": self.yolo.cup_confidence,
        }
        rounded = {
            name: None if value is None else round(float(value), 1 if name.endswith("_px") else 4)
            for name, value in numbers.items()
        }
        return {"status": self.status, "reason": self.reason, "eye": self.eye, **rounded}


def _height(outline: Outline | None) -> float | None:
    return vertical_diameter(outline).length if outline else None


COLUMNS = tuple(Analysis.declined("", np.zeros((0, 0), np.uint8)).to_dict())
