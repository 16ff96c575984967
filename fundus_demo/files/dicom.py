"""Ophthalmic DICOM files. Nothing is taken from them but the pixels, the eye and the scale."""

import io
import math
import warnings

import numpy as np
import pydicom
from pydicom.filereader import _read_file_meta_info, read_preamble
from pydicom.pixels import apply_color_lut

from fundus_demo.core.errors import ImageError
from fundus_demo.core.photograph import Eye, check_size, is_positive

EYES: dict[str, Eye] = {"L": "left", "R": "right"}

# Its warnings quote the values of tags, which can identify a patient.
warnings.filterwarnings("ignore", module="pydicom")


def read_dicom(data: bytes) -> tuple[np.ndarray, Eye, float | None]:
    try:
        dataset = _parse(data)
        eye = EYES.get(str(dataset.get("ImageLaterality") or dataset.get("Laterality")).upper(), "unknown")
        return _pixels(dataset), eye, _mm_per_px(dataset)
    except ImageError:
        raise
    except Exception:  # pydicom and its decoders fail in many ways, and their messages can quote tags too
        raise ImageError("the DICOM file is damaged or cut short, or its compression is not supported") from None


def _parse(data: bytes) -> pydicom.Dataset:
    file = io.BytesIO(data)
    read_preamble(file, force=False)
    if _read_file_meta_info(file).TransferSyntaxUID == pydicom.uid.DeflatedExplicitVRLittleEndian:
        raise ImageError("the whole DICOM file is deflated, so its size cannot be checked; save it uncompressed")
    return pydicom.dcmread(io.BytesIO(data))


def _pixels(dataset: pydicom.Dataset) -> np.ndarray:
    if "PixelData" not in dataset:
        raise ImageError("the DICOM file holds no picture, or is cut short")
    if (frames := int(dataset.get("NumberOfFrames") or 1)) > 1:
        raise ImageError(f"the DICOM file holds {frames} frames; give one photograph per file")
    check_size(dataset.Columns, dataset.Rows)
    pixels = dataset.pixel_array
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(pixels, dataset)
    return 2**dataset.BitsStored - 1 - pixels if dataset.PhotometricInterpretation == "MONOCHROME1" else pixels


def _mm_per_px(dataset: pydicom.Dataset) -> float | None:
    """ImagerPixelSpacing is the sensor's, not the retina's, so it is not used."""
    try:
        rows, columns = map(float, dataset.PixelSpacing)
    except (AttributeError, TypeError, ValueError):
        return None
    return rows if is_positive(rows) and math.isclose(rows, columns, rel_tol=0.01) else None
