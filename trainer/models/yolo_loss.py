"""YOLOv8's criterion with the Focal-EIoU box loss, a mask loss that does not stop at the box, and distillation."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.utils.loss import BboxLoss, v8DetectionLoss, v8SegmentationLoss

from trainer.data.features import CELLS
from trainer.models import losses
from trainer.recipes import Recipe

MASK_GAIN = 20.0


class FocalEIoULoss(BboxLoss):
    """Replaces CIoU and keeps the distribution focal loss. The assigner still ranks anchors by CIoU."""

    def __init__(self, reg_max: int, gamma: float) -> None:
        super().__init__(reg_max)
        self.gamma = gamma

    def forward(self, *arguments: Tensor) -> tuple[Tensor, Tensor]:
        _, predicted, _, true, scores, scores_sum, assigned, *_ = arguments
        _, distribution_loss = super().forward(*arguments)
        each = losses.focal_eiou(predicted, true, self.gamma)
        return (each * scores.sum(-1) * assigned).sum() / scores_sum, distribution_loss


def build_criterion(model: nn.Module, recipe: Recipe) -> v8DetectionLoss:
    criterion = v8SegmentationLoss(model) if recipe.mask_loss == "stock" else DiscCupCriterion(model, recipe)
    if recipe.box_loss == "focal-eiou":
        criterion.bbox_loss = FocalEIoULoss(criterion.reg_max, recipe.focal_eiou_gamma).to(criterion.device)
    return criterion


class DiscCupCriterion(v8DetectionLoss):
    def __init__(self, model: nn.Module, recipe: Recipe) -> None:
        super().__init__(model)
        self.to_teacher, self.feature_gain = getattr(model, "to_teacher", None), recipe.feature_loss

    def loss(self, preds: dict[str, Tensor], batch: dict[str, Any]) -> tuple[Tensor, dict[str, Tensor]]:
        # An unlabelled cup is not an absent one: it costs nothing to find it.
        self.class_weights = batch["labelled"][:, None]
        (assigned, instance, *_), detection_losses, items = self.get_assigned_targets_and_loss(preds, batch)

        # A view lists its disc before its cup, so an instance's number is its class.
        owns = assigned[:, None] & (instance[:, None] == torch.arange(self.nc, device=self.device)[:, None])
        # One of each object's anchors, drawn at random, stands for all ten at a tenth of the cost.
        drawn = (owns * (1 + torch.rand(owns.shape, device=self.device))).argmax(-1)
        coefficients = preds["mask_coefficient"].transpose(1, 2).take_along_dim(drawn[..., None], dim=1)
        logits = torch.einsum("bck,bkhw->bchw", coefficients, preds["proto"])
        mask_loss = MASK_GAIN * losses.outline_loss(logits, batch["regions"], owns.any(-1) * batch["weights"])
        own = {"seg_loss": mask_loss}
        if self.to_teacher:
            neck = torch.cat([functional.adaptive_avg_pool2d(level, CELLS) for level in preds["feats"]], dim=1)
            told = self.to_teacher(neck).permute(0, 2, 3, 1)
            own["feature_loss"] = self.feature_gain * losses.feature_loss(told, batch["features"])
        total = torch.cat([detection_losses, torch.stack([*own.values()])]) * len(logits)
        return total, items | {name: loss.detach() for name, loss in own.items()}
