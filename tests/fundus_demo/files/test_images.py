import io

import numpy as np
import pytest
from PIL import Image

from fundus_demo import ImageError
from fundus_demo.files.images import read_image, write_image

PICTURE = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("suffix", [".png", ".tif", ".bmp"])
def test_every_kind_of_source_gives_the_same_pixels(tmp_path, suffix):
    path = tmp_path / f"眼 v1.2{suffix}"
    write_image(path, PICTURE)
    for source in (path, str(path), path.read_bytes(), Image.open(path), PICTURE, PICTURE.astype(np.uint16) * 257):
        assert np.array_equal(read_image(source), PICTURE)


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(Image.fromarray(np.rot90(PICTURE)), "PNG", exif=exif)
    assert np.array_equal(read_image(data), PICTURE)
    assert np.array_equal(read_image(Image.open(io.BytesIO(data))), PICTURE)


def test_sixteen_bit_grey_does_not_turn_white():
    image = Image.fromarray(PICTURE[..., 1].astype(np.uint16) * 257)
    for source in (image, saved(image, "PNG")):
        assert np.array_equal(read_image(source), PICTURE[..., [1, 1, 1]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "empty"),
        (lambda: b"hello", "not a JPEG"),
        (lambda: saved(Image.fromarray(PICTURE), "JPEG")[:-300], "cut short"),
        (lambda: saved(Image.new("1", (10_001, 10_000)), "PNG"), "100 megapixels"),
        (lambda: saved(Image.new("1", (14_000, 14_000)), "PNG"), "100 megapixels"),
        (None, "No such file"),
    ],
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_a_broken_file_is_named_with_the_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "eye.jpg").write_bytes(content())
    with pytest.raises(ImageError, match=rf"eye\.jpg.*{cause}"):
        read_image(tmp_path / "eye.jpg")


@pytest.mark.parametrize("array", [PICTURE / 255, PICTURE.transpose(2, 0, 1), PICTURE[:0], PICTURE[None]])
def test_an_ambiguous_array_is_refused(array):
    with pytest.raises(ImageError, match="expected uint8 RGB"):
        read_image(array)
