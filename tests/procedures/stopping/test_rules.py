"""The error rates and mean sizes of the stopping rules, by sums over paths that share no code with them."""

from itertools import product

import numpy as np
import pytest

import boundcalc as bc
from boundcalc.procedures.stopping.betting_interval import least_log_gain

USUAL = {"delta": 0.05, "power": 0.8, "sequential": True}


def stops(rule, rates):
    """For each place where paths end: n, the count, and the chance at each rate."""
    rates, edges = (
        np.array(rates)[:, None],
        dict(zip(rule.looks, zip(rule.lows, rule.highs, strict=True), strict=True)),
    )
    alive = np.zeros((len(rates), rule.cap + 2))
    alive[:, 0] = 1
    for n in range(1, rule.cap + 1):
        moved = alive[:, :n] * rates
        alive[:, :n] -= moved
        alive[:, 1 : n + 1] += moved
        low, high = edges.get(n, (-1, n + 1))
        counts = np.arange(n + 1)
        for count in counts[((counts <= low) | (counts >= high)) & alive[:, : n + 1].any(axis=0)]:
            yield n, count, count >= high, alive[:, count].copy()
            alive[:, count] = 0
    assert not alive.any()


@pytest.mark.parametrize(
    ("target", "expected", "delta", "power"),
    [
        (0.95, 0.97, 0.05, 0.8),
        (0.5, 0.53, 0.1, 0.9),
        (0.1, 0.4, 1e-8, 0.999),
        (0.8, 1, 0.05, 0.8),
        (0.3, 0.9, 0.4, 0.5),
    ],
)
def test_a_test_of_a_rate_has_its_level_power_and_mean_size(target, expected, delta, power):
    plan = bc.plan_target(
        target=target, expected=expected, delta=delta, power=power, binary=True, sequential=True
    )
    ends = list(stops(plan._rule, [0.9 * target, target, expected]))
    passing, sizes = sum(chance * passed for *_, passed, chance in ends), sum(end[0] * end[3] for end in ends)
    assert passing[0] <= passing[1] <= delta and passing[2] >= power
    assert plan.floor <= plan.expected_n(expected) == pytest.approx(sizes[2])


@pytest.mark.parametrize(
    ("eps", "delta", "side"),
    [
        (0.05, 0.05, "two"),
        (0.1, 0.3, "two"),
        (0.07, 0.05, "upper"),
        (0.15, 1e-6, "lower"),
        (0.3, 0.01, "two"),
    ],
)
def test_an_interval_for_a_rate_covers_at_every_rate(eps, delta, side):
    plan = bc.plan_interval(eps=eps, delta=delta, binary=True, side=side, sequential=True)
    # The worst rates lie just past the limit of some stopping point.
    limits = np.unique(
        [count / n + step for n, count, *_ in stops(plan._rule, [0.5]) for step in (-eps, eps)]
    )
    rates = np.r_[0.1, np.clip(np.r_[limits - 1e-9, limits + 1e-9], 0, 1)]
    misses = size = 0
    for n, count, _, chance in stops(plan._rule, rates):
        is_over, is_under = rates > count / n + eps, rates < count / n - eps
        misses += chance * {"two": is_over | is_under, "upper": is_over, "lower": is_under}[side]
        size += n * chance[0]
    assert 0.6 * delta < misses.max() <= delta
    assert plan.expected_n(0.1) == pytest.approx(size, rel=1e-6)


@pytest.mark.parametrize("side", ["two", "upper"])
def test_betting_has_its_level_and_power_on_every_path(side):
    plan = bc.plan_comparison(gap=0.8, delta=0.3, power=0.7, bounds=(0, 1), side=side, sequential=True)
    named = {"first": np.zeros(2), "second": np.zeros(2), None: np.zeros(2)}
    wins, paths = np.array([0.5, 0.9]), [[]]
    while paths:
        run = plan.start().update(path := paths.pop(), [1 - x for x in path])
        if run.done:
            named[run.result().better] += wins ** sum(path) * (1 - wins) ** (len(path) - sum(path))
        else:
            paths += [[*path, 0], [*path, 1]]
    assert 0.1 < named["first"][0] + named["second"][0] <= 0.3 and named["first"][1] >= 0.7


