"""An expression on draws, and its true value under laws with finitely many rows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError
from boundcalc.foundation.matrices import Floats
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.expressions import Expression
from boundcalc.vocabulary.statistics import Statistic, column, columns_in, order_of, statistics_in
from boundcalc.vocabulary.well_formed import named, samples_under

#: The most rows, tuples of rows or whole samples that an exact sum runs over.
MAX_TERMS = 2_000_000
Draws = Mapping[str, ArrayLike]
OPERATIONS: dict[type, Callable[..., Any]] = {
    sympy.Add: np.add,
    sympy.Mul: np.multiply,
    sympy.Pow: np.power,
    sympy.Min: np.minimum,
    sympy.Max: np.maximum,
    sympy.exp: np.exp,
    sympy.log: np.log,
    sympy.Abs: np.abs,
}


@dataclass(frozen=True)
class DiscreteLaw:
    """The law of one row of a sample: for each variable its value at each atom, and the atoms' masses."""

    values: Mapping[str, ArrayLike]
    masses: ArrayLike


def computed(formula: sympy.Expr, leaves: Mapping[sympy.Expr, Floats]) -> Floats:
    """A formula in floats. It is NaN or infinite where it is not defined."""

    def visit(node: sympy.Expr) -> Any:
        if node in leaves:
            return leaves[node]
        if node.is_Symbol:
            raise BoundError(f"{named(formula)} needs a value for {node}. Fix it with given.")
        if not node.args:
            return float(node)
        parts = [visit(argument) for argument in node.args]
        if isinstance(node, nodes.Indicator):
            gap = np.subtract(*parts)
            gap = np.where(np.equal(*parts), 0, gap)
            holds = gap > 0 if node.sign == ">" else gap >= 0 if node.sign == ">=" else gap == 0
            return np.where(np.isnan(gap), np.nan, holds)
        return reduce(OPERATIONS[node.func], parts) if parts[1:] else OPERATIONS[node.func](*parts)

    with np.errstate(all="ignore"):
        return np.asarray(visit(formula), float)


def on_draws(expression: Expression, draws: Draws, laws: Sequence[DiscreteLaw]) -> Floats:
    """Rows run along the last axis, or for vectors the last but one. The axes before are repetitions."""
    arrays = {}
    for name in dict.fromkeys(found.variable for found in columns_in(expression.formula)):
        is_vector = expression.sample_of(name).norm is not None
        if name not in draws or np.ndim(draws[name]) < 1 + is_vector:
            raise BoundError(f"Pass an array of draws for {name}, with a value for each row.")
        arrays[name] = np.asarray(draws[name], float)
    with np.errstate(all="ignore"):
        found = {s: _drawn(s, expression, arrays, laws) for s in statistics_in(expression.formula)}
    return computed(expression.formula, found)


def _drawn(
    statistic: Statistic, expression: Expression, arrays: Mapping[str, Floats], laws: Sequence[DiscreteLaw]
) -> Floats:
    leaves = {column(found.variable): arrays[found.variable] for found in columns_in(statistic)}
    if isinstance(statistic, nodes.Call):
        return _called(statistic, expression, [computed(formula, leaves) for formula in statistic.args[1:]])
    if isinstance(statistic, nodes.MeanNorm | nodes.MeanDistance):
        centre = _mean_vector(statistic, laws) if isinstance(statistic, nodes.MeanDistance) else 0
        return np.linalg.norm(leaves[statistic.formula].mean(-2) - centre, axis=-1)
    sizes = {array.shape[-1] for array in leaves.values()}
    if isinstance(statistic, nodes.WeightedSum):
        sizes.add(len(statistic.args) - 1)
    if len(sizes) > 1 or min(sizes) < order_of(statistic):
        raise BoundError(f"{named(statistic)} cannot be taken of draws with {sorted(sizes)} rows.")
    if isinstance(statistic, nodes.UStatistic):
        return _u_statistic(statistic, arrays, sizes.pop())
    rows = computed(statistic.formula, leaves)
    match statistic:
        case nodes.SampleMean():
            return rows.mean(-1)
        case nodes.Total():
            return rows.sum(-1)
        case nodes.WeightedSum():
            return rows @ np.array([float(weight) for weight in statistic.args[1:]])
        case nodes.Variance():
            return rows.var(-1, ddof=1)
        case nodes.StandardDeviation():
            return rows.std(-1, ddof=1)
    sums = (rows - _expectation(statistic.formula, laws)).cumsum(-1)
    return (abs(sums) if isinstance(statistic, nodes.RunningAbsoluteMaximum) else sums).max(-1)


def _u_statistic(statistic: Statistic, arrays: Mapping[str, Floats], size: int) -> Floats:
    order, columns = order_of(statistic), columns_in(statistic)
    if halves := nodes.covaried(statistic.formula):  # which takes one pass, at any size
        leaves = {found: arrays[found.variable] for found in columns}
        a, b = (computed(half, leaves) for half in halves)
        return 2 * ((a - a.mean(-1, keepdims=True)) * (b - b.mean(-1, keepdims=True))).sum(-1) / (size - 1)
    _require_few(math.perm(size, order), f"{named(statistic)} on {size} rows")
    total: Any = 0
    for first in itertools.permutations(range(size), order - 1):
        places: list[Any] = [*([index] for index in first), np.delete(np.arange(size), first)]
        leaves = {found: arrays[found.variable][..., places[found.row - 1]] for found in columns}
        total = total + computed(statistic.formula, leaves).mean(-1)
    return total / math.perm(size, order - 1)


