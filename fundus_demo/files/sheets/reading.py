"""A table of files from a CSV file or a workbook, as people save them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Self

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import read_bytes
from fundus_demo.files.inputs import PassedOver, is_picture
from fundus_demo.files.sheets.cells import Line, decoded, text_lines, worksheets
from fundus_demo.files.sheets.typed import is_blank, plain
from fundus_demo.files.sheets.writing import FORMULA_STARTS

TEXT_SUFFIXES, WORKBOOK_SUFFIXES = (".csv", ".tsv", ".txt"), (".xlsx", ".xlsm", ".xls", ".ods")
LINES_ABOVE_HEADER = 50
FILE_HEADINGS = ("file", "filename", "filepath", "path", "image", "imagefile", "imagefilename", "photo", "photograph")
REMARK = re.compile(r"(# |```).*|(total|sum|mean|average):?", re.IGNORECASE)
# What a spreadsheet shows for a formula that failed, in any language, and for a cell that is too narrow.
FAILED = re.compile(r"#[^\W\d_][\w/ ]*[!?]|#{3,}|Err:\d+")


@dataclass(frozen=True)
class Sheet:
    """The lines that name a file, each with a cell for every heading. `notes` are for the user."""

    path: Path
    headings: list[str]
    lines: list[Line]
    passed_over: list[PassedOver] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path, encoding: str | None = None) -> Self:
        try:
            data, notes = read_bytes(path), list[str]()
        except OSError as error:
            raise FundusError(f"Cannot read {path}: {error.strerror or error}.") from error
        if is_workbook(path):
            tables = worksheets(path, data)
        else:
            text, notes = decoded(path, data, encoding)
            tables = {path.name: text_lines(path, text, lambda lines: _width(_header(lines)))}
        found = {name: (header, lines) for name, lines in tables.items() if (header := _header(lines))}
        if not found:
            raise FundusError(f"{path} has no column headed `file`, which names each photograph.")
        if len(found) > 1:
            raise FundusError(f"Several sheets of {path} list files ({', '.join(found)}); save one by itself.")
        ((header, lines),) = found.values()
        below, others = _below(header, lines)
        width = max(map(_width, (header, *below)))
        if not is_workbook(path) and width > len(header.cells):
            long = next(line for line in below if _width(line) > len(header.cells))
            raise FundusError(
                f"Line {long.number} of {path} has more cells than the header; quote any text that holds a separator."
            )
        headings, *rows = ((line.cells + [""] * width)[:width] for line in (header, *below))
        places = [place for place in range(width) if headings[place] or any(row[place] for row in rows)]
        kept = [Line(line.number, [row[place] for place in places]) for line, row in zip(below, rows, strict=True)]
        passed_over = [PassedOver(f"{path.name}, line {line.number}", "It names no file.") for line in others]
        return cls(path, [headings[place] or f"column_{place + 1}" for place in places], kept, passed_over, notes)

    def column(self, spellings: Sequence[str], failing_those: Sequence[str] = ()) -> int | None:
        """The place of the column that is headed by the first spelling, or else by one of the others."""
        for wanted in (spellings[:1], spellings, *zip(failing_those)):
            places = [place for place, heading in enumerate(self.headings) if letters(heading) in wanted]
            if len({tuple(line.cells[place] for line in self.lines) for place in places}) > 1:
                both = " and ".join(repr(self.headings[place]) for place in places)
                raise FundusError(f"In {self.path}, {both} could each be the `{spellings[0]}` column; rename one.")
            if places:
                return places[0]
        return None

    def files(self, *spellings: str) -> list[str]:
        """With forward slashes, and without the apostrophe that results.csv puts before a formula."""
        place = self.column(spellings or FILE_HEADINGS)
        written = self.values(place, lambda text: text.replace("\\", "/").removeprefix("./"))
        return [name[1:] if name[:1] == "'" and name[1:].startswith(FORMULA_STARTS) else name for name in written]

    def values[Value](self, place: int | None, understand: Callable[[str], Value]) -> list[Value]:
        """A column that is not there is read as blank."""
        if place is None:
            return [understand("")] * len(self.lines)
        values = []
        for line in self.lines:
            try:
                if FAILED.fullmatch(cell := line.cells[place]):
                    raise FundusError(f"{self.headings[place]} is {cell}, a spreadsheet's error; put it right.")
                values.append(understand(cell))
            except FundusError as error:
                raise FundusError(f"{line.source or f'Line {line.number} of {self.path}'}: {error}") from error
        return values


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in TEXT_SUFFIXES + WORKBOOK_SUFFIXES and not path.is_dir()


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in WORKBOOK_SUFFIXES


def letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", plain(heading))


def _header(lines: Iterable[Line]) -> Line | None:
    """The widest of the first lines that have a heading for the files. Titles may stand above it."""
    headed = (line for line in islice(lines, LINES_ABOVE_HEADER) if {*map(letters, line.cells)} & {*FILE_HEADINGS})
    return max(headed, key=_width, default=None)


def _width(line: Line | None) -> int:
    return max((place + 1 for place, cell in enumerate(line.cells if line else ()) if cell), default=0)


def _below(header: Line, lines: list[Line]) -> tuple[list[Line], list[Line]]:
    """The lines that name a file, and those that hold something else, such as a remark or a total."""
    headings, with_a_file, others = list(filter(None, header.cells)), list[Line](), list[Line]()
    place = Sheet(Path(), header.cells, []).column(FILE_HEADINGS) or 0
    for line in lines:
        if line.number > header.number and list(filter(None, line.cells)) not in ([], headings):
            name = line.cells[place] if place < len(line.cells) else ""
            is_other = is_blank(name) or (REMARK.fullmatch(name) and not is_picture(name))
            (others if is_other else with_a_file).append(line)
    return with_a_file, others
