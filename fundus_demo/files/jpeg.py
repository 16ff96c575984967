"""JPEG, strictly. Most decoders paper over damage in the middle, and give a picture whose lower part has slipped."""

import re
import struct

import numpy as np
import simplejpeg

from fundus_demo.core.errors import ImageError
from fundus_demo.core.photograph import check_size

MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd7]")
SEQUENTIAL_FRAMES, HUFFMAN_TABLES, SCAN = (0xC0, 0xC1), 0xC4, 0xDA
FRAMES = {*range(0xC0, 0xD0)} - {HUFFMAN_TABLES, 0xC8, 0xCC}
BRIGHTNESS_DETAIL_TABLE, END_OF_BLOCK = 0x10, 0
WHOLE_SPECTRUM = b"\x00\x3f\x00"
START, END = b"\xff\xd8", b"\xff\xd9"
# Libjpeg stops at its first complaint, so this one means that it found every pixel.
LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd9")
MAX_STRAY_BYTES = 8
# Half of a disk's sector.
ZEROS = bytes(256)


def decode_jpeg(data: bytes) -> np.ndarray:
    """The RGB pixels that any libjpeg gives, or an error where the decoder complains."""
    segments, scan = checked_header(data)
    sequential = any(segment[1] in SEQUENTIAL_FRAMES for segment in segments)
    header = START + b"".join(segments)
    if sequential:  # Some phones leave these bytes zero. They mean nothing here, but the decoder would stop at them.
        header = header[:-3] + WHOLE_SPECTRUM
    data, scan = header + memoryview(data)[scan:], len(header)
    try:
        pixels = simplejpeg.decode_jpeg(data, strict=True)
    except ValueError as complaint:
        if not (left_over := LEFT_OVER.search(str(complaint))):
            raise
        picture, count = data[: data.index(END, scan)].rstrip(b"\xff"), int(left_over[1])
        _check_left_over(picture, count)
        data = picture[:-count] + END
        pixels = simplejpeg.decode_jpeg(data, strict=False)
    # One zeroed stretch in sixty decodes to just as many blocks as it replaced, and the decoder notices nothing.
    if sequential and _has_zeros(data, scan) and not _zeros_are_flat(segments):
        raise ImageError("the file is damaged (a part of it is zeroed)")
    return pixels


def checked_header(data: bytes) -> tuple[list[bytes], int]:
    """The segments, without the padding between them, and where the first scan's data starts. It checks the size."""
    segments, place = [], len(START)
    while (found := MARKER.search(data, place)) and _is_padding(data[place : found.start()].rstrip(b"\xff")):
        place = found.end() + int.from_bytes(data[found.end() : found.end() + 2])
        segments.append(data[found.start() : place])
        if found[0][1] in FRAMES:
            check_size(*struct.unpack_from(">HH", segments[-1], 5))
        if found[0][1] == SCAN:
            return segments, place
    raise ValueError("the header leads to no picture")


def _check_left_over(picture: bytes, count: int) -> None:
    """Padding is one byte repeated, or a few of any kind. Damage that makes the picture slip leaves its own bytes."""
    repeated = not any(picture[-count:]) or _is_padding(picture[-max(count, 3) :])
    # Only a black border packs a block into so few bytes, and its blocks are all alike.
    stray = count <= MAX_STRAY_BYTES and picture[-4:-1] not in picture[-256:-4]
    if not (repeated or stray):
        raise ImageError("the file is damaged, or has stray bytes before its end; if it looks whole, save it as PNG")


def _is_padding(data: bytes) -> bool:
    return data == data[:1] * len(data)


def _has_zeros(data: bytes, scan: int) -> bool:
    zeros = data.find(ZEROS, scan)
    return zeros >= 0 and not MARKER.search(data, scan, zeros)


def _zeros_are_flat(segments: list[bytes]) -> bool:
    """Whether zero bits spell blocks with no detail, as they may where the tables were fitted to a black border."""
    tables = b"".join(segment[4:] for segment in segments if segment[1] == HUFFMAN_TABLES)
    while tables and tables[0] != BRIGHTNESS_DETAIL_TABLE:
        tables = tables[17 + sum(tables[1:17]) :]
    return tables[17:18] == bytes([END_OF_BLOCK])
