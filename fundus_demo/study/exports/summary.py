"""A study on one self-contained page: what was measured, how it is distributed, and a paragraph for the methods."""

import base64
import json
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import map_in_order, usable_cores
from fundus_demo.pipeline.columns import RATIO
from fundus_demo.present import plots, wording
from fundus_demo.study.cohort.distribution import Distribution
from fundus_demo.study.cohort.estimates import Z_95, jackknife
from fundus_demo.study.cohort.eyes import CHECKS, Eyes
from fundus_demo.study.cohort.whole import Cohort
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.database import AGREEMENT, GRADING
from fundus_demo.study.store.pictures import sampled, thumbnail
from fundus_demo.study.study import Study
from fundus_demo.trust.flags import MEANINGS

TEMPLATE = Path(__file__).with_name("summary.html.jinja")
FEWEST_FOR_A_SLOPE = 10
FATES = {
    "error": "could not be read",
    "declined": "declined by the software",
    "rejected": "rejected on review",
    "ok": "measured by the software, with no doubt raised",
    "review": "marked for review, and not reviewed",
    "accepted": "accepted on review",
    "corrected": "corrected by hand",
    "drawn": "drawn by hand, with no reading by the software",
    "no_person": "person not known",
    "no_eye": "eye not known",
    "spare": "another capture of that eye and visit was used",
    "neither_eye": "no reading of either eye",
    "one_eye": "one eye",
    "both_eyes": "both eyes",
}
# What each step of the flow starts from, and what it leaves.
STEPS = {
    "photographs": ("photographs", "with a reading"),
    "readings": ("readings", "used, one for each eye and visit"),
    "eyes": ("eyes", "with a reading"),
    "people": ("people", "with a reading"),
}


class Repeatability(NamedTuple):
    """Of the models' readings, between different pictures of one eye at one sitting."""

    eyes: int
    photographs: int
    within_eye_sd: float

    @property
    def coefficient(self) -> float:
        """What 95% of the differences between two captures stay under."""
        return float(Z_95 * np.sqrt(2) * self.within_eye_sd)


def repeatability(eyes: Eyes) -> Repeatability | None:
    groups = []
    for sitting, visit in eyes.items():
        if not (visit.captures[1:] and (sitting.visit or sitting.date.count("-") == 2)):  # a year is no sitting
            continue
        readings = {each.key: each.vcdr_model for each in visit.captures if each.usable}
        if len(values := [value for value in readings.values() if value is not None]) > 1:
            groups.append(values)
    if not groups:
        return None
    squares = sum(sum(value**2 for value in values) - sum(values) ** 2 / len(values) for values in groups)
    count = sum(map(len, groups))
    return Repeatability(len(groups), count, float(np.sqrt(max(squares, 0) / (count - len(groups)))))


def flow_figure(cohort: Cohort) -> str:
    def box(title: str, counts: dict[str, int]) -> list[str]:
        return [title, *(f"{count:,}: {FATES[fate]}" for fate, count in counts.items() if fate in FATES)]

    chains: list[list[list[str]]] = []
    for step in cohort.flow:
        start, end = STEPS[step.name]
        if step.name != "readings":
            chains.append([[f"{start.capitalize()}: {step.before:,}"]])
        left_out = box(f"Left out: {step.before - step.after:,}", step.left_out) if step.left_out else []
        chains[-1] += [left_out, box(f"{end.capitalize()}: {step.after:,}", step.kept)]
    return plots.flow(chains)


def agreement_figure(cohort: Cohort) -> str | None:
    if not (found := cohort.agreement):
        return None
    return plots.bland_altman(found.ours, found.theirs, found.report["bias"], found.report["limits"])


def summary_page(cohort: Cohort) -> bytes:
    from jinja2 import Environment, StrictUndefined  # it would slow every start

    study, entries, eyes = cohort.study, cohort.entries, cohort.eyes
    softwares = [entry for entry in entries if not entry.corrected]
    flags, checks = _count(entry.flags for entry in softwares), _count(visit.checks for visit in eyes.values())
    facts: dict[str, Any] = {
        "settings": study.settings,
        "notice": wording.RESEARCH_USE,
        "total": len(entries),
        "flow": cohort.flow,
        "flow_figure": flow_figure(cohort),
        "fates": FATES,
        "steps": STEPS,
        "statuses": Counter(entry.status for entry in softwares),
        "reasons": [(count, code, MEANINGS[code]) for code, count in flags if code in MEANINGS],
        "errors": Counter(entry.cause for entry in entries if entry.cause).most_common(5),
        "edited": _count(entry.edited for entry in entries),
        "contested": sum(bool(entry.contested) for entry in entries),
        "moved": [(e.vcdr or 0) - e.vcdr_model for e in entries if e.decision == "corrected" and e.vcdr_model],
        "eyes": len(eyes),
        "changed": Counter(visit.changed for visit in eyes.values()),
        "checks": [(count, code, CHECKS[code]) for code, count in checks],
        "repeatability": repeatability(eyes),
        "agreement": cohort.agreement and cohort.agreement.report,
        "agreement_figure": agreement_figure(cohort),
        # Versions that kept no grades kept their figures.
        "earlier_agreement": not study.database.about(GRADING) and json.loads(study.database.about(AGREEMENT) or "{}"),
        "line": cohort.line,
        "sample": _sample(study, [entry for entry in entries if entry.usable]),
        **_distribution(cohort.distribution),
    }
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"ratio": RATIO.shown, "n": "{:,}".format, "fine": "{:.3f}".format}
    environment.filters |= {"signed": "{:+z.3f}".format, "percent": "{:.1%}".format, "private": _without_folders}
    return environment.from_string(TEMPLATE.read_text("utf-8")).render(facts).encode(errors="backslashreplace")


def _distribution(found: Distribution) -> dict[str, Any]:
    first = found.samples[0].first()
    vcdr, sizes, people = found.samples[0].values[first], found.column("disc_size")[first], found.people[first]
    unit = "Eyes" if found.of_eyes else "Photographs"
    facts: dict[str, Any] = {"spreads": found.spreads, "unit": unit, "size": None}
    facts["histogram"] = plots.histogram(vcdr, vcdr[~found.unreviewed[first]], unit) if len(first) else None
    vcdr, sizes, people = vcdr[sized := ~np.isnan(sizes)], sizes[sized], people[sized]
    if len(np.unique(sizes)) >= FEWEST_FOR_A_SLOPE:
        terms = [sizes, vcdr, sizes * vcdr, sizes**2]
        slope = jackknife(lambda _, x, y, xy, xx: (xy - x * y) / (xx - x**2) / 10, terms, people)
        facts["size"] = {"n": len(sizes), "slope": slope, "figure": plots.against_disc_size(sizes, vcdr)}
    return facts


def _without_folders(name: str) -> str:
    """The summary gets passed around, and a sheet may list its files by paths that tell of the user's machine."""
    path = PureWindowsPath(name)
    return path.name if path.anchor or ".." in path.parts else name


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
