"""Options that several commands share."""

import argparse
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

from fundus_demo.core.photograph import Turn, is_positive
from fundus_demo.models.roi import RoiMode

EYES = ("left", "right")
SOME_FILES_FAILED = 3
MAX_NOTES = 20


def tell(notes: list[str]) -> None:
    """On the error stream, so that a command's own output can be piped."""
    more = [f"... and {len(notes) - MAX_NOTES} more."] if len(notes) > MAX_NOTES else []
    for note in [*notes[:MAX_NOTES], *more]:
        print(note, file=sys.stderr)


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="SOURCE",
        default=os.environ.get("FUNDUS_DEMO_MODEL") or None,
        help="a release folder, or owner/name[@revision] on the Hub (default: FUNDUS_DEMO_MODEL, or else bundled)",
    )


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add_model_option(parser)
    parser.add_argument("--roi", choices=get_args(RoiMode), default="detector", help="where the models look first")


def add_encoding_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", help="of a CSV sheet that is not Unicode, such as cp1250, gbk or shift_jis")


def numbered_folders(name: str) -> Iterator[Path]:
    return (Path(name if number == 1 else f"{name}-{number}") for number in itertools.count(1))


def add_eye_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--eye", choices=EYES, default="unknown", help="default: from the file or the picture")


def add_scale_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mm-per-px", type=positive(float), metavar="MM", help="the scale on the retina")


def add_turn_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--turn", type=int, choices=get_args(Turn), default=0, help="degrees clockwise; 180 for an indirect camera"
    )


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not is_positive(kind(text)):
            raise ValueError(text)
        return kind(text)

    return positive_number
