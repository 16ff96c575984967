"""Comparisons between a study's visits. Each is made once, and again only when its outlines change."""

import json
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
        dated = any(entry.date for entry in entries)
        captures = [Capture(entry.date, entry.key, years_of(entry.date), _barred(entry, dated)) for entry in entries]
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
            return Shot.unseen(entry.name, entry.date, analysis)
        return Shot.of(entry.name, entry.date, study.pixels(entry.id), analysis)

    (history,) = histories(study, [captures])
    shots = list(map(shot, captures, history.steps))
    return Series.along(shots, history, lambda one, other: _compare(study, captures[one], captures[other]))


def _barred(entry: Entry, others_dated: bool) -> Barred | None:
    if not entry.usable:
        return "no_reading" if entry.vcdr is None else "rejected"
    return "undated" if others_dated and not entry.date else None


def _compare(study: Study, earlier: Entry, later: Entry) -> Comparison:
    return compare(_visit(study, earlier), _visit(study, later), study.release.config.noise)


def _visit(study: Study, capture: Entry) -> Visit:
    """The batch keeps a patch of each photograph that has a repeat. A corrected disc may lie outside that."""
    with study.reading() as rows:
        analysis, stored = rows.analysis(capture), rows.kept("patches", capture)
    if stored and "disc" not in capture.edited:
        return Visit(analysis, Patch.from_bytes(stored))
    return Visit.of(study.pixels(capture.id), analysis)
