"""Implicit solutions on arrays: locate each edge in plain floats, then prove it with error bounds.

Each attempt is slower and surer than the one before, and sees only the points that are left.
"""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.formula.floats import FloatOrFloats
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.exact import exact
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision
from boundcalc.inversion.array_inequality import SMALLEST, ArrayInequality, Points, Staircase
from boundcalc.inversion.array_roots import PILOT_WIDTH, Axis, Trend, bracketed, by_secant
from boundcalc.inversion.batch import Attempt, Batch, Progress, point_at

#: Where a formula is looked at in place of infinity.
_FAR = 1e100
#: A secant that stops a step too soon is about this far from the edge, in log scale.
_NEAR_MISS = 2e-8
_STRAYED = 3.0
#: A search for an integer that finds no edge ends beyond this.
_LAST_INTEGER = 2.0**51
#: Gives, for each point, a value of the target from which a search finds the right edge.
Starts = Callable[[Points], Floats]
#: Makes an attempt from a comparison, a batch, the sense, and the estimates that earlier attempts left.
Step = Callable[[ArrayInequality, Batch, int, Floats], Attempt]


def from_trend(comparison: ArrayInequality, batch: Batch, sense: int, starts: Starts | None) -> Attempt:
    """Solves a few points in brackets, and predicts the rest so well that a few secant steps suffice."""
    load, axis = comparison.on(batch), Axis(comparison.domain, comparison.has_steps)
    pilot = load(np.unique(np.linspace(0, batch.count - 1, 64 if batch.count < 6400 else 192).astype(int)))
    trend = Trend(
        pilot,
        axis,
        bracketed(pilot, axis, sense, starts(pilot) if starts else np.nan, stride=2, width=PILOT_WIDTH),
    )

    def attempt(chunk: slice) -> Progress:
        t, slope = trend.at(points := load(chunk))
        if not trend.has_slope:
            edges = _bracketed_from(axis.value(t), Staircase.of(points), axis, sense, batch.tolerance)
            return _proved(points, edges, sense, batch.tolerance)
        found = _proved(points, by_secant(points, axis, t, slope), sense, batch.tolerance)
        # A secant that has strayed leaves a worse estimate than the one that it began with.
        left = np.flatnonzero(~found.settled)
        strayed = left[~(np.abs(axis.coordinate(found.values[left]) - t[left]) < _STRAYED)]
        found.values[strayed] = axis.value(t[strayed])
        return found

    return attempt


def in_brackets(
    comparison: ArrayInequality, batch: Batch, sense: int, estimates: Floats, at_jumps: bool = False
) -> Attempt:
    load, axis = comparison.on(batch), Axis(comparison.domain, comparison.has_steps)

    def attempt(chunk: slice) -> Progress:
        points = load(chunk)
        searched = Staircase.of(points) if at_jumps else points
        edges = _bracketed_from(estimates[chunk], searched, axis, sense, batch.tolerance)
        return _proved(points, edges, sense, batch.tolerance)

    return attempt


def _bracketed_from(estimates: Floats, points: Points, axis: Axis, sense: int, tolerance: float) -> Floats:
    width = 1e-16 if points.comparison.domain.integer else tolerance
    return bracketed(points, axis, sense, estimates, stride=_NEAR_MISS, width=width)


def _proved(points: Points, edges: Floats, sense: int, tolerance: float) -> Progress:
    """Settles the points that hold just on one side of their edge, and fail or end just on the other."""
    domain, low = points.comparison.domain, points.least
    hard = low if sense > 0 else points.high
    if domain.integer:
        good = np.clip(np.ceil(edges - 1e-9) if sense > 0 else np.floor(edges + 1e-9), low, points.high)
        if not (is_found := np.abs(good) < _LAST_INTEGER).all():  # else no number would count as exact
            good = np.where(is_found, good, np.clip(1, low, points.high))
        bad, at_end = good - sense, good == hard
    else:
        reach = np.abs(edges) * (1.5 * sense * tolerance)
        good, bad = np.clip(edges + reach, low, points.high), edges - reach
        at_end = bad <= hard if sense > 0 else bad >= hard
    if at_end.any():
        good, bad = np.where(at_end, hard, good), np.where(at_end, hard, bad)
    gap, doubt = points.measured(good)
    fails = points.fails_beside(bad, doubt)
    return Progress(good, points.applies & points.holds(gap, doubt) & (fails | at_end))


