"""Laws on evenly spaced points, whose ties with the level are settled in rationals.

These tails share no code with the catalog's special functions, so that one can expose a fault in the other.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
from flint import arb

from boundcalc.checking.laws.base import (
    Event,
    Law,
    Number,
    Tilt,
    log_complement,
    log_series,
    rational,
    require,
)
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.exact import exact
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision

# An exact tail sums about ten standard deviations of terms.
MAX_COUNT = 10**12
_MAX_EXACT_SPAN = 1 << 18
_BLOCK_TABLE = 1 << 18


class Lattice(Law):
    """start + step * K, for a random integer K from 0 to `top`."""

    step: Number
    start: Number

    @property
    def top(self) -> int:
        raise NotImplementedError

    def log_at_least(self, count: int) -> float:
        """ln P(K >= count), for a count from 1 to `top`."""
        raise NotImplementedError

    def reflected(self) -> Lattice:
        """A law whose K is distributed as top - K."""
        raise NotImplementedError

    def counts(self, rng: np.random.Generator, count: int) -> Any:
        raise NotImplementedError

    def _first_failing(self, level: Fraction, strict: bool, sign: int) -> tuple[int, Fraction, Fraction]:
        """Numbering the atoms of sign * X upwards: the first that fails, the lowest, and their spacing."""
        step = sign * rational(self.step)
        lowest = sign * rational(self.start) + (step * self.top if step < 0 else 0)
        if step == 0:
            return (0 if lowest > level or (lowest == level and not strict) else self.top + 1), lowest, step
        position = (level - lowest) / abs(step)
        return (math.floor(position) + 1 if strict else math.ceil(position)), lowest, abs(step)

    def log_tail(self, level: Fraction, strict: bool, sign: int) -> float:
        first = self._first_failing(level, strict, sign)[0]
        if first <= 0 or first > self.top:
            return 0.0 if first <= 0 else -math.inf
        return (self if sign * self.step > 0 else self.reflected()).log_at_least(first)

    def cut(self, level: Fraction, strict: bool, sign: int) -> float:
        first, lowest, step = self._first_failing(level, strict, sign)
        return float(lowest + step * (first - Fraction(1, 2))) if step else float(level)

    def next_atom(self, event: Event) -> Fraction | None:
        ladders = (self._first_failing(event.level, event.strict, sign) for sign in event.signs)
        return min((low + step * first for first, low, step in ladders if first <= self.top), default=None)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return float(self.start) + float(self.step) * self.counts(rng, count)

    def _position(self, mean: float) -> float:
        return (mean - float(self.start)) / float(self.step)

    def _tilt(self, law: Law, slope: float, log_mgf: float) -> Tilt:
        """A tilt of K, restated for start + step * K."""
        slope /= float(self.step)
        return Tilt(law, slope, log_mgf + slope * float(self.start))


def _log_choose(n: int, k: int) -> arb:
    # In floats the three terms cancel, leaving an error of 1e-16 n ln n.
    return arb(n + 1).lgamma() - arb(k + 1).lgamma() - arb(n - k + 1).lgamma()


@dataclass(frozen=True)
class Binomial(Lattice):
    """start + step * Bin(n, p).

    >>> from boundcalc.checking.laws.base import Event
    >>> round(Binomial(5000, 0.5).log_probability(Event(Fraction(4000))), 8)
    -967.69765681
    """

    n: int
    p: Number
    step: Number = 1
    start: Number = 0

    def __post_init__(self) -> None:
        require(self.n <= MAX_COUNT, "n is at most 1e12")
        require(0 <= self.p <= 1, "a probability between 0 and 1")

    @property
    def top(self) -> int:
        return self.n

    @property
    def methods(self) -> tuple[str, ...]:
        return super().methods if self.step and 0 < float(self.p) < 1 else ("exact", "monte_carlo")

    def reflected(self) -> Binomial:
        return Binomial(self.n, 1 - rational(self.p))

    def log_at_least(self, count: int) -> float:
        n, p = int(self.n), rational(self.p)
        if p in (0, 1):
            return 0.0 if p else -math.inf
        if count * p.denominator <= n * p.numerator:
            return log_complement(self.reflected().log_at_least(n - count + 1))
        with working_precision(128):
            rate, rest = arb(given := exact(p)), arb(1 - given)
            first = float(_log_choose(n, count) + count * rate.log() + (n - count) * rest.log())
        if count == n:
            return first
        odds = p.numerator / (p.denominator - p.numerator)
        block = 64 + int(10 * math.sqrt(n * odds) / (1 + odds))
        return first + log_series(lambda j: (n - count - j) / (count + 1 + j) * odds, n - count, block)

    def counts(self, rng: np.random.Generator, count: int) -> Any:
        return rng.binomial(self.n, float(self.p), count)

    def tilted(self, mean: float) -> Tilt:
        p, q = float(self.p), min(max(self._position(mean), 0.25), self.n - 0.25) / self.n
        rest = math.log1p(-p) - math.log1p(-q)
        return self._tilt(replace(self, p=q), math.log(q) - math.log(p) + rest, self.n * rest)


def binomial_mean(n: int, p: Number, width: Number = 1) -> Binomial:
    """The mean of n coins that show `width` with probability p and otherwise 0, less its expectation."""
    p, width = rational(p), rational(width)
    return Binomial(n, p, width / n, -p * width)


@dataclass(frozen=True)
class Hypergeometric(Lattice):
    """start + step * (the number of marked items among n drawn without replacement)."""

    population: int
    marked: int
    n: int
    step: Number = 1
    start: Number = 0

    def __post_init__(self) -> None:
        require(self.population <= MAX_COUNT, "the population is at most 1e12")
        require(max(self.n, self.marked) <= self.population, "a sample no larger than the population")

    @property
    def top(self) -> int:
        return self.n

    @property
    def methods(self) -> tuple[str, ...]:
        return ("exact", "monte_carlo") if self.population < 10**9 else ("exact",)  # NumPy's limit

    def reflected(self) -> Hypergeometric:
        return Hypergeometric(self.population, self.population - self.marked, self.n)

    def log_at_least(self, count: int) -> float:
        n, marked, plain = int(self.n), int(self.marked), int(self.population - self.marked)
        if count > marked:
            return -math.inf
        if count * (marked + plain) <= n * marked:
            return log_complement(self.reflected().log_at_least(n - count + 1))
        with working_precision(128):
            ways = _log_choose(marked, count) + _log_choose(plain, n - count)
            first = float(ways - _log_choose(marked + plain, n))

        def ratio(j: Floats) -> Floats:
            k = count + j
            return (marked - k) * (n - k) / ((k + 1) * (plain - n + k + 1))

        return first + log_series(ratio, min(n, marked) - count, 64 + 5 * math.isqrt(n))

    def counts(self, rng: np.random.Generator, count: int) -> Any:
        return rng.hypergeometric(self.marked, self.population - self.marked, self.n, count)


@dataclass(frozen=True, eq=False)
class LatticeSum(Lattice):
    """start + step * (the sum of n independent draws from 0, 1, 2, ... with the given probabilities).

    A sum of continuous variables rounded to a grid is within `blur` of the true one, but for a chance of
    exp(`log_escape`).
    """

    probabilities: Any
    n: int
    step: Number = 1
    start: Number = 0
    blur: float = 0.0
    log_escape: float = -math.inf

    def __post_init__(self) -> None:
        require(self.n <= MAX_COUNT, "n is at most 1e12")
        masses = np.asarray(self.probabilities, dtype=float)
        require(masses.min() >= 0 and abs(masses.sum() - 1) < 1e-9, "probabilities that sum to 1")
        object.__setattr__(self, "probabilities", masses / masses.sum())

    @property
    def top(self) -> int:
        return self.n * (len(self.probabilities) - 1)

    @property
    def error(self) -> tuple[float, float]:
        return self.blur, self.log_escape

    @property
    def methods(self) -> tuple[str, ...]:
        computable = self.top <= _MAX_EXACT_SPAN and self.error == (0, -math.inf)
        return super().methods[0 if computable else 1 :]

    @property
    def exact_milliseconds(self) -> float:
        return 1.5 + self.top * 3e-4

    def cut(self, level: Fraction, strict: bool, sign: int) -> float:
        return float(level) if self.blur else super().cut(level, strict, sign)

    def reflected(self) -> LatticeSum:
        return LatticeSum(self.probabilities[::-1], self.n)

    def log_at_least(self, count: int) -> float:
        # The transform's error is absolute, so tilt until the tail is the bulk, and undo that in logs.
        if count > self.n * np.flatnonzero(self.probabilities)[-1]:
            return -math.inf
        below_mean = count <= self.n * (self.probabilities @ np.arange(len(self.probabilities)))
        masses, slope, log_mgf = (self.probabilities, 0.0, 0.0) if below_mean else self._reweighted(count)
        tail = _convolution_power(masses, self.n)[count:]
        weights = np.exp(-max(slope, 0.0) * np.arange(len(tail)))
        noise = 1e-15 * (self.n + 20) * math.sqrt(weights @ weights)
        mass = tail @ weights - noise
        return self.n * log_mgf - slope * count + math.log(mass) if mass > 0 else -math.inf

    def _reweighted(self, total: float) -> tuple[Floats, float, float]:
        """One variable's masses, tilted so that n of them sum to about `total`; the slope; the log-MGF."""
        from scipy.optimize import brentq

        points = np.flatnonzero(self.probabilities)
        logs = np.log(self.probabilities[points])
        if len(points) == 1:
            return self.probabilities, 0.0, 0.0
        target = min(max(total, self.n * points[0] + 0.25), self.n * points[-1] - 0.25) / self.n

        def weighted(slope: float) -> tuple[Floats, float]:
            exponents = logs + slope * points
            weights = np.exp(exponents - exponents.max())
            return weights / weights.sum(), exponents.max() + math.log(weights.sum())

        # No mass is below exp(-745), so a slope of 800 puts all the weight on one end.
        slope = brentq(lambda t: weighted(t)[0] @ (points - target), -800, 800, xtol=1e-12, maxiter=500)
        masses = np.zeros_like(self.probabilities)
        masses[points], log_mgf = weighted(slope)
        return masses, slope, log_mgf

    def tilted(self, mean: float) -> Tilt:
        masses, slope, log_mgf = self._reweighted(self._position(mean))
        return self._tilt(replace(self, probabilities=masses), slope, self.n * log_mgf)

    @property
    def _block(self) -> int:
        return min(self.n, max(_BLOCK_TABLE // len(self.probabilities), 1))

    @property
    def _by_counts(self) -> bool:
        """Whether counting each value is cheaper than adding up blocks."""
        return len(self.probabilities) <= max(8, 2 * self.n // self._block)

    @property
    def draw_cost(self) -> float:
        return 6 * len(self.probabilities) if self._by_counts else 5 * (self.n // self._block + 1)

    @cached_property
    def _block_cdfs(self) -> list[tuple[Floats, int]]:
        """The distribution function of a block's sum and of the remainder's, with how many there are."""
        blocks, rest = divmod(self.n, self._block)
        sizes = [(self._block, blocks)] + ([(rest, 1)] if rest else [])
        return [(np.cumsum(_convolution_power(self.probabilities, size)), times) for size, times in sizes]

    def counts(self, rng: np.random.Generator, count: int) -> Any:
        if self._by_counts:
            return rng.multinomial(self.n, self.probabilities, count) @ np.arange(len(self.probabilities))
        total = np.zeros(count, dtype=np.int64)
        for cdf, times in self._block_cdfs:
            # Sorted keys are looked up several times as fast, and a shuffle makes them independent again.
            sums = cdf.searchsorted(np.sort(rng.random(count * times)) * cdf[-1], side="right")
            rng.shuffle(sums)
            total += sums.reshape(count, times).sum(axis=1)
        return total


def _convolution_power(masses: Floats, times: int) -> Floats:
    from scipy import fft

    if times == 1:
        return masses
    length = times * (len(masses) - 1) + 1
    size = fft.next_fast_len(length, real=True)
    spectrum = fft.rfft(masses, size)
    kept = np.abs(spectrum) > 1e-25 ** (1 / times)  # complex powers are slow, and most of these vanish
    powers = np.zeros_like(spectrum)
    powers[kept] = spectrum[kept] ** times
    return np.maximum(fft.irfft(powers, size)[:length], 0)


def coin_proxy(p: float) -> float:
    """The least variance proxy of a 0/1 coin (Kearns and Saul 1998)."""
    return 0.25 if abs(p - 0.5) < 1e-4 else (1 - 2 * p) / (2 * math.log((1 - p) / p))
