"""The ways of starting the page, and whom it answers."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2
import numpy as np
import psutil
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect

from fundus_demo.cli import main
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr
from tests.fundus_demo.ui.browsing import BLANK, Part, headline, png, table


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@contextmanager
def stripping(prefix, address):
    """A proxy like the one in Gradio's nginx guide."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(prefix):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {**self.headers, "X-Forwarded-Host": self.headers["Host"], "Accept-Encoding": "identity"}
            with suppress(OSError), closing(HTTPConnection(address.removeprefix("http://"))) as behind:
                behind.request(self.command, self.path.removeprefix(prefix), body, headers)
                self.send_response_only((answer := behind.getresponse()).status)
                self.send_header("Content-Type", answer.getheader("Content-Type"))
                self.end_headers()
                shutil.copyfileobj(answer, self.wfile)

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}{prefix}/"
        proxy.shutdown()


def test_nothing_answers_without_the_login(address):
    asked = {
        "data": {"name": "here", "data": {}, "ticket": ""},
        "component_id": 2,
        "fn_name": "answer",
        "session_hash": "s",
    }
    answers = [httpx2.get(f"{address}{path}") for path in ("config", "gradio_api/info", "gradio_api/file=any")]
    answers += [
        httpx2.post(f"{address}gradio_api/{path}", json=asked)
        for path in ("component_server/", "upload", "run/predict")
    ]
    assert {answer.status_code for answer in answers} == {401}
    assert "fundus-desk" not in httpx2.get(address).text


def test_the_endpoints_give_the_row_the_picture_and_the_masks(serving, root, analyzer, example, reading, tmp_path):
    """Under `gradio app.py`."""
    command = [Path(sys.executable).with_name("gradio"), "app.py", "--", "--auth", "ada:her word"]
    before = set(psutil.Process().children(recursive=True))
    with serving(command, root) as address:
        started = set(psutil.Process().children(recursive=True)) - before
        try:
            assert httpx2.get(f"{address}/config").status_code == 401
            client = Client(address, auth=("ada", "her word"), analytics_enabled=False, download_files=tmp_path)
            assert set(client.view_api(return_format="dict")["named_endpoints"]) == {"/analyze", "/segment"}
            assert client.predict(path=handle_file(example), api_name="/analyze") == reading.to_dict()
            turned = client.predict(handle_file(example), turn=180, api_name="/analyze")
            assert turned == analyzer.analyze(example, turn=180).to_dict()

            picture, yolo, unet, row = client.predict(handle_file(example), api_name="/segment")
            assert row == reading.to_dict()
            assert np.array_equal(Image.open(yolo), reading.yolo.mask())
            assert np.array_equal(Image.open(unet), reading.unet.mask())
            assert Image.open(picture).width == 4 * 512
            (tmp_path / "blank.png").write_bytes(BLANK)
            _, yolo, unet, row = client.predict(handle_file(tmp_path / "blank.png"), api_name="/segment")
            assert (yolo, unet, row["status"], row["vcdr"]) == (None, None, "declined", None)

            with pytest.raises(AppError, match="turn is 0, 90, 180 or 270"):
                client.predict(handle_file(example), turn=45, api_name="/analyze")
            (tmp_path / "broken.jpg").write_bytes(b"no")
            with pytest.raises(AppError, match=r"Cannot read broken\.jpg"):
                client.predict(handle_file(tmp_path / "broken.jpg"), api_name="/segment")
        finally:
            for process in started:  # `gradio` passes no signal on to the app
                if "-u" in process.cmdline():
                    process.terminate()


def test_a_space_says_where_photographs_go_and_loads_nothing_from_elsewhere(serving, root, launched, reading):
    space, asked, refusals = {"SPACE_ID": "ada/fundus", "SYSTEM": "spaces"}, [], {}
    with serving([sys.executable, "app.py"], root, **space) as address, launched.chromium.new_context() as context:
        context.on("request", lambda request: asked.append(request.url))
        context.on("requestfailed", lambda request: refusals.update({request.url: request.failure}))
        (page := context.new_page()).goto(address)
        expect(page.locator("#privacy")).to_contain_text("sent to the Hugging Face server", timeout=60_000)
        Part(page, "#one").press("Try the example")
        expect(page.locator("#one h2")).to_have_text(headline(reading.vcdr))
    assert {refusals.get(url) for url in asked if not url.startswith((address, "data:", "blob:"))} <= {"csp"}


