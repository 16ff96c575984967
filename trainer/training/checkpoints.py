"""Each network's weights, to and from the file that a release holds."""

from copy import deepcopy
from pathlib import Path

import torch
import ultralytics
from safetensors.torch import load_file, save
from ultralytics.nn.modules import Segment
from ultralytics.nn.tasks import SegmentationModel, load_checkpoint

from fundus_demo.core.errors import FundusError
from fundus_demo.release.config import ModelName
from trainer.models.locator import Locator
from trainer.models.network import Network
from trainer.models.unet import UNet, WideUNet
from trainer.models.yolo import CLASSES, YoloNetwork
from trainer.recipes import EncoderName, Recipe
from trainer.training import ultralytics_patches  # noqa: F401

# At this size a whole photograph's disc is about as large as in YOLOv8's views. At 640, a narrow field's can be missed.
STOCK_SIZE = 512
# We give no diagnosis, so this layer ends with the training run.
NEVER_SAVED = "glaucoma."
# Older locators have no such layers.
MAY_BE_MISSING = (NEVER_SAVED, "turns.", "fovea.")


def build_network(name: ModelName, recipe: Recipe) -> Network:
    return Locator(recipe) if name == "locator" else {"light": UNet, "wide": WideUNet}[recipe.unet_decoder](recipe)


def encoder_of(checkpoint: Path) -> EncoderName:
    return "mobilenetv2" if "encoder.body.conv_stem.weight" in load_file(checkpoint) else "convnext"


def open_network(name: ModelName, checkpoint: Path, recipe: Recipe) -> Network:
    if name == "yolo":
        return YoloNetwork(load_yolo(checkpoint), recipe)
    network = build_network(
        name, recipe.model_copy(update={"encoder_weights": "", "unet_encoder": encoder_of(checkpoint)})
    )
    fresh = {key: weights for key, weights in network.state_dict().items() if key.startswith(MAY_BE_MISSING)}
    try:
        network.load_state_dict(fresh | load_file(checkpoint))
    except RuntimeError as error:
        raise FundusError(f"{checkpoint.name} has other layers than this recipe's {name}.") from error
    return network


def save_weights(network: Network, path: Path) -> None:
    weights = ((name, w) for name, w in network.state_dict().items() if not name.startswith(NEVER_SAVED))
    path.write_bytes(save({name: (w.half() if w.is_floating_point() else w).cpu().contiguous() for name, w in weights}))


def load_yolo(path: Path) -> SegmentationModel:
    try:
        model = load_checkpoint(path)[0]
    except Exception as error:  # a pickle can fail in any way
        raise FundusError(f"Cannot load {path.name} safely as a YOLOv8-seg checkpoint: {error}") from error
    if not isinstance(model, SegmentationModel) or type(model.model[-1]) is not Segment:
        raise FundusError(f"{path.name} is not a YOLOv8-seg checkpoint.")
    return model


def save_yolo(trained: SegmentationModel, path: Path) -> None:
    """Weights alone, in a new model: ultralytics' own checkpoints hold local paths and the git origin."""
    architecture = {key: value for key, value in deepcopy(trained.yaml).items() if key != "yaml_file"}
    model = SegmentationModel(architecture, verbose=False)
    # The layers themselves, because a head fine-tuned from COCO is wider than its architecture file says.
    model.model = deepcopy(trained.model)
    model.names = CLASSES
    arguments = {"task": "segment", "imgsz": STOCK_SIZE}
    torch.save({"model": model.half(), "train_args": arguments, "version": ultralytics.__version__}, path)
