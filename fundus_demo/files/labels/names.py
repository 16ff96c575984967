"""What the names of files and folders say: which pictures are masks, of which part, and whose."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from fundus_demo.files.labels import pictures
from fundus_demo.files.labels.classes import SPELLINGS, Classes, part_named
from fundus_demo.files.labels.label import Label

MASK = "masks?|labels?|gts?|seg(?:s|mentations?)?|softmaps?"
MASK_WORDS = re.compile(rf"{MASK}|ann(otations?)?|(ground)?truths?|segmentationclass")
IMAGE_WORDS = re.compile(r"(jpeg)?images?|imgs?|photo(graph)?s?|pictures?|fundus")
# They tell how the files of a folder are kept, and not whose they are.
OTHER_WORDS = re.compile(
    r"ground|dir|default|combined|data|raw|originals?|exports?|outlines?|labelme|yolo|coco|cvat|zip|json|txt|png|jpe?g"
)
MASK_AFFIX = re.compile(rf"(?:[-_ .](?:{MASK}))+$|^(?:{MASK})[-_ .]", re.IGNORECASE)
SPLIT_FOLDERS = {"train": "train(ing)?", "validation": "val(id(ation)?)?|dev", "test": "test(ing)?"}
SEPARATORS = "-_ ."
RIGHT_EYE_OR_DISC = "od"


class PartWords:
    """Finds the disc, the rim and the cup in a name, by the words that classes have: cups, OpticDisc, ODseg."""

    def __init__(self, classes: Classes = None) -> None:
        given = dict(classes or {}).items()
        self._classes = {name.casefold(): part for name, part in given if part != "ignore" and not name.isdigit()}
        words = "|".join([*map(re.escape, self._classes), *(SPELLINGS[part] for part in ("disc", "rim", "cup"))])
        before, after = rf"(?:(?:optic(?:al)?|{MASK})[-_ .]?){{0,3}}", rf"(?:[-_ .]?(?:{MASK}))*"
        self._word = re.compile(rf"(?<![^\W\d_]){before}(?P<word>{words}){after}(?![^\W\d_])", re.IGNORECASE)

    def parts(self, name: str) -> list[str | None]:
        return [self._part(found) for found in self._word.finditer(name)]

    def sure_parts(self, name: str) -> set[str | None]:
        return {self._part(found) for found in self._word.finditer(name) if found["word"].lower() != RIGHT_EYE_OR_DISC}

    def without(self, name: str, parts: Container[str | None] = SPELLINGS, count: int | None = None) -> str:
        """Less the words for those parts, or the last `count` of them."""
        for found in [found for found in self._word.finditer(name) if self._part(found) in parts][::-1][:count]:
            name = (name[: found.start()].rstrip(SEPARATORS) + name[found.end() :]).strip(SEPARATORS)
        return name

    def blanked(self, path: Path) -> str:
        """The same for paths that differ only in the parts that they name."""
        return self._word.sub("*", str(path)).casefold()

    def _part(self, found: re.Match[str]) -> str | None:
        return part_named(found["word"].casefold(), self._classes)


USUAL_WORDS = PartWords()


def is_jpeg(file: Path) -> bool:
    return file.suffix.lower() in (".jpg", ".jpeg")


def words_of(folder: str) -> list[str]:
    return re.findall(r"[^\W_]+", folder.casefold())


@lru_cache(maxsize=1024)
def own_words(folder: str) -> str:
    """What is left of a folder's name that a photograph and its label share: "site a", of Site_A_Cup_Masks."""
    roles = MASK_WORDS, IMAGE_WORDS, OTHER_WORDS
    words = words_of(USUAL_WORDS.without(folder, USUAL_WORDS.sure_parts(folder)))
    return " ".join(word for word in words if not any(role.fullmatch(word) for role in roles))


@lru_cache(maxsize=1024)
def split_named(folder: str) -> str | None:
    named = (s for s, words in SPLIT_FOLDERS.items() if re.fullmatch(rf"(?i)({words})[-_ ]?(\d*|set|data)", folder))
    return next(named, None)


