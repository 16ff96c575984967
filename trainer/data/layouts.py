"""Pairs each photograph with its masks and its split, in the layouts that REFUGE and users' own data come in."""

import io
import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import is_picture
from fundus_demo.release.config import checksum
from trainer.data.files import list_files, read_file

SPLIT_FOLDERS = {"train": "train(ing)?", "validation": "val(id(ation)?)?|dev", "test": "test(ing)?"}
SPLIT_LETTERS = {"g": "train", "n": "train", "V": "validation", "T": "test"}
REFUGE_NAME = re.compile(r"[gnVT]\d{4}")
COPIES = re.compile(r".*_(cropped|square)|.*illustrations?", re.IGNORECASE)
RATER_MASK = re.compile(r"(.+)_seg_(disc|cup)_\d\.png")
RATERS = range(1, 8)
GLAUCOMA_FOLDERS = {"glaucoma": True, "g": True, "non-glaucoma": False, "n": False}
EYES = {"left": "left", "right": "right", "l": "left", "r": "right", "os": "left", "od": "right"}
DIAGNOSES = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
UNLABELLED = {"", "unknown", "na", "n/a", "nan"}
VALIDATION_SHARE = 0.2

Key = TypeVar("Key")


@dataclass(frozen=True)
class Entry:
    """`masks` is one file, each rater's disc and then each rater's cup, or none."""

    id: str
    image: Path
    masks: list[Path]
    split: str | None
    eye: str | None = None
    glaucoma: bool | None = None
    # Only a model-labelled mask has one.
    mask_doubt: float | None = None
    # Shared by the photographs of one eye from one sitting.
    same_eye: str | None = None
    # A grader's word on the whole photograph.
    good: bool | None = None


@dataclass(frozen=True)
class Layout:
    description: str
    entries: list[Entry]
    # The data set's own name, where its layout gives it away.
    name: str | None = None


def find_layout(root: Path) -> Layout | None:
    """`root` is an absolute path to a folder or a zip."""
    files = list_files(root)
    pictures = [
        path for path in files if is_picture(path.name) and not any(map(COPIES.fullmatch, _folders(path, root)[1:]))
    ]
    layout = _tables(root, files) or _multi_rater(root, pictures) or _organisers(root, pictures)
    layout = layout or _kaggle(root, pictures, files) or _own(root, pictures)
    return layout and _with_splits(layout)


def split_named(folder: str) -> str | None:
    named = (s for s, words in SPLIT_FOLDERS.items() if re.fullmatch(rf"(?i)({words})[-_ ]?(\d*|set|data)", folder))
    return next(named, None)


def _folders(path: Path, root: Path) -> tuple[str, ...]:
    return path.parts[len(root.parts) - 1 : -1]


def _split_of(path: Path, root: Path) -> str | None:
    return next(filter(None, map(split_named, reversed(_folders(path, root)))), None)


def _tables(root: Path, files: list[Path]) -> Layout | None:
    """A `datasets` image folder, whose metadata.csv names each photograph and, if it has one, its mask."""
    present, entries = set(files), []
    for table in (path for path in files if path.name == "metadata.csv"):
        for row in _rows(table, any(path.is_relative_to(table.parent / "masks") for path in files)):
            names = row.get("image_file_name") or row.get("file_name", ""), row.get("mask_file_name", "")
            image, mask = (Path(os.path.normpath(table.parent / name.replace("\\", "/"))) for name in names)
            if image not in present:
                raise FundusError(f"{table} lists the photograph {names[0]!r}, which is missing.")
            if "mask_file_name" in row and mask not in present:
                raise FundusError(f"{image} has no mask: {table} lists {names[1]!r}, which is missing.")
            eye, glaucoma = _label(table, row, "eye", EYES), _label(table, row, "glaucoma", DIAGNOSES)
            masks = [mask] if names[1] else []
            split = _split_of(table, root) or (None if masks else table.parent.name)
            more = _doubt(table, row), row.get("same_eye") or None, _label(table, row, "good", DIAGNOSES)
            entries.append(Entry(row.get("id") or image.stem, image, masks, split, eye, glaucoma, *more))
    return Layout("metadata.csv", entries) if entries else None


