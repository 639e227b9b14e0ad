"""Variables that the rules build by sums and scalings, made of fair coins, normal or gamma variables."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from boundcalc.checking.scenarios import (
    Cases,
    Gamma,
    Inapplicable,
    Normal,
    Setting,
    Simulated,
    Value,
    binomial_mean,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.classes import expected_largest_mean
from boundcalc.checking.scenarios.sums import DEVIATIONS, INDEPENDENCE, Summed
from boundcalc.checking.setting import Arguments
from boundcalc.foundation.matrices import Floats

#: For each hypothesis: its argument, and the power and factor that give the size of the largest fair sign.
_SIGNS = {
    "bounded": ("width", 1, 0.5),
    "common_interval": ("width", 1, 0.5),
    "deviation_at_most": ("max_deviation", 1, 1),
    "absolute_deviation_at_most": ("max_deviation", 1, 1),
    "variance_at_most": ("variance", 0.5, 1),
    "sub_gaussian": ("variance_proxy", 0.5, 1),
    "sub_gamma": ("variance_proxy", 0.5, 1),
    "sub_exponential": ("variance_proxy", 0.5, 1),
    "gaussian_tails": ("variance_proxy", 0.5, 1),
}
#: Independent groups of fair signs: how many, and their size.
Coins = list[tuple[int, float]]
#: A variable as coins; and as a normal variable, by its deviation, or NaN if it must be bounded.
World = tuple[Coins, float]


def largest_sign(hypotheses: Sequence[Arguments]) -> float:
    """The size of a fair sign that meets hypotheses on one variable."""
    limits = [term for term in hypotheses if term.name not in INDEPENDENCE]
    if not limits or any(term.name not in _SIGNS for term in limits):
        raise Inapplicable("a fair coin is known to meet the hypotheses on each variable")
    return min(
        term.number(argument) ** power * factor
        for term in limits
        for argument, power, factor in [_SIGNS[term.name]]
    )


def _world(hypotheses: Sequence[Arguments]) -> World:
    if len(hypotheses) == 1 and (build := _BUILT.get(hypotheses[0].name)):
        return build(hypotheses[0])
    size = largest_sign(hypotheses)
    is_bounded = any(_SIGNS[term.name][1] == 1 for term in hypotheses if term.name in _SIGNS)
    return [(1, size)], math.nan if is_bounded else size


def _copied(world: World, copies: int, weight: float) -> World:
    coins, deviation = world
    return [(count * copies, size * weight) for count, size in coins], deviation * weight * math.sqrt(copies)


def _moving_together(term: Arguments) -> World:
    (first, a), (second, b) = (_world(part.parts) for part in term.parts)
    if [count for count, _ in first] == [count for count, _ in second]:
        return [(count, x + y) for (count, x), (_, y) in zip(first, second, strict=True)], a + b
    return first + second, a + b


def _moving_apart(term: Arguments) -> World:
    (first, a), (second, b) = (_world(part.parts) for part in term.parts)
    return first + second, math.hypot(a, b)


#: For each hypothesis that a rule builds from others: its world.
_BUILT: dict[str, Callable[[Arguments], World]] = {
    "variable_sum": _moving_together,
    "independent_pair": _moving_apart,
    "independent_sum": lambda term: _copied(_world(term.parts), term.integer("n"), 1),
    "independent_mean": lambda term: _copied(_world(term.parts), term.integer("n"), 1 / term.integer("n")),
    "scaled_variable": lambda term: _copied(_world(term.parts), 1, abs(term.number("factor"))),
}


def _needs_building(s: Setting) -> None:
    names = (*_BUILT, "sub_gamma", "gaussian_tails")
    s.require(any(name in s for name in names), "the variable is built from others")


@scenario(DEVIATIONS, meets=(*_SIGNS, *_BUILT, *INDEPENDENCE))
def built_deviation(s: Setting, summed: Summed) -> Cases:
    _needs_building(s)
    copies, weight = summed(s)
    coins, deviation = _copied(_world(s.hypotheses), copies, float(weight))
    if deviation > 0:
        yield "normal variables", Normal(deviation)
    s.require(all(0 < count < 10**15 and size > 0 for count, size in coins), "there are under 1e15 terms")

    def draw(rng: np.random.Generator, count: int) -> Floats:
        return np.sum([size * (2.0 * rng.binomial(n, 0.5, count) - n) for n, size in coins], axis=0)

    n, size = coins[0]
    law = binomial_mean(n, rational(0.5), 2 * n * rational(size)) if len(coins) == 1 else None
    yield "fair coins", law or Simulated(draw, 10 * len(coins))


@scenario("log_mgf", meets=(*_SIGNS, *_BUILT))
def built_log_mgf(s: Setting) -> Cases:
    _needs_building(s)
    (coins, deviation), tilt = _world(s.hypotheses), s.quantity.number("tilt")
    s.require(
        all(1e-100 < tilt * size < 1e100 for _, size in coins), "the tilt is within the range of floats"
    )
    if deviation > 0:
        yield "normal variables", Value((tilt * deviation) ** 2 / 2)
    yield "fair coins", Value(sum(count * _log_cosh(tilt * size) for count, size in coins))


def _log_cosh(x: float) -> float:
    return x - math.log(2) if x > 20 else math.log1p(2 * math.sinh(x / 2) ** 2)


@scenario(DEVIATIONS, meets=("sub_gamma", *INDEPENDENCE))
def gamma_variables(s: Setting, summed: Summed) -> Cases:
    (copies, weight), term = summed(s), s["sub_gamma"]
    shape = copies * term.number("variance_proxy") / term.number("tail_scale") ** 2
    scale = term.number("tail_scale") * float(weight) * (-1 if s.side == "lower" else 1)
    s.require(1e-6 < shape < 1e8, "the shape is moderate")
    yield "gamma variables", Gamma(shape, scale, -shape * scale)


@scenario("expected_largest", meets=("each_member",), milliseconds=2)
def independent_maximum(s: Setting) -> Cases:
    from scipy.special import log_ndtr

    coins, deviation = _world(s["each_member"].parts)
    s.require(1 <= (count := s.quantity.integer("size")) < 1e250, "there are under 1e250 members")
    if deviation > 0:
        # The distribution function rises, so its value at each step's right end overstates its integral.
        points = np.linspace(-10, 40, 20_001)
        below = np.exp(float(count) * log_ndtr(points[1:])).sum() * (points[1] - points[0])
        yield (
            "independent normal variables",
            Value(deviation * (40 - below), 1e-9 * deviation, from_below=True),
        )
    n, size = max(coins, key=lambda group: group[0] * group[1] ** 2)
    s.require(n <= 20_000, "there are at most 20,000 terms")
    largest = n * size * expected_largest_mean(n, math.log(count), absolute=False)
    yield "independent sums of fair coins", Value(largest, 1e-9 * n * size, from_below=len(coins) > 1)
