"""What the browser is shown of a study: its list, and each photograph."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter
from fastapi import Query as InQuery
from pydantic import FiniteFloat

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Box, frame_of
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.models import roi
from fundus_demo.pipeline.canvas import CLOSE_UP_DIAMETERS, Canvas, canvas_of
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.release.config import checksum
from fundus_demo.study.entries import Entry, Order, Query
from fundus_demo.study.store.decisions import Decision
from fundus_demo.study.store.rows import Gone
from fundus_demo.study.study import Study
from fundus_demo.ui import text
from fundus_demo.ui.desks import AtDesk, Place

Json = dict[str, Any]

MAX_ROWS = 200
ZOOM = 3  # a disc is about a seventh of a photograph across, and up to a quarter

router = APIRouter()


@router.get("/here")
def here(desk: AtDesk) -> None:
    """An open page says so now and then, which keeps its desk."""


@router.get("/list")
def listed(
    desk: AtDesk,
    place: Place | None = None,
    search: str = "",
    order: Order = "doubtful",
    only: str = "",
    offset: Annotated[int, InQuery(ge=0)] = 0,
    limit: Annotated[int, InQuery(ge=1, le=MAX_ROWS)] = MAX_ROWS,
) -> Json:
    query, counts = Query(search, order, only=only or None, group=place), _counts(desk.study, place)
    total = desk.study.tally(query)["all"] if search or only else counts["all"]
    offset = offset if offset < total else 0
    rows = [_row(entry) for entry in desk.study.entries(query, offset, limit)]
    return counts | {"rows": rows, "total": total, "offset": offset}


@router.get("/rows")
def rows(
    desk: AtDesk, ids: Annotated[str, InQuery(pattern=r"^\d{1,12}(,\d{1,12})*$")], place: Place | None = None
) -> Json:
    found = (_entry(desk.study, int(number)) for number in ids.split(",")[:MAX_ROWS])
    return _counts(desk.study, place) | {"rows": [_row(entry) for entry in found if entry]}


@router.get("/photograph")
def photograph(desk: AtDesk, place: Place | None = None, id: int | None = None, pictures: bool = True) -> Json | None:
    """Without an id, the one that the place holds. None if there is no such photograph."""
    entry = next(iter(desk.entries(place)), None) if id is None else _entry(desk.study, id)
    return view(desk.study, entry.id, pictures) if entry else None


@router.get("/closer")
def closer(desk: AtDesk, id: int, x: FiniteFloat | None = None, y: FiniteFloat | None = None) -> Json:
    """The picture round a point, or round the disc."""
    case = desk.study.exhibit(id)
    if x is not None and y is not None:
        box = Box.square(np.array([x, y]), frame_of(case.pixels).longer_side / ZOOM)
    elif disc := case.analysis.measured.disc:
        box = roi.around(disc.box, CLOSE_UP_DIAMETERS)
    else:
        box = case.overview.box
    return _picture(canvas_of(case.pixels, box))


@router.get("/both")
def both(desk: AtDesk) -> str:
    pair = [entry for place in ("first", "second") for entry in desk.entries(place) if entry.key]
    return text.comparison(*(desk.study.analysis(entry.id) for entry in pair)) if len(pair) == 2 else ""


def view(study: Study, number: int, pictures: bool) -> Json:
    """Everything that is shown of one photograph. Its pictures do not change with a decision, so may be left out."""
    entry = study.entry(number)
    # Read first: should someone decide meanwhile, `seen` is older than what is shown, and nothing is overwritten.
    decision = study.decision(entry.key) if entry.key else Decision()
    shown = {"id": entry.id, "name": entry.name, "key": entry.key, "verdict": entry.verdict, "seen": seen(decision)}
    try:
        case = study.exhibit(number) if pictures else None
        analysis = case.analysis if case else study.analysis(number)
    except FundusError as error:
        return shown | {"words": {"headline": text.cannot_show(entry, str(error))}}
    shown |= {
        "turn": analysis.turn,
        "model": _points(analysis.combined),
        "outlines": _points(analysis.correction),
        "eye": decision.eye,
        "scale": f"{decision.mm_per_px:g}" if decision.mm_per_px else "",
        "decided": bool(decision.at),
        "words": text.words(analysis, entry, study.release),
    }
    if case:
        frames = {"whole": _picture(case.overview), "close": case.close_up and _picture(case.close_up)}
        shown["pictures"] = frames | text.model_pictures(case)
    return shown


def seen(decision: Decision) -> Json:
    """A mark for each thing that can be decided, or None. The browser sends them back with its next decision."""
    points = _points(decision.outlines)
    return {
        "outlines": checksum(repr(points).encode())[:16] if points else None,
        "eye": None if decision.eye == "unknown" else decision.eye,
        "scale": decision.mm_per_px,
        "verdict": decision.verdict,
        "turn": decision.turn,
    }


def _entry(study: Study, number: int) -> Entry | None:
    try:
        return study.entry(number)
    except Gone:
        return None


def _points(outlines: Segmentation | None) -> Json | None:
    if not (outlines and outlines.disc and outlines.cup):
        return None
    return {"disc": outlines.disc.points.round(3).tolist(), "cup": outlines.cup.points.round(3).tolist()}


def _picture(canvas: Canvas) -> Json:
    return {"src": text.data_uri(canvas.pixels), "box": list(canvas.box)}


def _row(entry: Entry) -> Json:
    eye = None if entry.eye == "unknown" else f"{entry.eye} eye"
    return {
        "id": entry.id,
        "key": entry.key,
        "name": entry.name,
        "vcdr": "" if entry.vcdr is None else RATIO.shown(entry.vcdr),
        "status": entry.status,
        "decision": entry.decision,
        "about": ", ".join(filter(None, (entry.person, eye, entry.date))),
    }


def _counts(study: Study, place: Place | None) -> Json:
    tally = study.tally(Query(group=place))
    return {"all": tally["all"], "done": tally["all"] - tally["undecided"], "summary": text.tally(tally)}
