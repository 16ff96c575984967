"""What a table says of a photograph beside its outlines, in the words that people use."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, get_args

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Floats

EYES = {"left": "left", "right": "right", "l": "left", "r": "right", "os": "left", "od": "right"}
YES_OR_NO = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
DIAGNOSES = YES_OR_NO | {"glaucoma": True, "non-glaucoma": False, "normal": False, "healthy": False}
WORDS: dict[str, Mapping[str, object]] = {
    "eye": EYES,
    "glaucoma": DIAGNOSES,
    "good": YES_OR_NO,
    "field_worsened": YES_OR_NO,
}
UNLABELLED = {"", "unknown", "na", "n/a", "nan", "none", "-1"}


@dataclass(frozen=True, kw_only=True)
class Facts:
    eye: str | None = None
    glaucoma: bool | None = None
    # Only a model-labelled mask has one.
    mask_doubt: float | None = None
    # Shared by the photographs of one eye from one sitting.
    same_eye: str | None = None
    # A grader's word on the whole photograph.
    good: bool | None = None
    fovea_x: float | None = None
    fovea_y: float | None = None
    # With `eye`, these make visits: `years` counts from the eye's first.
    person: str | None = None
    years: float | None = None
    # "whole", or "crop" for a picture of the disc alone.
    framing: str | None = None
    # The visual field's mean sensitivity, and whether it got worse over the eye's visits.
    field_db: float | None = None
    field_worsened: bool | None = None
    # The nerve fibre layer's thickness, by OCT.
    rnfl_mean: float | None = None
    rnfl_superior: float | None = None
    rnfl_inferior: float | None = None

    @property
    def fovea(self) -> Floats | None:
        """Data sets write an unknown one as (0, 0) too."""
        return np.array([self.fovea_x, self.fovea_y]) if self.fovea_x and self.fovea_y else None


FACTS: dict[str, type] = {fact.name: get_args(fact.type)[0] for fact in fields(Facts)}


def column_name(heading: object) -> str:
    return re.sub(r"[\s-]+", "_", str(heading).strip().lower())


def facts_in(row: Mapping[str, Any], table: str) -> Facts:
    """A word that cannot be understood is an error, and never a missing label."""

    def meaning(column: str) -> Any:
        cell = "" if row.get(column) is None else str(row[column]).strip()
        word, words = re.sub(r"\.0+$", "", cell.lower()), WORDS.get(column)
        if FACTS[column] is str and not words:
            return cell or None
        try:
            return None if word in UNLABELLED else words[word] if words else float(word.replace(",", "."))
        except KeyError, ValueError:
            expected = " or ".join(list(words)[:2]) if words else "a number"
            raise FundusError(
                f"{table} has {cell!r} in its {column} column; expected {expected}, or nothing."
            ) from None

    return Facts(**{column: meaning(column) for column in FACTS})
