"""Nothing leaves the machine, outlives its hour, or reaches another visitor."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import numpy as np
import psutil
import pytest
from gradio_client import Client, handle_file
from PIL import Image

from fundus_demo import FundusError
from fundus_demo.cli import main
from fundus_demo.files.images import encode_image, write_image
from fundus_demo.study.decided.corrections import write_corrections
from fundus_demo.study.study import Study
from fundus_demo.ui import calls, storage, uploads
from fundus_demo.ui.desks import Visitors

ADA, BEN = "a" * 32, "b" * 32

# Python runs this first in every process that finds it on its path, so workers are watched too.
WATCHER = """
import os, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else "127.0.0.1"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        with open(os.environ["WATCH_LOG"], "a") as log:
            print(host, file=log)
        raise OSError("stopped by the test")

sys.addaudithook(watch)
"""


@pytest.fixture
def watched(tmp_path, monkeypatch):
    """Stops, and lists, what processes started from here on try to reach."""
    (tmp_path / "sitecustomize.py").write_text(WATCHER)
    (log := tmp_path / "reached").touch()
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith(("HF_", "YOLO_", "ORT_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("WATCH_LOG", str(log))
    return lambda: log.read_text().split()


def test_the_watcher_notices(watched):
    subprocess.run([sys.executable, "-c", "import sys; sys.audit('socket.getaddrinfo', 'elsewhere')"], check=False)
    assert watched() == ["elsewhere"]


def test_the_commands_and_the_page_stay_on_loopback(watched, serving, root, example, small, tmp_path):
    write_image(tmp_path / "small.png", small)
    for command in ("analyze", "report"):
        arguments = [command, example, tmp_path / "small.png", "--out", tmp_path / command]
        subprocess.run([sys.executable, "-m", "fundus_demo", *arguments], check=True)
    with serving([sys.executable, "app.py"], root) as address:
        assert Client(address, analytics_enabled=False).predict(handle_file(example), api_name="/analyze")["vcdr"]
    assert watched() == []


def test_local_training_stays_on_loopback(watched, make_dataset, tmp_path):
    data = make_dataset(tmp_path / "clinic", train=3, validation=2)
    options = ["--data", data, "--out", tmp_path / "out", "--recipe", "smoke", "--init", "bundled"]
    subprocess.run([sys.executable, "-m", "trainer.train", *options], check=True)
    assert watched() == []


def test_no_identity_reaches_an_output(small, dicom, tmp_path, capfd):
    photos, out = tmp_path / "in", tmp_path / "out"
    photos.mkdir()
    (photos / "a.dcm").write_bytes(dicom(small))
    exif = Image.Exif()
    exif[0x010E] = "Secret Patient"
    Image.fromarray(small).save(photos / "b.jpg", exif=exif)
    assert all(b"Secret" in path.read_bytes() for path in photos.iterdir())
    main(["analyze", str(photos), "--out", str(out), "--masks", "--overlays"])
    main(["report", *map(str, photos.iterdir()), "--out", str(out / "report.pdf")])
    study = Study.open(out)
    for entry in study.entries():
        study.decide(entry.key, outlines=study.analysis(entry.id).unet)
    write_corrections(study, out / "c.zip")
    assert not [path for path in out.rglob("*") if path.is_file() and b"Secret" in path.read_bytes()]
    assert "Secret" not in "".join(capfd.readouterr())


def test_a_desk_is_kept_while_it_is_used_and_deleted_within_the_hour_after(analyzer):
    assert storage.KEEP_SECONDS + storage.SWEEP_EVERY_SECONDS < 3600
    visitors = Visitors(analyzer, 10)
    ada, ben = visitors.at(ADA, adding=True), visitors.at(BEN, adding=True)
    ada.last_used = ben.last_used = time.monotonic() - storage.KEEP_SECONDS - 1
    assert visitors.at(ADA) is ada
    visitors.clear_unused()
    assert (ada.study.folder.exists(), ben.study.folder.exists()) == (True, False)


def test_the_endpoints_files_are_swept_by_age(tmp_path):
    for name, age in (("old.jpg", storage.KEEP_SECONDS + 1), ("fresh.jpg", 0)):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - age,) * 2)
    storage.sweep(tmp_path, time.time() - storage.KEEP_SECONDS)
    assert [path.name for path in tmp_path.iterdir()] == ["fresh.jpg"]


def test_a_desk_opens_to_one_browser_and_one_login(analyzer, example):
    visitors = Visitors(analyzer, 100)
    tickets = [visitors.admit(*who)["ticket"] for who in ((ADA, "ada"), (ADA, "ben"), (BEN, "ada"))]
    assert uploads.take(visitors.seat(tickets[0]), "one", [{"path": str(example)}]) == []
    tickets.append(tickets[1].replace(" ben", " ada"))
    answers = [calls.answer(visitors, {"name": "view", "data": {"id": 1}, "ticket": ticket}) for ticket in tickets]
    assert answers[0]["answer"]["name"] == "example.jpg"
    assert answers[1:] == [{"answer": None}, {"answer": None}, {"expired": True}]
    with pytest.raises(FundusError, match="was not uploaded"):
        uploads.take(visitors.seat(tickets[0]), "one", [{"path": __file__}])


class Visitor:
    """Sends what the page does."""

    def __init__(self, address, secret):
        self.api, config = f"{address}/gradio_api", httpx2.get(f"{address}/config").json()
        self.ids = {part["props"].get("elem_id"): part["id"] for part in config["components"]}
        self.events = {tuple(event["targets"][0]): event["id"] for event in config["dependencies"] if event["targets"]}
        self.ticket = self.event("line", "submit", [], {"visitor": secret})[0]["ticket"]

    def event(self, part, name, data, about=None):
        sent = {"fn_index": self.events[self.ids[part], name], "trigger_id": self.ids[part], "session_hash": "test"}
        return httpx2.post(f"{self.api}/run/predict", json=sent | {"data": data, "event_data": about}).json()["data"]

    def upload(self, data):
        """The view of it, or the words of a refusal."""
        sent = httpx2.post(f"{self.api}/upload", files={"files": ("mine.jpg", data)}, timeout=60)
        if sent.is_error:
            return sent.text
        files = [{"path": path, "meta": {"_type": "gradio.FileData"}} for path in sent.json()]
        _, note, view = self.event("one-drop", "upload", [self.ticket, files])
        return note or view

    def delete(self):
        call = {"name": "remove", "data": {"sure": True}, "ticket": self.ticket}
        sent = {"data": call, "component_id": self.ids["line"], "fn_name": "answer", "session_hash": "test"}
        httpx2.post(f"{self.api}/component_server/", json=sent).raise_for_status()


def copies(folder, data):
    return [path for path in folder.rglob("*") if path.is_file() and path.read_bytes() == data]


def server_process():
    (server,) = (child for child in psutil.Process().children() if "app.py" in child.cmdline())
    return server


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP")
def test_uploads_are_bounded_and_go_when_deleted_or_when_the_terminal_closes(serving, root, small, tmp_path):
    mine = encode_image(small, ".jpg")
    (notes := tmp_path / f"{storage.PREFIX}notes").mkdir()
    (tmp_path / f"{storage.PREFIX}before-a-power-cut" / storage.TEMPORARY).mkdir(parents=True)
    (tmp_path / f"{storage.PREFIX}before-a-power-cut" / storage.LOCK).touch()
    with serving([sys.executable, "app.py", "--room", "3"], root, TMPDIR=str(tmp_path)) as address:
        ada, ben = Visitor(address, ADA), Visitor(address, BEN)
        assert ada.upload(mine)["name"] == "mine.jpg"
        second_start = "from fundus_demo.ui.storage import private_folder; private_folder()"
        subprocess.run([sys.executable, "-c", second_start], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
        assert len(copies(tmp_path, mine)) == 1, "Gradio's copy is gone, and a second server leaves ours alone"
        assert httpx2.get(f"{address}/config").json()["max_file_size"] == 200 * 10**6

        assert ada.upload(large := mine + bytes(1_000_000))["name"] == "mine.jpg"
        assert "no room" in ben.upload(large)
        assert "no room" in ben.upload(bytes(3_000_000))
        ada.delete()
        assert not copies(tmp_path, large)
        assert ben.upload(large)["name"] == "mine.jpg"
        (server := server_process()).send_signal(signal.SIGHUP)
        server.wait(30)
        assert list(tmp_path.glob(f"{storage.PREFIX}*")) == [notes]


def test_eight_visitors_each_get_their_own_answers(serving, root, analyzer, small, tmp_path):
    paths = [tmp_path / str(number) / "eye.png" for number in range(200)]
    for number, path in enumerate(paths):
        write_image(path, np.pad(small, ((number % 10 * 5, 0), (number // 10 * 5, 0), (0, 0))))
    expected = [analyzer.analyze(path).to_dict() for path in paths]
    assert len({(row["disc_x_px"], row["disc_y_px"]) for row in expected}) == 200
    with serving([sys.executable, "app.py"], root) as address, ThreadPoolExecutor(8) as pool:
        server = server_process()
        clients = [Client(address, analytics_enabled=False, verbose=False) for _ in range(8)]

        def ask(visitor, numbers):
            return {n: clients[visitor].predict(handle_file(paths[n]), api_name="/analyze") for n in numbers}

        answers, memory = {}, []
        for numbers in (range(64), range(64, 200)):
            for own in pool.map(ask, range(8), (numbers[visitor::8] for visitor in range(8))):
                answers |= own
            memory.append(server.memory_info().rss)
    assert [answers[number] for number in range(200)] == expected
    assert memory[1] - memory[0] < 30e6
