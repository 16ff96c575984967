"""Photographs in, as RGB pixels."""

import io
import os
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from fundus_demo.errors import ImageError
from fundus_demo.geometry import Pixels

ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_MEGAPIXELS = 100
MAX_MEGABYTES = 200
TOO_MANY_PIXELS = f"it has more than {MAX_MEGAPIXELS} megapixels"


def read_image(source: ImageSource) -> Pixels:
    """Upright 8-bit RGB pixels; an ImageError names the file and the cause."""
    try:
        match source:
            case np.ndarray():
                return _from_array(source)
            case Image.Image():
                return _from_pillow(source)
            case bytes():
                _check_bytes(len(source))
                return _decode(source)
            case _:
                _check_bytes(Path(source).stat().st_size)
                return _decode(Path(source).read_bytes())
    except (ImageError, OSError) as error:
        name = Path(source).name if isinstance(source, str | os.PathLike) else "the picture"
        raise ImageError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error


def write_image(path: Path, pixels: Pixels) -> None:
    """Save RGB or grey pixels in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    path.write_bytes(cv2.imencode(path.suffix, ordered)[1].tobytes())


def _check_bytes(size: int) -> None:
    if size == 0:
        raise ImageError("the file is empty")
    if size > MAX_MEGABYTES * 1e6:
        raise ImageError(f"the file is larger than {MAX_MEGABYTES} MB")


def _check_pixels(width: int, height: int) -> None:
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise ImageError(TOO_MANY_PIXELS)


def _decode(data: bytes) -> Pixels:
    try:
        _check_pixels(*Image.open(io.BytesIO(data)).size)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB)
    except Image.DecompressionBombError as error:
        raise ImageError(TOO_MANY_PIXELS) from error
    except (OSError, ValueError, cv2.error) as error:
        raise ImageError("it is not a JPEG, PNG, TIFF, BMP or WebP picture, or it is damaged") from error
    if pixels is None:
        raise ImageError("the file is damaged or cut short")
    return np.asarray(pixels, np.uint8)


def _from_pillow(image: Image.Image) -> Pixels:
    _check_pixels(*image.size)
    upright = ImageOps.exif_transpose(image)
    # Pillow's own conversion turns 16-bit grey white.
    return _from_array(np.asarray(upright if upright.mode == "I;16" else upright.convert("RGB")))


def _from_array(array: np.ndarray) -> Pixels:
    pixels = np.atleast_3d(array)
    depth_known = array.dtype in (np.uint8, np.uint16)
    if not depth_known or array.ndim not in (2, 3) or pixels.shape[2] not in (1, 3, 4) or not array.size:
        raise ImageError(f"expected uint8 RGB of shape (height, width, 3), got {array.dtype} of shape {array.shape}")
    _check_pixels(*array.shape[:2])
    if pixels.dtype == np.uint16:
        pixels = pixels >> 8
    return np.ascontiguousarray(np.broadcast_to(pixels[..., :3], (*array.shape[:2], 3)), np.uint8)
