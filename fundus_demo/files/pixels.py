"""From the samples that a file stores to upright, square, 8-bit RGB pixels."""

import math

import cv2
import numpy as np

from fundus_demo.core.errors import ImageError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.photograph import check_size

SQUARE_WITHIN = 0.01
MAX_ASPECT = 4
# For each EXIF orientation, the axis of OpenCV's flip. The last four are transposed before it.
FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
TRANSPOSED = (5, 6, 7, 8)


def as_rgb(array: np.ndarray) -> Pixels:
    """From grey, RGB or RGBA of 8 or 16 bits."""
    pixels = np.atleast_3d(array)
    depth_known = array.dtype.kind == "u" and array.dtype.itemsize <= 2
    if not depth_known or array.ndim not in (2, 3) or pixels.shape[2] not in (1, 3, 4) or not array.size:
        raise ImageError(f"expected uint8 RGB of shape (height, width, 3), got {array.dtype} of shape {array.shape}")
    check_size(*array.shape[:2])
    pixels = np.require(pixels[..., :3], f"=u{array.itemsize}", "C")
    if array.itemsize == 2:
        pixels = np.atleast_3d(_eight_bits(pixels))
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB), np.uint8) if pixels.shape[2] == 1 else pixels


def upright(array: np.ndarray, orientation: int | None) -> np.ndarray:
    """As an EXIF orientation says to show it."""
    if orientation in TRANSPOSED:
        array = cv2.transpose(array)
    return cv2.flip(array, FLIPS[orientation]) if orientation in FLIPS else array


def is_square(aspect: float) -> bool:
    return math.isclose(aspect, 1, rel_tol=SQUARE_WITHIN)


def squared(array: np.ndarray, aspect: float, interpolation: int = cv2.INTER_CUBIC) -> np.ndarray:
    """From pixels that are `aspect` times as tall as wide. It only stretches, so no detail is lost."""
    if is_square(aspect):
        return array
    if not 1 / MAX_ASPECT <= aspect <= MAX_ASPECT:
        raise ImageError(f"it declares pixels {aspect:.3g} times as tall as wide, which no camera has")
    size = round(array.shape[1] / min(aspect, 1)), round(array.shape[0] * max(aspect, 1))
    check_size(*size)
    return cv2.resize(array, size, interpolation=interpolation)


def _eight_bits(deep: np.ndarray) -> np.ndarray:
    """Cameras put 10, 12 or 14 bits in a 16-bit file. A hot pixel or column, which erosion removes, does not count."""
    halved = cv2.resize(deep, [(side + 1) // 2 for side in deep.shape[1::-1]], interpolation=cv2.INTER_NEAREST)
    bits = max(int(cv2.erode(halved, np.ones((3, 3), np.uint8)).max()).bit_length(), 8)
    step = 2.0 ** (8 - bits - bits % 2)
    return cv2.convertScaleAbs(deep, alpha=step, beta=(step - 1) / 2)  # rounds down, and saturates
