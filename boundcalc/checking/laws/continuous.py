"""Continuous laws with exact tails at any depth: normal, gamma and Kolmogorov."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
from flint import arb

from boundcalc.checking.laws.atoms import binomial_log_pmf
from boundcalc.checking.laws.base import Event, Law, Number, Tilt, log_of, log_series, rational, require
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision


@dataclass(frozen=True)
class Normal(Law):
    """The normal law with standard deviation `sd`."""

    sd: float
    mean: float = 0.0

    def __post_init__(self) -> None:
        require(0 < self.sd < math.inf, "a positive, finite variance")

    def log_tail(self, level: Fraction, strict: bool, sign: int) -> float:
        from scipy.special import log_ndtr

        return float(log_ndtr((sign * self.mean - float(level)) / self.sd))

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.normal(self.mean, self.sd, count)

    def tilted(self, mean: float) -> Tilt:
        slope = (mean - self.mean) / self.sd**2
        return Tilt(Normal(self.sd, mean), slope, slope * (mean + self.mean) / 2)


@dataclass(frozen=True)
class Gamma(Law):
    """start + scale * (a gamma variable of the given shape). The scale may be negative."""

    shape: float
    scale: Number = 1
    start: Number = 0

    def __post_init__(self) -> None:
        require(
            0 < self.shape <= 1e12 and self.scale != 0, "a shape of at most 1e12 and a scale other than 0"
        )

    def log_tail(self, level: Fraction, strict: bool, sign: int) -> float:
        from scipy.special import gammainc, gammaincc

        upper = sign * self.scale > 0
        shape, x = float(self.shape), float((sign * level - rational(self.start)) / rational(self.scale))
        if x <= 0:
            return 0.0 if upper else -math.inf
        direct = float((gammaincc if upper else gammainc)(shape, x))
        # At large shapes SciPy cuts its series short once past four or five standard deviations.
        if direct > (1e-280 if shape < 1e4 else 1e-4):
            return math.log(direct)
        with working_precision(128):
            log_density = float((arb(shape) - 1) * arb(x).log() - x - arb(shape).lgamma())
        block = 64 + int(math.sqrt(shape))
        if upper:
            return log_density + log_series(lambda j: (shape - 1 - j) / x, math.inf, block)
        return log_density + math.log(x / shape) + log_series(lambda j: x / (shape + 1 + j), math.inf, block)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return float(self.start) + float(self.scale) * rng.standard_gamma(float(self.shape), count)

    def tilted(self, mean: float) -> Tilt:
        scale, start, shape = float(self.scale), float(self.start), float(self.shape)
        stretch = max((mean - start) / (scale * shape), 1e-100)
        slope = (1 - 1 / stretch) / scale
        return Tilt(replace(self, scale=scale * stretch), slope, shape * math.log(stretch) + slope * start)


def chi_square(df: float, scale: Number = 1, start: Number = 0) -> Gamma:
    """start + scale * (a chi-square variable with `df` degrees of freedom)."""
    return Gamma(df / 2, 2 * scale, start)


@dataclass(frozen=True)
class Kolmogorov(Law):
    """scale * the largest gap between a continuous distribution function and that of n draws from it."""

    n: int
    scale: Number = 1

    def __post_init__(self) -> None:
        require(self.n <= 10**6, "n is at most a million")

    methods = ("exact",)

    @property
    def exact_milliseconds(self) -> float:
        return 1 + self.n * 2e-4

    def log_probability(self, event: Event) -> float:
        gap = event.level / rational(self.scale)
        if not 0 < gap < 1:
            return 0.0 if gap <= 0 else -math.inf
        one_side = self._log_one_side(gap)
        if event.side != "two":
            return one_side
        # Both sides fail together with probability about 2 p^4, and never from a gap of 1/2 on.
        if one_side < math.log(1e-3) or 2 * gap >= 1:
            return one_side + math.log(2)
        from scipy.stats import kstwo

        return min(log_of(float(kstwo.sf(float(gap), self.n))), one_side + math.log(2))

    def _log_one_side(self, gap: Fraction) -> float:
        """The sum of Birnbaum and Tingey 1951, whose terms are all positive."""
        n, room = self.n, self.n * (1 - gap)
        j = np.arange(math.ceil(room))
        ways = binomial_log_pmf(n, 0.5)[: len(j)] + n * math.log(2)
        left = (len(j) - 1 - j + float(room - (len(j) - 1))) / n
        terms = ways + (n - j) * np.log(left) + (j - 1) * np.log(float(gap) + j / n)
        return min(log_of(gap) + terms.max() + math.log(np.exp(terms - terms.max()).sum()), 0.0)
