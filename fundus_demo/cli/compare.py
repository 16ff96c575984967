"""Align photographs of one eye from several visits, say whether its cup has changed, and write a one-page PDF."""

import argparse
from datetime import date
from pathlib import Path
from typing import get_args

from fundus_demo.cli.measure import open_exhibit
from fundus_demo.cli.options import add_model_options
from fundus_demo.core.errors import FundusError
from fundus_demo.core.photograph import Turn
from fundus_demo.files.paths import refuse_to_overwrite
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present.visits import wording as series_wording
from fundus_demo.present.visits.series import Series, Shot, check_count, check_date

LEFT_OUT = "-"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("photographs", nargs="+", type=Path, metavar="PHOTO", help="earliest first, unless they have dates")
    add("--out", type=Path, default=Path("report.pdf"), metavar="FILE", help="default: report.pdf")
    add("--date", nargs="+", metavar="YYYY-MM-DD", help=f"one for each photograph, or {LEFT_OUT} for the file's own")
    add("--mask", nargs="+", metavar="MASK", help=f"an edited mask for each photograph, or {LEFT_OUT} for none")
    add("--turn", nargs="+", type=int, choices=get_args(Turn), metavar="DEGREES", help="clockwise, one for each")
    add("--person", metavar="NAME", help="a name or a number, for the report's heading")
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from fundus_demo.present.visits.report import write_series_report  # fpdf would slow every start

    paths, count = arguments.photographs, len(arguments.photographs)
    check_count(count)
    days = [typed_day(typed) for typed in arguments.date or [LEFT_OUT] * count]
    masks = [None if mask == LEFT_OUT else Path(mask) for mask in arguments.mask or [LEFT_OUT] * count]
    turns = arguments.turn or [0] * count
    if not count == len(days) == len(masks) == len(turns):
        raise FundusError("--date, --mask and --turn take a value for each photograph.")
    refuse_to_overwrite(arguments.out)
    analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi)
    # Each visit's folder may hold an OD.jpg.
    need_folders = len({path.name for path in paths}) < len(set(paths))

    def shot(path: Path, day: date | None, mask: Path | None, turn: Turn) -> Shot:
        case = open_exhibit(analyzer, path, mask, "unknown", None, turn)
        return Shot.of(str(path) if need_folders else case.name, day or case.date, case.pixels, case.analysis)

    series = Series.of(map(shot, paths, days, masks, turns, strict=True), analyzer.release.config.noise, ordered=True)
    write_series_report(series, analyzer.release, arguments.out, arguments.person)
    rows = [series_wording.HEADINGS, *(series_wording.row(series, step) for step in series.steps)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    lines = [*series_wording.headline(series), series_wording.trend(series), *series_wording.cautions(series)]
    print(*table, "", *filter(None, lines), f"Wrote {arguments.out}", sep="\n")


def typed_day(typed: str) -> date | None:
    try:
        return None if typed == LEFT_OUT else check_date(date.fromisoformat(typed))
    except ValueError:
        raise FundusError(f"{typed!r} is not a date; write the year first, as in 2021-03-25.") from None
