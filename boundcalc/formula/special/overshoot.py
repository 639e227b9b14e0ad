"""The best tail bound that a binomial's hinge moments give.

For B ~ Bin(n, p), t = n (p + eps) and a power of 1 or 2, the bound is

    the least of E (B - h)_+^power / (t - h)^power over n p <= h < t.

It falls in n, because the mean of more draws is smaller in convex order. The ratio falls and then rises
in h. With k = ceil(h), it has turned once k + E O^power / E O^(power - 1) >= t, where O is the overshoot
B - k given B >= k; so a short search over whole k finds the least.
"""

from __future__ import annotations

import numpy as np
from flint import arb, ctx, fmpq
from numpy.typing import ArrayLike

from boundcalc.formula.special.binomial import (
    POINTS_AT_ONCE,
    Counts,
    binomial_mass_ball,
    binomial_tail_ball,
    whole_above,
)
from boundcalc.formula.special.enclosures import lost_bits, may_lie_in, monotone_hull
from boundcalc.formula.special.entropy import in_chunks
from boundcalc.foundation.exact import Real, midpoint
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision


def log_hinge_bound_array(n: ArrayLike, eps: ArrayLike, p: ArrayLike, power: int) -> Floats:
    """The log of the bound.

    >>> float(np.exp(log_hinge_bound_array(2, 0.25, 0.5, 1)))  # h = 1: (1/4)/(1/2)
    0.5...
    """
    return np.minimum(log_hinge_bound_and_gain(n, eps, p, power)[0], 0)


def log_hinge_bound_and_gain(n: ArrayLike, eps: ArrayLike, p: ArrayLike, power: int) -> Floats:
    """The log of the ratio, which may pass 0, and at most how far it moves per relative error in eps or p."""
    return in_chunks(lambda n, eps, p: _log_bound(np.floor(n), eps, p, power), n, eps, p, size=POINTS_AT_ONCE)


def _log_bound(n: Floats, eps: Floats, p: Floats, power: int) -> Floats:
    mean, spare = n * p, n * (1 - p)
    level = np.minimum(n * eps, spare)
    # The first count above the mean, its misses and its distance, each worked from the smaller side.
    base = np.where(p < 0.5, np.floor(mean) + 1, n - np.ceil(spare) + 1)
    room = np.where(p < 0.5, n - base, np.ceil(spare) - 1)
    lead = np.where(p < 0.5, np.floor(mean) - mean + 1, np.where(room > 0, spare - np.ceil(spare) + 1, spare))

    def moments(offset: Floats) -> tuple[Counts, Floats, Floats, Floats]:
        counts = Counts(base + offset, room - offset, mean, spare, lead + offset)
        odds, terms = counts.integrand()
        share, total = odds / (1 + odds), terms.sum(axis=1)
        first = counts.misses * (terms * share).sum(axis=1) / total
        second = first + counts.misses * (counts.misses - 1) * (terms * share * share).sum(axis=1) / total
        return counts, total, first, second

    low, high = np.full(n.size, -1.0), np.clip(np.ceil(level - lead), 0, room)
    spread = mean * (1 - p)
    offset = np.clip(np.round(level - lead - power * spread / (level + 0.3 * np.sqrt(spread))), 0, high)
    before, excess_before = offset, np.zeros(n.size)
    for _ in range(64):
        counts, total, first, second = moments(offset)
        reach = first if power == 1 else np.where(first > 0, second / first, 0)
        excess = counts.gap + reach - level
        low, high = np.where(excess < 0, offset, low), np.where(excess < 0, high, offset)
        # The moments at the count below follow from these, which mostly closes the bracket at once.
        kept = total / (total + counts.hits * spare / ((counts.misses + 1) * mean))
        below = kept * (first + 1) if power == 1 else (second + 2 * first + 1) / (first + 1)
        low = np.where(counts.gap - 1 + below < level, np.maximum(low, offset - 1), low)
        # The best count is about |excess| + 1 away, and each step to it gains excess/reach^2 of the ratio.
        flat = np.abs(excess) * (np.abs(excess) + 1) < 1e-14 * reach * reach
        settled = flat | ~(high - low > 1)
        if (flat | (settled & (offset == high)) | np.isnan(excess)).all():
            break
        slope = np.where(offset == before, 0.8, np.clip((excess - excess_before) / (offset - before), 0.2, 1))
        before, excess_before = offset, excess
        guess = np.clip(np.ceil(offset - excess / slope), low + 1, high - 1)
        offset = np.where(flat, offset, np.where(settled, high, guess))

    short, back = level - counts.gap, np.minimum(counts.gap, 1)  # t - k and k - h
    if power == 2:
        back = np.where(short > first, np.clip((second - first * short) / (short - first), 0, back), back)
    distance = level - (counts.gap - back)  # short + back would cancel when the level is far under one count
    ratio = (first + back if power == 1 else (second + back * (2 * first + back)) / distance) / distance
    result = counts.log_mass() + np.log(total * ratio)
    # Just past the top of the range the bound drops from p^n to 0; rounding must not decide that.
    impossible = (eps > (1 - p) + 4e-16) | (p <= 0) | (p >= 1)
    result = np.where(eps <= 0, 0, np.where(impossible, -np.inf, np.where(np.isnan(result), 0, result)))
    result = np.where((n >= 1) & (p >= 0) & (p <= 1) & ~np.isnan(eps), result, np.nan)
    # The level moves the denominator. At a fixed level, p acts through the variance, and so on the exponent.
    gain = np.where(eps > 1 - p, 0, (power * level / distance + 4 * (2 + np.abs(result))) / (1 - p))
    return np.array([result, np.where(np.abs(eps + p - 1) < 1e-12, np.inf, gain)])


