"""A whole training run: data, three models, and the release."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from fundus_demo import Analyzer
from fundus_demo.errors import FundusError
from fundus_demo.release import CHECKPOINTS, GRAPHS, Config, ModelName, Release, checksum
from fundus_demo.sources import open_release
from trainer.card import score_tables, trained_on
from trainer.data.samples import Samples, load_samples
from trainer.data.sources import load_sources
from trainer.export import export_onnx
from trainer.metrics import held_out, score_split
from trainer.models.catalogue import open_network, train_network
from trainer.models.yolo import load_yolo
from trainer.recipes import Recipe
from trainer.recording import record_scores
from trainer.run import Run

RUN_FOLDER = "run"


def train(
    sources: list[str],
    out: Path,
    recipe: Recipe,
    *,
    init: str | None = None,
    credits: Sequence[str] = (),
    resume: bool = False,
    only: ModelName | None = None,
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
    starts, earlier = _starting_point(init)
    splits = load_sources(sources)
    samples = load_samples(splits, recipe)
    record = {**_record(samples, recipe, starts), "inherited_sources": trained_on(earlier) if earlier else []}
    _keep_or_compare(record, work / "settings.json")
    record["credits"] = list(dict.fromkeys([*credits, *(earlier.training.get("credits", []) if earlier else [])]))

    for name in [only] if only else CHECKPOINTS:
        if not (out / CHECKPOINTS[name]).exists():
            finished = work / CHECKPOINTS[name]
            train_network(name, Run(samples, recipe, work / name, starts.get(name), chosen, workers), finished)
            finished.replace(out / CHECKPOINTS[name])
    if not only:
        release = export_release(out, recipe, record)
        analyzer = Analyzer(release, threads=1)
        unseen = filter(None, (held_out(split, release) for split in splits if split.name == "validation"))
        scores = {str(split): score_split(analyzer, split) for split in unseen}
        record_scores(release, scores)
        print(score_tables(scores) if scores else "There is no validation split, so the release is not scored.")
        print(f"Wrote the release. Use it with: fundus-demo analyze PHOTO --model {out}")


def export_release(out: Path, recipe: Recipe, record: dict[str, Any]) -> Release:
    """Add an ONNX file for each checkpoint in `out`."""
    sizes = {name: getattr(recipe, name).size for name in CHECKPOINTS}
    sha256: dict[str, str] = {}
    for name, checkpoint in CHECKPOINTS.items():
        export_onnx(open_network(name, out / checkpoint, recipe), sizes[name], out / GRAPHS[name])
        sha256 |= {file: checksum((out / file).read_bytes()) for file in (GRAPHS[name], checkpoint)}
    return Release(out, Config(input_sizes=sizes, roi_diameters=recipe.roi_diameters, sha256=sha256, training=record))


def _choose_device(name: str | None) -> torch.device:
    available = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    wanted = "cuda:0" if name == "cuda" or (name is None and len(available) > 1) else name or "cpu"
    if wanted not in available:
        raise FundusError(f"There is no device {name}; this machine has {', '.join(available)}.")
    return torch.device(wanted)


def _starting_point(init: str | None) -> tuple[dict[ModelName, Path], Config | None]:
    """The checkpoints to start from, and their release's config if they have one."""
    if init is None:
        return {}, None
    if init.endswith(".pt"):
        # Ultralytics fetches its own checkpoints, such as yolov8n-seg.pt, by name.
        return {"yolo": Path(load_yolo(Path(init)).pt_path)}, None
    release = open_release(init, checkpoints=True).verify(checkpoints=True)
    return {name: release.folder / file for name, file in CHECKPOINTS.items()}, release.config


def _record(samples: Samples, recipe: Recipe, starts: dict[ModelName, Path]) -> dict[str, Any]:
    """How the release is made, without any local path."""
    recipe = recipe.model_copy(update={"yolo_architecture": Path(recipe.yolo_architecture).name})
    encoder = f"timm/{recipe.encoder_weights} (ImageNet)" if recipe.encoder_weights else "random weights"
    started_from = {"locator": encoder, "unet": encoder, "yolo": f"random weights ({recipe.yolo_architecture})"}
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
        "labels_sha256": labels.hexdigest(),
    }


def _keep_or_compare(record: dict[str, Any], path: Path) -> None:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record, indent=2), encoding="utf-8")
    changed = [key for key, value in json.loads(path.read_bytes()).items() if record[key] != value]
    if changed:
        raise FundusError(f"Cannot resume: {', '.join(changed)} changed since the run began. See {path}.")
