"""A claim's quantity and hypotheses at given parameter values, as a scenario sees them."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from boundcalc.checking.laws.base import Event, Inapplicable, is_ordinary, log_of, require
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.matrices import Floats
from boundcalc.vocabulary.expressions import Expression

# (expression, values of its own variables) -> its value at the claim's parameters
Evaluate = Callable[[Any, Mapping[str, Any]], Fraction | float]


class Arguments:
    """The numbers in one quantity or hypothesis, and in the terms nested within it."""

    def __init__(
        self,
        name: str,
        expressions: Mapping[str, Any],
        evaluate: Evaluate,
        parts: tuple[Arguments, ...] = (),
        side: str | None = None,
        expression: Expression | None = None,
    ) -> None:
        self.name = name
        self.parts = parts
        self.side = side
        #: For a quantity that is written in samples: that, in terms of the arguments.
        self.expression = expression
        self.expressions = expressions
        self._evaluate = evaluate
        self._values: dict[str, Fraction | float] = {}

    def __contains__(self, argument: str) -> bool:
        return argument in self.expressions

    def _expression(self, argument: str) -> Any:
        require(argument in self, f"{self.name} states its {argument}")
        return self.expressions[argument]

    def _value(self, argument: str) -> Fraction | float:
        if argument not in self._values:
            self._values[argument] = self._evaluate(self._expression(argument), {})
        return self._values[argument]

    def exact(self, argument: str) -> Fraction:
        """The value itself where it is rational, and otherwise to 25 digits."""
        value = self._value(argument)
        if not isinstance(value, Fraction):
            raise Inapplicable(f"{argument} is finite")
        return value

    def number(self, argument: str) -> float:
        value = self.exact(argument)
        require(is_ordinary(value), f"{argument} is within the range of floats")
        return float(value)

    def integer(self, argument: str) -> int:
        return math.floor(self.exact(argument))

    def log(self, argument: str) -> float:
        return log_of(self.exact(argument))

    def at(self, variables: Mapping[str, Fraction | float]) -> Arguments:
        """The term, and those within it, at values of variables of their own, such as the index of a list."""

        def evaluate(expression: Any, more: Mapping[str, Any]) -> Fraction | float:
            return self._evaluate(expression, {**variables, **more})

        parts = tuple(part.at(variables) for part in self.parts)
        return Arguments(self.name, self.expressions, evaluate, parts, self.side, self.expression)

    def function(self, argument: str, variable: str) -> Callable[[float], float]:
        """An argument that is a formula in a variable of its own, such as a covering number in `scale`."""
        expression = self._expression(argument)
        return lambda point: float(self._evaluate(expression, {variable: point}))


@dataclass
class Breadth:
    """Whether a search wants the wider family of worlds. A scenario that never asks has only one family."""

    is_wide: bool
    was_asked: bool = False


@dataclass(frozen=True)
class Setting:
    """What a scenario may read. The level and `log_delta` serve only to place an extremal world."""

    quantity: Arguments
    hypotheses: tuple[Arguments, ...]
    event: Event
    log_delta: float
    seed: tuple[int, ...]
    breadth: Breadth
    #: For each symbol that the claim covers at all values at once: what `relative_levels` gives.
    levels_along: Mapping[Any, Callable[[Floats], Floats]] = field(default_factory=dict)

    @property
    def searching(self) -> bool:
        self.breadth.was_asked = True
        return self.breadth.is_wide

    def covers(self, argument: str) -> bool:
        """Whether one event of the claim speaks of every value of this argument of the quantity."""
        return self.quantity.expressions.get(argument) in self.levels_along

    def relative_levels(self, argument: str, values: Floats) -> Floats:
        """The level claimed at each value of a covered argument, over that claimed here; inf for none."""
        return self.levels_along[self.quantity.expressions[argument]](values)

    def __contains__(self, hypothesis: str) -> bool:
        return bool(self.each(hypothesis))

    def __getitem__(self, hypothesis: str) -> Arguments:
        found = self.each(hypothesis)
        require(found, "")  # a scenario for other claims has nothing to tell this one
        require(len(found) == 1, f"{hypothesis} is stated once")
        return found[0]

    def each(self, hypothesis: str) -> list[Arguments]:
        return [term for term in self.hypotheses if term.name == hypothesis]

    def get(self, hypothesis: str, argument: str, default: float) -> float:
        return self[hypothesis].number(argument) if hypothesis in self else default

    def least(self, hypothesis: str, argument: str) -> float:
        """The strictest of however many upper limits of this kind the claim states; infinite if none."""
        return min((term.number(argument) for term in self.each(hypothesis)), default=math.inf)

    def require(self, condition: object, need: str) -> None:
        """Withdraw the scenario unless the condition holds. `need` words it, as in "n is at most 500"."""
        require(condition, need)

    @property
    def n(self) -> int:
        n = self.quantity.exact("n")
        require(n.denominator == 1 and n >= 1, "n is a whole number")
        return int(n)

    @property
    def side(self) -> str:
        return self.event.side

    @property
    def level(self) -> Fraction:
        return self.event.level

    @property
    def strict(self) -> bool:
        return self.event.strict

    @property
    def just_failing(self) -> Fraction:
        """The least value, to nine digits, that counts as a failure."""
        return self.level + abs(self.level) / 10**9 if self.strict else self.level

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)
