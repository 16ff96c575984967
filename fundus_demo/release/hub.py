"""Pulls a release from the Hugging Face Hub into the Hub's own cache."""

import logging
import re
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Thread

import httpx2
from huggingface_hub import HfApi, errors, hf_hub_download, try_to_load_from_cache

from fundus_demo.core.errors import ReleaseError
from fundus_demo.release.config import CONFIG, Release

# How long the Hub has to answer, with and without a cached copy to start from.
SECONDS_IF_CACHED, SECONDS_IF_NOT = 4, 20
HUB_ERRORS = (OSError, httpx2.HTTPError, errors.HFValidationError, errors.XetDownloadError)


def pull(repo_id: str, revision: str, checkpoints: bool) -> Release:
    """A verified release. The cached copy of the same revision stands in only when the Hub does not answer."""
    cached = _from_cache(repo_id, revision, checkpoints)
    if cached and re.fullmatch("[0-9a-f]{40}", revision):
        return cached
    try:
        release = _within(SECONDS_IF_CACHED if cached else SECONDS_IF_NOT, lambda: _fetch_config(repo_id, revision))
        for name in release.config.files_needed(checkpoints):
            _fetch(release, repo_id, name)
    except HUB_ERRORS as error:
        if cached and is_outage(error):
            logging.getLogger(__name__).warning(
                "The Hub did not answer; using the cached %s at %s.", repo_id, cached.revision
            )
            return cached
        raise ReleaseError(f"Cannot get the model {repo_id}@{revision}: {_cause(error)}") from error
    _remember(release, revision)
    return release


def is_outage(error: BaseException) -> bool:
    if isinstance(error, errors.HfHubHTTPError):
        return error.response.status_code == 429 or error.response.status_code >= 500
    return isinstance(
        error,
        TimeoutError | ConnectionError | httpx2.HTTPError | errors.LocalEntryNotFoundError | errors.XetDownloadError,
    )


def _cause(error: BaseException) -> str:
    if is_outage(error):
        return "the Hub cannot be reached, and there is no whole copy in the cache. Check the network and try again."
    match error:
        case errors.RevisionNotFoundError():
            return "the repository has no such branch, tag or commit."
        case errors.RemoteEntryNotFoundError():
            return f"it has no {Path(error.response.url.path).name}, so it is not a whole fundus-demo release."
        case errors.HfHubHTTPError() if error.response.status_code in (401, 403, 404):
            return (
                "there is no such folder, and the Hub has no such repository or refused access to it. "
                "If it is private, run `hf auth login` or set HF_TOKEN to a token that can read it."
            )
    return " ".join(str(error).split())


def _from_cache(repo_id: str, revision: str, checkpoints: bool) -> Release | None:
    with suppress(ReleaseError, errors.HFValidationError):
        if isinstance(config := try_to_load_from_cache(repo_id, CONFIG, revision=revision), str):
            return Release.open(Path(config).parent, repo_id).verify(checkpoints)
    return None


def _fetch_config(repo_id: str, revision: str) -> Release:
    """Every file then comes from this one commit, even if the branch moves meanwhile."""
    commit = HfApi().model_info(repo_id, revision=revision, timeout=SECONDS_IF_NOT).sha
    folder = Path(hf_hub_download(repo_id, CONFIG, revision=commit)).parent
    with suppress(ReleaseError):
        return Release.open(folder, repo_id)
    hf_hub_download(repo_id, CONFIG, revision=commit, force_download=True)
    return Release.open(folder, repo_id)


def _fetch(release: Release, repo_id: str, name: str) -> None:
    hf_hub_download(repo_id, name, revision=release.revision)
    try:
        release.read(name)
    except ReleaseError:
        # The client checks sizes alone, and would serve a damaged copy for ever.
        hf_hub_download(repo_id, name, revision=release.revision, force_download=True)
        release.read(name)


def _remember(release: Release, revision: str) -> None:
    """Point the cache's ref at the commit. The client does so before downloading, which can strand a good copy."""
    if revision != release.revision:
        ref = release.folder.parents[1] / "refs" / revision
        partial = ref.with_name(f".{uuid.uuid4().hex}")
        with suppress(OSError):  # a shared cache may be read-only
            ref.parent.mkdir(parents=True, exist_ok=True)
            partial.write_text(release.revision)
            partial.replace(ref)


def _within(seconds: float, work: Callable[[], Release]) -> Release:
    """The client's time-outs leave out name look-ups and retries, and the environment can override them."""
    outcome: Future[Release] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()  # an executor's thread would hold up the exit
    return outcome.result(seconds)
