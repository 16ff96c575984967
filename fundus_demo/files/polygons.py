"""The YR-Adapter: from a REFUGE mask to polygons."""

import numpy as np

from fundus_demo.core.geometry import Floats, Outline, Pixels, Region, polar
from fundus_demo.core.masks import disc_and_cup

MIN_POINTS = 12


def mask_to_polygons(mask: Pixels, step: float, pixels: float = 0) -> tuple[Outline | None, Outline | None]:
    """The disc and the cup, clockwise, with a point every `step` disc diameters along the border, or every `pixels`."""
    disc, cup = disc_and_cup(mask)
    spacing = pixels or step * disc.sum(axis=0).max()
    return _polygon(disc, spacing), _polygon(cup, spacing)


def _polygon(region: Region, spacing: float) -> Outline | None:
    if not region.any():
        return None
    # The paper scans rows only. Scanning columns too keeps the top and bottom, which decide vCDR.
    border = np.concatenate([_row_ends(region), _row_ends(region.T)[:, ::-1]])
    clockwise = border[polar(border, border.mean(axis=0))[0].argsort()]
    closed = np.concatenate([clockwise, clockwise[:1]])
    travelled = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
    stops = np.linspace(0, travelled[-1], max(round(travelled[-1] / spacing), MIN_POINTS), endpoint=False)
    return Outline(np.column_stack([np.interp(stops, travelled, axis) for axis in closed.T]))


def _row_ends(region: Region) -> Floats:
    """The outer edges of each row's first and last pixel, as (x, y)."""
    rows = np.flatnonzero(region.any(axis=1))
    left = region[rows].argmax(axis=1)
    right = region.shape[1] - region[rows, ::-1].argmax(axis=1)
    return np.column_stack([np.concatenate([left, right]), np.tile(rows + 0.5, 2)])
