"""Which label is which photograph's: the name agrees, and as many folders as it takes to leave no doubt."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from fundus_demo.core.errors import FundusError
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.names import own_words

# A file's name, its folders from the nearest up, and then TOP.
Place = tuple[str, ...]
TOP = "/"


def match(labels: Mapping[Label, Path], photographs: Iterable[str]) -> dict[str, Label]:
    """`labels` gives the folder that each was found in. A photograph is named by its path below such a folder."""
    places: list[tuple[Place, str]] = []
    for photograph in photographs:
        path = PurePosixPath(photograph)
        places += [(_place(name, path.parts[:-1]), photograph) for name in dict.fromkeys((path.name, path.stem))]
    known = {place[0] for place, _ in places}
    wanted = {}
    for label, root in labels.items():
        if name := next((name for name in label.names if name.casefold() in known), None):
            inside = label.folder.is_relative_to(root)
            wanted[label] = _place(name, label.folder.parts[len(root.parts) if inside else 1 :])

    found: dict[str, Label] = {}
    for length in range(max(map(len, wanted.values()), default=0), 0, -1):
        groups: dict[Place, tuple[list[Label], list[tuple[Place, str]]]] = defaultdict(lambda: ([], []))
        for label, place in wanted.items():
            groups[place[:length]][0].append(label)
        for place, photograph in places:
            groups[place[:length]][1].append((place, photograph))
        for shared, (claims, candidates) in groups.items():
            if not (claims and candidates):
                continue
            (place, photograph), label = candidates[0], claims[0]
            if shared[-1] == TOP and len(candidates) > 1:
                raise FundusError(f"{label} could be of {photograph} or of {candidates[1][1]}; rename one of them.")
            if len(candidates) == 1 and len({wanted[claim] for claim in claims}) == 1:
                if _numbered_apart(place[length:], wanted[label][length:]):
                    continue
                rivals = *claims, found.setdefault(photograph, label)
                if other := next((rival for rival in rivals if rival is not label), None):
                    raise FundusError(f"{other} and {label} are both labels of {photograph}; keep one of them.")
    return found


def _place(name: str, folders: Iterable[str]) -> Place:
    return name.casefold(), *reversed([words for folder in folders if (words := own_words(folder))]), TOP


def _numbered_apart(first: Place, second: Place) -> bool:
    """patient1/OD.png is no label of patient2/OD.jpg, even if there is no other."""
    return bool(first and second) and re.sub(r"\d", "", first[0]) == re.sub(r"\d", "", second[0]) and first != second
