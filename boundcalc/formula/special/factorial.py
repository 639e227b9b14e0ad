"""The factorial, continued between the integers by the gamma function."""

from __future__ import annotations

import math

import numpy as np
import sympy
from flint import arb, ctx, fmpq, fmpz

from boundcalc.formula.named import NamedFunction
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats

_SERIES_FROM = 16
_SMALL_ERRORS = np.array(
    [0.0, *(math.lgamma(k) - (k - 0.5) * math.log(k) + k - math.log(math.tau) / 2 for k in range(1, 17))]
)


def stirling_error(k: Floats) -> Floats:
    """ln k! less Stirling's approximation to it, for whole k, and for any k from 16 on."""
    s = 1 / k / k
    series = (1 / 12 - s * (1 / 360 - s * (1 / 1260 - s * (1 / 1680 - s / 1188)))) / k
    if not np.any(is_small := k < _SERIES_FROM):
        return series
    return np.where(is_small, _SMALL_ERRORS[np.fmax(np.fmin(k, _SERIES_FROM), 0).astype(int)], series)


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
