"""Every measure of one pair of outlines."""

from dataclasses import dataclass
from typing import Self

from fundus_demo.core.geometry import Outline, Point
from fundus_demo.core.photograph import Eye
from fundus_demo.measures.diameters import horizontal_diameter, ratio, vertical_diameter
from fundus_demo.measures.disc_size import fovea_degrees, fovea_distance, ovality
from fundus_demo.measures.rim import Rim


@dataclass(frozen=True)
class Measures:
    """Lengths are in pixels and areas in square pixels. What needs the eye, or the fovea, is None without it.

    `isnt`, `thinnest_rim_hour` and `ddls` are given only for a person's own outlines: the models' cups are too smooth
    for them. The first two are None too where the widths are too close to call.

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
    ddls: int | None
    ovality: float
    disc_fovea_distance: float | None
    disc_fovea_degrees: float | None

    @classmethod
    def of(
        cls,
        disc: Outline,
        cup: Outline,
        rim: Rim,
        eye: Eye,
        mm_per_px: float | None = None,
        fovea: Point | None = None,
        by_person: bool = False,
    ) -> Self:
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
            isnt=rim.follows_isnt(eye) if by_person else None,
            thinnest_rim_ratio=rim.thinnest_ratio,
            thinnest_rim_hour=rim.thinnest_hour if by_person else None,
            ddls=rim.ddls(mm_per_px and mm_per_px * height) if by_person else None,
            ovality=ovality(disc),
            disc_fovea_distance=fovea and fovea_distance(fovea, disc),
            disc_fovea_degrees=fovea and fovea_degrees(fovea, disc),
        )

    @property
    def disc_size(self) -> float | None:
        """The disc's vertical diameter over its distance from the fovea."""
        return self.disc_fovea_distance and self.disc_diameter / self.disc_fovea_distance

    @property
    def hcdr(self) -> float:
        return ratio(self.cup_width, self.disc_width)

    @property
    def area_cdr(self) -> float:
        return ratio(self.cup_area, self.disc_area)
