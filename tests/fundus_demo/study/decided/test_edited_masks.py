"""`measure`: one edited mask, or many into a study."""

import csv
import io
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import pytest
from PIL import Image

from fundus_demo.cli import main
from fundus_demo.core.masks import paint
from fundus_demo.files.images import read_image, write_image


@pytest.fixture
def mask(ellipse):
    return paint(ellipse(220, 645, 90, 100), ellipse(220, 645, 45, 70), 1411, 1411)


def test_an_edited_mask_is_measured_again(example, reading, mask, tmp_path, capsys):
    Image.fromarray(mask).convert("RGBA").save(tmp_path / "edited.png")
    main(["measure", str(example), str(tmp_path / "edited.png"), "--mm-per-px", "0.01"])
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    numbers = [float(row[name]) for name in ("vcdr", "hcdr", "disc_diameter_mm", "vcdr_model")]
    assert numbers == pytest.approx([0.7, 0.5, 2, reading.vcdr], abs=0.005)
    assert (row["corrected"], row["vcdr_low"], row["eye"]) == ("yes", "", "left")
    assert (row["decision"], row["edited"]) == ("corrected", "disc;cup")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda mask: mask[:-1], "1411 x 1410"),
        (lambda mask: cv2.circle(mask, (900, 900), 2, 128, -1), "disc .* 2 patches"),
        (lambda mask: cv2.circle(mask, (220, 645), 25, 128, -1), "cup .* holes"),
    ],
)
def test_a_mask_that_could_be_misread_is_refused(example, mask, tmp_path, spoil, cause):
    write_image(tmp_path / "edited.png", spoil(mask))
    with pytest.raises(SystemExit, match=cause):
        main(["measure", str(example), str(tmp_path / "edited.png")])


def one_row(capsys, *arguments):
    main(["measure", *map(str, arguments)])
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    return row


@pytest.mark.parametrize("model", ["combined", "unet"])
def test_an_unedited_mask_is_no_correction(example, reading, tmp_path, capsys, model):
    write_image(tmp_path / "own.png", reading.segmentations[model].mask())
    row = one_row(capsys, example, tmp_path / "own.png")
    assert (row["corrected"], row["decision"], float(row["vcdr"])) == ("", "", round(reading.vcdr, 4))


def test_a_label_of_the_disc_alone_keeps_the_cup(example, reading, mask, tmp_path, capsys):
    write_image(tmp_path / "disc.png", paint(larger := grown(reading.combined.disc, 1.25), None, 1411, 1411))
    row = one_row(capsys, example, tmp_path / "disc.png")
    assert (row["edited"], float(row["vcdr"])) == ("disc", pytest.approx(reading.vcdr / 1.25, abs=0.005))
    assert float(row["disc_area_px2"]) == pytest.approx(larger.area, rel=0.01)


def grown(outline, times):
    return type(outline)(outline.centre + (outline.points - outline.centre) * times)


def test_a_mask_lies_on_the_turned_photograph(pixels, mask, tmp_path, capsys):
    write_image(tmp_path / "sideways.png", cv2.rotate(pixels, cv2.ROTATE_90_COUNTERCLOCKWISE))
    write_image(tmp_path / "mask.png", mask)
    row = one_row(capsys, tmp_path / "sideways.png", tmp_path / "mask.png", "--turn", 90)
    assert (row["turn"], row["eye"], float(row["vcdr"])) == ("90", "left", pytest.approx(0.7, abs=0.005))


def test_a_folder_of_masks_goes_into_the_study(study, drawn, table, capsys):
    shutil.copytree("out/masks/combined", "mine")
    write_image(Path("mine/b.jpg.png"), drawn(0.8).mask())
    write_image(Path("mine/stranger.jpg.png"), drawn(0.8).mask())
    with pytest.raises(SystemExit, match=r"^3$"):
        main(["measure", "out", "mine"])
    said = capsys.readouterr()
    assert "1 corrected, 2 unchanged, 1 not taken" in said.out and "stranger" in said.err
    rows = table("out/results.csv")
    assert {name: row["decision"] for name, row in rows.items()} == {"a.jpg": "", "b.jpg": "corrected", "copy.jpg": ""}
    assert float(rows["b.jpg"]["vcdr"]) == pytest.approx(0.8, abs=0.015)


@pytest.mark.parametrize("given", [[], ["out/masks/combined"]])
def test_a_mask_edited_in_place_is_taken_once(study, drawn, table, given):
    write_image(edited := Path("out/masks/combined/b.jpg.png"), drawn(0.8).mask())
    main(["measure", "out", *given])
    assert float(table("out/results.csv")["b.jpg"]["vcdr"]) == pytest.approx(0.8, abs=0.015)
    study.decide(study.entry(2).key, outlines=drawn(0.6))
    main(["measure", "out"])
    assert table("out/results.csv")["b.jpg"]["vcdr"] == "0.6", "the older mask does not undo a later correction"
    assert (read_image(edited)[..., 0] == drawn(0.8).mask()).all()


MINE, IN_PLACE = "mine/b.png", "out/masks/combined/b.jpg.png"


@pytest.mark.parametrize("paths", [[MINE] * 3, [IN_PLACE] * 3, [MINE, MINE, IN_PLACE]])
def test_going_back_to_an_earlier_mask_is_a_correction_too(study, drawn, table, paths):
    for vcdr, path in zip((0.8, 0.6, 0.8), paths, strict=True):
        write_image(Path(path), drawn(vcdr).mask())
        main(["measure", "out", *[path] * path.startswith("mine")])
        assert float(table("out/results.csv")["b.jpg"]["vcdr"]) == pytest.approx(vcdr, abs=0.015)


def test_a_mask_that_format_2_took_in_does_not_undo_its_later_correction(study, drawn, table):
    write_image(Path(MINE), drawn(0.8).mask())
    main(["measure", "out", MINE])
    shutil.copy(MINE, IN_PLACE)
    study.decide(study.entry(2).key, outlines=drawn(0.6))
    replace(study.settings, format_version=2).write(study.folder)
    main(["measure", "out"])
    assert table("out/results.csv")["b.jpg"]["vcdr"] == "0.6"


def test_an_edited_mask_is_taken_after_its_photograph_was_renamed(study, analyze, drawn, table):
    write_image(Path("out/masks/combined/b.jpg.png"), drawn(0.8).mask())
    Path("in/b.jpg").rename("in/renamed.jpg")
    analyze("in", "--out", "out")
    main(["measure", "out"])
    assert float(table("out/results.csv")["renamed.jpg"]["vcdr"]) == pytest.approx(0.8, abs=0.015)
