"""The Focal-EIoU box loss, and the outline loss that YOLOv8 and the U-Net share."""

import torch
from torch import Tensor
from torch.nn import functional

EPSILON = 1e-7


def focal_eiou(predicted_xyxy: Tensor, true_xyxy: Tensor, gamma: float) -> Tensor:
    """Formula 3 of the Focal-EIoU YOLOv8 paper, for each pair of boxes."""
    (start, end), (true_start, true_end) = predicted_xyxy.float().chunk(2, -1), true_xyxy.float().chunk(2, -1)
    size, true_size = end - start, true_end - true_start
    shared = (torch.minimum(end, true_end) - torch.maximum(start, true_start)).clamp(min=0).prod(-1)
    iou = shared / (size.prod(-1) + true_size.prod(-1) - shared + EPSILON)
    enclosing = (torch.maximum(end, true_end) - torch.minimum(start, true_start)).square() + EPSILON
    distance = ((start + end - true_start - true_end) / 2).square().sum(-1) / enclosing.sum(-1)
    sides = ((size - true_size).square() / enclosing).sum(-1)
    # A gradient through the weight would push overlap down below IoU 1/3, and is infinite at 0.
    return iou.detach() ** gamma * (1 - iou + distance + sides)


def enlarge(logits: Tensor, like: Tensor) -> Tensor:
    """Bilinear, as when an outline is traced."""
    return functional.interpolate(logits.float(), like.shape[-2:], mode="bilinear")


def dice(predicted: Tensor, true: Tensor) -> Tensor:
    return (2 * (predicted * true).sum((-2, -1)) + 1) / (predicted.sum((-2, -1)) + true.sum((-2, -1)) + 1)


def outline_loss(logits: Tensor, regions: Tensor, counted: Tensor) -> Tensor:
    """Cross-entropy and Dice over the whole ROI, with each disc and cup weighed by `counted`."""
    true = regions.float()
    logits = enlarge(logits, true)
    present = counted * regions.flatten(2).any(-1)
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, true, reduction="none").mean((-2, -1))
    return masked_mean(cross_entropy, counted) + masked_mean(1 - dice(logits.sigmoid(), true), present)


def feature_loss(predicted: Tensor, true: Tensor) -> Tensor:
    """One less the cosine between each cell's features. A cell counts by its true features' length, which may be 0."""
    return masked_mean(1 - functional.cosine_similarity(predicted.float(), true, dim=-1), true.norm(dim=-1))


def masked_mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)


def yes_or_no_loss(logits: Tensor, labels: Tensor, counted: Tensor | bool = True) -> Tensor:
    """Cross-entropy, where the label is not NaN."""
    each = functional.binary_cross_entropy_with_logits(logits.float(), labels.nan_to_num(), reduction="none")
    return masked_mean(each, ~labels.isnan() & counted)
