import base64
import csv
import io
import re
import sys
import zipfile
from importlib.resources import files

import numpy as np
import pypdfium2
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from fundus_demo import Analyzer
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.files.images import encode_image, read_image
from fundus_demo.measures.diameters import pixel_vcdr
from fundus_demo.present import drawing

expect.set_options(timeout=30_000)
CAT = (files("skimage") / "data" / "chelsea.png").read_bytes()


@pytest.fixture(scope="module")
def address(serving, root):
    with serving([sys.executable, "app.py"], root) as address:
        yield address


@pytest.fixture
def page(address, chromium):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"]).new_page()
        outside = []

        def refuse(route):
            outside.append(route.request.url)
            route.abort()

        page.route(lambda url: not url.startswith(address), refuse)
        page.goto(address)
        yield page
        assert not outside, "the page must need nothing from another machine"


def upload(page, contents, to="#upload"):
    chosen = [{"name": name, "mimeType": "", "buffer": content} for name, content in contents.items()]
    page.locator(f"{to} input[type=file]").set_input_files(chosen)


def press(page, name, within="#one"):
    page.locator(within).get_by_role("button", name=name).first.press("Enter")


def download(page, name, within="#one"):
    with page.expect_download() as started:
        press(page, name, within)
    return started.value.path().read_bytes()


def pdf_text(data):
    (only,) = pypdfium2.PdfDocument(data)
    return " ".join(only.get_textpage().get_text_bounded().split())


def test_the_page_names_its_model_and_has_no_notice_outside_a_space(page, analyzer):
    expect(page.locator("#model")).to_have_text(f"Model: bundled, revision {analyzer.release.revision}")
    expect(page.locator("#privacy")).to_have_count(0)


def test_an_upload_shows_both_outlines_the_number_and_what_it_means(page, analyzer, example, reading):
    upload(page, {"eye.jpg": example.read_bytes()})
    expect(page.locator("#one h2")).to_have_text(f"vCDR {reading.vcdr:.2f}")
    expect(page.locator("#one .headline").first).to_contain_text("interval {:.2f} to {:.2f}".format(*reading.interval))
    expect(page.get_by_alt_text("The photograph and its ROI")).to_be_visible()
    for name in ("yolo", "unet"):
        expect(page.locator(f".{name}")).to_contain_text(f"vCDR {reading.segmentations[name].vcdr:.2f}")
        picture = read_image(base64.b64decode(page.locator(f".{name} img").get_attribute("src").partition(",")[2]))
        for colour in (drawing.DISC_COLOUR, drawing.CUP_COLOUR):
            assert (np.abs(picture - np.array(colour)).max(axis=2) < 70).sum() > 200, "an outline is drawn"
    left, right = (page.locator(f".{name} img").bounding_box() for name in ("yolo", "unet"))
    assert left["y"] == pytest.approx(right["y"], abs=2)
    assert left["x"] + left["width"] <= right["x"]
    expect(page.get_by_text("A research tool, not a diagnosis")).to_be_visible()

    press(page, "What the number means")
    expect(page.get_by_alt_text("Where the two models disagree")).to_be_visible()
    expect(page.locator("#one")).to_contain_text(
        f"specificity {analyzer.release.config.screening.specificity[0.5]:.0%}"
    )
    masks = zipfile.ZipFile(io.BytesIO(download(page, "Download masks")))
    assert np.array_equal(Image.open(masks.open("combined/eye.jpg.png")), reading.combined.mask())
    assert f"Left eye: vCDR {reading.vcdr:.2f}" in pdf_text(download(page, "Download report"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("notes.jpg", b"not a picture", "Cannot read notes.jpg"), ("cat.png", CAT, "No optic disc was found")],
    ids=["unreadable", "no disc"],
)
def test_after_the_example_a_bad_file_leaves_a_message_and_no_number(page, reading, name, content, message):
    press(page, "Try the example")
    expect(page.locator("#one h2")).to_have_text(f"vCDR {reading.vcdr:.2f}")
    page.locator("#upload").get_by_role("button", name="Clear").click()
    upload(page, {name: content})
    expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.locator("body")).not_to_contain_text("vCDR 0.")
    expect(page.locator(".yolo img")).to_be_hidden()


def test_dicom_gives_the_eye_and_the_scale_and_the_user_can_set_both(page, analyzer, small, dicom):
    row = analyzer.analyze(small, mm_per_px=0.025).to_dict()
    upload(page, {"eye.dcm": dicom(small, ImageLaterality="R", PixelSpacing=[0.025, 0.025])})
    expect(page.locator("#one .headline").first).to_contain_text(f"vCDR {row['vcdr']:.2f}Right eye")
    press(page, "Measures and rim")
    expect(page.locator(".measures")).to_contain_text(f"Temporal rim{row['rim_nasal_mm']:.2f} mm")
    page.get_by_label("Left", exact=True).check()
    expect(page.locator(".measures")).to_contain_text(f"Nasal rim{row['rim_nasal_mm']:.2f} mm")
    page.get_by_label("Millimetres per pixel").fill("0,05")
    page.keyboard.press("Enter")
    expect(page.locator(".measures")).to_contain_text(f"Nasal rim{2 * row['rim_nasal_mm']:.2f} mm")
    assert "Secret" not in page.content()


