"""Photographs in, as RGB pixels."""

import io
import os
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, ImageSequence

from fundus_demo.core.errors import ImageError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.photograph import TOO_MANY_PIXELS, Photograph, check_size

ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray | Photograph

MAX_MEGABYTES = 200
DICOM_HEAD_BYTES = 132
# A mask is runs of one value, which a filter only slows.
FLAT_PNG = cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE

# `check_size` is the limit that holds here.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_photograph(source: ImageSource) -> Photograph:
    """An ImageError names the file and the cause."""
    try:
        match source:
            case Photograph():
                return source
            case np.ndarray():
                return Photograph(_from_array(source))
            case Image.Image():
                return Photograph(_from_pillow(source))
            case bytes():
                _check_bytes(len(source))
                return _decode(source)
            case _:
                _check_bytes(Path(source).stat().st_size)
                return _decode(Path(source).read_bytes())
    except (ImageError, OSError) as error:
        name = Path(source).name if isinstance(source, str | os.PathLike) else "the picture"
        raise ImageError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def read_image(source: ImageSource) -> Pixels:
    return read_photograph(source).pixels


def encode_image(pixels: Pixels, suffix: str) -> bytes:
    """RGB or grey pixels in the format that the suffix names, with no metadata."""
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, ordered, FLAT_PNG if suffix == ".png" and pixels.ndim == 2 else ())[1].tobytes()


def write_image(path: Path, pixels: Pixels) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_image(pixels, path.suffix))


def is_dicom(head: bytes) -> bool:
    return head[DICOM_HEAD_BYTES - 4 : DICOM_HEAD_BYTES] == b"DICM"


def _check_bytes(size: int) -> None:
    if size == 0:
        raise ImageError("the file is empty")
    if size > MAX_MEGABYTES * 1e6:
        raise ImageError(f"the file is larger than {MAX_MEGABYTES} MB")


def _check_header(image: Image.Image) -> None:
    first = image.size
    check_size(*first)
    # A smaller second page is only a thumbnail.
    if (
        image.format == "TIFF"
        and getattr(image, "is_animated", False)
        and ImageSequence.Iterator(image)[1].size == first
    ):
        raise ImageError("the TIFF file holds several pictures; give one photograph per file")


def _decode(data: bytes) -> Photograph:
    if is_dicom(data):
        from fundus_demo.files.dicom import read_dicom  # pydicom would slow every start

        array, eye, mm_per_px = read_dicom(data)
        return Photograph(_from_array(array), eye, mm_per_px)
    try:
        _check_header(Image.open(io.BytesIO(data)))
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    except Image.DecompressionBombError as error:
        raise ImageError(TOO_MANY_PIXELS) from error
    except (OSError, ValueError, LookupError, TypeError, SyntaxError, cv2.error) as error:
        raise ImageError("it is not a JPEG, PNG, TIFF, BMP, WebP or DICOM picture, or it is damaged") from error
    if pixels is None:
        raise ImageError("the file is damaged or cut short")
    return Photograph(_from_array(pixels))


def _from_pillow(image: Image.Image) -> Pixels:
    check_size(*image.size)
    upright = ImageOps.exif_transpose(image)
    # Pillow's own conversion turns 16-bit grey white.
    return _from_array(np.asarray(upright if upright.mode.startswith("I;16") else upright.convert("RGB")))


def _from_array(array: np.ndarray) -> Pixels:
    pixels = np.atleast_3d(array)
    depth_known = array.dtype.kind == "u" and array.dtype.itemsize <= 2
    if not depth_known or array.ndim not in (2, 3) or pixels.shape[2] not in (1, 3, 4) or not array.size:
        raise ImageError(f"expected uint8 RGB of shape (height, width, 3), got {array.dtype} of shape {array.shape}")
    check_size(*array.shape[:2])
    pixels = pixels[..., :3]
    if pixels.dtype.itemsize == 2:
        # Cameras put 10, 12 or 14 bits in a 16-bit file.
        bits = max(int(pixels.max()).bit_length(), 8)
        pixels = pixels >> (bits + bits % 2 - 8)
    return np.require(np.broadcast_to(pixels, (*array.shape[:2], 3)) if pixels.shape[2] == 1 else pixels, np.uint8, "C")
