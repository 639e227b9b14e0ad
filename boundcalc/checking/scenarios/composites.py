"""Unions, sums, multiples and expectations: the worlds of the parts, put together in the worst way."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from itertools import compress

import numpy as np

from boundcalc.checking.scenarios import Case, Cases, Event, Law, Maximum, Setting, Tail, Value, scenario
from boundcalc.checking.scenarios.nesting import cases_of, meeting, restated
from boundcalc.checking.scenarios.sums import HALF
from boundcalc.checking.setting import Arguments

_SHARES = (HALF, Fraction(1, 10), Fraction(9, 10))
_TERMS = ("first_term", "second_term", "numbered_term")
_ITEMS = ("listed_values", "each_item")
_MOST_ITEMS = 30
_ROUNDS = 14
LogTail = Callable[[Fraction], float]
#: The hypotheses and the quantity of each term of a sum.
_Terms = list[tuple[Sequence[Arguments], Arguments]]


@dataclass(frozen=True)
class Composed(Tail):
    """A tail that asks each of the inner worlds for theirs `calls` times, which a search must budget for."""

    inner: Sequence[Case]
    calls: int = 1
    own_milliseconds: float = 0.0

    @property
    def exact_milliseconds(self) -> float:
        return self.own_milliseconds + self.calls * sum(
            c.outcome.exact_milliseconds for c in self.inner if isinstance(c.outcome, Law)
        )


def _is_exact(case: Case) -> bool:
    return isinstance(case.outcome, Law) and "exact" in case.outcome.methods


def independent_copies(inner: Setting, log_count: float) -> Cases:
    for case in cases_of(inner):
        if _is_exact(case) and isinstance(case.outcome, Law):
            worst = Maximum(case.outcome, log_count)
            yield replace(case, label=f"independent members, each with {case.label}", outcome=worst)
        else:
            yield replace(case, label=f"equal members, with {case.label}")


@scenario(("largest", "chosen_member"), meets=("each_member", "member_weight"), milliseconds=3)
def independent_members(s: Setting) -> Cases:
    count = (
        s.quantity.integer("size")
        if "size" in s.quantity
        else math.floor(1 / s["member_weight"].exact("prior"))
    )
    s.require(count >= 1, "there is a member")
    yield from independent_copies(restated(s, s["each_member"].parts, s.quantity.parts[0]), math.log(count))


def log_tail(case: Case, setting: Setting) -> LogTail | None:
    """ln P(the quantity passes a level), where that is known exactly."""
    outcome = case.outcome
    if isinstance(outcome, Value):
        return lambda level: 0.0 if (outcome.value - outcome.error) * (1 - 1e-9) > level else -math.inf
    if isinstance(outcome, Law) and _is_exact(case):
        return lambda level: outcome.log_probability(Event(level, setting.side, setting.strict))
    return None


def _summands(s: Setting, weight: Fraction) -> list[tuple[Setting, Fraction]]:
    """The quantities that are added up, each with its factor. Sums inside sums are taken apart."""
    if s.quantity.name == "multiple" and (factor := s.quantity.exact("factor")) > 0:
        return _summands(restated(s, s.hypotheses, s.quantity.parts[0]), weight * factor)
    if not (terms_of := _SUMS.get(s.quantity.name)):
        return [(replace(s, levels_along={}), weight)]  # parts that fail at different steps do not add up
    parts = (restated(s, own, part, side=part.side or "upper", strict=True) for own, part in terms_of(s))
    return [summand for part in parts for summand in _summands(part, weight)]


def _terms_of_total(s: Setting) -> _Terms:
    groups = meeting(s, _TERMS).hypotheses
    s.require(len(groups) == len(s.quantity.parts), "each term has its own hypotheses")
    return [(group.parts, part) for group, part in zip(groups, s.quantity.parts, strict=True)]


def _terms_over_items(s: Setting) -> _Terms:
    lists, count = meeting(s, _ITEMS).each("listed_values"), s.quantity.integer("size")
    s.require(count <= _MOST_ITEMS, f"there are at most {_MOST_ITEMS} items")
    rows = [
        {str(each.expressions["index"]): each.exact(f"item_{k + 1}") for each in lists} for k in range(count)
    ]
    return [(s["each_item"].at(row).parts, s.quantity.parts[0].at(row)) for row in rows]


_SUMS = {"total": _terms_of_total, "sum_over_items": _terms_over_items}


def _together(tails: Sequence[LogTail], shift: Fraction, level: Fraction) -> float:
    """Variables that rise together all pass their shares as often as the rarest; seek the best shares."""
    if len(tails) == 1:
        return tails[0](level - shift)
    weights, best = np.ones(len(tails)), -math.inf
    for step in 1.5 * 0.6 ** np.arange(_ROUNDS):
        shares = [Fraction(weight) for weight in weights]
        logs = np.array(
            [tail((level - shift) * share / sum(shares)) for tail, share in zip(tails, shares, strict=True)]
        )
        best, logs = max(best, logs.min()), np.maximum(logs, -1e300)
        # Other shares raise at least one level, so none can do better than the likeliest part does here.
        if logs.max() <= best + 1e-6:
            break
        weights *= np.exp(step * np.sign(logs - np.median(logs)))
    return float(best)


@scenario(tuple(_SUMS), meets=None, milliseconds=15)
def rising_together(s: Setting) -> Cases:
    summands = _summands(s, Fraction(1))
    is_constant = [part.quantity.name == "constant" for part, _ in summands]
    shift = Fraction(sum(part.quantity.exact("constant") * w for part, w in compress(summands, is_constant)))
    summands = [
        summand for summand, is_left_out in zip(summands, is_constant, strict=True) if not is_left_out
    ]
    for first in _SHARES if s.searching else _SHARES[:1]:
        shares = [first, *[1 - first] * (len(summands) - 1)]
        parts = [
            restated(part, part.hypotheses, level=(s.level - shift) * share / sum(shares) / weight)
            for (part, weight), share in zip(summands, shares, strict=True)
        ]
        for cases in zip(*map(cases_of, parts), strict=False):
            label = ", moving with ".join(dict.fromkeys(case.label for case in cases))
            worlds = [
                (case, part, weight) for case, part, (_, weight) in zip(cases, parts, summands, strict=True)
            ]
            values = [(c.outcome, weight) for c, _, weight in worlds if isinstance(c.outcome, Value)]
            tails = [partial(_divided, tail, w) for c, part, w in worlds if (tail := log_tail(c, part))]
            if len(values) == len(cases):
                total = Value(
                    sum((x.value * w for x, w in values), float(shift)), sum(x.error * w for x, w in values)
                )
                yield Case(label, total, from_below=any(case.understates for case in cases))
            elif len(tails) == len(cases) and s.log_delta:
                yield Case(label, Composed(partial(_together, tails, shift), cases, _ROUNDS), from_below=True)


def _divided(tail: LogTail, factor: Fraction, level: Fraction) -> float:
    return tail(level / factor)


@scenario("multiple", meets=None, milliseconds=3)
def multiples(s: Setting) -> Cases:
    factor = s.quantity.exact("factor")
    s.require(factor > 0, "the factor is positive")
    inner = restated(s, s.hypotheses, s.quantity.parts[0], level=s.level / factor)
    for case in cases_of(inner):
        if isinstance(value := case.outcome, Value):
            yield replace(
                case, outcome=replace(value, value=value.value * factor, error=value.error * factor)
            )
        elif tail := log_tail(case, inner):
            yield replace(case, outcome=Composed(partial(_divided, tail, factor), [case]))


@scenario("expected", meets=None, milliseconds=40)
def integrated_tails(s: Setting) -> Cases:
    """A tail never rises, so its values at the right ends of the steps sum to less than its integral."""
    s.require(1e-100 < s.level < 1e100, "the level is positive")
    inner, step = restated(s, s.hypotheses, s.quantity.parts[0]), s.level / 16
    for case in cases_of(inner):
        if tail := log_tail(case, inner):
            area = float(step) * np.exp([tail(step * k) for k in range(1, 65)]).sum()
            yield case.label, Value(area, from_below=True)
