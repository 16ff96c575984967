"""Exports a study whenever it has changed, without holding up whoever is reviewing it."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from fundus_demo.core.errors import FundusError
from fundus_demo.study.exports.folder import bring_up_to_date
from fundus_demo.study.study import Study

POLL_SECONDS = 0.5
# While people work, exporting rests this many times as long as it took.
REST = 4


@contextmanager
def kept_up_to_date(study: Study) -> Iterator[None]:
    """While this is open the folder's files follow the decisions, a moment later; and they are whole when it ends."""
    ending, tell_once = threading.Event(), cache(lambda note: print(note, file=sys.stderr))

    def follow() -> None:
        exported, rest = None, 0.0
        while not ending.wait(rest):
            started = time.monotonic()
            with suppress(FundusError, OSError):  # if it lasts, the final export says so
                if (revision := study.revision) != exported:
                    done = _run_export(study)
                    exported = None if done.returncode else revision
                    for note in done.stderr.splitlines():
                        tell_once(note)
            rest = max(POLL_SECONDS, REST * (time.monotonic() - started))

    (thread := threading.Thread(target=follow, daemon=True)).start()
    try:
        yield
    finally:
        ending.set()
        thread.join()
        for note in bring_up_to_date(study):  # a table that was locked may be free by now
            tell_once(note)


def _run_export(study: Study) -> subprocess.CompletedProcess[str]:
    """A large table would hold up every thread of this process. The other imports from the same places, and no more."""
    command = [sys.executable, "-P", "-m", "fundus_demo", "export", "--", str(study.folder)]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", start_new_session=True)
