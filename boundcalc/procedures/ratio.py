"""Finite-sample limits on a ratio of two means, such as tokens accepted per token proposed."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import product
from typing import Any, TypedDict, Unpack, overload

import numpy as np

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, Pair, Side, per_side
from boundcalc.foundation.columns import aligned, first_cell
from boundcalc.foundation.exact import float_below, nearest_float
from boundcalc.foundation.precision import with_default_settings
from boundcalc.procedures.common.record import GROUPS, Column, Coverage, Procedure
from boundcalc.procedures.common.results import FIXED_N, Decision, Interval, OneInterval, gated, independent
from boundcalc.procedures.common.scores import UNIT, Bounds, Data, Missing, Scores, read_risk, read_scores
from boundcalc.procedures.common.tables import read_column
from boundcalc.procedures.engines.ratios import ratio_limit

_SINGLE_ROUNDING = 2.0**-21
_PART = "every numerator that could occur lies between 0 and its denominator"


class _Options(TypedDict, total=False):
    bounds: Pair | None
    numerator_bounds: Pair | None
    delta: Number
    side: Side
    groups: Data | None
    missing: Missing


@overload
def ratio(numerator: Data, denominator: Data, **options: Unpack[_Options]) -> OneInterval: ...
@overload
def ratio(
    numerator: Data,
    denominator: Data,
    *,
    require_above: Number,
    require_below: Number | None = None,
    **options: Unpack[_Options],
) -> Decision[float, int]: ...
@overload
def ratio(
    numerator: Data, denominator: Data, *, require_below: Number, **options: Unpack[_Options]
) -> Decision[float, int]: ...
@with_default_settings
def ratio(
    numerator: Data,
    denominator: Data,
    *,
    bounds: Pair | None = None,
    numerator_bounds: Pair | None = None,
    delta: Number = 0.05,
    side: Side = "two",
    groups: Data | None = None,
    missing: Missing = "error",
    require_above: Number | None = None,
    require_below: Number | None = None,
) -> Interval[Any, Any] | Decision[Any, Any]:
    """Limits on the mean numerator over the mean denominator: a part of a whole, or a cost for each unit.

    Each row holds both figures of one example. `bounds` is the range of the denominators, and each numerator
    is a part of its own, such as the claims that were right among those made. If a numerator could ever be
    negative or exceed its denominator, give its range as `numerator_bounds`.
    The other arguments are those of `interval`.

    >>> ratio([3, 5, 0, 4] * 50, [4, 5, 1, 6] * 50, bounds=(0, 10))
    With 95% confidence, the ratio of the means lies in [0.70641, 0.77996].
    ...
    """
    risk, is_part = read_risk(delta), numerator_bounds is None
    numerator, denominator, groups = aligned(
        {"numerator": numerator, "denominator": denominator, "groups": groups}
    )
    bottoms = read_scores(
        read_column(denominator, "denominator", missing), "denominator", bounds, missing, None
    )
    if (whole := bottoms.bounds).low < 0:
        raise BoundError(f"bounds is the range of the denominators, which cannot be negative; got {whole}.")
    numerator = read_column(numerator, "numerator", missing)
    if len(numerator) != len(bottoms.values):
        raise BoundError(
            f"numerator has {len(numerator):,} rows and denominator has {len(bottoms.values):,}. "
            "Give both figures for every example."
        )
    if is_part:
        tops, bottoms = _as_parts(numerator, bottoms, missing)
        corners = [(0, whole.low), (0, whole.high), (whole.low, whole.low), (whole.high, whole.high)]
    else:
        tops = read_scores(numerator, "numerator", numerator_bounds, missing, None)
        corners = list(product((tops.bounds.low, tops.bounds.high), (whole.low, whole.high)))
    tops, bottoms = (each.grouped(groups).mapped(lambda x: x.astype(float)) for each in (tops, bottoms))
    rounding = sum(each.rounding / each.bounds.magnitude for each in (tops, bottoms))
    total = bottoms.values.sum()

    def limit(side: Side, upper: bool) -> float:
        if side == ("lower" if upper else "upper"):
            return float(upper) if is_part else math.copysign(math.inf, upper - 0.5)
        return ratio_limit(
            tops.most if upper else tops.least,
            bottoms.least,
            np.array(corners),
            float_below(per_side(risk, side)),
            upper,
            most_denominators=bottoms.most,
            rounding=rounding,
        )

    def limits(side: Side) -> OneInterval:
        return Interval(
            limit(side, False),
            limit(side, True),
            float(tops.values.sum() / total) if total else math.nan,
            len(tops.values),
            "gaffke_ratio",
            side,
            "the ratio of the means",
            delta=nearest_float(risk),
            hypotheses=(
                _PART if is_part else f"the numerators lie in {tops.bounds}",
                f"the denominators lie in {whole}",
                independent("rows" if groups is None else "groups"),
                FIXED_N,
            ),
            notes=tops.notes + bottoms.notes,
        )

    return gated(limits, side, require_above, require_below, UNIT if is_part else None)


def _as_parts(numerator: np.ma.MaskedArray, bottoms: Scores, missing: Missing) -> tuple[Scores, Scores]:
    """Numerators between 0 and their denominators, which also narrows what a missing figure could be."""
    given = numerator.filled(0)
    if (outside := (given < 0) | (given > bottoms.most * (1 + _SINGLE_ROUNDING))).any():
        raise BoundError(
            f"{first_cell('numerator', outside)} is {given[outside][0]:g}, which is not between 0 and its "
            f"denominator, {bottoms.most[outside][0]:g}. If it need not be a part of its denominator, "
            "give its range as numerator_bounds. Otherwise check the order of the two columns."
        )
    tops = read_scores(numerator, "numerator", Bounds(0.0, bottoms.bounds.high), missing, None)
    least = np.minimum(tops.least, bottoms.most)
    tops = replace(
        tops,
        values=np.minimum(tops.values, bottoms.values),
        least=least,
        most=np.minimum(tops.most, bottoms.most),
    )
    return tops, replace(bottoms, least=np.maximum(bottoms.least, least))


PROCEDURE = Procedure(
    ratio,
    columns=(
        Column("numerator", "The parts, or the costs.", "numbers"),
        Column("denominator", "The wholes, or the units."),
        GROUPS,
    ),
    help={
        "bounds": "Range of every possible denominator.",
        "numerator_bounds": "Range of the numerators, if one could be negative or exceed its denominator.",
    },
    coverage=Coverage(
        lambda law, _: law.mean("numerator") / law.mean("denominator"),
        tried={"numerator_bounds": (None, (0, 1))},
        atoms={"numerator": (0, 1, 0.25), "denominator": (1, 1, 0.5)},
        rows=6,
    ),
    has_plot=True,
)
