"""The computed bounds against exact laws, on the data and the pools that come nearest to them."""

import random
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import boundcalc as bc
from boundcalc.procedures.engines.exact.pools import Hinge, RandomGroups
from boundcalc.procedures.engines.exact.worst_data import UnitSamples
from tests.procedures.planning.truth import pool_failure


@pytest.fixture(autouse=True)
def quiet():
    with np.errstate(all="ignore"):
        yield


@pytest.mark.parametrize(
    ("n", "eps", "high"), [(12, 0.3, 1), (106, 0.1, 1), (9707, 0.01, 1), (900, 0.01, 0.02), (3000, 0.1, 1)]
)
def test_the_worst_data_are_no_better_than_coins_and_little_worse(n, eps, high):
    counts = np.arange(int(n * min(high, 1 - eps)) + 1)
    coins = stats.binom.logcdf(counts, n, counts / n + eps).max()
    assert coins <= UnitSamples(0, high).log_bound(n, eps) <= coins + 0.4


@pytest.mark.parametrize("seed", range(10))
def test_a_sample_of_few_values_is_within_the_bound_for_its_own_mean_and_variance(seed):
    rng = np.random.default_rng(seed)
    for _ in range(12):
        n, eps = rng.choice([5, 40, 400, 4000]), rng.choice([0.5, 2, 5])
        values = rng.choice([0, 1, *rng.random(3)], rng.integers(1, 5))
        data = rng.choice(values, n, p=rng.dirichlet(np.full(values.size, 0.5)))
        eps = min(eps * (data.std() / np.sqrt(n) + 1 / n), 0.9)
        level = np.exp(UnitSamples(data.mean(), data.mean(), data.var() + 1e-15).log_bound(int(n), eps))
        if 0 < level < 1:
            assert (
                bc.interval(data, bounds=(0, 1), delta=level, side="upper").high <= data.mean() + eps + 1e-12
            )


@pytest.mark.parametrize(
    ("size", "n", "eps", "tail"), [(40, 9, 0.3, "two"), (300, 100, 0.08, "upper"), (2000, 60, 0.2, "two")]
)
@pytest.mark.parametrize("ones", [(0, 1), (0.7, 0.9)])
def test_the_hinge_is_the_best_for_the_worst_pool(size, n, eps, tail, ones):
    least, most = (round(size * share) for share in ones)
    marked, counts = np.arange(least, most + 1)[:, None], np.arange(n + 1)
    masses = np.exp(stats.hypergeom.logpmf(counts, size, marked, n))
    errors = counts - n * marked / size
    errors = np.abs(errors) if tail == "two" else errors
    best = min(
        (masses * np.maximum(errors - h, 0)).sum(axis=1).max() / (n * eps - h)
        for h in np.arange(0, n * eps, 0.02)
    )
    assert best * 0.999 <= np.exp(Hinge(size, least, most, tail).log_bound(n, eps)) <= 1.1 * best


@pytest.mark.parametrize("seed", range(6))
def test_pools_of_three_values_are_within_both_bounds(seed):
    rng = random.Random(seed)
    size, n, eps = rng.choice([300, 900]), rng.choice([20, 70]), rng.choice([0.1, 0.2])
    values, counts = (0, rng.choice([1, 5, 9]), 10), (size // 2 - 9, 20, size - size // 2 - 11)
    failure = pool_failure(values, counts, n, 10 * Fraction(str(eps)), "two")
    for bound in Hinge(size, 0, size, "two"), RandomGroups(size, 0.25, "two"):
        assert 0 < failure <= np.exp(bound.log_bound(n, eps))


def test_random_groups_tend_to_the_normal_tail():
    normal = stats.norm.logsf(2)
    assert normal < RandomGroups(10**14, 0.25, "upper").log_bound(10**8, 1e-4) < normal + 0.01
    assert stats.hypergeom.logsf(5599, 10**6, 5 * 10**5, 11_000) < RandomGroups(
        10**6, 0.25, "upper"
    ).log_bound(11_000, 100 / 11_000)
