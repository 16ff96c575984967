import numpy as np
import pytest

from fundus_demo import Analyzer
from fundus_demo.files.inputs import InputFile
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.study.decided.corrections import write_corrections
from fundus_demo.study.store.settings import Options
from fundus_demo.study.study import Study


def test_a_correction_trains_a_model_towards_it(analyzer, example, reading, tmp_path):
    study, found = Study.start(tmp_path / "results", analyzer.release, Options()), reading.combined
    stretch = 1 + 0.1 / reading.vcdr
    cup = found.cup.mapped(np.array([[1, 0, 0], [0, stretch, (1 - stretch) * found.cup.box.top]]))
    drawn = Segmentation(found.height, found.width, found.disc, cup)
    study.decide(study.add(analyzer, InputFile(example, example.name)).key, outlines=drawn)
    write_corrections(study, tmp_path / "corrections.zip")
    shown = drawn.vcdr

    pytest.importorskip("datasets", reason="training needs the train extra")
    from trainer import train

    options = ["--init", "bundled", "--recipe", "fine-tune", "--set", "locator.epochs=0", "yolo.epochs=0"]
    short = ["unet.epochs=1", "unet.steps_per_epoch=30", "unet.batch=4", "unet.learning_rate=5e-4"]
    train.main(["--data", str(tmp_path / "corrections.zip"), "--out", str(tmp_path / "mine"), *options, *short])
    learnt = Analyzer.from_pretrained(tmp_path / "mine").analyze(example).unet.vcdr
    assert abs(learnt - shown) < abs(reading.unet.vcdr - shown)
