"""What an uncalibrated release makes of the validation photographs, and the doubt and thresholds that follow."""

from dataclasses import dataclass, field
from itertools import combinations

import cv2
import numpy as np

from fundus_demo import Analysis, Analyzer
from fundus_demo.core.geometry import Box, Pixels
from fundus_demo.core.masks import disc_and_cup
from fundus_demo.measures.diameters import pixel_vcdr, vertical_diameter
from fundus_demo.models import roi
from fundus_demo.release.config import Config
from fundus_demo.trust.interval import Calibration, Familiar
from fundus_demo.trust.thresholds import cup_excess
from trainer.augment.reflections import add_reflection
from trainer.data.sources import Labelled, Split
from trainer.release.calibrate import Difference, Reading, calibrate, rescale

# Of validation photographs, as they come: the share with the largest expected error, and those that seem turned.
REVIEW_SHARE, TURNED_SHARE = 0.15, 0.005
# Of the width's growth with the cup. The rest is real doubt: the eyes with large cups give worse photographs.
GROWTH_ALLOWED = 0.6
# A reading is declined at twice the width that marks it, kept within these.
USELESS_WIDTHS = 0.5, 0.9
MIN_FOR_SHARES = 200
# The locator finds a disc through a dense cataract, but below this no vessel or margin shows on it.
MIN_CONTRAST = 0.007
SPOILT_SHARE = 0.5
SURROUND_DIAMETERS = 5
# In disc diameters. The slightest matter most, since the models are surer of a picture with less grain.
BLURS = 0.006, 0.04


@dataclass
class Trial:
    measured: list[Analysis] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)

    def add(self, analyzer: Analyzer, split: Split) -> None:
        def read(labelled: Labelled) -> tuple[Labelled, Analysis, Analysis | None]:
            analysis, rng = analyzer.analyze(labelled.pixels), np.random.default_rng(list(labelled.id.encode()))
            disc = analysis.combined.disc if rng.random() < SPOILT_SHARE else None
            return labelled, analysis, analyzer.analyze(spoil(labelled.pixels, disc.box, rng)) if disc else None

        eyes: dict[str, list[Analysis]] = {}
        for labelled, analysis, spoilt in split.map(read):
            if not (analysis.evidence and analysis.combined.disc):
                continue
            self.measured.append(analysis)
            disc, cup = disc_and_cup(labelled.mask)
            if true := pixel_vcdr(disc, cup):
                self.readings.append(Reading(split.source, analysis.evidence, true))
            elif disc.any():
                # What the disc's error alone does to the reading.
                excess = vertical_diameter(analysis.combined.disc).length / disc.sum(axis=0).max() - 1
                self.differences.append(Difference("disc", (analysis.evidence,) * 2, excess * analysis.evidence.vcdr))
            if spoilt:
                self._compare("spoilt", analysis, spoilt)
            if labelled.same_eye:
                eyes.setdefault(labelled.same_eye, []).append(analysis)
        for first, second in (pair for captures in eyes.values() for pair in combinations(captures, 2)):
            self._compare("repeat", first, second)

    def _compare(self, kind: str, first: Analysis, second: Analysis) -> None:
        if first.evidence and second.evidence:
            size = first.evidence.vcdr - second.evidence.vcdr
            self.differences.append(Difference(kind, (first.evidence, second.evidence), size, kind == "spoilt"))

    def fit(self, config: Config, familiar: Familiar, parent: Config | None) -> None:
        """Sets the config's calibration and thresholds. What there are too few photographs for is the parent's."""
        config.calibration = calibration = calibrate(self.readings, self.differences, familiar)
        config.thresholds = limits = (parent or config).thresholds.model_copy()
        if calibration:
            config.thresholds = limits = limits.without_rules_for_review()
            limits.min_contrast = MIN_CONTRAST
            limits.max_interval_width, limits.width_growth = self._widest_intervals(calibration)
        elif parent and parent.calibration:
            config.calibration = rescaled = rescale(parent.calibration, self.readings)
            # The same doubts are marked as before, however much wider or narrower the intervals are.
            limits.max_interval_width *= float(
                np.exp(rescaled.spread["constant"] - parent.calibration.spread["constant"])
            )
        limits.useless_interval_width = float(np.clip(2 * limits.max_interval_width, *USELESS_WIDTHS))
        if len(self.measured) >= MIN_FOR_SHARES:
            chances = [(one.detection.sideways, one.detection.upside_down) for one in self.measured if one.detection]
            rare = np.quantile(chances, 1 - TURNED_SHARE, axis=0).clip(min=0.5)
            limits.max_sideways, limits.max_upside_down = rare.round(4).tolist()

    def _widest_intervals(self, calibration: Calibration) -> tuple[float, float]:
        """The width that marks REVIEW_SHARE of the photographs, and how it grows with the cup."""
        evidences = [one.evidence for one in self.measured if one.evidence]
        widths = np.log([2 * calibration.half_width(one) for one in evidences])
        excess = np.array([cup_excess(one.vcdr) for one in evidences])
        slope = np.linalg.lstsq(np.column_stack([excess, np.ones_like(excess)]), widths)[0][0]
        growth = GROWTH_ALLOWED * max(slope, 0)
        return round(float(np.exp(np.quantile(widths - growth * excess, 1 - REVIEW_SHARE))), 4), round(float(growth), 4)


def spoil(pixels: Pixels, disc: Box, rng: np.random.Generator) -> Pixels:
    """A worse capture of the same eye: hazy, out of focus, dark and grainy, overexposed, or with glare on the disc."""
    left, top, right, bottom = np.clip(roi.around(disc, SURROUND_DIAMETERS), 0, None).astype(int)
    spoilt, size, kind = pixels.copy(), disc.longer_side, rng.random()
    near = spoilt[top:bottom, left:right]
    if kind < 0.15:
        veil = rng.uniform(0.4, 0.85)
        return np.asarray(cv2.convertScaleAbs(pixels, alpha=1 - veil, beta=veil * near.mean()), np.uint8)
    if kind < 0.55:
        near[:] = cv2.GaussianBlur(near, (0, 0), size * np.exp(rng.uniform(*np.log(BLURS))))
    elif kind < 0.8:
        place = disc.centre - [left, top] + rng.normal(0, 0.3, 2) * size
        near[:] = add_reflection(near, place, size * rng.uniform(0.3, 1), rng)
    elif kind < 0.9:
        return (
            (pixels * rng.uniform(0.15, 0.4) + rng.normal(0, 2, (*pixels.shape[:2], 1))).clip(0, 255).astype(np.uint8)
        )
    else:
        return np.asarray(cv2.convertScaleAbs(pixels, alpha=rng.uniform(1.3, 1.8)), np.uint8)
    return spoilt
