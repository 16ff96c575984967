"""One eye's story: which photograph is the baseline, which count, and the verdict and the trend at each visit.

The page, the PDF, `compare`, eyes.csv and the published figures all come from `follow`.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np

from fundus_demo.pipeline.comparison import Change, Confounder
from fundus_demo.trust.flags import MEANINGS
from fundus_demo.trust.noise import Limits

# Users filter on these codes, so none is ever renamed.
Called = Literal["possible_larger", "confirmed_larger", "possible_smaller", "confirmed_smaller"]
Verdict = Literal["no_change", Called, "not_confirmed", "unclear"]
Barred = Literal["no_reading", "rejected", "undated"]
LeftOut = Literal[Barred, "same_picture", "not_compared", "mix_up", "same_visit", "before_baseline"]
# Doubts that the picture is of this eye, the right way up. `quality` knows nothing of them.
MISPLACED = {code for code, meaning in MEANINGS.items() if meaning.about == "photograph" and meaning.status != "ok"}

# Each visit is another chance of a false alarm. Widening the nth's limit by n to this power keeps their sum bounded.
WIDENING = 0.25
# As the baseline. Otherwise many people under one name would each be compared with all the others.
MOST_TRIED = 12
FEWEST_FOR_A_TREND, LEAST_YEARS = 3, 0.5
DAYS_A_YEAR = 365.25
NORMAL_95 = 1.96

# Of two photographs, by their places, the earlier first. None if they could not be compared.
Against = Callable[[int, int], Change | None]


class Capture(NamedTuple):
    """One photograph. Those of one visit share `visit`, and copies share `picture`."""

    visit: Hashable
    picture: Hashable
    years: float | None = None
    barred: Barred | None = None


class Trend(NamedTuple):
    """In vCDR a year, with its 95% interval."""

    per_year: float
    low: float
    high: float


@dataclass(frozen=True, slots=True)
class Finding:
    """Of one photograph. `changed` is about it and the baseline; `verdict` and `trend` are the eye's, up to then."""

    is_baseline: bool = False
    left_out: LeftOut | None = None
    change: float | None = None
    smallest_change: float | None = None
    changed: bool | None = None
    confounder: Confounder | None = None
    verdict: Verdict | None = None
    trend: Trend | None = None

    @property
    def unjudged(self) -> Confounder | Literal["no_noise"] | None:
        """Why there is a change but no word on it."""
        return self.confounder or "no_noise" if self.change is not None and self.changed is None else None


@dataclass(frozen=True)
class History:
    """A finding for each photograph, in the order given."""

    steps: list[Finding]

    @property
    def followed(self) -> list[Finding]:
        return [step for step in self.steps if step.change is not None]

    @property
    def trend(self) -> Trend | None:
        return self.followed[-1].trend if self.followed else None


def merit(decided: bool, flags: Iterable[str], quality: float | None) -> tuple[bool, bool, float]:
    """Of one visit's photographs, one that a person has stood behind is best, and then the least expected error."""
    return decided, MISPLACED.isdisjoint(flags), quality or 0


def follow(captures: Sequence[Capture], against: Against, limits: Limits | None) -> History:
    """Tell one eye's story.

    Args:
        captures: Earliest first, and within one visit by `merit`, the best first.
        against: It is asked about each pair once at most, and usually only about the first and each later one.
        limits: Those that `against` judges by.
    """
    against = cache(against)
    firsts = {one.picture: place for place, one in reversed(list(enumerate(captures))) if not one.barred}
    usable = sorted(firsts.values())
    baseline, later = _choose(captures, usable, against)
    counted = {captures[place].visit for place in (baseline, *later)} if usable else set()

    def left_out(place: int) -> LeftOut:
        if place not in usable:
            return captures[place].barred or "same_picture"
        if not (change := against(min(place, baseline), max(place, baseline))):
            return "not_compared"
        return (
            "mix_up" if not change.same_eye else "same_visit" if captures[place].visit in counted else "before_baseline"
        )

    found = {baseline: Finding(is_baseline=True)} if usable else {}
    if later:
        times = [captures[place].years for place in (baseline, *later)]
        found |= zip(later, judge(list(later.values()), times, limits.usual if limits else 1), strict=True)
    return History([found.get(place) or Finding(left_out=left_out(place)) for place in range(len(captures))])


