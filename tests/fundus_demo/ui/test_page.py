import base64
import io
import sys
import zipfile

import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect

from fundus_demo.files.images import read_image, write_image
from fundus_demo.pipeline.canvas import CUP_COLOUR, DISC_COLOUR
from fundus_demo.pipeline.columns import MM, PX, RATIO
from tests.fundus_demo.ui.browsing import BLANK, Part, dice, headline, pdf_text, png, shifted, table, throttle, unzipped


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
        expect(one.find(f".{name}")).to_contain_text(headline(reading.segmentations[name].vcdr))
        picture = read_image(base64.b64decode(one.find(f".{name} img").get_attribute("src").partition(",")[2]))
        for colour in (DISC_COLOUR, CUP_COLOUR):
            assert (np.abs(picture - np.array(colour)).max(axis=2) < 70).sum() > 200, "an outline is drawn"
    left, right = (one.find(f".{name} img").bounding_box() for name in ("yolo", "unet"))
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
    throttle(page)
    one.hand_over("drop", {"<b>notes.jpg": b"not a picture"})
    expect(one.find(".progress")).to_have_text("Measuring <b>notes.jpg…")
    expect(one.headline).to_be_hidden()
    expect(one.find(".headline")).to_contain_text("No readingCannot read <b>notes.jpg")
    expect(one.find("fundus-editor")).to_be_hidden()
    one.hand_over("paste", {"blank.png": BLANK})
    expect(one.find(".headline")).to_contain_text("No optic disc was found")
    expect(one.within).not_to_contain_text("vCDR 0.")
    one.hand_over("drop", {"a.png": png(small), "b.png": png(small)})
    expect(one.find("fundus-drop")).to_contain_text("That is 2 files. This box takes one.")


def test_the_eye_and_the_scale_shown_are_those_in_use(page, one, analyzer, small, dicom):
    row = analyzer.analyze(small, mm_per_px=0.025).to_dict()
    one.open("eye.dcm", dicom(small, ImageLaterality="R", PixelSpacing=[0.025, 0.025]))
    expect(one.find(".headline")).to_contain_text(f"{headline(row['vcdr'])}Right eye")
    one.unfold("Measures and rim")
    measures, scale = one.find("[data-words=measures]"), page.get_by_label("Millimetres per pixel")
    expect(measures).to_contain_text("0.025 mm per pixel, from the DICOM file")
    expect(measures).to_contain_text(f"Temporal rim{MM.shown(row['rim_nasal_mm'])} mm")

    scale.fill("a lot")
    scale.press("Tab")
    expect(page.locator("#notices")).to_contain_text("'a lot' is not a scale")
    expect(scale).to_have_value("")
    one.find("[name=eye]").select_option("left")
    expect(measures).to_contain_text(f"Nasal rim{MM.shown(row['rim_nasal_mm'])} mm")
    scale.fill("0,03 mm")
    scale.press("Enter")
    expect(measures).to_contain_text("0.03 mm per pixel, as entered")
    assert "Left eye" in pdf_text(one.download("Download report"))
    scale.fill("30")
    scale.press("Enter")
    expect(one.find(".headline")).to_contain_text("gives no human optic disc")
    expect(measures).to_contain_text(f"Nasal rim{PX.shown(row['rim_nasal_px'])} px")
    assert "Secret" not in page.content()


def test_a_photograph_turns_with_its_correction(one, analyzer, small):
    one.open("upside down.png", png(small[::-1, ::-1]))
    for degrees in (90, 180):
        one.press("Turn")
        expect(one.find(".turned")).to_have_text(f"Turned {degrees}°")
    upright = analyzer.analyze(small)
    expect(one.find(".headline")).to_contain_text(f"{headline(upright.vcdr)}Left eye")
    assert dice(one.drawn("disc"), upright.combined.disc) > 0.999

    one.press("Correct the outlines")
    one.drag_handle("cup", "bottom", [0, 8])
    one.settled()
    before = one.drawn("cup")
    one.press("Turn")
    expect(one.find(".turned")).to_have_text("Turned 270°")
    assert dice(one.drawn("cup"), before.mapped(np.array([[0, -1, len(small)], [1, 0, 0]]))) > 0.999


