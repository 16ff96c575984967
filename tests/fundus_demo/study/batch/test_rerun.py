"""A second run destroys no earlier work, and mixes nothing."""

import json
import os
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from fundus_demo import Analyzer
from fundus_demo.cli import main
from fundus_demo.files.images import write_image
from fundus_demo.release.config import BUNDLED
from fundus_demo.study import measuring
from fundus_demo.study.study import Study


def contents(folder="out"):
    return {path: path.read_bytes() for path in (Path(folder, "results.csv"), *Path(folder).glob("*/**/*.*"))}


def forbid_the_models(monkeypatch):
    monkeypatch.setattr(Analyzer, "analyze", lambda *_, **__: pytest.fail("it was measured again"))


def test_a_touched_photograph_is_not_measured_again_and_an_edited_mask_stays(study, analyze, drawn, monkeypatch):
    write_image(Path("out/masks/combined/a.jpg.png"), drawn(0.8).mask())
    before = contents()
    os.utime("in/a.jpg", (0, 0))
    forbid_the_models(monkeypatch)
    analyze("in", "--out", "out", "--masks")
    assert contents() == before


def test_half_a_row_and_lost_pictures_are_made_good_without_the_models(study, analyze, monkeypatch):
    whole = contents()
    os.truncate("out/results.csv", len(whole[Path("out/results.csv")]) - 30)
    Path("out/masks/yolo/b.jpg.png").unlink()
    forbid_the_models(monkeypatch)
    analyze("in", "--out", "out")
    assert contents().keys() == whole.keys()
    assert all(data == whole[path] for path, data in contents().items() if path.suffix != ".jpg")


def test_masks_can_be_asked_for_later(analyze, photo, monkeypatch):
    analyze(photo("a.jpg"), "--out", "out")
    forbid_the_models(monkeypatch)
    analyze("a.jpg", "--out", "out", "--masks")
    assert len(list(Path("out/masks").glob("*/a.jpg.png"))) == 3


def test_the_next_memory_card_gets_a_folder_of_its_own(analyze, photo, table, capsys):
    for number in (0, 9, 0):
        os.utime(photo("DCIM/OD.bmp", number), (0, 0))
        analyze("DCIM")
    first, second = (float(table(f"{out}/results.csv")["OD.bmp"]["disc_x_px"]) for out in ("results", "results-2"))
    assert second - first == pytest.approx(18, abs=2)
    assert "results holds the results of other photographs" in capsys.readouterr().err
    assert not Path("results-3").exists()


def test_a_namesake_of_the_same_size_and_time_replaces_a_result_only_when_asked(analyze, photo, table, drawn):
    os.utime(photo("p1/OD.bmp"), (0, 0))
    os.utime(photo("p2/OD.bmp", change=lambda pixels: pixels * 0), (0, 0))
    analyze("p1", "--out", "out", "--masks")
    write_image(edited := Path("out/masks/unet/OD.bmp.png"), drawn(0.8).mask())
    before = contents()
    with pytest.raises(SystemExit, match=r"another OD\.bmp.*--replace"):
        analyze("p2", "--out", "out")
    assert contents() == before
    analyze("p2", "--out", "out", "--replace")
    assert table("out/results.csv")["OD.bmp"]["status"] == "declined"
    assert list(Path("out/masks").glob("*/*")) == [edited]
    main(["measure", "out"])
    assert table("out/results.csv")["OD.bmp"]["vcdr"] == "", "the edit was of the earlier picture"


def test_unreachable_inputs_keep_their_results(study, analyze, capsys):
    before = contents()
    Path("in/b.jpg").write_bytes(b"")
    Path("in/copy.jpg").unlink()
    analyze("in", "--out", "out", "--masks")
    assert contents() == before
    assert "cannot be read now, and so kept as they were: 1 of the files, such as b.jpg" in capsys.readouterr().err


