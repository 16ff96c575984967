"""Print the row of a photograph whose mask you have edited."""

import argparse
import sys
from pathlib import Path

from fundus_demo.cli.options import EYES, add_model_options, add_scale_option
from fundus_demo.core.photograph import Eye, Turn
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.study.edited_masks import read_correction
from fundus_demo.study.tables import RESULT_COLUMNS, csv_bytes


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("photograph", type=Path, metavar="PHOTO")
    add("mask", type=Path, metavar="MASK")
    add("--eye", choices=EYES, default="unknown", help="default: from the file or the picture")
    add_model_options(parser)
    add_scale_option(parser)


def open_exhibit(
    analyzer: Analyzer, photograph: Path, mask: Path | None, eye: Eye, mm_per_px: float | None, turn: Turn = 0
) -> Exhibit:
    case = Exhibit.open(analyzer, photograph, turn).told(eye, mm_per_px)
    return case.corrected(read_correction(mask, case.analysis)) if mask else case


def run(arguments: argparse.Namespace) -> None:
    analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi)
    case = open_exhibit(analyzer, arguments.photograph, arguments.mask, arguments.eye, arguments.mm_per_px)
    sys.stdout.buffer.write(csv_bytes(RESULT_COLUMNS, [{"file": case.name, **case.analysis.to_dict()}]))
