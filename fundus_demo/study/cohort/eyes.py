"""eyes.csv: a row for each person, eye and visit."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from fundus_demo.pipeline.columns import RATIO
from fundus_demo.pipeline.history import Finding, merit
from fundus_demo.present.visits.wording import REASONS
from fundus_demo.study.cohort.comparisons import histories, times_of, when
from fundus_demo.study.entries import Entry, Query
from fundus_demo.study.study import Study

OTHER_EYE = {"left": "right", "right": "left"}
# Users filter on these codes, so none is ever renamed.
CHECKS = REASONS | {
    "captures_differ": "The vessels of this visit's captures do not all match.",
    "undated_captures": "These captures have neither a date nor a visit, so they may be years apart.",
    "same_picture": "The same picture also stands for another person, eye or visit.",
}


class Sitting(NamedTuple):
    person: str
    eye: str
    date: str
    visit: str


@dataclass(slots=True)
class EyeVisit:
    """A row of eyes.csv. `captures` has the best first. The fields after it are the row's own columns."""

    best: Entry
    captures: list[Entry]
    asymmetry: float | None = None
    change: float | None = None
    changed: bool | None = None
    smallest_change: float | None = None
    verdict: str | None = None
    trend: float | None = None
    trend_low: float | None = None
    trend_high: float | None = None
    baseline: str | None = None
    checks: tuple[str, ...] = ()


Eyes = dict[Sitting, EyeVisit]


def eyes_of(study: Study, entries: list[Entry]) -> Eyes:
    """In order of person, eye, date and visit. A photograph whose person or eye is not known is in none."""
    eyes = _by_sitting(entries)
    used = {sitting: visit for sitting, visit in eyes.items() if visit.best.usable}
    _add_change(study, used)
    _add_asymmetry(used)
    return eyes


def count_unplaced(entries: list[Entry], eyes: Eyes) -> int:
    return len(entries) - sum(len(visit.captures) for visit in eyes.values())


def visits_of(study: Study, number: int) -> list[Entry]:
    """Every photograph of this one's eye, in the order that `series_of` takes."""
    entry = study.entry(number)
    found = study.entries(Query(entry.person, "added", group=entry.group)) if entry.person else []
    own = [one for one in found if (one.person, one.eye) == (entry.person, entry.eye) and one.eye in OTHER_EYE]
    placed = _in_order(own)
    return placed + sorted((one for one in own if one not in placed), key=_merit, reverse=True)


def _in_order(captures: list[Entry]) -> list[Entry]:
    """Those of one eye that have a place in time: the earliest first, and within a visit the best."""
    times = times_of(captures)
    best_first = sorted((one for one in captures if when(one) in times), key=_merit, reverse=True)
    return sorted(best_first, key=lambda one: times[when(one)])


def _by_sitting(entries: list[Entry]) -> Eyes:
    captures = defaultdict(list)
    for entry in entries:
        if (person := entry.person) and entry.eye in OTHER_EYE:
            captures[person, entry.eye, entry.date or "", entry.visit or ""].append(entry)
    for taken in captures.values():
        if taken[1:]:
            taken.sort(key=_merit, reverse=True)
    return {Sitting(*sitting): EyeVisit(captures[sitting][0], captures[sitting]) for sitting in sorted(captures)}


def _merit(entry: Entry) -> tuple[bool, bool, bool, float]:
    return entry.usable, *merit(bool(entry.decision), entry.flags, entry.quality)


def _add_asymmetry(used: Eyes) -> None:
    uses = Counter(visit.best.key for visit in used.values())
    for (person, eye, date, label), visit in used.items():
        if uses[visit.best.key] > 1 and "same_picture" not in visit.checks:
            visit.checks += ("same_picture",)
        if (other := used.get(Sitting(person, OTHER_EYE[eye], date, label))) and other.best.key != visit.best.key:
            assert visit.best.vcdr is not None and other.best.vcdr is not None
            visit.asymmetry = RATIO.stored(visit.best.vcdr - other.best.vcdr)


def _add_change(study: Study, used: Eyes) -> None:
    """A visit with no place in time is a story of its own, so its captures are still checked against each other."""
    eyes, stories = defaultdict(list), []
    for sitting, visit in used.items():
        eyes[sitting[:2]].append(visit)
        if not (sitting.date or sitting.visit) and sum(one.usable for one in visit.captures) > 1:
            visit.checks += ("undated_captures",)
    for visits in eyes.values():
        times = times_of([visit.best for visit in visits]) if visits[1:] else {}
        placed = [visit for visit in visits if when(visit.best) in times]
        captures = [one for visit in placed for one in visit.captures]
        # They are in order already, unless it is their labels that give it, or two visits share a date.
        stories.append((placed, _in_order(captures) if any(visit.best.visit for visit in placed) else captures))
        for visit in (visit for visit in visits if when(visit.best) not in times):
            visit.checks += ("undated",) * bool(visits[1:])
            stories.append(([visit], visit.captures))
    stories = [(visits, entries) for visits, entries in stories if entries[1:]]
    for (visits, entries), history in zip(stories, histories(study, [each for _, each in stories]), strict=True):
        found = {entry.id: finding for entry, finding in zip(entries, history.steps, strict=True)}
        baseline = next(entry.name for entry in entries if found[entry.id].is_baseline)
        for visit in visits:
            visit.best = next((one for one in visit.captures if not found[one.id].left_out), visit.best)
            visit.baseline = baseline if visits[1:] else None
            _tell(visit, found[visit.best.id])
            if "mix_up" not in visit.checks and any(found[one.id].left_out == "mix_up" for one in visit.captures):
                visit.checks += ("captures_differ",)


def _tell(visit: EyeVisit, found: Finding) -> None:
    figures = found.change, found.smallest_change, *(found.trend or [None] * 3)
    stored = (None if figure is None else RATIO.stored(figure) for figure in figures)
    visit.change, visit.smallest_change, visit.trend, visit.trend_low, visit.trend_high = stored
    visit.changed, visit.verdict = found.changed, found.verdict
    if code := found.left_out or found.unjudged:
        visit.checks += (code,)
