"""eyes.csv: a row for each person, eye and visit."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from fundus_demo.pipeline.columns import RATIO
from fundus_demo.study.cohort.comparisons import verdicts
from fundus_demo.study.entries import Entry, Query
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


@dataclass(slots=True)
class EyeVisit:
    """A row of eyes.csv. The fields after the first two are its own columns."""

    best: Entry
    captures: list[Entry]
    asymmetry: float | None = None
    change: float | None = None
    changed: bool | None = None
    smallest_change: float | None = None
    shift: float | None = None
    smallest_shift: float | None = None
    checks: tuple[str, ...] = ()


Eyes = dict[Sitting, EyeVisit]


def eyes_of(study: Study, entries: list[Entry]) -> Eyes:
    """In order of person, eye and date. A photograph whose person or eye is not known is in none."""
    eyes = _by_sitting(entries)
    used = {sitting: visit for sitting, visit in eyes.items() if visit.best.usable}
    _add_asymmetry(used)
    _add_change(study, used)
    _check_captures(study, used)
    return eyes


def count_unplaced(entries: list[Entry], eyes: Eyes) -> int:
    return len(entries) - sum(len(visit.captures) for visit in eyes.values())


def visits_of(study: Study, number: int) -> list[Entry]:
    """The capture that eyes.csv uses for each dated visit of this photograph's eye, earliest first."""
    entry = study.entry(number)
    eyes = _by_sitting(study.entries(Query(entry.person, "added", group=entry.group))) if entry.person else {}
    own = (visit.best for sitting, visit in eyes.items() if sitting[:2] == (entry.person, entry.eye) and sitting.date)
    return [best for best in own if best.usable]


def _by_sitting(entries: list[Entry]) -> Eyes:
    captures = defaultdict(list)
    for entry in entries:
        if (person := entry.person) and entry.eye in OTHER_EYE:
            captures[Sitting(person, entry.eye, entry.date or "")].append(entry)
    return {sitting: EyeVisit(max(taken, key=_merit), taken) for sitting, taken in sorted(captures.items())}


def _merit(entry: Entry) -> tuple[bool, bool, bool, float, bool]:
    """A reading that a person has stood behind comes first, and then the one with the least expected error."""
    in_place = MISPLACED.isdisjoint(entry.flags)
    return entry.usable, bool(entry.decision), in_place, entry.quality or 0, entry.status == "ok"


def _add_asymmetry(used: Eyes) -> None:
    uses = Counter(visit.best.key for visit in used.values())
    for (person, eye, date), visit in used.items():
        if uses[visit.best.key] > 1:
            visit.checks += ("same_picture",)
        if (other := used.get(Sitting(person, OTHER_EYE[eye], date))) and other.best.key != visit.best.key:
            assert visit.best.vcdr is not None and other.best.vcdr is not None
            visit.asymmetry = RATIO.stored(visit.best.vcdr - other.best.vcdr)


def _add_change(study: Study, used: Eyes) -> None:
    """Since the eye's first visit that has a reading."""
    first: dict[tuple[str, str], Entry] = {}
    pairs = {}
    for sitting, visit in used.items():
        if sitting.date and (earliest := first.setdefault(sitting[:2], visit.best)).key != visit.best.key:
            pairs[sitting] = earliest, visit.best
    for sitting, verdict in zip(pairs, verdicts(study, list(pairs.values())), strict=True):
        visit = used[sitting]
        if not (verdict and verdict.same_eye):
            visit.checks += ("mix_up" if verdict else "not_compared",)
            continue
        for name in ("change", "smallest_change", "shift", "smallest_shift"):
            setattr(visit, name, None if (value := getattr(verdict, name)) is None else RATIO.stored(value))
        visit.changed = verdict.changed


def _check_captures(study: Study, used: Eyes) -> None:
    pairs = [
        (sitting, (visit.best, other))
        for sitting, visit in used.items()
        for other in visit.captures
        if other.usable and other.key != visit.best.key
    ]
    found = zip(pairs, verdicts(study, [pair for _, pair in pairs]), strict=True)
    for sitting in {sitting for (sitting, _), verdict in found if verdict and not verdict.same_eye}:
        used[sitting].checks += ("captures_differ",)
