"""Many photographs into a results folder."""

import csv
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from fundus_demo import drawing
from fundus_demo.analysis import COLUMNS, Row
from fundus_demo.analyzer import Analyzer
from fundus_demo.errors import FundusError, ImageError
from fundus_demo.images import read_image, write_image
from fundus_demo.inputs import MASKS, OVERLAYS, RESULTS, Photograph, find_photographs
from fundus_demo.parallel import map_in_order

# An apostrophe is escaped too, so that dropping one leading apostrophe always gives the name back.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


@dataclass(frozen=True)
class Batch:
    analyzer: Analyzer
    out: Path
    masks: bool = False
    overlays: bool = False

    def run(self, paths: list[Path], threads: int) -> Counter[str]:
        """Write a row for each photograph as it finishes, and count the statuses."""
        photographs = find_photographs(paths)
        for taken in filter(Path.exists, (self.out / name for name in (RESULTS, MASKS, OVERLAYS))):
            raise FundusError(f"{taken} already exists, and is never overwritten; choose another --out.")
        self.out.mkdir(parents=True, exist_ok=True)
        statuses: Counter[str] = Counter()
        results = self.out / RESULTS
        with results.open("x", buffering=1, encoding="utf-8", errors="backslashreplace", newline="") as file:
            table = csv.DictWriter(file, ("file", *COLUMNS))
            table.writeheader()
            rows = map_in_order(self._analyze, photographs, threads)
            for row in tqdm(rows, total=len(photographs), unit="photo", disable=None):
                table.writerow(row)
                statuses[str(row["status"])] += 1
        return statuses

    def _analyze(self, photograph: Photograph) -> Row:
        name = photograph.name
        cell = f"'{name}" if name.startswith(FORMULA_STARTS) else name
        try:
            pixels = read_image(photograph.path)
        except ImageError as error:
            return {"file": cell, "status": "error", "reason": str(error), "eye": "unknown"}
        analysis = self.analyzer.analyze(pixels)
        for model, segmentation in analysis.segmentations.items() if self.masks else ():
            if segmentation.disc:
                write_image(self.out / MASKS / model / f"{name}.png", segmentation.mask())
        if self.overlays:
            write_image(self.out / OVERLAYS / f"{name}.jpg", drawing.overlay(pixels, analysis))
        return {"file": cell, **analysis.to_dict()}
