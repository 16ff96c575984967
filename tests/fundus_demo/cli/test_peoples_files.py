"""Photographs and labels as cameras and tools write them, through the commands."""

import csv
import json
import shutil

import cv2
import numpy as np
import pytest

from fundus_demo.cli import main
from fundus_demo.core.geometry import Outline
from fundus_demo.files.images import encode_image, read_image
from tests import label_writers as write
from tests.label_writers import HEIGHT, WIDTH, WRITERS, save

NAME, TRUE_VCDR = "left eye", 0.3


def rows(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def test_a_padded_jpeg_and_a_turned_dicom_read_as_the_clean_photograph(tmp_path, small, dicom):
    jpeg = encode_image(small, ".jpg")
    upright = read_image(jpeg)
    stored = {"RH": upright[::-1, ::-1], "LH": upright[::-1], "RF": upright[:, ::-1]}
    files = {f"{sides}.dcm": dicom(array.copy(), PatientOrientation=list(sides)) for sides, array in stored.items()}
    files |= {"padded.jpg": jpeg[:-2] + bytes(12) + jpeg[-2:], "clean.jpg": jpeg}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    main(["analyze", str(tmp_path), "--out", str(tmp_path / "out")])

    table = rows(tmp_path / "out")
    columns = ["status", "eye", "vcdr", *(column for column in table["clean.jpg"] if column.startswith("rim_"))]
    clean = [table["clean.jpg"][column] for column in columns]
    assert clean[1] == "left"
    assert len(set(clean[3:])) > 4, "the sectors differ, so a mirror would show"
    assert {name: [row[column] for column in columns] for name, row in table.items()} == dict.fromkeys(files, clean)


@pytest.fixture(scope="module")
def analysed(tmp_path_factory, pixels):
    folder = tmp_path_factory.mktemp("analysed")
    save(folder / f"{NAME}.jpg", cv2.resize(pixels[440:840, :480], (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))
    main(["analyze", str(folder / f"{NAME}.jpg"), "--out", str(folder / "out")])
    assert abs(float(rows(folder / "out")[f"{NAME}.jpg"]["vcdr"]) - TRUE_VCDR) > 0.03
    return folder / "out"


@pytest.fixture
def study(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "out")


@pytest.fixture
def outlines(ellipse):
    return ellipse(112, 100, 55, 60), ellipse(114, 100, 25, 60 * TRUE_VCDR)


def written(writer, stem=NAME):
    return lambda folder, outlines: WRITERS[writer](folder, {stem: outlines})


def classes_as_decimals(folder, outlines):
    lines = [[number, *(one.points / [WIDTH, HEIGHT]).ravel()] for number, one in enumerate(outlines)]
    save(folder / f"{NAME}.txt", "\n".join(" ".join(str(float(number)) for number in line) for line in lines))


def flat_coco(folder, outlines):
    saved = json.loads((file := write.roboflow(folder, {NAME: outlines}) / "_annotations.coco.json").read_text())
    save(
        file, saved | {"annotations": [one | {"segmentation": one["segmentation"][0]} for one in saved["annotations"]]}
    )


def address_with_a_query(folder, outlines):
    write.label_studio(folder, {NAME: outlines})
    (task,) = json.loads((file := folder / "project-7.json").read_text())
    save(file, [task | {"data": {"image": "/storage-data/uploaded/?filepath=upload/7/1a2b3c4d-left_eye.jpg"}}])


EXPORTS = {
    "discs/ beside cups/": written("discs/ and cups/"),
    "a YOLO class of 1.0": classes_as_decimals,
    "a flat COCO polygon": flat_coco,
    "Roboflow's YOLO": written("yolo", "left-eye_jpg.rf.0f3a9c7e51b24d68a0c1e2f3b4d5a6c7"),
    "Roboflow's PNG": written("white cup", "left-eye_jpg.rf.0f3a9c7e51b24d68a0c1e2f3b4d5a6c7"),
    "Label Studio's YOLO": written("yolo", "1a2b3c4d-left_eye"),
    "Label Studio's COCO": written("roboflow", "9f8e7d6c__1a2b3c4d-left_eye"),
    "Label Studio's ?filepath=": address_with_a_query,
    "a replaced space": written("labelme", "left_eye"),
    "Drishti-GS": written("Drishti-GS"),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_a_tool_s_export_becomes_the_photograph_s_correction(study, tmp_path, outlines, capsys, export):
    EXPORTS[export](tmp_path / "export", outlines)
    main(["measure", str(study), str(tmp_path / "export")])
    assert "1 corrected, 0 unchanged, 0 not taken" in capsys.readouterr().out
    assert float(rows(study)[f"{NAME}.jpg"]["vcdr"]) == pytest.approx(TRUE_VCDR, abs=0.01)


def test_a_disc_alone_keeps_the_cup(study, tmp_path, outlines):
    before = rows(study)[f"{NAME}.jpg"]
    written("discs/ and cups/")(tmp_path / "export", outlines)
    main(["measure", str(study), str(tmp_path / "export/discs")])
    cup = float(before["vcdr"]) * float(before["disc_diameter_px"])
    assert float(rows(study)[f"{NAME}.jpg"]["vcdr"]) == pytest.approx(cup / outlines[0].box.height, abs=0.005)


def cups_alone(folder, outlines):
    written("discs/ and cups/")(folder, outlines)
    shutil.rmtree(folder / "discs")


def cups_by_another_name(folder, outlines):
    cups_alone(folder, outlines)
    (folder / "cups").rename(folder / "inner")


def yolo_boxes(folder, outlines):
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    write.yolo(folder, {NAME: (Outline(100 + 50 * corners), Outline(100 + 20 * corners))})


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (cups_alone, "is a picture of the cup"),
        (cups_by_another_name, "nearer in size to the cup"),
        (yolo_boxes, "is a box"),
    ],
)
def test_what_is_no_outline_of_the_disc_corrects_nothing(study, tmp_path, outlines, capsys, export, cause):
    before = rows(study)
    export(tmp_path / "export", outlines)
    with pytest.raises(SystemExit, match=r"^3$"):
        main(["measure", str(study), str(tmp_path / "export")])
    assert cause in capsys.readouterr().err
    assert rows(study) == before
