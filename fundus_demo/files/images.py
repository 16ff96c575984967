"""Photographs and masks in, as pixels, and pictures out."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from PIL import Image, ImageOps

from fundus_demo.core.errors import ImageError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.photograph import Photograph, check_size
from fundus_demo.files import rasters
from fundus_demo.files.archives import MAX_MEGABYTES, read_bytes
from fundus_demo.files.paths import long_path
from fundus_demo.files.pixels import as_rgb, squared

FileSource = str | os.PathLike[str] | bytes
ImageSource = FileSource | Image.Image | np.ndarray | Photograph

# DICOM's mark after its preamble or, without one, a first tag of group 2 or 8.
DICOM_HEAD = re.compile(rb".{128}DICM|(DICM)?[\x02\x08]\x00[\x00-\x20]\x00([A-Z]{2}|.\x00\x00\x00)", re.DOTALL)
DICOM_HEAD_BYTES = 132


def read_photograph(source: ImageSource, name: str | None = None) -> Photograph:
    """Upright 8-bit RGB in square pixels, with the eye and the scale that a DICOM file states.

    Args:
        source: A path, which may lead through zips, a file's bytes, a PIL image, or an array.
        name: What an ImageError calls the source, if not its file's name.

    Example:
        >>> read_photograph("photos.zip/OD.dcm").eye
    """
    with _naming(source, name):
        match source:
            case Photograph():
                return source
            case np.ndarray():
                return Photograph(as_rgb(source))
            case Image.Image():
                return Photograph(_from_pillow(source))
            case _:
                return _decode(_bytes_of(source))


def read_image(source: ImageSource, name: str | None = None) -> Pixels:
    return read_photograph(source, name).pixels


def read_values(source: FileSource, name: str | None = None) -> np.ndarray:
    """A mask's values as they are stored: palette indexes, grey of 1, 8 or 16 bits, RGB, or RGBA.

    It is turned and stretched as a photograph with the same tags would be. The arguments are `read_photograph`'s.

    Example:
        >>> numpy.unique(read_values("mask.png"))
    """
    with _naming(source, name):
        data = _bytes_of(source)
        with rasters.decoder_faults():
            image = rasters.open_photograph(data)
            aspect = rasters.declared_aspect(image)
            if image.mode in ("RGB", "CMYK"):
                values = rasters.decode(image, data)
            else:
                ImageOps.exif_transpose(image, in_place=True)
                values = np.asarray(image.convert("RGBA") if image.mode in ("LA", "PA") else image)
            plain = values.astype(np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="))
            return squared(plain, aspect, cv2.INTER_NEAREST_EXACT)


def read_file(path: Path, name: str | None = None) -> bytes:
    """A file's bytes, from a zip too. An ImageError says why they cannot be had, and gives `name` or else the path."""
    with _naming(path, name or str(path)):
        return _bytes_of(path)


def holds_picture(file: IO[bytes]) -> bool:
    """Whether it starts as a picture that can be read does, whatever its name."""
    try:
        return is_dicom(file.read(DICOM_HEAD_BYTES)) or bool(rasters.open_header(file))
    except Exception as error:  # headers fail in many ways
        return isinstance(error, Image.DecompressionBombError | MemoryError)


def is_dicom(data: bytes) -> bool:
    return bool(DICOM_HEAD.match(data))


def encode_image(pixels: Pixels, suffix: str) -> bytes:
    """RGB or grey pixels in the format that the suffix names, with no metadata."""
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, ordered)[1].tobytes()


def write_image(path: Path, pixels: Pixels) -> None:
    long_path(path.parent).mkdir(parents=True, exist_ok=True)
    long_path(path).write_bytes(encode_image(pixels, path.suffix))


@contextmanager
def _naming(source: ImageSource, name: str | None) -> Iterator[None]:
    try:
        yield
    except (ImageError, OSError) as error:
        name = name or (Path(source).name if isinstance(source, str | os.PathLike) else "the picture")
        raise ImageError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def _bytes_of(source: FileSource) -> bytes:
    data = source if isinstance(source, bytes) else read_bytes(Path(source))
    if not data:
        raise ImageError("the file is empty")
    if len(data) > MAX_MEGABYTES * 1e6:
        raise ImageError(f"the file is larger than {MAX_MEGABYTES} MB")
    return data


def _decode(data: bytes) -> Photograph:
    if is_dicom(data):
        from fundus_demo.files.dicom import read_dicom  # pydicom would slow every start

        return read_dicom(data)
    with rasters.decoder_faults():
        image = rasters.open_photograph(data)
        aspect = rasters.declared_aspect(image)
        return Photograph(squared(as_rgb(rasters.decode(image, data)), aspect))


def _from_pillow(image: Image.Image) -> Pixels:
    check_size(*image.size)
    # An image that was resized or turned has no format, but still has its file's tags.
    aspect = rasters.declared_aspect(image) if image.format else 1
    return squared(as_rgb(rasters.samples_of(ImageOps.exif_transpose(image))), aspect)
