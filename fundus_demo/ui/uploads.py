"""A visitor's files, into their temporary study and out of it."""

import os
import re
import tempfile
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from fundus_demo.core.errors import FundusError, ImageError
from fundus_demo.files.archives import is_zip
from fundus_demo.files.inputs import InputFile, NoPhotographs, find_inputs
from fundus_demo.files.paths import is_visible
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.places import content_key
from fundus_demo.ui import storage
from fundus_demo.ui.deciding import Subject
from fundus_demo.ui.desks import Desk, Place, Seat, Visitors
from fundus_demo.ui.storage import FullError
from fundus_demo.ui.views import Json

EXAMPLE = Path(__file__).resolve().with_name("example.jpg")
MAX_FILES, MAX_NAME, MAX_NOTES = 200, 1000, 3
# The places that files given to a box for one photograph fill. Two eyes may be dropped together.
FILLED: dict[Place, list[list[Place]]] = {
    "one": [["one"]],
    "first": [["first"], ["first", "second"]],
    "second": [["second"], ["first", "second"]],
}
# Where a photograph that was worked on goes when another takes its place, so that the work is not lost.
EARLIER = "earlier"
MEASURED_AT_ONCE = threading.Semaphore(2)

Tracked = Callable[[list[InputFile]], Iterable[InputFile]]


class Visitor(NamedTuple):
    desks: Visitors
    desk: Desk

    @classmethod
    def at(cls, seat: Seat, adding: bool = False) -> Visitor:
        if not isinstance(seat.desks, Visitors):
            raise FundusError("A review neither adds photographs nor removes them.")
        return cls(seat.desks, seat.desks.at(seat.name, adding))


def take(seat: Seat, place: Place, uploaded: list[Json], tracked: Tracked = iter) -> list[str]:
    """Measures the files that Gradio has received, and deletes its copies. Gives a note on whatever was not added."""
    files = [_received(each) for each in uploaded]
    try:
        visitor = Visitor.at(seat, adding=True)
        if place in FILLED:
            for own, file in zip(_places(place, files), files, strict=True):
                _add(visitor, own, file)
            return []
        with tempfile.TemporaryDirectory(dir=storage.private_folder()) as folder:
            photographs, notes = _unpacked(files, Path(folder))
            return notes + _add_each(visitor, place, photographs, tracked)
    except FundusError as error:
        return [str(error)]
    finally:
        for path in {file.path for file in files} - {EXAMPLE}:
            with suppress(OSError):
                path.unlink()
                path.parent.rmdir()


def remove(seat: Seat, place: Place | None = None, subject: Subject | None = None, sure: bool = False) -> str | None:
    """One photograph, a place's, or everything. If somebody's work would go, it gives a question instead."""
    desks, desk = Visitor.at(seat)
    entries = [subject.entry(desk.study)] if subject else desk.entries(place)
    if not sure and (subject or len(entries) > 1 or any(entry.decided_at for entry in entries)):
        which = entries[0].name if len(entries) == 1 else f"these {len(entries)} photographs"
        return f"Delete {which} from this page, with any corrections?"
    if place is None:
        desks.clear(seat.name)
        return None
    with desk.lock:
        keys = {entry.key for entry in entries}
        numbers = [entry.id for entry in entries] + [entry.id for entry in desk.entries(EARLIER) if entry.key in keys]
        desk.study.remove(numbers)
        desk.dates = {number: day for number, day in desk.dates.items() if number not in numbers}
        desk.order = [number for number in desk.order if number not in numbers]
        _delete_unlisted(desk)
    return None


def _received(upload: Json) -> InputFile:
    """Its name is only ever text, so no disk's rules change it."""
    path = Path(upload["path"]).resolve()
    if path != EXAMPLE and not path.is_relative_to(storage.gradios_folder()):
        raise FundusError("That file was not uploaded.")
    return InputFile(path, (upload.get("orig_name") or path.name)[-MAX_NAME:])


