"""What users write: row formulas of variables, statistics, and formulas of those."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NoReturn, TypeAlias

import numpy as np
import sympy
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.formula import printing
from boundcalc.formula.construction import build
from boundcalc.formula.parser import as_expression
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation.arguments import Number, Side, read_side
from boundcalc.foundation.matrices import Floats
from boundcalc.quantities import evaluation
from boundcalc.quantities.claims import Groundwork
from boundcalc.quantities.evaluation import DiscreteLaw, Draws
from boundcalc.theorems import Bound, Form, Statement, Term
from boundcalc.theorems.parameters import RESERVED, new_parameter
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.expressions import Expression, Function, expression_of
from boundcalc.vocabulary.sample_arguments import read_limit
from boundcalc.vocabulary.samples import Sample
from boundcalc.vocabulary.well_formed import (
    require_quantity,
    require_statistic,
)

#: A quantity, a number, or a formula in parameters.
Operand: TypeAlias = "Quantity | Number | sympy.Expr"


class Quantity:
    """An expression in samples. It has a value in each row until a statistic makes it one number.

    >>> from boundcalc import variables
    >>> A, B = variables("A B", bounds=(0, 1))
    >>> gap = abs(A - B).mean() - (A > 0.5).mean()
    >>> gap.evaluate({"A": [0, 1], "B": [1, 1]}).item()
    0.0
    """

    def __init__(self, expression: Expression, origins: Mapping[str, str] | None = None) -> None:
        self.expression = expression
        #: For each variable, a mark of the call that made it: equal facts do not make two samples one.
        self.origins = origins or {}

    @classmethod
    def of(cls, claim: Statement | Term) -> Quantity:
        """The quantity that a bound is about, with its facts and any values that have been fixed."""
        return cls(expression_of(claim if isinstance(claim, Term) else claim.quantity))

    def __repr__(self) -> str:
        return printing.text(nodes.shortened(self.expression.formula))

    def _repr_latex_(self) -> str:
        return f"${printing.latex(nodes.shortened(self.expression.formula))}$"

    def __bool__(self) -> NoReturn:
        raise BoundError(
            f"{self!r} is random, so it is neither true nor false. For max and min use boundcalc.maximum and "
            "minimum; for and, or and not use &, | and ~; and write a < X < b as (a < X) & (X < b)."
        )

    __hash__ = object.__hash__

    def __add__(self, other: Operand) -> Quantity:
        return applied(operator.add, self, other)

    def __sub__(self, other: Operand) -> Quantity:
        return applied(operator.sub, self, other)

    def __rsub__(self, other: Operand) -> Quantity:
        return applied(operator.sub, other, self)

    def __mul__(self, other: Operand) -> Quantity:
        return applied(operator.mul, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Operand) -> Quantity:
        return applied(_divided, self, other)

    def __rtruediv__(self, other: Operand) -> Quantity:
        return applied(_divided, other, self)

    def __pow__(self, other: Operand) -> Quantity:
        return applied(_power, self, other)

    def __rpow__(self, other: Operand) -> Quantity:
        return applied(_power, other, self)

    def __neg__(self) -> Quantity:
        return self * -1

    def __pos__(self) -> Quantity:
        return self

    def __abs__(self) -> Quantity:
        return applied(partial(build, sympy.Abs), self)

    def __gt__(self, other: Operand) -> Quantity:
        return applied(nodes.COMPARISONS[ast.Gt], self, other)

    def __ge__(self, other: Operand) -> Quantity:
        return applied(nodes.COMPARISONS[ast.GtE], self, other)

    def __lt__(self, other: Operand) -> Quantity:
        return applied(nodes.COMPARISONS[ast.Lt], self, other)

    def __le__(self, other: Operand) -> Quantity:
        return applied(nodes.COMPARISONS[ast.LtE], self, other)

    def __eq__(self, other: Operand) -> Quantity:  # type: ignore[override]
        return applied(nodes.COMPARISONS[ast.Eq], self, other)

    def __ne__(self, other: Operand) -> Quantity:  # type: ignore[override]
        return applied(nodes.COMPARISONS[ast.NotEq], self, other)

    def __and__(self, other: Operand) -> Quantity:
        return self * other

    def __or__(self, other: Operand) -> Quantity:
        return self + other - self * other

    def __invert__(self) -> Quantity:
        return 1 - self

    def exp(self) -> Quantity:
        return applied(partial(build, sympy.exp), self)

    def log(self) -> Quantity:
        return applied(partial(build, sympy.log), self)

    def sqrt(self) -> Quantity:
        return self**sympy.S.Half

    def clip(self, low: Operand, high: Operand) -> Quantity:
        return minimum(maximum(self, low), high)

    def __array_ufunc__(
        self, function: np.ufunc, method: str, *inputs: object, **options: object
    ) -> Quantity:
        if method != "__call__" or options or function.__name__ not in _UFUNCS:
            raise BoundError(f"numpy.{function.__name__} cannot take a quantity. Use boundcalc.statistic.")
        return _UFUNCS[function.__name__](*(applied(operator.pos, each) for each in inputs))

    def mean(self, weights: ArrayLike | None = None) -> Quantity:
        """The mean over the rows. Weights, one for each row, are divided by their sum."""
        return self._statistic(nodes.SampleMean if weights is None else nodes.weighted_mean, weights)

    def sum(self, weights: ArrayLike | None = None) -> Quantity:
        return self._statistic(nodes.Total if weights is None else nodes.WeightedSum, weights)

    def var(self) -> Quantity:
        """The unbiased sample variance, which divides by n - 1."""
        return self._statistic(nodes.Variance)

    def std(self) -> Quantity:
        """The root of `var`."""
        return self._statistic(nodes.StandardDeviation)

    def cov(self, other: Quantity) -> Quantity:
        """The unbiased sample covariance."""
        return checked(applied(nodes.covariance, self, other))

    def running_max(self, *, absolute: bool = False) -> Quantity:
        """The largest of the centred sums of the first 1, 2, ... rows; or of their absolute values."""
        return self._statistic(nodes.RunningAbsoluteMaximum if absolute else nodes.RunningMaximum)

    def norm(self) -> Quantity:
        """The Euclidean norm of this mean of vectors."""
        return self._of_mean_vector(nodes.MeanNorm)

    def distance(self) -> Quantity:
        """The Euclidean distance from this mean of vectors to its expectation."""
        return self._of_mean_vector(nodes.MeanDistance)

    def _of_mean_vector(self, kind: type[nodes.Statistic]) -> Quantity:
        if not isinstance(self.expression.formula, nodes.SampleMean):
            raise BoundError(f"{self!r} is not a mean of vectors, such as V.mean().")
        return checked(applied(lambda mean: kind(mean.formula), self))

    def _statistic(self, kind: Callable[..., sympy.Expr], weights: Any = None) -> Quantity:
        if weights is not None and np.ndim(weights) != 1:
            raise BoundError(f"weights must be a list with one number for each row; got {quoted(weights)}.")
        numbers = [read_limit(weight, "each weight") for weight in (() if weights is None else weights)]
        found = applied(lambda formula: kind(formula, *numbers), self)
        is_vector = kind is nodes.SampleMean and any(
            sample.norm is not None for sample in self.expression.samples
        )
        return found if is_vector else checked(found)  # a mean of vectors waits for its norm

    def given(self, **values: Number | sympy.Expr) -> Quantity:
        """The quantity with some parameters fixed, in its formula and in its facts."""
        known = self.expression.parameter_names()
        if strays := values.keys() - set(known):
            name = min(strays)
            raise BoundError(f"{self!r} has no parameter {quoted(name)}.{suggestion(name, known)}")
        fixed = {symbol(name): read_limit(value, name) for name, value in values.items()}
        return Quantity(self.expression.substituted(fixed), self.origins)

    def evaluate(self, draws: Draws, *laws: DiscreteLaw) -> Floats:
        """Its value on draws, given by name. Rows run along the last axis, and repetitions before it.

        A running maximum and a distance are centred, so they need the laws too.
        """
        require_quantity(self.expression)
        return evaluation.on_draws(self.expression, draws, laws)

    def true_value(self, *laws: DiscreteLaw) -> float:
        """What its error is measured from, given a law for each sample.

        >>> from boundcalc import variables
        >>> variables("X", bounds=(0, 1)).var().true_value(DiscreteLaw({"X": [0, 1]}, [0.5, 0.5]))
        0.25
        """
        require_quantity(self.expression)
        return evaluation.true_value(self.expression, laws)

    def conjecture(self, *, side: Side = "two", **formula: Number | sympy.Expr) -> Bound:
        """Your own formula for the error, as delta= or eps=, marked unproved. New names are constants.

        >>> from boundcalc import variables
        >>> variables("X", bounds=(0, 1)).std().conjecture(delta="2*exp(-3*n*eps**2)").proved
        False
        """
        if len(formula) != 1 or not formula.keys() <= {"delta", "eps"}:
            raise BoundError("A conjecture takes one formula, as delta= or eps=.")
        ((subject, written),) = formula.items()
        about, claimed = Groundwork(self.expression), as_expression(written)
        variables = {name for sample in self.expression.samples for name in sample.names}
        if taken := sorted(names_in(claimed) & {subject, "value", *RESERVED, *variables}):
            raise BoundError(f"The formula for {subject} cannot use {taken[0]}.")
        if "n" in names_in(claimed) - about.parameters.keys():
            raise BoundError("No sample of this quantity has the size n, so the formula cannot use it.")
        constants = sorted(names_in(claimed) - about.parameters.keys())
        return Bound(
            id="conjecture",
            title="Conjectured bound",
            source="conjecture",
            quantity=about.quantity,
            hypotheses=about.hypotheses,
            parameters=about.parameters
            | {name: new_parameter(name, "a free constant", True) for name in constants},
            proved=False,
            subject=subject,
            forms={read_side(side): Form(claimed, about.conditions)},
            side=side,
            event=">=" if subject == "delta" else ">",
        )


def _power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    return build(sympy.Pow, base, exponent)


def _divided(above: sympy.Expr, below: sympy.Expr) -> sympy.Expr:
    return above * _power(below, sympy.S.NegativeOne)


def applied(function: Callable[..., sympy.Expr], *operands: Operand) -> Quantity:
    """A function of the operands' formulas, over all their samples."""
    quantities = [each for each in operands if isinstance(each, Quantity)]
    samples: dict[str, Sample] = {}
    origins: dict[str, str] = {}
    functions: dict[str, Function] = {}
    for each in quantities:
        for sample in each.expression.samples:
            for name in sample.names:
                origin = each.origins.get(name, "")
                known = samples.setdefault(name, sample)
                if (known is not sample and known != sample) or origins.setdefault(name, origin) != origin:
                    raise BoundError(f"Two samples have a variable named {name}. Rename one.")
        for new in each.expression.functions:
            if (old := functions.setdefault(new.name, new)) != new or old.code is not new.code:
                raise BoundError(f"Two functions are named {new.name}. Pass name= to statistic.")
    formulas = [_formula(each) for each in operands]
    in_order = {sample.names: sample for _, sample in sorted(samples.items())}
    whole = Expression(function(*formulas), tuple(in_order.values()), tuple(functions.values()))
    return Quantity(whole, origins)


