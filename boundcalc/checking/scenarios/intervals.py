"""Worlds in which to check the interval procedures. Miss rates are exact sums over all samples."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from boundcalc.checking.scenarios import AtMost, Atoms, Cases, Setting, binomial_log_pmf, scenario
from boundcalc.checking.scenarios.misses import miss_rates, point_and_delta
from boundcalc.checking.scenarios.sums import HALF
from boundcalc.foundation.matrices import Floats
from boundcalc.procedures.engines.betting import betting_lower
from boundcalc.procedures.interval import interval

_LARGEST_N = 200_000
_HAIR = Fraction(1, 10**12)


@scenario(
    "true_mean_given_total", meets=("independent", "identically_distributed", "binary", "unit_interval")
)
def few_successes(s: Setting) -> Cases:
    """Two-point laws whose mean is just above the limit."""
    s.require(s.n <= _LARGEST_N, f"n is at most {_LARGEST_N}")
    s.require(s.level > 0, "the limit is positive")
    mean, total = min(s.level * (1 + _HAIR), Fraction(1)), s.quantity.exact("total")
    floors = [Fraction(0)]
    if "binary" not in s and 0 < total / s.n < mean < 1:
        floors += [total / s.n * share for share in (HALF, Fraction(1))]
    for floor in floors:
        most = min(math.floor((total - s.n * floor) / (1 - floor)), s.n)
        masses = binomial_log_pmf(s.n, (mean - floor) / (1 - floor))
        few, many = (np.logaddexp.reduce(part, initial=-np.inf) for part in np.split(masses, [most + 1]))
        yield f"values {float(floor):.3g} and 1", Atoms([mean, Fraction(0)], log_probabilities=[few, many])


@scenario(
    "mean_deviation_given_variance",
    meets=("independent", "identically_distributed", "bounded"),
    milliseconds=5,
)
def deceptively_steady_coins(s: Setting) -> Cases:
    """Coins whose rare face hardly shows, so that the sample variance is far too small."""
    n, width = s.n, s["bounded"].number("width")
    s.require(2 <= n <= _LARGEST_N // 10, f"n is from 2 to {_LARGEST_N // 10}")
    share = np.arange(n + 1) / n
    steady = width**2 * share * (1 - share) * n / (n - 1) <= s.quantity.number("sample_variance") * (
        1 - 1e-12
    )
    rare = share[steady & (share <= 0.5)].max() + float(s.level) / width * (1 + 1e-6)
    for bias in (min(rare, 0.999), 0.5):
        bias = 1 - bias if s.side == "upper" else bias
        deviations = np.where(steady, (share - bias) * width, 0.0)
        yield f"coins of bias {bias:.3g}", Atoms(deviations, log_probabilities=binomial_log_pmf(n, bias))


@scenario("gaffke_miss", meets=("independent", "common_mean", "unit_interval"), milliseconds=40)
def three_point_laws(s: Setting) -> Cases:
    middle, delta = point_and_delta(s)
    points = np.array([0, middle, 1])

    def is_wrong(sample: Floats, laws: Floats) -> Any:
        limits = interval(sample, bounds=(0, 1), delta=delta, side="upper", method="gaffke")
        return _is_outside(laws @ points, limits.low, limits.high)

    yield f"five draws from laws on 0, {middle:.3g} and 1", AtMost(miss_rates(points, 5, is_wrong), delta)


@scenario("betting_miss", meets=("common_conditional_mean", "unit_interval"), milliseconds=60)
def every_order_of_outcomes(s: Setting) -> Cases:
    middle, delta = point_and_delta(s)
    points = np.array([middle / 4, 1])

    def is_wrong(sample: Floats, laws: Floats) -> Any:
        # The bettors alone, since `interval` widens their limits, and that could hide a fault in them.
        low, room = (betting_lower(x, -math.log(delta)) for x in (sample, 1 - sample))
        return _is_outside(laws @ points, low, 1 - room)

    misses = miss_rates(points, 7, is_wrong, in_order=True, steps=400)
    yield f"seven draws from laws on {middle / 4:.3g} and 1", AtMost(misses, 2 * delta)


def _is_outside(means: Floats, low: float, high: float) -> Any:
    means = np.clip(means, 0, 1)
    return (means < low) | (means > high)
