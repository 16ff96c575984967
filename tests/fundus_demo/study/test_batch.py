"""A batch carries on after anything, and ends with the same folder as an undisturbed one."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from fundus_demo.cli import main
from fundus_demo.files.images import write_image
from fundus_demo.release.config import BUNDLED

COUNT = 40


@pytest.fixture(scope="module")
def photos(tmp_path_factory, small):
    folder = tmp_path_factory.mktemp("photos")
    for number in range(COUNT):
        write_image(folder / "deep" / f"={number:02}.jpg", np.pad(small, ((0, 0), (number, 0), (0, 0))))
    return folder / "deep"


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, photos):
    analyze(photos, out := tmp_path_factory.mktemp("undisturbed"))
    assert len(contents(out)) == 1 + 3 * COUNT
    return contents(out)


@pytest.fixture
def finished(tmp_path, photos):
    (tmp_path / "in").mkdir()
    for name in ("a.jpg", "b.jpg"):
        shutil.copy(photos / "=00.jpg", tmp_path / "in" / name)
    analyze(tmp_path / "in", tmp_path / "out")
    return tmp_path / "in", tmp_path / "out"


def analyze(photos, out, *options):
    main(["analyze", str(photos), "--out", str(out), "--masks", *options])


def contents(out):
    return {path.relative_to(out): path.read_bytes() for path in (out / "results.csv", *out.glob("masks/*/*"))}


def with_rows_sorted(files):
    return {path: sorted(data.splitlines()) if path.suffix == ".csv" else data for path, data in files.items()}


def row_count(out):
    return (out / "results.csv").read_bytes().count(b"\n") - 1 if (out / "results.csv").exists() else 0


def start(photos, out, *options, **popen):
    command = [sys.executable, "-m", "fundus_demo", "analyze", photos, "--out", out, "--masks", *options]
    return psutil.Popen(command, start_new_session=True, stderr=subprocess.PIPE, text=True, **popen)


def part_way(process, out):
    while row_count(out) < 5:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return [child for child in process.children() if "resource_tracker" not in " ".join(child.cmdline())]


@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_after_an_interruption(photos, undisturbed, tmp_path, how):
    workers = part_way(process := start(photos, tmp_path), tmp_path)
    os.killpg(process.pid, signal.SIGINT) if how == "Ctrl-C" else process.kill()
    # The pipe closes only when every worker has ended too.
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert workers
    assert 5 <= row_count(tmp_path) < COUNT
    first = tmp_path / "masks/unet/=00.jpg.png"
    written = first.stat().st_mtime_ns
    analyze(photos, tmp_path)
    assert contents(tmp_path) == undisturbed
    assert first.stat().st_mtime_ns == written, "finished files are not done again"


@pytest.mark.parametrize("room", [100, 3000, 60_000])
def test_after_a_full_disk(photos, undisturbed, tmp_path, room):
    process = start(photos, tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert process.communicate(timeout=60)[1].startswith("error: ")
    analyze(photos, tmp_path)
    assert contents(tmp_path) == undisturbed


def test_a_dead_worker_costs_one_row(photos, undisturbed, tmp_path):
    part_way(process := start(photos, tmp_path), tmp_path)[0].kill()
    assert process.wait(60) == 3
    assert (row_count(tmp_path), (tmp_path / "results.csv").read_text().count(",error,The worker died")) == (COUNT, 1)
    analyze(photos, tmp_path)
    assert with_rows_sorted(contents(tmp_path)) == with_rows_sorted(undisturbed)


def test_two_runs_cannot_share_a_folder(photos, tmp_path):
    part_way(process := start(photos, tmp_path), tmp_path)
    process.suspend()
    try:
        with pytest.raises(SystemExit, match="another run is using it"):
            analyze(photos, tmp_path)
    finally:
        process.resume()
    assert (process.wait(60), row_count(tmp_path)) == (0, COUNT)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(photos, undisturbed, tmp_path):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        part_way(process := start(photos, tmp_path / "out", "--scheduler", cluster.scheduler_address), tmp_path / "out")
        os.kill(cluster.workers[0].pid, signal.SIGKILL)
        assert row_count(tmp_path / "out") < COUNT
        assert process.wait(120) == 0, process.stderr.read()
    assert contents(tmp_path / "out") == undisturbed


def test_half_a_row_and_a_lost_mask_are_made_good(finished):
    photos, out = finished
    whole = contents(out)
    os.truncate(out / "results.csv", (out / "results.csv").stat().st_size - 30)
    (out / "masks/yolo/b.jpg.png").unlink()
    analyze(photos, out)
    assert contents(out) == whole


def test_a_changed_file_is_done_again_and_a_removed_one_keeps_its_row(finished, small):
    photos, out = finished
    write_image(photos / "a.jpg", small * 0)
    (photos / "b.jpg").unlink()
    analyze(photos, out)
    rows = [line.split(",")[:2] for line in (out / "results.csv").read_text().splitlines()[1:]]
    assert rows == [["b.jpg", "ok"], ["a.jpg", "declined"]]
    assert not list(out.glob("masks/*/a.jpg.png"))


def test_nothing_is_mixed_or_overwritten(finished, tmp_path, small):
    photos, out = finished
    before = contents(out)
    release = shutil.copytree(BUNDLED, tmp_path / "release")
    config = json.loads((release / "config.json").read_text())
    (release / "config.json").write_text(json.dumps(config | {"calibration": None}))
    write_image(tmp_path / "other/a.jpg", small[::-1])
    for source, options, cause in (
        (photos, ["--roi", "none"], r"other settings \(roi\)"),
        (photos, ["--model", str(release)], r"other settings \(model\)"),
        (tmp_path / "other", [], r"another a\.jpg"),
    ):
        with pytest.raises(SystemExit, match=cause):
            analyze(source, out, *options)
    assert contents(out) == before
    for edited in (b"my note\r\n" + (table := (out / "results.csv").read_bytes()), table + b"my note\r\n"):
        (out / "results.csv").write_bytes(edited)
        with pytest.raises(SystemExit, match="changed by another program"):
            analyze(photos, out)
        assert (out / "results.csv").read_bytes() == edited


def test_the_folder_says_how_it_was_made(finished, analyzer):
    photos, out = finished
    stored = json.loads((out / "fundus-demo.json").read_text())
    assert (stored["format_version"], stored["model"]["revision"]) == (1, analyzer.release.revision)
    assert (stored["settings"]["roi"], stored["settings"]["masks"]) == ("detector", True)
    assert not [path for path in out.rglob("*") if path.is_file() and bytes(photos) in path.read_bytes()]
    (out / "fundus-demo.json").write_text(json.dumps(stored | {"format_version": 2}))
    with pytest.raises(SystemExit, match="newer fundus-demo"):
        analyze(photos, out)


def test_odd_names_cost_at_most_their_own_row(photos, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("x" * 250 + ".jpg", os.fsdecode(b"caf\xe9.jpg"), 'two\n"lines",.jpg'):
        shutil.copy(photos / "=00.jpg", tmp_path / "in" / name)
    for _ in range(2):
        with pytest.raises(SystemExit, match="3"):
            analyze(tmp_path / "in", tmp_path / "out")
        table = (tmp_path / "out/results.csv").read_text()
        assert (table.count(",ok,"), table.count("too long")) == (2, 1)
