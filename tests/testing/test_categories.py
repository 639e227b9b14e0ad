"""Draws from finitely many outcomes, and comparison with a reference implementation."""

import math
from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from boundcalc import BoundError
from boundcalc.testing import assert_categorical, assert_same_distribution
from boundcalc.testing.categories import categorical_design
from boundcalc.testing.contract import Promise

ORDERS = np.array(list(permutations(range(4))))
EVEN = ORDERS[[np.linalg.det(np.eye(4)[order]) > 0 for order in ORDERS]]


def picks(rows):
    return lambda rng, count: rows[rng.integers(len(rows), size=count)]


def test_a_shuffle_of_even_permutations_fails():
    assert assert_categorical(lambda rng: rng.permutation(4), permutations(range(4)), tolerance=0.1, seed=0)
    with pytest.raises(AssertionError, match="12 of the 24 outcomes came up"):
        assert_categorical(picks(EVEN), ORDERS, tolerance=0.1, seed=0)
    assert assert_same_distribution(
        lambda rng: list(rng.permutation(4)), picks(ORDERS), tolerance=0.1, seed=0
    )
    for pair in permutations([picks(EVEN), picks(ORDERS)]):
        with pytest.raises(AssertionError, match="more often than in the reference"):
            assert_same_distribution(*pair, tolerance=0.1, seed=0)


def test_the_size_for_720_orders():
    n, allowed = categorical_design(np.full(720, 1 / 720), Promise(0.05, 1e-9, 0))
    mean_distance = 360 * stats.binom(n, 1 / 720).expect(lambda k: abs(k / n - 1 / 720))
    assert n < 29_400
    assert allowed == pytest.approx(mean_distance + math.sqrt(math.log(1e9) / (2 * n)), rel=1e-5)


@pytest.mark.parametrize("p", [0.5, 0.02])
def test_both_promises_on_two_outcomes_by_exact_sums(p):
    n, allowed = categorical_design(np.array([p, 1 - p]), Promise(0.05, 1e-6, 0))
    passing = np.flatnonzero(np.abs(np.arange(n + 1) / n - p) <= allowed)
    assert 1 - stats.binom.pmf(passing, n, p).sum() <= 1e-6
    assert stats.binom.pmf(passing, n, p + 0.1).sum() <= 1e-6


def test_a_mapping_gives_the_chances():
    def letters(rng, count):
        return rng.choice(["a", "b"], count, p=[0.8, 0.2])

    assert assert_categorical(letters, {"a": "80%", "b": 0.2, "c": 0}, tolerance=0.05, seed=0)
    assert assert_categorical(letters, ["a"] * 4 + ["b"], tolerance=0.05, seed=0)
    assert assert_categorical(lambda rng: {1, 2}, [frozenset({1, 2})], tolerance=0.1, seed=0).gap == 0
    with pytest.raises(AssertionError, match="'b' is not possible"):
        assert_categorical(letters, {"a": 1, "b": 0}, tolerance=0.05, seed=0)
    with pytest.raises(BoundError, match="sum to 1"):
        assert_categorical(letters, {"a": 0.8, "b": 0.3}, tolerance=0.05)


def test_numbers_are_compared_by_their_distribution_functions():
    def normal(mean):
        return lambda rng, count: rng.normal(mean, size=count)

    n = assert_same_distribution(normal(0), normal(0), tolerance=0.05, seed=0).n
    lead = math.floor(0.05 * n) + 1
    assert 2 * math.comb(2 * n, n - lead) / math.comb(2 * n, n) <= 1e-9
    with pytest.raises(AssertionError, match="share of draws"):
        assert_same_distribution(normal(0.26), normal(0), tolerance=0.05, seed=0)
    assert assert_same_distribution(lambda rng: 3 * 0.1, lambda rng: 0.3, tolerance=0.2).gap == 0
    with pytest.raises(AssertionError, match=r"up to 1 is 0, not 1"):
        assert_same_distribution(lambda rng: 2, lambda rng: True, tolerance=0.2)
    tenths = np.array([0.1, 0.7])
    assert assert_same_distribution(picks(tenths.astype(np.float32)), picks(tenths), tolerance=0.05, seed=0)


def test_outcomes_that_never_repeat_are_refused():
    def points(rng, count):
        return rng.random((count, 2))

    with pytest.raises(BoundError, match="too many to compare"):
        assert_same_distribution(points, points, tolerance=0.002, seed=0)


@pytest.mark.parametrize("other", [None, "absent"])
def test_draws_that_are_only_sometimes_numbers(other):
    def lookup(rate):
        return lambda rng: other if rng.random() < rate else int(rng.integers(3))

    for seed in range(3):
        assert_same_distribution(lookup(0.2), lookup(0.2), tolerance=0.1, seed=seed)
        with pytest.raises(AssertionError):
            assert_same_distribution(lookup(0.5), lookup(0.2), tolerance=0.1, seed=seed)


def test_endless_outcomes_are_refused():
    with pytest.raises(BoundError, match="over 1,000,000 outcomes"):
        assert_categorical(picks(ORDERS), permutations(range(20)), tolerance=0.1)
