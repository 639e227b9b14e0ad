"""The standard normal upper tail, its quantile and shortfall, and Riemann's zeta."""

from __future__ import annotations

import math

import numpy as np
from flint import arb, ctx, fmpq
from numpy.typing import ArrayLike

from boundcalc.formula.special.enclosures import convex_root, lost_bits, monotone_hull
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision


def normal_tail_array(z: ArrayLike) -> Floats:
    """Q(z) = P(Z >= z).

    >>> float(normal_tail_array(10))
    7.6198530241604...e-24
    """
    from scipy.special import ndtr

    return ndtr(-np.asarray(z, dtype=float))


def log_normal_tail_array(z: ArrayLike) -> Floats:
    """ln Q(z), which does not underflow."""
    from scipy.special import log_ndtr

    return log_ndtr(-np.asarray(z, dtype=float))


def normal_tail_ball(z: Real) -> Real:
    """`normal_tail_array` in ball arithmetic."""
    if z == 0:
        return fmpq(1, 2)
    return fmpq(int(z < 0)) if abs(z) == arb.pos_inf() else (z / arb(2).sqrt()).erfc() / 2


def normal_quantile_array(delta: ArrayLike) -> Floats:
    """The z with Q(z) = delta. Taking the upper tail avoids rounding 1 - delta.

    >>> float(normal_quantile_array(0.025))
    1.95996398454005...
    """
    from scipy.special import ndtri

    return 0.0 - ndtri(np.asarray(delta, dtype=float))


def normal_quantile_ball(delta: Real) -> Real:
    """`normal_quantile_array` in ball arithmetic."""

    def at(delta: Real) -> Real:
        if 2 * delta == 1:
            return fmpq(0)
        return -at(1 - delta) if 2 * delta > 1 else arb(2 * delta).erfcinv() * arb(2).sqrt()

    return monotone_hull(at, [delta], [-1])


def normal_shortfall_array(delta: ArrayLike) -> Floats:
    """E(Z | Z > z) for the z with Q(z) = delta: the mean of the top share delta of a normal law.

    >>> float(normal_shortfall_array(0.025))
    2.33780279220141...
    """
    from scipy.special import erfcx

    return math.sqrt(2 / math.pi) / erfcx(normal_quantile_array(delta) / math.sqrt(2))


def normal_shortfall_ball(delta: Real) -> Real:
    """`normal_shortfall_array` in ball arithmetic."""

    def at(delta: Real) -> Real:
        z = arb(normal_quantile_ball(delta))
        return (-z * z / 2).exp() / (2 * arb.pi()).sqrt() / delta

    return monotone_hull(at, [delta], [-1])


def log_shortfall_inverse_array(s: ArrayLike) -> Floats:
    """ln delta for the delta whose shortfall is s, for s >= 1/2.

    >>> float(np.exp(log_shortfall_inverse_array(2.337802792201415)))
    0.0250000000...
    """
    from scipy.special import erfcx

    s = np.where(np.greater_equal(s, 0.5), s, np.nan)
    z = s - 1 / (s + 1 / (1 + 2 * s))
    near = np.minimum(z, 1e6)  # further out, the guess is exact and the slope cancels
    for _ in range(5):  # Newton's method, on a convex function
        here = math.sqrt(2 / math.pi) / erfcx(near / math.sqrt(2))
        near = np.minimum(near - (here - s) / (here * (here - near)), 1e6)
    return log_normal_tail_array(np.where(z < 1e6, near, z))


def shortfall_inverse_ball(s: Real) -> Real:
    """The delta itself, in ball arithmetic."""

    def at(s: Real) -> Real:
        def excess(shifted: arb) -> tuple[arb, arb]:
            z = shifted - 1
            here = (-z * z / 2).exp() / (2 * arb.pi()).sqrt() / normal_tail_ball(z)
            return here - s, here * (here - z)

        if s > arb(2) ** ctx.prec:  # by Mills' ratio, z lies between s - 2/s and s
            return normal_tail_ball(arb(s).union(arb(s - 2 / s)))
        with working_precision(ctx.prec + 2 * lost_bits(1 / s) + 8):
            guess = arb(1 + s - 1 / (s + 1))
            return normal_tail_ball(convex_root(excess, guess, 4 * lost_bits(1 / s)) - 1)

    return monotone_hull(at, [s], [-1]) if 2 * s >= 1 else arb.nan()


def zeta_array(s: ArrayLike) -> Floats:
    """The sum of k^-s over k >= 1, for s > 1."""
    from scipy.special import zeta

    return np.where(np.greater(s, 1), zeta(np.asarray(s, dtype=float)), np.nan)


def zeta_ball(s: Real) -> Real:
    """`zeta_array` in ball arithmetic."""
    return arb(s).zeta() if s > 1 else arb.nan()
