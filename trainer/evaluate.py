"""Score a release on labelled photographs, end to end through Analyzer."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from fundus_demo import Analyzer
from fundus_demo.cli.options import add_model_options, numbered_folders
from fundus_demo.core.errors import FundusError, exit_on_error
from fundus_demo.files.labels.classes import add_classes_option
from fundus_demo.files.sheets.writing import as_cell
from trainer.commands import require
from trainer.data.lineage import Lineage
from trainer.evaluation.disc_only import RECIPE_FILE, DiscOnlyAnalyzer
from trainer.evaluation.tables import every_figure, score_tables
from trainer.evaluation.verdicts import comparison_tables
from trainer.release.recording import check_recordable, record_scores

if TYPE_CHECKING:
    from trainer.data.sources import Split


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m trainer.evaluate", description=__doc__)
    add = parser.add_argument
    add("--data", required=True, metavar="SOURCE", help="a folder, a zip, or the id of a data set on the Hub")
    add("--split", default="test", help="a split's name, or all (default: test)")
    add("--out", type=Path, metavar="DIR", help="for the tables and plots (default: evaluation, then evaluation-2)")
    add("--mirror", action="store_true", help="flip photographs and masks left to right")
    add("--stability", action="store_true", help="also crop, rescale, mirror and recompress each photograph")
    add("--record", action="store_true", help="add the scores to the release's metrics.json and card")
    add("--against", metavar="SOURCE", help="compare with another model: 'bundled', a folder or a Hub id")
    add("--with-trained", action="store_true", help="also score photographs that trained the model or its parent")
    add_classes_option(parser)
    add_model_options(parser)
    arguments = parser.parse_args(argv)
    disc_only = bool(arguments.model) and Path(arguments.model, RECIPE_FILE).is_file()
    if arguments.record and (arguments.split in ("train", "all") or arguments.with_trained):
        parser.error("a card holds no scores from a train split, or of photographs that trained the model")
    if arguments.record and disc_only:
        parser.error("a disc-only model has no card")
    if arguments.against and disc_only:
        parser.error("a disc-only model cannot be compared")
    out = arguments.out or next(folder for folder in numbered_folders("evaluation") if not folder.exists())
    if out.exists() and any(out.iterdir()):
        raise FundusError(f"{out} is not empty; choose another --out.")
    require("datasets", "matplotlib")
    _evaluate(arguments, disc_only, out)


def _evaluate(arguments: argparse.Namespace, disc_only: bool, out: Path) -> None:
    from trainer.evaluation import plots
    from trainer.evaluation.comparison import compare
    from trainer.evaluation.metrics import MODELS, score_each, summarise
    from trainer.evaluation.repeats import score_repeats
    from trainer.evaluation.stability import measure_stability

    analyzer: Analyzer | DiscOnlyAnalyzer
    if disc_only:
        analyzer = DiscOnlyAnalyzer(Path(arguments.model))
    else:
        analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi, threads=1)
        if arguments.record:
            check_recordable(analyzer.release)
    other = Analyzer.from_pretrained(arguments.against, roi=arguments.roi, threads=1) if arguments.against else None
    split = _photographs_to_score(arguments, [analyzer, other] if other else [analyzer])
    if other and (not split.has_masks or split.is_model_labelled):
        raise FundusError(f"Comparing two models takes masks that people drew, and {split} has none.")

    table = score_each(analyzer, split, arguments.mirror)
    if disc_only:
        table = table.drop(columns=table.filter(regex="_cup_|^yolo_").columns).assign(true_vcdr=None)
    scores = summarise(table, ["unet"] if disc_only else MODELS)
    if isinstance(analyzer, Analyzer):
        scores.repeats = score_repeats(analyzer, split)
    if arguments.stability:
        scores.stability = measure_stability(analyzer, split)
    name = f"{split}{', mirrored' * arguments.mirror}{f', --roi {arguments.roi}' * (arguments.roi != 'detector')}"
    print(*([every_figure(scores)] if any(scores.models.values()) else []), score_tables({name: scores}), sep="\n\n")
    if other:
        comparison = compare(score_each(other, split, arguments.mirror), table)
        print(f"\n{comparison_tables({name: comparison})}")
    if arguments.record and isinstance(analyzer, Analyzer):
        record_scores(analyzer.release, {name: scores})

    out.mkdir(parents=True, exist_ok=True)
    table.assign(id=table["id"].map(as_cell)).round(5).to_csv(out / "photographs.csv", index=False, errors="replace")
    (out / "scores.json").write_text(scores.model_dump_json(indent=2), encoding="utf-8")
    if other:
        (out / "comparison.json").write_text(comparison.model_dump_json(indent=2), encoding="utf-8")
    plots.draw_worst_cases(table, analyzer, split, arguments.mirror, out / "worst.png")
    if "vcdr_error" in scores.models["unet"]:
        plots.draw_bland_altman(table, scores, out / "bland-altman.png")
    if "auc" in scores.models["unet"]:
        plots.draw_roc(table, scores, out / "roc.png")
    print(f"\nWrote {', '.join(sorted(path.name for path in out.iterdir()))} to {out}")


def _photographs_to_score(arguments: argparse.Namespace, models: list[Analyzer | DiscOnlyAnalyzer]) -> Split:
    from trainer.data.sources import joined, load_splits

    splits = load_splits(arguments.data, arguments.classes)
    if arguments.split not in (*splits, "all"):
        raise FundusError(f"{arguments.data} has no {arguments.split} split; give --split {' or '.join(splits)}.")
    chosen = [split for name, split in splits.items() if arguments.split in (name, "all")]
    for split in (split for split in chosen if split.is_model_labelled):
        print(f"The masks of {split} are model-labelled, so nothing is scored against them.")
    for model in () if arguments.with_trained else models:
        chosen = [_unseen(split, model) for split in chosen]
    configs = [model.release.config for model in models if isinstance(model, Analyzer)]
    if unrecorded := sorted({name for config in configs for name in Lineage.of(config).unrecorded}):
        print(
            f"No record was kept of which photographs of {', '.join(unrecorded)} trained; only those names are known."
        )
    if not any(chosen):
        raise FundusError("No photograph is left to score. Choose another --split, or add --with-trained.")
    return joined(list(filter(None, chosen))) if arguments.split == "all" else chosen[0]


def _unseen(split: Split, model: Analyzer | DiscOnlyAnalyzer) -> Split:
    from trainer.evaluation.metrics import held_out

    if isinstance(model, Analyzer):
        split = Lineage.of(model.release.config).leave_out(split)
    rest = held_out(split, model.release if isinstance(model, Analyzer) else model.recipe.train_on_validation_ids)
    if len(rest) < len(split):
        print(f"Leaving out {len(split) - len(rest)} of {split} whose ids the model's recipe trains on.")
    return rest


if __name__ == "__main__":
    main()
