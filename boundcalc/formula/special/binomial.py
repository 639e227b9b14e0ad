"""Binomial tails at any n and any depth.

With x = 1 - t/p in the beta integral, and r = p/(1-p),

    P(B >= k) = P(B = k) k Integral_0^1 (1 - x)^(k-1) (1 + r x)^(n-k) dx.

Above the mean the integrand is a falling log-concave polynomial, so a fixed Gauss-Legendre rule on the
stretch where it matters takes the same time at n = 20 as at n = 2e10, and nothing underflows.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from flint import arb, ctx, fmpq, fmpz
from numpy.typing import ArrayLike

from boundcalc.formula.special.enclosures import clipped, may_lie_in, monotone_hull
from boundcalc.formula.special.entropy import deviance, in_chunks
from boundcalc.formula.special.stirling import stirling_error
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision

_NODES = 28
POINTS_AT_ONCE = 4096  # each takes a row of nodes
_DEPTH = 37.0  # the integrand is dropped below exp(-_DEPTH)
_EXACT_TERMS = 256
_EXACT_BITS = 4096


@dataclass(frozen=True)
class Counts:
    """A count of a binomial law and its means, as flat float arrays.

    Each field is given on its own because the differences between them cancel: a caller that knows
    `gap` exactly gets ln P to 1e-12 at any n.
    """

    hits: Floats  # k
    misses: Floats  # n - k
    mean_hits: Floats  # n p
    mean_misses: Floats  # n (1 - p)
    gap: Floats  # k - n p

    @classmethod
    def of(cls, n: Floats, k: Floats, p: Floats) -> Counts:
        rest = 1 - p
        return cls(k, n - k, n * p, n * rest, np.where(p < 0.5, k - n * p, n * rest - (n - k)))

    def mirrored(self) -> Counts:
        """The same count with hits and misses exchanged, whose upper tail is this one's lower tail."""
        return Counts(self.misses, self.hits, self.mean_misses, self.mean_hits, -self.gap)

    def log_mass(self) -> Floats:
        """ln P(B = k), by the saddle-point form of Loader 2000."""
        k, m = self.hits, self.misses
        exponent = deviance(k, self.mean_hits, self.gap) + deviance(m, self.mean_misses, -self.gap)
        front = stirling_error(k + m) - stirling_error(k) - stirling_error(m)
        front += np.log((1 / k + 1 / m) / (2 * math.pi)) / 2
        return np.where((k > 0) & (m > 0), front, 0) - exponent

    def integrand(self) -> tuple[Floats, Floats]:
        """At each node, r x and the term of P(B >= k)/P(B = k). Needs k >= 1 and k >= n p."""
        a, b, r = self.hits - 1, self.misses, self.mean_hits / self.mean_misses
        slope = self.gap * (1 + r) - 1
        slope = np.where(b > 0, slope, a)

        bend = a + b * r * r
        is_short = (bend < 1e6).all()  # else the two logs cancel

        def fall(x: Floats, a: Floats, b: Floats, r: Floats, slope: Floats) -> Floats:
            if is_short:
                return -a * np.log1p(-x) - b * np.log1p(r * x)
            return slope * x + a * _log1p_deficit(-x) + b * _log1p_deficit(r * x)

        reach = 2 * _DEPTH / (slope + np.sqrt(slope * slope + 2 * _DEPTH * bend))
        reach = np.fmin(reach, 1)
        for _ in range(2):  # Newton on a convex function ends beyond the root, which loses nothing
            x = np.fmin(reach, 0.999)
            rate = slope + x * (a / (1 - x) + b * r * r / (1 + r * x))
            reach = np.where(rate > 0, np.fmin(x + (_DEPTH - fall(x, a, b, r, slope)) / rate, 1), 1)
        nodes, weights = _float_rule()
        x = reach[:, None] * nodes
        a, b, r, slope = a[:, None], b[:, None], r[:, None], slope[:, None]
        return r * x, np.exp(-fall(x, a, b, r, slope)) * weights * (reach * self.hits)[:, None]

    def log_tail(self) -> Floats:
        """ln P(B >= k) for any whole k."""
        k, m = self.hits, self.misses
        below = self.gap < 0
        with np.errstate(all="ignore"):
            outer = Counts(
                np.where(below, m + 1, k),
                np.where(below, k - 1, m),
                np.where(below, self.mean_misses, self.mean_hits),
                np.where(below, self.mean_hits, self.mean_misses),
                np.where(below, 1 - self.gap, self.gap),
            )
            log_outer = np.minimum(outer.log_mass() + np.log(outer.integrand()[1].sum(axis=1)), 0)
            result = np.where(below, np.log1p(-np.exp(log_outer)), log_outer)
        certain = (k <= 0) | ((self.mean_misses <= 0) & (m >= 0))
        return np.where(certain, 0, np.where((m < 0) | (self.mean_hits <= 0), -np.inf, result))


