"""Which label is which photograph's: the names agree, and the folders neither differ nor leave a doubt."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise, product
from pathlib import Path, PurePosixPath

from fundus_demo.core.errors import FundusError
from fundus_demo.files.labels import label_studio
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.names import SPLIT_FOLDERS, own_words, split_named
from fundus_demo.files.labels.renaming import earlier_names, plainly, shows_upload
from fundus_demo.files.paths import folders_match

Folders = tuple[str, ...]


def match(labels: Mapping[Label, Path], photographs: Iterable[str]) -> dict[str, Label]:
    """`labels` gives the folder that each was found in. A photograph is named by its path below such a folder."""
    known = _Photographs(photographs if labels else ())
    uploaded = any(label.format == label_studio.FORMAT or shows_upload(label.names[0]) for label in labels)
    claims: dict[str, list[tuple[Folders, Label]]] = defaultdict(list)
    for label, root in labels.items():
        names = *label.names, *(old for name in label.names for old in earlier_names(name, uploaded))
        if name := next((name for name in _spellings(names) if (name, None) in known.index), None):
            below = label.folder.parts[len(root.parts) if label.folder.is_relative_to(root) else 1 :]
            folders = _telling(below, name)
            if len(candidates := known.find(name, folders)) > 1:
                raise FundusError(f"{label} could be of {candidates[0]} or of {candidates[1]}; rename one of them.")
            for photograph in candidates:
                claims[photograph].append((folders, label))
    closest = {name: _closest(name, known.folders[name], rivals) for name, rivals in claims.items()}
    return {photograph: label for photograph, label in closest.items() if label}


class _Photographs:
    """Indexed by each folder too, since a study may hold 25,000 that are called OD.jpg."""

    def __init__(self, photographs: Iterable[str]) -> None:
        self.folders: dict[str, Folders] = {}
        self.index: dict[tuple[str, str | Folders | None], list[str]] = defaultdict(list)
        self._within: dict[tuple[str, Folders], list[str]] = {}
        for photograph in photographs:
            path = PurePosixPath(photograph)
            folders = self.folders[photograph] = _telling(path.parts[:-1], path.stem)
            for key in set(product(_spellings([path.name, path.stem]), [None, folders, *folders])):
                self.index[key].append(photograph)

    def find(self, name: str, folders: Folders) -> list[str]:
        """Those of that name in the very same folders, or else the only one that the folders single out."""
        if exact := self.index.get((name, folders)):
            return exact
        shared = tuple(folder for folder in folders if (name, folder) in self.index)
        if (name, shared) not in self._within:
            fewest = min((self.index[name, folder] for folder in (None, *shared)), key=len)
            self._within[name, shared] = [one for one in fewest if folders_match(shared, self.folders[one])]
        within = self._within[name, shared]
        return within if len(within) == 1 and _agree(folders, self.folders[within[0]]) else []


def _closest(photograph: str, own: Folders, claims: list[tuple[Folders, Label]]) -> Label | None:
    ranks = [(len({*own} & {*folders}), folders == own) for folders, _ in claims]
    highest = max(ranks)
    (folders, label), *rivals = (claim for claim, rank in zip(claims, ranks, strict=True) if rank == highest)
    if rivals and rivals[0][0] == folders:
        raise FundusError(f"{rivals[0][1]} and {label} are both labels of {photograph}; keep one of them.")
    return None if rivals else label


def _spellings(names: Sequence[str]) -> list[str]:
    """Exact, and then loose. No name has a slash, so the two are never taken for each other."""
    return [*map(str.casefold, names), *(f"/{plainly(name)}" for name in names)]


def _telling(folders: Iterable[str], name: str) -> Folders:
    """Their own words, less those that repeat what they hold: test/test/eye7/eye7.png. A number may be a person's."""
    words = [split_named(own) or own for own in map(own_words, folders) if own]
    return tuple(one for one, held in pairwise([*words, name]) if one.isdigit() or plainly(one) != plainly(held))


def _agree(first: Folders, second: Folders) -> bool:
    """Either may leave folders out. Tools sort their exports into splits, so those are compared among themselves."""
    splits = [[folder for folder in each if folder in SPLIT_FOLDERS] for each in (first, second)]
    others = [[folder for folder in each if folder not in SPLIT_FOLDERS] for each in (first, second)]
    return all(folders_match(*sorted(pair, key=len)) for pair in (splits, others))
