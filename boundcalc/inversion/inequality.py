"""The question put to the inverter, and the rigorous test of one point."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import sympy
from flint import arb, fmpq

from boundcalc.errors import BoundError
from boundcalc.formula import intervals, printing
from boundcalc.formula.balls import BALLS
from boundcalc.formula.construction import substitute
from boundcalc.formula.evaluation import SplitProgram, precisions
from boundcalc.formula.named import NamedBinder
from boundcalc.formula.nodes import Binder, Ranges, SpecialFunction, rational
from boundcalc.formula.program import Program
from boundcalc.formula.rewriting import is_exponential, lowered, runnable
from boundcalc.formula.spans import direction_of, sign_of, span
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.domains import Domain
from boundcalc.foundation.exact import Real, show
from boundcalc.foundation.precision import BASE_BITS, working_precision


class Expectation(NamedTuple):
    """What the caller believes about a target, for use where nothing can be proved.

    `sense` is 1 if the inequality holds from some value upward, -1 if downward.
    """

    sense: int | None = None
    #: Whether someone has declared this shape, so that it may stand when a proof is undecided.
    declared: bool = False
    #: Whether the declaration is tested well enough to skip the attempt at a proof.
    audited: bool = False
    #: Whether the formula may move the wrong way at first, before it turns once.
    peaked: bool = False
    #: Whether the inequality may hold only between two values, of which the greater is wanted.
    windowed: bool = False


def range_of(domain: Domain) -> intervals.Range:
    """A float range that holds the domain."""
    low = domain.ends[0] if domain.low is None else intervals.around(domain.low)[0]
    return low, domain.ends[1] if domain.high is None else intervals.around(domain.high)[1]


def branches_of(formula: sympy.Expr) -> list[sympy.Expr]:
    """The formulas of which it is the least."""
    is_least = isinstance(formula, sympy.Min)
    return [each for part in formula.args for each in branches_of(part)] if is_least else [formula]


@dataclass(frozen=True)
class Inequality:
    """`left <= right`, for symbols in their domains that also meet the conditions.

    Values are always passed as a sequence in the order of `domains`.
    """

    left: sympy.Expr
    right: sympy.Expr
    domains: tuple[tuple[sympy.Symbol, Domain], ...]
    conditions: tuple[sympy.Basic, ...] = ()
    #: For a left side that goes up and down in an integer: a larger one that only falls.
    envelope: sympy.Expr | None = None
    strict: bool = False

    @cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return tuple(name for name, _ in self.domains)

    @cached_property
    def used(self) -> frozenset[sympy.Symbol]:
        return frozenset(self.left.free_symbols | self.right.free_symbols)

    @cached_property
    def ranges(self) -> Ranges:
        return {name: range_of(domain) for name, domain in self.domains}

    @cached_property
    def requirements(self) -> tuple[Inequality, ...]:
        """Each condition as an inequality of its own."""
        return tuple(
            Inequality(c.lts, c.gts, self.domains, strict=isinstance(c, sympy.Lt | sympy.Gt))
            for c in self.conditions
        )

    @cached_property
    def smoothed(self) -> Inequality:
        return replace(self, left=self.envelope, envelope=None)

    @cached_property
    def branches(self) -> tuple[Inequality, ...]:
        """If the left side is a positive multiple of a least, one for each part. Any of them implies this."""
        factors = sympy.Mul.make_args(self.left)
        least = next((factor for factor in factors if isinstance(factor, sympy.Min)), None)
        rest = sympy.Mul(*(factor for factor in factors if factor is not least))
        if least is None or sign_of(rest, self.ranges) != 1:
            return ()
        return tuple(_direct(replace(self, left=rest * each)) for each in branches_of(least))

    @cached_property
    def is_elementary(self) -> bool:
        return not self.left.has(SpecialFunction, Binder)

    @cached_property
    def sides(self) -> tuple[sympy.Expr, sympy.Expr]:
        """The two sides, as logs where they could leave the range of floats."""
        if is_exponential(self.left) and sign_of(self.right, self.ranges) == 1 == sign_of(
            self.left, self.ranges
        ):
            return sympy.log(self.left, evaluate=False), sympy.log(self.right, evaluate=False)
        return self.left, self.right

    @cached_property
    def runnable_sides(self) -> tuple[sympy.Expr, sympy.Expr]:
        return runnable(self.sides[0], self.ranges), runnable(self.sides[1], self.ranges)

    @cached_property
    def is_costly(self) -> bool:
        return any(call.costly for call in self.runnable_sides[0].atoms(SpecialFunction))

    @cached_property
    def _compared(self) -> Program:
        return Program(self.runnable_sides, self.symbols, BALLS)

    @cached_property
    def _as_written(self) -> Program:
        return Program([lowered(side, self.ranges) for side in (self.left, self.right)], self.symbols, BALLS)

    @cached_property
    def split_by(self) -> Callable[[tuple[sympy.Symbol, ...]], SplitProgram]:
        """The two sides in floats, for many values of these symbols and one of each other."""
        return cache(partial(SplitProgram, self.runnable_sides, self.symbols))

    def left_at(self, values: Sequence[Real]) -> Real:
        with working_precision(BASE_BITS if self.is_costly else 4 * BASE_BITS):
            return self._as_written(*values)[0]

    def judge(self, values: Sequence[Real], bits: int = BASE_BITS) -> tuple[bool, arb]:
        """Whether the inequality is proved at a point, and left minus right on the scale of `sides`.

        Where the formula is undefined, or a tie cannot be settled, it is not proved.
        """
        for attempt, precision in enumerate(precisions(bits)):
            with working_precision(precision):
                left, right = self._compared(*values)
                gap = arb(left - right)
                verdict = self._verdict(left, right)
                if verdict is None:  # logs hide ties that rationals show
                    verdict = self._verdict(*self._as_written(*values))
            if verdict is not None:
                return verdict, gap
            if attempt == 1 and (self.is_costly or not gap.is_finite()):
                break
            if attempt == 1 and self._is_tie(values):
                return not self.strict, arb(0)
        return False, gap

    def _verdict(self, left: Real, right: Real) -> bool | None:
        if left < right or left > right:
            return bool(left < right)
        return not self.strict if left == right else None

    def _is_tie(self, values: Sequence[Real]) -> bool:
        """Ties between irrational parts, such as sqrt(2)*sqrt(8) = 4 or log(8) = 3*log(2)."""
        gap = lowered(self.left - self.right, self.ranges)
        given = {name: value for name, value in zip(self.symbols, values, strict=True) if name in self.used}
        if gap.has(SpecialFunction) or any(
            type(v) is not fmpq or v.height_bits() > 256 for v in given.values()
        ):
            return False
        try:
            gap = substitute(gap, {name: rational(value) for name, value in given.items()})
        except BoundError:
            return False
        return bool(sympy.expand_log(gap, factor=True) == 0)

    def refusal(self, values: Sequence[Real]) -> BoundError:
        """The error for values that break this inequality when it is a condition."""
        sign = "<" if self.strict else "<="
        if self.left.is_number:
            condition = f"{printing.text(self.right)} {sign.replace('<', '>')} {printing.text(self.left)}"
        else:
            condition = f"{printing.text(self.left)} {sign} {printing.text(self.right)}"
        given = [f"{s.name} = {show(v)}" for s, v in zip(self.symbols, values, strict=True) if s in self.used]
        return BoundError(f"The theorem requires {condition}; got {', '.join(given)}.")


def _direct(branch: Inequality) -> Inequality:
    """A root is under a value just if its falling body is under its level there, which needs no search."""
    factor, root = branch.left.as_independent(NamedBinder, as_Add=False)
    if not isinstance(root, NamedBinder) or root.spelling != "least":
        return branch
    (body, x, level, low, high), value = root.args, branch.right / factor
    least, most = span(value, branch.ranges).value
    falls = direction_of(body, {**branch.ranges, x: (float(low), float(high))}, x) == -1
    if falls and sign_of(factor, branch.ranges) == 1 and low <= least and most <= high:
        return replace(branch, left=substitute(body, {x: value}), right=level)
    return branch
