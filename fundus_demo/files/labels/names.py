"""What the names of files and folders say: which pictures are masks, and whose."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from fundus_demo.core.errors import FundusError
from fundus_demo.files.labels import pictures
from fundus_demo.files.labels.label import Label

MASK_WORDS = re.compile(r"masks?|ann(otations?)?|labels?|gts?|groundtruths?|truths?|seg(s|mentations?(class)?)?")
IMAGE_WORDS = re.compile(r"(jpeg)?images?|imgs?|photo(graph)?s?|pictures?|fundus")
OTHER_WORDS = re.compile(r"ground|dir|json|default|combined|zip")
PART_WORDS = {"disc": "disc", "disk": "disc", "od": "disc", "cup": "cup", "oc": "cup"}
MASK_ENDING = re.compile(r"[-_ .](mask|seg|gt|label)$", re.IGNORECASE)
PART_ENDING = re.compile(r"[-_ .](?:optic[-_ ]?)?(dis[ck]|cup|od|oc)$", re.IGNORECASE)


def before_upload(name: str) -> str:
    """Label Studio puts eight hexadecimal digits before the name of a file that is uploaded to it."""
    return re.sub(r"^[0-9a-f]{8}(-|__)", "", name)


def is_jpeg(file: Path) -> bool:
    return file.suffix.lower() in (".jpg", ".jpeg")


def words_of(folder: str) -> list[str]:
    return re.findall(r"[^\W_]+", folder.casefold())


@lru_cache(maxsize=1024)
def own_words(folder: str) -> str:
    """What is left of a folder's name that a photograph and its label share: "site a", of Site_A_Masks."""
    roles = MASK_WORDS, IMAGE_WORDS, OTHER_WORDS
    return " ".join(word for word in words_of(folder) if not any(role.fullmatch(word) for role in roles))


def role_of(file: Path, root: Path) -> str | None:
    """Whether the nearest folder below `root` that says so holds "masks" or "images"."""
    for folder in reversed(file.parts[len(root.parts) : -1]):
        for role, words in (("masks", MASK_WORDS), ("images", IMAGE_WORDS)):
            if any(map(words.fullmatch, words_of(folder))):
                return role
    return None


def masks_among(files: list[Path], root: Path) -> list[Path]:
    """The pictures in a folder of masks, or in disc/ beside cup/, or a.png, a_mask.png or a_cup.png beside a.jpg."""
    stems = {(file.parent, file.stem) for file in files}
    jpegs = {(file.parent, name) for file in filter(is_jpeg, files) for name in (file.stem, file.name)}
    endings = {file: _ending(file.stem) for file in files}
    with_cup = {(file.parent, base) for file, (base, word) in endings.items() if PART_WORDS.get(word) == "cup"}
    beside_cups = {folder.parent for folder in {file.parent for file in files} if _part_in(folder) == "cup"}

    def is_mask(file: Path) -> bool:
        (base, word), folder = endings[file], file.parent
        if not is_jpeg(file) and (folder, file.stem) in jpegs:
            return True
        if MASK_ENDING.search(file.stem) and (folder, MASK_ENDING.sub("", file.stem)) in stems:
            return True
        # Without a cup beside it, a_OD may be a right eye, and a_disc.jpg a photograph centred on the disc.
        may_be_photograph = (word == "od" or is_jpeg(file)) and (folder, base) not in with_cup
        if word and (folder, base) in stems and not may_be_photograph:
            return True
        return (folder.parent in beside_cups and bool(_part_in(folder))) or role_of(file, root) == "masks"

    return list(filter(is_mask, files))


def labels_from(masks: Sequence[Path]) -> Iterator[Label]:
    """A picture of the cup is joined to its disc's. Any other is a whole mask."""
    places: dict[tuple[Path, str], dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file in masks:
        (base, word), folder = _ending(file.stem), file.parent
        if part := _part_in(folder):
            # In cup/, a_OD is the right eye of a.
            base, folder = (base if PART_WORDS.get(word) == part and word != "od" else file.stem), folder.parent
        places[folder, base][part or PART_WORDS.get(word, "whole")].append(file)
    with_cups = {folder for (folder, _), parts in places.items() if "cup" in parts}
    for (folder, base), parts in places.items():
        if cups := parts.pop("cup", None):
            if len(discs := parts.pop("disc", [])) != 1 or len(cups) != 1:
                raise FundusError(f"{cups[0]} is a picture of the cup, and needs one picture of its disc.")
            yield replace(pictures.apart(discs, cups, base, MASK_ENDING.sub("", base)), folder=folder)
        for file in (file for files in parts.values() for file in files):
            label = pictures.whole(file, file.stem, MASK_ENDING.sub("", file.stem), base)
            # masks/OD/ holds right eyes, unless there are cups beside it.
            yield (
                label
                if own_words(file.parent.name) == "od" and folder not in with_cups
                else replace(label, folder=folder)
            )


def _ending(stem: str) -> tuple[str, str]:
    """Of a_cup, a_cup_mask or a_mask_cup: "a", and "cup"."""
    stem = MASK_ENDING.sub("", stem)
    found = PART_ENDING.search(stem)
    return (MASK_ENDING.sub("", stem[: found.start()]), found[1].lower()) if found else (stem, "")


def _part_in(folder: Path) -> str | None:
    return PART_WORDS.get(own_words(folder.name).removeprefix("optic").strip())