def _log1p_deficit(x: Floats) -> Floats:
    """x - ln(1 + x)."""
    v = x / (2 + x)
    s = v * v
    return np.where(s < 1e-4, v * (x - s * (2 / 3 + s * (2 / 5 + s * 2 / 7))), x - np.log1p(x))


@cache
def _float_rule() -> tuple[Floats, Floats]:
    nodes, weights = np.array(_ball_rule(_NODES, 64), dtype=float).T
    return nodes, weights


@lru_cache(maxsize=32)
def _ball_rule(size: int, bits: int) -> tuple[tuple[arb, arb], ...]:
    """Gauss-Legendre nodes and weights on [0, 1]."""
    with working_precision(bits):
        roots = (arb.legendre_p_root(size, index, weight=True) for index in range(size))
        return tuple(((1 + node) / 2, weight / 2) for node, weight in roots)


def log_binomial_tail_array(n: ArrayLike, k: ArrayLike, p: ArrayLike) -> Floats:
    """ln P(Bin(n, p) >= k) for whole n. The error is under 1e-12 + 2e-15 (|result| + |k - n p|).

    >>> float(log_binomial_tail_array(5000, 4000, 0.5))
    -967.69765681081...
    """
    return _where_binomial(lambda n, k, p: Counts.of(n, np.ceil(k), p).log_tail(), n, k, p)


def log_binomial_cdf_array(n: ArrayLike, k: ArrayLike, p: ArrayLike) -> Floats:
    """ln P(Bin(n, p) <= k), without rounding 1 - p.

    >>> float(log_binomial_cdf_array(1e18, 0, 1e-18))
    -1.0...
    """
    return _where_binomial(lambda n, k, p: Counts.of(n, np.floor(k), p).mirrored().log_tail(), n, k, p)


def _where_binomial(tail: Callable[..., Floats], *arguments: ArrayLike) -> Floats:
    def kernel(n: Floats, k: Floats, p: Floats) -> Floats:
        return np.where((n >= 0) & (p >= 0) & (p <= 1) & ~np.isnan(k), tail(np.ceil(n), k, p), np.nan)

    return in_chunks(kernel, *arguments, size=POINTS_AT_ONCE)


def binomial_mass_ball(n: int, k: int, p: Real) -> arb:
    """P(Bin(n, p) = k), for 0 <= k <= n and 0 < p < 1."""
    with working_precision(ctx.prec + n.bit_length() + 16):
        ways = arb(n + 1).lgamma() - arb(k + 1).lgamma() - arb(n - k + 1).lgamma()
        return (ways + k * arb(p).log() + (n - k) * arb(1 - p).log()).exp()


def binomial_tail_ball(n: Real, k: Real, p: Real) -> Real:
    """P(Bin(n, p) >= k) for whole n: a rational where that is short, so that ties are exact, else a ball.

    >>> with working_precision():
    ...     binomial_tail_ball(4, 3, fmpq(1, 2)), float(binomial_tail_ball(2 * 10**10, 10**10, fmpq(1, 2)))
    (5/16, 0.50000282094791...)
    """
    if not _is_binomial(n, k, p):
        return arb.nan()
    return monotone_hull(
        lambda n, k, p: _tail(whole_above(n), whole_above(k), clipped(p, 0, 1)), [n, k, p], [1, -1, 1]
    )


def binomial_cdf_ball(n: Real, k: Real, p: Real) -> Real:
    """P(Bin(n, p) <= k), as `binomial_tail_ball` gives the other tail."""

    def at(n: Real, k: Real, p: Real) -> Real:
        with working_precision(ctx.prec + whole_above(n).bit_length()):
            rest = 1 - clipped(p, 0, 1)
        return _tail(whole_above(n), whole_above(n) + whole_above(-k), rest)

    return monotone_hull(at, [n, k, p], [-1, 1, -1]) if _is_binomial(n, k, p) else arb.nan()


