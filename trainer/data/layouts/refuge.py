"""REFUGE from its organisers, and REFUGE2's download of it. Copies differ in their folders, so files' names decide."""

import re
from collections import defaultdict
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.labels import pictures
from fundus_demo.files.labels.names import is_jpeg, role_of
from trainer.data.facts import Facts
from trainer.data.layouts.layout import Entry, Layout

NAME = re.compile(r"[gnVT]\d{4}")
SPLIT_LETTERS = {"g": "train", "n": "train", "V": "validation", "T": "test"}
GLAUCOMA_FOLDERS = {"glaucoma": True, "g": True, "non-glaucoma": False, "n": False}
# Drawn-on copies, and REFUGE2's new photographs, which take the names of REFUGE's again.
OTHER_PICTURES = re.compile(r"illustration|(^|/)refuge2[-_ ]?(val|test)", re.IGNORECASE)
# Masks that came with their split count before the copies in REFUGE2's Disc_Cup_Masks.zip.
OWN_MASKS = re.compile(r"annotation|\bGT\b", re.IGNORECASE)


def glaucoma_by_letter(name: str) -> bool | None:
    return GLAUCOMA_FOLDERS.get(name[0]) if NAME.fullmatch(name) else None


def find(root: Path, files: list[Path]) -> Layout | None:
    photographs, masks = defaultdict(list), defaultdict(list)
    for file in files:
        if NAME.fullmatch(file.stem) and not OTHER_PICTURES.search(file.relative_to(root).as_posix()):
            if is_jpeg(file):
                photographs[file.stem].append(file)
            elif file.suffix.lower() in (".bmp", ".png"):
                masks[file.stem].append(file)
    if not masks or all(role_of(file, root) == "images" for same in photographs.values() for file in same):
        return None  # rearranged, so its folders say more than its names
    # The test masks were published later, and many copies lack them.
    has_test_masks = any(name.startswith("T") for name in masks)
    entries = []
    for name, same in photographs.items():
        image, label, glaucoma = _only(same), None, glaucoma_by_letter(name)
        if name in masks:
            own = [file for file in masks[name] if OWN_MASKS.search(file.relative_to(root).as_posix())]
            label = pictures.whole(_only(own or masks[name]))
            glaucoma = GLAUCOMA_FOLDERS.get(label.file.parent.name.lower(), glaucoma)
        elif has_test_masks or not name.startswith("T"):
            raise FundusError(f"{image} has no mask: there is no {name}.bmp in {root}.")
        entries.append(Entry(name, image, label, SPLIT_LETTERS[name[0]], Facts(glaucoma=glaucoma)))
    return Layout("REFUGE's own download", entries, "refuge")


def _only(same: list[Path]) -> Path:
    if len(same) > 1:
        raise FundusError(f"{same[0]} and {same[1]} stand for the same photograph; keep one of them.")
    return same[0]
