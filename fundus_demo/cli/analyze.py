"""Measure files or folders into results.csv."""

import argparse
from pathlib import Path

from fundus_demo.cli.options import EYES, add_model_options, add_scale_option, numbered_folders, positive
from fundus_demo.files.inputs import RESULTS, find_inputs
from fundus_demo.release.sources import open_release
from fundus_demo.study.batch import Batch
from fundus_demo.study.settings import Options, Settings
from fundus_demo.study.study import Study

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
    release = open_release(arguments.model).verify()
    batch = Batch(
        release, find_inputs(arguments.paths).photographs, processes=arguments.workers, scheduler=arguments.scheduler
    )
    out = arguments.out or next(
        folder
        for folder in numbered_folders("results")
        if not folder.exists() or Settings.stored_in(folder) == Settings.of(release, options, arguments.paths)
    )
    statuses = batch.run(Study.start(out, release, options, arguments.paths)).statuses
    print(f"{', '.join(f'{count} {status}' for status, count in statuses.most_common())}: {out / RESULTS}")
    if statuses["error"]:
        raise SystemExit(SOME_FILES_FAILED)
