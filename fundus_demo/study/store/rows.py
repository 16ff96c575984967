"""The rows of a study's photographs, kept in step with readings, facts and decisions inside one transaction."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any, Literal

from fundus_demo.core.errors import FundusError
from fundus_demo.core.photograph import Turn
from fundus_demo.core.text import searchable, storable
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.columns import Row
from fundus_demo.study.entries import DOUBTFUL_FIRST
from fundus_demo.study.store.decisions import Decision
from fundus_demo.study.store.facts import Facts
from fundus_demo.study.store.outcome import Outcome, cells_of, stated_eye, with_all_that_is_known
from fundus_demo.study.store.readings import Reading
from fundus_demo.study.store.settings import Options

LISTED = ("status", "reason", "eye", "vcdr", "vcdr_low", "vcdr_high", "quality", "decision", "verdict", "decided_at")
GONE = "That photograph is no longer in the study."
NO_OUTLINES = (
    "An earlier fundus-demo measured this photograph without --masks, so its outlines were not kept."
    " Analyze it into a new folder to see or correct them."
)


@dataclass(frozen=True)
class Rows:
    connection: sqlite3.Connection
    options: Options

    def put(self, name: str, path: bytes, facts: Facts, outcome: Outcome, group: str = "") -> int:
        """Add a file's row, or replace the one of that name in its place."""
        cells, key = outcome.cells, outcome.key
        if not key:
            cells = cells | {"eye": stated_eye(self.options, facts)}
        if key and outcome.reading:
            self.keep_reading(key, cells["turn"], outcome.reading)
        for table, picture in (("patches", outcome.patch), ("thumbnails", outcome.thumbnail)):
            if picture:
                self.connection.execute(
                    f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?)", [key, cells["turn"], picture]
                )
        doubt = DOUBTFUL_FIRST.index(str(cells["status"])) + float(cells.get("quality") or 0) / 2
        stored: dict[str, object] = {
            "list": group,
            "name": name,
            "key": key,
            "doubt": doubt,
            "redraw": None,
            "path": path,
        }
        stored |= _fact_columns(name, facts) | _cell_columns(cells)
        number = self.id_of(name, group)
        marks = ", ".join("?" * len(stored))
        statement = f"INSERT OR REPLACE INTO photographs (id, {', '.join(stored)}) VALUES (?, {marks})"
        number = self.connection.execute(statement, [number, *stored.values()]).lastrowid
        assert number is not None
        if key and Decision.load(self.connection, key).at:
            self.measure_again(number)
        return number

    def keep_reading(self, key: str, turn: object, reading: Reading) -> None:
        self.connection.execute("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)", [key, turn, *reading])

    def kept(self, table: Literal["patches", "thumbnails"], key: str | None, turn: object) -> bytes | None:
        """A small picture that the batch made of the models' disc, if it made one."""
        found = self.connection.execute(f"SELECT * FROM {table} WHERE key = ? AND turn = ?", [key, turn]).fetchone()
        return found[-1] if found else None

    def id_of(self, name: str, group: str = "") -> int | None:
        found = self.connection.execute(
            "SELECT id FROM photographs WHERE list = ? AND name = ?", [group, name]
        ).fetchone()
        return found[0] if found else None

    def showing(self, key: str) -> list[int]:
        return [number for (number,) in self.connection.execute("SELECT id FROM photographs WHERE key = ?", [key])]

    def get(self, number: int, columns: str) -> tuple[Any, ...]:
        found = self.connection.execute(f"SELECT {columns} FROM photographs WHERE id = ?", [number]).fetchone()
        if not found:
            raise FundusError(GONE)
        return found

    def update(self, number: int, **columns: object) -> None:
        assignments = ", ".join(f"{column} = ?" for column in columns)
        self.connection.execute(f"UPDATE photographs SET {assignments} WHERE id = ?", [*columns.values(), number])

    def restate(self, number: int, name: str, facts: Facts) -> None:
        """Give a row a new name or new facts."""
        old_name, old_facts = self.get(number, "name, facts")
        before = Facts.from_json(old_facts)
        self.update(number, name=name, **_fact_columns(name, facts))
        if (name, facts.eye, facts.mm_per_px) != (old_name, before.eye, before.mm_per_px):
            self.measure_again(number)

    def turn_of(self, decision: Decision) -> Turn:
        return self.options.turn if decision.turn is None else decision.turn

    def turned_but_unread(self) -> set[str]:
        """The pictures that a decision from another study has turned since they were read."""
        keys = self.connection.execute("SELECT DISTINCT key FROM decisions WHERE field = 'turn'").fetchall()
        turns = [(key, self.turn_of(Decision.load(self.connection, key))) for (key,) in keys]
        query = "SELECT 1 FROM readings WHERE key = ? AND turn = ?"
        return {key for key, turn in turns if not self.connection.execute(query, [key, turn]).fetchone()}

    def analysis(self, number: int) -> Analysis:
        key, facts, reason = self.get(number, "key, facts, reason")
        if not key:
            raise FundusError(reason)
        decision = Decision.load(self.connection, key)
        # Another turn's reading stands in between taking a decision from another study and reading the picture again.
        found = self.connection.execute(
            "SELECT facts, outlines FROM readings WHERE key = ? ORDER BY turn != ?", [key, self.turn_of(decision)]
        ).fetchone()
        if not found:
            raise FundusError(NO_OUTLINES)
        return with_all_that_is_known(Reading(*found).analysis(), self.options, Facts.from_json(facts), decision)

    def measure_again(self, number: int) -> None:
        analysis = self.analysis(number)
        decision = Decision.load(self.connection, *self.get(number, "key"))
        self._write(number, cells_of(analysis) | {"edited": decision.edited(analysis)})

    def judge_again(self, number: int) -> None:
        """A verdict changes no measure."""
        self._write(number, json.loads(*self.get(number, "cells")))

    def _write(self, number: int, cells: Row) -> None:
        cells = cells | Decision.load(self.connection, *self.get(number, "key")).cells(cells)
        self.update(number, **_cell_columns(cells))
        self.redraw(number)

    def redraw(self, number: int) -> None:
        """Mark its masks and overlay as older than this revision."""
        (revision,) = self.connection.execute("SELECT value FROM about WHERE name = 'revision'").fetchone()
        self.update(number, redraw=revision)


def _fact_columns(name: str, facts: Facts) -> dict[str, object]:
    searched = searchable(f"{name}\n{facts.person or ''}")
    person = facts.person and storable(facts.person)
    return {"searched": searched, "person": person, "date": facts.date, "facts": facts.to_json()}


def _cell_columns(cells: Row) -> dict[str, object]:
    cells = cells | {"reason": cells["reason"] and storable(str(cells["reason"]))}
    return {name: cells.get(name) for name in LISTED} | {"cells": json.dumps(cells, separators=(",", ":"))}
