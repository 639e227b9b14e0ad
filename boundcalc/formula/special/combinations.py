"""Counts of choices, continued between the integers by the gamma function."""

from __future__ import annotations

import math

import numpy as np
import sympy
from flint import arb, ctx, fmpq, fmpz
from sympy.printing.printer import Printer

from boundcalc.formula.intervals import EVERYTHING
from boundcalc.formula.named import NamedFunction
from boundcalc.formula.nodes import SpecialFunction
from boundcalc.formula.rewriting import extreme
from boundcalc.formula.special.enclosures import lost_bits
from boundcalc.formula.special.entropy import deviance, in_chunks
from boundcalc.formula.special.stirling import SERIES_FROM, stirling_error
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision


def _log_ball(left: Real, taken: Real) -> arb:
    """ln C(left + taken, taken). The three logs cancel in as many bits as the total has."""
    if not (left >= 0 and taken >= 0 and arb(left + taken).is_finite()):
        return arb.nan()
    with working_precision(ctx.prec + int(arb(left + taken + 2).log().upper().ceil().unique_fmpz()) * 2):
        return arb(left + taken + 1).lgamma() - arb(left + 1).lgamma() - arb(taken + 1).lgamma()


def _log_array(left: Floats, taken: Floats) -> Floats:
    """The same by Stirling's formula, in which nothing cancels. Small arguments are first raised by 16."""
    is_defined = np.greater_equal(left, 0) & np.greater_equal(taken, 0)
    a, b, excess = np.add(left, 0.0), np.add(taken, 0.0), np.zeros(())
    for _ in range(2):
        if np.any(is_small := a < SERIES_FROM):
            excess = excess + is_small * sum(np.log1p(b / (a + step)) for step in range(1, SERIES_FROM + 1))
        a, b = b, a + SERIES_FROM * is_small
    main = a * np.log1p(b / a) + b * np.log1p(a / b) + np.log((1 / a + 1 / b) / (2 * math.pi)) / 2
    error = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return np.where(is_defined, main + error - excess, np.nan)


class Binomial(NamedFunction):
    """C(n, k) for 0 <= k <= n."""

    continuous, exact_infinities = True, False
    spelling, nargs, directions, image, accuracy = "binomial", 2, (1, None), (1.0, math.inf), 5e-12

    @staticmethod
    def ball(n: Real, k: Real) -> Real:
        is_whole = type(n) is type(k) is fmpq and n.q == k.q == 1 and 0 <= k <= n
        if is_whole and (fewer := min(k, n - k)) * n.p.bit_length() <= 64 * ctx.prec:
            return fmpq(fmpz(math.comb(int(n.p), int(fewer.p))))
        return _log_ball(n - k, k).exp()

    @staticmethod
    def array(n: Floats, k: Floats) -> Floats:
        return np.exp(_log_array(np.subtract(n, k), k))

    def logarithm(self) -> sympy.Expr:
        n, k = self.args
        return extreme(sympy.Max, k, sympy.S.One) * sympy.log(BinomialRoot(n - k, k), evaluate=False)

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        written = r"\binom{{{}}}{{{}}}".format(*map(printer._print, self.args))
        return written if exp is None else f"{written}^{{{exp}}}"


class BinomialRoot(SpecialFunction):
    """C(m + k, k)**(1/max(k, 1)).

    It is the geometric mean of 1 + m/i over i <= k, so it grows no faster than m. That is what proves
    that C(n, k) exp(-c n) falls in the end.
    """

    continuous = True
    directions, image, accuracy = (1, None), (1.0, math.inf), 1e-12
    elasticities = ((0.0, 1.0), EVERYTHING)

    @staticmethod
    def ball(m: Real, k: Real) -> Real:
        if (k == 0 and m >= 0) or (m == 0 and k >= 0):
            return fmpq(1)
        return (_log_ball(m, k) / arb(k).max(arb(1))).exp()

    @staticmethod
    def array(m: Floats, k: Floats) -> Floats:
        return np.exp(_log_array(m, k) / np.maximum(k, 1))


class Collision(NamedFunction):
    """1 - n! C(v, n)/v**n, of (n, v) with 1 <= n <= v: the chance that n draws from v values repeat.

    Written out, its parts overflow, and it cancels wherever the chance is small.
    """

    continuous = exact_zeros = True
    spelling, nargs, directions, image, accuracy = "collision", 2, (1, -1), (0.0, 1.0), 1e-12

    @staticmethod
    def ball(n: Real, v: Real) -> Real:
        if not (n >= 1 and v >= n and arb(v).is_finite()):
            return arb.nan()
        if type(n) is type(v) is fmpq and n.q == 1 and (n - 1) * v.height_bits() <= 32 * ctx.prec:
            return 1 - math.prod((1 - taken / v for taken in range(1, int(n.p))), start=fmpq(1))
        with working_precision(ctx.prec + 2 * lost_bits(1 / v) + 16):
            return -(arb(v).lgamma() - arb(v - n + 1).lgamma() - (n - 1) * arb(v).log()).expm1()

    @staticmethod
    def array(n: Floats, v: Floats) -> Floats:
        def chance(n: Floats, v: Floats) -> Floats:
            left = v - n
            log_distinct = (
                stirling_error(v) - stirling_error(left) - deviance(left, v, -n) - np.log1p(-n / v) / 2
            )
            if len(few := np.flatnonzero(left < SERIES_FROM)):
                from scipy.special import gammaln

                log_distinct[few] = gammaln(v[few]) - gammaln(left[few] + 1) - (n[few] - 1) * np.log(v[few])
            # The terms cancel as n nears 1, and past 1e150 values a square in the deviance underflows.
            is_known = ((n >= 2) | (n == 1)) & (left >= 0) & (v < 1e150)
            return np.where(is_known, np.where(n == 1, 0, -np.expm1(log_distinct)), np.nan)

        return in_chunks(chance, n, v)
