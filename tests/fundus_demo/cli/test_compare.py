"""fundus-demo compare, and the series that it shares with the page."""

import re
from dataclasses import replace

import numpy as np
import pypdfium2
import pytest

from fundus_demo import Analysis, Segmentation
from fundus_demo.cli import main
from fundus_demo.core.masks import paint
from fundus_demo.files.images import write_image
from fundus_demo.pipeline.history import Finding
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.present.visits import charts as series_charts
from fundus_demo.present.visits import wording as series_wording
from fundus_demo.present.visits.series import MAX_VISITS, Series, Shot
from tests.fundus_demo.visiting import again, save, stranger, three_visits


@pytest.fixture(scope="module")
def visits(tmp_path_factory, pixels, reading):
    return three_visits(tmp_path_factory.mktemp("visits"), pixels, reading)


@pytest.fixture
def compared(tmp_path, capsys):
    """The printed table's rows, all that was printed, and the text of the PDF's only page."""

    def run(*arguments):
        main(["compare", *map(str, arguments), "--out", str(tmp_path / "out.pdf")])
        printed = capsys.readouterr().out
        (page,) = pypdfium2.PdfDocument((tmp_path / "out.pdf").read_bytes())
        rows = [re.split("  +", line) for line in printed.split("\n\n")[0].splitlines()[1:]]
        return rows, printed, " ".join(page.get_textpage().get_text_bounded().split())

    return run


def test_visits_go_by_their_dates_and_each_is_judged(compared, visits):
    a, b, c = visits
    rows, _, text = compared(c, b, a, "--date", "2026-01-20", "-", "-", "--person", "Ada 17")
    assert [(*row[:2], row[-1]) for row in rows] == [
        ("2019-03-02", "a.jpg", "Baseline"),
        ("2022-06-01", "b.jpg", "Within the noise"),
        ("2026-01-20", "c.jpg", "Larger, possible"),
    ]
    assert all(" ".join(row) in text for row in rows)
    for words in ("Person: Ada 17", "Printed 20", "Possible change: the cup is larger", "vCDR a year (95% interval"):
        assert words in text
    assert series_wording.RIM_KEY in text and "Not assessed: notches" in text and "Comment:" in text


def test_a_change_at_the_middle_visit_heads_the_report(compared, visits):
    a, b, c = visits
    _, printed, text = compared(a, c, b, "--date", "-", "2021-01-20", "-")
    assert all("Not confirmed: the cup read larger at an earlier visit" in each for each in (printed, text))


def test_a_photograph_without_a_date_keeps_its_place(compared, visits):
    a, b, c = visits
    rows, printed, _ = compared(c, b, a)
    assert [row[0] for row in rows] == ["Visit 1", "2019-03-02", "2022-06-01"]
    assert rows[-1][-1] == "Smaller, confirmed" and "taken in the order of the table" in printed


def test_another_eye_gets_no_change(compared, visits, small, tmp_path):
    rows, _, text = compared(visits[0], save(tmp_path / "other.jpg", stranger(small), "2020-01-02"))
    assert rows[1][3:] == ["Left out: no match"] and "other.jpg: Left out. Its vessels do not match" in text


def test_a_stray_or_unmeasurable_first_photograph_is_not_the_baseline(compared, visits, small, tmp_path):
    blank, other = save(tmp_path / "blank.jpg", small * 0), save(tmp_path / "other.jpg", stranger(small))
    rows, _, _ = compared(blank, other, *visits[:2])
    outcomes = ["Left out: no reading", "Left out: no match", "Baseline", "Within the noise"]
    assert [row[-1] for row in rows] == outcomes


def test_nothing_measurable_still_gives_a_page_that_says_why(compared, small, tmp_path):
    _, _, text = compared(*[save(tmp_path / "blank.jpg", small * 0)] * 2)
    assert "No reading to compare" in text and "No optic disc was found" in text


def test_turns_masks_and_files_of_one_name(compared, small, analyzer, ellipse, tmp_path):
    first, second = save(tmp_path / "1" / "OD.jpg", small), save(tmp_path / "2" / "OD.jpg", small[::-1, ::-1])
    disc = analyzer.analyze(first).measured.disc
    write_image(tmp_path / "mask.png", paint(disc, ellipse(*disc.centre, 22, 30), 470, 470))
    rows, printed, _ = compared(first, second, "--turn", 0, 180, "--mask", tmp_path / "mask.png", "-")
    assert [row[1] for row in rows] == [str(first), str(second)]
    assert rows[0][2].endswith("(corrected)") and rows[1][-1] == "Not judged: only one is corrected"
    assert "Correct both or neither" in printed