def test_both_eyes(page, small):
    page.get_by_role("tab", name="Both eyes").click()
    first, second, both = (Part(page, selector) for selector in ("#first-eye", "#second-eye", "#both"))
    first.open("OD.png", png(small))
    second.open("OD.png", png(small))
    expect(page.locator("#comparison")).to_contain_text("the same photograph")
    second.open("OS.png", png(small[:, ::-1]))
    expect(page.locator("#comparison")).to_contain_text("vCDR difference 0.0")
    expect(page.locator("#comparison")).not_to_contain_text("the same photograph")
    report = pdf_text(both.download("report of both eyes"))
    assert "Left eye" in report and "Right eye" in report
    assert both.downloaded == "OD and OS report.pdf"

    second.press("Correct the outlines")
    second.drag_handle("cup", "bottom", [0, 8])
    expect(page.locator("#comparison")).to_contain_text("from corrected outlines")
    second.unfold("Measures and rim")
    second.find("[name=eye]").select_option("left")
    expect(page.locator("#comparison")).to_contain_text("Both photographs look like the left eye")


def test_many_photographs_keep_their_names(page, many, analyzer, small, tmp_path):
    names = ['say "hi".png', "10:30.png", "=1+1.png", "<i>.png", "OD.png"]
    many.upload(
        {name: png(shifted(small, at)) for at, name in enumerate(names)} | {"blank.png": BLANK, "empty.jpg": b"?"}
    )
    expect(many.rows).to_have_count(7)
    many.hand_over("drop", {"OD.png": png(small[:, ::-1])})
    expect(many.rows).to_have_count(8)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("ward/OD.png", png(small))
    many.hand_over("paste", {"more.zip": packed.getvalue()})
    expect(many.rows).to_have_count(9)
    write_image(tmp_path / "clinic" / "p1" / "OD.png", small)
    (tmp_path / "clinic" / ".DS_Store").write_text("clutter")
    link, box = page.context.new_cdp_session(page), many.find("fundus-drop").bounding_box()
    folder = {"items": [], "files": [str(tmp_path / "clinic")], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        link.send("Input.dispatchDragEvent", {"type": kind, "x": box["x"] + 300, "y": box["y"] + 20, "data": folder})
    expect(many.rows).to_have_count(10)

    everyone = [*names, "blank.png", "empty.jpg", "OD (2).png", "ward/OD.png", "clinic/p1/OD.png"]
    many.within.get_by_label("Sort").select_option("name")
    expect(many.find(".file")).to_have_text(sorted(everyone, key=str.casefold))
    many.within.get_by_label("Sort").select_option("doubtful")
    expect(many.find(".mark").filter(has_text="declined").or_(many.find(".mark.error"))).to_have_text(
        ["declined", "error"]
    )
    many.within.get_by_label("Search").fill("SAY")
    expect(many.find(".file")).to_have_text(['say "hi".png'])
    expect(many.headline).to_have_text(headline(analyzer.analyze(small).vcdr))

    rows = table(many.download("Download CSV"))
    assert set(rows) == {*everyone, "'=1+1.png"} - {"=1+1.png"}
    assert float(rows['say "hi".png']["vcdr"]) == pytest.approx(analyzer.analyze(small).vcdr, abs=1e-3)
    assert "masks/unet/ward/OD.png.png" in unzipped(many.download("CSV and masks")).namelist()


def test_the_endpoint_returns_the_row(address, analyzer, example, reading, tmp_path):
    client = Client(address, analytics_enabled=False)
    assert client.predict(handle_file(example), api_name="/analyze") == reading.to_dict()
    turned = client.predict(handle_file(example), turn=180, api_name="/analyze")
    assert turned == analyzer.analyze(example, turn=180).to_dict()
    with pytest.raises(AppError, match="turn is 0, 90, 180 or 270"):
        client.predict(handle_file(example), turn=45, api_name="/analyze")
    (tmp_path / "broken.jpg").write_bytes(b"no")
    with pytest.raises(AppError, match=r"Cannot read broken\.jpg"):
        client.predict(handle_file(tmp_path / "broken.jpg"), api_name="/analyze")


def test_a_space_says_where_photographs_go_and_fetches_no_fonts(serving, root, visit, reading):
    with serving([sys.executable, "app.py"], root, SPACE_ID="ada/fundus", SYSTEM="spaces") as address:
        page = visit(address)
        expect(page.locator("#privacy")).to_contain_text("sent to the Hugging Face server")
        Part(page, "#one").press("Try the example")
        expect(page.locator("#one h2")).to_have_text(headline(reading.vcdr))
