"""From a question to its sequential plan: an exact design on counts where it is quick, and else betting."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import per_side
from boundcalc.foundation.exact import exact, float_above, float_below, nearest_float, show
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.wording import delta_slip
from boundcalc.procedures.common.results import OneInterval
from boundcalc.procedures.common.scores import Bounds
from boundcalc.procedures.planning import wording
from boundcalc.procedures.planning.decisions import Design, chance
from boundcalc.procedures.planning.proofs import proofs
from boundcalc.procedures.planning.question import Question
from boundcalc.procedures.planning.trials import Conclusion, Trial
from boundcalc.procedures.planning.widths import Width
from boundcalc.procedures.planning.wording import typed
from boundcalc.procedures.stopping.betting_interval import LEAST_EPS, BettingInterval
from boundcalc.procedures.stopping.betting_test import BettingTest
from boundcalc.procedures.stopping.costs import UnitLaw, least_mean_n
from boundcalc.procedures.stopping.goals import Deciding, Estimating
from boundcalc.procedures.stopping.plan import SequentialPlan, pilot_law
from boundcalc.procedures.stopping.rate_interval import design_rate_interval
from boundcalc.procedures.stopping.rate_test import RateTest, design_rate_test, is_quick
from boundcalc.procedures.stopping.rule import Rule
from boundcalc.vocabulary.facts import Facts

HELP = {"sequential": "Stop as soon as the answer is proved. n is then the most that it can take."}
_ARRIVAL = "they are given in the order in which they were drawn"
# The shares of the error rates that go to the bettors. The rest sizes the cap, which is seldom reached.
_INTERVAL_SHARE, _TEST_SHARE = fmpq(19, 20), fmpq(3, 5)
_LARGEST_CAP, _LEAST_DELTA = 10**9, fmpq(1, 10**100)
_ROUNDING = 1e-6  # of a product of up to that many factors
_EXACT = "exact sum over paths"


def sequential_interval(
    question: Question, width: Width, guess: Facts, pilot: Floats | None
) -> SequentialPlan[OneInterval]:
    """The eps of `width` is on [0, 1], less an allowance for rounding. A guess only shows the cost."""
    facts, side, eps = question.facts, question.tail, float_below(width.eps)
    if eps < LEAST_EPS * (1 - 1e-6) or question.delta < _LEAST_DELTA:
        raise BoundError(
            f"A sequential interval needs an eps of at least {show(exact(LEAST_EPS) * facts.width)} and a "
            "delta of at least 1e-100. Raise them, or leave out sequential."
        )
    rule: Rule | None = None
    if facts.binary:
        rule, method = design_rate_interval(eps, float_below(question.delta), side == "two"), _EXACT
    if rule is None:
        # Without a fact on the mean, the two tails of the sample mean are alike.
        last = Question(facts.normalised(), None, exact(eps), question.delta * (1 - _INTERVAL_SHARE), side)
        proof = next(each for each in proofs(last, best_only=True) if not each.rests_on_preprint)
        risk = float_below(per_side(question.delta * _INTERVAL_SHARE, side))
        rule = BettingInterval(_checked_cap(int(proof.value.p)), eps, risk, side)
        method = f"horizon betting, and {proof.method} at the cap"
    goal = Estimating(question, method, (*wording.assumptions(facts), _ARRIVAL))
    subject = "both limits are" if side == "two" else f"the {side} limit is"
    return SequentialPlan(
        n=rule.cap,
        delta=nearest_float(question.delta),
        eps=nearest_float(question.eps),
        method=method,
        guarantee=(
            f"It stops once {subject} within {typed(question.eps)} of the estimate. The interval then holds "
            f"the true {wording.noun(facts)} {wording.assurance(question.delta)}."
        ),
        hypotheses=goal.hypotheses,
        notes=delta_slip(question.delta),
        _goal=goal,
        _rule=rule,
        _cases=_interval_cases(goal, guess, pilot),
        _fixed_n=width.for_any_data,
    )


def _interval_cases(goal: Estimating, guess: Facts, pilot: Floats | None) -> dict[str, UnitLaw]:
    facts, (low, high) = goal.scores, guess.mean_range
    middle = sum(facts.mean_range) / 2
    cases = {} if pilot is None else {"on scores like the pilot's": pilot_law(goal, pilot)}
    if stated := wording.beyond_bounds(guess):
        cases[f"at worst, if {' and '.join(stated)}"] = UnitLaw.at_mean(guess, min(max(middle, low), high))
    elif facts.binary and pilot is None:
        for mean in (low + facts.width / 100, low + facts.width / 10):
            cases[f"at a true {wording.noun(facts)} of {typed(mean)}"] = UnitLaw.at_mean(facts, mean)
    return cases | {"on the outcomes that vary most": UnitLaw.at_mean(facts, middle)}


def sequential_test(
    trial: Trial,
    fixed: Callable[[Trial, bool], Design],
    events: tuple[str, str],
    assumptions: tuple[str, ...],
    *,
    note: str = "",
    pilot: Floats | None = None,
    disagreement: fmpq | None = None,
) -> SequentialPlan[Conclusion]:
    """`fixed` designs a proved test of a fixed size, by refereed theorems alone if it is told to.

    `events` name the true finding and the false one.
    """
    if not trial.scores.bounds:
        raise BoundError("A sequential plan needs bounds on the scores. Give them, or leave out sequential.")
    Bounds.read(trial.values.bounds)
    hypotheses = (*assumptions, _ARRIVAL)
    # A stated variance guides the stakes alone, so that neither error rate rests on it.
    unguessed = trial.without_variance
    rule: Rule | None = _rate_test(trial, fixed(trial, True).n) if trial.values.binary else None
    goal = Deciding(trial, _EXACT, hypotheses)
    if rule is None:
        last = replace(unguessed, risk=trial.risk * (1 - _TEST_SHARE), miss=trial.miss * (1 - _TEST_SHARE))
        design = fixed(last, True)
        rule = _betting_test(trial, _checked_cap(design.n))
        goal = Deciding(trial, f"betting, and {design.method} at the cap", hypotheses, (design.decide, last))
    return SequentialPlan(
        n=rule.cap,
        delta=nearest_float(trial.risk),
        power=nearest_float(1 - trial.miss),
        floor=least_mean_n(trial, disagreement or fmpq(1)),
        method=goal.method,
        guarantee=(
            f"By the time it stops, {events[0]} {wording.assurance(trial.miss)}. {events[1]} with "
            f"probability at most {chance(trial.risk)}."
        ),
        hypotheses=hypotheses,
        notes=(note,) if note else (),
        _goal=goal,
        _rule=rule,
        _cases=_test_cases(goal, pilot, disagreement),
        _fixed_n=partial(_fixed_size, fixed, unguessed),
        _disagreement=disagreement,
    )


def _fixed_size(fixed: Callable[[Trial, bool], Design], trial: Trial) -> int:
    return fixed(trial, False).n


def _rate_test(trial: Trial, fixed_n: int) -> RateTest | None:
    """Within the size of the fixed test, unless that is so near the floor that little can be saved."""
    null, hope = float_above(trial.to_unit(trial.null)), float_below(trial.to_unit(trial.alternative))
    risk, miss = float_below(trial.risk), float_below(trial.miss)
    if fixed_n > _LARGEST_CAP or not is_quick(null, hope, min(risk, miss), fixed_n):
        return None
    within = design_rate_test(null, hope, risk, miss, fixed_n)
    cost = within.mean_n(hope) if within else math.inf
    if cost <= 0.8 * fixed_n:
        return within
    longer = design_rate_test(null, hope, risk, miss, math.ceil(1.1 * fixed_n))
    return longer if longer and longer.mean_n(hope) < 0.95 * cost else within


def _betting_test(trial: Trial, cap: int) -> BettingTest:
    found, futile = (
        float_above(1 / (each * _TEST_SHARE)) * (1 + _ROUNDING) for each in (trial.level, trial.miss)
    )
    return BettingTest(
        cap,
        float_above(trial.to_unit(trial.null)),
        float_below(trial.to_unit(trial.alternative)),
        (found, futile),
        nearest_float(trial.values.variance_limit / trial.values.width**2),
        trial.aim == "either",
    )


def _test_cases(goal: Deciding, pilot: Floats | None, disagreement: fmpq | None) -> dict[str, UnitLaw]:
    trial, name = goal.trial, "lead" if goal.is_paired else wording.noun(goal.scores)
    spread = "" if trial.values.binary else ", if the scores vary as much as they can"
    if trial.values.variance_limit < trial.values.width**2 / 4:
        spread = ", if the scores vary as much as was stated"
    if disagreement is not None:
        spread = f", if the models disagree on {wording.percent(disagreement)}"
    cases = {
        f"at a true {name} of {typed(goal.sign * mean)}{spread}": UnitLaw.at_mean(
            trial.values, mean, None, disagreement
        )
        for mean in (trial.alternative, trial.null)
        if disagreement is None or abs(mean) <= disagreement * trial.scores.width
    }
    return cases if pilot is None else cases | {"on scores like the pilot's": pilot_law(goal, pilot)}


def _checked_cap(n: int) -> int:
    if n > _LARGEST_CAP:
        raise BoundError(
            f"This run could take {wording.count(n)} examples, and the limit is {_LARGEST_CAP:,}. "
            "Ask for less precision, or leave out sequential."
        )
    return n
