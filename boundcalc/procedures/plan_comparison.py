"""How many examples will tell two models apart, when both are run on each."""

from __future__ import annotations

from functools import partial
from typing import Literal, TypedDict, Unpack, overload

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import Number, Pair, read_flag, read_number
from boundcalc.foundation.domains import POSITIVE, REAL, Domain
from boundcalc.foundation.exact import exact, nearest_float, show
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import counted, rounded_up
from boundcalc.procedures.common.record import Procedure
from boundcalc.procedures.common.scores import Data
from boundcalc.procedures.engines.exact.sign_test import SignTest
from boundcalc.procedures.interval import interval
from boundcalc.procedures.planning import decisions, floors, guesses, wording
from boundcalc.procedures.planning.decisions import Design, PowerPlan
from boundcalc.procedures.planning.pilots import Shape
from boundcalc.procedures.planning.trials import Conclusion, Trial, by_signs
from boundcalc.procedures.planning.wording import percent, typed
from boundcalc.procedures.stopping import designs
from boundcalc.procedures.stopping.plan import SequentialPlan
from boundcalc.vocabulary.facts import Facts, read_facts

_PAIRED = "both models are run on the same examples"
_BY_MEAN = "its measured mean leads by at least {!r}"
_SHARE = Domain.parse("(0, 1]")
_LEAST_PAIRED_GAP = fmpq(1, 10**9)


class _Options(TypedDict, total=False):
    gap: Number | None
    binary: bool
    bounds: Pair | None
    disagreement: Number | None
    difference_variance: Number | None
    side: Literal["two", "upper"] | None
    pilot: tuple[Data, Data] | None
    margin: Number | None


@overload
def plan_comparison(
    *, delta: Number, power: Number, sequential: Literal[False] = ..., **options: Unpack[_Options]
) -> PowerPlan: ...


@overload
def plan_comparison(
    *, delta: Number, power: Number, sequential: Literal[True], **options: Unpack[_Options]
) -> SequentialPlan[Conclusion]: ...


@with_default_settings
@progress("Planning")
def plan_comparison(
    *,
    gap: Number | None = None,
    delta: Number,
    power: Number,
    binary: bool = False,
    bounds: Pair | None = None,
    disagreement: Number | None = None,
    difference_variance: Number | None = None,
    side: Literal["two", "upper"] | None = None,
    pilot: tuple[Data, Data] | None = None,
    margin: Number | None = None,
    sequential: bool = False,
) -> PowerPlan | SequentialPlan[Conclusion]:
    """How many examples will tell apart two models whose means differ by `gap`, both run on each example.

    The better model is named with probability at least `power`. Of two equal models, one is named with
    probability at most `delta`.

    binary, bounds: what one model's score on one example can be.
    disagreement: the most that the share of examples with different scores can be.
    difference_variance: a limit on the variance of the difference between the two scores. With bounds, a
        wrong one costs power, never validity, and so does a wrong disagreement.
    side: "upper" if only the first model is ever to be named the better. The default is "two".
    pilot: (first, second), the models' scores on other examples, which give the spread of their difference.
        A pilot that misleads costs power, never validity.
    margin: show only that the first model trails by less than this (non-inferiority). `gap` is then its true
        lead, by default 0, and the test has one side.
    sequential: stop as soon as the answer is proved. The result is then a `SequentialPlan`.

    >>> result = plan_comparison(gap=0.02, delta=0.05, power=0.8, binary=True, disagreement=0.1)
    >>> result.n, result.floor
    (2047, 1943)
    """
    slack = fmpq(0) if margin is None else read_number(margin, "margin", POSITIVE)
    lead = _read_lead(gap, slack)
    share = fmpq(1) if disagreement is None else read_number(disagreement, "disagreement", _SHARE)
    variance = (
        None
        if difference_variance is None
        else read_number(difference_variance, "difference_variance", POSITIVE)
    )
    risk, miss = decisions.read_error_rates(delta, power)
    scores, differences = _paired_facts(binary, bounds, lead, slack, share, variance)
    trial = Trial(_read_aim(side, slack), scores, differences, -slack, lead, risk, miss)
    decisions.check_gap(trial)
    assumptions, spread, stated = (*wording.assumptions(scores), _PAIRED), differences.variance_limit, []
    tried = None if pilot is None else _read_pilot(pilot, trial, disagreement is not None)
    share, note = _cautious_share(tried, trial) if scores.binary and tried is not None else (share, "")
    if share < 1 and not scores.binary:
        stated.append(f"their scores differ on at most {percent(share)} of examples")
    if variance is not None:
        stated.append(f"the difference between their scores has variance at most {typed(variance)}")
    if read_flag(sequential, "sequential"):
        by_sign = scores.binary and not slack  # only the power of the sign test rests on the disagreement
        return designs.sequential_test(
            trial,
            partial(_proved_test, share=share),
            _events(trial, share if by_sign else fmpq(1)),
            assumptions,
            note=note,
            pilot=tried,
            disagreement=share if share < 1 else None,
        )
    if scores.binary:
        design, spread = _binary_design(trial, share), share * scores.width**2
        design = design._replace(note=f"{note} {design.note}".strip())
    else:
        design = guesses.checked_test(trial, _rule(trial, _BY_MEAN), _limit_clears(trial))
        if tried is not None:
            design = decisions.pilot_test(trial, tried, design, _by_limit(trial))
            spread = spread if design.proved else exact(tried.var())
    hard = Facts(bounds=differences.bounds, variance=spread)
    floor = partial(floors.for_comparison, hard, share, -slack, lead, trial.level, miss, design.n)
    at_lead = spread - lead**2 if scores.binary else spread
    return PowerPlan.of(
        trial,
        design,
        _events(trial, share if scores.binary else fmpq(1)),
        assumptions,
        stated,
        normal_n=trial.normal_n(spread, at_lead),
        _floor=floor if design.proved or scores.binary else None,
    )


