"""Solutions as expressions: a closed form, Lambert's W, or an unevaluated root."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
import sympy
from flint import arb, ctx, fmpq
from sympy.printing.printer import Printer

from boundcalc.errors import BoundError
from boundcalc.formula import intervals as iv
from boundcalc.formula.construction import substitute
from boundcalc.formula.floats import PLAIN, ROUNDING, Tracked, scalar
from boundcalc.formula.intervals import Span
from boundcalc.formula.named import NamedBinder
from boundcalc.formula.nodes import Ranges, rational, routine
from boundcalc.formula.program import Program
from boundcalc.formula.rewriting import runnable, stabilised
from boundcalc.formula.spans import sign_of, sloped
from boundcalc.formula.stable import written_out
from boundcalc.formula.symbols import bound_variable
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.domains import Domain
from boundcalc.foundation.exact import Real, exact
from boundcalc.foundation.matrices import Floats
from boundcalc.inversion.array_closed_form import ClosedForm
from boundcalc.inversion.batch import Batch, InputColumn
from boundcalc.inversion.inequality import Expectation, Inequality, range_of
from boundcalc.inversion.inverse import Dependence, Inverse, inverse_of
from boundcalc.inversion.lambert import lambert_solution
from boundcalc.inversion.scalar import solve_point
from boundcalc.inversion.sweep import solve_sweep

# A root inside a formula must leave most of the allowed error to the rest of it.
_NESTED_TOLERANCE = 3e-11
# A closed form mostly does better, which a formula that magnifies errors needs, as a median of runs does.
_SHARP_TOLERANCE = 1e-12


def solution(inverse: Inverse, *, everywhere: bool = False) -> sympy.Expr:
    """The real value of the target at which the inequality starts to hold, before any rounding.

    A closed form is right only where a solution exists. With `everywhere`, it is used only if that is
    always so, and the result can then stand inside another bound: a root with no solution is infinite.
    """
    inequality, isolated, target = inverse.inequality, inverse.isolated, inverse.target
    if isolated.core == target and not (
        everywhere and any(sign_of(g, inequality.ranges) != 1 for g in isolated.guards)
    ):
        return written_out(isolated.level)
    if not everywhere and (found := lambert_solution(isolated, target, inequality.ranges)) is not None:
        return written_out(found)
    sense, shape = inverse.orientation(list(inequality.ranges.values()))
    if shape is Dependence.WINDOW:
        raise inverse.not_monotone()
    if shape is Dependence.ENVELOPED:
        raise BoundError(
            f"This bound goes up and down in {target}, so no formula gives {target}. Use solve, which scans."
        )
    x, domain = bound_variable(target.name), inverse.domain
    low, high = (
        s * sympy.oo if end is None else rational(end) for s, end in ((-1, domain.low), (1, domain.high))
    )
    left, right = (substitute(side, {target: x}) for side in (inequality.left, inequality.right))
    body, level = (left - right, sympy.S.Zero) if x in right.free_symbols else (left, right)
    return (Root if sense > 0 else LastRoot)(body, x, level, low, high)


class Root(NamedBinder):
    """`least(f, x, level, low, high)`: the least x in the range from which on f <= level."""

    spelling = "least"
    arity = 5
    sense = 1

    def lowered(self, ranges: Ranges) -> sympy.Expr:
        body, x, level, *ends = self.args
        if not all(end.is_Rational or end.is_infinite for end in ends):
            raise BoundError(f"The range of {self.spelling} must be given by two numbers.")
        others = sorted(self.free_symbols, key=sympy.default_sort_key)
        # Symbols stay symbols, so that what is known of their signs still proves monotonicity.
        low, high = (exact(end) if end.is_Rational else None for end in ends)
        domains = [(x, Domain(low, high))]
        domains += [
            (name, _domain(ranges.get(name, iv.UPWARD if name.is_positive else iv.EVERYTHING)))
            for name in others
        ]
        solver = _Solver(
            inverse_of(Inequality(body, level, tuple(domains)), x, Expectation(self.sense, declared=True))
        )
        function = routine("Solved", ball=solver.ball, array=solver.array, tracked=solver.tracked)
        function.directions, function.image = (None,) * len(others), range_of(domains[0][1])
        function.exact_infinities = True  # the sweep gives one only where it has proved that there is no root
        return function(*others, evaluate=False)

    def span(self, of: Callable[..., Span]) -> Span:
        body, x, level, low, high = self.args
        where = of(low).value[0], of(high).value[1]
        drift = of(stabilised(body - level, {x: where}), {x: where}).slope
        reach = (where[0], math.inf) if self.sense > 0 else (-math.inf, where[1])
        return sloped(reach, iv.multiply(drift, iv.UPWARD if self.sense > 0 else iv.negated(iv.UPWARD)))

    def _latex(self, printer: Printer) -> str:
        body, x, level = map(printer._print, self.args[:3])
        operator = r"\inf" if self.sense > 0 else r"\sup"
        return rf"{operator} \left\{{ {x} : {body} \le {level} \right\}}"


class LastRoot(Root):
    """`greatest(f, x, level, low, high)`: the greatest x in the range up to which f <= level."""

    spelling = "greatest"
    sense = -1


def _domain(extent: iv.Range) -> Domain:
    low, high = (fmpq(*float(end).as_integer_ratio()) if math.isfinite(end) else None for end in extent)
    return Domain(low, high, low is not None, high is not None)


class _Solver:
    def __init__(self, inverse: Inverse) -> None:
        self._inverse, self._sense = inverse, inverse.expected.sense or 1

    @cached_property
    def _plain(self) -> Program | None:
        """The closed form, both sides at a value of the variable, and the guards."""
        inequality, isolated = self._inverse.inequality, self._inverse.isolated
        if self._inverse.closed_form is None or isolated.sense != self._sense:
            return None
        outputs = (isolated.level, inequality.left, inequality.right, *isolated.guards)
        return Program([runnable(output, inequality.ranges) for output in outputs], inequality.symbols, PLAIN)

    def ball(self, *values: Real) -> Real:
        bits = ctx.prec - 32
        value, sense, _ = solve_point(self._inverse, [fmpq(0), *values], bits)
        if value is None or sense != self._sense:
            return self._sense * arb.pos_inf()
        if type(value) is fmpq and self._inverse.closed_form is None:
            return arb(value).union(arb(value - sense * abs(value) / 2**bits))
        return value

    def array(self, *values: Floats) -> Floats:
        """It only guides a search, so a closed form needs no proof."""
        if self._plain is None:
            return self.tracked(*((np.asarray(value, dtype=float), ROUNDING) for value in values))[0]
        ends = self._inverse.domain.ends
        hard, easy = ends[:: self._sense]
        with np.errstate(all="ignore"):
            root, left, right, *guards = self._plain(scalar(np.clip(easy, -1e300, 1e300)), *values)
        # Where a guard fails, the inequality holds everywhere or nowhere.
        result = np.where(left <= right, hard, self._sense * np.inf)
        return np.where(
            reduce(np.logical_and, (g > 0 for g in guards), left <= right), root.clip(*ends), result
        )

    def tracked(self, *values: Tracked) -> Tracked:
        shape = np.broadcast_shapes(*(np.shape(value[0]) for value in values))
        sound = np.ones(shape, bool)
        for value, error in values:
            sound &= np.isfinite(value) & (error < 1e-6)
        columns = [
            _column(np.broadcast_to(v, shape)[sound], np.broadcast_to(e, shape)[sound]) for v, e in values
        ]
        result, error = np.full(shape, np.nan), np.full(shape, 1.5 * _NESTED_TOLERANCE)
        if count := int(sound.sum()):
            batch = Batch([fmpq(0), *columns], *self._inverse.domain.ends, count, _SHARP_TOLERANCE)
            found, is_sharp = self._in_closed_form(batch)
            if (rest := batch.where(~is_sharp)).count:
                sweep = solve_sweep(self._inverse, rest.values, rest.count, _NESTED_TOLERANCE)
                sweep.values[sweep.unreachable], sweep.values[sweep.refused] = self._sense * np.inf, np.nan
                found[~is_sharp] = sweep.values
            result[sound], error[sound] = found, 1.5 * np.where(is_sharp, _SHARP_TOLERANCE, _NESTED_TOLERANCE)
        # Both round outward; centring the value halves the error that it carries from here on.
        return result * (1 - self._sense * np.sign(result) * error), error

    def _in_closed_form(self, batch: Batch) -> tuple[Floats, Mask]:
        values, settled = np.full(batch.count, np.nan), np.zeros(batch.count, bool)
        if self._plain is not None:
            form = self._inverse.compiled_for(ClosedForm, self._inverse.inequality.symbols[1:])
            with np.errstate(all="ignore"):
                values[:], settled[:], _ = form.prepared(batch)(slice(None))
        return values, settled


def _column(floats: Floats, errors: Floats) -> InputColumn:
    def enclosure(index: int) -> Real:
        return (
            exact(float(floats[index]))
            if errors[index] <= ROUNDING
            else arb(floats[index], abs(floats[index]) * errors[index])
        )

    return InputColumn((floats, float(errors.max(initial=0))), enclosure)
