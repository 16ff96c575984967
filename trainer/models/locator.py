"""The disc locator: an SSD on MobileNetV2, with a light feature pyramid so that small discs are seen in context."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_convert, box_iou, sigmoid_focal_loss

from trainer.augment.loaders import Tensors
from trainer.models.encoders import MobileNetV2
from trainer.models.fovea import FoveaHead
from trainer.models.losses import focal_eiou, masked_mean, yes_or_no_loss
from trainer.models.network import Network, convolution, separable
from trainer.recipes import Recipe

WIDTH = 64
# The sides of the square default boxes at each stride, as shares of the picture.
DEFAULT_SIDES = {8: (0.065, 0.11), 16: (0.17, 0.27), 32: (0.45, 0.75)}
# Each default box predicts a score, four offsets, and which eye this is.
FIELDS = (1, 4, 1)
# From a layer of their own, so that a checkpoint without it still loads.
TURNS = ("sideways", "upside_down")
MATCHES_PER_DISC = 7
BACKGROUND_BELOW_IOU = 0.4


def default_boxes_cxcywh(size: int) -> Tensor:
    return torch.tensor(
        [
            ((column + 0.5) * stride / size, (row + 0.5) * stride / size, side, side)
            for stride, sides in DEFAULT_SIDES.items()
            for row in range(size // stride)
            for column in range(size // stride)
            for side in sides
        ]
    )


class Locator(Network):
    outputs = ("confidence", "boxes_xyxy", "left_eye", *TURNS, "fovea_xy", "fovea")
    defaults: Tensor

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.encoder = MobileNetV2(recipe.encoder_weights)
        self.laterals = nn.ModuleList(convolution(channels, WIDTH, 1) for channels in MobileNetV2.channels[2:])
        self.heads = nn.ModuleList(
            nn.Sequential(separable(WIDTH, 3), separable(WIDTH, 3), nn.Conv2d(WIDTH, len(sides) * sum(FIELDS), 1))
            for sides in DEFAULT_SIDES.values()
        )
        self.turns = nn.Sequential(
            convolution(MobileNetV2.channels[-1], 2 * WIDTH, 1), nn.AdaptiveAvgPool2d(1), nn.Conv2d(2 * WIDTH, 2, 1)
        )
        self.fovea = FoveaHead(WIDTH, recipe.locator.size // min(DEFAULT_SIDES))
        self.register_buffer("defaults", default_boxes_cxcywh(recipe.locator.size), persistent=False)

    def predict(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, tuple[Tensor, Tensor]]:
        """For each default box: the logit of a disc, its box in shares of the picture, and the logit of a left eye.

        Then, for the whole picture, a logit for each of TURNS, and the fovea head's output.
        """
        features = self.encoder(pixels)[2:]
        levels = [lateral(level) for lateral, level in zip(self.laterals, features, strict=True)]
        for finer in (1, 0):
            levels[finer] = levels[finer] + functional.interpolate(levels[finer + 1], scale_factor=2.0)
        maps = [head(level).permute(0, 2, 3, 1) for head, level in zip(self.heads, levels, strict=True)]
        rows = torch.cat([values.reshape(pixels.shape[0], -1, sum(FIELDS)) for values in maps], dim=1)
        score, offsets, eye = rows.float().split(list(FIELDS), dim=-1)
        centre = self.defaults[:, :2] + 0.2 * offsets[..., :2] * self.defaults[:, 2:]
        half = self.defaults[:, 2:] * (0.2 * offsets[..., 2:]).exp() / 2
        # Nearly every default box is background, so scores start low.
        turns = self.turns(features[-1]).flatten(1).float()
        boxes = torch.cat([centre - half, centre + half], dim=-1)
        return score[..., 0] - 4, boxes, eye[..., 0], turns, self.fovea(levels[0])

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        score, boxes, eye, turns, fovea = self.predict(pixels)
        return score.sigmoid(), boxes, eye.sigmoid(), *turns.sigmoid().unbind(1), *self.fovea.vote(*fovea)

    def loss(self, batch: Tensors) -> Tensor:
        score, boxes, eye, turns, fovea = self.predict(batch["pixels"])
        disc = batch["boxes_xyxy"][:, 0]
        overlap = box_iou(disc, box_convert(self.defaults, "cxcywh", "xyxy"))
        # Default boxes that lie inside the disc, or around it, tie on overlap: prefer the central ones.
        off_centre = (box_convert(disc, "xyxy", "cxcywh")[:, None, :2] - self.defaults[:, :2]).norm(dim=-1)
        nearest = (overlap - 0.1 * off_centre).topk(MATCHES_PER_DISC).indices
        matched = torch.zeros_like(score, dtype=torch.bool).scatter(1, nearest, True) & batch["present"][:, :1]
        counted = matched | (overlap < BACKGROUND_BELOW_IOU)
        score_loss = (sigmoid_focal_loss(score, matched.float(), alpha=-1) * counted).sum() / matched.sum().clamp(min=1)
        box_loss = masked_mean(focal_eiou(boxes, disc[:, None], gamma=0), matched)
        eye_loss = yes_or_no_loss(eye, batch["left_eye"][:, None].expand_as(eye), matched)
        turn_loss = yes_or_no_loss(turns, torch.stack([batch[name] for name in TURNS], 1))
        return score_loss + 2 * box_loss + 0.2 * eye_loss + 0.6 * turn_loss + 0.5 * self.fovea.loss(*fovea, batch)

    def scores(self, batch: Tensors) -> dict[str, Tensor]:
        confidence, boxes, _, *turns, fovea, chance_of_fovea = self(batch["pixels"])
        best = boxes[torch.arange(len(boxes)), confidence.argmax(1)]
        iou = box_iou(best, batch["boxes_xyxy"][:, 0]).diagonal()
        upright = {f"not_{name}": (chance < 0.5).float() for name, chance in zip(TURNS, turns, strict=True)}
        diameter = (best[:, 2:] - best[:, :2]).amax(1)
        of_fovea = {"fovea_error": (fovea - batch["fovea_xy"]).norm(dim=1) / diameter, "fovea_chance": chance_of_fovea}
        of_fovea = {name: values.where(batch["fovea_seen"] == 1, torch.nan) for name, values in of_fovea.items()}
        return {"box_iou": iou, "found": (iou >= 0.5).float(), **upright, **of_fovea}
