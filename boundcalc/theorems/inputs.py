"""Users' numbers and arrays, validated and read as what was typed."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb

from boundcalc.errors import BoundError, quoted
from boundcalc.formula.floats import ROUNDING, tracked_number
from boundcalc.foundation import arguments
from boundcalc.foundation.columns import read_numbers
from boundcalc.foundation.domains import EXTENDED_REAL, Domain
from boundcalc.foundation.exact import Real, exact
from boundcalc.inversion.batch import InputColumn
from boundcalc.theorems.parameters import Parameter

MAX_POINTS = 200_000_000


def read_number(value: object, name: str, parameter: Parameter | None) -> Real:
    """One number in the parameter's domain. Text such as "5%" or "2^1000" is read as a formula."""
    if type(value) is arb:
        return value
    number = arguments.read_number(value, name, parameter.domain if parameter else EXTENDED_REAL)
    return arb(number) if type(number) is float else number


def is_formula(value: object) -> bool:
    return isinstance(value, str | sympy.Expr) and not getattr(value, "is_Number", False)


def is_array(value: Any) -> bool:
    if not hasattr(value, "__array__"):
        return isinstance(value, list | tuple | range)
    return len(np.shape(value)) > 0


class CheckedArray(NamedTuple):
    """An array of inputs. `bad` marks those outside the domain, or masked by the caller."""

    typed: Any
    floats: Any
    error: Any
    bad: Any
    parameter: Parameter

    def column(self, shape: tuple[int, ...], chosen: Any) -> InputColumn:
        def flat(array: Any) -> Any:
            array = (array if array.shape == shape else np.broadcast_to(array, shape)).reshape(-1)
            return array if chosen is None else array[chosen]

        typed = np.broadcast_to(self.typed, shape)

        def exactly(index: int) -> Real:
            value = typed.flat[index if chosen is None else chosen[index]]
            if type(value) in (np.float64, np.int64) and math.isfinite(value):  # and already checked
                return exact(value.item())
            return read_number(value, self.parameter.name, self.parameter)

        return InputColumn(
            (flat(self.floats), flat(self.error) if np.ndim(self.error) else self.error), exactly
        )


def read_array(values: Any, parameter: Parameter, masking: bool) -> CheckedArray:
    """Validate an array. Unless `masking`, the first value outside the domain is an error."""
    typed, hidden = _with_mask(values, parameter.name, masking)
    error: Any
    if typed.dtype.kind in "iuf" and typed.dtype.itemsize <= 8:
        floats, error, doubtful = _screened(typed, parameter.domain)
    else:
        floats, error, doubtful = np.zeros(typed.shape), 0.0, np.ones(typed.shape, bool)
    if doubtful is None:
        return CheckedArray(typed, floats, error, hidden, parameter)
    floats, error, bad = floats.copy(), np.full(typed.shape, error), np.zeros(typed.shape, bool) | hidden
    if masking and typed.dtype.kind in "iuf":  # far outside the domain, no exact look is needed
        low, high = parameter.domain.ends
        bad |= ~((floats >= low - 1e-6 * abs(low)) & (floats <= high + 1e-6 * abs(high))) & (floats != 0)
    for index in np.flatnonzero(doubtful & ~bad).tolist():
        try:
            number = read_number(typed.flat[index], parameter.name, parameter)
            floats.flat[index], error.flat[index] = tracked_number(number)
        except BoundError as problem:
            if not masking:
                place = ", ".join(str(i) for i in np.unravel_index(index, typed.shape))
                raise BoundError(f"{problem} It is at index {place}.") from None
            bad.flat[index] = True
    return CheckedArray(typed, floats, error, bad if bad.any() else np.False_, parameter)


def _with_mask(values: Any, name: str, masking: bool) -> tuple[Any, Any]:
    """The entries, and which to leave out. A null is an error unless `masking`; NumPy's mask never is."""
    if isinstance(values, np.ndarray):
        return np.asarray(values), np.ma.getmask(values) if type(values) is not np.ndarray else np.False_
    if isinstance(values, list | tuple):
        kinds = set(map(type, values)) - {np.ndarray}
        is_plain = not any(hasattr(kind, "__array__") and not issubclass(kind, np.generic) for kind in kinds)
    else:
        is_plain = isinstance(values, range) or getattr(values, "dtype", None) is np.dtype(object)
    if is_plain:  # these may hold integers and fractions that no float can
        return _as_array(values, name), np.False_
    column = read_numbers(values, name, exact=True)
    if not masking:
        column.complete('Give it a value, or pass errors="mask".')
    return column.values, np.False_ if column.missing is None else column.missing


def _as_array(values: Any, name: str) -> Any:
    if isinstance(values, range) and len(values[: MAX_POINTS + 1]) > MAX_POINTS:
        raise too_many_points()
    try:
        array = np.asarray(values)
    except ValueError:
        raise BoundError(f"{name} must be a number or a rectangular array; got {quoted(values)}.") from None
    if not isinstance(values, list | tuple):
        return array
    # NumPy would turn a large integer beside a float into a float, and numbers beside text into text.
    is_lossy = array.dtype.kind in "US" or (array.dtype.kind == "f" and (np.abs(array) >= 2**53).any())
    return np.array(values, dtype=object) if is_lossy else array


def _screened(typed: Any, domain: Domain) -> tuple[Any, float, Any]:
    """Floats, their error, and the mask of entries that need an exact look; None if there are none."""
    if typed.dtype.kind == "f" and typed.dtype.itemsize < 8:  # float32(0.05) means 0.05 too
        with np.printoptions(legacy=False):
            typed = typed.astype(str).astype(float)
    floats = typed.astype(float, copy=False)
    if floats.size == 0:
        return floats, 0.0, None
    least, most = floats.min(), floats.max()
    is_whole = typed.dtype.kind != "f" or (domain.integer and bool((floats == np.rint(floats)).all()))
    error = 0.0 if is_whole and max(-least, most) < 2**53 else ROUNDING
    low, high = (
        end if closed and math.isfinite(end) and end * 1024 % 1 == 0 else math.nextafter(end, inward)
        for end, closed, inward in zip(
            domain.ends, (domain.low_closed, domain.high_closed), (math.inf, -math.inf), strict=True
        )
    )
    if low <= least and most <= high and (is_whole or (least > 1e-300 and not domain.integer)):
        return floats, error, None
    doubtful = ~((floats >= low) & (floats <= high)) | ((np.abs(floats) < 1e-300) & (floats != 0))
    if domain.integer and not is_whole:
        doubtful |= floats != np.rint(floats)
    return floats, error, doubtful if doubtful.any() else None


def too_many_points() -> BoundError:
    return BoundError(f"A sweep may have {MAX_POINTS:,} points. Solve it in parts.")
