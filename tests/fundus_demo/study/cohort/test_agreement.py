import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from fundus_demo.cli import main
from fundus_demo.study.cohort.agreement import Figures
from fundus_demo.study.entries import Entry, Facts
from fundus_demo.study.store.rows import Outcome
from fundus_demo.study.store.settings import Options
from fundus_demo.study.study import Study

OURS = np.linspace(0.3, 0.7, 40).round(4)


@pytest.fixture
def graded(analyzer, tmp_path, monkeypatch):
    """Twenty people with two readings each, and one declined. It runs `agree` on the lines of a sheet."""
    monkeypatch.chdir(tmp_path)
    study = Study.start(Path("out"), analyzer.release, Options())
    with study.writing() as rows:
        for number, vcdr in enumerate([*OURS.tolist(), None]):
            entry = Entry(key=f"key{number}", vcdr=vcdr, vcdr_model=vcdr, status="ok" if vcdr else "declined")
            rows.put(f"site/{number}.jpg", b"", Facts(f"P{number // 2}"), Outcome(entry))

    def agree(lines, *options):
        Path("graders.csv").write_text("\n".join(lines))
        main(["agree", "out", "graders.csv", *options])
        return json.loads(Path("out/agreement.json").read_text())

    return agree


@pytest.mark.parametrize("seed", range(5))
def test_the_figures_are_those_of_an_analysis_of_variance(seed):
    random = np.random.default_rng(seed)
    both = random.uniform(0.2, 0.8, (count := 9, 1)) + random.normal([0.05, 0], 0.04, (count, 2))
    rows, columns = 2 * both.mean(1).var(ddof=1), count * both.mean(0).var(ddof=1)
    error = (((both - both.mean()) ** 2).sum() - rows * (count - 1) - columns) / (count - 1)
    figures, differences = Figures.of(*both.T), both[:, 0] - both[:, 1]
    assert figures.icc == pytest.approx((rows - error) / (rows + error + 2 * (columns - error) / count), abs=1e-4)
    limits = differences.mean() + np.array([-1.96, 1.96]) * differences.std(ddof=1)
    assert [figures.bias, *figures.limits] == pytest.approx([differences.mean(), *limits], abs=1e-4)


def test_what_cannot_be_compared_is_counted(graded):
    Study.open("out").decide("key0", verdict="rejected")
    lines = [f"{number};{vcdr + 0.05:.4f};{vcdr + 0.15:.4f};0.9".replace(".", ",") for number, vcdr in enumerate(OURS)]
    report = graded(["File;vCDR 1;vCDR 2;hCDR 1", *lines[:-1], "39;NA;", "40;50%", "stranger;0,5"])
    assert (report["n"], report["bias"], report["limits"]) == (38, -0.1, [-0.1, -0.1])
    assert report["left_out"] == {"rejected": 1, "declined": 1, "not_graded": 1, "not_in_the_study": 1}
    assert len(ElementTree.parse("out/agreement.svg").findall("{*}circle")) == 38
    assert "was -0.100" in Path("out/summary.html").read_text("utf-8")
    with pytest.raises(SystemExit, match=r"Line 3 .* '45' is not a vCDR"):
        graded(["file,vcdr", "1,0.4", "2,45"])
    with pytest.raises(SystemExit, match="Only 1 of"):
        graded(["file,vcdr", "1,0.4"])


def test_a_calibration_is_a_further_column_that_never_saw_the_persons_grades(graded, table):
    theirs = 0.2 + 0.9 * OURS
    theirs[:2] = 1  # a line that was fitted with this person would lean toward them
    lines = ["file,vcdr", *(f"{number}.jpg,{vcdr}" for number, vcdr in enumerate(theirs))]
    offered = graded(lines)["calibration"]
    assert "vcdr_calibrated" not in table("out/results.csv")["site/0.jpg"]
    graded(lines, "--calibrate")
    *rows, declined = table("out/results.csv").values()
    calibrated = np.array([float(row["vcdr_calibrated"]) for row in rows])
    assert [float(row["vcdr"]) for row in rows] == OURS.tolist() and declined["vcdr_calibrated"] == ""
    assert calibrated[:2] == pytest.approx(0.2 + 0.9 * OURS[:2], abs=1e-4)
    assert offered["cross_validated"]["bias"] == pytest.approx((calibrated - theirs).mean(), abs=1e-4)
    assert [offered["slope"], offered["intercept"]] == pytest.approx(np.polyfit(OURS, theirs, 1), abs=1e-4)
    graded(lines, "--no-calibrate")
    assert "vcdr_calibrated" not in table("out/results.csv")["site/0.jpg"]
    with pytest.raises(SystemExit, match="20 people"):
        graded(lines[:30], "--calibrate")
