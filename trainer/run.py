"""What one model's training needs, and what it reports."""

import json
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm

from trainer.data.loaders import Batch, to_device
from trainer.data.samples import Samples
from trainer.models.network import Network
from trainer.recipes import Recipe


@dataclass(frozen=True)
class Run:
    """`folder` holds the model's checkpoint and log; training resumes from it. `init` is a checkpoint to start from."""

    samples: Samples
    recipe: Recipe
    folder: Path
    init: Path | None
    device: torch.device
    workers: int

    @property
    def mixed_precision(self) -> bool:
        return self.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    def report(self, network: Network, validation: dict[str, list[Batch]], epoch: int, loss: float) -> None:
        """Score the validation views, print the figures and add them to log.jsonl."""
        figures = {source: self._score(network.eval(), batches) for source, batches in validation.items()}
        for source, scores in figures.items():
            tqdm.write(f"  {source}: " + ", ".join(f"{name} {value:.4f}" for name, value in scores.items()))
        with (self.folder / "log.jsonl").open("a", encoding="utf-8") as log:
            print(json.dumps({"epoch": epoch + 1, "loss": loss, "validation": figures}), file=log)

    @torch.no_grad()
    def _score(self, network: Network, batches: list[Batch]) -> dict[str, float]:
        scores = [network.scores(to_device(batch, self.device)) for batch in batches]
        means = {name: torch.cat([each[name] for each in scores]).nanmean() for name in scores[0]}
        return {name: mean.item() for name, mean in means.items() if not mean.isnan()}
