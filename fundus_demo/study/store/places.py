"""Where a study's photographs are. Paths are stored from the results folder, so the two can move together."""

import os
from pathlib import Path

import xxhash

from fundus_demo.core.errors import ImageError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.core.text import storable
from fundus_demo.files.inputs import InputFile
from fundus_demo.files.paths import long_path
from fundus_demo.study.store import format_1
from fundus_demo.study.store.database import Database


def stored(home: Path, path: Path) -> bytes:
    try:
        place = os.path.relpath(long_path(path), home)
    except ValueError:  # on another Windows drive
        place = str(path)
    return os.fsencode(place.replace(os.sep, "/"))


def found(home: Path, place: bytes) -> Path | None:
    return Path(os.path.normpath(home / os.fsdecode(place))) if place else None


def content_key(data: bytes) -> str:
    """128 bits, at ten times the speed of SHA-256. It tells photographs apart, and guards against nobody."""
    return xxhash.xxh3_128_hexdigest(data)


def pixel_digest(pixels: Pixels) -> str:
    """The same whatever a file's metadata. Every eighth line tells photographs apart, in an eighth of the time."""
    return content_key(repr(pixels.shape).encode() + pixels[::8].tobytes())


def key_and_size(file: InputFile) -> tuple[str | None, int]:
    """The key of a file that cannot be read is None."""
    try:
        data = file.read()
    except ImageError:
        return None, 0
    return content_key(data), len(data)


def find_again(database: Database, home: Path, files: list[InputFile]) -> int:
    """By content. Format 1 knew only a name and a size, so its rows go by those, and take their keys now."""
    with database.reading() as connection:
        rows = connection.execute("SELECT id, name, key FROM photographs WHERE key IS NOT NULL").fetchall()
    by_name: dict[tuple[str, str], tuple[str, InputFile]] = {}
    by_key: dict[str, InputFile] = {}
    for file, (key, size) in zip(files, map_in_order(key_and_size, files, usable_cores()), strict=True):
        if key:
            by_key[key] = file
            for known_as in (key, format_1.stand_in_key(file.name, size), format_1.stand_in_key(file.name, "")):
                by_name[storable(file.name), known_as] = key, file
    count = 0
    with database.writing() as connection:
        for number, name, known_as in rows:
            key, match = by_name.get((name, known_as), (known_as, by_key.get(known_as)))
            if match:
                count += 1
                connection.execute("UPDATE photographs SET path = ? WHERE id = ?", [stored(home, match.path), number])
                for table in ("photographs", "readings", "decisions", "grades") if key != known_as else ():
                    connection.execute(f"UPDATE OR IGNORE {table} SET key = ? WHERE key = ?", [key, known_as])
    return count
