"""Scores as Markdown tables, each with its definitions, for a release's scores page and for the terminal."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fundus_demo.release.config import MODEL_TITLES, SCREENING_THRESHOLDS
from fundus_demo.trust.interval import Calibration
from trainer.evaluation.scores import COUNTS, Figures, Scores

TITLES = {"combined": "Combined", **MODEL_TITLES}
HEADLINES = {"disc_dice": "Disc Dice", "cup_dice": "Cup Dice", "vcdr_error": "vCDR error"}
VERDICTS = {
    "unchanged_called_changed": "One sitting, called changed",
    "held_called_changed": "Field held, called changed",
    "held_confirmed": "Field held, change confirmed",
    "called_smaller": "All, called smaller",
    "called_smaller_whole": "Whole frames, called smaller",
    "called_smaller_crops": "Crops, called smaller",
    "worsened_called_larger": "Field worsened, called larger",
    "not_judged": "All, a visit not judged",
    "trend_falls": "With a trend, it falls",
    "held_trend_rises": "Field held, the trend rises",
    "worsened_trend_rises": "Field worsened, the trend rises",
}


class Table(NamedTuple):
    """`rows` gives a set of photographs' figures: one row, or with `by` a row for each of its keys."""

    title: str
    columns: dict[str, str]
    rows: Callable[[Scores], Figures | dict[str, Figures]]
    definitions: str
    by: str = ""

    def of(self, metrics: dict[str, Scores]) -> str:
        """Without the rows and columns that have no figure. Scores depend on the pictures' height."""
        rows: list[tuple[list[str], dict]] = []
        for name, scores in metrics.items():
            data, found = f"{as_text(name)}, {scores.median_height_px} px", self.rows(scores)
            rows += [([data, key], each) for key, each in found.items()] if self.by else [([data], found)]  # type: ignore[misc]
        names = [name for name in self.columns if any(name in figures for _, figures in rows)]
        body = [[*row, *(_cell(name, each.get(name)) for name in names)] for row, each in rows if each.keys() & names]
        return markdown([["Data", *[self.by] * bool(self.by), *map(self.columns.__getitem__, names)], *body])


def _by_model(scores: Scores) -> dict[str, Figures]:
    return {TITLES[model]: figures for model, figures in scores.models.items()}


def _verdicts(scores: Scores) -> dict[str, Figures]:
    rows = {}
    for name, title in VERDICTS.items():
        if count := scores.repeats.get(f"{name}_eyes"):
            share, low, high = (scores.repeats[name + part] for part in ("", "_low", "_high"))
            rows[title] = {"of_eyes": count, "called_eyes": share * count, "share": share, "low": low, "high": high}
    return rows


def _counts(scores: Scores) -> Figures:
    return {name: count for name in COUNTS if (count := getattr(scores, name)) is not None}


