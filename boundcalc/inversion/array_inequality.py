"""An inequality on arrays, as a function of its target alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import sympy

from boundcalc.formula.balls import BALLS
from boundcalc.formula.evaluation import FloatProgram, SplitProgram
from boundcalc.formula.floats import ROUNDING, FloatOrFloats, Tracked, margin
from boundcalc.formula.nodes import SpecialFunction
from boundcalc.formula.program import Program
from boundcalc.formula.rewriting import hoisted, runnable
from boundcalc.formula.spans import sign_of
from boundcalc.formula.stable import Choice
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats
from boundcalc.inversion.batch import Batch, Indices, Variables, part_of
from boundcalc.inversion.inverse import Inverse

SMALLEST = 5e-324


class ArrayInequality:
    """`left <= right` wherever the guards are positive. The parts free of the target are computed once."""

    def __init__(
        self,
        inverse: Inverse,
        varying: Variables,
        sides: Sequence[sympy.Expr],
        guards: Sequence[sympy.Expr] = (),
    ) -> None:
        inequality, self.inverse, self.domain = inverse.inequality, inverse, inverse.domain
        self.has_one_sign = any(
            inverse.target in s.free_symbols and sign_of(s, inequality.ranges) for s in sides
        )
        moving, parts = hoisted([runnable(side, inequality.ranges) for side in sides], [inverse.target])
        self.sides = FloatProgram(moving, [inverse.target, *parts])
        tests = [runnable(guard, inequality.ranges) for guard in guards]
        self._fixed = SplitProgram([*parts.values(), *tests], inequality.symbols, varying)
        self._moving, self._parts = moving, parts
        calls = {call for side in moving for call in side.atoms(sympy.Function)}
        special = {call for call in calls if isinstance(call, SpecialFunction)}
        self.has_steps = any(not call.continuous for call in special) or any(
            isinstance(call, sympy.floor | sympy.ceiling) for call in calls
        )
        counts = [call.args[0] for call in calls if isinstance(call, sympy.floor | sympy.ceiling)]
        counts += [call.args[position] for call in special for position in call.rounds]
        counts = sorted((c for c in counts if inverse.target in c.free_symbols), key=sympy.default_sort_key)
        #: Where steps are slow to evaluate: the numbers whose whole parts say which step a real target is on.
        self.counts = (
            FloatProgram(counts, [inverse.target, *parts])
            if counts and not self.domain.integer and any(call.rounds for call in special)
            else None
        )
        tested = (side for call in calls if isinstance(call, Choice) for side in call.args[:2])
        self.is_continuous = not (self.has_steps or any(side.has(inverse.target) for side in tested))

    @classmethod
    def as_written(cls, inverse: Inverse, varying: Variables) -> ArrayInequality:
        return cls(inverse, varying, inverse.inequality.sides)

    @classmethod
    def peeled(cls, inverse: Inverse, varying: Variables) -> ArrayInequality:
        """With all that can be undone moved away from the target: cheaper, and nearer to a straight line."""
        core, level, sense, guards = inverse.isolated
        return cls(inverse, varying, (level, core) if sense > 0 else (core, level), guards)

    @cached_property
    def _in_balls(self) -> tuple[Program, Program]:
        parts = Program(list(self._parts.values()), self.inverse.inequality.symbols, BALLS)
        return parts, Program(self._moving, [self.inverse.target, *self._parts], BALLS)

    def gap_in_balls(self, values: Sequence[Real]) -> Callable[[Real], Real]:
        """Left minus right at one point, as a function of the target, at the working precision."""
        fixed, moving = self._in_balls
        parts = fixed(*values)
        return lambda x: BALLS.subtract(*moving(x, *parts))

    def on(self, batch: Batch) -> Callable[[Indices | slice], Points]:
        """A function that gives the comparison at any choice of the batch's points."""
        arguments = self._fixed.arguments(batch.floats)

        def points(chosen: Indices | slice) -> Points:
            outputs = self._fixed.program.tracked(*(part_of(argument, chosen) for argument in arguments))
            count = len(range(batch.count)[chosen] if isinstance(chosen, slice) else chosen)
            applies = np.ones(count, bool)
            for guard, error in outputs[len(self._parts) :]:
                applies &= (guard > 0) & (error < 0.5)
            low, high = part_of(batch.low, chosen), part_of(batch.high, chosen)
            return Points(self, outputs[: len(self._parts)], applies, low, high)

        return points


