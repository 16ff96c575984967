"""A study on one self-contained page: what was measured, how it is distributed, and a paragraph for the methods."""

import base64
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present import plots, wording
from fundus_demo.study.cohort.agreement import Z_95
from fundus_demo.study.cohort.eyes import CHECKS, Eyes
from fundus_demo.study.cohort.records import Capture, Records
from fundus_demo.study.store.sample import sampled, thumbnail
from fundus_demo.study.study import Study
from fundus_demo.trust.flags import MEANINGS

TEMPLATE = Path(__file__).with_name("summary.html.jinja")
PERCENTILES = (2.5, 25, 50, 75, 97.5)


class Repeatability(NamedTuple):
    """Of the models' readings, between different pictures of one eye on one date."""

    eyes: int
    photographs: int
    within_eye_sd: float

    @property
    def coefficient(self) -> float:
        """What 95% of the differences between two captures stay under."""
        return float(Z_95 * np.sqrt(2) * self.within_eye_sd)


def repeatability(eyes: Eyes) -> Repeatability | None:
    groups = []
    for captures in eyes.captures.values():
        readings = {each.key: each.cells["vcdr_model"] for each in captures if each.usable}
        if len(values := [value for value in readings.values() if value is not None]) > 1:
            groups.append(values)
    if not groups:
        return None
    squares = sum(sum(value**2 for value in values) - sum(values) ** 2 / len(values) for values in groups)
    count = sum(map(len, groups))
    return Repeatability(len(groups), count, float(np.sqrt(max(squares, 0) / (count - len(groups)))))


def summary_page(study: Study, records: Records, eyes: Eyes) -> bytes:
    from jinja2 import Environment, StrictUndefined  # it would slow every start

    cells = [capture.cells for capture in records.captures]
    usable = [capture for capture in records.captures if capture.usable]
    counted = [row for row in eyes.rows if row.get("vcdr") is not None] or [capture.cells for capture in usable]
    readings, unit = (
        np.array([row["vcdr"] for row in counted]),
        "Eye visits" if "captures" in (counted or [{}])[0] else "Photographs",
    )
    flags = _count_codes(row.get("flags") for row in cells)
    agreement = study.database.about("agreement")
    facts: dict[str, Any] = {
        "settings": study.settings,
        "notice": wording.RESEARCH_USE,
        "total": len(cells),
        "usable": len(usable),
        "statuses": Counter(row["status"] for row in cells),
        "decisions": Counter(row.get("decision") for row in cells),
        "unseen": sum(row["status"] == "review" and not row.get("decision") for row in cells),
        "reasons": [(count, code, MEANINGS[code]) for code, count in flags if code in MEANINGS],
        "errors": Counter(row["reason"].rpartition(": ")[2] for row in cells if row["status"] == "error").most_common(
            5
        ),
        "edited": _count_codes(row.get("edited") for row in cells),
        "moved": [row["vcdr"] - row["vcdr_model"] for row in cells if row.get("corrected") and row["vcdr_model"]],
        "unit": unit,
        "readings": len(readings),
        "percentiles": np.percentile(readings, PERCENTILES) if counted else None,
        "histogram": plots.histogram(readings, unit) if counted else None,
        "eyes": eyes,
        "people": len({sitting.person for sitting in eyes.captures}),
        "changed": Counter(row.get("changed") for row in eyes.rows),
        "checks": [(count, code, CHECKS[code]) for code, count in _count_codes(row.get("checks") for row in eyes.rows)],
        "repeatability": repeatability(eyes),
        "agreement": agreement and json.loads(agreement),
        "sample": _sample(study, usable),
    }
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"ratio": RATIO.shown, "n": "{:,}".format, "fine": "{:.3f}".format}
    return environment.from_string(TEMPLATE.read_text("utf-8")).render(facts).encode(errors="backslashreplace")


def _count_codes(joined: Iterable[str | None]) -> list[tuple[str, int]]:
    return Counter(code for codes in joined if codes for code in codes.split(";")).most_common()


def _sample(study: Study, usable: list[Capture]) -> list[tuple[dict[str, Any], str | None]]:
    def picture(capture: Capture) -> str | None:
        with study.reading() as rows:
            kept = None if capture.cells["corrected"] else rows.kept("thumbnails", capture.key, capture.cells["turn"])
        try:
            jpeg = kept or thumbnail(study.pixels(capture.id), study.analysis(capture.id))
        except FundusError:
            return None
        return base64.b64encode(jpeg).decode() if jpeg else None

    by_name = {capture.cells["file"]: capture for capture in usable}
    chosen = [by_name[name] for name in sampled(by_name)]
    return list(zip((each.cells for each in chosen), map_in_order(picture, chosen, usable_cores()), strict=True))
