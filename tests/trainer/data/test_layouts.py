"""Trees in the shapes that REFUGE and users' own data come in. The real downloads are not available to the tests."""

import base64
import json
import shutil
import zlib
from pathlib import Path

import datasets
import numpy as np
import pytest
from PIL import Image

import trainer.train
from fundus_demo import FundusError
from fundus_demo.core.masks import disc_and_cup, paint
from tests import label_writers
from tests.loopback_hub import Repo
from trainer.data.samples import load_samples
from trainer.data.sources import load_sources, load_splits
from trainer.recipes import RECIPES

SIDE = 64
DRAWN_SIZE = label_writers.HEIGHT, label_writers.WIDTH
NAMES = {"train": ["g0001", "n0001"], "validation": ["V0001", "V0201"], "test": ["T0001"]}


@pytest.fixture
def mask(ellipse):
    return paint(ellipse(30, 32, 18, 20), ellipse(31, 32, 8, 10), SIDE, SIDE)


def save(path, array=None, size=(SIDE, SIDE)):
    """Without an array, a photograph that depends on its name alone."""
    if array is None:
        array = np.random.default_rng(zlib.crc32(path.stem.encode())).integers(256, size=(*size, 3), dtype="uint8")
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path)


def class_numbers(mask):
    return np.sum(disc_and_cup(mask), axis=0, dtype=np.uint8)


def organisers(root, mask):
    places = {
        "g0001": ("Training400/Glaucoma", "Annotation-Training400/Disc_Cup_Masks/Glaucoma"),
        "n0001": ("Training400/Non-Glaucoma", "Annotation-Training400/Disc_Cup_Masks/Non-Glaucoma"),
        "V0001": ("REFUGE-Validation400", "REFUGE-Validation400-GT/Disc_Cup_Masks"),
        "V0201": ("REFUGE-Validation400", "REFUGE-Validation400-GT/Disc_Cup_Masks"),
        "T0001": ("Test400", "REFUGE-Test-GT/Disc_Cup_Masks/G"),
    }
    for name, (images, masks) in places.items():
        save(root / images / f"{name}.jpg")
        save(root / masks / f"{name}.bmp", np.dstack([mask] * 3))
    save(root / "Annotation-Training400/Disc_Cup_Fovea_Illustration/g0001.jpg")
    save(root / "__MACOSX/Training400/Glaucoma/._g0001.jpg")


def kaggle(root, mask):
    for split, folder in zip(NAMES, ("train", "val", "test"), strict=True):
        here = root / "REFUGE" / folder
        for name in NAMES[split]:
            save(here / f"Images/{name}.jpg")
            save(here / f"Masks/{name}.png", class_numbers(mask))
            save(here / f"gts/{name}.bmp", mask)
            for copy in ("Images_Cropped", "Images_Square", "Masks_Cropped", "illustrations"):
                save(here / copy / f"{name}.jpg")
        index = {n: {"ImgName": f"{name}.jpg", "Label": int(name[0] in "gT")} for n, name in enumerate(NAMES[split])}
        (here / "index.json").write_text(json.dumps(index))
    for name in ("REFUGE/Images_Square/g0001.jpg", "ORIGA/Images/001.jpg"):
        save(root / name)
    save(root / "ORIGA/Masks/001.png", class_numbers(mask))


def multi_rater(root, mask):
    for split, folder in zip(NAMES, ("Training-400", "Validation-400", "Test-400"), strict=True):
        for name in NAMES[split]:
            case = root / "REFUGE-Multirater" / folder / name
            save(case / f"{name}.jpg")
            for part, region in zip(("disc", "cup"), disc_and_cup(mask), strict=True):
                for rater in range(1, 8):
                    drawn = np.roll(region, 5, axis=0) if rater <= 3 else region  # outvoted
                    save(case / f"{name}_seg_{part}_{rater}.png", drawn.astype(np.uint8) * 255)


