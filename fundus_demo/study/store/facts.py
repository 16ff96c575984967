"""What a sheet or a file's name says about a photograph."""

import json
from dataclasses import dataclass, field
from typing import Self

from fundus_demo.core.photograph import Eye


@dataclass(frozen=True)
class Facts:
    """`date` is ISO 8601, and `others` are the sheet's further columns, as text."""

    person: str | None = None
    eye: Eye = "unknown"
    date: str | None = None
    mm_per_px: float | None = None
    others: dict[str, str] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps(vars(self))

    @classmethod
    def from_json(cls, stored: str) -> Self:
        return cls(**json.loads(stored))


NO_FACTS = Facts()
