"""The law of a quantity's error, where floats give each outcome only to within an interval."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
import sympy

from boundcalc.checking.laws.base import TIE, Event, Law, Simulated
from boundcalc.foundation.matrices import Floats
from boundcalc.quantities.evaluation import OPERATIONS
from boundcalc.vocabulary.statistics import Indicator

#: A lower and an upper end. Both are NaN where the value is not defined.
Span = tuple[Any, Any]
_SHORT = 10**6


def enclosed(formula: sympy.Expr, leaves: Mapping[sympy.Expr, Span]) -> Span:
    """The range of a formula over those of its statistics. The caller silences NumPy's warnings."""
    if formula in leaves:
        return leaves[formula]
    if not formula.args:
        return (np.float64(formula),) * 2
    parts = [enclosed(argument, leaves) for argument in formula.args]
    if isinstance(formula, Indicator):
        low, high = parts[0][0] - parts[1][1], parts[0][1] - parts[1][0]
        test = {">": np.greater, ">=": np.greater_equal, "==": np.equal}[formula.sign]
        return _hull([np.where(np.isnan(x), np.nan, test(x, 0)) for x in (low, high, np.clip(0, low, high))])
    operation = OPERATIONS[formula.func]
    if formula.func in (sympy.Add, sympy.Min, sympy.Max):
        return reduce(operation, (low for low, _ in parts)), reduce(operation, (high for _, high in parts))
    if formula.is_Mul and formula.args[0].is_Number and len(parts) == 2:
        (factor, _), (low, high) = parts
        return (factor * low, factor * high) if factor > 0 else (factor * high, factor * low)
    if formula.is_Mul:
        return reduce(lambda a, b: _hull([x * y for x in a for y in b]), parts)
    # The others are monotone on each side of 0. The sign of a zero picks the side of a pole.
    low, high = parts[0]
    points = [
        low,
        high,
        np.where(low < 0, np.minimum(high, -0.0), low),
        np.where(high > 0, np.maximum(low, 0.0), high),
    ]
    return _hull([operation(*corner) for corner in itertools.product(points, *parts[1:])])


def _hull(values: list[Any]) -> Span:
    return reduce(np.fmin, values), reduce(np.fmax, values)


def sure_size(low: Floats, high: Floats, signs: tuple[int, ...]) -> Floats:
    """How far each error surely goes on these sides. One that is not defined fails at every level."""
    size = reduce(np.maximum, [low if sign > 0 else -high for sign in signs])
    return np.where(np.isnan(size), math.inf, size)


@dataclass(frozen=True, eq=False)
class Errors(Law):
    """Outcomes whose errors lie between `low` and `high`. One counts as a failure only if it surely is."""

    low: Floats
    high: Floats
    log_masses: Floats
    #: The nominal cost of having listed them.
    milliseconds: float

    methods = ("exact", "monte_carlo")

    @property
    def exact_milliseconds(self) -> float:
        return self.milliseconds / 2

    def _failing(self, event: Event) -> Any:
        level, sizes = float(event.level), sure_size(self.low, self.high, event.signs)
        # A claim that jumps is solved by the float next to the jump, so only a short fraction can be a tie.
        if event.strict or event.level.denominator > _SHORT:
            return sizes > level + 1e-15 * abs(level)
        with np.errstate(invalid="ignore"):
            is_sharp = self.high - self.low <= TIE * abs(level)
            return (sizes >= level) | (is_sharp & (sizes + (self.high - self.low) >= level))

    def log_probability(self, event: Event) -> float:
        logs = self.log_masses[self._failing(event)]
        if not logs.size:
            return -math.inf
        return min(float(logs.max() + np.log(np.exp(logs - logs.max()).sum())), 0.0)

    def next_atom(self, event: Event) -> Fraction | None:
        size = float(sure_size(self.low, self.high, event.signs)[self._failing(event)].min(initial=math.inf))
        if not 0 < size < math.inf:
            return None
        near = Fraction(size).limit_denominator(_SHORT // 100)
        return near if abs(near - size) <= TIE * size / 2 else Fraction(f"{size * (1 - 1e-6):.7g}")

    def cut(self, level: Fraction, strict: bool, sign: int) -> float:
        event = Event(level, "upper" if sign > 0 else "lower", strict)
        sizes, failing = sign * self._draws(), self._failing(event)
        below = sizes[~failing & (sizes < sizes[failing].min(initial=math.inf))]
        return float(np.nextafter(below.max(), math.inf)) if below.size else -np.finfo(float).max

    def _draws(self) -> Floats:
        return np.nan_to_num(np.clip(0, self.low, self.high), nan=math.inf)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        masses = np.exp(self.log_masses)
        return rng.choice(self._draws(), count, p=masses / masses.sum())


@dataclass(frozen=True)
class SimulatedErrors(Simulated):
    """Draws of an error from a true value that is itself known only to within `radius`."""

    radius: float = 0.0

    @property
    def error(self) -> tuple[float, float]:
        return self.radius, -math.inf
