"""Score a release on labelled photographs, end to end through Analyzer."""

import argparse
from pathlib import Path

from fundus_demo import Analyzer
from fundus_demo.cli.options import add_model_options, numbered_folders
from fundus_demo.core.errors import FundusError, exit_on_error
from fundus_demo.study.tables import as_cell
from trainer.commands import require
from trainer.evaluation.disc_only import RECIPE_FILE, DiscOnlyAnalyzer
from trainer.evaluation.tables import every_figure, score_tables
from trainer.release.recording import check_recordable, record_scores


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
    add_model_options(parser)
    arguments = parser.parse_args(argv)
    disc_only = bool(arguments.model) and Path(arguments.model, RECIPE_FILE).is_file()
    if arguments.record and arguments.split in ("train", "all"):
        parser.error("a card holds no scores from a train split")
    if arguments.record and disc_only:
        parser.error("a disc-only model has no card")
    out = arguments.out or next(folder for folder in numbered_folders("evaluation") if not folder.exists())
    if out.exists() and any(out.iterdir()):
        raise FundusError(f"{out} is not empty; choose another --out.")
    require("datasets", "matplotlib")
    _evaluate(arguments, disc_only, out)


def _evaluate(arguments: argparse.Namespace, disc_only: bool, out: Path) -> None:
    from trainer.data.sources import joined, load_splits
    from trainer.evaluation import plots
    from trainer.evaluation.metrics import MODELS, held_out, score_each, summarise
    from trainer.evaluation.stability import measure_stability

    analyzer: Analyzer | DiscOnlyAnalyzer
    if disc_only:
        analyzer = DiscOnlyAnalyzer(Path(arguments.model))
    else:
        analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi, threads=1)
        if arguments.record:
            check_recordable(analyzer.release)
    splits = load_splits(arguments.data)
    if arguments.split == "all":
        split = joined(list(splits.values()))
    elif arguments.split in splits:
        training = analyzer.release if isinstance(analyzer, Analyzer) else analyzer.recipe.train_on_validation_ids
        split = held_out(splits[arguments.split], training)
        if trained_on := len(splits[arguments.split]) - len(split):
            print(f"Leaving out {trained_on} photographs that this release's recipe trains on.")
    else:
        raise FundusError(f"{arguments.data} has no {arguments.split} split; give --split {' or '.join(splits)}.")
    if not split:
        raise FundusError(f"{split} has no photographs to score.")

    table = score_each(analyzer, split, arguments.mirror)
    if disc_only:
        table = table.drop(columns=table.filter(regex="_cup_|^yolo_").columns).assign(true_vcdr=None)
    scores = summarise(table, ["unet"] if disc_only else MODELS)
    if arguments.stability:
        scores.stability = measure_stability(analyzer, split)
    name = f"{split}{', mirrored' * arguments.mirror}{f', --roi {arguments.roi}' * (arguments.roi != 'detector')}"
    print(every_figure(scores), score_tables({name: scores}), sep="\n\n")
    if arguments.record and isinstance(analyzer, Analyzer):
        record_scores(analyzer.release, {name: scores})

    out.mkdir(parents=True, exist_ok=True)
    table.assign(id=table["id"].map(as_cell)).round(5).to_csv(out / "photographs.csv", index=False, errors="replace")
    (out / "scores.json").write_text(scores.model_dump_json(indent=2), encoding="utf-8")
    plots.draw_worst_cases(table, analyzer, split, arguments.mirror, out / "worst.png")
    if "vcdr_error" in scores.models["unet"]:
        plots.draw_bland_altman(table, scores, out / "bland-altman.png")
    if "auc" in scores.models["unet"]:
        plots.draw_roc(table, scores, out / "roc.png")
    print(f"\nWrote {', '.join(sorted(path.name for path in out.iterdir()))} to {out}")


if __name__ == "__main__":
    main()
