"""Samples as the folder of pictures and polygons that stock ultralytics trains on."""

from pathlib import Path

import numpy as np

from fundus_demo.files.images import write_image
from fundus_demo.models import roi
from trainer.augment.views import window_of
from trainer.data.samples import Sample
from trainer.recipes import Recipe


def write_yolo_folder(samples: list[Sample], recipe: Recipe, folder: Path) -> Path:
    """Each picture is its window, in its own proportions: ultralytics letterboxes it. Gives the pictures' folder."""
    (folder / "labels").mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(sample for sample in samples if sample.cup):
        window = window_of(sample, recipe)
        sides = np.array([window.width, window.height])
        width, height = np.rint(sides * recipe.yolo.size / window.longer_side).astype(int).tolist()
        write_image(
            folder / "images" / f"{number}.png", roi.standardise(roi.crop(sample.pixels, window, width, height))
        )
        lines = (
            " ".join(map(str, [kind, *((outline.points - window[:2]) / sides).clip(0, 1).round(5).ravel()]))
            for kind, outline in enumerate(filter(None, (sample.disc, sample.cup)))
        )
        (folder / "labels" / f"{number}.txt").write_text("\n".join(lines), encoding="utf-8")
    return folder / "images"
