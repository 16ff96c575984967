"""Writes the files of a release that describe it: metrics, card and config."""

from pydantic import TypeAdapter

from fundus_demo.release import CONFIG, Release, checksum
from trainer.card import render_card
from trainer.metrics import Scores

METRICS, CARD = "metrics.json", "README.md"
ScoresByName = TypeAdapter(dict[str, Scores])


def record_scores(release: Release, scores: dict[str, Scores]) -> None:
    """Add scores to a release's metrics.json, and bring its card and checksums up to date."""
    earlier = ScoresByName.validate_json(release.read(METRICS)) if METRICS in release.config.sha256 else {}
    metrics = earlier | scores
    contents = {
        METRICS: ScoresByName.dump_json(metrics, indent=2) + b"\n",
        CARD: render_card(release.config, metrics).encode(),
    }
    for name, data in contents.items():
        (release.folder / name).write_bytes(data)
        release.config.sha256[name] = checksum(data)
    (release.folder / CONFIG).write_text(release.config.model_dump_json(indent=2) + "\n", encoding="utf-8")
