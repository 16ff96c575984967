"""Tables that Excel opens properly with a double click."""

import re
from collections.abc import Iterable, Iterator
from itertools import batched, groupby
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
    lines = [",".join(map(_written, columns))]
    for part in batched(rows, ROWS_AT_ONCE, strict=False):
        lines += map(",".join, zip(*_pieces(part), strict=True))
    text = "\r\n".join([*lines, ""])
    return text.encode("ascii" if text.isascii() else "utf-8-sig", "backslashreplace")


def _pieces(rows: Iterable[Iterable[object]]) -> Iterator[Iterable[str]]:
    """Of every row, the text of each column or run of numbers. The csv module takes thrice as long to spell those."""
    for are_numbers, run in groupby(zip(*rows, strict=True), lambda cells: NUMBERS.issuperset(map(type, cells))):
        if are_numbers:
            nested = to_json(list(zip(*run, strict=True)), inf_nan_mode="null").decode()
            yield nested[2:-2].replace("null", "").split("],[")
        else:
            yield from (map({cell: _written(cell) for cell in set(cells)}.__getitem__, cells) for cells in run)


def _written(cell: object) -> str:
    text = cell if isinstance(cell, str) else "" if (plain := spelled(cell)) is None else str(plain)
    if text.startswith(FORMULA_STARTS) and not SIGNED.fullmatch(text):  # a number stays one, sign and all
        text = as_cell(text)
    return '"{}"'.format(text.replace('"', '""')) if TO_QUOTE.search(text) else text
