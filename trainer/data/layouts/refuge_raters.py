"""REFUGE's multi-rater copy: a folder for each photograph, with seven specialists' discs and cups."""

import re
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.inputs import is_picture
from fundus_demo.files.labels import pictures
from trainer.data.facts import Facts
from trainer.data.layouts.layout import Entry, Layout
from trainer.data.layouts.refuge import glaucoma_by_letter
from trainer.data.layouts.splits import split_of

RATER_MASK = re.compile(r"(.+)_seg_(disc|cup)_\d\.png")
RATERS = range(1, 8)


def find(root: Path, files: list[Path]) -> Layout | None:
    present, entries = set(files), []
    cases = {file.parent for file in files if RATER_MASK.fullmatch(file.name)}
    if not cases:
        return None
    for case in sorted(
        cases | {file.parent for file in files if file.stem == file.parent.name and is_picture(file.name)}
    ):
        image = case / f"{case.name}.jpg"
        discs, cups = ([case / f"{case.name}_seg_{part}_{rater}.png" for rater in RATERS] for part in ("disc", "cup"))
        for missing in (file for file in (image, *discs, *cups) if file not in present):
            raise FundusError(f"{missing} is missing.")
        label, facts = pictures.apart(discs, cups, case.name), Facts(glaucoma=glaucoma_by_letter(case.name))
        entries.append(Entry(case.name, image, label, split_of(case, root), facts))
    return Layout("REFUGE's multi-rater copy, by majority vote", entries, "refuge-multirater")
