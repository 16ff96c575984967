"""The files of a release that describe it: metrics, card and config."""

from pydantic import TypeAdapter

from fundus_demo.errors import FundusError
from fundus_demo.release import CARD, CONFIG, METRICS, Config, Release, checksum
from trainer.card import render_card
from trainer.metrics import Scores

ScoresByName = TypeAdapter(dict[str, Scores])


def recorded_scores(release: Release) -> dict[str, Scores]:
    return ScoresByName.validate_json(release.read(METRICS)) if METRICS in release.config.sha256 else {}


def describe(config: Config, metrics: dict[str, Scores], source: str) -> dict[str, bytes]:
    """`source` is what the card's snippet loads."""
    files = {
        METRICS: ScoresByName.dump_json(metrics, indent=2, exclude_none=True) + b"\n",
        CARD: render_card(config, metrics, source).encode(),
    }
    sha256 = config.sha256 | {name: checksum(data) for name, data in files.items()}
    return files | {CONFIG: config.model_copy(update={"sha256": sha256}).model_dump_json(indent=2).encode() + b"\n"}


def check_recordable(release: Release) -> None:
    if release.repo_id or (release.folder / CONFIG).is_symlink():
        raise FundusError("Scores cannot be recorded in the Hub's cache; record them in a release folder, and push it.")


def record_scores(release: Release, scores: dict[str, Scores]) -> None:
    """Add scores to a release's metrics.json, and bring its card and checksums up to date."""
    source = "bundled" if release.is_bundled else "."
    for name, data in describe(release.config, recorded_scores(release) | scores, source).items():
        (release.folder / name).write_bytes(data)
