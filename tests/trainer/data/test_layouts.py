"""Trees in the shapes that REFUGE and users' own data come in. The real downloads are not available to the tests."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fundus_demo import FundusError
from fundus_demo.core.masks import disc_and_cup, paint
from tests.loopback_hub import Repo
from trainer.data.samples import load_samples
from trainer.data.sources import load_sources, load_splits
from trainer.recipes import RECIPES

SIDE = 64
NAMES = {"train": ["g0001", "n0001"], "validation": ["V0001", "V0201"], "test": ["T0001"]}


@pytest.fixture
def mask(ellipse):
    return paint(ellipse(30, 32, 18, 20), ellipse(31, 32, 8, 10), SIDE, SIDE)


def save(path, array=None):
    """Without an array, a photograph that depends on its name alone."""
    if array is None:
        array = np.random.default_rng(zlib.crc32(path.stem.encode())).integers(256, size=(SIDE, SIDE, 3), dtype="uint8")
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
        (organisers, "REFUGE-Test-GT/Disc_Cup_Masks/G/T0001.bmp", r"T0001\.jpg has no mask"),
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
        (lambda mask: mask // 2, r"holds \[0, 64, 127\]"),
        (lambda mask: 255 - mask + (mask == 128), "values are swapped"),
        (lambda mask: np.dstack([mask, mask, mask * 0]), "is in colour"),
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


def test_labels_as_a_spreadsheet_writes_them(tmp_path, make_dataset):
    table = make_dataset(tmp_path, train=2) / "train/metadata.csv"
    rows = "Image File Name;Mask File Name;Eye;Glaucoma\rimages/0.jpg;masks/0.png;OD;1.0\rimages/1.jpg;masks/1.png;;"
    table.write_text(rows, newline="")
    assert [(one.eye, one.glaucoma) for one in load_splits(str(tmp_path))["train"]] == [("right", True), (None, None)]
    table.write_text(rows + "suspect", newline="")
    with pytest.raises(FundusError, match="'suspect' in its glaucoma column"):
        load_splits(str(tmp_path))
