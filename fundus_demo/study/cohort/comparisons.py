"""Comparisons between a study's visits. Each is made once, and again only when its outlines change."""

import json
from functools import partial
from operator import attrgetter

from tqdm import tqdm

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.pipeline.alignment import Patch
from fundus_demo.pipeline.comparison import Verdict, Visit, compare
from fundus_demo.study.entries import Entry
from fundus_demo.study.study import Study

Pair = tuple[Entry, Entry]

# These cannot all stay the same while an outline moves.
TELLING = attrgetter("turn", "vcdr", "disc_area_px2", "cup_area_px2", "disc_x_px", "disc_y_px", "rim_superior_px")
IN_A_COMMIT = 500


def verdicts(study: Study, pairs: list[Pair]) -> list[Verdict | None]:
    """Of each earlier and later capture. None where a photograph is needed and cannot be found."""
    if not pairs:
        return []
    known = study.database.comparisons()
    names = [" ".join(f"{each.key}{list(TELLING(each))}" for each in pair) for pair in pairs]
    missing = [(name, pair) for name, pair in zip(names, pairs, strict=True) if name not in known]
    parts = [dict(missing[start : start + IN_A_COMMIT]) for start in range(0, len(missing), IN_A_COMMIT)]
    for part in tqdm(parts, "Comparing", unit="pair", unit_scale=IN_A_COMMIT, disable=None if parts[1:] else True):
        made = zip(part, map_in_order(partial(_compare, study), part.values(), usable_cores()), strict=True)
        stored = {name: json.dumps(verdict) for name, verdict in made if verdict}
        study.database.keep_comparisons(stored)
        known |= stored
    return [Verdict(*json.loads(known[name])) if name in known else None for name in names]


def _compare(study: Study, pair: Pair) -> Verdict | None:
    try:
        earlier, later = (_visit(study, capture) for capture in pair)
    except FundusError:
        return None
    return compare(earlier, later, study.release.config.noise).verdict


def _visit(study: Study, capture: Entry) -> Visit:
    """The batch keeps a patch of each photograph that has a repeat. A corrected disc may lie outside that."""
    with study.reading() as rows:
        analysis, stored = rows.analysis(capture), rows.kept("patches", capture)
    if stored and "disc" not in capture.edited:
        return Visit(analysis, Patch.from_bytes(stored))
    return Visit.of(study.pixels(capture.id), analysis)
