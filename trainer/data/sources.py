"""Labelled photographs through `datasets`: from a folder, a zip, or a data set on the Hub."""

import os
import re
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import datasets
import numpy as np
from huggingface_hub import snapshot_download

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.masks import OUTSIDE
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.files.images import read_file, read_image
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.labels.finding import EXPECTED
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.pictures import read_mask
from fundus_demo.release.hub_errors import HUB_ERRORS, limit_time_out
from fundus_demo.release.sources import is_hub_id
from trainer.data.facts import FACTS, Facts, column_name, facts_in
from trainer.data.layouts.finding import find_layout
from trainer.data.layouts.layout import Entry, Layout
from trainer.data.layouts.splits import SPLIT_FOLDERS, split_named

# Undecoded, so that training reads files exactly as Analyzer does.
PICTURE = datasets.Image(decode=False)
VALUES = {str: datasets.Value("string"), bool: datasets.Value("bool"), float: datasets.Value("float64")}
FEATURES = datasets.Features(id=VALUES[str], image=PICTURE, label=datasets.Value("int32"))
FEATURES.update({name: VALUES[kind] for name, kind in FACTS.items()})
MAX_DECODING_THREADS = 8


@dataclass(frozen=True)
class Labelled(Facts):
    """A photograph and its mask. What the mask lacks, the cup or the disc too, is unlabelled, not absent."""

    id: str
    file: str
    pixels: Pixels
    mask: Pixels


@dataclass(frozen=True)
class Split:
    source: str
    layout: str
    name: str
    rows: datasets.Dataset
    # What the rows' `label` numbers stand for. A Hub data set has a `mask` column instead.
    labels: Sequence[Label] = ()

    def __str__(self) -> str:
        return f"{self.source}/{self.name}"

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, number: int) -> Labelled:
        row = self.rows[number]
        data, file = _contents(row["image"], f"row {number} of {self}")
        pixels = read_image(data, file)
        size = pixels.shape[:2]
        if "mask" in row:
            if not row["mask"]:
                raise FundusError(f"{file} has no mask.")
            mask = read_mask(*_contents(row["mask"], f"of {file}"), *size)
        else:
            mask = np.full(size, OUTSIDE, np.uint8) if row["label"] is None else self.labels[row["label"]].mask(*size)
        facts = facts_in(row, f"Row {number} of {self}")
        return Labelled(str(row.get("id") or Path(file).stem), file, pixels, mask, **asdict(facts))

    @property
    def has_masks(self) -> bool:
        return "mask" in self.rows.column_names or self.has("label")

    @property
    def is_model_labelled(self) -> bool:
        return self.has("mask_doubt")

    def has(self, column: str) -> bool:
        return column in self.rows.column_names and any(cell is not None for cell in self.rows[column])

    def __iter__(self) -> Iterator[Labelled]:
        return self.map(lambda labelled: labelled)

    def map[Result](self, work: Callable[[Labelled], Result]) -> Iterator[Result]:
        """Decode and work on several photographs at once."""
        threads = min(usable_cores(), MAX_DECODING_THREADS)
        return map_in_order(lambda number: work(self[number]), range(len(self)), threads)

    def partition(self, id_pattern: str) -> tuple[Split, Split]:
        """The photographs whose whole id matches, and the rest."""
        ids = self.rows["id"] if "id" in self.rows.column_names else [None] * len(self)
        matches = np.array([name is not None and bool(re.fullmatch(id_pattern, str(name))) for name in ids], bool)
        matching, rest = (self.rows.select(np.flatnonzero(chosen)) for chosen in (matches, ~matches))
        return replace(self, rows=matching), replace(self, rows=rest)

    def without(self, rows: Container[int]) -> Split:
        return replace(self, rows=self.rows.select([row for row in range(len(self)) if row not in rows]))


def _contents(cell: dict[str, Any], unnamed: str) -> tuple[bytes, str]:
    name = cell["path"] or unnamed
    return cell["bytes"] or read_file(Path(name)), name


def joined(splits: list[Split]) -> Split:
    return replace(splits[0], name="all", rows=datasets.concatenate_datasets([split.rows for split in splits]))


