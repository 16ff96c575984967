"""Saves what a person decides about a photograph, unless that would overwrite something that they have not seen."""

from contextlib import suppress
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Outline
from fundus_demo.core.photograph import Eye, Turn
from fundus_demo.files.sheets.typed import scale_from
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.study.entries import Entry, Judgement
from fundus_demo.study.store.decisions import Author, Decision, turned
from fundus_demo.study.store.rows import Gone
from fundus_demo.study.study import Changes, Study
from fundus_demo.ui.desks import Seat

Coordinate = Annotated[float, Field(gt=-1e6, lt=1e6)]
Points = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=2000)]
Short = Annotated[str, Field(max_length=100)]
Id = Annotated[int, Field(ge=0, lt=2**62)]

# Beside its own matter, what a person must have seen before they decide.
RESTS_ON = {"verdict": {"outlines", "rival", "turn"}, "turn": {"verdict"}, "rival": {"outlines"}}
MATTERS = {"mm_per_px": "scale", "rival": "outlines"}


class Subject(BaseModel):
    """A photograph as somebody saw it. A look lasts from when it opens on a screen until another does."""

    id: Id
    key: str | None
    version: str = ""
    turn: Turn | None = None
    look: Short | None = None

    def entry(self, study: Study) -> Entry:
        if (entry := study.entry(self.id)).key != self.key:
            raise Gone
        return entry


class Outlines(BaseModel):
    disc: Points
    cup: Points


class Change(BaseModel):
    """One of these is sent. `rival` names the look whose outlines are chosen, or with None keeps those in use."""

    outlines: Outlines | None = None
    fovea: tuple[Coordinate, Coordinate] | Literal["absent"] | None = None
    eye: Eye = "unknown"
    scale: Short = ""
    verdict: Judgement | None = None
    turn: Turn = 0
    rival: Short | None = None


class Unseen(FundusError):
    """Somebody else has spoken since the photograph was shown."""


class Repeated(Exception):
    """The action was saved before, and its answer was lost."""


def version_of(decision: Decision) -> str:
    return decision.said[-1].at if decision.said else ""


def decide(seat: Seat, action: Short, subject: Subject, change: Change) -> None:
    """Sending an action twice does no harm. Outlines that clash with someone else's are kept beside them."""
    study, by = seat.study, Author(seat.user, subject.look, action)
    entry = subject.entry(study)
    if not entry.key or len(change.model_fields_set) != 1:
        raise FundusError("There is nothing to decide.")
    (sent,) = change.model_fields_set
    matter = "mm_per_px" if sent == "scale" else sent
    if matter == "verdict" and entry.verdict and entry.verdict == change.verdict:
        matter = ""  # it stays the word of whoever gave it first

    def once(decision: Decision) -> None:
        if any(word.by.action == action for word in decision.said):
            raise Repeated

    def check(decision: Decision) -> None:
        once(decision)
        for word in reversed(decision.said):
            unseen = word.at > subject.version and word.by.look != subject.look
            if unseen and word.field in {matter, *RESTS_ON.get(sent, ())}:
                who = word.by.name or "someone else, or another tab,"
                raise Unseen(
                    f"Not saved: {who} changed its {MATTERS.get(word.field, word.field)} meanwhile. Look again."
                )
        if not matter:
            raise Repeated

    with suppress(Repeated):
        if sent == "turn":
            return study.turn(entry.key, change.turn, seat.desk.analyzer, by, check)
        changes = _changes(study, entry, subject, change)
        try:
            study.decide(entry.key, drawn_at=subject.turn, by=by, check=check, **changes)
        except Unseen as clash:
            if not change.outlines:
                raise
            study.decide(entry.key, drawn_at=subject.turn, by=by, check=once, rival=changes["outlines"])
            raise FundusError("Someone else corrected it meanwhile. Both are kept until one is chosen.") from clash


def _changes(study: Study, entry: Entry, subject: Subject, change: Change) -> Changes:
    """Outlines are on the picture as it was turned for the person who sent them."""
    seen_at = (entry.turn or 0) if subject.turn is None else subject.turn
    if change.outlines:
        frame = turned(study.analysis(entry.id).combined, seen_at - (entry.turn or 0))
        disc, cup = Outline(np.array(change.outlines.disc)), Outline(np.array(change.outlines.cup))
        return Changes(outlines=Segmentation(frame.height, frame.width, disc, cup))
    if change.rival:
        rivals = (rival for rival in study.decision(str(entry.key)).rivals if rival.by.look == change.rival)
        if not (chosen := next(rivals, None)):
            raise FundusError("That choice was made already.")
        return Changes(outlines=turned(chosen.outlines, seen_at - chosen.drawn_at), rival=None)
    if "scale" in change.model_fields_set:
        return Changes(mm_per_px=scale_from(change.scale))
    return Changes(**change.model_dump(exclude_unset=True))  # type: ignore[typeddict-item]
