"""A study on one self-contained page: what was measured, how it is distributed, and a paragraph for the methods."""

import base64
import json
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present import plots, wording
from fundus_demo.study.cohort.agreement import Z_95
from fundus_demo.study.cohort.eyes import CHECKS, Eyes, count_unplaced
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.pictures import sampled, thumbnail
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
    for visit in eyes.values():
        readings = {each.key: each.vcdr_model for each in visit.captures if each.usable}
        if len(values := [value for value in readings.values() if value is not None]) > 1:
            groups.append(values)
    if not groups:
        return None
    squares = sum(sum(value**2 for value in values) - sum(values) ** 2 / len(values) for values in groups)
    count = sum(map(len, groups))
    return Repeatability(len(groups), count, float(np.sqrt(max(squares, 0) / (count - len(groups)))))


def summary_page(study: Study, entries: list[Entry], eyes: Eyes) -> bytes:
    from jinja2 import Environment, StrictUndefined  # it would slow every start

    usable = [entry for entry in entries if entry.usable]
    of_eyes = [visit.best for visit in eyes.values() if visit.best.usable]
    readings, unit = np.array([entry.vcdr for entry in of_eyes or usable]), "Eye visits" if of_eyes else "Photographs"
    flags, checks = _count(entry.flags for entry in entries), _count(visit.checks for visit in eyes.values())
    agreement = study.database.about("agreement")
    facts: dict[str, Any] = {
        "settings": study.settings,
        "notice": wording.RESEARCH_USE,
        "total": len(entries),
        "usable": len(usable),
        "statuses": Counter(entry.status for entry in entries),
        "decisions": Counter(entry.decision for entry in entries),
        "unseen": sum(entry.status == "review" and not entry.decision for entry in entries),
        "reasons": [(count, code, MEANINGS[code]) for code, count in flags if code in MEANINGS],
        "errors": Counter(entry.cause for entry in entries if entry.cause).most_common(5),
        "edited": _count(entry.edited for entry in entries),
        "moved": [(each.vcdr or 0) - each.vcdr_model for each in entries if each.corrected and each.vcdr_model],
        "unit": unit,
        "readings": len(readings),
        "percentiles": np.percentile(readings, PERCENTILES) if usable else None,
        "histogram": plots.histogram(readings, unit) if usable else None,
        "eyes": len(eyes),
        "unplaced": count_unplaced(entries, eyes),
        "people": len({sitting.person for sitting in eyes}),
        "changed": Counter(visit.changed for visit in eyes.values()),
        "checks": [(count, code, CHECKS[code]) for code, count in checks],
        "repeatability": repeatability(eyes),
        "agreement": agreement and json.loads(agreement),
        "sample": _sample(study, usable),
    }
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"ratio": RATIO.shown, "n": "{:,}".format, "fine": "{:.3f}".format}
    return environment.from_string(TEMPLATE.read_text("utf-8")).render(facts).encode(errors="backslashreplace")


def _count(codes: Iterable[tuple[str, ...]]) -> list[tuple[str, int]]:
    return Counter(chain.from_iterable(codes)).most_common()


def _sample(study: Study, usable: list[Entry]) -> list[tuple[Entry, str | None]]:
    def picture(entry: Entry) -> str | None:
        with study.reading() as rows:
            kept = None if entry.corrected else rows.kept("thumbnails", entry)
        try:
            jpeg = kept or thumbnail(study.pixels(entry.id), study.analysis(entry.id))
        except FundusError:
            return None
        return base64.b64encode(jpeg).decode() if jpeg else None

    by_name = {entry.name: entry for entry in usable}
    chosen = [by_name[name] for name in sampled(by_name)]
    return list(zip(chosen, map_in_order(picture, chosen, usable_cores()), strict=True))
