"""The smallest sample, error or failure probability that a theorem in the catalog can prove."""

from __future__ import annotations

from collections.abc import Sequence

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import (
    Number,
    Pair,
    read_choice,
    read_count,
    read_delta,
    read_flag,
    read_number,
)
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.procedures.common.record import Procedure
from boundcalc.procedures.planning import wording
from boundcalc.procedures.planning.question import Question
from boundcalc.procedures.planning.results import TAILS, Plan, PlanSide
from boundcalc.vocabulary.facts import read_facts


@with_default_settings
@progress("Planning")
def plan(
    *,
    n: Number | None = None,
    eps: Number | None = None,
    delta: Number | None = None,
    binary: bool = False,
    bounds: Pair | None = None,
    mean: Number | Sequence[Number | None] | Pair | None = None,
    variance: Number | None = None,
    variance_proxy: Number | None = None,
    candidates: Number = 1,
    population: Number | None = None,
    side: PlanSide = "two",
    relative: bool = False,
    table: bool = False,
) -> Plan:
    """From two of n, eps and delta, the best third for which P(error >= eps) <= delta can be proved.

    The error is that of the sample mean. The guarantee holds for every law that fits the facts, at n and
    at every larger size that is fixed in advance.

    binary: each outcome is 0 or 1; or, with `bounds`, one of their two ends.
    bounds: (low, high) holds every outcome.
    mean: (low, high) holds the true mean; None leaves an end open. One number means exactly that.
    variance, variance_proxy: upper limits, for one outcome.
    candidates: how many means must be right at once, as when choosing the best of several models.
    population: the number of items that the sample is drawn from, without replacement.
    side: "overestimate" counts only a sample mean that is too high, and "underestimate" one too low.
    relative: eps is a share of the true mean, whose range must leave out 0.
    table: print every method that applies, as `rows` lists them.

    >>> result = plan(eps=0.01, delta=0.05, binary=True)
    >>> result.n, result.floor
    (9701, 9409)
    >>> plan(eps=0.01, delta=0.05, binary=True, mean=(0, 0.02)).n
    801
    """
    facts = read_facts(binary, bounds, mean, variance, variance_proxy, population)
    given = [name for name, value in (("n", n), ("eps", eps), ("delta", delta)) if value is not None]
    if len(given) != 2:
        got = "all three" if len(given) == 3 else f"only {given[0]}" if given else "none"
        raise BoundError(f"Give two of n, eps and delta, and the plan finds the third; got {got}.")
    question = Question(
        facts,
        None if n is None else read_count(n, "n"),
        None if eps is None else read_number(eps, "eps", POSITIVE),
        None if delta is None else read_delta(delta),
        TAILS[side := _read_side(side)],
        read_count(candidates, "candidates"),
        read_flag(relative, "relative"),
    )
    _check(question)
    prints_table = read_flag(table, "table")
    answer = Plan.answering(question, side)
    return answer.table() if prints_table else answer


def _read_side(side: object) -> PlanSide:
    if isinstance(side, str) and side in ("upper", "lower"):
        high, low = ("overestimate", "too high"), ("underestimate", "too low")
        (tail, error), (limit, other_error) = (high, low) if side == "upper" else (low, high)
        raise BoundError(
            f'side="{side}" has two meanings here. For the {side} tail, as in the catalog, which counts a '
            f'sample mean that is {error}, pass "{tail}". For the {side} confidence limit, as in interval, '
            f'which fails when the sample mean is {other_error}, pass "{limit}".'
        )
    return read_choice(side, "side", TAILS)


def _check(question: Question) -> None:
    (low, high), size = question.facts.mean_range, question.facts.population
    if question.relative and (low is None or low <= 0) and (high is None or high >= 0):
        raise BoundError(
            "A relative error needs a mean that is bounded away from 0. Give mean as a range "
            "(low, high) that leaves out 0."
        )
    if question.n is not None and size is not None and question.n > size:
        raise BoundError(f"n must be at most the population, {quoted(size)}; got {quoted(question.n)}.")
    question.check_limits()


PROCEDURE = Procedure(
    plan,
    has_plot=True,
    help=wording.FACT_HELP
    | {
        "n": "The sample size.",
        "eps": "The error to stay within.",
        "delta": "The chance of a larger error, such as 5%.",
        "mean": "The true mean lies between these; inf leaves an end open.",
        "variance_proxy": "A sub-Gaussian variance proxy for one outcome.",
        "candidates": "How many means must be right at once.",
        "population": "How many items the sample is drawn from, without replacement.",
        "side": "two; or overestimate or underestimate, to count only a mean too high or too low.",
        "relative": "eps is a share of the true mean.",
        "table": "Also print every method that applies.",
    },
)
