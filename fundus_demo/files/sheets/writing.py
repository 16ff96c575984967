"""Tables that Excel opens properly with a double click."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence

# An apostrophe is escaped too, so that dropping one leading apostrophe always gives the text back.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


def as_cell(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def csv_text(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe. A number stays one, sign and all."""
    table = io.StringIO()
    writer = csv.writer(table)
    writer.writerow(map(as_cell, columns))
    writer.writerows(
        [_escaped(cell) if type(cell) is str and cell.startswith(FORMULA_STARTS) else cell for cell in row]
        for row in (map(record.get, columns) for record in records)
    )
    return table.getvalue()


def csv_bytes(columns: Sequence[str], records: Iterable[Mapping[str, object]]) -> bytes:
    """UTF-8. Excel reads it as that only after a byte order mark, which plain ASCII does not need."""
    text = csv_text(columns, records)
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _escaped(text: str) -> str:
    return text if text[0] in "+-" and text[1:].replace(".", "", 1).isdigit() else as_cell(text)
