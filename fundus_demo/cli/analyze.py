"""Measure files or folders into results.csv."""

import argparse
from pathlib import Path

from fundus_demo.cli.options import EYES, add_model_options, add_scale_option, numbered_folders, positive
from fundus_demo.files.inputs import RESULTS
from fundus_demo.release.sources import open_release
from fundus_demo.study.batch import Batch, summary
from fundus_demo.study.job import Options
from fundus_demo.study.results import stored_settings

SOME_FILES_FAILED = 3


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH")
    add("--out", type=Path, metavar="DIR", help="default: results, or results-2 if another command has taken that")
    add("--masks", action="store_true", help="write full-size masks")
    add("--overlays", action="store_true", help="write a picture of the outlines")
    add("--eye", choices=EYES, default="unknown", help="of every photograph (default: from each file or picture)")
    add("--workers", type=positive(int), metavar="N", help="processes (default: one per core, up to 16)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_model_options(parser)
    add_scale_option(parser)


def run(arguments: argparse.Namespace) -> None:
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
