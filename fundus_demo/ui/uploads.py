"""A visitor's files, into their temporary study and out of it."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import MAX_MEGABYTES, is_zip
from fundus_demo.files.inputs import InputFile, find_inputs
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.places import content_key
from fundus_demo.ui.desks import AtDesk, Desk, Place
from fundus_demo.ui.storage import FullError, Room

EXAMPLE = Path(__file__).with_name("example.jpg")
MAX_FILES = 200
MAX_NAME = 1000
FOR_ONE_PHOTOGRAPH = ("one", "first", "second")
# Where a photograph that was worked on goes when another takes its place, so that the work is not lost.
EARLIER = "earlier"
MEASURED_AT_ONCE = CapacityLimiter(2)

router = APIRouter()


@router.put("/file")
async def upload(
    request: Request, desk: AtDesk, place: Place, name: Annotated[str, Query(min_length=1, max_length=MAX_NAME)]
) -> None:
    """The body is the file. Its name is only ever text, so no disk's rules change it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload.zip" if is_zip(Path(name)) else "upload")
        with path.open("wb") as file:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > MAX_MEGABYTES * 1e6:
                    raise FundusError(f"It is larger than {MAX_MEGABYTES} MB.")
                file.write(chunk)
        room = request.app.state.desks.room
        await to_thread.run_sync(_take, desk, room, place, path, name, limiter=MEASURED_AT_ONCE)


@router.put("/example")
def example(desk: AtDesk, place: Place) -> None:
    _add(desk, place, EXAMPLE.name, EXAMPLE.read_bytes())


@router.delete("/file")
def delete(request: Request, token: str, desk: AtDesk, place: Place | None = None, id: int | None = None) -> None:
    """One photograph, a place's photographs, or everything."""
    if place is None:
        return request.app.state.desks.clear(token)
    with desk.lock:
        _remove(desk, [entry for entry in desk.entries(place) if id in (None, entry.id)])


def _take(desk: Desk, room: Room, place: Place, path: Path, name: str) -> None:
    if not is_zip(path):
        return _add(desk, place, name, path.read_bytes())
    if place in FOR_ONE_PHOTOGRAPH:
        raise FundusError("This box takes one photograph. Give a zip to the tab for many.")
    try:
        members = find_inputs([path]).photographs
    except FundusError as error:
        raise FundusError(str(error).replace(str(path), "it").replace(path.name, name)) from error
    if len(members) + len(desk.entries(place)) > MAX_FILES:
        raise _too_many()
    for member in members:
        data = member.read()
        with room.taken(len(data)):
            _add(desk, place, member.name, data)


def _add(desk: Desk, place: Place, name: str, data: bytes) -> None:
    key = content_key(data)
    with desk.lock:
        there = desk.entries(place)
        if any((entry.name, entry.key) == (name, key) for entry in there):
            return
        if len(there) >= MAX_FILES:
            raise _too_many()
        (path := desk.folder / "uploads" / key).parent.mkdir(exist_ok=True)
        if not path.exists():
            path.write_bytes(data)
        replaced = there if place in FOR_ONE_PHOTOGRAPH else []
        for entry in replaced:
            if entry.decided_at:
                desk.study.add(desk.analyzer, InputFile(desk.upload_of(entry), entry.name), EARLIER)
        # The old row goes first, or a new photograph of the same name would be numbered.
        desk.study.remove([entry.id for entry in replaced])
        desk.study.add(desk.analyzer, InputFile(path, name), place)
        _delete_unlisted(desk)


def _remove(desk: Desk, entries: list[Entry]) -> None:
    keys = {entry.key for entry in entries}
    desk.study.remove(
        [entry.id for entry in (*entries, *desk.entries(EARLIER)) if entry in entries or entry.key in keys]
    )
    _delete_unlisted(desk)


def _delete_unlisted(desk: Desk) -> None:
    listed = {desk.upload_of(entry) for entry in desk.entries(None)}
    for path in set((desk.folder / "uploads").glob("*")) - listed:
        with suppress(OSError):  # on Windows, while it is being read; it goes next time
            path.unlink()


def _too_many() -> FullError:
    return FullError(f"The page holds {MAX_FILES} photographs in a list; fundus-demo analyze takes any number.")
