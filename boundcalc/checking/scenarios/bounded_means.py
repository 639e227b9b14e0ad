"""Extremal laws for means whose expectation, variance or population is known."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from boundcalc.checking.scenarios import (
    BOTH_WAYS,
    AtMost,
    Binomial,
    Cases,
    Event,
    Gamma,
    Hypergeometric,
    Normal,
    Setting,
    Tail,
    binomial_mean,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.sums import HALF, INDEPENDENCE, coin_name, rare_signs, two_point_sum

_UNIT = (*INDEPENDENCE, "unit_interval", "mean_equals")
_REACHES = ("deviation_at_most", "absolute_deviation_at_most")
_SHARES = tuple(map(Fraction, ("0.02", "0.2", "0.45", "0.8")))


@scenario("mean_deviation", meets=(*_UNIT, "binary"), directions=BOTH_WAYS)
def coins_of_known_bias(s: Setting) -> Cases:
    p = s["mean_equals"].exact("mean")
    yield coin_name(p), binomial_mean(s.n, p)


@scenario("mean_deviation", meets=_UNIT)
def two_values_inside_the_interval(s: Setting) -> Cases:
    """Moving a value in from the end puts the level on an atom. That can beat the binomial tail."""
    n, mean, level = s.n, s["mean_equals"].exact("mean"), s.just_failing
    for sign, reach, back in ((1, 1 - mean, mean), (-1, mean, 1 - mean)):
        if s.side == ("lower" if sign > 0 else "upper") or level > reach:
            continue
        # k values at distance `reach` and the rest at `near` on the other side have their mean on the level.
        k = math.floor(n * (level + back))
        if k < n and 0 < (near := (k * reach - n * level) / (n - k)) <= back:
            law = binomial_mean(n, near / (near + reach), sign * (near + reach))
            yield "two values that put an atom on the level", law


@scenario("mean_deviation", meets=(*INDEPENDENCE, "variance_at_most", *_REACHES), directions=BOTH_WAYS)
def widest_jump(s: Setting) -> Cases:
    """One value as far out as is allowed, and one that gives the variance: the worst case of Bennett's."""
    reaches = [term.exact("max_deviation") for name in _REACHES for term in s.each(name)]
    s.require(reaches, "a limit on the distance from the mean")
    reach = min(reaches)
    variance = s["variance_at_most"].exact("variance")
    if s.side == "two" or "absolute_deviation_at_most" in s:
        variance = min(variance, reach**2)
    for share in (Fraction(1), *(_SHARES if s.searching else ())):
        weight = Fraction(-1 if s.side == "lower" else 1, s.n)
        less = "" if share == 1 else f", with {share} of the variance"
        yield (
            f"two values, one as far out as allowed{less}",
            two_point_sum(s.n, reach, share * variance, weight),
        )
    mass = float(variance / reach**2)
    if s.searching and s.n <= 2000 and 1e-300 < mass <= 1:
        yield "rare values on both sides", rare_signs(s.n, mass, reach / s.n)


@scenario("mean_deviation", meets=("without_replacement", "bounded"), directions=BOTH_WAYS)
def marked_items(s: Setting) -> Cases:
    size, width = s["without_replacement"].integer("population"), s["bounded"].exact("width")
    for share in (HALF, *(_SHARES if s.searching else ())):
        marked = math.floor(share * size)
        law = Hypergeometric(size, marked, s.n, width / s.n, -width * Fraction(marked, size))
        yield f"{marked} of {size} items at the top of the range", law


@scenario("mean_deviation", meets=(*INDEPENDENCE, "sub_exponential"), directions=BOTH_WAYS)
def squared_normals(s: Setting) -> Cases:
    """c Z^2 is sub-exponential with variance proxy 4 c^2 and scale 4 c."""
    proxy, scale = (s["sub_exponential"].number(name) for name in ("variance_proxy", "tail_scale"))
    factor = rational(min(math.sqrt(proxy) / 2, scale / 4)) * (-1 if s.side == "lower" else 1)
    yield "squared normal variables", Gamma(s.n / 2, 2 * factor / s.n, -factor)
    yield "normal variables", Normal(math.sqrt(proxy / s.n))


@scenario(
    "relative_mean_deviation",
    meets=(*INDEPENDENCE, "unit_interval", "binary", "mean_at_least"),
    directions=BOTH_WAYS,
)
def rarest_coins(s: Setting) -> Cases:
    p = s["mean_at_least"].exact("mean")
    s.require(p > 0, "a positive mean")
    yield coin_name(p), binomial_mean(s.n, p, 1 / p)


@scenario("share_above_order_statistic", meets=INDEPENDENCE, directions=BOTH_WAYS)
def uniform_order_statistic(s: Setting) -> Cases:
    """The share above it passes a level just when fewer than `rank` values fall in that top share."""
    n, rank = s.n, s.quantity.integer("rank")

    def log_failure(level: Fraction) -> float:
        return Binomial(n, level, -1).log_tail(Fraction(1 - rank), False, 1) if level < 1 else -math.inf

    yield "uniform values", Tail(log_failure)


def _failure(law: Binomial | Hypergeometric, eps: Fraction) -> float:
    return math.exp(law.log_probability(Event(eps, "two")))


@scenario("worst_binomial_rate", meets=(*INDEPENDENCE, "binary"), milliseconds=30)
def rates_between_the_corners(s: Setting) -> Cases:
    n, eps = s.n, s.quantity.exact("eps")
    s.require(n <= 200, "n is at most 200")
    low, high = sorted(Fraction(int(k), 1000) for k in s.rng.choice(1001, 2, replace=False))
    corners = {low, high, *(Fraction(k, n) + sign * eps for k in range(n + 1) for sign in (1, -1))}
    greatest = max(_failure(binomial_mean(n, p), eps) for p in corners if low <= p <= high)
    others = [
        _failure(binomial_mean(n, rational(p)), eps) for p in s.rng.uniform(float(low), float(high), 60)
    ]
    yield f"rates from {float(low)} to {float(high)}", AtMost(np.array(others), greatest)


@scenario("worst_marked_count", meets=("without_replacement", "binary"), milliseconds=15)
def with_and_without_replacement(s: Setting) -> Cases:
    n, eps, size = s.n, s.quantity.exact("eps"), s["without_replacement"].integer("population")
    s.require(n * eps >= 1 and size <= 10**6, "n eps is at least 1, and the population at most 1e6")
    shares = [Fraction(int(marked), size) for marked in s.rng.integers(0, size + 1, 30)]
    without = [_failure(Hypergeometric(size, int(p * size), n, Fraction(1, n), -p), eps) for p in shares]
    with_ = [_failure(binomial_mean(n, p), eps) for p in shares]
    yield "30 numbers of successes", AtMost(np.array(without), np.array(with_))
