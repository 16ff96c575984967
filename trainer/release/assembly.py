"""From three checkpoints to a release: exported, calibrated, scored and described."""

from pathlib import Path
from typing import Any

import numpy as np

from fundus_demo import Analyzer
from fundus_demo.models import roi
from fundus_demo.release.config import MODELS, SCORES, USUAL_FILES, Config, ModelName, Release, checksum
from trainer.augment import views
from trainer.data.lineage import Lineage
from trainer.data.samples import Sample
from trainer.data.sources import Split
from trainer.evaluation.comparison import compare
from trainer.evaluation.metrics import held_out, score_each, summarise
from trainer.evaluation.repeats import score_repeats
from trainer.evaluation.stability import measure_stability
from trainer.evaluation.tables import ACCURACY, score_tables
from trainer.evaluation.verdicts import comparison_tables
from trainer.recipes import Recipe
from trainer.release.calibrate import MIN_READINGS, familiar_from
from trainer.release.export import export_onnx
from trainer.release.eyes import fit_eye_weights
from trainer.release.noise import fit_noise
from trainer.release.recording import record_scores
from trainer.release.trial import Trial
from trainer.training.checkpoints import open_network

TYPICAL_VIEWS = 96


def export_models(out: Path, recipe: Recipe, samples: list[Sample], models: list[ModelName]) -> None:
    """Add an ONNX file for each checkpoint in `out`."""
    rng = np.random.default_rng(recipe.seed)
    for name in models:
        size, files = recipe.schedules[name].size, USUAL_FILES[name]
        view = views.FOR_MODEL[name, recipe.views][0]
        drawn = rng.integers(len(samples), size=TYPICAL_VIEWS * recipe.int8)
        typical = [roi.standardise(view(samples[number], size, recipe, rng).pixels) for number in drawn]
        export_onnx(open_network(name, out / files.checkpoint, recipe), size, out / files.graph, typical)


def new_release(out: Path, recipe: Recipe, record: dict[str, Any]) -> Release:
    config = Config(
        input_sizes={name: recipe.schedules[name].size for name in MODELS},
        roi_diameters=recipe.roi_diameters,
        window=recipe.window,
        sha256={file: checksum((out / file).read_bytes()) for files in USUAL_FILES.values() for _, file in files},
        training=record,
    )
    return Release(out, config)


def finish_release(
    release: Release, parent: Release | None, samples: list[Sample], splits: list[Split], final: bool
) -> None:
    """Fit and score on validation photographs that trained no ancestor. `final` adds test splits, and stability."""
    config, lineage, analyzer = release.config, Lineage.of(release.config), Analyzer(release, threads=1)

    def unseen(name: str) -> list[Split]:
        named = (split for split in splits if split.name == name and not split.is_model_labelled)
        return list(filter(None, (lineage.leave_out(held_out(split, release)) for split in named)))

    validation, trial, earlier = unseen("validation"), Trial(), parent.config if parent else None
    config.eye_weights = fit_eye_weights(samples) or (earlier.eye_weights if earlier else None)
    for split in validation:
        trial.add(analyzer, split)
    trial.fit(config, familiar_from(samples), earlier)
    config.noise = fit_noise(analyzer, [*validation, *(split for split in splits if split.name == "train")], parent)

    scores, compared = {}, {}
    for split in (*validation, *(unseen("test") if final else ())):
        table = score_each(analyzer, split)
        scores[str(split)] = summarise(table)
        scores[str(split)].repeats = score_repeats(analyzer, split)
        if final:
            scores[str(split)].stability = measure_stability(analyzer, split)
        if parent and split.has_masks:
            compared[str(split)] = compare(score_each(Analyzer(parent, threads=1), split), table)
    config.training["compared"] = {name: one.model_dump() for name, one in compared.items()}
    record_scores(release, scores)

    if scores:
        print(score_tables(scores, [ACCURACY]), f"The other scores are in {release.folder / SCORES}.", sep="\n\n")
    else:
        print("There is no validation split, so the model is not scored or compared.")
    few = f"a fit of its own takes {MIN_READINGS} validation readings, and there are {len(trial.readings)}"
    if not config.calibration:
        print(f"The model gives no interval: {few}.")
    elif config.calibration.rescaled_by is not None:
        print(f"The interval is the starting model's, recalibrated: {few}.")
    if compared:
        print(comparison_tables(compared))
