"""Ranges of formulas over a box. Ends are exact, symbolic or infinite; any other is rounded outward."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, reduce

import sympy
from flint import arb, fmpq

from boundcalc.errors import BoundError
from boundcalc.formula.construction import build, substitute
from boundcalc.formula.evaluation import value_at
from boundcalc.formula.nodes import Ranges, rational
from boundcalc.formula.rewriting import extreme
from boundcalc.formula.spans import sign_of
from boundcalc.foundation.exact import float_above
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.wording import rounded_up
from boundcalc.quantities import cells
from boundcalc.quantities.normal_form import expanded, factored
from boundcalc.vocabulary.statistics import Indicator

SymbolicRange = tuple[sympy.Expr, sympy.Expr]
ZERO, ONE, INFINITY = sympy.S.Zero, sympy.S.One, sympy.oo
EVERYTHING: SymbolicRange = (-INFINITY, INFINITY)
#: The most variables whose two ends are tried in every combination.
_MAX_CORNERS = 6


class Undefined(BoundError):
    """A formula may leave the domain of one of its functions."""

    def __init__(self, part: sympy.Expr, need: str) -> None:
        super().__init__(need)
        self.part, self.need = part, need


def rounded(value: sympy.Expr | float, direction: int = 1, digits: int = 6) -> sympy.Expr:
    """A short rational on this side of a constant that is not one already. Anything else stays."""
    if not isinstance(value, float):
        if value.is_Rational or value.is_infinite or value.free_symbols:
            return value
        found = value_at(direction * value, {})
        if type(found) is fmpq:
            return direction * rational(found)
        with working_precision():
            value = direction * float_above(arb(found))
    if not math.isfinite(value):
        return direction * INFINITY
    return direction * rational(float(rounded_up(direction * value, digits)))


def total(ends: Iterable[sympy.Expr]) -> sympy.Expr:
    """The sum of ends that are infinite on one side at the most."""
    listed = list(ends)
    return next((end for end in listed if end.is_infinite), None) or sympy.Add(*listed)


def connected(terms: Iterable[sympy.Expr], keys: Mapping[sympy.Expr, Set[object]]) -> list[list[sympy.Expr]]:
    """The terms in groups, so that no two groups share a key."""
    groups: list[tuple[set[object], list[sympy.Expr]]] = []
    for term in terms:
        joined = [group for group in groups if not group[0].isdisjoint(keys[term])]
        groups = [group for group in groups if group[0].isdisjoint(keys[term])]
        members = [*(member for _, others in joined for member in others), term]
        groups.append((set(keys[term]).union(*(found for found, _ in joined)), members))
    return [members for _, members in groups]


@dataclass(frozen=True)
class Box:
    """Where each variable lies. Any other symbol is a parameter, which stays in the ends."""

    intervals: Mapping[sympy.Expr, SymbolicRange]
    #: What is known of the parameters.
    ranges: Ranges
    #: The variables that take only their two ends.
    binary: Set[sympy.Expr] = frozenset()
    _found: dict[sympy.Expr, SymbolicRange] = field(default_factory=dict, init=False, compare=False)

    def sign(self, end: sympy.Expr) -> int | None:
        """1 if it is never negative, -1 if never positive, 0 if both."""
        return int(sympy.sign(end)) if end.is_Number else sign_of(end, self.ranges)

    def is_positive(self, end: sympy.Expr) -> bool:
        """Symbolic ends that may reach 0 pass: a formula that divides by one is then undefined."""
        return self.sign(end) == 1

    def greatest(self, *ends: sympy.Expr) -> sympy.Expr:
        if all(end.is_Number for end in ends):
            return max(ends)
        if INFINITY in ends:
            return INFINITY
        kept: list[sympy.Expr] = []
        flat = (part for end in ends for part in (end.args if isinstance(end, sympy.Max) else [end]))
        for end in dict.fromkeys(end for end in flat if end is not -INFINITY):
            if not any(self._is_at_least(other, end) for other in kept):
                kept = [*(other for other in kept if not self._is_at_least(end, other)), end]
        return extreme(sympy.Max, *kept)

    def _is_at_least(self, first: sympy.Expr, second: sympy.Expr) -> bool:
        return any(self.sign(write(first - second)) in (0, 1) for write in (sympy.S, expanded))

    def least(self, *ends: sympy.Expr) -> sympy.Expr:
        found = self.greatest(
            *(-part for end in ends for part in (end.args if isinstance(end, sympy.Min) else [end]))
        )
        return extreme(sympy.Min, *(-end for end in found.args)) if isinstance(found, sympy.Max) else -found

    def size(self, formula: sympy.Expr) -> sympy.Expr:
        """A limit on its absolute value."""
        if self.intervals.keys().isdisjoint(formula.free_symbols):
            sign = self.sign(formula)
            return build(sympy.Abs, formula) if sign is None else rounded(sign * formula)
        return self.reach(self.range(formula))

    def reach(self, interval: SymbolicRange) -> sympy.Expr:
        return self.greatest(-interval[0], interval[1])

    def meet(self, *intervals: SymbolicRange) -> SymbolicRange:
        lows, highs = zip(*intervals, strict=True)
        return self.greatest(*lows), self.least(*highs)

    def range(self, formula: sympy.Expr) -> SymbolicRange:
        if formula not in self._found:
            low, high = self._sharpened(formula)
            self._found[formula] = rounded(low, -1), rounded(high)
        return self._found[formula]

    def _variables(self, formula: sympy.Expr) -> set[sympy.Expr]:
        return formula.free_symbols & self.intervals.keys()

    def _sharpened(self, formula: sympy.Expr) -> SymbolicRange:
        """Interval arithmetic is exact where no variable appears twice. Elsewhere other means are tried."""
        if formula in self.intervals:
            return self.intervals[formula]
        if not (variables := self._variables(formula)) and not formula.has(Indicator):
            return formula, formula
        keys = {part: self._variables(part) for part in formula.args}
        groups = connected(formula.args, keys)
        if len(groups) == len(formula.args):
            return self._operation(formula)
        if len(groups) > 1 and (formula.is_Add or formula.is_Mul):
            return self._combined(formula, [self.range(formula.func(*group)) for group in groups])
        ends = [x for x in sorted(variables, key=str) if self._peaks_at_an_end(formula, x)]
        if 0 < len(ends) <= _MAX_CORNERS:
            x = ends[0]
            with suppress(BoundError):  # the plain way names the part that is undefined
                return self._hull(self.range(substitute(formula, {x: end})) for end in self.intervals[x])
        found = [self._operation(formula), self._on_cells(formula)]
        if formula.is_Add:
            constant, rest = formula.as_independent(*variables, as_Add=True)
            for shift, part in dict.fromkeys(((ZERO, formula), (constant, rest))):
                factor, product = factored(part).as_independent(*variables, as_Add=False)
                if product.is_Mul or product.is_Pow:
                    with suppress(Undefined):
                        low, high = self.product((factor, factor), self._operation(product))
                        found.append((total([low, shift]), total([high, shift])))
        return self.meet(*found)

    def _peaks_at_an_end(self, formula: sympy.Expr, x: sympy.Expr) -> bool:
        is_finite = not any(end.is_infinite for end in self.intervals[x])
        return x in self.binary or (is_finite and _degree(formula, x) == 1)

    def _hull(self, intervals: Iterable[SymbolicRange]) -> SymbolicRange:
        lows, highs = zip(*intervals, strict=True)
        return self.least(*lows), self.greatest(*highs)

    def _on_cells(self, formula: sympy.Expr) -> SymbolicRange:
        if not (grid := self.grid(formula.free_symbols)):
            return EVERYTHING
        low, high = cells.enclosure(formula, grid)
        return rounded(float(low.min()), -1, 4), rounded(float(high.max()), 1, 4)

    def grid(self, symbols: Iterable[sympy.Expr]) -> cells.Grid | None:
        """Cells that cover these variables, if they are few and their ends are numbers."""
        chosen = {x: self.intervals.get(x, EVERYTHING) for x in sorted(symbols, key=str)}
        is_plain = all(end.is_Rational for interval in chosen.values() for end in interval)
        return cells.covering(chosen) if is_plain else None

    def within(self, intervals: Mapping[sympy.Expr, SymbolicRange]) -> Box:
        return replace(self, intervals={**self.intervals, **intervals})

    def _operation(self, formula: sympy.Expr) -> SymbolicRange:
        if isinstance(formula, Indicator):
            low, high = self.range(formula.args[0] - formula.args[1])
            if low.is_Number and high.is_Number and (low == high or low > 0 or high < 0):
                holds = low > 0 if formula.sign == ">" else low >= 0 if formula.sign == ">=" else low == 0
                return (ONE, ONE) if holds else (ZERO, ZERO)
            return ZERO, ONE
        return self._combined(formula, [self.range(part) for part in formula.args])

    def _combined(self, formula: sympy.Expr, parts: list[SymbolicRange]) -> SymbolicRange:
        lows, highs = zip(*parts, strict=True)
        if formula.is_Add:
            return total(lows), total(highs)
        if formula.is_Mul:
            return reduce(self.product, parts)
        if isinstance(formula, sympy.Max | sympy.Min):
            pick = self.greatest if isinstance(formula, sympy.Max) else self.least
            return pick(*lows), pick(*highs)
        if isinstance(formula, sympy.Abs):
            return self._absolute(parts[0])
        if isinstance(formula, sympy.exp):
            return _exp(parts[0])
        if isinstance(formula, sympy.log):
            return self._log(formula, parts[0])
        if formula.is_Pow and formula.exp.is_Rational:
            return self._power(formula, parts[0])
        if formula.is_Pow:
            return _exp(self.product(self._log(formula, parts[0]), parts[1]))
        return EVERYTHING

    def product(self, a: SymbolicRange, b: SymbolicRange) -> SymbolicRange:
        for first, second in ((a, b), (b, a)):
            if self.sign(first[0]) in (0, 1):
                low, high = (self._scaled(first, end, pick) for end, pick in zip(second, (0, 1), strict=True))
                return low, high
        if self.sign(a[1]) in (0, -1) or self.sign(b[1]) in (0, -1):
            negative, other = (a, b) if self.sign(a[1]) in (0, -1) else (b, a)
            low, high = self.product((-negative[1], -negative[0]), other)
            return -high, -low
        if any(end.is_infinite for end in (*a, *b)):
            return EVERYTHING
        corners = [x * y for x in a for y in b]
        return self.least(*corners), self.greatest(*corners)

    def _scaled(self, factor: SymbolicRange, end: sympy.Expr, side: int) -> sympy.Expr:
        """The least (side 0) or greatest (side 1) multiple of an end by a factor that is never negative."""
        sign = self.sign(end)
        if sign is None and factor[1].is_infinite:
            return EVERYTHING[side]
        if sign is None:
            return (self.greatest if side else self.least)(factor[0] * end, factor[1] * end)
        by = factor[side if sign > 0 else 1 - side]
        return (
            ZERO
            if by == 0 or sign == 0
            else sign * INFINITY
            if by.is_infinite or end.is_infinite
            else by * end
        )

    def _absolute(self, a: SymbolicRange) -> SymbolicRange:
        return self.greatest(a[0], -a[1], ZERO), self.reach(a)

    def _log(self, formula: sympy.Expr, a: SymbolicRange) -> SymbolicRange:
        if not self.is_positive(a[0]):
            raise Undefined(formula, "stays above 0")
        return build(sympy.log, a[0]), a[1] if a[1].is_infinite else build(sympy.log, a[1])

    def _power(self, formula: sympy.Expr, a: SymbolicRange) -> SymbolicRange:
        exponent = formula.exp
        if not exponent.is_Integer and self.sign(a[0]) not in (0, 1):
            raise Undefined(formula, "is never negative" if exponent > 0 else "stays above 0")
        if exponent < 0 and not (self.is_positive(a[0]) or self.is_positive(-a[1])):
            raise Undefined(formula, "stays away from 0")
        a = self._absolute(a) if exponent.is_even else a
        low, high = (end**exponent if end.is_infinite else build(sympy.Pow, end, exponent) for end in a)
        return (low, high) if exponent > 0 else (high, low)


def _exp(a: SymbolicRange) -> SymbolicRange:
    low, high = (sympy.exp(end) if end.is_infinite else build(sympy.exp, end) for end in a)
    return low, high


@lru_cache(maxsize=4096)
def _degree(formula: sympy.Expr, x: sympy.Expr) -> float:
    """At least its degree in x; infinite unless it is a polynomial."""
    if formula == x or x not in formula.free_symbols:
        return float(formula == x)
    if formula.is_Add or formula.is_Mul:
        return (max if formula.is_Add else sum)([_degree(part, x) for part in formula.args])
    return math.inf


def derivative(formula: sympy.Expr, x: sympy.Expr, kinks: dict[sympy.Expr, SymbolicRange]) -> sympy.Expr:
    """The slope in x. At a kink it has a factor of its own, whose range is put in `kinks`."""

    def factor(low: int, high: sympy.Expr = ONE) -> sympy.Expr:
        kinks[made := sympy.Dummy(real=True)] = (sympy.Integer(low), high)
        return made

    if formula == x or x not in formula.free_symbols:
        return sympy.Integer(formula == x)
    if isinstance(formula, Indicator):
        kinks[jump := sympy.Dummy(real=True)] = EVERYTHING
        return jump
    moving = [(index, derivative(part, x, kinks)) for index, part in enumerate(formula.args) if part.has(x)]
    if formula.is_Add:
        return sympy.Add(*(slope for _, slope in moving))
    if formula.is_Mul:
        return sympy.Add(
            *(sympy.Mul(*formula.args[:i], slope, *formula.args[i + 1 :]) for i, slope in moving)
        )
    if isinstance(formula, sympy.Abs | sympy.Max | sympy.Min):
        return sympy.Add(*(factor(-isinstance(formula, sympy.Abs)) * slope for _, slope in moving))
    if formula.is_Pow:
        base, exponent = formula.args
        rates = exponent * base ** (exponent - 1), formula * sympy.log(base)
        return sympy.Add(*(rates[index] * slope for index, slope in moving))
    return moving[0][1] * (formula if isinstance(formula, sympy.exp) else 1 / formula.args[0])


def slope_range(formula: sympy.Expr, x: sympy.Expr, box: Box) -> SymbolicRange:
    """Every slope of the formula in x along a straight line in the box. It is unbounded if none is known."""
    kinks: dict[sympy.Expr, SymbolicRange] = {}
    slope = derivative(formula, x, kinks)
    try:
        return (replace(box, binary=frozenset()).within(kinks) if kinks or box.binary else box).range(slope)
    except Undefined:
        return EVERYTHING
