"""Tells which layout a folder or a zip is in."""

from collections import defaultdict
from pathlib import Path

from fundus_demo.files.inputs import is_picture
from fundus_demo.files.labels.classes import Classes
from trainer.data.files import list_files
from trainer.data.layouts import image_folder, own, refuge, refuge_kaggle, refuge_raters
from trainer.data.layouts.layout import Layout
from trainer.data.layouts.splits import with_splits


def find_layout(root: Path, classes: Classes = None) -> Layout | None:
    """`root` is an absolute path to a folder or a zip."""
    files = list_files(root)
    layout = _with_tables(root, files, classes) or refuge_raters.find(root, files) or refuge_kaggle.find(root, files)
    layout = layout or refuge.find(root, files) or own.find(root, files, classes)
    return layout and with_splits(layout)


def _with_tables(root: Path, files: list[Path], classes: Classes) -> Layout | None:
    """A folder that has no table of its own counts too."""
    if not (tables := {file.parent: file for file in files if file.name.lower() == image_folder.TABLE}):
        return None
    below, present = defaultdict(list), set(files)
    for file in files:
        below[next((folder for folder in file.parents if folder in tables), None)].append(file)
    parts = [image_folder.read(root, table, below[folder], present, classes) for folder, table in tables.items()]
    if rest := own.find(root, _unused(below[None], parts), classes):
        parts.append(rest)
    description = " and ".join(dict.fromkeys(part.description for part in parts))
    passed_over = [file for file in _unused(files, parts) if is_picture(file.name)]
    return Layout(description, [entry for part in parts for entry in part.entries], passed_over=passed_over)


def _unused(files: list[Path], parts: list[Layout]) -> list[Path]:
    entries = [entry for part in parts for entry in part.entries]
    used = {file for entry in entries if entry.label for file in (entry.label.file, *entry.label.other_files)}
    used |= {entry.image for entry in entries}
    return [file for file in files if file not in used]
