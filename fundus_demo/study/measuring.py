"""What is done to each file, in whichever process or machine it runs. It writes nothing itself."""

from functools import lru_cache
from typing import NamedTuple

from fundus_demo.core.errors import ImageError, ReleaseError
from fundus_demo.core.photograph import Turn
from fundus_demo.core.version import __version__
from fundus_demo.files.images import read_file, read_photograph
from fundus_demo.files.inputs import InputFile
from fundus_demo.models.roi import RoiMode
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.pipeline.comparison import Visit
from fundus_demo.study.entries import NO_FACTS, Entry, Facts
from fundus_demo.study.store import pictures
from fundus_demo.study.store.places import content_key, pixel_digest
from fundus_demo.study.store.readings import Reading
from fundus_demo.study.store.rows import Outcome
from fundus_demo.study.store.settings import Options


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


class Job(NamedTuple):
    """`measure` for a worker that opens the models itself. `model` is a folder, or "bundled" wherever that is."""

    model: str
    digest: str
    version: str
    options: Options

    def __call__(self, task: Task) -> Outcome:
        return measure(_analyzer(self.model, self.digest, self.version, self.options.roi), self.options, task)


@lru_cache(maxsize=1)
def _analyzer(model: str, digest: str, version: str, roi: RoiMode) -> Analyzer:
    analyzer = Analyzer.from_pretrained(model, roi=roi, threads=1)
    if (__version__, analyzer.release.digest) != (version, digest):
        raise ReleaseError(f"Every worker needs fundus-demo {version}, and the same weights in {model}.")
    return analyzer


def measure(analyzer: Analyzer, options: Options, task: Task) -> Outcome:
    file = task.file
    try:
        data = read_file(file.path, file.name)
        photograph = read_photograph(data, name=task.name)
        reading = analyzer.analyze(photograph, turn=task.turn)
        analysis = reading.told(*options.stated(task.facts))
        files = pictures.masks(file.name, analysis) if options.masks else {}
        pixels = photograph.turned(task.turn).pixels
        if options.overlays:
            files |= pictures.overlay(file.name, pixels, analysis)
        patch = Visit.of(pixels, analysis).patch if task.to_compare else None
        thumbnail = pictures.thumbnail(pixels, analysis) if task.to_show else None
    except ImageError as error:
        cause = error.__cause__ or error
        return Outcome.error(str(error), getattr(cause, "strerror", None) or str(cause))
    except MemoryError:
        reason = f"There was not enough memory to measure {task.name}; try fewer --workers."
        return Outcome.error(reason, "not enough memory")
    entry = Entry(key=content_key(data)).measured(analysis)
    kept_patch = patch.to_bytes() if patch else None
    return Outcome(entry, Reading.of(reading), files, kept_patch, thumbnail, pixel_digest(photograph.pixels))
