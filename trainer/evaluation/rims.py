"""How far the rim's measures are from those of specialists' masks, or of another photograph of the eye."""

import numpy as np

from fundus_demo import Analysis, Segmentation
from fundus_demo.core.geometry import Pixels
from fundus_demo.files.polygons import mask_to_polygons
from fundus_demo.measures.rim import HOURS, hours_apart
from trainer.evaluation.scores import Figures

POLYGON_STEP = 0.025  # in disc diameters
# The stage of a typical healthy disc. Giving it to every eye is the score to beat.
USUAL_DDLS = 3
THIN_RIM = 0.1  # of the disc's diameter, where DDLS stage 5 begins


def rim_differences(first: Analysis, second: Analysis) -> Figures:
    """Of two measured analyses. Each figure is averaged over the eyes that have it; widths are in disc diameters."""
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
        "rim_isnt_withheld": ours.isnt is None,
        "rim_hour_withheld": ours.thinnest_rim_hour is None,
        "rim_ddls_same": ours.ddls == theirs.ddls,
        "rim_ddls_within_one": abs(ours.ddls - theirs.ddls) <= 1,
    }
    if ours.isnt is not None and theirs.isnt is not None:
        figures["rim_isnt_agrees"] = ours.isnt == theirs.isnt
    if ours.thinnest_rim_hour and theirs.thinnest_rim_hour:
        figures["rim_hour_agrees"] = hours_apart(ours.thinnest_rim_hour, theirs.thinnest_rim_hour) < 1.01
    return {name: float(value) for name, value in figures.items()}


def score_rim(analysis: Analysis, mask: Pixels) -> Figures:
    """One photograph against its mask, or nothing if that has no cup. A declined one has the wrong stage."""
    drawn = Segmentation(mask.shape[0], mask.shape[1], *mask_to_polygons(mask, POLYGON_STEP))
    # The specialists' order and hour always count, however close.
    truth = Analysis(drawn, drawn, drawn, seen_eye=analysis.eye, rim_noise=0)
    if not truth.measures:
        return {}
    missed = {"rim_ddls_same": 0.0, "rim_ddls_within_one": 0.0}
    figures = rim_differences(analysis, truth) if analysis.measures else missed
    called_thin = bool(analysis.measures and analysis.measures.thinnest_rim_ratio < THIN_RIM)
    figures["rim_thin_found" if truth.measures.thinnest_rim_ratio < THIN_RIM else "rim_thin_false"] = float(called_thin)
    return figures | {"rim_ddls_guess_within_one": float(abs(truth.measures.ddls - USUAL_DDLS) <= 1)}
