"""The locator's head for the fovea: a choice among the cells of a map, and one more choice, that none can be seen."""

import torch
from torch import Tensor, nn

from trainer.augment.loaders import Tensors
from trainer.models.losses import masked_mean
from trainer.models.network import separable

# In cells: the spread of the target, and how far from the best cell others have a vote.
SPREAD, REACH = 0.6, 1.5
# The logit of "none" is fixed, and high, so that a head that was never shown a fovea finds none.
NONE_LOGIT = 9.0
PLACE_GAIN = 3.0


class FoveaHead(nn.Module):
    centres: Tensor

    def __init__(self, width: int, cells: int) -> None:
        super().__init__()
        self.cells = cells
        self.layers = nn.Sequential(separable(width, 5), separable(width, 5), nn.Conv2d(width, 3, 1))
        steps = (torch.arange(cells) + 0.5) / cells
        self.register_buffer("centres", torch.cartesian_prod(steps, steps).flip(1), persistent=False)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The logarithm of each cell's chance, then of none's; and each cell's point, in shares of the picture."""
        rows = self.layers(features).permute(0, 2, 3, 1).reshape(features.shape[0], -1, 3).float()
        logits = torch.cat([2 * rows[..., 0], torch.full_like(rows[:, :1, 0], NONE_LOGIT)], dim=1)
        return logits.log_softmax(1), self.centres + rows[..., 1:] / self.cells

    def vote(self, log_chances: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The point, and the chance that the fovea is about there."""
        chances = log_chances[:, :-1].exp()
        apart = (self.centres - self.centres[chances.argmax(1)][:, None]).abs().amax(-1)
        votes = chances * (apart * self.cells < REACH)
        chance = votes.sum(1)
        return (votes[..., None] * points).sum(1) / (chance[:, None] + 1e-12), chance

    def loss(self, log_chances: Tensor, points: Tensor, batch: Tensors) -> Tensor:
        seen, true = batch["fovea_seen"], batch["fovea_xy"][:, None]
        target = (-0.5 * ((self.centres - true) * self.cells / SPREAD).square().sum(-1)).softmax(1)
        misplaced = ((points - true) * self.cells).norm(dim=-1)
        if_seen = (target * (PLACE_GAIN * misplaced - log_chances[:, :-1])).sum(1)
        return masked_mean(torch.where(seen == 1, if_seen, -log_chances[:, -1]), ~seen.isnan())