def own_with_splits(root, mask):
    for split, names in NAMES.items():
        for name in names:
            save(root / split / f"images/{name}.JPG")
            save(root / split / f"masks/{name}.png", mask)


def own(root, mask, names=tuple(f"eye {number}" for number in range(10))):
    for name in names:
        save(root / f"images/{name}.png")
        save(root / f"masks/{name}.png", mask)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def ids(source):
    return {name: sorted(labelled.id for labelled in split) for name, split in load_splits(str(source)).items()}


def check(*sources):
    return load_samples(load_sources(list(map(str, sources))), RECIPES["default"])


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("layout", [organisers, kaggle, multi_rater, own_with_splits])
def test_every_layout_gives_the_same_data_and_is_left_unchanged(tmp_path, mask, capsys, layout, zipped):
    source = tmp_path / "my download"
    layout(source, mask)
    if zipped:
        source = shutil.make_archive(source, "zip", tmp_path, source.name)
    before = contents(tmp_path)
    assert ids(source) == NAMES
    for split in load_splits(str(source)).values():
        assert all(np.array_equal(labelled.mask, mask) for labelled in split)
    samples = check(source)
    assert (len(samples.train), len(samples.validation)) == (3, 1), "V0001 trains, and T0001 does not"
    printed = capsys.readouterr().out
    assert "/train: 2 photographs, 2 with a cup, to train on" in printed
    assert "/test: 1 photographs, 1 with a cup, not used" in printed
    assert contents(tmp_path) == before


@pytest.mark.parametrize("layout", [organisers, kaggle])
def test_glaucoma_labels_are_found(tmp_path, mask, layout):
    layout(tmp_path, mask)
    labels = {labelled.id: labelled.glaucoma for split in load_splits(str(tmp_path)).values() for labelled in split}
    assert [labels[name] for name in ("g0001", "n0001", "T0001")] == [True, False, True]


def test_a_folder_of_the_organisers_zips_needs_no_unpacking(tmp_path, mask):
    organisers(tmp_path / "unpacked", mask)
    for part in (tmp_path / "unpacked").iterdir():
        shutil.make_archive(tmp_path / "zips" / part.name, "zip", part.parent, part.name)
    assert ids(tmp_path / "zips") == NAMES


def test_a_zip_in_a_hub_data_set_is_found(tmp_path, mask, hub):
    multi_rater(tmp_path / "tree", mask)
    repo = hub.repos["dataset", "ada/REFUGE-MultiRater"] = Repo(private=False)
    repo.commit({"REFUGE.zip": Path(shutil.make_archive(tmp_path / "one", "zip", tmp_path / "tree")).read_bytes()})
    assert ids("ada/REFUGE-MultiRater") == NAMES


def test_data_without_splits_is_split_the_same_way_wherever_it_lies(tmp_path, mask):
    own(tmp_path / "here", mask)
    found = ids(tmp_path / "here")
    assert (len(found["train"]), len(found["validation"])) == (8, 2)
    assert ids(shutil.make_archive(tmp_path / "there", "zip", tmp_path / "here")) == found


@pytest.mark.parametrize(
    ("layout", "victim", "message"),
    [
        (organisers, "REFUGE-Validation400-GT/Disc_Cup_Masks/V0001.bmp", r"V0001\.jpg has no mask"),
        (kaggle, "REFUGE/val/Masks/V0201.png", r"V0201\.jpg has no mask"),
        (multi_rater, "REFUGE-Multirater/Training-400/n0001/n0001_seg_cup_4.png", r"n0001_seg_cup_4\.png is missing"),
        (own, "masks/eye 3.png", r"eye 3\.png has no mask"),
    ],
)
def test_a_missing_mask_is_named(tmp_path, mask, layout, victim, message):
    layout(tmp_path, mask)
    (tmp_path / victim).unlink()
    with pytest.raises(FundusError, match=message):
        check(tmp_path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda mask: mask[:32], "is 64 x 32, but"),
        (lambda mask: mask // 2 + np.roll(mask, 1, 0) // 2, r"holds \[0, 64, 128, 191, 254\]"),
    ],
)
def test_a_wrong_mask_is_named(tmp_path, mask, spoil, message):
    own(tmp_path, mask)
    save(tmp_path / "masks/eye 3.png", spoil(mask))
    with pytest.raises(FundusError, match=rf"eye 3\.png.*{message}"):
        check(tmp_path)


