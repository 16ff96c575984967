"""Times the page in Chromium: `python -m trainer.evaluation.page_timing [ROWS]` reviews a large study."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from fundus_demo.core.errors import FundusError
from trainer.evaluation.study_timing import REAL_FILES, large_study

LOOK_MILLISECONDS = 500  # the least that a person spends on a photograph
# Each ends with the frame after the next photograph's pictures are decoded.
WATCH = """
const start = () => window.started = performance.now();
for (const name of ["change", "keydown", "click"]) addEventListener(name, start, true);
const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
window.drawn = async (selector = "fundus-photograph image") => {
  const sources = () => [...document.querySelectorAll(selector)];
  const look = () => sources()[0]?.src ?? sources()[0]?.closest("fundus-photograph").look?.id;
  const before = look();
  await new Promise(done => new MutationObserver((_, own) => look() && look() !== before && done(own.disconnect()))
    .observe(document, {subtree: true, childList: true, attributes: true}));
  await Promise.all(sources().map(picture => picture.decode()));
  await frame();
  return performance.now() - (window.started ?? 0);
};
window.next = drawn();
"""


@contextmanager
def browsing(chromium: str, *command: str) -> Iterator[Page]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {"GRADIO_SERVER_PORT": str(port), "FUNDUS_DEMO_SECRET": (secret := secrets.token_hex())}
    with subprocess.Popen(
        [sys.executable, "-m", "fundus_demo", *command], env=environment, stdout=sys.stderr
    ) as server:
        try:
            while not _listening(port):
                if server.poll() is not None:
                    raise FundusError("The page did not start.")
                time.sleep(0.2)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium)
                page = browser.new_page(viewport={"width": 1440, "height": 1000})
                page.add_init_script(WATCH)
                page.goto(f"http://127.0.0.1:{port}/" + f"{secret}/" * (command[0] == "review"))
                yield page
        finally:
            server.terminate()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _timed(page: Page, times: list[float], *selector: str) -> Iterator[None]:
    page.wait_for_timeout(LOOK_MILLISECONDS)
    page.evaluate("(selector) => void (window.next = drawn(...selector))", list(selector))
    yield
    times.append(page.evaluate("window.next"))


def page_milliseconds(photographs: list[Path], chromium: str, *selector: str) -> list[float]:
    """From choosing each file, so with its upload, to the frame that shows its outlines, or some other picture."""
    times: list[float] = []
    with browsing(chromium, "serve") as page:
        page.locator("#one input[type=file]").wait_for(state="attached")
        for photograph in photographs:
            with _timed(page, times, *selector):
                page.locator("#one input[type=file]").set_input_files(photograph)
    return times


def review_milliseconds(chromium: str, count: int = 50_000) -> dict[str, list[float]]:
    """Each until a photograph is drawn. The first starts at the address bar, with nothing cached."""
    with tempfile.TemporaryDirectory() as folder:
        study = large_study(Path(folder), count)
        with study.database.writing() as connection:  # those that have files go first
            connection.execute("UPDATE photographs SET doubt = -1 WHERE id <= ?", [REAL_FILES])
        with browsing(chromium, "review", str(study.folder)) as page:
            opened, again, accepted, chosen = [page.evaluate("window.next")], [], list[float](), list[float]()
            for _ in range(3):
                page.reload()
                again.append(page.evaluate("window.next"))
            for _ in range(REAL_FILES - 1):
                with _timed(page, accepted):
                    page.keyboard.press("a")
            for row in reversed(range(REAL_FILES - 1)):
                with _timed(page, chosen):
                    page.get_by_role("listbox", name="Photographs").get_by_role("option").nth(row).click()
    return {"Open": opened, "Reload": again, "Accept, and the next": accepted, "Choose any row": chosen}


def main(count: int = 50_000) -> None:
    for name, times in review_milliseconds(shutil.which("chromium") or "chromium", count).items():
        print(f"{name}: median {median(times):.0f} ms, slowest {max(times):.0f} ms of {len(times)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
