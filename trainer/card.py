"""A release's card, rendered from its own config and metrics."""

from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from fundus_demo.quality import MODEL_TITLES
from fundus_demo.release import Config
from trainer.metrics import COUNTS, Scores

TITLES = {"combined": "Combined", **MODEL_TITLES}
# Keyed by the source's folder name.
CREDITS = {
    "refuge": "REFUGE: Orlando et al., Medical Image Analysis 59:101570 (2020). For research and education.",
    "origa": "ORIGA: Zhang et al., IEEE EMBC 2010, 3065-8. For academic research only.",
    "palm": "PALM: Fang et al., Scientific Data 11:99 (2024). Terms not confirmed; treat as research only.",
    "drishti": "Drishti-GS: Sivaswamy et al., IIIT Hyderabad. Free to use, with citation.",
}


def score_tables(metrics: dict[str, Scores]) -> str:
    """Markdown, for the card and for the terminal. Each row names its pictures' height, on which scores depend."""
    accuracy = ["| Data | Model | Disc Dice | Cup Dice | vCDR error | vCDR bias |", "|---|---|---|---|---|---|"]
    counts = ["| Data | Photographs | Disc located | Declined | Marked for review |", "|---|---|---|---|---|"]
    for name, scores in metrics.items():
        data = f"{name}, {scores.median_height_px} px"
        counts.append(f"| {data} | {' | '.join(str(getattr(scores, count)) for count in COUNTS)} |")
        for model, figures in scores.models.items():
            cells = ("" if value is None else f"{value:.3f}" for value in figures.model_dump().values())
            accuracy.append(f"| {data} | {TITLES[model]} | {' | '.join(cells)} |")
    return "\n".join([*accuracy, "", *counts])


def trained_on(config: Config) -> list[str]:
    """Every source that shaped a release's weights."""
    return sorted({*config.training["photographs"], *config.training["inherited_sources"]})


def render_card(config: Config, metrics: dict[str, Scores]) -> str:
    template = (files("trainer") / "card.md.jinja").read_text(encoding="utf-8")
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    sources = {*trained_on(config), *(name.split("/")[0] for name in metrics)}
    return environment.from_string(template).render(
        **config.training,
        titles={"locator": "Locator", **MODEL_TITLES},
        tables=score_tables(metrics) if metrics else None,
        credits=[credit for source, credit in CREDITS.items() if source in sources],
    )
