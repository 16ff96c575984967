"""What the three networks have in common."""

from typing import ClassVar

import timm
import torch
from torch import Tensor, nn

from fundus_demo.measures.diameters import pixel_vcdr
from trainer.augment.loaders import Tensors
from trainer.models import losses


class Network(nn.Module):
    """Takes standardised uint8 pixels as (batch, height, width, 3), and gives what its ONNX file gives."""

    outputs: ClassVar[tuple[str, ...]]
    encoder: "MobileNetV2"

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


def unit_range(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float() / 255


class SingleOnCpuConv2d(nn.Conv2d):
    """A CPU has no fast bfloat16 gradient for a strided depthwise convolution."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class MobileNetV2(nn.Module):
    """Features at strides 2 to 32."""

    channels = (16, 24, 32, 96, 320)

    def __init__(self, weights: str) -> None:
        super().__init__()
        self.body = timm.create_model(weights or "mobilenetv2_100", pretrained=bool(weights), features_only=True)
        for layer in self.body.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.stride != (1, 1):
                layer.__class__ = SingleOnCpuConv2d

    def freeze(self, blocks: int) -> None:
        if blocks:
            nn.ModuleList([self.body.conv_stem, self.body.bn1, *self.body.blocks[:blocks]]).requires_grad_(False)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.body((unit_range(pixels) - 0.5) * 6)


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
