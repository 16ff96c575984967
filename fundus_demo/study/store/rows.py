"""The rows of a study's photographs, kept in step with readings, facts and decisions inside one transaction."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from fundus_demo.core.errors import FundusError
from fundus_demo.core.photograph import Turn
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.study.entries import Entry, Facts
from fundus_demo.study.store import listing, outputs
from fundus_demo.study.store.database import GRADING
from fundus_demo.study.store.decisions import Decisions
from fundus_demo.study.store.readings import Reading
from fundus_demo.study.store.settings import Options

BY_DOUBT = ("review", "declined", "error", "ok")
NO_OUTLINES = (
    "An earlier fundus-demo measured this photograph without --masks, so its outlines were not kept."
    " Analyze it into a new folder to see or correct them."
)


class Gone(FundusError):
    def __init__(self, message: str = "That photograph is no longer in the study.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Outcome:
    """A file's row as if nobody had decided anything. `files` are by their path within the results folder."""

    entry: Entry
    reading: Reading | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    patch: bytes | None = None
    thumbnail: bytes | None = None
    pixel_digest: str | None = None

    @classmethod
    def error(cls, reason: str, cause: str) -> Self:
        return cls(Entry(reason=reason, cause=cause))


def forget(connection: sqlite3.Connection, keys: Iterable[str | None]) -> None:
    """All that is held of these pictures."""
    connection.execute("PRAGMA secure_delete = ON")
    for key in keys:
        for table in ("readings", "decisions", "grades", "patches", "thumbnails", "pixels"):
            connection.execute(f"DELETE FROM {table} WHERE key = ?", [key])
        connection.execute("DELETE FROM comparisons WHERE instr(pair, ?)", [key])


