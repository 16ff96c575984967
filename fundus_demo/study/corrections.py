"""A user's own outlines: read from an edited mask, and saved as an image folder to train on."""

import csv
import io
import json
import zipfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.files import labels
from fundus_demo.files.images import encode_image, read_image
from fundus_demo.files.polygons import mask_to_polygons
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.release.config import Release, checksum
from fundus_demo.study.results import as_cell

FORMAT_VERSION = 1
POLYGON_STEP = 0.01
# Of a region's area. More than this lost on the way to an outline means holes or folds.
MAX_MISFIT = 0.05


def read_correction(path: Path, analysis: Analysis) -> Segmentation:
    mask = labels.in_refuge_values(labels.grey_mask(read_image(path), path.name), path.name)
    height, width = analysis.combined.height, analysis.combined.width
    if mask.shape != (height, width):
        size = f"{mask.shape[1]} x {mask.shape[0]}"
        raise FundusError(f"The mask {path.name} is {size}, but the upright photograph is {width} x {height}.")
    correction = Segmentation(height, width, *mask_to_polygons(mask, POLYGON_STEP))
    for part, drawn, kept in zip(("disc", "cup"), disc_and_cup(mask), disc_and_cup(correction.mask()), strict=True):
        if (patches := cv2.connectedComponents(drawn.view(np.uint8))[0] - 1) != 1:
            raise FundusError(f"The {part} in the mask {path.name} is in {patches} patches; it must be one.")
        if np.count_nonzero(drawn != kept) > MAX_MISFIT * np.count_nonzero(drawn):
            raise FundusError(f"The {part} in the mask {path.name} has holes or folds; fill them.")
    return correction


def write_corrections(cases: Iterable[Exhibit], release: Release, path: Path) -> None:
    """A zip of an image folder. Photographs are encoded afresh, so none of their metadata comes along."""
    rows = {}
    with zipfile.ZipFile(path, "w") as archive:
        for case in cases:
            picture = encode_image(read_image(case.path), ".png")
            name = checksum(picture)[:16]
            if name not in rows:
                image, mask = f"images/{name}.png", f"masks/{name}.png"
                rows[name] = image, mask, name, case.analysis.eye, as_cell(case.name)
                archive.writestr(f"corrections/train/{image}", picture)
                archive.writestr(f"corrections/train/{mask}", encode_image(case.analysis.measured.mask(), ".png"))
        table = io.StringIO()
        csv.writer(table).writerows([("image_file_name", "mask_file_name", "id", "eye", "source"), *rows.values()])
        archive.writestr("corrections/train/metadata.csv", table.getvalue().encode(errors="backslashreplace"))
        about = {
            "format_version": FORMAT_VERSION,
            "labels": "model-labelled, then corrected by the user",
            "model": {"name": release.name, "revision": release.revision},
        }
        archive.writestr("corrections/corrections.json", json.dumps(about, indent=2))
