"""Ultralytics' YOLOv8-seg as one of our networks. The model stays stock, so `YOLO(path)` opens it."""

import torch
from torch import Tensor
from ultralytics.nn.tasks import SegmentationModel

from trainer.models.encoders import unit_range
from trainer.models.network import SegmentationNetwork
from trainer.recipes import Recipe

CLASSES = {0: "disc", 1: "cup"}
# Anchors vote on a mask with this power of their confidence, so that near-ties do not make it jump.
VOTE_POWER = 8
BOX_EDGE_SLOPE = 4.0  # logits per cell of the mask


class YoloNetwork(SegmentationNetwork):
    """An ROI holds one disc and one cup, so there is no suppression."""

    outputs = ("logits", "confidence")
    # These have so few channels that integers would not make them faster.
    never_rounded = (r"model\.[012]\.",)

    def __init__(self, model: SegmentationModel, recipe: Recipe) -> None:
        super().__init__()
        self.model = model
        self.cut_to_box = recipe.cut_masks_to_box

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
