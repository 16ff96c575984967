"""Compare a results folder with graders' vCDRs: bias, limits of agreement, ICC, agreement at 0.7, and each grader."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from fundus_demo.cli.options import add_encoding_option, tell
from fundus_demo.core.errors import FundusError
from fundus_demo.files.sheets.reading import Sheet
from fundus_demo.study import exports
from fundus_demo.study.cohort.agreement import Report
from fundus_demo.study.cohort.calibration import MIN_PEOPLE, use_line
from fundus_demo.study.cohort.grades import take_grades
from fundus_demo.study.cohort.whole import Cohort
from fundus_demo.study.study import Study

TOO_FEW = f"A calibration takes uncorrected, graded photographs of {MIN_PEOPLE} people or more."


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR")
    add("graders", type=Path, metavar="SHEET", help="a CSV or Excel sheet with the columns file and vcdr")
    add("--columns", nargs="+", metavar="HEADING", help="those that hold grades (default: all that say vCDR)")
    add("--calibrate", action=argparse.BooleanOptionalAction, help="add or remove the column vcdr_calibrated")
    add_encoding_option(parser)


def run(arguments: argparse.Namespace) -> None:
    study = Study.open(arguments.folder)
    tell(take_grades(study, Sheet.read(arguments.graders, arguments.encoding), arguments.columns))
    before = Cohort(study)
    assert before.agreement
    wanted = bool(before.line) if arguments.calibrate is None else arguments.calibrate
    use_line(study, line := before.agreement.fitted_line() if wanted else None)
    tell(exports.bring_up_to_date(study))
    if wanted and not line:
        if arguments.calibrate:
            raise FundusError(TOO_FEW)
        tell([f"vcdr_calibrated was fitted to the earlier grades, and is removed. {TOO_FEW}"])
    agreement = Cohort(study).agreement
    assert agreement
    print(*_in_words(agreement.report, bool(line)), sep="\n")
    print(f"Wrote {study.folder / 'agreement.json'} and {study.folder / 'agreement.svg'}")


def _in_words(report: Report, calibrated: bool) -> Iterator[str]:
    large = report["at_0.7"]
    yield f"{report['n']} photographs, {report['corrected']} of them corrected: {_figures(report)}"
    shares = (f"{name} {_estimate(large, name, '.0%')}" for name in ("agreement", "sensitivity", "specificity"))
    yield f"At 0.7 or more: {', '.join(shares)}, kappa {_estimate(large, 'kappa', 'z.2f')}"
    if report["each_grader"]:
        yield "Mean absolute difference from the other graders' mean:"
    for name, each in report["each_grader"].items():
        grader, model = (each[side]["mean_absolute_difference"] for side in ("grader", "model"))
        yield f"  {name} {grader:.3f}, the model {model:.3f}: {_estimate(each, 'excess_error', '+z.3f')}"
    if left_out := ", ".join(f"{count} {why.replace('_', ' ')}" for why, count in report["left_out"].items()):
        yield f"Left out: {left_out}"
    if offer := report.get("calibration"):
        column = "It is the column vcdr_calibrated" if calibrated else "--calibrate adds it as a column"
        yield f"Calibrated to these graders, cross-validated: {_figures(offer['cross_validated'])}. {column}."


def _figures(figures: Report) -> str:
    limits = "limits of agreement {:+z.3f} to {:+z.3f}".format(*figures["limits"])
    return f"bias {_estimate(figures, 'bias', '+z.3f')}, {limits}, ICC {_estimate(figures, 'icc', 'z.3f')}"


def _estimate(figures: Report, name: str, form: str) -> str:
    value, (low, high) = figures[name], figures["intervals"][name]
    interval = "" if low is None else f" (95% interval {low:{form}} to {high:{form}})"
    return "undefined" if value is None else f"{value:{form}}{interval}"