def role_of(file: Path, root: Path) -> str | None:
    """Whether the nearest folder below `root` that says so holds "masks" or "images"."""
    for folder in reversed(file.parts[len(root.parts) : -1]):
        for role, words in (("masks", MASK_WORDS), ("images", IMAGE_WORDS)):
            if any(map(words.fullmatch, words_of(folder))):
                return role
    return None


def masks_among(files: list[Path], root: Path, classes: Classes = None) -> list[Path]:
    """The pictures in a folder of masks, those of a disc and its cup, and a.png or a_mask.png beside a.jpg."""
    words = PartWords(classes)
    stems = {(file.parent, file.stem) for file in files}
    jpegs = {(file.parent, name) for file in filter(is_jpeg, files) for name in (file.stem, file.name)}
    paired = {file for group in _by_part(files, words) if len(group) > 1 for file in group.values()}
    below = {file.parent: file.parent.relative_to(root) for file in files}
    of_cups = {words.blanked(path) for path in below.values() if any(_is_cups(name, words) for name in path.parts)}
    beside_cups = {folder for folder, path in below.items() if words.blanked(path) in of_cups}

    def is_mask(file: Path) -> bool:
        folder, bare = file.parent, MASK_AFFIX.sub("", file.stem)
        if (bare != file.stem and (folder, bare) in stems) or folder in beside_cups or role_of(file, root) == "masks":
            return True
        base = MASK_AFFIX.sub("", words.without(file.stem, count=1))
        beside_photograph = base != bare and (folder, base) in stems
        # Without a cup beside it, a_disc.jpg may be a photograph centred on the disc, and a_OD a right eye.
        if is_jpeg(file):
            return beside_photograph and file in paired
        return (folder, file.stem) in jpegs or file in paired or (beside_photograph and bool(words.sure_parts(bare)))

    return list(filter(is_mask, files))


def labels_from(masks: Sequence[Path], classes: Classes = None) -> Iterator[Label]:
    """A picture of the cup is joined to its disc's. Any other is a whole mask."""
    words = PartWords(classes)
    for group in _by_part(masks, words):
        if (cup := group.get("cup")) and (disc := group.get("disc") or group.get("rim")):
            base = cup.stem if cup.stem == disc.stem else words.without(cup.stem, ["cup"], count=1)
            yield pictures.apart([disc], [cup], base, MASK_AFFIX.sub("", base))
            continue
        for file in group.values():
            stem = file.stem
            bases = stem, words.without(stem, count=1), words.without(stem, words.sure_parts(stem)), words.without(stem)
            names = dict.fromkeys(name for base in bases for name in (base, MASK_AFFIX.sub("", base)))
            yield pictures.whole(file, *names, called_cup=_is_called_cup(file, words))


def _by_part(files: Iterable[Path], words: PartWords) -> Iterator[dict[str | None, Path]]:
    """Pictures whose paths differ only in the part that they name, by that part. Any other comes alone."""
    alike = defaultdict(list)
    for file in files:
        alike[words.blanked(file.with_suffix(""))].append(file)
    for group in alike.values():
        said = zip(*(words.parts(str(file.with_suffix(""))) for file in group), strict=False) if group[1:] else ()
        if parts := next((each for each in said if "cup" in each and len(set(each)) == len(group)), None):
            yield dict(zip(parts, group, strict=True))
        else:
            for file in group:
                yield {None: file}


def _is_called_cup(file: Path, words: PartWords) -> bool:
    nearest = words.sure_parts(file.stem) or words.sure_parts(file.parent.name)
    return nearest == {"cup"} or any(_is_cups(folder, words) for folder in file.parent.parts)


@lru_cache(maxsize=1024)
def _is_cups(folder: str, words: PartWords) -> bool:
    """Whether that is all that its name says."""
    return words.sure_parts(folder) == {"cup"} and not own_words(words.without(folder))
