"""The columns of results.csv: each one's name, unit, rounding and meaning. The page rounds by this table too."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from fundus_demo.measures.values import Measures

if TYPE_CHECKING:
    from fundus_demo.pipeline.analysis import Analysis

Cell = str | float | None
Row = dict[str, Cell]


class Unit(NamedTuple):
    symbol: str
    stored_decimals: int
    shown_decimals: int

    def stored(self, value: float) -> float:
        return round(float(value), self.stored_decimals or None)

    def shown(self, value: float) -> str:
        """Rounded from the stored figure, halves up, so that it is what a spreadsheet shows for the CSV's cell."""
        step = Decimal(10) ** -self.shown_decimals
        return f"{Decimal(str(self.stored(value))).quantize(step, ROUND_HALF_UP):,}"


RATIO, HOUR, STAGE = Unit("", 4, 2), Unit("h", 1, 1), Unit("", 0, 0)
PX, PX2, MM, MM2 = Unit("px", 1, 0), Unit("px²", 1, 0), Unit("mm", 4, 2), Unit("mm²", 4, 2)


@dataclass(frozen=True)
class Column:
    """A column without a unit holds text."""

    name: str
    unit: Unit | None
    description: str
    read: Callable[["Analysis"], Cell]

    def cell(self, analysis: "Analysis") -> Cell:
        value = self.read(analysis)
        return self.unit.stored(value) if self.unit and isinstance(value, int | float) else value


def _measure(name: str, unit: Unit | None, description: str, read: Callable[[Measures], Cell]) -> Column:
    return Column(name, unit, description, lambda analysis: read(analysis.measures) if analysis.measures else None)


def _size(field: str, unit: Unit) -> Column:
    power, suffix = {PX: (0, "px"), PX2: (0, "px2"), MM: (1, "mm"), MM2: (2, "mm2")}[unit]

    def read(analysis: "Analysis") -> Cell:
        pixels = getattr(analysis.measures, field) if analysis.measures else None
        scale = analysis.mm_per_px if power else 1
        return None if pixels is None or scale is None else pixels * scale**power

    return Column(f"{field}_{suffix}", unit, (LENGTHS | AREAS)[field], read)


def _yes_or_no(answer: bool | None) -> str | None:
    return None if answer is None else "yes" if answer else "no"


LENGTHS = {
    "disc_diameter": "The disc's vertical diameter.",
    "cup_diameter": "The cup's vertical diameter.",
    "disc_width": "The disc's horizontal diameter.",
    "cup_width": "The cup's horizontal diameter.",
    "rim_inferior": "The rim's width straight down.",
    "rim_superior": "The rim's width straight up.",
    "rim_nasal": "The rim's width toward the nose. It needs the eye.",
    "rim_temporal": "The rim's width toward the temple. It needs the eye.",
}
AREAS = {"disc_area": "The disc's area, the cup included.", "cup_area": "The cup's area."}

# Users' programs may go by position, so a new column goes last.
TABLE = (
    Column("status", None, "`ok`, `review`, `declined` or `error`.", attrgetter("status")),
    Column("reason", None, "Why, in sentences.", attrgetter("reason")),
    Column("eye", None, "`left`, `right` or `unknown`.", attrgetter("eye")),
    Column("vcdr", RATIO, "The headline reading, from the combined outlines or a correction.", attrgetter("vcdr")),
    Column("vcdr_low", RATIO, "The 90% interval's lower end.", lambda a: a.interval.low if a.interval else None),
    Column("vcdr_high", RATIO, "Its upper end.", lambda a: a.interval.high if a.interval else None),
    Column("vcdr_yolo", RATIO, "YOLOv8's own reading.", attrgetter("yolo.vcdr")),
    Column("vcdr_unet", RATIO, "The U-Net's own reading.", attrgetter("unet.vcdr")),
    *(_size(field, PX) for field in list(LENGTHS)[:2]),
    _measure("area_cdr", RATIO, "The cup's area over the disc's.", attrgetter("area_cdr")),
    _measure("disc_x_px", PX, "The disc's centre, from the left edge.", attrgetter("disc_x")),
    _measure("disc_y_px", PX, "The disc's centre, from the top edge.", attrgetter("disc_y")),
    Column("yolo_disc_confidence", RATIO, "YOLOv8's score for its disc.", attrgetter("yolo.disc_confidence")),
    Column("yolo_cup_confidence", RATIO, "YOLOv8's score for its cup.", attrgetter("yolo.cup_confidence")),
    _measure("hcdr", RATIO, "The cup's horizontal diameter over the disc's.", attrgetter("hcdr")),
    *(_size(field, PX) for field in list(LENGTHS)[2:]),
    *(_size(field, PX2) for field in AREAS),
    _measure(
        "isnt",
        None,
        "`yes` if the four rim widths fall in that order. Empty where they are too close to call.",
        lambda m: _yes_or_no(m.isnt),
    ),
    _measure(
        "thinnest_rim_ratio",
        RATIO,
        "The rim's least width, over the disc's diameter along the same line.",
        attrgetter("thinnest_rim_ratio"),
    ),
    _measure(
        "thinnest_rim_hour",
        HOUR,
        "Where that is on a clock face: 12 is up and 3 is right, in either eye. Empty if no one place stands out.",
        attrgetter("thinnest_rim_hour"),
    ),
    *(_size(field, MM) for field in LENGTHS),
    *(_size(field, MM2) for field in AREAS),
    Column("corrected", None, "`yes` if the outlines are the user's.", lambda a: "yes" if a.correction else None),
    Column("vcdr_model", RATIO, "The models' combined reading, corrected or not.", attrgetter("combined.vcdr")),
    Column("flags", None, "The reason as codes, joined by `;`.", lambda a: ";".join(f.code for f in a.flags) or None),
    Column("quality", RATIO, "From 0 to 1. Of two captures of one eye, take the higher.", attrgetter("quality")),
    _measure(
        "ddls",
        STAGE,
        "The Disc Damage Likelihood Scale, 1 to 10. Without a scale, it assumes a disc of 1.5 to 2 mm.",
        attrgetter("ddls"),
    ),
)
COLUMNS = tuple(column.name for column in TABLE)
TEXT_COLUMNS = tuple(column.name for column in TABLE if not column.unit)
