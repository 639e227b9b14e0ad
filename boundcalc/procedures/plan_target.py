"""How many examples will show that a mean beats a target."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Literal, TypedDict, Unpack, overload

from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, Pair, read_flag, read_number
from boundcalc.foundation.domains import POSITIVE, REAL, Domain
from boundcalc.foundation.exact import exact, show
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import counted, rounded_down, rounded_up
from boundcalc.procedures.common.record import Procedure
from boundcalc.procedures.common.scores import Data
from boundcalc.procedures.interval import interval
from boundcalc.procedures.planning import decisions, floors, guesses, wording
from boundcalc.procedures.planning.decisions import Design, PowerPlan
from boundcalc.procedures.planning.fixed import read_outcomes
from boundcalc.procedures.planning.trials import Conclusion, Trial, by_count, target_test
from boundcalc.procedures.planning.wording import count, typed
from boundcalc.procedures.stopping import designs
from boundcalc.procedures.stopping.plan import SequentialPlan
from boundcalc.vocabulary.facts import Facts, read_facts

_REACHES = {"under": "at most", "over": "at least"}
_LIMIT = {"under": "upper", "over": "lower"}


class _Options(TypedDict, total=False):
    expected: Number | None
    binary: bool
    bounds: Pair | None
    variance: Number | None
    pilot: Data | None
    margin: Number | None
    higher_is_better: bool | None


@overload
def plan_target(
    *,
    target: Number,
    delta: Number,
    power: Number,
    sequential: Literal[False] = ...,
    **options: Unpack[_Options],
) -> PowerPlan: ...


@overload
def plan_target(
    *, target: Number, delta: Number, power: Number, sequential: Literal[True], **options: Unpack[_Options]
) -> SequentialPlan[Conclusion]: ...


@with_default_settings
@progress("Planning")
def plan_target(
    *,
    target: Number,
    expected: Number | None = None,
    delta: Number,
    power: Number,
    binary: bool = False,
    bounds: Pair | None = None,
    variance: Number | None = None,
    pilot: Data | None = None,
    margin: Number | None = None,
    higher_is_better: bool | None = None,
    sequential: bool = False,
) -> PowerPlan | SequentialPlan[Conclusion]:
    """How many examples will show that the mean beats `target`, if it is really as good as `expected`.

    If `expected` is the smaller, a mean at or over the target passes with probability at most `delta`, and
    one at or under `expected` with probability at least `power`. If it is the larger, the aim is to show
    that the mean is over the target, as for an accuracy.

    binary, bounds, variance: as in `plan`. With bounds, a wrong variance costs power, never validity.
    pilot: scores of other examples from the same source. They give the spread, and `expected` if it is left
        out. A pilot that misleads costs power, never validity.
    margin: the mean need only be shown to be less than this much worse than the target (non-inferiority).
    higher_is_better: which way is better, where `expected` is too near the target to tell.
    sequential: stop as soon as the answer is proved. The result is then a `SequentialPlan`.

    >>> result = plan_target(target=0.05, expected=0.03, delta=0.05, power=0.8, binary=True)
    >>> result.n, result.threshold, result.floor
    (694, 25, 599)
    """
    facts = read_facts(binary, bounds, variance=variance)
    if facts.binary and variance is not None:
        raise BoundError("The variance of a binary outcome follows from its rate. Leave out variance.")
    goal = read_number(target, "target", Domain(*facts.bounds) if facts.bounds else REAL)
    slack = fmpq(0) if margin is None else read_number(margin, "margin", POSITIVE)
    risk, miss = decisions.read_error_rates(delta, power)
    scores = _read_pilot(pilot, facts, expected is not None)
    if scores is None or expected is not None:
        hope = read_number(expected, "expected", Domain(*facts.bounds, True, True) if facts.bounds else REAL)
    else:
        hope = exact(scores.mean())
    sign = _direction(hope - goal, slack, higher_is_better, goal)
    edge, note = goal - sign * slack, ""
    if facts.bounds and not facts.bounds[0] < edge < facts.bounds[1]:
        raise BoundError(f"The margin moves the target to {show(edge)}, which no mean can miss. Lower it.")
    if scores is not None and expected is None:
        hope, note = _cautious_mean(scores, facts, edge, sign, miss)
    if sign * (hope - edge) <= 0:
        raise BoundError(
            f"No sample size shows that a mean of {show(hope)} is {'over' if sign > 0 else 'under'} "
            f"{show(edge)}. Check expected, margin and higher_is_better."
        )
    values = facts if sign > 0 else facts.negated()
    trial = Trial("over" if sign > 0 else "under", facts, values, sign * edge, sign * hope, risk, miss)
    decisions.check_gap(trial)
    name, (better, worse) = wording.noun(facts), ("more", "less") if sign > 0 else ("less", "more")
    events = (
        f"a true {name} of {typed(hope)} or {better} is shown to be {trial.aim} {typed(edge)}",
        f"A true {name} of {typed(edge)} or {worse} passes",
    )
    tried = None if scores is None else sign * scores
    assumptions = tuple(wording.assumptions(replace(facts, variance=None)))
    if read_flag(sequential, "sequential"):
        return designs.sequential_test(trial, _proved_test, events, assumptions, note=note, pilot=tried)
    if facts.binary:
        design = _binomial_test(trial)
    else:
        design = guesses.checked_test(trial, _by_mean(trial), _by_limit(trial))
        if tried is not None:
            design = decisions.pilot_test(trial, tried, design, f"pass if {_by_limit(trial)}.")
    design = design._replace(note=f"{note} {design.note}".strip())
    variances = trial.variances if design.proved or scores is None else (exact(scores.var()),) * 2
    floor = partial(floors.for_test, values, trial.null, trial.alternative, risk, miss, design.n)
    return PowerPlan.of(
        trial,
        design,
        events,
        assumptions,
        wording.beyond_bounds(facts),
        normal_n=trial.normal_n(*variances),
        _floor=floor if design.proved else None,
    )


def _read_pilot(pilot: Data | None, facts: Facts, has_expected: bool) -> Floats | None:
    if pilot is None:
        if not has_expected:
            raise BoundError("Give expected, the mean at which the test is to have its power, or a pilot.")
        return None
    if facts.binary and has_expected:
        raise BoundError("A pilot of binary outcomes tells only their rate. Leave out expected, or pilot.")
    if not facts.bounds:
        raise BoundError(decisions.PILOT_NEEDS_BOUNDS)
    return read_outcomes(pilot, "pilot", facts)


def _direction(lead: fmpq, margin: fmpq, higher_is_better: object, target: fmpq) -> int:
    """1 if the mean is to be shown high, and -1 if low."""
    if higher_is_better is not None:
        return 1 if read_flag(higher_is_better, "higher_is_better") else -1
    if abs(lead) < margin:
        raise BoundError(
            "The expected mean is within the margin of the target, so it does not tell which way is better. "
            "Pass higher_is_better=True, or higher_is_better=False."
        )
    if lead == 0:
        raise BoundError(
            f"expected must differ from target for a test to be possible; both are {show(target)}."
        )
    return 1 if lead > 0 else -1


def _cautious_mean(scores: Floats, facts: Facts, edge: fmpq, sign: int, miss: fmpq) -> tuple[fmpq, str]:
    """The pilot's limit on the side of the target, which the true mean is worse than with chance `miss`."""
    limits = interval(scores, bounds=facts.bounds, delta=miss, side="lower" if sign > 0 else "upper")
    digits = 4 + len(str(int(abs(edge) / facts.width)))
    hope = exact(float(rounded_down(limits.low, digits) if sign > 0 else rounded_up(limits.high, digits)))
    hope = min(max(hope, facts.mean_range[0]), facts.mean_range[1])
    found = (
        f"The pilot of {counted(len(scores), 'example')} has a mean of {limits.estimate:.{digits}g}, and its "
        f"{limits.side} limit at {wording.percent(1 - miss)} is {typed(hope)}"
    )
    if sign * (hope - edge) <= 0:
        raise BoundError(f"{found}, which does not beat {show(edge)}. Use a larger pilot, or give expected.")
    return hope, f"{found}. That stands for the expected mean, to allow for the pilot's own noise."