def test_one_photograph_in_two_splits_is_named(tmp_path, mask):
    own_with_splits(tmp_path, mask)
    shutil.copy(tmp_path / "train/images/n0001.JPG", tmp_path / "test/images/T0001.JPG")
    with pytest.raises(FundusError, match=r"two splits: .*n0001\.JPG and .*T0001\.JPG"):
        check(tmp_path)


def test_what_is_not_a_data_set_is_refused(tmp_path):
    (tmp_path / "half.zip").write_bytes(b"PK\x03\x04")
    (tmp_path / "empty").mkdir()
    for name, message in {"half.zip": "as a zip", "empty": "No labelled photographs", "gone": "not a folder"}.items():
        with pytest.raises(FundusError, match=message):
            check(tmp_path / name)


@pytest.mark.parametrize(("folder", "split"), [("test", "test"), ("Val", "validation")])
def test_a_folder_whose_name_keeps_it_from_training_is_refused_before_it_is_read(tmp_path, mask, folder, split):
    own(source := tmp_path / "some" / folder, mask)
    (source / "images/eye 0.png").write_bytes(b"no picture")
    with pytest.raises(SystemExit, match=f"nothing to train on in some/{split}. A folder's name.*rename it to train"):
        trainer.train.main(["--data", str(source), "--out", str(tmp_path / "out")])


def test_labels_as_a_spreadsheet_writes_them(tmp_path, make_dataset):
    table = make_dataset(tmp_path, train=2) / "train/metadata.csv"
    rows = "Image File Name;Mask File Name;Eye;Glaucoma\rimages/0.jpg;masks/0.png;OD;1.0\rimages/1.jpg;masks/1.png;;"
    table.write_text(rows, newline="")
    assert [(one.eye, one.glaucoma) for one in load_splits(str(tmp_path))["train"]] == [("right", True), (None, None)]
    table.write_text(rows + "suspect", newline="")
    with pytest.raises(FundusError, match="'suspect' in its glaucoma column"):
        load_splits(str(tmp_path))


def drawn_set(root, writer, ellipse, stems):
    drawn = {stem: (ellipse(90 + n, 100, 50, 55), ellipse(92 + n, 100, 20, 25 + n)) for n, stem in enumerate(stems)}
    folder = label_writers.WRITERS[writer](root, drawn)
    for stem in stems:
        save(folder / f"{stem}.jpg", size=DRAWN_SIZE)
    return {stem: paint(*outlines, *DRAWN_SIZE) for stem, outlines in drawn.items()}


@pytest.mark.parametrize("writer", label_writers.WRITERS)
def test_every_format_of_labels_can_be_trained_on(tmp_path, ellipse, capsys, writer):
    wanted = drawn_set(tmp_path / "all in one", writer, ellipse, ["a", "b_OD", "b_OS", "c 1", "c 2"])
    samples = check(tmp_path / "all in one")
    assert (len(samples.train), len(samples.validation)) == (4, 1)
    assert "passing over" not in capsys.readouterr().out
    for split in load_splits(str(tmp_path / "all in one")).values():
        assert all((one.mask != wanted[one.id]).sum() < 5 for one in split)

    folders = {"train": ["a", "b"], "valid": ["b", "c", "a"]}
    masks = [drawn_set(tmp_path / "apart" / name, writer, ellipse, stems) for name, stems in folders.items()]
    splits = load_splits(shutil.make_archive(tmp_path / "apart", "zip", tmp_path, "apart"))
    for split, wanted in zip((splits["train"], splits["validation"]), masks, strict=True):
        assert {one.id for one in split if (one.mask != wanted[one.id]).sum() < 5} == set(wanted)


