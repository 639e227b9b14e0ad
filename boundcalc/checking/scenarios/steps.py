"""Asserted steps, repetitions, nets and indices, each in a world made from those of its premises."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

import numpy as np

from boundcalc.checking.laws.base import log_of
from boundcalc.checking.scenarios import Case, Cases, Setting, Value, binomial_log_pmf, scenario
from boundcalc.checking.scenarios.composites import Composed, LogTail, log_tail
from boundcalc.checking.scenarios.nesting import cases_of, restated, stated, without
from boundcalc.checking.setting import Arguments

_OF_THE_SET = ("index_set", "coordinate_set")
_MOVES = ("lipschitz_process", "relatively_lipschitz_process", "partly_relative_process")
_WEIGHTS = ("member_weight", "indexed_weights")
_MOST_RUNS = 10_000


def _as_part(s: Setting, hypotheses: Sequence[Arguments], quantity: Arguments, **event: object) -> Setting:
    """The setting of a claim inside this one, whose level is not the one that this claim has along n."""
    return replace(restated(s, hypotheses, quantity, **event), levels_along={})


@scenario(("at_every_index", "chosen_member"), meets=("each_member", "indexed_weights"), milliseconds=3)
def one_index(s: Setting) -> Cases:
    inner = restated(s, s["each_member"].parts, s.quantity.parts[0])
    s.require("indexed_weights" in s, "")
    yield from (replace(case, from_below=True) for case in cases_of(inner))


@scenario("penalised_excess_risk", meets=("each_member", *_WEIGHTS), milliseconds=5)
def one_class(s: Setting) -> Cases:
    """Where all the other classes are empty, the penalty changes nothing."""
    plain = stated("excess_risk", n=s.n)
    yield from (
        replace(case, from_below=True) for case in cases_of(_as_part(s, s["each_member"].parts, plain))
    )


@scenario(
    "supremum", meets=(*_OF_THE_SET, *_MOVES, "each_point", "stands_for", "for_variable"), milliseconds=3
)
def constant_process(s: Setting) -> Cases:
    for case in cases_of(_as_part(s, s["each_point"].parts, s.quantity.parts[0])):
        yield replace(case, label=f"the same at every point, with {case.label}", from_below=True)


def _binomial_log_tail(runs: int, least: int, log_chance: float) -> float:
    if log_chance < -600:  # the first term is all of it, to more digits than a float holds
        return math.log(math.comb(runs, least)) + least * log_chance
    if log_chance >= 0:
        return 0.0
    return float(np.logaddexp.reduce(binomial_log_pmf(runs, math.exp(log_chance))[least:]))


#: How many of so many runs must fail, on the upper side and on the lower, for each summary of them to fail.
#: Of an even number of runs, the median is the middle value that is further from the truth.
_FAILING_RUNS: dict[str, Callable[[int], tuple[int, int]]] = {
    "least_of_runs": lambda runs: (runs, 1),
    "median_of_runs": lambda runs: (math.ceil(runs / 2), math.ceil(runs / 2)),
}


@scenario(_FAILING_RUNS, meets=("independent_runs",), milliseconds=5)
def independent_runs(s: Setting, failing: Callable[[int], tuple[int, int]]) -> Cases:
    runs = s.quantity.integer("runs")
    s.require(1 <= runs <= _MOST_RUNS, f"there are at most {_MOST_RUNS:,} runs")
    needed = dict(zip(("upper", "lower"), failing(runs), strict=True))
    inner = _as_part(s, s["independent_runs"].parts, part := s.quantity.parts[0])

    def chance(side: str, tail: LogTail, level: Fraction) -> float:
        return _binomial_log_tail(runs, needed[side], tail(level))

    # Each side by itself, since a world may be extreme on one side only.
    for side in ("upper", "lower") if s.side == "two" else (s.side,):
        one = restated(inner, inner.hypotheses, side=side if part.side == "upper" else part.side)
        for case in cases_of(one):
            if tail := log_tail(case, one):
                label = f"independent runs that fail on the {side} side, each with {case.label}"
                yield Case(
                    label,
                    Composed(partial(chance, side, tail), [case]),
                    from_below=case.understates or s.side == "two",
                )


@scenario({"chance_above": True, "chance_of_reaching": False}, meets=None, milliseconds=3)
def chance_at_threshold(s: Setting, strict: bool) -> Cases:
    threshold, part = s.quantity.exact("threshold"), s.quantity.parts[0]
    inner = _as_part(s, s.hypotheses, part, level=threshold, side=part.side, strict=strict)
    s.require(0 < s.level < 1, "the chance is between 0 and 1")
    inner = replace(inner, log_delta=log_of(s.level))
    for case in cases_of(inner):
        if tail := log_tail(case, inner):
            chance = math.exp(tail(threshold))
            yield case.label, Value(chance, 1e-9 * chance, from_below=case.understates)


@scenario({"time_within": True, "time_below": False}, meets=None, milliseconds=3)
def failing_at_the_time(s: Setting, strict: bool) -> Cases:
    """The quantity has not settled by a time at which it passes the threshold."""
    threshold, time = s.quantity.exact("threshold"), math.floor(s.level)
    s.require(1 <= time < 10**9, "the time is between 1 and 1e9")
    part, *hypotheses = (term.at({"n": time}) for term in (s.quantity.parts[0], *s.hypotheses))
    inner = _as_part(s, hypotheses, part, level=threshold, side=part.side, strict=strict)

    def chance(tail: LogTail, level: Fraction) -> float:
        return tail(threshold) if level < time + 1 else -math.inf

    for case in cases_of(inner):
        if tail := log_tail(case, inner):
            yield Case(case.label, Composed(partial(chance, tail), [case]), from_below=True)


def _threshold(formula: Callable[[float], float], level: Fraction) -> Fraction | None:
    """A positive point just past that at which a rising formula passes the level."""
    low, high = 1e-100, 1e100
    if not formula(high) > level:
        return None
    for _ in range(42):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if formula(middle) > level else (middle, high)
    return Fraction(high * (1 + 1e-12))


@scenario("asserted", meets=None, milliseconds=25)
def assertion_with_equality(s: Setting) -> Cases:
    """The new quantity is just what the assertion allows. Several premises rise together."""
    limit = s["asserted"]
    s.require(limit.parts[0].name == s.quantity.name, "")
    meanings = {str(term.expressions["variable"]): term.parts[0] for term in s.each("stands_for")}
    groups = {str(term.expressions["variable"]): term.parts for term in s.each("for_variable")}
    rest = without(s, "asserted", "stands_for", "for_variable")
    s.require(meanings and not (groups and rest), "each hypothesis is about one of the quantities")

    def value(**point: float) -> float:
        return float(limit.at(point).exact("formula"))

    @cache
    def crossing(known: tuple[tuple[str, float], ...], level: Fraction) -> Fraction | None:
        return _threshold(lambda x: value(**dict.fromkeys(meanings, x) | dict(known)), level)

    start = crossing((), s.level) or s.level
    parts = {
        name: _as_part(s, groups.get(name, rest), about, side=about.side or "upper", level=start, strict=True)
        for name, about in meanings.items()
    }
    for cases in zip(*map(cases_of, parts.values()), strict=False):
        worlds = dict(zip(parts, cases, strict=True))
        label = "equality in the assertion, with " + " and ".join(dict.fromkeys(c.label for c in cases))
        known = {
            name: float(c.outcome.value - c.outcome.error)
            for name, c in worlds.items()
            if isinstance(c.outcome, Value)
        }
        tails = [log_tail(case, parts[name]) for name, case in worlds.items() if name not in known]
        if not tails:
            yield label, Value(found := value(**known), 1e-9 * abs(found), from_below=True)
        elif all(tails) and s.log_delta:
            at_level = partial(crossing, tuple(known.items()))
            yield Case(
                label,
                Composed(partial(_rarest, list(filter(None, tails)), at_level), cases, own_milliseconds=3),
                from_below=True,
            )


def _rarest(
    tails: Sequence[LogTail], crossing: Callable[[Fraction], Fraction | None], level: Fraction
) -> float:
    point = crossing(level)
    return -math.inf if point is None else min(tail(point) for tail in tails)
