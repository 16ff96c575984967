"""The visits of one eye in order of time, each laid on the first and compared with it."""

import datetime
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from operator import attrgetter
from typing import Self

import cv2
import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Floats, Outline, Pixels
from fundus_demo.models import roi
from fundus_demo.pipeline.alignment import inverted
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.canvas import NOTHING_KEPT, SIDE, UNMOVED, Canvas, Kept
from fundus_demo.pipeline.comparison import Comparison, Visit, compare
from fundus_demo.pipeline.history import Barred, Capture, Finding, History, Verdict, follow, merit, years_of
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

    `date` is ISO text, since a study may know only the year or the month. `occasion` is its name for the visit.
    """

    name: str
    date: str | None
    visit: Visit
    kept: Kept
    occasion: str | None = None

    @classmethod
    def of(cls, name: str, date: datetime.date | str | None, pixels: Pixels, analysis: Analysis) -> Self:
        """`pixels` are those that the outlines lie on, so already turned."""
        kept = Kept.of(pixels, analysis.measured.disc, KEPT_DIAMETERS, KEPT_SIDE)
        return cls(name, str(date) if date else None, Visit.of(pixels, analysis), kept)

    @classmethod
    def unseen(cls, name: str, date: str | None, analysis: Analysis) -> Self:
        """One that is left out, and so is only named. If it has a reading, `Series.of` calls it rejected."""
        return cls(name, date, Visit(analysis, None), NOTHING_KEPT)

    @property
    def analysis(self) -> Analysis:
        return self.visit.analysis

    @property
    def barred(self) -> Barred | None:
        return "no_reading" if not self.analysis.measures else None if self.visit.patch else "rejected"

    @property
    def picture(self) -> bytes | None:
        """The same for copies of one photograph, whoever has corrected which. None without a reading."""
        disc = self.analysis.combined.disc or self.analysis.measured.disc
        return disc.points.tobytes() if disc and self.analysis.measures else None


@dataclass(frozen=True, eq=False)
class Step:
    """A shot at its place in the series, counted from 1. Only a visit that is followed has a `comparison`."""

    number: int
    shot: Shot
    finding: Finding
    comparison: Comparison | None

    @property
    def label(self) -> str:
        """Never a user's own text."""
        return self.shot.date or f"Visit {self.number}"

    @property
    def to_baseline(self) -> Floats:
        return self.comparison.alignment.to_first if self.comparison and self.comparison.alignment else UNMOVED


@dataclass(frozen=True, eq=False)
class Series:
    """Every photograph of an eye, with its story and its pictures.

    `needs_order` is set where neither dates nor the user said which came first, so that a change has no direction.

    Example:
        >>> series = Series.of([Shot.of("2021.jpg", date, pixels, analysis), ...], analyzer.release.config.noise)
        >>> series.verdict, [(step.label, step.finding.change) for step in series.followed]
    """

    steps: list[Step]
    needs_order: bool = False

    @classmethod
    def of(cls, shots: Iterable[Shot], noise: Noise | None, ordered: bool = False) -> Self:
        """Dated shots go by their dates, and one date is one visit. `ordered` vouches for the others' order."""
        given = list(shots)
        # One date on every photograph is that of a scan or an export, and says nothing of the visits.
        differ = len({shot.date for shot in given if not shot.barred}) > 1
        days = [shot.date if differ else None for shot in given]
        best_first = sorted((shot for shot, day in zip(given, days, strict=True) if day), key=_merit, reverse=True)
        dated = iter(sorted(best_first, key=attrgetter("date")))
        placed = [next(dated) if day else shot for shot, day in zip(given, days, strict=True)]
        captures = [
            Capture((day and shot.date) or place, shot.picture, years_of(day and shot.date), shot.barred)
            for place, (shot, day) in enumerate(zip(placed, days, strict=True))
        ]
        compared = cache(lambda earlier, later: compare(placed[earlier].visit, placed[later].visit, noise))
        history = follow(captures, lambda *pair: compared(*pair).plain, noise)
        unsure = any(not (day or found.left_out) for day, found in zip(days, history.steps, strict=True))
        return replace(cls.along(placed, history, compared), needs_order=unsure and not ordered)

    @classmethod
    def along(cls, shots: list[Shot], history: History, compared: Callable[[int, int], Comparison]) -> Self:
        """Of a story that is already told."""
        first = next((place for place, found in enumerate(history.steps) if found.is_baseline), 0)
        told = enumerate(zip(shots, history.steps, strict=True))
        return cls([Step(at + 1, *one, None if one[1].change is None else compared(first, at)) for at, one in told])

    @property
    def baseline(self) -> Step:
        """The first photograph stands in if none has a reading."""
        return next((step for step in self.steps if step.finding.is_baseline), self.steps[0])

    @property
    def followed(self) -> list[Step]:
        """The later visits that count."""
        return [step for step in self.steps if step.comparison]

    @property
    def latest(self) -> Step | None:
        return self.followed[-1] if self.followed else None

    @property
    def verdict(self) -> Verdict | None:
        """The eye's. A change without an order is "unclear"."""
        if self.needs_order and any(step.finding.changed for step in self.steps):
            return "unclear"
        return self.latest.finding.verdict if self.latest else None

    def picture(self, step: Step) -> Pixels:
        """Of the baseline or a followed visit: its disc on the baseline's axes, and in the baseline's light.

        Otherwise a flicker would show the exposure changing, and hide what moved.
        """
        first = self._baseline_canvas
        pixels = step.shot.kept.canvas(first.box, inverted(step.to_baseline)).pixels
        (mean, spread), (wanted_mean, wanted_spread) = (
            np.reshape(cv2.meanStdDev(each[DISC_ITSELF]), (2, 3)) for each in (pixels, first.pixels)
        )
        levels = wanted_mean + (np.arange(256)[:, None, None] - mean) * (wanted_spread + 1) / (spread + 1)
        matched = cv2.LUT(pixels, levels.clip(0, 255).round().astype(np.uint8))
        return np.where(pixels.max(axis=2, keepdims=True) > roi.LIT_ABOVE, matched, pixels)

    def outlines(self, step: Step) -> list[Outline]:
        """The disc and the cup, on `picture`."""
        found, place = step.shot.analysis.measured, self._baseline_canvas.place
        return [place(outline.mapped(step.to_baseline)) for outline in (found.disc, found.cup) if outline]

    @cached_property
    def _baseline_canvas(self) -> Canvas:
        kept = self.baseline.shot.kept
        return kept.canvas(roi.around(kept.box, SHOWN_DIAMETERS / KEPT_DIAMETERS))


def _merit(shot: Shot) -> tuple[bool, bool, float]:
    analysis = shot.analysis
    return merit(bool(analysis.correction), (flag.code for flag in analysis.flags), analysis.quality)
