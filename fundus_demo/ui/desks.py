"""A desk is the study that a browser works on: a results folder under review, or a visitor's temporary one."""

import os
import secrets
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, Request
from fastapi import Path as InPath

from fundus_demo.core.errors import FundusError
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.release.config import checksum
from fundus_demo.study.entries import Entry, Query
from fundus_demo.study.store.settings import Options
from fundus_demo.study.study import Study
from fundus_demo.ui.storage import Room

# A visitor's lists. They share one set of decisions, so a picture has one correction wherever it is shown.
Place = Literal["one", "first", "second", "many", "visits"]


@dataclass(eq=False)
class Desk:
    """A study, and the models that read what is added to it or turned."""

    study: Study
    analyzer: Analyzer
    last_used: float = field(default_factory=time.monotonic)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def folder(self) -> Path:
        return self.study.folder

    def entries(self, place: str | None) -> list[Entry]:
        """In the order of their upload."""
        return self.study.entries(Query(order="added", group=place))

    def upload_of(self, entry: Entry) -> Path:
        """The visitor's file, as it came."""
        return self.folder / "uploads" / str(entry.key)


class Visitors:
    """A desk for each browser, known by a secret that the browser makes up, and kept while it is used."""

    def __init__(self, folder: Path, analyzer: Analyzer, room: Room) -> None:
        self.folder, self.analyzer, self.room = folder, analyzer, room
        self.desks: dict[str, Desk] = {}
        self.lock = threading.Lock()
        # Those who only look share this one, and so take no room.
        self.bare = self._new()

    def _new(self) -> Desk:
        options = Options(roi=self.analyzer.roi)
        return Desk(Study.start(self.folder / secrets.token_hex(8), self.analyzer.release, options), self.analyzer)

    def at(self, token: str, adding: bool) -> Desk:
        with self.lock:
            if adding and token not in self.desks:
                self.desks[token] = self._new()
            desk = self.desks.get(token, self.bare)
            desk.last_used = time.monotonic()
            return desk

    def clear(self, token: str) -> None:
        with self.lock:
            desk = self.desks.pop(token, None)
        if desk:
            with desk.lock:
                shutil.rmtree(desk.folder, ignore_errors=True)

    def clear_unused(self, seconds: float) -> None:
        for token, desk in list(self.desks.items()):
            if time.monotonic() - desk.last_used > seconds:
                self.clear(token)


class Reviewers:
    """One desk for everyone."""

    def __init__(self, study: Study, analyzer: Analyzer) -> None:
        self.desk = Desk(study, analyzer)
        # The same after a restart, so that an open page carries on, and different for another study at this address.
        self.token = checksum(os.fsencode(study.home))[:32]

    def at(self, token: str, adding: bool) -> Desk:
        if token != self.token:
            raise FundusError("Another study is under review at this address now. Reload the page.")
        return self.desk


def _desk(request: Request, token: Annotated[str, InPath(pattern="^[0-9a-f]{32}$")]) -> Desk:
    desks: Visitors | Reviewers = request.app.state.desks
    return desks.at(token, adding=request.method == "PUT")


AtDesk = Annotated[Desk, Depends(_desk)]
