"""Finite laws given point by point, and the enumerations that produce them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from boundcalc.checking.laws.base import TIE, Law, Number, log_of, require
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.matrices import Floats

MAX_ENUMERATED = 16


@dataclass(frozen=True, eq=False)
class Atoms(Law):
    """A finite law. Integers and fractions tie with the level exactly; floats must clear it."""

    values: Any
    probabilities: Any = None
    log_probabilities: Any = None

    def __post_init__(self) -> None:
        require(abs(np.logaddexp.reduce(self._logs)) < 1e-6, "probabilities that sum to 1")

    @cached_property
    def _logs(self) -> Floats:
        if self.log_probabilities is not None:
            return np.asarray(self.log_probabilities, dtype=float)
        masses = np.asarray(self.probabilities)
        require(masses.min() >= 0, "probabilities that are not negative")
        if masses.dtype == object:
            return np.array([log_of(mass) for mass in masses])
        with np.errstate(divide="ignore"):
            return np.log(masses)

    @cached_property
    def _floats(self) -> Floats:
        return np.asarray(self.values, dtype=float)

    methods = ("exact", "monte_carlo")

    def _failing(self, level: Fraction, strict: bool, sign: int) -> Any:
        gaps, margin = sign * self._floats - float(level), TIE * abs(float(level))
        failing = gaps > margin
        for index in np.flatnonzero(np.abs(gaps) <= margin):
            value = self.values[index]
            if not isinstance(value, float | np.floating):
                value = sign * (value if isinstance(value, Fraction) else int(value))
                failing[index] = value > level or (value == level and not strict)
        return failing

    def log_tail(self, level: Fraction, strict: bool, sign: int) -> float:
        return float(np.logaddexp.reduce(self._logs[self._failing(level, strict, sign)]))

    def cut(self, level: Fraction, strict: bool, sign: int) -> float:
        failing, values = self._failing(level, strict, sign), sign * self._floats
        reach = 1 + float(np.abs(values).max())
        return (values[failing].min(initial=2 * reach) + values[~failing].max(initial=-2 * reach)) / 2

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        masses = np.exp(self._logs)
        return rng.choice(self._floats, count, p=masses / masses.sum())


def sign_vectors(n: int) -> Floats:
    """All 2^n vectors of signs, one to a row.

    >>> sign_vectors(2).tolist()
    [[1.0, 1.0], [-1.0, 1.0], [1.0, -1.0], [-1.0, -1.0]]
    """
    require(n <= MAX_ENUMERATED, f"n is at most {MAX_ENUMERATED}")
    return 1.0 - 2.0 * (np.arange(1 << n)[:, None] >> np.arange(n) & 1)


def random_signs(rng: np.random.Generator, count: int, n: int) -> Floats:
    """A count-by-n array of fair signs."""
    return 1.0 - 2.0 * rng.integers(0, 2, (count, n), dtype=bool)


def random_frame(rng: np.random.Generator, rows: int, columns: int | None = None) -> Floats:
    """Random orthonormal columns; by default a whole basis."""
    return np.linalg.qr(rng.standard_normal((rows, columns or rows))).Q


def mean_absolute_sign(n: int) -> float:
    """The expected absolute mean of n fair signs: C(2m, m) / 4^m, with m = floor(n / 2).

    >>> round(mean_absolute_sign(4), 12)
    0.375
    """
    from scipy.special import beta

    half = n // 2
    if half > 1000:  # the beta function loses digits here, and the next term of the series is 5e-12
        return math.exp(-1 / (8 * half)) / math.sqrt(math.pi * half)
    return float(beta(half + 0.5, 0.5)) / math.pi


def binomial_log_pmf(n: int, p: Number) -> Floats:
    """ln P(Bin(n, p) = k) for k from 0 to n."""
    from scipy.special import gammaln, xlog1py, xlogy

    require(n <= 10**6, "n is at most a million")
    k = np.arange(n + 1.0)
    log_factorials = gammaln(k + 1)
    ways = log_factorials[-1] - log_factorials - log_factorials[::-1]
    return ways + xlogy(k, float(p)) + xlog1py(n - k, -float(p))
