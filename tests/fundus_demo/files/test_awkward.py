"""Files that a plain decoder misreads give the clean pixels, or an error that names the cause."""

import io
import subprocess
import sys

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pydicom
import pytest
import simplejpeg
import tifffile
from PIL import Image, ImageOps
from pydicom import uid

from fundus_demo import ImageError
from fundus_demo.files.images import holds_picture, read_image, read_photograph, read_values


@pytest.fixture(scope="module")
def clean(small):
    """Not square, so that a turn shows."""
    return np.ascontiguousarray(small[55:415])


def saved(pixels, kind, *more, **options):
    pillow_heif.register_heif_opener()
    first, *others = (each if isinstance(each, Image.Image) else Image.fromarray(each) for each in (pixels, *more))
    first.save(file := io.BytesIO(), kind, **options, **({"save_all": True, "append_images": others} if more else {}))
    return file.getvalue()


def tiff(*pages, photometric="rgb", reduced=(), **options):
    with tifffile.TiffWriter(file := io.BytesIO(), byteorder=options.pop("byteorder", "<")) as writer:
        for number, page in enumerate(pages):
            writer.write(page, photometric=photometric, subfiletype=int(number in reduced), **options)
    return file.getvalue()


def orientation(number):
    exif = Image.Exif()
    exif[0x0112] = number
    return exif.tobytes()


def deep(pixels, bits=16):
    return pixels.astype(np.uint16) << (bits - 8)


def error(pixels, clean):
    assert pixels.shape == clean.shape
    return np.abs(pixels.astype(int) - clean).mean()


def baseline(dicom, pixels, frame):
    return dicom(pixels, "YBR_FULL_422", uid.JPEGBaseline8Bit, frame)


def zeroed(data, start, size=4096):
    return data[:start] + bytes(size) + data[start + size :]


@pytest.mark.parametrize("spoil", [zeroed, lambda data, start: data[:start] + data[start + 4096 :]])
def test_a_jpeg_damaged_in_the_middle(example, spoil):
    data = example.read_bytes()
    for start in np.linspace(0.1 * len(data), 0.9 * len(data), 18).astype(int):
        with pytest.raises(ImageError, match="damaged"):
            read_image(spoil(data, start))


def test_zeros_that_the_decoder_takes_for_a_picture(clean):
    data, unnoticed = saved(clean, "JPEG", quality=98), 0
    for start in range(3000, len(data) - 3000, 150):
        with pytest.raises(ImageError, match="damaged") as refusal:
            read_image(zeroed(data, start, 512))
        unnoticed += "zeroed" in str(refusal.value)
    assert unnoticed


@pytest.mark.parametrize("options", [{"optimize": True}, {"progressive": True}, {"comment": bytes(999)}])
def test_a_wide_black_border_may_be_stored_as_zeros(clean, options):
    framed = np.pad(clean[::8, ::8], [(800, 800), (800, 800), (0, 0)])
    assert bytes(512) in (data := saved(framed, "JPEG", **options))
    assert np.array_equal(read_image(data), np.asarray(Image.open(io.BytesIO(data))))


def test_a_phone_that_leaves_the_scans_unused_fields_zero(clean):
    data = saved(clean, "JPEG")
    assert data.count(b"\x11\x00\x3f\x00") == 1
    assert np.array_equal(read_image(data.replace(b"\x11\x00\x3f\x00", b"\x11\x00\x00\x00")), read_image(data))


