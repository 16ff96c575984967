"""When a photograph was taken. A date can identify a patient, so it is read only for visits and reports."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from fundus_demo.core.errors import ImageError
from fundus_demo.files.images import is_dicom, read_file
from fundus_demo.files.rasters import decoder_faults, open_photograph

# In order of preference. EXIF's DateTime and a file's own time tell of the last edit or copy, and are not used.
DICOM_DATES = ("AcquisitionDateTime", "AcquisitionDate", "ContentDate", "SeriesDate", "StudyDate")
EXIF_DATES = (Tag.DateTimeOriginal, Tag.DateTimeDigitized)
# No camera wrote a date before this, and anonymisers' dates lie there, or in the future.
EARLIEST = date(1970, 1, 2)
# A camera whose clock was never set starts from one of these.
PLACEHOLDERS = {date(1980, 1, 1), date(2000, 1, 1)}


def read_date(path: Path) -> date | None:
    """The day in a DICOM file's tags or in EXIF data, or None if there is none to be believed."""
    with suppress(ImageError), decoder_faults():
        return next(filter(None, map(_day, _written_dates(read_file(path)))), None)
    return None


def _written_dates(data: bytes) -> Iterator[object]:
    if not is_dicom(data):
        return map(open_photograph(data).getexif().get_ifd(IFD.Exif).get, EXIF_DATES)
    from fundus_demo.files.dicom import read_tags  # pydicom would slow every start

    return map(read_tags(data).get, DICOM_DATES)


def _day(written: object) -> date | None:
    with suppress(ValueError):
        day = date.fromisoformat(re.sub("[-:./]", "", str(written).strip())[:8])
        if EARLIEST <= day <= date.today() + timedelta(days=1) and day not in PLACEHOLDERS:  # any time zone's today
            return day
    return None
