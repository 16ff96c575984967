import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from fundus_demo.cli import main
from fundus_demo.files.inputs import find_photographs


def rows(folder):
    with (folder / "results.csv").open(encoding="utf-8", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_a_folder_gives_a_row_masks_and_an_overlay_per_photograph(tmp_path, example, reading):
    photos, out = tmp_path / "photos", tmp_path / "out"
    touch(photos, "sub/empty.jpg", "notes.txt", ".hidden.jpg", "__MACOSX/a.jpg")
    for name in ("a.jpg", "sub/眼.JPG", "=1+1.jpg"):
        shutil.copy(example, photos / name)
    Image.new("RGB", (300, 200), "orange").save(photos / "a.png")
    with pytest.raises(SystemExit, match=r"^3$"):
        main(["analyze", str(photos), "--out", str(out), "--masks", "--overlays"])

    table = rows(out)
    statuses = {"a.jpg": "ok", "sub/眼.JPG": "ok", "'=1+1.jpg": "ok", "a.png": "declined", "sub/empty.jpg": "error"}
    assert {name: row["status"] for name, row in table.items()} == statuses
    assert float(table["a.jpg"]["vcdr"]) == pytest.approx(reading.vcdr, abs=1e-4)
    assert table["a.png"]["vcdr"] == table["sub/empty.jpg"]["vcdr"] == ""
    assert "empty.jpg: the file is empty" in table["sub/empty.jpg"]["reason"]
    for name, model in reading.segmentations.items():
        assert np.count_nonzero(np.asarray(Image.open(out / "masks" / name / "sub/眼.JPG.png")) != model.mask()) < 3
    assert not (out / "masks/combined/a.png.png").exists()
    assert Image.open(out / "overlays/a.jpg.jpg").width == 3 * Image.open(out / "overlays/a.png.jpg").width


def test_results_are_never_overwritten_or_analysed(tmp_path, example, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(example, "eye.jpg")
    for options in (["--masks", "--overlays"], ["--masks"], ["--masks", "--overlays"]):
        main(["analyze", ".", *options])
    assert list(rows(tmp_path / "results")) == list(rows(tmp_path / "results-2")) == ["eye.jpg"]
    assert not (tmp_path / "results-3").exists(), "the same command goes back to its own folder"
    touch(tmp_path, "mine/results.csv")
    with pytest.raises(SystemExit, match="already exists"):
        main(["analyze", ".", "--out", "mine"])


def test_dicom_files_are_found_without_a_suffix(tmp_path, small, dicom):
    for name in ("IM000001", "1.2.840.5", "DICOMDIR"):
        (tmp_path / name).write_bytes(dicom(small))
    (tmp_path / "LICENSE").write_text("not a picture")
    assert [found.name for found in find_photographs([tmp_path])] == ["1.2.840.5", "IM000001"]


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["x/a.jpg"], ["a.jpg"]),
        (["x", "x/a.jpg", "y/../x"], ["a.jpg", "b.jpg"]),
        (["x", "y"], ["x/a.jpg", "b.jpg", "y/a.jpg"]),
        (["x/a.jpg", "z/x/a.jpg"], ["in/x/a.jpg", "z/x/a.jpg"]),
        (["x/b.jpg", "z/B.JPG"], ["x/b.jpg", "z/B.JPG"]),
    ],
)
def test_two_inputs_never_share_a_name(tmp_path, given, names):
    touch(tmp_path / "in", "x/a.jpg", "x/b.jpg", "y/a.jpg", "z/x/a.jpg", "z/B.JPG")
    assert [found.name for found in find_photographs([tmp_path / "in" / path for path in given])] == names


def test_linked_folders_are_searched_once(tmp_path):
    touch(tmp_path, "elsewhere/a.jpg", "in/b.jpg")
    (tmp_path / "in/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    assert [found.name for found in find_photographs([tmp_path / "in"])] == ["b.jpg", "link/a.jpg"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["missing.jpg"], "does not exist"), (["."], "No photographs"), ([".", "--model", "."], "not a release")],
)
def test_a_mistake_gets_one_line_and_writes_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match=message):
        main(["analyze", *arguments])
    assert not any(tmp_path.iterdir())


def test_the_environment_chooses_the_model(example, monkeypatch):
    monkeypatch.setenv("FUNDUS_DEMO_MODEL", "elsewhere")
    with pytest.raises(SystemExit, match="elsewhere is not a release"):
        main(["analyze", str(example)])


def test_analysing_imports_no_training_library(tmp_path, example):
    program = "import sys; from fundus_demo.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program, "analyze", example, "--out", tmp_path], text=True)
    assert "onnxruntime" in output.split()
    assert not {"torch", "ultralytics", "datasets", "gradio", "trainer", "fpdf", "pydicom"} & set(output.split())
