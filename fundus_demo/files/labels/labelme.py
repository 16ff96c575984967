"""LabelMe: a JSON file for each photograph, in pixels."""

import base64
import json
import math
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat

from fundus_demo.core.geometry import Region
from fundus_demo.files.images import read_file, read_values
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.shapes import Drawing, Fill, Shape, ellipse, polygons

FORMAT = "LabelMe"


class _Shape(BaseModel):
    label: str
    points: list[tuple[FiniteFloat, FiniteFloat]]
    shape_type: str | None = None
    mask: str | None = None


class _File(BaseModel):
    shapes: list[_Shape]
    imagePath: str
    imageData: str | None = None
    imageHeight: int | None = None
    imageWidth: int | None = None


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and {"shapes", "imagePath"} <= content.keys()


def read(file: Path, content: Any, classes: Classes) -> Iterator[Label]:
    saved = _File.model_validate(content)
    shapes = [Shape(shape.label, _fill(shape)) for shape in saved.shapes]
    stated = PureWindowsPath(saved.imagePath)
    # The path inside goes stale when both files are renamed, so the JSON file's own name comes before it.
    is_current = stated.stem == file.stem
    names = (stated.name, file.stem) if is_current else (file.stem, stated.name, stated.stem)
    below = stated.parent.as_posix() if is_current and not stated.anchor else ""
    if mask := Drawing(file, file.name, shapes, (saved.imageHeight, saved.imageWidth)).painter(classes):
        embedded = partial(_embedded, file) if saved.imageData else None
        yield Label(file, FORMAT, Path(os.path.normpath(file.parent / below)), names, mask, embedded)


def _embedded(file: Path) -> bytes:
    return base64.b64decode(json.loads(read_file(file))["imageData"])


def _fill(shape: _Shape) -> Fill | None:
    match shape.shape_type or "polygon", shape.points:
        case "polygon" | "linestrip", points:
            return polygons([points])
        case "circle", [centre, edge]:
            return polygons([ellipse(centre, math.dist(centre, edge))])
        case "mask", [(left, top), _] if shape.mask:
            return partial(_patch, shape.mask, int(left), int(top))
    return None


def _patch(png: str, left: int, top: int, height: int, width: int) -> Region:
    region = np.zeros((height, width), bool)
    rows, columns = np.nonzero(np.atleast_3d(read_values(base64.b64decode(png)))[..., 0])
    region[(rows + top).clip(0, height - 1), (columns + left).clip(0, width - 1)] = True
    return region
