"""Outline the optic disc and cup, and measure the vertical cup-to-disc ratio. A research tool, not a diagnosis."""

import argparse
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

from fundus_demo.core.errors import FundusError, exit_on_error
from fundus_demo.core.photograph import is_positive
from fundus_demo.files.inputs import RESULTS
from fundus_demo.models.roi import RoiMode
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.release.sources import open_release
from fundus_demo.study.batch import Batch, summary
from fundus_demo.study.corrections import read_correction
from fundus_demo.study.job import Options
from fundus_demo.study.results import HEADER, as_cell, csv_line, stored_settings

SOME_FILES_FAILED = 3


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="SOURCE",
        default=os.environ.get("FUNDUS_DEMO_MODEL") or None,
        help="a release folder, or owner/name[@revision] on the Hub (default: FUNDUS_DEMO_MODEL, or else bundled)",
    )
    parser.add_argument("--roi", choices=get_args(RoiMode), default="detector", help="where the models look first")


def numbered_folders(name: str) -> Iterator[Path]:
    return (Path(name if number == 1 else f"{name}-{number}") for number in itertools.count(1))


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="fundus-demo", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], None], about: str) -> Callable[..., object]:
        own = commands.add_parser(name, help=about, description=about)
        own.set_defaults(command=run)
        add_model_options(own)
        if run is not _serve:
            own.add_argument("--mm-per-px", type=_positive(float), metavar="MM", help="the scale on the retina")
        return own.add_argument

    eyes = ("left", "right")
    add = command("analyze", _analyze, "measure files or folders into results.csv")
    add("paths", nargs="+", type=Path, metavar="PATH")
    add("--out", type=Path, metavar="DIR", help="default: results, or results-2 if another command has taken that")
    add("--masks", action="store_true", help="write full-size masks")
    add("--overlays", action="store_true", help="write a picture of the outlines")
    add("--eye", choices=eyes, default="unknown", help="of every photograph (default: from each file or picture)")
    add("--workers", type=_positive(int), metavar="N", help="processes (default: one per core, up to 16)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")

    add = command("measure", _measure, "print the row of a photograph whose mask you have edited")
    add("photograph", type=Path, metavar="PHOTO")
    add("mask", type=Path, metavar="MASK")
    add("--eye", choices=eyes, default="unknown", help="default: from the file or the picture")

    add = command("report", _report, "write a one-page PDF for one eye or both")
    add("photographs", nargs="+", type=Path, metavar="PHOTO")
    add("--out", type=Path, default=Path("report.pdf"), metavar="FILE", help="default: report.pdf")
    add("--eye", nargs="+", choices=(*eyes, "unknown"), help="one for each photograph")
    add("--mask", nargs="+", type=Path, metavar="MASK", help="edited masks, one for each photograph")

    add = command("serve", _serve, "start the page")
    add("--open", action="store_true", help="open it in a browser")

    parser.set_defaults(own_process=argv is None)
    arguments = parser.parse_args(argv)
    arguments.command(arguments)


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not is_positive(kind(text)):
            raise ValueError(text)
        return kind(text)

    return positive_number


def _analyze(arguments: argparse.Namespace) -> None:
    options = Options(arguments.roi, arguments.masks, arguments.overlays, arguments.eye, arguments.mm_per_px)
    batch = Batch(open_release(arguments.model), options, arguments.paths)
    out = arguments.out or next(
        folder
        for folder in numbered_folders("results")
        if not folder.exists() or stored_settings(folder) == batch.settings
    )
    statuses = batch.run(out, arguments.workers, arguments.scheduler, fork=arguments.own_process)
    print(f"{summary(statuses)}: {out / RESULTS}")
    if statuses["error"]:
        raise SystemExit(SOME_FILES_FAILED)


def _open_case(analyzer: Analyzer, photograph: Path, mask: Path | None, eye: str, mm_per_px: float | None) -> Exhibit:
    case = Exhibit.open(analyzer, photograph).told(eye, mm_per_px)
    return case.corrected(read_correction(mask, case.analysis)) if mask else case


def _measure(arguments: argparse.Namespace) -> None:
    analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi)
    case = _open_case(analyzer, arguments.photograph, arguments.mask, arguments.eye, arguments.mm_per_px)
    sys.stdout.buffer.write(csv_line(HEADER) + csv_line({"file": as_cell(case.name), **case.analysis.to_dict()}))


def _report(arguments: argparse.Namespace) -> None:
    from fundus_demo.present.report import write_report  # fpdf would slow every start

    count = len(arguments.photographs)
    masks, eyes = arguments.mask or [None] * count, arguments.eye or ["unknown"] * count
    if count > 2 or not count == len(masks) == len(eyes):
        raise FundusError("A report takes one or two photographs, and --eye and --mask take a value for each.")
    if arguments.out.exists():
        raise FundusError(f"{arguments.out} already exists, and is never overwritten; choose another --out.")
    analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi)
    given = zip(arguments.photographs, masks, eyes, strict=True)
    cases = [_open_case(analyzer, photograph, mask, eye, arguments.mm_per_px) for photograph, mask, eye in given]
    write_report(cases, analyzer.release, arguments.out)
    print(f"Wrote {arguments.out}")


def _serve(arguments: argparse.Namespace) -> None:
    from fundus_demo.ui.server import serve  # gradio takes seconds to import

    serve(Analyzer.from_pretrained(arguments.model, roi=arguments.roi), open_browser=arguments.open)
