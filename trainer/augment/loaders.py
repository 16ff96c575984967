"""Batches of views. A view depends only on the seed and its number, so a resumed run sees the same ones."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Sampler

from fundus_demo.core.geometry import Floats
from fundus_demo.models import roi
from trainer.augment.views import LabelledView
from trainer.data.samples import Sample
from trainer.recipes import Recipe, Schedule

Tensors = dict[str, Tensor]
RandomView = Callable[[Sample, int, Recipe, np.random.Generator], LabelledView]
PlainView = Callable[[Sample, int, Recipe], LabelledView]

# A photograph with no labelled cup teaches half the job.
DISC_ONLY_WEIGHT = 0.5
# Stock ultralytics does not standardise, and our checkpoint should work there too.
RAW_SHARE = 0.08
VALIDATION_BATCH = 32
VCDR_BANDWIDTH = 0.05


def to_tensors(view: LabelledView, standardise: bool = True) -> Tensors:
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
        "left_eye": np.array(np.nan if view.left_eye is None else view.left_eye, np.float32),
    }
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def to_device(batch: Tensors, device: torch.device) -> Tensors:
    return {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}


class RandomViews(Dataset[Tensors]):
    def __init__(self, samples: list[Sample], view: RandomView, recipe: Recipe, schedule: Schedule) -> None:
        self.samples, self.view, self.recipe, self.schedule = samples, view, recipe, schedule
        self.chances = _chances(samples, schedule.cup_balance)

    def __len__(self) -> int:
        return self.schedule.steps_per_epoch * self.schedule.batch

    def __getitem__(self, number: int) -> Tensors:
        rng = np.random.default_rng([self.recipe.seed, number])
        sample = self.samples[rng.choice(len(self.samples), p=self.chances)]
        return to_tensors(self.view(sample, self.schedule.size, self.recipe, rng), rng.random() > RAW_SHARE)


def _chances(samples: list[Sample], cup_balance: float) -> Floats:
    vcdrs = np.array([sample.cup.box.height / sample.disc.box.height for sample in samples if sample.cup])
    if not vcdrs.size:
        return np.full(len(samples), 1 / len(samples))
    bins = np.round(vcdrs * 100).astype(int)
    closeness = np.exp(-0.5 * ((bins[:, None] - np.arange(bins.max() + 1)) / (100 * VCDR_BANDWIDTH)) ** 2)
    rarity = (closeness @ np.bincount(bins)) ** -cup_balance
    weights = np.full(len(samples), DISC_ONLY_WEIGHT)
    weights[[sample.cup is not None for sample in samples]] = rarity / rarity.mean()
    return weights / weights.sum()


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
