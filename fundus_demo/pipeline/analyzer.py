"""The one pipeline behind the page, the command line and every published score."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from typing import Any, Self, get_args

import numpy as np

from fundus_demo.core.errors import ImageError
from fundus_demo.core.geometry import Box, Pixels, frame_of
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.core.photograph import Eye, Photograph, Stated, Turn, is_positive
from fundus_demo.files.images import ImageSource, read_photograph
from fundus_demo.measures.segmentation import Segmentation, combine
from fundus_demo.models import roi
from fundus_demo.models.locator import Detection, find_discs
from fundus_demo.models.roi import RoiMode
from fundus_demo.models.segmenter import segment
from fundus_demo.models.session import Session
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.comparison import Comparison, Visit, compare
from fundus_demo.release.config import MODELS, Release
from fundus_demo.release.sources import ModelSource, open_release
from fundus_demo.trust.appearance import Appearance
from fundus_demo.trust.fields import in_two_photographs
from fundus_demo.trust.flags import Flag
from fundus_demo.trust.interval import Evidence
from fundus_demo.trust.laterality import eye_of_disc
from fundus_demo.trust.quality import Judge

# The models are small, and gain nothing from more threads than this.
MAX_THREADS = 4
# An ROI that overlaps less with the one that its own outline calls for is cropped again.
WELL_FRAMED_IOU = 0.85
MAX_RECROPS = 2


class Analyzer:
    """A release's three models, ready to run. Open one with `from_pretrained`, and keep it.

    Several threads may share one analyzer; give it `threads=1` then. It can be pickled, for other processes.

    Example:
        >>> analyzer = Analyzer.from_pretrained()
        >>> analyzer.analyze("eye.jpg").vcdr
    """

    def __init__(self, release: Release, *, roi: RoiMode = "detector", threads: int | None = None) -> None:
        _check_choice("roi", roi, RoiMode)
        # Freeing a large block makes glibc keep blocks up to that size, so each photograph reuses the last pages.
        np.empty(31 * 2**20, np.uint8)
        self.release, self.threads = release, threads or min(usable_cores(), MAX_THREADS)
        self.roi = roi if release.config.window == "detector" else release.config.window
        self.locator, self.unet, self.yolo = (
            Session(release.read(release.config.files[name].graph), release.config.input_sizes[name], self.threads)
            for name in MODELS
        )

    @classmethod
    def from_pretrained(
        cls, source: ModelSource = None, *, roi: RoiMode = "detector", threads: int | None = None
    ) -> Self:
        """Open a set of trained models.

        Args:
            source: A release folder, or "owner/name" or "owner/name@revision" on the Hub. None is the bundled release.
            roi: Where the models look first: around the located disc, in REFUGE's "fixed" window, or with "none"
                at the whole picture.
            threads: For each call. The default is one for each core, up to four.

        Raises:
            ReleaseError: The release is missing, out of reach, damaged or too new.

        Example:
            >>> analyzer = Analyzer.from_pretrained("runs/my-camera", threads=1)
        """
        return cls(open_release(source), roi=roi, threads=threads)

    def __getstate__(self) -> dict[str, Any]:
        return {"release": self.release, "roi": self.roi, "threads": self.threads}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Analyzer.__init__(self, **state)

    @property
    def provider(self) -> str:
        """Where onnxruntime runs the models."""
        return self.unet.provider

    def analyze(
        self, image: ImageSource, *, eye: Eye = "unknown", mm_per_px: float | None = None, turn: Turn = 0
    ) -> Analysis:
        """Outline and measure one photograph.

        Args:
            image: A path, a file's bytes, a PIL image, or an RGB array.
            eye: "left" or "right". It overrides a DICOM file's. Where neither gives it, the picture tells.
            mm_per_px: The scale on the retina. It overrides a DICOM file's.
            turn: 90, 180 or 270 turns the photograph clockwise first, as an indirect camera's need.

        Raises:
            ImageError: The picture cannot be read.

        Example:
            >>> analyzer.analyze("eye.jpg", eye="left").vcdr
        """
        if isinstance(image, list | tuple | Iterator):
            raise TypeError("analyze takes one photograph; give several to analyze_many.")
        _check_choice("eye", eye, Eye)
        _check_choice("turn", turn, Turn)
        if mm_per_px is not None and not is_positive(mm_per_px):
            raise ValueError(f"mm_per_px is {mm_per_px!r}; expected a positive number such as 0.006")
        photograph = read_photograph(image).turned(turn)
        in_file = Stated(photograph.eye, photograph.mm_per_px)
        analysis = replace(self._analyze(photograph.pixels), in_file=in_file, turn=turn).told(eye, mm_per_px)
        # Whoever gives a Photograph, as a batch does, has the pixels to draw from.
        return analysis if isinstance(image, Photograph) else analysis.keeping(photograph.pixels)

    def analyze_many(self, images: Iterable[ImageSource], *, workers: int | None = None) -> Iterator[Analysis]:
        """Each photograph's analysis, in order. Only a few are read ahead, so memory stays flat.

        One that cannot be read has the status "error", and a `reason`.

        Args:
            images: Each is whatever `analyze` takes. It may be a generator.
            workers: How many are analysed at once. The default is one for each core.

        Example:
            >>> rows = [analysis.to_dict() for analysis in analyzer.analyze_many(sorted(Path("photos").glob("*.jpg")))]
        """
        if isinstance(images, str | bytes | PathLike) or getattr(images, "ndim", None) == 3:
            raise TypeError("analyze_many takes several photographs, such as a list of paths; give one to analyze.")
        shared = self if self.threads == 1 else Analyzer(self.release, roi=self.roi, threads=1)

        def analysis_of(image: ImageSource) -> Analysis:
            try:
                return shared.analyze(image)
            except ImageError as error:
                return Analysis.unreadable(str(error))

        return map_in_order(analysis_of, images, workers or usable_cores())

    def compare(self, earlier: ImageSource, later: ImageSource) -> Comparison:
        """Align two photographs of one eye, and judge whether its cup has changed.

        Args:
            earlier, later: Each is whatever `analyze` takes.

        Raises:
            ImageError: A picture cannot be read.

        Example:
            >>> analyzer.compare("2021.jpg", "2026.jpg").changed
        """
        photographs = map(read_photograph, (earlier, later))
        first, second = (Visit.of(one.pixels, self.analyze(one).keeping(one.pixels)) for one in photographs)
        return compare(first, second, self.release.config.noise)

    def _analyze(self, pixels: Pixels) -> Analysis:
        limits = self.release.config.thresholds
        # The locator runs in every mode: only it has learnt what is not a disc.
        candidates = find_discs(self.locator, pixels, limits.min_locator_confidence)
        if not candidates:
            return Analysis.declined(Flag("no_disc"), pixels)
        best, *others = candidates
        first = self._measure(pixels, best, self.roi)
        # A lesion or a reflection can fool the locator, so a second disc has to be measurable to count.
        measured = (self._measure(pixels, other, "detector") for other in others)
        rival = next((one for one in measured if one.vcdr is not None), None)
        if not (rival and rival.detection):
            return first
        if rival.detection.confidence >= limits.second_disc_share * best.confidence:
            if in_two_photographs(pixels, best.box, rival.detection.box):
                return Analysis.declined(Flag("several_discs"), pixels, best)
            if self.roi == "detector" and Flag("disc_cut") not in first.flags:
                first = max(first, rival, key=_likeness_to_a_disc)
        return first if first.vcdr is None else replace(first, model_flags=(*first.model_flags, Flag("look_alike")))

    def _measure(self, pixels: Pixels, disc: Detection, mode: RoiMode) -> Analysis:
        config, limits = self.release.config, self.release.config.thresholds
        window = roi.window(mode, frame_of(pixels), disc.box, config.roi_diameters)
        if disc.box.longer_side < limits.min_disc_pixels:
            return Analysis.declined(Flag("disc_too_small", limits.min_disc_pixels), pixels, disc)
        if mode == "fixed" and window.overlap(disc.box) < disc.box.area / 2:
            return Analysis.declined(Flag("outside_fixed_window"), pixels, disc)

        recrops = MAX_RECROPS if config.window == "detector" else 0
        combined, yolo, unet, looked_at = self._outline(pixels, Box.square(window.centre, window.longer_side), recrops)
        if mode == "fixed" and combined.disc and combined.disc.box.overhang(window) > 0:
            return Analysis.declined(Flag("outside_fixed_window"), pixels, disc)
        looks = Appearance.of(pixels, (combined.disc or disc).box)
        judge = Judge(limits, yolo, unet, disc, looks)
        if flag := judge.why_not_measure(pixels, combined):
            return Analysis.declined(flag, pixels, disc)
        assert combined.disc and combined.vcdr is not None
        if judge.turned:
            disc = replace(disc, eye="unknown")
        eye = disc.eye
        # The locator goes by the retina around the disc, which a tight crop lacks.
        if eye == "unknown" and config.eye_weights and not judge.turned:
            eye = eye_of_disc(pixels, combined.disc.box, config.eye_weights)
        evidence, fitted = Evidence.of(combined, yolo, unet, disc.confidence, looks), config.calibration
        interval, quality = (fitted.interval(evidence), fitted.quality(evidence)) if fitted else (None, None)
        if interval and interval.high - interval.low > limits.useless_interval_width:
            return replace(Analysis.declined(Flag("too_uncertain"), pixels, disc), draft=combined, seen_eye=eye)
        flags = judge.why_review(combined.vcdr, fitted.half_width(evidence) if fitted else None)
        shown = looked_at if mode == "detector" else window
        return Analysis(combined, yolo, unet, flags, disc, shown, eye, interval, evidence, quality=quality)

    def _outline(self, pixels: Pixels, box: Box, recrops: int) -> tuple[Segmentation, Segmentation, Segmentation, Box]:
        """The combined, YOLOv8 and U-Net outlines, and the box that they were finally drawn in."""
        view = roi.View(pixels, box)
        yolo, unet = segment(self.yolo, view), segment(self.unet, view)
        combined = combine(yolo, unet)
        if recrops and combined.disc:
            better = roi.around(combined.disc.box, self.release.config.roi_diameters)
            if better.iou(box) < WELL_FRAMED_IOU:
                return self._outline(pixels, better, recrops - 1)
        return combined, yolo, unet, box


def _likeness_to_a_disc(analysis: Analysis) -> float:
    if analysis.vcdr is None or not analysis.detection:
        return 0
    return analysis.detection.confidence * (analysis.quality or 1)


def _check_choice(name: str, value: object, choices: object) -> None:
    if value not in get_args(choices):
        raise ValueError(f"{name} is {value!r}; expected one of {', '.join(map(str, get_args(choices)))}")