def test_the_most_visits_fit_one_page(compared, visits, small, tmp_path):
    others = [save(tmp_path / f"{tilt}.jpg", again(small, tilt, 1)[0]) for tilt in range(MAX_VISITS - 4)]
    days = [f"{2010 + year}-05-06" for year in range(MAX_VISITS)]
    _, _, text = compared(*visits, *others, visits[0], "--date", *days)
    assert all(day in text for day in days) and "Not assessed" in text and "same photograph as another" in text


@pytest.mark.parametrize(
    ("count", "options", "message"),
    [
        (1, [], "2 to 12 photographs"),
        (13, [], "2 to 12 photographs"),
        (2, ["--date", "2020-01-02"], "a value for each"),
        (2, ["--date", "01/02/2020", "-"], "'01/02/2020' is not a date"),
        (2, ["--date", "2920-01-02", "-"], "2920-01-02"),
    ],
)
def test_refusals(compared, example, count, options, message):
    with pytest.raises(SystemExit, match=message):
        compared(*[example] * count, *options)


def test_a_report_is_never_overwritten(compared, example, tmp_path):
    (tmp_path / "out.pdf").write_text("mine")
    with pytest.raises(SystemExit, match="already exists"):
        compared(example, example)
    assert (tmp_path / "out.pdf").read_text() == "mine"


@pytest.fixture(scope="module")
def series(analyzer, pixels):
    dated = {"2010": pixels, "2012-01": again(pixels, 20, 0.6)[0], "2020-01-01": again(pixels, -15, 0.8)[0]}
    shots = (Shot.of("eye.jpg", date, each, analyzer.analyze(each)) for date, each in dated.items())
    return Series.of(shots, analyzer.release.config.noise)


def test_the_pictures_and_outlines_lie_on_each_other(series):
    for step in series.followed:
        assert np.abs(series.picture(step).astype(int) - series.picture(series.baseline)).mean() < 2
        assert series.outlines(step)[0].gaps(series.outlines(series.baseline)[0]).mean() < 6


def test_rejected_and_unreadable_photographs_are_named(series, analyzer, reading):
    unseen = Shot.unseen("no.jpg", "2009", reading), Shot.unseen("cut.jpg", None, Analysis.unreadable("It is cut."))
    told = Series.of([*unseen, *(step.shot for step in series.steps)], analyzer.release.config.noise)
    assert (told.baseline.label, told.verdict, told.needs_order) == ("2010", "no_change", False)
    assert series_wording.cautions(told)[:2] == [
        "2009, no.jpg: Left out. Its reading was rejected.",
        "Visit 2, cut.jpg: Left out. It has no reading. It is cut.",
    ]


def test_the_plot_spaces_visits_by_time(series):
    first, second, third = map(float, re.findall(r'cx="([\d.]+)"', series_charts.change_plot(series)))
    assert (second - first) / (third - first) == pytest.approx((2012.04 - 2010.5) / 9.5, abs=0.002)


def test_undated_photographs_give_no_direction_until_someone_vouches_for_their_order(analyzer, visits):
    cases = [Exhibit.open(analyzer, path) for path in (visits[2], visits[0])]
    shots = [Shot.of(case.name, None, case.pixels, case.analysis) for case in cases]
    unordered, ordered = (Series.of(shots, analyzer.release.config.noise, vouched) for vouched in (False, True))
    said = " ".join([*series_wording.headline(unordered), *series_wording.row(unordered, unordered.latest)])
    assert unordered.verdict == "unclear" and "the order is not known" in said
    assert not re.search("smaller|larger|[-+]0", said)
    assert ordered.verdict == "possible_smaller"


@pytest.mark.parametrize(
    ("before", "after", "noise", "shown"),
    [
        (0.524, 0.526, 0.06, ("+0.01", "0.06")),  # the readings are shown as 0.52 and 0.53
        (0.5, 0.499, 0.06, ("0.00", "0.06")),
        (0.5, 0.5624, 0.0581, ("+0.062", "0.058")),
        (0.5, 0.4838, 0.0159, ("-0.0162", "0.0159")),
        (0.5, 0.6, None, ("+0.10", "")),
    ],
)
def test_the_figures_shown_agree_with_the_readings_and_the_outcome(series, ellipse, before, after, noise, shown):
    def step(old, vcdr, finding):
        drawn = Segmentation(600, 600, ellipse(300, 300, 200, 200), ellipse(300, 300, 100, 200 * vcdr))
        visit = old.shot.visit._replace(analysis=replace(old.shot.analysis, combined=drawn))
        return replace(old, shot=replace(old.shot, visit=visit), finding=finding)

    later = step(series.latest, after, Finding(change=after - before, smallest_change=noise))
    assert series_wording.row(Series([step(series.baseline, before, Finding(True)), later]), later)[3:5] == shown
