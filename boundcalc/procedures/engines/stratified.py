"""Gaffke's limits for a weighted sum of the means of independent strata, on values in [0, 1].

Put a = weight / n in each stratum. At the true means m, the terms d = a (value - m) and c = max a m meet the
theorem of Vlassis and Thomas, so P(sum d E <= c E0) is a p-value, for independent exponentials E. Laplace
inversion bounds it, for any 0 < s < 1 / c and z = s + it, by

    exp(-s sum d) / pi times the integral over t > 0 of exp(sum g(d)) / (|z| |1 - z c|),
    where g(d) = s d - ln |1 + z d|.

Here sum d is the estimate less the truth. The rest is taken at its worst over a region that holds the true
means but for a small share of delta. That bound holds for every s and every multiplier of a constraint at
once, so they are tuned on the data, with coarse grids. The last evaluation has every grid's error added.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtri_exp

from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.progress import progress
from boundcalc.procedures.engines.atoms import AtomBlock
from boundcalc.procedures.engines.clopper_pearson import binomial_limits
from boundcalc.procedures.engines.gaffke import GaffkeLimits

_REGION = 0.04  # the share of delta for the region of the means
_MANY_STRATA = 5  # from here on, an ellipsoid cuts the corners off the box
_MANY_VALUES = 48  # distinct ones, which a Gauss rule stands in for
_DRIFTS = np.array([-0.2, -0.1, -0.05, -0.02, 0, 0.02, 0.05, 0.1, 0.2])  # multipliers of sum d, over s
_PENALTIES = np.array([0, 0.1, 0.25, 0.4, 0.5, 0.6])  # multipliers of the ellipsoid, over s^2
_LARGEST_TABLE = 2**16


@dataclass(frozen=True, eq=False)
class _Grid:
    """Values of u, for t = s sinh(u): where the exponent is found, and where the integrand is summed."""

    nodes: Floats
    summed: Floats
    most_cells: int  # on each side of the box of means
    adds_errors: bool


_ROUGH = _Grid(7 * np.linspace(0, 1, 9) ** 2, 7 * np.linspace(0, 1, 201) ** 2, 4, adds_errors=False)
_CERTAIN = _Grid(7 * np.linspace(0, 1, 33) ** 2, 7 * np.linspace(0, 1, 8001) ** 2, 32, adds_errors=True)


@dataclass(frozen=True, eq=False)
class Strata:
    """The distinct values of each stratum with their counts, sorted by stratum and then by value."""

    values: Floats
    counts: Floats
    codes: NDArray[np.intp]

    @classmethod
    def of(cls, values: NDArray[Any], codes: NDArray[np.intp], counts: Floats | None = None) -> Strata:
        """From rows, the stratum of each, and how often each occurs. Every stratum from 0 up has a row."""
        order = np.lexsort((values, codes))
        values, codes = values[order], codes[order]
        starts = np.flatnonzero(np.append(True, (values[1:] != values[:-1]) | (codes[1:] != codes[:-1])))
        merged = np.add.reduceat(np.ones(len(codes)) if counts is None else counts[order], starts)
        return cls(values[starts].astype(float), merged, codes[starts])

    @cached_property
    def _starts(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.diff(self.codes, prepend=-1))

    def sums(self, terms: Floats | float) -> Floats:
        return np.add.reduceat(self.counts * terms, self._starts, dtype=float)

    def means(self) -> Floats:
        return self.sums(self.values) / self.sums(1.0)

    def lower_limits(self, delta: float) -> Floats:
        """Each stratum's Gaffke limit, or among many strata of scores a Chernoff bound under it."""
        n, binary = self.sums(1.0), self.sums(self.values * (1 - self.values)) == 0
        limits = np.zeros(len(n))
        if len(n) < _MANY_STRATA:
            for code in np.flatnonzero(~binary):
                rows = self.codes == code
                values = np.repeat(self.values[rows], self.counts[rows].astype(int))
                limits[code] = GaffkeLimits(values, 0.0, 1.0).lower(delta)
        elif not binary.all():
            limits = self._chernoff_limits(delta)
        if binary.any():
            pairs, places = np.unique(self.sums(self.values)[binary] + 1j * n[binary], return_inverse=True)
            limits[binary] = binomial_limits(pairs.real, pairs.imag, delta, np.array(0.0))[places]
        return np.maximum(limits - 1e-12 * self.means(), 0)

    def _chernoff_limits(self, delta: float) -> Floats:
        """The p-value is at most (m + p)^(n + 1) / (p prod (value + p)), for any p = 1 / s - m > 0."""
        n, means = self.sums(1.0), self.means()
        scale = means / n + np.sqrt(n * self.sums((self.values - means[self.codes]) ** 2) / n) + 1e-100
        log_pole, limits = np.log(scale), np.zeros(len(n))
        for move in 12 * 0.6 ** np.arange(12):  # the limit is concave in the pole
            pole = np.exp(log_pole)
            ratios = self.values / pole[self.codes]
            growth = (math.log(delta) + self.sums(np.log1p(ratios))) / (n + 1)
            limits = np.maximum(limits, pole * np.expm1(growth))
            rises = growth + np.log1p(-self.sums(ratios / (1 + ratios)) / (n + 1)) > 0
            log_pole += np.where(rises, move, -move)
        return limits

    def only(self, kept: NDArray[np.bool_]) -> Strata:
        rows = kept[self.codes]
        return Strata(self.values[rows], self.counts[rows], (np.cumsum(kept) - 1)[self.codes[rows]])

    def mirrored(self) -> Strata:
        return Strata.of(1 - self.values, self.codes, self.counts)


