"""The three models behind one interface: train one into a checkpoint, and open a checkpoint."""

import shutil
from pathlib import Path

import torch

from fundus_demo.core.errors import FundusError
from fundus_demo.release.config import ModelName
from trainer.augment import views
from trainer.models import yolo
from trainer.models.locator import Locator
from trainer.models.network import Network
from trainer.models.unet import UNet, WideUNet
from trainer.recipes import Recipe
from trainer.training import fitting
from trainer.training.run import Run

_VIEWS = {
    ("locator", "cameras"): (views.random_frame, views.plain_frame),
    ("locator", "papers"): (views.flipped_frame, views.plain_frame),
    ("unet", "cameras"): (views.random_roi, views.plain_roi),
    ("unet", "papers"): (views.flipped_roi, views.plain_roi),
}


def _build(name: ModelName, recipe: Recipe) -> Network:
    return Locator(recipe) if name == "locator" else {"light": UNet, "wide": WideUNet}[recipe.unet_decoder](recipe)


def open_network(name: ModelName, checkpoint: Path, recipe: Recipe) -> Network:
    if name == "yolo":
        return yolo.YoloNetwork(yolo.load_yolo(checkpoint), recipe)
    without_download = recipe.model_copy(update={"encoder_weights": ""})
    try:
        return fitting.load_weights(_build(name, without_download), checkpoint)
    except RuntimeError as error:
        raise FundusError(f"{checkpoint.name} has other layers than this recipe's {name}.") from error


def train_network(name: ModelName, run: Run, checkpoint: Path) -> None:
    run.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(run.recipe.seed)
    schedule = run.recipe.schedules[name]
    if run.init and not schedule.epochs:
        shutil.copyfile(run.init, checkpoint)
    elif name == "yolo":
        yolo.save_yolo(yolo.fit_yolo(run), schedule.size, checkpoint)
    else:
        random_view, plain_view = _VIEWS[name, run.recipe.views]
        network = open_network(name, run.init, run.recipe) if run.init else _build(name, run.recipe)
        fitting.save_weights(fitting.fit(network, run, schedule, random_view, plain_view), checkpoint)
