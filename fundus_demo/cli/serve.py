"""Start the page."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from fundus_demo.cli.options import add_model_options, positive
from fundus_demo.core.errors import FundusError, exit_on_error
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.ui.storage import UPLOAD_MEGABYTES

if TYPE_CHECKING:  # gradio takes seconds to import, which no other command should wait for
    import gradio as gr


def add_options(parser: argparse.ArgumentParser) -> None:
    add_page_options(parser)
    parser.add_argument(
        "--room",
        type=positive(float),
        default=UPLOAD_MEGABYTES,
        metavar="MB",
        help="the most that all visitors' uploads may take (default: %(default)s)",
    )
    add_model_options(parser)


def add_page_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--open", action="store_true", help="open it in a browser")
    parser.add_argument(
        "--auth",
        action="append",
        metavar="NAME:PASSWORD",
        help="ask for this login; repeat it, or give a file with one on each line (default: FUNDUS_DEMO_AUTH)",
    )


def logins(arguments: argparse.Namespace) -> list[tuple[str, str]] | None:
    pairs = []
    for given in arguments.auth or filter(None, [os.environ.get("FUNDUS_DEMO_AUTH")]):
        lines = Path(given).read_text(encoding="utf-8-sig") if Path(given).is_file() else given
        found = [line.strip().partition(":")[::2] for line in lines.splitlines() if line.strip()]
        if not found or not all(name and password for name, password in found):
            raise FundusError("--auth takes NAME:PASSWORD, or a file with one of those on each line.")
        pairs += found
    return pairs or None


def parse(argv: list[str]) -> argparse.Namespace:
    add_options(parser := argparse.ArgumentParser(description=__doc__))
    return parser.parse_args(argv)


@exit_on_error()
def page(arguments: argparse.Namespace) -> gr.Blocks:
    from fundus_demo.ui.page import visitors_page

    return visitors_page(Analyzer.from_pretrained(arguments.model, roi=arguments.roi), arguments.room)


@exit_on_error()
def launch(demo: gr.Blocks, arguments: argparse.Namespace) -> None:
    from fundus_demo.ui.server import serve

    serve(demo, arguments.room, logins(arguments), arguments.open)


def run(arguments: argparse.Namespace) -> None:
    logins(arguments)  # a slip is named before the wait
    launch(page(arguments), arguments)
