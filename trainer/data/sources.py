"""Labelled photographs through `datasets`: an image folder, or a data set on the hub."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import datasets
import numpy as np

from fundus_demo import masks
from fundus_demo.errors import FundusError
from fundus_demo.geometry import Pixels
from fundus_demo.images import read_image

COLUMNS = ("image", "mask")


@dataclass(frozen=True)
class Labelled:
    """A photograph and its mask. A mask with no cup means that the cup is unlabelled, not absent."""

    id: str
    pixels: Pixels
    mask: Pixels
    eye: str | None


@dataclass(frozen=True)
class Split:
    source: str
    name: str
    rows: datasets.Dataset

    def __str__(self) -> str:
        return f"{self.source}/{self.name}"

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Labelled]:
        return (self._decode(row, number) for number, row in enumerate(self.rows))

    def partition(self, id_pattern: str) -> tuple["Split", "Split"]:
        """The photographs whose whole id matches, and the rest."""
        ids = self.rows["id"] if "id" in self.rows.column_names else [None] * len(self)
        matches = np.array([name is not None and bool(re.fullmatch(id_pattern, str(name))) for name in ids], bool)
        matching, rest = (self.rows.select(np.flatnonzero(chosen)) for chosen in (matches, ~matches))
        return Split(self.source, self.name, matching), Split(self.source, self.name, rest)

    def _decode(self, row: dict[str, Any], number: int) -> Labelled:
        name = str(row.get("id", Path(row["image"]["path"] or f"row {number}").name))
        if row["mask"] is None:
            raise FundusError(f"{self}: {name} has no mask.")
        pixels, colour_mask = (read_image(row[column]["bytes"] or row[column]["path"]) for column in COLUMNS)
        mask = np.asarray(cv2.extractChannel(colour_mask, 0), np.uint8)
        if mask.shape != pixels.shape[:2]:
            raise FundusError(f"{self}: the mask of {name} is {mask.shape}, but its photograph is {pixels.shape[:2]}.")
        values = set(np.flatnonzero(cv2.calcHist([mask], [0], None, [256], [0, 256])).tolist())
        if not {masks.RIM} <= values <= {masks.CUP, masks.RIM, masks.OUTSIDE}:
            raise FundusError(
                f"{self}: the mask of {name} holds {sorted(values)[:8]}; expected 0 for cup, 128 for rim, 255 outside."
            )
        return Labelled(name, pixels, mask, row.get("eye"))


def load_splits(source: str) -> dict[str, Split]:
    """A source's splits by name. Nothing is decoded until a split is iterated."""
    folder = Path(source)
    try:
        if folder.is_dir():
            name, loaded = folder.resolve().name, datasets.load_dataset("imagefolder", data_dir=source)
        elif re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source):
            name, loaded = source, datasets.load_dataset(source)
        else:
            raise FundusError(f"{source} is neither a folder nor a hub data set id such as owner/name.")
    except (OSError, ValueError) as error:
        raise FundusError(f"Cannot load {source} as an image folder or a hub data set: {error}") from error
    splits = {}
    for split, rows in loaded.items():
        if not set(COLUMNS) <= set(rows.column_names):
            raise FundusError(f"{source} needs the columns image and mask, but has {', '.join(rows.column_names)}.")
        for column in COLUMNS:
            # Undecoded, so that training reads files exactly as Analyzer does.
            rows = rows.cast_column(column, datasets.Image(decode=False))
        splits[str(split)] = Split(name, str(split), rows)
    return splits