def _doubt(table: Path, row: dict[str, str]) -> float | None:
    try:
        return float(row["mask_doubt"].replace(",", ".")) if row.get("mask_doubt") else None
    except ValueError:
        raise FundusError(f"{table} has {row['mask_doubt']!r} in its mask_doubt column; expected a number.") from None


def _label(table: Path, row: dict[str, str], column: str, meanings: dict[str, Key]) -> Key | None:
    word = re.sub(r"\.0+$", "", row.get(column, "").lower())
    if word not in meanings and word not in UNLABELLED:
        expected = " or ".join(list(meanings)[:2])
        raise FundusError(f"{table} has {row[column]!r} in its {column} column; expected {expected}, or nothing.")
    return meanings.get(word)


def _rows(table: Path, beside_masks: bool) -> list[dict[str, str]]:
    text = read_file(table).decode("utf-8-sig", errors="replace").replace("\r", "\n")
    header = re.search(r"(?im)^.*file[ _]name", text.replace("\0", ""))
    if not header or (not re.search(r"(?i)mask[ _]file[ _]name", text.replace("\0", "")) and beside_masks):
        return []
    try:
        cells = pd.read_csv(io.StringIO(text[header.start() :]), sep=None, engine="python", dtype=str, na_filter=False)
    except ValueError as error:
        raise FundusError(f"Cannot read {table}: {error}") from error
    rows = [
        {str(k).strip().lower().replace(" ", "_"): str(v).strip() for k, v in row.items()}
        for row in cells.fillna("").to_dict("records")
    ]
    if rows and not {"image_file_name", "file_name"} & rows[0].keys():
        raise FundusError(f"Cannot read the columns of {table}; save it as CSV in UTF-8.")
    return [row for row in rows if any(row.values())]


def _multi_rater(root: Path, pictures: list[Path]) -> Layout | None:
    present, entries = set(pictures), []
    cases = {path.parent for path in pictures if RATER_MASK.fullmatch(path.name)}
    if not cases:
        return None
    for case in sorted(cases | {path.parent for path in pictures if path.stem == path.parent.name}):
        image = case / f"{case.name}.jpg"
        masks = [case / f"{case.name}_seg_{part}_{rater}.png" for part in ("disc", "cup") for rater in RATERS]
        for missing in (path for path in (image, *masks) if path not in present):
            raise FundusError(f"{missing} is missing.")
        entries.append(Entry(case.name, image, masks, _split_of(case, root), glaucoma=_by_letter(case.name)))
    return Layout("REFUGE's multi-rater copy, by majority vote", entries, "refuge-multirater")


def _organisers(root: Path, pictures: list[Path]) -> Layout | None:
    """Copies differ in their folders' names, so only the files' names are trusted."""
    named = [path for path in pictures if REFUGE_NAME.fullmatch(path.stem)]
    photographs = [path for path in named if path.suffix.lower() in (".jpg", ".jpeg")]
    paired = {_place(path, root, "masks") for path in pictures}
    beside_masks = {place[0] for place in paired if place}
    if all((place := _place(path, root, "images")) and place[0] in beside_masks for path in photographs):
        return None
    masks = _by_key((path.stem, path) for path in named if path.suffix.lower() in (".bmp", ".png"))
    entries = []
    for name, image in _by_key((path.stem, path) for path in photographs).items():
        if name not in masks:
            raise FundusError(f"{image} has no mask: there is no {name}.bmp in {root}.")
        glaucoma = GLAUCOMA_FOLDERS.get(masks[name].parent.name.lower(), _by_letter(name))
        entries.append(Entry(name, image, [masks[name]], SPLIT_LETTERS[name[0]], glaucoma=glaucoma))
    return Layout("REFUGE's own download", entries, "refuge")


