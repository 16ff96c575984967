"""How long a large study takes to list and export: `python -m trainer.evaluation.study_timing [ROWS]`."""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from random import Random
from unittest.mock import patch

import fundus_demo
from fundus_demo import Analyzer
from fundus_demo.files.inputs import InputFile
from fundus_demo.pipeline.columns import Row
from fundus_demo.pipeline.comparison import Comparison
from fundus_demo.study import exports
from fundus_demo.study.cohort import comparisons
from fundus_demo.study.entries import Facts, Query
from fundus_demo.study.exports.folder import write_results
from fundus_demo.study.measuring import Task, measure
from fundus_demo.study.store import places
from fundus_demo.study.store.pictures import sampled
from fundus_demo.study.store.places import content_key
from fundus_demo.study.store.settings import Options
from fundus_demo.study.study import Study

EXAMPLE = Path(fundus_demo.__file__).parent / "ui" / "example.jpg"
REAL_FILES = 12


def large_study(folder: Path, count: int) -> Study:
    """People with two eyes, two visits and two captures, all the example's outlines under scattered readings.

    Its comparisons and the summary's pictures are stored already, as after a batch. Only the first few have files.
    """
    analyzer, random = Analyzer.from_pretrained(), Random(0)
    study = Study.start(folder / "results", analyzer.release, Options())
    outcome = measure(analyzer, Options(), Task(InputFile(EXAMPLE, EXAMPLE.name), to_show=True))
    shown = sampled(f"{number}.jpg" for number in range(count))
    units = {each.name: each.metadata["unit"] for each in fields(Row) if each.metadata["unit"]}
    measures = [(name, unit, value) for name, unit in units.items() if (value := getattr(outcome.entry, name))]
    with study.writing() as rows:
        for number in range(count):
            path, key = folder / f"{number}.jpg", f"z{number:031}"
            if number < REAL_FILES:
                path.write_bytes(data := EXAMPLE.read_bytes() + bytes(number))
                key = content_key(data)
            scattered = {name: unit.stored(value * random.gauss(1, 0.15)) for name, unit, value in measures}
            entry = replace(outcome.entry, key=key, eye="right" if number % 2 else "left", **scattered)
            person, date = number // 8, ("2021-03-01", "2026-03-01")[number // 2 % 2]
            facts = Facts(f"P{person}", date=date, others={"age": str(40 + person % 45), "sex": "FM"[person % 2]})
            thumbnail = outcome.thumbnail if path.name in shown else None
            own = replace(outcome, entry=entry, thumbnail=thumbnail, pixel_digest=key)
            rows.put(path.name, places.stored(study.home, path), facts, own)
    unchanged = Comparison(reading := analyzer.analyze(EXAMPLE), reading, True, change=0.01, smallest_change=0.1)
    with patch.object(comparisons, "_compare", lambda *_: unchanged):
        exports.eyes_csv(study)
    return study


def main(count: int = 50_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = large_study(Path(folder), count)
        steps: dict[str, Callable[[], object]] = {
            "open, count and list 100": lambda: (Study.open(study.folder).tally(), study.entries(limit=100)),
            "search": lambda: study.entries(Query("p123"), limit=100),
            "a random 100": lambda: study.entries(Query(order="random"), limit=100),
            "save a decision": lambda: study.decide(str(study.entry(1).key), verdict="accepted"),
            "the next photograph": lambda: study.exhibit(2).close_up,
            "results.csv alone": lambda: write_results(study),
            "every table and the summary": lambda: exports.bring_up_to_date(study),
        }
        print(f"{count:,} rows, {study.database.path.stat().st_size / 1e6:.0f} MB")
        for name, step in steps.items():
            wall, processor = time.perf_counter(), time.process_time()
            step()
            print(f"{name}: {time.perf_counter() - wall:.3f} s ({time.process_time() - processor:.3f} s of CPU)")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
