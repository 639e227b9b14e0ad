"""What makes an expression a quantity: one number, from statistics that each run over whole rows."""

from __future__ import annotations

import sympy

from boundcalc.errors import BoundError, quoted
from boundcalc.formula import printing
from boundcalc.formula.symbols import names_in
from boundcalc.vocabulary.expressions import Expression
from boundcalc.vocabulary.samples import Sample
from boundcalc.vocabulary.statistics import (
    Call,
    Indicator,
    MeanDistance,
    MeanNorm,
    RowValue,
    Statistic,
    UStatistic,
    WeightedSum,
    columns_in,
    order_of,
    shortened,
    statistics_in,
)

_ELEMENTARY = (sympy.Add, sympy.Mul, sympy.Pow, sympy.exp, sympy.log, sympy.Abs, sympy.Min, sympy.Max)


def named(part: sympy.Expr) -> str:
    """A subexpression, for a message."""
    return quoted(printing.text(shortened(part)), 120).strip("'")


def samples_under(part: sympy.Expr, expression: Expression) -> list[Sample]:
    variables = {found.variable for found in columns_in(part)}
    return [sample for sample in expression.samples if not variables.isdisjoint(sample.names)]


def loose_columns(formula: sympy.Expr) -> set[RowValue]:
    """Those that stand outside every statistic."""
    if isinstance(formula, Statistic | RowValue):
        return {formula} if isinstance(formula, RowValue) else set()
    return set().union(*map(loose_columns, formula.args))


def require_quantity(expression: Expression) -> None:
    formula = expression.formula
    variables = [name for sample in expression.samples for name in sample.names]
    if twice := [name for name in variables if variables.count(name) > 1]:
        raise BoundError(f"Two samples have a variable named {twice[0]}. Rename one.")
    if both := sorted({*variables} & {*expression.parameter_names()}):
        raise BoundError(f"{both[0]} names both a variable and a parameter. Rename one.")
    if taken := sorted(names_in(formula) & {"eps", "delta", "value"}):
        raise BoundError(f"A quantity cannot use {taken[0]}, which has a meaning of its own.")
    if loose_columns(formula):
        raise BoundError(
            f"{named(formula)} has a value in each row. Take a statistic of it, such as its mean."
        )
    if not formula.has(Statistic):
        raise BoundError(f"The quantity is always {named(formula)}, so it has no error to bound.")
    for node in sympy.preorder_traversal(formula):
        if node.args and not isinstance(node, (*_ELEMENTARY, Indicator, Statistic)):
            raise BoundError(
                f"A quantity cannot hold {named(node)}. It may use arithmetic, powers, exp, log, abs, min, "
                "max and comparisons."
            )
    for statistic in statistics_in(formula):
        require_statistic(statistic, expression)


def require_statistic(statistic: Statistic, expression: Expression) -> None:
    if problem := _problem(statistic, expression):
        raise BoundError(f"{named(statistic)} is not a statistic: {problem}.")


def _problem(statistic: Statistic, expression: Expression) -> str | None:
    samples, columns = samples_under(statistic, expression), columns_in(statistic)
    if any(argument.has(Statistic) for argument in statistic.args):
        return "a row cannot hold another statistic. Expand it, or use var, cov or boundcalc.statistic"
    if not samples:
        return "it holds no variable"
    if isinstance(statistic, Call):
        is_known = any(function.name == statistic.args[0].name for function in expression.functions)
        return None if is_known else "its function is not declared. Use boundcalc.statistic"
    if any(sample.size != samples[0].size for sample in samples):
        return "samples of different sizes have no rows in common. Take a statistic of each"
    if len(samples) > 1 and any(sample.population for sample in samples):
        return "rows from a population cannot be paired with those of another sample"
    if isinstance(statistic, MeanNorm | MeanDistance):
        is_vector = statistic.formula.is_Symbol and samples[0].norm is not None
        return None if is_vector else "it takes a sample of vectors, which is declared with norm="
    if any(sample.norm is not None for sample in samples):
        return "of a sample of vectors, only the norm or the distance of the mean can be taken"
    if any(bool(found.row) != isinstance(statistic, UStatistic) for found in columns):
        return "the columns of a kernel, and only those, are numbered by row, as in X[1] - X[2]"
    size = samples[0].size
    if isinstance(statistic, WeightedSum):
        if not all(weight.is_Rational for weight in statistic.args[1:]):
            return "its weights must be numbers"
        if size != (count := len(statistic.args) - 1):
            return f"it has {count} weights, so declare its sample with n={count}"
    if size.is_number and size < order_of(statistic):
        return f"it needs {order_of(statistic)} rows, and the sample has {size}"
    return None
