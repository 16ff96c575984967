import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from fundus_demo.cli import main
from fundus_demo.study.cohort.agreement import figures
from fundus_demo.study.entries import Facts
from fundus_demo.study.study import Study

OURS = np.linspace(0.3, 0.7, 40).round(4)


@pytest.fixture
def graded(made_up):
    """Twenty people with two readings each, and one declined. It runs `agree` on the lines of a sheet."""
    cells = [{"vcdr": vcdr, "vcdr_low": vcdr - 0.03, "vcdr_high": vcdr + 0.05} for vcdr in OURS.tolist()] + [{}]
    made_up({f"site/{n}.jpg": (Facts(f"P{n // 2}", ("left", "right")[n % 2]), each) for n, each in enumerate(cells)})

    def agree(lines, *options):
        Path("graders.csv").write_text("\n".join(lines))
        main(["agree", "out", "graders.csv", *options])
        return json.loads(Path("out/agreement.json").read_text())

    return agree


def sheet(headings, *columns):
    return [f"file,{headings}", *(",".join(map(str, row)) for row in zip(range(40), *columns, strict=True))]


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_are_those_of_an_analysis_of_variance(seed):
    random = np.random.default_rng(seed)
    both = random.uniform(0.2, 0.8, (count := 9, 1)) + random.normal([0.05, 0], 0.04, (count, 2))
    rows, columns = 2 * both.mean(1).var(ddof=1), count * both.mean(0).var(ddof=1)
    error = (((both - both.mean()) ** 2).sum() - rows * (count - 1) - columns) / (count - 1)
    found, differences = figures(*both.T, np.arange(count)), both[:, 0] - both[:, 1]
    assert found["icc"] == pytest.approx((rows - error) / (rows + error + 2 * (columns - error) / count), abs=1e-4)
    limits = differences.mean() + np.array([-1.96, 1.96]) * differences.std(ddof=1)
    assert [found["bias"], *found["limits"]] == pytest.approx([differences.mean(), *limits], abs=1e-4)
    students = differences.mean() + np.array([-2.306, 2.306]) * differences.std(ddof=1) / 3
    assert found["intervals"]["bias"] == pytest.approx(students, abs=1e-4)


def test_the_intervals_cover_the_truth_though_a_persons_eyes_are_alike():
    random, people, covered = np.random.default_rng(0), np.arange(120) // 2, []
    truth = {"bias": 0.02, "lower_limit": 0.02 - 1.96 * 0.05, "icc": 0.01 / (0.01 + (0.05**2 + 0.02**2) / 2)}
    for _ in range(200):
        errors = random.normal(0, 0.04, 60)[people] + random.normal(0.02, 0.03, 120)
        cups = random.normal(0.5, 0.1, 60)[people] + random.normal(0, 0.025, 120)  # the two share half of the error
        intervals = figures(cups + errors / 2, cups - errors / 2, people)["intervals"]
        covered.append([intervals[name][0] <= value <= intervals[name][1] for name, value in truth.items()])
    assert np.mean(covered, 0) == pytest.approx(0.95, abs=0.04)


def test_agreement_at_0_7():
    ours, theirs = np.repeat([[0.7, 0.8], [0.75, 0.5], [0.69, 0.7], [0.3, 0.4]], [20, 5, 10, 15], 0).T
    found = figures(ours, theirs, np.arange(50))["at_0.7"]
    assert [found[name] for name in ("both", "only_ours", "only_theirs", "neither")] == [20, 5, 10, 15]
    assert [found[name] for name in ("agreement", "sensitivity", "specificity", "kappa")] == [0.7, 0.6667, 0.75, 0.4]
    assert found["intervals"]["sensitivity"] == pytest.approx([0.4878, 0.8077], abs=1e-4)  # Wilson's, for 20 of 30
    assert found["intervals"]["kappa"] == pytest.approx([0.15, 0.65], abs=0.03)
    never = figures(ours[-15:], theirs[-15:], np.arange(15))["at_0.7"]
    assert (never["sensitivity"], never["kappa"], never["specificity"]) == (None, None, 1)


def test_what_cannot_be_compared_is_counted(graded, summary):
    Study.open("out").decide("site/0.jpg", verdict="rejected")
    lines = [f"{number};{vcdr + 0.05:.4f};{vcdr + 0.15:.4f};0.9".replace(".", ",") for number, vcdr in enumerate(OURS)]
    report = graded(["File;vCDR 1;vCDR 2;hCDR 1", *lines[:-1], "39;NA;", "40;50%", "stranger;0,5", "siteB/5.jpg;0,9"])
    assert (report["n"], report["bias"], report["limits"]) == (38, -0.1, [-0.1, -0.1])
    assert report["left_out"] == {"rejected": 1, "declined": 1, "not_graded": 1, "not_in_the_study": 2}
    assert len(ElementTree.parse("out/agreement.svg").findall("{*}circle")) == 38
    assert "ours less theirs</td><td>-0.100" in summary()
    for cell, cause in (("45", r"Line 3 .* '45' is not a vCDR"), ("#REF!", "Line 3 .* vcdr is #REF!"), ("", "Only 1")):
        with pytest.raises(SystemExit, match=cause):
            graded(["file,vcdr", "1,0.4", f"2,{cell}"])


