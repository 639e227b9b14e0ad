import numpy as np
import pytest

import boundcalc as bc

VALUES = np.append(np.full(2399, 3.0), 1e6)


def test_an_outlier_moves_nothing_and_the_seed_repeats_the_result():
    result = bc.median_of_means(VALUES, variance=4)  # 24 blocks of 100
    assert (*result, result.estimate) == pytest.approx((2.6, 3.4, 3))
    assert bc.median_of_means(VALUES[::-1], variance=4, seed=result.seed) == result


def test_a_fixed_seed_cannot_leave_out_the_limits_that_need_none():
    assert bc.median_of_means(VALUES, variance=4, seed=0).high == pytest.approx(
        VALUES.mean() + (4 / 120) ** 0.5
    )


def test_too_few_values_are_refused():
    with pytest.raises(bc.BoundError, match="24 values"):
        bc.median_of_means(range(23), variance=1)


def test_a_standard_deviation_given_as_the_variance_is_pointed_out():
    assert "variance is 100" in bc.median_of_means([-10, 10] * 20, variance=10).notes[-1]


@pytest.mark.parametrize(("n", "delta"), [(24, 0.05), (1000, 0.05), (777, 1e-6)])
def test_the_reach_is_that_of_the_catalog(n, delta):
    for seed, theorems in (None, ["median_of_means"]), (0, ["median_of_means", "chebyshev"]):
        reach = max(bc.catalog.get(each).solve("eps", n=n, delta=delta, variance=3) for each in theorems)
        assert bc.median_of_means(np.zeros(n), variance=3, delta=delta, seed=seed).high == pytest.approx(
            reach, 1e-14
        )
