"""The real huggingface_hub client against a loopback hub."""

import json
import os
import re
import subprocess
import sys
import time

import pytest

from fundus_demo import Analyzer, ReleaseError, cli, download_weights
from fundus_demo.release.config import BUNDLED, FORMAT_VERSION
from tests.loopback_hub import WITH_XET, Repo


@pytest.fixture
def repo(hub):
    repo = hub.repos["model", "ada/eyes"] = Repo(private=True)
    repo.refs["v1"] = repo.commit({path.name: path.read_bytes() for path in BUNDLED.iterdir()})
    return repo


def downloaded(hub):
    return {path.rpartition("/")[2] for method, path in hub.requests if method == "GET" and "/resolve/" in path}


@pytest.mark.parametrize("revision", ["", "@main", "@v1", "@{sha}"])
def test_a_pulled_model_reads_as_the_original_does(repo, example, reading, revision):
    analyzer = Analyzer.from_pretrained("ada/eyes" + revision.format(sha=repo.refs["main"]))
    assert analyzer.analyze(example).to_dict() == reading.to_dict()
    assert (analyzer.release.name, analyzer.release.revision) == ("ada/eyes", repo.refs["main"])


def test_a_time_out_of_decades_as_mirrors_ask_for_does_no_harm(repo, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 1_500_000_000)
    assert download_weights("ada/eyes").name == repo.refs["main"]


def test_only_what_is_needed_is_fetched_and_only_once(hub, repo):
    folder = download_weights("ada/eyes")
    assert downloaded(hub) == {"config.json", "locator.onnx", "unet.onnx", "yolo.onnx"}
    hub.requests.clear()
    assert download_weights("ada/eyes", checkpoints=True) == folder
    assert downloaded(hub) == {"locator.safetensors", "unet.safetensors", "yolo.pt", "metrics.json"}
    hub.requests.clear()
    download_weights(f"ada/eyes@{repo.refs['main']}")
    assert not hub.requests, "a cached commit needs no network"


def test_a_branch_is_followed_and_a_tag_is_not(repo):
    first = download_weights("ada/eyes")
    repo.commit({"README.md": b"edited on the Hub"})
    assert download_weights("ada/eyes").name == repo.refs["main"] != first.name
    assert download_weights("ada/eyes@v1") == first


def test_the_command_line_takes_a_hub_id_from_the_environment(hub, repo, example, tmp_path, monkeypatch):
    monkeypatch.setenv("FUNDUS_DEMO_MODEL", "ada/eyes@v1")
    cli.main(["analyze", str(example), "--out", str(tmp_path)])
    assert "yolo.onnx" in downloaded(hub)
    assert ",ok," in (tmp_path / "results.csv").read_text()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"unet.onnx": b"corrupt"}, "unet.onnx in ada/eyes does not match its checksum"),
        ({"config.json": json.dumps({"format_version": FORMAT_VERSION + 1}).encode()}, "newer fundus-demo"),
        ({"config.json": b'{"model_type": "bert"}'}, "not a fundus-demo release"),
    ],
)
def test_a_bad_commit_is_an_error_even_with_a_good_one_cached(hub, repo, files, message):
    good = download_weights("ada/eyes")
    repo.commit(files)
    with pytest.raises(ReleaseError, match=message):
        Analyzer.from_pretrained("ada/eyes")
    hub.trouble = 503
    assert download_weights("ada/eyes") == good, "the bad commit did not displace the good one"


def test_a_damaged_cache_heals(repo):
    graph = download_weights("ada/eyes") / "unet.onnx"
    graph.write_bytes(bytes(graph.stat().st_size))
    assert (download_weights("ada/eyes") / "unet.onnx").read_bytes() == (BUNDLED / "unet.onnx").read_bytes()


