"""From what people call their classes to the disc, the rim and the cup."""

import argparse
import re
from collections.abc import Mapping, Sequence

# The user's own word on a class's name: "disc", "rim", "cup" or "ignore".
Classes = Mapping[str, str] | Sequence[tuple[str, str]] | None

FILLER = "optic(al)?|the|outline|boundary|border|contour|margin|region|area|mask|seg(mentation)?"
SPELLINGS = {
    "disc": "dis[ck]s?|od|onh|nervehead|papilla",
    "rim": "(neuroretinal)?rim|nrr",
    "cup": "cups?|oc|excavation",
    "ignore": "background|bg|ignore|fovea|macula|(blood)?vessels?|ppa",
}


def part_named(name: str, classes: Classes = None) -> str | None:
    """None when unsure: "Optic Disk" and "optic_disc" are the disc, but "disc haemorrhage" and "disc 2" may not be."""
    if given := dict(classes or {}).get(name):
        return given
    bare = re.sub(FILLER, "", re.sub(r"[\W_]", "", name.casefold()))
    return next((part for part, spelling in SPELLINGS.items() if re.fullmatch(spelling, bare)), None)


def add_classes_option(parser: argparse.ArgumentParser) -> None:
    """Gives `arguments.classes`."""
    parser.add_argument(
        "--classes",
        nargs="+",
        action="extend",
        type=_name_and_part,
        metavar="NAME=PART",
        help="what your labels' classes are, where their names do not say: Papille=disc Exkavation=cup Fleck=ignore",
    )


def _name_and_part(text: str) -> tuple[str, str]:
    name, _, part = text.rpartition("=")
    if not name or part not in SPELLINGS:
        raise argparse.ArgumentTypeError(f"write NAME=PART, where PART is one of {', '.join(SPELLINGS)}")
    return name, part
