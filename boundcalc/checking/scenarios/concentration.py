"""Extremal laws for one variable, for sums and means, and for functions of independent variables."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np
from flint import arb

from boundcalc.checking.laws.base import log_complement, log_of
from boundcalc.checking.laws.lattice import coin_proxy
from boundcalc.checking.scenarios import (
    BOTH_WAYS,
    Atoms,
    Binomial,
    Cases,
    Normal,
    Setting,
    Tail,
    Value,
    binomial_mean,
    rational,
    scenario,
    sign_vectors,
)
from boundcalc.checking.scenarios.nesting import barely_failing
from boundcalc.checking.scenarios.sums import (
    DEVIATIONS,
    HALF,
    INDEPENDENCE,
    Summed,
    coin_name,
    drift_beside_one_jump,
    rare_signs,
)
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.search import least_between

_SCALES = ("bounded", "common_interval", "variance_at_most", "sub_gaussian")
_BIASES = tuple(map(Fraction, ("0.001", "0.05", "0.3", "0.45", "0.55", "0.7", "0.95", "0.999")))


def _widest_coin(s: Setting, p: float) -> float:
    """The largest gap between the two values of a coin of bias p that the hypotheses allow."""
    width = min(
        s.least("bounded", "width"),
        s.least("common_interval", "width"),
        math.sqrt(s.least("variance_at_most", "variance") / (p * (1 - p))),
        math.sqrt(s.least("sub_gaussian", "variance_proxy") / coin_proxy(p)),
        # Both values of a fair coin lie half a width out, where the tail bound must still be 1.
        math.sqrt(s.least("gaussian_tails", "variance_proxy") * 2 * math.log(2)) / max(p, 1 - p),
    )
    s.require(width < math.inf, "a hypothesis limits the variables' size")
    return width


def _normal_variance(s: Setting) -> float:
    s.require("bounded" not in s, "the variables may be unbounded")
    proxies = (s.least(name, "variance_proxy") for name in ("sub_gaussian", "gaussian_tails"))
    return min(s.least("variance_at_most", "variance"), *proxies)


@scenario(DEVIATIONS, meets=(*INDEPENDENCE, *_SCALES), directions=BOTH_WAYS)
def coins(s: Setting, summed: Summed) -> Cases:
    n, weight = summed(s)
    for p in (HALF, *(_BIASES if s.searching else ())):
        yield coin_name(p), binomial_mean(n, p, rational(_widest_coin(s, float(p))) * weight * n)


@scenario(DEVIATIONS, meets=(*INDEPENDENCE, "variance_at_most", "sub_gaussian"), directions=BOTH_WAYS)
def normal_variables(s: Setting, summed: Summed) -> Cases:
    n, weight = summed(s)
    yield "normal variables", Normal(math.sqrt(_normal_variance(s)) * math.sqrt(n * weight**2))


@scenario(DEVIATIONS, meets=(*INDEPENDENCE, "variance_at_most", "bounded"))
def rare_jumps(s: Setting, summed: Summed) -> Cases:
    """One rare value carries the sum to the level. At n = 1 these attain Cantelli and Chebyshev."""
    n, weight = summed(s)
    variance, width = s["variance_at_most"].exact("variance"), s.least("bounded", "width")
    reach = s.just_failing / weight
    s.require(1e-150 < reach < 1e150 and variance > 0, "a positive level and variance")
    drift = drift_beside_one_jump(n, reach, variance)
    gap, sign = reach + n * drift, -1 if s.side == "lower" else 1
    if gap <= width:
        yield "a two-point law with one rare value", binomial_mean(n, drift / gap, sign * gap * weight * n)
    mass = float(min(variance / reach**2, Fraction(1)))
    if 2 * reach <= width and n <= 2000 and mass > 1e-300:
        yield "a three-point law with rare values on both sides", rare_signs(n, mass, reach * weight)


@scenario(DEVIATIONS, meets=("pairwise_independent", "identically_distributed", *_SCALES))
def pairwise_independent_signs(s: Setting, summed: Summed) -> Cases:
    """Shuffled signs that sum to +-m with probability n / m^2, and else to 0, are pairwise independent."""
    n, weight = summed(s)
    unit = rational(_widest_coin(s, 0.5)) / 2 * weight
    s.require(unit > 0, "a positive variance")
    m = 2 * math.ceil(s.just_failing / unit / 2)
    s.require(n % 2 == 0 and 0 < m <= n <= m * m, "n is even, and the level is within reach")
    mass = Fraction(n, 2 * m * m)
    yield (
        "signs that are only pairwise independent",
        Atoms([-m * unit, 0, m * unit], [mass, 1 - 2 * mass, mass]),
    )


@scenario("absolute_value", meets=("moment_bound", "transformed_mean"))
def all_or_nothing(s: Setting) -> Cases:
    """All the mass that the hypotheses allow, placed at the level."""
    size, log_mass = s.just_failing, 0.0
    s.require(0 < size < 1e300, "a positive level")
    for term in s.each("moment_bound"):
        log_mass = min(log_mass, term.log("moment") - term.number("order") * log_of(size))
    for term in s.each("transformed_mean"):
        transform, mean = term.function("phi", "magnitude"), term.number("mean")
        floor, top = transform(0.0), transform(float(size))
        s.require(floor <= mean and top < math.inf, "some law has so small a mean")
        if top > mean:
            log_mass = min(log_mass, log_of(mean - floor) - math.log(top - floor))
    yield "a variable that is 0 or at the level", barely_failing(s, log_mass)


@scenario("log_mgf", meets=(*_SCALES, "gaussian_tails"))
def coin_log_mgf(s: Setting) -> Cases:
    tilt = s.quantity.number("tilt")
    for p in (HALF, *(_BIASES if s.searching else ())):
        with working_precision(256):
            bias, x = arb(float(p)), arb(tilt) * _widest_coin(s, float(p))
            value = (bias * x.expm1()).log1p() - bias * x
        yield coin_name(p), Value(float(value), error=float(value.rad()))


@scenario("log_mgf", meets=("variance_at_most", "sub_gaussian", "gaussian_tails"))
def normal_log_mgf(s: Setting) -> Cases:
    from scipy.special import log_ndtr

    variance, tilt = _normal_variance(s), s.quantity.number("tilt")
    s.require(variance < math.inf and abs(tilt) < 1e100, "a hypothesis limits the variable's size")
    yield "a normal variable", Value(tilt**2 * variance / 2)
    if len(s.hypotheses) == len(s.each("gaussian_tails")):
        # The symmetric law whose tail is min(1, 2 exp(-t^2 / 2)) has the largest cosh of all that qualify.
        x, edge = abs(tilt) * math.sqrt(variance), math.sqrt(2 * math.log(2))
        s.require(x > 1e-3, "a tilt large enough to escape cancellation")
        near, far = float(log_ndtr(x - edge)), float(log_ndtr(-x - edge))
        beyond = math.log(x * math.sqrt(2 * math.pi)) + x * x / 2 + near + log_complement(far - near)
        log_cosh = np.logaddexp(x * edge, -x * edge) - math.log(2)
        yield "the heaviest tails allowed", Value(float(np.logaddexp(log_cosh, beyond)), error=1e-14)


def _largest_scale(s: Setting, difference: float, drop: float, rise: float) -> float:
    """The factor by which a function with these differences may be multiplied."""
    scale = min(
        s.least("bounded_differences", "difference") / difference,
        math.sqrt(s.least("one_sided_differences", "drop") / drop),
        math.sqrt(s.least("one_sided_differences", "rise") / rise),
    )
    s.require(scale < math.inf, "a hypothesis limits the function's differences")
    return scale


def _input_counts(s: Setting) -> list[int]:
    if "n" in s.quantity:
        return [s.n]
    s.require("bounded_differences" not in s, "the quantity states n, the number of inputs")
    return [1, 25, 10_000]


_DIFFERENCES = ("independent", "identically_distributed", "bounded_differences", "one_sided_differences")


@scenario("function_deviation", meets=_DIFFERENCES)
def sum_of_coins(s: Setting) -> Cases:
    for n in _input_counts(s):
        step = rational(_largest_scale(s, 1, n, n))
        for p in (HALF, *(_BIASES[2:-2] if s.searching else ())):
            yield f"the sum of {n} {coin_name(p)}", Binomial(n, p, step, -n * p * step)


@scenario("function_deviation", meets=_DIFFERENCES, milliseconds=1)
def maximum_of_affine_maps(s: Setting) -> Cases:
    n = min(max(_input_counts(s)), 5)
    values = (sign_vectors(n) @ s.rng.normal(size=(n, 4)) + s.rng.normal(size=4)).max(axis=1)
    changes = values[:, None] - values[np.arange(2**n)[:, None] ^ (1 << np.arange(n))]
    drop, rise = (np.square(np.maximum(sign * changes, 0)).sum(axis=1).max() for sign in (1, -1))
    values = (values - values.mean()) * _largest_scale(s, np.abs(changes).max(), drop, rise)
    yield f"a maximum of affine maps of {n} bits, enumerated", Atoms(values, np.full(2**n, 0.5**n))


@scenario("function_deviation", meets=(*INDEPENDENCE, "gaussian_inputs", "lipschitz_function"))
def one_normal_coordinate(s: Setting) -> Cases:
    """By isoperimetry the worst function is min(x, c), or its mirror image, with its top on the level."""
    from scipy.special import log_ndtr

    slope, signs = s["lipschitz_function"].number("lipschitz"), s.event.signs
    yield "a multiple of one normal coordinate", Normal(slope)

    def excess(c: float) -> float:
        """E max(x - c, 0), by which capping x at c lowers its mean. The top then lies excess(-c) above it."""
        return math.exp(-c * c / 2) / math.sqrt(2 * math.pi) - c * math.erfc(c / math.sqrt(2)) / 2

    top = float(s.level) / slope * (1 + 1e-9)
    s.require(1e-6 < top < 30, "")
    cap = least_between(lambda c: excess(-c / 2**32) >= top, -6 << 32, 31 << 32) / 2**32

    def log_failure(level: Fraction) -> float:
        at = float(level) / slope
        above = log_ndtr(excess(cap) - at) if at - excess(cap) < cap else -math.inf
        return float(np.logaddexp(above, log_ndtr(-at - excess(cap)) if len(signs) == 2 else -math.inf))

    yield "one normal coordinate, capped just past the level", Tail(log_failure)


@scenario(tuple(DEVIATIONS), meets=(*INDEPENDENCE, *_SCALES), directions="lower")
def constants(s: Setting) -> Cases:
    """Limits from above alone do not make a variable vary."""
    yield "constants", Atoms([0], [1])
