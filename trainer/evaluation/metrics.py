"""Scores of a release on labelled photographs, end to end through Analyzer."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from tqdm import tqdm

from fundus_demo import Analysis
from fundus_demo.core.geometry import Floats, Pixels, Region, box_of
from fundus_demo.core.masks import OUTSIDE, disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr
from fundus_demo.release.config import SCREENING_THRESHOLDS, Release
from trainer.data.sources import Labelled, Split
from trainer.evaluation.clinical import clinical_figures, clinical_row, fovea_figures
from trainer.evaluation.rims import score_rim
from trainer.evaluation.scores import Figures, Scores

FOUND_IOU = 0.5
LARGE_CUP, LARGE_READING = 0.6, 0.7
# By the mask's vCDR, each with its upper end.
CUP_SIZES = {"to 0.25": 0.25, "0.25 to 0.4": 0.4, "0.4 to 0.6": 0.6, "0.6 to 0.8": 0.8, "over 0.8": 1}
RESAMPLES = 1000
PARTS = ("disc", "cup")
OVERLAPS = ("dice", "iou", "precision", "recall")
MODELS = ("combined", "yolo", "unet")
OTHER_EYE: dict[str | None, str] = {"left": "right", "right": "left"}


class Analyzes(Protocol):
    def analyze(self, image: Pixels) -> Analysis: ...


def overlaps(predicted: Region, true: Region) -> Figures:
    shared, found, wanted = map(np.count_nonzero, (predicted & true, predicted, true))
    return {
        "dice": float(2 * shared / (found + wanted)),
        "iou": float(shared / (found + wanted - shared)),
        "precision": float(shared / found) if found else 0.0,
        "recall": float(shared / wanted),
        "box_iou": box_of(predicted).iou(box_of(true)) if found else np.nan,
    }


def mirrored(labelled: Labelled) -> Labelled:
    flipped = {name: np.ascontiguousarray(getattr(labelled, name)[:, ::-1]) for name in ("pixels", "mask")}
    eye, fovea_x = OTHER_EYE.get(labelled.eye), labelled.fovea_x and labelled.mask.shape[1] - labelled.fovea_x
    return replace(labelled, pixels=flipped["pixels"], mask=flipped["mask"], eye=eye, fovea_x=fovea_x)


def score_photograph(analysis: Analysis, labelled: Labelled) -> dict[str, Any]:
    """One row of the per-photograph table. A missing outline overlaps nothing."""
    # A model's mask is no truth to score against.
    mask = labelled.mask if labelled.mask_doubt is None else np.full_like(labelled.mask, OUTSIDE)
    truth = dict(zip(PARTS, disc_and_cup(mask), strict=True))
    reading = analysis.to_dict()
    row = {
        "id": labelled.id,
        **{name: reading[name] for name in ("status", "reason", "flags", "eye", "vcdr_low", "vcdr_high", "quality")},
        "same_eye": labelled.same_eye,
        "good": labelled.good,
        "true_eye": labelled.eye,
        "true_vcdr": pixel_vcdr(*truth.values()),
        "glaucoma": None if labelled.glaucoma is None else int(labelled.glaucoma),
        "height_px": len(labelled.mask),
        "locator_iou": None
        if not truth["disc"].any()
        else analysis.detection.box.iou(box_of(truth["disc"]))
        if analysis.detection
        else 0,
    }
    row |= score_rim(analysis, mask) | clinical_row(analysis, labelled, box_of(truth["disc"]))
    for model in MODELS:
        segmentation = analysis.segmentations[model]
        row[f"{model}_vcdr"] = segmentation.vcdr
        for (part, true), found in zip(truth.items(), disc_and_cup(segmentation.mask()), strict=True):
            if true.any():
                row |= {f"{model}_{part}_{name}": value for name, value in overlaps(found, true).items()}
    return row


def score_each(analyzer: Analyzes, split: Split, mirror: bool = False) -> pd.DataFrame:
    def score(labelled: Labelled) -> dict[str, Any]:
        labelled = mirrored(labelled) if mirror else labelled
        return score_photograph(analyzer.analyze(labelled.pixels), labelled)

    return pd.DataFrame(tqdm(split.map(score), desc=str(split), total=len(split), unit="photo", disable=None))


def summarise(table: pd.DataFrame, models: Iterable[str] = MODELS) -> Scores:
    figures, intervals = {}, {}
    for model in models:
        figures[model], intervals[model] = _with_intervals(_columns(table, model))
    return Scores(
        photographs=len(table),
        median_height_px=table["height_px"].quantile(0.5, interpolation="lower"),
        declined=(table["status"] == "declined").sum(),
        review=(table["status"] == "review").sum(),
        located=(ious >= FOUND_IOU).sum() if len(ious := table["locator_iou"].dropna()) else None,
        models=figures,
        intervals=intervals,
        trust=_rounded(_trust(table)),
        without_masks=_rounded(_without_masks(table)),
        rim=_rounded(table.filter(regex="^rim_").mean().to_dict()),
        fovea=_rounded(fovea_figures(table)),
        clinical=_rounded(clinical_figures(table)),
        by_size=_by_size(table),
    )


def readings(table: pd.DataFrame, model: str = "combined") -> Floats:
    """A missing reading counts as 0."""
    return np.nan_to_num(table[f"{model}_vcdr"].to_numpy(float))


def _columns(table: pd.DataFrame, model: str) -> dict[str, Floats]:
    own = {name.removeprefix(f"{model}_"): name for name in table if name.startswith(f"{model}_")}
    names = {**own, "true_vcdr": "true_vcdr", "glaucoma": "glaucoma"}
    return {short: table[name].to_numpy(float) for short, name in names.items()} | {"vcdr": readings(table, model)}


def _with_intervals(columns: dict[str, Floats]) -> tuple[Figures, dict[str, tuple[float, float]]]:
    count = len(columns["vcdr"])
    draws = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    resampled = pd.DataFrame(_figures({name: values[draw] for name, values in columns.items()}) for draw in draws)
    figures = _rounded(_figures(columns))
    ends = resampled.quantile([0.025, 0.975]).round(5)
    return figures, {name: (ends[name].iloc[0], ends[name].iloc[1]) for name in figures}


def _figures(columns: dict[str, Floats]) -> Figures:
    figures: Figures = {}
    hits = boxes = 0
    for part in (part for part in PARTS if f"{part}_dice" in columns):
        labelled = ~np.isnan(columns[f"{part}_dice"])
        if labelled.any():
            means = {name: float(columns[f"{part}_{name}"][labelled].mean()) for name in OVERLAPS}
            means["f_score"] = 2 * means["precision"] * means["recall"] / (means["precision"] + means["recall"] or 1)
            figures |= {f"{part}_{name}": mean for name, mean in means.items()}
            ious = columns[f"{part}_box_iou"][labelled]
            hits += int((ious >= FOUND_IOU).sum())
            boxes += len(ious) + int(np.isfinite(ious).sum())
    if boxes:
        figures["box_f1"] = 2 * hits / boxes
    if "cup_dice" in figures:
        known = ~np.isnan(columns["true_vcdr"])
        figures |= _agreement(columns["vcdr"][known], columns["true_vcdr"][known])
    return figures | _screening(*(columns["vcdr"][columns["glaucoma"] == label] for label in (1, 0)))


def _agreement(read: Floats, true: Floats) -> Figures:
    errors = read - true
    figures = {
        "vcdr_error": np.abs(errors).mean(),
        "vcdr_bias": errors.mean(),
        "vcdr_error_less_bias": np.abs(errors - errors.mean()).mean(),
    }
    if np.ptp(true):
        figures["vcdr_slope"] = ((true - true.mean()) * read).mean() / true.var()
    if (true > LARGE_CUP).any():
        figures["vcdr_error_large_cups"] = np.abs(errors[true > LARGE_CUP]).mean()
    return {name: float(value) for name, value in figures.items()}


def _screening(glaucoma: Floats, healthy: Floats) -> Figures:
    if not (glaucoma.size and healthy.size):
        return {}
    figures = {"auc": _auc(glaucoma, healthy)}
    for threshold in SCREENING_THRESHOLDS:
        figures[f"sensitivity_{threshold}"] = float((glaucoma >= threshold).mean())
        figures[f"specificity_{threshold}"] = float((healthy < threshold).mean())
    return figures


def _auc(higher: Floats, lower: Floats) -> float:
    """The chance that one of `higher` is above one of `lower`."""
    below, up_to = (np.sort(lower).searchsorted(higher, side) for side in ("left", "right"))
    return float((below + up_to).mean() / 2 / len(lower)) if len(higher) and len(lower) else np.nan


def _by_size(table: pd.DataFrame) -> dict[str, Figures]:
    true = table["true_vcdr"].astype(float)
    sizes = pd.cut(true, [0, *CUP_SIZES.values()], labels=list(CUP_SIZES))
    return {
        str(size): {
            "photographs": len(errors),
            **_rounded({"vcdr_bias": errors.mean(), "vcdr_error": errors.abs().mean()}),
        }
        for size, errors in (readings(table) - true).groupby(sizes, observed=True)
    }


def _without_masks(table: pd.DataFrame) -> Figures:
    """What needs no outline to compare with. Only photographs that were read have a spread, or a repeat."""
    read = table.assign(vcdr=table["combined_vcdr"].astype(float)).dropna(subset="vcdr")
    repeats = read.groupby("same_eye")["vcdr"].agg(["min", "max", "count"]).query("count > 1")
    quality = table["quality"].astype(float).fillna(0)
    return {
        "first_percentile": read["vcdr"].quantile(0.01),
        "last_percentile": read["vcdr"].quantile(0.99),
        "healthy_for_review": (table["status"][table["glaucoma"] == 0] == "review").mean(),
        "large_for_review": (read["status"][read["vcdr"] > LARGE_READING] == "review").mean(),
        "declined_as_two": (table["flags"] == "several_discs").mean(),
        "repeat_difference": (repeats["max"] - repeats["min"]).mean(),
        "repeat_difference_95": (repeats["max"] - repeats["min"]).quantile(0.95),
        "quality_auc": _auc(*(quality[table["good"] == good].to_numpy() for good in (True, False))),
    }


def _trust(table: pd.DataFrame) -> Figures:
    true, low, high = (table[name].astype(float) for name in ("true_vcdr", "vcdr_low", "vcdr_high"))
    errors = (true - readings(table)).abs()
    figures = {f"error_when_{status}": errors[table["status"] == status].mean() for status in ("ok", "review")}
    if low.notna().any():
        figures |= {"coverage": true.between(low, high)[true.notna()].mean(), "median_width": (high - low).median()}
    eyes = table[table["true_eye"].isin(OTHER_EYE)]
    figures["eye_wrong"] = (eyes["eye"] == eyes["true_eye"].map(OTHER_EYE)).mean()
    figures["eye_unknown"] = (eyes["eye"] == "unknown").mean()
    return figures


def _rounded(figures: Figures) -> Figures:
    return {name: round(float(value), 5) for name, value in figures.items() if np.isfinite(value)}


def held_out(split: Split, training: Release | str) -> Split:
    """A validation split without the photographs that a release's recipe, or this pattern, moved into training."""
    ids = training if isinstance(training, str) else training.config.training["recipe"]["train_on_validation_ids"]
    return split.partition(ids)[1] if split.name == "validation" else split
