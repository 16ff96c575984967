"""Better model-labelled outlines: a large model may draw them again, and two of one eye are averaged."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import torch
from tqdm import tqdm

from fundus_demo.core.geometry import Outline
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models import roi
from fundus_demo.models.tracing import RAYS, trace
from fundus_demo.pipeline.alignment import Patch, align
from trainer.augment import views
from trainer.data.samples import Sample, Samples
from trainer.models.network import Network
from trainer.models.unet import Teacher
from trainer.training.fitting import fit
from trainer.training.run import Run

# Each look's size against the ROI's, and whether it is mirrored.
LOOKS = (0.92, False), (0.97, True), (1.03, False), (1.08, True)
PHOTOGRAPHS_AT_ONCE = 8


def to_outline(run: Run) -> Samples:
    """What YOLOv8 and the U-Net learn from. Outlines that people drew stay as they are."""
    by_people = [sample for sample in run.samples.train if sample.mask_doubt is None]
    by_model = [sample for sample in run.samples.train if sample.mask_doubt is not None]
    if by_model and run.recipe.teacher.epochs:
        by_model = _taught(by_model, run)
    by_model = [sample for sample in by_model if sample.cup]
    averaged = with_repeats_averaged(by_model) if run.recipe.average_repeats else by_model
    return replace(run.samples, train=by_people + averaged)


def _taught(samples: list[Sample], run: Run) -> list[Sample]:
    drawn = run.folder / "outlines.npy"
    if not drawn.exists():
        np.save(partial := drawn.with_suffix(".partial.npy"), _draw(_train_teacher(run), samples, run))
        partial.replace(drawn)
    found = zip(samples, np.load(drawn), strict=True)
    return [_redrawn(sample, looks) for sample, looks in found if np.isfinite(looks).all()]


def _train_teacher(run: Run) -> Network:
    run.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(run.recipe.seed)
    labelled = [sample for sample in run.samples.train if sample.cup or sample.mask_doubt is None]
    run = replace(run, samples=replace(run.samples, train=labelled))
    return fit(Teacher(run.recipe), run, run.recipe.teacher, *views.FOR_MODEL["teacher", run.recipe.views]).eval()


@torch.no_grad()
def _draw(teacher: Network, samples: list[Sample], run: Run) -> np.ndarray:
    """Points by photograph, look, part and ray. NaN where the teacher found nothing."""
    points, size = np.full((len(samples), len(LOOKS), 2, *RAYS.shape), np.nan), run.recipe.teacher.size
    for start in tqdm(range(0, len(samples), PHOTOGRAPHS_AT_ONCE), "teacher draws", unit="step"):
        some = samples[start : start + PHOTOGRAPHS_AT_ONCE]
        for look, (zoom, mirrored) in enumerate(LOOKS):
            boxes = [roi.around(sample.disc.box, zoom * run.recipe.roi_diameters) for sample in some]
            crops = [roi.crop(sample.pixels, box, size, size) for sample, box in zip(some, boxes, strict=True)]
            pixels = torch.from_numpy(np.stack([roi.standardise(crop) for crop in crops])).to(run.device)
            with torch.autocast(run.device.type, torch.bfloat16, enabled=run.mixed_precision):
                logits = teacher(pixels.flip(2))[0].flip(3) if mirrored else teacher(pixels)[0]
            for number, (maps, box) in enumerate(zip(logits.float().cpu().numpy(), boxes, strict=True), start):
                for part, outline in enumerate(trace(each, box) for each in maps):
                    points[number, look, part] = outline.points if outline else np.nan
    return points


def _redrawn(sample: Sample, looks: np.ndarray) -> Sample:
    """How far the mirrored looks differ from the others is the new doubt."""
    halves = looks[0::2].mean(axis=0), looks[1::2].mean(axis=0)
    doubt = np.mean([Outline(one).gaps(Outline(other)).mean() for one, other in zip(*halves, strict=True)])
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
