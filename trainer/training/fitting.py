"""The training loop of every network but YOLOv8."""

import time
from collections import defaultdict
from typing import Any

import torch
from timm.utils import ModelEmaV3
from tqdm import tqdm

from fundus_demo.core.errors import FundusError
from trainer.augment import loaders
from trainer.models.network import Network
from trainer.recipes import Schedule
from trainer.training.run import Run


def fit[Trained: Network](
    network: Trained, run: Run, schedule: Schedule, random_view: loaders.RandomView, plain_view: loaders.PlainView
) -> Trained:
    """Train to the end of the schedule, from the run's last checkpoint if it has one. Gives the averaged weights."""
    network.to(run.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    network.encoder.freeze(schedule.frozen_blocks)
    optimizer = torch.optim.AdamW(_groups(network, schedule), fused=True)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, schedule.rate_share)
    average = ModelEmaV3(network, decay=schedule.average_decay, use_warmup=True, warmup_power=1)
    parts = {"network": network, "average": average, "optimizer": optimizer, "scheduler": scheduler}

    checkpoint = run.folder / "last.pt"
    if checkpoint.exists():
        for name, state in torch.load(checkpoint, run.device, weights_only=True).items():
            parts[name].load_state_dict(state)

    views = loaders.RandomViews(run.samples.train, random_view, run.recipe, schedule)
    loader, numbers = loaders.training_loader(views, run.workers)
    validation = loaders.validation_batches(run.samples.validation, plain_view, schedule.size, run.recipe)
    for epoch in range(scheduler.last_epoch // schedule.steps_per_epoch, schedule.epochs):
        numbers.epoch, began = epoch, time.perf_counter()
        torch.manual_seed(run.recipe.seed + epoch)  # so that a resumed run drops the same paths
        total = torch.zeros((), device=run.device)
        for batch in tqdm(loader, desc=f"{run.folder.name} {epoch + 1}/{schedule.epochs}", unit="step"):
            with torch.autocast(run.device.type, torch.bfloat16, enabled=run.mixed_precision):
                loss = network.loss(loaders.to_device(batch, run.device))
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
            optimizer.step()
            scheduler.step()
            average.update(network, scheduler.last_epoch)
            total += loss.detach()
        if not total.isfinite():
            raise FundusError(f"The loss of {run.folder.name} is no longer finite; lower its learning_rate.")
        # Renamed into place, so that an interruption cannot leave half a checkpoint.
        partial = checkpoint.with_suffix(".partial")
        torch.save({name: part.state_dict() for name, part in parts.items()}, partial)
        partial.replace(checkpoint)
        run.report(average.module, validation, epoch, total.item() / len(loader), len(views), began)
    return average.module


def _groups(network: Network, schedule: Schedule) -> list[dict[str, Any]]:
    """A pretrained layer learns more slowly the earlier it is. Biases and scales do not decay."""
    shares = network.encoder.rate_shares()
    groups = defaultdict(list)
    for weights in network.parameters():
        if weights.requires_grad:
            groups[shares.get(weights, 1.0), weights.ndim > 1].append(weights)
    return [
        {"params": members, "lr": share * schedule.learning_rate, "weight_decay": decays * schedule.weight_decay}
        for (share, decays), members in groups.items()
    ]
