"""Many photographs into a results folder."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from fundus_demo.core.parallel import usable_cores
from fundus_demo.files.inputs import find_photographs
from fundus_demo.release.config import Release
from fundus_demo.study import workers
from fundus_demo.study.job import Job, Options
from fundus_demo.study.results import open_results, settings_for

MAX_DEFAULT_WORKERS = 16
PROGRESS_BAR = partial(tqdm, unit="photo", disable=None)


@dataclass(frozen=True)
class Batch:
    release: Release
    options: Options
    paths: list[Path]

    @property
    def settings(self) -> dict[str, Any]:
        return settings_for(self.release, self.options, self.paths)

    def run(
        self,
        out: Path,
        processes: int | None = None,
        scheduler: str | None = None,
        progress: Callable[[list[Any]], Iterable[Any]] = PROGRESS_BAR,
        fork: bool = False,
    ) -> Counter[str]:
        """Add a row for each photograph that `out` lacks, and count the statuses of them all."""
        files, job = find_photographs(self.paths), Job.of(self.release.verify(), self.options)
        with open_results(out, self.settings) as results:
            to_do = results.still_to_do(files)
            if scheduler:
                outcomes = workers.on_cluster(job, to_do, scheduler)
            else:
                processes = processes or min(usable_cores(), MAX_DEFAULT_WORKERS)
                outcomes = workers.in_processes(job, to_do, processes, fork)
            with closing(outcomes):
                for file, outcome in zip(progress(to_do), outcomes, strict=True):
                    results.add(file, outcome)
            return results.statuses(files)


def summary(statuses: Counter[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in statuses.most_common())
