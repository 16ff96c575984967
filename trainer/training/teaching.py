"""A teacher adds its features and draws model-labelled outlines again, and two outlines of one eye are averaged."""

from dataclasses import replace
from itertools import batched, permutations

import numpy as np
import torch
from tqdm import tqdm

from fundus_demo.core.geometry import Box, Outline
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models import roi
from fundus_demo.models.tracing import RAYS, trace
from fundus_demo.pipeline.alignment import Patch, align
from trainer.augment import views
from trainer.data.features import CHANNELS, Features
from trainer.data.samples import Sample, Samples
from trainer.models.unet import Teacher
from trainer.training.fitting import fit
from trainer.training.run import Run

# The teacher sees a little more than the ROI, so that its features cover most views.
ZOOM = 1.08
PHOTOGRAPHS_AT_ONCE = 8


def to_outline(run: Run) -> Samples:
    """What YOLOv8 and the U-Net learn from. Outlines that people drew stay as they are."""
    samples = _taught(run) if run.recipe.teacher.epochs else run.samples.train
    by_people = [sample for sample in samples if sample.mask_doubt is None]
    by_model = [sample for sample in samples if sample.mask_doubt is not None and sample.cup]
    averaged = with_repeats_averaged(by_model) if run.recipe.average_repeats else by_model
    return replace(run.samples, train=by_people + averaged)


def _taught(run: Run) -> list[Sample]:
    boxes = [roi.around(sample.disc.box, ZOOM * run.recipe.roi_diameters) for sample in run.samples.train]
    kept = run.folder / "lessons.npz"
    if not kept.exists():
        points, features = _look_at_all(_train_teacher(run), boxes, run)
        np.savez(partial := kept.with_suffix(".partial.npz"), points=points, features=features)
        partial.replace(kept)
    with np.load(kept) as lessons:
        each = zip(run.samples.train, lessons["points"], Features.of_each(lessons["features"], boxes), strict=True)
    return [replace(_redrawn(sample, looks), features=features) for sample, looks, features in each]


def _train_teacher(run: Run) -> Teacher:
    run.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(run.recipe.seed)
    labelled = [sample for sample in run.samples.train if sample.cup or sample.mask_doubt is None]
    run = replace(run, samples=replace(run.samples, train=labelled))
    return fit(Teacher(run.recipe), run, run.recipe.teacher, *views.FOR_MODEL["teacher", run.recipe.views]).eval()


@torch.no_grad()
def _look_at_all(teacher: Teacher, boxes: list[Box], run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Each box is seen as it is, and mirrored.

    Gives points by photograph, look, part and ray, NaN where the teacher found nothing; and the looks' mean features.
    """
    points, features = np.full((len(boxes), 2, 2, *RAYS.shape), np.nan), []
    size = run.recipe.teacher.size
    for some in tqdm([*batched(range(len(boxes)), PHOTOGRAPHS_AT_ONCE, strict=False)], "teacher draws", unit="step"):
        crops = [roi.standardise(roi.crop(run.samples.train[one].pixels, boxes[one], size, size)) for one in some]
        pixels = torch.from_numpy(np.stack(crops)).to(run.device)
        with torch.autocast(run.device.type, torch.bfloat16, enabled=run.mixed_precision):
            plain, mirrored = teacher.teach(pixels), [maps.flip(3) for maps in teacher.teach(pixels.flip(2))]
        features.append(((plain[1] + mirrored[1]) / 2)[:, :CHANNELS].permute(0, 2, 3, 1).half().cpu().numpy())
        for number, looks in zip(some, torch.stack([plain[0], mirrored[0]], 1).float().cpu().numpy(), strict=True):
            for look_and_part in np.ndindex(2, 2):
                if outline := trace(looks[look_and_part], boxes[number]):
                    points[number, *look_and_part] = outline.points
    return points, np.concatenate(features)


def _redrawn(sample: Sample, looks: np.ndarray) -> Sample:
    """How far the two looks differ is the new doubt."""
    if sample.mask_doubt is None:
        return sample
    if not np.isfinite(looks).all():
        return replace(sample, cup=None)
    doubt = np.mean([Outline(one).gaps(Outline(other)).mean() for one, other in zip(*looks, strict=True)])
    both = Segmentation(*sample.pixels.shape[:2], *map(Outline, looks.mean(axis=0)))
    assert both.disc
    return replace(sample, disc=both.disc, cup=both.cup, mask_doubt=float(doubt / both.disc.box.longer_side))


def with_repeats_averaged(samples: list[Sample]) -> list[Sample]:
    """Each outline becomes the mean of its own and those of the same eye's other photographs, laid over it."""
    eyes: dict[tuple[str, str], list[int]] = {}
    for number, sample in enumerate(samples):
        if sample.same_eye and sample.cup:
            eyes.setdefault((sample.source, sample.same_eye), []).append(number)
    seen = [[(sample.disc, sample.cup)] for sample in samples]
    for captures in eyes.values():
        patches = {number: Patch.of(samples[number].pixels, samples[number].disc) for number in captures}
        for own, other in permutations(captures, 2):
            if (found := align(patches[own], patches[other])) and (cup := samples[other].cup):
                seen[own].append((samples[other].disc.mapped(found.to_first), cup.mapped(found.to_first)))
    return [
        replace(sample, disc=_mean([disc for disc, _ in all_]), cup=_mean([cup for _, cup in all_ if cup]))
        if len(all_) > 1
        else sample
        for sample, all_ in zip(samples, seen, strict=True)
    ]


def _mean(outlines: list[Outline]) -> Outline:
    centre = np.mean([outline.centre for outline in outlines], axis=0)
    return Outline(centre + RAYS * np.mean([outline.reach(centre, RAYS) for outline in outlines], axis=0)[:, None])