def load_sources(sources: list[str], classes: Classes = None) -> list[Split]:
    """Every split of every source. Sources that share a name are numbered, so that their scores stay apart."""
    splits: list[Split] = []
    for number, source in enumerate(sources, 1):
        taken = {split.source for split in splits}
        for split in load_splits(source, classes).values():
            splits.append(replace(split, source=f"{split.source}-{number}") if split.source in taken else split)
    return splits


def load_splits(source: str, classes: Classes = None) -> dict[str, Split]:
    """A source's splits by name. Nothing is decoded until a split is iterated.

    Args:
        source: A folder, a zip, or the id of a data set on the Hub.
        classes: The part that a class of the labels is, where its name does not say.

    Example:
        >>> for labelled in load_splits("labelme", {"Papille": "disc"})["train"]:
        ...     print(labelled.id, labelled.mask.shape)
    """
    limit_time_out()  # for a data set, and then for the encoders' weights
    if is_hub_id(source):
        return _from_hub(source, classes)
    root = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 - resolve() would rename a link
    if not root.exists():
        raise FundusError(f"{source} is not a folder, a zip, or a Hub data set's id such as owner/name.")
    if not (layout := find_layout(root, classes)):
        raise FundusError(
            f"No labelled photographs were found in {source}. Expected a folder or a zip that holds a copy of REFUGE, "
            f"or photographs together with their {EXPECTED}."
        )
    own_name = root.stem if root.is_file() else root.parent.name if split_named(root.name) else root.name
    return _from_layout(layout.name or own_name, layout)


def _from_layout(source: str, layout: Layout) -> dict[str, Split]:
    if unused := layout.passed_over:
        print(f"{source}: passing over {len(unused)} pictures that are copies or have no label, such as {unused[0]}.")
    labels = [entry.label for entry in layout.entries if entry.label]
    numbers = {label: number for number, label in enumerate(labels)}
    splits = {}
    for name in dict.fromkeys([*SPLIT_FOLDERS, *(str(entry.split) for entry in layout.entries)]):
        rows = [
            {"id": one.id, "image": _cell(one), "label": one.label and numbers[one.label], **asdict(one.facts)}
            for one in layout.entries
            if one.split == name
        ]
        if rows:
            splits[name] = Split(source, layout.description, name, datasets.Dataset.from_list(rows, FEATURES), labels)
    return splits


def _cell(entry: Entry) -> str | dict[str, Any]:
    if entry.label and entry.label.embedded and entry.image == entry.label.file:
        return {"bytes": entry.label.embedded(), "path": entry.label.names[0]}
    return str(entry.image)


def _from_hub(source: str, classes: Classes) -> dict[str, Split]:
    repo_id, _, revision = source.partition("@")
    with suppress(*HUB_ERRORS):  # `load_dataset` has a cache of its own, and explains what is wrong
        zips = Path(snapshot_download(repo_id, repo_type="dataset", revision=revision or None, allow_patterns="*.zip"))
        if zips.is_dir() and (layout := find_layout(zips, classes)):
            return _from_layout(layout.name or repo_id, layout)
    try:
        loaded = datasets.load_dataset(repo_id, revision=revision or None)
    except HUB_ERRORS as error:
        raise FundusError(f"{source} is not a folder or a zip, and cannot be loaded from the Hub: {error}") from error
    splits = {}
    for split, rows in loaded.items():
        rows = rows.rename_columns({old: column_name(old) for old in rows.column_names if old != column_name(old)})
        if not {"image", "mask"} <= set(rows.column_names):
            raise FundusError(f"{source} needs the columns image and mask, but has {', '.join(rows.column_names)}.")
        rows = rows.cast_column("image", PICTURE).cast_column("mask", PICTURE)
        for column in (column for column in FACTS if isinstance(rows.features.get(column), datasets.ClassLabel)):
            # The numbers stand for names, in any order: 0 may be "glaucoma".
            names = dict(enumerate(rows.features[column].names))
            rows = rows.remove_columns(column).add_column(column, list(map(names.get, rows[column])))
        name = split_named(split) or str(split)
        splits[name] = Split(repo_id, "Hub data set", name, rows)
    return splits
