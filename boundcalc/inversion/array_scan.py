"""Integer targets in which a formula is not monotone: scan down to the last failure, a block at a time."""

from __future__ import annotations

from functools import cache, partial
from itertools import product

import numpy as np
import sympy

from boundcalc.formula.construction import substitute
from boundcalc.formula.evaluation import SplitProgram
from boundcalc.formula.floats import Tracked, separated
from boundcalc.formula.nodes import Binder, Ranges, SpecialFunction
from boundcalc.formula.rewriting import extreme, rebuilt, runnable, stabilised
from boundcalc.formula.spans import direction_of, span
from boundcalc.formula.stable import Choice
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.matrices import Floats
from boundcalc.inversion.batch import Attempt, Batch, Indices, Progress, Variables, part_of
from boundcalc.inversion.inverse import Inverse

_FIRST, _LAST = sympy.Dummy("first", real=True), sympy.Dummy("last", real=True)
_BLOCKS_A_ROUND = 1024  # fewer would cost more in Python than in arithmetic
_MOST_ROUNDS = 1000


class _Unbounded(Exception):
    """It is not known where on a block an operation is worst."""


def _worst_case(expression: sympy.Expr, side: int, x: sympy.Symbol, ranges: Ranges) -> sympy.Expr:
    """A bound above (side 1) or below (-1) for x from `_FIRST` to `_LAST`, exact if those are equal."""

    @cache
    def bound(node: sympy.Expr, side: int) -> sympy.Expr:
        if x not in node.free_symbols:
            return node
        if node == x:
            return _LAST if side > 0 else _FIRST
        if isinstance(node, Binder):
            return at_a_corner(node, side)
        worst = partial(extreme, sympy.Max if side > 0 else sympy.Min)
        if isinstance(node, Choice):
            (u, v), (a, b) = node.args[:2], (bound(branch, side) for branch in node.args[2:])
            return Choice(bound(u, 1), bound(v, -1), a, Choice(bound(u, -1), bound(v, 1), worst(a, b), b))
        choices = (candidates(node, position, side) for position in range(len(node.args)))
        return worst(*(rebuilt(node, corner) for corner in product(*choices)))

    def at_a_corner(node: Binder, side: int) -> sympy.Expr:
        """Each argument gets an x of its own. Monotone in each of those, the node is worst at their ends."""
        copies = {sympy.Dummy(real=True): ranges[x] for _ in node.args}
        apart = rebuilt(node, (substitute(a, {x: copy}) for a, copy in zip(node.args, copies, strict=True)))
        directions = {copy: direction_of(apart, {**ranges, **copies}, copy) for copy in copies}
        if None in directions.values():
            raise _Unbounded
        return substitute(apart, {c: _LAST if d == side else _FIRST for c, d in directions.items()})

    def candidates(node: sympy.Expr, position: int, side: int) -> list[sympy.Expr]:
        """The values of one argument at which the node may be worst."""
        if x not in (part := node.args[position]).free_symbols:
            return [part]
        names = [sympy.Dummy(real=True) for _ in node.args]
        box = {name: span(argument, ranges).value for name, argument in zip(names, node.args, strict=True)}
        stand_ins = (a if a.is_Number else name for name, a in zip(names, node.args, strict=True))
        if (direction := direction_of(rebuilt(node, stand_ins), box, names[position])) is not None:
            return [bound(part, side * direction or 1)]
        low, high = bound(part, -1), bound(part, 1)
        if node.is_Mul:
            return [low, high]
        dip = node.least_at(position) if isinstance(node, SpecialFunction) else None
        if dip is None or x in dip.free_symbols:
            raise _Unbounded
        return [low, high] if side > 0 else [extreme(sympy.Max, low, extreme(sympy.Min, dip, high))]

    return bound(expression, side)


class BlockScan:
    """A block passes if one branch of the inequality holds all over it. Quick ones are asked first."""

    def __init__(self, inverse: Inverse, varying: Variables) -> None:
        whole, x = inverse.inequality, inverse.target
        branches = sorted(whole.branches or [whole], key=lambda b: (not b.is_elementary, b.is_costly))
        ranges = {**whole.ranges, **dict.fromkeys((_FIRST, _LAST), whole.ranges[x])}

        def worst(formula: sympy.Expr, side: int) -> sympy.Expr:
            return runnable(_worst_case(stabilised(formula, ranges), side, x, ranges), ranges)

        try:
            tests = [[worst(b.sides[0], 1), worst(b.sides[1], -1)] for b in branches]
            self.has_blocks = True
        except _Unbounded:
            tests = [[side.xreplace({x: _FIRST}) for side in b.runnable_sides] for b in branches]
            self.has_blocks = False
        inputs = [*whole.symbols, _FIRST, _LAST]
        self._tests = [SplitProgram(sides, inputs, {*varying, _FIRST, _LAST}) for sides in tests]

    def _verdicts(
        self, arguments: list[list[Tracked]], points: Indices, first: Floats, last: Floats
    ) -> tuple[Mask, Mask]:
        """For blocks with a column for each point: which pass, and which clearly fail in every branch."""
        passes, fails = np.zeros(first.shape, bool), np.ones(first.shape, bool)
        for test, values in zip(self._tests, arguments, strict=True):
            if len(asked := np.flatnonzero(~passes.all(axis=0))):
                ends = (first[:, asked], 0.0), (last[:, asked], 0.0)
                left, right = test.program.tracked(*(part_of(v, points[asked]) for v in values), *ends)
                clear = separated(left, right)
                passes[:, asked] |= clear & (left[0] < right[0])
                fails[:, asked] &= clear & (left[0] > right[0])
        return passes, fails

    def below(self, batch: Batch, starts: Floats, stride: float) -> Attempt:
        """`starts` holds, per point, an integer above which the inequality is known to hold; or NaN.

        `stride` is the length of the first block in log scale. It grows while blocks pass, and halves if not.
        """
        arguments = [test.arguments(batch.floats) for test in self._tests]

        def attempt(chunk: slice) -> Progress:
            top = starts[chunk] + 1  # everything from here up has passed
            low = np.broadcast_to(part_of(batch.low, chunk), len(top))
            strides = np.full(len(top), stride if self.has_blocks else 0.0)
            settled, active = np.zeros(len(top), bool), np.flatnonzero(top < 2**53)
            columns = [[part_of(value, chunk) for value in values] for values in arguments]
            for _ in range(_MOST_ROUNDS):
                if not len(active):
                    break
                rows = np.arange(min(_BLOCKS_A_ROUND // len(active), 64) + 2.0)[:, None]
                edges = np.minimum(np.ceil(top[active] * np.exp(-rows * strides[active])), top[active] - rows)
                edges = np.maximum(edges, low[active])
                first, last = edges[1:], np.maximum(edges[:-1] - 1, edges[1:])
                passes, fails = self._verdicts(columns, active, first, last)
                passed = np.logical_and.accumulate(passes).sum(axis=0)
                each, all_passed = np.arange(len(active)), passed == len(first)
                top[active] = edges[passed, each]
                strides[active] *= np.where(all_passed, 1.2, 0.5)
                stop = np.minimum(passed, len(first) - 1), each
                at_bottom = top[active] <= low[active]
                at_failure = ~all_passed & (first == last)[stop]
                settled[active] = at_bottom | (at_failure & fails[stop])
                active = active[~(at_bottom | at_failure)]
            return Progress(top, settled & (top <= starts[chunk]))

        return attempt
