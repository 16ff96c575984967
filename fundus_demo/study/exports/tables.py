"""results.csv, eyes.csv, people.csv and percentiles.csv."""

from collections.abc import Callable
from dataclasses import fields
from itertools import starmap
from operator import attrgetter

from fundus_demo.files.sheets.writing import csv_bytes
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.study.cohort.distribution import Spread
from fundus_demo.study.cohort.estimates import Estimate
from fundus_demo.study.cohort.eyes import EyeVisit, Sitting
from fundus_demo.study.cohort.people import PersonVisit, Sides
from fundus_demo.study.cohort.whole import Cohort
from fundus_demo.study.entries import (
    CALIBRATED,
    FACT_COLUMNS,
    PERSON_COLUMNS,
    RESULT_COLUMNS,
    Entry,
    own_heading,
    sheets_own,
)

OF_THE_CAPTURE = tuple(name for name in RESULT_COLUMNS if name != "eye")
OF_THE_VISIT = tuple(each.name for each in fields(EyeVisit)[2:])
EYE_COLUMNS = (*Sitting._fields, "file", "captures", *OF_THE_CAPTURE, *OF_THE_VISIT)
# All that eyes.csv gives of a capture that cannot be used.
WHY_NOT = ("status", "reason", "flags", "decision", "decided_at", "facts")


def results_table(entries: list[Entry]) -> bytes:
    known = [name for name in FACT_COLUMNS if any(map(attrgetter(name), entries))]
    cells = attrgetter("name", *RESULT_COLUMNS, *known)
    further, further_cells = _further(entries)
    rows = ((*cells(entry), *further_cells(entry)) for entry in entries)
    return csv_bytes(["file", *RESULT_COLUMNS, *known, *further], rows)


def eyes_table(cohort: Cohort) -> bytes | None:
    further, further_cells = _further(cohort.entries)
    of_capture, of_visit = attrgetter(*OF_THE_CAPTURE), attrgetter(*OF_THE_VISIT)

    def row(sitting: Sitting, visit: EyeVisit) -> tuple[object, ...]:
        best = visit.best
        shown = best if best.usable else Entry(**{name: getattr(best, name) for name in WHY_NOT})
        return *sitting, best.name, len(visit.captures), *of_capture(shown), *of_visit(visit), *further_cells(shown)

    rows = starmap(row, cohort.eyes.items())
    return csv_bytes([*EYE_COLUMNS, *further], rows) if cohort.eyes else None


def people_table(cohort: Cohort) -> bytes | None:
    """A column of the sheet has the one value that a visit's rows give. If they ever differ, each eye's follows."""
    visits = cohort.people.values()
    further: dict[str, list[object]] = {}
    for heading in (headings := sheets_own(cohort.entries)):
        said = [{capture.facts.others.get(heading, "") for capture in visit.captures} for visit in visits]
        further[heading] = [max(cells) if len(cells - {""}) == 1 else None for cells in said]
        for side in ("right", "left") if any(len(cells) > 1 for cells in said) else ():
            own = [visit.eyes[side].facts.others.get(heading) if side in visit.eyes else None for visit in visits]
            further[own_heading(f"{heading}_{side}", {*headings, *further})] = [*own]
    if cohort.line:
        for side, *cells in zip(Sides._fields, *(visit.sides(CALIBRATED[0]) for visit in visits), strict=True):
            further[own_heading(f"{CALIBRATED[0]}_{side}", further)] = cells

    def row(who: tuple[str, ...], visit: PersonVisit, *cells: object) -> tuple[object, ...]:
        return *who, *visit.sides("vcdr"), visit.asymmetry, visit.sides("disc_size").mean, visit.checks, *cells

    rows = map(row, cohort.people, visits, *further.values(), strict=True)
    return csv_bytes([*FACT_COLUMNS, *PERSON_COLUMNS, *further], rows) if visits else None


def percentiles_table(cohort: Cohort) -> bytes | None:
    ends = {name: ("", "_low", "_high") for name, kind in Spread.__annotations__.items() if kind is Estimate}
    rows = [
        [RATIO.stored(part) if isinstance(part, float) else part for cell in spread for part in _parts(cell)]
        for spread in cohort.distribution.spreads
    ]
    return csv_bytes([name + end for name in Spread._fields for end in ends.get(name, [""])], rows) if rows else None


def _parts(cell: object) -> tuple[object, ...]:
    return cell if isinstance(cell, Estimate) else (cell,)


def _further(entries: list[Entry]) -> tuple[list[str], Callable[[Entry], list[object]]]:
    """The sheet's own columns and the calibrated ones, if there are any, and what gives an entry's cells of them."""
    others, calibrated = sheets_own(entries), attrgetter(*CALIBRATED)
    if all(entry.vcdr_calibrated is None for entry in entries):
        return others, lambda entry: [*map(entry.facts.others.get, others)]
    return [*others, *CALIBRATED], lambda entry: [*map(entry.facts.others.get, others), *calibrated(entry)]
