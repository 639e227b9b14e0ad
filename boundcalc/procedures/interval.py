"""Finite-sample limits on a bounded mean."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import Number, Pair, Seed, Side, read_float
from boundcalc.foundation.columns import aligned, read_numbers
from boundcalc.foundation.ids import read_ids
from boundcalc.foundation.matrices import require
from boundcalc.foundation.precision import with_default_settings
from boundcalc.procedures.common.means import Analysis, along_columns, sample_names
from boundcalc.procedures.common.methods import MethodName
from boundcalc.procedures.common.record import Column, Coverage, Procedure
from boundcalc.procedures.common.results import (
    Decision,
    Interval,
    OneInterval,
    SeveralIntervals,
    gated,
)
from boundcalc.procedures.common.samples import Samples
from boundcalc.procedures.common.sampling import (
    HELP,
    ID_COLUMNS,
    IntervalBySide,
    MeanOptions,
    MeanOver,
    Sampling,
    Weights,
)
from boundcalc.procedures.common.scores import UNIT, Bounds, Data, Missing, Scores, read_scores

if TYPE_CHECKING:
    from boundcalc.procedures.common.pools import Judge

_MOST_TRIALS = 10**15
_Count = int | float | str | np.integer[Any]


class _Options(MeanOptions, total=False):
    proxy: Data | None
    unlabelled: Data | bool | None


class _AnyShape(_Options, total=False):
    axis: int | None
    subgroups: Data | None
    successes: ArrayLike
    n: ArrayLike


@overload
def interval(data: Data, *, axis: None = None, **options: Unpack[_Options]) -> OneInterval: ...
@overload
def interval(data: Data, *, axis: int, **options: Unpack[_Options]) -> SeveralIntervals: ...
@overload
def interval(data: Data, *, subgroups: Data, **options: Unpack[_Options]) -> SeveralIntervals: ...
@overload
def interval(*, successes: _Count, n: _Count, **options: Unpack[MeanOptions]) -> OneInterval: ...  # type: ignore[overload-overlap]
@overload
def interval(*, successes: ArrayLike, n: ArrayLike, **options: Unpack[MeanOptions]) -> SeveralIntervals: ...
@overload
def interval(
    data: Data | None = None,
    *,
    require_above: Number,
    require_below: Number | None = None,
    **options: Unpack[_AnyShape],
) -> Decision[Any, Any]: ...
@overload
def interval(
    data: Data | None = None, *, require_below: Number, **options: Unpack[_AnyShape]
) -> Decision[Any, Any]: ...
@with_default_settings
def interval(
    data: Data | None = None,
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
    proxy: Data | None = None,
    unlabelled: Data | bool | None = None,
    subgroups: Data | None = None,
    simultaneous: bool = False,
    axis: int | None = None,
    successes: ArrayLike | None = None,
    n: ArrayLike | None = None,
    seed: Seed = None,
    missing: Missing = "error",
    require_above: Number | None = None,
    require_below: Number | None = None,
) -> Interval[Any, Any] | Decision[Any, Any]:
    """Limits that hold the true mean with probability at least 1 - delta, at any sample size.

    `data` is a list, array or column, and `bounds` the range of every value that could occur, which only
    booleans may leave out. For 0/1 outcomes already counted, pass `successes` and `n`, which broadcast.
    `side="upper"` spends all of delta on the upper limit. Rows that share an id in `groups` count as one
    observation, their mean. `axis` says along which axis of a table the observations run.

    `strata` gives the macro average over tasks, or with `weights` any weighted one. `population` says that
    the rows were drawn without replacement from so many, and asks for the mean over those. `proxy` holds a
    judge's scores for these rows and `unlabelled` its scores for others, which narrow the limits on the mean
    of `data`. `mean_over="rows"` counts each group by its size, which is at most `largest_group`. `subgroups`
    gives an interval for each id, and with `simultaneous` several intervals hold all at once.

    `missing="worst"` gives limits that hold whatever the missing scores were. With `require_above` or
    `require_below` the result is a `Decision`, which is true if the requirement is proved.

    Choose `method` before seeing the results. The default is Gaffke's, or the one that `strata`,
    `population` or `proxy` calls for. Only betting depends on the order of the rows, which `seed` shuffles.

    >>> interval([0.2, 0.5, 0.9], bounds=(0, 1))
    With 95% confidence, the mean lies in [0.131, 0.9001].
    ...
    >>> interval(successes=[0, 3], n=2000, side="upper").high.round(6).tolist()
    [0.001497, 0.003872]
    """
    analysis = Analysis.read(method, delta, missing, seed)
    known = None if bounds is None else Bounds.read(bounds, may_be_open=True)
    ids = {"groups": groups, "strata": strata, "subgroups": subgroups}
    options = weights, population, mean_over, largest_group, simultaneous
    if successes is None and n is None:
        data, proxy, *columns = aligned({"data": data, "proxy": proxy} | ids, broadcast=along_columns(axis))
        sampling, judge = Sampling.read(columns, *options), None
        if proxy is not None or unlabelled is not None:
            sampling.refuse_clashes("proxy", *([] if axis is None else ["axis"]))
            scores, judge = _with_judge(data, proxy, unlabelled, bounds, missing, sampling.population)
        else:
            scores = read_scores(data, "data", known, missing, axis, may_be_open=True)
        limits = sampling.limits(analysis, scores, "the mean", missing, judge)
        names = sample_names(data, scores, axis)
    else:
        for_rows = {"data": data, "groups": groups, "subgroups": subgroups, "axis": axis, "proxy": proxy}
        for_rows |= {"unlabelled": unlabelled, "missing": None if missing == "error" else missing}
        if successes is None or n is None:
            raise BoundError("Pass either data, or both successes and n.")
        for name, value in for_rows.items():
            if value is not None:
                raise BoundError(f"Pass either data, or both successes and n; counts take no {name}.")
        if known not in (None, UNIT):
            raise BoundError(f"Counts are of 0/1 outcomes, so leave out bounds; got {quoted(bounds)}.")
        successes, n, strata = aligned({"successes": successes, "n": n, "strata": strata}, broadcast=True)
        counts, names = _read_counts(successes, n)
        limits = _of_counts(analysis, counts, Sampling.read([None, strata, None], *options))
        names = names if strata is None else ()
    result = gated(limits, side, require_above, require_below, known or UNIT)
    return replace(result, names=names) if names else result


def _with_judge(
    data: object, proxy: object, unlabelled: object, bounds: object, missing: Missing, pool: int | None
) -> tuple[Scores, Judge]:
    from boundcalc.procedures.common.pools import Judge

    if proxy is None or unlabelled is None or unlabelled is False:
        raise BoundError(
            "proxy and unlabelled go together: the judge's scores for the labelled items, and for the "
            "others. If those are the rows without a label, pass unlabelled=True."
        )
    if unlabelled is True:
        labels, judged = read_numbers(data, "data"), read_numbers(proxy, "proxy")
        scores = judged.complete("Any fixed score will do where the judge failed.")
        if missing != "error" or labels.values.ndim != 1 or labels.values.shape != scores.shape:
            raise BoundError(
                "With unlabelled=True, data and proxy are columns of one length, and a row without a label "
                "is not a missing score, so leave out missing."
            )
        absent = np.zeros(len(scores), bool) if labels.missing is None else labels.missing
        data, proxy, unlabelled = labels.values[~absent], scores[~absent], scores[absent]
    labelled = read_scores(data, "data", bounds, missing, None)
    return labelled, Judge.read(proxy, unlabelled, labelled, pool)


def _of_counts(analysis: Analysis, counts: Samples, sampling: Sampling) -> IntervalBySide:
    sampling.refuse_clashes()
    size, pool = np.size(counts.n) if np.ndim(counts.n) else None, sampling.population
    if sampling.strata is not None:
        from boundcalc.procedures.common.weighted import over_counted_strata

        ids = read_ids(sampling.strata, "strata", size or 1)
        return sampling.jointly(
            analysis, None, lambda each: partial(over_counted_strata, each, counts, ids, sampling.weights)
        )
    if pool is not None:
        from boundcalc.procedures.common.pools import of_counted_pool

        return sampling.jointly(analysis, size, lambda each: partial(of_counted_pool, each, counts, pool))
    return sampling.jointly(analysis, size, lambda each: partial(each.of_counts, counts))


def _read_counts(successes: object, n: object) -> tuple[Samples, tuple[str, ...]]:
    """The counts, and the labels of their rows."""
    columns = [
        read_numbers(read_float(value, name) if isinstance(value, str) else value, name)
        for name, value in (("successes", successes), ("n", n))
    ]
    hits, trials = (column.complete("Give it a count.") for column in columns)
    if not (hits.size and trials.size):
        raise BoundError("successes or n is empty. At least one count is needed.")
    if hits.dtype.kind == "b" and hits.ndim:
        raise BoundError("successes must be counts; got booleans. Pass outcomes as data, without n.")
    try:
        hits, trials = np.broadcast_arrays(hits.astype(float), trials.astype(float))
    except ValueError:
        raise BoundError(
            f"successes and n must broadcast; got shapes {hits.shape} and {trials.shape}."
        ) from None
    whole = (trials == np.floor(trials)) & (trials >= 1) & (trials <= _MOST_TRIALS)
    require(whole, trials, "n", "be a whole number from 1 to 1e15")
    whole = (hits == np.floor(hits)) & (hits >= 0) & (hits <= trials)
    require(whole, hits, "successes", "be a whole number from 0 to n", "Pass the count, not the rate.")
    labels = [each.names for each in columns if each.names is not None and hits.shape == (len(each.names),)]
    return Samples(UNIT, trials.astype(np.int64), successes=hits), tuple(
        map(str, labels[0] if labels else ())
    )


PROCEDURE = Procedure(
    interval,
    columns=(Column("data", "The scores."), *ID_COLUMNS, Column("proxy", "A judge's score for each row.")),
    counts=("successes", "n"),
    help=HELP
    | {
        "successes": "How many 0/1 outcomes were 1.",
        "n": "How many outcomes there were.",
        "unlabelled": "Rows without a score were not chosen for labelling. Only their proxy is used.",
    },
    coverage=Coverage(lambda law, _: law.mean("data")),
    has_plot=True,
    python_only=("axis", "subgroups"),
)
