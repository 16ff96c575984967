"""With a finger on a phone, and by the rules of WCAG 2 as axe checks them."""

import pytest
from playwright.sync_api import expect

from tests.fundus_demo.ui.browsing import Part, extreme, in_view, png, shifted, touch
from tests.fundus_demo.visiting import three_visits

RULES = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"]}


@pytest.fixture(scope="module")
def phone(launched, address):
    page = launched.open(address, viewport={"width": 390, "height": 844}, has_touch=True, is_mobile=True)
    yield page
    page.context.close()


def test_only_one_finger_corrects_and_only_the_photograph_that_it_chose_to(browser, phone, small):
    phone.get_by_role("tab", name="Many").tap()
    review = Part(phone, "#many")
    review.upload({"a.png": png(small), "b.png": png(shifted(small, 30))})
    review.pick("Sort", "By name")
    review.shows("a.png")
    review.press("Correct the outlines")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    assert review.find("[data-handle]").first.bounding_box()["width"] > 15
    assert review.button("Undo").bounding_box()["height"] >= 44

    cup = review.drawn("cup")
    [(x, y)] = review.on_screen([extreme(cup, "bottom")])
    touch(phone, "Start", (x, y))
    touch(phone, "Move", (x, y - 12))
    touch(phone, "Start", (x, y - 12), (x, y - 120))
    touch(phone, "Move", (x, y - 30), (x, y - 100))
    touch(phone, "End")
    assert review.drawn("cup").box == cup.box, "a pinch changes nothing"

    [(x, y)] = review.on_screen([extreme(cup, "bottom")])
    for kind, down in (("Start", 10), ("Move", 22), ("Move", 35)):
        touch(phone, kind, (x + 18, y + down))
    touch(phone, "End")
    start, end = review.on_screen([extreme(cup, "bottom"), extreme(review.drawn("cup"), "bottom")])
    assert end == pytest.approx([start[0], start[1] + 25], abs=1.5), "a finger need not be exact"

    review.press("Next photograph")
    review.shows("b.png")
    [(x, y)] = review.on_screen([extreme(review.drawn("cup"), "bottom")])
    before = phone.evaluate("scrollY")
    for kind, up in (("Start", 0), ("Move", 20), ("Move", 50)):
        touch(phone, kind, (x, y - up))
    touch(phone, "End")
    phone.wait_for_function(f"scrollY > {before}")
    assert review.decisions() == {"a.png": "corrected"}


def test_the_verdict_on_both_eyes_stays_in_view_on_a_phone(browser, phone, small):
    phone.get_by_role("tab", name="Both eyes").tap()
    Part(phone, "#both").upload({"OD.png": png(small[:, ::-1]), "OS.png": png(small)})
    phone.evaluate("scrollTo(0, 0)")
    assert in_view(verdict := phone.locator("#comparison h2"))
    phone.locator("#second-case fundus-editor").scroll_into_view_if_needed()
    assert phone.evaluate("scrollY") > 800 and in_view(verdict)


def is_gradios(rule, html):
    """gr.File's name for a screen reader is worded differently from its text, and no option changes either."""
    return rule == "label-content-name-mismatch" and 'aria-label="Click to upload or drop files"' in html


def test_axe_finds_no_fault_on_any_tab(page, root, small, pixels, reading, tmp_path):
    if not (axe := root / "node_modules" / "axe-core" / "axe.min.js").exists():
        pytest.skip("needs `npm ci`")
    page.evaluate(axe.read_text(encoding="utf-8"))
    visits = {path.name: path.read_bytes() for path in three_visits(tmp_path, pixels, reading)[::2]}
    eye = {"a.png": png(small)}
    tabs = {
        "One eye": eye,
        "Both eyes": eye | {"b.png": png(small[:, ::-1])},
        "Visits": visits,
        "Many": eye | {"b.png": b"?"},
    }
    faults = {}
    for title, files in tabs.items():
        page.get_by_role("tab", name=title).click()
        tab = Part(page, f"#{title.split()[0].lower()}")
        tab.upload(files)
        expect(tab.find("h2:visible").first).to_be_visible()
        if title == "One eye":
            tab.press("Correct the outlines")
            tab.unfold("What the number means")
            tab.unfold("Measures and rim")
        page.wait_for_timeout(600)  # until nothing is fading in
        for fault in page.evaluate("(rules) => axe.run('#page', rules)", RULES)["violations"]:
            if nodes := [node["html"] for node in fault["nodes"] if not is_gradios(fault["id"], node["html"])]:
                faults[title, fault["id"]] = nodes
    assert not faults, str(faults)
