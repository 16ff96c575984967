"""Which photographs train, which validate and which test."""

from dataclasses import replace
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.images import read_file
from fundus_demo.files.labels.names import SPLIT_FOLDERS as SPLIT_FOLDERS
from fundus_demo.files.labels.names import own_words, split_named
from fundus_demo.release.config import checksum
from trainer.data.layouts.layout import Layout

VALIDATION_SHARE = 0.2


def split_of(folder: Path, root: Path) -> str | None:
    """By the nearest folder that says, such as Training_Images, as far up as `root` itself."""
    names = [root.name, *map(own_words, folder.parts[len(root.parts) :])]
    return next(filter(None, map(split_named, reversed(names))), None)


def with_splits(layout: Layout) -> Layout:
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
    description = f"{layout.description}, with {VALIDATION_SHARE:.0%} held out for validation"
    return replace(layout, description=description, entries=entries)
