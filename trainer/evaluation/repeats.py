"""Scores on several photographs of each eye, from one sitting or from visits over years. No mask is used."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import binomtest
from tqdm import tqdm

from fundus_demo import Analyzer
from fundus_demo.pipeline.comparison import Comparison, Visit, compare
from fundus_demo.pipeline.history import Capture, History, follow
from fundus_demo.trust.noise import Limits, Noise
from trainer.data.facts import FACTS, Facts, facts_in
from trainer.data.sources import Split
from trainer.evaluation.rims import rim_differences
from trainer.evaluation.scores import Figures

STRANGERS_EACH = 4


@dataclass(frozen=True)
class Repeated:
    """One eye's photographs in order of time, and a comparison of each pair of them."""

    person: str
    facts: list[Facts]
    visits: list[Visit]
    pairs: dict[tuple[int, int], Comparison]

    @property
    def aligned(self) -> list[Comparison]:
        return [pair for pair in self.pairs.values() if pair.same_eye]

    @property
    def over_years(self) -> bool:
        return len({facts.years for facts in self.facts} - {None}) > 1

    @property
    def worsened(self) -> bool:
        return any(facts.field_worsened for facts in self.facts)

    def history(self, limits: Limits | None) -> History:
        """What a user would be told. Each photograph of one sitting stands for a visit of its own."""
        captures = [
            Capture(
                facts.years if self.over_years else place,
                place,
                facts.years,
                None if visit.analysis.measures else "no_reading",
            )
            for place, (facts, visit) in enumerate(zip(self.facts, self.visits, strict=True))
        ]
        return follow(captures, lambda one, other: self.pairs[one, other].judged_by(limits).plain, limits)


def read_eyes(analyzer: Analyzer, split: Split) -> list[Repeated]:
    """Those with several photographs: by `person`, `eye` and `years`, or else by `same_eye`."""
    columns = [name for name in FACTS if name in split.rows.column_names]
    facts = [facts_in(row, str(split)) for row in split.rows.select_columns(columns)] if columns else []
    rows = defaultdict(list)
    for number, one in sorted(enumerate(facts), key=lambda row: row[1].years or 0):
        if one.person and one.eye and one.years is not None:
            rows[one.person, one.eye].append(number)
        elif one.same_eye:
            rows[one.person or one.same_eye, one.same_eye].append(number)
    groups = {name: numbers for name, numbers in rows.items() if len(numbers) > 1}
    wanted = sorted(number for numbers in groups.values() for number in numbers)
    rest = split.without(set(range(len(split))) - set(wanted))
    read = rest.map(lambda labelled: Visit.of(labelled.pixels, analyzer.analyze(labelled.pixels))) if wanted else ()
    visits = dict(
        zip(wanted, tqdm(read, f"{split}, repeats", len(wanted), disable=None if wanted else True), strict=True)
    )
    eyes = []
    for (person, _), numbers in groups.items():
        own = [visits[number] for number in numbers]
        pairs = {(one, other): compare(own[one], own[other], None) for one, other in combinations(range(len(own)), 2)}
        eyes.append(Repeated(person, [facts[number] for number in numbers], own, pairs))
    return eyes


def score_repeats(analyzer: Analyzer, split: Split) -> Figures:
    return score_eyes(read_eyes(analyzer, split), analyzer.release.config.noise, str(split))


def score_eyes(eyes: list[Repeated], noise: Noise | None, split: str) -> Figures:
    """Empty if no eye has two readings. `tables` defines each figure."""
    pairs = [pair for eye in eyes for pair in eye.pairs.values() if pair.same_eye is not None]
    if not pairs:
        return {}
    each: dict[str, list] = defaultdict(list, aligned=[pair.same_eye for pair in pairs])
    each["strangers_aligned"] = _strangers_aligned(eyes)
    for pair in pairs:
        for name, value in rim_differences(pair.earlier, pair.later).items():
            each[name].append(value)
    figures = {"eyes": len(eyes), "measurable_pairs": len(pairs), "stranger_pairs": len(each["strangers_aligned"])}
    averages = {name: np.mean(values) for name, values in each.items() if values}
    if sizes := [abs(pair.change) for pair in pairs if pair.change is not None]:
        averages |= {"change_mean": np.mean(sizes), "change_95": np.quantile(sizes, 0.95)}
    told = [(eye, eye.history(noise.without(eye.person, split))) for eye in eyes] if noise else []
    return {name: round(float(value), 5) for name, value in (figures | averages | score_verdicts(told)).items()}


def score_verdicts(told: list[tuple[Repeated, History]]) -> Figures:
    """A change counts as called from the first visit that shows it, confirmed or not."""
    each, limits = defaultdict(list), list[float]()
    for eye, history in told:
        if not (history.followed or eye.worsened):  # it could not have raised a false alarm
            continue
        verdicts = " ".join(str(step.verdict) for step in history.followed)
        if not eye.over_years:
            each["unchanged_called_changed"].append("possible" in verdicts)
        elif eye.worsened:
            each["worsened_called_larger"].append("larger" in verdicts)
        else:
            each["held_called_changed"].append("possible" in verdicts)
            each["held_confirmed"].append("confirmed_" in verdicts)
        if eye.over_years:
            framing = "crops" if any(facts.framing == "crop" for facts in eye.facts) else "whole"
            for name in ("called_smaller", f"called_smaller_{framing}"):
                each[name].append("smaller" in verdicts)
        if trend := history.trend:
            each["trend_falls"].append(trend.high < 0)
            each[f"{'worsened' if eye.worsened else 'held'}_trend_rises"].append(trend.low > 0)
        each["not_judged"].append(any(step.unjudged for step in history.followed))
        limits += [step.smallest_change for step in history.followed if step.smallest_change]
    figures = {"smallest_change": float(np.median(limits))} if limits else {}
    for name, outcomes in each.items():
        if outcomes:
            low, high = binomtest(sum(outcomes), len(outcomes)).proportion_ci(method="wilson")
            figures |= {
                name: sum(outcomes) / len(outcomes),
                f"{name}_eyes": len(outcomes),
                f"{name}_low": low,
                f"{name}_high": high,
            }
    return figures


def _strangers_aligned(eyes: list[Repeated]) -> list[bool]:
    """Other people's eyes of the same side, which look the most alike."""
    outcomes = []
    for side in ("left", "right", "unknown"):
        alike = [eye for eye in eyes if (eye.facts[0].eye or eye.visits[0].analysis.eye) == side]
        for place, eye in enumerate(alike):
            others = [other for other in alike[place + 1 :] if other.person != eye.person][:STRANGERS_EACH]
            outcomes += [compare(eye.visits[0], other.visits[-1], None).same_eye for other in others]
    return [outcome for outcome in outcomes if outcome is not None]
