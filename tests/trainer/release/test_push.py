"""The real huggingface_hub client against a loopback hub."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from huggingface_hub import SpaceCard

from fundus_demo import Analyzer
from fundus_demo.release.config import BUNDLED, checksum
from tests.loopback_hub import WITH_XET, Repo
from trainer import push, train
from trainer.release.hub.package import WHEEL, code_files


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
    assert set(hub.head("ada/fundus-demo")) == {WHEEL, "LICENSE", *(path.name for path in BUNDLED.iterdir())}
    terms, _, licence = hub.head("ada/fundus-demo")["LICENSE"].decode().partition("GNU AFFERO GENERAL PUBLIC LICENSE")
    assert all(words in terms for words in ("research and education only", "- REFUGE: Orlando"))
    assert "TERMS AND CONDITIONS" in licence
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
        (None, "bob/eyes", None, "bob/eyes.*refused to write.*under this namespace"),
        (None, "ada/eyes", "drop", "cannot be reached.*Check the network"),
        (None, "ada/eyes", "stall", "cannot be reached.*Check the network"),
        (None, "ada/eyes", 503, "cannot be reached.*Check the network"),
        (None, "ada/eyes", 429, "rate limit was reached. Wait"),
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
    assert (settings.sdk, settings.app_file, settings.python_version) == ("gradio", "app.py", "3.14")
    assert hub.repos["space", "ada/page"].private != public
    assert ("add the secret HF_TOKEN" in capsys.readouterr().out) != public
    assert not any(hub.token.encode() in data for data in files.values())
    assert not any("secret" in path for _, path in hub.requests)
    assert not any("weights" in name for name in files)


def test_all_of_the_package_but_its_weights_is_sent(root):
    files = (path for path in (root / "fundus_demo").rglob("*") if path.is_file())
    wanted = {path.relative_to(root) for path in files if not {"weights", "__pycache__"} & set(path.parts)}
    assert set(code_files()) == {path.as_posix() for path in wanted}


def test_without_a_paid_plan_the_message_says_so_and_what_was_pushed(hub):
    hub.paid_plan = False
    message = "model is on the Hub as ada/eyes@release-.*needs a paid plan: PRO.*Dockerfile"
    with pytest.raises(SystemExit, match=message):
        push.main(["ada/eyes", "--space", "ada/page"])
    assert set(hub.repos) == {("model", "ada/eyes")}
    hub.repos["space", "ada/page"] = Repo(private=True)
    hub.repos["space", "ada/page"].commit({})
    push.main(["ada/eyes", "--space", "ada/page"])
    assert "app.py" in hub.head("ada/page", "space"), "a Space that exists needs no plan to be updated"


@pytest.mark.parametrize(
    ("trouble", "advice"),
    [(403, "refused to write.*quota"), (413, "ada/eyes.*refused.*413"), (429, "rate limit"), ("drop", "be reached")],
)
def test_trouble_with_the_large_file_storage_is_told_apart(hub, root, trouble, advice):
    hub.xet_trouble = trouble
    command = [sys.executable, "-m", "trainer.push", "ada/eyes"]
    done = subprocess.run(command, cwd=root, env=os.environ | WITH_XET, capture_output=True, text=True, timeout=60)
    assert re.fullmatch(f"error: .*{advice}.*\n", done.stderr)
    assert not hub.repos["model", "ada/eyes"].commits


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--recipe", "fine-tune"], "add --init"), (["--recipe", "paper-unet", "--push", "ada/eyes"], "cannot be pushed")],
)
def test_a_mistake_that_can_be_known_at_the_start_stops_there(tmp_path, capsys, options, message):
    with pytest.raises(SystemExit, match="2"):
        train.main(["--data", "nowhere", "--out", str(tmp_path / "out"), *options])
    assert message in capsys.readouterr().err


def test_a_user_s_own_ultralytics_folder_is_kept(root, tmp_path):
    command = [sys.executable, "-c", "import os, trainer; print(os.environ['YOLO_CONFIG_DIR'], end='')"]
    environment = os.environ | {"YOLO_CONFIG_DIR": str(tmp_path)}
    assert subprocess.check_output(command, cwd=root, env=environment, text=True) == str(tmp_path)


def test_pushing_needs_nothing_of_the_train_extra(root):
    absent = "import sys; sys.modules.update(dict.fromkeys(['torch', 'datasets', 'pandas', 'scipy']))"
    program = f"{absent}; from trainer import push; push.main(['--dry-run'])"
    assert "yolo.pt" in subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True)
