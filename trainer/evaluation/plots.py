"""Pictures of an evaluation: the ROC, a Bland-Altman plot, and the worst cases."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from fundus_demo.core.geometry import box_of, frame_of
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.models import roi
from trainer.data.sources import Split
from trainer.evaluation.metrics import Analyzes, mirrored, readings
from trainer.evaluation.scores import Scores
from trainer.evaluation.tables import TITLES

WORST_CASES = 12
PANEL_PX = 256


def draw_roc(table: pd.DataFrame, scores: Scores, path: Path) -> None:
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.add_subplot(title="Glaucoma by vCDR", xlabel="1 - specificity", ylabel="sensitivity")
    for model, figures in scores.models.items():
        read = readings(table, model)
        thresholds = np.append(np.unique(read), np.inf)
        healthy, glaucoma = (np.sort(read[table["glaucoma"] == label]) for label in (0, 1))
        rates = (1 - group.searchsorted(thresholds) / len(group) for group in (healthy, glaucoma))
        axes.plot(*rates, label=f"{TITLES[model]}: AUC {figures['auc']:.3f}")
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.legend(loc="lower right")
    figure.savefig(path)


def draw_bland_altman(table: pd.DataFrame, scores: Scores, path: Path) -> None:
    table = table[table["true_vcdr"].notna()]
    true = table["true_vcdr"].to_numpy(float)
    figure = Figure(figsize=(4.5 * len(scores.models), 4), layout="constrained")
    panels = figure.subplots(1, len(scores.models), sharex=True, sharey=True, squeeze=False)[0]
    for axes, model in zip(panels, scores.models, strict=True):
        read = readings(table, model)
        bias, limit = (read - true).mean(), 1.96 * (read - true).std()
        axes.scatter((read + true) / 2, read - true, s=10, alpha=0.6)
        for level, style in ((bias, "-"), (bias - limit, "--"), (bias + limit, "--")):
            axes.axhline(level, color="black", linestyle=style, linewidth=1)
        axes.set(title=f"{TITLES[model]}: {bias:+.3f} ± {limit:.3f}", xlabel="mean of the two vCDRs")
    panels[0].set_ylabel("reading - mask's vCDR")
    figure.savefig(path)


def draw_worst_cases(table: pd.DataFrame, analyzer: Analyzes, split: Split, mirror: bool, path: Path) -> None:
    """By vCDR error, or by disc Dice where no cup is labelled, or by quality where nothing is."""
    errors = (table["true_vcdr"].astype(float) - readings(table)).abs()
    worst = (
        errors.fillna(1 - table.get("combined_disc_dice", table["quality"].astype(float))).nlargest(WORST_CASES).index
    )
    figure = Figure(figsize=(12, 3.3 * -(-len(worst) // 4) + 0.4), layout="constrained")
    figure.suptitle("Dashed: the mask. Solid: the combined outlines.")
    for place, number in enumerate(worst, 1):
        labelled = mirrored(split[number]) if mirror else split[number]
        analysis, row = analyzer.analyze(labelled.pixels), table.loc[number]
        masks = labelled.mask, analysis.combined.mask()
        discs = (box_of(disc_and_cup(mask)[0]) for mask in masks)
        box = next((roi.around(disc, 1.8) for disc in discs if disc.area), frame_of(labelled.pixels))
        axes = figure.add_subplot(-(-len(worst) // 4), 4, place, xticks=[], yticks=[])
        axes.imshow(roi.crop(labelled.pixels, box, PANEL_PX, PANEL_PX))
        for mask, colour, style in zip(masks, ("black", "cyan"), ("--", "-"), strict=True):
            for region in disc_and_cup(mask):
                shown = roi.crop(region.view(np.uint8) * np.uint8(255), box, PANEL_PX, PANEL_PX)
                if shown.any():
                    axes.contour(shown, [127], colors=colour, linestyles=style, linewidths=1)
        detail = f"disc Dice {row['combined_disc_dice']:.2f}" if "combined_disc_dice" in row else row["flags"]
        if analysis.vcdr is not None and pd.notna(row["true_vcdr"]):
            detail = f"vCDR {analysis.vcdr:.2f}, mask's {row['true_vcdr']:.2f}"
        axes.set_title(f"{labelled.id[:30]} ({analysis.status})\n{detail}", fontsize=9, parse_math=False)
    figure.savefig(path)
