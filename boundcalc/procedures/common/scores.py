"""A user's scores, checked against their range. No row is dropped."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike, NDArray

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import read_bounds, read_choice, read_delta
from boundcalc.foundation.columns import Mask, Numbers, first_cell, read_numbers
from boundcalc.foundation.domains import EXTENDED_REAL
from boundcalc.foundation.exact import EPSILON, nearest_float, show
from boundcalc.foundation.ids import read_ids
from boundcalc.foundation.wording import counted

Data: TypeAlias = ArrayLike | Iterable[Any]
Missing = Literal["error", "worst"]
MISSING_REMEDY = 'Give it a value, or pass missing="worst" for limits that hold whatever it was.'
_LARGEST = 1e150
_SMALLEST_DELTA = fmpq(1, 10**300)


@dataclass(frozen=True)
class Bounds:
    """The range that every possible value lies in, as floats."""

    low: float
    high: float

    @classmethod
    def read(cls, bounds: object, may_be_open: bool = False) -> Bounds:
        if isinstance(bounds, Bounds):
            return bounds
        ends = read_bounds(bounds, domain=EXTENDED_REAL)
        low, high = map(nearest_float, ends)
        if sum(isinstance(end, float) for end in ends) > may_be_open:
            raise BoundError(
                f"bounds must be finite here; got ({low:g}, {high:g}). Only interval takes an infinite end, "
                "and gives the limit on the other side."
            )
        if (
            max(abs(nearest_float(end)) for end in ends if isinstance(end, fmpq)) > _LARGEST
            or high - low < 1 / _LARGEST
        ):
            raise BoundError(
                f"bounds must lie within 1e150 of 0 and 1e-150 or more apart; got ({low:g}, {high:g}). "
                "Rescale the data."
            )
        return cls(low, high)

    def __str__(self) -> str:
        return f"[{self.low:.15g}, {self.high:.15g}]".replace("[-inf", "(-inf").replace("inf]", "inf)")

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def magnitude(self) -> float:
        return max(-self.low, self.high)

    def to_unit(self, values: NDArray[Any]) -> NDArray[np.float64]:
        return values.astype(float, copy=False) if self == UNIT else (values - self.low) / self.width

    def from_unit(self, low: Any, high: Any) -> tuple[Any, Any]:
        """Limits on [0, 1] as limits on this range, rounded outward past the errors of both maps."""
        if self == UNIT:
            return low, high
        low, high = low * self.width, high * self.width
        slack = 4 * EPSILON * abs(self.low)
        return self.widened(
            self.low + low, self.low + high, slack + 4 * EPSILON * low, slack + 4 * EPSILON * high
        )

    def point(self, unit: Any) -> Any:
        return self.low + self.width * unit

    def widened(self, low: Any, high: Any, down: Any, up: Any) -> tuple[Any, Any]:
        return np.clip(low - down, self.low, self.high), np.clip(high + up, self.low, self.high)


UNIT = Bounds(0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Scores:
    """Floats within the bounds, or booleans. `least` and `most` are `values` unless some score is missing.

    A missing score is the low bound in `least` and the high bound in `most`. In `values`, which then serves
    only for the estimate, it is the mean of the others.
    """

    values: NDArray[Any]
    least: NDArray[Any]
    most: NDArray[Any]
    bounds: Bounds
    names: Any = None
    rounding: float = 0.0  # how far the values may be from those they stand for
    noun: str = "values"
    notes: tuple[str, ...] = ()
    is_binary: bool = False  # their type, and not just the sample, allows only the two ends of the range
    open_bounds: Bounds | None = None  # those given, if an end is infinite; `bounds` then stops at the data

    @property
    def is_complete(self) -> bool:
        return self.least is self.most

    def mapped(self, change: Callable[[NDArray[Any]], NDArray[Any]], **fields: Any) -> Scores:
        values = change(self.values)
        least, most = (values, values) if self.is_complete else (change(self.least), change(self.most))
        return replace(self, values=values, least=least, most=most, **fields)

    def at(self, index: Any) -> Scores:
        return self.mapped(lambda rows: rows[index])

    def minus(self, other: Scores) -> Scores:
        """The differences, row by row. Each side's missing scores are filled on their own."""
        values = least = most = np.subtract(self.values, other.values, dtype=float)
        if not (self.is_complete and other.is_complete):
            least, most = self.least - other.most, self.most - other.least
        reach, rounding = self.bounds.width, 2 * EPSILON * self.bounds.magnitude
        return Scores(
            values, least, most, Bounds(-reach, reach), None, rounding, "pairs", self.notes + other.notes
        )

    def grouped(self, groups: object, in_order: bool = False) -> Scores:
        """One row for each group, the mean of its rows. `in_order` is by id, which ignores their sizes."""
        if groups is None:
            return self
        codes = read_ids(groups, "groups", len(self.values), sort_text=in_order).codes
        sizes = np.bincount(codes)

        def means(rows: NDArray[Any]) -> NDArray[Any]:
            sums = np.stack([np.bincount(codes, column) for column in rows.reshape(len(rows), -1).T], axis=1)
            return np.clip(sums / sizes[:, None], self.bounds.low, self.bounds.high).reshape(
                -1, *rows.shape[1:]
            )

        note = (
            f"{counted(len(codes), 'row')} fall in {counted(len(sizes), 'group')}. Each group counts once, "
            "as the mean of its rows, whatever its size."
        )
        rounding = self.rounding + float(sizes.max()) * EPSILON * self.bounds.magnitude
        return self.mapped(
            means, rounding=rounding, noun="groups", notes=(*self.notes, note), is_binary=False
        )


