"""Everything that is made from a study."""

from fundus_demo.study.exports.folder import (
    bring_up_to_date,
    eyes_csv,
    people_csv,
    results_csv,
    summary_html,
    write_or_beside,
    write_zip,
)
from fundus_demo.study.exports.follower import kept_up_to_date

__all__ = [
    "bring_up_to_date",
    "eyes_csv",
    "kept_up_to_date",
    "people_csv",
    "results_csv",
    "summary_html",
    "write_or_beside",
    "write_zip",
]
