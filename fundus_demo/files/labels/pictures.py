"""Masks as pictures: grey, indexed or in colour, and whole or one each for the disc and the cup."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Pixels, Region, box_of
from fundus_demo.core.masks import CUP, OUTSIDE
from fundus_demo.files.images import read_values
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.regions import as_mask, from_disc_and_cup, outer_and_inner

FORMAT = "masks"
MAX_VALUES_SHOWN = 8
# A soft map's grey is the share of raters who took a pixel in. Exactly half may be rounded up to 128.
MOST_RATERS = 129


def whole(file: Path, *names: str, called_cup: bool = False) -> Label:
    """One picture of the disc and cup, or of the disc alone, in any values."""

    def mask(height: int, width: int) -> Pixels:
        read = read_mask(file, str(file), height, width)
        if called_cup and not (read == CUP).any():
            raise FundusError(
                f"{file} is a picture of the cup, by its name or its folder's, and needs one picture of its disc, "
                "whose path has disc in place of cup."
            )
        return read

    return Label(file, FORMAT, file.parent, names or (file.stem,), mask)


def apart(discs: Sequence[Path], cups: Sequence[Path], *names: str) -> Label:
    """Pictures of the disc and of the cup, one of each from each rater. A pixel needs most of the votes."""

    def mask(height: int, width: int) -> Pixels:
        disc, cup = (_majority(files, height, width) for files in (discs, cups))
        return from_disc_and_cup(disc, cup, f"{discs[0]} and {cups[0].name}")

    return Label(discs[0], FORMAT, cups[0].parent, names, mask, other_files=(*discs[1:], *cups))


def read_mask(source: Path | bytes, name: str, height: int, width: int) -> Pixels:
    """In REFUGE's values, for an upright photograph of that size."""
    window, regions = _regions(source, name, height, width, most=2)
    if not regions:
        raise FundusError(
            f"The mask {name} holds {np.unique(read_values(source)).tolist()} alone, so it shows no disc."
        )
    mask = np.full((height, width), OUTSIDE, np.uint8)
    cup = outer_and_inner(regions[0], regions[1], f"the mask {name}")[1] if len(regions) == 2 else None
    mask[window] = as_mask(np.any(regions, axis=0), cup)
    return mask


def _majority(files: Sequence[Path], height: int, width: int) -> Region:
    votes = np.zeros((height, width), np.uint8)
    for file in files:
        window, regions = _regions(file, str(file), height, width, most=1)
        votes[window] += np.any(regions, axis=0)
    return votes > len(files) // 2


def _regions(
    source: Path | bytes, name: str, height: int, width: int, most: int
) -> tuple[tuple[slice, slice], list[Region]]:
    """The window round all that is drawn, and in it the region of each value. The corners' value is the outside."""
    values = read_values(source, name)
    if values.shape[:2] != (height, width):
        size = f"{values.shape[1]} x {values.shape[0]}"
        raise FundusError(f"The mask {name} is {size}, but the upright photograph is {width} x {height}.")
    if "softmap" in Path(name).name.casefold():
        values = (np.atleast_3d(values)[..., 0] >= MOST_RATERS).view(np.uint8)
    kinds = values if values.ndim == 2 else _colour_numbers(values)
    in_corners, counts = np.unique(kinds[[0, 0, -1, -1], [0, -1, 0, -1]], return_counts=True)
    outside = in_corners[counts.argmax()]
    left, top, right, bottom = map(int, box_of(kinds != outside))
    window = np.s_[top:bottom, left:right]
    drawn = np.setdiff1d(kinds[window], [outside])
    if len(drawn) > most:
        held = f"{np.sort([outside, *drawn])[:MAX_VALUES_SHOWN].tolist()}" if values.ndim == 2 else "more colours"
        parts = "the rim and one for the cup" if most == 2 else "inside"
        raise FundusError(
            f"The mask {name} holds {held}; expected one value for outside, one for {parts}. "
            "Draw with a hard brush, and save it as PNG."
        )
    return window, [kinds[window] == kind for kind in drawn]


def _colour_numbers(colours: np.ndarray) -> np.ndarray:
    """One number for each colour. Whatever is wholly transparent is the same."""
    eight_bits = colours if colours.dtype == np.uint8 else np.ceil(colours / 257).astype(np.uint8)
    rgba = cv2.cvtColor(eight_bits, cv2.COLOR_RGB2RGBA) if colours.shape[2] == 3 else np.ascontiguousarray(eight_bits)
    return rgba.view(np.uint32)[..., 0] * (rgba[..., 3] > 0)
