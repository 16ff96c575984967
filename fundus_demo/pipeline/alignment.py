"""Lays one photograph of an eye on another, by the vessels around the disc."""

import itertools
import struct
import zlib
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import itemgetter
from typing import NamedTuple, Self

import cv2
import numpy as np

from fundus_demo.core.geometry import Box, Floats, Outline, Pixels
from fundus_demo.measures.diameters import mean_diameter
from fundus_demo.models import roi

# A patch is scaled by its disc, so that the camera and the picture's size hardly matter. The rest is in its pixels.
DIAMETERS, SIDE = 3.2, 120
# OpenCV puts pixel centres on whole numbers.
FROM_OPENCV = np.array([[1, 0, 0.5], [0, 1, 0.5]])
FROM_MIDDLE = np.hypot(*np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2) / (SIDE / DIAMETERS / 2)  # in the disc's radii
LIT_ABOVE = 12
# Vessels move as a cup grows, so this share of the disc's radius is left out.
LEFT_OUT = 0.9
VESSEL_BLURS, ROUGH_BLURS, CONTRAST_BLUR = (1, 2), (1, 4), 6
# Keeps the grain of a bare stretch of retina from being raised to the contrast of vessels.
LEAST_CONTRAST = 0.3
SHARP_WITHIN, SHARPNESS_BLURS = 1.4, (0.6, 1.2, 2.4, 5)

# The search that gives the exact fit a start: degrees, relative sizes, and shifts in pixels of the coarse grid.
COARSE = 3
TILTS, SIZES, SHIFT = range(-30, 31, 6), (0.87, 1, 1.15), 4
# The exact fit is OpenCV's enhanced correlation coefficient, first on blurred vessels and then on sharp ones.
ECC_BLURS = 9, 3
STEPS = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-3
# Of the vessels' correlation. One eye's is typically 0.8, and two people's 0.2.
LEAST_MATCH = 0.4
# Of the patch, that both photographs show. Less than the usual matches by chance more easily, and so must match better.
USUAL_SHARED = 0.5

FORMAT_VERSION, HEAD = 1, struct.Struct("<B4d")


@dataclass(frozen=True, eq=False)
class Patch:
    """The retina around a disc, which is all that alignment needs of a photograph. Like it, it can identify a person.

    Args:
        green: SIDE x SIDE, and 0 where the photograph shows nothing.
        box: Where it lies in the photograph.

    Example:
        >>> stored = Patch.of(pixels, analysis.measured.disc).to_bytes()
    """

    green: Pixels
    box: Box

    @classmethod
    def of(cls, pixels: Pixels, disc: Outline) -> Self:
        box = Box.square(disc.centre, DIAMETERS * mean_diameter(disc))
        crop = roi.crop(pixels, box, SIDE, SIDE)
        return cls(np.where(crop.max(axis=2) > LIT_ABOVE, crop[..., 1].clip(min=1), 0).astype(np.uint8), box)

    def to_bytes(self) -> bytes:
        return HEAD.pack(FORMAT_VERSION, *self.box) + zlib.compress(self.green.tobytes(), 1)

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        _, *box = HEAD.unpack_from(stored)
        return cls(np.frombuffer(zlib.decompress(stored[HEAD.size :]), np.uint8).reshape(SIDE, SIDE), Box(*box))

    @cached_property
    def usable(self) -> Floats:
        """1 on lit retina outside the cup's reach, and 0 elsewhere."""
        return (self._lit * (FROM_MIDDLE > LEFT_OUT)).astype(np.float32)

    @cached_property
    def vessels(self) -> Floats:
        """Dark lines, at one contrast whatever the light and the haze."""
        fine, broad = (self._mean(self._brightness, blur) for blur in VESSEL_BLURS)
        power = self._mean((broad - fine) ** 2, CONTRAST_BLUR)
        return self.usable * (broad - fine) / np.sqrt(power + LEAST_CONTRAST * power.mean() + 1e-9)

    @cached_property
    def rough(self) -> Floats:
        """The vessels, spread wide enough to overlap after a poor start, on a grid that is COARSE times coarser."""
        side = SIDE // COARSE
        lines = self.vessels.clip(min=0)
        spread = self.usable * (self._mean(lines, ROUGH_BLURS[0]) - self._mean(lines, ROUGH_BLURS[1]))
        return np.asarray(cv2.resize(spread, (side, side), interpolation=cv2.INTER_AREA), np.float32)

    @cached_property
    def sharpness(self) -> float:
        """Fine detail against coarse, on and just around the disc, as a logarithm. It compares one eye's pictures."""
        within = (self._lit * (FROM_MIDDLE < SHARP_WITHIN)).astype(np.float32)
        blurs = [self._mean(self._brightness, blur, within)[within > 0] for blur in SHARPNESS_BLURS]
        return float(np.log((np.std(blurs[0] - blurs[1]) + 1e-6) / (np.std(blurs[2] - blurs[3]) + 1e-6)))

    def _mean(self, values: Floats, blur: float, within: Floats | None = None) -> Floats:
        """Of the pixels around each pixel that are usable, or `within`."""
        within = self.usable if within is None else within
        total, weight = (cv2.GaussianBlur(each, (0, 0), blur) for each in (values * within, within))
        return np.asarray(total / (weight + 1e-6), np.float32)

    @property
    def to_photograph(self) -> Floats:
        return then(FROM_OPENCV, self.box.from_grid(SIDE, SIDE))

    @cached_property
    def _lit(self) -> Pixels:
        return np.asarray(cv2.erode((self.green > 0).astype(np.uint8), np.ones((5, 5))), np.uint8)

    @property
    def _brightness(self) -> Floats:
        return np.log(self.green.astype(np.float32) + 10)


