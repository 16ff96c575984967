"""The exports say what the sheet says now, however it got there."""

import json
import random
import re
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fundus_demo import Analyzer
from fundus_demo.cli import main
from fundus_demo.files.images import write_image
from fundus_demo.study import exports
from fundus_demo.study.cohort import comparisons
from fundus_demo.study.study import Study

HEADER = "file,person,eye,date,site"
READINGS = {}


@pytest.fixture
def quick(monkeypatch):
    """The models read each picture once, and each pair is compared once, for all of this file's studies."""

    def analyze(analyzer, photograph, real=Analyzer.analyze, **options):
        if (seen := (photograph.pixels.tobytes(), repr(options))) not in READINGS:
            READINGS[seen] = real(analyzer, photograph, **options)
        return READINGS[seen]

    def compare(study, *pair, real=comparisons._compare):
        if (seen := tuple((each.key, each.vcdr) for each in pair)) not in READINGS:
            READINGS[seen] = real(study, *pair)
        return READINGS[seen]

    monkeypatch.setattr(Analyzer, "analyze", analyze)
    monkeypatch.setattr(comparisons, "_compare", compare)
    monkeypatch.setattr(Analyzer, "from_pretrained", cache(Analyzer.from_pretrained))


def write(*lines, name="cohort.csv", header=HEADER):
    Path(name).write_text("\n".join([header, *lines]))


def exported(folder):
    files = (path for path in Path(folder).rglob("*.*") if path.suffix in (".csv", ".svg", ".html", ".png"))
    return {path.relative_to(folder): re.sub(rb"base64,[^\"]*", b"", path.read_bytes()) for path in files}


def key_of(name, folder="out"):
    return next(entry.key for entry in Study.open(folder).entries() if entry.name == name)


@pytest.mark.parametrize("seed", range(4))
def test_a_sheet_edited_at_random_gives_a_fresh_runs_exports_with_its_decisions(quick, analyze, photo, drawn, seed):
    draw, names = random.Random(seed), (f"{folder}/{number}.bmp" for number in range(99) for folder in "ab")
    choices = {1: ["Ada", "Bob", "Cy", ""], 2: ["L", "R", ""], 3: ["2021-01-01", "2024-05-06", ""], 4: ["x", "y"]}
    rows = [[next(names), *map(draw.choice, choices.values())] for _ in range(7)]
    for number, (name, *_) in enumerate(rows):
        photo(name, number, np.zeros_like if number == 6 else np.asarray)
    listed, unlisted, decided = rows[:5], rows[5:], {}

    def add():
        listed.insert(
            draw.randrange(len(listed)), unlisted.pop(draw.randrange(len(unlisted)))
        ) if unlisted else remove()

    def remove():
        unlisted.append(listed.pop(draw.randrange(len(listed)))) if listed[2:] else add()

    def rename():
        row = draw.choice(listed)
        row[0] = Path(row[0]).rename(next(names)).as_posix()

    def swap_names():
        one, other = draw.sample(listed, 2)
        Path(one[0]).rename("spare"), Path(other[0]).rename(one[0]), Path("spare").rename(other[0])
        one[0], other[0] = other[0], one[0]

    def retype():
        place = draw.choice(list(choices))
        draw.choice(listed)[place] = draw.choice(choices[place])

    for step in range(8):
        for edit in draw.choices([add, remove, rename, swap_names, retype, retype], k=3 * bool(step)):
            edit()
        write(*map(",".join, listed))
        analyze("cohort.csv", "--out", "out", "--masks")
        decided[key := key_of(draw.choice(listed)[0])] = draw.choice(["rejected", "corrected"])
        changes = {"verdict": "rejected"} if decided[key] == "rejected" else {"outlines": drawn(0.8), "verdict": None}
        (study := Study.open("out")).decide(key, **changes)
        exports.bring_up_to_date(study)
        assert {entry.name: entry.decision for entry in study.entries()} == {
            name: decided.get(key_of(name)) for name, *_ in listed
        }
        if step % 2:
            analyze("cohort.csv", "--out", fresh := f"fresh{step}", "--masks", "--decisions-from", "out")
            assert exported("out") == exported(fresh)


