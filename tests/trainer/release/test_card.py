"""What someone who has only the card is told, with its snippets run as they stand."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import ModelCard

from fundus_demo.core.geometry import Outline
from fundus_demo.release.config import BUNDLED, Release
from trainer import push
from trainer.data.lineage import describe_parent
from trainer.release.card import render_pages
from trainer.release.recording import recorded_scores


def blocks(card, language):
    return re.findall(rf"```{language}\n(.*?)```", card, re.DOTALL)


def output_of(snippet, folder, absent, **environment):
    program = f"import sys; sys.modules.update(dict.fromkeys({absent}))\n{snippet}"
    return subprocess.check_output([sys.executable, "-c", program], cwd=folder, env=os.environ | environment, text=True)


@pytest.fixture(scope="module")
def card():
    return render_pages(Release.open().config, recorded_scores(Release.open()), "bundled")["README.md"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, example):
    folder = shutil.copytree(BUNDLED, tmp_path_factory.mktemp("card") / "weights")
    shutil.copy(example, folder / "eye.jpg")
    return folder


def test_a_pushed_card_installs_the_package_and_runs_the_model(hub, example, reading, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_DISABLE_UPDATE_CHECK", "1")  # or `hf` asks PyPI
    monkeypatch.delenv("HF_HUB_ETAG_TIMEOUT", raising=False)  # a mirror's setting can overflow it
    push.main(["ada/eyes"])
    card = hub.head("ada/eyes")["README.md"].decode()
    _, download, enter, install = map(shlex.split, blocks(card, "sh")[0].splitlines())
    hf = shutil.which(download[0], path=Path(sys.executable).parent)
    subprocess.run([hf, *download[1:]], cwd=tmp_path, check=True, capture_output=True)
    folder, site = tmp_path / enter[1], tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", *install, "--no-deps", "--no-index", "--target", site], cwd=folder, check=True
    )
    shutil.copy(example, folder / "eye.jpg")
    snippet = blocks(card, "python")[0] + "print(sys.modules['fundus_demo'].__file__)"
    said, place = output_of(snippet, folder, ["torch", "trainer"], PYTHONPATH=str(site)).splitlines()
    assert said == f"{reading.status} {reading.vcdr}"
    assert Path(place).is_relative_to(site)


def test_the_ultralytics_snippet_outlines_a_whole_photograph(card, folder, reading):
    snippet = blocks(card, "python")[1] + "import json; print(json.dumps({k: v.tolist() for k, v in outlines.items()}))"
    printed = output_of(snippet, folder, ["fundus_demo", "trainer"], ULTRALYTICS_SAFE_LOAD="0")
    found = {name: Outline(np.array(points)) for name, points in json.loads(printed.splitlines()[-1]).items()}
    assert found["disc"].box.iou(reading.combined.disc.box) > 0.8
    assert found["cup"].box.iou(reading.combined.cup.box) > 0.5


def test_the_onnxruntime_snippet_reads_as_the_package_does(card, folder, reading):
    printed = output_of(blocks(card, "python")[2], folder, ["fundus_demo", "trainer", "cv2"])
    read = {file: float(vcdr) for file, vcdr in map(str.split, printed.splitlines())}
    assert read == pytest.approx({"unet.onnx": reading.unet.vcdr, "yolo.onnx": reading.yolo.vcdr}, abs=0.04)


def test_every_input_and_output_is_described(card):
    described = re.findall(r"`(\w+)` \((1.*?),?\)", card)
    files = Release.open().config.files.values()
    sessions = [onnxruntime.InferenceSession(BUNDLED / one.graph, providers=["CPUExecutionProvider"]) for one in files]
    outputs = [(output.name, len(output.shape)) for session in sessions for output in session.get_outputs()]
    assert [(name, shape.count(",") + 1) for name, shape in described] == outputs
    assert {(one.name, one.type) for session in sessions for one in session.get_inputs()} == {
        ("pixels", "tensor(uint8)")
    }


def test_the_metadata_holds_the_scores_and_the_true_terms(card):
    data = ModelCard(card).data
    results = {(one.dataset_type, one.dataset_split, one.metric_type): one.metric_value for one in data.eval_results}
    published = recorded_scores(Release.open())["refuge/test"].models["combined"]
    assert results["refuge", "test", "cup_dice"] == pytest.approx(published["cup_dice"], abs=1e-4)
    assert (data.model_name, data.license, data.license_name) == ("fundus-demo", "other", "research-only-and-agpl-3.0")


def card_of(**training):
    config = Release.open().config
    config.sha256["unet.onnx"] = "another"
    config.training |= {"photographs": {"my *camera*": 24}, "model_labelled": [], "compared": {}} | training
    return ModelCard(render_pages(config, {}, "ada/mine")["README.md"])


@pytest.mark.parametrize(("repo_id", "base"), [("ada/eyes", "ada/eyes"), (None, "timm/mobilenetv2_100.ra_in1k")])
def test_a_fine_tuned_card_has_its_own_title_base_model_and_comparison(repo_id, base):
    error = {"photographs": 6, "before": 0.08, "after": 0.03, "interval": [-0.07, -0.03], "verdict": "better"}
    parent = describe_parent(Release.open(repo_id=repo_id))
    card = card_of(parent=parent, compared={"mine/validation": {"figures": {"vcdr_error": error}}})
    assert r"# fundus-demo, fine-tuned on my \*camera\*: optic disc" in card.text
    assert card.data.base_model == base
    assert "| vCDR error | 6 | 0.080 | 0.030 | -0.050 (-0.070 to -0.030) | better |" in card.text


@pytest.mark.parametrize(
    ("training", "credited", "research_only"),
    [
        ({"photographs": {"photodir": 9}}, [], False),
        ({"photographs": {"deepdrid": 9}}, ["DeepDRiD"], False),
        ({"photographs": {"odir": 9}, "model_labelled": ["odir"]}, ["ODIR-5K", "RIM-ONE DL"], True),
        ({"inherited_sources": ["deepdrid"]}, ["DeepDRiD", "RIM-ONE DL"], True),
    ],
)
def test_credit_and_terms_follow_the_data(training, credited, research_only):
    card = card_of(**{"inherited_sources": [], **training})
    assert [name for name in ("ODIR-5K", "DeepDRiD", "RIM-ONE DL") if f"- {name}:" in card.text] == credited
    assert card.data.license_name.startswith("research-only") == research_only