@progress("Computing limits")
def stratified_limits(
    least: Strata, most: Strata, weights: Floats, delta: float, sides: Sequence[bool]
) -> list[float]:
    """Limits on the sum of positive weights times the strata's means. `sides` are true for an upper limit.

    They hold together with probability 1 - delta. Each value lies between its entries in `least` and `most`,
    which differ if some are missing: the p-value falls as values rise, and the region only grows.

    >>> strata = Strata.of(np.tile([0.2, 0.4, 0.9, 0.7], 50), np.tile([0, 0, 1, 1], 50))
    >>> np.round(stratified_limits(strata, strata, np.array([0.5, 0.5]), 0.05, [False, True]), 2).tolist()
    [0.5..., 0.5...]
    """
    total, count, mirrored = float(weights.sum()), len(weights), most.mirrored()
    weights, share = weights / total, _REGION * delta / (2 if count >= _MANY_STRATA else 1)
    lows, gaps = (each.lower_limits(share / (2 * count)) for each in (least, mirrored))
    steps = weights / least.sums(1.0)
    radius = _ellipsoid(steps, share) if count >= _MANY_STRATA else None
    log_level = math.log(delta * (1 - _REGION) / len(sides))
    limits = []
    for upper in sides:
        near, far, low, gap = (mirrored, least.mirrored(), gaps, lows) if upper else (least, most, lows, gaps)
        bound = _Bound.of(near, far.means(), weights, low, np.minimum(1 - gap + 2**-52, 1), radius)
        limit = max(bound.lower_limit(log_level), float(weights @ low)) * (1 - 1e-14)
        limits.append(total * (min(1 - limit + 1e-15, 1) if upper else limit))
    return limits


def _ellipsoid(steps: Floats, delta: float) -> float:
    """A bound on sum a^2 n (sample mean - mean)^2: each sample mean is sub-Gaussian with the proxy 1 / 4n."""
    squares, rates = steps**2 / 2, np.linspace(0.02, 0.998, 40) / (steps.max() ** 2 / 2)
    return min(float(-math.log(delta) - np.log1p(-rate * squares).sum() / 2) / rate for rate in rates)


