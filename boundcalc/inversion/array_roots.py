"""Locating where an inequality starts to hold, at many points at once. Nothing here is a proof."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from boundcalc.formula.floats import FloatOrFloats
from boundcalc.foundation.domains import Domain
from boundcalc.foundation.matrices import Floats
from boundcalc.inversion.array_inequality import SMALLEST, Points
from boundcalc.inversion.batch import Indices, part_of

_WIDEST = 1500  # no two coordinates are further apart
_SECANT_STEPS = 12
_BRACKET_STEPS = 120
_LONGEST_STEP = 8.0
_INSIDE = 1e-14
_SECOND_STRIDE = 0.05  # a start that is not all but right is seldom near
#: How roughly the points that a trend is fitted to are located.
PILOT_WIDTH = 0.05


class Axis:
    """The coordinate in which searches move: log x, or asinh x where x may be negative or a count of 0."""

    def __init__(self, domain: Domain, has_steps: bool) -> None:
        self._is_log = domain.ends[0] >= (1 if domain.integer else 0)
        self.is_integer = domain.integer
        self._far = 2.0**52 if domain.integer else 1e300
        #: A formula with steps may mean nothing between the integers.
        self.is_discrete = domain.integer and has_steps

    def value(self, t: Floats) -> Floats:
        return np.exp(t) if self._is_log else np.sinh(t)

    def coordinate(self, x: FloatOrFloats) -> Floats:
        if self._is_log:
            return np.log(np.clip(x, SMALLEST, self._far))
        return np.arcsinh(np.clip(x, -self._far, self._far))

    def ends(self, points: Points) -> tuple[Floats, Floats]:
        """Just inside the range: an end itself may round to a value past a pole, or with no meaning."""
        return self.coordinate(points.low) + _INSIDE, self.coordinate(points.high) - _INSIDE

    def snapped(self, t: Floats) -> tuple[Floats, Floats]:
        """The nearest place at which the formula may be evaluated: its coordinate and its value."""
        if not self.is_discrete:
            return t, self.value(t)
        x = np.rint(self.value(t))
        return self.coordinate(x), x

    def close_enough(self, x: Floats) -> FloatOrFloats:
        """An error in the coordinate that will seldom spoil the proof."""
        return 1e-4 / x if self.is_integer and self._is_log else 6e-11 * self.unit(x)

    def unit(self, x: Floats) -> FloatOrFloats:
        """About how far the coordinate moves for each relative change in a real x. Near 0, asinh x is x."""
        return 1.0 if self._is_log or self.is_integer else np.minimum(np.abs(x), 1)

    def grain(self, x: Floats, width: float) -> FloatOrFloats:
        """The width of a bracket that places x to a relative `width`, or within half an integer."""
        return (0.45 / (np.abs(x) + 1)).clip(width, 1) if self.is_integer else width * self.unit(x)

    def above(self, t: Floats, distance: float) -> Floats:
        """A coordinate so much higher, or the next integer's if that is further."""
        return (
            np.maximum(t + distance, self.coordinate(self.value(t) + 1)) if self.is_discrete else t + distance
        )


def bracketed(
    points: Points, axis: Axis, sense: int, start: FloatOrFloats, stride: float, width: float
) -> Floats:
    """The edge, to within a relative `width`; for an integer target, the first value that holds.

    From `start`, strides grow until they cross the edge, and from then on each halves the bracket. A secant
    step is taken instead wherever it stays inside and such steps keep shrinking (Brent's safeguard).
    """
    is_integer = axis.is_integer
    low, high = axis.ends(points)
    good, bad = (np.broadcast_to(end, len(points)) for end in (high, low)[::sense])
    t = np.clip(axis.coordinate(start), low, high)
    t = np.where(np.isnan(t), np.sinh((np.arcsinh(good) + np.arcsinh(bad)) / 2), t)
    # Rounding toward the failing side puts the edge of an integer target exactly at an integer.
    to_whole = np.floor if sense > 0 else np.ceil
    edges, active = np.empty(len(points)), np.arange(len(points))
    before, last = np.full((2, len(t)), np.nan)
    allowed = np.full(len(t), _LONGEST_STEP)
    for _ in range(_BRACKET_STEPS):
        x = axis.value(t)
        tried = to_whole(x).clip(points.low, points.high) if is_integer else x
        gap, residual = points.gap_and_residual(tried)
        # Several times as fast as numpy.where, which branches at each point.
        holds = (gap <= 0).astype(float)
        good, bad = holds * t + (1 - holds) * good, holds * bad + (1 - holds) * t
        halfway, grain = (good + bad) / 2 - t, axis.grain(x, width)
        reach, room = stride + 2 * grain if is_integer else stride, np.abs(halfway)
        step = np.minimum(np.maximum(halfway, -reach), reach) if stride < _WIDEST else halfway
        is_wide = 2 * room > grain
        stride = max(4 * stride, _SECOND_STRIDE)
        if points.has_slope:
            secant = residual * (t - before) / (last - residual)
            is_taken = ((share := secant / halfway) >= 0) & (share < 2) & (np.abs(secant) < allowed)
            # Going a little too far closes the bracket from its other side.
            step = np.where(is_taken, secant + is_wide * np.sign(halfway) * (grain / 4), step)
            allowed = np.where(is_taken, np.abs(t - before) / 2, room.clip(0, _LONGEST_STEP))
            before, last = t, residual
        t = t + step
        if not (count := np.count_nonzero(is_wide)):
            break
        if count < 0.7 * len(t):
            edges[active], kept = t, np.flatnonzero(is_wide)
            points, active = points.subset(kept), active[kept]
            t, good, bad, before, last, allowed = (a[kept] for a in (t, good, bad, before, last, allowed))
    edges[active] = t
    return np.rint(axis.value(edges)) if is_integer else axis.value(edges)


