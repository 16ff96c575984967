"""JPEG, strictly. Most decoders paper over damage in the middle, and give a picture whose lower part has slipped."""

import re

import numpy as np
import simplejpeg

from fundus_demo.core.errors import ImageError
from fundus_demo.core.photograph import check_size

MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")
SEQUENTIAL_FRAMES, HUFFMAN_TABLES, SCAN = (0xC0, 0xC1), 0xC4, 0xDA
BRIGHTNESS_DETAIL_TABLE, END_OF_BLOCK = 0x10, 0
WHOLE_SPECTRUM = b"\x00\x3f\x00"
# Half of a disk's sector.
ZEROS = bytes(256)


def decode_jpeg(data: bytes) -> np.ndarray:
    """The RGB pixels that any libjpeg gives, or an error where the decoder complains."""
    segments, scan = _header(data)
    sequential = any(marker in SEQUENTIAL_FRAMES for marker, _ in segments)
    if sequential and scan and data[scan - 3 : scan] != WHOLE_SPECTRUM:
        # Some phones leave these bytes zero. They mean nothing here, but the decoder would stop at them.
        data = data[: scan - 3] + WHOLE_SPECTRUM + data[scan:]
    check_size(*simplejpeg.decode_jpeg_header(data)[:2])
    pixels = simplejpeg.decode_jpeg(data, strict=True)
    # One zeroed stretch in sixty decodes to just as many blocks as it replaced, and the decoder notices nothing.
    if sequential and _has_zeros(data, scan) and not _zeros_are_flat(segments):
        raise ImageError("the file is damaged (a part of it is zeroed)")
    return pixels


def _header(data: bytes) -> tuple[list[tuple[int, bytes]], int]:
    """Each segment's marker and body, and where the first scan's data starts, or 0."""
    segments, place = [], 2
    while found := MARKER.search(data, place):
        marker, start = found[0][1], found.end()
        place = start + int.from_bytes(data[start : start + 2])
        segments.append((marker, data[start + 2 : place]))
        if marker == SCAN:
            return segments, place
    return segments, 0


def _has_zeros(data: bytes, scan: int) -> bool:
    zeros = data.find(ZEROS, scan)
    return zeros >= 0 and not MARKER.search(data, scan, zeros)


def _zeros_are_flat(segments: list[tuple[int, bytes]]) -> bool:
    """Whether zero bits spell blocks with no detail, as they may where the tables were fitted to a black border."""
    tables = b"".join(body for marker, body in segments if marker == HUFFMAN_TABLES)
    while tables and tables[0] != BRIGHTNESS_DETAIL_TABLE:
        tables = tables[17 + sum(tables[1:17]) :]
    return tables[17:18] == bytes([END_OF_BLOCK])