class Rows:
    def __init__(self, connection: sqlite3.Connection, options: Options) -> None:
        self._connection, self._execute = connection, connection.execute
        self.options, self.decisions = options, Decisions(connection)

    def entry(self, number: int) -> Entry:
        if not (found := self._where("id = ?", number)):
            raise Gone
        return found[0]

    def named(self, name: str, group: str = "") -> Entry | None:
        return next(iter(self._where("list = ? AND name = ?", group, name)), None)

    def showing(self, key: str | None) -> list[Entry]:
        return self._where("key = ?", key)

    def put(self, name: str, place: bytes, facts: Facts, outcome: Outcome, group: str = "") -> int:
        """Add a file's row, or replace the one of that name in its place."""
        entry, held = replace(outcome.entry, name=name, place=place, facts=facts, group=group), self.named(name, group)
        if not entry.key:
            entry.eye = self.options.stated(facts).eye
        if held and held.key not in (None, entry.key):
            self._remember(held)
        twins = self.know_pixels(entry.key, outcome.pixel_digest) if entry.key and outcome.pixel_digest else set()
        if outcome.reading:
            self.keep_reading(entry.key, entry.turn, outcome.reading)
        for table, picture in (("patches", outcome.patch), ("thumbnails", outcome.thumbnail)):
            if picture:
                self._execute(f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?)", [entry.key, entry.turn, picture])
        doubt = BY_DOUBT.index(entry.status) + (entry.quality or 0) / 2
        stored = listing.columns_of(entry) | {"id": held and held.id, "doubt": doubt}
        statement = f"INSERT OR REPLACE INTO photographs ({', '.join(stored)}) VALUES (:{', :'.join(stored)})"
        entry.id = self._execute(statement, stored).lastrowid or 0
        outputs.claim(self._connection, outcome.files)
        if self.decisions.on(entry.key).said:
            self.measure_again(entry)
        for twin in (twin for key in twins - {entry.key} for twin in self.showing(key)):
            self.measure_again(twin)
        return entry.id

    def remove(self, number: int) -> None:
        """And forget all about its picture, unless another file shows that."""
        self._execute("PRAGMA secure_delete = ON")
        for entry in self._where("id = ?", number):
            self._execute("DELETE FROM photographs WHERE id = ?", [number])
            forget(self._connection, [] if self.showing(entry.key) else [entry.key])

    def unlist(self, entry: Entry) -> None:
        """Its picture's reading and decisions stay, for when it returns."""
        self._remember(entry)
        self._execute("DELETE FROM photographs WHERE id = ?", [entry.id])

    def free_name(self, entry: Entry) -> None:
        """Until `restate` gives it another, so that two files can swap names."""
        self._remember(entry)
        self._execute("UPDATE photographs SET name = id WHERE id = ?", [entry.id])

    def former_keys(self) -> dict[str, str]:
        """Of the picture that last had each name, before it was renamed, replaced or unlisted."""
        return dict(self._execute("SELECT name, key FROM former WHERE key != '' ORDER BY rowid"))

    def sheets(self) -> dict[str, bytes]:
        """The place of the sheet that lists each name, in the sheets' order."""
        return dict(self._execute("SELECT name, sheet FROM listed ORDER BY sheet, rowid"))

    def list_in(self, sheet: bytes, names: list[str], instead_of: Iterable[bytes]) -> None:
        self._connection.executemany("DELETE FROM listed WHERE sheet = ?", zip(instead_of))
        self._connection.executemany("INSERT OR REPLACE INTO listed VALUES (?, ?)", ((name, sheet) for name in names))

    def grades(self) -> dict[str, dict[str, float]]:
        """Each picture's, by its graders."""
        found: dict[str, dict[str, float]] = {}
        for key, grader, vcdr in self._execute("SELECT key, grader, vcdr FROM grades"):
            found.setdefault(key, {})[grader] = vcdr
        return found

    def keep_grades(self, grades: dict[tuple[str, str], float], about: str) -> None:
        self._execute("INSERT OR REPLACE INTO about VALUES (?, ?)", [GRADING, about])
        self._execute("DELETE FROM grades")
        self._connection.executemany("INSERT INTO grades VALUES (?, ?, ?)", ((*k, v) for k, v in grades.items()))

    def know_pixels(self, key: str, digest: str) -> set[str]:
        """Files with the same pixels take over each other's decisions so far. Gives the keys that got any."""
        self._execute("INSERT OR REPLACE INTO pixels VALUES (?, ?)", [key, digest])
        query = """SELECT twin.key, field, at, value FROM pixels own CROSS JOIN decisions USING (key)
            CROSS JOIN pixels twin WHERE own.digest = :digest AND twin.digest = :digest AND twin.key != own.key"""
        return self.decisions.take(self._execute(query, {"digest": digest}).fetchall())

    def digests_of_decided(self) -> dict[str, str]:
        return dict(self._execute("SELECT key, digest FROM pixels WHERE key IN (SELECT key FROM decisions)"))

    def shows_pixels_of(self, key: str | None) -> bool:
        twins = "SELECT key FROM pixels WHERE digest IN (SELECT digest FROM pixels WHERE key = ?)"
        return bool(self._where(f"key IN (SELECT ? UNION {twins})", key, key))

    def restate(self, number: int, name: str, place: bytes, facts: Facts) -> None:
        before = self.entry(number)
        self.update(entry := replace(before, name=name, place=place, facts=facts))
        if (name, facts.eye, facts.mm_per_px) != (before.name, before.facts.eye, before.facts.mm_per_px):
            self.measure_again(entry)

    def keep_reading(self, key: str | None, turn: int | None, reading: Reading) -> None:
        self._execute("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)", [key, turn, *reading])

    def kept(self, table: Literal["patches", "thumbnails"], entry: Entry) -> bytes | None:
        """A small picture that the batch made of the models' disc, if it made one."""
        found = self._execute(f"SELECT * FROM {table} WHERE key = ? AND turn = ?", [entry.key, entry.turn]).fetchone()
        return found[-1] if found else None

    def turn_of(self, key: str | None) -> Turn:
        turn = self.decisions.on(key).turn
        return self.options.turn if turn is None else turn

    def turned_but_unread(self) -> set[str]:
        """The pictures that a decision from another study has turned since they were read."""
        keys = self._execute("SELECT DISTINCT key FROM decisions WHERE field = 'turn'").fetchall()
        query = "SELECT 1 FROM readings WHERE key = ? AND turn = ?"
        return {key for (key,) in keys if not self._execute(query, [key, self.turn_of(key)]).fetchone()}

    def analysis(self, entry: Entry) -> Analysis:
        if not entry.key:
            raise FundusError(entry.reason)
        # Another turn's reading stands in between taking a decision from another study and reading the picture again.
        query = "SELECT facts, outlines FROM readings WHERE key = ? ORDER BY turn != ?"
        if not (found := self._execute(query, [entry.key, self.turn_of(entry.key)]).fetchone()):
            raise FundusError(NO_OUTLINES)
        return self.decisions.on(entry.key).applied(Reading(*found).analysis(), self.options.stated(entry.facts))

    def measure_again(self, entry: Entry) -> None:
        analysis = self.analysis(entry)
        self.judge_again(replace(entry.measured(analysis), edited=self.decisions.on(entry.key).edited(analysis)))

    def judge_again(self, entry: Entry) -> None:
        """A verdict changes no measure."""
        self.update(self.decisions.on(entry.key).judged(entry))
        self.redraw(entry.id)

    def redraw(self, number: int) -> None:
        """Mark its masks and overlay as older than this revision."""
        revision = "SELECT value FROM about WHERE name = 'revision'"
        self._execute(f"UPDATE photographs SET redraw = ({revision}) WHERE id = ?", [number])

    def to_redraw(self) -> list[tuple[int, int]]:
        """Each one's id, and the revision that asked for it."""
        return self._execute("SELECT id, redraw FROM photographs WHERE redraw IS NOT NULL").fetchall()

    def redrawn(self, done: list[tuple[int, int]], files: dict[str, bytes]) -> None:
        outputs.claim(self._connection, files)
        self._connection.executemany("UPDATE photographs SET redraw = NULL WHERE id = ? AND redraw = ?", done)

    def _where(self, condition: str, *values: object) -> list[Entry]:
        return listing.entries_from(self._execute(f"{listing.SELECT} WHERE {condition}", values).fetchall())

    def _remember(self, entry: Entry) -> None:
        self._execute("INSERT OR REPLACE INTO former VALUES (?, ?, ?)", [entry.name, entry.key or "", entry.person])

    def update(self, entry: Entry) -> None:
        stored = listing.columns_of(entry)
        assignments = ", ".join(f"{name} = :{name}" for name in stored)
        self._execute(f"UPDATE photographs SET {assignments} WHERE id = :id", stored | {"id": entry.id})
