"""Fine-tunes ultralytics' YOLOv8-seg by subclassing its trainer. The model stays stock, so `YOLO(path)` opens it."""

import time
from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
import ultralytics
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader
from torchvision.ops import box_convert
from ultralytics.models.yolo.segment import SegmentationTrainer
from ultralytics.nn.modules import Segment
from ultralytics.nn.tasks import SegmentationModel, load_checkpoint

from fundus_demo.core.errors import FundusError
from trainer.augment import loaders, views
from trainer.models.network import SegmentationNetwork, unit_range
from trainer.models.yolo_loss import build_criterion
from trainer.recipes import WARM_UP_SHARE, Recipe
from trainer.training.run import Run
from trainer.training.yolo_folder import write_yolo_folder

# Ultralytics replaces it with one that answers any unreadable file by importing a HEIC plug-in.
Image.open = ultralytics.utils.patches._image_open
# Its switch in the environment comes too late if the caller imported ultralytics first.
ultralytics.nn.tasks.SAFE_LOAD = True
# Its own refuses bfloat16 on a CPU.
ultralytics.engine.trainer.autocast = lambda enabled, device: torch.autocast(device, torch.bfloat16, bool(enabled))

CLASSES = {0: "disc", 1: "cup"}
# Anchors vote on a mask with this power of their confidence, so that near-ties do not make it jump.
VOTE_POWER = 8
BOX_EDGE_SLOPE = 4.0  # logits per cell of the mask
MIXUP_CHANCE = 0.1


class YoloNetwork(SegmentationNetwork):
    """An ROI holds one disc and one cup, so there is no suppression."""

    outputs = ("logits", "confidence")

    def __init__(self, model: SegmentationModel, recipe: Recipe) -> None:
        super().__init__()
        self.model = model
        # The stock mask loss trains nothing outside the box.
        self.cut_to_box = recipe.views == "papers"

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        (decoded, _), raw = self.model(unit_range(pixels))
        confidence = raw["scores"].sigmoid()
        votes = (VOTE_POWER * (confidence + 1e-6).log()).softmax(-1)
        coefficients = votes @ raw["mask_coefficient"].transpose(1, 2)
        logits = (coefficients @ raw["proto"].flatten(2)).reshape(-1, len(CLASSES), *raw["proto"].shape[2:])
        if self.cut_to_box:
            side = logits.shape[-1]
            centre, sides = (votes @ decoded[:, :4].transpose(1, 2) * side / pixels.shape[1]).chunk(2, -1)
            places = torch.arange(side, device=pixels.device) + 0.5
            x, y = (sides[..., None] / 2 - (places - centre[..., None]).abs()).unbind(2)
            logits = torch.minimum(logits, BOX_EDGE_SLOPE * torch.minimum(x[..., None, :], y[..., None]))
        return logits, confidence.amax(-1)


class FocalEIoUTrainer(SegmentationTrainer):
    """Ultralytics' loop, mosaic, mixup and letterbox, with the recipe's criterion and our validation."""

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
                "close_mosaic": schedule.epochs // 5 if run.recipe.views == "papers" else 0,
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
    """Our views take the place of ultralytics' folder and augmentation."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.loader, self.numbers = loaders.training_loader(
            loaders.RandomViews(run.samples.train, views.random_roi, run.recipe, run.recipe.yolo), run.workers
        )
        self.add_callback("on_train_epoch_start", lambda _: setattr(self.numbers, "epoch", self.epoch))

    def pictures(self) -> str:
        return ""

    def get_dataloader(self, *_: Any, **__: Any) -> DataLoader[loaders.Tensors]:
        return self.loader

    def preprocess_batch(self, batch: loaders.Tensors) -> loaders.Tensors:
        view, kind = batch["present"].nonzero(as_tuple=True)
        boxes = box_convert(batch["boxes_xyxy"][view, kind].clamp(0, 1), "xyxy", "cxcywh")
        batch = loaders.to_device({**batch, "batch_idx": view, "cls": kind, "bboxes": boxes}, self.device)
        return {**batch, "img": unit_range(batch["pixels"])}


def last_checkpoint(run: Run) -> Path:
    return run.folder / "weights" / "last.pt"


def fit_yolo(run: Run) -> SegmentationModel:
    """Train to the end of the schedule, from the run's last checkpoint if it has one."""
    last = last_checkpoint(run)
    if not last.exists() or load_checkpoint(last)[1]["epoch"] + 1 < run.recipe.yolo.epochs:
        (FocalEIoUTrainer if run.recipe.views == "papers" else CameraViewsTrainer)(run).train()
    return load_yolo(last)


def load_yolo(path: Path) -> SegmentationModel:
    try:
        model = load_checkpoint(path)[0]
    except Exception as error:  # a pickle can fail in any way
        raise FundusError(f"Cannot load {path.name} safely as a YOLOv8-seg checkpoint: {error}") from error
    if not isinstance(model, SegmentationModel) or type(model.model[-1]) is not Segment:
        raise FundusError(f"{path.name} is not a YOLOv8-seg checkpoint.")
    return model


def save_yolo(trained: SegmentationModel, size: int, path: Path) -> None:
    """Weights alone, in a new model: ultralytics' own checkpoints hold local paths and the git origin."""
    architecture = {key: value for key, value in deepcopy(trained.yaml).items() if key != "yaml_file"}
    model = SegmentationModel(architecture, verbose=False)
    # The layers themselves, because a head fine-tuned from COCO is wider than its architecture file says.
    model.model = deepcopy(trained.model)
    model.names = CLASSES
    arguments = {"task": "segment", "imgsz": size}
    torch.save({"model": model.half(), "train_args": arguments, "version": ultralytics.__version__}, path)
