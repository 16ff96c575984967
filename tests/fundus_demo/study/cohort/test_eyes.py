"""eyes.csv and the summary."""

import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from fundus_demo.cli import main
from fundus_demo.files.sheets.writing import codes_from
from fundus_demo.present.visits import wording
from fundus_demo.study import exports
from fundus_demo.study.cohort import comparisons
from fundus_demo.study.cohort.comparisons import series_of
from fundus_demo.study.cohort.eyes import visits_of
from fundus_demo.study.entries import Entry, Facts
from fundus_demo.study.study import Study


def sitting(row):
    return row["person"], row["eye"], row["date"][:4]


@pytest.fixture
def cohort(analyze, photo):
    """Ada has both eyes and two visits. Bob's second visit shows another eye, and his right eye was declined."""
    photo("l1.png"), photo("l2.png", 1), photo("later.png", 2), photo("r.png", change=np.fliplr)
    photo("bob.png", 3), photo("other.png", 4, np.fliplr), photo("dark.png", change=lambda pixels: pixels * 0)
    Path("cohort.csv").write_text(
        "file,person,eye,date,site\n"
        "later.png,<Ada>,L,2026-01-01,x\nl1.png,<Ada>,L,2021-01-01,x\nl2.png,<ada>,L,2021-01-01,x\n"
        "r.png,<Ada>,R,2021-01-01,x\nbob.png,Bob,L,2021-01-01,y\nother.png,Bob,L,2026-01-01,y\n"
        "dark.png,Bob,R,2021-01-01,y\n"
    )
    analyze("cohort.csv", "--out", "out")
    return Study.open("out")


def decide(study, name, **changes):
    study.decide(next(entry.key for entry in study.entries() if entry.name == name), **changes)
    main(["export", "out"])


def test_a_row_for_each_person_eye_and_visit(cohort, table):
    eyes, photographs = table("out/eyes.csv", sitting), table("out/results.csv")
    assert list(eyes) == [
        *(("<Ada>", "left", "2021"), ("<Ada>", "left", "2026"), ("<Ada>", "right", "2021")),
        *(("Bob", "left", "2021"), ("Bob", "left", "2026"), ("Bob", "right", "2021")),
    ]
    first, later, right, bob, mixed, declined = eyes.values()
    best = max(("l1.png", "l2.png"), key=lambda name: float(photographs[name]["quality"]))
    assert (first["file"], first["captures"], first["vcdr"], first["site"]) == (
        best,
        "2",
        photographs[best]["vcdr"],
        "x",
    )
    assert float(first["asymmetry"]) == pytest.approx(float(first["vcdr"]) - float(right["vcdr"]))
    assert (first["change"], first["checks"], later["asymmetry"], later["changed"]) == ("", "", "", "no")
    assert float(later["change"]) == pytest.approx(float(later["vcdr"]) - float(first["vcdr"]), abs=0.005)
    assert (first["baseline"], later["baseline"], later["verdict"], later["trend"]) == (best, best, "no_change", "")
    assert [capture.name for capture in visits_of(cohort, 1)][::2] == [best, "later.png"]
    assert (mixed["checks"], mixed["change"], mixed["changed"]) == ("mix_up", "", "")
    assert (declined["status"], declined["vcdr"], bob["asymmetry"]) == ("declined", "", "")


def test_decisions_choose_the_capture_and_move_the_change(cohort, table, drawn):
    def first():
        return table("out/eyes.csv", sitting)["<Ada>", "left", "2021"]

    worse = ({"l1.png", "l2.png"} - {better := first()["file"]}).pop()
    decide(cohort, worse, verdict="accepted")
    assert first()["file"] == worse
    decide(cohort, worse, verdict="rejected")
    decide(cohort, better, outlines=drawn(0.1))
    decide(cohort, "later.png", outlines=drawn(0.9))
    eyes = table("out/eyes.csv", sitting)
    assert (first()["file"], first()["vcdr"], first()["decision"]) == (better, "0.1", "corrected")
    assert float(eyes["<Ada>", "left", "2026"]["change"]) == pytest.approx(0.8, abs=0.01)
    assert eyes["<Ada>", "left", "2026"]["changed"] == "yes"
    assert float(eyes["<Ada>", "right", "2021"]["asymmetry"]) == -float(first()["asymmetry"]) > 0
    decide(cohort, better, verdict="rejected")
    assert (first()["vcdr"], first()["decision"], first()["captures"]) == ("", "rejected", "2")
    assert table("out/eyes.csv", sitting)["<Ada>", "left", "2026"]["change"] == ""


def test_the_table_and_the_review_screen_tell_one_story_and_name_all_that_is_left_out(analyze, photo, table):
    dates = {"stray1": 2018, "stray2": 2019, "a": 2020, "b": 2021, "stray3": 2021, "c": 2024, "bad": 2025, "lost": ""}
    for number, name in enumerate(dates):
        photo(f"{name}.png", number, **{"change": np.flipud} if "stray" in name else {})
    dates["d"] = 2023
    photo("d.png", 9)
    Path("c.csv").write_text("\n".join(["file,person,eye,date", *(f"{n}.png,1,L,{at}" for n, at in dates.items())]))
    analyze("c.csv", "--out", "out")
    study = Study.open("out")
    decide(study, "stray3.png", verdict="accepted")
    decide(study, "bad.png", verdict="rejected")

    rows = list(table("out/eyes.csv", sitting).values())
    assert [(row["file"][:-4], row["checks"], row["verdict"]) for row in rows] == [
        *(("lost", "undated", ""), ("stray1", "mix_up", ""), ("stray2", "mix_up", ""), ("a", "", "")),
        *(("b", "captures_differ", "no_change"), ("d", "", "no_change"), ("c", "", "no_change"), ("bad", "", "")),
    ]
    series = series_of(study, visits_of(study, 1))
    assert [step.shot.name for step in (series.baseline, *series.followed)] == ["a.png", "b.png", "d.png", "c.png"]
    stored = [float(rows[-2][name]) for name in ("trend", "trend_low", "trend_high")]
    assert stored == pytest.approx(series.latest.finding.trend, abs=1e-4) and stored[1] < 0 < stored[2]
    left_out = re.findall(r"(\w+)\.png: Left out", " ".join(wording.cautions(series)))
    assert left_out == ["stray1", "stray2", "stray3", "lost", "bad"]


