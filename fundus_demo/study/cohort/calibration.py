"""A straight line from the models' readings to a study's own graders, and the column that it gives."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.release.config import checksum
from fundus_demo.study.columns import Record
from fundus_demo.study.study import Study

FOLDS = 10
MIN_PEOPLE = 20


@dataclass(frozen=True)
class Calibration:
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

    @classmethod
    def stored_in(cls, study: Study) -> Self | None:
        stored = study.database.about("calibration")
        return cls(**json.loads(stored)) if stored else None

    def store(self, study: Study) -> None:
        study.database.note("calibration", json.dumps(asdict(self)))

    @staticmethod
    def remove(study: Study) -> None:
        study.database.note("calibration", "")

    def applied(self, key: str, cells: Record) -> float | None:
        """A person's own outlines need none."""
        if cells.get("vcdr") is None or cells["corrected"]:
            return cells.get("vcdr")
        intercept, slope = self.fold_lines[self.fold_of[key]] if key in self.fold_of else self.line
        return RATIO.stored(min(max(intercept + slope * cells["vcdr"], 0), 1))


def _line(ours: Floats, theirs: Floats) -> tuple[float, float]:
    # Fitted to the differences, so that readings which do not vary give a plain shift.
    (slope,), *_ = np.linalg.lstsq((ours - ours.mean())[:, None].round(12), theirs - ours, rcond=None)
    return float(theirs.mean() - (1 + slope) * ours.mean()), float(1 + slope)
