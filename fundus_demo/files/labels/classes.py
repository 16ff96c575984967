"""From what people call their classes to the disc, the rim and the cup."""

import argparse
import re
from collections.abc import Mapping

# The user's own word on a class's name: "disc", "rim", "cup" or "ignore".
Classes = Mapping[str, str] | None

FILLER = "optic(al)?|the|outline|boundary|border|contour|margin|region|area|mask|seg(mentation)?"
SPELLINGS = {
    "disc": "dis[ck]s?|od|onh|nervehead|papilla",
    "rim": "(neuroretinal)?rim|nrr",
    "cup": "cups?|oc|excavation",
    "ignore": "background|bg|ignore|fovea|macula|(blood)?vessels?|ppa",
}


def part_named(name: str, classes: Classes = None) -> str | None:
    """None when unsure: "Optic Disk" and "optic_disc" are the disc, but "disc haemorrhage" and "disc 2" may not be."""
    if classes and name in classes:
        return classes[name]
    bare = re.sub(FILLER, "", re.sub(r"[\W_]", "", name.casefold()))
    return next((part for part, spelling in SPELLINGS.items() if re.fullmatch(spelling, bare)), None)


def add_classes_option(parser: argparse.ArgumentParser) -> None:
    """Gives `arguments.classes`."""
    parser.add_argument(
        "--classes",
        nargs="+",
        action=_AsMapping,
        metavar="NAME=PART",
        help="what your labels' classes are, where their names do not say: Papille=disc Exkavation=cup Fleck=ignore",
    )


class _AsMapping(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: object, _: str | None = None
    ) -> None:
        assert isinstance(values, list)
        given = dict(value.rpartition("=")[::2] for value in values)
        if "" in given or not set(given.values()) <= SPELLINGS.keys():
            parser.error(f"write --classes as NAME=PART, where PART is one of {', '.join(SPELLINGS)}")
        namespace.classes = (namespace.classes or {}) | given