@dataclass(frozen=True, eq=False)
class _Bound:
    """The bound on the p-value of one side. Arrays have an entry for each stratum, or for each point."""

    points: Floats
    codes: NDArray[np.intp]
    adder: csr_array  # sums the points of each stratum, by their counts
    rules: dict[int, AtomBlock]  # the strata whose points are a Gauss rule
    weights: Floats
    steps: Floats  # a
    means: Floats
    highest_means: Floats  # of the sample, whatever is missing from it
    lows: Floats
    highs: Floats
    radius: float | None
    variance: float

    @classmethod
    def of(
        cls,
        strata: Strata,
        highest: Floats,
        weights: Floats,
        lows: Floats,
        highs: Floats,
        radius: float | None,
    ) -> _Bound:
        sizes, means, steps = np.bincount(strata.codes), strata.means(), weights / strata.sums(1.0)
        ends, is_kept = np.cumsum(sizes), sizes[strata.codes] <= _MANY_VALUES
        parts, rules = [(strata.values[is_kept], strata.counts[is_kept], strata.codes[is_kept])], {}
        for code in map(int, np.flatnonzero(sizes > _MANY_VALUES)):
            rows = slice(ends[code] - sizes[code], ends[code])
            rules[code] = rule = AtomBlock(strata.values[rows], strata.counts[rows])
            parts.append((*rule.atoms, np.full(len(rule.atoms[0]), code)))
        points, counts, codes = map(np.concatenate, zip(*parts, strict=True))
        adder = csr_array((counts, (codes, np.arange(len(codes)))))
        variance = float(steps**2 @ strata.sums((strata.values - means[strata.codes]) ** 2))
        return cls(points, codes, adder, rules, weights, steps, means, highest, lows, highs, radius, variance)

    @property
    def largest_loss(self) -> float:
        """The c of the bound, at its largest in the box."""
        return float((self.steps * self.highs).max())

    def lower_limit(self, log_level: float) -> float:
        def tilt(odds: float) -> float:
            return 0.999 / (self.largest_loss * (1 + math.exp(-odds)))

        # The saddle point if sum d E were normal, or if c E0 were all: whichever is less.
        z = max(-float(ndtri_exp(log_level)), 0)
        normal = (z + math.sqrt(z * z + 4)) / 2 / math.sqrt(1 + self.variance / self.largest_loss**2)
        share = min(normal, 1 - 1 / (2 - log_level))
        trials = math.log(share / (1 - share)) + np.array([-1.4, -0.6, -0.2, 0.2])
        distances = np.array([self._distances(tilt(odds), _DRIFTS, log_level, _ROUGH) for odds in trials])
        at, drift = np.unravel_index(distances.argmin(), distances.shape)
        odds = trials[at]
        if 0 < at < len(trials) - 1:
            bend, slope, _ = np.polyfit(trials[at - 1 : at + 2], distances[at - 1 : at + 2, drift], 2)
            odds = np.clip(-slope / (2 * bend), trials[0], trials[-1]) if bend > 0 else odds
        distance = self._distances(tilt(odds), _DRIFTS[drift, None], log_level, _CERTAIN)[0]
        return float(self.weights @ self.means) - max(float(distance), 0) * (1 + 1e-7)

    def _distances(self, s: float, drifts: Floats, log_level: float, grid: _Grid) -> Floats:
        """For each drift, how far under the estimate the truth must be for the bound to reach the level."""
        heights, cells = s * np.sinh(grid.nodes), min(max(8000 // len(self.points), 8), grid.most_cells)
        parts = min(1 + len(heights) * len(self.points) * cells // _LARGEST_TABLE, len(heights))
        exponents = np.concatenate(
            [self._exponents(s, t, drifts, cells, grid.adds_errors) for t in np.array_split(heights, parts)]
        )
        if grid.adds_errors:
            exponents += self._errors(s, heights, cells)[:, None]
        # At the true means the exponent falls in t and is convex in t^2, so it is under these chords.
        exponents = np.minimum.accumulate(exponents)
        t, c = s * np.sinh(grid.summed), self.largest_loss
        logs = np.array([np.interp(t**2, heights**2, each) for each in exponents.T]) - exponents[:1].T
        # The integrand falls, so a left sum is above it. Past the last node it is under exp(logs) / c t^2.
        lengths = np.append(np.diff(grid.summed) / np.hypot(1 - s * c, t[:-1] * c), 1 / (c * t[-1]))
        log_integrals = exponents[0] + np.log(np.exp(logs) @ lengths / math.pi)
        return (log_integrals - log_level + 1e-6) / (s * (1 + drifts))

    def _terms(self, means: Floats) -> Floats:
        """The d of each point, at each of several means of its stratum."""
        return self.steps[self.codes, None] * (self.points[:, None] - means[self.codes])

    def _exponents(self, s: float, t: Floats, drifts: Floats, cells: int, adds_errors: bool) -> Floats:
        """For each t and drift, the most that sum g(d) + drift s sum d can be in the region."""
        cell = (self.highs - self.lows) / cells
        grid = self.lows[:, None] + cell[:, None] * np.arange(cells + 1)
        d = self._terms(grid)
        terms = (d * d)[:, :, None] * (s * s + t * t)
        terms += 2 * s * d[:, :, None]
        moduli = (self.adder @ np.log1p(terms, out=terms).reshape(len(d), -1)).reshape(*grid.shape, len(t))
        sums = s * (self.adder @ d)
        # Axes from here on: grid, drift, t, stratum.
        values = np.subtract(
            (sums.T[:, None] * (1 + drifts[:, None]))[:, :, None],
            moduli.transpose(1, 2, 0)[:, None] / 2,
            order="C",
        )
        if self.radius is None:
            return values.max(axis=0).sum(axis=-1).T
        outside = np.maximum(self.means - grid.T, 0) + np.maximum(grid.T - self.highest_means, 0)
        scales = s * s * self.steps * self.weights
        squares = np.ascontiguousarray(scales * outside**2)[:, None, None]
        allowed = s * s * self.radius + (scales @ cell**2 / 4 if adds_errors else 0)
        totals = [(values - each * squares).max(axis=0).sum(axis=-1) + each * allowed for each in _PENALTIES]
        return np.min(totals, axis=0).T

    def _errors(self, s: float, t: Floats, cells: int) -> Floats:
        """For each t, what the grid of means and the Gauss rules can hide.

        Between two nodes a function exceeds its chord by at most cell^2 / 8 times the largest -g'', which is
        (y^2 - x^2) / (x^2 + y^2)^2 at x + iy = d + 1 / z. Where positive, that falls as |x| grows.
        """
        inverse, cell = 1 / (s + 1j * t), (self.highs - self.lows) / cells
        d = self._terms(self.lows[:, None] + cell[:, None] * [0, cells])
        x = np.maximum(np.maximum(d[:, -1:] + inverse.real, -(d[:, :1] + inverse.real)), 0)
        bends = np.maximum(inverse.imag**2 - x**2, 0) / (inverse.imag**2 + x**2) ** 2
        errors = (self.steps * cell) ** 2 / 8 @ (self.adder @ bends)
        for code, rule in self.rules.items():
            # The pole is at the value m - 1 / (a z). The worst m puts it nearest the rule's middle.
            poles = -inverse / self.steps[code]
            middle = (rule.values[0] + rule.values[-1]) / 2
            errors += rule.log_error(
                0.0, poles + np.clip(middle - poles.real, self.lows[code], self.highs[code])
            )
        return errors
