"""Tables that Excel opens properly with a double click."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from pydantic_core import to_json

# An apostrophe is escaped too, so that dropping one leading apostrophe always gives the text back.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
SIGNED, TO_QUOTE = re.compile(r"[+-](\d+\.?\d*|\.\d+)"), re.compile('[,"\r\n]')
NUMBERS, ROWS_AT_ONCE = {float, int, type(None)}, 500


def as_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe."""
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
    lines, left = [",".join(map(_written, columns))], iter(rows)
    while part := list(islice(left, ROWS_AT_ONCE)):
        lines += map(",".join, zip(*map(_column, zip(*part, strict=True)), strict=True))
    text = "\r\n".join([*lines, ""])
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _column(cells: tuple[object, ...]) -> Iterable[str]:
    """The csv module takes three times as long to spell numbers, and a study has millions."""
    if set(map(type, cells)) <= NUMBERS:
        return to_json(cells, inf_nan_mode="null").decode()[1:-1].replace("null", "").split(",")
    return map({cell: _written(cell) for cell in set(cells)}.__getitem__, cells)


def _written(cell: object) -> str:
    text = "" if (plain := spelled(cell)) is None else str(plain)
    text = text if SIGNED.fullmatch(text) else as_cell(text)  # a number stays one, sign and all
    return '"{}"'.format(text.replace('"', '""')) if TO_QUOTE.search(text) else text
