"""Releases as earlier versions stored them."""

import json
import shutil
import subprocess

import pytest

from fundus_demo import Analyzer, ReleaseError
from fundus_demo.release.config import BUNDLED, MODELS, Release


@pytest.fixture
def stored(root, tmp_path):
    """Gives a folder with a config from tests/stored, and the graphs of a commit, or else today's."""

    def make(name, commit=None):
        config = json.loads((root / "tests/stored" / name).read_bytes())
        for graph in (f"{model}.onnx" for model in MODELS):
            if commit:
                show = ["git", "show", f"{commit}:fundus_demo/weights/{graph}"]
                if not shutil.which("git") or (done := subprocess.run(show, cwd=root, capture_output=True)).returncode:
                    pytest.skip("needs the repository's history")
                (tmp_path / graph).write_bytes(done.stdout)
            else:
                shutil.copy(BUNDLED / graph, tmp_path)
                config["sha256"][graph] = Release.open().config.sha256[graph]
        (tmp_path / "config.json").write_text(json.dumps(config))
        return tmp_path

    return make


@pytest.mark.parametrize(
    ("name", "window", "calibrated"),
    [
        ("release-1-first.json", "detector", False),
        ("release-1.json", "detector", True),
        ("release-2.json", "fixed", True),
    ],
)
def test_an_older_config_keeps_its_window_interval_and_thresholds(stored, example, reading, name, window, calibrated):
    analyzer = Analyzer.from_pretrained(stored(name))
    analysis = analyzer.analyze(example)
    assert (analyzer.roi, analysis.interval is not None) == (window, calibrated)
    assert analyzer.release.config.thresholds.max_vcdr_disagreement.review == 0.04
    assert analysis.vcdr == pytest.approx(reading.vcdr, abs=0.1 if window == "fixed" else 0)


def test_the_release_of_0_3_0_reads_as_it_did(stored, root):
    row = Analyzer.from_pretrained(stored("release-1.json", "02629d4")).analyze(root / "tests/stored/photos/left.jpg")
    line = (root / "tests/stored/results-1/results.csv").read_text().splitlines()[-1].split(",")
    assert (row.status, row.eye) == (line[1], line[3])
    assert [row.vcdr, *row.interval] == pytest.approx(list(map(float, line[4:7])), abs=2e-3)  # OpenCV versions differ


def test_the_release_of_0_5_0_reads_as_it_did_and_keeps_its_digest(stored, root):
    analyzer = Analyzer.from_pretrained(stored("release-4.json", "d2544e6"))
    analysis = analyzer.analyze(root / "tests/stored/photos/left.jpg")
    assert (analysis.status, analyzer.release.digest) == ("ok", "0215f105392c")
    assert [analysis.vcdr, *analysis.interval] == pytest.approx([0.4227, 0.3652, 0.5272], abs=2e-3)


def test_the_release_of_0_4_0_reads_as_it_did_and_has_no_fovea(stored, root):
    analyzer = Analyzer.from_pretrained(stored("release-3.json", "9f68c72"))
    analysis = analyzer.analyze(root / "tests/stored/photos/left.jpg")
    line = (root / "tests/stored/results-0.4.0/results.csv").read_text("utf-8").splitlines()[1].split(",")
    assert (analysis.status, analysis.eye, analysis.fovea) == (line[1], line[3], None)
    assert [analysis.vcdr, *analysis.interval] == pytest.approx(list(map(float, line[4:7])), abs=2e-3)


def test_a_release_names_its_own_files_and_holds_its_own_thresholds(tmp_path, example, reading):
    folder = shutil.copytree(BUNDLED, tmp_path / "release")
    config = Release.open().config.model_dump(mode="json")
    (folder / "unet.onnx").rename(folder / "mine.onnx")
    config["files"]["unet"]["graph"], config["sha256"]["mine.onnx"] = "mine.onnx", config["sha256"].pop("unet.onnx")
    config["thresholds"]["max_interval_width"] = 0.01
    (folder / "config.json").write_text(json.dumps(config))
    analyzer = Analyzer.from_pretrained(folder)
    row = analyzer.analyze(example).to_dict()
    assert (row["vcdr"], row["flags"]) == (reading.to_dict()["vcdr"], "wide_interval")
    assert analyzer.release.digest != Release.open().digest

    config["files"]["unet"]["graph"] = "../mine.onnx"
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ReleaseError, match="damaged"):
        Release.open(folder)
