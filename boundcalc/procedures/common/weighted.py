"""Weighted sums of the means of independent samples: a macro average, or two arms of an experiment."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.foundation.arguments import ENDS, Side, read_choice, read_float
from boundcalc.foundation.domains import NONNEGATIVE
from boundcalc.foundation.exact import EPSILON, float_below
from boundcalc.foundation.ids import Ids, id_key
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.wording import listed
from boundcalc.procedures.common.means import Analysis, binary_advice, from_unit, range_hypothesis
from boundcalc.procedures.common.results import Interval, Stratum, independent
from boundcalc.procedures.common.samples import Samples
from boundcalc.procedures.common.scores import UNIT, Bounds, Scores
from boundcalc.procedures.engines.buehler import MOST_TRIALS, Tally, buehler_lower
from boundcalc.procedures.engines.counts import Draws
from boundcalc.procedures.engines.stratified import Strata, stratified_limits

_SIZES = "their numbers were fixed in advance"


def weighted_limits(
    analysis: Analysis, least: Strata, most: Strata, weights: Floats, is_binary: bool, side: Side
) -> tuple[float, float, str]:
    """Limits on [0, 1] for positive weights that sum to 1, and the method that the sizes and type choose."""
    sizes = least.sums(1.0)
    if analysis.method.name == "hoeffding" or (
        not analysis.is_named and _has_tiny_stratum(weights, sizes, analysis)
    ):
        means = float(weights @ least.means()), 1 - float(weights @ most.means())
        spread = float(weights**2 @ (1 / sizes)) / 2
        slack = EPSILON * (len(least.values) + 8)
        limits = analysis.each_side(
            lambda up, d: max(means[up] - math.sqrt(-spread * math.log(d)) - slack, 0), side
        )
        return *limits, "hoeffding"
    if len(weights) == 1:
        sides = least, most.mirrored()
        return *analysis.each_side(lambda up, delta: sides[up].lower_limits(delta)[0], side), "gaffke"
    if is_binary and len(weights) == 2 and sizes.max() <= MOST_TRIALS:
        counts = least.sums(least.values), most.sums(1 - most.values)

        def lower(mirrored: bool, delta: float) -> float:
            parts = zip(counts[mirrored], sizes, weights, strict=True)
            return buehler_lower([Tally(int(k), Draws(int(n)), weight) for k, n, weight in parts], delta)

        return *analysis.each_side(lower, side), "buehler"
    analysis.require("gaffke", "more than two strata, or more than a million rows in one")
    found = stratified_limits(least, most, weights, float_below(analysis.delta), [*map(bool, ENDS[side])])
    return 0.0 if side == "upper" else found[0], 1.0 if side == "lower" else found[-1], "stratified_gaffke"


def _has_tiny_stratum(weights: Floats, sizes: Floats, analysis: Analysis) -> bool:
    """Whether one row among many strata weighs so much that Hoeffding's limits are usually the narrower.

    Gaffke's lie at least about its weight times ln(2 / delta) from the estimate. The factor was measured.
    """
    log = math.log(2 / float_below(analysis.delta))
    return len(weights) > 2 and (weights / sizes).max() * log > 0.7 * math.sqrt(
        log / 2 * weights**2 @ (1 / sizes)
    )


def over_strata(
    analysis: Analysis,
    scores: Scores,
    ids: Ids,
    weights: object,
    side: Side,
    subject: str,
    counts: Floats | None = None,
) -> Interval[Any, Any]:
    """The weighted mean of the strata's means. With `counts`, each row stands for so many."""
    names, shares = _read_weights(weights, ids.distinct)
    bounds, seen, is_binary = scores.bounds, len(ids.distinct), analysis.takes_as_binary(scores)
    if analysis.method.name != "hoeffding":
        analysis.require("clopper_pearson" if is_binary else "gaffke", "strata")
    least, most = _tallied([scores], ids.codes, counts)
    sizes, used = least.sums(1.0), shares[:seen] > 0
    means = np.bincount(ids.codes, scores.values * (1.0 if counts is None else counts)) / sizes
    if not used.any():
        raise BoundError("Every stratum that has rows has the weight 0. Check the keys of weights.")
    known = math.fsum(shares[:seen])
    low, high, method = weighted_limits(
        analysis, least.only(used), most.only(used), shares[:seen][used] / known, is_binary, side
    )
    slack = 8 * EPSILON  # the weights' rounding
    low, high = from_unit(scores, known * low * (1 - slack), min(known * high + (1 - known) + slack, 1))
    notes = scores.notes + ids.notes + (binary_advice(scores) if used.sum() == 2 and not is_binary else ())
    if empty := [quoted(name) for name, share in zip(names[seen:], shares[seen:], strict=True) if share]:
        notes += (
            f"No rows for {listed(empty)}, with {100 * (1 - known):.3g}% of the weight. The limits hold "
            "whatever the mean there, and the estimate comes from the other strata.",
        )
    result = analysis.interval(
        (low, high, float(shares[:seen] @ means) / known, int(sizes[used].sum())),
        method,
        side,
        f"{subject} with {'equal' if np.ptp(shares) == 0 else 'the given'} weight on each stratum",
        (
            f"{independent(scores.noun)} in each stratum",
            "the strata are independent",
            range_hypothesis(bounds, method == "buehler"),
            "the strata, their sizes and their weights were fixed in advance",
        ),
        notes,
    )
    half = float_below(analysis.delta / 2)
    lows, highs = bounds.from_unit(least.lower_limits(half), 1 - most.mirrored().lower_limits(half))
    rows = list(zip(map(int, sizes), means.tolist(), lows.tolist(), highs.tolist(), strict=True))
    rows += [(0, math.nan, bounds.low, bounds.high)] * (len(names) - seen)
    parts = zip(map(str, names), shares.tolist(), rows, strict=True)
    return replace(result, strata=tuple(Stratum(name, share, *row) for name, share, row in parts))


