"""Everything that is known about one photograph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from PIL import Image

from fundus_demo.core.geometry import Box, Pixels, Point
from fundus_demo.core.photograph import Eye, Stated, Turn
from fundus_demo.files.sheets.writing import spelled
from fundus_demo.measures.disc_size import AVERAGE_SIZES, MARKEDLY_OVAL, DiscClass, can_be_fovea
from fundus_demo.measures.rim import Rim
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.measures.values import Measures
from fundus_demo.models.locator import Detection
from fundus_demo.models.roi import around
from fundus_demo.pipeline.canvas import (
    CLOSE_UP_DIAMETERS,
    NOTHING_KEPT,
    Kept,
    captioned,
    describe_vcdr,
    for_notebook,
    model_panels,
)
from fundus_demo.pipeline.columns import COLUMNS, RATIO, Row
from fundus_demo.trust.flags import Flag, Status, status_of
from fundus_demo.trust.interval import Evidence, Interval

CORRECTED = "The outlines were corrected by the user."
NOTHING_STATED = Stated()
AT_A_GLANCE = (*COLUMNS[: COLUMNS.index("disc_diameter_px")], "hcdr", "disc_size", "ovality", "quality")
# Well beyond the smallest and the largest discs that people have, about 1 and 3 mm.
SMALLEST_DISC_MM, LARGEST_DISC_MM = 0.6, 5.0


@dataclass(frozen=True, repr=False)
class Analysis:
    """What `Analyzer.analyze` gives. A declined photograph has a reason, and no outlines or numbers.

    The fields hold what the models found, what the file says, and what a person said. The properties, such as
    `status`, `eye` and `vcdr`, weigh those against each other.

    Example:
        >>> analysis = analyzer.analyze("eye.jpg")
        >>> analysis.status, [flag.code for flag in analysis.flags], analysis.vcdr, analysis.interval
    """

    combined: Segmentation
    yolo: Segmentation
    unet: Segmentation
    model_flags: tuple[Flag, ...] = ()
    detection: Detection | None = None
    roi: Box | None = None
    seen_eye: Eye = "unknown"
    model_interval: Interval | None = None
    evidence: Evidence | None = None
    in_file: Stated = NOTHING_STATED
    from_user: Stated = NOTHING_STATED
    correction: Segmentation | None = None
    # From 0 to 1, and higher where the models' expected error is smaller.
    quality: float | None = None
    # Degrees clockwise that the photograph was turned before anything else. Every outline is on the turned picture.
    turn: Turn = 0
    # Outlines that were too uncertain to measure, as a start for a person's own.
    draft: Segmentation | None = None
    marked_fovea: Point | Literal["absent"] | None = None
    # For `plot`. A results folder does not store it.
    kept: Kept = NOTHING_KEPT

    def __repr__(self) -> str:
        interval = " ({} to {})".format(*map(RATIO.shown, self.interval)) if self.interval else ""
        reading = describe_vcdr(self.measured) + interval + " (corrected)" * bool(self.correction)
        flags = f" ({', '.join(flag.code for flag in self.flags)})" * bool(self.flags)
        return f"<Analysis: {reading}, {self.eye} eye, {self.status}{flags}>"

    def _repr_html_(self) -> str:
        row = self.to_dict()
        return for_notebook(self.plot(), {name: row[name] for name in AT_A_GLANCE})

    def plot(self) -> Image.Image:
        """The disc unmarked, and then with the outlines that were measured and with each model's.

        Without outlines, it is the whole photograph.

        Example:
            >>> analyzer.analyze("eye.jpg").plot().save("outlines.png")
        """
        canvas = self.kept.canvas(self.shown)
        panels = model_panels(canvas, self.segmentations) if self.measured.disc else []
        return Image.fromarray(np.hstack([captioned(canvas.pixels, f"{self.eye.title()} eye, {self.status}"), *panels]))

    @property
    def shown(self) -> Box:
        """The square of the photograph that `plot` draws."""
        return around(self.measured.disc.box, CLOSE_UP_DIAMETERS) if self.measured.disc else self.kept.box

    @classmethod
    def declined(cls, flag: Flag, pixels: Pixels, detection: Detection | None = None) -> Self:
        nothing = Segmentation(pixels.shape[0], pixels.shape[1])
        return cls(nothing, nothing, nothing, (flag,), detection)

    @classmethod
    def unreadable(cls, message: str) -> Self:
        nothing = Segmentation(0, 0)
        return cls(nothing, nothing, nothing, (Flag("unreadable", message),))

    def told(self, eye: Eye, mm_per_px: float | None) -> Self:
        """With a person's word on the eye and the scale. "unknown" and None take it back."""
        return replace(self, from_user=Stated(eye, mm_per_px))

    def keeping(self, pixels: Pixels) -> Self:
        """With a small picture to `plot` on, from the pixels that the outlines lie on."""
        return replace(self, kept=Kept.of(pixels, self.measured.disc))

    def corrected(self, correction: Segmentation | None) -> Self:
        """Measured from a person's outlines, or with None from the models' again."""
        return replace(self, correction=correction)

    def with_fovea(self, fovea: Sequence[float] | Literal["absent"] | None) -> Self:
        """With a person's word on the fovea: its (x, y), or that it cannot be seen. None takes it back."""
        return replace(self, marked_fovea=fovea if fovea is None or fovea == "absent" else Point(*fovea))

    @cached_property
    def flags(self) -> tuple[Flag, ...]:
        """A correction settles only the doubts about the outlines that it moved."""
        moved = self.correction.moved_from(self.combined) if self.correction else set()
        flags = [flag for flag in self.model_flags if flag.meaning.about not in moved]
        if self.detection and {self.eye, self.detection.eye} == {"left", "right"}:
            flags.append(Flag("other_eye"))
        if self._stated_scale and not self.mm_per_px:
            flags.append(Flag("impossible_scale", self._stated_scale))
        if isinstance(self.marked_fovea, Point) and self.measured.disc and not self.fovea:
            flags.append(Flag("impossible_fovea"))
        return tuple(flags)

    @property
    def status(self) -> Status:
        return status_of(self.flags)

    @property
    def reason(self) -> str | None:
        return " ".join([*[CORRECTED] * bool(self.correction), *(flag.sentence for flag in self.flags)]) or None

    @property
    def eye(self) -> Eye:
        """A person outranks the file, and the file the picture."""
        return next((eye for eye in (self.from_user.eye, self.in_file.eye) if eye != "unknown"), self.seen_eye)

    @property
    def _stated_scale(self) -> float | None:
        return self.from_user.mm_per_px or self.in_file.mm_per_px

    @property
    def mm_per_px(self) -> float | None:
        """The scale in use. One that gives no human disc is a placeholder or a slip, and is not used."""
        scale, disc = self._stated_scale, self.measured.disc
        if scale and disc and not SMALLEST_DISC_MM <= scale * disc.box.longer_side <= LARGEST_DISC_MM:
            return None
        return scale

    @property
    def scale_source(self) -> Literal["user", "file"] | None:
        return None if not self.mm_per_px else "user" if self.from_user.mm_per_px else "file"

    @property
    def interval(self) -> Interval | None:
        """The models' interval does not describe a correction."""
        return None if self.correction else self.model_interval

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

    @cached_property
    def measures(self) -> Measures | None:
        disc, cup = self.measured.disc, self.measured.cup
        if not (disc and cup and self.rim):
            return None
        return Measures.of(disc, cup, self.rim, self.eye, self.mm_per_px, self.fovea, bool(self.correction))

    @property
    def seen_fovea(self) -> Point | None:
        return self.detection.fovea if self.detection else None

    @cached_property
    def fovea(self) -> Point | None:
        """A person's word outranks the locator's. Either has to fit the disc that is measured."""
        fovea, disc = self.marked_fovea or self.seen_fovea, self.measured.disc
        return fovea if isinstance(fovea, Point) and disc and can_be_fovea(fovea, disc) else None

    @property
    def disc_class(self) -> DiscClass | None:
        """By the size as it is shown, so that the word agrees with the figure beside it."""
        if not self.row.disc_size:
            return None
        shown = float(RATIO.shown(self.row.disc_size))
        return "small" if shown < AVERAGE_SIZES[0] else "large" if shown > AVERAGE_SIZES[1] else "average"

    @property
    def markedly_oval(self) -> bool | None:
        return float(RATIO.shown(self.row.ovality)) < MARKEDLY_OVAL if self.row.ovality else None

    @property
    def segmentations(self) -> dict[str, Segmentation]:
        models = {"combined": self.combined, "yolo": self.yolo, "unet": self.unet}
        return models | {"corrected": self.correction} if self.correction else models

    @cached_property
    def row(self) -> Row:
        return Row().measured(self)

    def to_dict(self) -> dict[str, str | float | None]:
        """The columns of results.csv that describe the reading. What was not measured is None."""
        return {name: spelled(getattr(self.row, name)) for name in COLUMNS}