def _places(box: Place, files: list[InputFile]) -> list[Place]:
    if any(is_zip(Path(file.name)) for file in files):
        raise FundusError("This box takes a photograph. Give a zip to the tab for many.")
    if not 0 < len(files) <= len(FILLED[box]):
        raise FundusError(f"That is {len(files)} files. This tab takes {'one' if box == 'one' else 'two'}.")
    return FILLED[box][len(files) - 1]


def _unpacked(files: list[InputFile], scratch: Path) -> tuple[list[InputFile], list[str]]:
    """Folders and zips are laid out again in `scratch`, so that they give what they give on the command line."""
    photographs, notes, roots = [], [], set[Path]()
    for number, file in enumerate(files):
        parts = re.sub(r"[\\:\0]", "_", file.name).strip("/").split("/")
        if len(parts) == 1 and not is_zip(Path(file.name)):
            photographs.append(file)
        elif all(map(is_visible, parts)):
            root = scratch / ("folders" if parts[1:] else str(number))
            try:
                root.joinpath(*parts).parent.mkdir(parents=True, exist_ok=True)
                os.link(file.path, root.joinpath(*parts))
                roots.add(root if parts[1:] else root / parts[0])
            except OSError as error:
                notes.append(f"{file.name} was not added: {error.strerror}.")
    for root in sorted(roots):
        try:
            found, passed_over = find_inputs([root])
        except NoPhotographs as none:
            notes.append(f"No photographs were found in {root.name if is_zip(root) else 'that folder'}.")
            found, passed_over = [], none.passed_over
        photographs += found
        notes += [f"Passed over {other.name}. {other.reason}" for other in passed_over]
    more = [f"And {len(notes) - MAX_NOTES} more."] * (len(notes) > MAX_NOTES)
    return photographs, notes[:MAX_NOTES] + more


def _add_each(visitor: Visitor, place: Place, files: list[InputFile], tracked: Tracked) -> list[str]:
    for done, file in enumerate(tracked(files)):
        try:
            _add(visitor, place, file)
        except FullError as error:
            which = f"and {len(files) - done - 1:,} more were" if files[done + 1 :] else "was"
            return [f"{file.name} {which} not added. {error}"]
    return []


def _add(visitor: Visitor, place: Place, file: InputFile) -> None:
    desk, study = visitor.desk, visitor.desk.study
    with desk.lock, MEASURED_AT_ONCE:
        if not study.folder.is_dir():
            raise FullError("Your photographs were deleted meanwhile.")
        there, data = desk.entries(place), None
        with suppress(ImageError):  # the study gives it a row that says why
            data = file.read()
        key = content_key(data) if data else None
        if key and any((entry.name, entry.key) == (file.name, key) for entry in there):
            return
        if len(there) >= MAX_FILES:
            raise FullError(f"The page holds {MAX_FILES} photographs in a list; fundus-demo analyze takes any number.")
        if data and key:
            file = InputFile(study.folder / "uploads" / key, file.name)
            file.path.parent.mkdir(exist_ok=True)
            if not file.path.exists():
                with visitor.desks.room.taken(len(data)):
                    file.path.write_bytes(data)
        _make_way(desk, there if place in FILLED else [])
        study.add(desk.analyzer, file, place)
        _delete_unlisted(desk)


def _make_way(desk: Desk, replaced: list[Entry]) -> None:
    """The old row goes first, or a new photograph of the same name would be numbered."""
    for entry in replaced:
        if entry.decided_at:
            desk.study.add(desk.analyzer, InputFile(desk.upload_of(entry), entry.name), EARLIER)
        desk.study.remove([entry.id])


def _delete_unlisted(desk: Desk) -> None:
    listed = {desk.upload_of(entry) for entry in desk.entries(None)}
    for path in set((desk.study.folder / "uploads").glob("*")) - listed:
        with suppress(OSError):  # on Windows, while it is being read; it goes next time
            path.unlink()
