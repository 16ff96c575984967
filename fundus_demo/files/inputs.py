"""From the paths that a user gave to photographs with names that do not collide."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import is_zip, members, opened, stamp_of
from fundus_demo.files.images import holds_picture, read_file
from fundus_demo.files.paths import long_path, matching, walk

RESULTS, SETTINGS, MASKS, OVERLAYS = "results.csv", "fundus-demo.json", "masks", "overlays"
STUDY_FILES = re.compile(
    r"fundus-demo\.json|(study|progress)\.sqlite.*|summary.*\.html|agreement.*|flow.*\.svg"
    r"|(results|eyes|people|percentiles|passed_over).*\.csv"
)
# A file with one of these gets a row whatever it holds, so that a damaged photograph is an error.
SUFFIXES = re.compile(r"\.(jpe?g|jpe|jfif|mpo|png|tiff?|bmp|webp|ppm|jp2|gif|dcm|dicom|hei[cf]|avif)", re.IGNORECASE)
# Most of these start as a TIFF of their preview.
RAW_SUFFIXES = re.compile(r"\.(dng|cr[23]|nef|nrw|arw|orf|pef|raf|rw2|srw)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class InputFile:
    """A photograph to analyse. `path` may lead through zips.

    Example:
        >>> file = InputFile(Path("photos.zip/OD.jpg"), "OD.jpg")
        >>> read_photograph(file.read(), file.path.name)
    """

    path: Path
    name: str

    def read(self) -> bytes:
        return read_file(self.path, self.path.name)


class PassedOver(NamedTuple):
    name: str
    reason: str


class Inputs(NamedTuple):
    photographs: list[InputFile]
    passed_over: list[PassedOver]


class NoPhotographs(FundusError):
    def __init__(self, where: str, passed_over: list[PassedOver]) -> None:
        such = [f" Passed over {len(passed_over)}, such as {name}: {reason}" for name, reason in passed_over[:1]]
        super().__init__(f"No photographs were found in {where}.{''.join(such)}")
        self.passed_over = passed_over


def find_inputs(paths: list[Path]) -> Inputs:
    """The photographs in files, folders and zips, and whatever else is there but for hidden files and earlier results.

    Args:
        paths: They may have `*` and `?`. What is found is named by its path below the folder or zip given.

    Example:
        >>> photographs, passed_over = find_inputs([Path("photos"), Path("more.zip")])
    """
    depths: dict[Path, int] = {}
    passed_over: dict[Path, PassedOver] = {}
    roots = (match for given in paths for match in ([given] if stamp_of(given) else matching(given)))
    for root in map(long_path, roots):
        for path, reason in _contents(root):
            depth = max(len(path.parts) - len(root.parts), 1)
            if reason:
                passed_over.setdefault(path, PassedOver("/".join(path.parts[-depth:]), reason))
            else:
                depths.setdefault(path, depth)
    others = [other for path, other in passed_over.items() if path not in depths]
    if not depths:
        raise NoPhotographs(", ".join(map(str, paths)), others)
    return Inputs([InputFile(path, name) for path, name in _unique_names(depths).items()], others)


def is_picture(name: str) -> bool:
    return bool(SUFFIXES.fullmatch(Path(name).suffix))


def _contents(root: Path) -> list[tuple[Path, str | None]]:
    """Each thing there, with why it is passed over if it is."""
    if not root.is_dir() and not is_zip(root):
        return [(root, None)]
    unreadable: list[tuple[Path, str | None]] = []

    def note(path: Path, error: OSError) -> None:
        unreadable.append((path, f"It cannot be opened: {error.strerror or error}."))

    return [(path, why_pass_over(path)) for path in _files(root, note)] + unreadable


def _files(root: Path, note: Callable[[Path, OSError], None]) -> Iterator[Path]:
    files = walk(root, lambda error: note(Path(error.filename), error), _earlier_results) if root.is_dir() else [root]
    for path in files:
        yield from members(path, note) if is_zip(path) else [path]


def _earlier_results(names: list[str]) -> set[str]:
    return {MASKS, OVERLAYS, *filter(STUDY_FILES.fullmatch, names)} if {RESULTS, SETTINGS} & {*names} else set()


def why_pass_over(path: Path) -> str | None:
    """None for a file that gets a row when it is found in a folder or a zip."""
    if is_picture(path.name):
        return None
    if RAW_SUFFIXES.fullmatch(path.suffix):
        return "It is a camera's RAW file; export it as JPEG or TIFF."
    if path.name.upper() == "DICOMDIR":
        return "It is an index of DICOM files."
    try:
        with opened(path) as (file, _):
            return None if holds_picture(file) else "It is not a picture in a format that is read."
    except OSError as error:
        return f"It cannot be opened: {error.strerror or error}."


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
