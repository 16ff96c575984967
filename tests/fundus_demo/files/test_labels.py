"""Labels in each tool's own shape, read as `measure` reads them."""

import argparse
import json
import shutil

import numpy as np
import pytest

from fundus_demo import FundusError, Segmentation
from fundus_demo.core.geometry import Outline
from fundus_demo.core.masks import disc_and_cup, paint
from fundus_demo.files.labels.classes import add_classes_option, part_named
from fundus_demo.files.labels.finding import find_label, find_labels
from tests import label_writers as write
from tests.label_writers import HEIGHT, WIDTH, WRITERS, save

SIZE = HEIGHT, WIDTH


def traced(label):
    return label.traced(label.mask(*SIZE))


@pytest.fixture
def outlines(ellipse):
    return ellipse(90, 104, 55, 62, 20), ellipse(96, 100, 26, 33)


@pytest.fixture
def mask(outlines):
    return paint(*outlines, *SIZE)


def least_dice(found, wanted):
    pairs = zip(disc_and_cup(found), disc_and_cup(wanted), strict=True)
    return min(2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs)


def read(path, classes=None, size=SIZE):
    return find_label([path], "a.jpg", classes).mask(*size)


def drawn_in_labelme(folder, *shapes):
    return save(folder / "a.json", write.labelme_file("a.jpg", [write.labelme_shape(*shape) for shape in shapes]))


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("writer", WRITERS)
def test_outlines_survive_the_trip_through_every_format(tmp_path, ellipse, writer, zipped):
    random, drawn = np.random.default_rng(0), {}
    for stem in ("eye 1", "p2_OD", "p2_OS", "v1.2"):
        centre, radii = random.uniform(80, 120, 2), random.uniform(45, 70, 2)
        cup = ellipse(*centre + random.uniform(-4, 4, 2), *radii * random.uniform(0.35, 0.7), random.uniform(0, 9))
        drawn[stem] = ellipse(*centre, *radii, random.uniform(0, 9)), cup
    source = tmp_path / "export"
    WRITERS[writer](source, drawn)
    if zipped:
        source = shutil.make_archive(source, "zip", source)
    found, strays = find_labels([source], [f"{stem}.jpg" for stem in (*drawn, "unlabelled")])
    assert (len(found), strays) == (len(drawn), [])
    for stem, outlines in drawn.items():
        label, original = found[f"{stem}.jpg"], Segmentation(*SIZE, *outlines)
        assert least_dice(label.mask(*SIZE), original.mask()) > 0.999
        assert least_dice(traced(label).mask(), original.mask()) > 0.99
        assert traced(label).vcdr == pytest.approx(original.vcdr, abs=0.012)


def test_packed_runs_as_pycocotools_and_label_studio_encode_them(tmp_path):
    wanted = np.zeros((9, 40), bool)
    wanted[2:7, 10:14] = wanted[4, 14] = True
    coco = {
        "images": [{"id": 1, "file_name": "a_jpg.rf.0a1b2c.jpg", "height": 9, "width": 40}],
        "categories": [{"id": 1, "name": "disc"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "segmentation": {"size": [9, 40], "counts": "l254000002Lo6"}}
        ],
    }
    strokes = list(bytes.fromhex("000005a0391bff016700bfffa3c02fffe8f00c27ffa2c02fffe8f00bfffc069c00"))
    result = write.label_studio_result("brushlabels", "disc", {"format": "rle", "rle": strokes})
    task = write.label_studio_task("a", [result | {"original_width": 40, "original_height": 9}])
    for content in (coco, [task]):
        assert np.array_equal(read(save(tmp_path / "labels.json", content), size=(9, 40)) == 128, wanted)


def test_circles_and_turned_ellipses(tmp_path, ellipse):
    circles = drawn_in_labelme(
        tmp_path, ("disc", [[90, 100], [120, 140]], "circle"), ("cup", [[92, 99], [92, 79]], "circle")
    )
    assert least_dice(read(circles), paint(ellipse(90, 100, 50, 50), ellipse(92, 99, 20, 20), *SIZE)) > 0.995
    results = [
        write.label_studio_result("ellipselabels", name, {"x": 50, "y": 40, "radiusX": x, "radiusY": y, "rotation": 30})
        for name, x, y in (("disc", 25, 20), ("cup", 12.5, 8))
    ]
    wanted = paint(ellipse(120, 80, 60, 40, 30), ellipse(120, 80, 30, 16, 30), *SIZE)
    assert least_dice(read(save(tmp_path / "studio.json", [write.label_studio_task("a", results)])), wanted) > 0.995


