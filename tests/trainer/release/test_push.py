"""The real huggingface_hub client against a loopback hub."""

import json
import re
import shutil

import pytest
from huggingface_hub import ModelCard, SpaceCard

from fundus_demo import Analyzer
from fundus_demo.release.config import BUNDLED, Release, checksum
from trainer import push


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(BUNDLED, tmp_path / "release")


def change_config(release, change):
    config = json.loads((release / "config.json").read_text())
    change(config)
    (release / "config.json").write_text(json.dumps(config))


def test_a_push_is_one_private_tagged_commit_whose_printed_line_loads_it(hub, capsys, example, reading):
    push.main([])
    repo, printed = hub.repos["model", "ada/fundus-demo"], capsys.readouterr().out
    assert repo.private
    assert len(repo.commits) == 1
    assert set(hub.head("ada/fundus-demo")) == {path.name for path in BUNDLED.iterdir()}
    assert f"{hub.address}/ada/fundus-demo (private)" in printed
    (tag,) = repo.refs.keys() - {"main"}
    assert f"@{tag}" in printed
    assert (
        eval(printed.splitlines()[-1].strip(), {"Analyzer": Analyzer}).analyze(example).to_dict() == reading.to_dict()
    )


def test_public_applies_to_new_repositories_only(hub, capsys):
    push.main(["ada/open", "--public"])
    push.main(["ada/closed"])
    push.main(["ada/closed", "--public"])
    assert re.findall(r"\((public|private)\)", capsys.readouterr().out) == ["public", "private", "private"]


@pytest.mark.parametrize("where", ["hub", "model_card.md"])
def test_the_card_is_valid_and_its_snippet_runs(hub, root, example, reading, tmp_path, monkeypatch, capsys, where):
    push.main(["ada/eyes"])
    text = hub.head("ada/eyes")["README.md"].decode() if where == "hub" else (root / where).read_text(encoding="utf-8")
    assert ('from_pretrained("ada/eyes")' in text) == (where == "hub")
    results = {
        (r.dataset_type, r.dataset_split, r.metric_type): r.metric_value for r in ModelCard(text).data.eval_results
    }
    published = json.loads(Release.open().read("metrics.json"))["refuge/test"]["models"]["combined"]
    assert results["refuge", "test", "cup_dice"] == pytest.approx(published["cup_dice"], abs=1e-4)
    shutil.copy(example, tmp_path / "eye.jpg")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], {})
    assert capsys.readouterr().out.endswith(f"ok {reading.vcdr}\n")


def test_a_dry_run_lists_the_files_and_needs_no_login(hub, release, example, monkeypatch, capsys):
    monkeypatch.delenv("HF_TOKEN")
    shutil.copy(example, release / "patient.jpg")
    push.main(["ada/eyes", "--release", str(release), "--space", "ada/page", "--dry-run"])
    printed = capsys.readouterr().out
    assert all(name in printed for name in ("yolo.onnx", "config.json", "app.py"))
    assert "patient" not in printed
    assert not hub.requests


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda config: config["sha256"].update({"yolo.pt": "0"}), "yolo.pt .* does not match its checksum"),
        (lambda config: config["sha256"].update({"patient.jpg": checksum(b"")}), "patient.jpg, which is no part"),
        (lambda config: config["training"].update(note="/srv/clinic/photos"), "holds a local path"),
        (lambda config: config["training"].update(note="D:\\clinic\\photos"), "holds a local path"),
        (lambda config: config["training"].update(credits=["hf_" + "x" * 34]), "holds an access token"),
    ],
)
def test_a_release_that_is_damaged_or_would_leak_is_not_sent(hub, release, spoil, message):
    change_config(release, spoil)
    with pytest.raises(SystemExit, match=message):
        push.main(["ada/eyes", "--release", str(release)])
    assert not hub.requests


@pytest.mark.parametrize(
    ("token", "repo_id", "trouble", "advice"),
    [
        ("", "ada/eyes", None, "not logged in.*hf auth login"),
        ("hf_revoked", "ada/eyes", None, "refused your token.*hf auth login"),
        (None, "bob/eyes", None, "no right to write to bob/eyes"),
        (None, "ada/eyes", "drop", "cannot be reached: check the network"),
        (None, "ada/eyes", "stall", "cannot be reached: check the network"),
        (None, "ada/eyes", 503, "cannot be reached: check the network"),
        (None, "not an id", None, "write it as owner/name"),
    ],
)
def test_a_refusal_gets_one_line_that_says_what_to_do(hub, monkeypatch, token, repo_id, trouble, advice):
    monkeypatch.setenv("HF_TOKEN", hub.token if token is None else token)
    monkeypatch.setattr("trainer.release.hub.publishing.SECONDS_IF_NOT", 2)
    hub.trouble = trouble
    with pytest.raises(SystemExit, match=advice) as stopped:
        push.main([repo_id])
    assert "\n" not in str(stopped.value)
    assert not hub.repos


@pytest.mark.parametrize("public", [False, True])
def test_a_space_is_pinned_to_the_pushed_commit_and_gets_no_token(hub, capsys, public):
    push.main(["ada/eyes", "--space", "ada/page", *["--public"] * public])
    files = hub.head("ada/page", "space")
    assert f"ada/eyes@{hub.repos['model', 'ada/eyes'].refs['main']}".encode() in files["app.py"]
    settings = SpaceCard(files["README.md"].decode()).data
    assert (settings.sdk, settings.app_file, settings.python_version) == ("gradio", "app.py", "3.11")
    assert hub.repos["space", "ada/page"].private != public
    assert ("add the secret HF_TOKEN" in capsys.readouterr().out) != public
    assert not any(hub.token.encode() in data for data in files.values())
    assert not any("secret" in path for _, path in hub.requests)
    assert not any("weights" in name for name in files)
