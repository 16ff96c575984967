"""A study's corrected outlines, as an image folder to train on."""

import json
import zipfile
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.images import encode_image
from fundus_demo.files.sheets.writing import csv_bytes
from fundus_demo.release.config import checksum
from fundus_demo.study.entries import Entry, Query
from fundus_demo.study.study import Study

FORMAT_VERSION = 1
ABOUT, FOLDER = "corrections/corrections.json", "corrections/train"
COLUMNS = ("image_file_name", "mask_file_name", "id", "eye", "source", "edited")


def write_corrections(study: Study, path: Path) -> None:
    """A zip of each corrected picture, once. They are encoded afresh, so none of their metadata comes along."""
    corrected = {entry.key: entry for entry in study.entries(Query(order="added", reverse=True, only="corrected"))}
    if not corrected:
        raise FundusError("No outlines have been corrected yet.")
    try:
        _write(study, list(corrected.values()), path)
    except BaseException:
        path.unlink(missing_ok=True)  # half a zip would pass for the whole
        raise


def _write(study: Study, corrected: list[Entry], path: Path) -> None:
    rows = {}
    with zipfile.ZipFile(path, "w") as archive:
        for entry in corrected:
            exhibit = study.exhibit(entry.id)
            picture, analysis = encode_image(exhibit.pixels, ".png"), exhibit.analysis
            if (name := checksum(picture)[:16]) not in rows:
                image, mask = f"images/{name}.png", f"masks/{name}.png"
                rows[name] = image, mask, name, entry.eye, entry.name, entry.edited
                archive.writestr(f"{FOLDER}/{image}", picture)
                archive.writestr(f"{FOLDER}/{mask}", encode_image(analysis.measured.mask(), ".png"))
        archive.writestr(f"{FOLDER}/metadata.csv", csv_bytes(COLUMNS, rows.values()))
        about = {
            "format_version": FORMAT_VERSION,
            "labels": "model-labelled, then corrected by the user",
            "model": {"name": study.release.name, "revision": study.release.revision},
        }
        archive.writestr(ABOUT, json.dumps(about, indent=2))
