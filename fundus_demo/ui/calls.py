"""What the page's scripts may ask of the server."""

import logging
from collections.abc import Callable
from typing import Any

from pydantic import ConfigDict, ValidationError, validate_call

from fundus_demo.core.errors import FundusError
from fundus_demo.ui import deciding, downloads, listing, uploads, views, visits
from fundus_demo.ui.desks import Desks, Expired, Seat
from fundus_demo.ui.views import Json


def here(seat: Seat) -> None:
    """An open page says so now and then, which keeps its desk."""
    seat.desks.at(seat.name)


_checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))
_ASKED = (here, views.view, views.closer, listing.listed, listing.rows, visits.visits)
_DONE = (deciding.decide, visits.arrange, uploads.remove, downloads.fetched)
CALLS: dict[str, Callable[..., Any]] = {call.__name__: _checked(call) for call in (*_ASKED, *_DONE)}


def answer(desks: Desks, call: Json) -> Json:
    """Never raises: the browser takes silence for a lost connection, and would ask again for ever."""
    try:
        return {"answer": CALLS[call["name"]](desks.seat(call["ticket"]), **call["data"])}
    except Expired:
        return {"expired": True}
    except FundusError as error:
        return {"refused": str(error)}
    except ValidationError:
        return {"refused": "Not saved: the server did not understand that."}
    except Exception:
        logging.getLogger(__name__).exception("A call from the page failed.")
        return {"refused": "Not saved: the server failed, and its log says why."}
