"""What earlier versions wrote opens whole. Nothing in tests/stored is ever made again."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from fundus_demo import FundusError
from fundus_demo.cli import main
from fundus_demo.files.images import read_image
from fundus_demo.study.store.database import Database
from fundus_demo.study.study import Study


@pytest.fixture(autouse=True)
def stored(root, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(root / "tests" / "stored", tmp_path, dirs_exist_ok=True))


def entry(study, name):
    return next(each for each in study.entries() if name in each.name)


@pytest.mark.parametrize("folder", ["results-1", "results-2", "results-0.4.0", "results-3"])
def test_every_cell_and_mask_is_kept(folder, table):
    before, masks = table(f"{folder}/results.csv"), {path: path.read_bytes() for path in Path(folder).rglob("*.png")}
    Path(folder, "results.csv").unlink()
    main(["export", folder])
    after = table(f"{folder}/results.csv")
    for row in before.values():  # the models' outlines cannot bear these
        row |= {name: "" for name in ("isnt", "ddls", "thinnest_rim_hour") if name in row and not row["corrected"]}
    assert {name: {column: row[column] for column in before[name]} for name, row in after.items()} == before
    assert [row["flags"] for name, row in after.items() if "blank" in name] == ["no_disc"] * (folder != "results-3")
    assert {path: path.read_bytes() for path in Path(folder).rglob("*.png")} == masks


@pytest.mark.parametrize("ledger", ["kept", "thrown away"])
def test_format_1_can_be_reviewed_and_its_decisions_taken_on(analyze, table, ledger):
    if ledger == "thrown away":
        Path("results-1/progress.sqlite").unlink()
    study = Study.open("results-1")
    left = entry(study, "left")
    with pytest.raises(FundusError, match="--photos"):
        study.exhibit(left.id)
    study.decide(entry(study, "right").key, verdict="rejected")
    assert study.find_again([Path("photos")]) == 3
    analysis = study.exhibit(left.id).analysis
    assert [analysis.vcdr, analysis.unet.vcdr, *analysis.interval] == pytest.approx(
        [0.4344, 0.427, 0.3698, 0.5265], abs=1e-3
    )
    main(["measure", "results-1"])
    assert study.tally()["corrected"] == 0, "its own masks are not corrections"
    study.decide(entry(study, "left").key, outlines=analysis.yolo)
    main(["export", "results-1"])
    assert [row["decision"] for row in table("results-1/results.csv").values()] == ["rejected", "", "", "corrected"]

    with pytest.raises(SystemExit, match="fundus-demo version"):
        analyze("photos", "--out", "results-1")
    analyze("photos/left.jpg", "photos/=right.jpg", "--out", "new", "--decisions-from", "results-1")
    assert [row["decision"] for row in table("new/results.csv").values()] == ["corrected", "rejected"]


def test_format_1_without_masks_keeps_its_rows_and_takes_a_verdict():
    shutil.rmtree("results-1/masks")
    study = Study.open("results-1")
    study.decide(entry(study, "left").key, verdict="accepted")
    assert (entry(study, "left").vcdr, entry(study, "left").decision) == (0.4344, "accepted")
    with pytest.raises(FundusError, match="without --masks"):
        study.analysis(entry(study, "left").id)


def test_format_2_has_its_readings_and_decisions(table):
    study, rows = Study.open("results-2"), table("results-2/results.csv")
    left, right = (study.exhibit(entry(study, name).id).analysis for name in ("left", "right"))
    assert (left.vcdr, left.mm_per_px, left.turn) == (pytest.approx(0.75, abs=1e-3), 0.03, 0)
    assert (right.turn, entry(study, "right").decision, entry(study, "right").person) == (180, "rejected", "Ada")
    assert left.combined.vcdr == pytest.approx(float(rows["left.jpg"]["vcdr_model"]), abs=1e-4)
    assert left.quality == pytest.approx(float(rows["left.jpg"]["quality"]), abs=1e-4)
    assert study.release.config.screening[0].photographs > 0


def test_a_folder_of_version_0_4_0_opens_whole(table):
    eyes = table("results-0.4.0/eyes.csv")
    Path("results-0.4.0/eyes.csv").unlink()
    main(["export", "results-0.4.0"])
    after = table("results-0.4.0/eyes.csv")
    for name, row in eyes.items():
        assert all(after[name][column] == row[column] for column in ("person", "vcdr", "decision", "asymmetry", "site"))
    assert after["photos/later.jpg"]["change"] == "0.0148"

    study = Study.open("results-0.4.0")
    right, blank = entry(study, "right"), entry(study, "blank")
    assert (right.corrected, right.edited, right.verdict, right.person) == (True, ("cup", "scale"), "accepted", "Zoë")
    assert (blank.flags, blank.decision, blank.facts.others) == (("no_disc",), "rejected", {"site": "z"})
    analysis = study.exhibit(right.id).analysis
    assert [analysis.vcdr, analysis.combined.vcdr, analysis.mm_per_px] == pytest.approx(
        [0.5473, 0.421, 0.026], abs=1e-4
    )
    study.decide(right.key, outlines=None)
    assert (entry(study, "right").vcdr, entry(study, "right").edited) == (0.421, ("scale",))


def test_a_zip_of_corrections_goes_back_into_a_study(analyze):
    analyze("photos/left.jpg", "--out", "new", "--masks")
    main(["measure", "new", "corrections-1.zip"])
    theirs = read_image(zipfile.ZipFile("corrections-1.zip").read("corrections/train/masks/40e15bd185d10624.png"))
    assert np.count_nonzero(read_image("new/masks/corrected/left.jpg.png")[..., 0] != theirs[..., 0]) < 10

    shutil.copy("photos/=right.jpg", "left.jpg")
    analyze("left.jpg", "--out", "namesake")
    with pytest.raises(SystemExit, match=r"^3$"):
        main(["measure", "namesake", "corrections-1.zip"])
    assert not Study.open("namesake").entry(1).decided_at


def test_the_changelogs_upgrade_step_carries_decisions_from_format_1(analyze, table, capsys):
    study = Study.open("results-1")
    study.decide(entry(study, "right").key, verdict="rejected")
    study.decide(entry(study, "left").key, outlines=study.analysis(entry(study, "left").id).yolo)
    analyze("photos/left.jpg", "photos/=right.jpg", "--out", "new", "--decisions-from", "results-1")
    assert [row["decision"] for row in table("new/results.csv").values()] == ["corrected", "rejected"]
    assert "decisions on 2 of 2 photographs" in capsys.readouterr().err


def test_the_calibration_and_agreement_of_version_0_4_0_stay(table):
    database = Database(Path("results-0.4.0"))
    database.note("calibration", '{"line": [0.1, 1.0], "fold_lines": [], "fold_of": {}}')
    database.note("agreement", '{"n": 50, "bias": -0.052, "limits": [-0.162, 0.057], "icc": 0.873}')
    main(["export", "results-0.4.0"])
    left = table("results-0.4.0/results.csv")["photos/left.jpg"]
    assert (float(left["vcdr_calibrated"]), left["vcdr_calibrated_low"]) == (
        pytest.approx(float(left["vcdr"]) + 0.1),
        "",
    )
    assert "was -0.052" in Path("results-0.4.0/summary.html").read_text("utf-8")


def test_format_3_has_its_visits_grades_and_unlisted_rows(analyze, table):
    before = json.loads(Path("results-3/agreement.json").read_text()), table("results-3/people.csv", str).values()
    for name in ("agreement.json", "people.csv"):
        Path("results-3", name).unlink()
    main(["export", "results-3"])
    after = json.loads(Path("results-3/agreement.json").read_text())
    assert all(after[name] == before[0][name] for name in ("n", "bias", "graders", "left_out"))
    for old, new in zip(before[1], table("results-3/people.csv", str).values(), strict=True):
        assert old.items() <= new.items()
    study = Study.open("results-3")
    left = entry(study, "left")
    assert (left.visit, left.decided_by, study.analysis(left.id).fovea) == ("V1", "Ann", (235, 235))
    analyze("photos/blank.jpg", "--out", "new", "--decisions-from", "results-3")
    assert table("new/results.csv")["blank.jpg"]["decision"] == "rejected", "it was taken off the sheet"


def test_the_store_asks_for_nothing_newer_than_sqlite_3_26(root):
    newer = r"NULLS (FIRST|LAST)|RETURNING|FILTER \(|\biif\(|->>|\bSTRICT\b|MATERIALIZED|DROP COLUMN|VACUUM INTO"
    assert not [path for path in (root / "fundus_demo/study/store").glob("*.py") if re.search(newer, path.read_text())]
