import codecs
import csv
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from fundus_demo.cli import main


def rows(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_a_folder_gives_a_row_masks_and_an_overlay_per_photograph(tmp_path, example, reading, capsys):
    photos, out = tmp_path / "photos", tmp_path / "out"
    touch(photos, "sub/empty.jpg", "notes.txt", ".hidden.jpg", "__MACOSX/a.jpg")
    for name in ("a.jpg", "sub/眼.JPG", "=1+1.jpg"):
        shutil.copy(example, photos / name)
    Image.new("RGB", (300, 200), "orange").save(photos / "a.png")
    with pytest.raises(SystemExit, match=r"^3$"):
        main(["analyze", str(photos), "--out", str(out), "--masks", "--overlays"])

    assert (out / "results.csv").read_bytes().startswith(codecs.BOM_UTF8), "Excel needs it to show 眼"
    assert "1 passed over, such as notes.txt" in capsys.readouterr().err
    assert (out / "passed_over.csv").read_text().splitlines()[1].startswith("notes.txt,")
    table = rows(out)
    statuses = {
        **dict.fromkeys(["a.jpg", "sub/眼.JPG", "'=1+1.jpg"], reading.status),
        "a.png": "declined",
        "sub/empty.jpg": "error",
    }
    assert {name: row["status"] for name, row in table.items()} == statuses
    assert float(table["a.jpg"]["vcdr"]) == pytest.approx(reading.vcdr, abs=1e-4)
    assert table["a.png"]["vcdr"] == table["sub/empty.jpg"]["vcdr"] == ""
    assert "empty.jpg: the file is empty" in table["sub/empty.jpg"]["reason"]
    for name, model in reading.segmentations.items():
        assert np.count_nonzero(np.asarray(Image.open(out / "masks" / name / "sub/眼.JPG.png")) != model.mask()) < 3
    assert not (out / "masks/combined/a.png.png").exists()
    assert Image.open(out / "overlays/a.jpg.jpg").width == 4 * Image.open(out / "overlays/a.png.jpg").width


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
