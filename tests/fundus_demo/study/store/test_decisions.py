"""What a person decides is saved under the picture's content, and everything follows it."""

import io
import json
import shutil
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fundus_demo import FundusError, Segmentation
from fundus_demo.cli import main
from fundus_demo.files.images import read_image
from fundus_demo.files.inputs import InputFile
from fundus_demo.study import exports
from fundus_demo.study.entries import Query
from fundus_demo.study.store import decisions, pictures
from fundus_demo.study.store.readings import Reading
from fundus_demo.study.store.settings import Options
from fundus_demo.study.study import Study

A, B, COPY = 1, 2, 3


def key(study, number=A):
    return study.entry(number).key


def test_a_stored_reading_gives_the_same_row(reading):
    assert Reading.of(reading).analysis().to_dict() == pytest.approx(reading.to_dict(), abs=0.11)
    assert Reading.of(reading).analysis().vcdr == pytest.approx(reading.vcdr, abs=1e-5)
    assert Reading.of(reading).analysis().detection == reading.detection


@pytest.mark.parametrize("shape", [(1, 1), (3, 70_000), (301, 17)])
def test_a_mask_is_an_ordinary_png(shape):
    mask = np.random.default_rng(0).choice(np.uint8([0, 128, 255]), shape)
    Image.open(io.BytesIO(pictures.flat_png(mask))).verify()
    assert (np.asarray(Image.open(io.BytesIO(pictures.flat_png(mask)))) == mask).all()


def test_a_correction_reaches_every_export_under_every_name_and_can_be_undone(study, drawn, table):
    before, overlay = table("out/results.csv"), Path("out/overlays/copy.jpg.jpg").read_bytes()
    study.decide(key(study), outlines=drawn(0.8), mm_per_px=0.025)
    main(["export", "out", "--corrections", "train.zip"])
    rows = table("out/results.csv")
    for name in ("a.jpg", "copy.jpg"):
        shown = [rows[name][column] for column in ("vcdr", "vcdr_low", "disc_diameter_mm", "decision", "edited")]
        assert shown[:2] + shown[3:] == ["0.8", "", "corrected", "disc;cup;scale"]
        assert float(shown[2]) == pytest.approx(2, abs=0.002)
        assert rows[name]["vcdr_model"] == before[name]["vcdr"] and rows[name]["decided_at"].endswith("Z")
        assert (read_image(f"out/masks/corrected/{name}.png")[..., 0] == drawn(0.8).mask()).all()
    assert rows["b.jpg"] == before["b.jpg"]
    assert Path("out/overlays/copy.jpg.jpg").read_bytes() != overlay
    assert "corrected by hand: 2" in Path("out/summary.html").read_text("utf-8")
    with zipfile.ZipFile("train.zip") as archive:
        (mask,) = (name for name in archive.namelist() if "/masks/" in name)
        assert (read_image(archive.read(mask))[..., 0] == drawn(0.8).mask()).all()
    exports.write_zip(study, Path("all.zip"), ids=[COPY])
    assert "masks/corrected/copy.jpg.png" in zipfile.ZipFile("all.zip").namelist()

    study.decide(key(study), outlines=None, mm_per_px=None)
    main(["export", "out"])
    undone = table("out/results.csv")["a.jpg"]
    assert (undone["decision"], undone["edited"], undone["vcdr_low"]) == ("", "", before["a.jpg"]["vcdr_low"])
    assert not Path("out/masks/corrected").exists()


def test_each_matter_is_decided_by_itself_and_outlives_a_rerun(study, analyze, drawn, table):
    study.decide(key(study), outlines=drawn(0.8))
    Study.open("out").decide(key(study, COPY), eye="right")
    study.decide(key(study, B), verdict="rejected")
    analyze("in", "--out", "out")
    rows = table("out/results.csv")
    assert [rows["a.jpg"][name] for name in ("vcdr", "eye", "decision")] == ["0.8", "right", "corrected"]
    assert rows["b.jpg"]["decision"] == "rejected"


