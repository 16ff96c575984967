"""How far a reading moves when the same photograph is saved another way."""

from collections.abc import Iterator

import cv2
import numpy as np
from tqdm import tqdm

from fundus_demo.core.geometry import Pixels, box_of
from fundus_demo.core.masks import OUTSIDE
from trainer.data.sources import Labelled, Split
from trainer.evaluation.metrics import Analyzes
from trainer.evaluation.scores import Figures

JPEG_QUALITY = 75
SCALES = 0.8, 1.6
# The margin left on each side of the disc, in disc diameters.
MARGINS = {"cropped": (0.4, 2.5), "cropped_tightly": (0.05, 0.3)}


def alterations(labelled: Labelled) -> Iterator[tuple[str, Pixels]]:
    pixels, disc = labelled.pixels, box_of(labelled.mask != OUTSIDE)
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


def measure_stability(analyzer: Analyzes, split: Split) -> Figures:
    """The 95th percentile of each alteration's change. A declined picture counts as a reading of 0."""

    def changes(labelled: Labelled) -> Figures:
        first = analyzer.analyze(labelled.pixels).vcdr or 0
        return {name: abs((analyzer.analyze(pixels).vcdr or 0) - first) for name, pixels in alterations(labelled)}

    each = list(tqdm(split.map(changes), desc="stability", total=len(split), unit="photo", disable=None))
    return {name: round(float(np.quantile([one[name] for one in each], 0.95)), 5) for name in each[0]}
