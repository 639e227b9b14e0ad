"""The factorial, continued between the integers by the gamma function."""

from __future__ import annotations

import math

import numpy as np
import sympy
from flint import arb, ctx, fmpq, fmpz

from boundcalc.formula.named import NamedFunction
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats


class Factorial(NamedFunction):
    """k! for k >= 1. Below 1 the gamma function does not rise, so it is left undefined."""

    continuous = True
    spelling, nargs, directions, image, accuracy = "factorial", 1, (1,), (1.0, math.inf), 1e-13

    @staticmethod
    def ball(k: Real) -> Real:
        if not k >= 1:
            return arb.nan()
        if type(k) is fmpq and k.q == 1 and k <= 4 * ctx.prec:
            return fmpq(fmpz.fac_ui(int(k.p)))
        return arb(k + 1).gamma()

    @staticmethod
    def array(k: Floats) -> Floats:
        from scipy.special import gamma

        return np.where(np.greater_equal(k, 1), gamma(np.add(k, 1.0)), np.nan)

    def logarithm(self) -> sympy.Expr:
        return LogFactorial(*self.args)


class LogFactorial(NamedFunction):
    """ln k! for k >= 1."""

    continuous = exact_zeros = True
    spelling, nargs, directions, image, accuracy = "log_factorial", 1, (1,), (0.0, math.inf), 1e-13

    @staticmethod
    def ball(k: Real) -> Real:
        return fmpq(0) if k == 1 else arb(k + 1).lgamma() if k >= 1 else arb.nan()

    @staticmethod
    def array(k: Floats) -> Floats:
        from scipy.special import gammaln

        return np.where(np.greater_equal(k, 1), gammaln(np.add(k, 1.0)), np.nan)
