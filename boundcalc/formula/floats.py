"""Float arithmetic on arrays: plain, for searching, and with a running bound on the rounding error."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from itertools import chain
from typing import cast

import numpy as np
from flint import arb, fmpq

from boundcalc.formula.nodes import SpecialFunction
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.exact import Real, nearest_float
from boundcalc.foundation.matrices import Floats

#: An array, or one number that stands for every point.
FloatOrFloats = Floats | float
#: Values with a bound on their relative error. The bound is one float for the whole array for as long
#: as the operations are well conditioned, which is what keeps it cheap. A bound of exactly 0 marks
#: whole numbers that are exact; infinity or NaN marks points that floats cannot settle.
Tracked = tuple[Floats, FloatOrFloats]

ROUNDING = 2.0**-53
_LIBRARY = 8 * ROUNDING  # NumPy's vectorised exp, log and power are good to 4 units in the last place
_NEGLIGIBLE = 1e-13
_FIRST_ORDER = 0.02  # beyond this the dropped second-order terms could matter
_SMALLEST, _LARGEST = 1e-300, 1e300
_UNDERFLOWED = 1e-280


class _QuotientError(float):
    """The error of one exact whole number divided by another, whose floor and ceiling floats get right."""


def scalar(value: float | str) -> Floats:
    """One number for every point. It behaves as an array of no dimensions, and is faster."""
    return cast(Floats, np.float64(value))


def tracked_number(value: Real) -> Tracked:
    """A rational or a ball as a float with its error."""
    nearest = scalar(nearest_float(value))
    if value == 0 or (type(value) is fmpq and value.q == 1 and abs(nearest) < 2**53):
        return nearest, 0.0
    if not _SMALLEST < abs(nearest) < _LARGEST:
        return nearest, math.inf
    return nearest, ROUNDING + (0.0 if type(value) is fmpq else float(arb(value).rad()) / abs(nearest))


def _trusted(error: FloatOrFloats) -> FloatOrFloats:
    if largest(error) <= _FIRST_ORDER:
        return error
    return np.where(error <= _FIRST_ORDER, error, np.inf)


def _is_whole(x: Tracked) -> bool:
    return isinstance(x[1], float) and x[1] == 0


def ends_of(x: Floats) -> tuple[float, float]:
    return (x.min(), x.max()) if x.ndim else cast("tuple[float, float]", (x, x))


def largest(x: FloatOrFloats) -> float:
    """The maximum, at no cost for the one number that an error bound usually is."""
    return x.max() if isinstance(x, np.ndarray) else x


def _largest_size(x: Floats) -> float:
    low, high = ends_of(x)
    return max(-low, high)


def finite_size(x: Floats) -> Floats:
    """|x|, capped so that an exact infinity, such as the log of an impossible event, keeps a finite error."""
    return np.abs(x).clip(0, _LARGEST)


def out_of_range(x: Floats) -> Mask:
    """Where floats have underflowed or overflowed, or soon will."""
    size = np.abs(x)
    return ~((size > _SMALLEST) & (size < _LARGEST))


class _Plain:
    add, subtract = staticmethod(operator.add), staticmethod(operator.sub)
    multiply, divide = staticmethod(operator.mul), staticmethod(operator.truediv)
    sqrt, exp, log, power = np.sqrt, np.exp, np.log, np.power
    smaller, larger, absolute, floor, ceiling = np.minimum, np.maximum, np.abs, np.floor, np.ceil

    def guarded(self, operation: Callable[..., Floats]) -> Callable[..., Floats]:
        return operation

    def number(self, value: fmpq) -> Floats:
        return scalar(nearest_float(value))

    def constant(self, name: str) -> Floats:
        return scalar(math.pi if name == "pi" else name)

    def special(self, function: type[SpecialFunction]) -> Callable[..., Floats]:
        return function.array

    def choice(self, x: Floats, y: Floats, a: Floats, b: Floats) -> Floats:
        return np.where(x <= y, a, b)


class _Tracking:
    """Run it with underflow and overflow raising; if they do, run `CAREFUL` in its place."""

    number = staticmethod(tracked_number)

    def guarded(self, operation: Callable[..., Tracked]) -> Callable[..., Tracked]:
        return operation

    def constant(self, name: str) -> Tracked:
        return PLAIN.constant(name), ROUNDING

    def add(self, x: Tracked, y: Tracked) -> Tracked:
        return self._combined(x[0] + y[0], x, y, 1)

    def subtract(self, x: Tracked, y: Tracked) -> Tracked:
        return self._combined(x[0] - y[0], x, y, -1)

    def _combined(self, total: Floats, x: Tracked, y: Tracked, sign: int) -> Tracked:
        (x_low, x_high), (y_low, y_high) = ends_of(x[0]), sorted(sign * end for end in ends_of(y[0]))
        x_size, y_size = max(-x_low, x_high), max(-y_low, y_high)
        if _is_whole(x) and _is_whole(y):
            return total, 0.0 if x_size + y_size < 2**53 else ROUNDING
        worse = np.maximum(x[1], y[1])
        if ((x_low >= 0 and y_low >= 0) or (x_high <= 0 and y_high <= 0)) and np.max(
            worse
        ) < 1e3 * _NEGLIGIBLE:
            return total, worse + ROUNDING
        gap = max(x_low + y_low, -(x_high + y_high))
        if gap > 0 and isinstance(x[1], float) and isinstance(y[1], float):
            # Either the sum is far from zero throughout, or one term always dwarfs the other.
            small, large = (x, y) if x_size < y_size else (y, x)
            error = large[1] + min(x_size, y_size) / gap * (small[1] + large[1])
            if error < _NEGLIGIBLE:
                return total, error + ROUNDING
        size = np.abs if x_size + y_size < math.inf else finite_size
        absolute = size(x[0]) * x[1] + size(y[0]) * y[1]
        return total, _trusted(absolute / np.abs(total) + ROUNDING)

    def multiply(self, x: Tracked, y: Tracked) -> Tracked:
        product = x[0] * y[0]
        if _is_whole(x) and _is_whole(y) and _largest_size(product) < 2**53:
            return product, 0.0
        return product, x[1] + (y[1] + ROUNDING)

    def divide(self, x: Tracked, y: Tracked) -> Tracked:
        quotient, error = x[0] / y[0], x[1] + (y[1] + ROUNDING)
        if _is_whole(x) and _is_whole(y):
            return quotient, _QuotientError(ROUNDING)
        if _is_whole(x) and isinstance(y[1], np.ndarray):  # one doubtful divisor must not spoil the rest
            error = np.where((y[1] == 0) & (quotient == np.floor(quotient)), 0, error)
        return quotient, error

    def sqrt(self, x: Tracked) -> Tracked:
        return np.sqrt(x[0]), x[1] / 2 + ROUNDING

    def exp(self, x: Tracked) -> Tracked:
        error = x[1] * _largest_size(x[0]) if isinstance(x[1], float) else math.inf
        return np.exp(x[0]), (
            error if error < 10 * _NEGLIGIBLE else _trusted(x[1] * np.minimum(np.abs(x[0]), 1e3))
        ) + _LIBRARY

    def log(self, x: Tracked) -> Tracked:
        value = np.log(x[0])
        if _is_whole(x):
            return value, _LIBRARY
        low, high = ends_of(value)
        gap = max(low, -high)
        if isinstance(x[1], float) and x[1] < gap * _NEGLIGIBLE:
            return value, x[1] / gap + _LIBRARY
        return value, _trusted(x[1] / np.abs(value) + _LIBRARY)

    def power(self, x: Tracked, y: Tracked) -> Tracked:
        value, error = np.power(x[0], y[0]), x[1] * np.abs(y[0])
        if _is_whole(x) and _is_whole(y) and np.min(y[0]) >= 0 and _largest_size(value) < 0.1 / _LIBRARY:
            return np.rint(value), 0.0
        if not _is_whole(y):
            error = error + y[1] * np.abs(np.log(np.where(value == 0, 1, np.abs(value))))
        return value, _trusted(error + _LIBRARY)

    def smaller(self, x: Tracked, y: Tracked) -> Tracked:
        return np.minimum(x[0], y[0]), self._error_of_either(x, y, np.less_equal)

    def larger(self, x: Tracked, y: Tracked) -> Tracked:
        return np.maximum(x[0], y[0]), self._error_of_either(x, y, np.greater_equal)

    def _error_of_either(self, x: Tracked, y: Tracked, prefers: np.ufunc) -> FloatOrFloats:
        worse = np.maximum(x[1], y[1])
        if largest(worse) < _NEGLIGIBLE:
            return worse
        return np.where(separated(x, y), np.where(prefers(x[0], y[0]), x[1], y[1]), worse)

    def absolute(self, x: Tracked) -> Tracked:
        return np.abs(x[0]), x[1]

    def floor(self, x: Tracked) -> Tracked:
        return self._rounded(np.floor, x)

    def ceiling(self, x: Tracked) -> Tracked:
        return self._rounded(np.ceil, x)

    def _rounded(self, to_whole: np.ufunc, x: Tracked) -> Tracked:
        if isinstance(x[1], _QuotientError):
            return to_whole(x[0]), 0.0
        value, reach = to_whole(x[0]), margin(x)
        doubt = to_whole(x[0] + reach) - to_whole(x[0] - reach)
        if np.max(doubt) == 0:
            return value, 0.0
        return value, _trusted(np.where(doubt == 0, 0, doubt / np.abs(value)))

    def choice(self, x: Tracked, y: Tracked, a: Tracked, b: Tracked) -> Tracked:
        first, clear = x[0] <= y[0], separated(x, y) | ((x[1] == 0) & (y[1] == 0))
        error = np.maximum(a[1], b[1])
        if not (largest(error) < _NEGLIGIBLE and np.all(clear)):
            error = np.where(clear, np.where(first, a[1], b[1]), np.inf)
        return np.where(first, a[0], b[0]), error

    def special(self, function: type[SpecialFunction]) -> Callable[..., Tracked]:
        def call(*arguments: Tracked) -> Tracked:
            with np.errstate(all="ignore"):
                value, error = function.tracked(*arguments) or _propagated(function, arguments)
                value = np.asarray(value, dtype=float)
                lost = out_of_range(value)
                if lost.any():
                    is_exact = (value == 0) & (function.exact_zeros | (error == 0))
                    is_exact |= np.isinf(value) & function.exact_infinities
                    error = np.where(lost & ~is_exact, np.inf, error)
                return value, _trusted(error)

        return call


class _Careful(_Tracking):
    """Marks each point at which an operation leaves the range of floats.

    An underflow becomes a tiny value with an error of 100%. A later sum can absorb that, as in 1 - exp(-900).
    """

    def guarded(self, operation: Callable[..., Tracked]) -> Callable[..., Tracked]:
        is_sum = operation in (self.add, self.subtract)
        may_leave = is_sum or operation in (self.multiply, self.divide, self.power, self.exp)
        absorbs = is_sum or operation in (self.smaller, self.larger, self.absolute, self.choice)

        def call(*arguments: Tracked) -> Tracked:
            value, error = operation(*arguments)
            if not absorbs:
                vague = sum(1 * (e > _FIRST_ORDER) for _, e in arguments) > (operation == self.multiply)
                error = np.where(vague, np.inf, error) if np.any(vague) else error
            if not (may_leave and (lost := out_of_range(value)).any()):
                return value, error
            for x, _ in arguments:  # a zero or an infinity that comes from another is exact
                lost = lost & ~np.isinf(x) & ((value if is_sum else x) != 0)
            under = lost & (np.abs(value) < 1) & (error < 1.1) & (not is_sum)
            return np.where(under, np.copysign(_UNDERFLOWED, value), value), np.where(
                under, 1.0, np.where(lost, np.inf, error)
            )

        return call


def _propagated(function: type[SpecialFunction], arguments: tuple[Tracked, ...]) -> Tracked:
    """A special function's error: from its elasticities, or else by moving its arguments within theirs."""
    values = [argument[0] for argument in arguments]
    error: FloatOrFloats = function.accuracy
    moves: dict[int | None, dict[int, Floats]] = {}
    directions = function.directions_on(*((float(np.min(v)), float(np.max(v))) for v in values))
    for position, argument in enumerate(arguments):
        gain = max(map(abs, function.elasticities[position])) if function.elasticities else math.inf
        if gain < math.inf:
            error = error + gain * argument[1]
        elif not _is_whole(argument):
            # The arguments of known direction move together, to the two extreme corners.
            direction = directions[position]
            moves.setdefault(None if direction else position, {})[position] = margin(argument) * (
                direction or 1
            )

    def moved(move: dict[int, Floats], sign: int) -> Floats:
        return function.array(*(v + sign * move[k] if k in move else v for k, v in enumerate(values)))

    corners = {group: (moved(move, -1), moved(move, 1)) for group, move in moves.items()}
    # The true value lies between the two extreme corners, so their mean saves an evaluation.
    value = corners[None][0] / 2 + corners[None][1] / 2 if None in corners else function.array(*values)
    for other in chain.from_iterable(corners.values()):
        error = error + np.where(other == value, 0, np.abs(other / value - 1))
    return value, error


def margin(x: Tracked) -> Floats:
    """An absolute error bound that also covers second-order terms, and the rounding of x ± margin."""
    return finite_size(x[0]) * (2 * x[1] + 2 * ROUNDING * (x[1] != 0))


def separated(x: Tracked, y: Tracked) -> Mask:
    """Where the order of x and y is beyond doubt."""
    return np.abs(x[0] - y[0]) > margin(x) + margin(y)


PLAIN = _Plain()
TRACKING = _Tracking()
CAREFUL = _Careful()
