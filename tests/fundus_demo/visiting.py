"""Later visits, made from one photograph."""

import cv2
import numpy as np
from PIL import Image
from PIL.ExifTags import IFD, Base

from trainer.augment.cups import resize_cup


def again(pixels, degrees, size, squeeze=1.0):
    """Tilted, resized and in another light, with the affine map onto it."""
    height, width = pixels.shape[:2]
    moved = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1) * [[size * squeeze], [size]]
    on_centres = moved + np.column_stack([np.zeros((2, 2)), moved[:, :2].sum(axis=1) / 2 - 0.5])
    soft = cv2.GaussianBlur(pixels, (0, 0), 0.5 / size)
    turned = cv2.warpAffine(soft, on_centres, (round(width * size * squeeze), round(height * size)))
    return (turned * [0.8, 0.9, 0.85]).astype(np.uint8), moved


def stranger(pixels):
    """The same side and the same colours, with other vessels."""
    return np.ascontiguousarray(pixels[::-1])


def with_larger_cup(pixels, reading, by):
    """The pixels and the new cup. The disc's margin, and all beyond it, stay."""
    return resize_cup(pixels, reading.measured.disc, reading.measured.cup, by / (1 - reading.vcdr))


def save(path, pixels, taken=None):
    exif = Image.Exif()
    if taken:
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"{taken.replace('-', ':')} 10:00:00"
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=95, exif=exif)
    return path


def three_visits(folder, pixels, reading):
    """2019 and 2022 are alike, and in 2026 the cup is larger. The last has no date in its file."""
    larger = with_larger_cup(pixels, reading, 0.25)[0]
    return [
        save(folder / "a.jpg", again(pixels, 0, 0.5)[0], "2019-03-02"),
        save(folder / "b.jpg", again(pixels, 9, 0.6)[0], "2022-06-01"),
        save(folder / "c.jpg", again(larger, -6, 0.45)[0]),
    ]