def test_the_figures_follow_the_review(graded):
    graded(sheet("vcdr", [0.9, *OURS[1:]]))
    Study.open("out").decide("site/0.jpg", verdict="rejected")
    main(["export", "out"])
    report = json.loads(Path("out/agreement.json").read_text())
    assert (report["n"], report["bias"], report["left_out"]) == (39, 0, {"rejected": 1})


@pytest.mark.parametrize(
    "headings",
    [
        "vcdr,vcdr_2",
        "vcdr,vcdr.1",
        "vcdr,vcdr",
        "vcdr_AB,vcdr_CD",
        "expert1_cdr,Ann's C/D ratio",
        "VCDR (Li),Li vCDR 2",
    ],
)
def test_every_graders_column_is_used_and_no_other(graded, headings, capsys):
    report = graded(sheet(f"{headings},hcdr,cdr_area,cdr note", OURS + 0.02, OURS + 0.1, *[[0.9] * 40] * 3))
    assert (report["bias"], len(report["graders"])) == (-0.06, 2)
    assert "Not taken for a grader's vCDR: hcdr, cdr_area, cdr note" in capsys.readouterr().err


@pytest.mark.parametrize("heading", ["vcdr", "vcdr_mean"])
def test_the_mean_of_the_graders_is_no_further_grader(graded, heading):
    lines = sheet(f"{heading},vcdr_1,vcdr_2", (OURS + 0.06).round(2), OURS + 0.02, OURS + 0.1)
    assert graded(lines)["graders"] == ["vcdr_1", "vcdr_2"]
    assert graded(lines, "--columns", "vcdr_2")["bias"] == -0.1


@pytest.mark.parametrize("shape", ["wide", "long"])
def test_each_grader_stands_against_the_rest_beside_the_model(graded, shape, capsys):
    grades = {"vcdr_a": OURS + 0.03, "vcdr_b": OURS + 0.05, "vcdr_c": OURS - 0.07}
    long = [f"{number},{name},{vcdr}" for name, column in grades.items() for number, vcdr in enumerate(column)]
    report = graded(["file,Grader,vcdr", *long] if shape == "long" else sheet(",".join(grades), *grades.values()))
    found = {
        name: [each["grader"]["bias"], each["model"]["bias"], each["excess_error"]]
        for name, each in report["each_grader"].items()
    }
    assert found == {"vcdr_a": [0.04, 0.01, -0.03], "vcdr_b": [0.07, 0.02, -0.05], "vcdr_c": [-0.11, -0.04, -0.07]}
    assert "vcdr_c 0.110, the model 0.040" in capsys.readouterr().out


def test_a_calibration_is_a_further_column_that_never_saw_the_persons_grades(graded, table):
    theirs = 0.2 + 0.9 * OURS
    theirs[:2] = 1  # a line that was fitted with this person would lean toward them
    offered = graded(lines := sheet("vcdr", theirs))["calibration"]
    assert "vcdr_calibrated" not in table("out/results.csv")["site/0.jpg"]
    graded(lines, "--calibrate")
    *rows, declined = table("out/results.csv").values()
    calibrated = np.array([float(row["vcdr_calibrated"]) for row in rows])
    assert [float(row["vcdr"]) for row in rows] == OURS.tolist() and declined["vcdr_calibrated"] == ""
    assert calibrated[:2] == pytest.approx(0.2 + 0.9 * OURS[:2], abs=1e-4)
    assert offered["cross_validated"]["bias"] == pytest.approx((calibrated - theirs).mean(), abs=1e-4)
    assert [offered["slope"], offered["intercept"]] == pytest.approx(np.polyfit(OURS, theirs, 1), abs=1e-4)
    first = table("out/people.csv", lambda row: row["person"])["P0"]
    assert float(first["vcdr_calibrated_worse"]) == calibrated[1]
    graded(lines, "--no-calibrate")
    assert "vcdr_calibrated" not in table("out/results.csv")["site/0.jpg"]
    with pytest.raises(SystemExit, match="20 people"):
        graded(lines[:30], "--calibrate")


def test_a_calibrated_reading_has_its_own_interval(graded, table, summary):
    theirs = OURS + 0.15 + np.random.default_rng(0).normal(0, 0.06, 40)
    graded(sheet("vcdr", theirs), "--calibrate")
    *rows, _ = table("out/results.csv").values()
    low, value, high = np.array(
        [[row[f"vcdr_calibrated{end}"] for row in rows] for end in ("_low", "", "_high")], float
    )
    assert (low < value).all() and (value < high).all()
    assert (abs(theirs - value) <= high - value + 1e-4).sum() == 37, "the fewest that promise 90% of a new 41st"
    assert "calibrated to the study's graders by least squares, on 40 photographs" in summary()


def test_new_grades_renew_the_calibration_or_remove_it(graded, table, capsys, summary):
    graded(sheet("vcdr", OURS + 0.1), "--calibrate")
    graded(lines := sheet("vcdr", OURS - 0.1))
    assert table("out/results.csv")["site/0.jpg"]["vcdr_calibrated"] == "0.2"
    graded(lines[:10])
    assert "vcdr_calibrated" not in table("out/results.csv")["site/0.jpg"]
    assert "is removed" in capsys.readouterr().err and "were not calibrated" in summary()