@pytest.fixture
def cohort(quick, analyze, photo, drawn):
    """Zelda's first photograph is corrected and her second rejected. Ada's first visit shows a stranger."""
    lines = [
        *("zelda/1.png,Zelda,L,2021-01-01,x", "zelda/2.png,Zelda,L,2024-01-01,x", "stranger.png,Ada,L,2019-01-01,y"),
        *("a1.png,Ada,L,2021-01-01,y", "a2.png,Ada,L,2024-01-01,y"),
    ]
    for number, line in enumerate(lines):
        photo(line.split(",")[0], number)
    write(*lines)
    analyze("cohort.csv", "--out", "out", "--masks", "--overlays")
    Study.open("out").decide(key_of("zelda/1.png"), outlines=drawn(0.8))
    Study.open("out").decide(key_of("zelda/2.png"), verdict="rejected")
    main(["export", "out"])
    return lines


def holding(*words):
    """The files of the study that have any of these in their name or their content."""
    content = {path: bytes(path) + (path.read_bytes() if path.is_file() else b"") for path in Path("out").rglob("*")}
    return {path.name for path, data in content.items() if any(word.encode() in data for word in words)}


@pytest.mark.parametrize("sheet", ["cohort.csv", "cohort v2.csv"])
def test_rows_that_leave_the_sheet_leave_the_exports_and_return_with_their_decisions(
    cohort, analyze, table, capsys, sheet
):
    before = exported("out")
    assert table("out/eyes.csv")["a2.png"]["baseline"] == "stranger.png"
    write(*cohort[3:], name=sheet)
    analyze(sheet, "--out", "out")
    assert "so in no export until it lists them again: 3 of the files" in capsys.readouterr().err
    assert holding("Zelda", "zelda", "stranger") == {"study.sqlite"}
    assert table("out/eyes.csv")["a2.png"]["baseline"] == "a1.png"
    write(*cohort, name=sheet)
    analyze(sheet, "--out", "out")
    assert exported("out") == before


def test_a_second_sheet_of_other_files_adds_to_the_study(cohort, analyze, photo, table, capsys):
    write(f"{photo('new.png', 5).name},Cy,L,,z", name="site2.csv")
    analyze("site2.csv", "--out", "out")
    assert len(table("out/results.csv")) == 6
    assert "still in the exports: 5 of the files" in capsys.readouterr().err


@pytest.mark.parametrize("still_listed", [True, False])
def test_a_person_is_erased_for_good(cohort, analyze, table, drawn, still_listed):
    keys = [key_of(f"zelda/{number}.png") for number in (1, 2)]
    write_image(Path("out/masks/unet/zelda/1.png.png"), drawn(0.7).mask())
    write(*(f"{line.split(',')[0]},0.5" for line in cohort), name="graders.csv", header="file,vcdr")
    main(["agree", "out", "graders.csv"])
    if not still_listed:
        write(*cohort[2:])
        analyze("cohort.csv", "--out", "out")
    with pytest.raises(SystemExit, match=r"no person 'zelda'.* Nobody was erased"):
        main(["erase", "out", "Ada", "zelda"])
    main(["erase", "out", "Zelda"])
    assert holding("Zelda", "zelda", *keys) == set()
    assert list(table("out/results.csv")) == ["stranger.png", "a1.png", "a2.png"]
    assert json.loads(Path("out/agreement.json").read_text())["n"] == 3
    write(*cohort)
    analyze("cohort.csv", "--out", "out")
    assert not any(row["decision"] for row in table("out/results.csv").values())


def test_a_stray_namesake_does_not_stand_in_for_a_missing_file(quick, analyze, photo, table):
    photo("in/P1/OD.jpg"), photo("in/OD.jpg", 1)
    write("P1/OD.jpg,P1", "P2/OD.jpg,P2", header="file,person")
    with pytest.raises(SystemExit, match=r"^3$"):
        analyze("cohort.csv", "in", "--out", "out")
    found, missing = table("out/results.csv").values()
    assert (bool(found["vcdr"]), missing["status"], missing["vcdr"]) == (True, "error", "")
    assert list(table("out/passed_over.csv")) == ["OD.jpg"]


