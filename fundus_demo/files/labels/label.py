"""One photograph's outlines, whatever format holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.files.polygons import mask_to_polygons
from fundus_demo.measures.segmentation import Segmentation

POLYGON_STEP = 0.01
# Of a region's area. More than this lost on the way to an outline means holes or folds.
MAX_MISFIT = 0.05


@dataclass(frozen=True, eq=False)
class Label:
    """Nothing is decoded until `mask` is called.

    Args:
        file: What holds the outlines.
        format: As people call it, such as "LabelMe".
        folder: Where the label places its photograph.
        names: What that photograph may be called, the likeliest first.
        mask: From the upright photograph's height and width to a mask in REFUGE's values.
        embedded: Gives the photograph's bytes, if the file holds them.
        other_files: The rest of its pictures, where the disc and the cup are apart.

    Example:
        >>> find_label([Path("eye.json")], "eye.jpg").mask(1634, 1634)
    """

    file: Path
    format: str
    folder: Path
    names: tuple[str, ...]
    mask: Callable[[int, int], Pixels]
    embedded: Callable[[], bytes] | None = None
    other_files: tuple[Path, ...] = ()

    def __str__(self) -> str:
        return str(self.file) if Path(self.names[0]).stem in self.file.name else f"{self.file} ({self.names[0]})"

    def traced(self, mask: Pixels) -> Segmentation:
        """To measure from. Its cup is None if only the disc was drawn."""
        height, width = mask.shape
        traced = Segmentation(height, width, *mask_to_polygons(mask, POLYGON_STEP))
        for part, drawn, kept in zip(("disc", "cup"), disc_and_cup(mask), disc_and_cup(traced.mask()), strict=True):
            if (patches := cv2.connectedComponents(drawn.view(np.uint8))[0] - 1) > 1:
                raise FundusError(f"The {part} in {self} is in {patches} patches; it must be one.")
            if np.count_nonzero(drawn != kept) > MAX_MISFIT * np.count_nonzero(drawn):
                raise FundusError(f"The {part} in {self} has holes or folds; fill them.")
        return traced