@pytest.mark.parametrize(("inside", "outside"), [(255, 0), (0, 255), (1, 0), (128, 255)])
def test_a_mask_of_one_region_is_a_disc_whose_cup_is_unlabelled(tmp_path, mask, inside, outside):
    file = save(tmp_path / "any name.png", np.where(mask < 255, inside, outside).astype(np.uint8))
    assert np.array_equal(read(file), mask.clip(min=128))
    assert traced(find_label([file], "a.jpg")).cup is None


@pytest.mark.parametrize("seed", range(20))
def test_the_inner_region_is_the_cup_whatever_its_value_size_and_place(tmp_path, ellipse, seed):
    random = np.random.default_rng(seed)
    radius = random.uniform(8, 57)
    # Up to and past the disc's margin, where the rim is only a crescent.
    cup = ellipse(100, 100 + random.uniform(0, 63 - radius), radius, radius)
    mask = paint(ellipse(100, 100, 60, 60), cup, *SIZE)
    values = random.permutation(3).astype(np.uint8)
    assert np.array_equal(read(save(tmp_path / "a.png", values[mask // 127])), mask)


def test_a_cup_that_slips_past_the_disc_does_not_enlarge_it(tmp_path, ellipse):
    disc, cup = ellipse(100, 100, 50, 50), ellipse(100, 125, 30, 30)
    file = drawn_in_labelme(tmp_path, ("disc", disc.points), ("cup", cup.points))
    assert np.array_equal(read(file), paint(disc, cup, *SIZE))


@pytest.mark.parametrize(
    ("part", "names"),
    [
        ("disc", ["Optic Disc", "optic_disk", "OpticDisc", "OD", "disc outline", "Optic nerve head"]),
        ("cup", [" Optic Cup", "cup", "OC", "optic-cup_mask"]),
        ("rim", ["Neuroretinal rim"]),
        ("ignore", ["_background_", "fovea", "__ignore__"]),
        (None, ["disc haemorrhage", "disc 2", "cup-to-disc", "OS", "cpu", "0", ""]),
    ],
)
def test_class_names_match_loosely(part, names):
    assert {part_named(name) for name in names} == {part}


def test_unsure_names_are_asked_about_and_the_answer_is_used(tmp_path, outlines, mask):
    write.labelme(tmp_path, {"a": outlines}, ("Papille", "die Exkavation"))
    with pytest.raises(FundusError, match="--classes Papille=PART 'die Exkavation=PART'"):
        read(tmp_path)
    add_classes_option(parser := argparse.ArgumentParser())
    assert np.array_equal(
        read(tmp_path, parser.parse_args(["--classes", "Papille=disc", "die Exkavation=cup"]).classes), mask
    )
    with pytest.raises(SystemExit):
        parser.parse_args(["--classes", "Papille=nerve"])


def test_another_class_matters_only_where_it_could_be_a_missing_part(tmp_path, outlines, mask):
    disc, cup = (outline.points for outline in outlines)
    assert np.array_equal(read(drawn_in_labelme(tmp_path, ("disc", disc), ("cup", cup), ("bleed", cup + 9))), mask)
    with pytest.raises(FundusError, match="Cannot tell what 'cpu'"):
        read(drawn_in_labelme(tmp_path, ("disc", disc), ("cpu", cup)))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (lambda disc, cup: [("cup", disc), ("disc", cup)], "names are swapped"),
        (lambda disc, cup: [("disc", disc), ("cup", cup / 2 + [160, 0])], "misplaced"),
        (lambda disc, cup: [("disc", disc), ("disc", disc + 2), ("cup", cup)], "2 discs and 1 cups"),
        (lambda disc, cup: [("cup", cup)], "0 discs"),
        (lambda disc, cup: [("disc", disc + 900)], "outside the photograph"),
        (lambda disc, cup: [("disc", disc), ("cup", cup / 9 + 900)], "outside the photograph"),
        (lambda disc, cup: [("disc", disc), ("cup", [[80, 80], [99, 99]], "rectangle")], "a box or a point"),
        (lambda disc, cup: [("disc", [[1, "x"]])], r"at shapes\.0\.points"),
        (lambda disc, cup: [("disc", [])], "damaged"),
    ],
)
def test_a_drawing_that_cannot_be_right_is_named(tmp_path, outlines, shapes, message):
    with pytest.raises(FundusError, match=rf"a\.json.*{message}"):
        read(drawn_in_labelme(tmp_path, *shapes(*(outline.points for outline in outlines))))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda mask: mask[:50], "is 240 x 50, but the upright photograph is 240 x 200"),
        (lambda mask: (mask / 2 + np.roll(mask, 1, 0) / 2).astype(np.uint8), "hard brush"),
        (lambda mask: mask * 0, r"holds \[0\] alone"),
        (lambda mask: np.where(np.roll(mask, 110, 1) == 0, 0, mask.clip(min=128)), "lies inside the other"),
        (lambda mask: np.where(np.roll(mask, 110, 1) == 0, 128, mask), "2 patches"),
        (lambda mask: np.where(mask == 0, 255, mask), "holes or folds"),
    ],
)
def test_a_mask_that_cannot_be_measured_is_named(tmp_path, mask, spoil, message):
    with pytest.raises(FundusError, match=rf"a\.png.*{message}"):
        traced(find_label([save(tmp_path / "a.png", spoil(mask).astype(np.uint8))], "a.jpg"))


