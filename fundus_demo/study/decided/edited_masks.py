"""A user's own outlines, from masks or other labels, as corrections."""

import json
from dataclasses import dataclass, field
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
MUST_MATCH = "the names, and the folders that both state, must match."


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
    drawn = label.traced(mask)
    if traced and not all(map(drawn.moved_from, models)):
        return None
    kept = analysis.measured
    if drawn.disc and not drawn.cup and kept.disc and kept.cup and 2 * drawn.disc.area < kept.disc.area + kept.cup.area:
        raise FundusError(f"{label} shows one region, nearer in size to the cup than to the disc; draw both.")
    correction = drawn if drawn.cup else Segmentation(height, width, drawn.disc, kept.cup)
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
    in_place = {} if paths else _edited_in_place(study, entries)
    labels = [(entry, label) for label, (entry, _) in in_place.items()]
    if others := [path for path in paths if path not in zips]:
        found, strays = find_labels(others, entries, classes)
        labels += [(entries[name], label) for name, label in found.items()]
        taken.problems += [f"{label} is of no photograph in the study: {MUST_MATCH}" for label in strays]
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
        _, was_settled = in_place.get(label, (entry, True))
        if isinstance(outlines, FundusError):
            taken.problems.append(str(outlines))
            continue
        if outlines and sources.setdefault(entry.key, (label, outlines))[1].moved_from(outlines):
            taken.problems.append(f"{label} is left out, because {sources[entry.key][0]} is of the same picture.")
            continue
        if outlines and _is_news(study, entry, outlines, was_settled):
            study.decide(entry.key, outlines=outlines)
            taken.corrected += 1
        else:
            taken.unedited += 1
        study.outputs.settle(study.outputs.names_of([label.file]))
    return taken


def _is_news(study: Study, entry: Entry, outlines: Segmentation, was_settled: bool) -> bool:
    """A mask that lies in the folder from before edits were settled must not undo a later correction."""
    with study.reading() as rows:
        present = rows.analysis(entry).correction
        if not was_settled and rows.decisions.drawn_before_the_upgrade(entry.key, outlines):
            return False
    return not present or int(np.count_nonzero(present.mask() != outlines.mask())) > STRAY_PIXELS


def _corrections_in(archive: Path, study: Study, entries: dict[str, Entry], problems: list[str]) -> list[Labelled]:
    """Each mask of a zip of corrections goes to the photograph of its name, if that is the same picture."""
    if json.loads(read_bytes(archive / corrections.ABOUT))["format_version"] > corrections.FORMAT_VERSION:
        raise FundusError(f"{archive} needs a newer fundus-demo; upgrade to open it.")
    folder, directory, found = archive / corrections.FOLDER, Directory(study.paths(entries.values())), []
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


def _edited_in_place(study: Study, entries: dict[str, Entry]) -> dict[Label, tuple[Entry, bool]]:
    """Each with its photograph, and whether it was taken before. It may lie under an earlier name."""
    by_key = {entry.key: entry for entry in entries.values()}
    with study.reading() as rows:
        named = {name: by_key[key] for name, key in rows.former_keys().items() if key in by_key} | entries
    owners = {pictures.mask_path(kind, name): name for name in named for kind in ("corrected", *MODELS)}
    found: dict[Label, tuple[Entry, bool]] = {}
    for path, was_settled in study.outputs.news_among(owners).items():
        labels, _ = find_labels([study.outputs.path(path)], [owners[path].rpartition("/")[2]])
        found |= dict.fromkeys(labels.values(), (named[owners[path]], was_settled))
    return found
