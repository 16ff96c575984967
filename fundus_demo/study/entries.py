"""A study's photographs: all that is known of each, and which of them are wanted."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal

from fundus_demo.core.photograph import Eye
from fundus_demo.core.text import storable
from fundus_demo.pipeline.columns import COLUMNS, Codes, Row, column

Judgement = Literal["accepted", "rejected"]
Order = Literal["doubtful", "name", "vcdr", "status", "eye", "decision", "person", "date", "added", "random"]


@dataclass(frozen=True)
class Facts:
    """What a sheet or a file's name says. Dates are ISO 8601, and `others` are the sheet's further columns, as text."""

    person: str | None = None
    eye: Eye = "unknown"
    date: str | None = None
    mm_per_px: float | None = None
    others: dict[str, str] = field(default_factory=dict)
    visit: str | None = None
    taken: str | None = None  # the file's own date, which is read only for a person's photograph that has no other


@dataclass(slots=True, kw_only=True)
class Entry(Row):
    """One file, with every decision applied. `id` stands for the file, and `key` for its content, if it has any."""

    decision: Judgement | Literal["corrected"] | None = None
    decided_at: str | None = None
    decided_by: str | None = None
    contested: bool | None = None  # a second person's outlines wait for a choice
    edited: Codes = ()
    turn: int | None = column("turn")
    mm_per_px: float | None = column("mm_per_px")
    verdict: Judgement | None = None
    cause: str | None = None  # of an error, without the file's name
    vcdr_calibrated: float | None = None
    vcdr_calibrated_low: float | None = None
    vcdr_calibrated_high: float | None = None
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
        return self.facts.date or self.facts.taken

    @property
    def visit(self) -> str | None:
        return self.facts.visit and storable(self.facts.visit)

    @property
    def usable(self) -> bool:
        return self.vcdr is not None and self.decision != "rejected"

    @property
    def fate(self) -> str:
        """The first reason why it has no reading to use, or else whose reading it has."""
        if self.vcdr is None:
            return "error" if self.status == "error" else "declined"
        return "drawn" if self.decision == "corrected" and self.vcdr_model is None else self.decision or self.status


RESULT_COLUMNS = (*COLUMNS, "decision", "decided_at", "edited", "turn", "mm_per_px", "decided_by", "contested")
FACT_COLUMNS = ("person", "date", "visit")
CALIBRATED = ("vcdr_calibrated", "vcdr_calibrated_low", "vcdr_calibrated_high")
VISIT_COLUMNS = ("asymmetry", "change", "changed", "smallest_change", "shift", "smallest_shift", "checks")
PERSON_COLUMNS = ("vcdr_right", "vcdr_left", "vcdr_mean", "vcdr_worse", "asymmetry", "disc_size", "checks")
RESERVED = {"file", "captures", "verdict", *RESULT_COLUMNS, *FACT_COLUMNS, *CALIBRATED, *VISIT_COLUMNS, *PERSON_COLUMNS}
RESERVED |= {"baseline", "trend", "trend_low", "trend_high"}


def own_heading(heading: str, taken: Container[str]) -> str:
    """A sheet's column that has the name of one of ours is renamed, so that it never passes for a measure."""
    while heading in RESERVED or heading in taken:
        heading = f"sheet_{heading}"
    return heading


def sheets_own(entries: list[Entry]) -> list[str]:
    """The headings of the sheet's further columns."""
    return list({heading: None for entry in entries for heading in entry.facts.others})


@dataclass(frozen=True)
class Query:
    """Which photographs, in what order.

    Args:
        search: Part of a name, a person or a reason, in any letter case.
        order: "doubtful" goes by what the models said, so a photograph keeps its place once it is corrected.
            "vcdr" starts with the highest, and "random" is the same for one `seed`.
        only: A status, a decision, "contested", or "undecided", which takes in the contested but no error.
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