@pytest.mark.parametrize("writer", ["labelme", "roboflow", "label_studio"])
def test_labels_of_a_resized_or_unturned_picture_are_refused(tmp_path, outlines, writer):
    WRITERS[writer](tmp_path, {"a": outlines})
    with pytest.raises(FundusError, match="drawn on 240 x 200, but the upright photograph is 200 x 240"):
        read(tmp_path, size=(WIDTH, HEIGHT))


def test_damaged_files_and_boxes_are_named(tmp_path, outlines):
    file = write.labelme(tmp_path / "cut", {"a": outlines}) / "a.json"
    file.write_bytes(file.read_bytes()[:500])
    save(tmp_path / "boxes/a.txt", "0 0.5 0.5 0.2 0.2\n1 0.5 0.5 0.1 0.1\n")
    save(tmp_path / "empty/notes.txt", "3 eyes")
    for folder, message in {
        "cut": r"a\.json as JSON",
        "boxes": "a box",
        "empty": "No outlines",
        "gone": "not exist",
    }.items():
        with pytest.raises(FundusError, match=message):
            read(tmp_path / folder)


def test_of_several_annotations_only_the_ground_truth_counts(tmp_path, outlines, mask):
    write.label_studio(tmp_path, {"a": outlines})
    (task,) = json.loads((file := tmp_path / "project-7.json").read_text())
    good = task["annotations"][0]
    task["annotations"].insert(0, good | {"result": good["result"][:1]})
    with pytest.raises(FundusError, match="2 annotations"):
        read(save(file, [task]))
    good["ground_truth"] = True
    assert np.array_equal(read(save(file, [task])), mask)


def test_files_given_one_by_one(tmp_path, outlines, mask):
    WRITERS["_disc and _cup"](tmp_path, {"b": outlines})
    assert np.array_equal(find_label([tmp_path / "b_cup.png", tmp_path / "b_disc.png"], "a.jpg").mask(*SIZE), mask)
    with pytest.raises(FundusError, match="needs one picture of its disc"):
        read(tmp_path / "b_cup.png")
    write.yolo(tmp_path, {"a": outlines})
    save(tmp_path / "data.yaml", "names:\n  0: disc\n  1: cup\n")
    with pytest.raises(FundusError, match="swapped"):
        read(tmp_path / "labels/a.txt")
    with pytest.raises(FundusError, match=r"no label of a\.jpg"):
        read(write.labelme(tmp_path, {"other": outlines}) / "other.json")