def _kaggle(root: Path, pictures: list[Path], files: list[Path]) -> Layout | None:
    """The bundle holds other data sets beside REFUGE, without an index."""
    indexes = {path.parent: path for path in files if path.name == "index.json"}
    entries = _pairs(root, [path for path in pictures if path.parent.parent in indexes])
    if not entries or not all(REFUGE_NAME.fullmatch(entry.id) for entry in entries):
        return None
    labels = {name: label for index in indexes.values() for name, label in _glaucoma_labels(index).items()}
    entries = [replace(entry, glaucoma=labels.get(entry.image.name, _by_letter(entry.id))) for entry in entries]
    return Layout("REFUGE from the Kaggle bundle", entries, "refuge")


def _glaucoma_labels(index: Path) -> dict[str, bool]:
    try:
        listed = json.loads(read_file(index))
        rows = listed.values() if isinstance(listed, dict) else listed
        return {row["ImgName"]: bool(int(row["Label"])) for row in rows if {"ImgName", "Label"} <= set(row)}
    except (ValueError, TypeError) as error:
        raise FundusError(f"Cannot read {index}: {error}.") from error


def _own(root: Path, pictures: list[Path]) -> Layout | None:
    entries = _pairs(root, pictures)
    by_letter = [SPLIT_LETTERS[entry.id[0]] for entry in entries if REFUGE_NAME.fullmatch(entry.id)]
    if len(by_letter) == len(entries) and "train" in by_letter and len(set(by_letter)) > 1:
        entries = [replace(e, split=e.split or split) for e, split in zip(entries, by_letter, strict=True)]
    return Layout("images/ and masks/", entries) if entries else None


def _pairs(root: Path, pictures: list[Path]) -> list[Entry]:
    """`images/a.jpg` goes with `masks/a.png`, `masks/a_mask.png` or `masks/a.jpg.png`."""
    images, masks = (
        _by_key((place, path) for path in pictures if (place := _place(path, root, kind)))
        for kind in ("images", "masks")
    )
    entries = []
    for (parent, name), image in images.items():
        found = [masks[key] for end in ("", "_mask", image.suffix) if (key := (parent, name + end)) in masks]
        if not found:
            raise FundusError(f"{image} has no mask: there is no {name}.png in {parent / 'masks'}.")
        entries.append(
            Entry(image.stem, image, [_by_key((name, mask) for mask in found)[name]], _split_of(image, root))
        )
    return entries


def _place(path: Path, root: Path, kind: str) -> tuple[Path, str] | None:
    """For a file somewhere below a folder called `kind`: that folder's parent, and the name below it."""
    for folder in path.parents[: len(path.parts) - len(root.parts) - 1]:
        if folder.name.lower() in ("images", "masks"):
            below = path.relative_to(folder).with_suffix("").as_posix()
            return (folder.parent, below) if folder.name.lower() == kind else None
    return None


def _by_key(pairs: Iterable[tuple[Key, Path]]) -> dict[Key, Path]:
    paths: dict[Key, Path] = {}
    for key, path in pairs:
        if paths.setdefault(key, path) != path:
            raise FundusError(f"{paths[key]} and {path} stand for the same photograph; keep one of them.")
    return paths


def _by_letter(name: str) -> bool | None:
    return GLAUCOMA_FOLDERS.get(name[0]) if REFUGE_NAME.fullmatch(name) else None


def _with_splits(layout: Layout) -> Layout:
    """Without splits, the photographs' contents decide, so names and order do not matter and copies stay together."""
    unplaced = [entry for entry in layout.entries if not entry.split]
    if not unplaced:
        return layout
    if len(unplaced) < len(layout.entries):
        raise FundusError(f"{unplaced[0].image} is in no train, validation or test folder, though others are.")
    digests = [checksum(read_file(entry.image)) for entry in unplaced]
    distinct = sorted(set(digests))
    held_out = set(distinct[: max(round(VALIDATION_SHARE * len(distinct)), int(len(distinct) > 1))])
    entries = [
        replace(entry, split="validation" if digest in held_out else "train")
        for entry, digest in zip(unplaced, digests, strict=True)
    ]
    return Layout(f"{layout.description}, with {VALIDATION_SHARE:.0%} held out for validation", entries, layout.name)
