"""Bennett's h, the binary relative entropy kl, and their inverses, free of cancellation.

Arrays are good to 1e-12, relatively. Both terms of kl(q, p) = p h((q-p)/p) + (1-p) h((p-q)/(1-p)) are
nonnegative, so kl is as accurate as h and the gap q - p are.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from flint import arb, ctx, fmpq
from numpy.typing import ArrayLike

from boundcalc.formula.special.enclosures import (
    clipped,
    convex_root,
    is_point,
    lost_bits,
    may_lie_in,
    monotone_hull,
)
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision

# Temporaries of this many floats stay in the processor's cache. With fewer, time goes to the interpreter.
_CHUNK = 2**15


def in_chunks(kernel: Callable[..., Floats], *arguments: ArrayLike, size: int = _CHUNK) -> Floats:
    """Apply a function of flat arrays to broadcast arguments, a piece at a time. It may return rows."""
    arrays = np.broadcast_arrays(*(np.asarray(argument, dtype=float) for argument in arguments))
    flat = [array.reshape(-1) for array in arrays]
    with np.errstate(all="ignore"):
        starts = range(0, flat[0].size, size)
        pieces = [kernel(*(array[start : start + size] for array in flat)) for start in starts]
    result = pieces[0] if len(pieces) == 1 else np.concatenate(pieces or [np.zeros(0)], axis=-1)
    return result.reshape(result.shape[:-1] + arrays[0].shape)


def deviance(count: Floats, mean: Floats, gap: Floats) -> Floats:
    """count ln(count/mean) - gap, which is mean h(gap/mean), for gap = count - mean known accurately."""
    ratio = gap / (count + mean)
    square = ratio * ratio
    # The series of artanh (Loader 2000): its next term is under 1e-16 of the sum where it is used.
    series = square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9 + square / 11))))
    quotient = count / mean
    direct = count * np.log(quotient)
    if not (is_ordinary := (quotient > 1e-300) & (quotient < 1e300)).all():
        direct = np.where(is_ordinary, direct, np.where(count > 0, count * (np.log(count) - np.log(mean)), 0))
    return np.where(square < 1e-3, ratio * (gap + 2 * count * series), direct - gap)


def bennett_h_array(u: ArrayLike) -> Floats:
    """h(u) = (1 + u) ln(1 + u) - u for u >= -1, and infinite below.

    >>> float(bennett_h_array(2e-9))
    1.99999999866666...e-18
    """

    def kernel(u: Floats) -> Floats:
        return np.where((u < -1) | (u == np.inf), np.inf, deviance(1 + u, np.ones(1), u))

    return in_chunks(kernel, u)


def bennett_h_ball(u: Real) -> Real:
    """`bennett_h_array` in ball arithmetic."""
    if is_point(u) or u > 0 or u < 0:
        return monotone_hull(_h_at, [u], [1 if u > 0 else -1])
    return arb(_h_at(u.lower())).union(_h_at(u.upper())).union(arb(0))


def _h_at(u: Real) -> Real:
    if u == 0 or u == -1:
        return fmpq(0 if u == 0 else 1)
    if u < -1 or u == arb.pos_inf():
        return arb.pos_inf()
    with working_precision(ctx.prec + 8):
        if abs(u) < arb(2) ** -ctx.prec:
            return arb(u) ** 2 / 2 * arb(1, arb(u).abs_upper())
        with working_precision(ctx.prec + lost_bits(u)):
            return arb(1 + u) * (arb(1 + u).log() if 2 * u < -1 else arb(u).log1p()) - u


def bennett_h_inverse_array(y: ArrayLike) -> Floats:
    """The u >= 0 with h(u) = y.

    >>> float(bennett_h_inverse_array(1.0))  # e - 1
    1.71828182845904...
    """

    def kernel(y: Floats) -> Floats:
        s = np.sqrt(2 * y)
        u = s + y / (3 + 0.6 * np.log1p(0.3 * y))
        for _ in range(3):
            slope = np.log1p(u)
            step = 1 + u - (u + y) / slope
            u -= step / (1 - 0.5 * step / (1 + u) / slope)
        if (small := s < 4e-3).any():
            s = s[small]
            u[small] = s * (1 + s * (1 / 6 + s * (-1 / 72 + s * (1 / 270 - s * 23 / 17280))))
        return np.where(y > 1e307, np.inf, u)

    return in_chunks(kernel, y)


def bennett_h_inverse_ball(y: Real) -> Real:
    """`bennett_h_inverse_array` in ball arithmetic."""

    def at(y: Real) -> Real:
        if y <= 0:
            return fmpq(0)
        guess = arb(2 * y).sqrt() + y / (3 + arb(y).log1p() / 2)
        return convex_root(lambda u: (arb(_h_at(u) - y), u.log1p()), guess, 0)

    return arb.nan() if y < 0 else y if y == arb.pos_inf() else monotone_hull(at, [y], [1])


def kl_of_gap(q: Floats, p: Floats, gap: Floats, q_rest: Floats, p_rest: Floats) -> Floats:
    """kl(q, p) from q - p, 1 - q and 1 - p, where the caller knows these better than subtraction does."""
    total = deviance(q, p, gap) + deviance(q_rest, p_rest, -gap)
    outside = (q < 0) | (q_rest < 0) | (p <= 0) | (p_rest <= 0)
    return np.where(gap == 0, 0, np.where(outside, np.inf, total))


def kl_array(q: ArrayLike, p: ArrayLike) -> Floats:
    """kl(q, p) = q ln(q/p) + (1-q) ln((1-q)/(1-p)); infinite where either leaves [0, 1].

    >>> float(kl_array(0.1, 0.9))
    1.75777966186897...
    """
    return in_chunks(lambda q, p: kl_of_gap(q, p, q - p, 1 - q, 1 - p), q, p)


def kl_ball(q: Real, p: Real) -> Real:
    """`kl_array` in ball arithmetic."""
    if q > p or q < p:
        return monotone_hull(_kl_at, [q, p], [1, -1] if q > p else [-1, 1])
    if is_point(q) and is_point(p) and q == p:
        return fmpq(0)
    # kl is at most the chi-square divergence.
    return (arb(q - p).abs_upper() ** 2 / arb(p * (1 - p))).union(arb(0))


def _kl_at(q: Real, p: Real) -> Real:
    if q == p:
        return fmpq(0)
    if q < 0 or q > 1 or p <= 0 or p >= 1:
        return arb.pos_inf()
    gap = q - p
    with working_precision(ctx.prec + 2 * lost_bits(gap / (p * (1 - p))) + 8):
        total = arb(0)
        for weight, mean, shift in ((q, p, q - p), (1 - q, 1 - p, p - q)):
            if weight != 0:
                near = abs(shift) * 2 < mean
                total += weight * (arb(shift / mean).log1p() if near else arb(weight / mean).log())
        return total


def kl_gap_inverse_array(q: ArrayLike, c: ArrayLike) -> Floats:
    """The largest gap with kl(q, q + gap) <= c: the upper inverse of kl, less q.

    >>> float(kl_gap_inverse_array(0.1, 1e-14))
    4.24264122...e-08
    """
    return in_chunks(_gap_inverse, q, c)


def _gap_inverse(q: Floats, c: Floats) -> Floats:
    # In y = ln((1-q)/(1-p)) the equation is y - odds ln(p/q) = c/(1-q), which is convex and nearly linear.
    rest = 1 - q
    odds = q / rest
    level = c / rest
    drift = level * (2 - q) / 3
    y = drift + np.sqrt((level - drift) ** 2 + 2 * q * level)  # right as c -> 0 and as c -> inf
    for _ in range(3):
        share = -np.expm1(-y)
        total = odds + share
        step = (y - level - odds * np.log1p(share / odds)) * total / (share + share * odds)
        y -= step / (1 - 0.5 * step * odds * (1 - share) / (total * share))
        if np.abs(step / y).max() < 2e-5:
            break
    gap = -rest * np.expm1(-y)
    if (delicate := ~((y > 2e-3 * q) & (level > 1e-140) & (q > 0))).any():
        gap[delicate] = _delicate_gap_inverse(q[delicate], c[delicate], gap[delicate])
    return gap


def _delicate_gap_inverse(q: Floats, c: Floats, rough: Floats) -> Floats:
    """Ends of the domain, and gaps so small beside q that the two terms of kl cancel."""
    rest = 1 - q
    root = np.sqrt(2 * c) * np.sqrt(q * rest)
    drift = 2 * c * (1 - 2 * q) / 3
    gap = np.where((root < 1e-2 * q * rest) | ~(rough > 0), np.hypot(root, c / 3) + drift, rough)
    for _ in range(6):
        p, p_rest = q + gap, rest - gap
        gap = gap - (kl_of_gap(q, p, -gap, rest, p_rest) - c) / gap * p * p_rest
    gap = np.where(c > 40 * rest, rest, np.where(q < 1e-20 * c, -np.expm1(-c), gap))
    gap = np.where((c == 0) | (rest == 0), 0, gap)
    return np.where((q >= 0) & (rest >= 0) & (c >= 0), gap, np.nan)


def kl_gap_inverse_ball(q: Real, c: Real) -> Real:
    """`kl_gap_inverse_array` in ball arithmetic."""
    if not may_lie_in(q, 0, 1) or c < 0:
        return arb.nan()
    if arb(c) == arb.pos_inf():
        return 1 - q
    if is_point(q):
        return monotone_hull(_gap_inverse_at, [q, c], [1, 1])
    return monotone_hull(lambda q, c: clipped(q, 0, 1) + _gap_inverse_at(q, c), [q, c], [1, 1]) - q


def kl_inverse_array(q: ArrayLike, c: ArrayLike) -> Floats:
    """The largest p with kl(q, p) <= c.

    >>> kl_inverse_array([0.5, 1], [20, 0.1]).tolist()
    [1.0, 1.0]
    """
    return np.minimum(np.add(q, kl_gap_inverse_array(q, c)), 1)


def kl_inverse_ball(q: Real, c: Real) -> Real:
    """`kl_inverse_array` in ball arithmetic."""
    return q + kl_gap_inverse_ball(q, c)


def _gap_inverse_at(q: Real, c: Real) -> Real:
    q = clipped(q, 0, 1)
    if q == 1 or c <= 0:
        return fmpq(0)
    if q == 0:
        return -arb(-c).expm1()

    def equation(y: arb) -> tuple[arb, arb]:
        odds, share = arb(q / (1 - q)), -(-y).expm1()
        return y - c / (1 - q) - odds * (share / odds).log1p(), share * (1 + odds) / (odds + share)

    level = arb(c / (1 - q))
    drift = level * (2 - q) / 3
    guess = drift + ((level - drift) ** 2 + 2 * q * level).sqrt()
    return (q - 1) * (-convex_root(equation, guess, lost_bits(guess / q))).expm1()
