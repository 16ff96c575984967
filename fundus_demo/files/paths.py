"""Paths as users give them, on any operating system."""

import glob
import ntpath
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.core.text import searchable

EXTENDED = "\\\\?\\"


def long_path(path: str | os.PathLike[str]) -> Path:
    """Absolute, with links as they are, and on Windows in the form that may exceed 260 characters."""
    return Path(extended(os.fspath(path)) if sys.platform == "win32" else os.path.abspath(path))  # noqa: PTH100


def extended(windows_path: str) -> str:
    absolute = ntpath.abspath(windows_path)
    if absolute.startswith(EXTENDED):
        return absolute
    return EXTENDED + (f"UNC{absolute[1:]}" if absolute.startswith("\\\\") else absolute)


def refuse_to_overwrite(path: Path, option: str = "--out") -> None:
    if long_path(path).exists():
        raise FundusError(f"{path} already exists, and is never overwritten; choose another {option}.")


def matching(given: Path) -> list[Path]:
    """Windows leaves `*.png` for the program to expand."""
    # Brackets are common in names, and no wildcard on Windows.
    matches = glob.glob(str(given).replace("[", "[[]"))  # noqa: PTH207 - Path.glob takes no absolute pattern
    if not matches:
        raise FundusError(f"{given} does not exist.")
    return list(map(Path, sorted(matches)))


def folders_match(stated: Iterable[str], actual: Iterable[str]) -> bool:
    """Whether each folder that a name states is among a file's own, in order. A name may leave folders out.

    Example:
        >>> folders_match(["p2"], ["data", "photos", "p2"]), folders_match(["p2"], ["data", "photos"])
        (True, False)
    """
    remaining = map(searchable, actual)
    return all(searchable(folder) in remaining for folder in stated)


def _raise(error: OSError) -> None:
    raise error


def walk(
    root: Path,
    unreadable: Callable[[OSError], None] = _raise,
    leave_out: Callable[[list[str]], set[str]] = lambda names: set(),
) -> Iterator[Path]:
    """Every file that is not hidden, in a fixed order. `leave_out` picks from the names of one folder's files."""
    visited = set()
    for folder, children, files in os.walk(root, onerror=unreadable, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:
            children.clear()
            continue
        visited.add(real)
        unwanted = leave_out(files)
        children[:] = sorted(filter(is_visible, set(children) - unwanted))
        yield from (Path(folder, name) for name in sorted(filter(is_visible, set(files) - unwanted)))


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"
