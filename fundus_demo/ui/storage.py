"""Where uploads live, how much room they may take, and for how long."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from fundus_demo.core.errors import FundusError

KEEP_SECONDS = 55 * 60
SWEEP_EVERY_SECONDS = 60
PREFIX, LOCK, TEMPORARY = "fundus-demo-", "in-use.lock", "temporary"


class FullError(FundusError):
    """No more uploads can be taken for now."""


@contextmanager
def private_folder() -> Iterator[Path]:
    """Holds every temporary file of the process, half-finished uploads too, and is deleted at the end.

    A killed server cannot do that, but its lock dies with it, and so the next start knows to.
    """
    for left in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        _delete_if_abandoned(left)
    with tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as name, FileLock(Path(name, LOCK)):
        Path(name, TEMPORARY).mkdir()
        tempfile.tempdir = os.environ["GRADIO_TEMP_DIR"] = str(Path(name, TEMPORARY))
        try:
            yield Path(name)
        finally:
            tempfile.tempdir = None


def _delete_if_abandoned(folder: Path) -> None:
    with suppress(OSError):  # a server holds it, or it is another user's
        # A server makes the second only once it holds the first.
        if (folder / LOCK).is_file() and (folder / TEMPORARY).is_dir():
            with FileLock(folder / LOCK, blocking=False):
                pass
            shutil.rmtree(folder)


@contextmanager
def every_minute(chore: Callable[[], None]) -> Iterator[None]:
    stopped = threading.Event()

    def repeat() -> None:
        while not stopped.wait(SWEEP_EVERY_SECONDS):
            chore()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        stopped.set()


def sweep(folder: Path, before: float) -> None:
    """Gradio's own sweep knows only the files that passed through a component."""
    for path in sorted(folder.rglob("*"), reverse=True):
        with suppress(OSError):  # a folder that still holds something, or a file that has just been moved
            if path.stat().st_mtime < before:
                path.rmdir() if path.is_dir() else path.unlink()


class Room:
    """The most that a folder may hold, counting what is on its way there."""

    def __init__(self, folder: Path, megabytes: float) -> None:
        self.folder, self.most, self.promised = folder, megabytes * 1e6, 0
        self.lock = threading.Lock()

    @contextmanager
    def taken(self, size: int) -> Iterator[None]:
        with self.lock:
            if self._used() + self.promised + size > self.most:
                raise FullError("The server has no room for more uploads. Delete some photographs, or try later.")
            self.promised += size
        try:
            yield
        finally:
            with self.lock:
                self.promised -= size

    def _used(self) -> int:
        used = 0
        for folder, _, names in os.walk(self.folder):
            for name in names:
                with suppress(OSError):  # deleted meanwhile
                    used += Path(folder, name).stat().st_size
        return used
