from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from fundus_demo import Analysis, Analyzer, Flag
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr
from tests.fundus_demo.ui.browsing import BLANK, dice, extreme, headline, in_view, pdf_text, png, unzipped

SIDES = {"top": 1, "bottom": 1, "left": 0, "right": 0}


@pytest.fixture
def editor(one):
    one.press("Try the example")
    one.press("Correct the outlines")
    return one


@pytest.fixture
def target(reading, ellipse):
    """A cup that is larger than the models', off their centre, and of another shape."""
    disc = reading.combined.disc.box
    return ellipse(*(disc.centre + np.array([8, -12])), 0.3 * disc.width, 0.36 * disc.height)


def saved_is_drawn(editor):
    drawn = {part: editor.drawn(part) for part in ("disc", "cup")}
    assert editor.settled() == headline(editor.drawn_vcdr(), corrected=True)
    archive = unzipped(editor.download("Download masks"))
    (name,) = (name for name in archive.namelist() if "/corrected/" in name)
    for outline, saved in zip(drawn.values(), disc_and_cup(np.asarray(Image.open(archive.open(name)))), strict=True):
        painted = outline.fill((slice(0, saved.shape[0]), slice(0, saved.shape[1])))
        assert np.count_nonzero(painted != saved) < 0.002 * saved.sum() + 2
    return True


def test_four_drags_or_one_stroke_reach_another_cup_and_each_can_be_undone(page, editor, reading, target):
    steps = [editor.drawn("cup")]
    for side, axis in SIDES.items():
        editor.drag_handle("cup", side, (extreme(target, side) - extreme(steps[-1], side)) * np.eye(2)[axis])
        steps.append(editor.drawn("cup"))
    assert dice(steps[0], target) < 0.85 < 0.96 < dice(steps[-1], target)
    assert saved_is_drawn(editor)

    for step in steps[-2::-1]:
        editor.press("Undo")
        assert dice(editor.drawn("cup"), step) > 0.999
    expect(editor.headline).to_have_text(headline(reading.vcdr))
    for step in steps[1:3]:
        page.keyboard.press("Control+Shift+Z")
        assert dice(editor.drawn("cup"), step) > 0.999
    editor.press("Remove the correction")
    expect(editor.headline).to_have_text(headline(reading.vcdr))
    page.keyboard.press("Control+Z")
    assert dice(editor.drawn("cup"), steps[2]) > 0.999

    editor.press("Draw cup")
    editor.stroke(*target.points[:124:4])
    assert dice(editor.drawn("cup"), target) > 0.98
    assert saved_is_drawn(editor)


def test_moving_pulling_and_redrawing_a_stretch_change_only_what_they_touch(editor, reading, ellipse):
    cup, disc = reading.combined.cup, reading.combined.disc
    editor.stroke(cup.centre, cup.centre + np.array([5, -9]))
    assert editor.drawn("cup").centre - cup.centre == pytest.approx([5, -9], abs=0.7)
    editor.press("Undo")

    down_right, up_left = np.array([np.pi / 4]), np.array([-3 * np.pi / 4])
    start = cup.centre + cup.radii(cup.centre, down_right) * np.sqrt([0.5, 0.5])
    editor.stroke(start, start + 10)
    pulled = editor.drawn("cup")
    assert pulled.radii(cup.centre, down_right) - cup.radii(cup.centre, down_right) == pytest.approx(14.1, abs=1)
    assert pulled.radii(cup.centre, up_left) == pytest.approx(cup.radii(cup.centre, up_left), abs=0.1)
    editor.press("Undo")

    editor.press("Draw cup")
    radius = cup.box.height / 2 + 15
    editor.stroke(*ellipse(*cup.centre, radius, radius).points[16:49:2])
    assert editor.drawn("cup").box.bottom == pytest.approx(cup.centre[1] + radius, abs=1)
    assert editor.drawn("cup").box.top == pytest.approx(cup.box.top, abs=0.5)
    assert dice(editor.drawn("disc"), disc) > 0.9999


def test_a_cup_stops_at_the_disc_on_the_screen_as_in_the_mask(editor, reading):
    editor.drag_handle("cup", "bottom", [0, 0.45 * reading.combined.disc.box.height])
    assert editor.drawn("cup").box.bottom == pytest.approx(editor.drawn("disc").box.bottom, abs=1)
    assert saved_is_drawn(editor)
    centre = editor.drawn("cup").centre
    editor.stroke(centre, centre + np.array([30, 0]), centre + np.array([160, 0]))
    assert editor.drawn("cup").box.right <= editor.drawn("disc").box.right + 0.1
    assert saved_is_drawn(editor)


def test_arrow_keys_move_each_handle_the_way_they_point(page, editor):
    for side in SIDES:
        handle = editor.button(f"{side} of the cup")
        for key, way in {"ArrowUp": [0, -1], "ArrowRight": [1, 0], "ArrowDown": [0, 1], "ArrowLeft": [-1, 0]}.items():
            before = extreme(editor.drawn("cup"), side)
            handle.press(key)
            assert np.sign((extreme(editor.drawn("cup"), side) - before).round(1)).tolist() == way
    before = editor.drawn("disc").centre
    editor.button("Whole disc").press("Shift+ArrowLeft")
    assert np.sign((editor.drawn("disc").centre - before).round(1)).tolist() == [-1, 0]
    assert saved_is_drawn(editor)


