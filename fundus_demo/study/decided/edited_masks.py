"""A user's own outlines, from masks or other labels, as corrections."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.files.archives import is_zip, read_bytes, stamp_of
from fundus_demo.files.images import read_image
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.labels.finding import find_labels
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.names import labels_from
from fundus_demo.files.sheets.names import Directory
from fundus_demo.files.sheets.reading import Sheet
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.study.decided import corrections
from fundus_demo.study.entries import EVERYTHING, Entry
from fundus_demo.study.store import pictures
from fundus_demo.study.store.readings import MODELS
from fundus_demo.study.study import Study

Labelled = tuple[Entry, Label]

# Another processor, or outlines that were stored, may tip a pixel on the edge. Nobody edits so few on purpose.
STRAY_PIXELS = 3
# In grey levels. Two decoders of one JPEG differ by less, and two photographs by far more.
SAME_PICTURE = 1.0


def correction_from(label: Label, analysis: Analysis, traced: bool = False) -> Segmentation | None:
    """None for a model's own mask. A label of the disc alone keeps the cup that there is.

    Args:
        traced: The models' outlines were traced from masks, so they are good to a pixel but do not paint the same.
    """
    height, width = analysis.combined.height, analysis.combined.width
    mask = label.mask(height, width)
    models = [model for name, model in analysis.segmentations.items() if name in MODELS and model.disc]
    if any(np.count_nonzero(model.mask() != mask) <= STRAY_PIXELS for model in models):
        return None
    drawn = replace(label, mask=lambda *_: mask).outlines(height, width)
    if traced and not all(map(drawn.moved_from, models)):
        return None
    correction = drawn if drawn.cup else Segmentation(height, width, drawn.disc, analysis.measured.cup)
    if not correction.cup:
        raise FundusError(f"{label} has no {'cup, and the models found none' if drawn.disc else 'disc'}.")
    return correction


@dataclass
class Taken:
    corrected: int = 0
    unedited: int = 0
    problems: list[str] = field(default_factory=list)


def take_labels(study: Study, paths: list[Path], classes: Classes = None) -> Taken:
    """Save each label as its photograph's correction. With no paths, take the study's own masks that were edited."""
    entries = {entry.name: entry for entry in study.entries(EVERYTHING) if entry.key}
    taken, zips = Taken(), [path for path in paths if is_zip(path) and stamp_of(path / corrections.ABOUT)]
    labels = [] if paths else _edited_in_place(study, list(entries.values()))
    if others := [path for path in paths if path not in zips]:
        found, strays = find_labels(others, entries, classes)
        labels += [(entries[name], label) for name, label in found.items()]
        taken.problems += [f"{label} is of no photograph in the study." for label in strays]
    for archive in zips:
        labels += _corrections_in(archive, study, entries, taken.problems)

    def read(pair: Labelled) -> Segmentation | FundusError | None:
        try:
            return correction_from(pair[1], study.analysis(pair[0].id), study.settings.traced)
        except FundusError as error:
            return error

    sources: dict[str, tuple[Label, Segmentation]] = {}
    for (entry, label), outlines in zip(labels, map_in_order(read, labels, usable_cores()), strict=True):
        assert entry.key
        if isinstance(outlines, FundusError):
            taken.problems.append(str(outlines))
        elif not outlines or _is_known(study, entry, outlines):
            taken.unedited += 1
        elif sources.setdefault(entry.key, (label, outlines))[1].moved_from(outlines):
            taken.problems.append(f"{label} is left out, because {sources[entry.key][0]} is of the same picture.")
        else:
            study.decide(entry.key, outlines=outlines)
            taken.corrected += 1
    return taken


def _is_known(study: Study, entry: Entry, outlines: Segmentation) -> bool:
    """A mask that was taken before must not undo a later correction, and nor is the correction's own mask news."""
    with study.reading() as rows:
        present = rows.analysis(entry).correction
        if rows.decisions.ever_drawn(entry.key, outlines):
            return True
    return bool(present and np.count_nonzero(present.mask() != outlines.mask()) <= STRAY_PIXELS)


def _corrections_in(archive: Path, study: Study, entries: dict[str, Entry], problems: list[str]) -> list[Labelled]:
    """Each mask of a zip of corrections goes to the photograph of its name, if that is the same picture."""
    if json.loads(read_bytes(archive / corrections.ABOUT))["format_version"] > corrections.FORMAT_VERSION:
        raise FundusError(f"{archive} needs a newer fundus-demo; upgrade to open it.")
    folder, directory, found = archive / corrections.FOLDER, Directory(entries), []
    columns = map(Sheet.read(folder / "metadata.csv").files, ("imagefilename", "maskfilename", "source"))
    for image, mask, source in zip(*columns, strict=True):
        try:
            picture, namesakes = read_image(folder / image), [entries[name] for name in directory.candidates(source)]
            if not (entry := next((each for each in namesakes if _alike(study.pixels(each.id), picture)), None)):
                raise FundusError(f"The study has no {source} that is the picture in {archive}, the same way up.")
            found += [(entry, label) for label in labels_from([folder / mask])]
        except FundusError as error:
            problems.append(str(error))
    return found


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.abs(first.astype(np.int16) - second).mean() < SAME_PICTURE


def _edited_in_place(study: Study, entries: list[Entry]) -> list[Labelled]:
    owners = {pictures.mask_path(kind, entry.name): entry for entry in entries for kind in ("corrected", *MODELS)}
    found = []
    for name in study.outputs.changed_among(owners):
        labels, _ = find_labels([study.outputs.path(name)], [owners[name].name.rpartition("/")[2]])
        found += [(owners[name], label) for label in labels.values()]
    return found