def test_cvat_s_subsets_and_mmsegmentation_s_folders_are_splits(tmp_path, ellipse, mask):
    for subset, stems in {"Train": ["a", "b"], "Validation": ["a"]}.items():
        drawn_set(tmp_path / "cvat", "cvat_polygons", ellipse, stems)
        (tmp_path / "cvat/images/default").rename(tmp_path / "cvat/images" / subset)
        (file := tmp_path / "cvat/annotations/instances_default.json").rename(file.with_stem(f"instances_{subset}"))
    assert ids(tmp_path / "cvat") == {"train": ["a", "b"], "validation": ["a"]}
    for split, folder in zip(NAMES, ("training", "validation", "test"), strict=True):
        for name in NAMES[split]:
            save(tmp_path / f"mmseg/images/{folder}/{name}.png")
            save(tmp_path / f"mmseg/annotations/{folder}/{name}.png", (3 - class_numbers(mask)) % 3)
    assert ids(tmp_path / "mmseg") == NAMES
    assert np.array_equal(load_splits(str(tmp_path / "mmseg"))["test"][0].mask, mask)


def test_photographs_that_nobody_drew_on_are_counted_and_a_lost_one_is_named(tmp_path, ellipse, capsys):
    wanted = drawn_set(tmp_path, "labelme", ellipse, ["a", "b"])
    save(tmp_path / "c.jpg")
    assert sum(map(len, ids(tmp_path).values())) == 2
    assert "passing over 1 pictures" in capsys.readouterr().out
    photograph = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").unlink()
    with pytest.raises(FundusError, match=r"photograph of .*a\.json is missing"):
        ids(tmp_path)
    saved = json.loads((tmp_path / "a.json").read_text())
    label_writers.save(tmp_path / "a.json", saved | {"imageData": base64.b64encode(photograph).decode()})
    found = {one.id: one.mask for split in load_splits(str(tmp_path)).values() for one in split}
    assert np.array_equal(found["a"], wanted["a"]), "LabelMe's own copy of the photograph stands in"


def test_labels_in_another_site_s_folder_are_refused_with_the_cause(tmp_path, mask):
    save(tmp_path / "images/north/0.jpg")
    save(tmp_path / "masks/south/0.png", mask)
    with pytest.raises(FundusError, match=r"south.0\.png is not taken for .*north.0\.jpg, since their folders"):
        ids(tmp_path)


def test_refuge2_s_zip_of_seven_zips(tmp_path, mask):
    organisers(tmp_path / "unpacked", mask)
    for name in ("g0001", "V0001"):
        save(tmp_path / f"unpacked/Disc_Cup_Masks/{name}.bmp", np.roll(mask, 3))
    save(tmp_path / "unpacked/Refuge2-Validation/V0001.jpg")
    for part in (tmp_path / "unpacked").iterdir():
        shutil.make_archive(tmp_path / "zips/REFUGE2" / part.name, "zip", part.parent, part.name)
    source = shutil.make_archive(tmp_path / "REFUGE2", "zip", tmp_path / "zips")
    assert ids(source) == NAMES
    assert all(np.array_equal(one.mask, mask) for split in load_splits(source).values() for one in split)


@pytest.mark.parametrize(("layout", "masks"), [(organisers, "REFUGE-Test-GT"), (own_with_splits, "test/masks")])
def test_a_download_without_test_masks_trains(tmp_path, mask, layout, masks):
    layout(tmp_path, mask)
    shutil.rmtree(tmp_path / masks)
    assert len(check(tmp_path).train) == 3
    assert not load_splits(str(tmp_path))["test"].has_masks