def test_a_damaged_jpeg_inside_another_format(clean, dicom):
    for data in (
        baseline(dicom, clean, saved(clean, "JPEG", quality=98)),
        saved(clean, "TIFF", compression="jpeg", quality=98),
        tiff(clean, compression="jpeg", tile=(128, 128), compressionargs={"level": 98}),
    ):
        assert error(read_image(data), clean) < 2
        with pytest.raises(ImageError, match="damaged"):
            read_image(zeroed(data, len(data) // 2, 1024))


def padded(data, padding):
    return data[:-2] + padding + data[-2:]


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_padding_before_a_jpeg_s_markers_is_harmless(clean, dicom, options):
    for quality in range(80, 86):
        data = saved(clean[::3, ::3], "JPEG", quality=quality, **options)
        wanted = np.asarray(Image.open(io.BytesIO(data)))
        for padding in (*map(bytes, (*range(1, 13), 511, 5000)), b"\x55" * 20, b"\xff" * 9, bytes(20) + b"\xff\xff"):
            assert np.array_equal(read_image(padded(data, padding) + b"a trailer"), wanted)
            assert np.array_equal(read_image(data.replace(b"\xff\xdb", padding + b"\xff\xdb", 1)), wanted)
        assert np.array_equal(read_image(padded(data, b"\x12\x34\x56\x78\x9a\xbc\xde\x01")), wanted)
    assert np.array_equal(read_image(baseline(dicom, wanted, padded(data, bytes(20)))), wanted)


def test_damage_is_not_taken_for_padding(clean):
    data = saved(clean, "JPEG", quality=98)
    middle, end = len(data) // 2, len(data) - 2
    slipped = [data[:middle] + data[middle - size :] for size in range(512, 2048, 64)]
    for spoilt in (*slipped, zeroed(data, end - 4096), zeroed(data, middle), data[:middle] + data[-2:]):
        for padding in (b"", bytes(40)):
            with pytest.raises(ImageError, match="damaged"):
                read_image(padded(spoilt, padding))


def test_a_slip_of_a_few_blocks_above_a_black_border_is_not_taken_for_padding(clean):
    data, slips = saved(np.pad(clean, [(0, 64), (0, 0), (0, 0)]), "JPEG", quality=95), 0
    for start in range(2000, len(data) - 2000, 200):
        spoilt = data[:start] + data[start - 128 :]
        try:
            simplejpeg.decode_jpeg(spoilt, strict=True)
        except ValueError as complaint:
            slips += "extraneous" in str(complaint)
            with pytest.raises(ImageError, match="damaged"):
                read_image(spoilt)
    assert slips > 10


def test_bytes_after_a_jpeg_are_harmless(example, pixels):
    for trailer in (bytes(512), b"\x00\x00\x00\x18ftypmp42 a phone's video", example.read_bytes()[:999]):
        assert np.array_equal(read_image(example.read_bytes() + trailer), pixels)


@pytest.mark.parametrize("sampling", ["444", "422", "420", "440", "411"])
def test_a_jpeg_gives_the_pixels_that_other_libraries_give(clean, sampling):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    data = cv2.imencode(".jpg", clean[..., ::-1], [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor])[1]
    assert np.array_equal(read_image(data.tobytes()), cv2.imdecode(data, cv2.IMREAD_COLOR)[..., ::-1])
    assert np.array_equal(read_image(data.tobytes()), np.asarray(Image.open(io.BytesIO(data))))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "16-bit TIFF"])
def test_every_orientation(clean, kind):
    tiny = np.ascontiguousarray(clean[::6, ::6])
    for number in range(1, 9):
        stored = Image.fromarray(tiny)
        stored.info["exif"] = orientation({6: 8, 8: 6}.get(number, number))
        stored = np.asarray(ImageOps.exif_transpose(stored))
        if kind == "16-bit TIFF":
            data = tiff(deep(stored), extratags=[(0x0112, "H", 1, number)])
        else:
            data = saved(stored, kind, exif=orientation(number), **({} if kind == "TIFF" else {"quality": 95}))
        assert error(read_image(data), tiny) < 4, number


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_mangled_exif_data_does_not_cost_the_picture(clean):
    for exif in (b"Exif\0\0rubbish!", orientation(1)[:-9]):
        assert error(read_image(saved(clean, "JPEG", exif=exif, dpi=(72, 72))), clean) < 3


def hot(pixels, where):
    samples = deep(pixels, 12)
    samples[where] = 65535
    return samples


def planes(pixels):
    return pixels.transpose(2, 0, 1)


EXACT = {
    "thumbnail first": lambda p: tiff(p[::8, ::8], p, reduced=[0]),
    "unmarked thumbnail first": lambda p: tiff(p[::8, ::8], p),
    "large marked preview first": lambda p: tiff(p[20:], p, reduced=[0]),
    "16-bit thumbnail first": lambda p: tiff(p[::8, ::8], deep(p, 12)),
    "pyramid": lambda p: tiff(p, p[::2, ::2], p[::4, ::4]),
    "planar": lambda p: tiff(planes(p), planarconfig="separate"),
    "planar 16-bit": lambda p: tiff(planes(deep(p)), planarconfig="separate"),
    "planar 12-bit LZW": lambda p: tiff(planes(deep(p, 12)), planarconfig="separate", compression="lzw"),
    "big-endian tiles": lambda p: tiff(deep(p, 14), byteorder=">", tile=(64, 64)),
    "16-bit alpha": lambda p: tiff(np.dstack([deep(p, 10), np.full(p.shape[:2], 65535, np.uint16)])),
    "16-bit CMYK": lambda p: tiff(deep(np.dstack([~p, 0 * p[..., 0]])), photometric="separated"),
    "16-bit JPEG 2000": lambda p: imagecodecs.jpeg2k_encode(deep(p)),
    "PPM": lambda p: saved(p, "PPM"),
}


