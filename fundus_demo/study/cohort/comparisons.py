"""Comparisons between a study's visits. Each is made once, and again only when its outlines change."""

import json
import re
from dataclasses import replace
from operator import attrgetter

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
IN_A_COMMIT = 500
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
    known, made = study.database.comparisons() if eyes else {}, dict[str, str]()

    def against(*pair: Entry) -> Change | None:
        name = " ".join([*(f"{each.key}{list(TELLING(each))}" for each in pair), str(VERSION)])
        if name in known:
            return Change(*json.loads(known[name]))
        try:
            change = _compare(study, *pair).plain
        except FundusError:  # a photograph is needed, and cannot be found
            return None
        made[name] = json.dumps(change)
        return change

    def history(entries: list[Entry]) -> History:
        times, several = times_of(entries), len({when(entry) for entry in entries if entry.usable}) > 1
        captures = [
            Capture(times.get(when(one)), one.key, years_of(one.date), _barred(one, when(one) in times or not several))
            for one in entries
        ]
        return follow(captures, lambda one, other: against(entries[one], entries[other]), study.release.config.noise)

    told: list[History] = []
    parts = [eyes[start : start + IN_A_COMMIT] for start in range(0, len(eyes), IN_A_COMMIT)]
    for part in tqdm(parts, "Comparing", unit="eye", unit_scale=IN_A_COMMIT, disable=None if parts[1:] else True):
        told += map_in_order(history, part, usable_cores())
        if made:
            study.database.keep_comparisons(made)
            made.clear()
    return told


def series_of(study: Study, captures: list[Entry]) -> Series:
    """The story that `histories` tells of one eye, with its pictures."""

    def shot(entry: Entry, finding: Finding) -> Shot:
        analysis = Analysis.unreadable(entry.reason or "") if entry.status == "error" else study.analysis(entry.id)
        if finding.left_out:
            return replace(Shot.unseen(entry.name, entry.date, analysis), occasion=entry.visit)
        return replace(Shot.of(entry.name, entry.date, study.pixels(entry.id), analysis), occasion=entry.visit)

    (history,) = histories(study, [captures])
    shots = list(map(shot, captures, history.steps))
    return Series.along(shots, history, lambda one, other: _compare(study, captures[one], captures[other]))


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
