"""A release's card and its page of scores, rendered from its own config and metrics."""

import re

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from fundus_demo.release.config import BUNDLED, CARD, CONFIG, MODEL_TITLES, SCORES, Config, Release
from trainer.data.lineage import base_model, trained_on
from trainer.evaluation.scores import Scores
from trainer.evaluation.tables import ACCURACY, CLINICAL, FOVEA, HEADLINES, as_text, score_tables, with_honest_coverage
from trainer.evaluation.verdicts import Comparison, comparison_tables
from trainer.release.credits import behind_the_masks, credits_of
from trainer.release.hub.package import WHEEL

NAME = "fundus-demo"
TEMPLATES = {CARD: "card.md.jinja", SCORES: "scores.md.jinja"}
ON_THE_CARD = ACCURACY, CLINICAL, FOVEA._replace(rows=lambda scores: scores.fovea if len(scores.fovea) > 1 else {})


def render_pages(config: Config, metrics: dict[str, Scores], source: str) -> dict[str, str]:
    """The card and the page of scores, by their files' names.

    `source` is what the snippets load: "bundled", "." or an id on the Hub.
    """
    loader = PackageLoader("trainer.release", ".")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters["as_text"] = as_text
    shaped_by = [*trained_on(config), *behind_the_masks(config)]
    sources = sorted({*shaped_by, *(name.rpartition("/")[0] for name in metrics)})
    research_only = any(credit.research_only for credit in credits_of(shaped_by))
    compared = {name: Comparison.model_validate(one) for name, one in config.training.get("compared", {}).items()}
    title = _title(config, source)
    facts = dict(
        {"credits": [], **config.training},
        metadata=_metadata(config, metrics, title, research_only).to_yaml(),
        title=title,
        started_as=config.training.get("parent") if title != NAME else None,
        source=source,
        wheel=WHEEL if "/" in source else None,
        config=config,
        finds_fovea=any(scores.fovea.get("sized") for scores in metrics.values()),
        window=config.window,
        titles={"locator": "Locator", **MODEL_TITLES},
        tables=score_tables(with_honest_coverage(metrics, config.calibration)),
        headline_tables=score_tables(metrics, ON_THE_CARD, "###"),
        comparison=comparison_tables(compared) if compared else None,
        research_only=research_only,
        through_masks=bool(behind_the_masks(config)),
        known_credits=[credit.text for credit in credits_of(sources)],
        uncredited=[name for name in sources if not credits_of([name])],
    )
    return {file: environment.get_template(template).render(facts) for file, template in TEMPLATES.items()}


def _title(config: Config, source: str) -> str:
    """Only the bundled weights go by the project's bare name, wherever they are."""
    bundled = Release.open().config.sha256 if (BUNDLED / CONFIG).exists() else {}
    if source == "bundled" or all(config.sha256.get(file) == bundled.get(file) for file in config.files_needed()):
        return NAME
    made = "fine-tuned" if config.training.get("parent") or config.training["inherited_sources"] else "trained"
    return f"{NAME}, {made} on {', '.join(config.training['photographs'])}"


def _metadata(config: Config, metrics: dict[str, Scores], title: str, research_only: bool) -> ModelCardData:
    results = []
    tested = {name: scores for name, scores in metrics.items() if name.endswith("/test")}
    for name, scores in (tested or metrics).items():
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
        model_name=title,
        base_model=base_model(config),
        # No standard licence says this: the data's terms bind the weights, as well as ultralytics' AGPL.
        license="other",
        license_name="research-only-and-agpl-3.0" if research_only else "data-terms-and-agpl-3.0",
        license_link="LICENSE",
        pipeline_tag="image-segmentation",
        library_name="onnx",
        tags=["fundus", "optic-disc", "optic-cup", "glaucoma", "yolov8", "unet"],
        eval_results=results or None,
    )