def read_scores(
    data: object, name: str, bounds: object, missing: Missing, axis: object = 0, may_be_open: bool = False
) -> Scores:
    """Scores in the range given, or in [0, 1] for booleans, with the observations along the first axis.

    With `axis=None` they must be a single column.
    """
    numbers = read_present(data, name, missing)
    known = read_range(bounds, numbers, may_be_open)
    values, arrange = within(numbers, known), _arrangement(numbers, axis)
    # Integers beside a missing score arrive as floats, and what is missing must not choose the method.
    is_whole = numbers.values.dtype.kind in ("biu" if missing == "error" else "b")
    facts: dict[str, Any] = {"is_binary": is_whole and known.width == 1 and known.low.is_integer()}
    if math.isinf(known.width):
        known, facts = _closed(known, values, name), {"open_bounds": known}
    if numbers.missing is None:
        values = arrange(values)
        return Scores(values, values, values, known, numbers.names, **facts)
    absent, values = arrange(numbers.missing), arrange(values)
    present = np.count_nonzero(~absent, axis=0)
    usual = np.where(absent, 0, values).sum(axis=0) / np.maximum(present, 1)
    usual = np.where(present, usual, known.low + known.width / 2)
    values, least, most = (np.where(absent, fill, values) for fill in (usual, known.low, known.high))
    return Scores(values, least, most, known, numbers.names, notes=missing_note(numbers), **facts)


def _closed(bounds: Bounds, values: NDArray[Any], name: str) -> Bounds:
    """A range that holds the values. Gaffke's limit on the bounded side does not depend on its other end."""
    if (huge := np.abs(values) > _LARGEST).any():
        raise BoundError(
            f"{first_cell(name, huge)} is {values[huge][0]:g}. Rescale the data to within 1e150."
        )
    if math.isinf(bounds.high):
        return Bounds(bounds.low, max(float(values.max()), bounds.low + abs(bounds.low) + 1 / _LARGEST))
    return Bounds(min(float(values.min()), bounds.high - abs(bounds.high) - 1 / _LARGEST), bounds.high)


def read_range(bounds: object, numbers: Numbers, may_be_open: bool = False) -> Bounds:
    if bounds is None and numbers.values.dtype.kind != "b":
        raise BoundError(
            "bounds is required: the least and greatest values that could occur, such as bounds=(0, 1). "
            "The range of the sample itself would not give a valid guarantee."
        )
    return UNIT if bounds is None else Bounds.read(bounds, may_be_open)


def read_present(data: object, name: str, missing: Missing | None) -> Numbers:
    """At least one number, with none missing unless that was allowed. None: the call has no such option."""
    numbers = read_numbers(data, name)
    if not numbers.values.size:
        raise BoundError(f"{name} is empty. At least one value is needed.")
    if missing is None:
        numbers.complete("Give it a value, or remove it if its absence has nothing to do with its size.")
    elif read_choice(missing, "missing", get_args(Missing)) == "error":
        numbers.complete(MISSING_REMEDY)
    return numbers


def missing_note(numbers: Numbers) -> tuple[str, ...]:
    if numbers.missing is None:
        return ()
    name = "The sample" if numbers.name in ("data", "scores", "losses") else numbers.name
    return (
        f"{name} lacks {np.count_nonzero(numbers.missing):,} of its {numbers.missing.size:,} scores. "
        "The limits hold whatever they were, and the estimate comes from the others.",
    )


