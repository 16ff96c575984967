"""Decisions taken from another study, such as a run with another model, or from a zip of corrections."""

import json
from pathlib import Path

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import is_zip, read_bytes
from fundus_demo.files.images import read_image
from fundus_demo.files.labels.names import labels_from
from fundus_demo.files.sheets.names import Directory
from fundus_demo.files.sheets.reading import Sheet
from fundus_demo.study.decided import corrections
from fundus_demo.study.entries import EVERYTHING
from fundus_demo.study.study import Study

# In grey levels. Two decoders of one JPEG differ by less, and two photographs by far more.
SAME_PICTURE = 1.0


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


def is_corrections(path: Path) -> bool:
    try:
        about = json.loads(read_bytes(path / corrections.ABOUT)) if is_zip(path) else None
    except OSError:
        return False
    if about and about["format_version"] > corrections.FORMAT_VERSION:
        raise FundusError(f"{path} needs a newer fundus-demo; upgrade to open it.")
    return bool(about)


def take_corrections(study: Study, archive: Path) -> tuple[int, list[str]]:
    """Each mask goes to the photograph of its name, if that is the same picture. Gives a count, and any problems."""
    folder = archive / corrections.FOLDER
    sheet = Sheet.read(folder / "metadata.csv")
    entries = {entry.name: entry for entry in study.entries(EVERYTHING) if entry.key}
    directory, count, problems = Directory(entries), 0, []
    for image, mask, source in zip(
        *(sheet.files(name) for name in ("imagefilename", "maskfilename", "source")), strict=True
    ):
        try:
            picture = read_image(folder / image)
            candidates = (entries[name] for name in directory.candidates(source))
            entry = next((entry for entry in candidates if _alike(study.pixels(entry.id), picture)), None)
            if not entry:
                raise FundusError(f"The study has no {source} that is the picture in {archive}, the same way up.")
            (label,) = labels_from([folder / mask])
            study.decide(str(entry.key), outlines=label.outlines(*picture.shape[:2]))
            count += 1
        except FundusError as error:
            problems.append(str(error))
    return count, problems


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.abs(first.astype(np.int16) - second).mean() < SAME_PICTURE
