"""The package as a user gets it: in a new environment, outside the checkout, without the train extra."""

import shutil
import subprocess
import sys

import pytest
from gradio_client import Client, handle_file

from trainer import push

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses the POSIX layout of an environment")


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin"


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, environment, root, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", folder, root], check=True)
        (source,) = folder.glob("*.whl")
    elif (root / ".git").exists() and shutil.which("git"):
        source = f"git+{root.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    subprocess.run([environment / "pip", "uninstall", "--quiet", "--yes", "fundus-demo"], check=True)
    subprocess.run([environment / "pip", "install", "--quiet", "--no-compile", source], check=True)
    return environment


def test_the_space_alone_serves_a_reading_from_the_pulled_weights(
    environment, hub, serving, example, reading, tmp_path
):
    push.main(["ada/eyes", "--space", "ada/page"])
    for name, data in hub.head("ada/page", "space").items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    subprocess.run([environment / "pip", "uninstall", "--quiet", "--yes", "fundus-demo"], check=True)
    subprocess.run(
        [environment / "pip", "install", "-q", "--no-compile", "-r", tmp_path / "requirements.txt"], check=True
    )
    with serving([environment / "python", "app.py"], tmp_path, SPACE_ID="ada/page") as address:
        client = Client(address, analytics_enabled=False)
        row = client.predict(handle_file(example), api_name="/analyze")
    assert row["vcdr"] == pytest.approx(reading.vcdr, abs=1e-3)
    assert f"Model: ada/eyes, revision {hub.repos['model', 'ada/eyes'].refs['main']}" in str(client.config)
    assert "Your photograph is sent to the Hugging Face server" in str(client.config)


def test_analyze(installed, example, reading, tmp_path):
    subprocess.run([installed / "fundus-demo", "analyze", example], cwd=tmp_path, check=True)
    row = (tmp_path / "results/results.csv").read_text().splitlines()[1].split(",")
    assert float(row[4]) == pytest.approx(reading.vcdr, abs=1e-3)


def test_serve(installed, serving, example, reading, tmp_path):
    with serving([installed / "fundus-demo", "serve"], tmp_path) as address:
        row = Client(address, analytics_enabled=False).predict(handle_file(example), api_name="/analyze")
    assert row["vcdr"] == pytest.approx(reading.vcdr, abs=1e-3)


def test_a_push_needs_no_torch(installed, hub, tmp_path):
    assert subprocess.run([installed / "python", "-c", "import torch"], capture_output=True).returncode == 1
    subprocess.run(
        [installed / "python", "-m", "trainer.push", "ada/eyes", "--space", "ada/page"], cwd=tmp_path, check=True
    )
    assert "yolo.pt" in hub.head("ada/eyes")
    assert b"onnxruntime" in hub.head("ada/page", "space")["requirements.txt"]


@pytest.mark.parametrize("command", ["trainer.train --data . --out out", "trainer.evaluate --data ."])
def test_the_trainer_says_what_to_install(installed, tmp_path, command):
    done = subprocess.run([installed / "python", "-m", *command.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert 'pip install ".[train]"' in done.stderr
    assert "Traceback" not in done.stderr