def test_no_folder_of_the_user_s_is_dropped(tmp_path, mask):
    for site in ("site_b", "site_b_cropped", "my illustrations"):
        own(tmp_path / site, mask, [f"{site} 1"])
    own(tmp_path / "listed", mask, ["listed 1"])
    assert sum(map(len, ids(tmp_path).values())) == 4
    (tmp_path / "listed/metadata.csv").write_text("file_name,mask_file_name\nimages/listed 1.png,masks/listed 1.png")
    assert sum(map(len, ids(tmp_path).values())) == 4, "nor one beside a folder that has a table"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Metadata.CSV", "image_file_name,mask_file_name,eye,glaucoma\nimages/a.png,masks/a.png,OD,yes"),
        ("metadata.csv", "file_name,mask_filename,eye,glaucoma\nimages/a.png,masks/a.png,OD,yes"),
        ("metadata.csv", "image,Mask,eye,glaucoma\na.png,a.png,OD,yes"),
        ("metadata.csv", "file_name,eye,glaucoma\nimages/a.png,OD,yes"),
    ],
)
def test_a_table_s_labels_are_kept_whatever_it_and_its_mask_column_are_called(tmp_path, mask, name, text):
    own(tmp_path, mask, ["a"])
    (tmp_path / name).write_text(text)
    (one,) = load_splits(str(tmp_path))["train"]
    assert (one.eye, one.glaucoma, np.array_equal(one.mask, mask)) == ("right", True, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("patient,eye\n7,OD", "has no column headed `file`"),
        ("file_name,outline_mask\nimages/a.png,lost/a.png", "Cannot find the masks in the outline_mask column"),
    ],
)
def test_a_table_whose_labels_cannot_be_placed_is_refused(tmp_path, text, message):
    save(tmp_path / "images/a.png")
    (tmp_path / "metadata.csv").write_text(text)
    with pytest.raises(FundusError, match=message):
        ids(tmp_path)


def test_a_table_without_masks_and_one_of_model_labelled_masks(tmp_path, mask):
    own(tmp_path / "train", mask, ["a"])
    (tmp_path / "train/metadata.csv").write_text("file_name,mask_file_name,mask_doubt\nimages/a.png,masks/a.png,0.01")
    save(tmp_path / "validation/images/b.png")
    (tmp_path / "validation/metadata.csv").write_text("file_name,same_eye,good\nimages/b.png,7_l,0")
    train, validation = load_splits(str(tmp_path)).values()
    assert (train.has_masks, train.is_model_labelled, train[0].mask_doubt) == (True, True, 0.01)
    assert (validation.has_masks, validation[0].same_eye, validation[0].good) == (False, "7_l", False)


def test_a_hub_data_set_s_words_and_class_labels_are_understood(tmp_path, mask, hub, monkeypatch):
    own(tmp_path, mask, ["a"])

    def load(feature, eye, glaucoma):
        features = datasets.Features(image=datasets.Image(), mask=datasets.Image(), Eye=datasets.Value("string"))
        features["glaucoma"] = feature
        row = {"image": str(tmp_path / "images/a.png"), "mask": str(tmp_path / "masks/a.png"), "Eye": eye}
        rows = datasets.Dataset.from_list([row | {"glaucoma": glaucoma}], features)
        monkeypatch.setattr(datasets, "load_dataset", lambda name, revision: {"train": rows})
        one = load_splits("ada/eyes")["train"][0]
        return one.eye, one.glaucoma

    assert load(datasets.Value("string"), "OD", "yes") == ("right", True)
    assert load(datasets.ClassLabel(names=["glaucoma", "normal"]), "os", 0) == ("left", True)
    with pytest.raises(FundusError, match="'suspect' in its glaucoma column"):
        load(datasets.Value("string"), "OD", "suspect")


def test_a_stored_zip_of_corrections_trains(root):
    (sample,) = check(root / "tests/stored/corrections-1.zip").train
    assert sample.cup
    assert sample.left_eye is not None
