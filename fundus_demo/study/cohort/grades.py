"""Graders' vCDRs, from their sheet into the study."""

import json
import re
from collections import Counter, defaultdict

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.files.sheets import typed
from fundus_demo.files.sheets.names import Directory
from fundus_demo.files.sheets.reading import Sheet, letters
from fundus_demo.study.entries import EVERYTHING
from fundus_demo.study.study import Study

MIN_PAIRS = 3
GRADER_HEADINGS = ("grader", "graderid", "rater", "reader", "observer", "expert")
OF_A_RATIO = re.compile(r"cdr|cup(to)?dis[ck]")
VERTICAL = re.compile(r"vcdr|cdrv(?![a-z])|vertical")
# A heading with one of these words is of something other than one grader's vCDR.
OTHER_MEASURES = {"hcdr", "horizontal", "area", "left", "right", "od", "os", "low", "high", "sd", "std", "range"}
OTHER_MEASURES |= {"diff", "difference", "comment", "comments", "note", "notes", "date", "model", "yolo", "unet"}
SUMMARIES = {"mean", "average", "avg", "median", "consensus", "final", "adjudicated"}
ROUNDING = 0.00501


def take_grades(study: Study, sheet: Sheet, chosen: list[str] | None = None) -> list[str]:
    """In place of any earlier ones. Gives notes for the user.

    Args:
        chosen: The headings of the columns that hold grades. The default goes by the headings.
    """
    columns, notes = _chosen(sheet, chosen) if chosen else _found(sheet)
    entries = {entry.name: entry for entry in study.entries(EVERYTHING)}
    directory, named = Directory(study.paths(entries.values())), sheet.values(sheet.column(GRADER_HEADINGS), str)
    grades, left_out = defaultdict[tuple[str, str], list[float]](list), dict[str, str]()
    written, first_name = dict[str, str](), dict[str, str]()
    for name, grader, *cells in zip(sheet.files(), named, *columns.values(), strict=True):
        found = directory.find(name)
        if found and typed.plain(written.setdefault(found, name)) != typed.plain(name):
            raise FundusError(f"In {sheet.path}, both {written[found]} and {name} could be the study's {found}.")
        given = {heading: cell for heading, cell in zip(columns, cells, strict=True) if cell is not None}
        if not given:
            left_out.setdefault(name, "not_graded")
        elif not (found and (key := entries[found].key)):
            left_out[name] = "error" if found else "not_in_the_study"
        else:
            left_out[name] = "" if first_name.setdefault(key, found) == found else "same_picture"
            for heading, value in given.items():
                grades[key, f"{grader} {heading}" if grader and len(columns) > 1 else grader or heading].append(value)
    if (pairs := sum(entries[name].usable for name in first_name.values())) < MIN_PAIRS:
        raise FundusError(
            f"Only {pairs} of the files in {sheet.path} have both a grade and a reading; it takes {MIN_PAIRS}. The"
            f" study's files have names such as {next(iter(entries), 'none')}, and the folders of a name must match."
        )
    graders = sorted({grader for _, grader in grades}) if any(named) else list(columns)
    about = {"graders": graders, "left_out": Counter(filter(None, left_out.values()))}
    with study.writing() as rows:
        rows.keep_grades({pair: sum(values) / len(values) for pair, values in grades.items()}, json.dumps(about))
    return [*sheet.notes, f"Read the grades of {', '.join(graders)} from {sheet.path.name}.", *notes]


Columns = dict[str, list[float | None]]


def _chosen(sheet: Sheet, chosen: list[str]) -> tuple[Columns, list[str]]:
    if unknown := [heading for heading in chosen if heading not in sheet.headings]:
        raise FundusError(f"{sheet.path} has no column {unknown[0]!r}, only {', '.join(sheet.headings)}.")
    return _read(sheet, [place for place, heading in enumerate(sheet.headings) if heading in chosen]), []


def _found(sheet: Sheet) -> tuple[Columns, list[str]]:
    """Every column that is headed as a vCDR, but for one that sums up the others."""
    ratios = {place: heading for place, heading in enumerate(sheet.headings) if OF_A_RATIO.search(letters(heading))}
    words = {place: set(re.findall(r"[^\W\d_]+", typed.plain(heading))) for place, heading in ratios.items()}
    places = [place for place in ratios if words[place].isdisjoint(OTHER_MEASURES)]
    places = [place for place in places if VERTICAL.search(letters(ratios[place]))] or places
    places = [place for place in places if words[place].isdisjoint(SUMMARIES)] or places
    if not places:
        raise FundusError(
            f"{sheet.path} has no column headed `vcdr`, or `vcdr_1`, `vcdr_AB` and so on for several graders;"
            " name yours with --columns."
        )
    columns = _read(sheet, places)
    if len(columns) > 2 and "vcdr" in (plain := [letters(heading) for heading in columns]):
        values = np.ma.masked_invalid(np.array(list(columns.values()), float))
        others = values[np.arange(len(plain)) != (place := plain.index("vcdr"))]
        if abs(values[place] - others.mean(0)).max() <= ROUNDING < others.std(0).max():
            del columns[list(columns)[place]]
    unused = ", ".join(heading for heading in ratios.values() if heading not in columns)
    return columns, [f"Not taken for a grader's vCDR: {unused}. --columns chooses otherwise."] * bool(unused)


def _read(sheet: Sheet, places: list[int]) -> Columns:
    columns: Columns = {}
    for place in places:
        heading = sheet.headings[place]
        name = f"{heading} (column {place + 1})" if heading in columns else heading
        columns[name] = sheet.values(place, typed.ratio_from)
    return columns
