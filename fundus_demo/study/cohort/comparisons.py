"""Comparisons between a study's visits. Each is made once, and again only when its outlines change."""

import json
import re
from dataclasses import replace
from itertools import batched
from operator import attrgetter

from pydantic_core import from_json, to_json
from tqdm import tqdm

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.pipeline.alignment import Patch
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.comparison import Change, Comparison, Visit, compare
from fundus_demo.pipeline.history import Barred, Capture, Finding, History, follow, years_of
from fundus_demo.present.visits.series import Series, Shot
from fundus_demo.study.entries import Entry
from fundus_demo.study.study import Study

# These cannot all stay the same while an outline moves.
TELLING = attrgetter("turn", "vcdr", "disc_area_px2", "cup_area_px2", "disc_x_px", "disc_y_px", "rim_superior_px")
# Ends each stored name. What was stored under another meant something else.
VERSION = 2
IN_A_COMMIT = 100
NUMBER = re.compile(r"((?:(?<!\S)-)?\d+(?:\.\d+)?)")

When = tuple[str | None, str | None]
when = attrgetter("date", "visit")


def times_of(entries: list[Entry]) -> dict[When, str | float]:
    """What puts one eye's visits in order, for those that have a place in it.

    That is their dates. Where those do not tell every visit apart, labels that differ by just one number do.
    """
    visits = {when(entry) for entry in entries if entry.usable}
    dates = {visit: visit[0] for visit in visits if visit[0]}
    if len(set(dates.values())) < len(visits):
        parts = [NUMBER.split(label or "") for _, label in visits]
        if len(set(map(len, parts))) == 1:
            differing = [at for at, column in enumerate(zip(*parts, strict=True)) if len(set(column)) > 1]
            if len(differing) == 1 and differing[0] % 2:
                return {visit: float(own[differing[0]]) for visit, own in zip(visits, parts, strict=True)}
    return dates


def histories(study: Study, eyes: list[list[Entry]]) -> list[History]:
    """Of each eye, given as its photographs: the earliest first, and within a visit the best."""
    known, noise = study.database.comparisons() if eyes else {}, study.release.config.noise

    def history(entries: list[Entry], made: dict[str, str]) -> History:
        names = list(map(_name, entries))

        def against(one: int, other: int) -> Change | None:
            if stored := known.get(name := f"{names[one]} {names[other]} {VERSION}"):
                return Change(*from_json(stored))
            try:
                change = _compare(study, entries[one], entries[other]).plain
            except FundusError:  # a photograph is needed, and cannot be found
                return None
            made[name] = json.dumps(change)
            return change

        times, visits = times_of(entries), list(map(when, entries))
        alone = not times and len({visit for one, visit in zip(entries, visits, strict=True) if one.usable}) < 2
        captures = [
            Capture(times.get(visit), one.key, years_of(visit[0]), _barred(one, alone or visit in times))
            for one, visit in zip(entries, visits, strict=True)
        ]
        return follow(captures, against, noise)

    def tell(part: tuple[list[Entry], ...]) -> list[History]:
        made: dict[str, str] = {}
        told = [history(entries, made) for entries in part]
        if made:
            study.database.keep_comparisons(made)
        return told

    cores = usable_cores()
    size = min(len(eyes) // (2 * cores) + 1, IN_A_COMMIT)
    parts = list(batched(eyes, size, strict=False))
    done = tqdm(map_in_order(tell, parts, cores), "Comparing", len(parts), unit_scale=size, delay=2, disable=None)
    return [history for told in done for history in told]


def series_of(study: Study, captures: list[Entry]) -> Series:
    """The story that `histories` tells of one eye, with its pictures."""

    def shot(entry: Entry, finding: Finding) -> Shot:
        analysis = Analysis.unreadable(entry.reason or "") if entry.status == "error" else study.analysis(entry.id)
        if finding.left_out:
            return replace(Shot.unseen(entry.name, entry.date, analysis), occasion=entry.visit)
        return replace(Shot.of(entry.name, entry.date, study.pixels(entry.id), analysis), occasion=entry.visit)

    (history,) = histories(study, [captures])
    shots = list(map(shot, captures, history.steps, strict=True))
    return Series.along(shots, history, lambda one, other: _compare(study, captures[one], captures[other]))


def _name(entry: Entry) -> str:
    """As comparisons are stored: the key and a Python list, whose own repr takes five times as long."""
    return f"{entry.key}{to_json(TELLING(entry)).decode().replace(',', ', ').replace('null', 'None')}"


def _barred(entry: Entry, has_place: bool) -> Barred | None:
    if not entry.usable:
        return "no_reading" if entry.vcdr is None else "rejected"
    return None if has_place else "undated"


def _compare(study: Study, earlier: Entry, later: Entry) -> Comparison:
    return compare(_visit(study, earlier), _visit(study, later), study.release.config.noise)


def _visit(study: Study, capture: Entry) -> Visit:
    """The batch keeps a patch of each photograph that has a repeat. A corrected disc may lie outside that."""
    with study.reading() as rows:
        analysis, stored = rows.analysis(capture), rows.kept("patches", capture)
    if stored and "disc" not in capture.edited:
        return Visit(analysis, Patch.from_bytes(stored))
    return Visit.of(study.pixels(capture.id), analysis)
