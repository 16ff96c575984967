"""Two photographs of one eye: what differs between them, and whether that is more than noise."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from fundus_demo.core.geometry import Floats, Pixels
from fundus_demo.measures.diameters import vcdr
from fundus_demo.measures.rim import Rim
from fundus_demo.pipeline.alignment import Alignment, Patch, align
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.tracking import edge_shift
from fundus_demo.trust.noise import Noise, doubts


class Visit(NamedTuple):
    """All that a comparison needs of one photograph. One without a disc has no patch."""

    analysis: Analysis
    patch: Patch | None

    @classmethod
    def of(cls, pixels: Pixels, analysis: Analysis) -> Self:
        """`pixels` are those that the outlines lie on, so already turned."""
        disc = analysis.measured.disc
        return cls(analysis, Patch.of(pixels, disc) if disc else None)


class Verdict(NamedTuple):
    """A comparison's outcome as plain values, to be stored. `Comparison` explains them."""

    same_eye: bool | None
    change: float | None = None
    smallest_change: float | None = None
    changed: bool | None = None
    shift: float | None = None
    smallest_shift: float | None = None


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `Analyzer.compare` gives. Unless `same_eye` is True, every figure is None.

    Args:
        earlier, later: Each photograph's own analysis.
        same_eye: Whether the vessels match. It is None if either photograph has no reading.
        alignment: Its `to_first` maps the later photograph's pixels onto the earlier's.
        change: The later vCDR less the earlier, both measured on the earlier photograph's axes.
        shift: The same change, found by following the tissue at the cup's edge instead of outlining it twice.
        rim_change: The later rim's width less the earlier's, in disc diameters, at 72 places clockwise from the top.
        smallest_change, smallest_shift, smallest_rim_change: What few unchanged pairs of this quality exceed. They
            are None if the models' noise was never measured.

    Example:
        >>> comparison = analyzer.compare("2021.jpg", "2026.jpg")
        >>> comparison.same_eye, comparison.change, comparison.changed
    """

    earlier: Analysis
    later: Analysis
    same_eye: bool | None
    alignment: Alignment | None = None
    change: float | None = None
    shift: float | None = None
    rim_change: Floats | None = None
    smallest_change: float | None = None
    smallest_shift: float | None = None
    smallest_rim_change: float | None = None

    @property
    def changed(self) -> bool | None:
        """Whether the change or the shift is more than two photographs of an unchanged eye differ by."""
        if self.change is None or self.shift is None or self.smallest_change is None or self.smallest_shift is None:
            return None
        return abs(self.change) > self.smallest_change or abs(self.shift) > self.smallest_shift

    @property
    def verdict(self) -> Verdict:
        return Verdict(*(getattr(self, name) for name in Verdict._fields))


def compare(earlier: Visit, later: Visit, noise: Noise | None) -> Comparison:
    (first, first_patch), (second, second_patch) = earlier, later
    disc, cup = first.measured.disc, first.measured.cup
    later_disc, later_cup = second.measured.disc, second.measured.cup
    if not (disc and cup and first_patch and later_disc and later_cup and second_patch):
        return Comparison(first, second, same_eye=None)
    if not (alignment := align(first_patch, second_patch)):
        return Comparison(first, second, same_eye=False)
    later_disc, later_cup = later_disc.mapped(alignment.to_first), later_cup.mapped(alignment.to_first)
    doubt = doubts((first.quality, second.quality), alignment.match)
    return Comparison(
        first,
        second,
        same_eye=True,
        alignment=alignment,
        change=vcdr(later_disc, later_cup) - vcdr(disc, cup),
        shift=edge_shift((first_patch, second_patch), alignment.to_first, disc, (cup, later_cup)),
        rim_change=Rim.between(later_disc, later_cup).shares - Rim.between(disc, cup).shares,
        smallest_change=noise.change.at(doubt) if noise else None,
        smallest_shift=noise.shift.at(doubt) if noise else None,
        smallest_rim_change=noise.rim_change.at(doubt) if noise else None,
    )
