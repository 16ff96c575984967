"""A release's card, rendered from its own config and metrics."""

import re
from importlib.resources import files

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, StrictUndefined

from fundus_demo.release.config import Config
from fundus_demo.trust.quality import MODEL_TITLES
from trainer.evaluation.scores import COUNTS, THRESHOLDS, Figures, Scores

TITLES = {"combined": "Combined", **MODEL_TITLES}
# Keyed by a word in the source's name.
CREDITS = {
    "refuge": "REFUGE: Orlando et al., Medical Image Analysis 59:101570 (2020). For research and education.",
    "origa": "ORIGA: Zhang et al., IEEE EMBC 2010, 3065-8. For academic research only.",
    "palm": "PALM: Fang et al., Scientific Data 11:99 (2024). Terms not confirmed; treat as research only.",
    "drishti": "Drishti-GS: Sivaswamy et al., IIIT Hyderabad. Free to use, with citation.",
}


HEADLINES = {"disc_dice": "Disc Dice", "cup_dice": "Cup Dice", "vcdr_error": "vCDR error"}
ACCURACY = HEADLINES | {
    "vcdr_bias": "vCDR bias",
    "vcdr_error_less_bias": "Error less bias",
    "vcdr_error_large_cups": "Error above 0.6",
    "vcdr_slope": "Slope",
}
SCREENING = {"auc": "Glaucoma AUC"} | {
    f"{rate}_{threshold}": f"{rate.title()} at {threshold}"
    for threshold in THRESHOLDS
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


def as_text(words: str) -> str:
    """Users' names and credits, on one line and with nothing that Markdown would act on."""
    return re.sub(r"[\\`*\[\]<>|&~#$]", r"\\\g<0>", " ".join(words.split()))


def score_tables(metrics: dict[str, Scores]) -> str:
    """Markdown, for the card and for the terminal. Each row names its pictures' height, on which scores depend."""
    named = {f"{as_text(name)}, {scores.median_height_px} px": scores for name, scores in metrics.items()}
    by_model = [
        ([data, TITLES[model]], figures) for data, scores in named.items() for model, figures in scores.models.items()
    ]
    counts = [([data], {name: getattr(one, name) for name in COUNTS} | one.trust) for data, one in named.items()]
    tables = (
        _table(["Data", "Model"], ACCURACY, by_model),
        _table(["Data"], SCREENING, [([data], one.models.get("combined", {})) for data, one in named.items()]),
        _table(["Data"], TRUST, counts),
        _table(["Data"], STABILITY, [([data], one.stability) for data, one in named.items()]),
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
    body = [[*row, *(_cell(figures.get(name)) for name in names)] for row, figures in rows if figures.keys() & names]
    return _markdown([[*heads, *map(titles.__getitem__, names)], *body]) if body else ""


def _cell(value: float | None) -> str:
    return "" if value is None else str(value) if isinstance(value, int) else f"{value:.3f}"


def _markdown(rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---" * len(rows[0]) + "|", *body])


def trained_on(config: Config) -> list[str]:
    """Every source that shaped a release's weights."""
    return sorted({*config.training["photographs"], *config.training["inherited_sources"]})


def render_card(config: Config, metrics: dict[str, Scores], source: str) -> str:
    """`source` is what the snippet loads."""
    template = (files("trainer.release") / "card.md.jinja").read_text(encoding="utf-8")
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["as_text"] = as_text
    sources = sorted({*trained_on(config), *(name.rpartition("/")[0] for name in metrics)})
    return environment.from_string(template).render(
        {"credits": [], **config.training},
        metadata=_metadata(metrics).to_yaml(),
        source=source,
        calibration=config.calibration,
        window=config.window,
        titles={"locator": "Locator", **MODEL_TITLES},
        tables=score_tables(metrics) if metrics else None,
        known_credits=[credit for word, credit in CREDITS.items() if any(word in name.lower() for name in sources)],
        uncredited=[name for name in sources if not any(word in name.lower() for word in CREDITS)],
    )


def _metadata(metrics: dict[str, Scores]) -> ModelCardData:
    results = []
    for name, scores in metrics.items():
        source, _, split = name.rpartition("/")
        figures = scores.models["combined"]
        results += [
            EvalResult(
                task_type="image-segmentation",
                dataset_type=re.sub(r"[^\w./-]", "-", source, flags=re.ASCII),
                dataset_name=f"{source}, {scores.median_height_px} px",
                dataset_split=split,
                metric_type=figure,
                metric_name=title,
                metric_value=round(figures[figure], 4),
            )
            for figure, title in HEADLINES.items()
            if figure in figures and "," not in split  # a comma marks a variant, such as mirrored
        ]
    return ModelCardData(
        model_name="fundus-demo",
        license="agpl-3.0",
        pipeline_tag="image-segmentation",
        library_name="onnx",
        tags=["fundus", "optic-disc", "optic-cup", "glaucoma", "yolov8", "unet"],
        eval_results=results or None,
    )
