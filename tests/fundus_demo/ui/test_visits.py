"""The Visits tab and the review screen's visits, in a browser."""

import sys

import pypdfium2
import pytest
from playwright.sync_api import expect

from fundus_demo.cli import main
from tests.fundus_demo.visiting import save, stranger, three_visits

SLOW = {"timeout": 30_000}


@pytest.fixture(scope="module")
def visits(tmp_path_factory, pixels, reading):
    return three_visits(tmp_path_factory.mktemp("visits"), pixels, reading)


@pytest.fixture
def tab(page):
    page.get_by_role("tab", name="Visits").click()
    return page.locator("fundus-visits")


def upload(tab, *paths):
    tab.locator("input[type=file]").first.set_input_files(paths)


def column(tab, number):
    return tab.locator(f"fundus-series td:nth-child({number})")


def test_from_three_uploads_to_the_pdf(page, tab, visits):
    upload(tab, *visits)
    expect(column(tab, 1)).to_have_text(["2019-03-02", "2022-06-01", "Visit 3"], **SLOW)
    tab.get_by_label("Date of c.jpg").fill("2026-01-20")
    expect(column(tab, 1)).to_have_text(["2019-03-02", "2022-06-01", "2026-01-20"], **SLOW)
    expect(tab.locator("fundus-series h2:visible")).to_have_text("Possible change: the cup is larger")

    viewer, later = tab.locator(".viewer"), tab.locator(".later")
    expect(viewer).to_have_attribute("data-view", "beside")
    tab.get_by_role("button", name="Flicker").click()
    expect(later).to_be_hidden()
    expect(later).to_be_visible()
    tab.get_by_role("button", name="Swipe").click()
    viewer.click(position={"x": viewer.bounding_box()["width"] / 4, "y": 100})
    expect(later).to_have_css("clip-path", "inset(0px 0px 0px 25%)")
    tab.get_by_role("button", name="Outlines", exact=True).click()
    expect(viewer.locator("svg:visible polyline")).to_have_count(4)
    tab.locator("fundus-series select").select_option("2022-06-01")
    expect(tab.locator("fundus-series h2:visible")).to_have_text("Possible change: the cup is larger")
    expect(viewer.locator(".when:visible")).to_have_text(["2019-03-02", "2022-06-01"])

    page.reload()
    expect(tab.get_by_label("Date of c.jpg")).to_have_value("2026-01-20", **SLOW)
    tab.get_by_label("Date of a.jpg").fill("2018-12-24")
    with page.expect_download(**SLOW) as download:
        tab.get_by_role("button", name="Download the report of the visits").click()
    (sheet,) = pypdfium2.PdfDocument(download.value.path().read_bytes())
    text = " ".join(sheet.get_textpage().get_text_bounded().split())
    assert all(words in text for words in ("2018-12-24 a.jpg", "2022-06-01 b.jpg", "2026-01-20 c.jpg", "is larger"))


def test_a_broken_file_another_eye_and_an_impossible_date(page, tab, visits, small, tmp_path):
    (tmp_path / "broken.jpg").write_text("not a picture")
    upload(tab, visits[0], tmp_path / "broken.jpg")
    expect(tab.locator("li").last).to_contain_text("Cannot read broken.jpg", **SLOW)
    expect(tab.locator(".result")).to_have_text("Add another photograph of this eye.")
    other = save(tmp_path / "other.jpg", stranger(small)).read_bytes()
    upload(tab, {"name": "<img src=x>.jpg", "mimeType": "image/jpeg", "buffer": other})
    expect(tab.locator("fundus-series h2")).to_have_text("Not the same eye, or unclear", **SLOW)
    expect(column(tab, 2)).to_have_text(["a.jpg", "<img src=x>.jpg"])
    expect(tab.locator("fundus-series img")).to_have_count(0)

    tab.get_by_label("Date of a.jpg").fill("2919-03-02")
    expect(page.locator("#notices")).to_contain_text("No photograph can have been taken on 2919-03-02.")
    page.on("dialog", lambda dialog: dialog.accept())
    tab.locator("li").last.get_by_role("button", name="Remove").click()
    expect(tab.locator("li")).to_have_count(2)
    expect(tab.get_by_label("Date of a.jpg")).to_have_value("2019-03-02")
    expect(tab.get_by_role("button", name="Download the report of the visits")).to_be_hidden()


def test_the_review_screen_shows_the_visits_of_its_eye(visit, serving, root, visits, tmp_path):
    lines = [f"{path},p1,left,{year}" for path, year in zip(visits, ("2019", "2022", "2026"), strict=True)]
    (tmp_path / "cohort.csv").write_text("\n".join(["file,person,eye,date", *lines]))
    main(["analyze", str(tmp_path / "cohort.csv"), "--out", str(tmp_path / "results"), "--workers", "1"])
    with serving([sys.executable, "-m", "fundus_demo", "review", tmp_path / "results"], root) as address:
        history = visit(address).locator("fundus-history")
        history.get_by_text("This eye over time").click()
        expect(column(history, 1)).to_have_text(["2019", "2022", "2026"], **SLOW)
        expect(history.locator("h2:visible")).to_have_text("Possible change: the cup is larger")
