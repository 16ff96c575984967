"""Start the page."""

import argparse

from fundus_demo.cli.options import add_model_options, positive
from fundus_demo.pipeline.analyzer import Analyzer

UPLOAD_MEGABYTES = 4000


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--open", action="store_true", help="open it in a browser")
    add(
        "--room",
        type=positive(float),
        default=UPLOAD_MEGABYTES,
        metavar="MB",
        help="the most that all visitors' uploads may take (default: %(default)s)",
    )
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from fundus_demo.ui.server import serve  # gradio takes seconds to import

    serve(Analyzer.from_pretrained(arguments.model, roi=arguments.roi), arguments.room, arguments.open)
