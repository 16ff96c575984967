import sys

import pytest
from playwright.sync_api import sync_playwright

from fundus_demo.cli import main
from fundus_demo.files.images import write_image
from tests.fundus_demo.ui.browsing import BLANK, Part, shifted

LOOPBACK_ONLY = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(scope="session")
def address(serving, root):
    with serving([sys.executable, "-m", "fundus_demo", "serve"], root) as address:
        yield address


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=LOOPBACK_ONLY)


@pytest.fixture
def visit(browser):
    """Opens an address as a new visitor. No script may fail, and nothing may be asked of another machine."""
    contexts, faults = [], []

    def open_page(address, **options):
        contexts.append(context := browser.new_context(**{"viewport": {"width": 1440, "height": 1100}} | options))
        own = ("http://127.0.0.1:", "blob:", "data:")
        context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        context.on("weberror", lambda error: faults.append(error.error))
        page = context.new_page()
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(visit, address):
    return visit(address)


@pytest.fixture
def one(page):
    return Part(page, "#one")


@pytest.fixture
def many(page):
    page.get_by_role("tab", name="Many").click()
    return Part(page, "#many")


@pytest.fixture
def results(small, tmp_path):
    """A study of four eyes and a blank picture."""
    for number, name in enumerate("abcd"):
        write_image(tmp_path / "photos" / f"{name}.png", shifted(small, 30 * number))
    (tmp_path / "photos" / "z.png").write_bytes(BLANK)
    main(["analyze", str(tmp_path / "photos"), "--out", str(tmp_path / "results"), "--masks", "--workers", "1"])
    return tmp_path / "results"


@pytest.fixture
def reviewing(serving, root, results):
    return lambda: serving([sys.executable, "-m", "fundus_demo", "review", results], root)
