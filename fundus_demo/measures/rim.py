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
# In disc diameters: about what two drawings of one rim differ by.
TYPICAL_NOISE = 0.02
# Places within this many hours of the thinnest belong to the same thin stretch.
SAME_STRETCH = 1.5

# The Disc Damage Likelihood Scale, for a disc of average size. Stages 1 to 5 begin where the thinnest rim, over
# the disc's diameter, falls below each ratio, and the rest where there is no rim over more than each arc.
DDLS_RATIOS, DDLS_ARCS = (0.5, 0.4, 0.3, 0.2, 0.1), (0, 45, 90, 180, 270)
AVERAGE_DISC_MM = 1.5, 2.0
NO_RIM = 0.005


def sector_hours(eye: Eye) -> dict[str, int | None]:
    """In the ISNT order. Without the eye, nobody knows which side is nasal."""
    nasal = NASAL_HOUR.get(eye)
    return {"inferior": 6, "superior": 0, "nasal": nasal, "temporal": nasal and 12 - nasal}


@dataclass(frozen=True, eq=False)
class Rim:
    """In pixels, along rays from the disc's centre at each of HOURS.

    `noise` is by how much of the disc's diameter two widths must differ for their order to be reported.
    """

    widths: Floats
    disc_diameters: Floats
    noise: float = TYPICAL_NOISE

    @classmethod
    def between(cls, disc: Outline, cup: Outline, noise: float = TYPICAL_NOISE) -> Self:
        centre = disc.box.centre
        margin = disc.reach(centre, RAYS)
        return cls((margin - cup.reach(centre, RAYS)).clip(min=0), margin + np.roll(margin, len(HOURS) // 2), noise)

    @property
    def shares(self) -> Floats:
        """Each width over the disc's diameter along the same line."""
        return self.widths / self.disc_diameters

    def sectors(self, eye: Eye) -> dict[str, float | None]:
        hours = sector_hours(eye).items()
        return {name: None if hour is None else float(self.widths[HOURS.searchsorted(hour)]) for name, hour in hours}

    def follows_isnt(self, eye: Eye) -> bool | None:
        """None without the eye, and where the noise could decide."""
        if eye == "unknown":
            return None
        closest = -float(np.diff(np.array(list(self.sectors(eye).values()), float)).max())
        return closest > 0 if self._is_clear(abs(closest)) else None

    @property
    def thinnest_ratio(self) -> float:
        return float(self.shares[self.widths.argmin()])

    @property
    def thinnest_hour(self) -> float | None:
        """None if the rim is about as thin somewhere else."""
        hour = HOURS[self.widths.argmin()]
        elsewhere = self.widths[hours_apart(HOURS, hour) > SAME_STRETCH]
        return float(hour) or 12.0 if self._is_clear(float(elsewhere.min() - self.widths.min())) else None

    def ddls(self, disc_mm: float | None) -> int:
        """From 1 to 10. A small disc is a stage worse and a large one a stage better; an unknown one is average."""
        absent = 360 * np.mean(self.shares < NO_RIM)
        stage = sum(self.thinnest_ratio < ratio for ratio in DDLS_RATIOS) + sum(absent > arc for arc in DDLS_ARCS)
        if disc_mm and disc_mm < AVERAGE_DISC_MM[0]:
            stage += 1
        elif disc_mm and disc_mm > AVERAGE_DISC_MM[1]:
            stage -= 1
        return int(np.clip(stage, 1, 10))

    def _is_clear(self, difference: float) -> bool:
        return bool(difference > self.noise * self.disc_diameters.mean())


def hours_apart(first: Floats | float, second: float) -> Floats:
    return np.abs((np.asarray(first) - second + 6) % 12 - 6)