def test_a_plain_launch_behind_a_proxy_keeps_uploads_private_and_deletes_them_when_it_is_killed(
    serving, root, visit, small, tmp_path
):
    def copies():
        return [path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size == len(mine)]

    mine, command = png(small), [sys.executable, "-c", "from app import demo; demo.launch()"]
    with (
        serving(command, root, TMPDIR=str(tmp_path), GRADIO_ROOT_PATH="/demo") as address,
        stripping("/demo", address) as outside,
    ):
        one = Part(page := visit(outside, None), "#one").open("mine.png", mine)
        expect(one.find("#unet img")).to_be_visible()
        with page.expect_response("**/file=**") as fetched:
            assert one.download("Download report").startswith(b"%PDF")
        (kept,) = copies()
        assert httpx2.get(f"{address}/gradio_api/file={kept}").status_code == 403
        until(lambda: httpx2.get(fetched.value.url).status_code == 403)
        assert "mine.png" not in page.evaluate("JSON.stringify(localStorage)")

        (server,) = (child for child in psutil.Process().children() if child.cmdline() == command)
        server.kill()
        until(lambda: not list(tmp_path.glob("fundus-demo-*")))


@pytest.fixture
def review(make_study, root):
    """Starts `fundus-demo review` on one port, and gives the process and the link that it prints."""
    study, started = make_study("abc"), []
    with socket.create_server(("127.0.0.1", 0)) as free:
        environment = os.environ | {"GRADIO_SERVER_PORT": str(free.getsockname()[1])}

    def start():
        command = [sys.executable, "-m", "fundus_demo", "review", study.folder]
        started.append(
            process := subprocess.Popen(command, cwd=root, env=environment, stdout=subprocess.PIPE, text=True)
        )
        return process, next(line.strip() for line in process.stdout if "http://" in line)

    yield study, start
    for process in started:
        process.kill()
        process.communicate()


def test_a_review_answers_only_its_link_and_loses_nothing_when_it_is_killed(review, visit):
    study, start = review
    server, link = start()
    host = link.rsplit("/", 2)[0]
    assert host.startswith("http://127.0.0.1:") and len(link) > len(host) + 32
    own = httpx2.get(f"{link}config", timeout=60)
    assert own.status_code == 200
    assert "frame-ancestors 'none'" in own.headers["content-security-policy"]
    for path in ("/", "/config", "/gradio_api/info", "/0123/config"):
        assert (httpx2.get(host + path).status_code, link in httpx2.get(host + path).text) == (403, False)
    for headers in ({"Host": "other.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert httpx2.get(f"{link}config", headers=headers).status_code == 403

    screen = Part(page := visit(link, None), "#page")
    screen.pick("Sort", "By name")
    screen.shows("a.png")
    screen.judge("a", "b.png")
    screen.drag_handle("cup", "bottom", [0, 10])
    drawn = screen.drawn_vcdr()
    screen.settled()
    server.kill()
    server.wait()
    screen.judge("j", "c.png")
    page.keyboard.press("r")
    expect(screen.notices).to_contain_text("Your decisions wait in this browser")

    server, again = start()
    assert again != link
    page.goto(again)
    expect(screen.find(".tally")).to_contain_text("3 of 3 done: 1 accepted, 1 corrected, 1 rejected", timeout=60_000)
    downloaded = table(screen.download("Download CSV"))
    assert b"corrected" in screen.download("Download summary")
    server.terminate()
    server.wait(60)
    rows = table((study.folder / "results.csv").read_bytes())
    assert rows == downloaded
    assert [row["decision"] for row in rows.values()] == ["accepted", "corrected", "rejected"]
    mask = np.asarray(Image.open(study.folder / "masks" / "corrected" / "b.png.png"))
    assert pixel_vcdr(*disc_and_cup(mask)) == pytest.approx(drawn, abs=0.02)


def test_a_login_that_is_not_one_is_refused_at_once(tmp_path):
    (tmp_path / "logins").write_text("ada:her word\nben\n")
    for given in ("ada", "ada:", str(tmp_path / "logins")):
        with pytest.raises(SystemExit, match="--auth takes NAME:PASSWORD"):
            main(["serve", "--auth", given])
