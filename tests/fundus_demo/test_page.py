import io
import sys
from importlib.resources import files

import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from fundus_demo import drawing

expect.set_options(timeout=30_000)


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


def upload(page, name, content):
    page.locator("#upload input[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": content})


def fetch(page, selector, attribute):
    response = page.request.get(page.locator(selector).first.get_attribute(attribute))
    return np.asarray(Image.open(io.BytesIO(response.body())))


def test_the_page_names_its_model_and_has_no_notice_outside_a_space(page, analyzer):
    expect(page.locator("#model")).to_have_text(f"Model: bundled, revision {analyzer.release.revision}")
    expect(page.locator("#privacy")).to_have_count(0)


def test_an_upload_shows_both_overlays_and_the_vcdr(page, example, reading):
    upload(page, "eye.jpg", example.read_bytes())
    expect(page.locator("#headline h2")).to_have_text(f"vCDR {reading.vcdr:.2f}")
    expect(page.locator("#photograph img")).to_be_visible()
    for name in ("yolo", "unet"):
        expect(page.locator(f"#{name}-caption")).to_contain_text(f"vCDR {reading.segmentations[name].vcdr:.2f}")
        expect(page.locator(f"#{name} img")).to_be_visible()
        picture = fetch(page, f"#{name} img", "src")
        for colour in (drawing.DISC_COLOUR, drawing.CUP_COLOUR):
            assert (np.abs(picture - np.array(colour)).max(axis=2) < 70).sum() > 200, "an outline is drawn"
    left, right = (page.locator(f"#{name}").bounding_box() for name in ("yolo", "unet"))
    assert left["y"] == pytest.approx(right["y"], abs=2)
    assert left["x"] + left["width"] <= right["x"]
    expect(page.locator("#yolo-caption")).to_contain_text(f"confidence {reading.yolo.cup_confidence:.2f}")
    expect(page.get_by_text("A research tool, not a diagnosis")).to_be_visible()
    assert np.array_equal(fetch(page, "#masks a[download]", "href"), reading.combined.mask())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.jpg", b"not a picture", "Cannot read notes.jpg"),
        ("cat.png", (files("skimage") / "data" / "chelsea.png").read_bytes(), "No optic disc was found"),
    ],
    ids=["unreadable", "no disc"],
)
def test_after_the_example_a_bad_file_leaves_a_message_and_no_number(page, reading, name, content, message):
    page.get_by_role("button", name="Try the example").click()
    expect(page.locator("#headline h2")).to_have_text(f"vCDR {reading.vcdr:.2f}")
    page.locator("#upload").get_by_role("button", name="Clear").click()
    upload(page, name, content)
    expect(page.locator("#headline")).to_contain_text(message)
    expect(page.locator("body")).not_to_contain_text("vCDR 0.")
    expect(page.locator("#yolo img")).to_be_hidden()


def test_the_api_returns_the_row(address, example, reading, tmp_path):
    client = Client(address, analytics_enabled=False)
    assert client.predict(handle_file(example), api_name="/analyze") == reading.to_dict()
    (tmp_path / "broken.jpg").write_bytes(b"no")
    with pytest.raises(AppError, match=r"Cannot read broken\.jpg"):
        client.predict(handle_file(tmp_path / "broken.jpg"), api_name="/analyze")


def test_uploads_are_deleted_at_shutdown(serving, root, example, tmp_path):
    with serving([sys.executable, "app.py"], root, TMPDIR=str(tmp_path)) as address:
        Client(address, analytics_enabled=False).predict(handle_file(example), api_name="/analyze")
        assert list(tmp_path.rglob("*.jpg"))
    assert not list(tmp_path.rglob("*.jpg"))


def test_a_file_name_stays_text():
    from fundus_demo.ui.text import no_reading

    assert "&lt;b&gt;.jpg" in no_reading("Cannot read <b>.jpg")
