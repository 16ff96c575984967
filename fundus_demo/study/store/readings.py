"""What the models read, as it is stored: enough to draw and measure a photograph again without them."""

import json
from dataclasses import asdict, fields
from typing import Any, NamedTuple, Self

import numpy as np

from fundus_demo.core.geometry import Box, Outline, Point
from fundus_demo.core.photograph import Stated
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models.locator import Detection
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.trust.flags import Flag
from fundus_demo.trust.interval import Interval

MODELS = ("combined", "yolo", "unet")
OUTLINED = (*MODELS, "draft")
OF_A_MODEL = ("height", "width", "disc", "cup", "disc_confidence", "cup_confidence")
POINT = np.dtype("<f4")  # good to a thousandth of a pixel
# A person's word is kept apart from the reading, and the evidence serves only to calibrate a release.
NOT_STORED = ("from_user", "correction", "marked_fovea", "evidence", "kept")
REBUILT = {
    "model_flags": lambda flags: tuple(Flag(**flag) for flag in flags),
    "detection": lambda found: Detection(
        **found | {"box": Box(*found["box"]), "fovea": found.get("fovea") and Point(*found["fovea"])}
    ),
    "roi": lambda box: Box(*box),
    "model_interval": lambda ends: Interval(*ends),
    "in_file": lambda stated: Stated(*stated),
}


class Reading(NamedTuple):
    """An `Analysis` as JSON, with its outlines' points beside it as numbers."""

    facts: str
    outlines: bytes

    @classmethod
    def of(cls, analysis: Analysis) -> Self:
        facts = {field.name: getattr(analysis, field.name) for field in fields(analysis)}
        outlines = []
        for name in filter(facts.get, OUTLINED):
            model = facts[name]
            facts[name] = {field: getattr(model, field) for field in OF_A_MODEL}
            for part in ("disc", "cup"):
                if outline := facts[name][part]:
                    facts[name][part] = len(outline.points)
                    outlines.append(outline.points.astype(POINT).tobytes())
        stored = {name: value for name, value in facts.items() if name not in NOT_STORED}
        return cls(json.dumps(stored, default=_plain), b"".join(outlines))

    def analysis(self) -> Analysis:
        facts = json.loads(self.facts)
        points = np.frombuffer(self.outlines, POINT).reshape(-1, 2).astype(float)
        facts.pop("rim_noise", None)  # in format 2
        for name in filter(facts.get, OUTLINED):
            for part in ("disc", "cup"):
                if count := facts[name][part]:
                    facts[name][part], points = Outline(points[:count]), points[count:]
            facts[name] = Segmentation(**facts[name])
        rebuilt = {name: rebuild(facts[name]) for name, rebuild in REBUILT.items() if facts.get(name) is not None}
        return Analysis(**facts | rebuilt)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else asdict(value)
