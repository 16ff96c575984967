"""Batches of views. A view depends only on the seed and its number, so a resumed run sees the same ones."""

import sys
from collections.abc import Callable, Iterator

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Sampler, default_collate

from fundus_demo.core.geometry import Floats
from fundus_demo.measures.diameters import vcdr
from fundus_demo.models import roi
from trainer.augment.views import LabelledView, random_roi
from trainer.data.features import CELLS, CHANNELS
from trainer.data.samples import Sample
from trainer.recipes import Recipe, Schedule

Tensors = dict[str, Tensor]
RandomView = Callable[[Sample, int, Recipe, np.random.Generator], LabelledView]
PlainView = Callable[[Sample, int, Recipe], LabelledView]

# A photograph with no labelled cup teaches half the job.
DISC_ONLY_WEIGHT = 0.5
# Stock ultralytics does not standardise, and our checkpoint should work there too.
RAW_SHARE = 0.12
WIDE_SCALE = 2.4
VALIDATION_BATCH = 32
VCDR_BANDWIDTH = 0.05
# A model-labelled mask with this much doubt is drawn half as often.
HALVING_DOUBT = 0.02
YES_OR_NO_LABELS = ("left_eye", "sideways", "upside_down", "glaucoma", "fovea_seen")


def to_tensors(view: LabelledView, standardise: bool = True, disc_weight: float = 1) -> Tensors:
    """Each target has the disc in place 0 and the cup in place 1."""
    size = len(view.pixels)
    whole = slice(0, size), slice(0, size)
    outlines = view.disc, view.cup
    arrays = {
        "pixels": roi.standardise(view.pixels) if standardise else view.pixels,
        "regions": np.array([o.fill(whole) if o else np.zeros((size, size), bool) for o in outlines]),
        "boxes_xyxy": np.array([o.box if o else (0, 0, 0, 0) for o in outlines], np.float32) / size,
        "present": np.array([o is not None for o in outlines]),
        "labelled": np.array([True, view.cup is not None or view.disc is None]),
        "weights": np.array([disc_weight, 1], np.float32),
        "fovea_xy": np.zeros(2, np.float32) if view.fovea is None else (view.fovea / size).astype(np.float32),
        "features": np.zeros((CELLS, CELLS, CHANNELS), np.float32) if view.features is None else view.features,
        # An unknown label, None, becomes NaN.
        **{name: np.array(getattr(view, name), np.float32) for name in YES_OR_NO_LABELS},
    }
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def to_device(batch: Tensors, device: torch.device) -> Tensors:
    return {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}


class RandomViews(Dataset[Tensors]):
    def __init__(self, samples: list[Sample], view: RandomView, recipe: Recipe, schedule: Schedule) -> None:
        self.samples, self.view, self.recipe, self.schedule = samples, view, recipe, schedule
        shares = schedule.model_labelled_share, schedule.last_model_labelled_share
        self.first_chances, self.last_chances = (_chances(samples, schedule, share) for share in shares)

    def __len__(self) -> int:
        return self.schedule.steps_per_epoch * self.schedule.batch

    def __getitem__(self, number: int) -> Tensors:
        rng = np.random.default_rng([self.recipe.seed, number])
        done = min(number / (len(self) * self.schedule.epochs), 1)
        chances = (1 - done) * self.first_chances + done * self.last_chances
        sample = self.samples[rng.choice(len(self.samples), p=chances)]
        view = self.view(sample, self.schedule.size, self.recipe, rng)
        disc_weight = 1 if sample.mask_doubt is None else self.recipe.model_labelled_disc_weight
        return to_tensors(view, rng.random() > RAW_SHARE, disc_weight)


def wide_batch(samples: list[Sample], recipe: Recipe, step: int) -> Tensors:
    """The disc as large as in any view, with far more retina around it, and in the photograph's own colours."""
    rng, size = np.random.default_rng([recipe.seed, step, 1]), round(WIDE_SCALE * recipe.yolo.size / 32) * 32
    wide = recipe.model_copy(update={"roi_diameters": recipe.roi_diameters * size / recipe.yolo.size})
    chosen = rng.choice(len(samples), max(round(recipe.yolo.batch / WIDE_SCALE**2), 2))
    return default_collate([to_tensors(random_roi(samples[one], size, wide, rng), standardise=False) for one in chosen])


def _chances(samples: list[Sample], schedule: Schedule, model_labelled_share: float) -> Floats:
    by_model = np.array([sample.mask_doubt is not None for sample in samples])
    weights = 1 / (1 + (np.array([sample.mask_doubt or 0 for sample in samples]) / HALVING_DOUBT) ** 4)
    for group, share in ((by_model, model_labelled_share), (~by_model, 1 - model_labelled_share)):
        if group.any():
            weights[group] *= _by_rarity([samples[number] for number in np.flatnonzero(group)], schedule.cup_balance)
            weights[group] *= share / weights[group].sum()
    marked = np.array([sample.fovea is not None for sample in samples])
    weights = weights / weights.sum() * (1 - schedule.fovea_share) + marked / (marked.sum() or 1) * schedule.fovea_share
    return weights / weights.sum()


def _by_rarity(samples: list[Sample], cup_balance: float) -> Floats:
    vcdrs = np.array([vcdr(sample.disc, sample.cup) for sample in samples if sample.cup])
    if not vcdrs.size:
        return np.ones(len(samples))
    bins = np.round(vcdrs * 100).astype(int)
    closeness = np.exp(-0.5 * ((bins[:, None] - np.arange(bins.max() + 1)) / (100 * VCDR_BANDWIDTH)) ** 2)
    rarity = (closeness @ np.bincount(bins)) ** -cup_balance
    weights = np.full(len(samples), DISC_ONLY_WEIGHT)
    weights[[sample.cup is not None for sample in samples]] = rarity / rarity.mean()
    return weights


class ViewNumbers(Sampler[int]):
    """Set `epoch` before each pass."""

    def __init__(self, per_epoch: int) -> None:
        self.per_epoch, self.epoch = per_epoch, 0

    def __len__(self) -> int:
        return self.per_epoch

    def __iter__(self) -> Iterator[int]:
        yield from range(self.epoch * self.per_epoch, (self.epoch + 1) * self.per_epoch)


def training_loader(views: RandomViews, workers: int) -> tuple[DataLoader[Tensors], ViewNumbers]:
    numbers = ViewNumbers(len(views))
    loader = DataLoader(
        views,
        views.schedule.batch,
        sampler=numbers,
        num_workers=workers,
        persistent_workers=workers > 0,
        worker_init_fn=_one_thread,
        # Forked workers share the photographs. Started any other way, each gets a copy of them all.
        multiprocessing_context="fork" if workers and sys.platform == "linux" else None,
    )
    return loader, numbers


def validation_batches(samples: list[Sample], view: PlainView, size: int, recipe: Recipe) -> dict[str, list[Tensors]]:
    """Unaugmented batches, by source."""
    views: dict[str, list[Tensors]] = {}
    for sample in samples:
        views.setdefault(sample.source, []).append(to_tensors(view(sample, size, recipe)))
    return {source: list(DataLoader(items, VALIDATION_BATCH)) for source, items in views.items()}  # type: ignore[arg-type]


def _one_thread(worker: int) -> None:
    cv2.setNumThreads(0)
