"""Solving for n where a derived bound is not monotone in it, against a test of every n."""

import numpy as np
import pytest

import boundcalc as bc

X, Y = (bc.variables(name, bounds=(0, 1)) for name in "XY")
SIZES = np.arange(2, 2500)


def failures(bound, eps):
    return SIZES[bound.solve("delta", n=SIZES, eps=eps) > 0.05]


def test_the_greatest_n_of_a_sum_is_just_before_the_first_failure():
    bound, errors = bc.derive(X.sum()), [5, 12.5, 30, 45]
    expected = [failures(bound, eps).min() - 1 for eps in errors]
    assert bound.greatest_n(eps=errors, delta=0.05).tolist() == expected
    assert bound.greatest_n(eps=errors[-1], delta=0.05) == expected[-1]


@pytest.mark.parametrize("quantity", [X.mean(), X.mean() * Y.mean()], ids=str)
def test_the_n_of_an_anytime_union_is_just_after_the_last_failure(quantity):
    bound, errors = bc.rules.union(bc.derive(quantity), prior="1/(n*(n + 1))"), [0.3, 0.12]
    expected = [failures(bound, eps).max() + 1 for eps in errors]
    assert bound.solve("n", eps=errors, delta=0.05).tolist() == expected
    assert [bound.solve("n", eps=eps, delta=0.05) for eps in errors] == expected


def test_a_gap_between_two_branches_is_not_passed_over():
    """One branch holds for n from 10 to 100, and the other from 1,000 on."""
    formula = "min(1000/n, max(10/n, n/100))*scale"
    bound = bc.define("two_stretches", quantity="a bias", value=formula, parameters={"scale": "(0, inf)"})
    assert bound.solve("n", value=[1.0001, 2.0001], scale=1).tolist() == [1000, 500]
    assert bound.solve("n", value=1.0001, scale=1) == 1000
    formula = "min(n/100, max(1000/n, n/5000))*scale"
    bound = bc.define("two_stretches", quantity="a bias", value=formula, parameters={"scale": "(0, inf)"})
    assert bound.greatest_n(value=[1.0001, 2.0001, 4.0001], scale=1).tolist() == [100, 200, 20000]
