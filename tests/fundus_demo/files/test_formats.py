"""A photograph as people really save it reads as the clean one does."""

import io
import subprocess
import sys

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import uid

from fundus_demo import ImageError
from fundus_demo.files.images import read_image
from fundus_demo.models import roi


def saved(pixels, kind, mode="RGB", **options):
    image = Image.fromarray(pixels)
    image = image.quantize(256) if mode == "P" else image.convert(mode)
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def turned(pixels, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(np.rot90(pixels), kind, exif=exif)


def deep(pixels, suffix, bits):
    return cv2.imencode(suffix, pixels[..., ::-1].astype(np.uint16) << (bits - 8))[1].tobytes()


def bordered(pixels, grey, *margins):
    return cv2.copyMakeBorder(pixels, *margins, cv2.BORDER_CONSTANT, value=(grey,) * 3)


def with_text(pixels):
    pixels = pixels.copy()
    for y in (50, 110, 1380):
        cv2.putText(pixels, "DOE, J  1950-01-01  OS", (10, y), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255, 255, 255), 3)
    return pixels


def ybr(pixels):
    return np.asarray(Image.fromarray(pixels).convert("YCbCr"))


FILES = {
    **{kind: lambda p, kind=kind: saved(p, kind) for kind in ("JPEG", "PNG", "TIFF", "BMP", "WEBP")},
    **{f"turned {kind}": lambda p, kind=kind: turned(p, kind) for kind in ("JPEG", "PNG", "TIFF", "WEBP")},
    "progressive JPEG": lambda p: saved(p, "JPEG", progressive=True),
    "CMYK JPEG": lambda p: saved(p, "JPEG", "CMYK"),
    "CMYK TIFF": lambda p: saved(p, "TIFF", "CMYK"),
    "LZW TIFF": lambda p: saved(p, "TIFF", compression="tiff_lzw"),
    "alpha PNG": lambda p: saved(p, "PNG", "RGBA"),
    "alpha TIFF": lambda p: saved(p, "TIFF", "RGBA"),
    "palette PNG": lambda p: saved(p, "PNG", "P"),
    "16-bit PNG": lambda p: deep(p, ".png", 16),
    "16-bit TIFF": lambda p: deep(p, ".tif", 16),
    "12 bits in 16": lambda p: deep(p, ".tif", 12),
}
FRAMINGS = {
    "black border": lambda p: bordered(p, 0, 300, 300, 500, 500),
    "white border": lambda p: bordered(p, 255, 200, 200, 200, 200),
    "off centre": lambda p: bordered(p, 0, 0, 500, 900, 0),
    "on a page": lambda p: bordered(p, 255, 400, 3400, 1000, 1300),
    "burnt-in text": with_text,
    "400 px": lambda p: cv2.resize(p, (400, 400), interpolation=cv2.INTER_AREA),
    "8000 px": lambda p: cv2.resize(p, (8000, 8000)),
}
DICOMS = {
    "RGB": lambda p: {"array": p},
    "implicit": lambda p: {"array": p, "syntax": uid.ImplicitVRLittleEndian},
    "YBR": lambda p: {"array": ybr(p), "photometric": "YBR_FULL"},
    "12-bit": lambda p: {"array": p.astype(np.uint16) << 4, "bits": 12},
    "baseline": lambda p: {
        "array": p,
        "photometric": "YBR_FULL_422",
        "syntax": uid.JPEGBaseline8Bit,
        "frame": saved(p, "JPEG", quality=95, subsampling=1),
    },
    "lossless": lambda p: {
        "array": p,
        "syntax": uid.JPEGLosslessSV1,
        "frame": imagecodecs.jpeg8_encode(p, lossless=True, predictor=1, colorspace="RGB", outcolorspace="RGB"),
    },
    "2000": lambda p: {"array": p, "syntax": uid.JPEG2000Lossless, "frame": saved(p, "JPEG2000", no_jp2=True)},
    "2000 YBR": lambda p: {
        "array": p,
        "photometric": "YBR_RCT",
        "syntax": uid.JPEG2000Lossless,
        "frame": saved(p, "JPEG2000", no_jp2=True, mct=1),
    },
}


@pytest.fixture(scope="module")
def middling(pixels):
    return cv2.resize(pixels, (800, 800), interpolation=cv2.INTER_AREA)[40:-40]


