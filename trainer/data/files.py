"""The files of a folder or a zip, read in place. A path may lead through a zip: `refuge.zip/Training400/g0001.jpg`."""

import zipfile
import zlib
from functools import lru_cache
from pathlib import Path, PurePosixPath

from fundus_demo.core.errors import FundusError
from fundus_demo.files.images import MAX_MEGABYTES
from fundus_demo.files.inputs import is_picture, is_visible, walk

# An encrypted member raises RuntimeError.
UNREADABLE = (OSError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def list_files(source: Path) -> list[Path]:
    """The zips in a folder count only if none has been unpacked: the organisers' download is six of them."""
    files = list(walk(source)) if source.is_dir() else [source]
    if any(is_picture(path.name) for path in files):
        return files
    return [member for path in files if path.suffix.lower() == ".zip" for member in _members(path)]


def read_file(path: Path) -> bytes:
    try:
        holder = next(place for place in (path, *path.parents) if place.exists())
        if holder.is_dir():
            raise FundusError(f"{path} is missing.")
        member = None if holder == path else _open(holder)[1][path]
        if (member.file_size if member else path.stat().st_size) > MAX_MEGABYTES * 1e6:
            raise FundusError(f"{path} is larger than {MAX_MEGABYTES} MB.")
        return _open(holder)[0].read(member) if member else path.read_bytes()
    except UNREADABLE as error:
        raise FundusError(f"Cannot read {path}: {error}.") from error


def _members(archive: Path) -> list[Path]:
    try:
        return sorted(_open(archive)[1])
    except UNREADABLE as error:
        raise FundusError(f"Cannot read {archive} as a zip: {error}.") from error


def _open(archive: Path) -> tuple[zipfile.ZipFile, dict[Path, zipfile.ZipInfo]]:
    return _open_version(archive, archive.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _open_version(archive: Path, modified: int) -> tuple[zipfile.ZipFile, dict[Path, zipfile.ZipInfo]]:
    opened = zipfile.ZipFile(archive)
    members = {}
    for member in opened.infolist():
        # Some Windows tools write backslashes.
        parts = PurePosixPath(member.filename.replace("\\", "/").lstrip("/")).parts
        if not member.is_dir() and all(map(is_visible, parts)):
            members[archive.joinpath(*parts)] = member
    return opened, members
