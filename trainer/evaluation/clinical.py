"""Scores that need no grader's outline: the fovea, and how the reading follows OCT and the visual field."""

from typing import Any

import numpy as np
import pandas as pd

from fundus_demo import Analysis
from fundus_demo.core.geometry import Box
from trainer.data.sources import Labelled
from trainer.evaluation.scores import Figures

FACTS = "person", "framing", "field_db", "rnfl_mean"
NEAR_FOVEA = 0.5  # in disc diameters
MIN_FOR_CORRELATION = 10


def clinical_row(analysis: Analysis, labelled: Labelled, true_disc: Box) -> dict[str, Any]:
    """A marked fovea that was not given is infinitely far off. Without a mask, the disc is the one that was read."""
    row = {name: getattr(labelled, name) for name in FACTS} | {"disc_size": analysis.row.disc_size}
    if labelled.fovea is not None:
        row["fovea_error"] = np.inf
        if analysis.fovea and analysis.measured.disc:
            diameter = true_disc.longer_side or analysis.measured.disc.box.longer_side
            row["fovea_error"] = np.linalg.norm(labelled.fovea - analysis.fovea) / diameter
    if (found := analysis.measures) and labelled.rnfl_inferior and labelled.rnfl_superior:
        assert found.rim_inferior is not None and found.rim_superior is not None
        row["inferior_less_superior_rim"] = (found.rim_inferior - found.rim_superior) / found.disc_diameter
        row["inferior_less_superior_rnfl"] = labelled.rnfl_inferior - labelled.rnfl_superior
    return row


def fovea_figures(table: pd.DataFrame) -> Figures:
    errors, sizes = _numbers(table, "fovea_error").dropna(), _numbers(table, "disc_size")
    is_crop = table["framing"] == "crop"
    by_eye = np.log(sizes.dropna()).groupby([table["person"], table["true_eye"]])
    return {
        "fovea_error": errors.median(),
        "fovea_near": (errors <= NEAR_FOVEA).mean(),
        "sized": sizes[~is_crop].notna().mean(),
        "crops_sized": sizes[is_crop].notna().mean(),
        "size_between_visits": by_eye.diff().abs().median(),
    }


def clinical_figures(table: pd.DataFrame) -> Figures:
    """Spearman's correlations, over the photographs that were read, and how many each rests on."""
    pairs = {
        "rnfl": ("combined_vcdr", "rnfl_mean"),
        "field": ("combined_vcdr", "field_db"),
        "rim": ("inferior_less_superior_rim", "inferior_less_superior_rnfl"),
    }
    figures: Figures = {}
    for name, columns in pairs.items():
        both = table.reindex(columns=columns).astype(float).dropna()
        if len(both) >= MIN_FOR_CORRELATION:
            figures |= {f"with_{name}": both.corr("spearman").to_numpy()[0, 1], f"with_{name}_photographs": len(both)}
    return figures


def _numbers(table: pd.DataFrame, column: str) -> pd.Series:
    return table.reindex(columns=[column])[column].astype(float)
