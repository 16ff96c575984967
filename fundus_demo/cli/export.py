"""Bring a results folder's tables, summary and pictures up to date, or zip its corrections to train on."""

import argparse
from pathlib import Path

from fundus_demo.cli.options import tell
from fundus_demo.files.inputs import RESULTS
from fundus_demo.files.paths import refuse_to_overwrite
from fundus_demo.study import exports
from fundus_demo.study.cohort.whole import group_by
from fundus_demo.study.decided.corrections import write_corrections
from fundus_demo.study.study import Study


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("--corrections", type=Path, metavar="ZIP", help="write the corrected photographs and masks here")
    add("--photos", type=Path, nargs="+", metavar="FOLDER", help="where the photographs are, if they have moved")
    add("--by", nargs="*", metavar="COLUMN", help="group the percentiles by these, such as sex, age or age:50,60,70")


def run(arguments: argparse.Namespace) -> None:
    study = Study.open(arguments.folder)
    if arguments.corrections:
        refuse_to_overwrite(arguments.corrections, "--corrections")
    if arguments.photos:
        tell([f"Found {study.find_again(arguments.photos)} of the study's photographs."])
    if arguments.by is not None:
        group_by(study, arguments.by)
    tell(exports.bring_up_to_date(study))
    if arguments.corrections:
        write_corrections(study, arguments.corrections)
    print(f"Wrote {arguments.corrections or study.folder / RESULTS}")
