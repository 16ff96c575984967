"""Label Studio's JSON and JSON-MIN exports: polygons and ellipses in percent, and brush strokes."""

import re
from collections.abc import Iterator
from functools import partial
from io import StringIO
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np
from pydantic import AliasChoices, BaseModel, Field, FiniteFloat, TypeAdapter

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Region
from fundus_demo.files.inputs import is_picture
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.shapes import Drawing, Fill, Shape, ellipse, filled, polygons

FORMAT = "Label Studio"
NAMED_BY = AliasChoices("polygonlabels", "ellipselabels", "brushlabels", "rectanglelabels", "labels")
UPLOADS = re.compile(r"(^|/)upload(/\d+)?$")


class _Region(BaseModel):
    names: list[str] = Field(default=[], validation_alias=NAMED_BY)
    original_height: int | None = None
    original_width: int | None = None
    points: list[tuple[FiniteFloat, FiniteFloat]] | None = None
    rle: list[int] | None = None
    # An ellipse's x and y are its centre, though Label Studio's reference says a corner.
    x: FiniteFloat = 0
    y: FiniteFloat = 0
    radiusX: FiniteFloat = 0
    radiusY: FiniteFloat = 0
    rotation: FiniteFloat = 0


class _Annotation(BaseModel):
    result: list[dict[str, Any]]
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation]


def recognises(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else None
    return isinstance(first, dict) and ({"data", "annotations"} <= first.keys() or "annotation_id" in first)


def read(file: Path, content: Any, classes: Classes) -> Iterator[Label]:
    for task in TypeAdapter(list[dict[str, Any]]).validate_python(content):
        stated = _photograph(file, _Task.model_validate(task).data if "annotations" in task else task)
        regions = [region for region in map(_Region.model_validate, _results(file, stated, task)) if region.names]
        shapes = [Shape(region.names[0], _fill(region)) for region in regions]
        size = (regions[0].original_height, regions[0].original_width) if regions else (None, None)
        if mask := Drawing(file, stated.name, shapes, size).painter(classes):
            # An upload's folder is only the project's number.
            folders = () if UPLOADS.search(stated.parent.as_posix()) else stated.parts[bool(stated.anchor) : -1]
            yield Label(file, FORMAT, file.parent.joinpath(*folders), (stated.name, stated.stem), mask)


def _photograph(file: Path, data: dict[str, Any]) -> PureWindowsPath:
    """The field may have any name. The file is the address's path, or in its query, as in ?d= and ?filepath=."""
    for address in (urlsplit(value) for value in data.values() if isinstance(value, str)):
        for path in (unquote(address.path), *(value for _, value in parse_qsl(address.query))):
            if is_picture(path):
                return PureWindowsPath(path)
    raise FundusError(f"A task in {file} names no photograph.")


def _results(file: Path, photograph: PureWindowsPath, task: dict[str, Any]) -> list[dict[str, Any]]:
    """What people drew. A model's predictions are not labels."""
    if "annotations" not in task:  # JSON-MIN
        return [one for field in task.values() if isinstance(field, list) for one in field if isinstance(one, dict)]
    done = [one for one in _Task.model_validate(task).annotations if one.result and not one.was_cancelled]
    chosen = [one for one in done if one.ground_truth] or done
    if len(chosen) > 1:
        raise FundusError(
            f"{file} has {len(chosen)} annotations of {photograph.name}; keep one, or mark one as the ground truth."
        )
    return [result | result.get("value", {}) for annotation in chosen for result in annotation.result]


def _fill(region: _Region) -> Fill | None:
    if region.points:
        return polygons([region.points], whole=100)
    if region.rle:
        return partial(_brushed, bytes(region.rle))
    return partial(_ellipse, region) if region.radiusX else None


def _ellipse(region: _Region, height: int, width: int) -> Region:
    centre, radii = np.array([[region.x, region.y], [region.radiusX, region.radiusY]]) * [width, height] / 100
    return filled([ellipse(centre, radii, region.rotation)], None, height, width)


def _brushed(packed: bytes, height: int, width: int) -> Region:
    """A stream of bits that holds RGBA pixels, in stretches of one repeated value or of values as they are."""
    bits = StringIO("".join(f"{byte:08b}" for byte in packed))

    def take(count: int) -> int:
        return int(bits.read(count), 2)

    values, done = np.zeros(height * width * 4, np.uint8), 0
    if take(32) != len(values):
        raise ValueError("the strokes are of another size than the photograph")
    value_bits, length_bits = take(5) + 1, [take(4) + 1 for _ in range(4)]
    while done < len(values):
        repeated, length = take(1), take(length_bits[take(2)]) + 1
        values[done : done + length] = [take(value_bits) for _ in range(1 if repeated else length)]
        done += length
    return values[3::4].reshape(height, width) > values[3::4].max() // 2
