"""What one model's training needs, and what it reports."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

import torch
from tqdm import tqdm

from trainer.augment.loaders import Tensors, to_device
from trainer.data.samples import Samples
from trainer.models.network import Network
from trainer.recipes import Recipe
from trainer.training.curves import draw_curves

ONLY_DRAWN = ("precision", "recall")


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
        """Only where the hardware computes in bfloat16; emulating it is slower than single precision."""
        if self.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))

    def report(
        self, network: Network, validation: dict[str, list[Tensors]], epoch: int, loss: float, views: int, began: float
    ) -> None:
        """Score the validation views, print the figures, and add them to log.jsonl and curves.png."""
        rate = round(views / (time.perf_counter() - began), 1)
        tqdm.write(f"  loss {loss:.4f}, {rate} images a second")
        figures = {source: self._score(network.eval(), batches) for source, batches in validation.items()}
        for source, scores in figures.items():
            shown = (f"{name} {value:.4f}" for name, value in scores.items() if not name.endswith(ONLY_DRAWN))
            tqdm.write(f"  {source}: {', '.join(shown)}")
        entry = {"epoch": epoch + 1, "loss": loss, "images_per_second": rate, "validation": figures}
        with (self.folder / "log.jsonl").open("a", encoding="utf-8") as log:
            print(json.dumps(entry), file=log)
        draw_curves(self.folder / "log.jsonl", self.folder / "curves.png")

    @torch.no_grad()
    def _score(self, network: Network, batches: list[Tensors]) -> dict[str, float]:
        scores = [network.scores(to_device(batch, self.device)) for batch in batches]
        means = {name: torch.cat([each[name] for each in scores]).nanmean() for name in scores[0]}
        return {name: mean.item() for name, mean in means.items() if not mean.isnan()}