@pytest.mark.parametrize("kind", FILES)
def test_a_file_its_bytes_and_its_pillow_image(middling, tmp_path, kind):
    path = tmp_path / "Глаз 眼.v1.2.JPG"
    path.write_bytes(FILES[kind](middling))
    pillow = [] if kind == "12 bits in 16" else [Image.open(path)]  # Pillow has dropped the low bits already
    for source in (path, path.read_bytes(), *pillow):
        assert np.abs(read_image(source).astype(int) - middling).mean() < 3


def test_a_path_reads_exactly_as_its_array(analyzer, example, reading):
    assert analyzer.analyze(np.asarray(Image.open(example))).to_dict() == reading.to_dict()


@pytest.mark.parametrize("kind", FRAMINGS)
def test_framing(analyzer, pixels, reading, kind):
    assert analyzer.analyze(FRAMINGS[kind](pixels)).vcdr == pytest.approx(reading.vcdr, abs=0.02)


def test_a_disc_crop_of_150_pixels(analyzer, pixels, reading):
    analysis = analyzer.analyze(roi.crop(pixels, roi.around(reading.combined.disc.box, 1.5), 150, 150))
    assert (analysis.vcdr, analysis.eye) == (pytest.approx(reading.vcdr, abs=0.02), "left")


@pytest.mark.parametrize("kind", DICOMS)
def test_dicom(analyzer, middling, reading, dicom, kind):
    data = dicom(**DICOMS[kind](middling))
    assert np.abs(read_image(data).astype(int) - middling).mean() < 2
    assert analyzer.analyze(data).vcdr == pytest.approx(reading.vcdr, abs=0.02)


def test_grey_dicom_of_either_polarity(small, dicom):
    green = np.ascontiguousarray(small[..., 1])
    for array, photometric in ((green, "MONOCHROME2"), (255 - green, "MONOCHROME1")):
        assert np.array_equal(read_image(dicom(array, photometric)), small[..., [1, 1, 1]])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda dicom, p: dicom(p)[:-5000], "cut short"),
        (lambda dicom, p: dicom(p)[:300], "cut short"),
        (lambda dicom, p: dicom(**DICOMS["baseline"](p))[:-5000], "cut short"),
        (lambda dicom, p: dicom(np.stack([p, p])), "2 frames"),
        (lambda dicom, p: dicom(p, Rows=20_000, Columns=20_000), "100 megapixels"),
        (lambda dicom, p: dicom(p, syntax=uid.DeflatedExplicitVRLittleEndian), "deflated"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_broken_dicom_is_named_with_the_cause(tmp_path, small, dicom, make, cause):
    (tmp_path / "eye.dcm").write_bytes(make(dicom, small))
    with pytest.raises(ImageError, match=rf"eye\.dcm.*{cause}"):
        read_image(tmp_path / "eye.dcm")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP"])
def test_half_a_file_gives_no_picture(small, kind):
    data = saved(small, kind)
    with pytest.raises(ImageError, match="damaged"):
        read_image(data[: len(data) // 2])


def test_a_second_tiff_page_is_a_thumbnail_or_an_error(small):
    def pages(second):
        return saved(small, "TIFF", save_all=True, append_images=[Image.fromarray(second)])

    assert np.array_equal(read_image(pages(small[::4, ::4])), small)
    with pytest.raises(ImageError, match="several pictures"):
        read_image(pages(small[:, ::-1]))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "DICOM"])
@pytest.mark.filterwarnings("ignore")
def test_a_scrambled_header_gives_pixels_or_an_image_error(small, dicom, kind):
    tiny, rng, refused = small[::20, ::20].copy(), np.random.default_rng(0), 0
    whole = np.frombuffer(dicom(tiny) if kind == "DICOM" else saved(tiny, kind), np.uint8)
    for _ in range(150):
        data = whole.copy()
        data[rng.integers(min(len(data), 700 if kind == "DICOM" else 200), size=3)] = rng.integers(256, size=3)
        try:
            assert read_image(data.tobytes()).shape[2] == 3
        except ImageError:
            refused += 1
    assert refused


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
def test_huge_files_are_refused_under_a_memory_cap(tmp_path, example):
    import resource

    Image.new("1", (40_000, 40_000)).save(tmp_path / "bomb.png")
    with (tmp_path / "long.jpg").open("wb") as file:
        file.truncate(3 * 10**9)
    command = [sys.executable, "-m", "fundus_demo", "analyze", tmp_path, example, "--out", tmp_path / "out"]
    done = subprocess.run(command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9,) * 2))
    table = (tmp_path / "out/results.csv").read_text("utf-8")
    assert done.returncode == 3
    for row in ("more than 100 megapixels", "larger than 200 MB", "example.jpg,ok"):
        assert row in table
