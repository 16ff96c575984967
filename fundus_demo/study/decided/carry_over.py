"""Decisions taken from another study, such as a run with another model. They follow a picture's pixels."""

from contextlib import suppress

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import InputFile
from fundus_demo.study.entries import EVERYTHING, Entry
from fundus_demo.study.store import places
from fundus_demo.study.study import Study


def take_decisions(study: Study, other: Study, files: list[InputFile]) -> None:
    """Of each matter the later decision holds, whichever study it was made in. Pictures yet to come get theirs too.

    Args:
        files: Where to look for the other study's photographs, if it never knew where they are.
    """
    if not all(entry.place for entry in _decided(other)):
        places.find_again(other.database, other.home, files)
    with other.reading() as rows:
        theirs, digests = rows.decisions.history(), rows.digests_of_decided()
    for entry in _decided(other):
        if entry.key and entry.key not in digests:  # older versions kept none
            with suppress(FundusError):
                digests[entry.key] = places.pixel_digest(other.photograph(entry).pixels)
    with study.writing() as rows:
        changed = rows.decisions.take(theirs)
        for key, digest in digests.items():
            changed |= rows.know_pixels(key, digest)
        for key in changed:
            for entry in rows.showing(key):
                rows.measure_again(entry)


def account(study: Study, other: Study) -> list[str]:
    """For the user: how many of the other study's decisions hold here, and what became of the rest."""
    theirs, here = _decided(other), _decided(study)
    with study.reading() as rows:
        lost = [entry.name for entry in theirs if not rows.shows_pixels_of(entry.key)]
        decided = [(entry, rows.decisions.on(entry.key)) for entry in here]
    notes = [f"Took over the decisions on {len(theirs) - len(lost)} of {len(theirs)} photographs in {other.folder}."]
    if lost:
        notes.append(
            f"Not carried, because no photograph here is known to have the same pixels: {len(lost)}, such as {lost[0]}."
            f" If the earlier files have moved, first run `fundus-demo export {other.folder} --photos FOLDER`."
        )
    if count := sum(decision.verdict == "accepted" and not entry.decision for entry, decision in decided):
        notes.append(f"Accepted earlier, but now read differently and so undecided again: {count} of the photographs.")
    if count := sum(bool(decision.outlines) and not entry.corrected for entry, decision in decided):
        notes.append(f"Corrected earlier, but now of another size and so not corrected: {count} of the photographs.")
    return notes


def _decided(study: Study) -> list[Entry]:
    return [entry for entry in study.entries(EVERYTHING) if entry.decided_at]
