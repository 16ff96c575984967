"""Two people at one study."""

import json
import random
from collections import Counter

import numpy as np
import pytest
from playwright.sync_api import expect

from fundus_demo.core.geometry import Outline
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.study.entries import Query
from tests.fundus_demo.ui.browsing import Part, answering, dice, headline, pulse, table, throttle

HEAR = """new MutationObserver((changes) => changes.forEach(({addedNodes}) => addedNodes.forEach(
  (node) => node.parentNode?.id === "notices" && heard(node.textContent))))
  .observe(document, {childList: true, subtree: true})"""


@pytest.fixture(scope="module")
def study(make_study):
    """Each test has photographs of its own, which it searches for."""
    return make_study(
        [
            f"{test}-{name}"
            for test, names in {"verdict": "abc", "clash": "ab", "walk": "abcd"}.items()
            for name in names
        ]
    )


@pytest.fixture(scope="module")
def pages(launched, reviewing, study):
    with reviewing(study) as address:
        yield (opened := [launched.open(address, user) for user in ("ada", "ben")])
        for page in opened:
            page.context.close()


@pytest.fixture
def at(browser, pages):
    def search(test):
        reviewers = [Part(page, "#page") for page in pages]
        for each in reviewers:
            throttle(each.page, 0)
            each.pick("Sort", "By name")
            each.within.get_by_label("Search").fill(test)
            each.choose(f"{test}-a.png")
        return reviewers

    return search


def entry(study, name):
    return study.entries(Query(name))[0]


def test_a_colleagues_verdict_is_named_and_never_undone_without_a_word(at, study):
    ada, ben = at("verdict")
    ben.choose("verdict-b.png")
    ben.judge("a", "verdict-c.png")
    expect(ben.row("verdict-b.png")).to_contain_text("accepted")
    pulse(ada.page)
    expect(ada.row("verdict-b.png")).to_contain_text("accepted")
    ada.judge("r", "verdict-b.png")
    expect(ada.find(".headline")).to_contain_text("Accepted by ben.")
    ada.page.keyboard.press("u")
    ada.shows("verdict-a.png")

    ada.choose("verdict-b.png")
    asked = answering(ada.page, False)
    ada.press("Turn")
    assert asked[0].startswith("Accepted by ben. A turn measures the photograph again")
    ada.judge("a", "verdict-c.png")

    # She cannot have seen this one.
    throttle(ada.page, offline=True)
    ben.page.keyboard.press("a")
    expect(ben.row("verdict-c.png")).to_contain_text("accepted")
    ada.press("Turn")
    throttle(ada.page, 0)
    expect(ada.notices).to_contain_text("verdict-c.png: Not saved: ben changed its verdict meanwhile")
    rows = table(ada.download("Download CSV"))
    decided = [[rows[f"verdict-{name}.png"][column] for column in ("decision", "decided_by", "turn")] for name in "bc"]
    assert decided == [["accepted", "ben", "0"]] * 2
    assert rows["verdict-a.png"]["decision"] == ""


def test_two_corrections_are_both_kept_until_someone_chooses(at, study):
    ada, ben = at("clash")
    throttle(ben.page, offline=True)
    ada.drag_handle("cup", "bottom", [0, 10])
    hers = ada.settled()
    ben.drag_handle("cup", "bottom", [0, -6])
    his, his_cup = ben.drawn_vcdr(), ben.drawn("cup")
    ben.judge("j", "clash-b.png")
    throttle(ben.page, 0)
    expect(ben.notices).to_contain_text("clash-a.png: Someone else corrected it meanwhile. Both are kept")
    expect(ben.row("clash-a.png")).to_contain_text("contested")

    ben.page.keyboard.press("Control+Z")
    ben.choose("clash-a.png")
    ben.page.keyboard.press("Control+Z")
    ben.page.keyboard.press("a")
    expect(ben.notices).to_contain_text("Choose between the outlines first")
    assert ben.settled() == hers == headline(entry(study, "clash-a").vcdr, corrected=True)
    assert [entry(study, "clash-a").contested, entry(study, "clash-b").decision] == [True, None]

    expect(ben.find(".rivals polygon")).to_have_count(2)
    ben.press(f"Use the white ones by ben, {headline(his)}")
    expect(ben.row("clash-a.png")).to_contain_text("corrected")
    expect(ben.headline).to_have_text(headline(his, corrected=True))
    assert dice(ben.drawn("cup"), his_cup) > 0.999
    pulse(ada.page)
    expect(ada.headline).to_have_text(headline(his, corrected=True))
    expect(ada.button("Undo")).to_be_disabled()


