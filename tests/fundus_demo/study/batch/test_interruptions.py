"""A batch resumes after anything, and ends with the same folder as an undisturbed one."""

import importlib
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import psutil
import pytest

from fundus_demo.cli import main
from fundus_demo.files.images import write_image
from fundus_demo.study.batch import workers
from fundus_demo.study.study import Study

resource = pytest.importorskip("resource", reason="these tests interrupt a batch with POSIX signals and limits")

COUNT = 40


@pytest.fixture(scope="module")
def photos(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("photos")
    for number in range(COUNT):
        write_image(folder / "deep" / f"={number:02}.jpg", np.pad(small, ((0, 0), (number, 0), (0, 0))))
    return folder / "deep"


@pytest.fixture(scope="module")
def finished(tmp_path_factory, photos):
    analyze(photos, out := tmp_path_factory.mktemp("undisturbed"))
    return out


@pytest.fixture(scope="module")
def undisturbed(finished):
    assert len(contents(finished)) == 1 + 3 * COUNT
    return contents(finished)


def analyze(photos, out, *options):
    """Without worker processes: those of `start` have to give the same."""
    with patch.object(workers, "in_processes", lambda job, tasks, count: (job(task) for task in tasks)):
        main(["analyze", str(photos), "--out", str(out), "--masks", *options])


def contents(out):
    masks = {path.relative_to(out): path.read_bytes() for path in out.glob("masks/*/*")}
    return masks | {"rows": (out / "results.csv").read_bytes().splitlines()}


def row_count(out):
    return (out / "results.csv").read_bytes().count(b"\n") - 1 if (out / "results.csv").exists() else 0


def start(photos, out, *options, **popen):
    command = [sys.executable, "-m", "fundus_demo", "analyze", photos, "--out", out, "--masks", *options]
    return psutil.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True, **popen)


def part_way(process, out):
    while len(list(out.glob("masks/unet/*"))) < 5:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return [child for child in process.children() if "resource_tracker" not in " ".join(child.cmdline())]


@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_after_an_interruption(photos, undisturbed, tmp_path, how):
    children = part_way(process := start(photos, tmp_path), tmp_path)
    os.killpg(process.pid, signal.SIGINT) if how == "Ctrl-C" else process.kill()
    # The pipe closes only when every worker has ended too.
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert children
    assert (4 if how == "Ctrl-C" else 1) <= row_count(tmp_path) < COUNT
    first = tmp_path / "masks/unet/=00.jpg.png"
    written = first.stat().st_mtime_ns
    analyze(photos, tmp_path)
    assert contents(tmp_path) == undisturbed
    assert first.stat().st_mtime_ns == written, "finished files are not done again"


@pytest.mark.parametrize("room", [100, 150_000])
def test_after_a_full_disk(photos, undisturbed, tmp_path, room):
    process = start(photos, tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert process.communicate(timeout=60)[1].startswith("error: ")
    analyze(photos, tmp_path)
    assert contents(tmp_path) == undisturbed


def test_a_dead_worker_costs_nothing(photos, undisturbed, tmp_path):
    part_way(process := start(photos, tmp_path), tmp_path)[0].kill()
    assert process.wait(60) == 0
    assert contents(tmp_path) == undisturbed


def test_a_file_that_kills_its_worker_costs_one_row(tmp_path, monkeypatch):
    (tmp_path / "deadly.py").write_text("import os\ndef job(task): return os._exit(1) if task.name == 0 else task.name")
    monkeypatch.syspath_prepend(tmp_path)
    tasks = [SimpleNamespace(name=number) for number in range(99)]
    lost, *others = workers.in_processes(importlib.import_module("deadly").job, tasks, 2)
    assert (lost.entry.cause, others) == ("the worker died", list(range(1, 99)))


def test_two_runs_cannot_share_a_folder(photos, tmp_path):
    part_way(process := start(photos, tmp_path), tmp_path)
    with closing(sqlite3.connect(tmp_path / "study.sqlite", timeout=60)) as database:
        database.execute("BEGIN EXCLUSIVE")  # so that it is not stopped in the middle of a commit
        process.suspend()
        while process.status() != psutil.STATUS_STOPPED:
            time.sleep(0.005)
    try:
        with pytest.raises(SystemExit, match="another run is using it"):
            analyze(photos, tmp_path)
    finally:
        process.resume()
    assert (process.wait(60), row_count(tmp_path)) == (0, COUNT)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(photos, undisturbed, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        part_way(process := start(photos, tmp_path / "out", "--scheduler", cluster.scheduler_address), tmp_path / "out")
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert len(list(tmp_path.glob("out/masks/unet/*"))) < COUNT
        assert process.wait(120) == 0, process.stderr.read()
    assert contents(tmp_path / "out") == undisturbed


def test_a_process_with_threads_is_never_forked(photos, tmp_path):
    program = (
        "import os, sys, threading; from fundus_demo.cli import main;"
        "os.register_at_fork(before=lambda: print('forked'));"
        "threading.Thread(target=threading.Event().wait, daemon=True).start(); main(sys.argv[1:])"
    )
    files = photos / "=00.jpg", photos / "=01.jpg"
    said = subprocess.check_output([sys.executable, "-c", program, "analyze", *files, "--out", tmp_path], text=True)
    assert ("forked" in said, row_count(tmp_path)) == (False, 2)


REVIEWER = """
import itertools, sys
from fundus_demo.study.batch import workers
from fundus_demo.study.study import Study
study = Study.open(sys.argv[1])
field, keys = sys.argv[2], [entry.key for entry in study.entries()]
for number in itertools.count(1) if field == "for ever" else [7]:
    for key in keys:
        study.decide(key, **({"verdict": "rejected"} if field == "verdict" else {"mm_per_px": number / 1000}))
        print(key, number / 1000, flush=True)
"""


def reviewer(out, field):
    return subprocess.Popen([sys.executable, "-c", REVIEWER, out, field], stdout=subprocess.PIPE, text=True)


def test_a_kill_during_a_review_loses_no_saved_decision(finished, tmp_path):
    study = Study.open(shutil.copytree(finished, tmp_path / "out"))
    with reviewer(study.folder, "for ever") as process:
        saved = dict(process.stdout.readline().split() for _ in range(COUNT + 10))
        process.kill()
        saved |= dict(line.split() for line in process.stdout)
    ahead = [key for key, scale in saved.items() if study.decision(key).mm_per_px != float(scale)]
    assert len(saved) == COUNT and len(ahead) <= 1, "one may have been saved but not yet told"
    assert all(study.decision(key).mm_per_px > float(saved[key]) for key in ahead)


def test_two_reviewers_and_a_batch_lose_nothing_of_each_other(finished, photos, tmp_path):
    study = Study.open(shutil.copytree(finished, tmp_path / "out"))
    with reviewer(study.folder, "verdict") as first, reviewer(study.folder, "scale") as second:
        first.stdout.readline()
        analyze(photos, study.folder)
        assert (first.wait(60), second.wait(60)) == (0, 0)
    decided = [study.decision(entry.key) for entry in study.entries()]
    assert [(each.verdict, each.mm_per_px) for each in decided] == [("rejected", 0.007)] * COUNT
    main(["export", str(study.folder)])
    assert len(re.findall(r",rejected,[^,]+,scale,", (study.folder / "results.csv").read_text())) == COUNT
