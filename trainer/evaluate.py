"""Score a release on labelled photographs, end to end through Analyzer."""

import argparse

from fundus_demo import Analyzer
from fundus_demo.cli import add_model_options
from fundus_demo.errors import FundusError, exit_on_error
from trainer.card import score_tables
from trainer.commands import require
from trainer.metrics import held_out, score_split
from trainer.recording import check_recordable, record_scores


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m trainer.evaluate", description=__doc__)
    parser.add_argument(
        "--data", required=True, metavar="SOURCE", help="a folder, a zip, or the id of a data set on the Hub"
    )
    parser.add_argument("--split", default="test", help="default: test")
    parser.add_argument("--mirror", action="store_true", help="flip photographs and masks left to right")
    parser.add_argument("--record", action="store_true", help="add the scores to the release's metrics.json and card")
    add_model_options(parser)
    arguments = parser.parse_args(argv)
    if arguments.record and arguments.split == "train":
        parser.error("a card holds no scores from a train split")

    require("datasets")
    from trainer.data.sources import load_splits

    analyzer = Analyzer.from_pretrained(arguments.model, roi=arguments.roi, threads=1)
    if arguments.record:
        check_recordable(analyzer.release)
    splits = load_splits(arguments.data)
    if arguments.split not in splits:
        raise FundusError(f"{arguments.data} has no {arguments.split} split; give --split {' or '.join(splits)}.")
    split = held_out(splits[arguments.split], analyzer.release)
    if trained_on := len(splits[arguments.split]) - len(split):
        print(f"Leaving out {trained_on} photographs that this release's recipe trains on.")
    if not split:
        raise FundusError(f"{split} has no photographs to score.")

    name = f"{split}{', mirrored' * arguments.mirror}{f', --roi {arguments.roi}' * (arguments.roi != 'detector')}"
    scores = {name: score_split(analyzer, split, arguments.mirror)}
    print(score_tables(scores))
    if arguments.record:
        record_scores(analyzer.release, scores)


if __name__ == "__main__":
    main()