class Alignment(NamedTuple):
    """`to_first` is the 2x3 affine map from the second photograph's pixels to the first's; `match` is at most 1."""

    to_first: Floats
    match: float


def align(first: Patch, second: Patch) -> Alignment | None:
    """None if the vessels do not match. A fit can diverge one way and hold the other, so both are tried."""
    if found := _laid_on(first, second):
        return found
    back = _laid_on(second, first)
    return Alignment(inverted(back.to_first), back.match) if back else None


def _laid_on(first: Patch, second: Patch) -> Alignment | None:
    try:
        fit = _refined(first, second, _search(first.rough, second.rough))
    except cv2.error:  # how OpenCV says that the two have nothing in common
        return None
    shared = first.usable * _sampled(second.usable, fit)
    ours, theirs = first.vessels * shared, _sampled(second.vessels, fit) * shared
    match = float((ours * theirs).sum() / np.sqrt((ours**2).sum() * (theirs**2).sum() + 1e-9))
    if match * min(float(shared.mean()) / USUAL_SHARED, 1) ** 0.5 < LEAST_MATCH:
        return None
    return Alignment(then(inverted(second.to_photograph), inverted(fit), first.to_photograph), match)


def _search(first: Floats, second: Floats) -> Floats:
    """The best of a few tilts, sizes and shifts, from the first map to the second."""
    tried = []
    for tilt, size in itertools.product(TILTS, SIZES):
        fit = np.asarray(cv2.getRotationMatrix2D(((len(first) - 1) / 2,) * 2, tilt, size), float)
        scores = cv2.matchTemplate(_sampled(second, fit), first[SHIFT:-SHIFT, SHIFT:-SHIFT], cv2.TM_CCORR_NORMED)
        _, score, _, place = cv2.minMaxLoc(scores)
        fit[:, 2] += fit[:, :2] @ np.subtract(place, SHIFT)
        tried.append((score, fit))
    finer = then(FROM_OPENCV, COARSE * np.eye(2, 3), inverted(FROM_OPENCV))
    return then(inverted(finer), max(tried, key=itemgetter(0))[1], finer)


def _refined(first: Patch, second: Patch, fit: Floats) -> Floats:
    """Affine, because the edge of a camera's field stretches the retina by several percent, along one axis."""
    for blur in ECC_BLURS:
        # Vessels that only one of them shows make the fit diverge.
        shared = first.usable * _sampled(second.usable, fit)
        ours, theirs = first.vessels * shared, _sampled(second.vessels, fit) * shared
        unmoved = np.eye(2, 3, dtype=np.float32)
        _, step = cv2.findTransformECC(ours, theirs, unmoved, cv2.MOTION_AFFINE, STEPS, np.empty(0), blur)
        fit = then(step, fit)
    return fit


def _sampled(values: np.ndarray, through: np.ndarray) -> Floats:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(values, through, values.shape, flags=flags), np.float32)


def then(*affines: np.ndarray) -> Floats:
    """The 2x3 affine map that applies these in turn."""
    return reduce(lambda done, affine: affine @ np.vstack([done, [0, 0, 1]]), affines, np.eye(2, 3))


def inverted(affine: Floats) -> Floats:
    return np.asarray(cv2.invertAffineTransform(affine), float)
