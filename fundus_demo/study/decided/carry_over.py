"""Decisions taken from another study, such as a run with another model."""

from fundus_demo.study.entries import EVERYTHING
from fundus_demo.study.study import Study


def take_decisions(study: Study, other: Study) -> None:
    """Of each matter the later decision holds, whichever study it was made in. Pictures yet to come get theirs too."""
    with other.reading() as rows:
        theirs = rows.decisions.history()
    with study.writing() as rows:
        for key in rows.decisions.take(theirs):
            for entry in rows.showing(key):
                rows.measure_again(entry)


def lapsed(study: Study) -> int:
    """How many photographs were accepted with another reading than they now have."""
    decided = [entry for entry in study.entries(EVERYTHING) if entry.key and entry.decided_at and not entry.decision]
    return sum(study.decision(str(entry.key)).verdict == "accepted" for entry in decided)
