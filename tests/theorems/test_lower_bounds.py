"""Lower bounds of both kinds: solved, rounded and printed the other way, and never taken for a guarantee."""

import json
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from mpmath import mpf

import boundcalc as bc
from boundcalc import catalog as c
from boundcalc import rules as r
from boundcalc.formula.parser import parse

POSITIVE = "(0, inf)"


def mine(direction="lower", **keys):
    return bc.define("mine", direction=direction, quantity="the error after {n} draws", **keys)


def coins():
    """Le Cam's two points, for a rate estimated within eps."""
    samples = "log(4*delta*(1 - delta))/log(1 - 4*eps**2)"
    return mine("minimax", samples=samples, requires=["eps < 1/2", "delta < 1/2"])


def coins_as_a_tail():
    return mine("minimax", tail="(1 - sqrt(1 - (1 - 4*eps**2)**n))/2", requires=["eps < 1/2"])


def binomial_tail():
    """It is not monotone in n: the step of 1/n costs most at first."""
    tail = "exp(-n*kl(mean + eps + 1/n, mean))/sqrt(2*n)"
    return mine(tail=tail, requires=["mean + eps + 1/n <= 1"], parameters={"mean": "(0, 1)"})


def assert_just_below(found, truth):
    assert truth * (1 - mpf("2e-9")) <= mpf(found) <= truth


@pytest.fixture(autouse=True)
def _forty_digits():
    with mpmath.workdps(40):
        yield


@pytest.mark.parametrize("make", [coins, coins_as_a_tail])
def test_a_minimax_bound_gives_the_edge_of_what_is_ruled_out(make):
    bound, sizes = make(), [10, 1000, 10**6]
    assert bound.solve("n", eps=0.01, delta=0.05) == 4151
    levels = ["0.01", "0.03", "0.4"]
    needed = [int(mpmath.ceil(mpmath.log(mpf("0.19")) / mpmath.log(1 - 4 * mpf(e) ** 2))) for e in levels]
    assert bound.solve("n", eps=list(map(float, levels)), delta=0.05).tolist() == needed
    for n, swept in zip(sizes, bound.solve("eps", n=sizes, delta=0.05), strict=True):
        truth = mpmath.sqrt(1 - mpf("0.19") ** (1 / mpf(n))) / 2
        for found in (
            swept,
            bound.solve("eps", n=n, delta=0.05),
            bound.solve("eps", n=n, delta=0.05, digits=25),
        ):
            assert_just_below(found, truth)
    truth = (1 - mpmath.sqrt(1 - (1 - mpf("0.0004")) ** 1000)) / 2
    assert_just_below(bound.solve("delta", n=1000, eps=0.01), truth)
    assert_just_below(bound.solve("delta", n=[1000], eps=0.01)[0], truth)


def test_outside_its_hypotheses_there_is_no_floor():
    with pytest.raises(bc.BoundError, match="requires"):
        coins().solve("n", eps=0.6, delta=0.05)
    assert coins().solve("n", eps=[0.01, 0.6], delta=0.05, errors="mask").tolist() == [4151, None]


def test_a_tie_is_not_ruled_out_and_a_negative_need_is_0():
    learning = mine("minimax", samples="(dim - 2)/(8*eps)", requires=["eps < 1/4"])
    dims, needed = [100, 101, 3, 2, 1], [1225, 1238, 13, 0, 0]
    assert [learning.solve("n", dim=d, eps=0.01, delta=0.05) for d in dims] == needed
    assert learning.solve("n", dim=dims, eps=0.01, delta=0.05).tolist() == needed
    assert learning.solve("dim", n=[1225, 1224], eps=0.01, delta=0.05).tolist() == [100, 99]
    assert learning.solve("eps", n=1, dim=100, delta=0.05) == 0.25
    assert mine(value="1/n").solve("n", value=[0.25, 0.125, 2]).tolist() == [4, 8, 0]


def test_a_value_is_rounded_down_and_may_be_negative():
    maximum = mine(value="sqrt(log(size)/(pi*log(2)))")
    truth = mpmath.sqrt(mpmath.log(1000) / (mpmath.pi * mpmath.log(2)))
    assert_just_below(maximum.solve("value", size=1000), truth)
    assert_just_below(maximum.solve("value", size=[1000])[0], truth)
    assert Fraction(mine(value="1/n").solve("value", n=10)) <= Fraction(1, 10)
    assert mine(value="1 - n/2").solve("value", n=3) == -0.5
    assert mine(value="1 - n/2").solve("value", n=[3])[0] == pytest.approx(-0.5)


def test_a_tail_that_is_not_monotone_gives_one_past_the_largest_n_ruled_out():
    def tail(n):
        p = eps = mpf("0.01")
        q = p + eps + mpf(1) / n
        kl = q * mpmath.log(q / p) + (1 - q) * mpmath.log((1 - q) / (1 - p))
        return mpmath.exp(-n * kl) / mpmath.sqrt(2 * n)

    assert tail(2) < mpf("0.02") < tail(20)
    last = max(n for n in range(2, 400) if tail(n) > mpf("0.02"))
    point = {"mean": 0.01, "eps": 0.01}
    assert binomial_tail().solve("n", delta=0.02, **point) == last + 1
    assert binomial_tail().solve("n", delta=[0.02, 0.9], **point).tolist() == [last + 1, 0]
    assert_just_below(binomial_tail().solve("delta", n=100, **point), tail(100))


