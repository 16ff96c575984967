"""A `datasets` image folder, whose metadata.csv lists the photographs and what is known of each."""

import os
import re
from dataclasses import replace
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import is_picture
from fundus_demo.files.labels import pictures
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.sheets.reading import Sheet
from trainer.data.facts import column_name, facts_in
from trainer.data.layouts import own
from trainer.data.layouts.layout import Entry, Layout
from trainer.data.layouts.splits import split_of

Row = dict[str, str]

TABLE = "metadata.csv"
MASK_COLUMN = "mask_file_name"
OF_MASKS = re.compile("m[as]{1,2}k|seg|label|annot|truth|gt")


def read(root: Path, table: Path, below: list[Path], present: set[Path], classes: Classes) -> Layout:
    """`below` is the files of the table's folder, and `present` all there are."""
    sheet = Sheet.read(table)
    rows = [dict(zip(map(column_name, sheet.headings), line.cells, strict=True)) for line in sheet.lines]
    first = rows[0] if rows else {}
    of_masks = [column for column, cell in first.items() if OF_MASKS.search(column) and is_picture(cell)]
    # One column of masks that are there will do, under whatever name.
    there = [column for column in of_masks if _named(table, first[column]) in present]
    mask_column = MASK_COLUMN if MASK_COLUMN in first else there[0] if len(there) == 1 else None
    if not mask_column and (beside := own.find(root, below, classes)):
        return _with_facts(beside, table, dict(zip(sheet.files(), rows, strict=True)))
    if not mask_column and of_masks:
        raise FundusError(f"Cannot find the masks in the {of_masks[0]} column of {table}; list them as {MASK_COLUMN}.")

    entries = []
    for name, row in zip(sheet.files(), rows, strict=True):
        image, label = _named(table, name), None
        if image not in present:
            raise FundusError(f"{table} lists the photograph {name!r}, which is missing.")
        if mask_column:
            if (mask := _named(table, row[mask_column])) not in present:
                raise FundusError(f"{image} has no mask: {table} lists {row[mask_column]!r}, which is missing.")
            label = pictures.whole(mask)
        split = split_of(table.parent, root) or (None if label else table.parent.name)
        entries.append(Entry(row.get("id") or image.stem, image, label, split, facts_in(row, str(table))))
    return Layout(TABLE, entries)


def _named(table: Path, name: str) -> Path:
    return Path(os.path.normpath(table.parent / name.replace("\\", "/")))


def _with_facts(layout: Layout, table: Path, rows: dict[str, Row]) -> Layout:
    """The labels were found by their names, and the table adds what it knows."""
    names = {alias: name for name in rows for alias in (name, _named(table, name))}

    def name_of(file: Path) -> str:
        return names.get(file) or names.get(file.name) or names.get(file.stem, "")

    if missing := rows.keys() - map(name_of, [*(entry.image for entry in layout.entries), *layout.passed_over]):
        raise FundusError(f"{table} lists the photograph {min(missing)!r}, which is missing.")
    listed = ((entry, rows.get(name_of(entry.image), {})) for entry in layout.entries)
    entries = [replace(one, id=row.get("id") or one.id, facts=facts_in(row, str(table))) for one, row in listed]
    return replace(layout, description=f"{layout.description} with {TABLE}", entries=entries)
