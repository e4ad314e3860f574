"""The statistics keep their promises, measured on seeded trials."""

import math
import random
from fractions import Fraction
from functools import cache
from itertools import product

import pytest

from workbench.core.model.results import CaseResult, Repeats, Verdict
from workbench.core.testing.rates import compare_variants
from workbench.core.testing.statistics import all_pass, interval, is_gain

NOISE = 3 * math.sqrt(0.05 * 0.95 / 300)  # of one setting's 300 trials; their mean gets no slack
VERDICTS = {"+": "passed", "-": "failed", "!": "error", "?": "incomplete", "s": "skipped"}


def results(*cases):
    """Each case is its tries, such as "++-"."""
    return [
        CaseResult("a", "s", f"c{at}", (), "", 1, Verdict(VERDICTS[each]), "why")
        for at, tries in enumerate(cases)
        for each in tries
    ]


def against(base, other):
    return compare_variants({"base": results(*base), "new": results(*other)}).variants[1].against


def chances(dice, cases, rate, correlation):
    """Each case's own chance to pass, so that two tries of one have that correlation."""
    if correlation in (0, 1):
        return [float(dice.random() < rate) if correlation else rate for _ in range(cases)]
    weight = 1 / correlation - 1
    return [dice.betavariate(rate * weight, (1 - rate) * weight) for _ in range(cases)]


def passes(dice, each_chance, tries):
    return [sum(dice.random() < chance for _ in range(tries)) for chance in each_chance]


@cache
def interval_of(passed, tries):
    return interval([each / tries for each in passed])


def is_different(before, after, tries):
    gains = [Fraction(new - old, tries) for old, new in zip(before, after, strict=True)]
    return is_gain(gains) or is_gain([-each for each in gains])


@pytest.mark.parametrize("cases", [1, 3, 10, 50])
def test_intervals_cover_the_true_rate_95_times_in_100(cases):
    dice, covered = random.Random(cases), []
    for rate, (tries, correlation) in product(
        (0.02, 0.42, 0.9, 0.98), ((1, 0), (4, 0), (4, 0.5), (4, 1))
    ):
        drawn = (passes(dice, chances(dice, cases, rate, correlation), tries) for _ in range(300))
        ends = [interval_of(tuple(sorted(each)), tries) for each in drawn]
        covered.append(sum(low <= rate <= high for low, high in ends) / len(ends))
    assert min(covered) >= 0.95 - NOISE
    assert sum(covered) / len(covered) >= 0.95


@pytest.mark.parametrize("cases", [5, 12, 50])
def test_equal_variants_are_called_different_at_most_5_times_in_100(cases):
    dice, alarms = random.Random(cases), []
    for rate, (tries, correlation), is_shared in product(
        (0.5, 0.9), ((1, 0), (4, 0.5), (4, 1)), (True, False)
    ):
        found = 0
        for _ in range(300):
            ours = chances(dice, cases, rate, correlation)
            # If not shared, each is good at other cases, and they are equal only on average.
            theirs = ours if is_shared else chances(dice, cases, rate, correlation)
            found += is_different(passes(dice, ours, tries), passes(dice, theirs, tries), tries)
        alarms.append(found / 300)
    assert max(alarms) <= 0.05 + NOISE
    assert sum(alarms) / len(alarms) <= 0.05


def test_a_real_difference_is_found():
    dice, found = random.Random(1), 0
    for _ in range(100):
        ours = chances(dice, 50, 0.42, 0.5)
        theirs = [chance + (1 - chance) * 0.3 for chance in ours]  # 0.59 on average
        tried = (["+" * n + "-" * (4 - n) for n in passes(dice, p, 4)] for p in (ours, theirs))
        found += against(*tried) == "better"
    assert found >= 90


def test_with_one_try_a_case_the_interval_is_clopper_and_pearsons():
    assert interval([1] * 20) == pytest.approx((0.025 ** (1 / 20), 1))
    assert interval([0] * 20) == pytest.approx((0, 1 - 0.025 ** (1 / 20)))
    low, _ = interval([1] * 21 + [0] * 29)
    tail = sum(math.comb(50, k) * low**k * (1 - low) ** (50 - k) for k in range(21, 51))
    assert tail == pytest.approx(0.025, abs=1e-6)
    assert interval([]) == (0, 1)


def test_the_test_agrees_with_trying_every_sign():
    dice = random.Random(2)
    for _ in range(60):
        gains = [dice.randint(-2, 4) for _ in range(9)]
        sums = [sum(signed) for signed in product(*((each, -each) for each in gains))]
        is_rare = sum(each >= sum(gains) for each in sums) / len(sums) <= 0.025
        assert is_gain([Fraction(each, 4) for each in gains]) == is_rare


def test_many_differences_are_judged_as_the_exact_test_would():
    for wins in range(160, 175):
        is_rare = sum(math.comb(300, k) for k in range(wins, 301)) / 2**300 <= 0.025
        assert is_gain([Fraction(1)] * wins + [Fraction(-1)] * (300 - wins)) == is_rare


def test_pass_k_goes_up_to_the_fewest_tries():
    assert all_pass([(2, 4), (3, 3)]) == pytest.approx([0.75, (1 / 6 + 1) / 2, 0.5])


def test_the_rate_is_of_cases_and_not_of_tries():
    (base,) = compare_variants({"base": results("++++++++", "-", "ss")}).variants
    assert (base.pass_rate, base.cases, base.tries, base.skipped) == (0.5, 2, 9, 2)


def test_repeats_do_not_make_up_for_too_few_cases():
    assert against(["-" * 50] * 5, ["+" * 50] * 5) == "not-shown"
    assert against("-" * 6, "+" * 6) == "better"
    assert against("+" * 6, "-" * 6) == "worse"


@pytest.mark.parametrize("unjudged", "!?s")
def test_nothing_is_shown_by_tries_that_were_not_judged(unjudged):
    assert against(unjudged * 20, "+" * 20) == "not-shown"
    assert against("+" * 20, unjudged * 20) == "not-shown"
    assert against("-" * 19 + unjudged, "+" * 20) == "better"


def test_errors_folded_into_one_result_show_nothing_either():
    folded = [
        CaseResult("a", "s", f"c{at}", (), "", 1, Verdict.ERROR, "", repeats=Repeats(4, 1))
        for at in range(9)
    ]
    base, new = compare_variants({"base": folded, "new": results(*"+" * 9)}).variants
    assert (base.pass_rate, base.errors, new.against) == (0.25, 27, "not-shown")


def test_one_failure_in_many_is_not_rounded_away():
    (base,) = compare_variants({"base": results(*"+" * 4000, "-")}).variants
    assert base.pass_rate < 1
