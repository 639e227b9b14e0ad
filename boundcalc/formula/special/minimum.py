"""`minimum(objective, x, low, high)`: the infimum over a free parameter.

Every x in the range gives a true bound. A search picks one, and the objective is then evaluated there
like any other formula, so a poor search can cost tightness but never safety, wherever the whole formula
rises with the minimum.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import sympy
from flint import arb, ctx, fmpq
from sympy.printing.printer import Printer

from boundcalc.errors import BoundError
from boundcalc.formula import intervals as iv
from boundcalc.formula.balls import BALLS
from boundcalc.formula.construction import substitute
from boundcalc.formula.floats import PLAIN, Tracked, scalar
from boundcalc.formula.intervals import Span
from boundcalc.formula.named import NamedBinder
from boundcalc.formula.nodes import Ranges, routine
from boundcalc.formula.program import Program
from boundcalc.formula.rewriting import extreme, hoisted, is_exponential, lowered, runnable, transformed
from boundcalc.formula.shapes import jump_in, staircase_in
from boundcalc.formula.spans import direction_of, sign_of, sloped, span
from boundcalc.formula.stable import written_out
from boundcalc.foundation.exact import Real, midpoint, nearest_float
from boundcalc.foundation.matrices import Floats

_FIRST_GRID = np.sinh(np.linspace(-1, 1, 41) * math.asinh(700))
_FLAT = 2e-13


class Minimum(NamedBinder):
    spelling = "minimum"
    arity = 4

    def lowered(self, ranges: Ranges) -> sympy.Expr:
        objective, x, low, high = self.args
        if (limit := self.at_an_end(ranges)) is not None:
            return limit
        stairs = staircase_in(objective, x) if (low, high) == (0, sympy.oo) else None
        if stairs is None:
            return substitute(objective, {x: best_point(objective, x, low, high, ranges)})
        # With ceil(u) read as u, the objective is smooth and agrees with the true one at each step's edge.
        step, edge = stairs
        jump = jump_in(objective, x)
        smooth = substitute(objective if jump is None else jump.below, {step: step.args[0]})
        best = substitute(step.args[0], {x: best_point(smooth, x, low, high, ranges)})
        whole = extreme(sympy.Max, sympy.floor(best), sympy.Integer(2))
        candidates = [substitute(objective, {step: k, x: edge(k)}) for k in (sympy.S.One, whole, whole + 1)]
        if jump is not None:
            candidates.append(substitute(objective, {x: jump.point}))
        return extreme(sympy.Min, *candidates)

    def at_an_end(self, ranges: Ranges) -> sympy.Expr | None:
        """The infimum of a continuous objective that only rises, or only falls, across the range."""
        objective, x, low, high = self.args
        inner = _within(ranges, x, low, high)
        end = {1: low, -1: high}.get(direction_of(objective, inner, x) or 0)
        if end is None or end.is_infinite or objective.has(sympy.floor, sympy.ceiling, sympy.Piecewise):
            return None
        try:
            return substitute(objective, {x: end})
        except BoundError:
            return None

    def is_found_globally(self, ranges: Ranges) -> bool:
        """Whether the objective is proved monotone or convex, so that the search cannot miss a dip."""
        objective, x, low, high = self.args
        if self.at_an_end(ranges) is not None:
            return True
        inner = _within(ranges, x, low, high)
        smooth = written_out(objective)
        if smooth.atoms(sympy.Function) - smooth.atoms(sympy.exp, sympy.log) or smooth.has(
            sympy.Min, sympy.Max
        ):
            return False
        poles = (p.base for p in smooth.atoms(sympy.Pow) if p.base.has(x) and not p.exp.is_positive)
        bend = sympy.diff(smooth, x, 2)
        return all(sign_of(base, inner) for base in poles) and any(
            sign_of(form, inner) == 1 for form in (bend, sympy.factor_terms(bend))
        )

    def span(self, of: Callable[..., Span]) -> Span:
        low, high = of(self.args[2]), of(self.args[3])
        body = of(self.body, {self.variable: (low.value[0], high.value[1])})
        shrinking = iv.multiply(iv.hull(low.slope, iv.negated(high.slope)), iv.UPWARD)
        return body if shrinking == iv.ZERO else sloped(body.value, iv.add(body.slope, shrinking))

    def _latex(self, printer: Printer) -> str:
        objective, x, low, high = map(printer._print, self.args)
        where = f"{x} > {low}" if self.args[3] is sympy.oo else f"{low} < {x} < {high}"
        return rf"\inf_{{{where}}} \left[{objective}\right]"


def _within(ranges: Ranges, x: sympy.Symbol, low: sympy.Expr, high: sympy.Expr) -> Ranges:
    """The ranges, with x anywhere that its two ends allow."""
    return {**ranges, x: (span(low, ranges).value[0], span(high, ranges).value[1])}


def best_point(
    objective: sympy.Expr, x: sympy.Symbol, low: sympy.Expr, high: sympy.Expr, ranges: Ranges
) -> sympy.Expr:
    """An expression for the minimiser, which lies in the range whatever the search returns."""
    t = sympy.Dummy("t", real=True)
    ranges = _within(ranges, x, low, high)
    if high is sympy.oo:
        point = sympy.exp(t) - sympy.exp(-t) if low is -sympy.oo else low + sympy.exp(t)
    else:
        point = high - sympy.exp(-t) if low is -sympy.oo else low + (high - low) / (1 + sympy.exp(-t))
    if in_logs := is_exponential(objective) and _is_nonnegative(objective, ranges):
        objective = sympy.log(objective, evaluate=False)
    place = lowered(point, ranges)
    moved = transformed(runnable(objective, ranges), lambda node: place if node == x else node)
    (inner,), parts = hoisted([moved], [t])
    search = _Search(inner, [t, *parts], in_logs)
    located = routine("Argmin", ball=search.ball, array=search.array, tracked=search.tracked)
    located.exact_zeros, located.directions = True, (None,) * len(parts)
    return point.xreplace({t: located(*parts.values(), evaluate=False)})


def _is_nonnegative(objective: sympy.Expr, ranges: Ranges) -> bool:
    """A finite branch's denominator is taken to be guarded. An error here could cost tightness only."""
    if isinstance(objective, sympy.Piecewise) and objective.args[-1].expr is sympy.oo:
        objective = sympy.fraction(objective.args[0].expr)[0]
    return sign_of(objective, ranges) == 1


