"""A straight line from the models' readings to a study's own graders, and the column that it gives."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.release.config import checksum
from fundus_demo.study.entries import Entry, Query
from fundus_demo.study.study import Study

FOLDS = 10
MIN_PEOPLE = 20


@dataclass(frozen=True)
class GradersLine:
    """Each line is an intercept and a slope. A graded picture goes by the line that was fitted without its person."""

    line: tuple[float, float]
    fold_lines: list[tuple[float, float]]
    fold_of: dict[str, int]

    @classmethod
    def fitted(cls, keys: Sequence[str], people: Sequence[str], ours: Floats, theirs: Floats) -> Self | None:
        """None where there are too few people to tell whether it helps."""
        shuffled = sorted(set(people), key=lambda person: checksum(person.encode(errors="replace")))
        if len(shuffled) < MIN_PEOPLE:
            return None
        fold_of = {person: place % FOLDS for place, person in enumerate(shuffled)}
        folds = np.array([fold_of[person] for person in people])
        lines = [_line(ours[folds != fold], theirs[folds != fold]) for fold in range(FOLDS)]
        return cls(_line(ours, theirs), lines, dict(zip(keys, folds.tolist(), strict=True)))

    def applied(self, entry: Entry) -> float | None:
        """A person's own outlines need none."""
        if entry.vcdr is None or entry.corrected:
            return entry.vcdr
        intercept, slope = self.fold_lines[self.fold_of[entry.key]] if entry.key in self.fold_of else self.line
        return RATIO.stored(min(max(intercept + slope * entry.vcdr, 0), 1))


def use_line(study: Study, line: GradersLine | None) -> None:
    study.database.note("calibration", json.dumps(asdict(line)) if line else "")


def calibrated_entries(study: Study, group: str | None = None) -> list[Entry]:
    """In their sheet's order, or as they were added. They have `vcdr_calibrated` if the study uses a line."""
    entries = study.entries(Query(order="added", group=group))
    with study.reading() as rows:
        places = {name: place for place, name in enumerate(rows.sheets())}
    entries.sort(key=lambda entry: places.get(entry.name, len(places)))
    if stored := study.database.about("calibration"):
        line = GradersLine(**json.loads(stored))
        for entry in entries:
            entry.vcdr_calibrated = line.applied(entry)
    return entries


def _line(ours: Floats, theirs: Floats) -> tuple[float, float]:
    # Fitted to the differences, so that readings which do not vary give a plain shift.
    (slope,), *_ = np.linalg.lstsq((ours - ours.mean())[:, None].round(12), theirs - ours, rcond=None)
    return float(theirs.mean() - (1 + slope) * ours.mean()), float(1 + slope)
