"""Times the page in Chromium, from the end of an upload to the frame that shows its outlines."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from fundus_demo.core.errors import FundusError

WATCH = """() => {
  performance.clearResourceTimings();
  window.drawn = new Promise(done => new MutationObserver(async (_, observer) => {
    const pictures = [...document.querySelectorAll(".yolo img, .unet img")];
    if (pictures.length < 2) return;
    observer.disconnect();
    await Promise.all(pictures.map(picture => picture.decode()));
    await new Promise(requestAnimationFrame);
    const upload = performance.getEntriesByType("resource").find(entry => entry.name.includes("/upload?"));
    done(performance.now() - upload.responseEnd);
  }).observe(document.body, {childList: true, subtree: true}));
}"""


@contextmanager
def _served() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "fundus_demo", "serve"]
    with subprocess.Popen(command, env=os.environ | {"GRADIO_SERVER_PORT": str(port)}, stdout=sys.stderr) as server:
        try:
            while not _listening(port):
                if server.poll() is not None:
                    raise FundusError("The page did not start.")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def page_milliseconds(photographs: list[Path], chromium: str) -> list[float]:
    times = []
    with _served() as address, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1440, "height": 1000})
        page.goto(address)
        for photograph in photographs:
            page.wait_for_timeout(1000)
            page.evaluate(WATCH)
            page.locator("#upload input[type=file]").set_input_files(photograph)
            page.locator(".unet img").wait_for()
            times.append(page.evaluate("window.drawn"))
            page.locator("#upload").get_by_role("button", name="Clear").click()
            page.locator(".unet img").wait_for(state="detached")
    return times
