"""Files' names: what a pattern reads from them, and which file a name in a sheet stands for."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath, PurePosixPath

from fundus_demo.core.errors import FundusError
from fundus_demo.core.text import searchable
from fundus_demo.files.paths import folders_match
from fundus_demo.files.sheets.typed import EYE_WORDS

DAY = r"\d{1,4}[-_. /](?:\d\d?|[a-z]{3,9})[-_. /]\d{1,4}"
FIELDS = {
    "eye": rf"(?<![a-z])(?:{'|'.join(EYE_WORDS)})(?![a-z])",
    "date": rf"(?<!\d)(?:{DAY}|\d\d?[a-z]{{3}}\d{{2,4}}|\d{{8}}(?:\d{{6}})?|\d{{6}}|\d{{4}})(?!\d)",
    "mm_per_px": r"\d*[.,]?\d+",
}
WILDCARDS = {"*": "[^/]*", "?": "[^/]"}
PIECES = re.compile(r"(\{\w+\}|[*?])")


class Pattern:
    """Such as `{person}_{eye}_{date}*`. It matches the end of a path, in any letter case, with or without a suffix.

    Example:
        >>> Pattern("{person}/{eye}*").read("photos/P7/OD 2.jpg")
        {'person': 'P7', 'eye': 'OD'}
    """

    def __init__(self, text: str) -> None:
        pieces = [piece for piece in PIECES.split(text.replace("\\", "/")) if piece]
        parts = [_expression(piece) for piece in pieces]
        open_ended = [piece == "*" or (piece[0] == "{" and piece[1:-1] not in FIELDS) for piece in pieces]
        if any(map(all, pairwise(open_ended))):
            raise FundusError(f"--names {text} does not show where a field ends; put what follows it, such as `_`.")
        try:
            self._expression = re.compile(rf"(?:.*/)?{''.join(parts)}(?:\.\w+)?", re.IGNORECASE | re.DOTALL)
        except re.PatternError as error:
            raise FundusError(f"--names {text} has a field twice, or one whose name is no word.") from error
        if not self._expression.groups:
            raise FundusError(f"--names {text} has no field, such as {{person}}, {{eye}} or {{date}}.")

    def read(self, path: str) -> dict[str, str] | None:
        match = self._expression.fullmatch(path)
        return match.groupdict() if match else None


def _expression(piece: str) -> str:
    if piece in WILDCARDS or not PIECES.fullmatch(piece):
        return WILDCARDS.get(piece, re.escape(piece))
    return f"(?P<{piece[1:-1]}>{FIELDS.get(piece[1:-1], '[^/]+?')})"


class Directory:
    """Finds a file by its name, which may be in another letter case, and may lack its suffix or some of its folders.

    Args:
        paths: Where the file of each name really is.
    """

    def __init__(self, paths: Mapping[str, PurePath]) -> None:
        self._paths = paths

    @cached_property
    def _within(self) -> dict[tuple[str, str], list[str]]:
        """By the last part of the name and any one folder, since thousands of folders may each hold an OD.jpg."""
        within = defaultdict(list)
        for name, path in self._paths.items():
            for last in _spellings(name.rpartition("/")[2]) | _spellings(path.name):
                for folder in {"", *searchable(path.parent.as_posix()).split("/")}:
                    within[last, folder].append(name)
        return within

    def candidates(self, written: str) -> list[str]:
        if written in self._paths:
            return [written]
        *folders, last = [part for part in searchable(written).split("/") if part.strip(".")] or [""]
        namesakes = min((self._within.get((last, folder), []) for folder in ("", *folders)), key=len)
        found = [name for name in namesakes if folders_match(folders, self._paths[name].parent.as_posix().split("/"))]
        return [name for name in found if searchable(written) in _spellings(name)] or found

    def find(self, written: str) -> str | None:
        found = self.candidates(written)
        if found[1:]:
            raise FundusError(f"{written} could be {found[0]} or {found[1]}; write more of its name.")
        return found[0] if found else None


def _spellings(name: str) -> set[str]:
    return {searchable(name), searchable(name.removesuffix(PurePosixPath(name).suffix))}
