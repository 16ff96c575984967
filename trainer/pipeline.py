"""A whole training run: data, three models, and the release."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

from fundus_demo import Analyzer
from fundus_demo.core.errors import FundusError
from fundus_demo.release.config import MODELS, USUAL_FILES, ModelName, Release, checksum
from fundus_demo.release.sources import open_release
from trainer.data.lineage import Lineage, describe_parent, trained_on
from trainer.data.prelabel import prelabelled
from trainer.data.samples import Samples, load_samples
from trainer.data.sources import Split, load_sources
from trainer.evaluation.disc_only import RECIPE_FILE, as_the_paper_sees
from trainer.models.encoders import ConvNeXtAtto
from trainer.recipes import Recipe
from trainer.release.assembly import export_models, finish_release, new_release
from trainer.training.catalogue import train_network
from trainer.training.checkpoints import encoder_of, load_yolo
from trainer.training.run import Run
from trainer.training.teaching import to_outline

RUN_FOLDER = "run"


def train(
    sources: list[str],
    out: Path,
    recipe: Recipe,
    *,
    init: str | None = None,
    credits: Sequence[str] = (),
    classes: dict[str, str] | None = None,
    final: bool = False,
    resume: bool = False,
    only: str | None = None,
    device: str | None = None,
    workers: int | None = None,
) -> None:
    work = out / RUN_FOLDER
    if out.exists() and any(out.iterdir()):
        if not work.is_dir():
            raise FundusError(f"{out} is not empty; choose another --out.")
        if not resume:
            raise FundusError(f"{out} already holds a run; add --resume to go on with it, or choose another --out.")
    chosen = _choose_device(device)
    if workers is None:
        workers = min(8, os.cpu_count() or 1) if chosen.type == "cuda" else 0
    starts, parent = _starting_point(init)
    models = [name for name in MODELS if not (recipe.disc_only and name == "yolo")]
    if only and only not in [*models, *["teacher"] * bool(recipe.teacher.epochs)]:
        raise FundusError(f"This recipe has no {only}.")
    if kept := [name for name in models if not recipe.schedules[name].epochs and name not in starts]:
        bundled, parent = _starting_point("bundled")
        starts |= {name: bundled[name] for name in kept}
    earlier = parent.config if parent else None
    inherited = encoder_of(starts["unet"]) if "unet" in starts else None
    encoder = (recipe.unet_encoder if recipe.unet.epochs else None) or inherited or "convnext"
    if encoder != inherited:
        starts.pop("unet", None)
    splits = load_sources(sources, classes)
    samples = _samples(splits, recipe, parent)
    recipe = recipe.for_photographs(len(samples.train)).model_copy(update={"unet_encoder": encoder})
    record = {**_record(samples, recipe, starts), "inherited_sources": trained_on(earlier) if earlier else []}
    _keep_or_compare(record, work / "settings.json")
    record["credits"] = list(dict.fromkeys([*credits, *(earlier.training.get("credits", []) if earlier else [])]))

    outlined = cache(lambda: to_outline(Run(samples, recipe, work / "teacher", None, chosen, workers)))
    if only == "teacher":
        outlined()
    for name in (name for name in models if only in (None, name)):
        if not (out / USUAL_FILES[name].checkpoint).exists():
            finished, own = work / USUAL_FILES[name].checkpoint, samples if name == "locator" else outlined()
            train_network(name, Run(own, recipe, work / name, starts.get(name), chosen, workers), finished)
            finished.replace(out / USUAL_FILES[name].checkpoint)
    if only:
        return
    export_models(out, recipe, samples.train, models)
    if recipe.disc_only:
        (out / RECIPE_FILE).write_text(recipe.model_dump_json(indent=2), encoding="utf-8")
        print(
            f"This is no release: it has no cup. Score it with: python -m trainer.evaluate --model {out} --data SOURCE"
        )
        return
    record["lineage"] = Lineage.after(samples.train, earlier).model_dump()
    record["parent"] = describe_parent(parent) if parent else None
    finish_release(new_release(out, recipe, record), parent, samples.train, splits, final)
    print(f"Wrote the release. Use it with: fundus-demo analyze PHOTO --model {out}")


def _samples(splits: list[Split], recipe: Recipe, parent: Release | None) -> Samples:
    if recipe.disc_only:
        return load_samples(splits, recipe, as_the_paper_sees)
    if not parent:
        return load_samples(splits, recipe)
    lacks_foveas = not any(split.has("fovea_x") for split in splits if split.name != "test")
    prelabel = partial(prelabelled, Analyzer(parent, threads=1), lacks_foveas)
    return load_samples(splits, recipe, prelabel, gives_masks=True)


def _choose_device(name: str | None) -> torch.device:
    available = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    wanted = "cuda:0" if name == "cuda" or (name is None and len(available) > 1) else name or "cpu"
    if wanted not in available:
        raise FundusError(f"There is no device {name}; this machine has {', '.join(available)}.")
    return torch.device(wanted)


def _starting_point(init: str | None) -> tuple[dict[ModelName, Path], Release | None]:
    """The checkpoints to start from, and their release if they have one."""
    if init is None:
        return {}, None
    if init.endswith(".pt"):
        # Ultralytics fetches its own checkpoints, such as yolov8n-seg.pt, by name.
        return {"yolo": Path(load_yolo(Path(init)).pt_path)}, None
    release = open_release(init, checkpoints=True).verify(checkpoints=True)
    return {name: release.folder / files.checkpoint for name, files in release.config.files.items()}, release


def _record(samples: Samples, recipe: Recipe, starts: dict[ModelName, Path]) -> dict[str, Any]:
    """How the release is made, without any local path."""
    recipe = recipe.model_copy(update={"yolo_architecture": Path(recipe.yolo_architecture).name})
    of_unet = ConvNeXtAtto.weights if recipe.unet_encoder == "convnext" else recipe.encoder_weights
    started_from = {
        name: f"timm/{weights} (ImageNet)" if recipe.encoder_weights else "random weights"
        for name, weights in (("locator", recipe.encoder_weights), ("unet", of_unet))
    } | {"yolo": f"random weights ({recipe.yolo_architecture})"}
    for name, path in starts.items():
        started_from[name] = f"{path.name} (SHA-256 {checksum(path.read_bytes())[:12]})"
    labels = hashlib.sha256()
    for sample in samples.train:
        for outline in filter(None, (sample.disc, sample.cup)):
            labels.update(outline.points.round(2).tobytes())
    return {
        "recipe": recipe.model_dump(),
        "started_from": started_from,
        "photographs": dict(Counter(sample.source for sample in samples.train)),
        "model_labelled": sorted({sample.source for sample in samples.train if sample.mask_doubt is not None}),
        "labels_sha256": labels.hexdigest(),
    }


def _keep_or_compare(record: dict[str, Any], path: Path) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record, indent=2), encoding="utf-8")
    changed = [key for key, value in json.loads(path.read_bytes()).items() if record[key] != value]
    if changed:
        raise FundusError(f"Cannot resume: {', '.join(changed)} changed since the run began. See {path}.")
