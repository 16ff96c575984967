"""What to analyze: the files that the user gave or a sheet lists, with what the sheet or their names say of them."""

import unicodedata
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.files.archives import stamp_of
from fundus_demo.files.dates import read_date
from fundus_demo.files.inputs import InputFile, PassedOver, find_inputs
from fundus_demo.files.paths import long_path
from fundus_demo.files.sheets import typed
from fundus_demo.files.sheets.cells import Line
from fundus_demo.files.sheets.dates import DateOrder, Dates
from fundus_demo.files.sheets.names import Directory, Pattern
from fundus_demo.files.sheets.people import people_in
from fundus_demo.files.sheets.reading import FILE_HEADINGS, Sheet, is_sheet, is_workbook, letters
from fundus_demo.study.entries import NO_FACTS, Facts, own_heading
from fundus_demo.study.store.outputs import contained

HEADINGS = {
    "person": ("person", "personid", "patient", "patientid", "subject", "subjectid", "participant", "participantid"),
    "eye": ("eye", "laterality", "side"),
    "date": ("date", "visitdate", "examdate", "studydate", "acquisitiondate"),
    "mm_per_px": ("mmperpx", "mmperpixel", "mmpx", "scale", "scalemmpx", "pixelspacing"),
    "visit": ("visit",),
}
# Each stands in only where none before it is there, since a sheet may well have several.
STAND_INS = {
    "person": ("recordid", "eid"),
    "visit": ("redcapeventname", "visitid", "visitnumber", "visitno", "visitname", "timepoint", "instance"),
}


@dataclass(frozen=True)
class Manifest:
    """`facts` are by each file's path, and `notes` tell the user how the input was understood."""

    files: list[InputFile]
    facts: dict[Path, Facts] = field(default_factory=dict)
    passed_over: list[PassedOver] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sheet: Path | None = None


def read_manifest(
    paths: list[Path], names: str | None = None, dates: DateOrder | None = None, encoding: str | None = None
) -> Manifest:
    """Find the photographs.

    Args:
        paths: Files, folders and zips, and at most one sheet. With a sheet, the others are where its files are.
        names: A pattern for the files' names, such as "{person}_{eye}_{date}*".
        dates: The order of day, month and year, where the dates themselves leave it open.
        encoding: Of a sheet that is text, if it is not Unicode.

    Example:
        >>> read_manifest([Path("cohort.csv")]).facts
    """
    sheets, others = [path for path in paths if is_sheet(path)], [path for path in paths if not is_sheet(path)]
    # A shell's `photos/*` sweeps up notes and tables with the photographs.
    if any(path.is_file() and path.suffix.lower() != ".zip" for path in others):
        sheets, others = [], paths
    if sheets[1:] or (sheets and names):
        raise FundusError("Give one sheet, or --names, but not more: two could disagree about a photograph.")
    if sheets:
        return _with_own_dates(_listed(Sheet.read(sheets[0], encoding), others, dates))
    files, passed_over = find_inputs(others)
    return (
        _with_own_dates(_named(files, passed_over, names, dates)) if names else Manifest(files, passed_over=passed_over)
    )


def _listed(sheet: Sheet, places: list[Path], dates: DateOrder | None) -> Manifest:
    photographs, passed_over = find_inputs(places) if places else ([], [])
    at_hand = {file.name: file.path for file in photographs}
    directory, (all_facts, notes) = Directory(at_hand), _facts(sheet, dates)
    listed: dict[Path, tuple[int, InputFile, Facts]] = {}
    output_names: dict[str, Path] = {}
    for line, name, facts in zip(sheet.lines, sheet.files(), all_facts, strict=True):
        path = long_path(sheet.path.parent / name)
        if places and (found := directory.find(name)):
            path = at_hand[found]
        elif not name.isascii() and not stamp_of(path):  # macOS and Excel spell accents differently
            spellings = (long_path(sheet.path.parent / unicodedata.normalize(form, name)) for form in ("NFC", "NFD"))
            path = next(filter(stamp_of, spellings), path)
        earlier, file, known = listed.setdefault(path, (line.number, InputFile(path, name), facts))
        if (known, file.name) != (facts, name):
            raise FundusError(f"Lines {earlier} and {line.number} of {sheet.path} both list {file.name}, differently.")
        if output_names.setdefault(contained(name), path) != path:
            raise FundusError(f"Line {line.number} of {sheet.path}: {name} would share its masks' name with another.")
    if not listed:
        raise FundusError(f"{sheet.path} lists no files.")
    passed_over += [
        PassedOver(name, "The sheet does not list it.") for name, path in at_hand.items() if path not in listed
    ]
    files = [file for _, file, _ in listed.values()]
    if not any(stamp_of(file.path) for file in files):
        raise FundusError(
            f"None of the files in {sheet.path}, such as {files[0].name}, was found."
            " They are looked for from the sheet's folder, and in any folder that you give after the sheet."
            " A name may leave folders out, but those that it states must match."
        )
    known_of = {path: facts for path, (_, _, facts) in listed.items()}
    return Manifest(files, known_of, [*sheet.passed_over, *passed_over], [*sheet.notes, *notes], sheet.path)


