"""A U-Net with a MobileNetV2 encoder and a light decoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.data.loaders import Batch
from trainer.losses import outline_loss
from trainer.models.network import MobileNetV2, SegmentationNetwork, convolution
from trainer.recipes import Recipe

DECODER_WIDTHS = (96, 48, 32, 16)


class UNet(SegmentationNetwork):
    outputs = ("logits",)

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.encoder = MobileNetV2(recipe.encoder_weights)
        deepest, *skips = reversed(MobileNetV2.channels)
        self.decoder = nn.ModuleList(
            nn.Sequential(convolution(below + skip, width, 1), convolution(width, width, 3))
            for below, skip, width in zip((deepest, *DECODER_WIDTHS), skips, DECODER_WIDTHS, strict=False)
        )
        self.head = nn.Conv2d(DECODER_WIDTHS[-1], 2, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        features, *skips = reversed(self.encoder(pixels))
        for stage, skip in zip(self.decoder, skips, strict=True):
            features = stage(torch.cat([functional.interpolate(features, scale_factor=2.0), skip], dim=1))
        return (self.head(features),)

    def loss(self, batch: Batch) -> Tensor:
        return outline_loss(self(batch["pixels"])[0], batch["regions"], batch["labelled"])
