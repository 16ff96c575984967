"""What the browser is shown of one photograph."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Box, Outline, directions, frame_of
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models import roi
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.canvas import CLOSE_UP_DIAMETERS, Canvas, canvas_of
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.decisions import Decision, turned
from fundus_demo.study.store.rows import Gone
from fundus_demo.ui import text
from fundus_demo.ui.deciding import Coordinate, Id, version_of
from fundus_demo.ui.desks import Place, Seat

Json = dict[str, Any]

ZOOM = 3  # a disc is about a seventh of a photograph across, and up to a quarter
USUAL_DISC = 1 / 7
CIRCLE = directions(np.linspace(0, 2 * np.pi, 128, endpoint=False))


def view(
    seat: Seat, place: Place | None = None, id: Id | None = None, has: tuple[int, str, int] | None = None
) -> Json | None:
    """Of the photograph that a place holds, or else of an id. None if there is none.

    `has` is the id, key and turn of the pictures that the browser holds already.
    """
    study = seat.study
    try:
        entry = next(iter(seat.desk.entries(place)), None) if place else study.entry(id or 0)
        if not entry:
            return None
        with study.reading() as rows:  # at one moment, so that the version is that of all that is shown
            entry, decision = rows.entry(entry.id), rows.decisions.on(entry.key)
            shown: Json = {"id": entry.id, "key": entry.key, "name": entry.name, "verdict": entry.verdict}
            shown["version"] = version_of(decision)
            analysis = rows.analysis(entry)
        if has != (entry.id, entry.key, analysis.turn):
            shown["pictures"] = _pictures(
                Exhibit(entry.name, study.photograph(entry).turned(analysis.turn).pixels, analysis)
            )
    except Gone:
        return None
    except FundusError as error:
        assert entry
        return shown | {"headline": text.cannot_show(entry, str(error)), "unacceptable": f"Not accepted. {error}"}
    return shown | _decided(entry, decision, analysis) | text.words(entry, decision, analysis, study.release)


def closer(
    seat: Seat,
    id: Id,
    turn: int,
    centre: tuple[Coordinate, Coordinate],
    size: Annotated[float, Field(ge=0, lt=1e6)] = 0,
) -> Json | None:
    """The picture round a disc of this size, or without one round a point."""
    case = seat.study.exhibit(id)
    side = size * CLOSE_UP_DIAMETERS or frame_of(case.pixels).longer_side / ZOOM
    box = Box.square(np.array(centre), side)
    return _picture(canvas_of(case.pixels, box)) if case.analysis.turn == turn else None


def _pictures(case: Exhibit) -> Json:
    close, draft = case.close_up, case.analysis.draft
    if not close and draft and draft.disc:
        close = canvas_of(case.pixels, roi.around(draft.disc.box, CLOSE_UP_DIAMETERS))
    return {
        "turn": case.analysis.turn,
        "whole": _picture(case.overview),
        "close": close and _picture(close),
        "disagreement": text.disagreement(case),
    }


def _decided(entry: Entry, decision: Decision, analysis: Analysis) -> Json:
    rivals = (turned(rival.outlines, analysis.turn - rival.drawn_at) for rival in decision.rivals)
    return {
        "turn": analysis.turn,
        "model": _points(analysis.combined),
        "outlines": _points(analysis.correction),
        "start": None if analysis.combined.disc else _points(analysis.draft) or _points(_plain_outlines(analysis)),
        "drawnIn": decision.author_of("outlines").look,
        "rivals": text.rival_lines(rivals),
        "fovea": analysis.marked_fovea or analysis.fovea,
        "eye": decision.eye,
        "scale": f"{decision.mm_per_px:g}" if decision.mm_per_px else "",
        "unacceptable": text.why_not_accept(entry),
        "beforeTurning": text.before_turning(entry, decision),
    }


def _plain_outlines(analysis: Analysis) -> Segmentation:
    """Two circles to adjust: where the locator saw a disc, or else in the middle."""
    height, width = analysis.combined.height, analysis.combined.width
    middle = Box.square(np.array([width, height]) / 2, USUAL_DISC * min(height, width))
    box = analysis.detection.box if analysis.detection else middle
    disc, cup = (Outline(box.centre + CIRCLE * box.longer_side * share) for share in (1 / 2, 1 / 4))
    return Segmentation(height, width, disc, cup)


def _points(outlines: Segmentation | None) -> Json | None:
    if not (outlines and outlines.disc and outlines.cup):
        return None
    return {"disc": outlines.disc.points.round(3).tolist(), "cup": outlines.cup.points.round(3).tolist()}


def _picture(canvas: Canvas) -> Json:
    return {"src": text.data_uri(canvas.pixels), "box": [float(side) for side in canvas.box]}