def test_the_gain_of_a_round_is_never_overstated():
    rng = np.random.default_rng(0)
    prices, staked = rng.uniform(0.01, 1, (2, 200)), rng.uniform(0, 0.99, (2, 2, 200)) ** 2
    for shape, size in product([(2, 2), (0.05, 0.5), (30, 1)], [1, 3, 50]):
        values = rng.beta(*shape, (2, size))
        exact = np.log1p((staked / prices)[..., None] * (values[:, None] - prices[..., None])).sum(axis=-1)
        shortfall = exact - least_log_gain(staked / prices, prices, values)
        assert shortfall.min() > -1e-9 and np.median(shortfall) < 0.1


def test_an_interval_for_skewed_scores_covers():
    plan, rng = (
        bc.plan_interval(eps=0.06, delta=0.3, bounds=(0, 1), sequential=True),
        np.random.default_rng(0),
    )
    results = [plan.run(rng.choice([0, 0.9], plan.n, p=[0.1, 0.9])) for _ in range(150)]
    assert 0.02 < np.mean([0.81 not in result for result in results]) <= 0.3
    assert all(max(each.high - each.estimate, each.estimate - each.low) <= 0.06 for each in results)


def test_the_mean_sizes_of_the_usual_questions():
    rng = np.random.default_rng(0)
    rate = bc.plan_target(target=0.05, expected=0.03, binary=True, **USUAL)
    assert rate.n <= 694 and rate.floor == 390.3 and rate.expected_n(0.03) <= 450
    assert bc.plan_interval(eps=0.01, delta=0.05, binary=True, sequential=True).expected_n(0.1) <= 3650
    scores = bc.plan_interval(eps=0.01, delta=0.05, bounds=(0, 1), sequential=True)
    assert np.mean([scores.run(rng.beta(2, 2, 8000)).n for _ in range(20)]) <= 2600
    pairs = bc.plan_comparison(gap=0.02, binary=True, **USUAL)
    sizes = [pairs.run(u < 0.06, (u >= 0.06) & (u < 0.1)).n for u in rng.random((100, 12_000))]
    assert np.mean(sizes) == pytest.approx(pairs.expected_n(0.02, disagreement=0.1), rel=0.15)
    assert np.mean(sizes) <= 2150
    assert bc.plan_comparison(gap=0.02, binary=True, disagreement=0.1, **USUAL).floor == 1219.6


def test_a_wrong_variance_changes_neither_error_rate():
    plan = bc.plan_target(target=0.4, expected=0.6, bounds=(0, 1), variance=1e-4, **USUAL)
    draws = np.random.default_rng(0).random((300, plan.n))
    at_target, as_expected = (np.mean([plan.run(row < p).passed for row in draws]) for p in (0.4, 0.6))
    assert at_target <= 0.05 and as_expected >= 0.8


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (bc.plan_interval, {"eps": 0.1, "bounds": (0, 1)}),
        (bc.plan_target, {"target": 0.4, "expected": 0.6, "power": 0.8, "bounds": (0, 1)}),
        (bc.plan_comparison, {"gap": 0.2, "power": 0.8, "binary": True, "disagreement": 0.5}),
    ],
)
def test_a_plan_names_the_size_that_needs_no_early_stop(function, options):
    plan, fixed = (function(**options, delta=0.05, sequential=flag) for flag in (True, False))
    assert plan.fixed_n == fixed.n and f"promise takes {fixed.n}." in repr(plan)


def test_the_power_holds_on_the_scores_that_vary_most():
    plan, rng = bc.plan_target(target=4, expected=4.2, bounds=(1, 5), **USUAL), np.random.default_rng(0)
    assert np.mean([plan.run(1 + 4 * (rng.random(plan.n) < 0.8)).passed for _ in range(300)]) >= 0.8


def test_the_cost_of_long_runs_follows_from_short_ones():
    plan, rng = bc.plan_target(target=0.5, expected=0.52, bounds=(0, 1), **USUAL), np.random.default_rng(0)
    sizes = [plan.run(rng.random(plan.n) < 0.52).n for _ in range(150)]
    assert plan.expected_n(0.52) == pytest.approx(np.mean(sizes), rel=0.15)
    long = bc.plan_target(target=0.5, expected=0.5001, bounds=(0, 1), **USUAL)
    assert long.floor < long.expected_n(0.5001) < long.n
