"""Letting one scenario hand a restated claim to the others, as the scenarios of derived bounds do."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from boundcalc.checking.laws.base import log_complement
from boundcalc.checking.registry import scenarios_for
from boundcalc.checking.scenarios import Atoms, Case, Inapplicable, Law, Setting, Tail, rational
from boundcalc.checking.setting import Arguments


def stated(name: str, **numbers: Any) -> Arguments:
    """A term with these numbers for its arguments."""
    return Arguments(name, numbers, lambda number, _: rational(number))


def restated(
    s: Setting, hypotheses: Iterable[Arguments], quantity: Arguments | None = None, **event: Any
) -> Setting:
    """The setting of another claim. `event` changes its level, side or strictness."""
    return replace(
        s, quantity=quantity or s.quantity, hypotheses=tuple(hypotheses), event=replace(s.event, **event)
    )


def without(s: Setting, *hypotheses: str) -> list[Arguments]:
    """The terms that state none of these hypotheses."""
    return [term for term in s.hypotheses if term.name not in hypotheses]


def replacing(s: Setting, hypothesis: str, term: Arguments) -> Setting:
    return restated(s, [*without(s, hypothesis), term])


def on_side(s: Setting, law: Law, side: str = "two") -> Tail:
    """The law of a quantity that has a side built in, as an absolute value has."""
    return Tail(lambda level: law.log_probability(replace(s.event, level=level, side=side)))


def barely_failing(s: Setting, log_probability: float) -> Atoms:
    """A quantity that is either 0 or just large enough to fail."""
    return Atoms([0, s.just_failing], log_probabilities=[log_complement(log_probability), log_probability])


def meeting(s: Setting, names: Iterable[str]) -> Setting:
    """The setting, if all its hypotheses are among those named."""
    unmet = sorted({term.name for term in s.hypotheses} - set(names))
    s.require(not unmet, f"a world is known that meets {', '.join(unmet)}")
    return s


def cases_of(s: Setting) -> Iterator[Case]:
    """The worlds of every scenario that fits the setting. If there are none, the caller withdraws too."""
    is_found, need = False, f"a scenario meets the hypotheses on {s.quantity.name}"
    for candidate in scenarios_for(s.quantity.name, (term.name for term in s.hypotheses)):
        try:
            for case in (each for each in candidate.cases(s) if not each.from_above):
                is_found = True
                yield case
        except Inapplicable as problem:
            need = str(problem) or need
    s.require(is_found, need)


def is_common(s: Setting) -> bool:
    """Whether a few hundred draws can test the claim, outside a search that has no time for them."""
    return not s.searching and s.log_delta > math.log(0.04)
