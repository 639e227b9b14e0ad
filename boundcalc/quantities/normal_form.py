"""One way to write each quantity, so that equal expressions get equal bounds.

Row formulas are multiplied out. A sum becomes a multiple of a mean, and `std` the root of `var`. Means that
are added become one mean wherever their rows can be paired. Constant factors stand outside statistics.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

import sympy

from boundcalc.formula.rewriting import rebuilt
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.expressions import Expression
from boundcalc.vocabulary.statistics import RowValue, Statistic, column, columns_in, in_row, replaced
from boundcalc.vocabulary.well_formed import samples_under

_MAX_TERMS = 200
#: Beyond these, factoring can take seconds.
_MAX_FACTORED_TERMS, _MAX_FACTORED_SYMBOLS, _MAX_FACTORED_DEGREE = 30, 8, 12


def _term_count(formula: sympy.Expr) -> float:
    """At least the number of terms that multiplying out makes, above and below the line."""
    if formula.is_Add or formula.is_Mul:
        return (sum if formula.is_Add else math.prod)(map(_term_count, formula.args))
    if formula.is_Pow and formula.exp.is_Integer:
        count, power = _term_count(formula.base), abs(int(formula.exp))
        return math.comb(int(count) + power - 1, power) if max(count, power) < _MAX_TERMS else math.inf
    return 1


def _opaque(formula: sympy.Expr, names: dict[sympy.Expr, sympy.Expr]) -> sympy.Expr:
    """The formula as a quotient of polynomials, with a name for each other part."""
    if formula.is_Add or formula.is_Mul or (formula.is_Pow and formula.exp.is_Integer):
        return formula.func(*(_opaque(part, names) for part in formula.args))
    return formula if formula.is_Rational else names.setdefault(formula, sympy.Dummy())


def _named_in_order(formula: sympy.Expr) -> tuple[sympy.Expr, dict[sympy.Expr, sympy.Expr]]:
    """`_opaque` and the way back, with names that do not depend on how the formula was written."""
    parts: dict[sympy.Expr, sympy.Expr] = {}
    _opaque(formula, parts)
    names = {p: sympy.Symbol(f"x{i}") for i, p in enumerate(sorted(parts, key=sympy.default_sort_key))}
    return _opaque(formula, names), {name: part for part, name in names.items()}


def expanded(formula: sympy.Expr) -> sympy.Expr:
    """Multiplied out, if that is short. What divides stays whole."""
    if not 1 < _term_count(formula) <= _MAX_TERMS:
        return formula
    if formula.is_Add:
        return sympy.Add(*map(expanded, formula.args))
    if formula.is_Mul:
        factors = [expanded(part) for part in formula.args]
    elif formula.exp > 0:
        factors = [expanded(formula.base)] * int(formula.exp)
    else:
        return formula
    total = sympy.S.One
    for factor in factors:
        total = sympy.Add(*(a * b for a in sympy.Add.make_args(total) for b in sympy.Add.make_args(factor)))
    return total


@lru_cache(maxsize=1024)
def factored(formula: sympy.Expr) -> sympy.Expr:
    """As a product in lowest terms, if that is quick and divides by all that the formula does."""
    if not 1 < _term_count(formula) <= _MAX_FACTORED_TERMS:
        return formula
    plain, parts = _named_in_order(formula)
    if not _is_quick(plain):
        return formula
    product = sympy.factor(plain)
    return replaced(product, parts) if _poles(plain) <= _poles(product) else formula


def quotient(above: sympy.Expr, below: sympy.Expr) -> sympy.Expr:
    """With common factors cancelled, if that is quick."""
    plain, parts = _named_in_order(above / below)
    return sympy.factor(plain).xreplace(parts) if _is_quick(plain) else above / below


def _is_quick(plain: sympy.Expr) -> bool:
    degree = max((abs(power.exp) for power in plain.atoms(sympy.Pow)), default=1)
    is_short = _term_count(plain) <= _MAX_FACTORED_TERMS and degree <= _MAX_FACTORED_DEGREE
    return bool(is_short) and len(plain.free_symbols) <= _MAX_FACTORED_SYMBOLS


def _poles(plain: sympy.Expr) -> set[sympy.Expr]:
    bases = (sympy.numer(sympy.together(p.base)) for p in plain.atoms(sympy.Pow) if p.exp < 0)
    return {factor for base in bases for factor, _ in sympy.factor_list(base)[1]}


def _divisors(formula: sympy.Expr) -> set[sympy.Expr]:
    return {
        power.base for power in formula.atoms(sympy.Pow) if power.exp.is_negative and power.has(Statistic)
    }


def _length(formula: sympy.Expr) -> int:
    """How often anything that varies appears. The fewer times, the sharper is interval arithmetic."""
    return 1 if isinstance(formula, RowValue | Statistic) else sum(map(_length, formula.args))


def split_off_factor(formula: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """(c, f) with c f the formula, where c is constant and one chosen term of f has the factor 1."""
    pairs = [term.as_independent(RowValue, as_Add=False) for term in sympy.Add.make_args(formula)]
    factor = min(pairs, key=lambda pair: sympy.default_sort_key(pair[1]))[0]
    if any((own / factor).free_symbols for own, _ in pairs):  # a parameter may be 0, so it cannot divide
        factor = factor.as_coeff_Mul()[0]
    return factor, sympy.Add(*(own / factor * rest for own, rest in pairs))


def row_form(formula: sympy.Expr) -> sympy.Expr:
    return expanded(_tidy_inside(formula))


def _tidy_inside(formula: sympy.Expr) -> sympy.Expr:
    if not formula.args or not formula.has(RowValue):
        return formula
    if isinstance(formula, nodes.Indicator):
        gap = row_form(formula.args[0] - formula.args[1])
        if isinstance(formula, nodes.AtLeast):
            return 1 - nodes.Above(expanded(-gap), 0)
        return formula.func(gap, 0)
    if formula.is_Add or formula.is_Mul or (formula.is_Pow and formula.exp.is_Integer and formula.exp > 0):
        return formula.func(*map(_tidy_inside, formula.args))
    parts = [min((found := row_form(part)), factored(found), key=_length) for part in formula.args]
    return rebuilt(formula, [_unsigned(parts[0])] if isinstance(formula, sympy.Abs) else parts)


def _unsigned(formula: sympy.Expr) -> sympy.Expr:
    return -formula if formula.could_extract_minus_sign() else formula


def _varying_part(formula: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    return row_form(formula).as_independent(RowValue, as_Add=True)


def normal_form(expression: Expression) -> sympy.Expr:
    def linear(formula: sympy.Expr, kind: type[Statistic], *weights: sympy.Expr) -> sympy.Expr:
        constant, rest = _varying_part(formula)
        total = constant * (sum(weights) if weights else 1)
        if rest == 0:
            return total
        if kind is nodes.UStatistic:
            return total + _kernel_form(rest)
        factor, unit = split_off_factor(rest)
        return total + factor * kind(unit, *weights)

    def statistic(node: Statistic) -> sympy.Expr:
        match node:
            case nodes.SampleMean() | nodes.UStatistic():
                return linear(node.formula, node.func)
            case nodes.Total():
                return samples_under(node, expression)[0].size * linear(node.formula, nodes.SampleMean)
            case nodes.WeightedSum() if len({*node.args[1:]}) == 1:
                return sum(node.args[1:]) * linear(node.formula, nodes.SampleMean)
            case nodes.WeightedSum():
                return linear(node.formula, node.func, *node.args[1:])
            case nodes.Variance():
                return _variance(node.formula)
            case nodes.StandardDeviation():
                return sympy.sqrt(_variance(node.formula))
            case nodes.RunningMaximum():
                rest = _varying_part(node.formula)[1]
                return rest if rest == 0 else node.func(rest)
        return node

    def gathered(formula: sympy.Expr) -> sympy.Expr:
        """Each sum with its means of rows that pair off, as one mean."""
        if isinstance(formula, Statistic) or not formula.args:
            return formula
        formula = rebuilt(formula, map(gathered, formula.args))
        if not formula.is_Add:
            return formula
        groups, others = defaultdict(list), []
        for term in formula.args:
            factor, node = term.as_independent(Statistic, as_Add=False)
            if isinstance(node, nodes.SampleMean | nodes.WeightedSum):
                sample = samples_under(node, expression)[0]
                groups[node.func, node.args[1:], sample.size, sample.population and sample].append(
                    factor * node.formula
                )
            else:
                others.append(term)
        return sympy.Add(
            *others, *(linear(sympy.Add(*rows), kind, *rest) for (kind, rest, *_), rows in groups.items())
        )

    def shortest(formula: sympy.Expr) -> sympy.Expr:
        """Of a few equal ways to write the formula of statistics, the one that repeats least."""
        if isinstance(formula, Statistic) or not formula.has(Statistic):
            return formula
        if not _is_rational(formula):
            return rebuilt(formula, map(shortest, formula.args))
        formula = _inside_rational(formula, shortest)
        flat = expanded(formula)
        if not _divisors(formula) <= _divisors(flat):  # it would pass for defined where it is not
            flat = formula
        if all(_is_linear(term) for term in sympy.Add.make_args(flat)):
            return gathered(flat)
        return min(map(gathered, (factored(flat), flat, formula)), key=_length)

    def spread(node: Statistic) -> sympy.Expr:
        """Means term by term, so that any way to group them leads to the same place."""
        found = statistic(node)
        return found.xreplace({mean: _by_terms(mean) for mean in found.atoms(nodes.SampleMean)})

    formula = expression.formula
    return shortest(replaced(formula, {node: spread(node) for node in formula.atoms(Statistic)}))


def _by_terms(mean: Statistic) -> sympy.Expr:
    pairs = (term.as_independent(RowValue, as_Add=False) for term in sympy.Add.make_args(mean.formula))
    return sympy.Add(*(factor * nodes.SampleMean(rest) for factor, rest in pairs))


def _is_rational(node: sympy.Expr) -> bool:
    return bool(node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer))


def _inside_rational(formula: sympy.Expr, change: Callable[[sympy.Expr], sympy.Expr]) -> sympy.Expr:
    if _is_rational(formula):
        return formula.func(*(_inside_rational(part, change) for part in formula.args))
    return change(formula)


def _is_linear(term: sympy.Expr) -> bool:
    rest = term.as_independent(Statistic, as_Add=False)[1]
    return rest == 1 or isinstance(rest, Statistic)


def _variance(formula: sympy.Expr) -> sympy.Expr:
    if (rest := _varying_part(formula)[1]) == 0:
        return rest
    factor, unit = split_off_factor(rest)
    return factor**2 * nodes.Variance(unit)


def _kernel_form(kernel: sympy.Expr) -> sympy.Expr:
    """Terms of one row are a mean, and the kernel of a variance is that variance."""
    columns = columns_in(kernel)
    terms = sympy.Add.make_args(kernel)
    if all(len({found.row for found in columns_in(term)}) == 1 for term in terms):
        return _by_terms(nodes.SampleMean(in_row(kernel, 0))) if in_row(kernel, 0) != 0 else sympy.S.Zero
    factor, unit = split_off_factor(kernel)
    if len(columns) == 2 and columns[0].variable == columns[1].variable:
        multiple = unit.coeff(columns[0], 2)
        if multiple.is_Rational and unit == expanded(multiple * (columns[0] - columns[1]) ** 2):
            return 2 * factor * multiple * nodes.Variance(column(columns[0].variable))
    return factor * nodes.UStatistic(unit)
