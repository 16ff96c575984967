"""Photographs held in memory at training scale, with their polygons."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from tqdm import tqdm

from fundus_demo.errors import FundusError
from fundus_demo.geometry import Outline, Pixels, frame_of
from trainer.data.polygons import mask_to_polygons
from trainer.data.sources import Labelled, Split, load_splits
from trainer.recipes import Recipe

# A disc this far from the middle of a whole frame, as a share of its width, is on the nasal side.
NASAL_OFFSET = 0.2
WHOLE_FRAME_DIAMETERS = 4


@dataclass(frozen=True)
class Sample:
    source: str
    pixels: Pixels
    disc: Outline
    cup: Outline | None  # None: unlabelled
    left_eye: bool | None


@dataclass
class Samples:
    train: list[Sample] = field(default_factory=list)
    validation: list[Sample] = field(default_factory=list)


def load_samples(sources: list[str], recipe: Recipe) -> Samples:
    """The train and validation splits of every source. A test split is never read."""
    samples = Samples()
    for source in sources:
        splits = load_splits(source)
        if "train" in splits:
            samples.train += _prepare(splits["train"], "train", recipe)
        if "validation" in splits:
            borrowed, held_out = splits["validation"].partition(recipe.train_on_validation_ids)
            samples.train += _prepare(borrowed, "train", recipe)
            samples.validation += _prepare(held_out, "validate", recipe)
    if not any(sample.cup for sample in samples.train):
        raise FundusError("There is nothing to train on: no source has a train split with a labelled cup.")
    return samples


def _prepare(split: Split, use: str, recipe: Recipe) -> list[Sample]:
    progress = tqdm(split, desc=f"{split}, to {use} on", unit="photo", disable=not len(split))
    return [make_sample(split.source, labelled, recipe) for labelled in progress]


def make_sample(source: str, labelled: Labelled, recipe: Recipe) -> Sample:
    disc, cup = mask_to_polygons(labelled.mask, recipe.polygon_step)
    assert disc, "a Split yields no mask without a disc"
    frame = frame_of(labelled.pixels)
    # Finer detail than this never reaches a model.
    scale = min(1.0, max(recipe.yolo.size, recipe.unet.size) / disc.box.longer_side)
    size = round(frame.width * scale), round(frame.height * scale)
    pixels = np.asarray(cv2.resize(labelled.pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    shrink = frame_of(pixels).from_grid(int(frame.width), int(frame.height))
    return Sample(source, pixels, disc.mapped(shrink), cup and cup.mapped(shrink), _left_eye(labelled, disc))


def _left_eye(labelled: Labelled, disc: Outline) -> bool | None:
    if labelled.eye in ("left", "right"):
        return labelled.eye == "left"
    width = labelled.pixels.shape[1]
    offset = float(disc.centre[0]) / width - 0.5
    return offset < 0 if abs(offset) > NASAL_OFFSET and width > WHOLE_FRAME_DIAMETERS * disc.box.width else None
