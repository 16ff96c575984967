"""The neuroretinal rim's width round the clock."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fundus_demo.core.geometry import Floats, Outline, directions
from fundus_demo.core.photograph import Eye

# Every ten minutes of the clock face as the photograph shows it, from 12 at the top.
HOURS = np.arange(72) / 6
RAYS = directions(HOURS / 12 * 2 * np.pi - np.pi / 2)
NASAL_HOUR = {"left": 9, "right": 3}


def sector_hours(eye: Eye) -> dict[str, int | None]:
    """In the ISNT order. Without the eye, nobody knows which side is nasal."""
    nasal = NASAL_HOUR.get(eye)
    return {"inferior": 6, "superior": 0, "nasal": nasal, "temporal": nasal and 12 - nasal}


@dataclass(frozen=True, eq=False)
class Rim:
    """In pixels, along rays from the disc's centre at each of HOURS."""

    widths: Floats
    disc_diameters: Floats

    @classmethod
    def between(cls, disc: Outline, cup: Outline) -> Self:
        centre = disc.box.centre
        margin = disc.reach(centre, RAYS)
        return cls((margin - cup.reach(centre, RAYS)).clip(min=0), margin + np.roll(margin, len(HOURS) // 2))

    def sectors(self, eye: Eye) -> dict[str, float | None]:
        hours = sector_hours(eye).items()
        return {name: None if hour is None else float(self.widths[HOURS.searchsorted(hour)]) for name, hour in hours}

    def follows_isnt(self, eye: Eye) -> bool | None:
        widths = [width for width in self.sectors(eye).values() if width is not None]
        return widths == sorted(widths, reverse=True) if eye != "unknown" else None

    @property
    def thinnest_ratio(self) -> float:
        """The least width, over the disc's diameter along the same line."""
        return float(self.widths.min() / self.disc_diameters[self.widths.argmin()])

    @property
    def thinnest_hour(self) -> float:
        return float(HOURS[self.widths.argmin()]) or 12.0