def ordered(numbers: Numbers) -> NDArray[np.floating[Any]]:
    """The values of one column that are present, sorted. Short floats keep their type."""
    name, values = numbers.name, numbers.values
    if values.shape[1:] not in ((), (1,)):
        raise BoundError(f"{name} must be one column; got shape {values.shape}. Pass a flat list.")
    present = np.sort(values if numbers.missing is None else values[~numbers.missing], axis=None)
    if np.isinf(present[:1]).any() or np.isinf(present[-1:]).any():
        raise BoundError(
            f"{first_cell(name, np.isinf(values))} is not finite. Replace it with a large number."
        )
    if values.dtype.kind in "iu" and len(present) and max(-int(present[0]), int(present[-1])) > 2**53:
        raise BoundError(
            f"{name} holds integers beyond 2^53, which floats would round. Subtract a constant first."
        )
    return present if values.dtype in (np.float16, np.float32) else present.astype(float, copy=False)


def within(numbers: Numbers, bounds: Bounds) -> NDArray[Any]:
    """The values as floats within the bounds. Booleans on [0, 1] stay as they are, to save memory."""
    given = numbers.values
    if numbers.missing is not None:
        given = np.where(numbers.missing, bounds.low if bounds.low > -math.inf else bounds.high, given)
    if given.dtype.kind == "b" and bounds == UNIT:
        return given
    values = given.astype(float, copy=False)
    if bounds.low <= values.min() and values.max() <= bounds.high:
        return values
    if (outside := ~admitted(given, bounds)).any():
        raise BoundError(
            f"{first_cell(numbers.name, outside)} is {values[outside][0]:.15g}, outside the bounds {bounds}. "
            "Correct that row, or give bounds that hold every possible value."
        )
    return np.clip(values, bounds.low, bounds.high)


def admitted(values: NDArray[Any], bounds: Bounds) -> Mask:
    """Which values lie within the bounds, or past one by rounding alone.

    A value that single precision holds exactly may have been computed in it, and is allowed its rounding.

    >>> admitted(np.array([1 + 2e-16, 1 + 2**-23, 1 + 1e-9]), UNIT).tolist()
    [True, True, False]
    """
    with np.errstate(over="ignore"):  # compared in the data's own type, where a float32 0.1 equals 0.1
        inside = (values >= bounds.low) & (values <= bounds.high) & np.isfinite(values)
        relative = np.where(values.astype(np.float32) == values, 2.0**-21, 64 * EPSILON)
    size = bounds.magnitude if bounds.width < math.inf else min(abs(bounds.low), abs(bounds.high))
    slack = np.minimum(relative * size, 1e-6 * bounds.width)
    return inside | ((values >= bounds.low - slack) & (values <= bounds.high + slack))


def read_names(names: Collection[object] | None, count: int) -> tuple[str, ...]:
    """A name for each of so many columns, by default its position."""
    if names is not None and (
        isinstance(names, str) or not isinstance(names, Collection) or len(names) != count
    ):
        raise BoundError(f"names must hold one for each of the {count} columns; got {quoted(names)}.")
    return tuple(map(str, range(count) if names is None else names))


def read_risk(delta: object) -> fmpq:
    """A delta that floats can work with."""
    number = read_delta(delta)
    if number < _SMALLEST_DELTA:
        raise BoundError(f"delta must be at least 1e-300 for a guarantee from data; got {show(number)}.")
    return number


def _arrangement(numbers: Numbers, axis: object) -> Callable[[NDArray[Any]], NDArray[Any]]:
    name, shape = numbers.name, numbers.values.shape
    if not shape:
        raise BoundError(f"{name} is a single number. Pass a list of scores, one for each example.")
    if axis is None:
        if shape[1:] not in ((), (1,)):
            raise BoundError(
                f"{name} has shape {shape}. Pass axis=0 for an interval for each column, or axis=1 for "
                "each row. If a row holds repeats of one example, average them first."
            )
        return np.ravel
    if (
        isinstance(axis, bool)
        or not isinstance(axis, int | np.integer)
        or not -len(shape) <= axis < len(shape)
    ):
        raise BoundError(f"axis must be one of the data's {len(shape)} axes; got {quoted(axis)}.")
    return lambda values: np.moveaxis(values, int(axis), 0) if axis else values
