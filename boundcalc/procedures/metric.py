"""Finite-sample limits on a classifier's metrics, from its predictions and the true labels."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, Literal, TypedDict, Unpack, get_args, overload

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, Seed, Side, read_choice
from boundcalc.foundation.columns import Mask, aligned
from boundcalc.foundation.exact import EPSILON, nearest_float
from boundcalc.foundation.ids import read_ids
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import each_of
from boundcalc.procedures.common.labels import Labels, read_predictions
from boundcalc.procedures.common.record import (
    GROUPS,
    Column,
    Coverage,
    FiniteLaw,
    Procedure,
    refusing_what_it_lacks,
)
from boundcalc.procedures.common.results import (
    FIXED_N,
    Decision,
    Interval,
    OneInterval,
    gated,
    independent,
    stacked,
)
from boundcalc.procedures.common.scores import UNIT, Data, ordered, read_present, read_risk
from boundcalc.procedures.common.seeds import UNARRANGED, Chance, log_chance, may_be_arranged
from boundcalc.procedures.engines.auc import block_shares, share_of_pairs
from boundcalc.procedures.interval import interval
from boundcalc.procedures.ratio import ratio

MetricName = Literal["accuracy", "precision", "recall", "f1", "balanced_accuracy", "auc"]
_IntervalBySide = Callable[[Side], OneInterval]
_UNSEEN = "the model was fitted on other items"
_BY_CLASS = independent("items of each class")
# Among which items each metric counts the true positives. For F1 that share is J, and F1 = 2J / (1 + J).
_AMONG: dict[str, Callable[[Mask, Mask], Mask]] = {
    "precision": lambda _, predicted: predicted,
    "recall": lambda truth, _: truth,
    "f1": np.logical_or,
}
_TAKES = {"accuracy": ("groups",), "balanced_accuracy": (), "auc": ("positive", "seed")} | dict.fromkeys(
    _AMONG, ("positive", "average", "groups")
)


class _Options(TypedDict, total=False):
    positive: Hashable | None
    average: Literal["macro"] | None
    delta: Number
    side: Side
    groups: Data | None
    seed: Seed


@overload
def metric(name: MetricName, truth: Data, predicted: Data, **options: Unpack[_Options]) -> OneInterval: ...
@overload
def metric(
    name: MetricName,
    truth: Data,
    predicted: Data,
    *,
    require_above: Number,
    require_below: Number | None = None,
    **options: Unpack[_Options],
) -> Decision[float, int]: ...
@overload
def metric(
    name: MetricName, truth: Data, predicted: Data, *, require_below: Number, **options: Unpack[_Options]
) -> Decision[float, int]: ...
@with_default_settings
@refusing_what_it_lacks
def metric(
    name: MetricName,
    truth: Data,
    predicted: Data,
    *,
    positive: Hashable | None = None,
    average: Literal["macro"] | None = None,
    delta: Number = 0.05,
    side: Side = "two",
    groups: Data | None = None,
    seed: Seed = None,
    require_above: Number | None = None,
    require_below: Number | None = None,
) -> Interval[Any, Any] | Decision[Any, Any]:
    """Limits on a classifier's accuracy, precision, recall, F1, balanced accuracy or AUC.

    Labels are numbers, booleans or text. `positive` is the class of interest, which may be left out if it is
    1, true or yes; `average="macro"` takes the mean over the classes instead. For `"auc"`, `predicted` holds
    scores, which are higher for the positive class. It draws a fresh seed, which is printed and repeats the
    result; with any other `seed`, rows that may have been arranged get wider limits.
    The rest is as for `interval`.

    >>> truth = ["spam"] * 100 + ["ham"] * 400
    >>> predicted = ["spam"] * 80 + ["ham"] * 395 + ["spam"] * 25
    >>> metric("f1", truth, predicted, positive="spam")
    With 95% confidence, the F1 score for the class 'spam' lies in [0.7091, 0.8399].
    ...
    """
    name, risk = read_choice(name, "name", get_args(MetricName)), read_risk(delta)
    for option, value in {"positive": positive, "average": average, "groups": groups, "seed": seed}.items():
        if value is not None and option not in _TAKES[name]:
            others = ", ".join(each for each in _TAKES if option in _TAKES[each])
            raise BoundError(f"{name} takes no {option}, which is only for {others}.")
    if average is not None and read_choice(average, "average", ["macro"]) and positive is not None:
        raise BoundError("Give either positive, for one class, or average, for all of them.")
    truth, predicted, groups = aligned({"truth": truth, "predicted": predicted, "groups": groups})
    actual = Labels.read(truth, "truth")
    if name == "auc":
        limits = _auc(actual, predicted, positive, risk, seed)
    else:
        limits = _of_labels(
            name, actual, read_predictions(predicted, actual), positive, average, risk, groups
        )
    return gated(limits, side, require_above, require_below, UNIT)


def _of_labels(
    name: str, truth: Labels, predicted: Labels, positive: object, average: object, delta: fmpq, groups: Any
) -> _IntervalBySide:
    right, classes = truth.codes == predicted.codes, f"the classes {truth.listing}"
    drawn, known = independent("items" if groups is None else "groups"), "every class occurs in the sample"
    if name == "accuracy":
        return _worded(
            lambda side: interval(right, groups=groups, delta=delta, side=side), "the accuracy", drawn
        )
    if (name == "balanced_accuracy" or average) and len(truth.names) < 2:
        raise BoundError(f"Every true label is {truth.listing}, and a mean over classes needs two or more.")
    if name == "balanced_accuracy" or (average and name == "recall" and groups is None):
        strata = np.array(list(map(str, truth.names)), object)[truth.codes]
        return _worded(
            lambda side: interval(right, strata=strata, delta=delta, side=side),
            f"the balanced accuracy (the mean recall) over {classes}",
            _BY_CLASS,
        )
    title, codes = "F1 score" if name == "f1" else name, list(range(len(truth.names)))
    if average:
        subject, hypotheses = f"the mean {title} over {classes}", [drawn, known]
    else:
        codes[0], label = truth.positive(positive, predicted)
        subject, hypotheses, codes = f"the {title} for the class {label}", [drawn], codes[:1]

    def limits(side: Side) -> OneInterval:
        if groups is None:
            shares, is_counted = _shares(truth, predicted, codes, name, delta / len(codes), side)
        else:
            shares, is_counted = _grouped_shares(
                truth, predicted, codes, name, delta / len(codes), side, groups
            )
        figures = np.column_stack([shares.low, shares.high, shares.estimate])
        figures[~is_counted] = 0, 1, np.nan
        empty = f"No item counts towards the {name} of a class, so it could be anything."
        figures = np.nan_to_num(figures) if average else figures  # an undefined estimate counts as 0
        low, high, estimate = (2 * figures / (1 + figures) if name == "f1" else figures).mean(axis=0).tolist()
        slack = 4 * EPSILON * len(codes)
        return replace(
            shares,
            low=low * (1 - slack),
            high=min(high * (1 + slack), 1.0),
            estimate=estimate,
            n=len(right) if groups is None else int(np.max(shares.n)),
            delta=nearest_float(delta),
            notes=shares.notes + (() if is_counted.all() else (empty,)),
        )

    return _worded(limits, subject, *hypotheses)


def _shares(
    truth: Labels, predicted: Labels, codes: list[int], name: str, delta: fmpq, side: Side
) -> tuple[Interval[Any, Any], Mask]:
    """Limits for each class, and whether any item counts. Given how many do, true positives are binomial."""
    both, actual, claimed = (
        np.bincount(each, minlength=len(predicted.names) + 1)[codes]  # the code -1 is a class with no item
        for each in (truth.codes[truth.codes == predicted.codes], truth.codes, predicted.codes)
    )
    is_among = _AMONG[name](np.array([True, True, False]), np.array([True, False, True]))
    among = is_among @ np.array([both, actual - both, claimed - both])
    shares = interval(
        successes=both, n=np.maximum(among, 1), method="clopper_pearson", delta=delta, side=side
    )
    return shares, among > 0


def _grouped_shares(
    truth: Labels, predicted: Labels, codes: list[int], name: str, delta: fmpq, side: Side, groups: Data
) -> tuple[Interval[Any, Any], Mask]:
    ids = read_ids(groups, "groups", len(truth.codes), sort_text=False).codes

    def share(code: int) -> OneInterval:
        actual, claimed = truth.codes == code, predicted.codes == code
        return ratio(actual & claimed, _AMONG[name](actual, claimed), groups=ids, delta=delta, side=side)

    shares = stacked(each_of(share, codes, "Classes"), ())
    return shares, ~np.isnan(shares.estimate)


def _auc(truth: Labels, predicted: Any, positive: object, delta: fmpq, seed: object) -> _IntervalBySide:
    code, label = truth.positive(positive, truth)
    scores, is_positive = _read_ranked(predicted, len(truth.codes)), truth.codes == code
    if is_positive.all() or not is_positive.any():
        raise BoundError(f"auc needs items of both classes, and every true label is {truth.listing}.")
    classes = scores[is_positive], scores[~is_positive]
    positives, negatives = map(np.sort, classes)
    chance, estimate = Chance.of(np.append(positives, -negatives), seed), share_of_pairs(positives, negatives)
    method: Literal["gaffke", "hoeffding_bentkus"] = "gaffke"
    note = chance.note("The items were put in blocks", "the limits are the wider ones that need no chance")
    hypotheses = [_BY_CLASS]
    if chance.is_fresh:
        shares = block_shares(positives, negatives, chance.generator())
    elif not may_be_arranged(sorted(classes, key=len), sum(map(log_chance, classes)), nearest_float(delta)):
        shares, hypotheses = block_shares(*classes, chance.generator()), [_BY_CLASS, UNARRANGED]
        note = f"The items were put in blocks with the seed {chance.seed}."
    else:  # the share over all pairs averages the means of disjoint pairs, so it obeys their convex bounds
        method, shares = "hoeffding_bentkus", np.full(min(len(positives), len(negatives)), estimate)

    def limits(side: Side) -> OneInterval:
        result = interval(shares, bounds=(0, 1), method=method, delta=delta, side=side)
        low, high = UNIT.widened(min(result.low, estimate), max(result.high, estimate), EPSILON, EPSILON)
        result = replace(result, low=float(low), high=float(high), estimate=estimate, n=len(scores))
        return replace(result, seed=chance.seed, notes=(note,))

    return _worded(limits, f"the area under the ROC curve for the class {label}", *hypotheses)


def _read_ranked(predicted: Any, rows: int) -> Floats:
    """One score for each item. From a file they come as text, as labels do."""
    if isinstance(predicted, np.ndarray) and predicted.size and isinstance(predicted.flat[0], str):
        try:
            predicted = predicted.astype(float)
        except ValueError:
            raise BoundError(
                "For auc, predicted must hold scores, such as probabilities, not labels."
            ) from None
    numbers = read_present(predicted, "predicted", None)
    if numbers.values.shape not in ((rows,), (rows, 1)):
        raise BoundError(
            f"predicted must hold the positive class's score for each of the {rows:,} items; "
            f"got shape {numbers.values.shape}."
        )
    ordered(numbers)  # refuses what floats cannot hold
    return numbers.values.ravel().astype(float)


def _worded(limits: _IntervalBySide, subject: str, *hypotheses: str) -> _IntervalBySide:
    return lambda side: replace(limits(side), subject=subject, hypotheses=(*hypotheses, FIXED_N, _UNSEEN))


def _true_value(law: FiniteLaw, given: Mapping[str, Any]) -> float:
    truth, predicted, name = law.scores["truth"], law.scores["predicted"], given["name"]
    if name == "accuracy":
        return float(law.chances @ (truth == predicted))
    wanted = 1 if given.get("positive") is None else given["positive"]
    if name == "auc":
        pairs = np.outer(law.chances * (truth == wanted), law.chances * (truth != wanted))
        return float(np.average((1 + np.sign(predicted[:, None] - predicted)) / 2, weights=pairs))
    values = []
    for label in np.unique(truth) if given.get("average") or name == "balanced_accuracy" else [wanted]:
        among = _AMONG.get(name, _AMONG["recall"])(truth == label, predicted == label)
        share = np.average((truth == label) & (predicted == label), weights=law.chances * among)
        values.append(2 * share / (1 + share) if name == "f1" else share)
    return float(np.mean(values))


PROCEDURE = Procedure(
    metric,
    columns=(
        Column("truth", "The true labels.", "ids"),
        Column("predicted", "The model's labels, or for auc its scores.", "ids"),
        GROUPS,
    ),
    help={
        "name": "Which metric.",
        "positive": "The class of interest, unless it is 1, true or yes.",
        "average": "macro takes the mean over all classes.",
        "seed": "For auc: the seed that an earlier run printed, to repeat it.",
    },
    coverage=Coverage(
        _true_value,
        tried={"name": ("f1", *get_args(MetricName)), "positive": (None, 0), "average": (None, "macro")},
        atoms={"truth": (1, 0, 1, 0), "predicted": (1, 0, 0, 1)},
        rows=6,
    ),
    has_plot=True,
)
