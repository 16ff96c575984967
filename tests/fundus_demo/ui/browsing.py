"""What a person does on the page, and what they can see of it."""

import csv
import io
import re
import zipfile
from base64 import b64encode
from functools import cache

import numpy as np
import pypdfium2
from playwright.sync_api import expect

from fundus_demo.core.geometry import Outline
from fundus_demo.files.images import encode_image
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.columns import RATIO

expect.set_options(timeout=20_000)

BLANK = encode_image(np.full((300, 400, 3), 120, np.uint8), ".png")
TO_SCREEN = """(svg, points) => points.map(([x, y]) => new DOMPoint(x, y).matrixTransform(svg.getScreenCTM()))
  .map(({x, y}) => [x, y])"""
HAND_OVER = """(target, [kind, files]) => {
  const data = new DataTransfer();
  for (const [name, text] of files) data.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], name));
  target.dispatchEvent(kind === "drop" ? new DragEvent(kind, {dataTransfer: data, bubbles: true, cancelable: true})
    : new ClipboardEvent(kind, {clipboardData: data, bubbles: true}));
}"""


def png(pixels):
    return encode_image(pixels, ".png")


def shifted(pixels, by):
    """Another photograph, whose disc is somewhere else."""
    return np.pad(pixels, ((by, 0), (by, 0), (0, 0)))


def headline(vcdr, corrected=False):
    return f"vCDR {RATIO.shown(vcdr)}" + " (corrected)" * corrected


def pdf_text(data):
    (only,) = pypdfium2.PdfDocument(data)
    return " ".join(only.get_textpage().get_text_bounded().split())


def table(data):
    return {row["file"]: row for row in csv.DictReader(io.StringIO(data.decode("utf-8-sig")))}


def unzipped(data):
    return zipfile.ZipFile(io.BytesIO(data))


def dice(first, second):
    window = slice(0, 1500), slice(0, 1500)
    first, second = first.fill(window), second.fill(window)
    return 2 * (first & second).sum() / (first.sum() + second.sum())


def extreme(outline, side):
    axis, sign = {"top": (1, -1), "bottom": (1, 1), "left": (0, -1), "right": (0, 1)}[side]
    return outline.points[(sign * outline.points[:, axis]).argmax()]


@cache
def devtools(page):
    link = page.context.new_cdp_session(page)
    link.send("Network.enable")
    return link


def throttle(page, latency=300, offline=False):
    rates = {"latency": latency, "downloadThroughput": -1, "uploadThroughput": -1}
    devtools(page).send("Network.emulateNetworkConditions", {"offline": offline, **rates})


def touch(page, kind, *points):
    fingers = [{"x": x, "y": y, "id": number} for number, (x, y) in enumerate(points)]
    devtools(page).send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})


def drop_from_disk(page, *paths):
    """As the operating system does, so that a folder can be opened."""
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools(page).send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 60, "data": data})


def pulse(page):
    """What the page does by itself every 15 seconds."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def answering(page, yes):
    """The next question gets this answer. Its words go into the list."""
    asked = []
    page.once("dialog", lambda box: asked.append(box.message) or (box.accept() if yes else box.dismiss()))
    return asked


def in_view(locator):
    expect(locator).to_be_in_viewport(ratio=1)
    return True


class Part:
    """The part of a page that shows one photograph."""

    def __init__(self, page, selector):
        self.page, self.within = page, page.locator(selector)
        self.headline, self.name = self.find(".headline h2"), self.find(".headline .name")
        self.rows, self.notices = self.find("fundus-review [role=option]"), page.locator("#notices")

    def find(self, selector):
        return self.within.locator(selector)

    def button(self, name):
        return self.within.get_by_role("button", name=name).first

    def press(self, name):
        self.button(name).click()

    def unfold(self, name):
        if (panel := self.button(name)).evaluate("button => !button.nextElementSibling.checkVisibility()"):
            panel.click()

    def pick(self, label, option):
        self.within.get_by_label(label, exact=True).click()
        self.page.get_by_role("option", name=option).click()

    def upload(self, contents, box=0):
        chosen = [{"name": name, "mimeType": "", "buffer": content} for name, content in contents.items()]
        expect(self.find(".drop table")).to_have_count(0)
        self.find(".drop").nth(box).locator("input[type=file]").set_input_files(chosen)

    def hand_over(self, kind, contents):
        """`kind` is "drop" or "paste"."""
        encoded = [[name, b64encode(content).decode()] for name, content in contents.items()]
        expect(self.find(".drop:not(:has(input)), .drop table")).to_have_count(0)
        self.within.evaluate(HAND_OVER, [kind, encoded])

    def open(self, name, content):
        self.upload({name: content})
        self.shows(name)
        return self

    def shows(self, name):
        expect(self.find(".drop:not(:has(input)), .drop table, [aria-busy=true]")).to_have_count(0)
        expect(self.find("fundus-photograph:not([aria-busy], [hidden]) .name")).to_have_text(name)

    def row(self, name):
        return self.rows.filter(has=self.page.get_by_text(name, exact=True))

    def choose(self, name):
        self.row(name).click()
        self.shows(name)

    def judge(self, key, then):
        """After a glance, as a person would."""
        self.page.wait_for_timeout(260)
        self.page.keyboard.press(key)
        self.shows(then)

    def download(self, name):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name, exact=True).click()
        self.downloaded = started.value.suggested_filename
        return started.value.path().read_bytes()

    def decisions(self):
        return {name: row["decision"] for name, row in table(self.download("Download CSV")).items() if row["decision"]}

    def drawn(self, part):
        points = self.find(f"[data-part={part}] .line").get_attribute("points")
        return Outline(np.array(re.split("[ ,]", points), float).reshape(-1, 2))

    def drawn_vcdr(self):
        return Segmentation(1, 1, self.drawn("disc"), self.drawn("cup")).vcdr

    def on_screen(self, points):
        (svg := self.find("fundus-editor svg")).scroll_into_view_if_needed()
        return svg.evaluate(TO_SCREEN, np.asarray(points, float).tolist())

    def stroke(self, *points):
        """Press at the first of these points of the photograph, pass through the others, and let go."""
        first, *others = self.on_screen(points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def drag_handle(self, part, side, by):
        start = extreme(self.drawn(part), side)
        self.stroke(start, start + np.divide(by, 2), start + by)

    def settled(self):
        """The headline, once it is that of the outlines on the screen."""
        expect(self.find(".saved")).to_have_text("Saved", use_inner_text=True)
        return self.headline.inner_text()
