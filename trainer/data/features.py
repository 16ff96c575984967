"""What the teacher made of each place around a disc. YOLOv8 learns to tell it, which stands in for pretraining."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from fundus_demo.core.geometry import Box, Floats

# A transformer's channels are in no order, so the first few are a fair sample of them all.
CHANNELS = 96
# A view has this many cells of features along each side.
CELLS = 10


@dataclass(frozen=True, eq=False)
class Features:
    """`values` is (rows, columns, CHANNELS), and covers `box` in the photograph."""

    values: Floats
    box: Box

    @classmethod
    def of_each(cls, maps: Floats, boxes: list[Box]) -> list[Self]:
        """What sets each eye apart from the rest, as unit vectors. The mean map tells only where a cell is."""
        mean, spread = maps.mean(axis=0, dtype=np.float32), maps.var(axis=0, dtype=np.float32).mean(axis=(0, 1)) ** 0.5
        apart = ((values - mean) / (spread + 1e-6) for values in maps)
        units = (values / (np.linalg.norm(values, axis=-1, keepdims=True) + 1e-6) for values in apart)
        return [cls(values.astype(np.float16), box) for values, box in zip(units, boxes, strict=True)]

    def seen(self, from_grid: Floats, size: int) -> Floats:
        """On the cells of a view of `size` pixels. They fade to zero beyond the box."""
        middles = (np.moveaxis(np.indices((CELLS, CELLS))[::-1], 0, -1) + 0.5) * size / CELLS
        places = middles @ from_grid[:, :2].T + from_grid[:, 2]
        cells = (places - self.box[:2]) / self.box.longer_side * len(self.values) - 0.5
        return np.asarray(cv2.remap(self.values.astype(np.float32), cells.astype(np.float32), None, cv2.INTER_LINEAR))
