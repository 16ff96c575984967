"""percentiles.csv: how the vCDR and its asymmetry are distributed, in the whole study and in groups."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Floats
from fundus_demo.files.sheets.typed import is_blank
from fundus_demo.present.wording import MARKED_DIFFERENCE
from fundus_demo.study.cohort.agreement import LARGE
from fundus_demo.study.cohort.estimates import Estimate, Marks, Numbers, numbers_for, percentile, share
from fundus_demo.study.cohort.people import People
from fundus_demo.study.entries import Entry, sheets_own

# Columns of ours that readings can be grouped by, beside the sheet's own.
OURS = ("disc_size", "eye", "visit")
# Unless the user chooses, the groups are by the first few of the sheet's columns that have only a few values.
FEW_COLUMNS, FEW_VALUES, MOST_GROUPS = 6, 8, 200
NO_VALUE, MIXED = "(no value)", "(eyes differ)"


class Spread(NamedTuple):
    """A row of percentiles.csv. `by` is empty for the whole study, and `readings` "all" or "without_unreviewed"."""

    measure: str
    by: str
    group: str
    readings: str
    n: int
    people: int
    mean: float
    sd: float | None
    p2_5: float
    p25: float
    median: float
    p75: float
    p97_5: Estimate
    p99_5: Estimate
    threshold: float
    share: Estimate


@dataclass(frozen=True)
class Sample:
    """One measure at every visit. Of each `subject`, an eye or a person, only the first in a group counts.

    `sources` are the places, among the readings, of the two that each value comes from. They may be the same.
    """

    measure: str
    values: Floats
    subjects: Numbers
    sources: Numbers

    def first(self, within: Marks | bool = True) -> Numbers:
        places = np.flatnonzero(within & ~np.isnan(self.values))
        return places[np.unique(self.subjects[places], return_index=True)[1]]


class Distribution:
    """Of each eye's reading, or of each picture's where no eye of a known person has one.

    Args:
        by: Columns to group by. "age" cuts numbers at their quartiles, and "age:50,60" at those values.
    """

    def __init__(self, entries: list[Entry], people: People, by: list[str] | None = None) -> None:
        self.readings, pairs = list[Entry](), []
        for visit in people.values():
            if read := [each for each in visit.eyes.values() if each.usable]:
                pairs.append((len(self.readings), len(self.readings) + len(read) - 1, visit.asymmetry is not None))
                self.readings += read
        self.of_eyes = bool(pairs)
        if not pairs:
            self.readings = list({entry.key: entry for entry in entries if entry.usable}.values())
        self._pairs = np.array(pairs, np.intp).reshape(-1, 3).T
        self.people = numbers_for(entry.facts.person or entry.key for entry in self.readings)
        self.unreviewed = np.array([entry.fate == "review" for entry in self.readings], bool)
        self.headings = sheets_own(entries)
        self._by = by

    def column(self, name: str) -> Floats:
        return np.array([getattr(entry, name) for entry in self.readings], float)

    @cached_property
    def samples(self) -> list[Sample]:
        vcdr, places, (one, other, paired) = self.column("vcdr"), np.arange(len(self.readings)), self._pairs
        eyes = 2 * self.people + np.array([each.eye == "left" for each in self.readings]) if self.of_eyes else places
        of_an_eye, of_a_person = (eyes, np.array([places, places])), (self.people[one], self._pairs[:2])
        return [
            Sample("vcdr", vcdr, *of_an_eye),
            Sample("vcdr_calibrated", self.column("vcdr_calibrated"), *of_an_eye),
            Sample("vcdr_worse", np.maximum(vcdr[one], vcdr[other]), *of_a_person),
            Sample("asymmetry", np.where(paired, abs(vcdr[one] - vcdr[other]).round(4), np.nan), *of_a_person),
        ]

    @cached_property
    def spreads(self) -> list[Spread]:
        found = [spread for sample in self.samples for spread in self._spreads(sample, sample.first())]
        for by in self._by if self._by is not None else self._by_default():
            if (heading := self._heading(by)) not in (*OURS, *self.headings):
                continue  # the sheet no longer has it
            names, groups = self._groups(by)
            for sample in self.samples if names != [NO_VALUE] else ():
                one, other = groups[sample.sources]
                own = np.where(one == other, one, len(names))
                if heading in ("disc_size", "eye") and sample.measure in ("vcdr_worse", "asymmetry"):
                    continue
                for number, name in enumerate([*names, MIXED]):
                    found += self._spreads(sample, sample.first(own == number), heading, name)
        return found

    def check(self, by: str) -> None:
        if (heading := self._heading(by)) not in (*OURS, *self.headings):
            raise FundusError(f"There is no column {heading!r} to group by, only {', '.join([*OURS, *self.headings])}.")
        if (count := len(self._groups(by)[0])) > MOST_GROUPS:
            raise FundusError(f"{heading} has {count:,} different values, and there can be {MOST_GROUPS} groups.")

    def _spreads(self, sample: Sample, chosen: Numbers, by: str = "", group: str = "") -> Iterator[Spread]:
        chosen = chosen[np.argsort(sample.values[chosen], kind="stable")]
        reviewed = chosen[~self.unreviewed[sample.sources[:, chosen]].any(0)]
        threshold = MARKED_DIFFERENCE if sample.measure == "asymmetry" else LARGE
        for readings, places in {"all": chosen, "without_unreviewed": reviewed}.items():
            if len(values := sample.values[places]):
                people = np.unique(self.people[sample.sources[0, places]], return_inverse=True)[1]
                p2_5, p25, median, p75 = np.percentile(values, (2.5, 25, 50, 75)).tolist()
                who = sample.measure, by, group, readings, len(values), int(people.max()) + 1
                sd = float(values.std(ddof=1)) if len(values) > 1 else None
                upper = percentile(values, people, 97.5), percentile(values, people, 99.5)
                large = share(values >= threshold, people)
                yield Spread(*who, float(values.mean()), sd, p2_5, p25, median, p75, *upper, threshold, large)

    def _by_default(self) -> list[str]:
        few = (each for each in ("visit", *self.headings) if 1 < len(set(self._cells(each)) - {""}) <= FEW_VALUES)
        return ["disc_size", *islice(few, FEW_COLUMNS)]

    def _heading(self, by: str) -> str:
        return by if by in self.headings else by.rpartition(":")[0] or by

    def _cells(self, heading: str) -> list[str]:
        if heading in OURS:
            return [str(getattr(entry, heading) or "") for entry in self.readings]
        return [entry.facts.others.get(heading, "") for entry in self.readings]

    def _groups(self, by: str) -> tuple[list[str], Numbers]:
        """The groups' names, and each reading's place among them. A cell that is no number is a group by itself."""
        cells, given = self._cells(heading := self._heading(by)), by.removeprefix(heading)[1:]
        numbers = {cell: number for cell in set(cells) if (number := _number(cell)) is not None}
        cuts = sorted({cut for cut in map(_number, given.split(",")) if cut is not None})
        if given and len(cuts) != len(given.split(",")):
            raise FundusError(f"Give the places to cut {heading} as different numbers, such as {heading}:50,60,70.")
        if not cuts and len(numbers) > (0 if heading == "disc_size" else FEW_VALUES):
            quartiles = np.percentile([numbers[cell] for cell in cells if cell in numbers], (25, 50, 75))
            cuts = sorted({float(f"{cut:.3g}") for cut in quartiles})
        ranked: dict[str, tuple[float, str]] = {cell: (number, cell) for cell, number in numbers.items()}
        if cuts:
            bands = [
                f"under {cuts[0]:g}",
                *(f"{a:g} to under {b:g}" for a, b in pairwise(cuts)),
                f"{cuts[-1]:g} or more",
            ]
            places = np.searchsorted(cuts, list(numbers.values()), "right").tolist()
            ranked = {cell: (place, bands[place]) for cell, place in zip(numbers, places, strict=True)}
        ranked |= {cell: (math.inf, NO_VALUE if is_blank(cell) else cell) for cell in set(cells) - set(ranked)}
        order = {group: place for place, group in enumerate(sorted(set(ranked.values()), key=_missing_last))}
        return [name for _, name in order], np.array([order[ranked[cell]] for cell in cells], np.intp)


def _missing_last(group: tuple[float, str]) -> tuple[bool, float, str]:
    return group[1] == NO_VALUE, *group


def _number(cell: str) -> float | None:
    with suppress(ValueError):
        return number if math.isfinite(number := float(cell.replace(",", "."))) else None
    return None
