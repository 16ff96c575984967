"""95% intervals for a study's figures. A person's eyes and visits are alike, so people are the independent units."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fundus_demo.core.geometry import Floats

Marks = NDArray[np.bool_]
Numbers = NDArray[np.intp]

Z_95, TAIL = 1.96, 0.025
# Student's t in powers of one over the degrees of freedom. It is within 1% from two on.
T_SERIES = (1.5895, 2.5558, 2.8225, 2.3723, 1.96)
FEWEST_PEOPLE = 3


class Estimate(NamedTuple):
    """Whatever the readings are too few to tell is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


def numbers_for(things: Iterable[Hashable]) -> Numbers:
    """The same number for the same thing, from 0."""
    known: dict[Hashable, int] = {}
    return np.array([known.setdefault(thing, len(known)) for thing in things], np.intp)


def share(hits: Marks, people: Numbers) -> Estimate:
    """With Wilson's interval."""
    if not len(hits):
        return Estimate()
    part, pull = float(hits.mean()), Z_95**2 / _effective_count(hits, people)
    reach = float(np.sqrt(pull * part * (1 - part) + pull**2 / 4))
    return Estimate(part, (part + pull / 2 - reach) / (1 + pull), (part + pull / 2 + reach) / (1 + pull))


def percentile(rising: Floats, people: Numbers, percent: float) -> Estimate:
    """Of sorted values. The interval lies between two of them, chosen by the binomial law, and assumes no shape."""
    part = percent / 100
    if len(rising) * min(part, 1 - part) < 1 - 1e-9:
        return Estimate()
    value = float(np.quantile(rising, part))
    count = round(_effective_count(np.arange(len(rising)) < round(part * len(rising)), people))
    ranks = np.arange(1, count + 1)
    chances = np.exp(np.cumsum([count * np.log1p(-part), *np.log((count + 1 - ranks) / ranks * part / (1 - part))]))
    low, high = np.searchsorted(np.cumsum(chances), [TAIL, 1 - TAIL]).tolist()
    # From the end that is nearer to the percentile, where one place matters most.
    first, last = (len(rising) - 1 - round((count - 1 - place) * len(rising) / count) for place in (low - 1, high))
    return Estimate(value, float(rising[max(first, 0)]) if low else None, float(rising[last]) if high < count else None)


def jackknife(figure: Callable[..., Floats], terms: Iterable[Floats], people: Numbers) -> Estimate:
    """A figure that follows from the means of some terms, with an interval from leaving each person out in turn."""
    people = np.unique(people, return_inverse=True)[1]
    sums = np.array([np.bincount(people, term) for term in (np.ones(len(people)), *terms)])
    totals, count = sums.sum(1, keepdims=True), sums.shape[1]
    with np.errstate(all="ignore"):
        (value,), without = (figure(each[0], *each[1:] / each[0]) for each in (totals, totals - sums))
        reach = np.polyval(T_SERIES, 1 / max(count - 1, 1)) * np.sqrt((count - 1) * without.var())
    ends = (value - reach, value + reach) if count >= FEWEST_PEOPLE else ()
    return Estimate(*(float(each) if np.isfinite(each) else None for each in (value, *ends)))


def _effective_count(hits: Marks, people: Numbers) -> float:
    """How many independent readings would tell as much about the share of hits."""
    residuals = hits - hits.mean()
    if not residuals.any():  # nothing shows how alike a person's are, so they count as one
        return len(np.unique(people))
    return len(hits) / max(1, float((np.bincount(people, residuals) ** 2).sum() / (residuals**2).sum()))
