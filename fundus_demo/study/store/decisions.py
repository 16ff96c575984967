"""What people decided about a picture, and what that makes of the models' reading."""

import json
import sqlite3
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, NamedTuple

import numpy as np

from fundus_demo.core.geometry import Outline
from fundus_demo.core.photograph import Eye, Stated, Turn
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.study.entries import Entry, Judgement

Word = tuple[str, str, str, str]  # a picture's key, a field, a time, and the value as JSON

# A person accepts a reading, not whatever a later model or a turn makes of the picture.
SAME_READING = 0.02


class Author(NamedTuple):
    """Who spoke. The page adds which look at the photograph it was, and a name for the action so as to save it once."""

    name: str | None = None
    look: str | None = None
    action: str | None = None


class Said(NamedTuple):
    field: str
    at: str
    by: Author


class Rival(NamedTuple):
    """Outlines that were drawn without sight of someone else's. They change no reading until a person chooses them."""

    outlines: Segmentation
    drawn_at: Turn
    by: Author


@dataclass(frozen=True)
class Decision:
    """The latest word on each matter. None and "unknown" mean that nobody has spoken, or that it was taken back.

    Example:
        >>> decision = study.decision(entry.key)
        >>> decision.verdict, decision.outlines, decision.at
    """

    outlines: Segmentation | None = None
    drawn_at: Turn = 0
    eye: Eye = "unknown"
    mm_per_px: float | None = None
    turn: Turn | None = None
    verdict: Judgement | None = None
    vcdr_seen: float | None = None
    at: str | None = None
    by: str | None = None
    fovea: tuple[float, float] | Literal["absent"] | None = None
    fovea_at: Turn = 0
    rivals: tuple[Rival, ...] = ()
    # Every word so far, the earliest first.
    said: tuple[Said, ...] = field(default=(), repr=False)

    def author_of(self, matter: str) -> Author:
        return next((word.by for word in reversed(self.said) if word.field == matter), Author())

    def applied(self, reading: Analysis, stated: Stated) -> Analysis:
        """A decision outranks the eye and the scale that came with the photograph."""
        outlines = self.outlines and turned(self.outlines, reading.turn - self.drawn_at)
        if outlines and not fits(outlines, reading):  # a later version may stand the same file up differently
            outlines = None
        eye = stated.eye if self.eye == "unknown" else self.eye
        fovea, height, width = self.fovea, reading.combined.height, reading.combined.width
        if isinstance(fovea, tuple):
            x, y = fovea
            turns = (x, y), (width - y, x), (width - x, height - y), (y, height - x)
            fovea = turns[(reading.turn - self.fovea_at) // 90 % 4]
        return reading.told(eye, self.mm_per_px or stated.mm_per_px).corrected(outlines).with_fovea(fovea)

    def judged(self, entry: Entry) -> Entry:
        """An acceptance lapses when the reading is no longer the one that was seen."""
        vcdr, seen = entry.vcdr, self.vcdr_seen
        same = vcdr is seen if vcdr is None or seen is None else abs(vcdr - seen) <= SAME_READING
        verdict = self.verdict if same or self.verdict == "rejected" else None
        corrected = entry.corrected and verdict != "rejected"
        entry = replace(entry, decided_by=self.by, contested=bool(self.rivals) or None)
        return replace(entry, decision="corrected" if corrected else verdict, verdict=verdict, decided_at=self.at)

    def edited(self, analysis: Analysis) -> tuple[str, ...]:
        """What a person set."""
        moved = analysis.correction.moved_from(analysis.combined) if analysis.correction else set()
        parts = {"disc": "disc" in moved, "cup": "cup" in moved, "eye": self.eye != "unknown"}
        parts |= {"scale": bool(self.mm_per_px), "turn": self.turn is not None, "fovea": bool(self.fovea)}
        return tuple(part for part, set_by_a_person in parts.items() if set_by_a_person)


class Decisions:
    """Every word that was ever said, inside one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def __bool__(self) -> bool:
        return bool(self._execute("SELECT 1 FROM decisions").fetchone())

    def on(self, key: str | None) -> Decision:
        words = self._execute("SELECT field, at, json_extract(value, '$.by') FROM decisions WHERE key = ?", [key])
        said = [Said(matter, at, Author(*json.loads(by or "[]"))) for matter, at, by in words]
        if not said:
            return Decision()
        said.sort(key=lambda word: word.at)
        now: dict[str, Any] = {}
        for word in {word.field: word for word in said if word.field != "rival"}.values():
            value = self._value(key, word)
            if word.field == "fovea":
                place = value["fovea"]
                value = {
                    "fovea": tuple(place) if isinstance(place, list) else place,
                    "fovea_at": value.get("drawn_at", 0),
                }
            now |= value
        if now.get("outlines"):
            now["outlines"] = _unlisted(now["outlines"])
        if last := [word for word in said if word.field != "rival"][-1:]:
            now |= {"at": f"{last[0].at[:19]}Z", "by": last[0].by.name}
        return Decision(**now, rivals=self._rivals(key, said), said=tuple(said))

    def _rivals(self, key: str | None, said: list[Said]) -> tuple[Rival, ...]:
        """The last outlines of each look, since someone last chose."""
        rivals: dict[str | None, Rival] = {}
        for word in (word for word in reversed(said) if word.field == "rival"):
            if not (value := self._value(key, word))["rival"]:
                break
            rivals.setdefault(word.by.look, Rival(_unlisted(value["rival"]), value["drawn_at"], word.by))
        return tuple(reversed(rivals.values()))

    def _value(self, key: str | None, word: Said) -> dict[str, Any]:
        query = "SELECT json_remove(value, '$.by') FROM decisions WHERE key = ? AND field = ? AND at = ?"
        return json.loads(self._execute(query, [key, word.field, word.at]).fetchone()[0])

    def save(self, key: str, field: str, value: Any, by: Author | str | None = None, **context: Any) -> None:
        """Add one field's new value, with whatever is needed to understand it later."""
        (last,) = self._execute("SELECT max(at) FROM decisions WHERE key = ?", [key]).fetchone()
        now = datetime.now(UTC)
        if last:  # a reviewer whose clock is behind must still have the last word
            now = max(now, datetime.fromisoformat(last) + timedelta(microseconds=1))
        if by:
            context["by"] = Author(by) if isinstance(by, str) else by
        said = json.dumps({field: value, **context}, default=_listed, allow_nan=False)
        self.take([(key, field, now.isoformat("T", "microseconds"), said)])

    def history(self) -> list[Word]:
        return self._execute("SELECT key, field, at, value FROM decisions").fetchall()

    def take(self, words: list[Word]) -> set[str]:
        """Gives the keys of the pictures about which something was new."""
        insert = "INSERT OR IGNORE INTO decisions VALUES (?, ?, ?, ?)"
        return {word[0] for word in words if self._execute(insert, word).rowcount}

    def drawn_before_the_upgrade(self, key: str | None, outlines: Segmentation) -> bool:
        """Formats 1 and 2 did not note which of the folder's edited masks they had taken in."""
        query = """SELECT value FROM decisions WHERE key = ? AND field = 'outlines'
            AND at <= (SELECT value FROM about WHERE name = 'upgraded')"""
        history = self._execute(query, [key])
        return any(json.loads(value)["outlines"] == _listed(outlines) for (value,) in history)


def _listed(outlines: Segmentation) -> list[Any]:
    assert outlines.disc and outlines.cup
    return [outlines.height, outlines.width, outlines.disc.points.tolist(), outlines.cup.points.tolist()]


def _unlisted(listed: list[Any]) -> Segmentation:
    height, width, disc, cup = listed
    return Segmentation(height, width, Outline(np.array(disc)), Outline(np.array(cup)))


def fits(outlines: Segmentation, reading: Analysis) -> bool:
    return (outlines.height, outlines.width) == (reading.combined.height, reading.combined.width)


def turned(outlines: Segmentation, degrees: int) -> Segmentation:
    """The outlines on their picture after it is turned clockwise."""
    for _ in range(degrees // 90 % 4):
        quarter = np.array([[0, -1, outlines.height], [1, 0, 0]], float)
        disc, cup = (part and part.mapped(quarter) for part in (outlines.disc, outlines.cup))
        outlines = Segmentation(outlines.width, outlines.height, disc, cup)
    return outlines