def in_balls(comparison: ArrayInequality, batch: Batch, sense: int, estimates: Floats) -> Attempt:
    """Floats often find an edge that their error bounds cannot prove. Two rigorous tests can."""
    inverse = comparison.inverse
    holds = operator.lt if inverse.inequality.strict else operator.le
    grain = 2 * SMALLEST * (estimates != 0)  # subnormal floats lie further apart than the tolerance
    good = estimates + sense * grain
    bad = good - sense * (1 if inverse.domain.integer else 2 * (batch.tolerance * np.abs(good) + grain))
    is_inside = (np.minimum(good, bad) > batch.low) & (np.maximum(good, bad) < batch.high)
    is_inside &= (good != bad) & (np.abs(good) < (_LAST_INTEGER if inverse.domain.integer else np.inf))

    # Floats see nothing of a formula at the smallest of them, which stands for any answer below it.
    may_underflow = (
        (np.abs(estimates) < 1e-300) & (batch.low == 0) & (sense > 0 and not inverse.domain.integer)
    )

    def is_edge(index: int) -> bool:
        gap = comparison.gap_in_balls(point_at(batch.values, index))
        if may_underflow[index] and holds(gap(fmpq(1, 2**1074)), 0):
            good[index] = SMALLEST
            return True
        # A float must hold both as the decimal that it prints and as its bits.
        here = (min if sense > 0 else max)(exact(x := float(good[index])), fmpq(*x.as_integer_ratio()))
        return bool(
            is_inside[index] and holds(gap(here), 0) and gap(fmpq(*bad[index].as_integer_ratio())) > 0
        )

    def attempt(chunk: slice) -> Progress:
        settled = (is_inside | may_underflow)[chunk]
        for place in np.flatnonzero(settled).tolist():
            try:
                with working_precision():
                    settled[place] = is_edge(chunk.start + place)
            except BoundError:
                settled[place] = False
        return Progress(good[chunk], settled)

    return attempt


def at_the_ends(comparison: ArrayInequality, batch: Batch, sense: int, estimates: Floats) -> Attempt:
    """For a monotone formula: the points that fail even at the easy end, or hold out to infinity."""
    load, domain = comparison.on(batch), comparison.domain
    is_closed = domain.high_closed if sense > 0 else domain.low_closed

    def attempt(chunk: slice) -> Progress:
        points = load(chunk)
        easy, hard = (np.asarray(end, dtype=float) for end in (points.high, points.low)[::sense])
        is_open = (easy == domain.ends[sense > 0]) & (not is_closed)
        inward = is_open * sense * (np.minimum(np.abs(easy), _FAR) * 1e-10 + 1 / _FAR)
        easiest = np.clip(easy - inward, -_FAR, _FAR)
        fails = points.fails(easiest)
        if (is_limit := (np.abs(easy) > _FAR) | (is_open & (easy == 0))).any() and fails.any():
            is_level = _is_flat(points, easiest, np.sign(easiest) * np.sqrt(np.abs(easiest)))
            for further in (easiest**3, easy):  # a term may be too small to show as yet
                is_level = is_level & ~(points.gap(further) <= 0)
            fails = fails & (~is_limit | is_level)
        holds, hardest = np.isinf(hard), np.asarray(-sense * _FAR)
        if holds.any():
            holds = holds & points.holds(*points.measured(hardest)) & _is_flat(points, hardest, hard)
        return Progress(np.where(holds, hard, estimates[chunk]), holds, fails)

    return attempt


def _is_flat(points: Points, x: FloatOrFloats, other: FloatOrFloats) -> Mask:
    """Whether both sides have stopped changing between two values of the target."""
    here, there = points.sides(x), points.sides(other)
    return (here[0] == there[0]) & (here[1] == there[1])
