"""When a photograph is declined, and when its reading needs a second look."""

from dataclasses import dataclass

import numpy as np

from fundus_demo.core.geometry import Outline, Pixels, frame_of
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models.locator import Detection
from fundus_demo.trust.appearance import Appearance
from fundus_demo.trust.flags import Flag
from fundus_demo.trust.thresholds import Thresholds

BLACK_SHARE, WHITE_ABOVE = 0.08, 250
REVIEW, DECLINED = 0, 1


@dataclass(frozen=True)
class Judge:
    """Of one outlined disc."""

    limits: Thresholds
    yolo: Segmentation
    unet: Segmentation
    located: Detection
    looks: Appearance

    def why_not_measure(self, pixels: Pixels, combined: Segmentation) -> Flag | None:
        limits, disc = self.limits, combined.disc and combined.disc.box
        if disc and disc.overhang(frame_of(pixels)) > limits.max_overhang * disc.longer_side:
            return Flag("disc_cut")
        if flaw := self._flaw(DECLINED):
            return Flag(f"too_{flaw}")
        if combined.disc and self._share_on_border(pixels, combined.disc) > limits.max_share_on_border:
            return Flag("disc_cut")
        red, green, blue = self.looks.means
        if blue > 1.15 * red and blue > green:
            return Flag("blue")
        if self.located.confidence < limits.sure_confidence.declined and self._disagreements(DECLINED):
            return Flag("disc_unclear")
        if not disc or disc.iou(self.located.box) < limits.min_iou_with_locator:
            return Flag("disc_not_outlined")
        return None if combined.cup else Flag("no_cup")

    def why_review(self, vcdr: float, half_width: float | None) -> tuple[Flag, ...]:
        flaw, means = self._flaw(REVIEW), self.looks.means
        doubts = {
            **({self.turned: True} if self.turned else {}),
            "disc_unsure": self.located.confidence < self.limits.sure_confidence.review,
            flaw or "red_free": flaw or means[0] < 1.03 * means[1:].max(),
            "wide_interval": half_width and 2 * half_width > self.limits.widest_interval(vcdr),
        }
        return *self._disagreements(REVIEW), *(Flag(code) for code, holds in doubts.items() if holds)

    @property
    def turned(self) -> str | None:
        if self.located.sideways > self.limits.max_sideways:
            return "sideways"
        return "upside_down" if self.located.upside_down > self.limits.max_upside_down else None

    def _share_on_border(self, pixels: Pixels, disc: Outline) -> float:
        """How much of the disc's surround is the black beyond the camera's field, or a white margin."""
        x, y = (disc.centre + (disc.points - disc.centre) * 1.04).astype(int).T
        around = pixels[y.clip(0, len(pixels) - 1), x.clip(0, pixels.shape[1] - 1)]
        black = around.max(axis=1) < BLACK_SHARE * self.looks.means.max()
        return float(np.mean(black | (around.min(axis=1) > WHITE_ABOVE)))

    def _flaw(self, level: int) -> str | None:
        if self.looks.means.max() < self.limits.min_brightness[level]:
            return "dark"
        if self.looks.saturated_share > self.limits.max_saturated_share[level]:
            return "overexposed"
        if self.looks.sharpness < self.limits.min_sharpness[level]:
            return "blurred"
        return "hazy" if self.looks.contrast < self.limits.min_contrast else None

    def _disagreements(self, level: int) -> list[Flag]:
        yolo, unet = self.yolo, self.unet
        if not (yolo.disc and unet.disc) or yolo.vcdr is None or unet.vcdr is None:
            models = {"yolo": yolo, "unet": unet}.items()
            return [Flag(f"{name}_no_{'cup' if model.disc else 'disc'}") for name, model in models if not model.cup]
        if yolo.disc.box.iou(unet.disc.box) < self.limits.min_iou_between_models:
            return [Flag("discs_differ")]
        limit = self.limits.max_vcdr_disagreement[level]
        return [Flag("readings_differ", limit)] if abs(yolo.vcdr - unet.vcdr) > limit else []
