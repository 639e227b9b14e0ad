"""Laws and sets that come close to a floor on a quantity."""

from __future__ import annotations

import math

import numpy as np

from boundcalc.checking.scenarios import (
    Atoms,
    Cases,
    Setting,
    Value,
    binomial_log_pmf,
    mean_absolute_sign,
    scenario,
)
from boundcalc.checking.scenarios.classes import expected_largest_normal

_COINS = ("independent", "identically_distributed", "binary", "mean_equals")
_LONGEST_WORD = 16


@scenario("relative_entropy", meets="laws_apart", directions="lower")
def coins_apart(s: Setting) -> Cases:
    from scipy.special import rel_entr

    distance = s["laws_apart"].number("distance")
    s.require(1e-4 <= distance < 1, "the distance is in [1e-4, 1)")
    second = np.linspace(0, 1 - distance, 201)[1:-1]
    entropies = rel_entr(second + distance, second) + rel_entr(1 - second - distance, 1 - second)
    yield "the closest two coins", Value(entropies.min(), 1e-15)


@scenario("error_sum", meets="laws_close", directions="lower")
def best_tests(s: Setting) -> Cases:
    divergence = s["laws_close"].number("divergence")
    s.require(divergence < 700, "the divergence is under 700")
    yield "two normal laws", Value(math.erfc(math.sqrt(divergence) / 2))
    yield "a constant and a coin", Value(math.exp(-divergence))


@scenario("absolute_value", meets="size_moments", directions="lower")
def mostly_small(s: Setting) -> Cases:
    mean, variance = s["size_moments"].exact("mean"), s["size_moments"].exact("variance")
    low = s.level if s.strict else s.level * (10**9 - 1) / 10**9
    s.require(0 <= low < mean and variance > 0, "the level is under the mean")
    chance = (mean - low) ** 2 / (variance + (mean - low) ** 2)
    values = [low, mean + variance / (mean - low)]
    yield "two values, the lower at the level", Atoms(values, [float(1 - chance), float(chance)])


@scenario({"binomial_point": False, "binomial_reach": True}, meets=_COINS, directions="lower", milliseconds=1)
def binomial_chances(s: Setting, is_tail: bool) -> Cases:
    count = s.quantity.integer("successes")
    s.require(count <= s.n <= 10**5, "n is from the count to 100,000")
    chances = np.exp(binomial_log_pmf(s.n, s["mean_equals"].exact("mean")))
    s.require(chances[count] > 1e-290, "the probability is within the range of floats")
    yield "coins", Value(chances[count:].sum() if is_tail else chances[count])


@scenario("expected_largest", meets="independent_normals", directions=("upper", "lower"))
def largest_normal(s: Setting) -> Cases:
    scale = math.sqrt(s["independent_normals"].number("variance"))
    s.require(s.quantity.number("size") < 1e30, "there are under 1e30 variables")
    yield "independent normals", Value(scale * expected_largest_normal(s.quantity.log("size")), 1e-10 * scale)


@scenario("empirical_rademacher", meets=("whole_l2_ball", "long_inputs"), directions="lower")
def aligned_inputs(s: Setting) -> Cases:
    reach = s["whole_l2_ball"].number("weight_norm") * s["long_inputs"].number("input_norm")
    for used in sorted({min(s.n, 2), s.n}):
        length = reach * math.sqrt(s.n / used)
        yield f"{used} equal inputs, any others 0", Value(length * mean_absolute_sign(used) * used / s.n)


@scenario({"log_packing": 2, "log_covering": 1}, meets="whole_ball", directions="lower")
def cubes(s: Setting, span: int) -> Cases:
    """In the sup norm, each axis is packed or covered by itself."""
    ball = s["whole_ball"]
    along = math.ceil(span * ball.exact("radius") / s.quantity.exact("scale"))
    yield "a cube", Value(ball.number("dim") * math.log(along))


@scenario("log_code_size", directions="lower", milliseconds=10)
def codes(s: Setting) -> Cases:
    """The greedy code is linear (Levenshtein 1960), so each word found doubles it."""
    dim, distance = s.quantity.integer("dim"), s.quantity.integer("distance")
    s.require(dim <= _LONGEST_WORD, f"words have at most {_LONGEST_WORD} bits")
    words, doublings = np.arange(2**dim), 0
    too_near = np.bitwise_count(words) < distance
    while not too_near.all():
        too_near |= too_near[words ^ too_near.argmin()]
        doublings += 1
    # Up to distance 2 it is all words, or those of even weight, and no code is larger.
    yield "the greedy code", Value(doublings * math.log(2), from_below=distance > 2)
