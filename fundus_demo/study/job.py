"""What a batch does to each file, in whichever process or machine it runs."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from fundus_demo.core.errors import ImageError, ReleaseError
from fundus_demo.core.photograph import Eye
from fundus_demo.files.images import encode_image, read_photograph
from fundus_demo.files.inputs import MASKS, OVERLAYS, InputFile
from fundus_demo.models.roi import RoiMode
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.pipeline.columns import Row
from fundus_demo.present import drawing
from fundus_demo.release.config import Release


@dataclass(frozen=True)
class Outcome:
    """`files` are by path within the results folder. Workers write nothing themselves."""

    row: Row
    files: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def error(cls, reason: str) -> Self:
        return cls({"status": "error", "reason": reason, "eye": "unknown"})


@dataclass(frozen=True)
class Options:
    roi: RoiMode = "detector"
    masks: bool = False
    overlays: bool = False
    eye: Eye = "unknown"
    mm_per_px: float | None = None


@dataclass(frozen=True)
class Job:
    """`model` is a folder, or "bundled" wherever that is installed."""

    model: str
    digest: str
    options: Options

    @classmethod
    def of(cls, release: Release, options: Options) -> Self:
        return cls("bundled" if release.is_bundled else str(release.folder.absolute()), release.digest, options)

    def __call__(self, file: InputFile) -> Outcome:
        options = self.options
        analyzer = _analyzer(self.model, self.digest, options.roi)
        try:
            photograph = read_photograph(file.path)
            analysis = analyzer.analyze(photograph, eye=options.eye, mm_per_px=options.mm_per_px)
        except ImageError as error:
            return Outcome.error(str(error))
        except MemoryError:
            return Outcome.error(f"There was not enough memory to read {file.path.name}.")
        files = {
            f"{MASKS}/{model}/{file.name}.png": encode_image(segmentation.mask(), ".png")
            for model, segmentation in analysis.segmentations.items()
            if options.masks and segmentation.disc
        }
        if options.overlays:
            files[f"{OVERLAYS}/{file.name}.jpg"] = encode_image(drawing.overlay(photograph.pixels, analysis), ".jpg")
        return Outcome(analysis.to_dict(), files)


@lru_cache(maxsize=1)
def _analyzer(model: str, digest: str, roi: RoiMode) -> Analyzer:
    analyzer = Analyzer.from_pretrained(model, roi=roi, threads=1)
    if analyzer.release.digest != digest:
        raise ReleaseError(f"A worker found other weights in {model}; every worker needs the same release.")
    return analyzer