def test_both_eyes(page, small):
    page.get_by_role("tab", name="Both eyes").click()
    upload(page, {"a.png": encode_image(small, ".png")}, "#first-upload")
    upload(page, {"b.png": encode_image(small[:, ::-1], ".png")}, "#second-upload")
    expect(page.locator("#comparison")).to_have_text("vCDR difference 0.00")
    report = pdf_text(download(page, "report of both eyes", "#both"))
    assert "Left eye" in report and "Right eye" in report
    press(page, "Measures and rim", "#second")
    page.locator("#second").get_by_label("Left", exact=True).check()
    expect(page.locator("#comparison")).to_contain_text("Both photographs look like the left eye")


def test_a_correction_changes_the_reading_and_trains_a_model(page, reading, example, tmp_path):
    from trainer import train

    headline = page.locator("#one h2")
    press(page, "Try the example")
    press(page, "Correct the outlines")
    bottom = page.get_by_role("slider", name="cup at 6 o'clock")
    bottom.press("ArrowUp")
    expect(headline).to_contain_text("corrected")
    press(page, "Undo the correction")
    expect(headline).to_have_text(f"vCDR {reading.vcdr:.2f}")

    bottom.hover()
    handle, disc = bottom.bounding_box(), page.locator("[data-part=disc] .line").bounding_box()
    page.mouse.down()
    page.mouse.move(
        handle["x"] + handle["width"] / 2, handle["y"] + handle["height"] / 2 + disc["height"] / 10, steps=3
    )
    page.mouse.up()
    expect(headline).to_contain_text("corrected")
    shown = float(re.search(r"0\.\d\d", headline.inner_text())[0])
    assert shown == pytest.approx(reading.vcdr + 0.1, abs=0.015)
    expect(page.locator("#one .headline").first).to_contain_text(f"The models read: vCDR {reading.vcdr:.2f}")
    assert f"vCDR {shown:.2f}" in (report := pdf_text(download(page, "Download report")))
    assert "From corrected outlines" in report

    (tmp_path / "corrections.zip").write_bytes(download(page, "Download corrections"))
    archive = zipfile.ZipFile(tmp_path / "corrections.zip")
    (mask,) = (np.asarray(Image.open(archive.open(name))) for name in archive.namelist() if "/masks/" in name)
    assert pixel_vcdr(*disc_and_cup(mask)) == pytest.approx(shown, abs=0.012)
    options = ["--init", "bundled", "--recipe", "fine-tune", "--set", "locator.epochs=0", "yolo.epochs=0"]
    short = ["unet.epochs=1", "unet.steps_per_epoch=30", "unet.batch=4", "unet.learning_rate=5e-4"]
    train.main(["--data", str(tmp_path / "corrections.zip"), "--out", str(tmp_path / "mine"), *options, *short])
    learnt = Analyzer.from_pretrained(tmp_path / "mine").analyze(example).unet.vcdr
    assert abs(learnt - shown) < abs(reading.unet.vcdr - shown)


def test_many_photographs(page, analyzer, small):
    vcdr, grey = analyzer.analyze(small).vcdr, encode_image(small[..., 1], ".png")
    page.get_by_role("tab", name="Many photographs").click()
    photographs = {"=1+1.png": encode_image(small, ".png"), "cat.png": CAT, "empty.jpg": b"?", "grey.png": grey}
    upload(page, photographs, "#many-upload")
    expect(page.locator("#many-status")).to_contain_text("1 ok, 1 declined, 1 error, 1 review")
    names = page.locator("#many-table [data-col='0'][data-row]")
    expect(names).to_contain_text(["grey.png", "cat.png", "empty.jpg", "'=1+1.png"])
    page.get_by_label("By name").press("Space")
    expect(names.first).to_contain_text("'=1+1.png")
    names.first.click()
    expect(page.locator("#chosen h2")).to_have_text(f"vCDR {vcdr:.2f}")

    rows = {row["file"]: row for row in csv.DictReader(io.StringIO(download(page, "Download CSV", "#many").decode()))}
    assert float(rows["'=1+1.png"]["vcdr"]) == pytest.approx(vcdr, abs=1e-3)
    assert "masks/unet/grey.png.png" in zipfile.ZipFile(io.BytesIO(download(page, "and masks", "#many"))).namelist()


def test_more_than_200_files_are_refused(page):
    page.get_by_role("tab", name="Many photographs").click()
    upload(page, {f"{number}.jpg": b"?" for number in range(201)}, "#many-upload")
    expect(page.locator("#many-status")).to_contain_text("That is 201 files; the page takes 200")


def test_the_api_returns_the_row(address, example, reading, tmp_path):
    client = Client(address, analytics_enabled=False)
    assert client.predict(handle_file(example), api_name="/analyze") == reading.to_dict()
    (tmp_path / "broken.jpg").write_bytes(b"no")
    with pytest.raises(AppError, match=r"Cannot read broken\.jpg"):
        client.predict(handle_file(tmp_path / "broken.jpg"), api_name="/analyze")


def test_a_file_name_stays_text():
    from fundus_demo.ui.text import no_reading, paragraphs

    assert "&lt;b&gt;.jpg" in no_reading("Cannot read <b>.jpg")
    assert "&lt;b&gt;.jpg" in paragraphs(["<b>.jpg"])