def _read_lead(gap: object, margin: fmpq) -> fmpq:
    if gap is None and not margin:
        raise BoundError("Give gap, the least difference that matters, or a margin for non-inferiority.")
    lead = fmpq(0) if gap is None else read_number(gap, "gap", REAL if margin else POSITIVE)
    if lead <= -margin:
        raise BoundError(f"gap must be above minus the margin, {show(-margin)}; got {show(lead)}.")
    return lead


def _read_aim(side: object, margin: fmpq) -> Literal["first", "either"]:
    if side is not None and (not isinstance(side, str) or side not in ("two", "upper")):
        raise BoundError(
            f"side must be two or upper; got {quoted(side)}. upper lets only the first model be named the "
            "better, by the lower limit of difference(first, second). For only the second, swap the models."
        )
    if margin and side == "two":
        raise BoundError(
            "A test with a margin has one side: that the first model is not worse. Leave out side."
        )
    return "first" if margin or side == "upper" else "either"


def _paired_facts(
    binary: object, bounds: object, gap: fmpq, margin: fmpq, share: fmpq, variance: fmpq | None
) -> tuple[Facts, Facts]:
    """The facts about one score, and about the difference between two."""
    if not read_flag(binary, "binary") and bounds is None:
        if variance is None or share < 1:
            other = "" if share < 1 else ", or a limit on their difference_variance"
            raise BoundError(f"Say that the scores are binary (0 or 1), or give their bounds{other}.")
        return Facts(), Facts(variance=variance)
    scores = read_facts(binary, bounds)
    width = scores.width
    if abs(gap) > share * width:
        cause = "what that disagreement allows" if share < 1 else "the width of the bounds"
        raise BoundError(f"gap must be at most {cause}, {show(share * width)}; got {show(gap)}.")
    if margin >= width:
        raise BoundError(f"margin must be under the width of the bounds, {show(width)}; got {show(margin)}.")
    if scores.binary and variance is not None:
        raise BoundError("For binary scores, give disagreement in place of difference_variance.")
    if scores.binary and gap + margin < (least := _LEAST_PAIRED_GAP * width):
        raise BoundError(f"gap must be at least {show(least)} for binary scores; got {show(gap + margin)}.")
    limit = (1 if scores.binary else share) * width**2  # between binary models, the share is only a guess
    return scores, Facts(bounds=(-width, width), variance=min(limit, variance or limit))