@dataclass(frozen=True)
class Points:
    """A comparison at some points. Its methods take a value of the target for each."""

    comparison: ArrayInequality
    parts: list[Tracked]
    #: Where the guards are proved.
    applies: Mask
    low: FloatOrFloats
    high: FloatOrFloats
    #: False on a staircase, where a secant has nothing to follow.
    has_slope: bool = True

    def __len__(self) -> int:
        return len(self.applies)

    @property
    def least(self) -> FloatOrFloats:
        """The least value that may be an answer. It is not a real 0, where a formula may be undefined."""
        domain = self.comparison.domain
        return np.maximum(self.low, SMALLEST) if domain.ends[0] >= 0 and not domain.integer else self.low

    def subset(self, chosen: Indices) -> Self:
        parts = [part_of(part, chosen) for part in self.parts]
        low, high = part_of(self.low, chosen), part_of(self.high, chosen)
        return replace(self, parts=parts, applies=self.applies[chosen], low=low, high=high)

    def sides(self, x: FloatOrFloats) -> list[Floats]:
        return self.comparison.sides.plain(x, *(value for value, _ in self.parts))

    def gap(self, x: FloatOrFloats) -> Floats:
        """Left minus right, in plain floats."""
        left, right = self.sides(x)
        return left - right

    def residual(self, x: FloatOrFloats) -> Floats:
        """Zero where the gap is, but in log scale if that is possible."""
        return self._residual_of(*self.sides(x))

    def gap_and_residual(self, x: Floats) -> tuple[Floats, Floats]:
        left, right = self.sides(x)
        return left - right, self._residual_of(left, right)

    def _residual_of(self, left: Floats, right: Floats) -> Floats:
        return np.log(left / right) if self.comparison.has_one_sign else left - right

    def measured(self, x: Floats, spread: float = 0.0) -> tuple[Floats, Floats]:
        """The gap, and a bound on its error that covers every real within a relative `spread` of x.

        A real x may be read as its bits or as its decimal.
        """
        error = 0.0 if self.comparison.domain.integer else spread + ROUNDING
        left, right = self.comparison.sides.tracked((x, error), *self.parts)
        return left[0] - right[0], margin(left) + margin(right)

    def holds(self, gap: Floats, doubt: Floats) -> Mask:
        """Where a measured gap proves the inequality. With no doubt at all, a tie can do so."""
        return (
            gap < -doubt if self.comparison.inverse.inequality.strict else (gap <= -doubt) & (doubt < np.inf)
        )

    def fails(self, x: Floats) -> Mask:
        gap, doubt = self.measured(x)
        return gap > doubt

    def fails_beside(self, x: Floats, doubt: Floats) -> Mask:
        """Without a jump, the error is much the same as the `doubt` next door. An overflow is a jump."""
        if self.comparison.is_continuous:
            with suppress(FloatingPointError), np.errstate(over="raise"):
                return self.gap(x) > (2 * doubt if self.comparison.domain.integer else doubt)
        return self.fails(x)


@dataclass(frozen=True, kw_only=True)
class Staircase(Points):
    """Points that are taken to hold or fail on a whole step, so that a search evaluates each step once."""

    #: Per point, the last step that held, and in a second row the last that failed.
    seen: Floats

    @classmethod
    def of(cls, points: Points) -> Points:
        """The points, for a search that looks for an edge at a jump."""
        points = replace(points, has_slope=False)
        if points.comparison.counts is None:
            return points
        return cls(**vars(points), seen=np.full((2, len(points)), np.nan))

    def subset(self, chosen: Indices) -> Self:
        return replace(super().subset(chosen), seen=self.seen[:, chosen])

    def gap_and_residual(self, x: Floats) -> tuple[Floats, Floats]:
        assert self.comparison.counts is not None
        counts = self.comparison.counts.plain(x, *(value for value, _ in self.parts))
        # One number for each step: no two sets of whole numbers have the same sum in powers of pi.
        step = np.sum([np.floor(count) * np.pi**place for place, count in enumerate(counts)], axis=0)
        held, failed = step == self.seen
        gap = np.where(held, -np.inf, np.inf)
        if len(new := np.flatnonzero(~(held | failed))):
            gap[new] = self.subset(new).gap(x[new])
            self.seen[np.where(gap[new] <= 0, 0, 1), new] = step[new]
        return gap, gap