class _Search:
    """Finds the t at which an objective is least, for given values of its other inputs."""

    def __init__(self, objective: sympy.Expr, inputs: list[sympy.Symbol], in_logs: bool) -> None:
        self._in_logs = in_logs
        self._floats = Program([objective], inputs, PLAIN)
        self._balls = Program([objective], inputs, BALLS)

    def array(self, *values: Floats) -> Floats:
        """NaN where the objective is still falling at the end of the range of floats."""
        shape = np.broadcast_shapes(*map(np.shape, values))
        flat = [np.broadcast_to(v, shape).ravel() if np.ndim(v) else np.float64(v) for v in values]
        with np.errstate(all="ignore"):
            t = _zoom(lambda t: self._floats(t, *flat)[0], math.prod(shape), self._in_logs)
            if (is_far := np.abs(t) > 600).any():
                here, nearer = (self._floats(point, *flat)[0] for point in (t, 0.9 * t))
                t = np.where(is_far & (np.abs(here - nearer) > _FLAT * np.abs(here)), np.nan, t)
        return t.reshape(shape)

    def tracked(self, *values: Tracked) -> Tracked:
        error = sum(value[1] for value in values)  # a search on bad inputs is safe, but not tight
        return self.array(*(value[0] for value in values)), np.where(error < 1e-7, 1e-300, np.inf)

    def ball(self, *values: Real) -> Real:
        def objective(t: arb | float) -> arb:
            return arb(self._balls(arb(t), *values)[0]).mid()

        def compressed(grid: Floats) -> Floats:
            return np.array([[float((objective(t) * _HUGE).asinh())] for t in grid[:, 0]])

        floats = [nearest_float(value) for value in values]
        if all(1e-100 < abs(f) < 1e100 or value == 0 for f, value in zip(floats, values, strict=True)):
            start = float(self.array(*map(scalar, floats)))
            if not math.isnan(start):
                return _polished(objective, start)
        with np.errstate(all="ignore"):
            return _polished(objective, float(_zoom(compressed, 1, False, stretch=20)[0]))


_HUGE = fmpq(2) ** 40_000


def _zoom(objective: Callable[[Floats], Floats], count: int, in_logs: bool, stretch: float = 1) -> Floats:
    """Scan a grid, then ever finer grids around its least point, for `count` problems at once."""
    fractions = np.linspace(0, 1, 65 if count < 16 else 7)[:, None]
    grid, columns = stretch * _FIRST_GRID[:, None], np.arange(count)
    for _ in range(40):
        values = np.broadcast_to(np.fmin(objective(grid), np.inf), (len(grid), count))
        grid = np.broadcast_to(grid, values.shape)
        row = values.argmin(axis=0)
        before, after = np.maximum(row - 1, 0), np.minimum(row + 1, len(grid) - 1)
        least, low, high = values[row, columns], grid[before, columns], grid[after, columns]
        rise = np.maximum(values[before, columns], values[after, columns]) - least
        size = 1 + np.abs(least) / 100 if in_logs else np.abs(least)
        if not ((rise > _FLAT * size) & (high - low > 1e-13)).any():
            break
        grid = low + fractions * (high - low)
    else:
        return low
    return grid[row, columns]


def _polished(objective: Callable[[arb], arb], start: float) -> Real:
    """Newton's method, until the objective is as good as the working precision."""
    t, h = arb(start), arb(2) ** -(ctx.prec // 3)
    here = objective(t)
    for _ in range(ctx.prec.bit_length()):
        before, after = objective(t - h), objective(t + h)
        step = (h * (before - after) / (2 * (before + after - 2 * here))).mid()
        if not (abs(step) < 1 and (there := objective((t + step).mid())) < here):
            break
        t, here = (t + step).mid(), there
        if abs(step) < arb(2) ** -(ctx.prec // 4 - 3):
            break
    return midpoint(t)
