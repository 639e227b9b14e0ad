"""The Clopper-Pearson limits, by Newton's method on the binomial tail.

As a function of the log odds, ln P(B >= k) is concave: it is the log of a distribution function whose density
is log-concave. So every Newton step ends at or below the root, which is the safe side of a lower limit.
"""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from boundcalc.formula.special.binomial import POINTS_AT_ONCE, Counts
from boundcalc.formula.special.entropy import in_chunks
from boundcalc.foundation.exact import EPSILON
from boundcalc.foundation.matrices import Floats

_ROUNDING = 4 * EPSILON
_LEAST_LOG_ODDS = -700.0


def binomial_limits(successes: Floats, n: Floats, delta: float, upper: Floats) -> Floats:
    """One-sided limits on a rate, rounded outward: upper ones where `upper` is 1, else lower ones.

    >>> binomial_limits(np.array(5.0), np.array(5.0), 1 / 32, np.array([0.0, 1.0])).round(9).tolist()
    [0.5, 1.0]
    """

    def limits(successes: Floats, n: Floats, upper: Floats) -> Floats:
        hits, log_odds = np.where(upper, n - successes, successes), np.full(len(n), -np.inf)
        log_odds[hits > 0] = _lower_log_odds(hits[hits > 0], n[hits > 0], delta)
        outward = 2 * upper - 1
        return np.minimum((1 + outward * _ROUNDING) / (1 + np.exp(outward * log_odds)), 1)

    return in_chunks(limits, successes, n, upper, size=POINTS_AT_ONCE)


def _lower_log_odds(hits: Floats, n: Floats, delta: float) -> Floats:
    misses, log_delta = n - hits, math.log(delta)
    log_odds = _first_guess(hits, misses + 1, delta)
    for _ in range(100):
        log_odds = np.maximum(log_odds, _LEAST_LOG_ODDS)
        rate, rest = 1 / (1 + np.exp(-log_odds)), 1 / (1 + np.exp(log_odds))
        gap = np.where(log_odds < 0, hits - n * rate, n * rest - misses)
        counts = Counts(hits, misses, n * rate, n * rest, gap)
        log_mass = counts.log_mass()
        ratio = (
            counts.integrand()[1].sum(axis=1) if (gap >= 0).all() else np.exp(counts.log_tail() - log_mass)
        )
        # The aim is below delta by twice the stated error of the tail.
        shortfall = log_delta - 2e-12 - 4e-15 * (np.abs(gap) - log_delta) - log_mass - np.log(ratio)
        step = shortfall * ratio / (hits * rest)
        log_odds = log_odds + step
        # What is left after a step is about its square, times the curvature over the slope.
        if ((step * shortfall < 1e-11) | (log_odds < _LEAST_LOG_ODDS)).all():
            break
    return np.where(log_odds < _LEAST_LOG_ODDS, -np.inf, log_odds - _ROUNDING * (1 + np.abs(log_odds)))


def _first_guess(a: Floats, b: Floats, delta: float) -> Floats:
    """The log odds of the delta quantile of Beta(a, b), roughly: Abramowitz and Stegun, 26.5.22."""
    z = -NormalDist().inv_cdf(min(delta, 0.5))
    bend, first, second = (z * z - 3) / 6, 1 / (2 * a - 1), 1 / (2 * b - 1)
    h = 2 / (first + second)
    w = z * np.sqrt(h + bend) / h - (second - first) * (bend + 5 / 6 - 2 / (3 * h))
    return np.log(a / b) - 2 * np.maximum(w, 0)
