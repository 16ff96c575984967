"""results.csv and eyes.csv."""

from collections.abc import Callable
from dataclasses import fields
from operator import attrgetter

from fundus_demo.files.sheets.writing import csv_bytes
from fundus_demo.study.cohort.eyes import Eyes, EyeVisit, Sitting
from fundus_demo.study.entries import FACT_COLUMNS, RESULT_COLUMNS, Entry

CALIBRATED = "vcdr_calibrated"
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


def eyes_table(entries: list[Entry], eyes: Eyes) -> bytes:
    further, further_cells = _further(entries)
    of_capture, of_visit = attrgetter(*OF_THE_CAPTURE), attrgetter(*OF_THE_VISIT)

    def row(sitting: Sitting, visit: EyeVisit) -> tuple[object, ...]:
        best = visit.best
        shown = best if best.usable else Entry(**{name: getattr(best, name) for name in WHY_NOT})
        return *sitting, best.name, len(visit.captures), *of_capture(shown), *of_visit(visit), *further_cells(shown)

    return csv_bytes([*EYE_COLUMNS, *further], map(row, eyes, eyes.values()))


def _further(entries: list[Entry]) -> tuple[list[str], Callable[[Entry], list[object]]]:
    """The sheet's own columns and the calibrated one, if there are any, and what gives an entry's cells of them."""
    others = list({name: None for entry in entries for name in entry.facts.others})
    if all(entry.vcdr_calibrated is None for entry in entries):
        return others, lambda entry: [*map(entry.facts.others.get, others)]
    return [*others, CALIBRATED], lambda entry: [*map(entry.facts.others.get, others), entry.vcdr_calibrated]
