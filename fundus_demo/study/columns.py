"""The columns of a study's tables."""

from typing import Any

from fundus_demo.pipeline.columns import COLUMNS

Record = dict[str, Any]

DECIDED = ("decision", "decided_at", "edited", "turn", "mm_per_px")
RESULT_COLUMNS = ("file", *COLUMNS, *DECIDED)
CALIBRATED = "vcdr_calibrated"
EYE_COLUMNS = (
    *("person", "eye", "date", "file", "captures"),
    *(name for name in RESULT_COLUMNS if name not in ("file", "eye")),
    *("asymmetry", "change", "changed", "smallest_change", "shift", "smallest_shift", "checks"),
)
# A sheet's own column of one of these names is renamed, so that it never passes for a measure.
RESERVED = {*EYE_COLUMNS, CALIBRATED, "verdict"}
