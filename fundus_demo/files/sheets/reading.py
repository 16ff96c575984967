"""A table of files from a CSV file or a workbook, as people save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, time
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import read_bytes
from fundus_demo.files.sheets.typed import plain
from fundus_demo.files.sheets.writing import FORMULA_STARTS

Value = TypeVar("Value")

TEXT_SUFFIXES, WORKBOOK_SUFFIXES = (".csv", ".tsv", ".txt"), (".xlsx", ".xlsm", ".xls", ".ods")
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
SEPARATORS = ",;\t|"
TOTALS = ("total", "sum", "mean", "average")
LINES_ABOVE_HEADER = 50
FILE_HEADINGS = ("file", "filename", "filepath", "path", "image", "imagefile", "imagefilename", "photo", "photograph")


class Line(NamedTuple):
    """`source` is for messages, where the line is not a sheet's."""

    number: int
    cells: list[str]
    source: str = ""


@dataclass(frozen=True)
class Sheet:
    """The lines below the header, each with a cell for every heading."""

    path: Path
    headings: list[str]
    lines: list[Line]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            data = read_bytes(path)
        except OSError as error:
            raise FundusError(f"Cannot read {path}: {error.strerror or error}.") from error
        tables = _worksheets(path, data) if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_table(path, data)
        found = {name: (header, lines) for name, lines in tables.items() if (header := _header(lines))}
        if not found:
            raise FundusError(f"{path} has no column headed `file`, which names each photograph.")
        if len(found) > 1:
            raise FundusError(f"Several sheets of {path} list files ({', '.join(found)}); save one by itself.")
        ((header, lines),) = found.values()
        below = [line for line in lines if line.number > header.number and _is_data(line, header)]
        width = max(_width(line) for line in (header, *below))
        if path.suffix.lower() in TEXT_SUFFIXES and width > len(header.cells):
            long = next(line for line in below if _width(line) > len(header.cells))
            raise FundusError(
                f"Line {long.number} of {path} has more cells than the header; quote any text that holds a separator."
            )
        headings, *rows = ((line.cells + [""] * width)[:width] for line in (header, *below))
        places = [place for place in range(width) if headings[place] or any(row[place] for row in rows)]
        kept = [Line(line.number, [row[place] for place in places]) for line, row in zip(below, rows, strict=True)]
        return cls(path, [headings[place] or f"column_{place + 1}" for place in places], kept)

    def column(self, *spellings: str) -> int | None:
        """The place of the column that is headed by the first spelling, or else by one of the others."""
        for wanted in (spellings[:1], spellings):
            places = [place for place, heading in enumerate(self.headings) if letters(heading) in wanted]
            if len({tuple(line.cells[place] for line in self.lines) for place in places}) > 1:
                both = " and ".join(repr(self.headings[place]) for place in places)
                raise FundusError(f"In {self.path}, {both} could each be the `{spellings[0]}` column; rename one.")
            if places:
                return places[0]
        return None

    def files(self, *spellings: str) -> list[str]:
        """With forward slashes, and without the apostrophe that results.csv puts before a formula."""
        written = self.values(
            self.column(*spellings or FILE_HEADINGS), lambda text: text.replace("\\", "/").removeprefix("./")
        )
        return [name[1:] if name[:1] == "'" and name[1:].startswith(FORMULA_STARTS) else name for name in written]

    def values(self, place: int | None, understand: Callable[[str], Value]) -> list[Value]:
        """A column that is not there is read as blank."""
        values = []
        for line in self.lines:
            try:
                values.append(understand("" if place is None else line.cells[place]))
            except FundusError as error:
                raise FundusError(f"{line.source or f'Line {line.number} of {self.path}'}: {error}") from error
        return values


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES + WORKBOOK_SUFFIXES and not path.is_dir()


def letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", plain(heading))


def _header(lines: list[Line]) -> Line | None:
    """The widest of the first lines that have a heading for the files. Titles may stand above it."""
    headed = (line for line in lines[:LINES_ABOVE_HEADER] if {*map(letters, line.cells)} & {*FILE_HEADINGS})
    return max(headed, key=_width, default=None)


def _width(line: Line) -> int:
    return max((place + 1 for place, cell in enumerate(line.cells) if cell), default=0)


def _is_data(line: Line, header: Line) -> bool:
    """Not a blank, a comment, the header again, or a total that stands where a file would."""
    if (
        not any(line.cells)
        or line.cells[0].startswith(("# ", "```"))
        or line.cells[: _width(line)] == header.cells[: _width(header)]
    ):
        return False
    return not any(
        letters(heading) in FILE_HEADINGS
        for heading, cell in zip(header.cells, line.cells, strict=False)
        if cell.lower().rstrip(":") in TOTALS
    )


def _text_table(path: Path, data: bytes) -> dict[str, list[Line]]:
    from charset_normalizer import from_bytes  # it would slow every start

    text = from_bytes(data, cp_isolation=ENCODINGS).best()
    if text is None:
        raise FundusError(f"{path} is not in a known encoding; save it as CSV UTF-8, or as an Excel workbook.")

    def lines(separator: str, strict: bool = False) -> Iterator[Line]:
        table = io.StringIO(str(text).rstrip("\x1a"), newline="")
        reader = csv.reader(table, delimiter=separator, skipinitialspace=True, strict=strict)
        for cells in reader:
            yield Line(reader.line_num, [_tidy(cell) for cell in cells])

    def header_width(separator: str) -> int:
        header = _header([line for _, line in zip(range(LINES_ABOVE_HEADER), lines(separator), strict=False)])
        return _width(header) if header else 0

    try:
        return {path.name: list(lines(max(SEPARATORS, key=header_width), strict=True))}
    except csv.Error as error:
        raise FundusError(f"Cannot read {path} as a table; look for a stray or missing quote ({error}).") from error


def _worksheets(path: Path, data: bytes) -> dict[str, list[Line]]:
    import python_calamine  # it would slow every start

    try:
        book = python_calamine.load_workbook(io.BytesIO(data))
        shown = [
            sheet.name for sheet in book.sheets_metadata if sheet.visible == python_calamine.SheetVisibleEnum.Visible
        ]
        merges = path.suffix.lower() != ".ods"  # the library does not report that format's
        tables = {name: _cells(book.get_sheet_by_name(name, load_merged_cells=merges), merges) for name in shown}
    except python_calamine.CalamineError as error:
        raise FundusError(f"Cannot read {path} as a workbook: {error}.") from error
    return {
        name: [Line(number, list(map(_as_text, cells))) for number, cells in enumerate(rows, 1)]
        for name, rows in tables.items()
    }


def _cells(sheet: Any, merges: bool) -> list[list[Any]]:
    """A cell that is merged down several rows, as a person's over two eyes, is of them all."""
    rows = sheet.to_python(skip_empty_area=False)
    for (top, column), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            row[column : column + 1] = rows[top][column : column + 1]
    return rows


def _as_text(cell: Any) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return f"{cell:.15g}" if isinstance(cell, float) else _tidy(str(cell))


def _tidy(cell: str) -> str:
    """Without padding, seen or unseen, or the ="007" by which programs keep Excel from dropping zeros."""
    cell = cell.strip().strip("\ufeff\u200b\u200e\u200f")
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell
