"""Photographs beside their labels, in any of the formats that `fundus_demo.files.labels` reads."""

import re
from dataclasses import replace
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import is_picture
from fundus_demo.files.labels import pictures
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.labels.finding import assign, drawings_among
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.names import labels_from, masks_among, role_of
from trainer.data.layouts import refuge
from trainer.data.layouts.layout import Entry, Layout
from trainer.data.layouts.splits import split_of

# What the Kaggle bundle keeps beside each Masks folder: the same photographs again.
COPIES = re.compile(r"(images|masks)_(cropped|square)|illustrations|gts", re.IGNORECASE)


def find(root: Path, files: list[Path], classes: Classes = None) -> Layout | None:
    found, copies = _without_copies([file for file in files if is_picture(file.name)])
    masks = masks_among(found, root, classes)
    drawings = list(drawings_among(files, classes))
    if drawings and len(masks) == len(found):  # photographs in a folder called labels/
        masks = []
    labels = [*drawings, *labels_from(masks, classes)]
    if not labels:
        return None
    are_masks = set(masks)
    photographs = {file.relative_to(root).as_posix(): file for file in found if file not in are_masks}
    matched, strays = assign(dict.fromkeys(labels, root), list(photographs))
    entries = [_entry(root, image, matched.get(name)) for name, image in photographs.items()]
    _refuse_namesakes(strays, entries)
    for label in (label for label in strays if label.format != pictures.FORMAT):
        if not label.embedded:
            raise FundusError(f"The photograph of {label} is missing: put {label.names[0]} in {root} too.")
        entries.append(_entry(root, label.file, label))
    kept = _labelled(root, entries, not drawings)
    used = {entry.image for entry in kept}
    unused = [image for image in photographs.values() if image not in used]
    unused += [label.file for label in strays if label.format == pictures.FORMAT]
    formats = " and ".join(dict.fromkeys(entry.label.format for entry in kept if entry.label))
    return Layout(formats, _split_by_letter(kept), passed_over=[*unused, *copies]) if formats else None


def _without_copies(found: list[Path]) -> tuple[list[Path], list[Path]]:
    beside_masks = {file.parent.parent for file in found if file.parent.name.lower() == "masks"}
    copies = {
        file
        for file in found
        if any(folder.parent in beside_masks and COPIES.fullmatch(folder.name) for folder in file.parents[:2])
    }
    return [file for file in found if file not in copies], sorted(copies)


def _entry(root: Path, image: Path, label: Label | None) -> Entry:
    by_label = split_of(label.folder, root) if label and label.folder.is_relative_to(root) else None
    return Entry(image.stem, image, label, split_of(image.parent, root) or by_label)


def _refuse_namesakes(strays: list[Label], entries: list[Entry]) -> None:
    unlabelled = {entry.id.casefold(): entry.image for entry in entries if not entry.label and entry.split != "test"}
    for label in (label for label in strays if not label.embedded):
        if image := next(filter(None, (unlabelled.get(name.casefold()) for name in label.names)), None):
            raise FundusError(
                f"{label} is not taken for the label of {image}, since their folders do not match. "
                "Give them folders of the same names, apart from words such as images and masks."
            )


def _labelled(root: Path, entries: list[Entry], only_masks: bool) -> list[Entry]:
    """People draw on some of a folder's photographs, but a set of masks with one missing is damaged."""
    with_masks = {entry.image.parent for entry in entries if entry.label and entry.label.format == pictures.FORMAT}
    has_test_labels = any(entry.label for entry in entries if entry.split == "test")
    kept = []
    for entry in entries:
        if entry.label or (entry.split == "test" and not has_test_labels):
            kept.append(entry)
        elif entry.image.parent in with_masks or (only_masks and role_of(entry.image, root) == "images"):
            raise FundusError(f"{entry.image} has no mask: there is no {entry.id}.png among the masks.")
    return kept


def _split_by_letter(entries: list[Entry]) -> list[Entry]:
    """REFUGE's photographs, all in one folder, keep their own splits."""
    splits = [refuge.SPLIT_LETTERS[entry.id[0]] for entry in entries if refuge.NAME.fullmatch(entry.id)]
    if len(splits) < len(entries) or "train" not in splits or len(set(splits)) == 1:
        return entries
    return [replace(entry, split=entry.split or split) for entry, split in zip(entries, splits, strict=True)]
