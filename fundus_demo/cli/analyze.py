"""Measure files, folders or a sheet of files into a results folder."""

import argparse
from pathlib import Path
from typing import get_args

from fundus_demo.cli.options import (
    SOME_FILES_FAILED,
    add_encoding_option,
    add_eye_option,
    add_model_options,
    add_scale_option,
    add_turn_option,
    numbered_folders,
    positive,
    tell,
)
from fundus_demo.files.inputs import RESULTS, PassedOver
from fundus_demo.files.sheets.dates import DateOrder
from fundus_demo.files.sheets.writing import csv_bytes
from fundus_demo.release.sources import open_release
from fundus_demo.study import exports
from fundus_demo.study.batch.manifest import read_manifest
from fundus_demo.study.batch.run import Batch, Done, OtherPhotographs
from fundus_demo.study.decided import carry_over
from fundus_demo.study.exports.folder import PASSED_OVER
from fundus_demo.study.store.settings import Options, Settings
from fundus_demo.study.study import Study


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="photographs, folders, zips, or a CSV or Excel sheet")
    add("--out", type=Path, metavar="DIR", help="default: results, or results-2 if another command has taken that")
    add("--masks", action="store_true", help="write full-size masks")
    add("--overlays", action="store_true", help="write a picture of the outlines")
    add("--names", metavar="PATTERN", help="what the files' names say, such as '{person}_{eye}_{date}*'")
    add("--dates", choices=get_args(DateOrder), help="the order of day, month and year, if the dates leave it open")
    add_encoding_option(parser)
    add("--decisions-from", type=Path, metavar="DIR", help="take over what people decided in another results folder")
    add("--replace", action="store_true", help="let a different picture of the same name replace a result")
    add("--workers", type=positive(int), metavar="N", help="processes (default: one per core, up to 16)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add_eye_option(parser)
    add_scale_option(parser)
    add_turn_option(parser)
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    release = open_release(arguments.model).verify()
    manifest = read_manifest(arguments.paths, arguments.names, arguments.dates, arguments.encoding)
    earlier = arguments.decisions_from and Study.open(arguments.decisions_from)
    tell(manifest.notes)
    how = arguments.replace, arguments.workers, arguments.scheduler
    batch = Batch(release, manifest.files, manifest.facts, *how, manifest.sheet)
    study, done = _run_in_its_folder(batch, earlier, arguments)
    tell([*done.notes, *_list_passed_over(study, manifest.passed_over)])
    tell(carry_over.account(study, earlier) if earlier else [])
    counts = [f"{count} {status}" for status, count in done.statuses.most_common()]
    print(f"{', '.join(counts)}: {study.folder / RESULTS}")
    if done.statuses["error"]:
        raise SystemExit(SOME_FILES_FAILED)


def _run_in_its_folder(batch: Batch, earlier: Study | None, arguments: argparse.Namespace) -> tuple[Study, Done]:
    """Without --out, that is the first one that is free, or that this command made from these photographs."""
    options = Options(**{name: getattr(arguments, name) for name in vars(Options())})
    wanted, folders = Settings.of(batch.release, options, arguments.paths), numbered_folders("results")
    while True:
        out = arguments.out or next(each for each in folders if not each.exists() or wanted.is_stored_in(each))
        study = Study.start(out, batch.release, options, arguments.paths)
        if earlier:
            carry_over.take_decisions(study, earlier, batch.files)
        try:
            return study, batch.run(study)
        except OtherPhotographs:
            if arguments.out:
                raise
            tell([f"{out} holds the results of other photographs with these names, and is left as it is."])


def _list_passed_over(study: Study, passed_over: list[PassedOver]) -> list[str]:
    table = csv_bytes(("file", "reason"), passed_over) if passed_over else None
    notes = [
        f"{len(passed_over)} passed over, such as {name}: {study.folder / PASSED_OVER}" for name, _ in passed_over[:1]
    ]
    return notes + exports.write_or_beside(study, PASSED_OVER, table)
