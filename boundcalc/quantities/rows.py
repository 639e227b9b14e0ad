"""What is known of a row formula, carried up from the facts about its columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula.construction import build
from boundcalc.quantities.claims import Groundwork
from boundcalc.quantities.normal_form import factored
from boundcalc.quantities.ranges import (
    EVERYTHING,
    INFINITY,
    ZERO,
    Box,
    SymbolicRange,
    Undefined,
    connected,
    rounded,
    slope_range,
    total,
)
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.samples import Sample
from boundcalc.vocabulary.statistics import RowValue, Statistic, column, columns_in, order_of, statistics_in
from boundcalc.vocabulary.well_formed import named, samples_under


class Unprovable(BoundError):
    """No route bounds a part of the quantity."""

    def __init__(self, part: sympy.Expr, why: str) -> None:
        super().__init__(f"No bound can be proved for {named(part)}: {why}.")


def undefined(problem: Undefined, facts: str = "bounds=") -> Unprovable:
    inside = problem.part.args[0]
    remedy = f"Declare {facts} for {listed(inside)} to ensure it"
    if inside.has(nodes.Variance):
        remedy = "No fact keeps a variance above 0, so add a constant to it"
    return Unprovable(problem.part, f"nothing shows that {named(inside)} {problem.need}. {remedy}")


def listed(part: sympy.Expr) -> str:
    return ", ".join(dict.fromkeys(found.variable for found in columns_in(part)))


def root(square: sympy.Expr) -> sympy.Expr:
    return square if square.is_infinite else build(sympy.Pow, square, sympy.S.Half)


def times(factor: sympy.Expr, limit: sympy.Expr) -> sympy.Expr:
    """The product of two limits that are never negative, and may be infinite."""
    return ZERO if 0 in (factor, limit) else INFINITY if INFINITY in (factor, limit) else factor * limit


def added_roots(squares: Iterable[sympy.Expr]) -> sympy.Expr:
    """Whatever their dependence, standard deviations add at the worst. So do the roots of proxies."""
    terms = [square for square in squares if square != 0]
    return total(terms) if len(terms) < 2 else rounded(total(map(root, terms)) ** 2)


@dataclass(frozen=True)
class Limits:
    """What is known of one random number. A limit that is not known is infinite."""

    bounds: SymbolicRange = EVERYTHING
    mean: SymbolicRange = EVERYTHING
    variance: sympy.Expr = INFINITY
    proxy: sympy.Expr = INFINITY
    #: Whether it takes only the two ends of its bounds.
    binary: bool = False

    @property
    def width(self) -> sympy.Expr:
        return total([self.bounds[1], -self.bounds[0]])

    def averaged(self, count: int) -> Limits:
        """The mean of so many independent copies."""
        return (
            self if count == 1 else Limits(self.bounds, self.mean, self.variance / count, self.proxy / count)
        )

    def unplaced(self, size: sympy.Expr = sympy.S.One) -> Limits:
        """An unknown multiple of it, of at most this size, moved so that its bounds start at 0."""
        width = times(size, self.width)
        bounds = EVERYTHING if width.is_infinite else (ZERO, width)
        return Limits(bounds, bounds, times(size**2, self.variance), times(size**2, self.proxy))


def summed(terms: Sequence[Limits], *, independent: bool) -> Limits:
    if len(terms) == 1:
        return terms[0]
    add = total if independent else added_roots
    low, high, least, most = map(total, zip(*((*term.bounds, *term.mean) for term in terms), strict=True))
    return Limits((low, high), (least, most), add(t.variance for t in terms), add(t.proxy for t in terms))


class Rows:
    """The facts of one quantity's samples, and what follows from them for formulas and statistics."""

    def __init__(self, groundwork: Groundwork) -> None:
        self.expression = expression = groundwork.expression
        rows = range(1 + max(2, *map(order_of, statistics_in(expression.formula))))
        used = dict.fromkeys(found.variable for found in columns_in(expression.formula))
        facts = {column(name, row): expression.facts_of(name) for name in used for row in rows}
        intervals = {x: known.bounds or EVERYTHING for x, known in facts.items()}
        self.box = Box(intervals, groundwork.ranges, {x for x, known in facts.items() if known.binary})
        self._found: dict[sympy.Expr, Limits] = {}

    def samples(self, part: sympy.Expr) -> list[Sample]:
        return samples_under(part, self.expression)

    def size(self, statistic: sympy.Expr) -> sympy.Expr:
        return self.samples(statistic)[0].size

    def dependent_groups(
        self, parts: Iterable[sympy.Expr], *, by_row: bool = False
    ) -> list[list[sympy.Expr]]:
        """The parts in groups that are independent of each other. The columns of one row never are."""
        keys = {
            part: {(self.expression.sample_of(x.variable).names, by_row and x.row) for x in columns_in(part)}
            for part in parts
        }
        return connected(keys, keys)

    def range(self, formula: sympy.Expr) -> SymbolicRange:
        """Of a row formula, which must be defined in every row."""
        try:
            for part in sorted(formula.atoms(sympy.Pow, sympy.log), key=sympy.count_ops):
                self.box.range(part)  # at a corner, a factor of 0 could hide one that is undefined
            return self.box.range(formula)
        except Undefined as problem:
            raise undefined(problem) from None

    def of(self, formula: sympy.Expr) -> Limits:
        if formula not in self._found:
            bounds = self.range(formula)
            limits = self.sharpened(self._carried(formula), bounds)
            # Ends that have been rounded outward are not the two values.
            ends = [end for x in columns_in(formula) for end in self.box.intervals[x]]
            parts = (part for each in (formula, *ends) for part in sympy.preorder_traversal(each))
            is_exact = limits.binary and all(part.is_Rational or not part.is_number for part in parts)
            self._found[formula] = replace(limits, binary=is_exact)
        return self._found[formula]

    def _carried(self, formula: sympy.Expr) -> Limits:
        if isinstance(formula, RowValue):
            facts = self.expression.facts_of(formula.variable)
            low, high = (
                end if limit is None else limit for limit, end in zip(facts.mean, EVERYTHING, strict=True)
            )
            spread = facts.variance or INFINITY, facts.variance_proxy or INFINITY
            return Limits(EVERYTHING, (low, high), *spread, facts.binary)
        if not formula.has(RowValue):
            value = self.box.range(formula)
            return Limits(value, value, ZERO, ZERO)
        if formula.is_Add:
            constant, rest = formula.as_independent(RowValue, as_Add=True)
            if constant != 0:
                inner = self.of(rest)
                return replace(summed([inner, self.of(constant)], independent=True), binary=inner.binary)
            if len(groups := self.dependent_groups(formula.args, by_row=True)) > 1:
                return summed([self.of(sympy.Add(*group)) for group in groups], independent=True)
            by_terms = summed([self.of(term) for term in formula.args], independent=False)
            if all(term.as_independent(RowValue, as_Add=False)[1].is_Symbol for term in formula.args):
                return by_terms
            return self._met(by_terms, self._mapped(formula))
        factor, rest = formula.as_independent(RowValue, as_Add=False)
        return self._mapped(formula) if factor == 1 else self.scaled(self.of(rest), factor)

    def scaled(self, limits: Limits, factor: sympy.Expr) -> Limits:
        by, square = self.box.range(factor), rounded(factor**2)
        bounds, mean = (self.box.product(by, interval) for interval in (limits.bounds, limits.mean))
        is_binary = limits.binary and by[0] == by[1] and self.box.sign(factor) is not None
        return Limits(bounds, mean, times(square, limits.variance), times(square, limits.proxy), is_binary)

    def _mapped(self, formula: sympy.Expr) -> Limits:
        """An L-Lipschitz map multiplies a variance by L^2 at the most, and a proxy by 2 L^2."""
        slopes = {x: self.box.reach(slope_range(formula, x, self.box)) ** 2 for x in columns_in(formula)}
        variance = added_roots(times(slope, self.of(x).variance) for x, slope in slopes.items())
        proxy = added_roots(times(2 * slope, self.of(x).proxy) for x, slope in slopes.items())
        is_binary = self._is_whole(formula) and self.box.range(formula) in ((0, 1), (-1, 0))
        return Limits(EVERYTHING, self._mean_of_product(formula), variance, proxy, is_binary)

    def _is_whole(self, formula: sympy.Expr) -> bool:
        if isinstance(formula, RowValue):
            return formula in self.box.binary and all(end.is_Integer for end in self.box.range(formula))
        is_closed = isinstance(formula, sympy.Add | sympy.Mul | sympy.Abs | sympy.Min | sympy.Max)
        if is_closed or (formula.is_Pow and formula.exp.is_positive):
            return all(map(self._is_whole, formula.args))
        return bool(formula.is_Integer) or isinstance(formula, nodes.Indicator)

    def _mean_of_product(self, formula: sympy.Expr) -> SymbolicRange:
        """A factor that is never negative, or is independent of the rest, can be replaced by its mean."""
        found = [EVERYTHING]
        for factor in formula.args if formula.is_Mul and len(formula.args) < 8 else ():
            rest = sympy.Mul(*(other for other in formula.args if other != factor))
            if not (rest.is_Mul or len(self.dependent_groups([factor, rest], by_row=True)) == 1):
                found.append(self.box.product(self.of(factor).mean, self.of(rest).mean))
            elif self.box.sign(self.box.range(factor)[0]) in (0, 1):
                found.append(self.box.product(self.of(factor).mean, self.box.range(rest)))
        return self.box.meet(*found)

    def _met(self, first: Limits, second: Limits) -> Limits:
        return Limits(
            self.box.meet(first.bounds, second.bounds),
            self.box.meet(first.mean, second.mean),
            self.box.least(first.variance, second.variance),
            self.box.least(first.proxy, second.proxy),
            second.binary,
        )

    def sharpened(self, limits: Limits, bounds: SymbolicRange | None = None) -> Limits:
        """Each limit, lowered to what the others imply (Hoeffding's lemma; Bhatia and Davis 2000)."""
        box, (low, high) = self.box, bounds or limits.bounds
        # A symbolic limit on the mean is a condition of the claim, so it is known to lie within the bounds.
        mean = tuple(
            own if own.free_symbols else pick(own, end)
            for own, end, pick in zip(limits.mean, (low, high), (box.greatest, box.least), strict=True)
        )
        proxy, variance = limits.proxy, limits.variance
        if not (low.is_infinite or high.is_infinite):
            proxy = box.least(proxy, (high - low) ** 2 / 4)
            if mean != (low, high):
                centre = (
                    mean[0]
                    if mean[0] == mean[1]
                    else box.least(box.greatest((low + high) / 2, mean[0]), mean[1])
                )
                variance = box.least(variance, (centre - low) * (high - centre))
        return Limits((low, high), (mean[0], mean[1]), box.least(variance, proxy), proxy, limits.binary)

    def term_of(self, statistic: Statistic) -> Limits:
        """One of the terms that a mean or a U-statistic averages."""
        limits = self.of(statistic.formula)
        if isinstance(statistic, nodes.UStatistic):
            return replace(
                limits, variance=self.box.least(limits.variance, *self._squares(statistic.formula))
            )
        if not isinstance(statistic, nodes.Variance):
            return limits
        # The kernel is (x - y)^2/2. With a proxy v for x, the fourth moment of x - y is at most 64 v^2.
        return self.sharpened(
            Limits((ZERO, limits.width**2 / 2), (ZERO, limits.variance), 16 * limits.proxy**2)
        )

    def _squares(self, kernel: sympy.Expr) -> Iterator[sympy.Expr]:
        """Limits on its mean square. A factor f(x) - f(y), as a covariance has, has the mean 0."""
        product = factored(kernel)
        for factor in product.args if product.is_Mul else ():
            rows = ({x.row for x in columns_in(term)} for term in sympy.Add.make_args(factor))
            if all(len(each) == 1 for each in rows) and nodes.in_row(factor, 0) == 0:
                yield times(self.box.size(product / factor) ** 2, self.of(factor).variance)

    def values_of(self, statistic: Statistic) -> tuple[SymbolicRange, SymbolicRange]:
        """A range for every value of a statistic and its true value; and one for the true value alone."""
        if isinstance(statistic, nodes.Call):
            return EVERYTHING, EVERYTHING
        if isinstance(statistic, nodes.MeanNorm | nodes.MeanDistance):
            norm = self.samples(statistic)[0].norm
            assert norm is not None
            return ((ZERO, norm * (1 if isinstance(statistic, nodes.MeanNorm) else 2)),) * 2
        if isinstance(statistic, nodes.RunningMaximum):
            reach = times(self.size(statistic), self.of(statistic.formula).width)
            return (-reach, reach), (ZERO, ZERO)
        limits = self.term_of(statistic)
        if isinstance(statistic, nodes.WeightedSum):
            parts = [sum((w for w in statistic.args[1:] if w * sign > 0), ZERO) for sign in (1, -1)]
            whole = summed([self.scaled(limits, part) for part in parts], independent=True)
            return whole.bounds, whole.mean
        return limits.bounds, limits.mean
