"""Every measure of one pair of outlines."""

from dataclasses import dataclass
from typing import Self

from fundus_demo.core.geometry import Outline
from fundus_demo.core.photograph import Eye
from fundus_demo.measures.diameters import horizontal_diameter, ratio, vertical_diameter
from fundus_demo.measures.rim import Rim


@dataclass(frozen=True)
class Measures:
    """Lengths are in pixels and areas in square pixels. What needs the eye is None while that is unknown.

    `isnt` and `thinnest_rim_hour` are None too where another photograph might well give another answer.

    Example:
        >>> measures = analyzer.analyze("eye.jpg").measures
        >>> measures.hcdr, measures.rim_inferior
    """

    disc_x: float
    disc_y: float
    disc_diameter: float
    cup_diameter: float
    disc_width: float
    cup_width: float
    disc_area: float
    cup_area: float
    rim_inferior: float | None
    rim_superior: float | None
    rim_nasal: float | None
    rim_temporal: float | None
    isnt: bool | None
    thinnest_rim_ratio: float
    thinnest_rim_hour: float | None
    ddls: int

    @classmethod
    def of(cls, disc: Outline, cup: Outline, rim: Rim, eye: Eye, mm_per_px: float | None = None) -> Self:
        x, y = disc.box.centre.tolist()
        sectors, height = rim.sectors(eye), vertical_diameter(disc).length
        return cls(
            disc_x=x,
            disc_y=y,
            disc_diameter=height,
            cup_diameter=vertical_diameter(cup).length,
            disc_width=horizontal_diameter(disc),
            cup_width=horizontal_diameter(cup),
            disc_area=disc.area,
            cup_area=cup.area,
            rim_inferior=sectors["inferior"],
            rim_superior=sectors["superior"],
            rim_nasal=sectors["nasal"],
            rim_temporal=sectors["temporal"],
            isnt=rim.follows_isnt(eye),
            thinnest_rim_ratio=rim.thinnest_ratio,
            thinnest_rim_hour=rim.thinnest_hour,
            ddls=rim.ddls(mm_per_px and mm_per_px * height),
        )

    @property
    def hcdr(self) -> float:
        return ratio(self.cup_width, self.disc_width)

    @property
    def area_cdr(self) -> float:
        return ratio(self.cup_area, self.disc_area)
