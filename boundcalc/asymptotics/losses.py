"""The Hessian and gradient covariance of a loss written in SymPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from numbers import Number
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from boundcalc.asymptotics.kinks import smooth_derivatives
from boundcalc.asymptotics.sandwich import Matrices, matrices_from_examples
from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.formula.parser import as_expression
from boundcalc.foundation import matrices
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress

_ROWS = 2**14


@with_default_settings
@progress("Differentiating")
def matrices_from_loss(loss: Any, at: Mapping[Any, Any], data: Mapping[Any, Any] | None = None) -> Matrices:
    """Differentiate one example's loss, and average over the examples.

    `loss` is a SymPy expression or formula text. `at` gives each parameter its best value, in the order
    that the matrices take. `data` gives every other symbol a column of values, and the result is numeric.
    Without it, the loss holds random variables from `sympy.stats`, and the result is exact and symbolic.

    >>> from sympy.stats import Normal
    >>> theta, sd = sympy.Symbol("theta"), sympy.Symbol("sd", positive=True)
    >>> matrices_from_loss((theta - Normal("z", 0, sd)) ** 2, at={theta: 0})
    Matrices(hessian=Matrix([[2]]), gradient_covariance=Matrix([[4*sd**2]]))
    >>> matrices_from_loss("(theta - z)**2", at={"theta": 1}, data={"z": [0, 2]})
    Matrices(hessian=array([[2.]]), gradient_covariance=array([[4.]]))
    """
    expression = _expression(loss, "loss")
    if undefined := expression.atoms(AppliedUndef):
        raise BoundError(f"loss calls {quoted(min(undefined, key=str))}, which is not defined. Write it out.")
    point, columns = _by_name(at, "at"), {} if data is None else _by_name(data, "data")
    names = {name.name for name in expression.free_symbols if isinstance(name, sympy.Symbol)}
    for name in point:
        if name not in names or name in columns:
            fault = "data gives too" if name in names else "the loss does not use"
            raise BoundError(f"at gives {quoted(name)}, which {fault}.{suggestion(name, names - {name})}")
    if data is not None and (missing := sorted(names - point.keys() - columns.keys())):
        raise BoundError(f"loss uses {quoted(missing[0])}, which neither at nor data gives.")
    # Real stand-ins: the derivative of abs needs that, and no user's name then reaches generated code.
    # Data replace every symbol, so plain names are safe, and lambdify is slow on dummies.
    stand_in = sympy.Dummy if data is None else sympy.Symbol
    used = (*point, *(name for name in columns if name in names))
    real = {name: stand_in(f"v{index}", real=True) for index, name in enumerate(used)}
    expression = expression.xreplace(
        {s: real[s.name] for s in expression.free_symbols if isinstance(s, sympy.Symbol) and s.name in real}
    )
    parameters = [real[name] for name in point]
    gradient, hessian = smooth_derivatives(expression, parameters)
    if data is None:
        best = {real[name]: _expression(value, f"at[{quoted(name)}]") for name, value in point.items()}
        return _expected(gradient.xreplace(best), hessian.xreplace(best), list(point))
    values = [matrices.vector(value, f"at[{quoted(name)}]", 1) for name, value in point.items()]
    table = _table({name: columns[name] for name in real if name not in point})
    return _averaged(gradient, hessian, list(real.values()), [*values, *table])


def _expression(value: Any, name: str) -> sympy.Expr:
    if isinstance(value, sympy.Expr) and not value.is_Matrix:
        return value
    if not isinstance(value, str | Number):
        raise BoundError(
            f"{name} must be one SymPy expression, formula text or a number; got {quoted(value)}."
        )
    return as_expression(value)


def _by_name(values: Any, name: str) -> dict[str, Any]:
    if not hasattr(values, "keys") or not len(values.keys()):
        raise BoundError(
            f"{name} must be a dict from symbols, or their names, to values; got {quoted(values)}."
        )
    return {str(key): values[key] for key in values.keys()}  # noqa: SIM118  (a data frame is no Mapping)


def _table(columns: Mapping[str, Any]) -> list[Floats]:
    if not columns:
        raise BoundError("loss uses none of the columns of data, so it is the same for every example.")
    table: list[Floats] = []
    for name, column in zip(columns, aligned(columns), strict=True):
        table.append(matrices.vector(column, f"data[{quoted(name)}]", len(table[0]) if table else None))
    return table


def _expected(gradient: sympy.Matrix, hessian: sympy.Matrix, names: Sequence[str]) -> Matrices:
    from sympy.stats import E, random_symbols

    if not any(map(random_symbols, gradient)):
        raise BoundError(
            "The gradient of loss has no random variable. Pass data, or write the example with sympy.stats."
        )

    def mean(term: sympy.Expr) -> sympy.Expr:
        try:
            value = E(sympy.expand(term))
        except (NotImplementedError, ValueError) as problem:
            raise BoundError(
                f"SymPy cannot take the expectation: {quoted(problem, 100)} Pass data."
            ) from None
        if value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
            raise BoundError(
                "The Hessian or the gradient covariance of loss is not finite at these parameters."
            )
        return sympy.cancel(value)

    drift = gradient.applyfunc(mean)
    covariance = ((gradient * gradient.T).applyfunc(mean) - drift * drift.T).applyfunc(sympy.cancel)
    for j, name in enumerate(names):
        if _is_nonzero(drift[j], covariance[j, j]):
            raise BoundError(
                f"at must minimise the risk; its slope in {quoted(name)} is {quoted(drift[j])}, not 0."
            )
    return Matrices(hessian.applyfunc(mean), covariance)


def _is_nonzero(drift: sympy.Expr, variance: sympy.Expr) -> bool:
    """Beyond what a rounded minimiser explains. An expression that SymPy cannot settle passes."""
    if drift.is_number and variance.is_number:
        return abs(complex(drift)) ** 2 > 1e-6 * abs(complex(variance))
    return drift.is_zero is False or (not drift.is_number and drift.is_polynomial() is True and drift != 0)


def _averaged(
    gradient: sympy.Matrix, hessian: sympy.Matrix, symbols: list[sympy.Symbol], values: list[Floats]
) -> Matrices:
    dim, upper = len(gradient), np.triu_indices(len(gradient))
    outputs = [*gradient, *(hessian[i, j] for i, j in zip(*upper, strict=True))]
    if any(output.free_symbols - set(symbols) for output in outputs):
        raise BoundError("loss holds random variables. Leave out data, or use plain symbols for its columns.")
    in_floats = sympy.lambdify(symbols, outputs, ["scipy", "numpy"], cse=True, docstring_limit=0)
    in_mpmath = cache(lambda: sympy.lambdify(symbols, outputs, "mpmath", docstring_limit=0))
    columns = np.broadcast_arrays(*values)
    gradients, total = np.empty((len(columns[0]), dim)), np.zeros(len(upper[0]))
    for start in range(0, len(gradients), _ROWS):
        part = [column[start : start + _ROWS] for column in columns]
        try:
            with np.errstate(all="ignore"):
                block = np.array(np.broadcast_arrays(part[0], *in_floats(*part))[1:]).T
        except NameError as problem:
            raise BoundError(
                f"The derivatives of loss use {problem.name}, which SymPy cannot evaluate on arrays. "
                "Compute them yourself, and use matrices_from_examples."
            ) from None
        if block.dtype.kind == "c":
            raise BoundError("loss must be real, and its derivatives are complex at these values.")
        block = block.astype(float)
        for row in np.flatnonzero(~np.isfinite(block).all(axis=1)).tolist():
            block[row] = _without_overflow(in_mpmath(), [column[row] for column in part], start + row)
        gradients[start : start + _ROWS] = block[:, :dim]
        total += (block[:, dim:] / len(gradients)).sum(axis=0)
    mean = np.empty((dim, dim))
    mean[upper] = mean.T[upper] = total
    return matrices_from_examples(gradients, mean)


def _without_overflow(function: Any, values: list[float], row: int) -> list[float]:
    """A logistic loss gives inf/inf in floats at a large margin, though its derivatives are small."""
    from mpmath import mp, mpf

    try:
        with mp.workdps(50):
            results = [float(result) for result in function(*map(mpf, values))]
    except (ArithmeticError, TypeError, ValueError):
        results = [np.nan]
    if not np.isfinite(results).all():
        raise BoundError(f"The derivatives of loss are not finite real numbers at row {row} of data.")
    return results
