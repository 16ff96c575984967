"""Results folders of format 2, which knew no visit, and gave the models' outlines measures that they cannot bear."""

from dataclasses import replace

from fundus_demo.study.entries import EVERYTHING, own_heading
from fundus_demo.study.store import listing
from fundus_demo.study.store.database import Database
from fundus_demo.study.store.rows import Rows
from fundus_demo.study.store.settings import Options


def take_in(database: Database, options: Options) -> None:
    """Format 3 only adds tables. Doing this twice, as after a kill, changes nothing more."""
    database.create()
    with database.writing() as connection:
        connection.execute("INSERT OR IGNORE INTO about SELECT 'upgraded', max(at) FROM decisions")
        rows = Rows(connection, options)
        for entry in listing.entries_from(listing.select(connection, EVERYTHING, 0, None)):
            if not entry.corrected:
                entry.isnt = entry.ddls = entry.thinnest_rim_hour = None
            visit, others = entry.facts.others.pop("visit", entry.facts.visit), dict[str, str]()
            for heading, cell in entry.facts.others.items():
                others[own_heading(heading, others)] = cell
            rows.update(replace(entry, facts=replace(entry.facts, visit=visit or None, others=others)))
