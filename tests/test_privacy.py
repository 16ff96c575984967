"""Nothing leaves the machine, outlives its hour, or reaches another visitor."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import numpy as np
import psutil
import pytest
from gradio_client import Client, handle_file
from PIL import Image

from fundus_demo.cli import main
from fundus_demo.files.images import encode_image, write_image
from fundus_demo.study.decided.corrections import write_corrections
from fundus_demo.study.study import Study
from fundus_demo.ui import storage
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


def test_a_desk_is_kept_while_it_is_used_and_deleted_within_the_hour_after(analyzer, tmp_path):
    assert storage.KEEP_SECONDS + storage.SWEEP_EVERY_SECONDS < 3600
    visitors = Visitors(tmp_path, analyzer, storage.Room(tmp_path, 10))
    ada, ben = visitors.at(ADA, adding=True), visitors.at(BEN, adding=True)
    ada.last_used = ben.last_used = time.monotonic() - storage.KEEP_SECONDS - 1
    assert visitors.at(ADA, adding=False) is ada
    visitors.clear_unused(storage.KEEP_SECONDS)
    assert (ada.folder.exists(), ben.folder.exists()) == (True, False)


def test_the_endpoints_files_are_swept_by_age(monkeypatch, tmp_path):
    monkeypatch.setattr(storage, "SWEEP_EVERY_SECONDS", 0.01)
    for name, age in (("old.jpg", storage.KEEP_SECONDS + 1), ("fresh.jpg", 0)):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (time.time() - age,) * 2)
    with storage.every_minute(lambda: storage.sweep(tmp_path, time.time() - storage.KEEP_SECONDS)):
        deadline = time.time() + 10
        while (tmp_path / "old.jpg").exists() and time.time() < deadline:
            time.sleep(0.01)
    assert [path.name for path in tmp_path.iterdir()] == ["fresh.jpg"]


def put(address, token, name, data):
    return httpx2.put(f"{address}/desk/{token}/file", params={"place": "many", "name": name}, content=data, timeout=60)


def copies(folder, data):
    return [path for path in folder.rglob("*") if path.is_file() and path.read_bytes() == data]


def server_process():
    (server,) = (child for child in psutil.Process().children() if "app.py" in child.cmdline())
    return server


def test_uploads_are_private_bounded_and_deleted(serving, root, small, tmp_path):
    mine = encode_image(small, ".jpg")
    with serving([sys.executable, "app.py", "--room", "2"], root, TMPDIR=str(tmp_path)) as address:
        put(address, ADA, "mine.jpg", mine).raise_for_status()
        (path,) = httpx2.post(f"{address}/gradio_api/upload", files={"files": ("mine.jpg", mine)}).json()
        (on_the_desk,) = set(map(str, copies(tmp_path, mine))) - {path}
        for hidden in (on_the_desk, *(path.rsplit("/", up)[0] for up in (1, 2))):
            assert httpx2.get(f"{address}/gradio_api/file={hidden}").status_code in (403, 404)
        assert httpx2.get(f"{address}/desk/{ADA}/photograph?id=1").json()["name"] == "mine.jpg"
        assert httpx2.get(f"{address}/desk/{BEN}/photograph?id=1").json() is None
        assert httpx2.get(f"{address}/config").json()["max_file_size"] == 200 * 10**6

        put(address, ADA, "large.jpg", mine + bytes(1_200_000)).raise_for_status()
        assert "no room" in put(address, BEN, "large.jpg", mine + bytes(1_000_000)).json()["message"]
        assert httpx2.post(f"{address}/gradio_api/upload", files={"files": bytes(1_000_000)}).status_code == 507
        httpx2.delete(f"{address}/desk/{ADA}/file").raise_for_status()
        assert list(map(str, copies(tmp_path, mine))) == [path]
        put(address, BEN, "large.jpg", mine + bytes(1_000_000)).raise_for_status()
    assert not list(tmp_path.glob(f"{storage.PREFIX}*"))


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="Windows has no SIGHUP")
def test_uploads_go_when_the_terminal_closes_or_at_the_start_after_a_kill(serving, root, small, tmp_path, monkeypatch):
    mine = encode_image(small, ".jpg")
    (notes := tmp_path / f"{storage.PREFIX}notes").mkdir()
    with serving([sys.executable, "app.py"], root, TMPDIR=str(tmp_path)) as address:
        put(address, ADA, "mine.jpg", mine)
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
        monkeypatch.setenv("GRADIO_TEMP_DIR", "")
        with storage.private_folder():
            assert copies(tmp_path, mine), "a second server leaves a running one's alone"
        server_process().kill()
    assert copies(tmp_path, mine)
    monkeypatch.undo()
    with serving([sys.executable, "app.py"], root, TMPDIR=str(tmp_path)) as address:
        assert not copies(tmp_path, mine)
        put(address, ADA, "mine.jpg", mine).raise_for_status()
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
