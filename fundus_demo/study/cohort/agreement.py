"""How a study's readings agree with its graders'."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Floats
from fundus_demo.files.sheets import typed
from fundus_demo.files.sheets.names import Directory
from fundus_demo.files.sheets.reading import Sheet, letters
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.study.cohort.calibration import GradersLine
from fundus_demo.study.entries import Entry

Z_95 = 1.96
MIN_PAIRS = 3
NUMBERED_GRADES = re.compile(r"(?!.*(hcdr|area|horizontal))([a-z]*\d+v?cdr|v?cdr[a-z]*\d+)")


class Figures(NamedTuple):
    """A bias is ours less theirs. The ICC is of absolute agreement between single readings: two-way, or ICC(2,1)."""

    n: int
    bias: float
    limits: tuple[float, float]
    icc: float | None
    mean_absolute_difference: float

    @classmethod
    def of(cls, ours: Floats, theirs: Floats) -> Self:
        differences, count = ours - theirs, len(ours)
        bias, spread = differences.mean(), differences.std(ddof=1)
        between, error, raters = (ours + theirs).var(ddof=1) / 2, spread**2 / 2, count * bias**2 / 2
        total = between + error + 2 * (raters - error) / count
        icc = RATIO.stored((between - error) / total) if total > 1e-12 else None
        limits = RATIO.stored(bias - Z_95 * spread), RATIO.stored(bias + Z_95 * spread)
        return cls(count, RATIO.stored(bias), limits, icc, RATIO.stored(np.abs(differences).mean()))


@dataclass(frozen=True)
class Agreement:
    """The photographs that both the study and the graders read, and a count of the graded ones that are left out.

    Example:
        >>> Agreement.of(study.entries(), Path("graders.csv")).figures.bias
    """

    captures: list[Entry]
    theirs: Floats
    left_out: Counter[str]
    graders: list[str]

    @classmethod
    def of(cls, entries: list[Entry], path: Path) -> Self:
        """Several grades of one photograph, in columns or in rows, are averaged."""
        sheet = Sheet.read(path)
        numbered = [
            place for place, heading in enumerate(sheet.headings) if NUMBERED_GRADES.fullmatch(letters(heading))
        ]
        single = sheet.column(("vcdr", "cdr", "verticalcdr"))
        columns = numbered if single is None else [single]
        if not columns:
            raise FundusError(
                f"{path} has no column headed `vcdr`, or `vcdr_1`, `vcdr_2` and so on for several graders."
            )
        by_name = {entry.name: entry for entry in entries}
        directory, grades, left_out = (
            Directory({name: Path(name) for name in by_name}),
            defaultdict[str, list[float]](list),
            Counter[str](),
        )
        written: dict[str, str] = {}
        for name, *given in zip(
            sheet.files(), *(sheet.values(place, typed.ratio_from) for place in columns), strict=True
        ):
            found, values = directory.find(name), [value for value in given if value is not None]
            if found and typed.plain(written.setdefault(found, name)) != typed.plain(name):
                raise FundusError(f"In {path}, both {written[found]} and {name} could be the study's {found}.")
            if found and values:
                grades[found] += values
            else:
                left_out["not_in_the_study" if values else "not_graded"] += 1
        captures = [by_name[name] for name in grades if by_name[name].usable]
        for entry in (by_name[name] for name in grades if not by_name[name].usable):
            left_out["rejected" if entry.decision == "rejected" else entry.status] += 1
        if len(captures) < MIN_PAIRS:
            raise FundusError(
                f"Only {len(captures)} of the files in {path} have both a grade and a reading; it takes {MIN_PAIRS}."
                f" The study's files have names such as {next(iter(by_name), 'none')}."
            )
        theirs = np.array([np.mean(grades[capture.name]) for capture in captures])
        return cls(captures, theirs, left_out, [sheet.headings[place] for place in columns])

    @property
    def ours(self) -> Floats:
        return np.array([capture.vcdr for capture in self.captures])

    @property
    def figures(self) -> Figures:
        return Figures.of(self.ours, self.theirs)

    def calibration(self) -> GradersLine | None:
        """Of the readings that are the models' own."""
        own = np.array([not capture.corrected for capture in self.captures])
        captures = [capture for capture, is_own in zip(self.captures, own, strict=True) if is_own]
        keys = [str(capture.key) for capture in captures]
        people = [capture.person or key for capture, key in zip(captures, keys, strict=True)]
        return GradersLine.fitted(keys, people, self.ours[own], self.theirs[own])

    def report(self) -> dict[str, Any]:
        """What agreement.json holds."""
        corrected = sum(bool(capture.corrected) for capture in self.captures)
        report = self.figures._asdict() | {"graders": self.graders, "corrected": corrected, "left_out": self.left_out}
        models = np.array([capture.vcdr_model for capture in self.captures], float)
        if corrected and (read := ~np.isnan(models)).sum() >= MIN_PAIRS:
            report["models_alone"] = Figures.of(models[read], self.theirs[read])._asdict()
        if calibration := self.calibration():
            held_out = np.array([calibration.applied(capture) for capture in self.captures])
            line = dict(zip(("intercept", "slope"), map(RATIO.stored, calibration.line), strict=True))
            report["calibration"] = line | {"cross_validated": Figures.of(held_out, self.theirs)._asdict()}
        return report
