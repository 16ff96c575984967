"""A release: one folder of models, with a config.json that holds their settings and checksums."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, PositiveFloat, PositiveInt

from fundus_demo.core.errors import ReleaseError
from fundus_demo.models.roi import RoiMode
from fundus_demo.trust.interval import Calibration
from fundus_demo.trust.noise import Noise
from fundus_demo.trust.thresholds import Thresholds

FORMAT_VERSION = 5
BUNDLED = Path(__file__).parents[1] / "weights"

ModelName = Literal["locator", "unet", "yolo"]

CONFIG, METRICS, CARD, SCORES = "config.json", "metrics.json", "README.md", "scores.md"
MODELS: tuple[ModelName, ...] = get_args(ModelName)
MODEL_TITLES = {"yolo": "YOLOv8", "unet": "U-Net"}
# The readings at which a release reports sensitivity and specificity.
SCREENING_THRESHOLDS = (0.5, 0.6, 0.7)

# A bare name, so that a stranger's config cannot point outside its folder.
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class ModelFiles(BaseModel):
    graph: FileName
    checkpoint: FileName


# What the trainer writes, and what formats 1 and 2 hold without listing it.
USUAL_FILES: dict[ModelName, ModelFiles] = {
    "locator": ModelFiles(graph="locator.onnx", checkpoint="locator.safetensors"),
    "unet": ModelFiles(graph="unet.onnx", checkpoint="unet.safetensors"),
    "yolo": ModelFiles(graph="yolo.onnx", checkpoint="yolo.pt"),
}


class Screening(BaseModel):
    """How well a reading at or above each threshold told glaucoma from none, on one set of photographs."""

    data: str
    photographs: int
    sensitivity: dict[float, float]
    specificity: dict[float, float]


def _listed(screening: object) -> object:
    """Before format 4, a release held the figures of one set at most."""
    return [screening] if isinstance(screening, dict) else screening or []


class Config(BaseModel):
    format_version: int = FORMAT_VERSION
    files: Annotated[dict[ModelName, ModelFiles], Field(min_length=len(MODELS))] = USUAL_FILES
    input_sizes: Annotated[dict[ModelName, PositiveInt], Field(min_length=len(MODELS))]
    roi_diameters: PositiveFloat
    # The only window that the models were trained on, unless that is "detector".
    window: RoiMode = "detector"
    thresholds: Thresholds = Thresholds()
    calibration: Calibration | None = None
    noise: Noise | None = None
    screening: Annotated[list[Screening], BeforeValidator(_listed)] = []
    eye_weights: list[float] | None = None
    sha256: dict[str, str]
    # How the release was made. Inference does not read it.
    training: dict[str, Any]

    def files_needed(self, checkpoints: bool = False) -> list[str]:
        """What follows the config. The card is not among them, because owners edit it on the Hub."""
        graphs = [files.graph for files in self.files.values()]
        return [*graphs, *(files.checkpoint for files in self.files.values()), METRICS] if checkpoints else graphs


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Release:
    """`repo_id` is set when the folder is a snapshot in the Hub's cache."""

    folder: Path
    config: Config
    repo_id: str | None = None

    @classmethod
    def open(cls, folder: Path = BUNDLED, repo_id: str | None = None) -> Self:
        place = repo_id or folder
        try:
            settings = json.loads((folder / CONFIG).read_bytes())
            if settings["format_version"] > FORMAT_VERSION:
                raise ReleaseError(f"The release in {place} needs a newer fundus-demo; upgrade to open it.")
            return cls(folder, Config.model_validate(settings), repo_id)
        except OSError as error:
            raise ReleaseError(f"{place} is not a release folder: it has no readable {CONFIG}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise ReleaseError(f"The {CONFIG} in {place} is damaged, or is not a fundus-demo release's.") from error

    @property
    def is_bundled(self) -> bool:
        return self.folder.resolve() == BUNDLED.resolve()

    @property
    def name(self) -> str:
        """Never a path, because the page shows it."""
        return self.repo_id or ("bundled" if self.is_bundled else self.folder.resolve().name)

    @property
    def digest(self) -> str:
        """Of everything that bears on a reading, wherever the release is kept."""
        models = "".join(self.config.sha256.get(file, "") for file in self.config.files_needed())
        others = {"format_version", "screening", "sha256", "training"}
        settings = self.config.model_dump_json(exclude=others, exclude_defaults=True)
        return checksum((models + settings).encode())[:12]

    @property
    def revision(self) -> str:
        """The Hub's commit, or for a folder its digest."""
        return self.folder.name if self.repo_id else self.digest

    def read(self, name: str) -> bytes:
        """A file's bytes, checked against the config."""
        place = self.repo_id or self.folder
        try:
            data = (self.folder / name).read_bytes()
        except OSError as error:
            raise ReleaseError(f"The release in {place} has no readable {name}.") from error
        if checksum(data) != self.config.sha256.get(name):
            raise ReleaseError(f"{name} in {place} does not match its checksum: the release is damaged.")
        return data

    def verify(self, checkpoints: bool = False) -> Self:
        for name in self.config.files_needed(checkpoints):
            self.read(name)
        return self
