"""All that a study holds of a person, taken out for good."""

import json
import sqlite3
from collections.abc import Collection

from fundus_demo.core.errors import FundusError
from fundus_demo.study.store import pictures
from fundus_demo.study.store.database import CALIBRATION, Database
from fundus_demo.study.store.outputs import SETTLED, Outputs
from fundus_demo.study.store.rows import forget

THEIRS = "SELECT name, key FROM photographs WHERE person = :who UNION SELECT name, key FROM former WHERE person = :who"


def erase(database: Database, outputs: Outputs, people: Collection[str]) -> int:
    """Gives the number of their files. Their masks go even if edited. A picture that another's row shows stays."""
    with database.writing() as connection:
        theirs = {person: connection.execute(THEIRS, {"who": person}).fetchall() for person in people}
        if unknown := [person for person in people if not theirs[person]]:
            raise FundusError(f"The study has no person {unknown[0]!r}, spelled so. Nobody was erased.")
        for table in ("photographs", "former"):
            connection.executemany(f"DELETE FROM {table} WHERE person = ?", zip(people))
        names, keys = map(set, zip(*(file for files in theirs.values() for file in files), strict=True))
        shown = connection.execute("SELECT name, key FROM photographs").fetchall()
        _erase_files(connection, outputs, names - {name for name, _ in shown})
        _erase_pictures(connection, keys - {None, ""}, {key for _, key in shown})
    database.compact()
    return len(names)


def _erase_files(connection: sqlite3.Connection, outputs: Outputs, names: set[str]) -> None:
    """The files go before the commit, so that after a kill the same command still knows them."""
    for name in names:
        connection.execute("DELETE FROM listed WHERE name = ?", [name])
        for path in pictures.every_path(name):
            connection.execute("DELETE FROM outputs WHERE name IN (?, ?)", [path, SETTLED + path])
            if outputs.exists(path):
                outputs.delete(path)


def _erase_pictures(connection: sqlite3.Connection, keys: set[str], shown: set[str]) -> None:
    twins = "SELECT key FROM pixels WHERE digest IN (SELECT digest FROM pixels WHERE key = ?)"
    keys = (keys | {twin for key in keys for (twin,) in connection.execute(twins, [key])}) - shown
    forget(connection, keys)
    for (text,) in connection.execute("SELECT value FROM about WHERE name = ? AND value != ''", [CALIBRATION]):
        line = json.loads(text)
        line["fold_of"] = {key: fold for key, fold in line["fold_of"].items() if key not in keys}
        connection.execute("UPDATE about SET value = ? WHERE name = ?", [json.dumps(line), CALIBRATION])
