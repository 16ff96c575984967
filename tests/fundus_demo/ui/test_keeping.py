"""Work stays with its own photograph, and is never lost: on a slow link, across reloads, and between tabs."""

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from fundus_demo.core.masks import disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr
from tests.fundus_demo.ui.browsing import Part, dice, headline, png, shifted, table, throttle, unzipped


@pytest.fixture
def pair(page, many, small):
    many.upload({"a.png": png(small), "b.png": png(shifted(small, 60))})
    expect(many.rows).to_have_count(2)
    many.choose("a.png")
    throttle(page)
    return many


def trained_on(part):
    archive = unzipped(part.download("Download corrections"))
    masks = (np.asarray(Image.open(archive.open(name))) for name in archive.namelist() if "/masks/" in name)
    return [pixel_vcdr(*disc_and_cup(mask)) for mask in masks]


def test_quick_drags_stay_on_their_own_photograph(pair, analyzer, small):
    pair.drag_handle("cup", "bottom", [0, 7])
    pair.drag_handle("cup", "top", [0, -7])
    drawn = pair.drawn_vcdr()
    expect(pair.find(".saved")).to_have_text("Saving…")
    pair.choose("b.png")
    rows, other = table(pair.download("Download CSV")), analyzer.analyze(shifted(small, 60))
    assert (float(rows["a.png"]["vcdr"]), rows["a.png"]["decision"]) == (pytest.approx(drawn, abs=1e-3), "corrected")
    assert (float(rows["b.png"]["vcdr"]), rows["b.png"]["decision"]) == (pytest.approx(other.vcdr, abs=1e-3), "")
    expect(pair.headline).to_have_text(headline(other.vcdr))
    assert dice(pair.drawn("cup"), other.combined.cup) > 0.999


def test_work_outlasts_a_break_a_reload_and_a_closed_tab(page, pair, address):
    throttle(page, offline=True)
    pair.drag_handle("cup", "bottom", [0, 7])
    expect(page.locator("#notices")).to_contain_text("No connection")
    page.wait_for_timeout(2000)
    throttle(page)
    assert pair.settled() == headline(pair.drawn_vcdr(), corrected=True)
    expect(page.locator("#notices")).to_be_empty()

    pair.drag_handle("cup", "top", [0, -4])
    pair.drag_handle("cup", "top", [0, -4])
    drawn = pair.drawn_vcdr()
    page.reload()
    expect(pair.headline).to_have_text(headline(drawn, corrected=True))
    expect(pair.headline).to_be_visible()
    expect(page.locator("#notices")).to_be_empty()

    throttle(page, offline=True)
    pair.drag_handle("cup", "top", [0, 12])
    drawn = pair.drawn_vcdr()
    page.close()
    (again := page.context.new_page()).goto(address)
    expect(Part(again, "#many").headline).to_have_text(headline(drawn, corrected=True))
    expect(Part(again, "#many").rows).to_have_count(2)


def test_work_is_discarded_only_after_a_question(page, pair, small):
    pair.drag_handle("cup", "bottom", [0, 7])
    shown = pair.settled()
    page.once("dialog", lambda question: question.dismiss())
    pair.press("Remove all")
    assert len(table(pair.download("Download CSV"))) == 2
    expect(pair.headline).to_have_text(shown)
    page.once("dialog", lambda question: question.accept())
    pair.press("Remove all")
    expect(pair.rows).to_have_count(0)
    pair.open("a.png", png(small))
    expect(pair.headline).not_to_contain_text("corrected")


def test_a_deleted_photograph_never_stands_in_for_a_new_one(page, pair, small):
    page.once("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete them now").click()
    expect(pair.rows).to_have_count(0)
    pair.upload({"c.png": png(shifted(small, 10)), "d.png": png(shifted(small, 20))})
    expect(pair.rows).to_have_count(2)
    pair.choose("d.png")
    pair.choose("c.png")


def test_the_201st_file_is_refused_and_the_rest_stay(many, small):
    many.open("a.png", png(small))
    many.drag_handle("cup", "bottom", [0, 7])
    many.upload({f"{number}.jpg": b"?" for number in range(1, 203)})
    expect(many.find("fundus-drop")).to_contain_text(
        "200.jpg and 2 more were not added. The page holds 200", timeout=90_000
    )
    expect(many.find(".tally")).to_contain_text("1 of 200 done: 1 corrected")
    many.within.get_by_label("Show").select_option("error")
    expect(many.find(".range")).to_have_text("1 to 100 of 199")
    many.press("Later")
    expect(many.find(".range")).to_have_text("101 to 199 of 199")
    many.page.keyboard.press("k")
    expect(many.find(".range")).to_have_text("1 to 100 of 199")
    expect(many.rows.last).to_have_attribute("aria-selected", "true")


def test_one_picture_has_one_correction_under_any_name_on_any_tab(page, pair, address, small):
    (second := page.context.new_page()).goto(address)
    second.get_by_role("tab", name="One eye").click()
    other = Part(second, "#one").open("copy.png", png(small))
    other.unfold("Measures and rim")
    other.find("[name=scale]").fill("0.025")
    throttle(second)

    pair.drag_handle("cup", "bottom", [0, 6])
    pair.unfold("Measures and rim")
    pair.find("[name=eye]").select_option("right")
    other.find("[name=scale]").blur()
    pair.choose("b.png")
    pair.choose("a.png")
    expect(pair.find("[name=eye]")).to_have_value("right")
    expect(pair.find("[name=scale]")).to_have_value("0.025")
    expect(other.headline).to_have_text(pair.settled())

    other.press("Correct the outlines")
    other.drag_handle("cup", "top", [0, -10])
    newest = other.drawn_vcdr()
    expect(pair.headline).to_have_text(headline(newest, corrected=True))
    assert trained_on(pair) == [pytest.approx(newest, abs=0.02)]
    for each in (page, second):
        expect(each.locator("#notices")).to_be_empty()


def test_a_correction_outlasts_the_next_photograph(one, small):
    one.open("OD.png", png(small)).press("Correct the outlines")
    one.drag_handle("cup", "bottom", [0, 12])
    first = one.drawn_vcdr()
    one.upload({"OD.png": png(shifted(small, 60))})
    expect(one.headline).not_to_contain_text("corrected")
    one.shows("OD.png")
    one.drag_handle("cup", "bottom", [0, -6])
    assert sorted(trained_on(one)) == pytest.approx([one.drawn_vcdr(), first], abs=0.02)