def test_what_cannot_be_decided_saves_nothing(study, drawn):
    def someone_was_quicker(decision):
        raise FundusError("too late")

    wrong_size = replace(drawn(0.5), height=471)
    for changes in ({"outlines": wrong_size}, {"outlines": Segmentation(470, 470)}, {"mm_per_px": float("nan")}):
        with pytest.raises(FundusError):
            study.decide(key(study), eye="right", **changes)
    with pytest.raises(FundusError, match="too late"):
        study.decide(key(study), eye="right", check=someone_was_quicker)
    assert not any(entry.decided_at for entry in study.entries())


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_outlines_turn_as_their_picture_does(ellipse, turn):
    outlines = Segmentation(60, 90, ellipse(30.2, 25.3, 20, 15, 30), ellipse(33.1, 25.2, 9, 5))
    assert (decisions.turned(outlines, turn).mask() == np.rot90(outlines.mask(), -turn // 90)).all()


def test_a_turn_is_a_decision_that_takes_the_correction_along(analyze, photo, analyzer, drawn, table):
    upright = analyzer.analyze(photo("upright.png"))
    analyze(photo("in/a.png", change=np.rot90), "--out", "out", "--masks")
    study = Study.open("out")
    study.turn(key(study), 90, analyzer)
    assert study.entry(A).vcdr == pytest.approx(upright.vcdr, abs=2e-4)
    study.decide(key(study), outlines=decisions.turned(drawn(0.8), 270), drawn_at=0)
    assert study.entry(A).vcdr == 0.8

    analyze("in", "--out", "next", "--decisions-from", "out", "--masks")
    analyze("in", "--out", "late")
    analyze("in", "--out", "late", "--decisions-from", "out")
    for out in ("next", "late"):
        row = table(f"{out}/results.csv")["a.png"]
        assert (row["vcdr"], row["turn"], row["edited"]) == ("0.8", "90", "disc;cup;turn")
        assert float(row["vcdr_model"]) == pytest.approx(upright.vcdr, abs=2e-4)
    assert (read_image("next/masks/corrected/a.png.png")[..., 0] == drawn(0.8).mask()).all()

    analyze("in", "--out", "all-turned", "--turn", 90)
    assert float(table("all-turned/results.csv")["a.png"]["vcdr"]) == pytest.approx(upright.vcdr, abs=2e-4)


def test_an_acceptance_follows_only_the_reading_that_was_seen(study, analyze, drawn, table, capsys):
    study.decide(key(study), verdict="accepted")
    study.decide(key(study, B), outlines=drawn(0.95), verdict="accepted")
    study.decide(key(study, B), outlines=None)
    analyze("in", "--out", "next", "--decisions-from", "out")
    assert [row["decision"] for row in table("next/results.csv").values()] == ["accepted", "", "accepted"]
    assert "undecided again: 1 of" in capsys.readouterr().err


def test_another_models_readings_are_not_added(study, analyzer):
    replace(study.settings, model_digest="another", model_name="theirs").write(study.folder)
    study.database.note("config", analyzer.release.config.model_copy(update={"sha256": {}}).model_dump_json())
    with pytest.raises(FundusError, match="the model theirs"):
        Study.open("out").turn(key(study), 90, analyzer)
    assert Study.open("out").release.name == "theirs"


def test_the_list(analyzer, photo, drawn, tmp_path):
    study = Study.start(tmp_path / "out", analyzer.release, Options())
    (tmp_path / "empty.jpg").touch()
    files = [
        photo("1.png"),
        photo("2.png", 1),
        photo("3.png", change=lambda pixels: pixels * 0),
        tmp_path / "empty.jpg",
    ]
    for path, name in zip([*files, files[0]], ["ÖD.jpg", "ÖD.jpg", "blank", "../empty", "ÖD.jpg"], strict=True):
        study.add(analyzer, InputFile(path, name))
    study.add(analyzer, InputFile(files[0], "ÖD.jpg"), group="other")

    def names(**query):
        return [entry.name for entry in study.entries(Query(group="", **query))]

    assert names(order="added") == ["ÖD.jpg", "ÖD (2).jpg", "blank", "../empty"]
    assert names(search="o\u0308d (") == ["ÖD (2).jpg"] and names(search="%") == []
    order = names()
    assert order.index("blank") < order.index("../empty")
    study.decide(key(study, 3), outlines=drawn(0.99))
    assert (names(), names(order="vcdr")[0], names(only="corrected")) == (order, "blank", ["blank"])
    assert len({tuple(names(order="random", seed=seed)) for seed in (*range(6), 0)}) in range(3, 7)
    assert [study.tally()[name] for name in ("all", "corrected", "undecided", "error")] == [5, 1, 3, 1]
    blank = key(study, 3)
    study.remove([3])
    assert study.decision(blank).outlines is None


def test_moved_or_changed_photographs_are_not_shown_but_can_be_found(study, photo):
    shutil.move("in", "elsewhere")
    photo("in/a.jpg", 5)
    with pytest.raises(FundusError, match="moved or changed"):
        study.exhibit(A)
    assert study.find_again([Path("in"), Path("elsewhere")]) == 3
    assert (study.pixels(A) == read_image("elsewhere/a.jpg")).all()


def test_the_folder_follows_a_review_and_spares_an_edited_table(study, table, capsys):
    with exports.kept_up_to_date(study):
        study.decide(key(study), verdict="accepted")
        deadline = time.monotonic() + 60
        while table("out/results.csv")["a.jpg"]["decision"] != "accepted":
            assert time.monotonic() < deadline
            time.sleep(0.05)
        Path("out/results.csv").write_text("mine")
        study.decide(key(study, B), verdict="rejected")
    assert Path("out/results.csv").read_text() == "mine"
    assert table("out/results-latest.csv")["b.jpg"]["decision"] == "rejected"
    assert "see results-latest.csv" in capsys.readouterr().err
    assert json.loads(Path("out/fundus-demo.json").read_text())["format_version"] == 3


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_a_marked_fovea_turns_with_the_picture(analyze, analyzer, photo, turn):
    analyze(photo("wide.png", change=lambda pixels: pixels[40:430]), "--out", "out")
    study, spot = Study.open("out"), np.zeros((390, 470))
    study.decide(key(study), fovea=(230.5, 180.5))
    assert (study.entry(1).fovea_x_px, study.entry(1).edited) == (230.5, ("fovea",))
    study.turn(key(study), turn, analyzer)
    spot[180, 230] = 1
    ((y, x),) = np.argwhere(np.rot90(spot, -turn // 90)) + 0.5
    assert study.analysis(1).marked_fovea == (x, y)


def test_another_version_with_the_same_weights_can_turn_a_photograph(study, analyzer):
    replace(study.settings, version="0.3.9", model_digest="worked out another way").write(study.folder)
    Study.open("out").turn(key(study), 90, analyzer)
    assert study.entry(1).turn == 90


def test_a_commit_is_synced_to_the_folder(study):
    with study.database.writing() as connection:
        assert connection.execute("PRAGMA synchronous").fetchone() == (3,), "EXTRA"
