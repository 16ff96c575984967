"""From files, folders and zips of labels in any format to each photograph's label."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from fundus_demo.core.errors import FundusError
from fundus_demo.files.archives import is_zip, members
from fundus_demo.files.images import read_file
from fundus_demo.files.inputs import is_picture
from fundus_demo.files.labels import coco, label_studio, labelme, pictures, yolo
from fundus_demo.files.labels.classes import Classes
from fundus_demo.files.labels.label import Label
from fundus_demo.files.labels.matching import match
from fundus_demo.files.labels.names import labels_from, masks_among
from fundus_demo.files.paths import long_path, walk

Paths = Sequence[Path | str]

JSON_FORMATS = labelme, coco, label_studio
EXPECTED = "masks, or labels from LabelMe, COCO, Label Studio or YOLO"


def find_labels(
    paths: Paths, photographs: Iterable[str], classes: Classes = None
) -> tuple[dict[str, Label], list[Label]]:
    """The label of each photograph that has one, and the labels that are of none of them.

    Args:
        paths: Files, folders or zips of labels.
        photographs: Their names, with as many folders as tell them apart.
        classes: The part that a class is, where its name does not say.

    Example:
        >>> found, strays = find_labels(["labelme"], ["p1/OD.jpg", "p2/OD.jpg"])
        >>> found["p1/OD.jpg"].mask(1634, 1634)
    """
    return assign(_labels_in(paths, classes), list(photographs))


def find_label(paths: Paths, photograph: str, classes: Classes = None) -> Label:
    """As `find_labels`, for one photograph. A mask that is given by itself may have any name."""
    labels = _labels_in(paths, classes)
    first = next(iter(labels))
    if len(labels) == 1 and first.format in (pictures.FORMAT, yolo.FORMAT) and first.file in map(long_path, paths):
        return first
    if label := assign(labels, [photograph])[0].get(photograph):
        return label
    raise FundusError(f"There is no label of {photograph} in {', '.join(map(str, paths))}; the first is {first}.")


def assign(labels: dict[Label, Path], photographs: list[str]) -> tuple[dict[str, Label], list[Label]]:
    """Where a photograph has both, its mask counts before the drawing that the mask was made from."""
    drawings, masks = (
        match({one: root for one, root in labels.items() if (one.format == pictures.FORMAT) == is_mask}, photographs)
        for is_mask in (False, True)
    )
    matched = {*drawings.values(), *masks.values()}
    return drawings | masks, [label for label in labels if label not in matched]


def drawings_among(files: list[Path], classes: Classes) -> Iterator[Label]:
    """The labels that are not pictures."""
    for file in (file for file in files if file.suffix.lower() == ".json"):
        try:
            content = json.loads(read_file(file))
            for reader in JSON_FORMATS:
                if reader.recognises(content):
                    yield from reader.read(file, content, classes)
        except ValidationError as error:
            place, problem = ".".join(map(str, error.errors()[0]["loc"])), error.errors()[0]["msg"]
            raise FundusError(f"Cannot read the labels in {file}, at {place}: {problem}.") from error
        except (ValueError, RecursionError) as error:
            raise FundusError(f"Cannot read {file} as JSON: {error}.") from error
    yield from yolo.read(files, classes)


def _labels_in(paths: Paths, classes: Classes) -> dict[Label, Path]:
    """Each with the folder that its place is counted from."""
    labels: dict[Label, Path] = {}
    masks: dict[Path, Path] = {}
    loose = []
    for given in dict.fromkeys(map(long_path, paths)):
        if not given.exists():
            raise FundusError(f"{given} does not exist.")
        if given.is_dir() or is_zip(given):
            files = list(walk(given)) if given.is_dir() else members(given)
            drawings = list(drawings_among(files + _class_names_above(given), classes))
            found = [file for file in files if is_picture(file.name)]
            named = masks_among(found, given, classes)
            # A folder with nothing else in it is one of masks, and pictures that are only drawn on are photographs.
            masks |= dict.fromkeys((named or found) if not drawings else named if named != found else [], given)
            labels |= dict.fromkeys(drawings, given)
        else:
            loose.append(given)
    if loose:
        root = Path(os.path.commonpath([file.parent for file in loose]))
        labels |= dict.fromkeys(drawings_among(loose + _class_names_above(loose[0]), classes), root)
        masks |= {file: root for file in loose if is_picture(file.name)}
    # The discs and the cups may be in two of the paths.
    labels |= {label: masks[(label.file, *label.other_files)[-1]] for label in labels_from(list(masks), classes)}
    if not labels:
        raise FundusError(f"No outlines were found in {', '.join(map(str, paths))}. Expected {EXPECTED}.")
    return labels


def _class_names_above(path: Path) -> list[Path]:
    """YOLO keeps them at the top of a data set, as far up as labels/train/a.txt is deep."""
    places = (folder / name for folder in path.parents[:3] for name in ("data.yaml", "dataset.yaml", "classes.txt"))
    return [place for place in places if place.is_file()]
