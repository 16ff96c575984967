"""A results folder that survives any interruption.

A file's masks are renamed into place, then its row is committed to a ledger, and only then added to results.csv. So the
table is always a beginning of the ledger's rows; if it is not, someone else has written to it.
"""

import csv
import errno
import io
import json
import os
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import MASKS, OVERLAYS, RESULTS, SETTINGS, InputFile
from fundus_demo.pipeline.columns import COLUMNS, Row
from fundus_demo.release.config import Release, checksum
from fundus_demo.study.job import Options, Outcome

FORMAT_VERSION = 1
LEDGER, PARTIAL = "progress.sqlite", ".partial"
# An apostrophe is escaped too, so that dropping one leading apostrophe always gives the name back.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
HEADER = {name: name for name in ("file", *COLUMNS)}


def as_cell(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def csv_line(row: Row | dict[str, str]) -> bytes:
    line = io.StringIO()
    csv.DictWriter(line, list(HEADER)).writerow(row)
    return line.getvalue().encode(errors="backslashreplace")


def settings_for(release: Release, options: Options, paths: list[Path]) -> dict[str, Any]:
    """`inputs` lets a command without --out find its own folder again. It is a digest, so that no path is stored."""
    return {
        "format_version": FORMAT_VERSION,
        "model": {"name": release.name, "revision": release.revision},
        "settings": {"model_digest": release.digest, **asdict(options), "columns": list(HEADER)},
        "inputs": checksum(b"\0".join(os.fsencode(path.absolute()) for path in paths)),
    }


def stored_settings(folder: Path) -> dict[str, Any] | None:
    try:
        stored = json.loads((folder / SETTINGS).read_bytes())
        return stored if isinstance(stored["format_version"], int) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


class Results:
    def __init__(self, folder: Path, ledger: sqlite3.Connection) -> None:
        self.folder, self._ledger = folder, ledger

    def still_to_do(self, files: list[InputFile]) -> list[InputFile]:
        """Forget the files that changed, failed or lost an output, and bring results.csv up to date."""
        self._check_table()
        to_do, stale = [], []
        for file in files:
            found = self._ledger.execute("SELECT origin, stamp, status, outputs FROM rows WHERE name = ?", [_key(file)])
            origin, stamp, status, listed = found.fetchone() or (None, None, None, "[]")
            outputs = [self.folder / name for name in json.loads(listed)]
            if stamp == file.stamp and status != "error" and all(map(Path.exists, outputs)):
                continue
            if origin not in (None, _origin(file)) and stamp != file.stamp and status != "error":
                raise FundusError(f"{self.folder} holds the result of another {file.name}; choose another --out.")
            to_do.append(file)
            if origin:
                stale.append((_key(file), outputs))
        with (self.folder / RESULTS).open("wb") as table:
            self._ledger.executemany("DELETE FROM rows WHERE name = ?", ([name] for name, _ in stale))
            for path in (path for _, outputs in stale for path in outputs if self._is_output(path)):
                path.unlink(missing_ok=True)
            self._ledger.commit()
            table.writelines(self._lines())
        return to_do

    def add(self, file: InputFile, outcome: Outcome) -> None:
        try:
            for name, data in outcome.files.items():
                _write_whole(self.folder, name, data)
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            outcome = Outcome.error(f"The name {file.path.name} is too long to write its masks or overlay.")
        line = csv_line({"file": as_cell(file.name), **outcome.row})
        entry = _key(file), _origin(file), file.stamp, outcome.row["status"], json.dumps(list(outcome.files)), line
        with self._ledger:
            self._ledger.execute("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", entry)
        with (self.folder / RESULTS).open("ab") as table:
            table.write(line)

    def statuses(self, files: list[InputFile]) -> Counter[str]:
        found = (self._ledger.execute("SELECT status FROM rows WHERE name = ?", [_key(file)]) for file in files)
        return Counter(row.fetchone()[0] for row in found)

    def _is_output(self, path: Path) -> bool:
        """A ledger that came from someone else must not name our files for deletion."""
        return any(path.parent.resolve().is_relative_to((self.folder / own).resolve()) for own in (MASKS, OVERLAYS))

    def _lines(self) -> Iterator[bytes]:
        yield csv_line(HEADER)
        yield from (line for (line,) in self._ledger.execute("SELECT line FROM rows ORDER BY rowid"))

    def _check_table(self) -> None:
        path = self.folder / RESULTS
        if path.exists():
            with path.open("rb") as table:
                if not all(line.startswith(table.read(len(line))) for line in self._lines()) or table.read(1):
                    raise FundusError(f"{path} was changed by another program. Move it away, and it is written afresh.")


@contextmanager
def open_results(folder: Path, settings: dict[str, Any]) -> Iterator[Results]:
    """Start a results folder, or go on with one that has the same model and settings."""
    _start_or_compare(folder, settings)
    try:
        with closing(sqlite3.connect(folder / LEDGER, timeout=0)) as ledger:
            # The exclusive lock keeps a second run out, and spares the log shared memory, which network disks lack.
            ledger.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS rows (name UNIQUE, origin, stamp, status, outputs, line);"
            )
            try:
                yield Results(folder, ledger)
            finally:
                (folder / PARTIAL).unlink(missing_ok=True)
    except sqlite3.Error as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise FundusError(f"Cannot write to {folder}: {'another run is using it' if busy else error}.") from error


def _start_or_compare(folder: Path, settings: dict[str, Any]) -> None:
    stored, wanted = stored_settings(folder), settings["settings"]
    if stored is None:
        for taken in filter(Path.exists, (folder / name for name in (RESULTS, MASKS, OVERLAYS, SETTINGS, LEDGER))):
            raise FundusError(f"{taken} already exists, and is never overwritten; choose another --out.")
        _write_whole(folder, SETTINGS, json.dumps(settings, indent=2).encode() + b"\n")
    elif stored["format_version"] > FORMAT_VERSION:
        raise FundusError(f"The results in {folder} need a newer fundus-demo; upgrade to go on with them.")
    elif changed := [key for key, value in wanted.items() if stored.get("settings", {}).get(key) != value]:
        other = ", ".join(changed).replace("model_digest", "model")
        raise FundusError(f"The results in {folder} were made with other settings ({other}); choose another --out.")


def _write_whole(folder: Path, name: str, data: bytes) -> None:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / PARTIAL).write_bytes(data)
    (folder / PARTIAL).replace(folder / name)


def _key(file: InputFile) -> bytes:
    return os.fsencode(file.name)


def _origin(file: InputFile) -> str:
    return checksum(os.fsencode(file.path))[:16]
