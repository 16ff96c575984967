"""COCO, as CVAT, Roboflow and Label Studio export it: one JSON file of polygons or run lengths, in pixels."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat

from fundus_demo.core.geometry import Region
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.shapes import Drawing, Fill, Shape, polygons

FORMAT = "COCO"
_Corner = tuple[FiniteFloat, FiniteFloat]


class _Runs(BaseModel):
    counts: list[int] | str
    size: tuple[int, int]


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int
    segmentation: list[FiniteFloat] | list[list[FiniteFloat | _Corner]] | _Runs | None = None


class _Image(BaseModel):
    id: int | str
    file_name: str
    height: int | None = None
    width: int | None = None


class _Category(BaseModel):
    id: int
    name: str


class _File(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "annotations", "categories"} <= content.keys()


def read(file: Path, content: Any, classes: Classes) -> Iterator[Label]:
    saved = _File.model_validate(content)
    categories = {category.id: category.name for category in saved.categories}
    shapes = defaultdict(list)
    for one in saved.annotations:
        shapes[one.image_id].append(Shape(categories.get(one.category_id, str(one.category_id)), _fill(one)))
    # CVAT's annotations/instances_Train.json goes with images/Train/.
    subset = file.stem.partition("instances_")[2]
    for image in saved.images:
        stated = PureWindowsPath(image.file_name)
        if mask := Drawing(file, stated.name, shapes[image.id], (image.height, image.width)).painter(classes):
            folder = file.parent.joinpath(subset, *stated.parts[bool(stated.anchor) : -1])
            yield Label(file, FORMAT, folder, (stated.name, stated.stem), mask)


def _fill(annotation: _Annotation) -> Fill | None:
    if isinstance(annotation.segmentation, _Runs):
        return partial(_from_runs, annotation.segmentation)
    if not (listed := annotation.segmentation):
        return None
    # It should be a list of polygons, but scripts also write one polygon's numbers or points.
    return polygons([listed] if np.size(listed[0]) <= 2 else listed)


def _from_runs(runs: _Runs, height: int, width: int) -> Region:
    """Runs of outside and inside take turns, down each column."""
    counts = _unpacked(runs.counts) if isinstance(runs.counts, str) else runs.counts
    if runs.size != (height, width) or sum(counts) != height * width:
        raise ValueError("the runs do not cover the photograph")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T


def _unpacked(text: str) -> list[int]:
    """A count is signed, in characters of five bits, lowest first. From the fourth on, it adds to the last but one."""
    counts: list[int] = []
    for characters in re.findall("[P-o]*[0-O]", text):
        count = sum((ord(character) - ord("0")) % 32 << 5 * place for place, character in enumerate(characters))
        if count >> (5 * len(characters) - 1):
            count -= 1 << 5 * len(characters)
        counts.append(count + (counts[-2] if len(counts) > 2 else 0))
    return counts
