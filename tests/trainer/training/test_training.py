"""Trains all three models for a few steps, from the bundled release."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from huggingface_hub import ModelCard
from safetensors.torch import load_file

from fundus_demo import Analyzer
from fundus_demo.core.geometry import Box, Outline, frame_of
from fundus_demo.core.masks import disc_and_cup, paint
from fundus_demo.models import roi
from fundus_demo.models.segmenter import segment
from fundus_demo.models.session import Session
from fundus_demo.release.config import BUNDLED, USUAL_FILES, Release
from trainer import push, train
from trainer.augment.loaders import RandomViews
from trainer.data.sources import load_splits
from trainer.evaluation.metrics import overlaps
from trainer.models import losses
from trainer.recipes import RECIPES, Recipe
from trainer.release.export import export_onnx
from trainer.training.checkpoints import open_network

VIEWS_PER_EPOCH = RECIPES["smoke"].yolo.steps_per_epoch * RECIPES["smoke"].yolo.batch


@pytest.fixture(scope="module")
def dataset(tmp_path_factory, make_dataset):
    return make_dataset(tmp_path_factory.mktemp("data") / "clinic", train=4, validation=2)


@pytest.fixture(scope="module")
def run(dataset):
    def run(out, *options):
        train.main(["--data", str(dataset), "--out", str(out), "--recipe", "smoke", "--device", "cpu", *options])

    return run


@pytest.fixture(scope="module")
def release(tmp_path_factory, run):
    out = tmp_path_factory.mktemp("trained") / "release"
    run(out, "--init", "bundled", "--credit", "Our clinic <2027>, CC BY")
    return out


def interrupt_second_epoch(patch):
    view = RandomViews.__getitem__

    def until_interrupted(self, number):
        if number >= VIEWS_PER_EPOCH:
            raise KeyboardInterrupt
        return view(self, number)

    patch.setattr(RandomViews, "__getitem__", until_interrupted)


def test_the_release_that_comes_out_analyses_a_photograph(release, example, reading):
    analysis = Analyzer.from_pretrained(release).analyze(example)
    for name, model in analysis.segmentations.items():
        assert model.vcdr == pytest.approx(reading.segmentations[name].vcdr, abs=0.1)
        assert model.vcdr != reading.segmentations[name].vcdr, "training changed the weights"
    assert analysis.detection.box != reading.detection.box


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_training_on_cuda(run, tmp_path, example, reading):
    run(tmp_path, "--init", "bundled", "--device", "cuda")
    assert Analyzer.from_pretrained(tmp_path).analyze(example).vcdr == pytest.approx(reading.vcdr, abs=0.1)


def test_its_card_holds_its_own_data_and_scores(release):
    card = (release / "README.md").read_text()
    dice = json.loads((release / "metrics.json").read_text())["clinic/validation"]["models"]["unet"]["disc_dice"]
    assert f"| clinic/validation, 470 px | U-Net | {dice:.3f} |" in card
    assert "from clinic (4)." in card
    assert "refuge/test" not in card
    assert "recalibrated on 1 validation readings" in (release / "scores.md").read_text()
    assert r"- Our clinic \<2027\>, CC BY" in card
    assert {result.dataset_type for result in ModelCard(card).data.eval_results} == {"clinic"}
    assert "For academic research only" in card, "the terms of the weights that it started from still hold"


@pytest.mark.parametrize("which", ["bundled", "trained"])
def test_a_release_passes_its_checksums_and_holds_no_local_path(release, root, tmp_path_factory, which):
    opened = Release.open(release if which == "trained" else BUNDLED)
    assert {*opened.config.sha256, "config.json"} == {path.name for path in opened.folder.iterdir() if path.is_file()}
    for data in (*map(opened.read, opened.config.sha256), (opened.folder / "config.json").read_bytes()):
        for path in (root, sys.prefix, tmp_path_factory.getbasetemp(), Path.home()):
            assert f"{path}/".encode() not in data


@pytest.mark.parametrize("name", USUAL_FILES)
@pytest.mark.parametrize("which", ["bundled", "trained"])
def test_onnx_agrees_with_torch(release, pixels, reading, which, name):
    opened = Release.open(release if which == "trained" else BUNDLED)
    recipe = Recipe.model_validate(opened.config.training["recipe"])
    size = opened.config.input_sizes[name]
    view = roi.standardise(roi.crop(pixels, reading.roi, size, size))[None]
    network = open_network(name, opened.folder / USUAL_FILES[name].checkpoint, recipe).eval().requires_grad_(False)
    session = onnxruntime.InferenceSession(opened.read(f"{name}.onnx"), providers=["CPUExecutionProvider"])
    whole = roi.standardise(roi.crop(pixels, frame_of(pixels), size, size))[None]
    for number, output in enumerate(network.outputs):
        seen = whole if output == "fovea_xy" else view  # the ROI shows no fovea, so its point is arbitrary there
        found, wanted = session.run([output], {"pixels": seen})[0], network(torch.from_numpy(seen))[number]
        # The ONNX file rounds its kernels: to half precision, or in the bundled release to 7 bits.
        errors = np.abs(found - wanted.numpy()) / max(wanted.abs().max().item(), 1)
        limit = 0.005 if output == "fovea_xy" else 0.02 if found.size > 2 else 0.06
        assert errors.mean() < limit if recipe.int8 else errors.max() < 0.01


def test_stock_ultralytics_opens_and_runs_the_checkpoints(release, pixels, reading, tmp_path):
    np.savez(tmp_path / "eye.npz", whole=pixels[..., ::-1], roi=roi.crop(pixels, reading.roi, 320, 320)[..., ::-1])
    program = """
