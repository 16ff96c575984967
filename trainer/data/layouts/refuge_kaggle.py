"""REFUGE in the Kaggle bundle, whose other data sets have no index.json."""

import json
from dataclasses import replace
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.images import read_file
from trainer.data.facts import Facts
from trainer.data.layouts import own, refuge
from trainer.data.layouts.layout import Layout


def find(root: Path, files: list[Path]) -> Layout | None:
    indexes = {file.parent: file for file in files if file.name == "index.json"}
    inside = [file for file in files if file.parent.parent in indexes and refuge.NAME.fullmatch(file.stem)]
    if not (layout := own.find(root, inside)):
        return None
    labels = {name: label for index in indexes.values() for name, label in _glaucoma_labels(index).items()}
    entries = [
        replace(entry, facts=Facts(glaucoma=labels.get(entry.image.name, refuge.glaucoma_by_letter(entry.id))))
        for entry in layout.entries
    ]
    return Layout("REFUGE from the Kaggle bundle", entries, "refuge")


def _glaucoma_labels(index: Path) -> dict[str, bool]:
    try:
        listed = json.loads(read_file(index))
        rows = listed.values() if isinstance(listed, dict) else listed
        return {row["ImgName"]: bool(int(row["Label"])) for row in rows if {"ImgName", "Label"} <= set(row)}
    except (ValueError, TypeError) as error:
        raise FundusError(f"Cannot read {index}: {error}.") from error
