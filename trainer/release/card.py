"""A release's card, rendered from its own config and metrics."""

import re

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from fundus_demo.release.config import MODEL_TITLES, Config
from trainer.data.lineage import trained_on
from trainer.evaluation.scores import Scores
from trainer.evaluation.tables import HEADLINES, as_text, score_tables

# Keyed by a word in the source's name.
CREDITS = {
    "refuge": "REFUGE: Orlando et al., Medical Image Analysis 59:101570 (2020). For research and education.",
    "origa": "ORIGA: Zhang et al., IEEE EMBC 2010, 3065-8. For academic research only.",
    "palm": "PALM: Fang et al., Scientific Data 11:99 (2024). Terms not confirmed; treat as research only.",
    "drishti": "Drishti-GS: Sivaswamy et al., IIIT Hyderabad. Free to use, with citation.",
}


def render_card(config: Config, metrics: dict[str, Scores], source: str) -> str:
    """`source` is what the snippet loads."""
    loader = PackageLoader("trainer.release", ".")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["as_text"] = as_text
    sources = sorted({*trained_on(config), *(name.rpartition("/")[0] for name in metrics)})
    return environment.get_template("card.md.jinja").render(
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
