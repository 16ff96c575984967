"""The U-Nets: ours with a light decoder, the second paper's, and the teacher."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from trainer.augment.loaders import Tensors
from trainer.models import losses
from trainer.models.encoders import ConvNeXtAtto, DinoV2Small, Encoder, MobileNetV2, unit_range
from trainer.models.network import SegmentationNetwork, convolution
from trainer.recipes import Recipe

DECODER_WIDTHS = (96, 48, 32, 16)
WIDE_DECODER_WIDTHS = (256, 128, 64, 32, 16)


class EncoderDecoder(SegmentationNetwork):
    """It also learns to tell glaucoma, which makes it look at the rim."""

    def __init__(self, encoder: Encoder, recipe: Recipe) -> None:
        super().__init__()
        self.encoder = encoder
        self.glaucoma, self.glaucoma_loss = nn.Linear(encoder.channels[-1], 1), recipe.glaucoma_loss

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self._decode(self.encoder(pixels)),)

    def loss(self, batch: Tensors) -> Tensor:
        levels = self.encoder(batch["pixels"])
        side = losses.yes_or_no_loss(self.glaucoma(levels[-1].mean((2, 3)))[:, 0], batch["glaucoma"])
        return (
            losses.outline_loss(self._decode(levels), batch["regions"], batch["labelled"] * batch["weights"])
            + self.glaucoma_loss * side
        )

    def _decode(self, levels: list[Tensor]) -> Tensor:
        raise NotImplementedError


class UNet(EncoderDecoder):
    def __init__(self, recipe: Recipe) -> None:
        weights = recipe.encoder_weights
        encoder = MobileNetV2(weights) if recipe.unet_encoder == "mobilenetv2" else ConvNeXtAtto(bool(weights))
        super().__init__(encoder, recipe)
        if isinstance(encoder, ConvNeXtAtto):
            # All that touches the residual stream, where a few channels are far larger than the rest.
            self.never_rounded = "stem", "conv_dw", "Mul", "Add", "Resize", "Concat", r"decoder\.\d\.0\."
        deepest, *skips = reversed(encoder.channels)
        self.decoder = nn.ModuleList(
            nn.Sequential(convolution(below + skip, width, 1), convolution(width, width, 3))
            for below, skip, width in zip((deepest, *DECODER_WIDTHS), skips, DECODER_WIDTHS, strict=False)
        )
        self.head = nn.Conv2d(DECODER_WIDTHS[len(skips) - 1], 2, 1)

    def _decode(self, levels: list[Tensor]) -> Tensor:
        features, *skips = reversed(levels)
        for stage, skip in zip(self.decoder, skips, strict=True):
            features = stage(torch.cat([functional.interpolate(features, scale_factor=2.0), skip], dim=1))
        return self.head(features)


class Teacher(EncoderDecoder):
    """Too slow to release. It draws the model-labelled outlines that the other two learn from."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(DinoV2Small(bool(recipe.encoder_weights), recipe.teacher.size), recipe)
        widths = 128, 64, 32
        self.decoder = nn.Sequential(convolution(sum(self.encoder.channels), widths[0], 1))
        for wide, narrow in pairwise(widths):
            self.decoder.extend([nn.ConvTranspose2d(wide, narrow, 2, stride=2), convolution(narrow, narrow, 3)])
        self.head = nn.Conv2d(widths[-1], 2, 1)

    def teach(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, and the deepest features."""
        levels = self.encoder(pixels)
        return self._decode(levels), functional.normalize(levels[-1].float())

    def _decode(self, levels: list[Tensor]) -> Tensor:
        return self.head(self.decoder(torch.cat(levels, dim=1)))


class WideUNet(SegmentationNetwork):
    """The second paper's: each stage is a 2x2 up-convolution and two 3x3 convolutions, up to the input's size."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.encoder = MobileNetV2(recipe.encoder_weights)
        deepest, *skips = *reversed(MobileNetV2.channels), 3
        widths = WIDE_DECODER_WIDTHS
        self.ups = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in pairwise((deepest, *widths)))
        self.decoder = nn.ModuleList(
            nn.Sequential(convolution(width + skip, width, 3), convolution(width, width, 3))
            for skip, width in zip(skips, widths, strict=True)
        )
        self.head = nn.Conv2d(widths[-1], 2, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        features, *skips = reversed([unit_range(pixels), *self.encoder(pixels)])
        for up, stage, skip in zip(self.ups, self.decoder, skips, strict=True):
            features = stage(torch.cat([up(features), skip], dim=1))
        return (self.head(features),)
