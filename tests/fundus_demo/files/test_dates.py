import io
from datetime import date, timedelta

import pytest
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from fundus_demo.files.dates import read_date


def with_exif(kind, written):
    exif = Image.Exif()
    exif[Tag.DateTime] = "2026:01:02 10:00:00"
    exif[IFD.Exif] = {Tag.DateTimeOriginal: written} if written else {}
    Image.new("RGB", (16, 16)).save(file := io.BytesIO(), kind, exif=exif.tobytes())
    return file.getvalue()


@pytest.fixture
def date_in(tmp_path):
    def read(data):
        (path := tmp_path / "eye").write_bytes(data)
        return read_date(path)

    return read


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_the_day_that_the_shutter_was_pressed(date_in, kind):
    assert date_in(with_exif(kind, "2021:03:04 23:59:59")) == date(2021, 3, 4)


@pytest.mark.parametrize("written", [None, "0000:00:00 00:00:00", "    :  :  ", "2000:01:01 00:00:07", "04/03/2021"])
def test_neither_an_edit_nor_a_placeholder_is_a_date(date_in, written):
    assert date_in(with_exif("JPEG", written)) is None


@pytest.mark.parametrize(
    ("tags", "day"),
    [
        ({"AcquisitionDateTime": "20210304101500.5+0100", "StudyDate": "20220101"}, date(2021, 3, 4)),
        ({"AcquisitionDate": "", "ContentDate": "19000101", "StudyDate": "20220506"}, date(2022, 5, 6)),
        ({"PatientBirthDate": "19500607"}, None),
    ],
)
def test_a_dicom_file(date_in, small, dicom, tags, day):
    assert date_in(dicom(small, **tags)) == day


def test_only_a_day_on_which_a_camera_could_have_written_it_is_believed(date_in, small, dicom):
    impossible = date(1850, 6, 1), date(1969, 12, 31), date.today() + timedelta(days=3), date(2099, 6, 1)
    for day in (*impossible, date(1994, 6, 1), date.today()):
        for data in (with_exif("JPEG", f"{day:%Y:%m:%d} 10:00:00"), dicom(small, StudyDate=f"{day:%Y%m%d}")):
            assert date_in(data) == (None if day in impossible else day)


def test_what_has_no_tags_has_no_date(date_in, tmp_path):
    assert [date_in(b"text"), read_date(tmp_path / "missing.jpg")] == [None, None]
