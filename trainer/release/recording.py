"""The files of a release that describe it: metrics, card and config."""

from pydantic import TypeAdapter

from fundus_demo.core.errors import FundusError
from fundus_demo.release.config import (
    CONFIG,
    FORMAT_VERSION,
    METRICS,
    SCREENING_THRESHOLDS,
    Config,
    Release,
    Screening,
    checksum,
)
from trainer.evaluation.scores import Scores
from trainer.release.card import render_pages

ScoresByName = TypeAdapter(dict[str, Scores])


def recorded_scores(release: Release) -> dict[str, Scores]:
    return ScoresByName.validate_json(release.read(METRICS)) if METRICS in release.config.sha256 else {}


def describe(config: Config, metrics: dict[str, Scores], source: str) -> dict[str, bytes]:
    """`source` is what the card's snippet loads."""
    files = {
        METRICS: ScoresByName.dump_json(metrics, indent=2, exclude_defaults=True) + b"\n",
        **{name: page.encode() for name, page in render_pages(config, metrics, source).items()},
    }
    sha256 = config.sha256 | {name: checksum(data) for name, data in files.items()}
    config = config.model_copy(
        update={"sha256": sha256, "screening": _screening(metrics), "format_version": FORMAT_VERSION}
    )
    return files | {CONFIG: config.model_dump_json(indent=2).encode() + b"\n"}


def _screening(metrics: dict[str, Scores]) -> list[Screening]:
    """The page quotes the range over these: every plain run on a split that has diagnoses."""
    return [
        Screening(
            data=name,
            photographs=scores.photographs,
            sensitivity={threshold: figures[f"sensitivity_{threshold}"] for threshold in SCREENING_THRESHOLDS},
            specificity={threshold: figures[f"specificity_{threshold}"] for threshold in SCREENING_THRESHOLDS},
        )
        for name, scores in metrics.items()
        if "auc" in (figures := scores.models["combined"]) and "," not in name
    ]


def check_recordable(release: Release) -> None:
    if release.repo_id or (release.folder / CONFIG).is_symlink():
        raise FundusError("Scores cannot be recorded in the Hub's cache; record them in a release folder, and push it.")


def record_scores(release: Release, scores: dict[str, Scores]) -> None:
    """Add scores to a release's metrics.json, and bring its card and checksums up to date."""
    source = "bundled" if release.is_bundled else "."
    for name, data in describe(release.config, recorded_scores(release) | scores, source).items():
        (release.folder / name).write_bytes(data)
