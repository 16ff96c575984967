"""Where uploads live, how much room they may take, and for how long."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from fundus_demo.core.errors import FundusError

UPLOAD_MEGABYTES = 4000
KEEP_SECONDS = 55 * 60
SWEEP_EVERY_SECONDS = 60
PREFIX, LOCK, TEMPORARY = "fundus-demo-", "in-use.lock", "temporary"
# Its input ends when this process does, however that ends.
JANITOR = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


class FullError(FundusError):
    """No more uploads can be taken for now."""


def private_folder() -> Path:
    """The process's own folder, which goes when the process does. Gradio's files are in its TEMPORARY, for an hour.

    After a power cut nothing deletes it, but its lock is free, and so the next start does.
    """
    prefix = f"{PREFIX}{os.getpid()}-"
    # The environment outlasts this module, which `gradio app.py` imports afresh at each change.
    made = Path(os.environ.get("GRADIO_TEMP_DIR", "")).parent
    if made.name.startswith(prefix) and made.is_dir():
        return made
    for left in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        _delete_if_abandoned(left)
    held = ExitStack()
    atexit.register(held.close)
    folder = Path(tempfile.mkdtemp(prefix=prefix)).resolve()
    held.callback(shutil.rmtree, folder, ignore_errors=True)
    janitor = [sys.executable, "-I", "-S", "-c", JANITOR, str(folder)]
    held.callback(subprocess.Popen(janitor, stdin=subprocess.PIPE, start_new_session=True).kill)
    held.enter_context(FileLock(folder / LOCK, thread_local=False))
    (folder / TEMPORARY).mkdir()
    os.environ["GRADIO_TEMP_DIR"] = str(folder / TEMPORARY)
    every_minute(lambda: sweep(folder / TEMPORARY, time.time() - KEEP_SECONDS))
    return folder


def gradios_folder() -> Path:
    """Gradio puts uploads here, and gives any file here to whoever has its address, which cannot be guessed."""
    return private_folder() / TEMPORARY


def _delete_if_abandoned(folder: Path) -> None:
    with suppress(OSError):  # a server holds it, or it is another user's
        # A server makes the second only once it holds the first.
        if (folder / LOCK).is_file() and (folder / TEMPORARY).is_dir():
            with FileLock(folder / LOCK, blocking=False):
                pass
            shutil.rmtree(folder)


def every_minute(chore: Callable[[], None]) -> None:
    def repeat() -> None:
        while True:
            time.sleep(SWEEP_EVERY_SECONDS)
            chore()

    threading.Thread(target=repeat, daemon=True).start()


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
