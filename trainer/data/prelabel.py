"""What a photograph's labels lack, taken from the starting model."""

from dataclasses import replace

from fundus_demo import Analyzer
from fundus_demo.core.masks import OUTSIDE, RIM
from trainer.data.sources import Labelled


def prelabelled(analyzer: Analyzer, foveas: bool, labelled: Labelled) -> Labelled:
    """A photograph with no mask gets a model-labelled disc, if it can be measured. Its cup is the teacher's job.

    With `foveas`, it gets a fovea too. A locator that is shown none would forget them.
    """
    has_mask = (labelled.mask != OUTSIDE).any()
    if has_mask and not foveas:
        return labelled
    analysis = analyzer.analyze(labelled.pixels)
    if foveas and analysis.fovea:
        labelled = replace(labelled, fovea_x=analysis.fovea.x, fovea_y=analysis.fovea.y)
    if has_mask or not analysis.evidence:
        return labelled
    return replace(labelled, mask=analysis.combined.mask().clip(min=RIM), mask_doubt=analysis.evidence.disc_gap)