def _by_limit(trial: Trial) -> str:
    return (
        f"the one-sided {_LIMIT[trial.aim]} limit of bc.interval, at this delta, is {trial.aim} "
        f"{typed(trial.null if trial.aim == 'over' else -trial.null)}"
    )


def _by_mean(trial: Trial) -> str:
    return f"pass if the measured mean is {_REACHES[trial.aim]} {{!r}}."


def _proved_test(trial: Trial, refereed_only: bool) -> Design:
    if trial.scores.binary:
        return _binomial_test(trial)
    return decisions.threshold_test(trial, _by_mean(trial), refereed_only)


def _binomial_test(trial: Trial) -> Design:
    test = target_test(trial)
    answer = test.least_n()
    n = answer.value
    mark = test.most_errors(n) if trial.aim == "under" else n - test.most_errors(n)
    rule = (
        f"pass if {_REACHES[trial.aim]} {count(mark)} of the {count(n)} outcomes are "
        f"{typed(trial.scores.mean_range[1])}. That is when {_by_limit(trial)}."
    )
    return Design(n, "exact binomial test", by_count, rule, mark, answer.optimal)


PROCEDURE = Procedure(
    plan_target,
    help=decisions.HELP
    | wording.FACT_HELP
    | designs.HELP
    | {
        "target": "The mean to beat.",
        "expected": "The mean that you expect.",
        "margin": "Show only that the mean is less than this much worse than the target.",
        "higher_is_better": "Which way is better, where the expected mean does not tell.",
    },
    python_only=("pilot",),
)