@pytest.mark.parametrize(
    "names",
    [
        ("discs/p1/a_OD.png", "cups/p1/a_OD.png"),
        ("OD/p1/a_OD_OD.png", "OC/p1/a_OD_OC.png"),
        ("Optic Disk Masks/a_OD.tif", "CupMasks/a_OD.png"),
        ("cup study/a_OD_disc.png", "cup study/a_OD_cup_mask.png"),
        ("p1/a_disc_OD.png", "p1/a_excavation_OD.png"),
        ("Papille/a_OD.png", "Exkavation/a_OD.png"),
    ],
)
def test_a_picture_of_the_cup_is_joined_to_its_disc_s_and_never_taken_for_it(tmp_path, mask, names):
    classes, photograph = {"Papille": "disc", "Exkavation": "cup"}, "a_OD.jpg"
    disc, cup = (save(tmp_path / name, part) for name, part in zip(names, disc_and_cup(mask), strict=True))
    for paths in ([tmp_path], [disc, cup], [disc.parent, cup.parent]):
        assert np.array_equal(find_label(paths, photograph, classes).mask(*SIZE), mask)
    disc.unlink()
    for path in (tmp_path, cup, cup.parent):
        with pytest.raises(FundusError, match="is a picture of the cup"):
            find_label([path], photograph, classes).mask(*SIZE)
    assert np.array_equal(find_label([save(cup, mask)], photograph, classes).mask(*SIZE), mask), "a whole mask is one"


@pytest.mark.parametrize("writer", ["labelme", "roboflow", "label_studio", "yolo", "yolo_without_names"])
@pytest.mark.parametrize("corners", [[0, 1, 2, 3], [0, 1, 2, 3, 0]])
def test_four_corners_are_a_box_in_every_format(tmp_path, writer, corners):
    box = np.array([[-1, -1], [1, -0.9], [1, 1], [-1, 0.9]])[corners]
    WRITERS[writer](tmp_path, {"a": (Outline(100 + 50 * box), Outline(100 + 20 * box))})
    with pytest.raises(FundusError, match="is a box or a point"):
        read(tmp_path)


@pytest.mark.parametrize("style", ["%.6f", "%.18e", "%.6E"])
def test_yolo_numbers_as_a_script_writes_them(tmp_path, outlines, mask, style):
    rows = [[number, *(one.points / [WIDTH, HEIGHT]).ravel()] for number, one in enumerate(outlines)]
    np.savetxt(tmp_path / "a.txt", rows, style)
    save(tmp_path / "classes.txt", "disc\ncup")
    assert least_dice(read(tmp_path), mask) > 0.999


@pytest.mark.parametrize("shape", [(-1,), (-1, 2), (1, -1, 2)])
def test_a_coco_polygon_however_it_is_nested(tmp_path, outlines, shape):
    saved = json.loads((file := write.roboflow(tmp_path, {"a": outlines}) / "_annotations.coco.json").read_text())
    wanted = read(file)
    for one in saved["annotations"]:
        one["segmentation"] = np.reshape(one["segmentation"], shape).tolist()
    assert np.array_equal(read(save(file, saved)), wanted)


@pytest.mark.parametrize("writer", ["labelme", "roboflow", "label_studio", "yolo", "white cup", "_disc and _cup"])
def test_what_tools_do_to_a_name_is_undone_in_every_format(tmp_path, outlines, writer):
    renamed = {
        "a.jpg": "a_jpg.rf.0f3a9c7e51b24d68a0c1e2f3b4d5a6c7",
        "b.JPG": "b_JPG.rf.0f3a_jpg.rf.77c1",
        "c.jpg": "1a2b3c4d-c",
        "d.png": "9f8e7d6c__1a2b3c4d-d",
        "left eye (1).jpg": "1a2b3c4d-left_eye_1",
        "left eye (2).tif": "left-eye-2-_tif.rf.0f3a",
        "O'Brien 7.jpg": "OBrien_7",
        "Mu\N{COMBINING DIAERESIS}ller 8.jpg": "M%C3%BCller%208",
    }
    drawn = {stem: [Outline(one.points.round(2) + n) for one in outlines] for n, stem in enumerate(renamed.values())}
    WRITERS[writer](tmp_path, drawn)
    found, strays = find_labels([tmp_path], renamed)
    assert (found.keys(), strays) == (renamed.keys(), [])
    for photograph, stem in renamed.items():
        assert least_dice(found[photograph].mask(*SIZE), paint(*drawn[stem], *SIZE)) > 0.999


