"""Scores as Markdown tables, for the card and for the terminal."""

import re
from collections.abc import Callable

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
RIM_ERRORS = {
    "rim_error": "Rim width error, all round",
    "rim_inferior_error": "Inferior",
    "rim_superior_error": "Superior",
    "rim_sides_error": "Sides",
    "rim_thinnest_error": "Thinnest",
    "rim_hcdr_error": "Horizontal ratio",
    "rim_thin_found": "Thin rims found",
    "rim_thin_false": "Others called thin",
}
RIM_VERDICTS = {
    "rim_isnt_withheld": "ISNT withheld",
    "rim_isnt_agrees": "ISNT agrees",
    "rim_hour_withheld": "Hour withheld",
    "rim_hour_agrees": "Hour within one",
    "rim_ddls_same": "DDLS the same",
    "rim_ddls_within_one": "Within one stage",
    "rim_ddls_guess_within_one": "Always saying 3 would be",
}
ALIGNMENT = {
    "measurable_pairs": "Pairs of one eye",
    "aligned": "Aligned",
    "stranger_pairs": "Pairs of two people",
    "strangers_aligned": "Aligned",
}
CHANGE = {
    "change_mean": "Mean change in vCDR",
    "smallest_change": "Median smallest real change",
    "unchanged_called_changed": "Called changed: unchanged",
    "enlarged_called_changed": "Cup warped by 0.1",
    "paler_called_changed": "The same, vessels held still",
    "enlarged_by_change_alone": "Warped, by vCDR alone",
    "other_camera_called_changed": "Unchanged, another camera imitated",
}
WHOLE_NUMBERS = {*COUNTS, "measurable_pairs", "stranger_pairs"}


def as_text(words: str) -> str:
    """Users' names and credits, on one line and with nothing that Markdown would act on."""
    return re.sub(r"[\\`*\[\]<>|&~#$]", r"\\\g<0>", " ".join(words.split()))


def score_tables(metrics: dict[str, Scores]) -> str:
    """Markdown, for the card and for the terminal. Each row names its pictures' height, on which scores depend."""
    named = {f"{as_text(name)}, {scores.median_height_px} px": scores for name, scores in metrics.items()}

    def by_data(titles: dict[str, str], figures: Callable[[Scores], Figures]) -> str:
        return _table(["Data"], titles, [([data], figures(scores)) for data, scores in named.items()])

    by_model = [([data, TITLES[model]], each) for data, one in named.items() for model, each in one.models.items()]
    by_size = [([data, size], each) for data, one in named.items() for size, each in one.by_size.items()]
    rims = [
        ([data, against], figures)
        for data, one in named.items()
        for against, figures in (("masks", one.rim), ("a repeat", one.repeats))
    ]
    sections = {
        "Outlines and vCDR": [
            _table(["Data", "Model"], ACCURACY, by_model),
            _table(["Data", "Mask's vCDR"], BY_SIZE, by_size),
        ],
        "Screening": [by_data(SCREENING, lambda one: one.models.get("combined", {}))],
        "Statuses and spread": [
            by_data(TRUST, lambda one: {name: getattr(one, name) for name in COUNTS} | one.trust),
            by_data(WITHOUT_MASKS, lambda one: one.without_masks),
        ],
        "Stability and mishaps": [by_data(titles, lambda one: one.stability) for titles in (STABILITY, MISHAPS)],
        "Rim measures": [_table(["Data", "Against"], titles, rims) for titles in (RIM_ERRORS, RIM_VERDICTS)],
        "Repeat photographs": [by_data(titles, lambda one: one.repeats) for titles in (ALIGNMENT, CHANGE)],
    }
    parts = (part for title, tables in sections.items() if any(tables) for part in (f"### {title}", *tables))
    return "\n\n".join(filter(None, parts))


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
    return "" if value is None else f"{value:.0f}" if name in WHOLE_NUMBERS else f"{value:.3f}"


def _markdown(rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])
