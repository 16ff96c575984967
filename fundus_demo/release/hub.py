"""Pulls a release from the Hugging Face Hub into the Hub's own cache."""

import logging
import re
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any

from huggingface_hub import HfApi, errors, hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import tqdm

from fundus_demo.core.errors import ReleaseError
from fundus_demo.release.config import CONFIG, Release
from fundus_demo.release.hub_errors import HUB_ERRORS, RATE_LIMITED, advice, is_outage, limit_time_out, status_of

# How long the Hub has to answer, with and without a cached copy to start from.
SECONDS_IF_CACHED, SECONDS_IF_NOT = 4, 20
# How long weights may go without arriving. A slow download takes as long as it needs.
STALLED_SECONDS = 90
LOG_IN = "run `hf auth login`, or set HF_TOKEN, with a token that can read it"
COMMIT = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")


def pull(repo_id: str, revision: str, checkpoints: bool) -> Release:
    """A verified release. The cached copy of the same revision stands in only when the Hub does not answer."""
    limit_time_out()
    cached = _from_cache(repo_id, revision, checkpoints)
    if cached and COMMIT.fullmatch(revision):
        return cached
    try:
        release = _within(SECONDS_IF_CACHED if cached else SECONDS_IF_NOT, partial(_fetch_config, repo_id, revision))
        for name in release.config.files_needed(checkpoints):
            _fetch(repo_id, name, release.revision, lambda file: release.read(file.name))
    except HUB_ERRORS as error:
        if cached and (is_outage(error) or status_of(error) == RATE_LIMITED):
            logging.getLogger(__name__).warning(
                "The Hub did not answer; using the cached %s at %s.", repo_id, cached.revision
            )
            return cached
        raise ReleaseError(f"Cannot get the model {repo_id}@{revision}: {_cause(repo_id, error)}") from error
    if release.revision not in (revision, cached and cached.revision):
        with suppress(*HUB_ERRORS):  # the release is whole, and a shared cache may be read-only
            _within(SECONDS_IF_NOT, partial(_remember, repo_id, revision, release.revision))
    return release


def _cause(repo_id: str, error: BaseException) -> str:
    match error:
        case errors.GatedRepoError():
            return f"the repository is gated. Ask for access at {HfApi().endpoint}/{repo_id}, then {LOG_IN}."
        case errors.RevisionNotFoundError():
            return "the repository has no such branch, tag or commit."
        case errors.RemoteEntryNotFoundError():
            return f"it has no {Path(error.response.url.path).name}, so it is not a whole fundus-demo release."
        case errors.HfHubHTTPError() if status_of(error) in (401, 403, 404):
            return f"there is no such folder, and the Hub has no such repository or refused access to it; {LOG_IN}."
    return advice(error, {})


def _from_cache(repo_id: str, revision: str, checkpoints: bool) -> Release | None:
    with suppress(ReleaseError, errors.HFValidationError):
        if isinstance(config := try_to_load_from_cache(repo_id, CONFIG, revision=revision), str):
            return Release.open(Path(config).parent, repo_id).verify(checkpoints)
    return None


def _fetch_config(repo_id: str, revision: str) -> Release:
    """Every file then comes from this one commit, even if the branch moves meanwhile."""
    commit = HfApi().model_info(repo_id, revision=revision, timeout=SECONDS_IF_NOT).sha
    return _fetch(repo_id, CONFIG, commit, lambda file: Release.open(file.parent, repo_id))


def _fetch[Result](repo_id: str, name: str, commit: str | None, check: Callable[[Path], Result]) -> Result:
    """The client checks sizes alone and would serve a damaged copy for ever, so one that fails is fetched again."""
    arrivals = [0.0]

    class Watched(tqdm):
        def update(self, n: Any = 1) -> Any:
            if n:
                arrivals[0] = time.monotonic()
            return super().update(n)

    def checked(again: bool) -> Result:
        download = partial(hf_hub_download, repo_id, name, revision=commit, force_download=again, tqdm_class=Watched)
        return check(Path(_within(STALLED_SECONDS, download, since=lambda: arrivals[0])))

    with suppress(ReleaseError):
        return checked(again=False)
    return checked(again=True)


def _remember(repo_id: str, revision: str, commit: str) -> None:
    """The client notes a branch's commit when a file is fetched by it. Done sooner, it could strand a good copy."""
    if HfApi().model_info(repo_id, revision=revision, timeout=SECONDS_IF_NOT).sha == commit:
        hf_hub_download(repo_id, CONFIG, revision=revision)


def _within[Result](seconds: float, work: Callable[[], Result], since: Callable[[], float] = lambda: 0) -> Result:
    """The client's time-outs leave out name look-ups, retries and hf_xet, and the environment can override them.

    The time counts from the start, or from a later moment that `since` gives.
    """
    outcome: Future[Result] = Future()
    started = time.monotonic()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()  # an executor's thread would hold up the exit
    while not outcome.done() and (left := max(started, since()) + seconds - time.monotonic()) > 0:
        wait([outcome], left)
    return outcome.result(0)