ACCURACY = Table(
    "Outlines and vCDR",
    HEADLINES | {"vcdr_bias": "Bias", "vcdr_error_less_bias": "Scatter"},
    _by_model,
    "Dice is the overlap with the specialists' mask, averaged over photographs. The error is the mean absolute "
    "difference from the mask's vCDR, the bias is ours less theirs, and the scatter is the error once the bias is "
    "taken off. A declined photograph scores Dice 0, and counts as a reading of 0.",
    by="Model",
)
CLINICAL = Table(
    "Against OCT and the visual field",
    {
        "with_rnfl": "vCDR with nerve fibres",
        "with_rnfl_photographs": "Photographs",
        "with_field": "vCDR with the field",
        "with_field_photographs": "Photographs",
        "with_rim": "Thinner rim with thinner fibres",
    },
    lambda scores: scores.clinical,
    "These are Spearman's correlations with measures that no grader drew, over the photographs that were read. A "
    "larger cup should go with a thinner nerve fibre layer on OCT and a less sensitive visual field, so the first two "
    "are better the nearer they are to -1. The last sets the inferior less the superior rim against the same "
    "difference on OCT, and is better the nearer it is to 1.",
)
FOVEA = Table(
    "The fovea and the disc's size",
    {
        "fovea_error": "Fovea's error",
        "fovea_near": "Within half a diameter",
        "sized": "Given a size",
        "crops_sized": "Crops given one",
        "size_between_visits": "Size differs between visits",
    },
    lambda scores: scores.fovea if scores.fovea.get("sized") else {},
    "The error is the median distance from the data set's own mark, in disc diameters, and a fovea that was not given "
    "counts as missed. The rest are shares: of whole frames that get a `disc_size`, of crops that get one although "
    "they show no fovea, and of the size itself, by which one visit differs from the next at the median.",
)
TABLES = (
    ACCURACY,
    Table(
        "By the size of the cup",
        {"photographs": "Photographs", "vcdr_bias": "Bias", "vcdr_error": "vCDR error"},
        lambda scores: scores.by_size,
        "The combined reading's bias and error, as above.",
        by="Mask's vCDR",
    ),
    Table(
        "The interval",
        {"coverage": "Holds", "median_width": "Median width"},
        lambda scores: scores.trust if "coverage" in scores.trust else {},
        "The share of photographs whose mask's vCDR lies between `vcdr_low` and `vcdr_high`, which should be 0.9. A "
        "split that the interval was fitted to is judged by a fit that left out its source, as a new camera would be. "
        "Where it was the only source, the fit left out a fifth of it at a time.",
    ),
    CLINICAL,
    FOVEA,
    Table(
        "Screening",
        {"auc": "AUC"}
        | {
            f"{rate}_{threshold}": f"{rate.title()} at {threshold}"
            for threshold in SCREENING_THRESHOLDS
            for rate in ("sensitivity", "specificity")
        },
        lambda scores: scores.models.get("combined", {}),
        "How well the combined vCDR tells eyes labelled glaucoma from the others. A reading at or above the threshold "
        "is positive, and a declined photograph is negative.",
    ),
    Table(
        "Statuses",
        {
            "photographs": "Photographs",
            "declined": "Declined",
            "review": "For review",
            "error_when_review": "Error if for review",
            "error_when_ok": "Error if ok",
            "healthy_for_review": "Healthy eyes for review",
            "large_for_review": "Readings over 0.7 for review",
            "eye_wrong": "Eye wrong",
            "eye_unknown": "Eye unknown",
        },
        lambda scores: _counts(scores) | scores.trust | scores.without_masks,
        "The first three are counts, the errors are of the vCDR, and the rest are shares. The eye is left or right.",
    ),
    Table(
        "Repeat photographs",
        {
            "repeat_difference": "Mean difference",
            "repeat_difference_95": "95th percentile",
            "quality_auc": "AUC of quality",
        },
        lambda scores: scores.without_masks,
        "The difference in vCDR between photographs of one eye from one sitting. The AUC is how well `quality` tells "
        "the photographs that graders called good; they judged the whole frame, and `quality` the disc alone.",
    ),
    Table(
        "Comparing two photographs",
        {
            "measurable_pairs": "Pairs of one eye",
            "aligned": "Aligned",
            "stranger_pairs": "Pairs of two people",
            "strangers_aligned": "Aligned",
            "change_95": "Change in vCDR: 95th percentile",
            "smallest_change": "Smallest real change: median",
        },
        lambda scores: scores.repeats,
        "Photographs of one eye should align, and two people's should not.",
    ),
    Table(
        "The verdict on visits",
        {"of_eyes": "Of eyes", "called_eyes": "Called", "share": "Share", "low": "95% interval, from", "high": "to"},
        _verdicts,
        "An eye counts if any of its visits is called changed, even if only as possible. A split that the noise was "
        "fitted to is judged by a fit that left out each person, with a tenth of the others. A cup hardly ever "
        "shrinks, so smaller counts false alarms. The field is no grade of the disc: either can change alone.",
        by="Eyes",
    ),
    Table(
        "The rim",
        {
            "rim_error": "All round",
            "rim_inferior_error": "Inferior",
            "rim_superior_error": "Superior",
            "rim_sides_error": "Sides",
            "rim_thinnest_error": "Thinnest",
            "rim_hcdr_error": "Horizontal ratio",
            "rim_thin_found": "Thin rims found",
            "rim_thin_false": "Others called thin",
        },
        lambda scores: {"masks": scores.rim, "a repeat": scores.repeats},
        "Mean absolute differences in the rim's width, in disc diameters, and in the horizontal ratio. The last two "
        "are shares, and a thin rim is under 0.1 at its thinnest.",
        by="Against",
    ),
    Table(
        "The same photograph, saved another way",
        {
            "mirrored": "Mirrored",
            "cropped": "Cropped",
            "cropped_tightly": "Cropped tightly",
            "rescaled": "Rescaled",
            "recompressed": "Recompressed",
        },
        lambda scores: scores.stability,
        "The 95th percentile of how far the vCDR moves. A crop leaves 0.4 to 2.5 disc diameters on each side, and a "
        "tight one 0.05 to 0.3. Rescaling is by 0.8 to 1.6 times, and recompression is to a JPEG of quality 75.",
    ),
    Table(
        "Mishaps",
        {
            "sideways_wrong_and_ok": "Sideways: wrong and ok",
            "upside_down_wrong_and_ok": "Upside down: wrong and ok",
            "doubled_declined": "Two side by side: declined",
            "softened_ranks_higher": "Blurred 1%: higher quality",
            "blurred_ranks_higher": "Blurred 2%: higher quality",
        },
        lambda scores: scores.stability,
        "Shares of photographs. A turned one is wrong if its eye differs from the upright one's, or its reading by "
        "more than 0.02. A blur is a Gaussian whose deviation is that share of the disc's diameter.",
    ),
)


