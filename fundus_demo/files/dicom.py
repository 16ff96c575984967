"""Ophthalmic DICOM files. Nothing is taken from them but the upright pixels, the eye and the scale."""

import io
import warnings
from collections.abc import Callable
from contextlib import suppress

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels import apply_color_lut, convert_color_space
from pydicom.pixels.utils import get_expected_length

from fundus_demo.core.errors import ImageError
from fundus_demo.core.photograph import Eye, Photograph, check_size, is_positive
from fundus_demo.files.jpeg import checked_header, decode_jpeg
from fundus_demo.files.pixels import as_rgb, is_square, squared, upright
from fundus_demo.files.rasters import decoder_faults

EYES: dict[str, Eye] = {"L": "left", "R": "right"}
DAMAGED = "the DICOM file is damaged or cut short"
# Towards which side of the patient a row runs, and then a column, as EXIF's orientation. LF is upright.
ORIENTATIONS = {sides: number for number, sides in enumerate(("LF", "RF", "RH", "LH", "FL", "FR", "HR", "HL"), 1)}
AXES = "LPHRAF"  # DICOM's x, y and z, and their opposites
JPEGS = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
CODECS: dict[str, Callable[..., np.ndarray]] = dict.fromkeys(uid.JPEGLSTransferSyntaxes, imagecodecs.jpegls_decode)
CODECS |= dict.fromkeys(uid.JPEG2000TransferSyntaxes, imagecodecs.jpeg2k_decode)

# Its warnings quote the values of tags, which can identify a patient.
warnings.filterwarnings("ignore", module="pydicom")


def read_dicom(data: bytes) -> Photograph:
    with decoder_faults(DAMAGED):
        dataset = read_tags(data)
        eye = EYES.get(str(dataset.get("ImageLaterality") or dataset.get("Laterality")).upper(), "unknown")
        aspect, mm_per_px = _geometry(dataset)
        pixels = squared(as_rgb(_samples(dataset)), aspect)
        return Photograph(upright(pixels, _orientation(dataset)), eye, mm_per_px)


def read_tags(data: bytes) -> pydicom.Dataset:
    file = io.BytesIO(data.removeprefix(b"DICM") if data[128:132] != b"DICM" else data)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        raise ImageError("the whole DICOM file is deflated, so its size cannot be checked; save it uncompressed")
    file.seek(0)
    dataset = pydicom.dcmread(file, force=True)
    if "TransferSyntaxUID" not in meta:  # only the order of bytes matters once the tags are read
        little_endian = dataset.original_encoding[1]
        dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian if little_endian else uid.ExplicitVRBigEndian
    return dataset


def _samples(dataset: pydicom.Dataset) -> np.ndarray:
    if "PixelData" not in dataset:
        raise ImageError("the DICOM file holds no picture, or is cut short")
    if (frames := int(dataset.get("NumberOfFrames") or 1)) > 1:
        raise ImageError(f"the DICOM file holds {frames} frames; give one photograph per file")
    if dataset.get("PixelRepresentation"):
        raise ImageError("its pixels are signed, as no photograph's are; export it as JPEG, PNG or TIFF")
    check_size(dataset.Columns, dataset.Rows)
    syntax, colours = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    if syntax not in (*uid.UncompressedTransferSyntaxes, *uid.JPEGTransferSyntaxes, uid.RLELossless, *CODECS):
        raise ImageError(f"its compression is not supported ({syntax.name if syntax.keyword else 'a private one'})")
    pixels = _decoded(dataset)
    if pixels.shape[:2] != (dataset.Rows, dataset.Columns):
        raise ImageError("the DICOM file holds more frames than it declares; give one photograph per file")
    if colours == "PALETTE COLOR":
        return apply_color_lut(pixels, dataset)
    return 2**dataset.BitsStored - 1 - pixels if colours == "MONOCHROME1" else pixels


def _decoded(dataset: pydicom.Dataset) -> np.ndarray:
    syntax, colours = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    if not syntax.is_compressed:
        _mend_samples_per_pixel(dataset)
        return dataset.pixel_array
    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if syntax in CODECS:
        # The tags' size is only a claim. A larger frame does not fit in this, and so is never decoded.
        room = bytearray(dataset.Rows * dataset.Columns * min(dataset.SamplesPerPixel, 4) * 2)
        pixels = CODECS[syntax](frame, out=room)
        return convert_color_space(pixels, colours, "RGB") if colours.startswith("YBR_FULL") else pixels
    if syntax in JPEGS and dataset.BitsStored == 8:
        pixels = decode_jpeg(frame)  # pydicom's decoder lets damage through
        if colours.startswith("YBR"):  # for the others, only the tags say what the channels are
            return pixels
    elif syntax in uid.JPEGTransferSyntaxes:
        checked_header(frame)
    return dataset.pixel_array


def _mend_samples_per_pixel(dataset: pydicom.Dataset) -> None:
    """OCT-Converter declares its RGB pictures as having one."""
    one_sample_rgb = dataset.PhotometricInterpretation == "RGB" and dataset.SamplesPerPixel == 1
    if one_sample_rgb and len(dataset.PixelData) >= 3 * get_expected_length(dataset):
        dataset.SamplesPerPixel, dataset.PlanarConfiguration = 3, dataset.get("PlanarConfiguration") or 0


def _orientation(dataset: pydicom.Dataset) -> int | None:
    """None unless the tags describe a view from the front. Converters fill them with a scanner's, such as LP."""
    with suppress(TypeError, ValueError):
        if sides := dataset.get("PatientOrientation"):
            return ORIENTATIONS.get("".join(side.strip()[:1] for side in sides).upper())
        cosines = np.array(dataset.get("ImageOrientationPatient"), float).reshape(2, 3)
        return ORIENTATIONS.get("".join(AXES[axis] for axis in np.hstack([cosines, -cosines]).argmax(axis=1)))
    return None


def _geometry(dataset: pydicom.Dataset) -> tuple[float, float | None]:
    """A pixel's height over its width, and its shorter side on the retina. ImagerPixelSpacing is the sensor's."""
    spacing, ratio = _tall_and_wide(dataset, "PixelSpacing"), _tall_and_wide(dataset, "PixelAspectRatio")
    # Where only one of the two is square, that one is a converter's placeholder.
    if spacing and not is_square(spacing[0] / spacing[1]):
        return spacing[0] / spacing[1], min(spacing)
    if ratio and not is_square(ratio[0] / ratio[1]):
        return ratio[0] / ratio[1], None
    return 1, spacing[0] if spacing else None


def _tall_and_wide(dataset: pydicom.Dataset, keyword: str) -> tuple[float, float] | None:
    try:
        tall, wide = map(float, dataset[keyword].value)
    except KeyError, TypeError, ValueError:
        return None
    return (tall, wide) if is_positive(tall) and is_positive(wide) else None
