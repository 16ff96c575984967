"""How an `Entry` is stored, and how entries are searched and sorted."""

import hashlib
import json
import sqlite3
from collections import Counter
from typing import Any

from pydantic import TypeAdapter

from fundus_demo.core.text import searchable, storable
from fundus_demo.files.sheets.writing import spelled
from fundus_demo.study.entries import RESULT_COLUMNS, Entry, Facts, Query

IN_CELLS = (*RESULT_COLUMNS, "verdict", "cause")
# Copies that SQL searches and sorts by. No entry is read from them.
INDEXED = ("status", "reason", "eye", "vcdr")
SELECT = "SELECT id, key, name, list, path, facts, cells FROM photographs"
SORTED_BY = {"doubtful": "doubt", "name": "searched", "added": "id", "random": "shuffled(id)", "vcdr": "-vcdr"}
SORTED_BY |= {name: name for name in ("status", "eye", "decision", "person", "date")}
MAY_BE_EMPTY = ("vcdr", "decision", "person", "date")  # and those rows go last
UNDECIDED = "status != 'error' AND coalesce(decision, 'contested') = 'contested'"
CONDITIONS = {
    "group": "list = :group",
    "search": "(instr(searched, :search) OR instr(lower(reason), :search))",
    "only": f"(:only IN (status, decision) OR :only = 'undecided' AND {UNDECIDED})",
}
CELLS = TypeAdapter(Entry).validator  # the adapter's own methods take half as long again


def columns_of(entry: Entry) -> dict[str, object]:
    cells = {name: spelled(getattr(entry, name)) for name in IN_CELLS}
    cells = {name: storable(cell) if isinstance(cell, str) else cell for name, cell in cells.items()}
    filled = {name: cell for name, cell in cells.items() if cell is not None}
    shown = entry.name, entry.person, entry.date, entry.visit, None if entry.eye == "unknown" else f"{entry.eye} eye"
    return {
        **{"key": entry.key, "name": entry.name, "list": entry.group, "path": entry.place},
        **{"facts": json.dumps(vars(entry.facts)), "cells": json.dumps(filled, separators=(",", ":"))},
        **{"searched": searchable("\n".join(filter(None, shown))), "person": entry.person, "date": entry.date},
        **{name: cells[name] for name in INDEXED},
        "decision": "contested" if entry.contested else entry.decision,
    }


def entries_from(selected: list[Any]) -> list[Entry]:
    entries = [CELLS.validate_json(row[-1]) for row in selected]
    said = json.loads(f"[{','.join(row[-2] for row in selected)}]")
    for entry, row, facts in zip(entries, selected, said, strict=True):
        entry.id, entry.key, entry.name, entry.group, entry.place, _, _ = row
        entry.facts = Facts(**facts)
    return entries


def select(connection: sqlite3.Connection, query: Query, offset: int, limit: int | None) -> list[Any]:
    def shuffled(number: int) -> bytes:
        return hashlib.blake2s(f"{query.seed} {number}".encode(), digest_size=8).digest()

    connection.create_function("shuffled", 1, shuffled, deterministic=True)
    by = SORTED_BY[query.order]
    order = f"{by} IS NULL, " * (query.order in MAY_BE_EMPTY) + f"{by} {'DESC' if query.reverse else 'ASC'}, id"
    ending = f"ORDER BY {order} LIMIT {-1 if limit is None else limit:d} OFFSET {offset:d}"
    return _run(connection, SELECT, query, ending)


def tally(connection: sqlite3.Connection, query: Query) -> Counter[str]:
    counts, start = Counter[str](), f"SELECT status, decision, {UNDECIDED}, count(*) FROM photographs"
    for status, decision, undecided, count in _run(connection, start, query, "GROUP BY 1, 2"):
        counts.update(dict.fromkeys(filter(None, ("all", status, decision, undecided and "undecided")), count))
    return counts


def _run(connection: sqlite3.Connection, start: str, query: Query, ending: str) -> list[Any]:
    given = {"group": query.group, "search": searchable(query.search.strip()) or None, "only": query.only}
    where = " AND ".join(["1", *(CONDITIONS[name] for name, value in given.items() if value is not None)])
    return connection.execute(f"{start} WHERE {where} {ending}", given).fetchall()
