"""What the three networks have in common."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from fundus_demo.measures.diameters import pixel_vcdr
from trainer.augment.loaders import Tensors
from trainer.models import losses
from trainer.models.encoders import Encoder


class Network(nn.Module):
    """Takes standardised uint8 pixels as (batch, height, width, 3), and gives what its ONNX file gives."""

    outputs: ClassVar[tuple[str, ...]]
    encoder: Encoder
    # Patterns for the layers that stay in floating point in an integer model, as rounding them makes readings noisy.
    never_rounded: tuple[str, ...] = ()

    def loss(self, batch: Tensors) -> Tensor:
        raise NotImplementedError

    def scores(self, batch: Tensors) -> dict[str, Tensor]:
        """Validation figures for each view, NaN where it has no label."""
        raise NotImplementedError


class SegmentationNetwork(Network):
    """Its first output holds logits for the disc and the cup."""

    outputs: ClassVar[tuple[str, ...]] = ("logits",)

    def loss(self, batch: Tensors) -> Tensor:
        return losses.outline_loss(self(batch["pixels"])[0], batch["regions"], batch["labelled"] * batch["weights"])

    def scores(self, batch: Tensors) -> dict[str, Tensor]:
        true = batch["regions"].float()
        predicted = (losses.enlarge(self(batch["pixels"])[0], true) > 0).float()
        shared, found, wanted = (region.sum((-2, -1)) for region in (predicted * true, predicted, true))
        figures = {
            "dice": losses.dice(predicted, true),
            "precision": shared / found.clamp(min=1),
            "recall": shared / wanted.clamp(min=1),
        }
        present = batch["present"]
        scores = {
            f"{part}_{name}": values[:, place].where(present[:, place], torch.nan)
            for place, part in enumerate(("disc", "cup"))
            for name, values in figures.items()
        }
        error = (_vcdrs(predicted) - _vcdrs(true)).abs().to(true.device)
        return scores | {"vcdr_error": error.where(present[:, 1], torch.nan)}


def _vcdrs(batch: Tensor) -> Tensor:
    return torch.tensor([pixel_vcdr(disc, cup & disc) or 0.0 for disc, cup in batch.bool().cpu().numpy()])


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def separable(width: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(convolution(width, width, kernel, groups=width), convolution(width, width, 1))
