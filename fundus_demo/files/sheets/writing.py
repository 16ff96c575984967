"""Tables that Excel opens properly with a double click."""

import csv
import io
from collections.abc import Iterable
from typing import Any

# An apostrophe is escaped too, so that dropping one leading apostrophe always gives the text back.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
AS_THEY_ARE = {float, int, type(None)}


def as_cell(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def spelled(value: Any) -> str | float | None:
    """As a table has it: an answer is `yes` or `no`, and codes are joined by `;`."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ";".join(value) or None if isinstance(value, tuple) else value


def codes_from(cell: str | None) -> list[str]:
    return cell.split(";") if cell else []


def csv_bytes(columns: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """UTF-8. Excel reads it as that only after a byte order mark, which plain ASCII does not need."""
    writer = csv.writer(table := io.StringIO())
    writer.writerow(map(as_cell, columns))
    writer.writerows([cell if type(cell) in AS_THEY_ARE else _safe(cell) for cell in row] for row in rows)
    text = table.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _safe(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe. A number stays one, sign and all."""
    if not isinstance(cell, str):
        return spelled(cell)
    if not cell.startswith(FORMULA_STARTS) or (cell[0] in "+-" and cell[1:].replace(".", "", 1).isdigit()):
        return cell
    return as_cell(cell)
