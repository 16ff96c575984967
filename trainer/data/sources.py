"""Labelled photographs through `datasets`: from a folder, a zip, or a data set on the Hub."""

import os
import re
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import datasets
import numpy as np
from huggingface_hub import snapshot_download

from fundus_demo.core.errors import FundusError, ImageError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.masks import OUTSIDE
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.files import labels
from fundus_demo.files.images import read_image
from fundus_demo.release.hub import HUB_ERRORS
from fundus_demo.release.sources import is_hub_id
from trainer.data.files import read_file
from trainer.data.layouts import SPLIT_FOLDERS, Layout, find_layout, split_named

# Undecoded, so that training reads files exactly as Analyzer does.
PICTURE = datasets.Image(decode=False)
MAX_DECODING_THREADS = 8

Result = TypeVar("Result")


@dataclass(frozen=True)
class Labelled:
    """A photograph and its mask. What the mask lacks, the cup or the disc too, is unlabelled, not absent."""

    id: str
    file: str
    pixels: Pixels
    mask: Pixels
    eye: str | None
    glaucoma: bool | None
    mask_doubt: float | None = None
    same_eye: str | None = None
    good: bool | None = None


@dataclass(frozen=True)
class Split:
    source: str
    layout: str
    name: str
    rows: datasets.Dataset

    def __str__(self) -> str:
        return f"{self.source}/{self.name}"

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, number: int) -> Labelled:
        row = self.rows[number]
        pixels, file = _decode(row["image"], f"row {number} of {self}")
        masks = []
        for cell in filter(None, row["masks"] if "masks" in row else [row["mask"]]):
            colour, name = _decode(cell, f"of {file}")
            if colour.shape != pixels.shape:
                raise FundusError(f"The mask {name} is {_size(colour)}, but {file} is {_size(pixels)}.")
            masks.append((labels.grey_mask(colour, name), name))
        if masks:
            mask = labels.in_refuge_values(*masks[0]) if len(masks) == 1 else labels.majority_vote(masks)
        elif "masks" in row:
            mask = np.full(pixels.shape[:2], OUTSIDE, np.uint8)
        else:
            raise FundusError(f"{file} has no mask.")
        glaucoma = {0: False, 1: True}.get(row.get("glaucoma"))
        more = row.get("mask_doubt"), row.get("same_eye"), row.get("good")
        return Labelled(str(row.get("id") or Path(file).stem), file, pixels, mask, row.get("eye"), glaucoma, *more)

    @property
    def has_masks(self) -> bool:
        return "masks" not in self.rows.column_names or any(self.rows["masks"])

    @property
    def is_model_labelled(self) -> bool:
        return "mask_doubt" in self.rows.column_names and any(one is not None for one in self.rows["mask_doubt"])

    def __iter__(self) -> Iterator[Labelled]:
        return self.map(lambda labelled: labelled)

    def map(self, work: Callable[[Labelled], Result]) -> Iterator[Result]:
        """Decode and work on several photographs at once."""
        threads = min(usable_cores(), MAX_DECODING_THREADS)
        return map_in_order(lambda number: work(self[number]), range(len(self)), threads)

    def partition(self, id_pattern: str) -> tuple["Split", "Split"]:
        """The photographs whose whole id matches, and the rest."""
        ids = self.rows["id"] if "id" in self.rows.column_names else [None] * len(self)
        matches = np.array([name is not None and bool(re.fullmatch(id_pattern, str(name))) for name in ids], bool)
        matching, rest = (self.rows.select(np.flatnonzero(chosen)) for chosen in (matches, ~matches))
        return replace(self, rows=matching), replace(self, rows=rest)

    def without(self, rows: Container[int]) -> "Split":
        return replace(self, rows=self.rows.select([row for row in range(len(self)) if row not in rows]))


def _decode(cell: dict[str, Any], unnamed: str) -> tuple[Pixels, str]:
    name = cell["path"] or unnamed
    try:
        return read_image(cell["bytes"] or read_file(Path(name))), name
    except ImageError as error:
        raise ImageError(str(error).replace("the picture", name, 1)) from error


def _size(pixels: Pixels) -> str:
    return f"{pixels.shape[1]} x {pixels.shape[0]}"


def joined(splits: list[Split]) -> Split:
    return replace(splits[0], name="all", rows=datasets.concatenate_datasets([split.rows for split in splits]))


def load_sources(sources: list[str], classes: dict[str, str] | None = None) -> list[Split]:
    """Every split of every source. Sources that share a name are numbered, so that their scores stay apart."""
    splits: list[Split] = []
    for number, source in enumerate(sources, 1):
        taken = {split.source for split in splits}
        for split in load_splits(source).values():
            splits.append(replace(split, source=f"{split.source}-{number}") if split.source in taken else split)
    return splits


def load_splits(source: str) -> dict[str, Split]:
    """A source's splits by name. Nothing is decoded until a split is iterated."""
    if is_hub_id(source):
        return _from_hub(source)
    root = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 - resolve() would rename a link
    if not root.exists():
        raise FundusError(f"{source} is not a folder, a zip, or a Hub data set's id such as owner/name.")
    if not (layout := find_layout(root)):
        raise FundusError(
            f"No labelled photographs were found in {source}. Expected a copy of REFUGE, images/ beside masks/, or a "
            "metadata.csv with image_file_name and mask_file_name. A zip inside a zip has to be unpacked."
        )
    own_name = root.stem if root.is_file() else root.parent.name if split_named(root.name) else root.name
    return _from_layout(layout.name or own_name, layout)


def _from_layout(source: str, layout: Layout) -> dict[str, Split]:
    text, flag = datasets.Value("string"), datasets.Value("bool")
    features = datasets.Features(id=text, image=PICTURE, masks=datasets.List(PICTURE), eye=text, glaucoma=flag)
    features.update(mask_doubt=datasets.Value("float64"), same_eye=text, good=flag)
    splits = {}
    for name in dict.fromkeys([*SPLIT_FOLDERS, *(str(entry.split) for entry in layout.entries)]):
        rows = [
            {key: getattr(e, key) for key in features} | {"image": str(e.image), "masks": list(map(str, e.masks))}
            for e in layout.entries
            if e.split == name
        ]
        if rows:
            typed = datasets.Dataset.from_list(rows, features)
            splits[name] = Split(source, layout.description, name, typed)
    return splits


def _from_hub(source: str) -> dict[str, Split]:
    repo_id, _, revision = source.partition("@")
    with suppress(*HUB_ERRORS):  # `load_dataset` has a cache of its own, and explains what is wrong
        zips = Path(snapshot_download(repo_id, repo_type="dataset", revision=revision or None, allow_patterns="*.zip"))
        if zips.is_dir() and (layout := find_layout(zips)):
            return _from_layout(layout.name or repo_id, layout)
    try:
        loaded = datasets.load_dataset(repo_id, revision=revision or None)
    except (*HUB_ERRORS, ValueError) as error:
        raise FundusError(f"{source} is not a folder or a zip, and cannot be loaded from the Hub: {error}") from error
    splits = {}
    for split, rows in loaded.items():
        if not {"image", "mask"} <= set(rows.column_names):
            raise FundusError(f"{source} needs the columns image and mask, but has {', '.join(rows.column_names)}.")
        name = split_named(split) or str(split)
        rows = rows.remove_columns([column for column in rows.column_names if column == "masks"])
        splits[name] = Split(
            repo_id, "Hub data set", name, rows.cast_column("image", PICTURE).cast_column("mask", PICTURE)
        )
    return splits
