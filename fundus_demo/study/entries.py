"""A study's list: what is shown of each photograph, and how the list is searched and sorted."""

import hashlib
import sqlite3
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from fundus_demo.core.photograph import Eye
from fundus_demo.core.text import searchable

Order = Literal["doubtful", "name", "vcdr", "status", "eye", "decision", "person", "date", "added", "random"]

DOUBTFUL_FIRST = ("review", "declined", "error", "ok")
SORTED_BY = {"doubtful": "doubt", "name": "searched", "added": "id", "random": "shuffled(id)"}
SORTED_BY |= {"vcdr": "-vcdr"} | {name: name for name in ("status", "eye", "decision", "person", "date")}
CONDITIONS = {
    "group": "list = :group",
    "search": "(instr(searched, :search) OR instr(lower(reason), :search))",
    "only": ":only IN (status, coalesce(decision, 'undecided'))",
}
SELECTED = (
    "id, key, name, status, reason, eye, vcdr, vcdr_low, vcdr_high, quality,"
    " decision, verdict, decided_at, person, date, list"
)


class Entry(NamedTuple):
    """One line of the list. `id` stands for the file, and `key` for its content; an unreadable file has no key."""

    id: int
    key: str | None
    name: str
    status: str
    reason: str | None
    eye: Eye
    vcdr: float | None
    low: float | None
    high: float | None
    quality: float | None
    decision: str | None
    verdict: str | None
    decided_at: str | None
    person: str | None
    date: str | None
    group: str


@dataclass(frozen=True)
class Query:
    """Which photographs, in what order.

    Args:
        search: Part of a name, a person or a reason, in any letter case.
        order: "doubtful" goes by what the models said, so a photograph keeps its place once it is corrected.
            "vcdr" starts with the highest, and "random" is the same for one `seed`.
        only: A status, a decision, or "undecided".
        group: One of several lists that share the study's decisions. None is all of them.

    Example:
        >>> study.entries(Query(order="random", only="ok"), limit=100)
    """

    search: str = ""
    order: Order = "doubtful"
    reverse: bool = False
    only: str | None = None
    seed: int = 0
    group: str | None = None

    def select(self, connection: sqlite3.Connection, columns: str, offset: int = 0, limit: int | None = None) -> Any:
        connection.create_function("shuffled", 1, self._shuffled, deterministic=True)
        order = f"{SORTED_BY[self.order]} {'DESC' if self.reverse else 'ASC'} NULLS LAST, id"
        return self._run(
            connection, columns, f"ORDER BY {order} LIMIT {-1 if limit is None else limit:d} OFFSET {offset:d}"
        )

    def tally(self, connection: sqlite3.Connection) -> Counter[str]:
        counts = Counter[str]()
        for status, decision, count in self._run(connection, "status, decision, count(*)", "GROUP BY 1, 2"):
            counts.update({"all": count, status: count, decision or "undecided": count})
        return counts

    def _run(self, connection: sqlite3.Connection, columns: str, ending: str) -> list[Any]:
        given = {"group": self.group, "search": searchable(self.search.strip()) or None, "only": self.only}
        where = " AND ".join(["1", *(CONDITIONS[name] for name, value in given.items() if value is not None)])
        return connection.execute(f"SELECT {columns} FROM photographs WHERE {where} {ending}", given).fetchall()

    def _shuffled(self, number: int) -> bytes:
        return hashlib.blake2s(f"{self.seed} {number}".encode(), digest_size=8).digest()


EVERYTHING = Query(order="added")
