import base64
import io
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from fundus_demo.files.images import read_image, write_image
from fundus_demo.pipeline.canvas import CUP_COLOUR, DISC_COLOUR
from fundus_demo.pipeline.columns import MM, PX, RATIO
from fundus_demo.present import wording
from tests.fundus_demo.ui.browsing import (
    BLANK,
    Part,
    dice,
    drop_from_disk,
    headline,
    in_view,
    pdf_text,
    png,
    pulse,
    shifted,
    table,
    throttle,
    unzipped,
)

UNTIL_IT_IS_TURNED = """(button) => new Promise((done) => {
  const since = Date.now();
  new MutationObserver(() => done(Date.now() - since)).observe(button.closest(".about").querySelector(".headline"),
    {childList: true});
  button.click();
})"""


def test_an_upload_shows_the_outlines_the_number_and_what_it_means(page, one, analyzer, example, reading):
    expect(page.locator("#model")).to_have_text(f"Model: bundled, revision {analyzer.release.revision}")
    expect(page.locator("#privacy")).to_have_count(0)
    expect(page.get_by_text("A research tool, not a diagnosis")).to_be_visible()
    expect(page.get_by_text("kept while this page is open, and for 55 minutes after")).to_be_visible()
    one.open("Иванова.jpg", example.read_bytes())
    expect(one.headline).to_have_text(headline(reading.vcdr))
    expect(one.find(".headline")).to_contain_text("interval {} to {}".format(*map(RATIO.shown, reading.interval)))
    assert dice(one.drawn("cup"), reading.combined.cup) > 0.999
    for name in ("yolo", "unet"):
        expect(one.find(f"#{name}")).to_contain_text(headline(reading.segmentations[name].vcdr))
        expect(one.find(f"#{name} img")).to_be_visible()
        picture = read_image(base64.b64decode(one.find(f"#{name} img").get_attribute("src").partition(",")[2]))
        for colour in (DISC_COLOUR, CUP_COLOUR):
            assert (np.abs(picture - np.array(colour)).max(axis=2) < 70).sum() > 200, "an outline is drawn"
    left, right = (one.find(f"#{name} img").bounding_box() for name in ("yolo", "unet"))
    assert left["y"] == pytest.approx(right["y"], abs=2)
    assert left["x"] + left["width"] <= right["x"]

    one.unfold("What the number means")
    expect(page.get_by_alt_text("Where the two models disagree")).to_be_visible()
    expect(one.within).to_contain_text(
        f"specificity {min(one.specificity[0.5] for one in analyzer.release.config.screening):.0%}"
    )
    mask = Image.open(unzipped(one.download("Download masks")).open("masks/combined/Иванова.jpg.png"))
    assert np.count_nonzero(mask != reading.combined.mask()) < 10
    assert one.downloaded == "Иванова masks.zip"
    assert f"Left eye: {headline(reading.vcdr)}" in pdf_text(one.download("Download report"))
    assert one.downloaded == "Иванова report.pdf"


def test_a_dropped_or_pasted_file_replaces_the_last_and_a_bad_one_leaves_no_number(page, one, reading, small):
    one.press("Try the example")
    expect(one.headline).to_have_text(headline(reading.vcdr))
    expect(one.find("#yolo img")).to_be_visible()
    throttle(page)
    one.hand_over("drop", {"<b>notes.jpg": b"not a picture"})
    expect(one.find(".case")).to_have_css("opacity", "0.25")
    expect(one.find(".headline")).to_contain_text("No readingCannot read <b>notes.jpg")
    throttle(page, 0)
    expect(one.find("fundus-editor")).to_be_hidden()
    one.hand_over("paste", {"blank.png": BLANK})
    expect(one.find(".headline")).to_contain_text("No optic disc was found")
    expect(one.within).not_to_contain_text("vCDR 0.")
    one.hand_over("drop", {"empty.jpg": b""})
    expect(one.find(".headline")).to_contain_text("Cannot read empty.jpg")
    one.hand_over("drop", {"a.png": png(small), "b.png": png(small)})
    expect(one.within).to_contain_text("That is 2 files. This tab takes one.")
    one.press("Try the example")
    one.shows("example.jpg")


