"""Binomial tails, kl and their relatives, in floats and in balls, against mpmath and published values."""

import math
from fractions import Fraction

import numpy as np
import pytest
from flint import arb, fmpq, fmpz
from mpmath import mp, mpf
from scipy import stats

from boundcalc.formula.parser import named
from boundcalc.formula.special.binomial import binomial_tail_ball, log_binomial_tail_array
from boundcalc.formula.special.overshoot import log_hinge_bound_and_gain, log_hinge_bound_array
from boundcalc.foundation.exact import exact
from boundcalc.foundation.precision import working_precision
from tests.oracles.tails import ORACLES


def log_uniform(rng, low, high):
    return float(10 ** rng.uniform(low, high))


def rate(rng, depth=8):
    small = log_uniform(rng, -depth, -0.3)
    return 1 - max(small, 1e-4) if rng.random() < 0.3 else small


def binomial(rng):
    n, p = int(log_uniform(rng, 0, 11)), rate(rng)
    return n, p, abs(rng.normal()) * rng.choice([0.5, 3, 15]) * (math.sqrt(n * p * (1 - p)) + 0.3)


def tail_point(rng):
    n, p, gap = binomial(rng)
    return n, round(n * p + gap * rng.choice([-1, 1])), p


def hinge_point(rng):
    n, p, gap = binomial(rng)
    return n, float(gap / n), p


def corrected_point(rng):
    n, p, gap = binomial(rng)
    return n, float(gap / n), p * (1 - p), int(rng.choice([0, 2]))


def inverse_point(rng):
    return rate(rng, rng.choice([2, 30])), log_uniform(rng, rng.choice([-4, -40]), 1.5)