def _read_pilot(pilot: object, trial: Trial, has_disagreement: bool) -> Floats:
    if not isinstance(pilot, tuple | list) or len(pilot) != 2:
        raise BoundError("pilot must be a pair (first, second), the two models' scores on the same examples.")
    if not trial.scores.bounds:
        raise BoundError(decisions.PILOT_NEEDS_BOUNDS)
    if trial.scores.binary and has_disagreement:
        raise BoundError("A pilot of binary scores tells only their disagreement. Leave out one of the two.")
    return trial.read(pilot[0], pilot[1], of="pilot")


def _cautious_share(differences: Floats, trial: Trial) -> tuple[fmpq, str]:
    """The pilot's upper limit on the disagreement, which the true one is over with the chance of a miss."""
    limits = interval(differences != 0, delta=trial.miss, side="upper")
    share = max(exact(float(rounded_up(limits.high, 3))), abs(trial.alternative) / trial.scores.width)
    return share, (
        f"The models disagree on {limits.estimate:.1%} of a pilot of {counted(len(differences), 'example')}. "
        f"The plan takes {percent(share)}, to allow for the pilot's own noise."
    )


def _binary_design(trial: Trial, share: fmpq) -> Design:
    """Either test is valid whatever the disagreement is."""
    design, lead = _proved_test(trial, False, share), trial.alternative / trial.scores.width
    if share == 1 or not trial.null:
        return design
    chances = np.array([nearest_float(x) for x in ((share - lead) / 2, 1 - share, (share + lead) / 2)])
    shape = Shape(np.array([0, 0.5, 1])[chances > 0], chances[chances > 0])
    return decisions.limit_test(trial, shape, design, _by_limit(trial), f"a disagreement of {percent(share)}")


def _proved_test(trial: Trial, refereed_only: bool, share: fmpq) -> Design:
    if trial.null or not trial.scores.binary:
        return decisions.threshold_test(trial, _rule(trial, _BY_MEAN), refereed_only)
    n = SignTest(trial.alternative / trial.scores.width, share, trial.level, trial.miss).least_n()
    rule = f"{_by_limit(trial)} That is the exact sign test (McNemar's) where the models disagree."
    return Design(n, "exact sign test", by_signs, rule)


def _rule(trial: Trial, condition: str) -> str:
    if trial.null:
        return f"pass the first model if {condition}."
    return f"name {'a' if trial.aim == 'either' else 'the first'} model the better if {condition}."


def _by_limit(trial: Trial) -> str:
    return _rule(trial, _limit_clears(trial))


def _limit_clears(trial: Trial) -> str:
    call = f"bc.difference(first, second, paired=True, delta={typed(trial.risk)}"
    if trial.aim == "either":
        return f"{call}) leaves out 0"
    return f'the limit of {call}, side="lower") is over {typed(trial.null)}'


def _events(trial: Trial, share: fmpq) -> tuple[str, str]:
    """The true finding and the false one, in words. `share` is the disagreement that the power needs."""
    lead, margin = trial.alternative, typed(-trial.null)
    differing = (
        f", and that disagrees with the other on at most {percent(share)} of examples," if share < 1 else ""
    )
    if trial.null:
        standing = f"leads by {typed(lead)} or more" if lead > 0 else f"trails by at most {typed(-lead)}"
        standing = standing if lead else "is as good as the second"
        return (
            f"a first model that {standing}{differing} is shown to trail by less than {margin}",
            f"One that trails by {margin} or more passes",
        )
    better = f"model that is better by {typed(lead)} or more{differing} is named the better"
    if trial.aim == "either":
        return f"a {better}", "Of two equal models, one is named"
    return f"a first {better}", "A first model that is no better is named"


PROCEDURE = Procedure(
    plan_comparison,
    help=decisions.HELP
    | wording.FACT_HELP
    | designs.HELP
    | {
        "gap": "The least difference between the two means that matters.",
        "disagreement": "The greatest share of examples with different scores.",
        "difference_variance": "A limit on the variance of their difference.",
        "side": "two, or upper if only the first model can be named the better.",
        "margin": "Show only that the first model trails by less than this. The gap is then 0 by default.",
    },
    python_only=("pilot",),
)
