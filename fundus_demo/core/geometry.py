"""Boxes and outlines. Coordinates are continuous: pixel (0, 0) covers 0 to 1 on both axes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Pixels = NDArray[np.uint8]
Region = NDArray[np.bool_]

THREE_TURNS = np.array([[-2], [0], [2]]) * np.pi


class Point(NamedTuple):
    x: float
    y: float


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def square(cls, centre: Floats, side: float) -> Self:
        x, y = centre.tolist()
        return cls(x - side / 2, y - side / 2, x + side / 2, y + side / 2)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def longer_side(self) -> float:
        return max(self.width, self.height)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def centre(self) -> Floats:
        return np.array([self.left + self.right, self.top + self.bottom]) / 2

    def halves(self) -> tuple[Box, Box]:
        """Cut across the longer side."""
        x, y = self.centre.tolist()
        if self.width >= self.height:
            return self._replace(right=x), self._replace(left=x)
        return self._replace(bottom=y), self._replace(top=y)

    def overlap(self, other: Box) -> float:
        """The area that both boxes cover."""
        width = min(self.right, other.right) - max(self.left, other.left)
        height = min(self.bottom, other.bottom) - max(self.top, other.top)
        return max(width, 0) * max(height, 0)

    def iou(self, other: Box) -> float:
        shared = self.overlap(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def overhang(self, frame: Box) -> float:
        """How far this box reaches out of `frame`; zero or less when it is inside."""
        return max(frame.left - self.left, frame.top - self.top, self.right - frame.right, self.bottom - frame.bottom)

    def from_grid(self, width: int, height: int) -> Floats:
        """The 2x3 affine map from a width x height grid onto this box."""
        return np.array([[self.width / width, 0, self.left], [0, self.height / height, self.top]])


def frame_of(picture: NDArray[np.generic]) -> Box:
    return Box(0, 0, picture.shape[1], picture.shape[0])


def box_of(region: Region) -> Box:
    left, top, width, height = cv2.boundingRect(np.ascontiguousarray(region).view(np.uint8))
    return Box(left, top, left + width, top + height)


def directions(angles: Floats) -> Floats:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def polar(points: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """Angles, clockwise on screen, and distances of `points` as seen from `centre`."""
    x, y = points[..., 0] - centre[0], points[..., 1] - centre[1]
    return np.arctan2(y, x), np.hypot(x, y)


def _unrolled(angles: Floats, distances: Floats) -> tuple[Floats, Floats]:
    """In order and three times round, to interpolate in. np.interp's own `period` takes far longer."""
    order = angles.argsort()
    return (angles[order] + THREE_TURNS).ravel(), np.concatenate([distances[order]] * 3)


def _changes(table: Region) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row and column of each cell that differs from the next in its row."""
    return np.divmod(np.flatnonzero(table[:, :-1] != table[:, 1:]), table.shape[1] - 1)


@dataclass(frozen=True, eq=False)
class Outline:
    """A closed polygon of (x, y) points that is star-shaped about its centre, as discs and cups are."""

    points: Floats

    @cached_property
    def box(self) -> Box:
        return Box(*self.points.min(axis=0).tolist(), *self.points.max(axis=0).tolist())

    @cached_property
    def centre(self) -> Floats:
        return self.points.sum(axis=0) / len(self.points)

    @cached_property
    def _closed(self) -> Floats:
        """The points, and the first again, so that `[:-1]` to `[1:]` are the edges."""
        return np.concatenate([self.points, self.points[:1]])

    @cached_property
    def _around(self) -> tuple[Floats, Floats]:
        return _unrolled(*polar(self.points, self.centre))

    @property
    def area(self) -> float:
        x, y = (self._closed - self.centre).T
        return float(abs(x[1:] @ y[:-1] - y[1:] @ x[:-1]) / 2)

    def mapped(self, affine: Floats) -> Outline:
        return Outline(self.points @ affine[:, :2].T + affine[:, 2])

    def transposed(self) -> Outline:
        return Outline(self.points[:, ::-1])

    def radii(self, centre: Floats, angles: Floats) -> Floats:
        """The distance from `centre` to the outline in each direction, from -pi to 2 pi."""
        return np.interp(angles, *(self._around if centre is self.centre else _unrolled(*polar(self.points, centre))))

    def gaps(self, other: Outline) -> Floats:
        """How far each point is from the other outline, along the line from that one's centre."""
        angles, distances = polar(self.points, other.centre)
        return np.abs(distances - other.radii(other.centre, angles))

    def reach(self, origin: Floats, rays: Floats) -> Floats:
        """How far each unit ray runs until it last crosses the outline, or 0. The origin may lie outside."""
        along, across = rays @ (self._closed - origin).T, (rays[:, ::-1] * [-1, 1]) @ (self._closed - origin).T
        ray, start = _changes(across > 0)
        end = start + 1
        share = across[ray, start] / (across[ray, start] - across[ray, end])
        furthest = np.zeros(len(rays))
        np.maximum.at(furthest, ray, along[ray, start] + share * (along[ray, end] - along[ray, start]))
        return furthest

    def inside(self, outer: Outline) -> Outline:
        """This outline, with any point beyond `outer` pulled back onto it."""
        centre = outer.centre
        angles, distances = polar(self.points, centre)
        return Outline(centre + directions(angles) * np.minimum(distances, outer.radii(centre, angles))[:, None])

    def crossings(self, levels: Floats) -> tuple[NDArray[np.intp], Floats, Floats]:
        """Where edges cross the lines y = level: the line's index, x, and +1 or -1 for the edge's direction."""
        line, edge = _changes(np.ascontiguousarray(self._closed[:, 1]) <= levels[:, None])
        start = self._closed[edge]
        (x, y), (run, rise) = start.T, (self._closed[edge + 1] - start).T
        return line, x + (levels[line] - y) * run / rise, np.sign(rise)

    def fill(self, window: tuple[slice, slice]) -> Region:
        """Which pixels of the (rows, columns) window have their centre inside.

        OpenCV's fill also paints the boundary, which adds a pixel to each diameter and biases vCDR.
        """
        rows, columns = window
        width = columns.stop - columns.start
        row, x, _ = self.crossings(np.arange(rows.start, rows.stop) + 0.5)
        flips = np.zeros((rows.stop - rows.start, width + 1), bool)
        np.logical_xor.at(flips, (row, np.ceil(x - 0.5 - columns.start).clip(0, width).astype(int)), True)
        return np.logical_xor.accumulate(flips[:, :-1], axis=1)

    def window(self, height: int, width: int) -> tuple[slice, slice]:
        """The rows and columns of a height x width picture that the outline can touch."""
        left, top, right, bottom = np.clip(self.box, 0, [width, height, width, height])
        return slice(int(top), int(np.ceil(bottom))), slice(int(left), int(np.ceil(right)))
