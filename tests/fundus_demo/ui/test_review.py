import os
import subprocess

import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect

from fundus_demo.core.masks import disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr
from fundus_demo.study.study import Study
from tests.fundus_demo.ui.browsing import Part, dice, headline, table, throttle


def reviewer(page):
    review = Part(page, "fundus-review")
    review.within.get_by_label("Sort").select_option("name")
    review.shows("a.png")
    return review


def decisions(results):
    return {entry.name: entry.decision for entry in Study.open(results).entries() if entry.decision}


def test_a_review_from_start_to_export(visit, reviewing, results):
    with reviewing() as address:
        page = visit(address)
        review = reviewer(page)
        throttle(page)
        page.keyboard.press("a")
        review.shows("b.png")
        page.keyboard.press("r")
        review.shows("c.png")
        review.drag_handle("cup", "bottom", [0, 10])
        drawn = review.drawn_vcdr()
        page.keyboard.press("a")
        review.shows("d.png")
        page.keyboard.press("r")
        review.shows("z.png")
        expect(review.button("Accept")).to_be_disabled()
        page.keyboard.press("k")
        expect(review.find(".headline")).to_contain_text("A reviewer rejected this photograph")
        page.keyboard.press("u")
        expect(review.find(".tally")).to_contain_text("3 of 5 done: 1 accepted, 1 corrected, 1 rejected")
        expect(review.find(".mark")).to_contain_text(["accepted", "rejected", "corrected", "", "declined"])
        review.within.get_by_label("Show").select_option("undecided")
        expect(review.find(".file")).to_have_text(["d.png", "z.png"])
        downloaded = review.download("Download CSV")
        assert b"corrected" in review.download("Download summary")
        expect(page.locator("#notices")).to_be_empty()

    rows = table((results / "results.csv").read_bytes())
    assert rows == table(downloaded)
    assert [row["decision"] for row in rows.values()] == ["accepted", "rejected", "corrected", "", ""]
    assert float(rows["c.png"]["vcdr"]) == pytest.approx(drawn, abs=1e-3)
    mask = np.asarray(Image.open(results / "masks" / "corrected" / "c.png.png"))
    assert pixel_vcdr(*disc_and_cup(mask)) == pytest.approx(drawn, abs=0.02)


def test_a_killed_server_loses_nothing_and_the_open_page_carries_on(visit, reviewing, results):
    with reviewing() as address:
        review = reviewer(page := visit(address))
        page.keyboard.press("a")
        review.shows("b.png")
        review.drag_handle("cup", "bottom", [0, 10])
        review.settled()
        (server,) = (child for child in psutil.Process().children() if str(results) in child.cmdline())
        command = server.cmdline()
        server.kill()
    assert decisions(results) == {"a.png": "accepted", "b.png": "corrected"}

    page.keyboard.press("r")
    with subprocess.Popen(command, env=os.environ | {"GRADIO_SERVER_PORT": address.rpartition(":")[2]}) as restarted:
        try:
            expect(review.find(".tally")).to_contain_text("1 accepted, 1 rejected", timeout=90_000)
        finally:
            restarted.terminate()
    assert decisions(results) == {"a.png": "accepted", "b.png": "rejected"}


def test_two_reviewers_lose_none_of_each_others_work(visit, reviewing, results):
    with reviewing() as here, reviewing() as there:
        ada, ben = reviewer(visit(here)), reviewer(visit(there))
        # Ben must not hear of what Ada does before he acts.
        ben.page.context.set_offline(True)
        ada.drag_handle("cup", "bottom", [0, 10])
        hers = ada.settled()
        ben.drag_handle("cup", "bottom", [0, -6])
        his = ben.drawn("cup")
        ben.unfold("Measures and rim")
        ben.find("[name=eye]").select_option("right")
        ben.page.context.set_offline(False)
        expect(ben.page.locator("#notices")).to_contain_text("Not saved for a.png: its outlines changed meanwhile")
        assert ben.settled() == hers
        expect(ben.find(".headline")).to_contain_text("Right eye")
        ben.press("Undo")
        assert dice(ben.drawn("cup"), his) > 0.999, "having seen hers, he may put his own back"
        assert ben.settled() == headline(ben.drawn_vcdr(), corrected=True)

        ada.choose("b.png")
        ben.choose("c.png")
        ada.page.keyboard.press("a")
        ben.page.keyboard.press("r")
        for each in (ada, ben):
            expect(each.find(".tally")).to_contain_text("3 of 5 done")
    rows = table((results / "results.csv").read_bytes())
    assert [row["decision"] for row in rows.values()] == ["corrected", "accepted", "rejected", "", ""]
    assert rows["a.png"]["eye"] == "right"