def _is_binomial(n: Real, k: Real, p: Real) -> bool:
    return may_lie_in(n, 0) and may_lie_in(abs(k), 0) and may_lie_in(p, 0, 1)


def whole_above(value: Real) -> int:
    """The ceiling of an exact number, or of the centre of a ball."""
    if type(value) is not arb:
        return int(fmpq(value).ceil())
    mantissa, exponent = value.mid().man_exp()
    return (
        int(mantissa) << int(exponent) if exponent >= 0 else -(-int(mantissa) >> min(-int(exponent), 2**40))
    )


def _tail(n: int, k: int, p: Real) -> Real:
    if k <= 0 or k > n or p == 0 or p == 1:
        return fmpq(int(k <= 0 or (k <= n and p == 1)))
    if type(p) is fmpq:
        if 2 * p == 1 and 2 * k == n + 1:
            return fmpq(1, 2)
        if min(k, n - k) < _EXACT_TERMS and n * (p.q.bit_length() - 1) <= _EXACT_BITS:
            return _rational_tail(n, k, p) if n - k < k else 1 - _rational_tail(n, n - k + 1, 1 - p)
    with working_precision(ctx.prec + n.bit_length() + 16):
        below, rest = k < n * p, 1 - p
    return 1 - _outer_tail(n, n - k + 1, rest) if below else _outer_tail(n, k, p)


def _rational_tail(n: int, k: int, p: fmpq) -> fmpq:
    hit, miss = p.p, p.q - p.p
    term, total = hit**n, fmpz(0)
    for count in range(n, k - 1, -1):
        total += term
        term = term * (count * miss) // ((n - count + 1) * hit)
    return fmpq(total, p.q**n)


def _outer_tail(n: int, k: int, p: Real) -> arb:
    """P(B >= k) for k at or above the mean."""
    bits = ctx.prec
    with working_precision(32 * ((bits + n.bit_length() // 2 + 48) // 32)):
        odds = arb(p / (1 - p))
        ratio = _integrated_ratio(k, n - k, odds, bits)
        return binomial_mass_ball(n, k, p) * (_summed_ratio(k, n - k, odds, bits) if ratio is None else ratio)


def _summed_ratio(k: int, misses: int, odds: arb, bits: int) -> arb:
    """P(B >= k)/P(B = k) term by term. Ratios of terms fall, so a geometric series bounds the rest."""
    term = total = arb(1)
    negligible = arb(2) ** -(bits + 8)
    for j in range(misses):
        ratio = odds * (misses - j) / (k + j + 1)
        term *= ratio
        if j % 8 == 7 and term < negligible and ratio < 1:
            return total + (term / (1 - ratio)).union(arb(0))
        total += term
    return total


def _integrated_ratio(k: int, misses: int, odds: arb, bits: int) -> arb | None:
    """The same ratio by quadrature with a proved error; None where the plain sum is short."""
    a, b, depth = k - 1, misses, (bits + 8) * math.log(2)
    slope, bend = a - b * odds, a + b * odds * odds
    if not (a > 100 and b > 100 and slope * 3 < a):
        return None
    reach = (2.2 * depth / (slope + (slope * slope + 2.2 * depth * bend).sqrt())).mid()
    if not (reach < 0.4 and reach * odds < 0.8):
        return None

    def height(x: arb) -> arb:
        return (a * (-x).log1p() + b * (odds * x).log1p()).exp()

    # On the Bernstein ellipse of parameter 4 about [0, reach], the modulus at x + iy is at most
    # exp(-slope x + curvature y^2/2), by concavity along the real axis.
    left, right, up = reach * fmpq(9, 16), reach * fmpq(25, 16), reach * fmpq(15, 16)
    curvature = a / (1 - right) ** 2 + b * (odds / (1 - odds * left)) ** 2
    log_peak = (slope * left).max(-slope * right) + curvature * up * up / 2
    size = 8 * math.ceil((float(log_peak) + depth) / math.log(16) / 8 + 0.25)
    # On [-1, 1] Gauss's rule errs by at most 64 M/(15 (rho^2 - 1) rho^(2 size - 2)): Trefethen 2008.
    error = reach * log_peak.exp() / arb(16) ** (size - 1)
    beyond = height(reach) / (a / (1 - reach) - b * odds / (1 + odds * reach))
    total = sum((weight * height(reach * node) for node, weight in _ball_rule(size, ctx.prec)), arb(0))
    return k * (reach * total + arb(0, (error + beyond).abs_upper()))