class Walker:
    """A reviewer who acts at random, and notes what they meant for the photograph on their screen."""

    def __init__(self, part, user):
        self.part, self.page, self.user, self.offline = part, part.page, user, False
        self.drawn, self.judged, self.told = [], Counter(), []
        self.page.expose_function("heard", self.told.append)
        self.page.add_init_script(HEAR)
        self.page.evaluate(HEAR)

    def step(self, luck):
        part, kind = self.part, luck.choices(["key", "drag", "row", "link", "reload"], [20, 9, 4, 6, 1])[0]
        self.page.wait_for_timeout(luck.choice([0, 0, 30, 280]))
        if kind == "link":
            self.offline = not self.offline and luck.random() < 0.5
            throttle(self.page, luck.choice([0, 150]), self.offline)
        elif kind == "reload":
            self.reconnect()
            self.page.reload()
            expect(part.headline).to_be_visible(timeout=60_000)
        elif kind == "row":
            part.rows.nth(luck.randrange(4)).click()
        elif kind == "key":
            self.press(luck.choice(["a", "a", "r", "r", "u", "j", "k", "ArrowRight", "ArrowLeft"]))
        else:
            self.drag(luck.choice(["top", "bottom"]), luck.choice([-1, 1]) * luck.uniform(1.5, 3))

    def reconnect(self):
        self.offline = False
        throttle(self.page, 0)

    def on_screen(self):
        """Waits for the photograph that is on its way, as a person would."""
        if self.part.find("[aria-busy=true]").count():
            self.reconnect()
        expect(self.part.find("[aria-busy=true]")).to_have_count(0)
        return self.part.name.inner_text()

    def press(self, key):
        if key in "ar":
            self.judged[self.on_screen(), {"a": "accepted", "r": "rejected"}[key]] += 1
        self.page.keyboard.press(key)

    def drag(self, side, by):
        name = self.on_screen()
        self.part.drag_handle("cup", side, [0, by])
        self.drawn.append((name, self.part.drawn_vcdr()))


def test_after_a_random_walk_the_store_holds_exactly_what_two_reviewers_were_shown(at, study):
    luck, walkers = random.Random(21), [Walker(*each) for each in zip(at("walk"), ("ada", "ben"), strict=True)]
    for _ in range(90):
        luck.choice(walkers).step(luck)
    for walker in walkers:
        walker.reconnect()
        walker.page.evaluate("fundus.allSent()")

    entries = study.entries(Query("walk", "name"))
    words = words_of(study, entries)
    for walker in walkers:
        own = [(name, matter, value) for user, name, matter, value in words if user == walker.user]
        saved = sorted((name, value) for name, matter, value in own if matter in ("outlines", "rival"))
        assert saved == [(name, pytest.approx(vcdr, abs=1e-3)) for name, vcdr in sorted(walker.drawn)]
        assert {matter for _, matter, _ in own} <= {"outlines", "rival", "verdict"}
        for name in {name for name, matter, _ in own if matter == "rival"}:
            assert any(notice.startswith(f"{name}: Someone else corrected") for notice in walker.told)
        # U may put back a verdict that was there before, so only its photograph is known.
        assert {name for name, matter, value in own if matter == "verdict" and value} <= {
            name for name, _ in walker.judged
        }
        for name, verdict in walker.judged:
            refused = any(notice.startswith((name, "Too quick", "Choose between")) for notice in walker.told)
            assert refused or (name, "verdict", verdict) in [word[1:] for word in words]

        pulse(walker.page)
        for each in entries:
            walker.part.choose(each.name)
            expect(walker.part.headline).to_have_text(headline(each.vcdr, bool(each.corrected)))
            expect(walker.part.find("[data-verdict][aria-pressed=true]")).to_have_count(int(bool(each.verdict)))
            mark = "contested" if each.contested else each.decision or each.status
            expect(walker.part.row(each.name).locator(".mark")).to_have_text(mark)
    assert {matter for _, _, matter, _ in words} == {"outlines", "rival", "verdict"}, "the walk met a clash"


def words_of(study, entries):
    """Who said what of which photograph, with outlines as their vCDR."""
    names, words = {each.key: each.name for each in entries}, []
    with study.reading() as rows:
        for key, matter, _, stored in rows.decisions.history():
            if key in names:
                value = (said := json.loads(stored))[matter]
                if matter != "verdict":
                    value = Segmentation(*value[:2], *(Outline(np.array(points)) for points in value[2:])).vcdr
                words.append((said["by"][0], names[key], matter, value))
    return words
