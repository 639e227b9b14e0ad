"""Limits on a quantile, from order statistics. They need no bounded values."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any, TypedDict, Unpack, overload

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.formula.special.binomial import binomial_cdf_ball
from boundcalc.foundation.arguments import Number, Pair, Side, per_side, read_delta
from boundcalc.foundation.columns import Numbers
from boundcalc.foundation.exact import nearest_float, show
from boundcalc.foundation.precision import with_default_settings, working_precision
from boundcalc.foundation.progress import each_of
from boundcalc.foundation.search import least_count
from boundcalc.procedures.common.record import Column, Coverage, Procedure, refusing_what_it_lacks
from boundcalc.procedures.common.results import (
    FIXED_N,
    Decision,
    Interval,
    OneInterval,
    SeveralIntervals,
    gated,
    independent,
    stacked,
)
from boundcalc.procedures.common.scores import (
    Bounds,
    Data,
    Missing,
    missing_note,
    ordered,
    read_present,
    read_risk,
    within,
)

_MOST_LEVELS = 1000


class _Options(TypedDict, total=False):
    delta: Number
    side: Side
    bounds: Pair | None
    missing: Missing


@overload
def quantile(data: Data, q: Number, **options: Unpack[_Options]) -> OneInterval: ...  # type: ignore[overload-overlap]
@overload
def quantile(data: Data, q: Sequence[Number], **options: Unpack[_Options]) -> SeveralIntervals: ...
@overload
def quantile(
    data: Data,
    q: Number | Sequence[Number],
    *,
    require_above: Number,
    require_below: Number | None = None,
    **options: Unpack[_Options],
) -> Decision[Any, Any]: ...
@overload
def quantile(
    data: Data, q: Number | Sequence[Number], *, require_below: Number, **options: Unpack[_Options]
) -> Decision[Any, Any]: ...
@with_default_settings
@refusing_what_it_lacks
def quantile(
    data: Data,
    q: Number | Sequence[Number],
    *,
    delta: Number = 0.05,
    side: Side = "two",
    bounds: Pair | None = None,
    missing: Missing = "error",
    require_above: Number | None = None,
    require_below: Number | None = None,
) -> Interval[Any, Any] | Decision[Any, Any]:
    """Limits on the q-quantile, from order statistics. They hold for any distribution, ties included.

    Several levels, as a list or as text with commas, get limits that hold all at once.
    With too few values a limit is infinite, or the end of `bounds`, and a note says how many are needed.
    The other arguments are those of `interval`.

    >>> quantile(range(1, 60), 0.95, side="upper").high, quantile(range(1, 59), 0.95, side="upper").high
    (59.0, inf)
    """
    given: Any = q.split(",") if isinstance(q, str) and "," in q else q
    is_several = (
        isinstance(given, Collection) and not isinstance(given, str) and getattr(given, "ndim", 1) > 0
    )
    levels = [read_delta(each, "q") for each in (given if is_several else [given])]
    if not 0 < len(levels) <= _MOST_LEVELS:
        raise BoundError(f"q must hold 1 to {_MOST_LEVELS:,} levels. For every level at once, use cdf_band.")
    risk, numbers = read_risk(delta), read_present(data, "data", missing)
    one = quantile_limits(numbers, read_risk(risk / len(set(levels))), bounds)

    def limits(side: Side) -> Interval[Any, Any]:
        if not is_several:
            return one(levels[0], side)
        result = stacked(
            each_of(lambda level: one(level, side), levels, "Quantiles"),
            tuple(show(level, 15) for level in levels),
        )
        return replace(result, subject="the quantile", simultaneous=True, delta=nearest_float(risk))

    return gated(limits, side, require_above, require_below, None if bounds is None else Bounds.read(bounds))


def quantile_limits(
    numbers: Numbers, delta: fmpq, bounds: Pair | None
) -> Callable[[fmpq, Side], OneInterval]:
    """The limits for any level and side, from one sorting."""
    known = Bounds(-math.inf, math.inf) if bounds is None else Bounds.read(bounds)
    if bounds is not None:
        within(numbers, known)
    values, n = ordered(numbers), numbers.values.size

    def limits(level: fmpq, side: Side) -> OneInterval:
        ends, notes = [known.low, known.high], missing_note(numbers)
        each = per_side(delta, side)
        for end, (name, beyond, outward) in enumerate([("lower", level, min), ("upper", 1 - level, max)]):
            if side not in ("two", name):
                continue
            # The missing values are taken to be the most extreme.
            if (rank := _rank(n, beyond, each) - (n - len(values))) > 0:
                value = values[-rank if end else rank - 1]
                # A float32 stands for its bits or for the decimal that it prints, and the limit holds both.
                ends[end] = min(max(outward(float(value), float(str(value))), known.low), known.high)
            elif len(values) == n:
                needed = least_count(lambda size: _is_limit(size, 1, beyond, each))  # noqa: B023
                notes += (
                    f"These values give no finite {name} limit. That takes at least {needed:,} of them.",
                )
        estimate = float(values[int((level * len(values)).ceil()) - 1]) if len(values) else math.nan
        return Interval(
            ends[0],
            ends[1],
            estimate,
            n,
            "wilks_quantile",
            side,
            f"the {show(level, 15)} quantile",
            delta=nearest_float(delta),
            hypotheses=(independent(), FIXED_N),
            notes=notes,
        )

    return limits


def _is_limit(n: int, rank: int, beyond: fmpq, delta: fmpq) -> bool:
    """Whether the value of this rank from the end is a limit, for a quantile with this share beyond it."""
    with working_precision():
        return bool(binomial_cdf_ball(n, rank - 1, beyond) <= delta)


def _rank(n: int, beyond: fmpq, delta: fmpq) -> int:
    """How far in from the end the limit may be, or 0 if even the extreme value is no limit."""
    mean, z = n * nearest_float(beyond), NormalDist().inv_cdf(min(nearest_float(delta), 0.999999))
    # The search runs down from a rank just too large, by the normal law with room for its skew.
    top = min(math.ceil(mean + z * math.sqrt(mean * nearest_float(1 - beyond)) + z * z / 2) + 2, n + 1)
    return top - least_count(lambda down: down >= top or _is_limit(n, top - down, beyond, delta), 4)


PROCEDURE = Procedure(
    quantile,
    columns=(Column("data", "The values."),),
    help={
        "q": "Which quantile: 0.5 for the median. Several, as in 0.5,0.9,0.99, hold all at once.",
        "bounds": "Range of every possible value, if it is known.",
    },
    coverage=Coverage(
        lambda law, given: np.quantile(
            law.scores["data"], given["q"], weights=law.chances, method="inverted_cdf"
        ),
        tried={"q": (0.3, 0.5, (0.3, 0.6))},
    ),
    needs_bounds=False,
    has_plot=True,
)
