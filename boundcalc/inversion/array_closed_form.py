"""Closed forms on arrays, rounded to the safe side."""

from __future__ import annotations

import numpy as np
import sympy

from boundcalc.formula.evaluation import SplitProgram
from boundcalc.formula.floats import ROUNDING, FloatOrFloats, Tracked, ends_of, largest
from boundcalc.formula.rewriting import is_exponential, runnable
from boundcalc.formula.spans import sign_of
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.matrices import Floats
from boundcalc.inversion.batch import TOLERANCE, Attempt, Batch, Progress, Variables, part_of
from boundcalc.inversion.inverse import Inverse


class ClosedForm:
    def __init__(self, inverse: Inverse, varying: Variables) -> None:
        ranges, isolated = inverse.inequality.ranges, inverse.isolated
        self._sense, self._is_integer = isolated.sense, inverse.domain.integer
        self._is_strict = inverse.inequality.strict
        self._is_log = is_exponential(isolated.level) and sign_of(isolated.level, ranges) == 1
        solution = runnable(
            sympy.log(isolated.level, evaluate=False) if self._is_log else isolated.level, ranges
        )
        whole = {name for name, domain in inverse.inequality.domains if domain.integer}
        is_quotient = isolated.level.free_symbols <= whole and isolated.level.is_rational_function()
        if self._is_integer and is_quotient and not self._is_log:
            # Floats round a quotient of whole numbers exactly, if they are asked to round it at once.
            upward = (self._sense > 0) != self._is_strict
            solution = (sympy.ceiling if upward else sympy.floor)(solution, evaluate=False)
        # Only the absolute error of a log matters, so its terms may cancel, and are summed here.
        terms = [*solution.as_independent(*varying, as_Add=True)] if self._is_log else [solution]
        self._terms = len(terms)
        guards = [runnable(guard, ranges) for guard in isolated.guards]
        self._split = SplitProgram([*terms, *guards], inverse.inequality.symbols, varying)

    def prepared(self, batch: Batch) -> Attempt:
        arguments = self._split.arguments(batch.floats)

        def solve(part: slice) -> Progress:
            outputs = self._split.program.tracked(*(part_of(a, part) for a in arguments))
            solution = self._from_log(*outputs[:2]) if self._is_log else outputs[0]
            least, most = ends_of(solution[0])
            values, settled = self._rounded(solution, least, most, batch.tolerance)
            for guard, error in outputs[self._terms :]:
                if not (guard.min() > 0 and largest(error) < 0.5):
                    settled = settled & (guard > 0) & (error < 0.5)
            low, high = part_of(batch.low, part), part_of(batch.high, part)
            reach = 1 if self._is_integer else 4 * TOLERANCE * max(-least, most)
            if least - reach * (self._sense < 0) >= largest(low) and most + reach < -largest(-high):
                return Progress(values, settled)
            if batch.saturates:
                return Progress(np.clip(values, low, high), settled)
            return self._clipped(values, settled, low, high)

        return solve

    def _from_log(self, fixed: Tracked, moving: Tracked) -> Tracked:
        exponent = fixed[0] + moving[0]
        least, most = ends_of(exponent)
        size: FloatOrFloats = max(-least, most)
        if not size < 700:
            # Past the range of floats, a tail is answered by the smallest float however inexact its log is.
            exponent = np.maximum(exponent, -746.0 if self._sense > 0 else -np.inf)
            size = np.abs(exponent)
        offset = abs(fixed[0])
        error = offset * fixed[1] + (size + offset) * (moving[1] + ROUNDING) + 8 * ROUNDING
        value = np.exp(exponent)
        if least > -700:
            return value, error
        return (
            (value + 5e-324, error) if self._sense > 0 else (value, np.where(value > 1e-300, error, np.inf))
        )

    def _rounded(
        self, solution: Tracked, least: float, most: float, tolerance: float
    ) -> tuple[Floats, Mask | bool]:
        value, error = solution
        sound = True if least > -1e300 and most < 1e300 else np.abs(value) < 1e300
        if not largest(error) <= tolerance:
            sound = sound & (error <= (0.02 if self._is_integer else tolerance))
        stretch = self._sense * (2 * error + 4 * ROUNDING * ((error != 0) | (not self._is_integer)))
        stretch = stretch if least >= 0 else stretch * np.sign(value)
        if not self._is_integer:
            if least == -np.inf or most == np.inf:  # exact, as is the log of an impossible event
                sound = sound | ((value == -self._sense * np.inf) & (error <= tolerance))
            return value * (1 + stretch), sound
        to_whole = np.ceil if self._sense > 0 else np.floor
        whole = to_whole(value * (1 + stretch))
        clear = to_whole(value * (1 - stretch)) == whole
        if self._is_strict:
            clear, whole = clear & ((whole != value) | (error == 0)), whole + self._sense * (whole == value)
        return whole, clear if sound is True else sound & clear

    def _clipped(
        self, values: Floats, settled: Mask | bool, low: FloatOrFloats, high: FloatOrFloats
    ) -> Progress:
        easy, hard = (high, low) if self._sense > 0 else (low, high)
        slack = 0 if self._is_integer else 3 * TOLERANCE * np.abs(values)
        beyond = self._sense * (values - easy)
        values = np.maximum(values, hard) if self._sense > 0 else np.minimum(values, hard)
        inside = beyond <= 0 if self._is_integer else beyond < 0
        return Progress(values, settled & inside, settled & (beyond > slack))
