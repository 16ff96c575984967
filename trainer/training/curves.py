"""A training run's curves, drawn from its log."""

import json
from pathlib import Path

from matplotlib.figure import Figure


def draw_curves(log: Path, picture: Path) -> None:
    """The loss, and beside it each validation figure, by source."""
    epochs = [json.loads(line) for line in log.read_text(encoding="utf-8").splitlines()]
    curves: dict[str, dict[str, dict[int, float]]] = {"loss": {"training": {e["epoch"]: e["loss"] for e in epochs}}}
    for epoch in epochs:
        for source, scores in epoch["validation"].items():
            for name, value in scores.items():
                curves.setdefault(name, {}).setdefault(source, {})[epoch["epoch"]] = value
    columns = min(len(curves), 4)
    rows = -(-len(curves) // columns)
    figure = Figure(figsize=(3.5 * columns, 3 * rows), layout="constrained")
    for place, (name, sources) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=name.replace("_", " "), xlabel="epoch")
        for source, points in sources.items():
            axes.plot(list(points), list(points.values()), marker=".", label=source.replace("$", r"\$"))
        axes.legend()
    figure.savefig(picture, dpi=90)
