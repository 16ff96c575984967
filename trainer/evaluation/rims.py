"""How far the rim's measures are from those of specialists' masks, or of another photograph of the eye."""

import numpy as np

from fundus_demo import Analysis, Segmentation
from fundus_demo.core.geometry import Pixels
from fundus_demo.files.polygons import mask_to_polygons
from fundus_demo.measures.rim import HOURS
from trainer.evaluation.scores import Figures

POLYGON_STEP = 0.025  # in disc diameters
THIN_RIM = 0.1  # of the disc's diameter, where DDLS stage 5 begins


def rim_differences(first: Analysis, second: Analysis) -> Figures:
    """Of two measured analyses. Widths are in disc diameters."""
    ours, theirs = first.measures, second.measures
    assert ours and theirs and first.rim and second.rim
    differences = np.abs(first.rim.shares - second.rim.shares)
    inferior, superior = differences[HOURS.searchsorted([6, 0])]
    figures = {
        "rim_error": differences.mean(),
        "rim_inferior_error": inferior,
        "rim_superior_error": superior,
        "rim_sides_error": differences[HOURS.searchsorted([3, 9])].mean(),
        "rim_thinnest_error": abs(ours.thinnest_rim_ratio - theirs.thinnest_rim_ratio),
        "rim_hcdr_error": abs(ours.hcdr - theirs.hcdr),
    }
    return {name: float(value) for name, value in figures.items()}


def score_rim(analysis: Analysis, mask: Pixels) -> Figures:
    """One photograph against its mask, or nothing if that has no cup. A declined one has no thin rim."""
    drawn = Segmentation(mask.shape[0], mask.shape[1], *mask_to_polygons(mask, POLYGON_STEP))
    truth = Analysis(drawn, drawn, drawn, seen_eye=analysis.eye)
    if not truth.measures:
        return {}
    called_thin = bool(analysis.measures and analysis.measures.thinnest_rim_ratio < THIN_RIM)
    outcome = "rim_thin_found" if truth.measures.thinnest_rim_ratio < THIN_RIM else "rim_thin_false"
    return (rim_differences(analysis, truth) if analysis.measures else {}) | {outcome: float(called_thin)}