@pytest.mark.parametrize("kind", EXACT)
def test_a_lossless_file_gives_the_same_pixels(clean, kind):
    assert np.array_equal(read_image(data := EXACT[kind](clean)), clean)
    assert holds_picture(io.BytesIO(data))


def test_a_preview_never_stands_in_for_a_picture_that_cannot_be_read(clean):
    with pytest.raises(ImageError, match="only its preview"):
        read_image(tiff(clean[::2, ::2], reduced=[0]))
    with pytest.raises(ImageError):
        read_image(tiff(clean[::2, ::2], clean.astype(np.float32)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", EXACT)
def test_a_lossless_file_cut_short(clean, kind):
    data = EXACT[kind](clean)
    with pytest.raises(ImageError, match="damaged"):
        read_image(data[: len(data) // 2])


@pytest.mark.parametrize("depth", [np.asarray, lambda p: p.astype(np.uint16) * 257])
def test_a_grey_tiff_where_white_is_zero(clean, depth):
    assert np.array_equal(read_image(tiff(depth(~clean[..., 0]), photometric="miniswhite")), clean[..., [0, 0, 0]])


@pytest.mark.parametrize("where", [np.s_[4, 4], np.s_[0, 0], np.s_[100:103, 100:103], np.s_[:, 200]])
def test_hot_pixels_do_not_darken_a_12_bit_picture(clean, where):
    expected = clean.copy()
    expected[where] = 255
    assert np.array_equal(read_image(tiff(hot(clean, where))), expected)


def test_heic(clean, tmp_path):
    (path := tmp_path / "IMG_0001.HEIC").write_bytes(saved(clean, "HEIF", quality=90, thumbnails=[64]))
    assert error(read_image(path), clean) < 2
    with pytest.raises(ImageError, match="damaged"):
        read_image(path.read_bytes()[:-3000])


@pytest.mark.parametrize("kind", ["MPO", "GIF", "WEBP", "PNG", "TIFF", "AVIF", "HEIF"])
def test_two_photographs_in_one_file(clean, kind):
    tiny = clean[::4, ::4]
    other = tiny[5:, :9:-1] if kind in ("MPO", "TIFF", "HEIF") else tiny[:, ::-1]
    with pytest.raises(ImageError, match="several pictures"):
        read_image(saved(tiny, kind, other))


def test_what_a_phone_adds_to_a_jpeg_is_no_second_photograph(clean):
    with_preview = saved(clean, "MPO", clean[::4, ::4])
    stripped = with_preview[: with_preview.index(b"\xff\xd9\xff\xd8") + 2]
    for data in (with_preview, stripped, saved(clean, "MPO", clean[..., 0])):
        assert np.array_equal(read_image(data), read_image(saved(clean, "JPEG")))


def test_a_gif_of_one_picture(clean):
    assert error(read_image(saved(clean, "GIF")), clean) < 4


def squashed(pixels):
    """Into pixels that are half as tall again as they are wide."""
    return cv2.resize(pixels, None, fx=1, fy=2 / 3, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "BMP"])
def test_pixels_that_are_not_square(clean, kind):
    data = saved(squashed(clean), kind, dpi=(300, 200))
    assert error(read_image(data), clean) < 3
    assert np.array_equal(read_image(Image.open(io.BytesIO(data))), read_image(data))
    assert read_image(Image.open(io.BytesIO(data)).resize((470, 360))).shape == clean.shape
    assert error(read_image(saved(squashed(clean).swapaxes(0, 1), kind, dpi=(200, 300))), clean.swapaxes(0, 1)) < 3
    with pytest.raises(ImageError, match="pixels 30 times as tall as wide"):
        read_image(saved(clean, kind, dpi=(3810, 127)))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_pixels_that_are_not_square_in_a_turned_picture(clean, kind):
    assert error(read_image(saved(np.rot90(squashed(clean)), kind, dpi=(200, 300), exif=orientation(6))), clean) < 3


def test_a_heic_of_pixels_that_are_not_square(clean):
    pytest.importorskip("pillow_heif", "1.3")
    assert error(read_image(saved(squashed(clean), "HEIF", quality=90, pixel_aspect_ratio=(2, 3))), clean) < 2


@pytest.mark.parametrize(
    ("tags", "mm_per_px"),
    [
        ({"PixelAspectRatio": [3, 2]}, None),
        ({"PixelSpacing": [0.03, 0.02]}, 0.02),
        ({"PixelSpacing": [0.03, 0.02], "PixelAspectRatio": [1, 1]}, 0.02),
        ({"PixelSpacing": [1, 1], "PixelAspectRatio": [3, 2]}, None),
    ],
)
def test_a_dicom_of_tall_pixels(clean, dicom, tags, mm_per_px):
    photograph = read_photograph(dicom(squashed(clean), **tags))
    assert error(photograph.pixels, clean) < 1
    assert photograph.mm_per_px == mm_per_px


STORED_AS = {
    "LF": lambda p: p,
    "RF": np.fliplr,
    "LH": np.flipud,
    "RH": lambda p: np.rot90(p, 2),
    "FR": np.rot90,
    "HL": lambda p: np.rot90(p, -1),
    "FL": lambda p: p.swapaxes(0, 1),
    "HR": lambda p: np.rot90(p, 2).swapaxes(0, 1),
}
COSINES = {"L": [1, 0, 0], "R": [-1, 0, 0], "H": [0, 0.1, 0.99], "F": [0, 0, -1]}


@pytest.mark.parametrize("sides", STORED_AS)
def test_a_dicom_is_turned_to_face_the_patient(clean, dicom, sides):
    stored, (row, column) = np.ascontiguousarray(STORED_AS[sides](clean)), sides
    for tags in (
        {"PatientOrientation": [row, column]},
        {"PatientOrientation": [f"{row}P", f"{column}A"]},
        {"PatientOrientation": "", "ImageOrientationPatient": COSINES[row] + COSINES[column]},
    ):
        assert np.array_equal(read_image(dicom(stored, **tags)), clean)


def test_an_orientation_that_is_no_view_of_a_fundus_is_ignored(clean, dicom):
    for tags in ({"PatientOrientation": ["R", "P"]}, {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]}):
        assert np.array_equal(read_image(dicom(clean, **tags)), clean)


def bare(data, implicit):
    dataset = pydicom.dcmread(io.BytesIO(data))
    del dataset.file_meta
    dataset.preamble = None
    dataset.save_as(file := io.BytesIO(), implicit_vr=implicit, little_endian=True)
    return file.getvalue()


def compressed(dicom, pixels, syntax, encode, **options):
    return dicom(pixels, syntax=syntax, frame=encode(pixels, **options))


EXACT_DICOMS = {
    "16-bit JPEG 2000": lambda dicom, p: compressed(
        dicom, deep(p), uid.JPEG2000Lossless, imagecodecs.jpeg2k_encode, codecformat="J2K", mct=False
    ),
    "HTJ2K": lambda dicom, p: compressed(dicom, p, uid.HTJ2KLossless, imagecodecs.htj2k_encode, reversible=True),
    "JPEG-LS": lambda dicom, p: compressed(dicom, p, uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "JPEG-LS of 8 bits in 16": lambda dicom, p: dicom(
        p.astype(np.uint16), syntax=uid.JPEGLSLossless, frame=imagecodecs.jpegls_encode(p), bits=8
    ),
    "no preamble": lambda dicom, p: dicom(p)[132:],
    "only the mark of a preamble": lambda dicom, p: dicom(p)[128:],
    "no file header, implicit": lambda dicom, p: bare(dicom(p), implicit=True),
    "no file header, explicit": lambda dicom, p: bare(dicom(p), implicit=False),
    "RGB as one sample": lambda dicom, p: dicom(p.astype(np.uint16), SamplesPerPixel=1),
}


@pytest.mark.parametrize("kind", EXACT_DICOMS)
def test_a_lossless_dicom_gives_the_same_pixels(clean, dicom, kind):
    if kind == "HTJ2K" and not hasattr(imagecodecs, "htj2k_encode"):
        pytest.skip("this imagecodecs cannot write HTJ2K")
    assert np.array_equal(read_image(data := EXACT_DICOMS[kind](dicom, clean)), clean)
    assert holds_picture(io.BytesIO(data))


@pytest.mark.parametrize("stored", ["YCbCr", "RGB", "RGB, unmarked"])
def test_a_dicom_whose_tags_call_its_jpeg_rgb(clean, dicom, stored):
    frame = saved(clean, "JPEG", quality=95, subsampling=0, keep_rgb=stored != "YCbCr")
    if stored == "RGB, unmarked":
        frame = frame.replace(b"Adobe", b"other").replace(b"R\x11\0G\x11\0B", b"\1\x11\0\2\x11\0\3")
        frame = frame.replace(b"\3R\0G\0B\0", b"\3\1\0\2\0\3\0")
        assert error(read_image(frame), clean) > 20
    assert error(read_image(dicom(clean, "RGB", uid.JPEGBaseline8Bit, frame)), clean) < 2


@pytest.mark.filterwarnings("ignore")
def test_a_dicom_is_refused_with_its_real_cause(clean, dicom):
    for data, cause in (
        (dicom(clean, syntax=uid.MPEG4HP41, frame=b"video!"), "compression is not supported .MPEG-4"),
        (dicom(clean, SamplesPerPixel=1, PhotometricInterpretation="MONOCHROME2"), "more frames than it declares"),
        (dicom(clean, syntax=uid.DeflatedExplicitVRLittleEndian)[132:], "deflated"),
        (dicom(clean, PixelRepresentation=1), "signed"),
        (dicom(clean[:9, :9], syntax=uid.JPEGLSLossless, frame=imagecodecs.jpegls_encode(clean)), "damaged"),
        (dicom(clean[:9, :9], syntax=uid.JPEG2000Lossless, frame=imagecodecs.jpeg2k_encode(clean)), "damaged"),
    ):
        with pytest.raises(ImageError, match=cause):
            read_image(data)


@pytest.mark.parametrize(
    ("syntax", "bits", "options"),
    [(uid.JPEGBaseline8Bit, 8, {}), (uid.JPEGExtended12Bit, 12, {}), (uid.JPEGLosslessSV1, 16, {"lossless": True})],
)
def test_a_dicom_s_jpeg_is_held_to_the_size_limit_whatever_the_tags_say(clean, dicom, syntax, bits, options):
    green = np.ascontiguousarray(clean[..., 1] if bits == 8 else deep(clean[..., 1], bits))
    frame = bytes(imagecodecs.jpeg8_encode(green, bitspersample=bits, **options))
    size = b"".join(side.to_bytes(2) for side in green.shape)

    def read(frame):
        return read_image(dicom(np.dstack([green] * 3), "MONOCHROME2", syntax, frame, bits=bits, SamplesPerPixel=1))

    assert error(read(frame), clean[..., [1, 1, 1]]) < 2
    with pytest.raises(ImageError, match="100 megapixels"):
        read(frame.replace(size, (10_001).to_bytes(2) * 2, 1))


OUT_OF_MEMORY = """
import resource, sys
from pathlib import Path
import cv2, imagecodecs, psutil, fundus_demo.files.dicom
from fundus_demo.files.images import read_image

cv2.setNumThreads(0)
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 40 * 10**6,) * 2)
for path in Path(sys.argv[1]).iterdir():
    try:
        read_image(path)
    except Exception as error:
        print(path.name, isinstance(error, MemoryError))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
def test_a_lack_of_memory_is_not_called_damage(tmp_path, dicom):
    large = np.zeros((5000, 5000, 3), np.uint8)
    files = {"jpg": saved(large, "JPEG"), "png": saved(large, "PNG", compress_level=1)}
    files["tif"] = saved(large, "TIFF", compression="packbits")
    files["dcm"] = compressed(dicom, large, uid.JPEGLSLossless, imagecodecs.jpegls_encode)
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    done = subprocess.run([sys.executable, "-c", OUT_OF_MEMORY, tmp_path], capture_output=True, text=True, check=True)
    assert sorted(done.stdout.splitlines()) == [f"{name} True" for name in sorted(files)]


def test_a_mask_keeps_its_values():
    values = np.random.default_rng(0).integers(0, 3, (20, 30), np.uint8)
    indexed = Image.fromarray(values)
    indexed.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    colours = np.asarray(indexed.convert("RGBA"))
    for kind in ("PNG", "TIFF"):
        for stored in (values, values * np.uint16(1000), colours, colours[..., :3]):
            assert np.array_equal(read_values(saved(stored, kind)), stored)
        assert np.array_equal(read_values(saved(indexed, kind)), values)
        assert np.array_equal(read_values(saved(values > 0, kind)), values.clip(max=1))
        assert np.array_equal(read_values(saved(np.rot90(values), kind, exif=orientation(6))), values)
        assert np.array_equal(read_values(saved(values, kind, dpi=(254, 127))), values.repeat(2, axis=0))
