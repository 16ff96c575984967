"""What came of measuring one file."""

from dataclasses import dataclass, field
from typing import Self

import xxhash

from fundus_demo.core.photograph import Eye
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.columns import Row
from fundus_demo.study.store.decisions import Decision
from fundus_demo.study.store.facts import Facts
from fundus_demo.study.store.readings import Reading
from fundus_demo.study.store.settings import Options


@dataclass(frozen=True)
class Outcome:
    """A file's row as if nobody had decided anything. `files` are by their path within the results folder."""

    cells: Row
    key: str | None = None
    reading: Reading | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    patch: bytes | None = None
    thumbnail: bytes | None = None

    @classmethod
    def error(cls, reason: str) -> Self:
        return cls({"status": "error", "reason": reason, "eye": "unknown"})


def content_key(data: bytes) -> str:
    """128 bits, at ten times the speed of SHA-256. It tells photographs apart, and guards against nobody."""
    return xxhash.xxh3_128_hexdigest(data)


def stated_eye(options: Options, facts: Facts) -> Eye:
    return options.eye if facts.eye == "unknown" else facts.eye


def with_all_that_is_known(reading: Analysis, options: Options, facts: Facts, decision: Decision) -> Analysis:
    """A reviewer outranks the sheet, and the sheet the command's options."""
    return decision.applied(reading, stated_eye(options, facts), facts.mm_per_px or options.mm_per_px)


def cells_of(analysis: Analysis) -> Row:
    return analysis.to_dict() | {"turn": analysis.turn, "mm_per_px": analysis.mm_per_px}
