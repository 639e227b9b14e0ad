"""Measures one case by the strongest method that applies, and compares it with what is claimed."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from boundcalc.checking import estimators
from boundcalc.checking.estimators import ConfidenceLimits
from boundcalc.checking.laws.base import Event, Law, log_of
from boundcalc.checking.outcomes import AtMost, Case, Equal, Mean, Outcome, Rate, Value
from boundcalc.checking.report import METHODS, Finding, Method, Verdict
from boundcalc.checking.simulation import Runner
from boundcalc.errors import BoundError

_ROUNDING = 1e-9
# Above this claimed probability, plain draws see enough failures, and they assume less.
_LOG_RARE = math.log(1e-3)
_MIN_TRIALS, _MAX_TRIALS = 30, 200_000
_UNLIMITED = "Rare draws of any size could move the mean, so an approximate interval refutes nothing."


@dataclass(frozen=True)
class Target:
    """What is claimed at one point: a level, and for a tail the ln probability of reaching it."""

    kind: Literal["bound", "estimate", "fact"]
    event: Event
    log_delta: float | None = None
    delta: float = 0.0
    #: Whether the level, or the probability, is claimed to be the least that occurs and not the most.
    is_lower: bool = False


@dataclass(frozen=True)
class Effort:
    """How a case is to be measured. Without `trials`, it gets about `elements` array elements of work."""

    elements: float
    method: Method | None = None
    trials: int | None = None

    def method_for(self, case: Case, target: Target) -> Method | None:
        """None if the case has no bearing on this kind of claim, or lacks the method asked for."""
        offered = _methods(case.outcome, target)
        if target.kind == "estimate" and case.tolerance is None and not isinstance(case.outcome, AtMost):
            return None
        if self.method:
            return self.method if self.method in offered else None
        if offered[:1] == ("importance",) and (target.log_delta or 0) > _LOG_RARE:
            return "monte_carlo"
        return next((method for method in METHODS if method in offered), None)

    def trials_for(self, outcome: Outcome, method: Method) -> int:
        if method == "exact":
            return 0
        return self.trials or int(min(max(self.elements / draw_cost(outcome), _MIN_TRIALS), _MAX_TRIALS))


SEARCH_EFFORT, SCENARIO_EFFORT, OWN_EFFORT = Effort(3e5), Effort(4e6), Effort(4e7)


def draw_cost(outcome: Outcome) -> float:
    return max(outcome.draw_cost if isinstance(outcome, Law) else getattr(outcome, "cost", 1), 1)


def _methods(outcome: Outcome, target: Target) -> tuple[str, ...]:
    if isinstance(outcome, AtMost | Rate):
        fitting = target.kind != "bound"
        return () if not fitting else ("exact",) if isinstance(outcome, AtMost) else ("monte_carlo",)
    if target.kind == "fact":
        return ()
    if target.log_delta is not None:
        return outcome.methods if isinstance(outcome, Law) else ()
    if isinstance(outcome, Law):
        return ("monte_carlo",) if outcome.methods == ("monte_carlo",) and target.kind == "bound" else ()
    return ("exact",) if isinstance(outcome, Value) else ("monte_carlo",)


def tail_limits(
    law: Law, event: Event, method: Method, trials: int, alpha: float, runner: Runner
) -> ConfidenceLimits:
    if method == "exact":
        return ConfidenceLimits.at(law.log_probability(event))
    if method == "importance":
        return estimators.by_importance(law, event, trials, alpha, runner)
    return estimators.by_monte_carlo(law, [event], trials, alpha, runner)[0]


def _measured(
    outcome: Law | Value | Mean | Rate,
    target: Target,
    method: Method,
    trials: int,
    alpha: float,
    runner: Runner,
) -> tuple[ConfidenceLimits, str]:
    """Limits on what the claim speaks of, and what a reader should know about them."""
    if isinstance(outcome, Rate):
        return estimators.miss_rate(outcome, trials, alpha, runner), ""
    if isinstance(outcome, Value):
        return ConfidenceLimits.at(float(outcome.value), outcome.error), ""
    if isinstance(outcome, Mean):
        limits = estimators.expectation(outcome, float(target.event.level), trials, alpha, runner)
        note = "Where draws have no limit, the interval is Student's, and approximate."
        return limits, "" if limits.high_is_proved else note
    if target.log_delta is None:
        draw = estimators.extreme_draw(outcome, target.event, not target.is_lower, trials, runner)
        return ConfidenceLimits.at(draw), f"The {'least' if target.is_lower else 'largest'} of the draws."
    return tail_limits(outcome, target.event, method, trials, alpha, runner), ""


def _verdict(
    case: Case, limits: ConfidenceLimits, claimed: float, in_logs: bool, is_lower: bool
) -> tuple[Verdict, str]:
    """The verdict on a bound, and the reason if a figure past the claim does not refute it."""
    if is_lower:  # a lower bound is an upper bound on the negation
        limits, claimed = limits.negated(), -claimed
    # A logarithm's rounding error grows with its size, and a long sum adds to it.
    ceiling = claimed + (100 * _ROUNDING if in_logs else 0) + _ROUNDING * min(abs(claimed), 1e300)
    if (limits.value if isinstance(case.outcome, Value) else limits.high) <= ceiling:
        # One method that does badly does not show that all must.
        if is_lower and case.from_above:
            return "inconclusive", "That confirms no lower bound."
        return "held", ""
    if limits.low <= ceiling:
        return "inconclusive", ""
    if case.understates if is_lower else case.from_above:
        return "inconclusive", "That refutes no claim in this direction."
    doubt = case.doubt if limits.low_is_proved else _UNLIMITED
    return "inconclusive" if doubt else "violated", doubt


def judge(case: Case, target: Target, method: Method, trials: int, alpha: float, runner: Runner) -> Finding:
    """The finding on one case. A true claim is called violated with probability at most `alpha`."""
    outcome = case.outcome
    if isinstance(outcome, AtMost):
        return _judge_sides(case, outcome)
    limits, how = _measured(outcome, target, method, trials, alpha, runner)
    if math.isnan(limits.value):
        raise BoundError(f"The scenario {case.label!r} could not be computed at these values.")
    log_claimed = log_of(outcome.at_most) if isinstance(outcome, Rate) else target.log_delta
    in_logs = log_claimed is not None
    claimed = float(target.event.level) if log_claimed is None else log_claimed
    ratios = _log_ratios(limits, claimed, in_logs)
    if target.kind == "estimate" and case.tolerance is not None and not isinstance(outcome, Rate):
        verdict, severity = _agreement(limits, claimed, in_logs, case.tolerance)
        reason = f"Agreement means within {case.tolerance * 100:.3g}% of the estimate."
    else:
        verdict, reason = _verdict(case, limits, claimed, in_logs, target.is_lower)
        severity = -ratios.high if target.is_lower else ratios.low
        if claimed == limits.low == (-math.inf if in_logs else 0):
            severity = -math.inf  # meeting a claim of 0 exactly says little about its constants
    if verdict == "inconclusive" and not reason:
        reason = "The interval is too wide to decide" + ("; more trials would narrow it." if trials else ".")
        if in_logs and claimed + math.log(trials or 1) < math.log(15):
            reason = f"{trials:,} trials are too few to see a violation of so small a probability."
    end = "below" if case.understates else "above" if case.from_above else ""
    what = "probability" if in_logs else "supremum" if case.understates else "quantity"
    notes = [case.note, f"The {what} is only bounded from {end}." if end else "", how, reason]
    shown = _probability if in_logs else float
    return Finding(
        scenario=case.label,
        verdict=verdict,
        method=method,
        observed=shown(limits.value),
        interval=(shown(limits.low), shown(limits.high)),
        claimed=float(outcome.at_most) if isinstance(outcome, Rate) else target.delta or shown(claimed),
        log_slack=-ratios.value,
        trials=trials,
        note=" ".join(note for note in notes if note),
        log_observed=limits.value if in_logs else None,
        log_claimed=claimed if in_logs else None,
        severity=severity,
        laws=case.laws,
    )


def _probability(log_value: float) -> float:
    """Only what cannot happen is shown as 0."""
    return max(math.exp(log_value), math.ulp(0.0)) if log_value > -math.inf else 0.0


def _log_ratios(limits: ConfidenceLimits, claimed: float, in_logs: bool) -> ConfidenceLimits:
    """ln(observed / claimed) for the estimate and its limits."""

    def ratio(value: float) -> float:
        if value == claimed:
            return 0.0
        if in_logs:
            return value - claimed
        if value * claimed > 0 or (value > 0 and claimed > 0):
            return math.copysign(1, claimed) * (math.log(abs(value)) - math.log(abs(claimed)))
        return math.inf if value > claimed else -math.inf

    return ConfidenceLimits(ratio(limits.low), ratio(limits.value), ratio(limits.high))


def _agreement(
    limits: ConfidenceLimits, claimed: float, in_logs: bool, tolerance: float
) -> tuple[Verdict, float]:
    """An estimate can fail on either side. Its severity is the error as a share of the tolerance, in logs."""

    def error(value: float) -> float:
        if value == claimed:
            return 0.0
        return (
            math.expm1(min(value - claimed, 700)) if in_logs else (value - claimed) / (abs(claimed) or 1e-300)
        )

    low, value, high = error(limits.low), error(limits.value), error(limits.high)
    tolerance += _ROUNDING
    severity = log_of(max(low, -high, 0.0) / tolerance)
    if severity > 0:
        return "violated", severity
    return ("held" if abs(value) <= tolerance and high - low <= 4 * tolerance else "inconclusive"), severity


def _judge_sides(case: Case, sides: AtMost) -> Finding:
    arrays = (np.asarray(part, dtype=float) for part in (sides.left, sides.right, sides.scale))
    left, right, scale = (part.ravel() for part in np.broadcast_arrays(*arrays))
    if not left.size or np.isnan(left).any() or np.isnan(right).any():
        raise BoundError(f"The scenario {case.label!r} could not be computed at these values.")
    with np.errstate(invalid="ignore"):
        excess = (left - right) / np.maximum(np.max(np.abs([left, right, scale]), axis=0), 1e-300)
    excess = np.where(np.isnan(excess), (left > right) * 1.0 - (left < right), excess)  # an infinite side
    excess = np.abs(excess) if isinstance(sides, Equal) else excess
    worst = int(excess.argmax())
    observed, claimed = float(left[worst]), float(right[worst])
    negligible = max(abs(observed), abs(claimed)) <= sides.tolerance * scale[worst]
    return Finding(
        scenario=case.label,
        verdict="violated" if excess[worst] > sides.tolerance else "held",
        method="exact",
        observed=observed,
        interval=(observed, observed),
        claimed=claimed,
        log_slack=0.0 if negligible else -_log_ratios(ConfidenceLimits.at(observed), claimed, False).value,
        note=case.note,
        severity=float(excess[worst] - sides.tolerance),
    )
