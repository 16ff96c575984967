import csv
import io

import numpy as np
import pytest

from fundus_demo import Segmentation
from fundus_demo.cli import main
from fundus_demo.files.images import write_image
from fundus_demo.study.batch import workers
from fundus_demo.study.study import Study


@pytest.fixture
def analyze(monkeypatch, tmp_path):
    """The command, run in an empty folder and without worker processes, which take longer to start than the tests."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(workers, "in_processes", lambda job, tasks, count: (job(task) for task in tasks))
    return lambda *arguments: main(["analyze", *map(str, arguments)])


@pytest.fixture
def photo(small, tmp_path):
    """Writes the example, shifted so that each number is another picture of the same size."""

    def write(name, number=0, change=lambda pixels: pixels):
        write_image(tmp_path / name, np.ascontiguousarray(change(np.roll(small, 2 * number, axis=1))))
        return tmp_path / name

    return write


@pytest.fixture
def study(analyze, photo):
    """a.jpg and its copy, and b.jpg."""
    photo("in/a.jpg"), photo("in/b.jpg", 1), photo("in/copy.jpg")
    analyze("in", "--out", "out", "--masks", "--overlays")
    return Study.open("out")


@pytest.fixture(scope="session")
def drawn(ellipse):
    """Outlines on the small example that have the given vCDR."""
    return lambda vcdr: Segmentation(470, 470, ellipse(75, 213, 36, 40), ellipse(75, 213, 20, 40 * vcdr))


@pytest.fixture(scope="session")
def table():
    def read(path, by=lambda row: row["file"]):
        with open(path, "rb") as file:  # noqa: PTH123
            rows = list(csv.DictReader(io.StringIO(file.read().decode("utf-8-sig"), newline="")))
        assert len({by(row) for row in rows}) == len(rows)
        return {by(row): row for row in rows}

    return read
