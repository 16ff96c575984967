"""The pretrained bodies of the locator, the U-Net and the teacher."""

from typing import ClassVar

import timm
import torch
from torch import Tensor, nn


def unit_range(pixels: Tensor) -> Tensor:
    return pixels.permute(0, 3, 1, 2).float() / 255


class Encoder(nn.Module):
    """Gives maps of features, the finest first."""

    channels: ClassVar[tuple[int, ...]]
    # The last block learns at this share of the schedule's rate, and each before it at `layer_decay` of the next's.
    rate_share, layer_decay = 1.0, 1.0
    body: nn.Module

    def blocks(self) -> list[nn.Module]:
        raise NotImplementedError

    def levels(self) -> list[list[nn.Parameter]]:
        """The weights of the stem, and then of each block."""
        blocks = [list(block.parameters()) for block in self.blocks()]
        in_blocks = {weights for block in blocks for weights in block}
        return [[weights for weights in self.parameters() if weights not in in_blocks], *blocks]

    def freeze(self, blocks: int) -> None:
        for level in self.levels()[: blocks and blocks + 1]:
            for weights in level:
                weights.requires_grad_(False)

    def rate_shares(self) -> dict[nn.Parameter, float]:
        levels = enumerate(reversed(self.levels()))
        return {weights: self.rate_share * self.layer_decay**depth for depth, level in levels for weights in level}

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.body((unit_range(pixels) - 0.5) * 6)


class SingleOnCpuConv2d(nn.Conv2d):
    """A CPU has no fast bfloat16 gradient for a strided depthwise convolution."""

    def forward(self, input: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class MobileNetV2(Encoder):
    """Strides 2 to 32."""

    channels = (16, 24, 32, 96, 320)

    def __init__(self, weights: str) -> None:
        super().__init__()
        self.body = timm.create_model(weights or "mobilenetv2_100", pretrained=bool(weights), features_only=True)
        for layer in self.body.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1 and layer.stride != (1, 1):
                layer.__class__ = SingleOnCpuConv2d

    def blocks(self) -> list[nn.Module]:
        return list(self.body.get_submodule("blocks").children())


class ConvNeXtAtto(Encoder):
    """Strides 4 to 32. ReLU takes GELU's place, because in integers it costs nothing, and GELU half as much again."""

    weights = "convnext_atto.d2_in1k"
    channels = (40, 80, 160, 320)
    rate_share, layer_decay = 0.6, 0.85

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.body = timm.create_model(
            self.weights, pretrained=pretrained, features_only=True, drop_path_rate=0.05, act_layer="relu"
        )

    def blocks(self) -> list[nn.Module]:
        return [self.body.get_submodule(f"stages_{number}") for number in range(len(self.channels))]


class DinoV2Small(Encoder):
    """Three depths, all at a stride of 14."""

    weights = "vit_small_patch14_dinov2.lvd142m"
    channels = (384, 384, 384)
    rate_share, layer_decay = 0.12, 0.85

    def __init__(self, pretrained: bool, size: int) -> None:
        super().__init__()
        self.body = timm.create_model(
            self.weights, pretrained=pretrained, features_only=True, out_indices=(4, 8, 11), img_size=size
        )
        for block in self.blocks():
            # On a CPU, the fused kernel's gradient is several times slower.
            block.get_submodule("attn").fused_attn = torch.cuda.is_available()  # type: ignore[assignment]

    def blocks(self) -> list[nn.Module]:
        return list(self.body.get_submodule("model.blocks").children())
