"""Which files are taken for photographs, what they are named, and what is passed over."""

import io
import os
import sys
from pathlib import Path

import pytest
from PIL import Image

from fundus_demo import FundusError, ImageError
from fundus_demo.files.images import read_image, write_image
from fundus_demo.files.inputs import find_inputs
from fundus_demo.files.paths import extended, folders_match, long_path

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")


def write(root, files):
    for name, data in files.items() if isinstance(files, dict) else dict.fromkeys(files, b"").items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)


def names(*paths):
    return [found.name for found in find_inputs(list(paths)).photographs]


def picture(kind):
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), kind)
    return file.getvalue()


def test_content_tells_a_photograph_and_all_else_is_listed(tmp_path, small, dicom):
    photographs = dict.fromkeys(("1.2.840.5", "IM000001", "a.ima", "b.img"), dicom(small))
    photographs |= {"damaged.jpg": b"?", "no_suffix": picture("JPEG"), "scan.dat": picture("PNG")}
    others = {"BMI.txt": b"BMI of each patient, in order", "DICOMDIR": dicom(small), "empty": b"", "r.pdf": b"%PDF-1"}
    others["raw.NEF"] = picture("TIFF")
    write(tmp_path, photographs | others | {".DS_Store": b"", "._a.jpg": b""})
    found, passed_over = find_inputs([tmp_path])
    assert {file.name: file.read() for file in found} == photographs
    assert [name for name, _ in passed_over] == list(others)
    assert "not a picture" in passed_over[0].reason


def test_a_file_given_by_name_is_never_passed_over(tmp_path):
    write(tmp_path, ["notes.txt"])
    found, passed_over = find_inputs([tmp_path, tmp_path / "notes.txt"])
    assert ([file.name for file in found], passed_over) == (["notes.txt"], [])


def test_earlier_results_are_not_inputs(tmp_path):
    own = ["fundus-demo.json", "results.csv", "study.sqlite-wal", "masks/unet/a.jpg.png", "overlays/a.jpg.jpg"]
    own += ["people.csv", "percentiles.csv", "flow.svg"]
    write(tmp_path, ["a.jpg", "masks/b.png", *(f"out/{name}" for name in own)])
    assert names(tmp_path) == ["a.jpg", "masks/b.png"]
    assert find_inputs([tmp_path]).passed_over == []


def test_an_unreadable_folder_is_listed_and_stops_nothing(tmp_path, monkeypatch):
    write(tmp_path, ["a.jpg", "lost+found/b.jpg", "z/c.jpg"])

    # Permissions do not hold for root, or on Windows.
    def scandir(path, real=os.scandir):
        if str(path).endswith("lost+found"):
            raise PermissionError(13, "Permission denied", path)
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert names(tmp_path) == ["a.jpg", "z/c.jpg"]
    assert find_inputs([tmp_path]).passed_over == [("lost+found", "It cannot be opened: Permission denied.")]
    with pytest.raises(FundusError, match=r"No photographs.*Permission denied"):
        find_inputs([tmp_path / "lost+found"])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (["x/a.jpg"], ["a.jpg"]),
        (["x", "x/a.jpg", "y/../x"], ["a.jpg", "b.jpg"]),
        (["x", "y"], ["x/a.jpg", "b.jpg", "y/a.jpg"]),
        (["x/a.jpg", "z/x/a.jpg"], ["in/x/a.jpg", "z/x/a.jpg"]),
        (["x/b.jpg", "z/B.JPG"], ["x/b.jpg", "z/B.JPG"]),
    ],
)
def test_two_inputs_never_share_a_name(tmp_path, given, expected):
    write(tmp_path / "in", ["x/a.jpg", "x/b.jpg", "y/a.jpg", "z/x/a.jpg", "z/B.JPG"])
    assert names(*(tmp_path / "in" / path for path in given)) == expected


@posix
def test_linked_folders_are_searched_once(tmp_path):
    write(tmp_path, ["elsewhere/a.jpg", "in/b.jpg"])
    (tmp_path / "in/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/loop").symlink_to(tmp_path / "in")
    assert names(tmp_path / "in") == ["b.jpg", "link/a.jpg"]


@posix
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    os.mkfifo(tmp_path / "pipe.jpg")
    (found,), (other,) = find_inputs([tmp_path])
    assert "not a file" in other.reason
    with pytest.raises(ImageError, match="not a file"):
        found.read()


def test_wildcards_that_no_shell_expanded(tmp_path):
    write(folder := tmp_path / "visit [1]", ["b.png", "a.png", "c.jpg"])
    assert names(folder / "*.png") == ["a.png", "b.png"]
    assert names(tmp_path / "visit*" / "?.jpg") == ["c.jpg"]
    with pytest.raises(FundusError, match=r"\*\.tif does not exist"):
        names(folder / "*.tif")


def test_a_path_longer_than_windows_allows_by_default(tmp_path, small):
    write_image(path := tmp_path / ("a" * 150) / ("b" * 150) / "eye.png", small)
    (found,) = find_inputs([tmp_path]).photographs
    assert found.name == f"{'a' * 150}/{'b' * 150}/eye.png"
    assert (read_image(path) == read_image(found.read())).all()
    assert long_path(Path("x/../y")) == long_path(Path.cwd() / "y")


@pytest.mark.parametrize(
    ("given", "long"),
    [
        ("C:/photos/x/../eye.jpg", r"\\?\C:\photos\eye.jpg"),
        (r"\\server\share\eye.jpg", r"\\?\UNC\server\share\eye.jpg"),
        (r"\\?\C:\eye.jpg", r"\\?\C:\eye.jpg"),
    ],
)
def test_the_long_form_of_a_windows_path(given, long):
    assert extended(given) == long


@pytest.mark.parametrize(
    ("stated", "matches"),
    [
        ("", True),
        ("p2", True),
        ("SITE a/P2", True),
        ("data/p2", True),
        ("p1", False),
        ("site b/p2", False),
        ("p2/site a", False),
        ("p2/p2", False),
    ],
)
def test_the_folders_that_a_name_states_must_match(stated, matches):
    assert folders_match(Path(stated).parts, ["data", "Site A", "p2"]) == matches


def test_a_zip_is_a_folder(tmp_path, zipped):
    inside = {"p1/OD.jpg": b"1", "p1/bare": picture("JPEG"), "notes.txt": b"2", "__MACOSX/p1/._OD.jpg": b"3"}
    write(tmp_path, {"all.ZIP": zipped(inside | {"more.zip": zipped({"OS.jpg": b"4"})}), "cut.zip": b"PK"})
    write(tmp_path, {"letter.docx": zipped({"word/media/image1.png": picture("PNG")})})
    found, passed_over = find_inputs([tmp_path / "all.ZIP"])
    contents = {"more.zip/OS.jpg": b"4", "p1/OD.jpg": b"1", "p1/bare": picture("JPEG")}
    assert {file.name: file.read() for file in found} == contents
    assert [other.name for other in passed_over] == ["notes.txt"]
    assert names(tmp_path) == [f"all.ZIP/{name}" for name in contents]
    reasons = dict(find_inputs([tmp_path]).passed_over)
    assert sorted(reasons) == ["all.ZIP/notes.txt", "cut.zip", "letter.docx"]
    assert "the zip is damaged" in reasons["cut.zip"]
    assert names(tmp_path / "all.ZIP/p1/OD.jpg") == ["OD.jpg"]