def hinge_bound_ball(n: Real, eps: Real, p: Real, power: int) -> Real:
    """The bound itself, in ball arithmetic."""

    def at(n: Real, top: Real, p: Real) -> Real:
        if top <= p:
            return fmpq(1)
        count, top, p = max(1, -whole_above(-n)), midpoint(top), midpoint(p)
        if top > 1 or p <= 0:
            return fmpq(0)
        if top == 1:
            return binomial_tail_ball(count, count, p)
        with working_precision(ctx.prec + 2 * count.bit_length() + lost_bits(p) + 16):
            return _least_ratio(count, count * top, p, power).min(arb(1))

    if not (may_lie_in(n, 1) and may_lie_in(abs(eps), 0) and may_lie_in(p, 0, 1)):
        return arb.nan()
    return monotone_hull(at, [n, p + eps, p], [-1, -1, 1])


def _least_ratio(n: int, top: fmpq, p: fmpq, power: int) -> arb:
    mean = n * p
    spread = mean * (1 - p)
    seen: dict[int, tuple[arb, arb, arb]] = {}

    def moments(k: int) -> tuple[arb, arb, arb]:
        mass, gap = binomial_mass_ball(n, k, p), k - mean
        if k == n:
            return mass, arb(0), arb(0)
        if k + 1 in seen:
            tail = seen[k + 1][0] + mass
        elif k - 1 in seen and gap < spread:  # farther out, the subtraction would cancel
            tail = seen[k - 1][0] - binomial_mass_ball(n, k - 1, p)
        else:
            tail = arb(binomial_tail_ball(n, k, p))
        pull = k * (1 - p) * mass / tail  # E(B - n p | B >= k)
        return tail, pull - gap, spread + gap * gap - pull * (gap + p)

    low, high = int(mean.floor()), int(top.ceil())
    k = whole_above(top - power * spread / (top - mean + arb(spread).sqrt() / 3))
    before = None
    while high - low > 1:
        k = min(max(k, low + 1), high - 1)
        _, first, second = seen[k] = moments(k)
        excess = (k - top + (first if power == 1 else second / first)).mid()
        low, high = (k, high) if excess < 0 else (low, k)
        slope = ((excess - before[1]) / (k - before[0])).max(arb(0.2)) if before else arb(0.8)
        before, k = (k, excess), k + whole_above((-excess / slope).mid())

    tail, first, second = seen.get(high) or moments(high)
    short, back = top - high, arb(min(high - mean, fmpq(1)))
    if power == 1:
        return tail * (first + back) / (short + back)
    if short > first:
        back = back.min((second - first * short) / (short - first)).max(arb(0))
    return tail * (second + back * (2 * first + back)) / (short + back) ** 2
