"""Everything that can be worked out about solving for one target before any value is known."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, TypeVar

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula import intervals
from boundcalc.formula.balls import BALLS
from boundcalc.formula.cancelling import direction_by_derivative
from boundcalc.formula.intervals import Range, Span
from boundcalc.formula.nodes import Binder, SpecialFunction
from boundcalc.formula.program import Program
from boundcalc.formula.rewriting import runnable, stabilised, transformed
from boundcalc.formula.spans import sign_of, span
from boundcalc.foundation.caching import cached_property
from boundcalc.inversion.batch import Variables
from boundcalc.inversion.inequality import Expectation, Inequality
from boundcalc.inversion.peeling import Isolated, isolate

_Value = TypeVar("_Value")


class Dependence(Enum):
    """What is known of how an inequality depends on its target."""

    #: It only gets easier in one direction.
    MONOTONE = auto()
    #: It may hold only between two values, of which the greater is wanted.
    WINDOW = auto()
    #: It goes up and down in an integer, under an envelope that falls.
    ENVELOPED = auto()
    #: An edge is the answer only once the inequality is shown to keep holding beyond it.
    UNPROVED = auto()


class Inverse:
    """An inequality, to be solved for the extreme value of `target` from which on it holds."""

    def __init__(self, inequality: Inequality, target: sympy.Symbol, expected: Expectation) -> None:
        self.inequality, self.target, self.expected = inequality, target, expected
        self.position = inequality.symbols.index(target)
        self.domain = inequality.domains[self.position][1]
        #: Conditions that the target plays no part in.
        self.premises = [r for r in inequality.requirements if target not in r.used]
        self._compiled: dict[Hashable, Any] = {}

    def compiled_for(self, build: Callable[[Inverse, Variables], _Value], varying: Variables) -> _Value:
        """An array program, built once for each choice of the symbols that vary."""
        if (build, varying) not in self._compiled:
            self._compiled[build, varying] = build(self, varying)
        return self._compiled[build, varying]

    @cached_property
    def limits(self) -> list[Inverse]:
        """Conditions that narrow the target's range, each solved in its own right."""
        stated = [inverse_of(r, self.target) for r in self.inequality.requirements if self.target in r.used]
        return stated + self._where_logs_exist()

    def _where_logs_exist(self) -> list[Inverse]:
        """A formula such as kl written out ends where a log does, and need not keep holding beyond."""
        left, ranges = self.inequality.left, self.inequality.ranges
        if self.domain.integer or self.expected.audited or self.closed_form:
            return []
        if left.has(sympy.Piecewise, Binder):  # a log in a branch not taken may be undefined
            return []
        insides = sorted((call.args[0] for call in left.atoms(sympy.log)), key=sympy.default_sort_key)
        limits = (
            inverse_of(Inequality(sympy.S.Zero, inside, self.inequality.domains, strict=True), self.target)
            for inside in insides
            if self.target in inside.free_symbols and sign_of(inside, ranges) is None
        )
        return [limit for limit in limits if limit.closed_form]

    @cached_property
    def isolated(self) -> Isolated:
        inequality = self.inequality
        positive = {r.right - r.left for r in inequality.requirements if r.strict}
        return isolate(inequality.left, inequality.right, self.target, inequality.ranges, positive)

    @cached_property
    def closed_form(self) -> Program | None:
        """Computes the solution and then the guards, in balls."""
        if self.isolated.core != self.target or any(g.is_Number and g <= 0 for g in self.isolated.guards):
            return None
        outputs = [runnable(e, self.inequality.ranges) for e in (self.isolated.level, *self.isolated.guards)]
        return Program(outputs, self.inequality.symbols, BALLS)

    @cached_property
    def is_slow(self) -> bool:
        """Whether a search in balls alone would take long: each test is costly, or jumps force bisection."""
        left = self.inequality.runnable_sides[0]
        steps = () if self.domain.integer else left.atoms(sympy.floor, sympy.ceiling)
        is_stepped = any(self.target in step.free_symbols for step in steps)
        return is_stepped or any(call.costly or not call.continuous for call in left.atoms(SpecialFunction))

    @cached_property
    def gap(self) -> sympy.Expr:
        """Left minus right, in the form that proofs of monotonicity read."""
        left, right = (stabilised(side, self.inequality.ranges) for side in self.inequality.sides)
        return left - right

    def gap_over(self, box: Sequence[Range]) -> Span:
        """The range of left minus right over a box, and of its slope in the target."""
        ranges = dict(zip(self.inequality.symbols, box, strict=True))
        # A derivative takes SymPy tens of milliseconds. Cutting a range of integers in pieces is quicker.
        is_needed = not self.expected.audited and (not self.domain.integer or box[self.position][0] > 1e30)
        return span(self.gap, ranges, self.target, direction_by_derivative if is_needed else None)

    @cached_property
    def _gap_without_steps(self) -> tuple[sympy.Expr, dict[sympy.Symbol, Range]]:
        """Each floor or ceiling of the target as its argument, off by an unknown amount of up to 1."""
        offsets: dict[sympy.Symbol, Range] = {}

        def relax(node: sympy.Expr) -> sympy.Expr:
            if not (isinstance(node, sympy.floor | sympy.ceiling) and self.target in node.free_symbols):
                return node
            offsets[offset := sympy.Dummy(real=True)] = (0.0, 1.0)
            return node.args[0] + (offset if isinstance(node, sympy.ceiling) else -offset)

        return transformed(self.gap, relax), offsets

    @cached_property
    def _larger_gaps(self) -> list[tuple[sympy.Expr, dict[sympy.Symbol, Range]]]:
        """Simpler gaps, each of which proves the inequality where it is negative; with their offsets."""
        branches = sorted(self.inequality.branches, key=lambda branch: not branch.is_elementary)
        relaxed = [self._gap_without_steps] if self._gap_without_steps[1] else []
        return relaxed + [inverse_of(branch, self.target)._gap_without_steps for branch in branches]

    def holds_when_relaxed(self, box: Sequence[Range], near: Range, sense: int) -> bool:
        """Whether one branch, or the whole however its steps round, holds from `near` across a box."""
        for gap, offsets in self._larger_gaps:
            ranges = dict(zip(self.inequality.symbols, box, strict=True)) | offsets
            if span(gap, ranges | {self.target: near}).value[1] < 0:
                over = span(gap, ranges, self.target)
                if over.value[1] < 0 or intervals.sign(over.slope) in (0, -sense):
                    return True
        return False

    def sense_over(self, box: Sequence[Range]) -> int | None:
        direction = intervals.sign(self.gap_over(box).slope)
        return None if direction is None else -direction or self.expected.sense or 1

    @cached_property
    def monotone_sense(self) -> int | None:
        """1 if the inequality only gets easier as the target grows, -1 if only harder, None if unknown."""
        proved = self.sense_over(list(self.inequality.ranges.values()))
        return proved or (self.expected.sense if self.expected.audited and not self.expected.peaked else None)

    def orientation(self, box: Sequence[Range]) -> tuple[int, Dependence]:
        """The sense to solve in for values in a box, and the shape of the inequality there."""
        if sense := self.monotone_sense or self.sense_over(box):
            return sense, Dependence.MONOTONE
        if self.expected.windowed and math.isfinite(box[self.position][0]):
            return -1, Dependence.WINDOW
        if self.expected.sense is None:
            raise self.not_monotone()
        return self.expected.sense, Dependence.UNPROVED if self.enveloped is None else Dependence.ENVELOPED

    def not_monotone(self) -> BoundError:
        return BoundError(
            f"The bound is not known to be monotone in {self.target}, so it has no extreme value. "
            f"Pass a value for {self.target}, or use minimize if it is free to choose."
        )

    @cached_property
    def enveloped(self) -> Inverse | None:
        """The same question for the envelope, if there is one and the target is an integer."""
        if self.inequality.envelope is None or not self.domain.integer or self.expected.sense != 1:
            return None
        return inverse_of(self.inequality.smoothed, self.target, Expectation(1, True, self.expected.audited))

    def at(self, values: Sequence[_Value], x: _Value) -> list[_Value]:
        """The values with x in the target's place."""
        return [*values[: self.position], x, *values[self.position + 1 :]]


@lru_cache(maxsize=2048)
def inverse_of(
    inequality: Inequality, target: sympy.Symbol, expected: Expectation = Expectation()
) -> Inverse:
    """The shared `Inverse`, so that equal questions are compiled once."""
    return Inverse(inequality, target, expected)
