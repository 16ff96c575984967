"""How a study's readings agree with its graders'. A bias is ours less theirs."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from fundus_demo.core.geometry import Floats
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.study.cohort.calibration import GradersLine
from fundus_demo.study.cohort.estimates import Z_95, Estimate, Numbers, jackknife, numbers_for, share
from fundus_demo.study.cohort.grades import MIN_PAIRS
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.database import GRADING
from fundus_demo.study.study import Study

Report = dict[str, Any]

LARGE = 0.7


@dataclass(frozen=True)
class Agreement:
    """The pictures that have both a reading and a grade. `grades` has a row for each, and NaN for no grade.

    Example:
        >>> Agreement.of(study, study.entries()).report["bias"]
    """

    captures: list[Entry]
    graders: list[str]
    grades: Floats
    left_out: Counter[str]
    line: GradersLine | None

    @classmethod
    def of(cls, study: Study, entries: list[Entry]) -> Self | None:
        """With the grades that `agree` last took, and the readings as they are now. None if there are too few."""
        if not (about := study.database.about(GRADING)):
            return None
        with study.reading() as rows:
            graded = rows.grades()
        graders, left_out = json.loads(about)["graders"], Counter(json.loads(about)["left_out"])
        shown = {entry.key: entry for entry in entries if entry.key in graded}
        left_out.update(entry.fate for entry in shown.values() if not entry.usable)
        left_out.update("not_in_the_study" for key in graded if key not in shown)
        captures = [entry for entry in shown.values() if entry.usable]
        grades = np.array([list(map(graded[str(entry.key)].get, graders)) for entry in captures], float)
        return (
            cls(captures, graders, grades, left_out, GradersLine.used_by(study)) if captures[MIN_PAIRS - 1 :] else None
        )

    @cached_property
    def ours(self) -> Floats:
        return np.array([capture.vcdr for capture in self.captures])

    @cached_property
    def theirs(self) -> Floats:
        return np.nanmean(self.grades, 1)

    def fitted_line(self) -> GradersLine | None:
        return GradersLine.fitted(self.captures, self.theirs)

    @cached_property
    def report(self) -> Report:
        """What agreement.json holds."""
        people = numbers_for(capture.person or capture.key for capture in self.captures)
        models = np.array([capture.vcdr_model for capture in self.captures], float)
        corrected = sum(bool(capture.corrected) for capture in self.captures)
        report = figures(self.ours, self.theirs, people)
        report |= {"graders": self.graders, "corrected": corrected, "left_out": dict(sorted(self.left_out.items()))}
        if corrected and (read := ~np.isnan(models)).sum() >= MIN_PAIRS:
            report["models_alone"] = figures(models[read], self.theirs[read], people[read])
        if line := self.line or self.fitted_line():
            held_out = figures(line.applied(self.captures)[0], self.theirs, people)
            intercept, slope = map(RATIO.stored, line.line)
            report["calibration"] = {"intercept": intercept, "slope": slope, "cross_validated": held_out}
        each = {grader: self._against_the_rest(place, models, people) for place, grader in enumerate(self.graders)}
        return report | {"each_grader": {grader: found for grader, found in each.items() if found}}

    def _against_the_rest(self, place: int, models: Floats, people: Numbers) -> Report | None:
        """One grader, and the models before any correction, against the mean of the others on the same pictures."""
        one, others = self.grades[:, place], np.delete(self.grades, place, 1)
        if (both := ~np.isnan(one + models) & ~np.isnan(others).all(1)).sum() < MIN_PAIRS:
            return None
        one, models, rest, people = one[both], models[both], np.nanmean(others[both], 1), people[both]
        excess = jackknife(lambda _, mean: mean, [abs(models - rest) - abs(one - rest)], people)
        sides = {"grader": figures(one, rest, people), "model": figures(models, rest, people)}
        return sides | _with_intervals({"excess_error": excess})


def figures(ours: Floats, theirs: Floats, people: Numbers) -> Report:
    """The ICC is of absolute agreement between single readings: two-way, or ICC(2,1)."""
    differences, sums = ours - theirs, ours + theirs - (ours + theirs).mean()
    moments = [differences, differences**2]
    fisher = jackknife(
        lambda *means: np.arctanh(_icc(*means).clip(-1 + 1e-9, 1 - 1e-9)), [*moments, sums, sums**2], people
    )
    report = _with_intervals(
        {
            "bias": jackknife(lambda _, bias: bias, [differences], people),
            "lower_limit": jackknife(lambda n, d, dd: d - Z_95 * np.sqrt(_variance(n, d, dd)), moments, people),
            "upper_limit": jackknife(lambda n, d, dd: d + Z_95 * np.sqrt(_variance(n, d, dd)), moments, people),
            "icc": Estimate(*(each and float(np.tanh(each)) for each in fisher)),
            "mean_absolute_difference": jackknife(lambda _, mean: mean, [abs(differences)], people),
        }
    )
    report["limits"] = [report.pop("lower_limit"), report.pop("upper_limit")]
    counts = {"n": len(ours), "people": len(np.unique(people))}
    return counts | report | {"at_0.7": _at_the_line(ours, theirs, people)}


def _variance(count: Floats, mean: Floats, mean_square: Floats) -> Floats:
    return np.maximum(mean_square - mean**2, 0) * count / (count - 1)


def _icc(count: Floats, bias: Floats, squares: Floats, *sums: Floats) -> Floats:
    between, error = _variance(count, *sums) / 2, _variance(count, bias, squares) / 2
    total = between + error + bias**2 - 2 * error / count
    return np.where(total > 1e-12, (between - error) / total, np.nan)


def _at_the_line(ours: Floats, theirs: Floats, people: Numbers) -> Report:
    """Whether the two agree that a vCDR is 0.7 or more. Sensitivity and specificity take theirs for the truth."""

    def kappa(_: Floats, same: Floats, one: Floats, other: Floats) -> Floats:
        return 1 - (1 - same) / (one + other - 2 * one * other)

    we, they = (each.round(RATIO.stored_decimals) >= LARGE for each in (ours, theirs))
    counts = {"both": we & they, "only_ours": we & ~they, "only_theirs": ~we & they, "neither": ~we & ~they}
    found = jackknife(kappa, [each.astype(float) for each in (we == they, we, they)], people)
    estimates = {
        "agreement": share(we == they, people),
        "sensitivity": share(we[they], people[they]),
        "specificity": share(~we[~they], people[~they]),
        # Leaving people out shows no doubt where the two never differ.
        "kappa": Estimate(*(each and min(max(each, -1), 1) for each in found[: 1 if found.low == found.high else 3])),
    }
    return {name: int(marks.sum()) for name, marks in counts.items()} | _with_intervals(estimates)


def _with_intervals(estimates: dict[str, Estimate]) -> Report:
    stored = {name: [each and RATIO.stored(each) for each in estimate] for name, estimate in estimates.items()}
    return {name: each[0] for name, each in stored.items()} | {"intervals": {n: each[1:] for n, each in stored.items()}}
