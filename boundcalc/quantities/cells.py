"""Interval arithmetic on many small cells at once, which loses little where a variable appears twice."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import reduce

import numpy as np
import sympy

from boundcalc.formula.intervals import around
from boundcalc.formula.spans import span
from boundcalc.foundation.exact import exact
from boundcalc.foundation.matrices import Floats
from boundcalc.vocabulary.statistics import Indicator

Cells = tuple[Floats, Floats]
#: For each variable, the ends of its cells, along an axis of its own.
Grid = Mapping[sympy.Expr, Cells]
#: By the number of variables: the most cells along each, as a power of two.
_SPLITS = {1: 12, 2: 7, 3: 5, 4: 4, 5: 3, 6: 2, 7: 2}
#: NumPy's elementary functions are off by a few units in the last place at the most.
_SLACK = 2.0**-48


def covering(intervals: Mapping[sympy.Expr, tuple[sympy.Rational, sympy.Rational]]) -> Grid | None:
    """Cuts fall on multiples of a power of two. So a smaller box has finer cells, and no wider a range."""
    if len(intervals) not in _SPLITS:
        return None
    grid = {}
    for axis, (x, (first, last)) in enumerate(intervals.items()):
        low, high = around(exact(first))[0], around(exact(last))[1]
        if not math.isfinite(high - low):
            return None
        cuts = np.array([low, high])
        if high - low > 1e-9 * max(abs(low), abs(high), 1e-200):
            step = 2.0 ** (math.ceil(math.log2(high - low)) - _SPLITS[len(intervals)])
            inner = step * np.arange(math.floor(low / step), math.ceil(high / step))
            cuts = np.concatenate([[low], inner[(low < inner) & (inner < high)], [high]])
        shape = (-1,) + (1,) * axis
        grid[x] = cuts[:-1].reshape(shape), cuts[1:].reshape(shape)
    return grid


def enclosure(formula: sympy.Expr, grid: Grid) -> Cells:
    """Limits on the formula in each cell, wherever it is defined."""
    seen = dict(grid)

    def visit(node: sympy.Expr) -> Cells:
        if node not in seen:
            if isinstance(node, Indicator):
                seen[node] = np.zeros(()), np.ones(())
            elif not node.args:
                low, high = span(node, {}).value
                seen[node] = np.asarray(low), np.asarray(high)
            else:
                seen[node] = _operation(node, [visit(part) for part in node.args])
        return seen[node]

    with np.errstate(all="ignore"):
        return visit(formula)


def _outward(*values: Floats) -> Cells:
    """An end that is NaN is not known."""
    low, high = reduce(np.minimum, values), reduce(np.maximum, values)
    low, high = low - (abs(low) * _SLACK + 1e-300), high + (abs(high) * _SLACK + 1e-300)
    return np.fmax(low, -np.inf), np.fmin(high, np.inf)


def _product(a: Cells, b: Cells) -> Cells:
    return _outward(*(x * y for x in a for y in b))


def _absolute(a: Cells) -> Cells:
    return np.maximum(np.maximum(a[0], -a[1]), 0), np.maximum(-a[0], a[1])


def _operation(node: sympy.Expr, parts: list[Cells]) -> Cells:
    first = parts[0]
    if node.is_Add:
        return reduce(lambda a, b: _outward(a[0] + b[0], a[1] + b[1]), parts)
    if node.is_Mul:
        return reduce(_product, parts)
    if isinstance(node, sympy.Min | sympy.Max):
        pick = np.minimum if isinstance(node, sympy.Min) else np.maximum
        return reduce(lambda a, b: (pick(a[0], b[0]), pick(a[1], b[1])), parts)
    if isinstance(node, sympy.Abs):
        return _absolute(first)
    if isinstance(node, sympy.exp):
        return _outward(*map(np.exp, first))
    if node.is_Pow and node.exp.is_Integer and abs(node.exp) < 2**50:
        low, high = _outward(
            *(x ** float(node.exp) for x in (_absolute(first) if node.exp.is_even else first))
        )
        has_pole = (first[0] <= 0) & (first[1] >= 0) & bool(node.exp < 0)
        return np.where(has_pole, -np.inf, low), np.where(has_pole, np.inf, high)
    if isinstance(node, sympy.log) or node.is_Pow:
        positive = [np.maximum(x, 0) for x in first]
        if node.is_Pow and node.exp == sympy.S.Half:
            return _outward(*map(np.sqrt, positive))
        logs = _outward(*map(np.log, positive))
        return _outward(*map(np.exp, _product(logs, parts[1]))) if node.is_Pow else logs
    return np.asarray(-np.inf), np.asarray(np.inf)