def _named(files: list[InputFile], passed_over: list[PassedOver], names: str, dates: DateOrder | None) -> Manifest:
    pattern = Pattern(names)
    matched = {file: fields for file in files if (fields := pattern.read(file.path.as_posix()))}
    if not matched:
        raise FundusError(f"--names {names} fits none of the files, such as {files[0].name}.")
    lines = [Line(0, list(fields.values()), file.name) for file, fields in matched.items()]
    facts, (_, *notes) = _facts(Sheet(Path(), list(next(iter(matched.values()))), lines), dates)
    if misfits := [file.name for file in files if file not in matched]:
        notes.append(f"--names does not fit {len(misfits)} of the files, such as {misfits[0]}; they have no person.")
    known = dict(zip(matched, facts, strict=True))
    return Manifest(files, {file.path: known.get(file, NO_FACTS) for file in files}, passed_over, notes)


def _with_own_dates(manifest: Manifest) -> Manifest:
    """A date can identify a patient, so a file's own is read only where a person's visits have to be told apart."""
    undated = [path for path, facts in manifest.facts.items() if facts.person and not facts.date]
    days = zip(undated, map_in_order(read_date, undated, usable_cores()), strict=True)
    dated = {path: replace(manifest.facts[path], taken=day.isoformat()) for path, day in days if day}
    notes = [f"Dated by their own DICOM or EXIF tags, since no date was given: {len(dated)} of the files."] * bool(
        dated
    )
    return replace(manifest, facts=manifest.facts | dated, notes=manifest.notes + notes)


def _facts(sheet: Sheet, order: DateOrder | None) -> tuple[list[Facts], list[str]]:
    """Each line's, and notes, of which the first says which column was taken for what."""
    places = {name: sheet.column(spellings, STAND_INS.get(name, ())) for name, spellings in HEADINGS.items()}
    people, notes = people_in(sheet.values(places["person"], str), is_workbook(sheet.path))
    dates, visits = Dates(sheet.values(places["date"], str), order), dict[str, str]()

    def visit_from(text: str) -> str | None:
        return None if typed.is_blank(text) else visits.setdefault(typed.plain(text), text)

    readers = {"eye": typed.eye_from, "date": dates.iso, "mm_per_px": typed.scale_from, "visit": visit_from}
    known = [sheet.values(places[name], read) for name, read in readers.items()]
    used = {name: place for name, place in {"file": sheet.column(FILE_HEADINGS), **places}.items() if place is not None}
    others: dict[str, int] = {}
    for place, heading in enumerate(sheet.headings):
        # A stand-in is carried through as well, so that the tables can be joined to where it came from.
        if place not in used.values() or any(letters(heading) in each for each in STAND_INS.values()):
            others[own_heading(heading, others)] = place
    facts = [
        Facts(who, eye, day, scale, {heading: line.cells[place] for heading, place in others.items()}, visit)
        for line, who, eye, day, scale, visit in zip(sheet.lines, people, *known, strict=True)
    ]
    # De-identification may move dates there on purpose, so they are kept.
    if future := [each.date for each in facts if (each.date or "") > str(date.today() + timedelta(days=1))]:
        notes.append(f"Dated in the future, and taken as written: {len(future)} of the files, such as {future[0]}.")
    read = [
        name if letters(sheet.headings[at]) == letters(name) else f"{name} ({sheet.headings[at]})"
        for name, at in used.items()
    ]
    carried = f", and carried through {', '.join(others)}" if others else ""
    return facts, [f"Read {', '.join(read)} from {sheet.path.name}{carried}.", *notes]
