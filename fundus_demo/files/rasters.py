"""Every format but DICOM. Pillow reads the headers, and each format's pixels go to the decoder that gets them right."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.Image import open as open_image  # ultralytics swaps Image.open for one that installs packages

from fundus_demo.core.errors import ImageError
from fundus_demo.core.photograph import TOO_MANY_PIXELS, check_size, is_positive
from fundus_demo.files.jpeg import decode_jpeg
from fundus_demo.files.pixels import TRANSPOSED, is_square, upright

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF")
DAMAGED = "the file is damaged or cut short"
NOT_A_PICTURE = "it is not a JPEG, PNG, TIFF, BMP, WebP, HEIC, AVIF or DICOM picture, or it is damaged"
OUT_OF_MEMORY = re.compile(
    r"out of free memory|(insufficient|out of|not enough) memory|(unable|failed) to allocate|bad_alloc", re.I
)
MAX_PAGES = 16
REDUCED_PAGE = 1  # a bit of TIFF's NewSubfileType
MPO_ENTRIES = 0xB002

# `check_size` is the limit that holds here, and a flaw in a tag that is not used is nothing to the user.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


@contextmanager
def decoder_faults(cause: str = DAMAGED) -> Iterator[None]:
    """Decoders fail in many ways. All mean `cause`, but for a lack of memory, which is no fault of the file."""
    try:
        yield
    except ImageError, MemoryError:
        raise
    except Image.DecompressionBombError:
        raise ImageError(TOO_MANY_PIXELS) from None
    except UnidentifiedImageError:
        raise ImageError(NOT_A_PICTURE) from None
    except Exception as error:
        # Their own messages can quote a DICOM file's tags.
        raise (MemoryError() if OUT_OF_MEMORY.search(str(error)) else ImageError(cause)) from None


def open_header(file: IO[bytes]) -> Any:
    """A Pillow image, with no pixels decoded yet."""
    file.seek(0)
    if file.read(8)[4:] != b"ftyp":
        return open_image(file, formats=FORMATS)
    import pillow_heif

    pillow_heif.register_heif_opener()
    return open_image(file, formats=("AVIF", "HEIF"))


def open_photograph(data: bytes) -> Any:
    """The header of the file's one photograph, beside which it may hold previews."""
    image = open_header(io.BytesIO(data))
    check_size(*image.size)
    if getattr(image, "is_animated", False):
        pages = _full_pages(image) if image.format in ("TIFF", "MPO", "HEIF") else []
        if len(pages) != 1 or (image.format == "MPO" and pages != [0]):
            raise ImageError(f"the {image.format} file holds several pictures; give one photograph per file")
        image = open_header(io.BytesIO(data))
        image.seek(pages[0])
        check_size(*image.size)
    elif _is_preview(image, 0):
        raise ImageError("only its preview can be read, as in a camera's RAW file; export it as JPEG or TIFF")
    return image


def decode(image: Any, data: bytes) -> np.ndarray:
    """Upright grey, RGB or RGBA samples, at the depth that the file has."""
    match image.format:
        case "JPEG" | "MPO":
            return upright(decode_jpeg(data), _exif(image).get(Tag.Orientation))
        case "TIFF" if max(image.tag_v2.get(Tag.BitsPerSample, (1,))) > 8 and image.mode != "CMYK":
            return upright(_decode_deep_tiff(image, data), _exif(image).get(Tag.Orientation))
        case "TIFF" | "AVIF" | "HEIF" | "GIF":
            _check_jpeg_strips(image, data)
            ImageOps.exif_transpose(image, in_place=True)
            return samples_of(image)
    return _decode_in_opencv(data)


def samples_of(image: Image.Image) -> np.ndarray:
    # Pillow's own conversion turns 16-bit grey white.
    return np.asarray(image if image.mode.startswith("I;16") or image.mode == "RGB" else image.convert("RGB"))


def declared_aspect(image: Any) -> float:
    """How many times as tall as wide the file says that its pixels are, once they are upright."""
    info = image.info
    if image.format in ("TIFF", "JPEG", "MPO"):
        across, down = info.get("jfif_density", (1, 1))
        if across == down:
            across, down = (_exif(image).get(tag) for tag in (Tag.XResolution, Tag.YResolution))
    else:
        across, down = info.get("dpi") or info.get("aspect") or info.get("pixel_aspect_ratio", (1, 1))[::-1]
    with suppress(TypeError, ValueError, ZeroDivisionError):
        if is_positive(aspect := float(across) / float(down)) and not is_square(aspect):
            return 1 / aspect if _exif(image).get(Tag.Orientation) in TRANSPOSED else aspect
    return 1


def _exif(image: Image.Image) -> Image.Exif:
    """A picture is whole without its EXIF data, which editors often mangle."""
    with suppress(ImageError), decoder_faults():
        return image.getexif()
    return Image.Exif()


def _full_pages(image: Any) -> list[int]:
    """Those not marked as previews, and more than half as large as the largest."""
    sides: dict[int, int] = {}
    # Editors keep an MPO's list of pictures, and drop all but the first.
    ends = (EOFError, ValueError, SyntaxError) if image.format == "MPO" else (EOFError,)
    for page in range(MAX_PAGES):
        try:
            image.seek(page)
        except ends:
            return [page for page, side in sides.items() if 2 * side > max(sides.values()) + 1]
        if not _is_preview(image, page):
            sides[page] = max(image.size)
    return []


def _is_preview(image: Any, page: int) -> bool:
    if image.format == "MPO" and page:  # a phone adds its depth and brightness maps in grey
        return image.mode == "L" or "Thumbnail" in image.mpinfo[MPO_ENTRIES][page]["Attribute"]["MPType"]
    return image.format == "TIFF" and bool(image.tag_v2.get(Tag.NewSubfileType, 0) & REDUCED_PAGE)


def _decode_in_opencv(data: bytes) -> np.ndarray:
    """Pillow would drop the low byte of 16-bit colour, which is most of a 10-bit picture."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ImageError(DAMAGED)
    return pixels


def _decode_deep_tiff(image: Any, data: bytes) -> np.ndarray:
    import imagecodecs

    tags = image.tag_v2
    samples = imagecodecs.tiff_decode(data, image.tell())
    if samples.ndim == 3 and tags.get(Tag.PlanarConfiguration) == 2:
        samples = np.dstack(list(samples))
    return ~samples if tags.get(Tag.PhotometricInterpretation) == 0 and samples.dtype.kind == "u" else samples


def _check_jpeg_strips(image: Any, data: bytes) -> None:
    """libtiff lets a damaged JPEG strip through."""
    if image.info.get("compression") == "jpeg" and image.mode in ("RGB", "L"):
        tags = image.tag_v2
        tables = tags.get(Tag.JPEGTables, b"\xff\xd8\xff\xd9")[:-2]
        starts = tags.get(Tag.StripOffsets) or tags[Tag.TileOffsets]
        for start, size in zip(starts, tags.get(Tag.StripByteCounts) or tags[Tag.TileByteCounts], strict=True):
            decode_jpeg(tables + data[start + 2 : start + size])