class Trend:
    """The edge and the slope there, fitted to a few solved points in the logs of their parts."""

    def __init__(self, pilot: Points, axis: Axis, edges: Floats) -> None:
        t, x = axis.snapped(axis.coordinate(edges))
        beside, other = axis.snapped(axis.above(t, 1e-4))
        residual, logs = pilot.residual(x), _logs(pilot).astype(float)
        slope = (pilot.residual(other) - residual) / (beside - t)
        # A part that is 0 or infinite stands for the most extreme that is not.
        finite = np.where(np.isfinite(logs), logs, np.nan)
        self._ends = [np.nan_to_num(end.reduce(finite, 1, keepdims=True)) for end in (np.fmin, np.fmax)]
        logs = logs.clip(*self._ends)
        usable = ~np.isnan(logs.sum(axis=0))
        for end in (pilot.low, pilot.high):
            usable &= np.abs(t - axis.coordinate(end)) > PILOT_WIDTH
        sloping = usable & np.isfinite(slope) & (slope != 0)
        #: False on a staircase, where a secant has nothing to follow.
        self.has_slope = 2 * sloping.sum() > usable.sum()
        self._sign = int(np.sign(np.sign(slope[sloping]).sum()))
        t = np.where(sloping, t - np.clip(residual / slope, -PILOT_WIDTH, PILOT_WIDTH), t)
        rows = sloping if self.has_slope else usable
        # A quadratic form in the logs, with as many of its rows as the points can determine.
        self._rank = max(min(len(logs), 7, rows.sum() // (3 * len(logs))), 1)
        products = (logs[: self._rank, None] * logs).reshape(-1, len(t))
        form = _fitted(products[:, rows], t[rows]).reshape(self._rank, -1)
        line = _fitted(logs[:, sloping], np.log(np.abs(slope[sloping])))
        self._weights = np.vstack([form, line]).astype(np.float32)

    def at(self, points: Points) -> tuple[Floats, Floats]:
        """The coordinate of the edge at each point, and the slope of the residual."""
        logs = _logs(points)
        if np.isinf(logs).any():
            logs = logs.clip(*self._ends, dtype=np.float32)
        sums = self._weights @ logs
        t = np.einsum("ij,ij->j", sums[:-1], logs[: self._rank])
        return t.astype(float), self._sign * np.exp(sums[-1])


def _fitted(terms: Floats, values: Floats) -> Floats:
    """Least squares, with a slight ridge, since terms repeat each other."""
    gram = terms @ terms.T
    return np.linalg.solve(gram + np.diag(1e-8 * gram.diagonal() + 1e-20), terms @ values).astype(float)


def _logs(points: Points) -> NDArray[np.float32]:
    """A row of ones, then the log of each part that varies. They only seed a search, so float32 will do."""
    rows = [value for value, _ in points.parts if value.ndim]
    logs = np.ones((1 + len(rows), len(points)), np.float32)
    for row, value in zip(logs[1:], rows, strict=True):
        np.log(np.abs(value, out=row), out=row)
        if np.isinf(row).any():  # perhaps only past the range of float32
            row[:] = np.log(np.abs(value))
    return logs


def by_secant(points: Points, axis: Axis, t: Floats, slope: Floats) -> Floats:
    """The edge, from a guess at its coordinate and at the slope. Finished points drop out."""
    low, high = axis.ends(points)
    t, x = axis.snapped(t.clip(low, high, out=t))
    residual = points.residual(x)
    following, x = axis.snapped((t - (residual / slope).clip(-_LONGEST_STEP, _LONGEST_STEP)).clip(low, high))
    if (stuck := following == t).any():  # the first slope is a guess, so every point takes a step
        following, x = axis.snapped(np.where(stuck, axis.above(t, 1e-6), following))
    edges, moved = np.empty(len(t)), following - t
    active: Indices | slice = slice(None)
    earlier: Floats | None = None
    for _ in range(_SECANT_STEPS):
        before, residual, t = residual, points.residual(x), following
        step = residual * moved
        step /= before - residual
        if (is_level := residual == before).any():  # finished, or on a plateau, which more steps may leave
            step[is_level] = 0 if points.comparison.counts else (moved * (np.abs(moved) > 1e-9))[is_level]
        edge = t + step
        following, x = axis.snapped(edge.clip(low, high, out=edge))
        # A secant leaves an error of about its last two steps times a curvature, which three steps measure.
        error = step * (moved if earlier is None else step / earlier)
        earlier, moved = None if axis.is_integer else moved, following - t
        moving = (np.abs(error, out=error) > axis.close_enough(x)) & (moved != 0)
        if (count := np.count_nonzero(moving)) < 0.6 * len(t):
            edges[active] = axis.value(edge) if axis.is_discrete else x
            if not count:
                return edges
            kept = np.flatnonzero(moving)
            points, active = points.subset(kept), kept if isinstance(active, slice) else active[kept]
            earlier = part_of(earlier, kept)
            moved, following, x, residual, low, high = (
                part_of(array, kept) for array in (moved, following, x, residual, low, high)
            )
    edges[active] = x
    return edges
