"""Formulas that defeat plain intervals, peeling or quadrature. Expected values are from mpmath."""

import math

import mpmath
import pytest
from mpmath import exp, log, mpf, sqrt

import boundcalc as bc
from boundcalc import catalog, rules

P = mpf(3) / 10


def assert_just_above(found, truth):
    assert 0 <= mpf(float(found)) / truth - 1 < 1e-9


@pytest.mark.parametrize(
    ("tail", "exponent"),
    [
        ("exp(-n*((1+eps)*log(1+eps)-eps))", lambda e: (1 + e) * log(1 + e) - e),
        ("(exp(eps)/(1+eps)**(1+eps))**n", lambda e: (1 + e) * log(1 + e) - e),
        ("exp(-n*((width+eps)*log(1+eps/width)-eps))", lambda e: (P + e) * log(1 + e / P) - e),
        ("exp(n*eps)*(width/(width+eps))**(n*(width+eps))", lambda e: (P + e) * log(1 + e / P) - e),
        ("exp(-n*(eps-log(1+eps))/2)", lambda e: (e - log(1 + e)) / 2),
        ("((1+eps)*exp(-eps))**(n/2)", lambda e: (e - log(1 + e)) / 2),
        ("exp(-n*(exp(eps)-1-eps))", lambda e: exp(e) - 1 - e),
        ("exp(-n*((1-eps)*log(1-eps)+eps))", lambda e: (1 - e) * log(1 - e) + e),
        (
            "exp(-n*((width+eps)*log((width+eps)/width)+(1-width-eps)*log((1-width-eps)/(1-width))))",
            lambda e: (P + e) * log((P + e) / P) + (1 - P - e) * log((1 - P - e) / (1 - P)),
        ),
        (
            "exp(-n*((0.3+eps)*log(1+eps/0.3)+(0.7-eps)*log(1-eps/0.7)))",
            lambda e: (P + e) * log((P + e) / P) + (1 - P - e) * log((1 - P - e) / (1 - P)),
        ),
    ],
)
def test_an_exponent_whose_slopes_cancel(tail, exponent):
    claim = catalog.hoeffding.conjecture(delta=tail)
    values = {"delta": 0.05} | ({"width": 0.3} if "width" in tail else {})
    swept = claim.solve("eps", n=[100, 10_000], **values)
    for n, in_array in zip((100, 10_000), swept, strict=True):
        with mpmath.workdps(40):
            truth = mpmath.findroot(lambda e, n=n: n * exponent(e) - log(20), (1e-3, 0.6), solver="anderson")
        assert_just_above(claim.solve("eps", n=n, **values), truth)
        assert_just_above(in_array, truth)


def test_a_poisson_exponent_in_an_integer():
    claim = catalog.hoeffding.conjecture(delta="exp(-(n*log(n/width) - n + width))")
    expected = 1 + max(n for n in range(1, 999) if n * log(mpf(n) / 40) - n + 40 < log(20))
    assert claim.solve("n", delta=0.05, width=40) == expected
    assert claim.solve("n", delta=[0.05] * 3, width=40).tolist() == [expected] * 3


def test_a_derivative_proves_nothing_across_a_pole():
    """The derivative is negative wherever it exists, but the formula is infinite just above eps = 5."""
    claim = catalog.hoeffding.conjecture(delta="exp(-n*(eps - log(1 + eps) + 1/(1000*(5 - eps))))")
    try:
        assert claim.solve("eps", n=100, delta=0.05) > 5
    except bc.BoundError as refusal:
        assert "not monotone" in str(refusal)