def test_a_declined_photograph_is_outlined_from_scratch(one, small, ellipse):
    one.open("dark.png", png(small // 40))
    expect(one.headline).to_have_text("No reading")
    one.press("Outline it yourself")
    one.press("Start from scratch")
    one.stroke([100, 213])
    expect(one.find(".hint")).to_have_text("Draw all the way round the disc.", use_inner_text=True)
    one.stroke([80, 200], [90, 200], [100, 201])
    expect(one.notices).to_contain_text("That line was not used")
    disc, cup = ellipse(90, 213, 33, 37), ellipse(92, 213, 20, 22.2)
    one.stroke(*disc.points[::4])
    expect(one.find(".saved")).to_have_text("Not saved yet", use_inner_text=True)
    expect(one.headline).to_have_text("No reading")
    one.stroke(*cup.points[::4])
    assert one.settled() == headline(0.6, corrected=True)
    assert dice(one.drawn("disc"), disc) > 0.98
    assert saved_is_drawn(one)


def test_nudging_the_disc_leaves_the_doubt_about_the_cup(page, one, small):
    one.open("grey.png", png(small[..., 1]))
    one.press("Correct the outlines")
    one.drag_handle("disc", "top", [0, -2])
    assert one.settled().endswith("(corrected)")
    expect(one.find(".headline")).to_contain_text("grey or red-free")
    one.drag_handle("cup", "top", [0, -6])
    expect(one.find(".headline")).not_to_contain_text("grey or red-free")


def test_a_correction_says_so_everywhere(editor, reading):
    editor.drag_handle("cup", "bottom", [0, reading.measures.disc_diameter / 10])
    shown = editor.drawn_vcdr()
    assert shown == pytest.approx(reading.vcdr + 0.1, abs=0.01)
    assert editor.settled() == headline(shown, corrected=True)
    expect(editor.find(".headline")).to_contain_text(f"The models read: {headline(reading.vcdr)}")
    editor.unfold("Measures and rim")
    expect(editor.find(".below")).to_contain_text("Measures, from corrected outlines")
    assert headline(shown, corrected=True) in pdf_text(editor.download("Download report"))

    archive = unzipped(editor.download("Download corrections"))
    (mask,) = (np.asarray(Image.open(archive.open(name))) for name in archive.namelist() if "/masks/" in name)
    assert pixel_vcdr(*disc_and_cup(mask)) == pytest.approx(shown, abs=0.012)


def test_the_hint_and_undo_open_above_the_fold(page, editor):
    assert page.evaluate("scrollY") == 0
    assert (
        in_view(editor.find(".hint"))
        and in_view(editor.button("Undo"))
        and in_view(editor.button("Bottom of the disc"))
    )


def test_a_large_cup_keeps_its_size_when_it_is_moved_against_the_margin_and_back(editor, reading):
    disc = reading.combined.disc
    editor.press("Draw cup")
    editor.stroke(*(disc.centre + 0.86 * (disc.points[::4] - disc.centre)))
    editor.press("Adjust")
    before, shown = editor.drawn("cup"), editor.settled()
    editor.stroke(before.centre, before.centre + np.array([0, 20]), before.centre + np.array([0, 40]))
    assert editor.drawn("cup").box.bottom == pytest.approx(disc.box.bottom, abs=3)
    editor.stroke(editor.drawn("cup").centre, before.centre)
    assert editor.drawn("cup").box.height == pytest.approx(before.box.height, abs=0.01)
    assert editor.settled() == shown == headline(0.86, corrected=True)


def test_a_declined_photograph_is_outlined_by_keyboard(page, one):
    one.open("blank.png", BLANK)
    one.button("Outline it yourself").press("Enter")
    start = one.drawn_vcdr()
    for _ in range(3):
        one.button("Top of the cup").press("ArrowUp")
    expect(one.headline).to_have_text("No reading")
    one.button("Use these outlines").press("Enter")
    assert one.drawn_vcdr() > start + 0.03
    assert one.settled() == headline(one.drawn_vcdr(), corrected=True)


def test_a_reading_that_is_too_uncertain_leaves_its_outlines_to_start_from(one, analyzer, small, monkeypatch):
    found = analyzer.analyze(small)
    declined = replace(Analysis.declined(Flag("too_uncertain"), small, found.detection), draft=found.combined)
    monkeypatch.setattr(Analyzer, "analyze", lambda *_, **__: declined)
    one.open("hazy.png", png(small))
    expect(one.headline).to_have_text("No reading")
    expect(one.button("Whole cup")).to_be_hidden()
    one.press("Outline it yourself")
    assert dice(one.drawn("cup"), found.combined.cup) > 0.99
    assert one.button("Whole disc").bounding_box()["height"] > 200
    assert in_view(one.button("Use these outlines"))
    one.press("Use these outlines")
    assert one.settled() == headline(found.vcdr, corrected=True)
