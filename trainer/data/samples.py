"""Photographs held in memory at training scale, with their polygons."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np
from tqdm import tqdm

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Floats, Outline, Pixels, frame_of
from fundus_demo.core.masks import CUP, OUTSIDE
from fundus_demo.files.polygons import mask_to_polygons
from fundus_demo.models import roi
from trainer.data.features import Features
from trainer.data.sources import Labelled, Split
from trainer.recipes import Recipe

# A disc this far from the middle of a whole frame, as a share of its width, is on the nasal side.
NASAL_OFFSET = 0.2
WHOLE_FRAME_DIAMETERS = 4

Prepare = Callable[[Labelled], Labelled]


@dataclass(frozen=True)
class Sample:
    source: str
    pixels: Pixels
    disc: Outline
    cup: Outline | None  # None: unlabelled
    left_eye: bool | None
    glaucoma: bool | None = None
    mask_doubt: float | None = None  # None: people drew the mask
    same_eye: str | None = None
    fovea: Floats | None = None  # None: unknown
    features: Features | None = None  # None: there is no teacher


@dataclass
class Samples:
    train: list[Sample] = field(default_factory=list)
    validation: list[Sample] = field(default_factory=list)


def load_samples(
    splits: list[Split], recipe: Recipe, prepare: Prepare = lambda labelled: labelled, gives_masks: bool = False
) -> Samples:
    """Check every photograph and mask, and say what was found. Nothing of a test split is kept.

    Where `prepare` `gives_masks`, a split without any can train too.
    """
    _check_names(splits, recipe, gives_masks)
    samples, found, cups_to_train_on = Samples(), [], []
    seen: dict[bytes, tuple[str, tuple[str, str]]] = {}
    for whole in splits:
        for split, use in _uses(whole, recipe, gives_masks):
            kept = {"train": samples.train, "validate": samples.validation}.get(use)
            checked = split.map(partial(_check, split.source, recipe if kept is not None else None, prepare))
            cups = 0
            for file, digest, has_cup, sample in tqdm(checked, str(split), len(split), leave=False, unit="photo"):
                first_file, first_split = seen.setdefault(digest, (file, (split.name, use)))
                if first_split != (split.name, use):
                    raise FundusError(f"One photograph is in two splits: {first_file} and {file}. Remove one of them.")
                cups += has_cup
                if kept is not None and sample:
                    kept.append(sample)
            cups_to_train_on.append(cups * (use == "train"))
            purpose = "not used" if use == "none" else f"to {use} on"
            found.append(f"{split}: {len(split)} photographs, {cups} with a cup, {purpose} ({split.layout})")
    print(*found, sep="\n")
    if not any(cups_to_train_on):
        raise FundusError("There is nothing to train on: no source has a train split with a labelled cup.")
    return samples


def _check_names(splits: list[Split], recipe: Recipe, gives_masks: bool) -> None:
    """Before any photograph is read."""
    uses = (use for split in splits for _, use in _uses(split, recipe, gives_masks))
    if "train" not in (*uses, *(split.name for split in splits)):
        raise FundusError(
            f"There is nothing to train on in {', '.join(map(str, splits))}. A folder's name says which split it is: "
            "rename it to train, or add a folder of that name. In REFUGE's download, a file's first letter says."
        )


def _uses(split: Split, recipe: Recipe, gives_masks: bool) -> list[tuple[Split, str]]:
    if not split.has_masks:
        if gives_masks and split.name == "train" and (recipe.teacher.epochs or split.has("fovea_x")):
            return [(split, "train")]
        return [(split, "calibrate" if split.name == "validation" else "none")]
    if split.name != "validation":
        return [(split, "train" if split.name == "train" else "none")]
    if split.is_model_labelled:
        return [(split, "none")]
    parts = zip(split.partition(recipe.train_on_validation_ids), ("train", "validate"), strict=True)
    return [(part, use) for part, use in parts if part]


def _check(
    source: str, recipe: Recipe | None, prepare: Prepare, labelled: Labelled
) -> tuple[str, bytes, bool, Sample | None]:
    digest = hashlib.sha256(labelled.pixels.data).digest()
    prepared = prepare(labelled) if recipe else labelled
    sample = make_sample(source, prepared, recipe) if recipe and (prepared.mask != OUTSIDE).any() else None
    return labelled.file, digest, bool((labelled.mask == CUP).any()), sample


def make_sample(source: str, labelled: Labelled, recipe: Recipe) -> Sample:
    disc, cup = mask_to_polygons(labelled.mask, recipe.polygon_step, recipe.polygon_pixels)
    if not disc:
        raise FundusError(f"The disc in the mask of {labelled.file} lies in the picture's black border.")
    frame = frame_of(labelled.pixels)
    window = roi.window(recipe.window, frame, disc.box, 1)
    if recipe.window == "fixed" and disc.box.overhang(window) > 0:
        raise FundusError(f"The disc of {labelled.file} is not inside the fixed window, which needs REFUGE's frames.")
    # Finer detail than this never reaches a model.
    scale = min(1.0, max(recipe.yolo.size, recipe.unet.size) / window.longer_side)
    size = round(frame.width * scale), round(frame.height * scale)
    pixels = np.asarray(cv2.resize(labelled.pixels, size, interpolation=cv2.INTER_AREA), np.uint8)
    shrink = frame_of(pixels).from_grid(int(frame.width), int(frame.height))
    about = _left_eye(labelled, disc), labelled.glaucoma, labelled.mask_doubt, labelled.same_eye
    fovea = None if labelled.fovea is None else labelled.fovea * np.diag(shrink)
    return Sample(source, pixels, disc.mapped(shrink), cup and cup.mapped(shrink), *about, fovea)


def _left_eye(labelled: Labelled, disc: Outline) -> bool | None:
    if labelled.eye in ("left", "right"):
        return labelled.eye == "left"
    width = labelled.pixels.shape[1]
    offset = float(disc.centre[0]) / width - 0.5
    return offset < 0 if abs(offset) > NASAL_OFFSET and width > WHOLE_FRAME_DIAMETERS * disc.box.width else None
