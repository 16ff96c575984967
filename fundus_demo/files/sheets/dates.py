"""Dates as people write them. 01/02/2024 is read only when its neighbours, or the user, settle the order."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import Literal, get_args

from fundus_demo.core.errors import FundusError
from fundus_demo.files.sheets.typed import is_blank, plain

DateOrder = Literal["dmy", "mdy", "ymd"]

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
TIME = re.compile(r"(?:[ t_]+|, *)\d\d?:\d\d.*|(?<=\d{8})[t_]?\d{4,6}z?$")
PARTS = re.compile(rf"\d+|{'|'.join(MONTHS)}")
YEAR_OR_MONTH = re.compile(r"(19|20)\d\d(-(0[1-9]|1[0-2]))?")
# What a cell that lost its format shows for the years 1982 to 2064. Other programs' counts of days are smaller.
EXCEL_DAYS, EXCEL_START = re.compile(r"[345]\d{4}([.,]\d+)?"), date(1899, 12, 30)
EARLIEST_YEAR = 1950


class Dates:
    """Reads the dates of one column, which are all written in one order unless they say otherwise themselves.

    Example:
        >>> Dates(["01/02/2024", "25/02/2024"]).iso("01/02/2024")
        '2024-02-01'
    """

    def __init__(self, column: Iterable[str], order: DateOrder | None = None) -> None:
        self._readings = {text: _readings(text) for text in set(column)}
        self._orders = {order} if order else set(get_args(DateOrder))
        if not order:
            for readings in filter(None, self._readings.values()):
                self._orders &= readings.keys()

    def iso(self, text: str) -> str | None:
        if is_blank(text):
            return None
        readings = self._readings[text]
        if not readings:
            raise FundusError(f"{text!r} is not a date; write it as 2024-01-31.")
        possible = sorted({day for order, day in readings.items() if order in (self._orders or readings)})
        if not possible:
            raise FundusError(f"{text!r} is not a date in the order that --dates gives.")
        if len(possible) == 1:
            return possible[0]
        fix = "give the order with --dates dmy, mdy or ymd" if self._orders else "the other dates are in mixed orders"
        raise FundusError(f"The date {text!r} could be {' or '.join(possible)}; {fix}.")


def _readings(text: str) -> dict[str, str]:
    """What the text means in each order in which it means anything. One that shows its own order fits them all."""
    text = TIME.sub("", plain(text))
    if YEAR_OR_MONTH.fullmatch(text):
        return dict.fromkeys(get_args(DateOrder), text)
    if EXCEL_DAYS.fullmatch(text):
        return dict.fromkeys(get_args(DateOrder), str(EXCEL_START + timedelta(int(text[:5]))))
    parts = PARTS.findall(text)
    readings = {order: day for order in get_args(DateOrder) if (day := _day(parts, order))}
    named_month = any(part in MONTHS for part in parts)
    if named_month and (year_last := readings.get("dmy") or readings.get("mdy")):
        readings |= {"dmy": year_last, "mdy": year_last}  # all that 21-Mar-25 leaves open is which is the year
    # Only a year that is written out shows where the year stands.
    if len(days := set(readings.values())) == 1 and (named_month or list(readings) == ["ymd"]):
        (day,) = days
        if any(part.startswith(day[:4]) for part in parts):
            return dict.fromkeys(get_args(DateOrder), day)
    return readings


def _day(parts: list[str], order: str) -> str | None:
    if len(parts) == 1 and len(run := parts[0]) in (6, 8):
        parts = [run[:-4], run[-4:-2], run[-2:]] if order == "ymd" else [run[:2], run[2:4], run[4:]]
    with suppress(ValueError):
        named = dict(zip(order, parts, strict=True))
        year, month = int(named["y"]), MONTHS.index(named["m"]) + 1 if named["m"] in MONTHS else int(named["m"])
        if len(named["y"]) == 2:
            year += 2000 if 2000 + year <= date.today().year + 1 else 1900
        if year >= EARLIEST_YEAR and len(named["d"]) <= 2:
            return date(year, month, int(named["d"])).isoformat()
    return None
