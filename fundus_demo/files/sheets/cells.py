"""From the bytes of a CSV file or a workbook to lines of text."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from functools import reduce
from itertools import accumulate, islice
from pathlib import Path
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import iterparse

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import zip_faults

ENCODINGS, WESTERN = ["utf_8", "utf_16", "utf_32", "cp1252"], "cp1252"
SEPARATORS = ",;\t|"
MAX_LINES, MAX_CELLS = 250_000, 10_000_000
FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>')
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
FOREIGN_WORD = re.compile(r"\w*[^\x00-\x7f][^\s,;|\"]*")


class Line(NamedTuple):
    """`source` is for messages, where the line is not a sheet's."""

    number: int
    cells: list[str]
    source: str = ""


def decoded(path: Path, data: bytes, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and a note if its encoding is in doubt. Nothing in the bytes tells one code page from another."""
    from charset_normalizer import from_bytes  # it would slow every start

    if encoding:
        try:
            return data.decode(encoding), []
        except (LookupError, UnicodeError) as error:
            raise FundusError(f"Cannot read {path} with --encoding {encoding}: {error}.") from error
    best = from_bytes(data, cp_isolation=ENCODINGS).best()
    if best is not None and (best.encoding != WESTERN or data.isascii()):
        return str(best), []
    word = FOREIGN_WORD.search(data.decode(WESTERN, "replace"))
    doubt = f"{path.name} is not UTF-8. As Windows-1252 it has {word[0][:40] if word else 'no text'!r}"
    fix = "save it as CSV UTF-8, or give --encoding, such as cp1250, cp1251, gbk or shift_jis."
    if best is None:
        raise FundusError(f"{doubt}; {fix}")
    return str(best), [f"{doubt}, and is read so. If that is wrong, {fix}"]


def text_lines(path: Path, text: str, fit: Callable[[Iterator[Line]], int]) -> list[Line]:
    """Split by the separator that `fit` rates highest."""

    def lines(separator: str, strict: bool = False) -> Iterator[Line]:
        table.seek(0)
        reader = csv.reader(table, delimiter=separator, skipinitialspace=True, strict=strict)
        return (Line(reader.line_num, cells) for cells in reader if any(cells))

    table = io.StringIO(text.rstrip("\x1a"), newline="")
    try:
        found = list(islice(lines(max(SEPARATORS, key=lambda each: fit(lines(each))), strict=True), MAX_LINES + 1))
    except csv.Error as error:
        raise FundusError(f"Cannot read {path} as a table; look for a stray or missing quote ({error}).") from error
    _check_size(path, len(found), max((len(line.cells) for line in found), default=0))
    return [line._replace(cells=list(map(_tidy, line.cells))) for line in found]


def worksheets(path: Path, data: bytes) -> dict[str, list[Line]]:
    import python_calamine as calamine  # it would slow every start

    try:
        for extent in _extents(data) if data.startswith(b"PK") else ():
            _check_size(path, *extent)
        book = calamine.load_workbook(io.BytesIO(data))
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible]
        merges = path.suffix.lower() != ".ods"  # the library does not report that format's
        return {name: _lines(path, book.get_sheet_by_name(name, load_merged_cells=merges), merges) for name in shown}
    except (calamine.CalamineError, OSError) as error:
        if isinstance(error, calamine.PasswordError) or "EncryptedPackage".encode("utf-16-le") in data:
            raise FundusError(f"{path} is protected by a password; save a copy without one.") from error
        raise FundusError(f"Cannot read {path} as a workbook: {error}.") from error


def _lines(path: Path, sheet: Any, merges: bool) -> list[Line]:
    """A cell that is merged down several rows, as a person's over two eyes, is of them all."""
    _check_size(path, *(last + 1 for last in sheet.end or (0, 0)))
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return [Line(number, list(map(_as_text, cells))) for number, cells in enumerate(rows, 1)]


def _extents(data: bytes) -> Iterator[tuple[int, int]]:
    """The library sets memory aside for every cell up to the last that is filled, so that is looked for first."""
    with zip_faults(), zipfile.ZipFile(io.BytesIO(data)) as book:
        for name in book.namelist():  # reading each to its end checks its checksum too
            lines, columns, part = 0, 0, book.open(name)
            if name == "content.xml":
                yield from _ods_extents(part)
            while piece := part.read(1 << 20):
                if name.startswith("xl/worksheets/") and (cells := FILLED_CELL.findall(piece)):
                    lines, columns = max(lines, int(cells[-1][1])), max(columns, *_numbers({c for c, _ in cells}))
                    yield lines, columns


def _ods_extents(content: IO[bytes]) -> Iterator[tuple[int, int]]:
    """Its cells have no addresses, but a row or a cell may stand for many."""
    lines = columns = 0
    for _, element in iterparse(content):
        if element.tag == f"{ODS}table-row":
            lines += int(element.get(f"{ODS}number-rows-repeated", 1))
            ends = accumulate(int(cell.get(f"{ODS}number-columns-repeated", 1)) for cell in element)
            if filled := [end for end, cell in zip(ends, element, strict=True) if len(cell)]:
                yield lines, (columns := max(columns, *filled))
            element.clear()
        elif element.tag == f"{ODS}table":
            lines = columns = 0


def _numbers(columns: Iterable[bytes]) -> list[int]:
    return [reduce(lambda number, letter: 26 * number + letter - ord("@"), letters, 0) for letters in columns]


def _check_size(path: Path, lines: int, columns: int) -> None:
    if lines > MAX_LINES or lines * columns > MAX_CELLS:
        raise FundusError(
            f"{path} reaches line {lines:,} and column {columns:,}; a sheet may have {MAX_LINES:,} lines and"
            f" {MAX_CELLS:,} cells. Delete any stray cell far from the table, or split the table."
        )


def _as_text(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    # The library's object for an error, such as #REF!, has its text as `value`.
    return f"{cell:.15g}" if isinstance(cell, float) else _tidy(str(getattr(cell, "value", cell)))


def _tidy(cell: str) -> str:
    """Without padding, seen or unseen, or the ="007" by which programs keep Excel from dropping zeros."""
    cell = cell.strip().strip("\ufeff\u200b\u200e\u200f")
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
