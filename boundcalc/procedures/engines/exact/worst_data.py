"""Gaffke's p-value on the worst data in [0, 1], and the bound on the sample mean that follows.

Put y = (sample mean) + eps and d = y - x. Gaffke's upper limit at level alpha is at most y when
p = P(sum d_i E_i <= (1 - y) E_0) is at most alpha, with the E_i independent and exponential. For
a >= 1 - y, 0 < s < 1/a and z = s + it, Laplace inversion gives

    p <= (1/pi) Integral_0^inf exp(n mean f(d)) / (|z| |1 - z a|) dt,    f(d) = -ln |1 + z d|.

The data are sorted into cells by their mean and variance. In a cell, a parabola that lies above f bounds
the mean of f from those two moments alone. That mean is held at or below 0, so every larger n follows.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from boundcalc.formula.special.entropy import kl_array
from boundcalc.foundation.matrices import Floats

_ULP = 4e-16
_ROUNDING = 4e-15
#: Values of t, in widths of the integrand.
_NODES = np.sinh(
    np.concatenate([np.linspace(0, 2, 15), [2.2, 2.45, 2.75, 3.1, 3.5, 4, 4.6, 5.4, 6.5, 8, 11]])
)
#: The first cells of the variance, as shares of the most that the mean allows.
_SHARES = np.array([0, 0.1, 0.5, 0.9, 0.99, 1])
_PLACES = np.sin(np.linspace(0, math.pi / 2, 49)) ** 2
_QUARTERS = np.linspace(0, 1, 5)
_INSET = 0.999  # a tangent at the very end of the range would take its bend from rounding errors
_MOST_CELLS = 6_000
#: How far above the greatest variance the mean square may be allowed to run, in standard errors.
_ALLOWANCES = np.geomspace(1, 200, 96)


@dataclass(frozen=True)
class UnitSamples:
    """The samples in [0, 1] whose mean lies from low to high, and whose variance is at most this."""

    low: float = 0.0
    high: float = 1.0
    variance: float = 0.25

    def log_bound(self, n: int, eps: float) -> float:
        """A bound on ln p for each of these samples, of size n or more. Cells near the worst are split."""
        if (ends := self._ends(eps)) is None:
            return -math.inf
        edges = np.linspace(*ends, 9 if ends[0] < ends[1] else 2)
        cells = np.array([(*means, *shares) for means in pairwise(edges) for shares in pairwise(_SHARES)]).T
        worst, spent = -math.inf, 0
        while True:
            values = self._log_cells(n, eps, cells)
            first, last, _, share = cells[:, np.argsort(values)[-8:]]
            points = np.array([np.append(first, last)] * 2 + [np.tile(share, 2)] * 2)
            worst = max(worst, float(self._log_cells(n, eps, points).max()))
            aim = worst + max(1e-4, 0.2 / n) - 1e-5 * worst
            cells, spent = cells[:, values > aim], spent + 2 * values.size + 100
            if not cells.size or spent + 8 * cells.shape[1] > _MOST_CELLS:
                return min(max(aim, float(values.max())), 0.0)
            # Where the top of its variance alone fails, a cell is too long in the mean.
            thin = self._log_cells(n, eps, cells[[0, 1, 3, 3]])
            by_mean = (thin - worst > values[values > aim] - thin) & (cells[0] < cells[1])
            cells = np.hstack([_quartered(cells[:, by_mean], 0), _quartered(cells[:, ~by_mean], 2)])

    def log_estimate(self, n: int, eps: float) -> float:
        return float(self.log_estimates(n, eps, np.array([self.variance]))[0])

    def log_estimates(self, n: int, eps: float, variances: Floats) -> Floats:
        """The saddle-point approximation to the worst ln p, under each limit on the variance."""
        if (ends := self._ends(eps)) is None:
            return np.full(variances.size, -math.inf)
        limits = variances[:, None]
        rare = np.clip(2 * limits / (1 + np.sqrt(np.maximum(1 - 4 * limits, 0))), *ends)
        means = rare + np.where(_PLACES < 0.5, rare - ends[0], ends[1] - rare) * (2 * _PLACES - 1)
        saddle = _Saddle.of(n, eps, _reach_down(means, eps), np.minimum(means * (1 - means), limits))
        return np.fmax.reduce(saddle.log_estimate, axis=1)

    def _ends(self, eps: float) -> tuple[float, float] | None:
        """The means that need a proof: the limit is never above 1."""
        top = min(self.high, 1 - eps + _ULP / 2)
        return (self.low, top) if self.low <= top and eps <= 1 else None

    def _log_cells(self, n: int, eps: float, cells: Floats) -> Floats:
        """A bound on ln p in each cell: a first and a last mean, and two shares of the variance."""
        first, last, least, most = cells[:, :, None]
        middle = np.clip(0.5, first, last)
        least = least * np.minimum(np.minimum(first * (1 - first), last * (1 - last)), self.variance)
        most = most * np.minimum(middle * (1 - middle), self.variance)
        down, up = _reach_down(first, eps), (last + eps) * (1 + _ULP)
        saddle = _Saddle.of(n, eps, down, most)
        s, t = saddle.tilt, saddle.width * _NODES
        # The laws with the least and the greatest third moment have two values. These are the inner ones.
        touches = eps + _INSET * most / np.array([down + eps, -np.maximum(last, _ULP)])
        means = _mean_above_parabola(s + 1j * t, np.clip(touches, -down, up), (-down, up), eps, (least, most))
        exponents = n * np.fmin.accumulate(np.fmin(*means), axis=1)
        chernoff = exponents[:, :1] - np.log1p(-s * down)
        bound = np.fmin(chernoff[:, 0], _log_integral(exponents, s, t, down))
        return np.where(exponents[:, 0] <= 0, bound + 1e-9, 0.0)


@dataclass(frozen=True)
class _Saddle:
    """A good s and the width of the integrand, from the law of d that has two values, one of them -a."""

    tilt: Floats
    width: Floats
    log_estimate: Floats

    @classmethod
    def of(cls, n: int, eps: float, a: Floats, variance: Floats) -> _Saddle:
        other = eps + variance / (a + eps)
        share = variance / (variance + (a + eps) ** 2)
        pull = 0.85  # the pole at 0 pulls on the modulus less than on the integrand itself
        square, linear = a * other * (n + 1 + pull), n * eps + pull * (other - a) - a
        s = (linear + np.sqrt(linear * linear + 4 * square * pull)) / (2 * square)
        # Within a standard error of the mean, so large an s would make the mean of f positive.
        s = np.where(n * eps * eps < variance, np.minimum(s, 1.7 * eps / variance), s)
        s = np.minimum(s, (1 - 1e-6) / a)
        low, high = a / (1 - s * a), other / (1 + s * other)
        width = ((n * share + 1) * low**2 + n * (1 - share) * high**2 + 1 / s**2) ** -0.5
        height = -(n * share + 1) * np.log1p(-s * a) - n * (1 - share) * np.log1p(s * other)
        return cls(s, width, height + np.log(width / s / math.sqrt(2 * math.pi)))


def _reach_down(means: Floats, eps: float) -> Floats:
    """An a that is at least 1 - y, and is not so small that s leaves the scale of the data."""
    return np.maximum(1 - means - eps + 2 * _ULP, min(eps, 1 - eps) / 1000)


def _mean_above_parabola(
    z: Any, touch: Floats, ends: tuple[Floats, Floats], mean: float, variances: tuple[Floats, Floats]
) -> Floats:
    """A bound on the mean of f(d), for d between the ends with this mean and a variance in this range.

    The parabola is tangent to f at `touch`, and bent to clear it at both ends. It is then lifted by the most
    that f exceeds it. The slope of their difference has two more roots, those of a quadratic.
    """
    turned = z / (1 + z * touch)
    slope, square = turned.real, turned.real**2 + turned.imag**2
    left, right = (end - touch for end in ends)

    def above_tangent(step: Floats) -> Any:
        log, room = _log_modulus(turned, step)
        return slope * step - log + room

    bend = np.fmax(above_tangent(left) / left**2, above_tangent(right) / right**2)
    bend += _ROUNDING * np.abs(bend)
    a, b, c = -2 * bend * square, slope * (square - 4 * bend), 2 * slope * slope - square - 2 * bend
    half = -(b + np.copysign(np.sqrt(np.maximum(b * b - 4 * a * c, 0)), b)) / 2
    steps = np.fmin(np.fmax([half / a, c / half], left), right)
    lift = np.maximum((above_tangent(steps) - bend * steps**2).max(axis=0), 0)
    at_touch, room = _log_modulus(z, touch)
    spread = np.where(bend > 0, variances[1], variances[0]) + (mean - touch) ** 2
    terms = np.array([-at_touch, slope * (touch - mean), bend * spread, lift + room])
    total: Floats = terms.sum(axis=0) + _ROUNDING * np.abs(terms).sum(axis=0)
    return total


def _log_modulus(z: Any, d: Floats) -> tuple[Floats, Floats]:
    """ln |1 + z d|, and room for its rounding."""
    linear, quadratic = z.real * d, (z.real**2 + z.imag**2) * d * d
    inner = 2 * linear + quadratic
    log = np.log1p(inner) / 2
    return log, _ROUNDING * (np.abs(linear) + np.abs(log) + (np.abs(linear) + quadratic) / np.abs(1 + inner))


def _log_integral(exponents: Floats, s: Floats, t: Floats, a: Floats) -> Floats:
    """A bound on the integral, from bounds on n mean f(d) at the nodes.

    The logarithm of the integrand is convex in t^2, so it lies under its chords, and those integrate in
    closed form. Past the last node the exponent only falls, and the rest is under 1/(a t^2).
    """
    from scipy.special import erfcx

    exponents, top = exponents - exponents[:, :1], exponents[:, 0]
    logs = exponents - np.log((s * s + t * t) * ((1 - s * a) ** 2 + (a * t) ** 2)) / 2
    rate, heights = np.sqrt(-np.diff(logs) / np.diff(t * t)), np.exp(logs)
    pieces = (heights[:, :-1] * erfcx(rate * t[:, :-1]) - heights[:, 1:] * erfcx(rate * t[:, 1:])) / rate
    rest = np.exp(exponents[:, -1]) / (a[:, 0] * t[:, -1])
    total: Floats = top + np.log((pieces.sum(axis=1) * math.sqrt(math.pi) / 2 + rest) / math.pi)
    return total


def _quartered(cells: Floats, row: int) -> Floats:
    """Each cell in four, along the range that starts in this row."""
    edges = cells[row, :, None] + (cells[row + 1] - cells[row])[:, None] * _QUARTERS
    edges[:, -1] = cells[row + 1]
    parts = np.repeat(cells, 4, axis=1)
    parts[row], parts[row + 1] = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    return parts


@dataclass(frozen=True)
class SampleMean:
    """The error of the mean of independent outcomes in [0, 1], by Gaffke's theorem: P(p <= alpha) <= alpha.

    If the sample mean is eps or more under the true mean, raise the low values towards the true mean until
    it is exactly eps under. That raises p at y = the true mean, and lowers the mean of d^2. So the worst p
    of such data bounds the chance of that error. The other error is the same for 1 - x.

    A limit on the variance holds the mean of d^2 down, but for a chance that Chernoff's bound adds on.
    """

    #: For each error that counts, the range of the true mean, mirrored if the error is an overestimate.
    ranges: tuple[tuple[float, float], ...]
    variance: float | None = None

    def log_bound(self, n: int, eps: float) -> float:
        _, variance, log_beyond = self._best_allowance(n, eps)
        samples = self._samples(eps, variance)
        logs = {data: data.log_bound(n, eps) for data in set(samples)}
        return float(np.logaddexp.reduce([log_beyond, *(logs[data] for data in samples)]))

    def log_estimate(self, n: int, eps: float) -> float:
        return self._best_allowance(n, eps)[0]

    def _samples(self, eps: float, variance: float = 0.25) -> list[UnitSamples]:
        return [
            UnitSamples(max(low * (1 - _ULP) - eps, 0), high * (1 + _ULP) - eps, variance)
            for low, high in self.ranges
        ]

    def _best_allowance(self, n: int, eps: float) -> tuple[float, float, float]:
        """The estimate, the limit on the variance of the data that gives it, and ln P(that is exceeded)."""
        variances, logs = np.array([0.25]), np.array([-math.inf])
        if self.variance is not None:
            reach = max(max(high, 1 - low + _ULP) for low, high in self.ranges) ** 2 * (1 + _ULP)
            rate = self.variance / reach * (1 + _ULP)
            shares = rate + _ALLOWANCES * math.sqrt(rate / n) + _ALLOWANCES**2 / (8 * n)
            shares = shares[shares * reach < 0.25 + eps * eps]
            variances = np.append(variances, np.maximum(shares * reach * (1 + _ROUNDING) - eps * eps, 0))
            logs = np.append(logs, -n * kl_array(np.minimum(shares, 1), rate) * (1 - 1e-7))
        samples = self._samples(eps)
        estimates = {data: data.log_estimates(n, eps, variances) for data in set(samples)}
        totals = np.logaddexp.reduce([logs, *(estimates[data] for data in samples)])
        best = int(np.argmin(totals))
        return float(totals[best]), float(variances[best]), float(logs[best])
