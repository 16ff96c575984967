"""What a release's metrics.json holds for one set of photographs."""

from pydantic import BaseModel

COUNTS = ("photographs", "located", "declined", "review")

Figures = dict[str, float]


class Scores(BaseModel):
    """A figure that the labels cannot give is left out."""

    photographs: int
    median_height_px: int
    declined: int
    review: int
    located: int | None = None
    models: dict[str, Figures]
    # 95% bootstrap intervals of the figures in `models`.
    intervals: dict[str, dict[str, tuple[float, float]]] = {}
    # Of the readings' intervals, statuses and eyes.
    trust: Figures = {}
    without_masks: Figures = {}
    # The rim's measures against the masks', and comparisons of repeat photographs.
    rim: Figures = {}
    repeats: Figures = {}
    fovea: Figures = {}
    # Against OCT and the visual field.
    clinical: Figures = {}
    by_size: dict[str, Figures] = {}
    # The 95th percentile of the change in vCDR, by alteration, and what becomes of spoilt and turned pictures.
    stability: Figures = {}
