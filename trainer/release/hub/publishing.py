"""Uploads a release and its Space, and says in one line what to do when the Hub refuses."""

import argparse
from pathlib import Path

from huggingface_hub import CommitOperationAdd, HfApi, errors, get_session, get_token
from huggingface_hub.utils import validate_repo_id

from fundus_demo.core.errors import FundusError
from fundus_demo.release.config import CONFIG, Release, checksum
from fundus_demo.release.hub import SECONDS_IF_NOT
from fundus_demo.release.hub_errors import HUB_ERRORS, advice
from trainer.release.hub.contents import model_files, space_files
from trainer.release.hub.package import Files

DEFAULT_NAME = "fundus-demo"
UPLOAD_SILENCE_SECONDS = 120
LOG_IN = "run `hf auth login`, or set HF_TOKEN, with a token that can write"
NOT_LOGGED_IN = f"You are not logged in to the Hugging Face Hub: {LOG_IN}."
NO_RIGHT = f"the Hub refused to write there. Check the owner's name and the account's storage quota, or {LOG_IN}."
REFUSALS = {401: f"the Hub refused your token: {LOG_IN}.", 403: NO_RIGHT, 404: NO_RIGHT}
PAID_PLAN = (
    "creating a Gradio Space needs a paid plan: PRO for a person, Team or Enterprise for an organisation. "
    "To host the page yourself, run `fundus-demo serve --model` with that model, or use the project's Dockerfile."
)


class SpaceError(FundusError):
    """The model was pushed, and its Space was not."""


def add_push_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--space", metavar="SPACE_ID", help="also upload a Space that runs it (creating one needs a paid plan)"
    )
    parser.add_argument("--public", action="store_true", help="make new repositories public (default: private)")


def check_ids(*repo_ids: str | None) -> None:
    for repo_id in (given for given in repo_ids if given is not None):
        try:
            validate_repo_id(repo_id)
        except errors.HFValidationError as error:
            raise FundusError(f"{repo_id!r} is not a repository's id; write it as owner/name.") from error


def push(folder: Path, repo_id: str | None, *, space: str | None, public: bool, dry_run: bool = False) -> None:
    check_ids(repo_id, space)
    release = Release.open(folder)
    repo_id = repo_id or DEFAULT_NAME
    files = model_files(release, repo_id)
    if dry_run:
        _list(f"the model {repo_id}", files)
        if space:
            _list(f"the Space {space}", space_files(repo_id, "COMMIT"))
        return
    if not get_token():
        raise FundusError(NOT_LOGGED_IN)

    api = HfApi()
    try:
        repo_id, url = _create(api, repo_id, "model", public)
        files = model_files(release, repo_id)  # the owner is known only now
        tag = f"release-{checksum(files[CONFIG])[:12]}"
        commit = _commit(api, repo_id, "model", files, f"Publish {tag}")
        api.create_tag(repo_id, tag=tag, revision=commit, exist_ok=True)
        # An existing repository keeps its visibility, whatever was asked for.
        private = api.model_info(repo_id, revision=commit, timeout=SECONDS_IF_NOT).private is not False
    except HUB_ERRORS as error:
        raise FundusError(f"Cannot push to {repo_id}: {advice(error, REFUSALS)}") from error
    print(f"Pushed {tag} to {url} ({'private' if private else 'public'}). Load it with:")
    print(f'    Analyzer.from_pretrained("{repo_id}@{tag}")')
    if space:
        try:
            space, url = _create(api, space, "space", public)
            _commit(api, space, "space", space_files(repo_id, commit), f"Run {repo_id}@{tag}")
        except HUB_ERRORS as error:
            cause = advice(error, REFUSALS | {402: PAID_PLAN})
            raise SpaceError(f"The model is on the Hub as {repo_id}@{tag}, but the Space is not: {cause}") from error
        print(f"Uploaded the Space {url}, which runs commit {commit}.")
        if private:
            print(f"The model is private: at {url}/settings, add the secret HF_TOKEN, a token that can only read it.")


def _list(target: str, files: Files) -> None:
    print(f"Would send to {target}:", *(f"{len(data):>12,}  {name}" for name, data in files.items()), sep="\n")


def _create(api: HfApi, repo_id: str, kind: str, public: bool) -> tuple[str, str]:
    """The repository's full id and its address."""
    get_session().timeout = SECONDS_IF_NOT  # the client's default is to wait for ever
    sdk = "gradio" if kind == "space" else None
    url = api.create_repo(repo_id, repo_type=kind, private=not public, exist_ok=True, space_sdk=sdk)
    return repo_id if "/" in repo_id else url.repo_id, str(url)


def _commit(api: HfApi, repo_id: str, kind: str, files: Files, message: str) -> str:
    get_session().timeout = UPLOAD_SILENCE_SECONDS
    additions = [CommitOperationAdd(name, data) for name, data in files.items()]
    return api.create_commit(repo_id, additions, commit_message=message, repo_type=kind).oid
