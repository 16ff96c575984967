"""Measure outlines of your own: print one photograph's row, or take many into a results folder."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from fundus_demo.cli.options import (
    SOME_FILES_FAILED,
    add_eye_option,
    add_model_options,
    add_scale_option,
    add_turn_option,
    tell,
)
from fundus_demo.core.errors import FundusError
from fundus_demo.core.photograph import Eye, Turn
from fundus_demo.files.inputs import RESULTS
from fundus_demo.files.labels.classes import Classes, add_classes_option
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.study import exports
from fundus_demo.study.entries import Entry
from fundus_demo.study.exports.tables import results_table
from fundus_demo.study.store.decisions import Decision
from fundus_demo.study.study import Study


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("measured", type=Path, metavar="PHOTO|DIR", help="a photograph, or a results folder")
    add("masks", nargs="*", type=Path, metavar="MASK", help="files, folders or zips (default: DIR's edited masks)")
    add_classes_option(parser)
    add_eye_option(parser)
    add_scale_option(parser)
    add_turn_option(parser)
    add_model_options(parser)


def open_exhibit(
    analyzer: Analyzer,
    photograph: Path,
    mask: Path | list[Path] | None,
    eye: Eye,
    mm_per_px: float | None,
    turn: Turn = 0,
    classes: Classes = None,
) -> Exhibit:
    # The readers of labels would slow every start.
    from fundus_demo.files.labels.finding import find_label
    from fundus_demo.study.decided.edited_masks import correction_from

    exhibit = Exhibit.open(analyzer, photograph, turn)
    analysis, correction = exhibit.analysis.told(eye, mm_per_px), None
    if mask:
        label = find_label([mask] if isinstance(mask, Path) else mask, photograph.name, classes)
        if not (correction := correction_from(label, analysis)):
            tell([f"{label} is a model's own mask, unedited, so the reading is the models'."])
    return replace(exhibit, analysis=analysis.corrected(correction))


def run(arguments: argparse.Namespace) -> None:
    (_into_a_study if arguments.measured.is_dir() else _one_row)(arguments)


def _one_row(arguments: argparse.Namespace) -> None:
    if not arguments.masks:
        raise FundusError(f"Give a mask to measure on {arguments.measured}, or a results folder in its place.")
    analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi)
    given = arguments.masks, arguments.eye, arguments.mm_per_px, arguments.turn, arguments.classes
    exhibit = open_exhibit(analyzer, arguments.measured, *given)
    entry = Entry(name=exhibit.name, edited=Decision().edited(exhibit.analysis)).measured(exhibit.analysis)
    sys.stdout.buffer.write(results_table([Decision().judged(entry)]))


def _into_a_study(arguments: argparse.Namespace) -> None:
    from fundus_demo.study.decided.edited_masks import take_labels  # as above

    if (arguments.eye, arguments.mm_per_px, arguments.turn) != ("unknown", None, 0):
        raise FundusError("--eye, --mm-per-px and --turn are for one photograph; a results folder knows its own.")
    study = Study.open(arguments.measured)
    taken = take_labels(study, arguments.masks, arguments.classes)
    tell([*taken.problems, *exports.bring_up_to_date(study)])
    counts = f"{taken.corrected} corrected, {taken.unedited} unchanged, {len(taken.problems)} not taken"
    print(f"{counts}: {study.folder / RESULTS}")
    if taken.problems:
        raise SystemExit(SOME_FILES_FAILED)
