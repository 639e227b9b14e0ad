"""The sums of independent variables of which most scenarios are made."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

from boundcalc.checking.laws.base import Number
from boundcalc.checking.scenarios import (
    Binomial,
    LatticeSum,
    Setting,
    Tail,
    binomial_mean,
    chi_square,
    rational,
)

#: The hypotheses that independent draws from one law meet.
INDEPENDENCE = ("independent", "pairwise_independent", "identically_distributed", "iid_sample")
IID = ("independent", "identically_distributed")
HALF = Fraction(1, 2)

#: How many variables a deviation adds up, and the weight of each.
Summed = Callable[[Setting], tuple[int, Fraction]]
DEVIATIONS: dict[str, Summed] = {
    "mean_deviation": lambda s: (s.n, Fraction(1, s.n)),
    "sum_deviation": lambda s: (s.n, Fraction(1)),
    "deviation": lambda s: (1, Fraction(1)),
}


def coin_name(p: Fraction) -> str:
    return "fair coins" if p == HALF else f"coins of bias {float(p):.4g}"


def two_point_sum(n: int, jump: Fraction, variance: Fraction, weight: Number = 1) -> Binomial:
    """weight * the sum of n centred variables of this variance that take two values, one being `jump`."""
    back = variance / jump
    return binomial_mean(n, back / (jump + back), (jump + back) * n * weight)


def rare_signs(n: int, mass: float, size: Fraction) -> LatticeSum:
    """The sum of n variables that are +-size with probability `mass` in all, and otherwise 0."""
    return LatticeSum([mass / 2, 1 - mass, mass / 2], n, size, -n * size)


def drift_beside_one_jump(n: int, reach: Fraction, variance: Fraction) -> Fraction:
    """For values jump and -drift whose product is -variance: one jump and n - 1 drifts sum to `reach`."""
    return rational(2 * float(variance) / (float(reach) + math.sqrt(reach**2 + 4 * (n - 1) * variance)))


def normal_length(dim: int, variance: float) -> Tail:
    """The Euclidean length of a vector of independent, centred normal variables."""
    square = chi_square(dim, rational(variance))
    return Tail(lambda level: square.log_tail(level**2, False, 1))
