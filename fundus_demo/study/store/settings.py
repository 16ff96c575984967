"""How a study was made. Every row of a study comes from one model, one set of options and one version."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

from fundus_demo.core.errors import FundusError
from fundus_demo.core.photograph import Eye, Stated, Turn
from fundus_demo.core.version import __version__
from fundus_demo.files.inputs import SETTINGS
from fundus_demo.models.roi import RoiMode
from fundus_demo.release.config import Config, Release, checksum
from fundus_demo.study.entries import Facts

FORMAT_VERSION = 3
# The last version to write format 1, which did not say who wrote it.
FORMAT_1_WRITER = "0.3.0 or earlier"


@dataclass(frozen=True)
class Options:
    """What `analyze` applies to every photograph of a study.

    Example:
        >>> Options(masks=True, turn=180)
    """

    roi: RoiMode = "detector"
    masks: bool = False
    overlays: bool = False
    eye: Eye = "unknown"
    mm_per_px: float | None = None
    turn: Turn = 0

    def stated(self, facts: Facts) -> Stated:
        """The sheet outranks the command's options."""
        return Stated(self.eye if facts.eye == "unknown" else facts.eye, facts.mm_per_px or self.mm_per_px)


@dataclass(frozen=True)
class Settings:
    """What fundus-demo.json holds. `inputs` is a digest, by which a command without --out finds its own folder."""

    model_name: str
    model_revision: str
    model_digest: str
    options: Options
    inputs: str = ""
    version: str = __version__
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, release: Release, options: Options, paths: list[Path] | None = None) -> Self:
        inputs = checksum(b"\0".join(os.fsencode(path.absolute()) for path in paths or []))
        return cls(release.name, release.revision, release.digest, options, inputs)

    @classmethod
    def stored_in(cls, folder: Path) -> Self | None:
        """None where the folder is not a study."""
        try:
            stored = json.loads((folder / SETTINGS).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise FundusError(f"The results in {folder} need a newer fundus-demo; upgrade to open them.")
            model, given = stored["model"], stored["settings"]
            options = Options(**{field.name: given[field.name] for field in fields(Options) if field.name in given})
            made = stored["inputs"], stored.get("version", FORMAT_1_WRITER), stored["format_version"]
            return cls(model["name"], model["revision"], given["model_digest"], options, *made)
        except OSError, ValueError, KeyError, TypeError:
            return None

    @property
    def traced(self) -> bool:
        """Whether the models' masks are the originals, and their outlines were traced from those."""
        return self.version == FORMAT_1_WRITER

    def is_stored_in(self, folder: Path) -> bool:
        with suppress(FundusError):
            return self == self.stored_in(folder)
        return False

    def write(self, folder: Path) -> None:
        stored = {
            "format_version": self.format_version,
            "version": self.version,
            "model": {"name": self.model_name, "revision": self.model_revision},
            "settings": {"model_digest": self.model_digest, **asdict(self.options)},
            "inputs": self.inputs,
        }
        (partial := folder / f".{SETTINGS}.{os.getpid()}").write_text(json.dumps(stored, indent=2) + "\n")
        partial.replace(folder / SETTINGS)

    def differences(self, other: Settings) -> list[str]:
        """The names of what would make the two sets of readings differ."""
        ours, theirs = self._bearing_on_readings(), other._bearing_on_readings()
        return [name for name in ours if ours[name] != theirs[name]]

    def _bearing_on_readings(self) -> dict[str, Any]:
        options = {name: value for name, value in asdict(self.options).items() if name not in ("masks", "overlays")}
        return {"fundus-demo version": self.version, "model": self.model_digest, **options}


@dataclass(frozen=True, kw_only=True)
class RecordedRelease(Release):
    """What a study remembers of its release: enough to word a report, though the weights may be gone."""

    name: str = ""
    revision: str = ""
    digest: str = ""

    @classmethod
    def of(cls, made: Settings, config: str | None) -> Self:
        # Format 1 kept no config, so nothing is claimed about the release's accuracy.
        blank: dict[str, Any] = {"sha256": {}, "training": {}}
        known = Config.model_validate_json(config) if config else Config.model_construct(**blank)
        return cls(Path(), known, name=made.model_name, revision=made.model_revision, digest=made.model_digest)
