"""The one pipeline behind the page, the command line and every published score."""

import os
from dataclasses import replace
from typing import Self, get_args

from fundus_demo import quality, roi
from fundus_demo.analysis import Analysis
from fundus_demo.geometry import Box, Pixels, frame_of
from fundus_demo.images import ImageSource, read_image
from fundus_demo.models.locator import Detection, locate
from fundus_demo.models.segmenter import segment
from fundus_demo.models.session import Session
from fundus_demo.release import Release
from fundus_demo.roi import RoiMode
from fundus_demo.segmentation import Segmentation, combine
from fundus_demo.sources import ModelSource, open_release

# The models are small, and gain nothing from more threads than this.
MAX_THREADS = 4
# An ROI that overlaps less with the one that its own outline calls for is cropped again.
WELL_FRAMED_IOU = 0.7
MAX_RECROPS = 2
MAX_CANDIDATES = 3


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Analyzer:
    """Several threads may share one analyzer; give it `threads=1` then."""

    def __init__(self, release: Release, *, roi: RoiMode = "detector", threads: int | None = None) -> None:
        if roi not in get_args(RoiMode):
            raise ValueError(f"roi is {roi!r}; expected one of {', '.join(get_args(RoiMode))}")
        self.release, self.roi = release, roi
        threads = threads or min(usable_cores(), MAX_THREADS)
        self._locator = Session(release, "locator", threads)
        self._yolo = Session(release, "yolo", threads)
        self._unet = Session(release, "unet", threads)

    @classmethod
    def from_pretrained(
        cls, source: ModelSource = None, *, roi: RoiMode = "detector", threads: int | None = None
    ) -> Self:
        """Open the bundled release, a folder, or "owner/name" or "owner/name@revision" on the Hub."""
        return cls(open_release(source), roi=roi, threads=threads)

    def analyze(self, image: ImageSource) -> Analysis:
        """Measure a path, bytes, a PIL image or an RGB array. Raises ImageError if it cannot be read."""
        pixels = read_image(image)
        # The locator runs in every mode: only it has learnt what is not a disc.
        candidates = locate(self._locator, pixels)
        if not candidates:
            return Analysis.declined(quality.NO_DISC, pixels)
        best, *others = candidates[:MAX_CANDIDATES]
        # A lesion or a reflection can fool the locator, so a second disc has to be measurable to count.
        rival = next((other for other in others if self._measure(pixels, other, "detector").vcdr is not None), None)
        if rival and rival.confidence >= quality.SECOND_DISC_SHARE * best.confidence:
            return Analysis.declined(quality.SEVERAL_DISCS, pixels, best)
        analysis = self._measure(pixels, best, self.roi)
        if rival and analysis.status == "ok":
            return replace(analysis, status="review", reason=quality.LOOK_ALIKE)
        return analysis

    def _measure(self, pixels: Pixels, disc: Detection, mode: RoiMode) -> Analysis:
        frame = frame_of(pixels)
        window = {"detector": self._around(disc.box), "fixed": roi.fixed_window(frame), "none": frame}[mode]
        if disc.box.longer_side < quality.MIN_DISC_PIXELS:
            return Analysis.declined(quality.TOO_SMALL, pixels, disc)
        if mode == "fixed" and window.overlap(disc.box) < disc.box.area / 2:
            return Analysis.declined(quality.OUTSIDE_FIXED_WINDOW, pixels, disc)

        combined, yolo, unet, looked_at = self._outline(pixels, Box.square(window.centre, window.longer_side))
        if mode == "fixed" and combined.disc and combined.disc.box.overhang(window) > 0:
            return Analysis.declined(quality.OUTSIDE_FIXED_WINDOW, pixels, disc)
        if reason := quality.why_not_measure(combined, yolo, unet, disc, frame):
            return Analysis.declined(reason, pixels, disc)
        doubt = quality.why_review(pixels, yolo, unet, disc)
        shown = looked_at if mode == "detector" else window
        return Analysis("review" if doubt else "ok", doubt, combined, yolo, unet, disc, shown)

    def _around(self, disc: Box) -> Box:
        return roi.around(disc, self.release.config.roi_diameters)

    def _outline(
        self, pixels: Pixels, box: Box, recrops: int = MAX_RECROPS
    ) -> tuple[Segmentation, Segmentation, Segmentation, Box]:
        """The combined, YOLOv8 and U-Net outlines, and the box that they were finally drawn in."""
        yolo, unet = segment(self._yolo, pixels, box), segment(self._unet, pixels, box)
        combined = combine(yolo, unet)
        if recrops and combined.disc and (better := self._around(combined.disc.box)).iou(box) < WELL_FRAMED_IOU:
            return self._outline(pixels, better, recrops - 1)
        return combined, yolo, unet, box
