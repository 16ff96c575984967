"""What a batch sends to its workers."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

from fundus_demo.core.errors import ReleaseError
from fundus_demo.core.version import __version__
from fundus_demo.models.roi import RoiMode
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.release.config import Release
from fundus_demo.study.measuring import Task, measure
from fundus_demo.study.store.outcome import Outcome
from fundus_demo.study.store.settings import Options


@dataclass(frozen=True)
class Job:
    """`measure` for a worker that opens the models itself. `model` is a folder, or "bundled" wherever that is."""

    model: str
    digest: str
    options: Options
    version: str

    @classmethod
    def of(cls, release: Release, options: Options) -> Self:
        model = "bundled" if release.is_bundled else str(release.folder.absolute())
        return cls(model, release.digest, options, __version__)

    def __call__(self, task: Task) -> Outcome:
        if self.version != __version__:
            raise ReleaseError(f"A worker has fundus-demo {__version__}; every worker needs {self.version}.")
        return measure(_analyzer(self.model, self.digest, self.options.roi), self.options, task)


@lru_cache(maxsize=1)
def _analyzer(model: str, digest: str, roi: RoiMode) -> Analyzer:
    analyzer = Analyzer.from_pretrained(model, roi=roi, threads=1)
    if analyzer.release.digest != digest:
        raise ReleaseError(f"A worker found other weights in {model}; every worker needs the same release.")
    return analyzer
