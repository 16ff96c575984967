"""Saves what a person decides about a photograph, unless that would overwrite something that they have not seen."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Outline
from fundus_demo.core.photograph import Eye, Turn
from fundus_demo.files.sheets.typed import scale_from
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.study.entries import Judgement
from fundus_demo.study.store.decisions import Decision
from fundus_demo.study.store.rows import Gone
from fundus_demo.study.study import Changes
from fundus_demo.ui import views
from fundus_demo.ui.desks import AtDesk

Coordinate = Annotated[float, Field(gt=-1e6, lt=1e6)]
Points = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=2000)]

# What a decision takes for granted: outlines lie on the picture as it was turned, and a verdict is on the outlines.
RESTS_ON = {"outlines": ("turn",), "verdict": ("outlines", "turn")}

router = APIRouter()


class Outlines(BaseModel):
    disc: Points
    cup: Points


class Change(BaseModel):
    """Only the fields that were sent are changed."""

    outlines: Outlines | None = None
    eye: Eye = "unknown"
    scale: str = Field("", max_length=100)
    verdict: Judgement | None = None
    turn: Turn = 0


class Sent(BaseModel):
    key: str
    seen: dict[str, Any]
    change: Change


@router.patch("/photograph")
def decide(desk: AtDesk, id: int, sent: Sent) -> views.Json:
    """Sending one twice does no harm. The answer is the new view, and `was` is the `seen` from just before."""
    study, change, fields = desk.study, sent.change, sent.change.model_fields_set
    if study.entry(id).key != sent.key:
        raise Gone
    was = views.seen(study.decision(sent.key))
    if "turn" in fields:
        study.turn(sent.key, change.turn, desk.analyzer)
        return views.view(study, id, pictures=False) | {"was": was}

    changes = Changes()
    if "outlines" in fields:
        changes["outlines"] = _drawn(change.outlines, study.analysis(id).combined) if change.outlines else None
    if "eye" in fields:
        changes["eye"] = change.eye
    if "scale" in fields:
        changes["mm_per_px"] = scale_from(change.scale)
    if "verdict" in fields:
        changes["verdict"] = change.verdict

    def refuse_to_overwrite(decision: Decision) -> None:
        now, wanted = views.seen(decision), views.seen(replace(decision, **changes))
        unseen = {field for field in now if now[field] != sent.seen.get(field)}
        overwritten = {field for field in fields if now[field] not in (None, wanted[field])}
        taken_for_granted = {other for field in fields for other in RESTS_ON.get(field, ())}
        if clashes := unseen & (overwritten | taken_for_granted):
            raise FundusError(f"its {min(clashes)} changed meanwhile, in another tab or by someone else. Look again.")

    study.decide(sent.key, check=refuse_to_overwrite, **changes)
    return views.view(study, id, pictures=False) | {"was": was}


def _drawn(outlines: Outlines, on: Segmentation) -> Segmentation:
    return Segmentation(on.height, on.width, Outline(np.array(outlines.disc)), Outline(np.array(outlines.cup)))
