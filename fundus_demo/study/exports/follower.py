"""Exports a study whenever it has changed, without holding up whoever is reviewing it."""

import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from fundus_demo.core.errors import FundusError
from fundus_demo.study.study import Study

Export = Callable[[Study], list[str]]

POLL_SECONDS = 0.5
# While people work, exporting rests this many times as long as it took.
REST = 4


class Follower:
    """A context manager. `export` gives notes for the user, and each is printed once."""

    def __init__(self, study: Study, export: Export) -> None:
        self._study, self._export = study, export
        self._exported: int | None = None
        self._ending, self._told = threading.Event(), set[str]()
        self._thread = threading.Thread(target=self._follow, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._ending.set()
        self._thread.join()
        self._tell(self._export(self._study))  # a table that was locked may be free by now

    def _follow(self) -> None:
        rest = 0.0
        while not self._ending.wait(rest):
            started = time.monotonic()
            try:
                if (revision := self._study.revision) != self._exported:
                    self._tell(self._in_another_process())
                    self._exported = revision
            except (FundusError, OSError, EOFError) as error:
                self._tell([f"The files in {self._study.folder} are behind the decisions. {error}"])
            rest = max(POLL_SECONDS, REST * (time.monotonic() - started))

    def _in_another_process(self) -> list[str]:
        """A large table would hold up every other thread of this one."""
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        process = context.Process(target=_answer, args=(self._export, self._study, theirs))
        process.start()
        theirs.close()
        with ours:
            answer = ours.recv()
        process.join()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def _tell(self, notes: list[str]) -> None:
        for note in notes:
            if note not in self._told:
                self._told.add(note)
                print(note, file=sys.stderr)


def _answer(export: Export, study: Study, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the page to handle
    answer: list[str] | Exception
    try:
        answer = export(study)
    except (FundusError, OSError) as error:
        answer = error
    with suppress(ConnectionError):
        pipe.send(answer)