@pytest.mark.parametrize(
    ("ask", "reason"),
    [
        (lambda: r.union(coins_as_a_tail(), size=2), "lower bound"),
        (lambda: r.add(c.hoeffding, mine(value="1/n")), "lower bound"),
        (lambda: mine(value="t + 1/t", parameters={"t": POSITIVE}).minimize("t"), "only weaken"),
        (lambda: mine(value="minimum(t + n/t, t, 0, inf)").solve("value", n=3), "only from above"),
        (lambda: mine(value="sqrt(n)").solve("n", value=3), "every n from 10 on"),
        (lambda: mine(value="sqrt(n)").solve("n", value=[3]), "every n from 10 on"),
        (lambda: mine(value="1 + 1/n").solve("n", value=0.5), "every n"),
        (lambda: mine(value="1 + 1/n").solve("n", value=[0.5, 2]), "every n"),
        (lambda: mine(level="1 - n*delta").solve("eps", n=100, delta=0.5), "no floor"),
    ],
)
def test_refusal(ask, reason):
    with pytest.raises(bc.BoundError, match=reason):
        ask()


@pytest.mark.parametrize(
    ("make", "plain", "latex"),
    [
        (lambda: mine(value="1/n"), "Z >= 1/n", r"Z \ge \frac{1}{n}"),
        (lambda: mine(tail="exp(-n*eps)"), "P(Z >= eps) >= exp(-eps*n)", r"\right) \ge \exp"),
        (lambda: mine(level="delta/n"), "with probability more than delta", r"more than $\delta$"),
        (coins_as_a_tail, "for every method, on some law", "for every method, on some law"),
        (coins, "n >= log(", r"n \ge "),
    ],
)
def test_it_never_prints_as_a_guarantee(make, plain, latex, tmp_path):
    for bound in (make(), bc.load(bc.save(make(), tmp_path / "floor.toml"))):
        assert not isinstance(bound, bc.Bound)
        assert plain in repr(bound) and latex in bound.latex()
        assert all("NO GUARANTEE" in text for text in (repr(bound), bound.latex(), bound._repr_html_()))
        assert json.loads(json.dumps(bound.to_dict()))["direction"] == make().direction != "upper"


def test_formula_rate_and_comparison():
    assert float(coins().formula("n", eps=0.01, delta=0.05)) == pytest.approx(4150.998, abs=1e-3)
    assert coins().rate("eps") == parse("eps**-2")
    assert mine("minimax", samples="dim/eps**2").rate("n") == parse("1/sqrt(n)")
    assert mine(value="1/sqrt(n)").compare(mine(value="10/n")).crossover == 101
    upper = bc.define("upper", quantity="the error after {n} draws", value="4/n")
    gap = upper.compare(mine(value="1/n"))
    assert (gap.ratio, gap.tighter) == (4, None) and "guarantees nothing" in repr(gap)


def test_a_large_sweep_agrees_with_the_formula():
    levels = np.linspace(0.001, 0.4, 2000)
    expected = [math.ceil(math.log(0.19) / math.log1p(-4 * eps**2)) for eps in levels]
    assert coins().solve("n", eps=levels, delta=0.05).tolist() == expected


def test_a_floor_for_a_count_is_not_read_between_the_whole_numbers():
    for between in (
        lambda: c.binomial_point_lower.given(successes="n/2"),  # no chance at all for an odd n
        lambda: c.slud.given(successes="j + 1").given(j="n*mean"),
        lambda: c.varshamov_gilbert.solve("value", dim=5, distance="dim/4"),
    ):
        with pytest.raises(bc.BoundError, match="must be a whole number"):
            between()
    words = c.varshamov_gilbert.solve("value", dim=5, distance="ceil(dim/4)")
    assert words == pytest.approx(math.log(32 / 6))
    assert c.fano.given(size="exp(dim/8)").solve("n", dim=100, delta=0.05, divergence=0.01) == 1119


def test_nothing_is_ruled_out_beyond_the_conditions():
    with pytest.raises(bc.NoSolution, match="from 100 to 150"):
        c.slud.solve("n", successes=30, mean=0.2, value=0.006)


def test_a_floor_below_the_smallest_float_is_zero():
    assert c.le_cam.solve("delta", n=[10**5, 10**9], divergence=0.02).tolist() == [0, 0]
    assert c.assouad.solve("value", n=10**7, dim=10, divergence=0.01) == 0


def test_a_floor_below_the_smallest_float_is_zero_and_not_masked():
    floor = bc.define("low", quantity="a gap", direction="lower", tail="exp(-n*eps)/4", requires=["n >= 2"])
    found = floor.solve("delta", n=[1, 2, 10**6], eps=0.5, errors="mask").tolist()
    assert found == [None, pytest.approx(math.exp(-1) / 4), 0]
