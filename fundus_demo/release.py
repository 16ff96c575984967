"""A release: one folder of models, with a config.json that holds their settings and checksums."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, PositiveFloat, PositiveInt

from fundus_demo.errors import ReleaseError

FORMAT_VERSION = 1
BUNDLED = Path(__file__).parent / "weights"
CONFIG = "config.json"

ModelName = Literal["locator", "unet", "yolo"]


class Config(BaseModel):
    format_version: int = FORMAT_VERSION
    input_sizes: dict[ModelName, PositiveInt]
    roi_diameters: PositiveFloat
    sha256: dict[str, str]
    # How the release was made. Inference does not read it.
    training: dict[str, Any]


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True)
class Release:
    folder: Path
    config: Config

    @classmethod
    def open(cls, source: str | os.PathLike[str] | None = None) -> Self:
        """A release folder; None or "bundled" is the one inside this package."""
        folder = BUNDLED if source in (None, "bundled") else Path(source or "")
        try:
            settings = json.loads((folder / CONFIG).read_bytes())
            if settings["format_version"] > FORMAT_VERSION:
                raise ReleaseError(f"The release in {folder} needs a newer fundus-demo; upgrade to open it.")
            return cls(folder, Config.model_validate(settings))
        except OSError as error:
            raise ReleaseError(f"{folder} is not a release folder: it has no readable {CONFIG}.") from error
        except (ValueError, KeyError, TypeError) as error:
            raise ReleaseError(f"{folder / CONFIG} is damaged, or is not a fundus-demo release's.") from error

    def read(self, name: str) -> bytes:
        """A file's bytes, checked against the config."""
        try:
            data = (self.folder / name).read_bytes()
        except OSError as error:
            raise ReleaseError(f"The release in {self.folder} has no readable {name}.") from error
        if checksum(data) != self.config.sha256.get(name):
            raise ReleaseError(f"{self.folder / name} does not match its checksum; get the release again.")
        return data
