"""From what a user calls a model to its release: the bundled one, a folder, or a repository on the Hub."""

import os
import re
from pathlib import Path

from fundus_demo.release.config import Release

ModelSource = str | os.PathLike[str] | None

REPO_ID = r"\w[\w.-]*/\w[\w.-]*"
REVISION = r"\w[\w.+-]*(?:/\w[\w.+-]*)*"


def is_hub_id(source: str) -> bool:
    """`runs/mnie` beside a folder `runs` is a slip, and must not fetch a stranger's repository."""
    repo_id, at, _ = source.partition("@")
    looks_local = Path(source).exists() or (not at and Path(repo_id).parent.is_dir())
    return bool(re.fullmatch(f"{REPO_ID}(@{REVISION})?", source, re.ASCII)) and not looks_local


def open_release(source: ModelSource = None, *, checkpoints: bool = False) -> Release:
    """`checkpoints` is whether to fetch them too, if the release is on the Hub."""
    if source is None or source == "bundled":
        return Release.open()
    if not isinstance(source, str) or not is_hub_id(source):
        return Release.open(Path(source).expanduser())
    from fundus_demo.release.hub import pull  # its imports would slow every start

    repo_id, _, revision = source.partition("@")
    return pull(repo_id, revision or "main", checkpoints)


def download_weights(source: ModelSource = None, *, checkpoints: bool = False) -> Path:
    """The local folder of "owner/name" or "owner/name@revision", with its checksums verified.

    It holds what inference needs; `checkpoints=True` adds what fine-tuning starts from, and the scores.
    """
    return open_release(source, checkpoints=checkpoints).verify(checkpoints).folder
