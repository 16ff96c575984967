"""Scores of a release on labelled photographs, end to end through Analyzer."""

from collections.abc import Iterable
from statistics import fmean, median_low
from typing import TYPE_CHECKING

import cv2
import numpy as np
from pydantic import BaseModel
from tqdm import tqdm

from fundus_demo import Analysis, Analyzer
from fundus_demo.analyzer import usable_cores
from fundus_demo.geometry import Box, Pixels, Region
from fundus_demo.masks import disc_and_cup
from fundus_demo.measures import pixel_vcdr
from fundus_demo.parallel import map_in_order
from fundus_demo.release import Release

if TYPE_CHECKING:
    from trainer.data.sources import Labelled, Split

FOUND_IOU = 0.5
COUNTS = ("photographs", "located", "declined", "review")


class ModelScores(BaseModel):
    """Cup figures are None where no cup is labelled."""

    disc_dice: float
    cup_dice: float | None = None
    vcdr_error: float | None = None
    vcdr_bias: float | None = None


class Scores(BaseModel):
    """Of one photograph, or the means over several."""

    photographs: int
    median_height_px: int
    declined: int
    review: int
    located: int
    models: dict[str, ModelScores]


def dice(predicted: Region, true: Region) -> float:
    return float(2 * np.count_nonzero(predicted & true) / (np.count_nonzero(predicted) + np.count_nonzero(true)))


def score_photograph(analysis: Analysis, mask: Pixels) -> Scores:
    """A missing outline scores Dice 0, and a missing reading counts as 0."""
    disc, cup = disc_and_cup(mask)
    true_vcdr = pixel_vcdr(disc, cup)
    models = {}
    for name, segmentation in analysis.segmentations.items():
        found_disc, found_cup = disc_and_cup(segmentation.mask())
        models[name] = scores = ModelScores(disc_dice=dice(found_disc, disc))
        if true_vcdr is not None:
            scores.cup_dice = dice(found_cup, cup)
            scores.vcdr_bias = (segmentation.vcdr or 0) - true_vcdr
            scores.vcdr_error = abs(scores.vcdr_bias)
    left, top, width, height = cv2.boundingRect(disc.view(np.uint8))
    iou = analysis.detection.box.iou(Box(left, top, left + width, top + height)) if analysis.detection else 0
    return Scores(
        photographs=1,
        median_height_px=len(mask),
        declined=int(analysis.status == "declined"),
        review=int(analysis.status == "review"),
        located=int(iou >= FOUND_IOU),
        models=models,
    )


def summarise(each: list[Scores]) -> Scores:
    counts = {name: sum(getattr(one, name) for one in each) for name in COUNTS}
    height = median_low(one.median_height_px for one in each)
    models = {
        model: {name: _mean(getattr(one.models[model], name) for one in each) for name in ModelScores.model_fields}
        for model in each[0].models
    }
    return Scores.model_validate({**counts, "median_height_px": height, "models": models})


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(fmean(known), 5) if known else None


def score_split(analyzer: Analyzer, split: "Split", mirror: bool = False) -> Scores:
    columns = slice(None, None, -1 if mirror else 1)

    def score(labelled: "Labelled") -> Scores:
        return score_photograph(analyzer.analyze(labelled.pixels[:, columns]), labelled.mask[:, columns])

    each = map_in_order(score, split, usable_cores())
    return summarise(list(tqdm(each, desc=str(split), total=len(split), unit="photo")))


def held_out(split: "Split", release: Release) -> "Split":
    """A validation split without the photographs that the release's recipe moved into training."""
    borrowed = release.config.training["recipe"]["train_on_validation_ids"]
    return split.partition(borrowed)[1] if split.name == "validation" else split
