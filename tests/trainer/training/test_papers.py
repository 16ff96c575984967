"""The papers' recipes, for a step or two at a small size."""

import json

import numpy as np
import pytest
from PIL import Image

from fundus_demo import Analyzer
from fundus_demo.core.geometry import frame_of
from fundus_demo.models import roi
from fundus_demo.release.config import Release
from trainer import evaluate, train
from trainer.models import losses
from trainer.recipes import RECIPES

TINY_YOLO = ["yolo.size=96", "yolo.epochs=2", "unet.size=64", "unet.epochs=1", "encoder_weights="]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory, make_dataset):
    return make_dataset(tmp_path_factory.mktemp("data") / "clinic", train=5, validation=2)


def run(dataset, out, recipe, *options):
    train.main(["--data", str(dataset), "--out", str(out), "--recipe", recipe, "--device", "cpu", "--set", *options])


def test_the_recipes_hold_the_papers_settings():
    first, second = RECIPES["paper-yolo"].for_photographs(400 + 200), RECIPES["paper-unet"]
    assert (first.window, first.polygon_pixels, first.box_loss) == ("fixed", 15, "focal-eiou")
    assert (first.yolo.epochs, first.yolo.batch, first.yolo.steps_per_epoch) == (50, 16, 38)
    assert (second.locator.size, second.unet.size, second.unet.epochs, second.unet.batch) == (640, 128, 100, 16)
    assert second.unet.learning_rate == 1e-5


@pytest.mark.parametrize("box_loss", ["focal-eiou", "ciou"])
def test_paper_yolo_trains_with_mosaic_and_its_box_loss(dataset, tmp_path, monkeypatch, box_loss):
    calls, focal_eiou = [], losses.focal_eiou
    monkeypatch.setattr(losses, "focal_eiou", lambda *arguments: calls.append(1) or focal_eiou(*arguments))
    run(dataset, tmp_path, "paper-yolo", *TINY_YOLO, f"box_loss={box_loss}", "--only", "yolo")
    assert bool(calls) == (box_loss == "focal-eiou")
    folder = tmp_path / "run/yolo"
    assert {"mosaic: 1.0", "mixup: 0.1"} <= set((folder / "args.yaml").read_text().splitlines())
    assert Image.open(folder / "data/images/0.png").size == (96, 77), "the fixed window, for ultralytics to letterbox"
    disc = np.array((folder / "data/labels/0.txt").read_text().splitlines()[0].split()[1:], float).reshape(-1, 2)
    assert np.hypot(*np.diff(disc * [235, 188], axis=0).T) == pytest.approx(15, abs=1.5)
    assert np.asarray(Image.open(folder / "curves.png")).std() > 10
    assert "cup_recall" in (folder / "log.jsonl").read_text()


def test_a_fixed_window_release_looks_only_there(dataset, tmp_path, small):
    run(dataset, tmp_path, "paper-yolo", *TINY_YOLO, "yolo.epochs=0", "unet.epochs=0", "unet.size=160", "yolo.size=160")
    analyzer = Analyzer.from_pretrained(tmp_path)
    assert analyzer.release.config.window == "fixed"
    assert analyzer.release.read("locator.safetensors") == Release.open().read("locator.safetensors")
    assert analyzer.analyze(small).roi == roi.fixed_window(frame_of(small))
    assert "fixed window" in analyzer.analyze(small[:, ::-1]).reason
    assert "The mask loss is the stock one" in (tmp_path / "scores.md").read_text()


def test_paper_unet_is_scored_on_the_disc_alone(dataset, tmp_path):
    small = ["locator.size=96", "locator.epochs=1", "unet.size=64", "unet.epochs=1", "encoder_weights="]
    run(dataset, tmp_path / "model", "paper-unet", *small, "unet.batch=2", "locator.batch=2")
    options = ["--model", str(tmp_path / "model"), "--out", str(tmp_path / "scores"), "--split", "validation"]
    evaluate.main(["--data", str(dataset), *options])
    models = json.loads((tmp_path / "scores/scores.json").read_text())["models"]
    assert list(models) == ["unet"]
    assert set(models["unet"]) == {"box_f1", *(f"disc_{n}" for n in ("dice", "iou", "precision", "recall", "f_score"))}