POINTS = {
    "bennett_h": lambda rng: (max(-1.0, log_uniform(rng, -12, 3) * int(rng.choice([-1, 1]))),),
    "bennett_h_inverse": lambda rng: (log_uniform(rng, -20, 20),),
    "kl": lambda rng: ((p := rate(rng)) * (1 - log_uniform(rng, -12, 0)), p)[:: rng.choice([-1, 1])],
    "coin_proxy": lambda rng: (rng.choice([rate(rng, 30), 0.5 + rng.normal() * log_uniform(rng, -17, -1)]),),
    "collision": lambda rng: (n := int(log_uniform(rng, 0, 2.7)), n + int(1e17 ** rng.random() ** 3) // 32),
    "kl_inverse": inverse_point,
    "kl_gap_inverse": inverse_point,
    "normal_tail": lambda rng: (rng.uniform(-5, 35),),
    "normal_quantile": lambda rng: (rate(rng, 300),),
    "normal_shortfall": lambda rng: (rate(rng, 300),),
    "normal_shortfall_inverse": lambda rng: (log_uniform(rng, -0.3, 1.55),),
    "zeta": lambda rng: (1 + log_uniform(rng, -5, 1),),
    "binomial_tail": tail_point,
    "binomial_cdf": tail_point,
    "hinge_bound": hinge_point,
    "squared_hinge_bound": hinge_point,
    "corrected_normal_tail": corrected_point,
}


@pytest.mark.parametrize("name", POINTS)
def test_both_forms_agree_with_mpmath(name):
    function, rng = named(name)[name], np.random.default_rng(5)
    points = [POINTS[name](rng) for _ in range(30)]
    floats = function.array(*np.array(points, dtype=float).T)
    for point, found in zip(points, floats, strict=True):
        with mp.workdps(60), working_precision():
            truth = ORACLES[name](*map(mpf, point))
            ball = arb(function.ball(*(fmpq(*Fraction(x).as_integer_ratio()) for x in point)))
            assert ball.overlaps(arb(mp.nstr(truth, 40)) * arb(1, 1e-30)), point
            assert ball == 0 or ball.rel_accuracy_bits() > 70, point
        # Rounding n p moves a binomial tail by about 1e-16 of the count's distance from it.
        room = 1e-15 * abs(point[1] - point[0] * point[2]) * 4 if "binomial" in name else 0
        assert found == pytest.approx(float(truth), rel=10 * function.accuracy + 1e-13 + room, abs=1e-300), (
            point
        )


@pytest.mark.parametrize("power", [1, 2])
def test_the_stated_gain_covers_a_change_of_either_argument(power):
    rng = np.random.default_rng(1)
    n, eps, p = np.array([hinge_point(rng) for _ in range(1500)]).T
    value, gain = log_hinge_bound_and_gain(n, eps, p, power)
    finite = np.isfinite(value)
    for moved in (
        log_hinge_bound_and_gain(n, eps * (1 + 1e-9), p, power),
        log_hinge_bound_and_gain(n, eps, p * (1 + 1e-9), power),
    ):
        assert (np.abs(moved[0][finite] - value[finite]) <= 1e-9 * gain[finite]).all()


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(
    ("n", "eps", "p"), [(1, 0.3, 0.5), (7, 0.21, 0.1), (40, 0.2, 0.35), (300, 0.02, 0.01)]
)
def test_the_hinge_bound_is_the_least_ratio(n, eps, p, power):
    counts, top = np.arange(n + 1), n * (p + eps)
    hinges = np.append(np.linspace(n * p, top, 2000)[:-1], np.arange(math.ceil(n * p), top - 1e-9))
    ratios = (
        np.maximum(counts - hinges[:, None], 0) ** power
        @ stats.binom.pmf(counts, n, p)
        / (top - hinges) ** power
    )
    assert math.exp(log_hinge_bound_array(n, eps, p, power)) == pytest.approx(min(ratios.min(), 1), rel=1e-6)


def test_the_third_moment_bound_behind_the_normal_correction():
    rng = np.random.default_rng(2)
    values, weights = rng.beta(0.2, 0.2, (50_000, 3)), rng.dirichlet([0.4] * 3, 50_000)
    distances = np.abs(values - (values * weights).sum(axis=1, keepdims=True))
    variance, third = ((weights * distances**order).sum(axis=1) for order in (2, 3))
    assert (third <= variance * (1 - 2 * variance) + 1e-15).all()


@pytest.mark.parametrize("bend", [0, 2])
@pytest.mark.parametrize(("n", "eps"), [(10_471, 0.01), (900, 0.03), (10**6, 0.0004), (4000, 0.004)])
def test_the_normal_correction_covers_every_smaller_variance(n, eps, bend):
    s = np.geomspace(1e-4, 0.5, 5000)
    normal = stats.norm.sf(eps * math.sqrt(n) / s) + 0.3328 * (1 / s - bend * s + 0.429) / math.sqrt(n)
    each = np.minimum(normal, np.exp(-n * eps**2 / (2 * s * s + 2 * eps / 3)))
    bound = named("corrected_normal_tail")["corrected_normal_tail"].array(n, eps, s * s, bend)
    assert (bound >= np.maximum.accumulate(each) * (1 - 1e-12)).all()
    assert (np.diff(bound) >= -1e-12).all()


@pytest.mark.parametrize(
    ("half", "tail"),
    [
        (10**7, 0.500089206204692561),
        (10**8, 0.500028209479142126),
        (10**9, 0.500008920620579649),
        (10**10, 0.500002820947917704),
    ],
)
def test_the_centre_of_a_huge_binomial(half, tail):
    with working_precision():
        assert float(binomial_tail_ball(2 * half, half, fmpq(1, 2))) == pytest.approx(tail, rel=1e-15)
    assert math.exp(log_binomial_tail_array(2 * half, half, 0.5)) == pytest.approx(tail, rel=1e-13)


def test_tails_far_below_the_least_float():
    assert log_binomial_tail_array(5000, 4000, 0.5) == pytest.approx(-967.69765681081189, rel=1e-14)
    assert np.argmax(log_binomial_tail_array(1000, np.arange(1, 1001), 0.1) <= math.log(1e-18)) == 192


@pytest.mark.parametrize(
    ("q", "c", "p"),
    [
        (0, math.log(20) / 100, 0.029513049607039935),
        (0.5, 20, 1.0),
        (0.1, 1e-14, 0.10000004242641220),
        (1, 0.1, 1),
        (0.1, 0.2, 0.37839154884789413),
        (0.5, 0.4, 0.87103606155021455),
        (0.9, 0.9, 0.99999521864558712),
        (0.1, 0.05, 0.22007860110692463),
        (0.02, 0.001, 0.026913172923289075),
        (0.4, 0.5, 0.84113200931117872),
        (0.3, 0, 0.3),
    ],
)
def test_the_upper_inverse_of_kl(q, c, p):
    function = named("kl_inverse")["kl_inverse"]
    with working_precision():
        assert float(function.ball(exact(q), exact(c))) == pytest.approx(p, rel=1e-15)
    assert function.array(q, c) == pytest.approx(p, rel=1e-13)


@pytest.mark.parametrize(
    ("q", "p", "value"),
    [(0.1, 0.9, 1.7577796618689755), (0.4, 0.5, 0.020135513550688873), (0.33, 0.42, 0.017063759176273241)],
)
def test_published_values_of_kl(q, p, value):
    assert named("kl")["kl"].array(q, p) == pytest.approx(value, rel=1e-13)


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("binomial_tail", (10, 3, 17)),
        ("binomial_cdf", (-2, 3, 0.5)),
        ("hinge_bound", (10, 0.1, 2)),
        ("kl_inverse", (0.1, -1)),
        ("kl_gap_inverse", (2, 1)),
        ("bennett_h_inverse", (-1,)),
        ("corrected_normal_tail", (10, 0.1, 0.3, 2)),
        ("normal_quantile", (2,)),
        ("zeta", (0.5,)),
    ],
)
def test_outside_the_domain_there_is_no_number(name, point):
    function = named(name)[name]
    with working_precision():
        assert function.ball(*map(exact, point)).is_nan()
    assert np.isnan(function.array(*point))


@pytest.mark.parametrize("bits", [53, 96, 400])
def test_the_quadrature_encloses_the_exact_sum(bits):
    n, p = 40_000, fmpq(1, 2)
    for k in (20_001, 20_200, 22_000):
        ways, total = fmpz.bin_uiui(n, k), fmpz(0)
        for count in range(k, min(k + 5000, n)):  # the rest is under 1e-500 of the sum
            total, ways = total + ways, ways * (n - count) // (count + 1)
        with working_precision(bits):
            ball = binomial_tail_ball(n, k, p)
        with working_precision(2000):
            assert ball.contains(arb(total) / arb(2) ** n) and ball.rel_accuracy_bits() >= bits - 4


@pytest.mark.parametrize("power", [1, 2])
def test_a_level_far_under_one_count_does_not_cancel(power):
    # A single success is all that matters, and h stays at the mean: the bound is n p/(n eps)^power.
    value = log_hinge_bound_and_gain(26, 3e-10, 1e-28, power)[0]
    assert value == pytest.approx(math.log(26e-28 / (26 * 3e-10) ** power), abs=1e-12)


def test_a_hinge_just_past_a_change_of_its_best_count():
    # For 15 fair coins, h = 7.5 and h = 8 tie at this eps, and beyond it h = 8 is better.
    eps = 0.104736328125 * (1 + 3e-8)
    above = sum(math.comb(15, k) * (k - 8) for k in range(9, 16)) / 2**15
    expected = math.log(above / (15 * eps - 0.5))
    assert log_hinge_bound_array(15, eps, 0.5, 1) == pytest.approx(expected, rel=1e-12)
