"""Scores on two photographs of each eye from one sitting, whose differences are all noise. No mask is used."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from tqdm import tqdm

from fundus_demo import Analyzer
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.comparison import Comparison, Visit, compare
from trainer.augment.cameras import another_camera
from trainer.augment.cups import resize_cup
from trainer.data.sources import Split
from trainer.evaluation.rims import rim_differences
from trainer.evaluation.scores import Figures

IMITATED_CHANGE = 0.1
# Of the rim, so that a cup that nearly fills its disc still leaves something to warp.
MOST_TAKEN = 0.95
WIDEST_VESSEL = 0.2  # in disc diameters
COARSEST = 0.5
STRANGERS_EACH = 4

Imitation = Callable[[Pixels, Segmentation], Pixels]


def enlarged(pixels: Pixels, found: Segmentation) -> Pixels:
    """With the cup larger by IMITATED_CHANGE in vCDR. Its vessels move with it."""
    assert found.disc and found.cup and found.vcdr is not None
    share = min(IMITATED_CHANGE / max(1 - found.vcdr, IMITATED_CHANGE), MOST_TAKEN)
    return resize_cup(pixels, found.disc, found.cup, share)[0]


def paler(pixels: Pixels, found: Segmentation) -> Pixels:
    """The harder case: the cup's pallor spreads as far, and the vessels stay where they were."""
    assert found.disc
    width = int(WIDEST_VESSEL * found.disc.box.longer_side) | 1
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
    bare = np.asarray(cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, kernel), np.uint8)
    return np.asarray(cv2.subtract(enlarged(bare, found), bare - pixels), np.uint8)


def other_camera(pixels: Pixels, _: Segmentation) -> Pixels:
    """No change in the eye: other light, colour, focus and resolution, always the same for one photograph."""
    return another_camera(pixels, np.random.default_rng(int(pixels.sum())), COARSEST)


IMITATIONS: dict[str, Imitation] = {"enlarged": enlarged, "paler": paler, "other_camera": other_camera}


@dataclass(frozen=True)
class Pair:
    first: Visit
    second: Visit
    comparison: Comparison
    # The first against the second after each imitation.
    imitated: dict[str, Comparison]


def eyes_with_repeats(split: Split) -> list[list[int]]:
    """The numbers of the first two photographs of each eye that has two."""
    numbers: dict[str, list[int]] = {}
    for number, name in enumerate(split.rows["same_eye"] if "same_eye" in split.rows.column_names else []):
        if name:
            numbers.setdefault(name, []).append(number)
    # Every other eye is reversed, because a data set tends to list one kind of field first.
    pairs = [each[:2] for each in numbers.values() if len(each) > 1]
    return [pair[::-1] if place % 2 else pair for place, pair in enumerate(pairs)]


def read_pairs(analyzer: Analyzer, split: Split, imitations: Iterable[str] = ()) -> list[Pair]:
    noise = analyzer.release.config.noise

    def visit(pixels: Pixels) -> Visit:
        return Visit.of(pixels, analyzer.analyze(pixels))

    def read(numbers: list[int]) -> Pair:
        earlier, later = (split[number].pixels for number in numbers)
        first, second = visit(earlier), visit(later)
        comparison, found = compare(first, second, noise), second.analysis.measured
        names = imitations if comparison.same_eye else ()
        imitated = {name: compare(first, visit(IMITATIONS[name](later, found)), noise) for name in names}
        return Pair(first, second, comparison, imitated)

    eyes = eyes_with_repeats(split)
    return list(
        tqdm(map_in_order(read, eyes, usable_cores()), f"{split}, repeats", len(eyes), unit="eye", disable=None)
    )


def score_repeats(analyzer: Analyzer, split: Split) -> Figures:
    """Empty if no eye of the split has two readings. docs/visits.md explains each figure."""
    every = read_pairs(analyzer, split, IMITATIONS)
    pairs = [pair for pair in every if pair.comparison.same_eye is not None]
    aligned = [pair for pair in pairs if pair.comparison.same_eye]
    strangers = _strangers_aligned(pairs)
    each: dict[str, list] = {
        "aligned": [pair.comparison.same_eye for pair in pairs],
        "strangers_aligned": strangers,
    }
    for pair in pairs:
        for name, value in rim_differences(pair.first.analysis, pair.second.analysis).items():
            each.setdefault(name, []).append(value)
    if analyzer.release.config.noise:
        each["unchanged_called_changed"] = [pair.comparison.changed for pair in aligned]
        for name in IMITATIONS:
            # One that no longer aligns, or is declined, counts as not called changed.
            outcomes = [pair.imitated[name] for pair in aligned]
            each[f"{name}_called_changed"] = [bool(one.changed) for one in outcomes]
            each[f"{name}_by_change_alone"] = [abs(one.change or 0) > (one.smallest_change or 0) for one in outcomes]
    figures = {name: np.mean(values) for name, values in each.items() if values}
    for name in ("change", "shift") if aligned else ():
        sizes = np.abs([getattr(pair.comparison, name) for pair in aligned])
        figures |= {f"{name}_mean": sizes.mean(), f"{name}_95": np.quantile(sizes, 0.95)}
        if analyzer.release.config.noise:
            figures[f"smallest_{name}"] = np.median([getattr(pair.comparison, f"smallest_{name}") for pair in aligned])
    counts = {"eyes": len(every), "measurable_pairs": len(pairs), "stranger_pairs": len(strangers)}
    return {**counts, **{name: round(float(value), 5) for name, value in figures.items()}} if pairs else {}


def _strangers_aligned(pairs: list[Pair]) -> list[bool]:
    """Eyes of the same side, which are other people's and look the most alike."""
    outcomes = []
    for side in ("left", "right", "unknown"):
        alike = [pair for pair in pairs if pair.first.analysis.eye == side]
        for place, pair in enumerate(alike):
            others = alike[place + 1 : place + 1 + STRANGERS_EACH]
            outcomes += [bool(compare(pair.first, other.second, None).same_eye) for other in others]
    return outcomes
