"""The rows of a study's photographs, kept in step with readings, facts and decisions inside one transaction."""

import sqlite3
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from fundus_demo.core.errors import FundusError
from fundus_demo.core.photograph import Turn
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.study.entries import Entry, Facts
from fundus_demo.study.store import listing, outputs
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

    @classmethod
    def error(cls, reason: str, cause: str) -> Self:
        return cls(Entry(reason=reason, cause=cause))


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
        if self.decisions.on(entry.key).at:
            self.measure_again(entry)
        return entry.id

    def remove(self, number: int) -> None:
        """And forget all about its picture, unless another file shows that."""
        self._execute("PRAGMA secure_delete = ON")
        for entry in self._where("id = ?", number):
            self._execute("DELETE FROM photographs WHERE id = ?", [number])
            for table in () if self.showing(entry.key) else ("readings", "decisions", "patches", "thumbnails"):
                self._execute(f"DELETE FROM {table} WHERE key = ?", [entry.key])

    def restate(self, number: int, name: str, place: bytes, facts: Facts) -> None:
        before = self.entry(number)
        self._update(entry := replace(before, name=name, place=place, facts=facts))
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
        self._update(self.decisions.on(entry.key).judged(entry))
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
        return listing.entries_from(self._execute(f"{listing.SELECT} WHERE {condition}", values))

    def _update(self, entry: Entry) -> None:
        stored = listing.columns_of(entry)
        assignments = ", ".join(f"{name} = :{name}" for name in stored)
        self._execute(f"UPDATE photographs SET {assignments} WHERE id = :id", stored | {"id": entry.id})
