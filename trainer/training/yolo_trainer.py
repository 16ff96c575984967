"""Fine-tunes YOLOv8-seg by subclassing ultralytics' trainer."""

import time
from pathlib import Path
from typing import Any

import torch
from torch.utils.data import DataLoader
from torchvision.ops import box_convert
from ultralytics.models.yolo.segment import SegmentationTrainer
from ultralytics.nn.tasks import SegmentationModel, load_checkpoint

from trainer.augment import loaders, views
from trainer.data.features import CHANNELS
from trainer.models.encoders import unit_range
from trainer.models.yolo import CLASSES, YoloNetwork
from trainer.models.yolo_loss import build_criterion
from trainer.recipes import WARM_UP_SHARE
from trainer.training.checkpoints import load_yolo
from trainer.training.run import Run
from trainer.training.yolo_folder import write_yolo_folder

MIXUP_CHANCE = 0.1


class FocalEIoUTrainer(SegmentationTrainer):
    """Ultralytics' loop, mosaic, mixup and letterbox, with the recipe's criterion and our validation."""

    share_without_mosaic = 0.2

    def __init__(self, run: Run) -> None:
        self.run = run
        schedule = run.recipe.yolo
        last = last_checkpoint(run)
        threads = torch.get_num_threads()
        super().__init__(
            overrides={
                "model": str(run.init or run.recipe.yolo_architecture),
                "resume": str(last) if last.exists() else False,
                "save_dir": str(run.folder),
                "device": str(run.device),
                "seed": run.recipe.seed,
                "imgsz": schedule.size,
                "epochs": schedule.epochs,
                "batch": schedule.batch,
                "nbs": schedule.batch,
                "optimizer": "AdamW",
                "lr0": schedule.learning_rate,
                "weight_decay": schedule.weight_decay,
                "momentum": 0.9,
                "cos_lr": True,
                "lrf": 0.01 if schedule.cosine_decay else 1.0,
                "mixup": MIXUP_CHANCE,
                "overlap_mask": False,  # or the disc is taught as a ring
                "workers": run.workers,
                "warmup_epochs": WARM_UP_SHARE * schedule.epochs,
                "warmup_bias_lr": 0.0,
                # Plain `amp=True` downloads a model to check itself against.
                "amp": "bf16" if run.mixed_precision else False,
                "deterministic": False,
                "close_mosaic": int(schedule.epochs * self.share_without_mosaic),
                "freeze": schedule.frozen_blocks,
                "patience": 0,
                "plots": False,
            }
        )
        torch.set_num_threads(threads)  # ultralytics leaves a core idle
        self.validation = loaders.validation_batches(run.samples.validation, views.plain_roi, schedule.size, run.recipe)
        self.add_callback("on_train_epoch_start", lambda _: setattr(self, "began", time.perf_counter()))

    def pictures(self) -> str:
        return str(write_yolo_folder(self.run.samples.train, self.run.recipe, self.run.folder / "data"))

    def get_dataset(self) -> dict[str, Any]:
        # Ultralytics asks for validation pictures too, but `validate` below does not use them.
        pictures = self.pictures()
        return {"train": pictures, "val": pictures, "names": CLASSES, "nc": len(CLASSES), "channels": 3}

    def build_optimizer(self, *arguments: Any, **options: Any) -> torch.optim.Optimizer:
        optimizer = super().build_optimizer(*arguments, **options)
        for group in optimizer.param_groups:
            group["fused"] = True  # ultralytics fuses the update on CUDA alone
        return optimizer

    def set_model_attributes(self) -> None:
        super().set_model_attributes()
        self.model.to(memory_format=torch.channels_last)  # a tenth faster on a CPU too
        self.model.criterion = build_criterion(self.model, self.run.recipe)

    def validate(self) -> tuple[dict[str, float], float]:
        network, loss = YoloNetwork(self.ema.ema, self.run.recipe), float(sum(self.tloss.values()))
        self.run.report(network, self.validation, self.epoch, loss, len(self.train_loader.dataset), self.began)
        return {}, 0.0

    def final_eval(self) -> None:
        """The last averaged weights are kept, not the epoch with the best mAP."""


class CameraViewsTrainer(FocalEIoUTrainer):
    """Our views take the place of ultralytics' folder and augmentation, and our schedule that of its own.

    Its own is made for hundreds of epochs: the rate falls only between them, and a short run is hardly averaged.
    """

    share_without_mosaic = 0.0  # there is no mosaic to close

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.loader, self.numbers = loaders.training_loader(
            loaders.RandomViews(run.samples.train, views.random_roi, run.recipe, run.recipe.yolo), run.workers
        )
        self.add_callback("on_train_epoch_start", lambda _: self._begin_epoch())

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> SegmentationModel:
        model = super().get_model(cfg, weights, verbose)
        if self.run.recipe.teacher.epochs and self.run.recipe.feature_loss:
            # Beside the stock layers, so that it is trained and resumed, but never released.
            neck = sum(branch[0].conv.in_channels for branch in model.model[-1].cv2)
            model.to_teacher = getattr(weights, "to_teacher", torch.nn.Conv2d(neck, CHANNELS, 1)).requires_grad_()
        return model

    def _begin_epoch(self) -> None:
        self.numbers.epoch, self.step = self.epoch, self.epoch * len(self.loader)
        self.ema.decay = lambda updates: min(1 - 1 / updates, self.run.recipe.yolo.average_decay)

    def pictures(self) -> str:
        return ""

    def get_dataloader(self, *_: Any, **__: Any) -> DataLoader[loaders.Tensors]:
        return self.loader

    def preprocess_batch(self, batch: loaders.Tensors) -> loaders.Tensors:
        for group in self.optimizer.param_groups:
            group["lr"] = group["initial_lr"] * self.run.recipe.yolo.rate_share(self.step)
        self.step += 1
        self._model_train()
        if (every := self.run.recipe.wide_views_every) and not self.step % every:
            batch = loaders.wide_batch(self.run.samples.train, self.run.recipe, self.step)
            # So few views, and so unlike the rest, must not set the statistics that inference uses.
            for layer in self.model.modules():
                if isinstance(layer, torch.nn.BatchNorm2d):
                    layer.eval()
        view, kind = batch["present"].nonzero(as_tuple=True)
        boxes = box_convert(batch["boxes_xyxy"][view, kind].clamp(0, 1), "xyxy", "cxcywh")
        stock = {"batch_idx": view, "cls": kind, "bboxes": boxes, "masks": batch["regions"][view, kind].float()}
        batch = loaders.to_device(batch | stock, self.device)
        return {**batch, "img": unit_range(batch["pixels"])}


def last_checkpoint(run: Run) -> Path:
    return run.folder / "weights" / "last.pt"


def fit_yolo(run: Run) -> SegmentationModel:
    """Train to the end of the schedule, from the run's last checkpoint if it has one."""
    last = last_checkpoint(run)
    if not last.exists() or load_checkpoint(last)[1]["epoch"] + 1 < run.recipe.yolo.epochs:
        {"papers": FocalEIoUTrainer, "cameras": CameraViewsTrainer}[run.recipe.views](run).train()
    return load_yolo(last)
