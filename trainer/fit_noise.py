"""Fit a release's noise again, to eyes that were photographed more than once, and record its scores on them."""

import argparse

from fundus_demo import Analyzer
from fundus_demo.core.errors import FundusError, exit_on_error
from trainer.commands import require
from trainer.evaluation.tables import score_tables
from trainer.release.recording import check_recordable, record_scores, recorded_scores


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m trainer.fit_noise", description=__doc__)
    parser.add_argument("release", metavar="RELEASE", help="a release folder, or 'bundled'; it is changed in place")
    parser.add_argument("--data", nargs="+", required=True, metavar="SOURCE", help="their validation splits are used")
    arguments = parser.parse_args(argv)
    require("datasets", "scipy")
    from trainer.data.lineage import Lineage
    from trainer.data.sources import load_sources
    from trainer.evaluation.metrics import held_out, score_each, summarise
    from trainer.evaluation.repeats import read_eyes, score_eyes
    from trainer.release.noise import MIN_EYES, noise_of

    analyzer = Analyzer.from_pretrained(arguments.release, threads=1)
    check_recordable(release := analyzer.release)
    validation = (split for split in load_sources(arguments.data) if split.name == "validation")
    splits = {str(split): Lineage.of(release.config).leave_out(held_out(split, release)) for split in validation}
    read = {name: eyes for name, split in splits.items() if (eyes := read_eyes(analyzer, split))}
    if not (noise := noise_of(read)):
        raise FundusError(f"A fit takes a validation split with {MIN_EYES} eyes that have two aligned photographs.")
    release.config.noise, scores = noise, recorded_scores(release)
    for name, eyes in read.items():
        scores[name] = scores.get(name) or summarise(score_each(analyzer, splits[name]))
        scores[name].repeats = score_eyes(eyes, noise, name)
    record_scores(release, scores)
    print(score_tables({name: scores[name] for name in read}))


if __name__ == "__main__":
    main()
