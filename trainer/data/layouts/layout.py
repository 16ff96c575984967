"""What every layout gives."""

from dataclasses import dataclass, field
from pathlib import Path

from fundus_demo.files.labels.label import Label
from trainer.data.facts import Facts


@dataclass(frozen=True)
class Entry:
    """`image` is the label's own file, where that holds the only copy of the photograph."""

    id: str
    image: Path
    label: Label | None
    split: str | None
    facts: Facts = field(default_factory=Facts)


@dataclass(frozen=True)
class Layout:
    description: str
    entries: list[Entry]
    # The data set's own name, where its layout gives it away.
    name: str | None = None
    # The pictures and labels that are not used, so that the user can be told.
    passed_over: list[Path] = field(default_factory=list)
