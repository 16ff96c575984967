"""Outline the optic disc and cup, and measure the vertical cup-to-disc ratio. A research tool, not a diagnosis."""

import argparse
import itertools
import os
from pathlib import Path
from typing import get_args

from fundus_demo.analyzer import Analyzer, usable_cores
from fundus_demo.batch import Batch
from fundus_demo.errors import exit_on_error
from fundus_demo.inputs import RESULTS
from fundus_demo.roi import RoiMode

MAX_PHOTOGRAPHS_AT_ONCE = 16


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="SOURCE",
        default=os.environ.get("FUNDUS_DEMO_MODEL") or None,
        help="a release folder, or owner/name[@revision] on the Hub (default: FUNDUS_DEMO_MODEL, or else bundled)",
    )
    parser.add_argument("--roi", choices=get_args(RoiMode), default="detector", help="where the models look first")


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="fundus-demo", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    analyze = commands.add_parser("analyze", help="measure files or folders into results.csv")
    analyze.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    analyze.add_argument("--out", type=Path, metavar="DIR", help="default: results, or results-2 if that is taken")
    analyze.add_argument("--masks", action="store_true", help="write full-size masks")
    analyze.add_argument("--overlays", action="store_true", help="write a picture of the outlines")
    add_model_options(analyze)
    analyze.set_defaults(command=_analyze)

    serve = commands.add_parser("serve", help="start the page")
    serve.add_argument("--open", action="store_true", help="open it in a browser")
    add_model_options(serve)
    serve.set_defaults(command=_serve)

    arguments = parser.parse_args(argv)
    arguments.command(arguments)


def _analyze(arguments: argparse.Namespace) -> None:
    out = arguments.out or _unused_folder()
    analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi, threads=1)
    batch = Batch(analyzer, out, arguments.masks, arguments.overlays)
    statuses = batch.run(arguments.paths, min(usable_cores(), MAX_PHOTOGRAPHS_AT_ONCE))
    print(f"{', '.join(f'{count} {status}' for status, count in statuses.most_common())}: {out / RESULTS}")


def _unused_folder() -> Path:
    names = itertools.chain(["results"], (f"results-{number}" for number in itertools.count(2)))
    return next(folder for folder in map(Path, names) if not folder.exists())


def _serve(arguments: argparse.Namespace) -> None:
    from fundus_demo.ui.server import serve  # gradio takes seconds to import

    serve(Analyzer.from_pretrained(arguments.model, roi=arguments.roi), open_browser=arguments.open)