def test_an_upload_that_overlaps_the_pulse_is_shown(page, one, analyzer, small):
    throttle(page)
    for number, wait in enumerate((0, 350, 700)):
        one.upload({f"{number}.png": png(picture := shifted(small, 20 * number))})
        page.wait_for_timeout(wait)
        pulse(page)
        one.shows(f"{number}.png")
        page.wait_for_timeout(800)
        expect(one.headline).to_be_visible()
        assert dice(one.drawn("disc"), analyzer.analyze(picture).combined.disc) > 0.999


def test_the_eye_and_the_scale_shown_are_those_in_use(page, one, analyzer, small, dicom):
    row = analyzer.analyze(small, mm_per_px=0.025).to_dict()
    one.open("eye.dcm", dicom(small, ImageLaterality="R", PixelSpacing=[0.025, 0.025]))
    expect(one.find(".headline")).to_contain_text(f"{headline(row['vcdr'])}Right eye")
    one.unfold("Measures and rim")
    measures, scale = one.find(".below"), one.within.get_by_label("Millimetres per pixel")
    expect(measures).to_contain_text("0.025 mm per pixel, from the DICOM file")
    expect(measures).to_contain_text(f"Temporal rim{MM.shown(row['rim_nasal_mm'])} mm")

    scale.fill("a lot")
    scale.press("Tab")
    assert in_view(one.notices.get_by_text("'a lot' is not a scale"))
    expect(scale).to_have_value("")
    one.pick("Eye", "Left (OS)")
    expect(measures).to_contain_text(f"Nasal rim{MM.shown(row['rim_nasal_mm'])} mm")
    scale.fill("0,03 mm")
    scale.press("Enter")
    expect(measures).to_contain_text("0.03 mm per pixel, as entered")
    assert "Left eye" in pdf_text(one.download("Download report"))
    scale.fill("30")
    scale.press("Enter")
    expect(why := measures.get_by_text("gives no human optic disc")).to_be_visible()
    assert abs(why.bounding_box()["y"] - scale.bounding_box()["y"]) < 100
    expect(measures).to_contain_text(f"Nasal rim{PX.shown(row['rim_nasal_px'])} px")
    assert "Secret" not in page.content()


def test_a_photograph_turns_with_its_correction_and_keeps_the_focus(page, one, analyzer, small):
    one.open("upside down.png", png(small[::-1, ::-1]))
    one.button("Turn").dblclick()
    upright = analyzer.analyze(small)
    expect(one.find(".headline")).to_contain_text(f"Turned 180°{headline(upright.vcdr)}Left eye")
    expect(one.button("Turn")).to_be_focused()
    assert dice(one.drawn("disc"), upright.combined.disc) > 0.999
    expect(one.find("#unet")).to_contain_text(headline(upright.unet.vcdr))

    one.press("Correct the outlines")
    one.drag_handle("cup", "bottom", [0, 8])
    one.settled()
    before = one.drawn("cup")
    assert one.button("Turn").evaluate(UNTIL_IT_IS_TURNED) >= 400, "the button stays put for a second click"
    expect(one.find(".turned")).to_have_text("Turned 270°")
    assert dice(one.drawn("cup"), before.mapped(np.array([[0, -1, len(small)], [1, 0, 0]]))) > 0.999


def test_the_fovea_can_be_moved_and_gives_the_discs_size(page, one, analyzer, small):
    found, whole, ring = analyzer.analyze(small), one.find(".whole svg"), one.find(".fovea")
    one.open("eye.png", png(small))
    expect(one.find(".headline")).to_contain_text(wording.disc(found))
    expect(ring).to_be_visible(visible=bool(found.fovea))

    one.button("Place the fovea").dblclick()
    expect(one.find(".saved")).to_have_text("", use_inner_text=True)
    side = whole.bounding_box()["width"]
    whole.click(position={"x": 0.6 * side, "y": 0.5 * side})
    page.keyboard.press("Shift+ArrowRight")
    one.settled()
    (row,) = table(unzipped(one.download("Download masks")).read("results.csv")).values()
    marked = float(row["fovea_x_px"]), float(row["fovea_y_px"])
    assert marked == pytest.approx(np.array([0.62, 0.5]) * len(small), abs=1.5)
    box, frame = ring.bounding_box(), whole.bounding_box()
    assert (box["x"] + box["width"] / 2 - frame["x"]) / side == pytest.approx(0.62, abs=0.01)
    assert float(row["disc_size"]) == pytest.approx(found.with_fovea(marked).row.disc_size, abs=0.002)
    expect(one.find(".headline")).to_contain_text(
        f"The disc is {found.with_fovea(marked).disc_class}".replace("is av", "is of av")
    )

    one.press("It is not visible")
    expect(one.find(".headline")).to_contain_text("The disc's size is not known")
    expect(ring).to_be_hidden()
    one.press("Automatic")
    expect(one.find(".headline")).to_contain_text(wording.disc(found))


