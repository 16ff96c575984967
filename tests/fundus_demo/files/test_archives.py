"""Files read from zips in place."""

import multiprocessing
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from fundus_demo import ImageError
from fundus_demo.files import archives
from fundus_demo.files.archives import members, read_bytes
from fundus_demo.files.inputs import find_inputs


def contents(path, data):
    path.write_bytes(data)
    return {member.relative_to(path).as_posix(): read_bytes(member) for member in members(path)}


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA])
def test_zips_in_zips(tmp_path, zipped, compression):
    inner = zipped({"b.jpg": b"b", "deep.zip": zipped({"c.jpg": b"c"}), "none.zip": zipped({})}, compression)
    found = contents(tmp_path / "a.zip", zipped({"x/": b"", "x/in.zip": inner, "a.jpg": b"a"}, compression))
    assert found == {"a.jpg": b"a", "x/in.zip/b.jpg": b"b", "x/in.zip/deep.zip/c.jpg": b"c"}


def test_a_folder_named_like_a_zip_is_a_folder(tmp_path, zipped):
    (folder := tmp_path / "unpacked.zip").mkdir()
    (folder / "a.jpg").write_bytes(b"a")
    assert read_bytes(folder / "a.jpg") == b"a"
    assert contents(folder / "b.zip", zipped({"c.zip/d.jpg": b"d"})) == {"c.zip/d.jpg": b"d"}


def test_no_name_leads_out_of_the_zip_or_hides_another(tmp_path, zipped):
    files = {"../a.jpg": b"1", "/a.jpg": b"2", "x\\b.jpg": b"3", "C:/c.jpg": b"4", "./d.jpg": b"5"}
    found = contents(tmp_path / "a.zip", zipped(files))
    assert found == {"a.jpg": b"1", "1-a.jpg": b"2", "x/b.jpg": b"3", "C_/c.jpg": b"4", "d.jpg": b"5"}


def test_names_whose_encoding_is_not_declared(tmp_path, zipped):
    def named(name):
        return contents(tmp_path / "a.zip", zipped({"?" * len(name): b"a"}).replace(b"?" * len(name), name))

    assert named("Müller.jpg".encode()) == {"Müller.jpg": b"a"}
    for name in ("Müller.jpg".encode("cp437"), "右眼.jpg".encode("gbk")):
        with pytest.raises(OSError, match="which alphabet"):
            named(name)


def test_a_zip_that_is_replaced_or_deleted(tmp_path, zipped):
    path = tmp_path / "a.zip"
    assert contents(path, zipped({"a.jpg": b"1", "b.jpg": b"1"})) == {"a.jpg": b"1", "b.jpg": b"1"}
    assert contents(path, zipped({"a.jpg": b"2"})) == {"a.jpg": b"2"}
    with pytest.raises(FileNotFoundError):
        read_bytes(path / "b.jpg")
    path.unlink()
    with pytest.raises(FileNotFoundError):
        read_bytes(path / "a.jpg")


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_workers_share_a_zip(tmp_path, zipped):
    files = {f"{number:03}.jpg": np.random.default_rng(number).bytes(9000) for number in range(200)}
    (tmp_path / "a.zip").write_bytes(zipped(files | {"in.zip": zipped(files)}))
    paths, expected = members(tmp_path / "a.zip"), [*files.values()] * 2
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(read_bytes, paths)) == expected
    with multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn").Pool(2) as workers:
        assert workers.map(read_bytes, paths, 10) == expected


@pytest.mark.parametrize(
    "compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD]
)
def test_one_bad_member_does_not_stop_the_rest(tmp_path, zipped, compression):
    files = {"a.jpg": b"a" * 99, "empty.jpg": b"", "empty.zip": b"", "z.jpg": b"z"}
    whole = zipped(files, compression)
    for place in range(whole.index(b"PK\x03\x04", 4)):  # each byte of the first member
        (path := tmp_path / f"{place}.zip").write_bytes(
            whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]
        )
        (first, empty, last), (inner,) = find_inputs([path])
        assert (last.read(), inner.name) == (b"z", "empty.zip")
        with pytest.raises(ImageError, match=r"empty\.jpg: the file is empty"):
            empty.read()
        with suppress(ImageError):
            assert first.read() == files["a.jpg"]


def with_field(data, offset, value):
    """In the first entry of the zip's directory."""
    place = data.index(b"PK\x01\x02") + offset
    return data[:place] + value + data[place + len(value) :]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda zipped: zipped({"a.jpg": b"a"})[:-30], "damaged"),
        (lambda zipped: zipped({"a.jpg": b"right"}, zipfile.ZIP_STORED).replace(b"right", b"wrong"), "damaged"),
        (lambda zipped: zipped({"in.zip": b""}), "damaged"),
        (lambda zipped: with_field(zipped({"a.jpg": b"a"}), 8, b"\x01"), "password"),
        (lambda zipped: with_field(zipped({"a.jpg": b"a"}), 10, b"\x09"), "compression is not supported"),
        (lambda zipped: with_field(zipped({"a.jpg": b"a"}), 27, b"\x70"), "larger than 200 MB"),
        (lambda zipped: with_field(zipped({"in.zip": b"a"}), 27, b"\x70"), "20 times its size"),
        (lambda zipped: zipped({"2.zip": zipped({"3.zip": zipped({"4.zip": b""})})}), "nested more than 3 deep"),
        (lambda zipped: zipped(dict.fromkeys("abcd", b"")), "more than 3 files"),
    ],
)
def test_a_zip_that_cannot_be_read_says_why(tmp_path, zipped, monkeypatch, make, cause):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 3)
    with pytest.raises(OSError, match=cause):
        contents(tmp_path / "a.zip", make(zipped))
