"""One eye's story, from made-up comparisons."""

import numpy as np
import pytest

from fundus_demo.pipeline.comparison import Change
from fundus_demo.pipeline.history import MOST_TRIED, Capture, follow, years_of
from fundus_demo.trust.noise import Limits

LIMIT = 0.06
LIMITS = Limits(weights={"constant": np.log(LIMIT)})


def story(readings, eyes=None, visits=None, years=None, blurred=()):
    """A reading for each photograph; None is a declined one."""
    places = range(len(readings))
    eyes, visits, years = eyes or "a" * len(places), visits or places, years or places

    def against(one, other):
        assert one < other
        if eyes[one] != eyes[other]:
            return Change(False)
        confounder = {(True, False): "blurred_baseline", (False, True): "blurred"}.get(
            (one in blurred, other in blurred)
        )
        return Change(True, readings[other] - readings[one], LIMIT, confounder)

    captures = [Capture(visits[at], at, years[at], None if readings[at] else "no_reading") for at in places]
    return follow(captures, against, LIMITS)


@pytest.mark.parametrize(
    ("readings", "verdicts"),
    [
        ([0.5, 0.55, 0.45], ["no_change", "no_change"]),
        ([0.5, 0.5, 0.6, 0.6, 0.6], ["no_change", "possible_larger", "confirmed_larger", "confirmed_larger"]),
        ([0.5, 0.4, 0.4], ["possible_smaller", "confirmed_smaller"]),
        ([0.5, 0.7, 0.5, 0.5], ["possible_larger", "not_confirmed", "not_confirmed"]),
        ([0.5, 0.6, 0.4], ["possible_larger", "possible_smaller"]),
        ([0.5, 0.6, 0.5, 0.6], ["possible_larger", "not_confirmed", "possible_larger"]),
        ([0.5, 0.565, 0.565], ["possible_larger", "confirmed_larger"]),
    ],
)
def test_one_visit_makes_a_change_possible_and_the_next_confirms_it(readings, verdicts):
    assert [step.verdict for step in story(readings).followed] == verdicts


@pytest.mark.parametrize("when_blurred", [0.7, 0.5])
def test_a_blurred_visit_neither_shows_nor_confirms_nor_clears_a_change(when_blurred):
    assert story([0.5, 0.7], blurred=[1]).steps[1].verdict == "unclear"
    told = story([0.5, 0.6, when_blurred, 0.6], blurred=[2])
    assert [step.verdict for step in told.followed] == ["possible_larger", "possible_larger", "confirmed_larger"]
    assert told.steps[2].unjudged == "blurred"


def test_false_alarms_do_not_pile_up():
    readings = 0.5 + np.random.default_rng(0).normal(0, LIMIT / 2.2 / np.sqrt(2), (1000, 12))
    alarms = np.array([[step.changed for step in story(list(eye), years=[None] * 12).followed] for eye in readings])
    assert alarms[:, 0].mean() == pytest.approx(0.028, abs=0.01)
    assert alarms.any(axis=1).mean() < 0.05
    assert (np.abs(readings[:, 1:] - readings[:, :1]) > LIMIT).any(axis=1).mean() > 0.15


@pytest.mark.parametrize(
    ("options", "left_out"),
    [
        ({"eyes": "bbaaa"}, ["mix_up", "mix_up", "baseline", None, None]),
        ({"eyes": "ababa"}, ["baseline", "mix_up", None, "mix_up", None]),
        ({"eyes": "aabb"}, ["baseline", None, "mix_up", "mix_up"]),
        ({"visits": [1, 1, 2, 2]}, ["baseline", "same_visit", None, "same_visit"]),
        ({"visits": [1, 1, 2, 2], "eyes": "baca"}, ["mix_up", "baseline", "mix_up", None]),
        ({"blurred": [0]}, ["before_baseline", "baseline", None]),
    ],
)
def test_the_baseline_is_the_earliest_that_most_visits_match(options, left_out):
    steps = story([0.5] * len(left_out), **options).steps
    assert ["baseline" if step.is_baseline else step.left_out for step in steps] == left_out


def test_many_strangers_under_one_name_are_not_all_compared_with_each_other():
    asked = []
    told = follow([Capture(at, at) for at in range(300)], lambda *pair: asked.append(pair) or Change(False), LIMITS)
    assert len(asked) < MOST_TRIED * 300 and {step.left_out for step in told.steps[1:]} == {"mix_up"}


def test_a_copy_a_declined_photograph_and_a_lost_one_are_named():
    captures = [Capture(0, "x", barred="no_reading"), *map(Capture, range(1, 5), "abac", strict=True)]
    told = follow(captures, lambda one, other: Change(True, 0, LIMIT) if other == 2 else None, LIMITS)
    assert [step.left_out for step in told.steps] == ["no_reading", None, None, "same_picture", "not_compared"]
    assert not story([None, None]).followed


def test_the_trend_is_per_year_and_takes_three_dated_visits():
    told = story([0.5, 0.52, 0.58], years=[2010, 2011, 2014])
    assert told.steps[1].trend is None and told.trend.per_year == pytest.approx(0.02)
    # Each photograph's deviation is LIMIT / 1.96 / sqrt(2), and the years' squares sum to 26 / 3.
    assert [told.trend.high - 0.02, 0.02 - told.trend.low] == pytest.approx([LIMIT / np.sqrt(2 * 26 / 3)] * 2)
    assert story([0.5, 0.52, 0.58], years=[None, 1, 2]).trend is story([0.5] * 3, years=[0, 0.1, 0.2]).trend is None


def test_the_trends_interval_holds():
    rng = np.random.default_rng(0)
    readings = 0.5 + 0.01 * np.arange(5) + rng.normal(0, LIMIT / 1.96 / np.sqrt(2), (600, 5))
    trends = [story(list(eye)).trend for eye in readings]
    assert 0.94 < np.mean([trend.low < 0.01 < trend.high for trend in trends]) < 0.99


def test_a_year_or_a_month_stands_for_its_middle():
    assert years_of("2020") - years_of("2020-01") == pytest.approx(5.5 / 12, abs=0.003)
    assert years_of("2024-03-01") - years_of("2020-03-01") == pytest.approx(4)
