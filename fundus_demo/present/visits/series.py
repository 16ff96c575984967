"""The visits of one eye in order of time, each laid on the first and compared with it."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from operator import attrgetter
from typing import Self

import cv2
import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Box, Floats, Outline, Pixels
from fundus_demo.models import roi
from fundus_demo.pipeline.alignment import inverted, then
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.comparison import Comparison, Visit, compare
from fundus_demo.present.drawing import SIDE
from fundus_demo.trust.noise import Noise

MAX_VISITS = 12  # what one page holds
EARLIEST_DATE = datetime.date(1900, 1, 1)
SHOWN_DIAMETERS = 2
# What is kept of a photograph leaves room to turn the part that is shown.
KEPT_DIAMETERS, KEPT_SIDE = 3, SIDE * 3 // 2
DISC_ITSELF = np.s_[SIDE // 4 : -SIDE // 4, SIDE // 4 : -SIDE // 4]


def check_count(count: int) -> None:
    if not 2 <= count <= MAX_VISITS:
        raise FundusError(f"A comparison takes 2 to {MAX_VISITS} photographs of one eye, not {count}.")


def check_date(day: datetime.date) -> datetime.date:
    # A day's slack, since the user may live east of the server.
    if not EARLIEST_DATE <= day <= datetime.date.today() + datetime.timedelta(days=1):
        raise FundusError(f"No photograph can have been taken on {day.isoformat()}.")
    return day


@dataclass(frozen=True, eq=False)
class Shot:
    """One photograph of a series. Only the part around its disc is kept, so that a dozen large ones fit in memory.

    `date` is ISO text, since a study may know only the year or the month.
    """

    name: str
    date: str | None
    visit: Visit
    kept: Pixels
    box: Box

    @classmethod
    def of(cls, name: str, date: datetime.date | str | None, pixels: Pixels, analysis: Analysis) -> Self:
        """`pixels` are those that the outlines lie on, so already turned."""
        disc = analysis.measured.disc
        box = roi.around(disc.box if disc else Box(0, 0, 1, 1), KEPT_DIAMETERS)
        kept = roi.crop(pixels, box, KEPT_SIDE, KEPT_SIDE)
        return cls(name, str(date) if date else None, Visit.of(pixels, analysis), kept, box)

    @property
    def analysis(self) -> Analysis:
        return self.visit.analysis


@dataclass(frozen=True, eq=False)
class Step:
    """A shot at its place in the series, counted from 1. The baseline itself has no `comparison`."""

    number: int
    shot: Shot
    comparison: Comparison | None

    @property
    def label(self) -> str:
        return self.shot.date or f"Visit {self.number}"


@dataclass(frozen=True, eq=False)
class Series:
    """Every visit, and the baseline that the others are compared with.

    Example:
        >>> series = Series.of([Shot.of("2021.jpg", date, pixels, analysis), ...], analyzer.release.config.noise)
        >>> [(step.label, step.comparison.change) for step in series.followed]
    """

    steps: list[Step]
    baseline: Step

    @classmethod
    def of(cls, shots: Iterable[Shot], noise: Noise | None) -> Self:
        """The baseline is the earliest that a later one matches, so that one stray photograph spoils nothing."""
        ordered = _by_date(list(shots))
        check_count(len(ordered))
        readable = [place for place, shot in enumerate(ordered) if shot.analysis.vcdr is not None]

        @cache
        def compared(one: int, other: int) -> Comparison:
            return compare(ordered[min(one, other)].visit, ordered[max(one, other)].visit, noise)

        places = range(len(ordered))
        followed = (one for one in readable if any(compared(one, later).same_eye for later in places[one + 1 :]))
        first = next(followed, readable[0] if readable else 0)
        steps = [Step(one + 1, ordered[one], None if one == first else compared(first, one)) for one in places]
        return cls(steps, steps[first])

    @property
    def followed(self) -> list[Step]:
        """The later visits that match the baseline."""
        return [step for step in self.steps if step.comparison and step.comparison.same_eye]

    def picture(self, step: Step) -> Pixels:
        """Of the baseline or a followed visit: its disc on the baseline's axes, and in the baseline's light.

        Otherwise a flicker would show the exposure changing, and hide what moved.
        """
        pixels = self._laid(step)
        (mean, spread), (wanted_mean, wanted_spread) = (
            np.reshape(cv2.meanStdDev(each[DISC_ITSELF]), (2, 3)) for each in (pixels, self._laid(self.baseline))
        )
        levels = wanted_mean + (np.arange(256)[:, None, None] - mean) * (wanted_spread + 1) / (spread + 1)
        matched = cv2.LUT(pixels, levels.clip(0, 255).round().astype(np.uint8))
        return np.where(pixels.max(axis=2, keepdims=True) > roi.LIT_ABOVE, matched, pixels)

    def outlines(self, step: Step) -> list[Outline]:
        """The disc and the cup, on `picture`."""
        found = step.shot.analysis.measured
        return [outline.mapped(inverted(self._onto(step))) for outline in (found.disc, found.cup) if outline]

    def _laid(self, step: Step) -> Pixels:
        onto_kept = then(self._onto(step), inverted(step.shot.box.from_grid(KEPT_SIDE, KEPT_SIDE)))
        return roi.resample(step.shot.kept, onto_kept, SIDE, SIDE)

    def _onto(self, step: Step) -> Floats:
        """From the picture's pixels to the photograph's."""
        alignment = step.comparison.alignment if step.comparison else None
        return then(self._from_picture, inverted(alignment.to_first)) if alignment else self._from_picture

    @cached_property
    def _from_picture(self) -> Floats:
        return roi.around(self.baseline.shot.box, SHOWN_DIAMETERS / KEPT_DIAMETERS).from_grid(SIDE, SIDE)


def _by_date(shots: list[Shot]) -> list[Shot]:
    """One without a date keeps the place in which it was given."""
    dated = iter(sorted((shot for shot in shots if shot.date), key=attrgetter("date")))
    return [next(dated) if shot.date else shot for shot in shots]
