"""Everything that is made from a study: its tables, summary, masks and overlays, in its folder or as downloads."""

import gc
import json
import zipfile
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from itertools import batched
from pathlib import Path

from filelock import FileLock

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import RESULTS, SETTINGS
from fundus_demo.study.cohort.eyes import count_unplaced
from fundus_demo.study.cohort.whole import Cohort
from fundus_demo.study.entries import Entry
from fundus_demo.study.exports.summary import agreement_figure, flow_figure, summary_page
from fundus_demo.study.exports.tables import eyes_table, people_table, percentiles_table, results_table
from fundus_demo.study.store import outputs, pictures
from fundus_demo.study.store.database import GRADING
from fundus_demo.study.study import Study

PASSED_OVER, LOCK = "passed_over.csv", ".export.lock"
PICTURES_IN_A_COMMIT = 200
NOT_IN_EYES = {
    "unplaced": "Not in eyes.csv, because the person or the eye is not known: {} of the photographs.",
    "undated_captures": "Photographed more than once, with neither a date nor a visit: {} of the eyes. Each has one row"
    " in eyes.csv, and gives no repeatability. A column or field `date` or `visit` tells sittings apart.",
    "undated": "Not compared with the eye's other visits, because their order is not known: {} rows of eyes.csv. Give"
    " dates, or labels that differ only by a number, such as V1 and V2.",
}

# One that gives None has nothing to tell, and any earlier file of its name goes.
Maker = Callable[[Cohort], bytes | str | None]
FILES: dict[str, Maker] = {
    RESULTS: lambda cohort: results_table(cohort.entries),
    "eyes.csv": eyes_table,
    "people.csv": people_table,
    "percentiles.csv": percentiles_table,
    "flow.svg": flow_figure,
    "summary.html": summary_page,
}
OF_GRADES: dict[str, Maker] = {
    "agreement.json": lambda cohort: json.dumps(cohort.agreement.report, indent=2) if cohort.agreement else None,
    "agreement.svg": agreement_figure,
}


def results_csv(study: Study, group: str | None = None) -> bytes:
    return results_table(Cohort(study, group).entries)


def eyes_csv(study: Study) -> bytes | None:
    """None where no photograph's person and eye are known."""
    return eyes_table(Cohort(study))


def people_csv(study: Study) -> bytes | None:
    """None where no photograph's person is known."""
    return people_table(Cohort(study))


def summary_html(study: Study, group: str | None = None) -> bytes:
    return summary_page(Cohort(study, group))


def write_zip(study: Study, path: Path, group: str | None = None, ids: Container[int] | None = None) -> None:
    """The table and the masks of every photograph, of one group's, or of those with these ids."""
    entries = [entry for entry in Cohort(study, group).entries if ids is None or entry.id in ids]
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(study.folder / SETTINGS, SETTINGS)
        archive.writestr(RESULTS, results_table(entries))
        for entry in entries:
            with suppress(FundusError):  # it has no outlines
                for name, data in pictures.masks(entry.name, study.analysis(entry.id)).items():
                    archive.writestr(outputs.contained(name), data, zipfile.ZIP_STORED)


def write_results(study: Study) -> list[str]:
    with FileLock(study.folder / LOCK):
        return write_or_beside(study, RESULTS, results_csv(study))


def bring_up_to_date(study: Study) -> list[str]:
    """Make the folder's files follow the study, and give notes on any that could not."""
    with FileLock(study.folder / LOCK):
        return _redraw(study) + _write_tables(study)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Python would search a large study's rows for garbage again and again, for a third of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        (gc.enable if was_on else gc.disable)()


@_without_collecting()
def _write_tables(study: Study) -> list[str]:
    notes, cohort = [], Cohort(study)
    for name, make in (FILES | OF_GRADES if study.database.about(GRADING) else FILES).items():
        notes += write_or_beside(study, name, make(cohort))
    counts = Counter(code for visit in cohort.eyes.values() for code in visit.checks)
    counts["unplaced"] = count_unplaced(cohort.entries, cohort.eyes) if cohort.eyes else 0
    return notes + [note.format(counts[code]) for code, note in NOT_IN_EYES.items() if counts[code]]


def write_or_beside(study: Study, name: str, made: bytes | str | None) -> list[str]:
    """A file that was edited, or that Excel has locked, stays as it is, and the new one goes beside it."""
    beside = Path(name).with_stem(f"{Path(name).stem}-latest").name
    if made is None:
        with suppress(PermissionError):
            study.outputs.remove([beside, name])
        return [f"{study.folder / name} is out of date, and could not be removed."] * study.outputs.exists(name)
    data = made.encode() if isinstance(made, str) else made
    try:
        if study.outputs.keep(name, data):
            with suppress(PermissionError):
                study.outputs.remove([beside])
            return []
        cause = "was changed by another program"
    except PermissionError:
        cause = "is open in another program"
    with suppress(PermissionError):
        if study.outputs.keep(beside, data):
            return [f"{study.folder / name} {cause}, so it is out of date; see {beside} beside it."]
    return [f"{study.folder / name} {cause}, so it is out of date; close or move it, and run `fundus-demo export`."]


def refuse_an_edited_table(study: Study) -> None:
    """Before a batch, whose rows a program would then miss. A table that is only cut short holds nobody's work."""
    path = study.outputs.path(RESULTS)
    with suppress(PermissionError):
        if study.outputs.changed(RESULTS) and not results_csv(study).startswith(path.read_bytes()):
            raise FundusError(f"{path} was changed by another program. Move it away, and it is written afresh.")


def left_alone(name: str) -> str:
    return f"{name} was changed by another program, and is left as it is."


def _redraw(study: Study) -> list[str]:
    options, notes = study.settings.options, list[str]()
    if not (options.masks or options.overlays):
        return notes
    with study.reading() as rows:
        behind = rows.to_redraw()
    for part in batched(behind, PICTURES_IN_A_COMMIT, strict=False):
        drawn, written = [], {}
        for number, revision in part:
            entry = study.entry(number)
            try:
                for path, data in _pictures(study, entry):
                    written[path] = data
                    if not study.outputs.write(path, data):
                        notes.append(left_alone(path))
                drawn.append((number, revision))
            except (FundusError, OSError) as error:
                notes.append(f"The pictures of {entry.name} are out of date. {error}")
        with study.writing(revises=False) as rows:
            rows.redrawn(drawn, written)
    return notes


def _pictures(study: Study, entry: Entry) -> Iterator[tuple[str, bytes]]:
    """The masks come first, because they need no photograph. Those that no longer apply are removed."""
    try:
        name, analysis = entry.name, study.analysis(entry.id)
    except FundusError:
        return  # it has no outlines
    masks = pictures.masks(name, analysis) if study.settings.options.masks else {}
    study.outputs.remove(set(pictures.every_path(name)) - {*masks, pictures.overlay_path(name)})
    for path, data in masks.items():
        if not study.settings.traced or path == pictures.mask_path("corrected", name):
            yield path, data
    if study.settings.options.overlays:
        yield from pictures.overlay(name, study.pixels(entry.id), analysis, entry.decision).items()
