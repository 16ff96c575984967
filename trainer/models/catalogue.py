"""The three models behind one interface: train one into a checkpoint, and open a checkpoint."""

from pathlib import Path

import torch

from fundus_demo.release import ModelName
from trainer.data import views
from trainer.models import fitting, yolo
from trainer.models.locator import Locator
from trainer.models.network import Network
from trainer.models.unet import UNet
from trainer.recipes import Recipe
from trainer.run import Run

_OUR_NETWORKS = {
    "locator": (Locator, views.random_frame, views.plain_frame),
    "unet": (UNet, views.random_roi, views.plain_roi),
}


def open_network(name: ModelName, checkpoint: Path, recipe: Recipe) -> Network:
    if name == "yolo":
        return yolo.YoloNetwork(yolo.load_yolo(checkpoint))
    without_download = recipe.model_copy(update={"encoder_weights": ""})
    return fitting.load_weights(_OUR_NETWORKS[name][0](without_download), checkpoint)


def train_network(name: ModelName, run: Run, checkpoint: Path) -> None:
    run.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(run.recipe.seed)
    schedule = getattr(run.recipe, name)
    if name == "yolo":
        yolo.save_yolo(yolo.fit_yolo(run), schedule.size, checkpoint)
    else:
        build, random_view, plain_view = _OUR_NETWORKS[name]
        network = open_network(name, run.init, run.recipe) if run.init else build(run.recipe)
        fitting.save_weights(fitting.fit(network, run, schedule, random_view, plain_view), checkpoint)
