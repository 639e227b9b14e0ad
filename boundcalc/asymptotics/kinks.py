"""The Hessian of a loss that is written in pieces.

Where the value or the slope jumps, the risk has curvature that no example's second derivative shows. Such a
loss, like the hinge or the 0-1 loss, is refused. One whose pieces join smoothly, like Huber's, is accepted.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import sympy
from sympy.core.relational import Relational

from boundcalc.errors import BoundError


def smooth_derivatives(
    loss: sympy.Expr, parameters: Sequence[sympy.Symbol]
) -> tuple[sympy.Matrix, sympy.Matrix]:
    """The gradient and Hessian of a loss whose value and slope can be shown to be continuous."""
    gradient = sympy.Matrix([loss.diff(parameter) for parameter in parameters])
    hessian, size = sympy.zeros(len(parameters)), sympy.Dummy()
    for i, j in combinations_with_replacement(range(len(parameters)), 2):
        hessian[i, j] = hessian[j, i] = gradient[i].diff(parameters[j], simplify=False)
    if unknown := sorted(type(d.expr).__name__ for d in hessian.atoms(sympy.Derivative)):
        raise BoundError(
            f"loss must have two derivatives in the parameters, and SymPy cannot take those of {unknown[0]}. "
            "Write it with smooth SymPy functions, or use matrices_from_examples."
        )
    spikes = hessian.atoms(sympy.DiracDelta)
    jumps = [(spike.args[0], hessian.xreplace({spike: size}).diff(size)) for spike in spikes]
    pieces = sympy.Matrix([loss, *gradient])
    for test in pieces.atoms(Relational):
        if test.has(*parameters):
            jump = pieces.xreplace({test: sympy.true}) - pieces.xreplace({test: sympy.false})
            jumps.append((test.lhs - test.rhs, jump))
    if not all(_vanishes(jump, edge, parameters) for edge, jump in jumps):
        raise BoundError(
            "loss must have two derivatives in the parameters, and its value and slope could not be shown "
            "to be continuous. Smooth its kinks, or pass the risk's own Hessian to erm."
        )
    return gradient, hessian.xreplace(dict.fromkeys(spikes, 0))


def _vanishes(jump: sympy.Matrix, edge: sympy.Expr, parameters: Sequence[sympy.Symbol]) -> bool:
    """Whether the jump is zero wherever `edge` is."""
    return all(
        root is not None and jump.xreplace(root).expand().evalf(chop=True).is_zero_matrix
        for root in _roots(edge, parameters)
    )


def _roots(
    edge: sympy.Expr, parameters: Sequence[sympy.Symbol]
) -> Iterator[dict[sympy.Symbol, sympy.Expr] | None]:
    """A substitution for each branch of edge = 0, or None for one that is linear in no symbol."""
    if absolutes := sorted(edge.atoms(sympy.Abs), key=sympy.default_sort_key):
        for sign in (1, -1):
            yield from _roots(edge.xreplace({absolutes[0]: sign * absolutes[0].args[0]}), parameters)
        return
    for name in (*parameters, *sorted(edge.free_symbols, key=sympy.default_sort_key)):
        slope = edge.diff(name)
        if slope != 0 and not slope.has(name):
            yield {name: -edge.xreplace({name: 0}) / slope}
            return
    yield None
