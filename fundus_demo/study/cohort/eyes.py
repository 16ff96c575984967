"""eyes.csv: a row for each person, eye and visit."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

from fundus_demo.files.sheets.writing import csv_bytes
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.study.cohort.comparisons import verdicts
from fundus_demo.study.cohort.records import Capture, Records
from fundus_demo.study.columns import EYE_COLUMNS, Record
from fundus_demo.study.study import Study
from fundus_demo.trust.flags import MEANINGS

OTHER_EYE = {"left": "right", "right": "left"}
# Users filter on these codes, so none is ever renamed.
CHECKS = {
    "mix_up": "The vessels do not match the first visit's: one of the two shows another eye, or is too poor to tell.",
    "captures_differ": "The vessels of this visit's captures do not all match.",
    "same_picture": "The same picture also stands for another person, eye or visit.",
    "not_compared": "This photograph or the first visit's has moved, so the two could not be compared.",
}
# Doubts that the picture is of this eye, the right way up. `quality` knows nothing of them.
MISPLACED = {code for code, meaning in MEANINGS.items() if meaning.about == "photograph" and meaning.status != "ok"}


class Sitting(NamedTuple):
    person: str
    eye: str
    date: str


@dataclass(frozen=True)
class Eyes:
    """`unplaced` counts the photographs that are in no row, because their person or their eye is not known."""

    captures: dict[Sitting, list[Capture]]
    rows: list[Record]
    unplaced: int

    @classmethod
    def of(cls, study: Study, records: Records) -> Self:
        captures = _by_sitting(records)
        best = {sitting: max(taken, key=_merit) for sitting, taken in captures.items()}
        used = {sitting: capture for sitting, capture in best.items() if capture.usable}
        rows = {sitting: _row(capture, len(captures[sitting]), records) for sitting, capture in best.items()}

        _add_asymmetry(rows, used)
        _add_change(study, rows, used)
        _check_captures(study, rows, used, captures)
        return cls(captures, list(rows.values()), len(records.captures) - sum(map(len, captures.values())))

    def csv(self, records: Records) -> bytes:
        return csv_bytes([*EYE_COLUMNS, *records.further_columns], self.rows)


def visits_of(study: Study, number: int) -> list[Capture]:
    """The capture that eyes.csv uses for each dated visit of this photograph's eye, earliest first."""
    entry = study.entry(number)
    if not entry.person:
        return []
    sittings = _by_sitting(Records.of(study, entry.group, search=entry.person)).items()
    own = (taken for sitting, taken in sittings if sitting[:2] == (entry.person, entry.eye) and sitting.date)
    return [best for taken in own if (best := max(taken, key=_merit)).usable]


def _by_sitting(records: Records) -> dict[Sitting, list[Capture]]:
    """In order of person, eye and date."""
    captures = defaultdict(list)
    for capture in records.captures:
        cells = capture.cells
        if cells["person"] and cells["eye"] in OTHER_EYE:
            captures[Sitting(cells["person"], cells["eye"], cells["date"] or "")].append(capture)
    return dict(sorted(captures.items()))


def _add_asymmetry(rows: dict[Sitting, Record], used: dict[Sitting, Capture]) -> None:
    uses = Counter(capture.key for capture in used.values())
    for sitting, capture in used.items():
        if uses[capture.key] > 1:
            _check(rows[sitting], "same_picture")
        other = used.get(Sitting(sitting.person, OTHER_EYE[sitting.eye], sitting.date))
        if other and other.key != capture.key:
            rows[sitting]["asymmetry"] = RATIO.stored(capture.cells["vcdr"] - other.cells["vcdr"])


def _add_change(study: Study, rows: dict[Sitting, Record], used: dict[Sitting, Capture]) -> None:
    """Since the eye's first visit that has a reading. `used` is in order of date."""
    first: dict[tuple[str, str], Capture] = {}
    pairs = {}
    for sitting, capture in used.items():
        if sitting.date and (earliest := first.setdefault(sitting[:2], capture)).key != capture.key:
            pairs[sitting] = earliest, capture
    for sitting, verdict in zip(pairs, verdicts(study, list(pairs.values())), strict=True):
        if not (verdict and verdict.same_eye):
            _check(rows[sitting], "mix_up" if verdict else "not_compared")
            continue
        for name in ("change", "smallest_change", "shift", "smallest_shift"):
            rows[sitting][name] = None if (value := getattr(verdict, name)) is None else RATIO.stored(value)
        rows[sitting]["changed"] = {True: "yes", False: "no", None: None}[verdict.changed]


def _check_captures(
    study: Study, rows: dict[Sitting, Record], used: dict[Sitting, Capture], captures: dict[Sitting, list[Capture]]
) -> None:
    pairs = [
        (sitting, (best, other))
        for sitting, best in used.items()
        for other in captures[sitting]
        if other.usable and other.key != best.key
    ]
    found = zip(pairs, verdicts(study, [pair for _, pair in pairs]), strict=True)
    for sitting in {sitting for (sitting, _), verdict in found if verdict and not verdict.same_eye}:
        _check(rows[sitting], "captures_differ")


def _merit(capture: Capture) -> tuple[bool, bool, bool, float, bool]:
    """A reading that a person has stood behind comes first, and then the one with the least expected error."""
    cells = capture.cells
    in_place = MISPLACED.isdisjoint((cells.get("flags") or "").split(";"))
    return capture.usable, bool(cells.get("decision")), in_place, cells.get("quality") or 0, cells["status"] == "ok"


def _row(best: Capture, captures: int, records: Records) -> Record:
    """Without a usable capture, the row says why and has no measures."""
    described = (
        "person",
        "eye",
        "date",
        "file",
        "status",
        "reason",
        "flags",
        "decision",
        "decided_at",
        *records.others,
    )
    cells = best.cells if best.usable else {name: best.cells.get(name) for name in described}
    return cells | {"captures": captures}


def _check(row: Record, code: str) -> None:
    row["checks"] = ";".join(filter(None, [row.get("checks"), code]))
