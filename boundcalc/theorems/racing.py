"""Solving a formula that is the least of several, as a derived bound's is, by its branches.

An answer for any branch is one for the whole, and is the least unless another branch holds just below it.
Plain floats say which branches are worth solving, so a wrong choice could cost tightness, and never validity.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
import sympy

from boundcalc.errors import BoundError
from boundcalc.formula.evaluation import FloatProgram
from boundcalc.formula.program import Program
from boundcalc.formula.rewriting import lowered
from boundcalc.formula.spans import direction_of
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.exact import Real, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.progress import progress
from boundcalc.inversion import Inequality, Inverse, inverse_of
from boundcalc.inversion.batch import Indices, InputColumn, part_of
from boundcalc.inversion.scalar import FLOAT_BITS, Edge, narrowed, solve_point
from boundcalc.inversion.sweep import solve_sweep

#: The values of the target at which floats are asked.
_LEAST, _GREATEST = 1e-15, 1e15
_POINTS = 16
#: Below this, a tail may underflow before it is small enough.
_LEAST_LEVEL = 1e-250


@lru_cache(maxsize=512)
def _program(left: sympy.Expr, right: sympy.Expr, symbols: tuple[sympy.Symbol, ...]) -> Program:
    return FloatProgram([lowered(left, {}), lowered(right, {})], symbols).plain


def race_for(inverse: Inverse) -> Race | None:
    """There is one for a least n or eps, where the branches have no closed form in common."""
    inequality, target = inverse.inequality, inverse.target
    if (
        target.name not in ("n", "eps")
        or inverse.expected.sense != 1
        or inverse.expected.peaked
        or inequality.envelope is not None
        or target in inequality.right.free_symbols
        or inequality.is_elementary
        # Under a factor such as n**2, a branch may hold only for a while, until another takes over.
        or (inverse.domain.integer and inequality.left.as_independent(sympy.Min, as_Add=False)[0].has(target))
    ):
        return None
    return Race(inverse, inequality.branches) if inequality.branches else None


class Race:
    def __init__(self, whole: Inverse, branches: Sequence[Inequality]) -> None:
        self._whole, self._branches = whole, list(branches)
        self._elementary = [branch for branch in branches if branch.is_elementary]

    @cached_property
    def _directions(self) -> list[int | None]:
        return [direction_of(b.left - b.right, b.ranges, self._whole.target) for b in self._branches]

    @property
    def weakens(self) -> bool:
        """Whether branches grow with the target, as those on a sum do with n, and none is known to fall."""
        return 1 in self._directions and -1 not in self._directions

    def _needs_whole(self, numbers: Sequence[Floats], x: Floats) -> Mask:
        """Where another branch is undefined at one's answer x, or holds just below it."""
        found = np.zeros(np.shape(x), bool)
        if self._whole.expected.audited:
            return found
        for branch in self._elementary:
            found |= np.isnan(self._sides(branch, numbers, x)[0])
        below = x - 1 if self._whole.domain.integer else x * (1 - 2e-9)
        for branch in compress(self._branches, (each not in (0, -1) for each in self._directions)):
            left, right = self._sides(branch, numbers, below)
            # At a large n, floats cannot tell the winner's last failure from a tie.
            found |= (left < right - 1e-11 * np.abs(right)) & (below > 0)
        return found

    def _inverse(self, branch: Inequality) -> Inverse:
        """Where a branch holds the whole does, so what is declared of the whole carries its answer on."""
        return inverse_of(branch, self._whole.target, self._whole.expected)

    def _sides(self, branch: Inequality, numbers: Sequence[Floats], x: Floats) -> tuple[Floats, ...]:
        program = _program(branch.left, branch.right, self._whole.inequality.symbols)
        with np.errstate(all="ignore"):
            return np.broadcast_arrays(*program(*self._whole.at(numbers, x)), x)[:2]

    def _may_underflow(self, numbers: Sequence[Floats]) -> Mask:
        whole = self._whole.inequality
        return ~(_program(whole.right, whole.right, whole.symbols)(*numbers)[0] > _LEAST_LEVEL)

    def at_point(self, point: Sequence[Real]) -> Edge | None:
        """The answer of the branch that wins, which spares compiling the others; None if that fails."""
        numbers = [np.array(nearest_float(value)) for value in point]
        try:
            if not (found := self._winner(point, numbers)):
                return None
            edge = solve_point(self._inverse(found[0]), point)
        except BoundError:  # the whole formula gives the better message
            return None
        if edge.value is None or edge.sense <= 0 or (x := nearest_float(edge.value)) > found[1] * (1 + 1e-10):
            return None
        return None if self._needs_whole(numbers, np.array(x)) else edge

    def _winner(self, point: Sequence[Real], numbers: Sequence[Floats]) -> tuple[Inequality, float] | None:
        """The branch that is first to hold as the target grows, and a value by which it does."""
        whole = self._whole
        domain = narrowed(whole, whole.limits, point, FLOAT_BITS)
        if domain is None or self._may_underflow(numbers):
            return None

        def closer(
            runners: list[Inequality], low: float, high: float
        ) -> tuple[list[Inequality], float, float]:
            """Those that hold from the first point of a grid on, with the point before and that one."""
            x = np.geomspace(low, high, _POINTS)
            x = np.unique(np.rint(x)) if domain.integer else x
            holds = np.array([np.less_equal(*self._sides(branch, numbers, x)) for branch in runners])
            last = max(np.flatnonzero(~holds.any(axis=0)), default=-1)
            if last == len(x) - 1:
                return [], low, high
            return list(compress(runners, holds[:, last + 1])), x[max(last, 0)], x[last + 1]

        least, high = np.clip(domain.ends, _LEAST, _GREATEST)
        low = least
        # The elementary branches are quick, and show roughly where to ask the others.
        if self._elementary and (rough := closer(self._elementary, low, high))[0]:
            low, high = max(low, rough[1] / 8), rough[2]
        found = closer(self._branches, low, high)
        if found[2] == low > least:
            found = closer(self._branches, least, high)
        while found[0]:
            runners, low, high = found
            if high == _LEAST:
                break
            if len(runners) == 1 or high - low <= max(domain.integer, 1e-13 * high):
                return runners[0], high
            found = closer(*found)
        return None

    def on_arrays(self, point: Sequence[InputColumn | Real], count: int) -> tuple[Floats, Mask]:
        """The answers, infinite where there is none; and the points that are left to the whole formula.

        Each branch is solved only at the points where it may beat those before it.
        """
        whole = self._whole
        numbers = [v.floats[0] if isinstance(v, InputColumn) else np.array(nearest_float(v)) for v in point]
        best, is_doubtful = np.full(count, np.inf), np.zeros(count, bool)
        has_top = whole.domain.high is not None or any(limit.monotone_sense != 1 for limit in whole.limits)

        def may_win(branch: Inequality, chosen: Indices) -> Mask:
            x = np.fmin(best[chosen], _GREATEST)
            x = np.maximum(x - 1, 1) if whole.domain.integer else x * (1 - 1e-9)
            left, right = self._sides(branch, [part_of(each, chosen) for each in numbers], x)
            return ~(np.isfinite(left) & (left > right))

        def promise(branch: Inequality) -> int:
            return -int(may_win(branch, np.arange(0, count, 1 + count // _POINTS)).sum())

        def solve(branch: Inequality, is_closed: bool) -> None:
            is_open = np.isinf(best) & (is_closed or has_top) | self._may_underflow(numbers)
            if len(asked := np.flatnonzero(~is_open & ~is_doubtful)):
                is_open[asked] = may_win(branch, asked)
            if not len(chosen := np.flatnonzero(is_open & ~is_doubtful)):
                return
            columns = [v.subset(chosen) if isinstance(v, InputColumn) else v for v in point]
            sweep = solve_sweep(self._inverse(branch), columns, len(chosen))
            if sweep.senses == {-1} and not np.isinf(sweep.values).any():  # it weakens as the target grows
                return
            is_odd = sweep.is_refused | (-1 in sweep.senses)
            is_doubtful[chosen] |= is_odd
            best[chosen] = np.fmin(
                best[chosen], np.where(is_odd | sweep.is_unreachable, np.inf, sweep.values)
            )

        with progress("Solving route by route", len(self._branches)) as work, np.errstate(all="ignore"):
            closed = [branch for branch in self._elementary if self._inverse(branch).closed_form]
            for branch in work.counted(closed):
                solve(branch, is_closed=True)
            others = (branch for branch in self._branches if branch not in closed)
            for branch in work.counted(sorted(others, key=promise)):
                solve(branch, is_closed=False)
        if len(solved := np.flatnonzero(best < _GREATEST)):
            is_doubtful[solved] |= self._needs_whole([part_of(n, solved) for n in numbers], best[solved])
        # Floats were not asked further out, where only a formula that weakens is sure to have nothing.
        return best, is_doubtful | ((best >= _GREATEST) & ~(np.isinf(best) & self.weakens))
