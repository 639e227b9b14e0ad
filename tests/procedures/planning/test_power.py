"""The two questions with a stated power, against exact sums."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import boundcalc as bc
from tests.procedures.planning.truth import fraction, sign_test_power

RATES = {"delta": 0.05, "power": 0.8}


@pytest.mark.parametrize(
    ("target", "expected", "delta", "power"),
    [
        (0.05, 0.03, 0.05, 0.8),
        (0.05, 0, 0.05, 0.9),
        (0.5, 0.45, 0.01, 0.99),
        (0.9, 0.7, 1e-6, 0.5),
        (0.999, 0.996, 0.05, 0.8),
        (0.6, 0, 0.45, 0.9),
        (0.01, 0.002, 0.2, 0.95),
    ],
)
def test_a_rate_under_a_target_is_optimal(target, expected, delta, power):
    plan = bc.plan_target(target=target, expected=expected, delta=delta, power=power, binary=True)
    sizes = np.arange(1, 2 * plan.n)
    marks = stats.binom.ppf(delta, sizes, target)
    marks -= stats.binom.cdf(marks, sizes, target) > delta
    assert plan.n == sizes[stats.binom.cdf(marks, sizes, expected) < power].max(initial=0) + 1
    assert plan.threshold == marks[plan.n - 1]
    assert plan.smallest_n == sizes[stats.binom.cdf(marks, sizes, expected) >= power].min()


def test_an_accuracy_over_a_target_mirrors_the_error():
    plan = bc.plan_target(target=0.95, expected=0.97, **RATES, binary=True)
    assert (
        stats.binom.sf(plan.threshold - 1, plan.n, 0.95)
        <= 0.05
        < stats.binom.sf(plan.threshold - 2, plan.n, 0.95)
    )
    assert plan.n == bc.plan_target(target=0.05, expected=0.03, **RATES, binary=True).n
    assert f"at least {plan.threshold}" in plan.rule


def test_no_errors_expected_with_an_exact_tie():
    assert bc.plan_target(target=0.5, expected=0, delta=1 / 32, power=0.8, binary=True).n == 5


def test_a_tiny_gap_is_close_to_the_normal_size():
    plan = bc.plan_target(target=0.5, expected=0.499999, delta=1e-100, power=0.999, binary=True)
    assert plan.n == pytest.approx((stats.norm.isf(1e-100) + stats.norm.isf(0.001)) ** 2 / 4e-12, rel=0.003)


def share_at_most(n, threshold, mean, low, high):
    """P(sample mean <= threshold) for the law on two values with this mean."""
    threshold, mean, low, high = map(fraction, (threshold, mean, low, high))
    return stats.binom.cdf(
        math.floor(n * (threshold - low) / (high - low)), n, float((mean - low) / (high - low))
    )


def test_a_score_under_a_target():
    plan = bc.plan_target(target=2, expected=1.7, **RATES, bounds=(1, 5))
    assert plan.normal_n < plan.n < 1.8 * plan.normal_n
    for n in range(plan.n, plan.n + 12):
        for low, high in ((1, 5), (1, 4.9), (1.1, 5), (1.6, 2.4)):
            assert all(share_at_most(n, plan.threshold, mean, low, high) <= 0.05 for mean in (2, 2.3))
            assert all(share_at_most(n, plan.threshold, mean, low, high) >= 0.8 for mean in (1.7, 1.65))


def test_a_target_from_the_variance_alone():
    plan = bc.plan_target(target=1, expected=0, **RATES, variance=1)
    assert plan.n == math.ceil((math.sqrt(19) + math.sqrt(4)) ** 2)  # Cantelli's inequality on each side


@pytest.mark.parametrize(
    ("gap", "disagreement", "side"),
    [(0.1, None, "two"), (0.05, 0.2, "two"), (0.04, 0.1, "upper"), (0.1, 0.1, "two"), (0.1, 0.13, "two")],
)
def test_two_binary_models(gap, disagreement, side):
    plan = bc.plan_comparison(gap=gap, disagreement=disagreement, **RATES, binary=True, side=side)
    level, most = 0.025 if side == "two" else 0.05, disagreement or 1
    for n in range(plan.n, plan.n + 8):
        for rate in (most, max(gap, 0.995 * most), (gap + most) / 2, gap):
            assert sign_test_power(n, gap, rate, level) >= 0.8
    assert sign_test_power(plan.n, min(1.5 * gap, most), most, level) >= 0.8
    assert min(sign_test_power(n, gap, most, level) for n in range(int(0.99 * plan.n) - 2, plan.n)) < 0.8


def test_two_scored_models():
    plan = bc.plan_comparison(gap=0.1, disagreement=0.3, **RATES, bounds=(0, 1))

    def reaching(n, mean):
        """P(the mean difference reaches the threshold), for differences of -1, 0 and 1."""
        counts = np.arange(n + 1)
        wins = np.ceil((counts + math.ceil(n * Fraction(repr(plan.threshold)))) / 2)
        return stats.binom.pmf(counts, n, 0.3) @ stats.binom.sf(wins - 1, counts, (1 + mean / 0.3) / 2)

    for n in range(plan.n, plan.n + 10):
        assert 2 * reaching(n, 0) <= 0.05 and reaching(n, 0.1) >= 0.8
    assert plan.n == bc.plan_comparison(gap=0.4, difference_variance=4.8, **RATES, bounds=(1, 5)).n
    assert json.loads(json.dumps(plan.to_dict()))["threshold"] == plan.threshold
    assert plan.rests_on_preprint and f"alone give n = {plan.refereed}" in repr(plan)


def passing(plan, mean, low, high):
    """The chance of a pass, for scores that take two values."""
    counts = np.arange(plan.n + 1)
    chances = stats.binom.pmf(counts, plan.n, (mean - low) / (high - low))
    samples = (np.repeat([high, low], [k, plan.n - k]) for k in counts[chances > 1e-7])
    return chances[chances > 1e-7] @ [plan.run(sample).passed for sample in samples]


@pytest.mark.parametrize("expected", [3.8, 3.4])
def test_a_wrong_variance_costs_only_power(expected):
    plan = bc.plan_target(target=3.6, expected=expected, **RATES, bounds=(1, 5), variance=1.21)
    assert "only the power suffers" in plan.notes[0] and "variance" not in " ".join(plan.assumptions)
    assert passing(plan, 3.6, 1, 5) <= 0.05
    for low, high in (1, expected + 1.21 / (expected - 1)), (expected - 1.21 / (5 - expected), 5):
        assert passing(plan, expected, low, high) >= 0.8


def test_a_variance_that_is_far_too_low_costs_only_power():
    plan = bc.plan_target(target=4, expected=4.2, **RATES, bounds=(1, 5), variance=0.04)
    assert "only the power suffers" in plan.notes[0] and "variance" not in " ".join(plan.assumptions)
    assert passing(plan, 4, 1, 4.17) <= 0.05  # rare outliers, which most samples that pass do not show
    assert stats.binom.sf(plan.n * (plan.threshold - 1) / 4, plan.n, 0.75) > 0.1  # by the threshold alone
    assert passing(plan, 4, 1, 5) <= 0.05 and passing(plan, 4.2, 1, 4.2 + 0.04 / 3.2) >= 0.8


def test_a_stated_variance_never_raises_the_size():
    question = {"gap": 0.1, **RATES, "bounds": (0, 1)}
    assert bc.plan_comparison(**question, difference_variance=0.95).n <= bc.plan_comparison(**question).n


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (bc.plan_target, {"target": 0.1, "expected": 0.1}, "must differ"),
        (bc.plan_target, {"target": 5, "expected": 0.03}, "For 5%, pass 0.05"),
        (bc.plan_target, {"target": 0.1, "expected": 0, "power": 80}, "For 80%, pass 0.8"),
        (bc.plan_target, {"target": 0.1, "expected": 0, "power": 0.2}, "20% of the time, pass power=0.8"),
        (bc.plan_target, {"target": 0.1, "expected": 0, "delta": 0.95}, "pass delta=0.05"),
        (bc.plan_target, {"target": 0.1, "expected": 0, "binary": False}, "binary .* bounds"),
        (bc.plan_comparison, {"gap": 0.2, "disagreement": 0.1}, "disagreement allows, 0.1"),
        (bc.plan_comparison, {"gap": 2}, "width of the bounds"),
        (bc.plan_comparison, {"gap": 1e-12}, "at least 1e-09"),
        (bc.plan_comparison, {"gap": 0.1, "binary": False}, "binary .* bounds"),
        (bc.plan_comparison, {"gap": 0.1, "side": "lower"}, "only the first model.*swap"),
        (bc.plan_comparison, {}, "Give gap.*margin"),
        (bc.plan_comparison, {"margin": 0.1, "side": "two"}, "one side"),
        (bc.plan_comparison, {"margin": 0.1, "gap": -0.1}, "above minus the margin"),
        (bc.plan_comparison, {"margin": 1}, "under the width"),
        (bc.plan_comparison, {"gap": 0.1, "pilot": [0, 1, 1]}, "a pair"),
        (bc.plan_comparison, {"gap": 0.1, "pilot": ([0, 1], [1])}, "same examples"),
        (bc.plan_comparison, {"gap": 0.1, "pilot": ([0], [1]), "disagreement": 0.5}, "one of the two"),
        (bc.plan_target, {"target": 0.5}, "Give expected"),
        (bc.plan_target, {"target": 0.5, "expected": 0.51, "margin": 0.1}, "higher_is_better"),
        (bc.plan_target, {"target": 0.5, "expected": 0.4, "higher_is_better": True}, "No sample size"),
        (bc.plan_target, {"target": 0.1, "expected": 0.5, "margin": 0.2}, "no mean can miss"),
        (bc.plan_target, {"target": 0.5, "expected": 0.4, "pilot": [0, 1]}, "only their rate"),
        (bc.plan_target, {"target": 0.5, "pilot": [0, 1, 1]}, "larger pilot"),
        (bc.plan_target, {"target": 0.5, "pilot": [0, 0.5]}, r"pilot\[1\] is 0.5"),
        (bc.plan_target, {"target": 0.5, "pilot": [1], "binary": False, "variance": 1}, "needs bounds"),
    ],
)
def test_bad_input_says_what_to_do(function, arguments, message):
    with pytest.raises(bc.BoundError, match=message):
        function(**{**RATES, "binary": True, **arguments})


@pytest.mark.parametrize(("target", "expected"), [(0.05, 0.03), (0.8, 0.9)])
def test_a_target_passes_exactly_when_the_rule_and_the_limit_say(target, expected):
    plan = bc.plan_target(target=target, expected=expected, **RATES, binary=True)
    required = {"require_below" if expected < target else "require_above": target}
    for count in range(plan.threshold - 1, plan.threshold + 2):
        outcomes = np.arange(plan.n) < count
        by_rule = count <= plan.threshold if expected < target else count >= plan.threshold
        assert bool(plan.run(outcomes)) == by_rule == bc.interval(outcomes, **required).passed


@pytest.mark.parametrize(("side", "level"), [("two", 0.025), ("upper", 0.05)])
def test_a_comparison_runs_the_sign_test(side, level):
    plan = bc.plan_comparison(gap=0.1, disagreement=0.2, **RATES, binary=True, side=side)
    rows = np.arange(plan.n)
    for wins in range(17, 23):
        first, second = rows < wins, (wins <= rows) & (rows < 30)
        is_shown = stats.binom.sf(wins - 1, 30, 0.5) <= level
        assert plan.run(first, second).better == ("first" if is_shown else None)
        assert plan.run(second, first).better == ("second" if is_shown and side == "two" else None)
        assert (bc.difference(first, second, paired=True, delta=level, side="lower").low > 0) == is_shown


def test_the_published_design_is_the_smallest_size_and_runs():
    plan = bc.plan_target(target=0.1, expected=0.2, **RATES, binary=True)
    assert (plan.smallest_n, plan.n) == (78, 89)  # A'Hern 2001: 13 or more of 78
    assert plan.run(np.arange(78) < 13).passed and not plan.run(np.arange(78) < 12).passed
    with pytest.raises(bc.BoundError, match="needs 89 or more"):
        plan.run(np.arange(88) < 40)


def test_a_margin_moves_the_target():
    moved = bc.plan_target(target=0.05, expected=0.03, **RATES, binary=True)
    plan = bc.plan_target(
        target=0.03, expected=0.03, margin=0.02, higher_is_better=False, **RATES, binary=True
    )
    assert plan == moved


def test_a_mean_without_bounds_is_compared_with_the_threshold():
    plan = bc.plan_target(target=-1, expected=-3, **RATES, variance=4)
    passed, failed = (plan.run(np.full(plan.n, plan.threshold + shift)) for shift in (-1e-9, 1e-9))
    assert passed and not failed and "is under -1" in repr(passed) and passed.estimate < -1
    assert json.loads(json.dumps(failed.to_dict()))["passed"] is False


def test_no_plan_invites_a_second_look():
    for plan in (
        bc.plan(eps=0.1, delta=0.05, binary=True),
        bc.plan_target(target=0.5, expected=0.2, **RATES, binary=True),
        bc.plan_comparison(gap=0.5, **RATES, bounds=(0, 1)),
    ):
        assert "fixed in advance" in plan.guarantee and "bc.sequence" in repr(plan)