def test_both_eyes(page, both, small):
    first, second, comparison = Part(page, "#first-case"), Part(page, "#second-case"), page.locator("#comparison")
    both.hand_over("drop", {"OD.png": png(small), "copy.png": png(small)})
    first.shows("OD.png")
    second.shows("copy.png")
    expect(comparison).to_contain_text("the same photograph")
    both.upload({"OS.png": png(small[:, ::-1])}, box=1)
    expect(comparison).not_to_contain_text("the same photograph")
    expect(comparison).to_contain_text("vCDR difference 0.0")
    report = pdf_text(both.download("Download the report of both eyes"))
    assert "Left eye" in report and "Right eye" in report
    assert both.downloaded == "OD and OS report.pdf"

    second.press("Correct the outlines")
    second.drag_handle("cup", "bottom", [0, 8])
    expect(comparison).to_contain_text("from corrected outlines")
    second.unfold("Measures and rim")
    second.pick("Eye", "Left (OS)")
    expect(comparison).to_contain_text("Both photographs look like the left eye")


def test_many_photographs_keep_their_names(page, many, analyzer, small):
    names = ['say "hi".png', "10:30.png", "=1+1.png", "<i>${1}.png", "OD.png"]
    many.upload({name: png(shifted(small, at)) for at, name in enumerate(names)} | {"blank.png": BLANK})
    expect(many.rows).to_have_count(6)
    many.hand_over("drop", {"OD.png": png(small[:, ::-1])})
    expect(many.rows).to_have_count(7)
    many.hand_over("drop", {"OD.png": b"damaged"})
    expect(many.row("OD (3).png")).to_contain_text("error")
    expect(many.find(".tally")).to_contain_text("1 error. 0 of 7 done")

    everyone = [*names, "blank.png", "OD (2).png", "OD (3).png"]
    many.pick("Sort", "By name")
    expect(many.find(".file")).to_have_text(sorted(everyone, key=str.casefold))
    many.within.get_by_label("Search").fill("SAY")
    expect(many.find(".file")).to_have_text(['say "hi".png'])
    expect(many.headline).to_have_text(headline(analyzer.analyze(small).vcdr))
    many.within.get_by_label("Search").fill("right eye")
    expect(many.find(".file")).to_have_text(["OD (2).png"])

    rows = table(many.download("Download CSV"))
    assert set(rows) == {*everyone, "'=1+1.png"} - {"=1+1.png"}
    assert float(rows['say "hi".png']["vcdr"]) == pytest.approx(analyzer.analyze(small).vcdr, abs=1e-3)
    assert "masks/unet/OD (2).png.png" in unzipped(many.download("Download CSV and masks")).namelist()


def test_zips_and_folders_give_what_they_give_on_the_command_line(page, many, small, tmp_path):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("ward/a.png", b"")
        archive.writestr("ward/b.png", png(small))
    many.hand_over("paste", {"more.zip": packed.getvalue()})
    expect(many.row("ward/b.png")).to_contain_text("0.")
    many.choose("ward/a.png")
    expect(many.find(".headline")).to_contain_text("Cannot read ward/a.png: the file is empty")

    for folder in ("dropped", "chosen"):
        write_image(tmp_path / folder / "p1" / "OD.png", small)
        for name in (".DS_Store", "notes.txt"):
            (tmp_path / folder / name).write_text("clutter")
    drop_from_disk(page, tmp_path / "dropped")
    expect(many.within).to_contain_text("Passed over dropped/notes.txt. It is not a picture")
    expect(many.rows).to_have_count(3)
    many.find("input[webkitdirectory]").set_input_files(tmp_path / "chosen")
    expect(many.rows).to_have_count(4)
    assert set(many.find(".file").all_inner_texts()) == {
        "ward/a.png",
        "ward/b.png",
        "dropped/p1/OD.png",
        "chosen/p1/OD.png",
    }