@pytest.mark.parametrize(
    "address",
    [
        "/storage-data/uploaded/?filepath=upload/7/12345678-a.jpg",
        "http://localhost:8080/data/upload/12345678-a.jpg",
        "/data/local-files/?d=eyes%5Cp1%5Ca.jpg",
        "s3://bucket/p1/a.jpg?signature=1",
    ],
)
def test_label_studio_s_addresses(tmp_path, outlines, address):
    write.label_studio(tmp_path, {"a": outlines})
    (task,) = json.loads((file := tmp_path / "project-7.json").read_text())
    assert list(find_labels([save(file, [task | {"data": {"image": address}}])], ["p1/a.jpg"])[0]) == ["p1/a.jpg"]


def test_labelme_files_that_were_renamed_go_by_their_own_name(tmp_path, outlines):
    write.labelme(tmp_path, {"a": outlines})
    (tmp_path / "a.json").rename(tmp_path / "b.json")
    assert list(find_labels([tmp_path], ["a.jpg", "b.jpg"])[0]) == ["b.jpg"]


@pytest.mark.parametrize(
    ("photographs", "masks", "wanted"),
    [
        (["p1/OD.jpg", "p2/OD.jpg"], ["p2/OD.png", "p1/OD.png", "p3/OD.png"], [1, 0]),
        (["site/p1/OD.jpg", "site/p2/OD.jpg", "OD.jpg"], ["p1/OD.png", "p2/OD.png", "OD.png"], [0, 1, 2]),
        (["p1/OD.jpg", "p2/OD.jpg"], ["OD.png"], [None, None]),
        (["p2/OD.jpg"], ["p1/OD.png"], [None]),
        (["siteA/0.jpg"], ["siteB/0.png"], [None]),
        (["north/p1/OD.jpg"], ["South_Masks/p1/OD.png"], [None]),
        (["north/p1/OD.jpg", "north/p2/OS.jpg"], ["north_masks/OD.png", "masks/north/p2/rater 1/OS.png"], [0, 1]),
        (["p1/a.jpg", "test/b.jpg", "val/c.jpg"], ["train/a.png", "train/b.png", "valid/c.png"], [0, None, 2]),
        (["1/2/OD.jpg", "2/1/OD.jpg", "1/1/OD.jpg"], ["new/2/1/OD.png", "new/1/2/OD.png"], [1, 0, None]),
        (["train/sick/1.jpg", "test/sick/1.jpg"], ["test/1.png", "train/1.png"], [1, 0]),
        (["OD.jpg"], ["p1/OD.png", "p2/OD.png"], [None]),
        (["OD.jpg", "p1/OD.jpg"], ["p2/OD.png"], [None, None]),
        (["2/1.jpg"], ["1/1.png"], [None]),
        (["a 1.jpg", "a_1.jpg", "1_11.jpg"], ["a_1.png", "a 1.png", "11_1.png"], [1, 0, None]),
        (["OD.jpg"], ["20210304-OD.png"], [None]),
        (["a.jpg", "b.jpg"], ["1a2b3c4d-a.png", "12345678-b.png"], [0, 1]),
        (["a_jpg.rf.1a.jpg"], ["a_jpg.rf.2b_mask.png"], [None]),
        (["a.jpg", "a.png"], ["a.png.png", "a.jpg.png"], [1, 0]),
        (["a.jpg"], ["masks/unet/a.jpg.png", "masks/combined/a.jpg.png"], [1]),
        (["OD/a.jpg", "OS/a.jpg"], ["OS/a.png", "OD/a.png"], [1, 0]),
        (["a.jpg", "a_disc.jpg", "A_OD.JPG"], ["gt/a.png", "gt/a_disc.png", "gt/a_OD_mask.png"], [0, 1, 2]),
    ],
)
def test_a_label_goes_to_its_own_photograph_or_to_none(tmp_path, mask, photographs, masks, wanted):
    files = [save(tmp_path / name, mask) for name in masks]
    found, strays = find_labels([tmp_path], photographs)
    assert [files.index(found[name].file) if name in found else None for name in photographs] == wanted
    assert len(found) + len(strays) == len(masks)


@pytest.mark.parametrize(
    ("photographs", "masks", "message"),
    [
        (["a.jpg"], ["a.png", "a_mask.png"], "both labels of a.jpg"),
        (["a.jpg", "a.tif"], ["masks/a.png"], "could be of"),
    ],
)
def test_a_match_that_is_in_doubt_is_refused(tmp_path, mask, photographs, masks, message):
    for name in masks:
        save(tmp_path / "masks" / name, mask)
    with pytest.raises(FundusError, match=message):
        find_labels([tmp_path], photographs)
