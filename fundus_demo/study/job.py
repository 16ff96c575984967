"""What is done to each file, in whichever process or machine it runs. It writes nothing itself."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Self

import xxhash

from fundus_demo.core.errors import ImageError, ReleaseError
from fundus_demo.core.photograph import Eye, Turn
from fundus_demo.core.version import __version__
from fundus_demo.files.images import read_photograph
from fundus_demo.files.inputs import InputFile
from fundus_demo.models.roi import RoiMode
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.pipeline.columns import Row
from fundus_demo.pipeline.comparison import Visit
from fundus_demo.release.config import Release
from fundus_demo.study import pictures, sample
from fundus_demo.study.decisions import Decision
from fundus_demo.study.facts import NO_FACTS, Facts
from fundus_demo.study.readings import Reading
from fundus_demo.study.settings import Options


class Task(NamedTuple):
    file: InputFile
    facts: Facts = NO_FACTS
    turn: Turn = 0
    to_compare: bool = False
    to_show: bool = False

    @property
    def name(self) -> str:
        """For messages."""
        return self.file.name.rpartition("/")[2]


@dataclass(frozen=True)
class Outcome:
    """A file's row as if nobody had decided anything. `files` are by their path within the results folder."""

    cells: Row
    key: str | None = None
    reading: Reading | None = None
    files: dict[str, bytes] = field(default_factory=dict)
    patch: bytes | None = None
    thumbnail: bytes | None = None

    @classmethod
    def error(cls, reason: str) -> Self:
        return cls({"status": "error", "reason": reason, "eye": "unknown"})


def content_key(data: bytes) -> str:
    """128 bits, at ten times the speed of SHA-256. It tells photographs apart, and guards against nobody."""
    return xxhash.xxh3_128_hexdigest(data)


def stated_eye(options: Options, facts: Facts) -> Eye:
    return options.eye if facts.eye == "unknown" else facts.eye


def with_all_that_is_known(reading: Analysis, options: Options, facts: Facts, decision: Decision) -> Analysis:
    """A reviewer outranks the sheet, and the sheet the command's options."""
    return decision.applied(reading, stated_eye(options, facts), facts.mm_per_px or options.mm_per_px)


def cells_of(analysis: Analysis) -> Row:
    return analysis.to_dict() | {"turn": analysis.turn, "mm_per_px": analysis.mm_per_px}


def measure(analyzer: Analyzer, options: Options, task: Task) -> Outcome:
    file = task.file
    try:
        data = file.read()
        photograph = read_photograph(data, name=task.name)
        reading = analyzer.analyze(photograph, turn=task.turn)
        analysis = with_all_that_is_known(reading, options, task.facts, Decision())
        files = pictures.masks(file.name, analysis) if options.masks else {}
        pixels = photograph.turned(task.turn).pixels
        if options.overlays:
            files |= pictures.overlay(file.name, pixels, analysis)
        patch = Visit.of(pixels, analysis).patch if task.to_compare else None
        thumbnail = sample.thumbnail(pixels, analysis) if task.to_show else None
    except ImageError as error:
        return Outcome.error(str(error))
    except MemoryError:
        return Outcome.error(f"There was not enough memory to measure {task.name}; try fewer --workers.")
    return Outcome(
        cells_of(analysis),
        content_key(data),
        Reading.of(reading),
        files,
        patch.to_bytes() if patch else None,
        thumbnail,
    )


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
