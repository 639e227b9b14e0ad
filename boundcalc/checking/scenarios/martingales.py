"""Random walks, watched at every step."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from boundcalc.checking.laws.base import log_of
from boundcalc.checking.laws.lattice import MAX_COUNT
from boundcalc.checking.scenarios import (
    Atoms,
    Binomial,
    Case,
    Cases,
    Setting,
    Tail,
    binomial_mean,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.nesting import on_side
from boundcalc.checking.scenarios.sums import HALF, INDEPENDENCE, two_point_sum
from boundcalc.foundation.matrices import Floats

_STEPS = 2000
_INCREMENTS = ("increments_at_most", "absolute_increments_at_most")


@scenario("martingale_maximum", meets=("predictable_range",))
def reflected_walk(s: Setting) -> Cases:
    """By reflection, a simple walk reaches m with probability P(S >= m) + P(S > m)."""
    n, step, side = s.n, s["predictable_range"].exact("width") / 2, s.side
    walk, strict = Binomial(n, HALF, 2, -n), s.strict

    def log_failure(level: Fraction) -> float:
        height = Fraction(math.floor(level / step) + 1 if strict else math.ceil(level / step))
        one = float(np.logaddexp(walk.log_tail(height, False, 1), walk.log_tail(height, True, 1)))
        if side != "two":
            return one
        # Reaching both ends needs a rise of three heights after reflecting, which bounds the overlap.
        both = float(np.logaddexp(walk.log_tail(3 * height, False, 1), walk.log_tail(3 * height, True, 1)))
        return max(one, one + math.log(2) + math.log1p(-math.exp(both - one))) if one > both else one

    yield Case("a simple random walk", Tail(log_failure), from_below=side == "two")
    for p in (Fraction(1, 20), Fraction(3, 10), Fraction(7, 10), Fraction(19, 20)) if s.searching else ():
        yield f"the last value of a walk that rises with chance {p}", binomial_mean(n, p, 2 * n * step)


def _log_crossing(ups: Floats, downs: Floats, p: float) -> float:
    """ln P(the count of successes is ever >= ups[j] or <= downs[j] after j + 1 trials), by recursion."""
    alive, crossed = np.zeros(len(ups) + 1), 0.0
    alive[0], low, high = 1.0, 0, 0
    for up, down in zip(ups.tolist(), downs.tolist(), strict=True):
        moved = p * alive[low : high + 1]
        alive[low : high + 1] -= moved
        alive[low + 1 : high + 2] += moved
        high += 1
        while high >= max(up, low):
            crossed, alive[high], high = crossed + alive[high], 0.0, high - 1
        while low <= min(down, high):
            crossed, alive[low], low = crossed + alive[low], 0.0, low + 1
        if low > high:
            break
    return log_of(crossed) if crossed > 1e-290 else -math.inf


def _watched(p: float, gap: float, boundary: Callable[[Fraction], Floats], side: str) -> Tail:
    """A walk with centred steps, `gap` apart, the higher of probability p, against a boundary on its sum."""

    def log_failure(level: Fraction) -> float:
        counts = boundary(level) * (1 + 1e-11) / gap  # a float on the boundary must not count as over it
        drift, never = p * np.arange(1, len(counts) + 1), np.full(len(counts), math.inf)
        return _log_crossing(drift + counts, drift - (counts if side == "two" else never), p)

    return Tail(log_failure)


@scenario("line_crossing", meets=("predictable_range",), milliseconds=5)
def walk_against_a_line(s: Setting) -> Cases:
    n, width = s.n, s["predictable_range"].exact("width")
    yield Case("a simple random walk, at step n alone", binomial_mean(n, HALF, width), from_below=True)
    s.require(n <= _STEPS, "")
    middles = (n + np.arange(1, _STEPS + 1)) / 2
    walk = _watched(0.5, float(width), lambda level: float(level) * middles, s.side)
    yield Case("a simple random walk", walk, note=f"Only the first {_STEPS:,} steps are watched.")


@scenario("martingale_maximum_within_variance", meets=_INCREMENTS, milliseconds=5)
def rare_increments(s: Setting) -> Cases:
    variance = s.quantity.number("variance")
    jump = min(s.least(name, "max_deviation") for name in _INCREMENTS)
    s.require(0 < variance < 1e9 * jump * jump < math.inf, "the variance is reached within 1e9 jumps")
    fewest = math.ceil(variance / jump**2)
    # The maximum is at least the last value, which needs no walk.
    steps = fewest if s.side == "two" else 100 * fewest
    high = rational(math.sqrt(variance / steps) if s.side == "two" else jump)
    last = two_point_sum(steps, high, rational(variance) / steps, -1 if s.side == "lower" else 1)
    yield f"the last value of a walk of {steps} steps", last
    s.require(fewest <= _STEPS, "the variance is reached within 2000 steps")
    steps = min(_STEPS, 100 * fewest)
    back = variance / steps / jump
    law = _watched(back / (jump + back), jump + back, lambda level: np.full(steps, float(level)), s.side)
    yield f"{steps} centred increments with a rare jump", law


@scenario("supermartingale_peak", meets=("nonnegative_supermartingale",))
def all_in(s: Setting) -> Cases:
    prize = max(s.just_failing, Fraction(1))
    yield (
        "one fair bet of everything, at the odds of the level",
        Atoms([0, prize], [1 - 1 / prize, 1 / prize]),
    )


class _Watched(NamedTuple):
    """What a quantity makes of a walk."""

    #: Whether it is the sum, and not the mean.
    is_sum: bool = False
    #: Whether it speaks of every n by its own definition.
    is_running: bool = False
    #: The side that is built into it, if one is.
    side: str = ""


_WATCHED = {
    "running_mean_mixture": _Watched(is_running=True, side="two"),
    "running_mean_stitched": _Watched(is_running=True),
    "mean_deviation": _Watched(),
    "sum_deviation": _Watched(is_sum=True),
}
_SUB_GAUSSIAN = ("sub_gaussian_increments", "sub_gaussian")
# Steps so far apart that the walk has all but forgotten its value at one by the next.
_SPACING = 64
_DISTANT_STEPS = np.array([float(_SPACING**k) for k in range(160)])


@scenario(_WATCHED, meets=(*INDEPENDENCE, *_SUB_GAUSSIAN, "bounded", "variance_at_most"), milliseconds=8)
def endless_walks(s: Setting, watched: _Watched) -> Cases:
    """Walks against the boundary that the claim itself draws, step by step."""
    s.require(watched.is_running or s.covers("n"), "")
    side = watched.side or s.side
    proxies = (s.least(name, "variance_proxy") for name in _SUB_GAUSSIAN)
    size = min(
        math.sqrt(min(s.least("variance_at_most", "variance"), *proxies)), s.least("bounded", "width") / 2
    )
    s.require(0 < size < math.inf and s.level > 0, "the steps have a size, and the level is positive")

    def heights(steps: Floats) -> Floats:
        """The boundary on the sum, for a level of 1."""
        with np.errstate(over="ignore"):
            return s.relative_levels("n", steps) * (1 if watched.is_sum else steps)

    if s.covers("n"):
        early = heights(np.arange(1, _STEPS + 1, dtype=float))
        walk = _watched(0.5, 2 * size, lambda level: early * float(level), side)
        yield Case("a simple random walk", walk, note=f"Only the first {_STEPS:,} steps are watched.")
    if watched.is_running and s.n <= MAX_COUNT:
        yield "a simple random walk, at step n alone", on_side(s, binomial_mean(s.n, 0.5, 2 * size), side)
    s.require(s.covers("n") and "bounded" not in s, "")
    scores = heights(_DISTANT_STEPS) / (size * np.sqrt(_DISTANT_STEPS))
    note = f"Only steps at powers of {_SPACING} are watched."
    yield Case(
        "a normal random walk", Tail(partial(_log_distant_crossing, scores, side)), note=note, from_below=True
    )


def _log_distant_crossing(scores: Floats, side: str, level: Fraction) -> float:
    """Whatever came before, the walk ends outside +-b at least as often as its latest stretch alone does.

    That is Anderson's inequality. By symmetry, one side has at least half of the whole probability.
    """
    from scipy.special import log_ndtr

    log_each = math.log(2) + log_ndtr(-np.maximum(scores * float(level), 1e-9) / math.sqrt(1 - 1 / _SPACING))
    log_earlier_inside = np.r_[0, np.cumsum(np.log1p(-np.exp(log_each[:-1])))]
    return float(np.logaddexp.reduce(log_each + log_earlier_inside)) - (0 if side == "two" else math.log(2))
