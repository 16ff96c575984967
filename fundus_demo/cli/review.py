"""Open a results folder in the page, to accept, correct or reject its readings."""

import argparse
from pathlib import Path

from fundus_demo.cli.options import add_model_option
from fundus_demo.cli.serve import add_page_options, logins
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.study.study import Study


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="a results folder that analyze wrote")
    add("--photos", type=Path, nargs="+", metavar="PATH", help="where the photographs are now, if they have moved")
    add_page_options(parser)
    add_model_option(parser)


def run(arguments: argparse.Namespace) -> None:
    study, allowed = Study.open(arguments.folder), logins(arguments)
    if arguments.photos:
        print(f"Found {study.find_again(arguments.photos):,} of {study.tally()['all']:,} photographs.", flush=True)

    from fundus_demo.ui.server import review  # gradio takes seconds to import

    review(study, Analyzer.from_pretrained(arguments.model, roi=study.settings.options.roi), allowed, arguments.open)
