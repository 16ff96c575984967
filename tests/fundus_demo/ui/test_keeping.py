"""Work stays with its own photograph, and is never lost: after a slip, on a slow link, and between tabs."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from fundus_demo.core.masks import disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr
from fundus_demo.ui import listing, uploads
from tests.fundus_demo.ui.browsing import (
    BLANK,
    Part,
    answering,
    dice,
    headline,
    png,
    shifted,
    table,
    throttle,
    unzipped,
)


def trained_on(part):
    archive = unzipped(part.download("Download corrections"))
    masks = (np.asarray(Image.open(archive.open(name))) for name in archive.namelist() if "/masks/" in name)
    return [pixel_vcdr(*disc_and_cup(mask)) for mask in masks]


@pytest.mark.parametrize("by", ["pointer", "keyboard"])
def test_an_arrow_after_a_correction_and_a_verdict_opens_the_next_photograph(page, three, by):
    if by == "pointer":
        three.drag_handle("cup", "bottom", [0, 7])
    else:
        three.button("Bottom of the cup").press("Shift+ArrowDown")
    three.judge("a", "b.png")
    page.keyboard.press("ArrowRight")
    three.shows("c.png")
    assert three.decisions() == {"a.png": "corrected"}
    assert len(trained_on(three)) == 1


def test_a_move_of_zero_corrects_nothing(three):
    centre = three.drawn("cup").centre
    three.stroke(centre)
    three.stroke(centre, centre + 5, centre)
    assert three.decisions() == {}


def test_a_verdict_is_given_once_and_taken_back_from_its_own_photograph(page, three):
    three.choose("b.png")
    three.judge("r", "c.png")
    three.choose("a.png")
    three.judge("a", "b.png")
    page.keyboard.press("u")
    three.shows("a.png")
    assert three.decisions() == {"b.png": "rejected"}

    for _ in range(2):
        three.choose("a.png")
        three.judge("a", "b.png")
    assert three.decisions() == {"a.png": "accepted", "b.png": "rejected"}
    three.choose("b.png")
    page.keyboard.press("u")
    assert three.decisions() == {"a.png": "accepted"}


def test_a_double_click_or_a_bouncing_key_accepts_one_photograph(page, three):
    three.button("Accept").dblclick()
    three.shows("b.png")
    assert three.decisions() == {"a.png": "accepted"}
    page.wait_for_timeout(260)
    page.evaluate(
        "for (const _ of 'ab') document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'r', bubbles: true}))"
    )
    expect(three.notices).to_contain_text("had not been seen")
    assert three.decisions() == {"a.png": "accepted", "b.png": "rejected"}


def test_what_cannot_be_accepted_says_so_and_an_error_leaves_nothing_to_do(page, many):
    many.upload({"blank.png": BLANK, "broken.png": b"?"})
    many.shows("blank.png")
    page.keyboard.press("a")
    expect(many.notices).to_contain_text("There is no reading to accept")
    many.judge("r", "broken.png")
    expect(many.find(".tally")).to_contain_text("1 of 1 done: 1 rejected")
    many.pick("Show", "Not done yet")
    expect(many.rows).to_have_count(0)


def test_a_typed_scale_and_a_chosen_eye_stay_with_their_photograph(page, three):
    three.unfold("Measures and rim")
    three.pick("Eye", "Right (OD)")
    page.keyboard.press("ArrowRight")
    three.shows("b.png")
    three.within.get_by_label("Millimetres per pixel").fill("0.025")
    three.choose("c.png")
    expect(three.within.get_by_label("Millimetres per pixel")).to_have_value("")
    assert [row["edited"] for row in table(three.download("Download CSV")).values()] == ["eye", "scale", ""]


def test_passing_through_a_list_of_choices_chooses_nothing(page, three):
    three.unfold("Measures and rim")
    eye, sort = (three.within.get_by_label(label, exact=True) for label in ("Eye", "Sort"))
    for start, following in ((eye, "Millimetres per pixel"), (sort, "Show")):
        start.press("Tab")
        page.wait_for_timeout(300)
        expect(three.within.get_by_label(following, exact=True)).to_be_focused()

    three.pick("Eye", "Right (OD)")
    three.settled()
    eye.focus()
    three.row("b.png").evaluate("row => { document.activeElement.blur(); row.click(); }")  # at once, as a tap does
    three.shows("b.png")
    rows = table(three.download("Download CSV")).values()
    assert [(row["edited"], bool(row["decided_at"])) for row in rows] == [("eye", True), ("", False), ("", False)]


def test_quick_drags_stay_on_their_own_photograph(page, three, analyzer, small):
    throttle(page)
    three.drag_handle("cup", "bottom", [0, 7])
    three.drag_handle("cup", "top", [0, -7])
    drawn = three.drawn_vcdr()
    three.choose("b.png")
    rows, other = table(three.download("Download CSV")), analyzer.analyze(shifted(small, 30))
    assert (float(rows["a.png"]["vcdr"]), rows["a.png"]["decision"]) == (pytest.approx(drawn, abs=1e-3), "corrected")
    assert (float(rows["b.png"]["vcdr"]), rows["b.png"]["decision"]) == (pytest.approx(other.vcdr, abs=1e-3), "")
    expect(three.headline).to_have_text(headline(other.vcdr))
    assert dice(three.drawn("cup"), other.combined.cup) > 0.999


def test_work_outlasts_a_break_and_reaches_another_tab(page, three, address, small):
    throttle(page, offline=True)
    three.drag_handle("cup", "bottom", [0, 7])
    expect(three.find(".saved")).to_have_text("Saving…", use_inner_text=True)
    expect(three.notices).to_contain_text("If the server has stopped, it has deleted your photographs")
    drawn = headline(three.drawn_vcdr(), corrected=True)

    with page.context.new_page() as second:
        second.goto(address)
        other = Part(second, "#many")
        expect(other.headline).to_have_text(drawn, timeout=60_000)
        expect(other.within.get_by_label("Sort")).to_have_value("By name")
        throttle(page, 0)
        assert three.settled() == drawn
        expect(three.notices).to_be_empty()

        second.get_by_role("tab", name="One eye").click()
        copy = Part(second, "#one").open("copy.png", png(small))
        expect(copy.headline).to_have_text(drawn)
        copy.press("Correct the outlines")
        copy.drag_handle("cup", "top", [0, -10])
        expect(three.headline).to_have_text(headline(copy.drawn_vcdr(), corrected=True))
        assert trained_on(three) == [pytest.approx(copy.drawn_vcdr(), abs=0.02)]


def test_without_a_connection_an_upload_says_so_and_a_download_waits(page, one, small):
    one.open("a.png", png(small))
    throttle(page, offline=True)
    one.upload({"b.png": png(shifted(small, 30))})
    expect(one.find(".drop")).to_contain_text("Error")
    one.shows("a.png")
    one.press("Download report")
    expect(one.notices).to_contain_text("No connection")
    with page.expect_download() as started:
        throttle(page, 0)
    assert started.value.suggested_filename == "a report.pdf"
    one.open("b.png", png(shifted(small, 30)))


def test_work_is_discarded_only_after_a_question_and_no_filter_outlives_it(page, three, small):
    three.drag_handle("cup", "bottom", [0, 7])
    three.pick("Show", "Only corrected")
    expect(three.rows).to_have_count(1)
    asked = answering(page, False)
    three.press("Remove all")
    assert three.decisions() == {"a.png": "corrected"}
    assert asked == ["Delete these 3 photographs from this page, with any corrections?"]
    answering(page, True)
    three.press("Remove all")
    expect(three.rows).to_have_count(0)
    three.open("a.png", png(small))
    expect(three.within.get_by_label("Show", exact=True)).to_have_value("All")
    expect(three.headline).not_to_contain_text("corrected")


def test_deleting_leaves_no_name_no_picture_and_nothing_to_undo_or_download(page, one, small):
    one.open("Ivanova.png", png(small)).press("Correct the outlines")
    one.drag_handle("cup", "bottom", [0, 7])
    one.drag_handle("cup", "bottom", [0, 4])
    page.get_by_role("tab", name="Many").click()
    (many := Part(page, "#many")).upload({"Ivanova.zip": b"?"})
    expect(many.within).to_contain_text("No photographs were found in Ivanova.zip.Passed over Ivanova.zip. It cannot")
    answering(page, True)
    page.get_by_role("button", name="Delete them now").click()
    expect(page.locator("body")).not_to_contain_text("Ivanova")
    assert "Ivanova" not in page.evaluate("JSON.stringify(localStorage)")
    expect(page.locator('fundus-photograph image[href^="data:"]')).to_have_count(0)
    page.get_by_role("button", name="Download corrections").click()
    expect(page.get_by_text("No outlines have been corrected yet.")).to_be_visible()

    page.get_by_role("tab", name="One eye").click()
    one.open("again.png", png(small)).press("Correct the outlines")
    expect(one.button("Undo")).to_be_disabled()
    one.find("fundus-photograph").press("Control+Z")
    assert table(unzipped(one.download("Download masks")).read("results.csv"))["again.png"]["decision"] == ""


def test_a_full_list_refuses_the_rest_and_turns_its_pages(page, many, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_FILES", 7)
    monkeypatch.setattr(listing, "PAGE", 4)
    many.upload({f"{number}.jpg": b"?" for number in range(1, 11)})
    expect(many.within).to_contain_text("8.jpg and 2 more were not added. The page holds 7")
    expect(many.find(".range")).to_have_text("1 to 4 of 7")
    many.press("Later")
    expect(many.find(".range")).to_have_text("5 to 7 of 7")
    page.keyboard.press("k")
    many.shows("4.jpg")
    expect(many.rows.last).to_have_attribute("aria-selected", "true")


def test_a_correction_outlasts_the_next_photograph(one, small):
    one.open("OD.png", png(small)).press("Correct the outlines")
    one.drag_handle("cup", "bottom", [0, 12])
    first = one.drawn_vcdr()
    one.upload({"OD.png": png(shifted(small, 60))})
    expect(one.button("Correct the outlines")).to_be_visible()
    expect(one.headline).not_to_contain_text("corrected")
    assert trained_on(one) == [pytest.approx(first, abs=0.02)]
