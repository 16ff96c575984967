"""The files in a results folder. One that someone else has changed is never replaced or deleted."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from fundus_demo.files.paths import long_path
from fundus_demo.release.config import checksum
from fundus_demo.study.store.database import Database

SETTLED = "/outdated/"  # no output's own name starts with a slash


def claim(connection: sqlite3.Connection, files: dict[str, bytes]) -> None:
    connection.executemany(
        "INSERT OR IGNORE INTO outputs VALUES (?, ?)", zip(files, map(_digest, files.values()), strict=True)
    )


def contained(name: str) -> str:
    """A name from an upload, a sheet or someone else's database must not lead out of a folder or a zip."""
    return "/".join(part for part in re.split(r"[/\\]", name) if not re.fullmatch(r"\.*|[a-zA-Z]:", part))


class Outputs:
    """Names are paths within the folder."""

    def __init__(self, folder: Path, database: Database) -> None:
        self._folder, self._database = long_path(folder), database

    def path(self, name: str) -> Path:
        return self._folder / contained(name)

    def names_of(self, paths: Iterable[Path]) -> list[str]:
        """Of those that lie in the folder."""
        return [path.relative_to(self._folder).as_posix() for path in paths if path.is_relative_to(self._folder)]

    def exists(self, name: str) -> bool:
        return self.path(name).exists()

    def changed(self, name: str) -> bool:
        """Whether the file is there, and is not as this program wrote it."""
        return self.exists(name) and not self._wrote(name, self.path(name).read_bytes())

    def news_among(self, names: Iterable[str]) -> dict[str, bool]:
        """The files that someone has changed since they were written or settled, and whether each was ever settled."""
        with self._database.reading() as connection:
            ours = set(connection.execute("SELECT name, digest FROM outputs"))
        known = {name for name, _ in ours}
        present = ((name, _digest(self.path(name).read_bytes())) for name in names if self.exists(name))
        news = (name for name, digest in present if ours.isdisjoint([(name, digest), (SETTLED + name, digest)]))
        return {name: SETTLED + name in known for name in news}

    def settle(self, names: Iterable[str]) -> None:
        """Someone's edits of these have been taken in, or are of another picture. They stay, but are no news."""
        if edited := {SETTLED + name: self.path(name).read_bytes() for name in names if self.changed(name)}:
            with self._database.writing(revises=False) as connection:
                connection.executemany("DELETE FROM outputs WHERE name = ?", zip(edited))
                claim(connection, edited)

    def write(self, name: str, data: bytes) -> bool:
        """False if someone else's file is in the way. The caller claims a new file, with the row that it is of."""
        path = self.path(name)
        try:
            present = path.read_bytes()
        except FileNotFoundError:
            _create(path, data)
            return True
        if present == data:
            return True
        # The beginning of the same file is what a kill or a full disk leaves.
        if not data.startswith(present) and not self._wrote(name, present):
            return False
        # Claimed first, so that the file is known as ours whenever this is interrupted.
        with self._database.writing(revises=False) as connection:
            connection.execute("DELETE FROM outputs WHERE name = ? AND digest != ?", [name, _digest(present)])
            claim(connection, {name: data})
        partial = self._folder / f".partial-{_digest(name.encode()).hex()}"
        try:
            partial.write_bytes(data)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        return True

    def keep(self, name: str, data: bytes) -> bool:
        """Write a file that belongs to no row, and claim it."""
        if not self.exists(name):
            with self._database.writing(revises=False) as connection:
                claim(connection, {name: data})
        return self.write(name, data)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            if self.exists(name) and not self.changed(name):
                self.delete(name)

    def delete(self, name: str) -> None:
        """Even if it was edited. A folder may be named after a person, so one that is left empty goes too."""
        self.path(name).unlink()
        with suppress(OSError):
            for folder in self.path(name).parents[: contained(name).count("/")]:
                folder.rmdir()

    def _wrote(self, name: str, data: bytes) -> bool:
        with self._database.reading() as connection:
            query = "SELECT 1 FROM outputs WHERE name = ? AND digest = ?"
            return bool(connection.execute(query, [name, _digest(data)]).fetchone())


def _create(path: Path, data: bytes) -> None:
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_bytes(data)
    except BaseException:
        path.unlink(missing_ok=True)
        raise


def _digest(data: bytes) -> bytes:
    return bytes.fromhex(checksum(data)[:24])
