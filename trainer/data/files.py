"""The files of a folder or a zip, read in place. A path may lead through zips: `refuge.zip/Training400/g0001.jpg`."""

from collections import defaultdict
from itertools import islice
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import is_zip, members
from fundus_demo.files.images import read_file
from fundus_demo.files.inputs import is_picture
from fundus_demo.files.paths import walk

MAX_COMPARED = 20


def list_files(source: Path) -> list[Path]:
    """The files of a folder and of its zips, but for a zip that has been unpacked there."""
    files = list(walk(source)) if source.is_dir() else [source]
    loose = [path for path in files if not is_zip(path)]
    by_name = defaultdict(list)
    for path in loose:
        if is_picture(path.name) or path.suffix == ".json":
            by_name[path.name].append(path)
    zips = (members(path, _refuse_zip) for path in files if is_zip(path))
    return loose + [member for inside in zips if not _is_unpacked(inside, by_name) for member in inside]


def _refuse_zip(path: Path, error: OSError) -> None:
    raise FundusError(f"Cannot read {path} as a zip: {error.strerror or error}.") from error


def _is_unpacked(inside: list[Path], loose: dict[str, list[Path]]) -> bool:
    """A mask may have its photograph's name, so the contents decide."""
    namesakes = ((member, path) for member in inside for path in loose.get(member.name, ()))
    return any(read_file(member) == read_file(path) for member, path in islice(namesakes, MAX_COMPARED))
