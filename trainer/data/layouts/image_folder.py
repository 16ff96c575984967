"""A `datasets` image folder, whose metadata.csv lists the photographs and what is known of each."""

import io
import os
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import is_picture
from fundus_demo.files.labels import pictures
from fundus_demo.files.labels.classes import Classes
from trainer.data.facts import FACTS, column_name, facts_in
from trainer.data.files import read_file
from trainer.data.layouts import own
from trainer.data.layouts.layout import Entry, Layout
from trainer.data.layouts.splits import split_of

Row = dict[str, str]

TABLE = "metadata.csv"
IMAGE_COLUMNS = "image_file_name", "file_name", "filename", "image_path", "image", "file"
MASK_COLUMN = "mask_file_name"


def read(root: Path, table: Path, below: list[Path], present: set[Path], classes: Classes) -> Layout | None:
    """`below` is the files of the table's folder, and `present` all there are. None for a table of something else."""
    rows = _rows(table)
    image_column = next((column for column in IMAGE_COLUMNS if rows and column in rows[0]), None)
    if not image_column:
        if rows and rows[0].keys() & FACTS.keys():
            raise FundusError(f"{table} does not say which photograph a row is of; add the column image_file_name.")
        return None
    others = [column for column in rows[0] if column != image_column and is_picture(rows[0][column])]
    # One other column of pictures that are there is the masks', under whatever name.
    pictured = [column for column in others if _named(table, rows[0][column]) in present and _is_of_masks(column)]
    mask_column = MASK_COLUMN if MASK_COLUMN in rows[0] else pictured[0] if len(pictured) == 1 else None
    if not mask_column and (beside := own.find(root, below, classes)):
        return _with_facts(beside, table, rows, image_column)
    if not mask_column and (misnamed := next(filter(_is_of_masks, others), None)):
        raise FundusError(f"Cannot find the masks in the {misnamed} column of {table}; list them as {MASK_COLUMN}.")

    entries = []
    for row in rows:
        image, label = _named(table, row[image_column]), None
        if image not in present:
            raise FundusError(f"{table} lists the photograph {row[image_column]!r}, which is missing.")
        if mask_column:
            if (mask := _named(table, row[mask_column])) not in present:
                raise FundusError(f"{image} has no mask: {table} lists {row[mask_column]!r}, which is missing.")
            label = pictures.whole(mask)
        split = split_of(table.parent, root) or (None if label else table.parent.name)
        entries.append(Entry(row.get("id") or image.stem, image, label, split, facts_in(row, str(table))))
    return Layout(TABLE, entries)


def _is_of_masks(column: str) -> bool:
    return bool(re.search("m[as]{1,2}k|seg|label|annot|truth|gt", column))


def _named(table: Path, name: str) -> Path:
    return Path(os.path.normpath(table.parent / name.replace("\\", "/")))


def _with_facts(layout: Layout, table: Path, rows: list[Row], image_column: str) -> Layout:
    """The labels were found by their names, and the table adds what it knows."""
    by_place = {_named(table, row[image_column]): row for row in rows}
    by_name = {row[image_column]: row for row in rows}
    entries, used = [], set()
    for entry in layout.entries:
        row = by_place.get(entry.image) or by_name.get(entry.image.name) or by_name.get(entry.image.stem) or {}
        used.add(row.get(image_column))
        entries.append(replace(entry, id=row.get("id") or entry.id, facts=facts_in(row, str(table))))
    unlabelled = {name for file in layout.passed_over for name in (file, file.name, file.stem)}
    for name in (name for name in by_name if name not in used and not {name, _named(table, name)} & unlabelled):
        raise FundusError(f"{table} lists the photograph {name!r}, which is missing.")
    return replace(layout, description=f"{layout.description} with {TABLE}", entries=entries)


def _rows(table: Path) -> list[Row]:
    text = read_file(table).decode("utf-8-sig", errors="replace").replace("\r", "\n")
    if "\0" in text:
        raise FundusError(f"Cannot read the columns of {table}; save it as CSV in UTF-8.")
    if not text.strip():
        return []
    # A title may stand above the columns' names.
    header = re.search(r"(?im)^.*file[ _]?name", text)
    text = text[header.start() if header else 0 :]
    separator = max(",;\t|", key=text.partition("\n")[0].count)
    try:
        cells = pd.read_csv(io.StringIO(text), sep=separator, dtype=str, na_filter=False, index_col=False)
    except ValueError as error:
        raise FundusError(f"Cannot read {table}: {error}") from error
    rows = ({column_name(key): str(cell).strip() for key, cell in row.items()} for row in cells.to_dict("records"))
    return [row for row in rows if any(row.values())]
