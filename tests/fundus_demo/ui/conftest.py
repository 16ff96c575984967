"""The page is tested as someone else would host it: mounted in their app, with a login, behind a proxy's prefix.

Gradio takes seconds to load in a browser, so tests share a page wherever they can.
"""

import socket
import threading
from contextlib import contextmanager

import gradio as gr
import pytest
import uvicorn
from fastapi import FastAPI
from playwright.sync_api import expect, sync_playwright

from fundus_demo.files.inputs import InputFile
from fundus_demo.study.store.settings import Options
from fundus_demo.study.study import Study
from fundus_demo.ui.server import review_app
from tests.fundus_demo.ui.browsing import Part, png, shifted, throttle

LOOPBACK_ONLY = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
LOGINS = [("ada", "her word"), ("ben", "his word")]
PREFIX = "/clinic"


@contextmanager
def hosting(app, prefix=""):
    """The proxy strips its prefix and names the host, as the one in Gradio's nginx guide does."""
    behind = uvicorn.Server(uvicorn.Config(None, log_level="error", timeout_graceful_shutdown=1))

    async def proxy(scope, receive, send):
        if scope["type"] == "http" and prefix:
            if not scope["path"].startswith(prefix):
                return await FastAPI()(scope, receive, send)
            scope["headers"].append((b"x-forwarded-host", dict(scope["headers"])[b"host"]))
            scope["root_path"] = prefix  # what `uvicorn --root-path` makes of the stripped request
        await app(scope, receive, send)

    behind.config.app = proxy
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=behind.run, args=([listener],), daemon=True)).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}{prefix}"
        finally:
            behind.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def address():
    from app import demo

    with hosting(gr.mount_gradio_app(FastAPI(), demo, "/eyes", auth=LOGINS), PREFIX) as host:
        yield f"{host}/eyes/"


class Browser:
    """No script may fail, and nothing may be asked of another machine."""

    def __init__(self, chromium):
        self.chromium, self.faults = chromium, []

    def open(self, address, user="ada", **options):
        size = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
        context = self.chromium.new_context(**size | options)
        own = ("http://127.0.0.1:", "blob:", "data:")
        context.on("request", lambda request: request.url.startswith(own) or self.faults.append(request.url))
        context.on("weberror", lambda error: self.faults.append(error.error))
        context.set_default_timeout(20_000)
        if user:
            assert context.request.post(f"{address}login", form={"username": user, "password": dict(LOGINS)[user]}).ok
        page = context.new_page()
        page.goto(address)
        expect(page.locator("#model")).to_be_visible(timeout=60_000)
        return page


@pytest.fixture(scope="package")
def launched(chromium):
    with sync_playwright() as playwright:
        yield Browser(playwright.chromium.launch(executable_path=chromium, args=LOOPBACK_ONLY))


@pytest.fixture
def browser(launched):
    yield launched
    faults, launched.faults[:] = list(launched.faults), []
    assert not faults


@pytest.fixture
def visit(browser):
    """Opens an address as a new visitor."""
    pages = []
    yield lambda *arguments, **options: pages.append(browser.open(*arguments, **options)) or pages[-1]
    for page in pages:
        page.context.close()


@pytest.fixture(scope="package")
def shared_page(launched, address):
    return launched.open(address)


@pytest.fixture
def page(browser, shared_page):
    yield shared_page
    throttle(shared_page, 0)
    shared_page.evaluate("fundus.remove({sure: true})")
    expect(
        shared_page.locator("fundus-photograph:not([hidden]), fundus-review[filled], fundus-visits ul")
    ).to_have_count(0)
    shared_page.evaluate("scrollTo(0, 0)")


def tab(page, title, name):
    page.get_by_role("tab", name=title).click()
    expect(page.locator(f"#{name} .drop").first).to_be_visible()
    return Part(page, f"#{name}")


@pytest.fixture
def one(page):
    return tab(page, "One eye", "one")


@pytest.fixture
def both(page):
    return tab(page, "Both eyes", "both")


@pytest.fixture
def visits(page):
    return tab(page, "Visits", "visits")


@pytest.fixture
def many(page):
    return tab(page, "Many", "many")


@pytest.fixture
def three(many, small):
    """a.png is open."""
    many.upload({f"{name}.png": png(shifted(small, 30 * number)) for number, name in enumerate("abc")})
    expect(many.rows).to_have_count(3)
    many.pick("Sort", "By name")
    many.shows("a.png")
    return many


@pytest.fixture(scope="session")
def make_study(analyzer, small, tmp_path_factory):
    """Of a.png, b.png and so on, with any facts about each."""

    def make(names, **facts):
        folder = tmp_path_factory.mktemp("review")
        study = Study.start(folder / "results", analyzer.release, Options(masks=True))
        for number, name in enumerate(names):
            (path := folder / f"{name}.png").write_bytes(png(shifted(small, 20 * number)))
            study.add(analyzer, InputFile(path, path.name), **({"facts": facts[name]} if name in facts else {}))
        return study

    return make


@pytest.fixture(scope="session")
def reviewing(analyzer):
    @contextmanager
    def review(study, logins=LOGINS):
        with hosting(review_app(study, analyzer, "secret", logins, set()), PREFIX) as host:
            yield f"{host}/secret/"

    return review
