"""The Visits tab and the review screen's visits, in a browser."""

import pypdfium2
import pytest
from playwright.sync_api import expect

from fundus_demo.files.images import read_image
from fundus_demo.files.inputs import InputFile
from fundus_demo.study.entries import Facts
from tests.fundus_demo.ui.browsing import Part, answering, pdf_text, throttle
from tests.fundus_demo.visiting import save, stranger, three_visits

LARGER, SMALLER = "Possible change: the cup is larger", "Possible change: the cup reads smaller"


@pytest.fixture(scope="module")
def paths(tmp_path_factory, pixels, reading):
    return three_visits(tmp_path_factory.mktemp("visits"), pixels, reading)


@pytest.fixture(scope="module")
def files(paths):
    return {path.name: path.read_bytes() for path in paths}


def column(part, heading):
    return part.find(f"td[data-heading={heading}]")


def enter(part, name, date):
    (box := part.within.get_by_label(f"Date of {name}")).fill("")
    box.press_sequentially(date)
    box.press("Enter")
    return box


def report(part):
    (sheet,) = pypdfium2.PdfDocument(part.download("Download the report of the visits"))
    return " ".join(sheet.get_textpage().get_text_bounded().split())


def test_from_three_uploads_to_the_pdf(page, visits, files):
    visits.upload(files)
    expect(column(visits, "Date")).to_have_text(["2019-03-02", "2022-06-01", "Visit 3"])
    enter(visits, "c.jpg", "2026-01-20")
    expect(column(visits, "Date")).to_have_text(["2019-03-02", "2022-06-01", "2026-01-20"])
    expect(verdict := visits.find(".verdict h2")).to_have_text(LARGER)

    pictures = visits.find(".views img:visible")
    expect(pictures).to_have_count(2)
    beside = [picture.get_attribute("src") for picture in pictures.all()]
    assert len(set(beside)) == 2
    for view in ("Swipe", "Flicker"):
        page.get_by_role("tab", name=view).click()
        expect(page.get_by_role("tab", name=view)).to_have_attribute("aria-selected", "true")
        for source in beside:
            expect(visits.find(f'.square img[src="{source}"]:visible')).to_have_count(1)
    expect(visits.find(".flicker > :last-child")).to_be_hidden()
    page.get_by_role("tab", name="Outlines").click()
    expect(visits.find(".stack svg:visible polyline")).to_have_count(4)

    visits.pick("Compare the baseline with", "2022-06-01")
    expect(visits.find(".when:visible")).to_have_text("2022-06-01")
    expect(visits.find(".finding").last).to_contain_text("within the noise")
    expect(verdict).to_have_text(LARGER)
    text = report(visits)
    assert all(words in text for words in ("2019-03-02 a.jpg", "2022-06-01 b.jpg", "2026-01-20 c.jpg", LARGER))
    page.get_by_role("tab", name="Side by side").click()

    page.set_viewport_size({"width": 390, "height": 800})
    outcome = column(visits, "Outcome").last.bounding_box()
    width = page.evaluate("document.documentElement.scrollWidth")
    page.set_viewport_size({"width": 1280, "height": 800})
    assert outcome["x"] + outcome["width"] <= width <= 390


def test_a_date_is_saved_whole_or_not_at_all_and_for_one_file(page, visits, files):
    visits.upload({"a.jpg": files["a.jpg"], "copy.jpg": files["a.jpg"], "b.jpg": files["b.jpg"]})
    for slip, why in (("03 01 24", "not taken as a date"), ("2021-03-1", "not taken"), ("2919-03-02", "No photograph")):
        box = enter(visits, "a.jpg", slip)
        expect(visits.notices.get_by_text(slip)).to_contain_text(why)
        expect(box).to_have_value("2019-03-02")

    throttle(page, offline=True)
    enter(visits, "copy.jpg", "2023-05-06")
    expect(visits.notices).to_contain_text("No connection")
    throttle(page, 0)
    expect(column(visits, "Date")).to_have_text(["2019-03-02", "2022-06-01", "2023-05-06"])
    expect(visits.within.get_by_label("Date of a.jpg")).to_have_value("2019-03-02")
    visits.press("Correct: b.jpg")
    assert "2022-06-01" in pdf_text(visits.download("Download report"))


def test_undated_photographs_get_no_direction_until_their_order_is_given(visits, paths, files, tmp_path):
    before = save(tmp_path / "before.jpg", read_image(paths[0])).read_bytes()
    visits.upload({"after.jpg": files["c.jpg"], "before.jpg": before})
    expect(verdict := visits.find(".verdict h2")).to_have_text("The cup differs, but the order is not known")
    visits.press("This order is right")
    expect(verdict).to_have_text(SMALLER)
    visits.press("Move earlier: before.jpg")
    expect(verdict).to_have_text(LARGER)
    expect(visits.find("li .name")).to_have_text(["before.jpg", "after.jpg"])
    assert LARGER in report(visits)

    visits.press("Correct: after.jpg")
    visits.shows("after.jpg")
    visits.press("Correct the outlines")
    visits.drag_handle("cup", "bottom", [0, 4])
    expect(column(visits, "vCDR").last).to_have_text(visits.settled().removeprefix("vCDR "))


def test_a_broken_file_and_another_eye(page, visits, files, small, tmp_path):
    visits.upload({"a.jpg": files["a.jpg"], "broken.jpg": b"not a picture"})
    expect(visits.find("li").last).to_contain_text("Cannot read broken.jpg")
    expect(visits.within).to_contain_text("Add another photograph of this eye.")
    visits.upload({"<img src=x>.jpg": save(tmp_path / "other.jpg", stranger(small)).read_bytes()})
    expect(visits.find(".verdict h2")).to_have_text("Not the same eye, or unclear")
    expect(column(visits, "Photograph")).to_have_text(["a.jpg", "broken.jpg", "<img src=x>.jpg"])
    assert "broken.jpg" in report(visits)
    expect(visits.find(".series img:visible")).to_have_count(0)
    answering(page, True)
    visits.press("Remove: <img src=x>.jpg")
    expect(visits.find("li")).to_have_count(2)
    expect(visits.button("Download the report of the visits")).to_be_hidden()


def test_the_review_screen_shows_the_visits_of_its_eye(visit, reviewing, make_study, analyzer, paths):
    study = make_study("xyz", x=Facts("p3", "left", "2001"), y=Facts("p3", "left", "2002"), z=Facts("p2"))
    for path, year in zip(paths, ("2019", "2022", "2026"), strict=True):
        study.add(analyzer, InputFile(path, path.name), facts=Facts("p1", "left", year))
    with reviewing(study) as address:
        review = Part(visit(address), "#page")
        review.within.get_by_label("Search").fill("2022")
        review.shows("b.jpg")
        review.unfold("This eye over time")
        expect(column(review, "Date")).to_have_text(["2019", "2022", "2026"])
        expect(review.find(".verdict h2")).to_have_text(LARGER)
        assert b"possible_larger" in review.download("Download eyes.csv")
        assert b"vcdr_worse" in review.download("Download people.csv")
        review.within.get_by_label("Search").fill("p2")
        expect(review.find("#history")).to_contain_text("no two visits of this eye")
        (study.folder.parent / "x.png").unlink()
        review.within.get_by_label("Search").fill("2002")
        expect(review.find("#history")).to_contain_text("x.png has moved or changed")
