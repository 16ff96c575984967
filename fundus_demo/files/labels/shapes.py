"""What the drawing tools' formats share: named shapes, and how a photograph's shapes become its mask."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Floats, Outline, Pixels, Region, directions
from fundus_demo.files.labels.classes import Classes, part_named
from fundus_demo.files.labels.regions import from_disc_and_cup, outer_and_inner

Fill = Callable[[int, int], Region]

UNIT_CIRCLE = directions(np.linspace(0, 2 * np.pi, 256, endpoint=False))
BOX_CORNERS = 4


@dataclass(frozen=True)
class Shape:
    """`fill` takes the photograph's height and width. A box or a point has none: it is not an outline."""

    name: str
    fill: Fill | None


@dataclass(frozen=True)
class Drawing:
    """One photograph's shapes. `size` is the (height, width) that they were drawn on, where the format says."""

    file: Path
    photograph: str
    shapes: list[Shape]
    size: tuple[int | None, int | None] = (None, None)

    def __str__(self) -> str:
        return str(self.file) if Path(self.photograph).stem == self.file.stem else f"{self.file} ({self.photograph})"

    def painter(self, classes: Classes) -> Callable[[int, int], Pixels] | None:
        """What `Label.mask` is, or None if nothing that matters was drawn."""
        named = [(part, shape) for shape in self.shapes if (part := part_named(shape.name, classes)) != "ignore"]
        return partial(self._mask, named) if named else None

    def _mask(self, named: list[tuple[str | None, Shape]], height: int, width: int) -> Pixels:
        if all(self.size) and self.size != (height, width):
            drawn_on = f"{self.size[1]} x {self.size[0]}"
            raise FundusError(f"{self} was drawn on {drawn_on}, but the upright photograph is {width} x {height}.")

        def region(*parts: str | None) -> list[Region]:
            shapes = [shape for part, shape in named if part in parts]
            if shapes and not any(shape.fill for shape in shapes):
                raise FundusError(f"{shapes[0].name!r} in {self} is a box or a point, and an outline is needed.")
            try:
                return [shape.fill(height, width) for shape in shapes if shape.fill]
            except (ValueError, IndexError, OverflowError) as error:
                raise FundusError(f"{shapes[0].name!r} in {self} is damaged.") from error

        unsure = list(dict.fromkeys(shape.name for part, shape in named if part is None))
        if len(unsure) == len(named) == 2 and all(map(str.isdigit, unsure)):
            regions = region(None)
            if len(regions) == 2 and all(map(np.any, regions)):
                return from_disc_and_cup(*outer_and_inner(regions[0], regions[1], str(self)), str(self))
        discs, cups = region("disc") or region("rim"), region("cup")
        if unsure and not (discs and cups):
            raise FundusError(
                f"Cannot tell what {', '.join(map(repr, unsure))} in {self} is. Say so with --classes "
                f"{' '.join(shlex.quote(f'{name}=PART') for name in unsure)}, where PART is disc, rim, cup or ignore."
            )
        if len(discs) != 1 or len(cups) > 1:
            raise FundusError(
                f"{self} has {len(discs)} discs and {len(cups)} cups; it needs one disc, and one cup or none."
            )
        if not all(map(np.any, discs + cups)):
            raise FundusError(f"An outline in {self} encloses nothing, or lies outside the photograph.")
        return from_disc_and_cup(discs[0], cups[0] if cups else None, str(self))


def polygons(each: Sequence[ArrayLike], whole: float | None = None) -> Fill | None:
    """Each is a run of x, y, in pixels unless `whole` is the number that stands for the picture's side.

    Four corners or fewer are a box or a point, whatever the tool calls them, and give None.
    """
    corners = [set(zip(run[::2], run[1::2], strict=False)) for run in (np.ravel(points).tolist() for points in each)]
    if 0 < max(map(len, corners)) <= BOX_CORNERS:
        return None
    return partial(filled, each, whole)


def filled(each: Sequence[ArrayLike], whole: float | None, height: int, width: int) -> Region:
    region = np.zeros((height, width), bool)
    for points in each:
        outline = Outline(np.reshape(points, (-1, 2)) * ([width / whole, height / whole] if whole else 1.0))
        window = outline.window(height, width)
        region[window] |= outline.fill(window)
    return region


def ellipse(centre: ArrayLike, radii: ArrayLike, degrees: float = 0) -> Floats:
    """Its points, turned clockwise on screen about its centre."""
    cos, sin = directions(np.array(np.radians(degrees)))
    return (UNIT_CIRCLE * np.asarray(radii)) @ np.array([[cos, sin], [-sin, cos]]) + np.asarray(centre)
