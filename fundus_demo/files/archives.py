"""Files read in place, where a path may lead through zips: `study.zip/site_a.zip/OD.jpg`. Every fault is an OSError."""

import io
import mmap
import os
import re
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from fundus_demo.files.paths import is_visible, long_path

MAX_MEGABYTES = 200
MAX_NESTING = 3
MAX_MEMBERS = 1_000_000
# A zip of photographs hardly compresses, so a large inner zip that does is there to fill the disk.
MAX_INNER_COMPRESSION = 20
ENCRYPTED = 1


class _Zip(NamedTuple):
    archive: zipfile.ZipFile
    entries: dict[Path, zipfile.ZipInfo]


def is_zip(path: Path) -> bool:
    """By name, since a Word or Excel file is a zip with pictures in it too."""
    return path.suffix.lower() == ".zip"


def members(archive: Path, unreadable: Callable[[Path, OSError], None] | None = None) -> list[Path]:
    """The files of a zip that are not hidden, and those of the zips inside it, in a fixed order.

    Args:
        archive: The zip, which may itself be in one.
        unreadable: Is told of each zip that cannot be opened. Without it, the first is an OSError.

    Example:
        >>> [read_bytes(path) for path in members(Path("photos.zip"))]
    """
    found: list[Path] = []

    def add(path: Path, nesting: int) -> None:
        try:
            if nesting > MAX_NESTING:
                raise OSError(f"zips are nested more than {MAX_NESTING} deep")
            inside = sorted(path / entry for entry in _zip(long_path(path)).entries)
            if len(found) + len(inside) > MAX_MEMBERS:
                raise OSError(f"the zip holds more than {MAX_MEMBERS:,} files")
        except OSError as error:
            if unreadable is None:
                raise
            return unreadable(path, error)
        for member in inside:
            add(member, nesting + 1) if is_zip(member) else found.append(member)

    add(archive, 1)
    return found


def read_bytes(path: Path) -> bytes:
    """The whole file, unless it is larger than MAX_MEGABYTES."""
    with opened(path) as (file, size):
        if size > MAX_MEGABYTES * 1e6:
            raise OSError(f"the file is larger than {MAX_MEGABYTES} MB")
        return file.read(size)


@contextmanager
def opened(path: Path) -> Iterator[tuple[IO[bytes], int]]:
    """The file, and its size in bytes."""
    path = long_path(path)
    if member := _member(path):
        holder, entry = member
        if entry.flag_bits & ENCRYPTED:
            raise OSError("the zip has a password; unpack it first")
        with zip_faults(), holder.archive.open(entry) as file:
            yield file, entry.file_size
    elif not stat.S_ISREG((status := path.stat()).st_mode):
        raise OSError("it is not a file")  # reading a pipe could wait for ever
    else:
        with path.open("rb") as file:
            yield file, status.st_size


def stamp_of(path: Path) -> str:
    """Changes when the file does, and is empty where there is none."""
    try:
        if member := _member(path := long_path(path)):
            return f"{member[1].file_size} bytes with checksum {member[1].CRC}"
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} bytes at {status.st_mtime_ns}"


def _member(path: Path) -> tuple[_Zip, zipfile.ZipInfo] | None:
    """The innermost zip that a path leads through, and its entry there."""
    if ".zip" not in str(path.parent).lower():
        return None
    for archive in filter(is_zip, path.parents):
        if stamp_of(archive) and not archive.is_dir():
            holder = _zip(archive)
            if entry := holder.entries.get(path.relative_to(archive)):
                return holder, entry
            raise FileNotFoundError("the zip has no such file")
    return None


def _zip(archive: Path) -> _Zip:
    return _version_of_zip(archive, stamp_of(archive))


@lru_cache(maxsize=16)
def _version_of_zip(path: Path, stamp: str) -> _Zip:
    with zip_faults():
        source = _unpacked(path, member[1]) if (member := _member(path)) else _Reopening(path)
        archive = zipfile.ZipFile(source, metadata_encoding="utf-8")  # macOS writes UTF-8 without saying so
    entries: dict[Path, zipfile.ZipInfo] = {}
    for entry in archive.infolist():
        # Some Windows tools write backslashes, and no name may lead out of the zip.
        parts = [re.sub("^(.):", r"\1_", part) for part in re.split(r"[/\\]", entry.filename) if part.strip(".")]
        if parts and not entry.filename.endswith(("/", "\\")) and all(map(is_visible, parts)):
            name = Path(*parts)
            entries[name.with_name(f"{len(entries)}-{name.name}") if name in entries else name] = entry
    return _Zip(archive, entries)


def _unpacked(path: Path, entry: zipfile.ZipInfo) -> Any:
    """Seeking in a packed zip would unpack it again for every file. The copy has no name, so none is left behind."""
    if entry.file_size > max(MAX_MEGABYTES * 1e6, MAX_INNER_COMPRESSION * entry.compress_size):
        raise OSError(f"an inner zip unpacks to more than {MAX_INNER_COMPRESSION} times its size; unpack it first")
    with opened(path) as (packed, _), tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(packed, copy)
        copy.flush()
        return mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ)  # each forked worker has its own position in it


@contextmanager
def zip_faults() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise OSError("the zip's compression is not supported; unpack it first") from error
    except UnicodeDecodeError as error:
        raise OSError("the zip does not say which alphabet its names are in; unpack it first") from error
    except OSError, MemoryError:
        raise
    except Exception as error:  # each kind of compression has errors of its own
        raise OSError("the zip is damaged or cut short") from error


class _Reopening(io.RawIOBase):
    """Holds its file only while reading, so that a cached zip can be deleted, and forked workers share no position."""

    def __init__(self, path: Path) -> None:
        self.path, self.size, self.position = path, path.stat().st_size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = max(offset + (0, self.position, self.size)[whence], 0)
        return self.position

    def read(self, size: int = -1) -> bytes:
        with opened(self.path) as (file, _):
            file.seek(self.position)
            data = file.read(min(size, self.size))
        self.position += len(data)
        return data
