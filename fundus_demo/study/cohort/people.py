"""people.csv: a row for each person and visit."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from fundus_demo.pipeline.columns import RATIO
from fundus_demo.study.cohort.comparisons import times_of
from fundus_demo.study.cohort.eyes import Eyes
from fundus_demo.study.entries import Entry


class Sides(NamedTuple):
    """The mean and the worse, which is the larger, are of the eyes that have a value."""

    right: float | None
    left: float | None
    mean: float | None
    worse: float | None

    @classmethod
    def of(cls, right: float | None, left: float | None) -> Sides:
        if right is None or left is None:
            return cls(right, left, only := left if right is None else right, only)
        return cls(right, left, RATIO.stored((right + left) / 2), max(right, left))


@dataclass(slots=True)
class PersonVisit:
    """`eyes` has the capture that eyes.csv uses for each side, whether or not it has a reading."""

    captures: list[Entry] = field(default_factory=list)
    eyes: dict[str, Entry] = field(default_factory=dict)
    asymmetry: float | None = None
    checks: tuple[str, ...] = ()

    def sides(self, measure: str) -> Sides:
        right, left = self.eyes.get("right"), self.eyes.get("left")
        return Sides.of(
            getattr(right, measure) if right and right.usable else None,
            getattr(left, measure) if left and left.usable else None,
        )


People = dict[tuple[str, str, str], PersonVisit]


def people_of(entries: list[Entry], eyes: Eyes) -> People:
    """By person, date and visit. A person's visits are in order of time where that is known, and else as listed."""
    found = defaultdict[str, dict[tuple[str, str], PersonVisit]](lambda: defaultdict(PersonVisit))
    for entry in entries:
        if person := entry.person:
            found[person][entry.date or "", entry.visit or ""].captures.append(entry)
    for (person, eye, date, label), row in eyes.items():
        visit = found[person][date, label]
        visit.eyes[eye], visit.asymmetry = row.best, row.asymmetry and abs(row.asymmetry)
        if row.checks:
            visit.checks = tuple(dict.fromkeys(visit.checks + row.checks))
    return {(person, *each): found[person][each] for person in sorted(found) for each in _in_order(found[person])}


def _in_order(visits: dict[tuple[str, str], PersonVisit]) -> list[tuple[str, str]]:
    if len(visits) == 1 or all(date for date, _ in visits):
        return sorted(visits)
    captures = [capture for visit in visits.values() for capture in visit.captures]
    times = {(date or "", label or ""): time for (date, label), time in times_of(captures).items()}
    return sorted(times, key=times.__getitem__) + [each for each in visits if each not in times]
