"""What came of measuring one file."""

from dataclasses import dataclass, field
from typing import Self

from fundus_demo.study.entries import Entry
from fundus_demo.study.store.readings import Reading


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
