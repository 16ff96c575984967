import csv
import io
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest

import trainer  # noqa: F401 - sets the libraries' switches before a test imports one of them
from fundus_demo import Analyzer
from fundus_demo.core.geometry import Outline, directions
from fundus_demo.core.masks import paint
from fundus_demo.files.images import read_image, write_image
from tests.loopback_hub import LoopbackHub

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"

# A background job ignores these, and its children would too. A handler, unlike that, is not inherited.
for stop in (getattr(signal, name) for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)):
    if signal.getsignal(stop) == signal.SIG_IGN:
        signal.signal(stop, lambda *_: None)
# Test files run side by side, and torch's threads would fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

# The client reads these on import. No test may reach the real Hub, or use a developer's login or cache.
HUB, HUB_HOME = LoopbackHub(), tempfile.TemporaryDirectory()
for variable in [
    name
    for name in os.environ
    if name.startswith(("HF_", "HUGGING")) and name.endswith(("TOKEN", "CACHE", "PATH", "OFFLINE"))
]:
    del os.environ[variable]
os.environ.update(HF_ENDPOINT=HUB.address, HF_HOME=HUB_HOME.name)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where CI has the photographs, a test that needs them or a browser may not skip."""
    report = yield
    needs = {"data", "chromium"} & set(item.fixturenames)
    if report.skipped and needs and os.environ.get("CI") == "true" and DATA.is_dir():
        report.outcome, report.longrepr = "failed", f"it must run in CI, but skipped: {report.longrepr}"
    return report


@pytest.fixture
def hub(monkeypatch):
    """An empty hub and an empty cache, with the user `ada` logged in."""
    from huggingface_hub import constants

    assert HUB.address == constants.ENDPOINT
    monkeypatch.setenv("HF_TOKEN", HUB.token)
    yield HUB
    HUB.reset()
    shutil.rmtree(constants.HF_HUB_CACHE, ignore_errors=True)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    return DATA if DATA.is_dir() else pytest.skip("needs the labelled photographs in ../shared/data")


@pytest.fixture(scope="session")
def chromium():
    found = map(shutil.which, (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"))
    return next(filter(None, found), None) or pytest.skip("needs chromium on PATH, or its path in CHROMIUM")


@pytest.fixture(scope="session")
def analyzer():
    return Analyzer.from_pretrained()


@pytest.fixture(scope="session")
def example():
    return ROOT / "fundus_demo" / "ui" / "example.jpg"


@pytest.fixture(scope="session")
def pixels(example):
    return read_image(example)


@pytest.fixture(scope="session")
def reading(analyzer, example):
    return analyzer.analyze(example)


@pytest.fixture(scope="session")
def small(pixels):
    return cv2.resize(pixels, (470, 470), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="session")
def dicom():
    """Gives the bytes of an ophthalmic DICOM file. `frame` is its compressed picture, if it is compressed."""

    def make(array, photometric="RGB", syntax=pydicom.uid.ExplicitVRLittleEndian, frame=None, **tags):
        dataset = pydicom.Dataset()
        dataset.SOPClassUID = pydicom.uid.OphthalmicPhotography8BitImageStorage
        dataset.PatientName, dataset.PatientID = "Secret^Patient", "SecretID"
        dataset.set_pixel_data(array, "RGB" if frame else photometric, tags.pop("bits", 8 * array.itemsize))
        dataset.file_meta.TransferSyntaxUID = syntax
        if frame:
            dataset.PhotometricInterpretation = photometric
            dataset.PixelData = pydicom.encaps.encapsulate([bytes(frame)])
            dataset["PixelData"].VR = "OB"
        dataset.update(tags)
        dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
        return file.getvalue()

    return make


@pytest.fixture(scope="session")
def ellipse():
    def make(x, y, half_width, half_height, degrees=0):
        (cos, sin) = directions(np.radians(degrees))
        upright = Outline(directions(np.linspace(0, 2 * np.pi, 128, endpoint=False)) * [half_width, half_height])
        return upright.mapped(np.array([[cos, -sin, x], [sin, cos, y]]))

    return make


@pytest.fixture(scope="session")
def serving():
    """Runs a command that serves the page, and gives its address."""

    @contextmanager
    def serve(command, cwd, **environment):
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        process = subprocess.Popen(command, cwd=cwd, env={**os.environ, "GRADIO_SERVER_PORT": str(port), **environment})
        try:
            for _ in range(600):
                assert process.poll() is None, "the server stopped"
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()
            process.wait(30)

    return serve


@pytest.fixture(scope="session")
def make_dataset(small, ellipse):
    """Writes an image folder from the example, with rough elliptical masks. The last cup of a split is unlabelled."""

    def make(folder, **counts):
        turns = itertools.count(1)  # no photograph may be in two splits
        for split, count in counts.items():
            rows = [("image_file_name", "mask_file_name", "id")]
            for number in range(count):
                cup = ellipse(77, 213, 14 + number, 15) if number < count - 1 else None
                rows.append((f"images/{number}.jpg", f"masks/{number}.png", f"{split}{number}"))
                picture, middle = small.copy(), np.s_[120:350, 120:350]
                turn = cv2.getRotationMatrix2D((115, 115), 11 * next(turns), 1)
                picture[middle] = cv2.warpAffine(small[middle], turn, (230, 230), borderMode=cv2.BORDER_REFLECT)
                write_image(folder / split / rows[-1][0], picture)
                write_image(folder / split / rows[-1][1], paint(ellipse(75, 213, 33, 37), cup, 470, 470))
            with (folder / split / "metadata.csv").open("w", newline="") as file:
                csv.writer(file).writerows(rows)
        return folder

    return make