@pytest.mark.parametrize("power", ["1/2", "1/3", "3/2"])
def test_an_entropy_with_a_root_of_a_kink(power):
    bound = catalog.dudley.given(log_covering=f"max(0.25-scale,0)**({power})+1/scale")
    with mpmath.workdps(30):
        k, weight = mpmath.fraction(*map(int, power.split("/"))), 6 * sqrt(mpf(2) / 1000)

        def height(x):
            return weight * sqrt(max(0.25 - x, 0) ** k + 1 / x)

        cut = mpmath.findroot(lambda x: height(x) - 4, (1e-3, 0.1), solver="anderson")
        truth = 4 * cut + mpmath.quad(height, [cut, 0.05, 0.25, 0.5])
    assert_just_above(bound.solve("value", n=1000, radius=1), truth)


def test_an_integral_that_arb_gives_up_on_is_refused():
    nearly_zero = "scale - scale*sqrt(scale)/sqrt(scale + 1e-40)"
    bound = catalog.dudley.given(log_covering=f"sqrt(abs({nearly_zero})) + 1/scale")
    with pytest.raises(bc.BoundError, match="could not be computed accurately"):
        bound.solve("value", n=1000, radius=1)


def test_a_condition_that_always_holds_does_not_stop_a_solve():
    """The conditions become 0 < 2/(lam*sqrt(n)), and no n gives a power of n the value 0."""
    sure = catalog.linear_l2_rademacher.given(weight_norm="beta*sqrt(n)", input_norm=1)
    total = rules.add(catalog.mcdiarmid.given(difference="2*beta+1/n"), sure).given(beta="2/(lam*n)")
    least = next(n for n in range(1, 9999) if 5 * sqrt(log(40) / (2 * n)) + mpf(2) / n <= 0.1)
    assert total.solve("n", eps=0.1, delta=0.05, lam=1) == least
    assert total.solve("n", eps=[0.1, 0.1], delta=0.05, lam=[1, 1]).tolist() == [least] * 2


@pytest.mark.parametrize(("domain", "greatest"), [("(0, inf)", 250.0), ("integers [1, inf)", 250)])
@pytest.mark.parametrize("level", [290, [290, 290]])
def test_a_window_in_a_domain_with_no_upper_end(domain, greatest, level):
    """t + 10000/t is 290 at 40 and at 250, and never below 200."""
    step = {"domain": domain, "effect": "falls then rises", "typical": [10, 1000]}
    bound = bc.define("window", quantity="a gap", value="t + 10000/t", parameters={"t": step})
    assert bound.solve("t", value=level) == pytest.approx(greatest, rel=1e-9)
    with pytest.raises(bc.NoSolution, match="200"):
        bound.solve("t", value=199)


def test_a_bound_that_holds_only_for_middling_n_is_not_said_never_to_hold():
    values = {"delta": 0.05, "stability": 0.001, "width": 1}
    assert bc.catalog.uniform_stability.solve("eps", n=1000, **values) < 0.2
    with pytest.raises(bc.NoSolution, match="keep holding"):
        bc.catalog.uniform_stability.solve("n", eps=0.2, **values)


@pytest.mark.parametrize(("distance", "limit", "value"), [(5.9, 0.071, 3.6), (40, 1e-12, 14_000)])
def test_a_formula_that_holds_before_its_peak_is_solved_past_it(distance, limit, value):
    remainders = [limit * distance ** (k + 1) / math.factorial(k + 1) for k in range(150)]
    last = max(k for k, remainder in enumerate(remainders) if remainder > value)
    assert remainders[0] < value
    taylor = bc.catalog.taylor_remainder.given(distance=distance, derivative_bound=limit)
    assert taylor.solve("order", value=value) == taylor.solve("order", value=[value])[0] == last + 1


def test_no_rule_builds_on_a_tail_that_rises_with_its_level():
    bound = bc.define("rising", quantity="a gap", tail="exp(-n*(1 - eps)**2)", requires=["eps < 1"])
    with pytest.raises(bc.BoundError, match="larger delta at a larger eps"):
        bc.rules.add(bound, 1)


def test_a_condition_caps_a_closed_form_of_millions_of_digits():
    assert catalog.coupon_collector.solve("coupons", n=10**9, value=1, chance=0.01) == 100
