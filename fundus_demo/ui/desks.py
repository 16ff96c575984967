"""A desk is the study that a browser works on: a results folder under review, or a visitor's temporary one."""

import datetime
import hmac
import os
import secrets
import shutil
import threading
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal

from fundus_demo.core.errors import FundusError
from fundus_demo.files.dates import read_date
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.release.config import checksum
from fundus_demo.study.entries import Entry, Query
from fundus_demo.study.store.settings import Options
from fundus_demo.study.study import Study
from fundus_demo.ui import storage

# A visitor's lists. They share one set of decisions, so a picture has one correction wherever it is shown.
Place = Literal["one", "first", "second", "many", "visits"]
_date_in = lru_cache(maxsize=256)(read_date)


class Expired(FundusError):
    def __init__(self) -> None:
        super().__init__("The server was started again. Reload the page.")


@dataclass(eq=False)
class Desk:
    """A study, and the models that read what is added to it or turned."""

    study: Study
    analyzer: Analyzer
    last_used: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)
    # Of the Visits tab, by the entries' ids: the dates that were typed, and the order that was vouched for.
    dates: dict[int, datetime.date] = field(default_factory=dict)
    order: list[int] = field(default_factory=list)
    # Where its downloads wait to be fetched.
    outgoing: Path = field(default_factory=lambda: storage.gradios_folder() / secrets.token_hex(16))

    def entries(self, place: str | None) -> list[Entry]:
        """In the order of their upload."""
        return self.study.entries(Query(order="added", group=place))

    def upload_of(self, entry: Entry) -> Path:
        """The visitor's file, as it came."""
        return self.study.folder / "uploads" / str(entry.key)

    def date_in(self, entry: Entry) -> datetime.date | None:
        """When a visitor's file says that it was taken."""
        return _date_in(path) if (path := self.upload_of(entry)).exists() else None


class Desks(ABC):
    """Gradio tells only an event who is logged in. So one event gives the page a ticket, which every call shows."""

    offline: str  # what the page says while it cannot reach the server

    def __init__(self) -> None:
        self._secret = secrets.token_bytes(32)

    @abstractmethod
    def name_for(self, visitor: str) -> str:
        """Of the desk for a browser that has made up this secret. It stays the same after a restart."""

    @abstractmethod
    def at(self, name: str, adding: bool = False) -> Desk: ...

    def admit(self, visitor: str, user: str | None) -> dict[str, str]:
        name = checksum(f"{self.name_for(visitor)} {user!r}".encode())[:32]
        ticket = f"{name} {user or ''}"
        return {"ticket": f"{self._signature(ticket)} {ticket}", "outbox": f"fundus {name}", "offline": self.offline}

    def seat(self, ticket: str) -> Seat:
        signature, _, signed = ticket.partition(" ")
        if not hmac.compare_digest(signature.encode(), self._signature(signed).encode()):
            raise Expired
        name, _, user = signed.partition(" ")
        return Seat(self, name, user or None)

    def _signature(self, text: str) -> str:
        return hmac.digest(self._secret, text.encode(), "sha256").hex()


@dataclass(frozen=True)
class Seat:
    """Who is calling, and at which desk."""

    desks: Desks
    name: str
    user: str | None

    @property
    def desk(self) -> Desk:
        return self.desks.at(self.name)

    @property
    def study(self) -> Study:
        return self.desk.study


class Visitors(Desks):
    """A desk for each browser and login, kept while it is used. Their uploads may take `megabytes` between them."""

    offline = (
        "No connection. Changes wait in this browser until it returns. If the server has stopped, it has deleted your "
        "photographs and corrections."
    )

    def __init__(self, analyzer: Analyzer, megabytes: float) -> None:
        super().__init__()
        self.analyzer, self.room = analyzer, storage.Room(storage.private_folder(), megabytes)
        self.desks: dict[str, Desk] = {}
        self.lock = threading.Lock()
        # Those who only look share this one, and so take no room.
        self.bare = self._new()
        storage.every_minute(self.clear_unused)

    def _new(self) -> Desk:
        folder = self.room.folder / "desks" / secrets.token_hex(8)
        return Desk(Study.start(folder, self.analyzer.release, Options(roi=self.analyzer.roi)), self.analyzer)

    def name_for(self, visitor: str) -> str:
        return visitor

    def at(self, name: str, adding: bool = False) -> Desk:
        with self.lock:
            if adding and name not in self.desks:
                self.desks[name] = self._new()
            desk = self.desks.get(name, self.bare)
            desk.last_used = time.monotonic()
            return desk

    def clear(self, name: str) -> None:
        with self.lock:
            desk = self.desks.pop(name, None)
        if desk:
            with desk.lock:
                for folder in (desk.study.folder, desk.outgoing):
                    shutil.rmtree(folder, ignore_errors=True)

    def clear_unused(self) -> None:
        for name, desk in list(self.desks.items()):
            if time.monotonic() - desk.last_used > storage.KEEP_SECONDS:
                self.clear(name)


class Reviewers(Desks):
    """One desk for everyone."""

    offline = (
        "No connection. Your decisions wait in this browser, and are sent when it returns. If the review was started "
        "again, open the link that it printed."
    )

    def __init__(self, study: Study, analyzer: Analyzer) -> None:
        super().__init__()
        self.desk = Desk(study, analyzer)

    def name_for(self, visitor: str) -> str:
        """What waits in a browser for one study is never sent to another at the same address."""
        return checksum(os.fsencode(self.desk.study.home))

    def at(self, name: str, adding: bool = False) -> Desk:
        return self.desk
