"""From the paths that a user gave to photographs with names that do not collide."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.images import DICOM_HEAD_BYTES, is_dicom

RESULTS, SETTINGS, MASKS, OVERLAYS = "results.csv", "fundus-demo.json", "masks", "overlays"
# Formats that cannot be read are listed too, so that they get an error row instead of being passed over.
SUFFIXES = re.compile(r"\.(jpe?g|jpe|jfif|png|tiff?|bmp|webp|ppm|jp2|gif|dcm|dicom|heic|avif)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class InputFile:
    """`stamp` changes when the file does."""

    path: Path
    name: str
    stamp: str


def find_photographs(paths: list[Path]) -> list[InputFile]:
    """Named by the path below the folder given, or a file's own name."""
    depths: dict[Path, int] = {}
    for given in paths:
        root = Path(os.path.abspath(given))  # noqa: PTH100 - resolve() would rename a link
        if not root.exists():
            raise FundusError(f"{given} does not exist.")
        for path in _below(root) if root.is_dir() else [root]:
            depths.setdefault(path, max(len(path.parts) - len(root.parts), 1))
    if not depths:
        raise FundusError(f"No photographs were found in {', '.join(map(str, paths))}.")
    return [InputFile(path, name, _stamp(path)) for path, name in _unique_names(depths).items()]


def _below(root: Path) -> Iterator[Path]:
    return (path for path in walk(root, skip_results=True) if is_picture(path.name) or _is_bare_dicom(path))


def _is_bare_dicom(path: Path) -> bool:
    """Archives name DICOM files IM000001, or by a number with dots in it."""
    if path.suffix[1:].isalpha() or path.name.upper() == "DICOMDIR" or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return is_dicom(file.read(DICOM_HEAD_BYTES))
    except OSError:
        return True  # its row will say why it cannot be read


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} bytes at {status.st_mtime_ns}"


def walk(root: Path, skip_results: bool = False) -> Iterator[Path]:
    """Every file that is not hidden, in a fixed order."""
    visited = set()
    for folder, children, files in os.walk(root, onerror=_raise, followlinks=True):
        real = Path(folder).resolve()
        if real in visited:
            children.clear()
            continue
        visited.add(real)
        earlier_outputs = {MASKS, OVERLAYS} if skip_results and {RESULTS, SETTINGS} & {*files} else set()
        children[:] = sorted(filter(is_visible, set(children) - earlier_outputs))
        yield from (Path(folder, name) for name in sorted(filter(is_visible, files)))


def _raise(error: OSError) -> None:
    raise error


def is_visible(name: str) -> bool:
    return not name.startswith(".") and name != "__MACOSX"


def is_picture(name: str) -> bool:
    return bool(SUFFIXES.fullmatch(Path(name).suffix))


def _unique_names(depths: dict[Path, int]) -> dict[Path, str]:
    """Names that collide take one more parent folder each, until they differ."""
    while True:
        names = {path: "/".join(path.parts[1:][-depth:]) for path, depth in depths.items()}
        # Letter case does not tell names apart on every disk that results may be written to.
        folders = Counter(name for name, _ in {(name.casefold(), path.parent) for path, name in names.items()})
        colliding = [path for path, name in names.items() if folders[name.casefold()] > 1]
        if not colliding:
            return names
        growing = [path for path in colliding if depths[path] < len(path.parts) - 1]
        if not growing:
            raise FundusError(f"Two inputs would both be named {names[colliding[0]]}; analyse them separately.")
        for path in growing:
            depths[path] += 1
