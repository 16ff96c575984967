"""A study's one database. Each use opens its own connection, so that threads and processes share it alike."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.paths import long_path

DATABASE = "study.sqlite"
WAIT_SECONDS = 60
# Of the things that `about` holds.
GRADING, AGREEMENT, CALIBRATION, GROUPS = "grading", "agreement", "calibration", "groups"

# A `key` is the digest of a file's content. It must run on SQLite 3.26.
SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS about (name PRIMARY KEY, value);
INSERT OR IGNORE INTO about VALUES ('revision', 0);
-- A row for each file. `cells` is its row of results.csv. The columns from `status` to `date` are only for searching.
CREATE TABLE IF NOT EXISTS photographs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, list NOT NULL, name NOT NULL, key, searched, doubt, redraw,
    status, reason, eye, vcdr, decision, person, date,
    path, facts, cells, UNIQUE (list, name)
);
CREATE INDEX IF NOT EXISTS photographs_by_key ON photographs (key);
CREATE INDEX IF NOT EXISTS photographs_listed ON photographs (list, status, decision, doubt);
-- Which sheet lists a file, in the sheet's order.
CREATE TABLE IF NOT EXISTS listed (name PRIMARY KEY, sheet);
-- What a file was before it was renamed, replaced or taken off its sheet. All that is held under its key stays.
CREATE TABLE IF NOT EXISTS former (name, key, person, PRIMARY KEY (name, key));
-- Files that differ only in their metadata have the same digest here.
CREATE TABLE IF NOT EXISTS pixels (key PRIMARY KEY, digest) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS pixels_by_digest ON pixels (digest);
CREATE TABLE IF NOT EXISTS readings (key, turn, facts, outlines, PRIMARY KEY (key, turn));
-- Only ever added to. Of each field, the latest holds.
CREATE TABLE IF NOT EXISTS decisions (key, field, at, value, PRIMARY KEY (key, field, at)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS grades (key, grader, vcdr, PRIMARY KEY (key, grader)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS patches (key, turn, patch, PRIMARY KEY (key, turn));
CREATE TABLE IF NOT EXISTS thumbnails (key, turn, thumbnail, PRIMARY KEY (key, turn));
CREATE TABLE IF NOT EXISTS comparisons (pair PRIMARY KEY, verdict) WITHOUT ROWID;
-- The files that this program wrote, so that it can tell when someone has changed one.
CREATE TABLE IF NOT EXISTS outputs (name, digest, PRIMARY KEY (name, digest)) WITHOUT ROWID;
COMMIT;
"""


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = long_path(folder) / DATABASE

    def create(self) -> None:
        with self._connected(create=True) as connection:
            connection.executescript(SCHEMA)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One consistent view. Writers wait for it, so fetch and leave."""
        with self._connected() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self, revises: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on the disk when it ends. `revises` is False for what no export shows."""
        with self._connected() as connection:
            connection.execute("PRAGMA synchronous = EXTRA")  # the folder too, or a power cut can undo a commit
            connection.execute("BEGIN IMMEDIATE")
            connection.execute("UPDATE about SET value = value + ? WHERE name = 'revision'", [revises])
            yield connection
            connection.execute("COMMIT")

    def compact(self) -> None:
        """Write the file afresh, so that nothing deleted lingers in it."""
        with self._connected() as connection:
            connection.execute("VACUUM")

    def about(self, name: str) -> str | None:
        with self.reading() as connection:
            found = connection.execute("SELECT value FROM about WHERE name = ?", [name]).fetchone()
        return found[0] if found else None

    def note(self, name: str, value: str) -> None:
        if self.about(name) != value:
            with self.writing() as connection:
                connection.execute("INSERT OR REPLACE INTO about VALUES (?, ?)", [name, value])

    def comparisons(self) -> dict[str, str]:
        with self.reading() as connection:
            return dict(connection.execute("SELECT pair, verdict FROM comparisons"))

    def keep_comparisons(self, made: dict[str, str]) -> None:
        with self.writing(revises=False) as connection:
            connection.executemany("INSERT OR REPLACE INTO comparisons VALUES (?, ?)", made.items())

    @contextmanager
    def _connected(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        if not (create or self.path.exists()):
            raise FundusError(f"{self.path}, which holds the study, is gone.")
        # SQLite's default journal is kept: the faster WAL needs shared memory, which network disks lack.
        try:
            with closing(sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)) as connection:
                yield connection
        except sqlite3.DatabaseError as error:
            raise FundusError(f"Cannot use {self.path}: {error}.") from error
