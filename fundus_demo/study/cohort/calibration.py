"""A straight line from the models' readings to a study's own graders, and the columns that it gives."""

import json
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.release.config import checksum
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.database import CALIBRATION
from fundus_demo.study.study import Study
from fundus_demo.trust.interval import COVERAGE

FOLDS = 10
MIN_PEOPLE = 20


@dataclass(frozen=True)
class GradersLine:
    """Each line is an intercept and a slope. A graded picture goes by the line that was fitted without its person.

    A calibrated reading's interval is centred on it, and is `widening` times as wide as the models' own.
    """

    line: tuple[float, float]
    fold_lines: list[tuple[float, float]]
    fold_of: dict[str, int]
    widening: float | None = None

    @classmethod
    def used_by(cls, study: Study) -> Self | None:
        return cls(**json.loads(stored)) if (stored := study.database.about(CALIBRATION)) else None

    @classmethod
    def fitted(cls, captures: list[Entry], theirs: Floats) -> Self | None:
        """To the readings that are the models' own. None where there are too few people to tell whether it helps."""
        theirs = theirs[[not capture.corrected for capture in captures]]
        captures = [capture for capture in captures if not capture.corrected]
        people = [capture.person or str(capture.key) for capture in captures]
        shuffled = sorted(set(people), key=lambda person: checksum(person.encode()))
        if len(shuffled) < MIN_PEOPLE:
            return None
        fold_of = {person: place % FOLDS for place, person in enumerate(shuffled)}
        ours, folds = np.array([capture.vcdr for capture in captures]), np.array([fold_of[each] for each in people])
        lines = [_line(ours[folds != fold], theirs[folds != fold]) for fold in range(FOLDS)]
        keys = (str(capture.key) for capture in captures)
        fitted = cls(_line(ours, theirs), lines, dict(zip(keys, folds.tolist(), strict=True)))
        misses = np.sort(abs(fitted.applied(captures)[0] - theirs) / _half_widths(captures))
        rank = int(np.ceil(COVERAGE * (np.isfinite(misses).sum() + 1)))  # as conformal prediction takes it
        return replace(fitted, widening=float(misses[rank - 1])) if np.isfinite(misses[rank - 1 :]).any() else fitted

    def applied(self, entries: list[Entry]) -> Floats:
        """The readings and their intervals' two ends, with NaN for none. A person's own outlines need no line."""
        lines = np.array([*self.fold_lines, self.line, (0, 1)])
        intercept, slope = lines[[-1 if each.corrected else self.fold_of.get(each.key or "", -2) for each in entries]].T
        values = (intercept + slope * np.array([entry.vcdr for entry in entries], float)).clip(0, 1)
        reach = _half_widths(entries) * (np.nan if self.widening is None else self.widening)
        return np.array([values, values - reach, values + reach]).clip(0, 1).round(RATIO.stored_decimals)

    def add_columns(self, entries: list[Entry]) -> None:
        values = self.applied(entries).T
        for entry, three in zip(entries, np.where(np.isnan(values), np.array(None), values).tolist(), strict=True):
            entry.vcdr_calibrated, entry.vcdr_calibrated_low, entry.vcdr_calibrated_high = three


def use_line(study: Study, line: GradersLine | None) -> None:
    study.database.note(CALIBRATION, json.dumps(asdict(line)) if line else "")


def _half_widths(entries: list[Entry]) -> Floats:
    return np.ptp(np.array([(entry.vcdr_low, entry.vcdr_high) for entry in entries], float).reshape(-1, 2), 1) / 2


def _line(ours: Floats, theirs: Floats) -> tuple[float, float]:
    # Fitted to the differences, so that readings which do not vary give a plain shift.
    (slope,), *_ = np.linalg.lstsq((ours - ours.mean())[:, None].round(12), theirs - ours, rcond=None)
    return float(theirs.mean() - (1 + slope) * ours.mean()), float(1 + slope)
