"""A reading as a row of results.csv: each column's name, type, unit and rounding. The page rounds by these too."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator

from fundus_demo.core.photograph import Eye
from fundus_demo.files.sheets.writing import codes_from
from fundus_demo.trust.flags import Status

Codes = Annotated[tuple[str, ...], BeforeValidator(codes_from)]


class Unit(NamedTuple):
    symbol: str
    stored_decimals: int
    shown_decimals: int
    power_of_scale: int = 0

    def stored(self, value: float) -> float:
        return round(float(value), self.stored_decimals or None)

    def shown(self, value: float) -> str:
        """Rounded from the stored figure, halves up, so that it is what a spreadsheet shows for the CSV's cell."""
        step = Decimal(10) ** -self.shown_decimals
        return f"{Decimal(str(self.stored(value))).quantize(step, ROUND_HALF_UP):,}"


RATIO, HOUR, STAGE = Unit("", 4, 2), Unit("h", 1, 1), Unit("", 0, 0)
DEGREES = Unit("°", 1, 0)
PX, PX2, MM, MM2 = Unit("px", 1, 0), Unit("px²", 1, 0), Unit("mm", 4, 2, 1), Unit("mm²", 4, 2, 2)


def column(source: str | Callable[[Any], object], unit: Unit | None = None, default: object = None) -> Any:
    """A field that is read from an `Analysis`, by a function or a path of attributes. One without a unit is text."""
    read = partial(_follow, source.split("."), unit) if isinstance(source, str) else source
    return field(default=default, metadata={"read": read, "unit": unit})


def _follow(path: list[str], unit: Unit | None, analysis: Any) -> object:
    value = analysis
    for name in path:
        if (value := getattr(value, name)) is None:
            return None
    if unit and unit.power_of_scale:
        return unit.stored(value * analysis.mm_per_px**unit.power_of_scale) if analysis.mm_per_px else None
    return unit.stored(value) if unit else value


@dataclass(slots=True, kw_only=True)
class Row:
    """docs/results.md says what each means. A row that was stored before a column existed has None in it.

    Users' programs may go by position, so a new column goes last.
    """

    status: Status = column("status", default="error")
    reason: str | None = column("reason")
    eye: Eye = column("eye", default="unknown")
    vcdr: float | None = column("vcdr", RATIO)
    vcdr_low: float | None = column("interval.low", RATIO)
    vcdr_high: float | None = column("interval.high", RATIO)
    vcdr_yolo: float | None = column("yolo.vcdr", RATIO)
    vcdr_unet: float | None = column("unet.vcdr", RATIO)
    disc_diameter_px: float | None = column("measures.disc_diameter", PX)
    cup_diameter_px: float | None = column("measures.cup_diameter", PX)
    area_cdr: float | None = column("measures.area_cdr", RATIO)
    disc_x_px: float | None = column("measures.disc_x", PX)
    disc_y_px: float | None = column("measures.disc_y", PX)
    yolo_disc_confidence: float | None = column("yolo.disc_confidence", RATIO)
    yolo_cup_confidence: float | None = column("yolo.cup_confidence", RATIO)
    hcdr: float | None = column("measures.hcdr", RATIO)
    disc_width_px: float | None = column("measures.disc_width", PX)
    cup_width_px: float | None = column("measures.cup_width", PX)
    rim_inferior_px: float | None = column("measures.rim_inferior", PX)
    rim_superior_px: float | None = column("measures.rim_superior", PX)
    rim_nasal_px: float | None = column("measures.rim_nasal", PX)
    rim_temporal_px: float | None = column("measures.rim_temporal", PX)
    disc_area_px2: float | None = column("measures.disc_area", PX2)
    cup_area_px2: float | None = column("measures.cup_area", PX2)
    isnt: bool | None = column("measures.isnt")
    thinnest_rim_ratio: float | None = column("measures.thinnest_rim_ratio", RATIO)
    thinnest_rim_hour: float | None = column("measures.thinnest_rim_hour", HOUR)
    disc_diameter_mm: float | None = column("measures.disc_diameter", MM)
    cup_diameter_mm: float | None = column("measures.cup_diameter", MM)
    disc_width_mm: float | None = column("measures.disc_width", MM)
    cup_width_mm: float | None = column("measures.cup_width", MM)
    rim_inferior_mm: float | None = column("measures.rim_inferior", MM)
    rim_superior_mm: float | None = column("measures.rim_superior", MM)
    rim_nasal_mm: float | None = column("measures.rim_nasal", MM)
    rim_temporal_mm: float | None = column("measures.rim_temporal", MM)
    disc_area_mm2: float | None = column("measures.disc_area", MM2)
    cup_area_mm2: float | None = column("measures.cup_area", MM2)
    corrected: bool | None = column(lambda analysis: bool(analysis.correction) or None)
    vcdr_model: float | None = column("combined.vcdr", RATIO)
    flags: Codes = column(lambda analysis: tuple(flag.code for flag in analysis.flags), default=())
    quality: float | None = column("quality", RATIO)
    ddls: int | None = column("measures.ddls", STAGE)
    fovea_x_px: float | None = column("fovea.x", PX)
    fovea_y_px: float | None = column("fovea.y", PX)
    disc_fovea_px: float | None = column("measures.disc_fovea_distance", PX)
    disc_fovea_deg: float | None = column("measures.disc_fovea_degrees", DEGREES)
    disc_size: float | None = column("measures.disc_size", RATIO)
    ovality: float | None = column("measures.ovality", RATIO)

    def measured(self, analysis: object) -> Self:
        """With every `column` read from this `Analysis`."""
        return replace(self, **{each.name: each.metadata["read"](analysis) for each in fields(self) if each.metadata})


COLUMNS = tuple(each.name for each in fields(Row))
TEXT_COLUMNS = tuple(each.name for each in fields(Row) if not each.metadata["unit"])
