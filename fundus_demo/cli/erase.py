"""Erase people from a results folder for good: their rows, outlines, decisions, grades, masks and overlays."""

import argparse
from pathlib import Path

from fundus_demo.cli.options import tell
from fundus_demo.study import exports
from fundus_demo.study.exports.folder import PASSED_OVER
from fundus_demo.study.study import Study


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("people", nargs="+", metavar="PERSON", help="as the column `person` has it, or had it")


def run(arguments: argparse.Namespace) -> None:
    study = Study.open(arguments.folder)
    count = study.erase(arguments.people)
    study.outputs.remove([PASSED_OVER])  # it may name their files
    tell(exports.bring_up_to_date(study))
    print(f"Erased {count} of the photographs from {study.folder}. Their files are untouched.")
    print("Take them off your sheet too, or the next `analyze` measures them afresh.")
