"""YOLO polygons: a text file for each photograph, whose lines are a class's number and then x, y from 0 to 1."""

from collections.abc import Iterator
from pathlib import Path

import yaml

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import read_bytes
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.shapes import Drawing, Shape, polygons

FORMAT = "YOLO"
MIN_NUMBERS = 5  # a class and a box
MAX_COORDINATE = 2  # an outline may leave the picture a little


def names_classes(file: Path) -> bool:
    return file.suffix.lower() in (".yaml", ".yml", ".names") or file.name.lower() == "classes.txt"


def read(files: list[Path], classes: Classes) -> Iterator[Label]:
    """Any other text file, such as a README or a photograph's empty one, is passed over."""
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    names_by_folder = {file.parent: names for file in filter(names_classes, files) if texts and (names := _names(file))}
    for file in texts:
        lines = [line for line in _text(file).splitlines() if line.strip()]
        if any(map(_numbers, lines)):
            names = next((names_by_folder[folder] for folder in file.parents if folder in names_by_folder), {})
            if mask := Drawing(file, file.name, [_shape(file, line, names) for line in lines]).painter(classes):
                yield Label(file, FORMAT, file.parent, (file.stem,), mask)


def _text(file: Path) -> str:
    return read_bytes(file).decode("utf-8-sig", errors="replace")


def _numbers(line: str) -> list[float]:
    """However they are written, such as 1.0 or 1e+00 for a class. Empty for a line of anything else."""
    try:
        number, *rest = numbers = [float(word) for word in line.split()]
    except ValueError:
        return []
    fits = len(numbers) >= MIN_NUMBERS and number.is_integer() and all(abs(one) < MAX_COORDINATE for one in rest)
    return numbers if fits else []


def _shape(file: Path, line: str, names: dict[str, str]) -> Shape:
    if not (numbers := _numbers(line)):
        raise FundusError(f"{file} has the line {line[:40]!r}; expected a class's number, and then x, y from 0 to 1.")
    number, points = str(int(numbers[0])), numbers[1:]
    # A prediction ends with its confidence.
    return Shape(names.get(number, number), polygons([points[: len(points) // 2 * 2]], whole=1))


def _names(file: Path) -> dict[str, str]:
    if file.suffix.lower() in (".txt", ".names"):
        names = _text(file).splitlines()
    else:
        try:
            settings = yaml.load(_text(file), yaml.BaseLoader)  # makes only strings, lists and mappings
        except yaml.YAMLError as error:
            raise FundusError(f"Cannot read {file}: {' '.join(str(error).split())}.") from error
        names = settings.get("names", []) if isinstance(settings, dict) else []
    numbered = names.items() if isinstance(names, dict) else enumerate(names)
    return {str(number): str(name).strip() for number, name in numbered}
