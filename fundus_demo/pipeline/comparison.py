"""Two photographs of one eye: what differs between them, and whether that is more than noise."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from PIL import Image

from fundus_demo.core.geometry import Floats, Pixels
from fundus_demo.measures.diameters import vcdr
from fundus_demo.measures.rim import Rim
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.alignment import Alignment, Patch, align, inverted
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.canvas import captioned, for_notebook, panel
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.trust.noise import Doubts, Limits

# Something other than the eye that could explain a difference of any size.
Confounder = Literal["other_hand", "blurred", "blurred_baseline"]
# Stands in where a release is not calibrated, and so gives no quality.
MIDDLING_QUALITY = 0.5
COARSE_DISC = 60  # pixels
FULL_DISAGREEMENT = 0.1  # in vCDR
AT_A_GLANCE = ("same_eye", "change", "smallest_change", "changed", "confounder")


class Visit(NamedTuple):
    """All that a comparison needs of one photograph. One without a disc has no patch."""

    analysis: Analysis
    patch: Patch | None

    @classmethod
    def of(cls, pixels: Pixels, analysis: Analysis) -> Self:
        """`pixels` are those that the outlines lie on, so already turned."""
        disc = analysis.measured.disc
        return cls(analysis, Patch.of(pixels, disc) if disc else None)


class Change(NamedTuple):
    """A comparison as plain values, to be stored. `Comparison` explains them."""

    same_eye: bool | None
    size: float | None = None
    smallest: float | None = None
    confounder: Confounder | None = None

    def exceeds(self, limit: float | None) -> bool | None:
        if self.size is None or limit is None:
            return None
        return False if abs(self.size) <= limit else None if self.confounder else True


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `Analyzer.compare` gives. Unless `same_eye` is True, every figure is None.

    Args:
        earlier, later: Each photograph's own analysis.
        same_eye: Whether the vessels match. It is None if either photograph has no reading.
        alignment: Its `to_first` maps the later photograph's pixels onto the earlier's.
        change: The later vCDR less the earlier, both measured on the earlier photograph's axes.
        rim_change: The later rim's width less the earlier's, in disc diameters, at 72 places clockwise from the top.
        smallest_change, smallest_rim_change: What few unchanged pairs like this one exceed. They are None if the
            models' noise was never measured.
        confounder: "blurred" or "blurred_baseline" if the later or the earlier is far less sharp than the other.
            "other_hand" if a person outlined only one, and the models' own outlines show no such change.

    Example:
        >>> comparison = analyzer.compare("2021.jpg", "2026.jpg")
        >>> comparison.same_eye, comparison.change, comparison.changed
    """

    earlier: Analysis
    later: Analysis
    same_eye: bool | None
    alignment: Alignment | None = None
    change: float | None = None
    rim_change: Floats | None = None
    doubts: Doubts | None = None
    # The later photograph's sharpness over the earlier's, as a logarithm.
    sharper: float = 0
    smallest_change: float | None = None
    smallest_rim_change: float | None = None
    confounder: Confounder | None = None

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value!r}" for name, value in self._at_a_glance().items())
        return f"<Comparison: {figures}>"

    def _repr_html_(self) -> str:
        return for_notebook(self.plot(), self._at_a_glance() | {"earlier": self.earlier, "later": self.later})

    def _at_a_glance(self) -> dict[str, object]:
        values = {name: getattr(self, name) for name in AT_A_GLANCE}
        return {name: RATIO.stored(one) if isinstance(one, float) else one for name, one in values.items()}

    def plot(self) -> Image.Image:
        """Each photograph's disc, unmarked and outlined. If they match, the later is laid on the earlier's axes.

        Example:
            >>> analyzer.compare("2021.jpg", "2026.jpg").plot().save("visits.png")
        """
        first, second = self.earlier.kept.canvas(self.earlier.shown), self.later.kept.canvas(self.later.shown)
        later = self.later.measured
        if self.alignment:
            second = self.later.kept.canvas(first.box, inverted(self.alignment.to_first))
            later = _laid(later, self.alignment)
        titles = "Earlier", "Later, aligned" if self.alignment else "Later, not aligned"
        unmarked = map(captioned, (first.pixels, second.pixels), titles, strict=True)
        marked = map(panel, (first, second), titles, (self.earlier.measured, later), strict=True)
        return Image.fromarray(np.hstack([*unmarked, *marked]))

    @property
    def changed(self) -> bool | None:
        """Whether the change is beyond the noise. None if that was never measured, or a confounder could explain it."""
        return self.plain.exceeds(self.smallest_change)

    @property
    def plain(self) -> Change:
        return Change(self.same_eye, self.change, self.smallest_change, self.confounder)

    def judged_by(self, limits: Limits | None) -> Self:
        if not (limits and self.doubts and self.alignment and self.change is not None):
            return self
        smallest = limits.smallest_change(self.doubts)
        confounder: Confounder | None = None
        if bool(self.earlier.correction) != bool(self.later.correction):
            by_models = _differences(self.earlier.combined, self.later.combined, self.alignment)[0] or 0
            confounder = None if by_models * np.sign(self.change) > smallest else "other_hand"
        if abs(self.sharper) > limits.most_blur:
            confounder = "blurred" if self.sharper < 0 else "blurred_baseline"
        return replace(self, smallest_change=smallest, smallest_rim_change=limits.rim * smallest, confounder=confounder)


def compare(earlier: Visit, later: Visit, limits: Limits | None) -> Comparison:
    (first, first_patch), (second, second_patch) = earlier, later
    if not (first.measures and first_patch and second.measures and second_patch):
        return Comparison(first, second, same_eye=None)
    if not (alignment := align(first_patch, second_patch)):
        return Comparison(first, second, same_eye=False)
    change, rim_change = _differences(first.measured, second.measured, alignment)
    sharper = second_patch.sharpness - first_patch.sharpness
    doubts = Doubts(
        poor_quality=1 - min(MIDDLING_QUALITY if one.quality is None else one.quality for one in (first, second)),
        coarseness=math.log1p(COARSE_DISC / min(first.measures.disc_diameter, second.measures.disc_diameter)),
        unseen=1 - float(min(first_patch.usable.mean(), second_patch.usable.mean())),
        mismatch=1 - alignment.match,
        blur=abs(sharper),
        disagreement=_disagreement(first, second),
    )
    return Comparison(first, second, True, alignment, change, rim_change, doubts, sharper).judged_by(limits)


def _disagreement(first: Analysis, second: Analysis) -> float:
    """From 0 to 1, which it also is where a model has no outline."""
    readings = np.array([[one.yolo.vcdr, one.unet.vcdr] for one in (first, second)], float)
    return float(np.fmin(np.ptp(readings[1] - readings[0]) / FULL_DISAGREEMENT, 1))


def _laid(found: Segmentation, laid: Alignment) -> Segmentation:
    disc, cup = (outline and outline.mapped(laid.to_first) for outline in (found.disc, found.cup))
    return replace(found, disc=disc, cup=cup)


def _differences(first: Segmentation, second: Segmentation, laid: Alignment) -> tuple[float | None, Floats | None]:
    """Of the vCDR and of the rim."""
    second = _laid(second, laid)
    if not (first.disc and first.cup and second.disc and second.cup):
        return None, None
    before, after = (first.disc, first.cup), (second.disc, second.cup)
    return vcdr(*after) - vcdr(*before), Rim.between(*after).shares - Rim.between(*before).shares
