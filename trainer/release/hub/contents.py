"""The files of a model repository and of a Space. Only what is named here is ever uploaded."""

import re
from importlib.metadata import version
from pathlib import Path

from huggingface_hub import SpaceCardData, get_token

from fundus_demo.core.errors import ReleaseError
from fundus_demo.release.config import CARD, CONFIG, METRICS, SCORES, Config, Release
from trainer.data.lineage import trained_on
from trainer.release.credits import behind_the_masks, credits_of
from trainer.release.hub.package import PYTHON_VERSION, WHEEL, Files, code_files, project_file, wheel
from trainer.release.recording import describe, recorded_scores

TOKEN = re.compile(rb"hf_[A-Za-z0-9]{30,}")
# In JSON: a string, or a word in one, that starts at a root, a home folder or a drive.
ABSOLUTE_PATH = re.compile(rb"""(["\s(]|local-dir:)(~?/[\w.-]+/|[A-Za-z]:(\\\\|/))""")

LICENCE = "LICENSE"
MODEL_TERMS = """The code and the weights in this repository are under the GNU Affero General Public License, version 3,
which follows. The weights are also bound by the terms of the data that trained them{limit}:

{terms}

"""
RESEARCH_ONLY = ",\nwhich makes them for research and education only, not for commercial or clinical use"

SPACE_APP = """import os

from fundus_demo.cli import serve

options = serve.parse(["--model", os.environ.get("FUNDUS_DEMO_MODEL") or "{source}"])
demo = serve.page(options)

if __name__ == "__main__":
    serve.launch(demo, options)
"""
SPACE_README = """---
{metadata}
---

Outlines the optic disc and cup in a fundus photograph, and gives the vertical cup-to-disc ratio. It is a research tool,
not a diagnosis. It runs `{source}`.

A photograph given to this page is sent to the server that runs the Space.
"""


def model_files(release: Release, repo_id: str) -> Files:
    """The release, with a card whose snippets load `repo_id`, its licence, and the wheel that the card installs."""
    weights_and_scores = release.config.files_needed(checkpoints=True)
    if others := sorted(release.config.sha256.keys() - {*weights_and_scores, CARD, SCORES}):
        raise ReleaseError(f"{CONFIG} lists {', '.join(others)}, which is no part of a release; nothing was sent.")
    files = {name: release.read(name) for name in (*weights_and_scores, CARD)}
    files |= describe(release.config, recorded_scores(release), repo_id)
    files[LICENCE] = _licence(release.config)
    # A graph names its nodes like paths, so a working folder such as /model proves nothing.
    places = {Path.home(), *(place for place in (Path.cwd(), release.folder.resolve()) if len(place.parts) > 2)}
    local_paths = [bytes(place) + b"/" for place in places if place != place.parent]
    token = get_token()
    for name, data in files.items():
        if TOKEN.search(data) or (token and len(token) >= 16 and token.encode() in data):
            raise ReleaseError(f"The release's {name} holds an access token; nothing was sent.")
        if any(path in data for path in local_paths) or (name in (CONFIG, METRICS) and ABSOLUTE_PATH.search(data)):
            raise ReleaseError(f"The release's {name} holds a local path; nothing was sent.")
    return files | {WHEEL: wheel()}


def _licence(config: Config) -> bytes:
    """What the card's `license_link` leads to."""
    sources = sorted({*trained_on(config), *behind_the_masks(config)})
    known = credits_of(sources)
    others = [f"{name}: on its owner's terms." for name in sources if not credits_of([name])]
    terms = [*config.training.get("credits", []), *(credit.text for credit in known), *others]
    limit = RESEARCH_ONLY if any(credit.research_only for credit in known) else ""
    listed = "\n".join(f"- {line}" for line in terms)
    return MODEL_TERMS.format(limit=limit, terms=listed).encode() + project_file(LICENCE)


def space_files(repo_id: str, commit: str) -> Files:
    """The page's code and its public-domain example, without weights."""
    source = f"{repo_id}@{commit}"
    metadata = SpaceCardData(
        title="Optic disc and cup",
        sdk="gradio",
        sdk_version=version("gradio"),
        python_version=PYTHON_VERSION,
        app_file="app.py",
        license="agpl-3.0",
        models=[repo_id],
    )
    return {
        "README.md": SPACE_README.format(metadata=metadata.to_yaml(), source=source).encode(),
        "app.py": SPACE_APP.format(source=source).encode(),
        **{name: project_file(name) for name in ("requirements.txt", LICENCE)},
        **code_files(),
    }
