"""Numbers and facts in plain words. A printed figure is rounded to the side on which it stays true."""

from __future__ import annotations

from decimal import Decimal

from flint import fmpq

from boundcalc.foundation.exact import show
from boundcalc.foundation.wording import rounded_up
from boundcalc.procedures.planning.question import Question
from boundcalc.vocabulary.facts import Facts

_TYPED_DIGITS = 12
INDEPENDENT_DRAWS = "the examples are independent draws from one distribution"
PREPRINT = "Gaffke's theorem, whose proof is a preprint"
FACT_HELP = {
    "binary": "Each outcome is 0 or 1.",
    "bounds": "Every outcome lies between these.",
    "variance": "An upper limit on the variance of one outcome.",
    "pilot": "Scores of other examples from the same source.",
}
LOOK_ONCE = (
    "Look at the result once. Adding examples until it looks good breaks the guarantee; to look as often as "
    "you like, use sequential=True or bc.sequence."
)


def count(n: int) -> str:
    """
    >>> count(9701), count(2**200)
    ('9,701', '1.607e+60')
    """
    return f"{n:,}" if n < 10**24 else rounded_up(fmpq(n))


def typed(value: fmpq) -> str:
    return show(value, _TYPED_DIGITS)


def percent(share: fmpq, digits: int = _TYPED_DIGITS) -> str:
    return f"{rounded_up(100 * share, digits)}%"


def assurance(delta: fmpq, digits: int = _TYPED_DIGITS) -> str:
    """
    >>> assurance(fmpq(1, 20)), assurance(fmpq(1, 10**9))
    ('with probability at least 95%', 'except with probability at most 1e-9')
    """
    if delta < fmpq(1, 10_000):
        return f"except with probability at most {rounded_up(delta, digits)}" if delta else "for certain"
    return f"with probability at least {100 - Decimal(rounded_up(100 * delta, digits))}%"


def noun(facts: Facts) -> str:
    return "rate" if facts.binary and facts.bounds == (0, 1) else "mean"


def outcomes(facts: Facts) -> str:
    low, high = map(typed, facts.bounds or ())
    return f"each outcome is {low} or {high}" if facts.binary else f"each outcome lies in [{low}, {high}]"


def mean_fact(facts: Facts) -> str:
    """What is known of the mean beyond the bounds; empty if nothing."""
    (low, high), (bottom, top) = facts.mean_range, facts.bounds or (None, None)
    subject = f"the true {noun(facts)}"
    if low == bottom:
        return "" if high == top else f"{subject} is at most {typed(high)}"
    if high == top:
        return f"{subject} is at least {typed(low)}"
    return (
        f"{subject} is exactly {typed(low)}"
        if low == high
        else f"{subject} lies in [{typed(low)}, {typed(high)}]"
    )


def assumptions(facts: Facts) -> list[str]:
    draws = INDEPENDENT_DRAWS
    if facts.population is not None:
        draws = f"the examples are drawn at random, without replacement, from {count(facts.population)} items"
    return [draws, *([outcomes(facts)] if facts.bounds else []), *beyond_bounds(facts)]


def beyond_bounds(facts: Facts) -> list[str]:
    """What is said of the mean and the spread."""
    lines = [mean_fact(facts)]
    if facts.variance is not None:
        lines.append(f"the variance is at most {typed(facts.variance)}")
    if facts.variance_proxy is not None:
        lines.append(f"the outcomes are sub-Gaussian, with variance proxy {typed(facts.variance_proxy)}")
    return [line for line in lines if line]


def examples(n: int, facts: Facts) -> str:
    """The opening of a guarantee. Any larger size will do, but not one that is chosen by looking."""
    drawn = "" if facts.population is None else " drawn without replacement"
    return f"With {count(n)} or more examples{drawn}, their number fixed in advance"


def figure(question: Question, value: fmpq) -> str:
    """A value of the figure that was asked for."""
    if question.unknown == "n":
        return count(int(value.p))
    return percent(value, 4) if question.unknown == "eps" and question.relative else rounded_up(value)


def guarantee(question: Question, answer: fmpq) -> str:
    """The whole claim in one sentence."""
    name, unknown = noun(question.facts), question.unknown
    n = int(answer.p) if unknown == "n" else question.n
    if n == question.facts.population:
        return f"With all {count(n)} items examined, the measured {name} is the true one."
    if unknown == "eps":
        eps = figure(question, answer)
    else:
        eps = percent(question.eps) if question.relative else typed(question.eps)
    place = {"two": f"within {eps} of", "upper": f"less than {eps} above", "lower": f"less than {eps} below"}
    claim = f"the measured {name} is {place[question.tail]} the true {name}"
    if question.candidates > 1:
        claim += f" for all {count(question.candidates)} candidates at once"
    if unknown == "delta" and answer >= 1:
        return f"With {count(n)} examples, nothing can be promised about whether {claim}."
    chance = assurance(answer, 3) if unknown == "delta" else assurance(question.delta)
    return f"{examples(n, question.facts)}, {claim}, {chance}."


def times(ratio: fmpq) -> str:
    """
    >>> times(fmpq(4, 3)), times(fmpq(10**5, 3)), times(fmpq(1, 300))
    ('1.33', '33,333', '0.0033')
    """
    if fmpq(1, 20) <= ratio < 1000:
        return f"{float(ratio):.2f}"
    return f"{float(ratio):,.0f}" if 1000 <= ratio < 10**9 else show(ratio, 2)


def right_aligned(cells: list[str]) -> list[str]:
    return [cell.rjust(max(map(len, cells))) for cell in cells]
