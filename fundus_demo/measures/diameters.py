"""Diameters and ratios. A vertical diameter is the longest column, as in REFUGE's scoring, not the box's height."""

from typing import NamedTuple

import numpy as np

from fundus_demo.core.geometry import Outline, Region

COLUMNS_TRIED = 64


class Diameter(NamedTuple):
    length: float
    x: float
    top: float
    bottom: float


def vertical_diameter(outline: Outline) -> Diameter:
    box = outline.box
    columns = box.left + (np.arange(COLUMNS_TRIED) + 0.5) * box.width / COLUMNS_TRIED
    column, y, direction = outline.transposed().crossings(columns)
    lengths = np.abs(np.bincount(column, y * direction))
    longest = lengths.argmax()
    ends = y[column == longest]
    return Diameter(float(lengths[longest]), float(columns[longest]), float(ends.min()), float(ends.max()))


def horizontal_diameter(outline: Outline) -> float:
    return vertical_diameter(outline.transposed()).length


def mean_diameter(outline: Outline) -> float:
    """Of the circle with the same area, so it is the same however the head is tilted."""
    return 2 * (outline.area / np.pi) ** 0.5


def ratio(cup: float, disc: float) -> float:
    return min(cup / disc, 1.0)


def vcdr(disc: Outline, cup: Outline) -> float:
    return ratio(vertical_diameter(cup).length, vertical_diameter(disc).length)


def pixel_vcdr(disc: Region, cup: Region) -> float | None:
    """The vCDR in whole pixels, or None if there is no cup."""
    return float(cup.sum(axis=0).max() / disc.sum(axis=0).max()) if cup.any() else None
