"""`best_split(terms(f1, f2, ...), s)`: the least f1(s1) + f2(s2) + ..., over shares that sum to 1.

Any such shares give a true bound. A search picks some, and the terms are then evaluated there like any
other formula, so a poor search can cost tightness but never safety.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import reduce

import numpy as np
import sympy
from flint import arb
from sympy.printing.printer import Printer

from boundcalc.errors import BoundError
from boundcalc.formula.balls import BALLS
from boundcalc.formula.construction import substitute
from boundcalc.formula.evaluation import FloatProgram
from boundcalc.formula.floats import PLAIN, ROUNDING, Tracked, scalar
from boundcalc.formula.intervals import Range, Span
from boundcalc.formula.named import NamedBinder, NamedFunction
from boundcalc.formula.nodes import Ranges, routine
from boundcalc.formula.program import Program
from boundcalc.formula.rewriting import hoisted, runnable
from boundcalc.foundation.exact import Real, exact, nearest_float
from boundcalc.foundation.matrices import Floats

#: The step, in the log of a share, over which slopes are measured.
_STEP = 1e-4
_ROUNDS = 40


class _Share(sympy.Symbol):
    """A numbered share of a split, whose name is its LaTeX."""

    def _latex(self, _: Printer) -> str:
        return self.name


class Terms(NamedFunction):
    """A sum whose terms stay apart."""

    spelling = "terms"
    ball = array = staticmethod(lambda *terms: reduce(operator.add, terms))

    @classmethod
    def directions_on(cls, *ranges: Range) -> tuple[int, ...]:
        return (1,) * len(ranges)


class BestSplit(NamedBinder):
    spelling = "best_split"
    arity = 2
    range_ends = 0

    def __new__(cls, terms: sympy.Expr, share: sympy.Symbol) -> BestSplit:
        if not (isinstance(terms, Terms) and terms.args):
            raise BoundError("best_split takes terms(f1, f2, ...) first, and then the name of the share.")
        return super().__new__(cls, terms, share)

    def lowered(self, ranges: Ranges) -> sympy.Expr:
        shares = [sympy.Dummy(positive=True) for _ in self.body.args]
        terms = [
            runnable(substitute(term, {self.variable: share}), {**ranges, share: (0.0, 1.0)})
            for term, share in zip(self.body.args, shares, strict=True)
        ]
        terms, parts = hoisted(terms, shares)
        search = _Search(terms, [*shares, *parts])
        total = routine("SplitSum", ball=search.ball, array=search.array, tracked=search.tracked)
        total.directions = (None,) * len(parts)
        return total(*parts.values(), evaluate=False)

    def span(self, of: Callable[..., Span]) -> Span:
        return of(sympy.Add(*self.body.args), {self.variable: (0.0, 1.0)})

    def _latex(self, printer: Printer) -> str:
        share = "{" + printer._print(self.variable) + "}"
        numbered = [
            _Share(f"{share}_{{{index}}}", positive=True) for index in range(1, len(self.body.args) + 1)
        ]
        terms = [
            substitute(term, {self.variable: x}) for term, x in zip(self.body.args, numbered, strict=True)
        ]
        dots = r" + \dots + " if numbered[2:] else " + "
        where = rf"\substack{{{numbered[0].name}{dots}{numbered[-1].name} = 1 \\ {share}_i > 0}}"
        return rf"\inf_{{{where}}} \left[{' + '.join(map(printer._print, terms))}\right]"


class _Search:
    def __init__(self, terms: list[sympy.Expr], inputs: list[sympy.Symbol]) -> None:
        self._count = len(terms)
        self._floats, self._balls = (Program(terms, inputs, arithmetic) for arithmetic in (PLAIN, BALLS))
        self._total = FloatProgram([sympy.Add(*terms)], inputs)

    def _shares(self, *values: Floats) -> Floats:
        def terms(shares: Floats) -> Floats:
            return np.array(np.broadcast_arrays(*self._floats(*shares, *values), shares[0])[:-1])

        return _best_shares(terms, (self._count, *np.broadcast_shapes(*map(np.shape, values))))

    def array(self, *values: Floats) -> Floats:
        return Terms.array(*self._floats(*self._shares(*values), *values))

    def tracked(self, *values: Tracked) -> Tracked:
        shares = self._shares(*(value for value, _ in values))
        return self._total.tracked(*((share, ROUNDING) for share in shares), *values)[0]

    def ball(self, *values: Real) -> Real:
        def at(shares: Floats | list[float]) -> list[Real]:
            return self._balls(*(exact(float(share)) for share in shares), *values)

        floats = [nearest_float(value) for value in values]
        if all(1e-100 < abs(f) < 1e100 or value == 0 for f, value in zip(floats, values, strict=True)):
            return sum(at(self._shares(*map(scalar, floats))))
        unit = abs(arb(sum(at([1 / self._count] * self._count))).mid())
        scaled = _best_shares(
            lambda s: np.array([float((arb(x) / unit).mid()) for x in at(s)]), (self._count,)
        )
        return sum(at(scaled))


def _best_shares(terms: Callable[[Floats], Floats], shape: tuple[int, ...]) -> Floats:
    """At the best shares all terms fall equally fast. Newton's method looks for that, from even shares."""
    best = shares = np.full(shape, 1 / shape[0])
    least = np.full(shape[1:], np.inf)
    with np.errstate(all="ignore"):
        for _ in range(_ROUNDS):
            before, here, after = (terms(shares * np.exp(step)) for step in (-_STEP, 0, _STEP))
            best, least = np.where(here.sum(0) < least, shares, best), np.fmin(here.sum(0), least)
            fall = np.fmax((before - after) / (2 * _STEP), 1e-15 * np.abs(here).sum(0) + 1e-300)
            gain = np.log(fall / shares)
            # How fast the gain drops as the log of the share grows; kept positive where a term is not convex.
            drop = np.fmin(np.fmax(1 + (before + after - 2 * here) / _STEP**2 / fall, 0.5), 100)
            common = (shares * gain / drop).sum(0) / (shares / drop).sum(0)
            move = np.clip(np.nan_to_num((gain - common) / drop), -3, 3)
            if ((shares * move**2).sum(0) < 1e-15).all():
                break
            shares = shares * np.exp(move)
            shares = shares / shares.sum(0)
    return best * (1 - shape[0] * 2.0**-50)  # so that rounding cannot lift their sum above 1