def _called(call: nodes.Call, expression: Expression, columns: Sequence[Floats]) -> Floats:
    function = expression.function(call)
    if function.code is None:
        raise BoundError(f"A file does not keep the code of {function.name}. Pass it to statistic again.")
    depths = [1 + any(s.norm is not None for s in samples_under(f, expression)) for f in call.args[1:]]
    shape = np.broadcast_shapes(*(a.shape[:-depth] for a, depth in zip(columns, depths, strict=True)))
    columns = [np.broadcast_to(a, shape + a.shape[-depth:]) for a, depth in zip(columns, depths, strict=True)]
    results = np.empty(shape)
    for index in np.ndindex(shape):
        result = function.code(*(array[index].copy() for array in columns))
        try:
            results[index] = float(result)
        except (TypeError, ValueError):
            raise BoundError(
                f"{function.name} must return one number; got a {type(result).__name__}."
            ) from None
    return results


def true_value(expression: Expression, laws: Sequence[DiscreteLaw]) -> float:
    found = {s: np.asarray(_truth(s, expression, laws)) for s in statistics_in(expression.formula)}
    return float(computed(expression.formula, found))


def _truth(statistic: Statistic, expression: Expression, laws: Sequence[DiscreteLaw]) -> float:
    match statistic:
        case nodes.Call():
            return _expected_call(statistic, expression, laws)
        case nodes.RunningMaximum() | nodes.MeanDistance():
            return 0.0
        case nodes.MeanNorm():
            return float(np.linalg.norm(_mean_vector(statistic, laws)))
        case nodes.Variance() | nodes.StandardDeviation():
            values, masses = _atoms(statistic.formula, laws)
            variance = float(masses @ (values - masses @ values) ** 2)
            return variance if isinstance(statistic, nodes.Variance) else math.sqrt(variance)
    factor = sum(statistic.args[1:]) if isinstance(statistic, nodes.WeightedSum) else 1
    if isinstance(statistic, nodes.Total):
        factor = _size(statistic, expression)
    return float(factor) * _expectation(statistic.formula, laws)


def _size(part: sympy.Expr, expression: Expression) -> int:
    size = samples_under(part, expression)[0].size
    if not size.is_Integer:
        raise BoundError(f"The true value of {named(part)} depends on {size}. Fix it with given.")
    return int(size)


def _law_of(variable: str, laws: Sequence[DiscreteLaw]) -> int:
    for index, law in enumerate(laws):
        if variable in law.values:
            masses = np.asarray(law.masses, float)
            fits = masses.ndim == 1 and np.shape(law.values[variable])[:1] == masses.shape
            if not (fits and (masses >= 0).all() and abs(masses.sum() - 1) < 1e-9):
                raise BoundError(f"The law of {variable} needs one mass for each value, and they sum to 1.")
            return index
    raise BoundError(f"This needs the law of {variable}.")


def _mean_vector(statistic: Statistic, laws: Sequence[DiscreteLaw]) -> Floats:
    law = laws[_law_of(statistic.formula.name, laws)]
    return np.asarray(law.masses, float) @ np.asarray(law.values[statistic.formula.name], float)


def _product(laws: Sequence[DiscreteLaw], what: str) -> tuple[Any, Floats]:
    """For independent rows: each one's atom in every joint outcome that can occur, and their masses."""
    masses = [np.asarray(law.masses, float) for law in laws]
    _require_few(math.prod(map(np.count_nonzero, masses)), what)
    atoms = np.array(list(itertools.product(*map(np.flatnonzero, masses)))).T
    return atoms, np.prod([mass[atom] for mass, atom in zip(masses, atoms, strict=True)], axis=0)


def _atoms(formula: sympy.Expr, laws: Sequence[DiscreteLaw]) -> tuple[Floats, Floats]:
    """The law of a row formula or a kernel."""
    sources = {found: (_law_of(found.variable, laws), found.row) for found in columns_in(formula)}
    rows = list(dict.fromkeys(sources.values()))
    atoms, masses = _product([laws[index] for index, _ in rows], f"The law of {named(formula)}")
    leaves = {
        found: np.asarray(laws[source[0]].values[found.variable], float)[atoms[rows.index(source)]]
        for found, source in sources.items()
    }
    return computed(formula, leaves), masses


def _expectation(formula: sympy.Expr, laws: Sequence[DiscreteLaw]) -> float:
    if formula.is_Add:  # term by term, the rows of many samples need no joint law
        return sum(_expectation(term, laws) for term in formula.args)
    if not columns_in(formula):
        return float(computed(formula, {}))
    values, masses = _atoms(formula, laws)
    with np.errstate(all="ignore"):
        return float(masses @ values)


def _expected_call(call: nodes.Call, expression: Expression, laws: Sequence[DiscreteLaw]) -> float:
    """By running the function on every sample that can be drawn."""
    sources = {found.variable: _law_of(found.variable, laws) for found in columns_in(call)}
    sizes = {index: _size(column(name), expression) for name, index in sources.items()}
    what = f"The expectation of {named(call)}"
    if any(sample.population for sample in samples_under(call, expression)):
        raise BoundError(f"{what} is not computed for draws from a population.")
    _require_few(sum(sizes.values()), what)
    owners = np.repeat(list(sizes), list(sizes.values()))
    atoms, masses = _product([laws[index] for index in owners], what)
    draws = {
        name: np.asarray(laws[index].values[name], float)[atoms[owners == index].T]
        for name, index in sources.items()
    }
    return float(masses @ _drawn(call, expression, draws, laws))


def _require_few(count: int, what: str) -> None:
    if count > MAX_TERMS:
        raise BoundError(f"{what} is a sum of more than {MAX_TERMS:,} terms. Use fewer rows, or simulate.")