def test_a_photograph_is_listed_once_however_it_is_reached(analyze, photo, table):
    photo("v1/a.jpg"), photo("v2/a.jpg", 1)
    analyze("v1", "--out", "out", "--masks")
    analyze("v1", "v2", "--out", "out")
    assert list(table("out/results.csv")) == ["a.jpg", "v2/a.jpg"]
    Path("v1").rename("moved")
    Path("moved/a.jpg").rename("moved/renamed.jpg")
    analyze("moved", "--out", "out")
    assert list(table("out/results.csv")) == ["renamed.jpg", "v2/a.jpg"]
    assert [path.name for path in Path("out/masks/unet").glob("*.png")] == ["renamed.jpg.png"]
    assert Study.open("out").exhibit(1).name == "renamed.jpg"


def test_an_error_is_tried_again_and_lack_of_memory_is_not_damage(analyze, photo, table, monkeypatch):
    def exhausted(*_, **__):
        raise MemoryError

    photo("a.jpg")
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"^3$"):
        patch.setattr(measuring, "read_photograph", exhausted)
        analyze("a.jpg", "--out", "out")
    assert "not enough memory" in table("out/results.csv")["a.jpg"]["reason"]
    analyze("a.jpg", "--out", "out")
    assert table("out/results.csv")["a.jpg"]["vcdr"]


def test_readings_are_never_mixed(study, analyze):
    before = contents()
    release = shutil.copytree(BUNDLED, "release", ignore=shutil.ignore_patterns("*.pt", "*.safetensors"))
    config = json.loads(Path(release, "config.json").read_text())
    Path(release, "config.json").write_text(json.dumps(config | {"roi_diameters": 2.345}))
    for options, cause in ((["--roi", "none"], "roi"), (["--model", release], "model"), (["--turn", 90], "turn")):
        with pytest.raises(SystemExit, match=rf"other settings \({cause}\)"):
            analyze("in", "--out", "out", *options)
    replace(study.settings, version="0.3.9").write(study.folder)
    with pytest.raises(SystemExit, match=r"other settings \(fundus-demo version\)"):
        analyze("in", "--out", "out")
    replace(study.settings, format_version=4).write(study.folder)
    with pytest.raises(SystemExit, match="newer fundus-demo"):
        analyze("in", "--out", "out")
    assert contents() == before


def test_an_edited_table_is_not_overwritten(study, analyze):
    path = Path("out/results.csv")
    for edited in (b"my note\r\n" + path.read_bytes(), path.read_bytes() + b"my note\r\n"):
        path.write_bytes(edited)
        with pytest.raises(SystemExit, match="changed by another program"):
            analyze("in", "--out", "out")
        assert path.read_bytes() == edited


def test_a_table_that_excel_has_locked_does_not_stop_the_batch(study, analyze, photo, table, monkeypatch, capsys):
    def as_on_windows(source, target, replace=Path.replace):
        if target.name == "results.csv":
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    photo("in/c.jpg", 2)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", as_on_windows)
        analyze("in", "--out", "out")
    assert (len(table("out/results.csv")), len(table("out/results-latest.csv"))) == (3, 4)
    assert "is open in another program" in capsys.readouterr().err
    analyze("in", "--out", "out")
    assert len(table("out/results.csv")) == 4
    assert not Path("out/results-latest.csv").exists()


def test_the_folder_says_how_it_was_made_and_holds_no_absolute_path(study, analyzer, tmp_path):
    stored = json.loads(Path("out/fundus-demo.json").read_text())
    assert (stored["format_version"], stored["model"]["revision"]) == (3, analyzer.release.revision)
    assert (stored["settings"]["roi"], stored["settings"]["masks"]) == ("detector", True)
    assert not [path for path in Path("out").rglob("*") if path.is_file() and bytes(tmp_path) in path.read_bytes()]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_odd_names_cost_at_most_their_own_row(analyze, photo, table):
    for name in ("x" * 250 + ".jpg", os.fsdecode(b"caf\xe9.jpg"), 'two\n"lines",.jpg'):
        photo(f"in/{name}")
    for _ in range(2):
        with pytest.raises(SystemExit, match="3"):
            analyze("in", "--out", "out", "--masks")
        rows = table("out/results.csv").values()
        assert (sum(bool(row["vcdr"]) for row in rows), sum("too long" in row["reason"] for row in rows)) == (2, 1)
