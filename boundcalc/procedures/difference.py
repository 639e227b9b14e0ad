"""Finite-sample limits on the difference of two bounded means."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, Unpack, overload

import numpy as np

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import MIRROR, Number, Pair, Seed, Side, read_flag
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.exact import EPSILON, nearest_float
from boundcalc.foundation.ids import read_ids
from boundcalc.foundation.precision import with_default_settings
from boundcalc.procedures.common.means import Analysis, along_columns, sample_names, unwrapped
from boundcalc.procedures.common.methods import MethodName
from boundcalc.procedures.common.record import Column, Coverage, Procedure
from boundcalc.procedures.common.results import (
    Decision,
    Interval,
    OneInterval,
    SeveralIntervals,
    gated,
    independent,
)
from boundcalc.procedures.common.sampling import (
    HELP,
    ID_COLUMNS,
    IntervalBySide,
    MeanOptions,
    MeanOver,
    Sampling,
    Weights,
    by_column,
)
from boundcalc.procedures.common.scores import Bounds, Data, Missing, Scores, read_names, read_scores
from boundcalc.procedures.common.sortedness import looks_sorted, looks_sorted_within

_SUBJECT = "the mean difference"
_PAIRED = "each row holds both scores of one example"


class _Options(MeanOptions, total=False):
    paired: bool | None
    names: tuple[str, str] | None


@overload
def difference(
    first: Data, second: Data, *, axis: None = None, **options: Unpack[_Options]
) -> OneInterval: ...
@overload
def difference(first: Data, second: Data, *, axis: int, **options: Unpack[_Options]) -> SeveralIntervals: ...
@overload
def difference(
    first: Data, second: Data, *, subgroups: Data, **options: Unpack[_Options]
) -> SeveralIntervals: ...
@overload
def difference(
    first: Data,
    second: Data,
    *,
    axis: int | None = None,
    subgroups: Data | None = None,
    require_above: Number,
    require_below: Number | None = None,
    **options: Unpack[_Options],
) -> Decision[Any, Any]: ...
@overload
def difference(
    first: Data,
    second: Data,
    *,
    axis: int | None = None,
    subgroups: Data | None = None,
    require_below: Number,
    **options: Unpack[_Options],
) -> Decision[Any, Any]: ...
@with_default_settings
def difference(
    first: Data,
    second: Data,
    *,
    bounds: Pair | None = None,
    delta: Number = 0.05,
    side: Side = "two",
    method: MethodName | None = None,
    groups: Data | None = None,
    mean_over: MeanOver = "groups",
    largest_group: int | None = None,
    strata: Data | None = None,
    weights: Weights | None = None,
    population: int | None = None,
    subgroups: Data | None = None,
    simultaneous: bool = False,
    axis: int | None = None,
    seed: Seed = None,
    paired: bool | None = None,
    missing: Missing = "error",
    require_above: Number | None = None,
    require_below: Number | None = None,
    names: tuple[str, str] | None = None,
) -> Interval[Any, Any] | Decision[Any, Any]:
    """Limits on the mean of `first - second`, for two models scored on the same examples, row by row.

    `paired=False` is for two independent samples, of any sizes. Two sorted columns may have been rebuilt from
    counts, so they are refused until `paired` says which is meant. `bounds` is the range of each model's
    scores, and `names` are the two models', for printing. The other arguments are those of `interval`.

    >>> new = [True] * 90 + [False] * 10
    >>> old = [True] * 82 + [False] * 18
    >>> difference(new, old, paired=True).low > 0, difference(new, old, paired=False).low > 0
    (True, False)
    """
    analysis = Analysis.read(method, delta, missing, seed)
    subject = _SUBJECT
    if names is not None:
        subject = "the mean of {} minus {}".format(*map(quoted, read_names(names, 2)))
    is_paired = paired is None or read_flag(paired, "paired")
    ids = [groups, strata, subgroups]
    if is_paired:
        columns = {
            "first": first,
            "second": second,
            "groups": groups,
            "strata": strata,
            "subgroups": subgroups,
        }
        first, second, *ids = aligned(columns, broadcast=along_columns(axis))
    sampling = Sampling.read(ids, weights, population, mean_over, largest_group, simultaneous)
    if sampling.given and not is_paired:
        name = sampling.given[0]
        remedy = "pass the mean of each group as a score" if name == "groups" else "leave it out"
        raise BoundError(f"{name} needs paired rows. With paired=False, {remedy}.")
    one = read_scores(first, "first", bounds, missing, axis)
    other = read_scores(second, "second", bounds, missing, axis)
    labels = sample_names(first, one, axis), sample_names(second, other, axis)
    if is_paired:
        _require_pairs(one, other, paired, sampling)
        limits = sampling.limits(analysis, one.minus(other), subject, missing)
    elif one.values.shape[1:] != other.values.shape[1:] or (
        labels[0] != labels[1] and {*labels[0]} & {*labels[1]}
    ):
        raise BoundError("first and second must have the same columns, in one order. Align them.")
    else:
        count = one.values[0].size if one.values.ndim > 1 else None
        limits = sampling.jointly(analysis, count, lambda each: _unpaired(each, one, other, subject))
    result = gated(limits, side, require_above, require_below, Bounds(-one.bounds.width, one.bounds.width))
    sizes = () if is_paired else (f"The samples have {len(one.values):,} and {len(other.values):,} values.",)
    return replace(
        result,
        hypotheses=(_PAIRED if is_paired else "the two samples are independent", *result.hypotheses),
        names=result.names or labels[0] or labels[1],
        notes=result.notes + sizes,
    )


def _require_pairs(one: Scores, other: Scores, paired: bool | None, sampling: Sampling) -> None:
    if one.values.shape != other.values.shape:
        raise BoundError(
            f"first and second must score the same examples; got shapes {one.values.shape} and "
            f"{other.values.shape}. For two separate samples, pass paired=False."
        )
    # No size is exempt: at n = 8, arms rebuilt from counts make a 95% limit miss 13% of the time.
    if paired is None and np.any(looks_sorted(one) & looks_sorted(other)):
        raise BoundError(
            "first and second are both sorted. That may be chance, or they were rebuilt from counts. "
            "Pass paired=True if each row holds both scores of one example, and paired=False if not."
        )
    for name in (name for name in ("strata", "subgroups") if paired is None and name in sampling.given):
        codes = read_ids(getattr(sampling, name), name, len(one.values)).codes
        if np.any(looks_sorted_within(one, codes) & looks_sorted_within(other, codes)):
            raise BoundError(
                f"first and second are both sorted within the {name}, as if rebuilt from counts. Pass "
                "paired=True if each row holds both scores of one example, and otherwise compare each alone."
            )


def _unpaired(analysis: Analysis, one: Scores, other: Scores, subject: str) -> IntervalBySide:
    if analysis.method.name not in ("gaffke", "clopper_pearson"):
        return partial(_subtracted, analysis, one, other, subject)
    from boundcalc.procedures.common.weighted import unpaired

    return by_column(lambda a, b, side: unpaired(analysis, a, b, side, subject), one, other)


def _subtracted(
    analysis: Analysis, one: Scores, other: Scores, subject: str, side: Side
) -> Interval[Any, Any]:
    """For a method that takes one sample: each mean's limits at half of delta."""
    half, reach = replace(analysis, delta=analysis.delta / 2), one.bounds.width
    a, b = half.of_scores(one, side, subject), half.of_scores(other, MIRROR[side], subject)
    slack = 2 * EPSILON * one.bounds.magnitude
    low, high = map(unwrapped, Bounds(-reach, reach).widened(a.low - b.high, a.high - b.low, slack, slack))
    return replace(
        a,
        low=low,
        high=high,
        estimate=a.estimate - b.estimate,
        n=a.n + b.n,
        delta=nearest_float(analysis.delta),
        hypotheses=(independent("values of each sample"), *a.hypotheses[1:]),
        notes=(*a.notes, *b.notes),
    )


PROCEDURE = Procedure(
    difference,
    columns=(
        Column("first", "The first model's scores."),
        Column("second", "The second model's scores."),
        *ID_COLUMNS,
    ),
    help=HELP
    | {"paired": "Whether each row holds both scores of one example.", "names": "The two models' names."},
    coverage=Coverage(
        lambda law, _: law.mean("first") - law.mean("second"), tried={"names": (("new", "old"),)}
    ),
    has_plot=True,
    python_only=("axis", "names", "subgroups"),
)
