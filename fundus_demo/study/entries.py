"""A study's photographs: all that is known of each, and which of them are wanted."""

from dataclasses import dataclass, field, fields
from typing import Literal

from fundus_demo.core.photograph import Eye
from fundus_demo.core.text import storable
from fundus_demo.pipeline.columns import COLUMNS, Codes, Row, column

Judgement = Literal["accepted", "rejected"]
Order = Literal["doubtful", "name", "vcdr", "status", "eye", "decision", "person", "date", "added", "random"]


@dataclass(frozen=True)
class Facts:
    """What a sheet or a file's name says. `date` is ISO 8601, and `others` are the sheet's further columns, as text."""

    person: str | None = None
    eye: Eye = "unknown"
    date: str | None = None
    mm_per_px: float | None = None
    others: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, kw_only=True)
class Entry(Row):
    """One file, with every decision applied. `id` stands for the file, and `key` for its content, if it has any."""

    decision: Judgement | Literal["corrected"] | None = None
    decided_at: str | None = None
    edited: Codes = ()
    turn: int | None = column("turn")
    mm_per_px: float | None = column("mm_per_px")
    verdict: Judgement | None = None
    cause: str | None = None  # of an error, without the file's name
    vcdr_calibrated: float | None = None
    id: int = 0
    key: str | None = None
    name: str = ""
    group: str = ""
    place: bytes = b""
    facts: Facts = field(default_factory=Facts)

    @property
    def person(self) -> str | None:
        return self.facts.person and storable(self.facts.person)

    @property
    def date(self) -> str | None:
        return self.facts.date

    @property
    def usable(self) -> bool:
        return self.vcdr is not None and self.decision != "rejected"


RESULT_COLUMNS = (*COLUMNS, "decision", "decided_at", "edited", "turn", "mm_per_px")
FACT_COLUMNS = tuple(each.name for each in fields(Facts) if each.name not in (*RESULT_COLUMNS, "others"))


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


NO_FACTS, EVERYTHING, DOUBTFUL_FIRST = Facts(), Query(order="added"), Query()