@pytest.mark.parametrize(
    ("source", "token", "trouble", "message"),
    [
        ("ada/eyes", "hf_revoked", None, "refused access.*HF_TOKEN"),
        ("ada/eyes", "", None, "refused access.*HF_TOKEN"),
        ("ada/ears", None, None, "no such repository"),
        ("ada/eyes@v2", None, None, "no such branch, tag or commit"),
        ("ada/eyes", None, 429, "rate limit was reached"),
        ("ada/eyes", None, "drop", "cannot be reached"),
        ("ada/eyes", None, "stall", "cannot be reached"),
    ],
)
def test_a_model_that_cannot_be_had_is_an_error(hub, repo, monkeypatch, source, token, trouble, message):
    monkeypatch.setenv("HF_TOKEN", hub.token if token is None else token)
    monkeypatch.setattr("fundus_demo.release.hub.SECONDS_IF_NOT", 2)
    hub.trouble = trouble
    with pytest.raises(ReleaseError, match=message):
        Analyzer.from_pretrained(source)


@pytest.mark.parametrize("trouble", ["stall", "drop", 503, 429, "offline"])
def test_a_cached_model_starts_without_the_hub(hub, repo, example, tmp_path, trouble):
    download_weights("ada/eyes")
    hub.trouble = 500 if trouble == "offline" else trouble
    command = [sys.executable, "-m", "fundus_demo", "analyze", example, "--model", "ada/eyes", "--out", tmp_path]
    environment = {**os.environ, "HF_HUB_ETAG_TIMEOUT": "9999", "HF_HUB_OFFLINE": str(int(trouble == "offline"))}
    # The stall lasts 60 s, so ending before it shows that nothing waits for the Hub, even on exit.
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=18, check=True)
    assert f"using the cached ada/eyes at {repo.refs['main']}" in done.stderr
    assert ",ok," in (tmp_path / "results.csv").read_text()


def test_a_mistyped_folder_is_not_looked_up_on_the_hub(hub, tmp_path, monkeypatch):
    (tmp_path / "runs").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ReleaseError, match="not a release folder"):
        Analyzer.from_pretrained("runs/mnie")
    assert not hub.requests


@pytest.mark.parametrize("logged_in", [False, True])
def test_a_gated_model_says_where_to_ask(hub, repo, monkeypatch, logged_in):
    monkeypatch.setenv("HF_TOKEN", hub.token * logged_in)
    repo.private, repo.gated = False, True
    with pytest.raises(ReleaseError, match=f"gated. Ask for access at {hub.address}/ada/eyes"):
        download_weights("ada/eyes")


def test_a_commit_of_64_digits_is_one_too(hub, repo):
    repo.digest = "sha256"
    commit = repo.commit({})
    assert len(download_weights("ada/eyes").name) == 64
    hub.requests.clear()
    assert download_weights(f"ada/eyes@{commit}").name == commit
    assert not hub.requests


@pytest.mark.parametrize(
    ("trouble", "message"),
    [(403, "refused.*403"), (429, "rate limit"), (500, "be reached"), ("stall", "stopped sending")],
)
def test_trouble_with_the_large_file_storage_is_one_line(hub, repo, example, tmp_path, trouble, message):
    hub.xet_trouble = trouble
    program = "from fundus_demo import cli; from fundus_demo.release import hub; hub.STALLED_SECONDS = 3; cli.main()"
    command = [sys.executable, "-c", program, "analyze", example, "--model", "ada/eyes", "--out", tmp_path]
    # The stall lasts 60 s.
    done = subprocess.run(command, env=os.environ | WITH_XET, capture_output=True, text=True, timeout=40)
    assert re.fullmatch(f"error: Cannot get the model .*{message}.*\n", done.stderr)


def test_a_slow_download_is_not_a_stalled_one(repo, monkeypatch):
    from fundus_demo.release import hub

    def trickle(repo_id, name, tqdm_class=None, download=hub.hf_hub_download, **options):
        for _ in range(15 if name == "unet.onnx" else 0):
            time.sleep(0.2)
            tqdm_class(disable=True).update(1)
        return download(repo_id, name, **options)

    monkeypatch.setattr(hub, "hf_hub_download", trickle)
    monkeypatch.setattr(hub, "STALLED_SECONDS", 2)
    assert (download_weights("ada/eyes") / "unet.onnx").exists()