def test_captures_of_two_eyes_and_one_picture_used_twice_are_flagged(analyze, photo, table):
    photo("in/1_L_a.png"), photo("in/1_L_b.png", change=np.fliplr), photo("in/2_L_a.png", 1), photo("in/2_R_a.png", 1)
    analyze("in", "--names", "{person}_{eye}_*")
    rows = table("results/eyes.csv", sitting).values()
    assert [codes_from(row["checks"]) for row in rows] == [
        ["undated_captures", "captures_differ"],
        *[["same_picture"]] * 2,
    ]
    assert not any(row["asymmetry"] for row in rows)


@pytest.mark.parametrize(
    ("visits", "order"),
    [
        ([(None, "V10"), (None, "V2"), (None, "V1")], [2, 1, 0]),
        ([(None, "month_12_arm_1"), (None, "month_1.5_arm_1")], [1, 0]),
        ([(None, "day -1"), (None, "day -14"), (None, "day 0")], [1, 0, 2]),
        ([("2021-03-01", "1"), ("2021-03-01", "0")], [1, 0]),
        ([("2024", "1"), (None, "0")], [1, 0]),
        ([("2024", "0"), ("2021", "1")], [1, 0]),
        ([("2024", "end"), (None, "start")], [0]),
        ([(None, "baseline"), (None, "follow-up")], []),
        ([(None, "month 6"), (None, "year 1")], []),
        ([(None, "01/02/21"), (None, "15/01/21")], []),
        ([(None, "1"), (None, None)], []),
    ],
)
def test_visits_go_by_their_dates_or_else_by_labels_that_differ_by_one_number(visits, order):
    times = comparisons.times_of([Entry(vcdr=0.5, facts=Facts(date=date, visit=label)) for date, label in visits])
    assert sorted(times, key=times.get) == [visits[place] for place in order]


def test_labelled_visits_are_followed_only_where_the_labels_give_an_order(analyze, photo, table, capsys):
    labels = {"a": "1,V10", "b": "1,V2", "c": "2,before", "d": "2,after"}
    for number, name in enumerate(labels):
        photo(f"{name}.png", number)
    Path("c.csv").write_text("\n".join(["file,person,visit,eye", *(f"{n}.png,{at},L" for n, at in labels.items())]))
    analyze("c.csv", "--out", "out")
    rows, study = table("out/eyes.csv"), Study.open("out")
    told = [[rows[f"{name}.png"][column] for column in ("baseline", "verdict", "checks")] for name in labels]
    assert told == [["b.png", "no_change", ""], ["b.png", "", ""], *[["", "", "undated"]] * 2]
    assert "their order is not known: 2 rows" in capsys.readouterr().err
    series = series_of(study, visits_of(study, 1))
    assert [wording.row(series, step)[0] for step in series.steps] == ["Visit 1 (V2)", "Visit 2 (V10)"]
    assert wording.headline(series_of(study, visits_of(study, 3)))[0] == "The order of the visits is not known"


def test_a_comparison_is_made_once_and_needs_no_photograph_again(cohort, monkeypatch):
    for path in Path().glob("*.png"):
        shutil.move(path, f"moved-{path}")
    monkeypatch.setattr(comparisons, "compare", lambda *_: pytest.fail("it was compared again"))
    assert exports.eyes_csv(cohort) == Path("out/eyes.csv").read_bytes()


def test_the_summary(cohort, table, analyzer, drawn):
    decide(cohort, "bob.png", outlines=drawn(0.9))
    decide(cohort, "other.png", verdict="rejected")
    page, rows = Path("out/summary.html").read_text("utf-8"), table("out/results.csv")
    within_eye = np.std([float(rows[name]["vcdr"]) for name in ("l1.png", "l2.png")], ddof=1)
    for words in (
        "5 of 7 photographs",
        "(no_disc)</td><td>1<",
        "(declined by the software: 1; rejected on review: 1)",
        f"standard deviation of {within_eye:.3f}",
        f"less than {2.772 * within_eye:.3f}",
        "Eyes: 3,",
        f"revision {analyzer.release.revision}",
    ):
        assert words in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 5 and all(source.startswith("data:image/jpeg") for source in sources)


def test_the_summary_counts_errors_by_their_cause(analyze):
    for name in ("a.jpg", "c.jpg"):
        Path(name).touch()
    with pytest.raises(SystemExit, match=r"^3$"):
        analyze("a.jpg", "c.jpg")
    assert "The file is empty</td><td>2<" in Path("results/summary.html").read_text("utf-8")


def test_names_stay_text_in_the_summary_and_a_study_without_people_has_no_eyes(analyze, photo):
    analyze(photo("a&lt;b.png", change=lambda pixels: cv2.resize(pixels, (500, 500))))
    assert "a&amp;lt;b.png" in Path("results/summary.html").read_text("utf-8")
    assert not Path("results/eyes.csv").exists()