def _formula(operand: Operand) -> sympy.Expr:
    if isinstance(operand, Quantity):
        return operand.expression.formula
    if (found := read_limit(operand, "A number in a quantity")).is_infinite:
        raise BoundError("A number in a quantity must be finite.")
    return found


def checked(quantity: Quantity) -> Quantity:
    for found in nodes.statistics_in(quantity.expression.formula):
        require_statistic(found, quantity.expression)
    return quantity


def maximum(*operands: Operand | Iterable[Operand]) -> Quantity:
    """The largest of several statistics; or of several columns, row by row.

    >>> from boundcalc import variables
    >>> maximum(column.mean() for column in variables("A B", binary=True))
    max(mean(A), mean(B))
    """
    return _extreme(sympy.Max, operands)


def minimum(*operands: Operand | Iterable[Operand]) -> Quantity:
    """The least of several statistics; or of several columns, row by row.

    >>> from boundcalc import variables
    >>> minimum(variables("X", variance=1), 5)
    min(5, X)
    """
    return _extreme(sympy.Min, operands)


def _extreme(kind: type, operands: Any) -> Quantity:
    listed = list(operands[0] if len(operands) == 1 and isinstance(operands[0], Iterable) else operands)
    if not any(isinstance(each, Quantity) for each in listed):
        raise BoundError("maximum and minimum take quantities, one by one or as a list.")
    return applied(partial(build, kind), *listed)


_UFUNCS: dict[str, Callable[..., Quantity]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "absolute": abs,
    "square": lambda x: x**2,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "less": operator.lt,
    "less_equal": operator.le,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "maximum": maximum,
    "minimum": minimum,
    "exp": Quantity.exp,
    "log": Quantity.log,
    "sqrt": Quantity.sqrt,
    "log1p": lambda x: (1 + x).log(),
    "log2": lambda x: x.log() / sympy.log(2),
    "tanh": lambda x: 1 - 2 / (1 + (2 * x).exp()),
}
