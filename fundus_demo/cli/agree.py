"""Compare a results folder with graders' vCDRs: bias, limits of agreement, ICC and a Bland-Altman plot."""

import argparse
import json
from pathlib import Path
from typing import Any

from fundus_demo.cli.options import tell
from fundus_demo.core.errors import FundusError
from fundus_demo.present import plots
from fundus_demo.study import exports
from fundus_demo.study.cohort.agreement import Agreement
from fundus_demo.study.cohort.calibration import MIN_PEOPLE, use_line
from fundus_demo.study.entries import EVERYTHING
from fundus_demo.study.exports.tables import CALIBRATED
from fundus_demo.study.study import Study

FIGURES, PLOT = "agreement.json", "agreement.svg"


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("graders", type=Path, metavar="SHEET", help="a CSV or Excel sheet with the columns file and vcdr")
    add("--calibrate", action=argparse.BooleanOptionalAction, help=f"add or remove the column {CALIBRATED}")


def run(arguments: argparse.Namespace) -> None:
    study = Study.open(arguments.folder)
    agreement = Agreement.of(study.entries(EVERYTHING), arguments.graders)
    report = agreement.report()
    if arguments.calibrate:
        if not (calibration := agreement.calibration()):
            raise FundusError(f"A calibration takes uncorrected, graded photographs of {MIN_PEOPLE} people or more.")
        use_line(study, calibration)
    elif arguments.calibrate is False:
        use_line(study, None)
    study.database.note("agreement", json.dumps(report))
    tell(exports.write_or_beside(study, FIGURES, json.dumps(report, indent=2).encode() + b"\n"))
    plot = plots.bland_altman(agreement.ours, agreement.theirs, report["bias"], report["limits"])
    tell(exports.write_or_beside(study, PLOT, plot.encode()))
    tell(exports.bring_up_to_date(study))

    print(f"{report['n']} photographs, {report['corrected']} of them corrected: {_in_words(report)}")
    if left_out := ", ".join(f"{count} {why.replace('_', ' ')}" for why, count in agreement.left_out.items()):
        print(f"Left out: {left_out}")
    if offer := report.get("calibration"):
        column = f"It is the column {CALIBRATED}" if arguments.calibrate else "--calibrate adds it as a column"
        print(f"Calibrated to these graders, cross-validated: {_in_words(offer['cross_validated'])}. {column}.")
    print(f"Wrote {study.folder / FIGURES} and {study.folder / PLOT}")


def _in_words(figures: dict[str, Any]) -> str:
    icc = "undefined" if figures["icc"] is None else f"{figures['icc']:.3f}"
    low, high = figures["limits"]
    return f"bias {figures['bias']:+.3f}, limits of agreement {low:+.3f} to {high:+.3f}, ICC {icc}"
