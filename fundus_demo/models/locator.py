"""Finds the optic disc in a whole picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from fundus_demo.core.geometry import Box, Pixels, Point
from fundus_demo.core.photograph import Eye
from fundus_demo.models.roi import View, inside_borders
from fundus_demo.models.session import Session

# Default boxes less confident than this share of the best one have no vote.
MIN_VOTE = 0.6
MIN_EYE_CONFIDENCE = 0.95
# Below this, the sizes from two photographs of one eye differ by a fifth.
MIN_FOVEA_CONFIDENCE = 0.7
MAX_CANDIDATES = 3
LONG_ASPECT = 1.7


@dataclass(frozen=True)
class Detection:
    box: Box
    confidence: float
    eye: Eye
    # The chances that the picture is turned. A locator from before release format 3 does not tell.
    sideways: float = 0.0
    upside_down: float = 0.0
    # None if it is outside the picture or cannot be seen, and from a locator before release format 4.
    fovea: Point | None = None


def find_discs(session: Session, pixels: Pixels, min_confidence: float) -> list[Detection]:
    """The likeliest discs of a picture, the most confident first."""
    frame = inside_borders(pixels)
    # Squeezing a long picture to a square hides discs, so each half gets a look too: it may be two photographs.
    halves = frame.halves() if frame.longer_side**2 > LONG_ASPECT * frame.area else ()
    discs: list[Detection] = []
    for part in (frame, *halves):
        for found in islice(locate(session, pixels, part, min_confidence), MAX_CANDIDATES):
            same = next((disc for disc in discs if disc.box.overlap(found.box)), None)
            if not same:
                discs.append(found)
            elif found.confidence > same.confidence:
                discs[discs.index(same)] = found
    return sorted(discs, key=lambda disc: -disc.confidence)[:MAX_CANDIDATES]


def locate(session: Session, pixels: Pixels, frame: Box, min_confidence: float) -> Iterator[Detection]:
    """Every disc in that part of the picture, the most confident first."""
    seen, mirrored = View(pixels, frame).seen(session.size)
    found = session.run(seen)
    if mirrored:
        found["boxes_xyxy"] = found["boxes_xyxy"][:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        found["left_eye"] = 1 - found["left_eye"]
    fovea = None
    if found.get("fovea", 0) >= MIN_FOVEA_CONFIDENCE:
        x, y = found["fovea_xy"].tolist()
        fovea = Point(frame.left + (1 - x if mirrored else x) * frame.width, frame.top + y * frame.height)
    confidence = found["confidence"].copy()
    sideways, upside_down = (float(found.get(name, 0)) for name in ("sideways", "upside_down"))
    boxes = found["boxes_xyxy"] * np.tile([frame.width, frame.height], 2) + np.tile(frame[:2], 2)
    while confidence.max() >= min_confidence:
        best = confidence.argmax()
        touching = (boxes[:, :2] <= boxes[best, 2:]).all(axis=1) & (boxes[:, 2:] >= boxes[best, :2]).all(axis=1)
        # A vote among the boxes on this disc is steadier than the best box alone.
        votes = touching * (confidence - MIN_VOTE * confidence[best]).clip(min=0)
        box = Box(*np.average(boxes, axis=0, weights=votes).tolist())
        eye = _eye(float(np.average(found["left_eye"], weights=votes)))
        yield Detection(box, float(confidence[best]), eye, sideways, upside_down, fovea)
        confidence[touching] = 0


def _eye(chance_of_left: float) -> Eye:
    if max(chance_of_left, 1 - chance_of_left) < MIN_EYE_CONFIDENCE:
        return "unknown"
    return "left" if chance_of_left > 0.5 else "right"
