"""Results folders of format 1, which kept each row as a line of CSV, and outlines only as masks."""

import csv
import io
import json
import os
import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Outline
from fundus_demo.core.photograph import Stated
from fundus_demo.core.text import storable
from fundus_demo.files.images import read_image
from fundus_demo.files.inputs import RESULTS, SETTINGS
from fundus_demo.files.polygons import mask_to_polygons
from fundus_demo.measures.diameters import vertical_diameter
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.release.config import checksum
from fundus_demo.study.entries import NO_FACTS, Entry
from fundus_demo.study.store import outputs, pictures
from fundus_demo.study.store.database import Database
from fundus_demo.study.store.listing import CELLS
from fundus_demo.study.store.readings import Reading
from fundus_demo.study.store.rows import Outcome, Rows
from fundus_demo.study.store.settings import Options
from fundus_demo.trust.flags import MEANINGS, Flag
from fundus_demo.trust.interval import Interval

LEDGER = "progress.sqlite"
POLYGON_STEP = 0.025


def stand_in_key(name: str, size: int | str) -> str:
    return checksum(os.fsencode(f"{name}\0{size}"))[:32]


def take_in(folder: Path, database: Database, options: Options) -> None:
    """Every value is kept as it was written. The old files stay where they are."""
    database.create()
    with database.writing() as connection:
        if not connection.execute("SELECT 1 FROM photographs").fetchone():  # or another process was quicker
            _take_in(folder, connection, Rows(connection, options))


def _take_in(folder: Path, connection: sqlite3.Connection, rows: Rows) -> None:
    header = json.loads((folder / SETTINGS).read_bytes())["settings"]["columns"]
    written, files = _ledger(folder, header) if (folder / LEDGER).exists() else ((folder / RESULTS).read_bytes(), [])
    columns, *lines = list(csv.reader(io.StringIO(written.decode("utf-8-sig"), newline=""))) or [[]]
    if columns != header or any(len(texts) != len(header) for texts in lines):
        raise FundusError(f"{folder} has no {LEDGER}, and its {RESULTS} was changed, so it cannot be opened.")
    for number, texts in enumerate(lines):
        raw_name, size = files[number] if files else (texts[0].removeprefix("'"), "")
        cells = {column: text or None for column, text in zip(header[1:], texts[1:], strict=True)}
        entry = CELLS.validate_python(cells | {"turn": 0})
        flags, analysis = _flags(entry.reason or ""), None
        entry.flags = tuple(flag.code for flag in flags)
        if entry.status != "error":
            entry.key, analysis = stand_in_key(raw_name, size), _analysis(folder, raw_name, entry, flags)
        rows.put(storable(raw_name), b"", NO_FACTS, Outcome(entry, Reading.of(analysis) if analysis else None))
    # Whether a mask was edited cannot be known, so none is claimed, and none is ever replaced.
    if (table := folder / RESULTS).exists() and written.startswith(table.read_bytes()):
        outputs.claim(connection, {RESULTS: table.read_bytes()})


def _ledger(folder: Path, header: list[str]) -> tuple[bytes, list[tuple[str, str]]]:
    """The table as it was written, and each file's name and size. Only resuming needed it, so it may be gone."""
    with closing(sqlite3.connect(folder / LEDGER, timeout=0)) as ledger:
        ledger.execute("PRAGMA locking_mode = EXCLUSIVE")
        kept = ledger.execute("SELECT name, stamp, line FROM rows ORDER BY rowid").fetchall()
    written = b"".join([",".join(header).encode(), b"\r\n", *(line for _, _, line in kept)])
    return written, [(os.fsdecode(name), stamp.partition(" ")[0]) for name, stamp, _ in kept]


def _flags(reason: str) -> tuple[Flag, ...]:
    found = []
    for code, meaning in MEANINGS.items():
        if match := re.search(r"([\d.]*\d)".join(map(re.escape, meaning.sentence.split("{:g}"))), reason):
            found.append((match.start(), Flag(code, *map(float, match.groups()))))
    return tuple(flag for _, flag in sorted(found, key=lambda each: each[0]))


def _analysis(folder: Path, name: str, entry: Entry, flags: tuple[Flag, ...]) -> Analysis | None:
    readings = {"combined": entry.vcdr, "yolo": entry.vcdr_yolo, "unet": entry.vcdr_unet}
    traced = {}
    for kind, vcdr in readings.items():
        with suppress(FundusError):
            mask = read_image(folder / pictures.mask_path(kind, name))[..., 0]
            disc, cup = mask_to_polygons(mask, POLYGON_STEP)
            # A mask has whole pixels. This puts back the fractions, so that the outlines give the row's numbers.
            if disc and kind == "combined" and entry.disc_diameter_px:
                disc = _as_tall_as(disc, entry.disc_diameter_px)
            if disc and cup and vcdr:
                cup = _as_tall_as(cup, vcdr * vertical_diameter(disc).length)
            scores = (entry.yolo_disc_confidence, entry.yolo_cup_confidence) if kind == "yolo" else (None, None)
            traced[kind] = Segmentation(mask.shape[0], mask.shape[1], disc, cup, *scores)
    if "combined" not in traced:
        return None
    nothing = Segmentation(traced["combined"].height, traced["combined"].width)
    millimetres, pixels, low, high = entry.disc_diameter_mm, entry.disc_diameter_px, entry.vcdr_low, entry.vcdr_high
    return Analysis(
        traced["combined"],
        traced.get("yolo", nothing),
        traced.get("unet", nothing),
        flags,
        seen_eye=entry.eye,
        model_interval=None if low is None or high is None else Interval(low, high),
        in_file=Stated(mm_per_px=millimetres / pixels if millimetres and pixels else None),
    )


def _as_tall_as(outline: Outline, height: float) -> Outline:
    stretch = height / vertical_diameter(outline).length
    return outline.mapped(np.array([[1, 0, 0], [0, stretch, outline.centre[1] * (1 - stretch)]]))
