"""Two models on the same photographs: is the new one better?"""

import numpy as np
import pandas as pd
from scipy import stats

from fundus_demo.core.geometry import Floats
from trainer.evaluation.metrics import readings
from trainer.evaluation.tables import HEADLINES
from trainer.evaluation.verdicts import MIN_PHOTOGRAPHS, Comparison, Difference, Ruling


def compare(before: pd.DataFrame, after: pd.DataFrame) -> Comparison:
    """Pairs two models' scores, photograph by photograph.

    Args:
        before, after: What `score_each` gives for the starting model and for the new one, on one split.

    Example:
        >>> compare(score_each(parent, split), score_each(mine, split)).figures["vcdr_error"].verdict
        'better'
    """
    figures = {}
    for name in HEADLINES:
        old, new = _per_photograph(before, name), _per_photograph(after, name)
        if (labelled := np.isfinite(old + new)).any():
            figures[name] = _difference(old[labelled], new[labelled], lower_is_better=name == "vcdr_error")
    return Comparison(figures=figures)


def _per_photograph(table: pd.DataFrame, figure: str) -> Floats:
    if figure == "vcdr_error":
        return np.abs(readings(table) - table["true_vcdr"].to_numpy(float))
    return table.reindex(columns=[f"combined_{figure}"]).to_numpy(float)[:, 0]


def _difference(old: Floats, new: Floats, lower_is_better: bool) -> Difference:
    changes, interval = new - old, None
    verdict: Ruling = "too few to tell"
    if len(changes) >= MIN_PHOTOGRAPHS:
        # Student's interval, because a bootstrap of a handful of photographs is too narrow.
        margin = stats.t.ppf(0.975, len(changes) - 1) * stats.sem(changes)
        low, high = interval = round(changes.mean() - margin, 5), round(changes.mean() + margin, 5)
        verdict = "no clear difference" if low <= 0 <= high else "better" if (high < 0) == lower_is_better else "worse"
    before, after = round(float(old.mean()), 5), round(float(new.mean()), 5)
    return Difference(photographs=len(changes), before=before, after=after, interval=interval, verdict=verdict)