def over_counted_strata(
    analysis: Analysis, counts: Samples, ids: Ids, weights: object, side: Side
) -> Interval[Any, Any]:
    outcomes = np.repeat([True, False], len(ids.codes))
    scores = Scores(outcomes, outcomes, outcomes, UNIT, noun="trials", is_binary=True)
    times = np.append(counts.successes, counts.n - counts.successes)
    return over_strata(
        analysis, scores, replace(ids, codes=np.tile(ids.codes, 2)), weights, side, "the rate", times
    )


def unpaired(analysis: Analysis, one: Scores, other: Scores, side: Side, subject: str) -> Interval[Any, Any]:
    """The difference of two means is twice the average of the first and the mirror image of the second."""
    bounds = one.bounds
    sizes = len(one.values), len(other.values)
    is_binary = analysis.takes_as_binary(one, other)
    least, most = _tallied([one, other], np.repeat([0, 1], sizes), mirrored=[False, True])
    low, high, method = weighted_limits(analysis, least, most, np.array([0.5, 0.5]), is_binary, side)
    reach, slack = Bounds(-bounds.width, bounds.width), 4 * EPSILON * bounds.magnitude
    low, high = reach.widened(*reach.from_unit(low, high), slack, slack)
    return analysis.interval(
        (low, high, one.values.mean() - other.values.mean(), sum(sizes)),
        method,
        side,
        subject,
        (independent("values of each sample"), range_hypothesis(bounds, method == "buehler"), _SIZES),
        (*one.notes, *other.notes, *(() if is_binary else binary_advice(one, other))),
    )


def _tallied(
    samples: Sequence[Scores],
    codes: NDArray[np.intp],
    counts: Floats | None = None,
    mirrored: Sequence[bool] = (False,),
) -> tuple[Strata, Strata]:
    """The least and the most that the values on [0, 1] can be."""

    def tally(is_most: bool) -> Strata:
        columns = []
        for each, is_mirrored in zip(samples, mirrored, strict=True):
            unit = each.bounds.to_unit(each.least if is_most == is_mirrored else each.most)
            columns.append(1 - unit if is_mirrored else unit)
        return Strata.of(np.concatenate(columns), codes, counts)

    least = tally(False)
    return least, least if all(each.is_complete for each in samples) else tally(True)


def _read_weights(weights: Any, seen: list[Hashable]) -> tuple[list[Hashable], Floats]:
    """The strata, those with rows first, and each one's share of the weight."""
    if weights is None or isinstance(weights, str):
        read_choice("equal" if weights is None else weights, "weights, unless a mapping,", ["equal"])
        return seen, np.full(len(seen), 1 / len(seen))
    if not hasattr(weights, "items"):
        raise BoundError(
            f'weights must be "equal", or map each stratum to its weight; got {quoted(weights)}.'
        )
    pairs = list(weights.items())
    given = {
        id_key(key): read_float(value, f"The weight of {quoted(key)}", NONNEGATIVE) for key, value in pairs
    }
    if len(given) < len(pairs):
        raise BoundError('weights names a stratum twice. Give each one weight: 7, "7" and "7.0" are one id.')
    for name in seen:
        if id_key(name) not in given:
            keys = [key for key, _ in pairs if isinstance(key, str)]
            known = listed([quoted(key) for key, _ in pairs]) or "none"
            raise BoundError(
                f"weights lacks the stratum {quoted(name)}; it has {known}. "
                f"Give every stratum a weight, or 0 to leave it out.{suggestion(str(name), keys)}"
            )
    present = set(map(id_key, seen))
    names = [*seen, *(key for key, _ in pairs if id_key(key) not in present)]
    shares = np.array([given[id_key(name)] for name in names]) / (max(given.values()) or 1)
    return names, shares / (math.fsum(shares) or 1)
