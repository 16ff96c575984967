"""Where a release comes from: its parent, and the photographs that trained it or an ancestor."""

import base64
from collections import Counter
from typing import TYPE_CHECKING, Any, Self

import cv2
import numpy as np
from pydantic import BaseModel

from fundus_demo.core.geometry import Pixels
from fundus_demo.release.config import Config, Release

if TYPE_CHECKING:  # pushing renders a card without the train extra
    from trainer.data.samples import Sample
    from trainer.data.sources import Split

GRID, MARGIN = 96, 20
# Below these frequencies all fundus photographs look alike.
FREQUENCIES = np.s_[10:18, 10:22]
FINGERPRINT_BYTES = 12
MAX_DIFFERING_BITS = 14
NAMES_SHOWN = 10


def fingerprint(pixels: Pixels) -> bytes:
    """96 bits of the vessels' pattern in a picture's middle. Resizing or recompressing it changes few of them."""
    coarse = cv2.resize(pixels[..., 1].astype(np.float32), (GRID, GRID), interpolation=cv2.INTER_AREA)
    # Clipped, or the disc's edge would decide every bit.
    detail = (coarse - cv2.GaussianBlur(coarse, (0, 0), 2)).clip(-2, 2)
    return np.packbits(cv2.dct(detail[MARGIN:-MARGIN, MARGIN:-MARGIN])[FREQUENCIES] > 0).tobytes()


class Lineage(BaseModel):
    """The photographs that shaped a release's weights, as its config.json keeps them.

    Args:
        fingerprints: One for each photograph, joined, in base 32.
        unrecorded: Sources that trained an ancestor which kept no fingerprints.

    Example:
        >>> unseen = Lineage.of(release.config).leave_out(split)
    """

    fingerprints: str = ""
    unrecorded: list[str] = []

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls.model_validate(config.training.get("lineage") or {"unrecorded": trained_on(config)})

    @classmethod
    def after(cls, samples: list[Sample], parent: Config | None) -> Self:
        """Of a release that starts from `parent` and trains on `samples`."""
        earlier = cls.of(parent) if parent else cls()
        own = {fingerprint(sample.pixels) for sample in samples}
        joined = b"".join(sorted(own | {row.tobytes() for row in earlier._table()}))
        # A source of the same name and size is taken to be the same photographs, which are now on record.
        counts = Counter(sample.source for sample in samples)
        before = parent.training["photographs"] if parent else {}
        unrecorded = [name for name in earlier.unrecorded if counts[name] != before.get(name)]
        return cls(fingerprints=base64.b32encode(joined).decode(), unrecorded=unrecorded)

    def trained(self, split: Split) -> dict[int, str]:
        """The ids, by row, of the split's photographs that are on record, or in an unrecorded source's train split."""
        table = self._table()
        by_name = split.name == "train" and split.source in self.unrecorded

        def on_record(pixels: Pixels) -> bool:
            differing = np.bitwise_count(table ^ np.frombuffer(fingerprint(pixels), table.dtype)).sum(axis=1)
            return bool((differing <= MAX_DIFFERING_BITS).any())

        if not (len(table) or by_name):
            return {}
        found = split.map(lambda labelled: (labelled.id, on_record(labelled.pixels)))
        return {row: name for row, (name, known) in enumerate(found) if known or by_name}

    def leave_out(self, split: Split) -> Split:
        """The split without the photographs that trained, which are named on the terminal."""
        trained = self.trained(split)
        if trained:
            print(f"Leaving out {len(trained)} of {split} that trained the model or its parent: {_some(trained)}.")
        return split.without(trained)

    def _table(self) -> np.ndarray:
        return np.frombuffer(base64.b32decode(self.fingerprints), np.uint32).reshape(-1, FINGERPRINT_BYTES // 4)


def _some(ids: dict[int, str]) -> str:
    more = f" and {len(ids) - NAMES_SHOWN} more" if len(ids) > NAMES_SHOWN else ""
    return ", ".join(list(ids.values())[:NAMES_SHOWN]) + more


def trained_on(config: Config) -> list[str]:
    """Every source that shaped a release's weights."""
    return sorted({*config.training["photographs"], *config.training["inherited_sources"]})


def describe_parent(parent: Release) -> dict[str, Any]:
    """What a fine-tuned release's card says of the release that it started from."""
    return {"name": parent.name, "revision": parent.revision, "base_model": parent.repo_id or base_model(parent.config)}


def base_model(config: Config) -> str | None:
    """The nearest ancestor that has an id on the Hub. Failing a release, that is the encoders' ImageNet weights."""
    if parent := config.training.get("parent"):
        return parent["base_model"]
    encoder = config.training["started_from"]["unet"]
    return encoder.split()[0] if encoder.startswith("timm/") else None
