"""Nothing leaves the machine, outlives its hour, or reaches another visitor."""

import io
import os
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

from fundus_demo.cli import main
from fundus_demo.files.images import write_image
from fundus_demo.present.exhibit import Case
from fundus_demo.study.corrections import write_corrections
from fundus_demo.ui import storage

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
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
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


def test_no_identity_reaches_an_output(analyzer, small, dicom, tmp_path, capfd):
    photos, out = tmp_path / "in", tmp_path / "out"
    photos.mkdir()
    (photos / "a.dcm").write_bytes(dicom(small))
    exif = Image.Exif()
    exif[0x010E] = "Secret Patient"
    Image.fromarray(small).save(photos / "b.jpg", exif=exif)
    assert all(b"Secret" in path.read_bytes() for path in photos.iterdir())
    main(["analyze", str(photos), "--out", str(out), "--masks", "--overlays"])
    main(["report", *map(str, photos.iterdir()), "--out", str(out / "report.pdf")])
    write_corrections([Case.open(analyzer, path) for path in photos.iterdir()], analyzer.release, out / "c.zip")
    assert not [path for path in out.rglob("*") if path.is_file() and b"Secret" in path.read_bytes()]
    assert "Secret" not in "".join(capfd.readouterr())


def test_files_are_swept_within_the_hour(monkeypatch):
    assert storage.KEEP_SECONDS + storage.SWEEP_EVERY_SECONDS < 3600
    monkeypatch.setattr(storage, "SWEEP_EVERY_SECONDS", 0.01)
    monkeypatch.setenv("GRADIO_TEMP_DIR", "")
    with storage.private_folder() as folder:
        upload, fresh, result = map(storage.new_place, ("upload.jpg", "fresh.jpg", "report.pdf"))
        for path in (upload, fresh, result):
            path.touch()
        os.utime(upload, (time.time() - storage.KEEP_SECONDS + 1,) * 2)
        storage.expire_with(upload, result)
        deadline = time.time() + 10
        while (upload.exists() or result.exists()) and time.time() < deadline:
            time.sleep(0.01)
        assert [path for path in folder.rglob("*") if path.is_file()] == [fresh]
    assert not folder.exists()


def test_uploads_cannot_be_listed_and_are_deleted_at_shutdown(serving, root, small, tmp_path):
    Image.fromarray(small).save(picture := io.BytesIO(), "JPEG")
    with serving([sys.executable, "app.py"], root, TMPDIR=str(tmp_path)) as address:
        (path,) = httpx2.post(f"{address}/gradio_api/upload", files={"files": ("mine.jpg", picture.getvalue())}).json()
        assert list(tmp_path.rglob("mine.jpg"))
        for folder in (path.rsplit("/", up)[0] for up in (1, 2)):
            assert httpx2.get(f"{address}/gradio_api/file={folder}").status_code in (403, 404)
        assert httpx2.get(f"{address}/config").json()["max_file_size"] == 200 * 10**6
    assert not list(tmp_path.rglob("mine.jpg"))


def test_eight_visitors_each_get_their_own_answers(serving, root, analyzer, small, tmp_path):
    paths = [tmp_path / str(number) / "eye.png" for number in range(200)]
    for number, path in enumerate(paths):
        write_image(path, np.pad(small, ((number % 10 * 5, 0), (number // 10 * 5, 0), (0, 0))))
    expected = [analyzer.analyze(path).to_dict() for path in paths]
    assert len({(row["disc_x_px"], row["disc_y_px"]) for row in expected}) == 200
    with serving([sys.executable, "app.py"], root) as address, ThreadPoolExecutor(8) as pool:
        (server,) = (child for child in psutil.Process().children() if "app.py" in child.cmdline())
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