def as_text(words: str) -> str:
    """Users' names and credits, on one line and with nothing that Markdown would act on."""
    return re.sub(r"[\\`*\[\]<>|&~#$]", r"\\\g<0>", " ".join(words.split()))


def score_tables(metrics: dict[str, Scores], tables: Iterable[Table] = TABLES, heading: str = "##") -> str:
    """Each table that has figures, under its title and over its definitions."""
    filled = ((table, text) for table in tables if (text := table.of(metrics)))
    return "\n\n".join(f"{heading} {table.title}\n\n{text}\n\n{table.definitions}" for table, text in filled)


def with_honest_coverage(metrics: dict[str, Scores], calibration: Calibration | None) -> dict[str, Scores]:
    """An interval holds too well on the photographs that it was fitted to."""
    left_out = calibration.cross_validated | calibration.source_left_out if calibration else {}
    honest = dict(metrics)
    for source, coverage in left_out.items():
        if scores := metrics.get(name := f"{source}/validation"):
            trust = scores.trust | {"coverage": coverage.share, "median_width": coverage.median_width}
            honest[name] = scores.model_copy(update={"trust": trust})
    return honest


def every_figure(scores: Scores) -> str:
    """Each with its 95% bootstrap interval."""
    rows = [["Figure (95% interval)", *(TITLES[model] for model in scores.models)]]
    for name in next(iter(scores.models.values())):
        cells = ((figures[name], *scores.intervals[model][name]) for model, figures in scores.models.items())
        title = "box F1 at IoU 0.5" if name == "box_f1" else name.replace("_", " ").replace("vcdr", "vCDR")
        rows.append([title, *("{:.4f} ({:.3f} to {:.3f})".format(*cell) for cell in cells)])
    return markdown(rows)


def markdown(rows: list[list[str]]) -> str:
    """A heading and its rows, or nothing if there are none."""
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body]) if body else ""


def _cell(name: str, value: float | None) -> str:
    is_count = name in COUNTS or name.endswith(("_pairs", "_photographs", "_eyes"))
    return "" if value is None else f"{value:.0f}" if is_count else f"{value:.3f}"
