"""Scores as Markdown tables, for the card and for the terminal."""

import re

from fundus_demo.release.config import MODEL_TITLES, SCREENING_THRESHOLDS
from trainer.evaluation.scores import COUNTS, Figures, Scores

TITLES = {"combined": "Combined", **MODEL_TITLES}
HEADLINES = {"disc_dice": "Disc Dice", "cup_dice": "Cup Dice", "vcdr_error": "vCDR error"}
ACCURACY = HEADLINES | {
    "vcdr_bias": "vCDR bias",
    "vcdr_error_less_bias": "Error less bias",
    "vcdr_error_large_cups": "Error above 0.6",
    "vcdr_slope": "Slope",
}
SCREENING = {"auc": "Glaucoma AUC"} | {
    f"{rate}_{threshold}": f"{rate.title()} at {threshold}"
    for threshold in SCREENING_THRESHOLDS
    for rate in ("sensitivity", "specificity")
}
TRUST = {
    "photographs": "Photographs",
    "located": "Disc located",
    "declined": "Declined",
    "review": "Marked for review",
    "error_when_review": "Error if marked",
    "error_when_ok": "Error if not",
    "coverage": "Interval holds",
    "median_width": "Median width",
    "eye_wrong": "Eye wrong",
    "eye_unknown": "Eye unknown",
}
STABILITY = {
    "mirrored": "Change if mirrored",
    "cropped": "Cropped",
    "cropped_tightly": "Cropped tightly",
    "rescaled": "Rescaled",
    "recompressed": "Recompressed",
}
BY_SIZE = {"photographs": "Photographs", "vcdr_bias": "vCDR bias", "vcdr_error": "vCDR error"}
WITHOUT_MASKS = {
    "first_percentile": "Readings' 1st percentile",
    "last_percentile": "99th",
    "healthy_for_review": "Healthy eyes marked",
    "declined_as_two": "Declined as two",
    "repeat_difference": "Repeats differ by",
    "repeat_difference_95": "At the 95th percentile",
    "quality_auc": "AUC of quality for graders' good",
}
MISHAPS = {
    "sideways_wrong_and_ok": "Sideways: wrong and ok",
    "upside_down_wrong_and_ok": "Upside down: wrong and ok",
    "doubled_declined": "Two side by side: declined",
    "blurred_ranks_higher": "Blurred: higher quality",
}


def as_text(words: str) -> str:
    """Users' names and credits, on one line and with nothing that Markdown would act on."""
    return re.sub(r"[\\`*\[\]<>|&~#$]", r"\\\g<0>", " ".join(words.split()))


def score_tables(metrics: dict[str, Scores]) -> str:
    """Markdown, for the card and for the terminal. Each row names its pictures' height, on which scores depend."""
    named = {f"{as_text(name)}, {scores.median_height_px} px": scores for name, scores in metrics.items()}
    by_model = [
        ([data, TITLES[model]], figures) for data, scores in named.items() for model, figures in scores.models.items()
    ]
    by_size = [([data, size], each) for data, one in named.items() for size, each in one.by_size.items()]
    counts = [([data], {name: getattr(one, name) for name in COUNTS} | one.trust) for data, one in named.items()]
    tables = (
        _table(["Data", "Model"], ACCURACY, by_model),
        _table(["Data", "Mask's vCDR"], BY_SIZE, by_size),
        _table(["Data"], SCREENING, [([data], one.models.get("combined", {})) for data, one in named.items()]),
        _table(["Data"], TRUST, counts),
        _table(["Data"], WITHOUT_MASKS, [([data], one.without_masks) for data, one in named.items()]),
        _table(["Data"], STABILITY, [([data], one.stability) for data, one in named.items()]),
        _table(["Data"], MISHAPS, [([data], one.stability) for data, one in named.items()]),
    )
    return "\n\n".join(filter(None, tables))


def every_figure(scores: Scores) -> str:
    """Each with its 95% bootstrap interval."""
    rows = [["Figure (95% interval)", *(TITLES[model] for model in scores.models)]]
    for name in next(iter(scores.models.values())):
        cells = ((figures[name], *scores.intervals[model][name]) for model, figures in scores.models.items())
        title = "box F1 at IoU 0.5" if name == "box_f1" else name.replace("_", " ").replace("vcdr", "vCDR")
        rows.append([title, *("{:.4f} ({:.3f} to {:.3f})".format(*cell) for cell in cells)])
    return _markdown(rows)


def _table(heads: list[str], titles: dict[str, str], rows: list[tuple[list[str], Figures]]) -> str:
    """Without the rows and columns that have no figure."""
    names = [name for name in titles if any(name in figures for _, figures in rows)]
    body = [
        [*row, *(_cell(name, figures.get(name)) for name in names)] for row, figures in rows if figures.keys() & names
    ]
    return _markdown([[*heads, *map(titles.__getitem__, names)], *body]) if body else ""


def _cell(name: str, value: float | None) -> str:
    return "" if value is None else f"{value:.0f}" if name in COUNTS else f"{value:.3f}"


def _markdown(rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])
