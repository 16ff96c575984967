"""How far a reading moves when the same photograph is saved another way, and what becomes of a mishap."""

from collections.abc import Iterator

import cv2
import numpy as np
import pandas as pd
from tqdm import tqdm

from fundus_demo import Analysis
from fundus_demo.core.geometry import Box, Pixels, box_of
from fundus_demo.core.masks import OUTSIDE
from trainer.data.sources import Labelled, Split
from trainer.evaluation.metrics import Analyzes
from trainer.evaluation.scores import Figures

JPEG_QUALITY = 75
SCALES = 0.8, 1.6
# The margin left on each side of the disc, in disc diameters.
MARGINS = {"cropped": (0.4, 2.5), "cropped_tightly": (0.05, 0.3)}
SAME_READING = 0.02
BLUR_DIAMETERS = {"softened": 0.01, "blurred": 0.02}


def alterations(labelled: Labelled, disc: Box) -> Iterator[tuple[str, Pixels]]:
    pixels = labelled.pixels
    rng = np.random.default_rng(list(labelled.id.encode()))
    yield "mirrored", pixels[:, ::-1]
    for name, margins in MARGINS.items():
        left, top, right, bottom = (disc + rng.uniform(*margins, 4) * disc.longer_side * [-1, -1, 1, 1]).clip(min=0)
        yield name, pixels[round(top) : round(bottom), round(left) : round(right)]
    scale = rng.uniform(*SCALES)
    filter_ = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    yield "rescaled", np.asarray(cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=filter_), np.uint8)
    jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
    yield "recompressed", np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), np.uint8)


def _mishaps(analyzer: Analyzes, pixels: Pixels, clean: Analysis, disc: Box) -> Figures:
    def wrong_and_ok(quarters: int) -> bool:
        turned = analyzer.analyze(np.rot90(pixels, quarters))
        moved = abs((turned.vcdr or 0) - (clean.vcdr or 0)) > SAME_READING
        return turned.status == "ok" and (moved or turned.eye not in (clean.eye, "unknown"))

    def ranks_higher(blur: float) -> bool:
        copy = analyzer.analyze(np.asarray(cv2.GaussianBlur(pixels, (0, 0), blur * disc.height), np.uint8))
        return (copy.quality or 0) > (clean.quality or 0)

    return {
        "sideways_wrong_and_ok": (wrong_and_ok(1) + wrong_and_ok(3)) / 2,
        "upside_down_wrong_and_ok": wrong_and_ok(2),
        "doubled_declined": analyzer.analyze(np.hstack([pixels, pixels[:, ::-1]])).status == "declined",
        **{f"{name}_ranks_higher": ranks_higher(blur) for name, blur in BLUR_DIAMETERS.items()},
    }


def measure_stability(analyzer: Analyzes, split: Split) -> Figures:
    """The 95th percentile of each alteration's change, and the share of each mishap's outcome.

    A declined picture counts as a reading of 0. One with no mask and no reading has no disc to crop around.
    """

    def outcomes(labelled: Labelled) -> tuple[Figures, Figures]:
        clean = analyzer.analyze(labelled.pixels)
        disc = box_of((labelled.mask if (labelled.mask != OUTSIDE).any() else clean.combined.mask()) != OUTSIDE)
        if not disc.area:
            return {}, {}
        altered = ((name, analyzer.analyze(pixels)) for name, pixels in alterations(labelled, disc))
        changes = {name: abs((other.vcdr or 0) - (clean.vcdr or 0)) for name, other in altered}
        return changes, _mishaps(analyzer, labelled.pixels, clean, disc)

    each = tqdm(split.map(outcomes), desc="stability", total=len(split), unit="photo", disable=None)
    changes, mishaps = (pd.DataFrame(rows, dtype=float) for rows in zip(*each, strict=True))
    return pd.concat([changes.quantile(0.95), mishaps.mean()]).round(5).to_dict()
