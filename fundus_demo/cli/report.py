"""Write a one-page PDF for one eye or both."""

import argparse
from dataclasses import replace
from pathlib import Path

from fundus_demo.cli.compare import typed_day
from fundus_demo.cli.measure import open_exhibit
from fundus_demo.cli.options import EYES, add_model_options, add_scale_option, add_turn_option
from fundus_demo.core.errors import FundusError
from fundus_demo.files.labels.classes import add_classes_option
from fundus_demo.files.paths import refuse_to_overwrite
from fundus_demo.pipeline.analyzer import Analyzer


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("photographs", nargs="+", type=Path, metavar="PHOTO")
    add("--out", type=Path, default=Path("report.pdf"), metavar="FILE", help="default: report.pdf")
    add("--eye", nargs="+", choices=(*EYES, "unknown"), help="one for each photograph")
    add("--mask", nargs="+", type=Path, metavar="MASK", help="edited masks or labels, one for each photograph")
    add("--person", metavar="NAME", help="a name or a number, for the report's heading")
    add("--date", metavar="YYYY-MM-DD", help="when they were taken (default: each file's own date)")
    add_classes_option(parser)
    add_model_options(parser)
    add_scale_option(parser)
    add_turn_option(parser)


def run(arguments: argparse.Namespace) -> None:
    from fundus_demo.present.report import write_report  # fpdf would slow every start

    count = len(arguments.photographs)
    masks, eyes = arguments.mask or [None] * count, arguments.eye or ["unknown"] * count
    if count > 2 or not count == len(masks) == len(eyes):
        raise FundusError("A report takes one or two photographs, and --eye and --mask take a value for each.")
    refuse_to_overwrite(arguments.out)
    day = typed_day(arguments.date) if arguments.date else None
    analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi)
    cases = [
        open_exhibit(analyzer, photograph, mask, eye, arguments.mm_per_px, arguments.turn, arguments.classes)
        for photograph, mask, eye in zip(arguments.photographs, masks, eyes, strict=True)
    ]
    cases = [replace(case, person=arguments.person, date=str(day) if day else case.date) for case in cases]
    write_report(cases, analyzer.release, arguments.out)
    print(f"Wrote {arguments.out}")
