"""The three models behind one interface, which trains one into a checkpoint."""

import shutil
from pathlib import Path

import torch

from fundus_demo.release.config import ModelName
from trainer.augment import views
from trainer.training import fitting
from trainer.training.checkpoints import build_network, open_network, save_weights, save_yolo
from trainer.training.run import Run
from trainer.training.yolo_trainer import fit_yolo


def train_network(name: ModelName, run: Run, checkpoint: Path) -> None:
    run.folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(run.recipe.seed)
    schedule = run.recipe.schedules[name]
    if run.init and not schedule.epochs:
        shutil.copyfile(run.init, checkpoint)
    elif name == "yolo":
        save_yolo(fit_yolo(run), checkpoint)
    else:
        random_view, plain_view = views.FOR_MODEL[name, run.recipe.views]
        network = open_network(name, run.init, run.recipe) if run.init else build_network(name, run.recipe)
        save_weights(fitting.fit(network, run, schedule, random_view, plain_view), checkpoint)
