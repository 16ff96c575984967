"""What a table says of a photograph beside its outlines, in the words that people use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from fundus_demo.core.errors import FundusError

EYES = {"left": "left", "right": "right", "l": "left", "r": "right", "os": "left", "od": "right"}
YES_OR_NO = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
DIAGNOSES = YES_OR_NO | {"glaucoma": True, "non-glaucoma": False, "normal": False, "healthy": False}
UNLABELLED = {"", "unknown", "na", "n/a", "nan", "none", "-1"}

Meaning = TypeVar("Meaning")


@dataclass(frozen=True)
class Facts:
    eye: str | None = None
    glaucoma: bool | None = None
    # Only a model-labelled mask has one.
    mask_doubt: float | None = None
    # Shared by the photographs of one eye from one sitting.
    same_eye: str | None = None
    # A grader's word on the whole photograph.
    good: bool | None = None


FACTS = [fact.name for fact in fields(Facts)]


def column_name(heading: object) -> str:
    return re.sub(r"[\s-]+", "_", str(heading).strip().lower())


def facts_in(row: Mapping[str, Any], table: str) -> Facts:
    """A word that cannot be understood is an error, and never a missing label."""
    cells = {column: "" if value is None else str(value).strip() for column, value in row.items()}

    def meaning(column: str, meanings: dict[str, Meaning]) -> Meaning | None:
        word = re.sub(r"\.0+$", "", cells.get(column, "").lower())
        if word not in meanings and word not in UNLABELLED:
            expected = " or ".join(list(meanings)[:2])
            raise FundusError(f"{table} has {cells[column]!r} in its {column} column; expected {expected}, or nothing.")
        return meanings.get(word)

    try:
        doubt = float(cells["mask_doubt"].replace(",", ".")) if cells.get("mask_doubt") else None
    except ValueError:
        raise FundusError(f"{table} has {cells['mask_doubt']!r} in its mask_doubt column; expected a number.") from None
    same_eye = cells.get("same_eye") or None
    return Facts(meaning("eye", EYES), meaning("glaucoma", DIAGNOSES), doubt, same_eye, meaning("good", YES_OR_NO))