def _choose(captures: Sequence[Capture], usable: list[int], against: Against) -> tuple[int, dict[int, Change]]:
    """The baseline is the earliest of those that the most later visits match, so strays cannot outvote the eye."""

    def followers(first: int) -> dict[int, Change]:
        found, visits = {}, {captures[first].visit}
        for place in usable[usable.index(first) + 1 :]:
            if captures[place].visit not in visits and (change := against(first, place)) and change.same_eye:
                found[place] = change
                visits.add(captures[place].visit)
        return found

    baseline, later = usable[0] if usable else 0, dict[int, Change]()
    for passed, place in enumerate(usable[:MOST_TRIED], 1):
        if len(usable) - passed > len(later) and len(own := followers(place)) > len(later):
            baseline, later = place, own
    # Nothing could ever be judged against a blurred one.
    while later and all(change.confounder == "blurred_baseline" for change in later.values()):
        if not (own := followers(min(later))):
            break
        baseline, later = min(later), own
    return baseline, later


def judge(changes: list[Change], times: list[float | None], usual: float) -> list[Finding]:
    """Of each later visit. `times` starts with the baseline's."""
    findings: list[Finding] = []
    verdict: Verdict | None = None
    looks, shown = 0, 0  # how many visits were judged, and the sign of the change that the last of them showed
    for count, change in enumerate(changes, 1):
        assert change.size is not None
        # A visit that only has to confirm the one before is no new chance of an alarm.
        limit = change.smallest and change.smallest * (1 if shown else (looks + 1) ** WIDENING)
        # What could explain a change could as well hide one.
        if (changed := None if shown and change.confounder else change.exceeds(limit)) is not None:
            looks, before, shown = looks + 1, shown, int(np.sign(change.size)) * changed
            verdict = _verdict(before, shown, any(finding.changed for finding in findings))
        now = "unclear" if limit and changed is None and not shown else verdict
        trend = _trend(changes[:count], times[: count + 1], usual)
        findings.append(Finding(False, None, change.size, limit, changed, change.confounder, now, trend))
    return findings


def _verdict(before: int, shown: int, ever: bool) -> Verdict:
    if shown > 0:
        return "confirmed_larger" if before > 0 else "possible_larger"
    if shown < 0:
        return "confirmed_smaller" if before < 0 else "possible_smaller"
    return "not_confirmed" if ever else "no_change"


def _trend(changes: list[Change], times: list[float | None], usual: float) -> Trend | None:
    """A line that weighs each visit by its noise. Its interval is wider where the visits scatter by more than that."""
    later = [(time, one.size, one.smallest) for time, one in zip(times[1:], changes, strict=True) if not one.confounder]
    known = [point for point in later if None not in point]
    if times[0] is None or len(known) + 1 < FEWEST_FOR_A_TREND:
        return None
    years, sizes, smallest = np.array([(times[0], 0, np.inf), *known], float).T
    if np.ptp(years) < LEAST_YEARS:
        return None
    # A pair's noise is that of both its photographs. The baseline is given half of the quietest pair's.
    pairs = (usual * smallest[1:] / NORMAL_95) ** 2
    weights = 1 / np.append(pairs.min() / 2, pairs - pairs.min() / 2)
    years, sizes = (values - weights @ values / weights.sum() for values in (years, sizes))
    slope = float(weights @ (years * sizes) / (spread := weights @ years**2))
    scatter = weights @ (sizes - slope * years) ** 2 / (len(years) - 2)
    margin = NORMAL_95 * float(np.sqrt(max(scatter, 1) / spread))
    return Trend(slope, slope - margin, slope + margin)


@cache
def years_of(date: str | None) -> float | None:
    """The middle of an ISO day, month or year."""
    if not date:
        return None
    start = np.datetime64(date)
    end = start + np.array(1, f"timedelta64[{np.datetime_data(start.dtype)[0]}]")
    return float(np.array([start, end], "datetime64[D]").astype(int).mean() / DAYS_A_YEAR)
