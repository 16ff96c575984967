"""Where uploads and their results live, and for how long."""

import os
import secrets
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gradio.utils import get_upload_folder

KEEP_SECONDS = 55 * 60
SWEEP_EVERY_SECONDS = 60


@contextmanager
def private_folder() -> Iterator[Path]:
    """Every temporary file of the process goes here, half-finished uploads too. It is swept, and deleted at the end."""
    stopped = threading.Event()
    with tempfile.TemporaryDirectory(prefix="fundus-demo-") as name:
        tempfile.tempdir = os.environ["GRADIO_TEMP_DIR"] = name

        def keep_sweeping() -> None:
            while not stopped.wait(SWEEP_EVERY_SECONDS):
                sweep(Path(name), time.time() - KEEP_SECONDS)

        threading.Thread(target=keep_sweeping, daemon=True).start()
        try:
            yield Path(name)
        finally:
            stopped.set()
            tempfile.tempdir = None


def sweep(folder: Path, before: float) -> None:
    """Gradio's own sweep knows only the files that passed through a component."""
    for path in sorted(folder.rglob("*"), reverse=True):
        with suppress(OSError):  # a folder that still holds something, or a file that has just been moved
            if path.stat().st_mtime < before:
                path.rmdir() if path.is_dir() else path.unlink()


def just_uploaded(name: str) -> Path:
    """Gradio reuses its copy of a file that it has seen before, and the sweep goes by age."""
    path = Path(name)
    if path.is_relative_to(get_upload_folder()):
        os.utime(path)
    return path


def new_place(name: str) -> Path:
    """For a result, at an address that cannot be guessed."""
    folder = Path(get_upload_folder(), secrets.token_hex())
    folder.mkdir(parents=True)
    return folder / name


def expire_with(upload: Path, result: Path) -> str:
    """A result is swept when its upload is, however late it was made."""
    os.utime(result, (upload.stat().st_mtime,) * 2)
    return str(result)