import sys, numpy
sys.modules["trainer"] = sys.modules["fundus_demo"] = None
from ultralytics import YOLO
for path in sys.argv[1:]:
    for name, options in (("whole", {}), ("roi", {"imgsz": 160})):
        result = YOLO(path)(numpy.load("eye.npz")[name], verbose=False, **options)[0]
        assert {result.names[int(kind)] for kind in result.boxes.cls} == {"disc", "cup"}
        assert len(result.masks) == len(result.boxes)
"""
    command = [sys.executable, "-c", program, release / "yolo.pt", BUNDLED / "yolo.pt"]
    assert subprocess.run(command, cwd=tmp_path, env={**os.environ, "ULTRALYTICS_SAFE_LOAD": "0"}).returncode == 0


def test_yolo_learns_from_focal_eiou_before_and_after_a_resume(run, tmp_path, monkeypatch):
    gradients, focal_eiou = [], losses.focal_eiou

    def spy(predicted, true, gamma):
        assert gamma == 0.5
        loss = focal_eiou(predicted, true, gamma)
        loss.register_hook(lambda gradient: gradients.append(gradient.sum().item()))
        return loss

    monkeypatch.setattr(losses, "focal_eiou", spy)
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        interrupt_second_epoch(patch)
        run(tmp_path, "--only", "yolo")
    assert len(gradients) == 2
    run(tmp_path, "--only", "yolo", "--resume")
    assert len(gradients) == 4, "only the second epoch ran"
    assert min(gradients) > 0
    assert (tmp_path / "yolo.pt").exists()


def test_yolos_rate_falls_and_its_weights_are_averaged_even_in_one_short_epoch(run, tmp_path, monkeypatch):
    from trainer.training.yolo_trainer import CameraViewsTrainer

    rates, decays, step = [], [], CameraViewsTrainer.optimizer_step

    def spy(self):
        step(self)
        rates.append({group["lr"] for group in self.optimizer.param_groups})
        decays.append(self.ema.decay(self.ema.updates))

    monkeypatch.setattr(CameraViewsTrainer, "optimizer_step", spy)
    run(tmp_path, "--only", "yolo", "--set", "yolo.epochs=1", "yolo.steps_per_epoch=20", "yolo.size=64")
    assert [*rates[0], *rates[10], *rates[19]] == pytest.approx([1e-5, 5e-6, 0], abs=1e-7)
    assert (decays[0], decays[-1]) == (0, 0.5)


@pytest.mark.parametrize("name", ["unet", "locator"])
def test_a_resumed_run_ends_with_the_same_weights(run, tmp_path, monkeypatch, name):
    run(tmp_path / "whole", "--only", name)
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        interrupt_second_epoch(patch)
        run(tmp_path / "resumed", "--only", name)
    run(tmp_path / "resumed", "--only", name, "--resume")
    whole, resumed = (load_file(tmp_path / folder / USUAL_FILES[name].checkpoint) for folder in ("whole", "resumed"))
    assert all(whole[key].equal(resumed[key]) for key in whole)
    assert len((tmp_path / "resumed/run" / name / "log.jsonl").read_text().splitlines()) == 2


def test_init_takes_a_checkpoint_with_other_classes(run, tmp_path):
    from ultralytics.nn.tasks import SegmentationModel

    coco_shaped = SegmentationModel("yolov8n-seg.yaml", verbose=False)
    torch.save({"model": coco_shaped, "train_args": {}}, tmp_path / "other.pt")
    run(tmp_path / "out", "--only", "yolo", "--init", str(tmp_path / "other.pt"), "--set", "seed=7")
    trained = open_network("yolo", tmp_path / "out/yolo.pt", RECIPES["smoke"]).model
    assert trained.names == {0: "disc", 1: "cup"}
    assert torch.allclose(trained.model[1].conv.weight, coco_shaped.model[1].conv.weight, atol=1e-3)


def test_a_checkpoint_cannot_run_code(run, tmp_path):
    class Marker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": Marker()}, tmp_path / "bad.pt")
    with pytest.raises(SystemExit, match=r"Cannot load bad\.pt safely"):
        run(tmp_path / "out", "--init", str(tmp_path / "bad.pt"))
    assert not (tmp_path / "ran").exists()


def test_a_failed_push_leaves_the_release_and_says_how_to_go_on(run, release, hub, monkeypatch, capsys):
    options = "--init", "bundled", "--resume", "--credit", "Our clinic <2027>, CC BY", "--push", "ada/clinic"
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(SystemExit, match=f"not logged in.*python -m trainer.push ada/clinic --release {release}$"):
        run(release, *options)
    assert "not logged in" in capsys.readouterr().err, "said before training too"
    monkeypatch.setenv("HF_TOKEN", hub.token)
    run(release, *options)
    assert hub.head("ada/clinic")["yolo.onnx"] == (release / "yolo.onnx").read_bytes()
    assert not [name for name in hub.head("ada/clinic") if "/" in name], "run/ stays at home"


def test_init_takes_a_hub_id(run, hub, tmp_path):
    push.main(["ada/start"])
    run(tmp_path, "--only", "unet", "--init", "ada/start")
    started_from = json.loads((tmp_path / "run/settings.json").read_text())["started_from"]
    assert Release.open().config.sha256["unet.safetensors"][:12] in started_from["unet"]


def test_a_folder_in_use_is_not_overwritten(run, release, dataset):
    with pytest.raises(SystemExit, match="add --resume"):
        run(release, "--init", "bundled")
    with pytest.raises(SystemExit, match="recipe changed"):
        run(release, "--init", "bundled", "--resume", "--set", "seed=1")
    with pytest.raises(SystemExit, match="not empty"):
        run(dataset, "--resume")


@pytest.mark.parametrize(("name", "checkpoint"), [("unet", "unet.safetensors"), ("yolo", "yolo.pt")])
def test_integers_neither_shift_the_readings_nor_scatter_them(pixels, reading, tmp_path, name, checkpoint):
    rng = np.random.default_rng(0)
    boxes = [Box(*(reading.roi + rng.normal(0, 12, 4))) for _ in range(24)]
    views = [roi.View(pixels, box) for box in boxes]
    vcdrs = []
    for typical in ([], [view.seen(160)[0] for view in views[:12]]):
        export_onnx(open_network(name, BUNDLED / checkpoint, RECIPES["default"]), 160, tmp_path / "u", typical)
        session = Session((tmp_path / "u").read_bytes(), 160, threads=1)
        vcdrs.append([segment(session, view).vcdr for view in views[12:]])
    assert b"DequantizeLinear" in (tmp_path / "u").read_bytes()
    assert np.mean(vcdrs[1]) == pytest.approx(np.mean(vcdrs[0]), abs=0.005)
    assert np.std(np.subtract(*vcdrs)) < 0.003


@pytest.mark.parametrize("source", ["refuge", "origa", "drishti"])
def test_stock_ultralytics_outlines_whole_photographs_with_no_arguments(data, source):
    from ultralytics import YOLO

    model, split, scores = YOLO(BUNDLED / "yolo.pt"), load_splits(str(data / source))["validation"], []
    for labelled in (split[number] for number in range(len(split) - 20, len(split))):
        result = model(labelled.pixels[..., ::-1], verbose=False)[0]
        likeliest = dict(reversed(list(zip(result.boxes.cls.tolist(), result.masks.xy, strict=True))))
        found = paint(
            *(Outline(likeliest[kind]) if kind in likeliest else None for kind in (0, 1)), *labelled.mask.shape
        )
        scores.append(
            [overlaps(*pair)["dice"] for pair in zip(*map(disc_and_cup, (found, labelled.mask)), strict=True)]
        )
    assert (np.mean(scores, axis=0) >= [0.93, 0.82]).all()