def test_after_a_narrower_pattern_misfits_have_no_person(quick, analyze, photo, table):
    photo("in/P1_OD.jpg"), photo("in/test_OS.jpg", 1)
    analyze("in", "--out", "out", "--names", "{person}_{eye}")
    analyze("in", "--out", "out", "--names", "P{person}_{eye}")
    assert [row["person"] for row in table("out/results.csv").values()] == ["1", ""]


@pytest.mark.parametrize("way", ["UK Biobank", "REDCap", "DICOM"])
def test_visits_without_dates_in_the_sheet_are_told_apart(quick, analyze, photo, dicom, small, table, way):
    if way == "UK Biobank":
        photo("in/1000123_21015_0_0.png"), photo("in/1000123_21015_1_0.png", 1)
        analyze("in", "--out", "out", "--names", "{person}_{eye}_{visit}_*")
    elif way == "REDCap":
        photo("a.png"), photo("b.png", 1)
        lines = "1000123,baseline_arm_1,a.png,L", "1000123,year_4_arm_1,b.png,L"
        write(*lines, header="record_id,redcap_event_name,file,eye")
        analyze("cohort.csv", "--out", "out")
    else:
        for number, day in enumerate(("20210301", "20250301")):
            Path(f"{number}.dcm").write_bytes(dicom(np.roll(small, 2 * number, 1), StudyDate=day))
        write("0.dcm,1000123,L,,", "1.dcm,1000123,L,,")
        analyze("cohort.csv", "--out", "out")
    rows = table("out/eyes.csv").values()
    assert [(row["person"], row["eye"], row["captures"]) for row in rows] == [("1000123", "left", "1")] * 2
    assert [row["date"] + row["visit"] for row in rows] == {
        "UK Biobank": ["0", "1"],
        "REDCap": ["baseline_arm_1", "year_4_arm_1"],
        "DICOM": ["2021-03-01", "2025-03-01"],
    }[way]
    assert "Not measured: that takes two" in Path("out/summary.html").read_text("utf-8")


def test_captures_with_no_date_or_visit_are_said_to_be_in_doubt(quick, analyze, photo, table, capsys):
    photo("in/7_21015_0_0.png"), photo("in/7_21015_1_0.png", 1)
    analyze("in", "--out", "out", "--names", "{person}_{eye}_*")
    assert [row["checks"] for row in table("out/eyes.csv").values()] == ["undated_captures"]
    assert "neither a date nor a visit: 1 of the eyes" in capsys.readouterr().err


@pytest.fixture
def deidentified(cohort):
    """The photographs are saved afresh with other metadata, and one with other pixels. The originals are kept."""
    Study.open("out").decide(key_of("a1.png"), verdict="accepted")
    for name in (line.split(",")[0] for line in cohort):
        with Image.open(name) as picture:
            Path("clean", name).parent.mkdir(parents=True, exist_ok=True)
            (picture.rotate(1) if name == "a1.png" else picture).save(Path("clean", name), dpi=(7, 7))
    return shutil.copy("cohort.csv", "clean")


@pytest.mark.parametrize("how", [["--out", "new", "--decisions-from", "out"], ["--out", "out", "--replace"]])
def test_decisions_follow_the_pixels_and_the_rest_are_counted(deidentified, analyze, table, capsys, how):
    analyze(deidentified, *how)
    rows = table(f"{how[1]}/results.csv").values()
    assert [row["decision"] for row in rows] == ["corrected", "rejected", "", "", ""]
    assert re.search(r"[Nn]ot carried.*: 1\b.* such as a1\.png", capsys.readouterr().err)


def test_no_export_tells_where_the_photographs_are(quick, analyze, photo, tmp_path):
    write(f"{photo('in/a.png')},Ada,L,,", f"{tmp_path / 'in' / 'gone.png'},Ada,R,,")
    with pytest.raises(SystemExit, match=r"^3$"):
        analyze("cohort.csv", "--out", "out")
    page = Path("out/summary.html").read_text("utf-8")
    assert "a.png" in page and tmp_path.name not in page
