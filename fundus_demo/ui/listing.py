"""What the browser is shown of a study's list."""

from collections import Counter
from contextlib import suppress
from html import escape
from typing import Annotated

from pydantic import Field

from fundus_demo.pipeline.columns import RATIO
from fundus_demo.study.entries import Entry, Order, Query
from fundus_demo.study.store.rows import Gone
from fundus_demo.ui.deciding import Id
from fundus_demo.ui.desks import Place, Seat
from fundus_demo.ui.views import Json

PAGE = 100
STATUSES, DECISIONS = ("ok", "review", "declined", "error"), ("accepted", "corrected", "rejected", "contested")


def listed(seat: Seat, place: Place | None, search: str, order: Order, only: str, offset: Id = 0) -> Json:
    study, query = seat.study, Query(search, order, only=None if only == "all" else only, group=place)
    counts = study.tally(Query(group=place))
    total = (study.tally(query) if query.search or query.only else counts)["all"]
    offset = offset if offset < total else 0
    found = {"rows": [_row(entry) for entry in study.entries(query, offset, PAGE)], "pages": _pages(offset, total)}
    return found | _tally(counts) | {"offset": offset, "total": total, "size": PAGE}


def rows(seat: Seat, place: Place | None, ids: Annotated[list[Id], Field(max_length=PAGE)]) -> Json:
    """The rows that are on the screen, as they are now."""
    entries = []
    with seat.study.reading() as stored:
        for number in ids:
            with suppress(Gone):
                entries.append(stored.entry(number))
    return {"rows": list(map(_row, entries))} | _tally(seat.study.tally(Query(group=place)))


def _row(entry: Entry) -> Json:
    about = entry.person, f"{entry.eye} eye" * (entry.eye != "unknown"), entry.date, entry.visit
    mark = "contested" if entry.contested else entry.decision or entry.status
    cells = {
        "file": entry.name,
        "vcdr": "" if entry.vcdr is None else RATIO.shown(entry.vcdr),
        "quiet": ", ".join(filter(None, about)),
        f"mark is-{mark}": mark,
    }
    html = "".join(f'<span class="{style}">{escape(words)}</span>' for style, words in cells.items())
    return {"id": entry.id, "key": entry.key, "html": html}


def _tally(counts: Counter[str]) -> Json:
    """A file that cannot be read leaves nothing to do."""

    def named(names: tuple[str, ...]) -> str:
        return ", ".join(f"{counts[name]:,} {name}" for name in names if counts[name])

    to_do = counts["all"] - counts["error"]
    done = to_do - counts["undecided"]
    words = f"{named(STATUSES)}. {': '.join(filter(None, (f'{done:,} of {to_do:,} done', named(DECISIONS))))}."
    bar = f'<progress aria-label="Done" value="{done}" max="{to_do or 1}"></progress>'
    return {"all": counts["all"], "tally": f"<p>{words}</p>{bar}"}


def _pages(offset: int, total: int) -> str:
    if total <= PAGE:
        return "" if total else '<span class="quiet range">No photograph matches.</span>'
    ways = ((-1, "Earlier", offset == 0), (1, "Later", offset + PAGE >= total))
    buttons = (
        f'<button data-page="{way}" aria-disabled="{str(end).lower()}">{words}</button>' for way, words, end in ways
    )
    shown = f"{offset + 1:,} to {min(offset + PAGE, total):,} of {total:,}"
    return f'<span class="quiet range">{shown}</span>{"".join(buttons)}'
