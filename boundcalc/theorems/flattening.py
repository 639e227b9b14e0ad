"""A statement with its fixed values written in, and the range that its conditions leave to a parameter."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula import printing
from boundcalc.formula.construction import substitute
from boundcalc.formula.nodes import Ranges, rational
from boundcalc.formula.rewriting import extreme
from boundcalc.formula.spans import sign_of
from boundcalc.formula.stable import written_out
from boundcalc.formula.symbols import BoundVariable, bound_variable, names_in, symbol
from boundcalc.inversion.peeling import isolate
from boundcalc.theorems.parameters import SUBJECTS, Parameter
from boundcalc.theorems.solvable import R


def flattened(relation: R) -> R:
    """The same claim, in its free parameters alone. Only a fixed eps, delta or value stays fixed."""
    if not relation.fixed:
        return relation
    kept = {name: value for name, value in relation.fixed.items() if name in SUBJECTS}
    if twice := sorted(kept.keys() & relation.parameters.keys()):
        raise BoundError(f"{twice[0]} has been redefined in terms of itself. Do that as the last step.")
    values = {symbol(name): value for name, value in relation.fixed.items() if name not in kept}
    forms = {}
    for side, form in relation.forms.items():
        conditions = [substitute(condition, values) for condition in form.conditions]
        if sympy.false not in conditions:
            forms[side] = form.substituted(values).requiring(*relation.limits)
        elif side == relation.side:
            raise relation.unmet(form.conditions[conditions.index(sympy.false)])
    # A declared effect speaks of one way into the formula, and these have gained another.
    entering = names_in(*values.values())
    parameters = {k: replace(p, effect=None) if k in entering else p for k, p in relation.parameters.items()}
    declared = {name: relation.declared[name] for name in kept} | parameters if kept else {}
    return replace(relation, forms=forms, parameters=parameters, declared=declared, fixed=kept, limits=())


def fresh_variable(name: str, *expressions: sympy.Basic) -> BoundVariable:
    """A bound variable that nothing in the expressions can capture, or be mistaken for."""
    taken = {s.name for expression in expressions for s in expression.atoms(sympy.Symbol)}
    names = (name, *(f"{name}{count}" for count in range(2, len(taken) + 3)))
    return bound_variable(next(candidate for candidate in names if candidate not in taken))


class Extent(NamedTuple):
    """Any value strictly between the ends is allowed, where the other conditions hold."""

    low: sympy.Expr
    high: sympy.Expr
    conditions: tuple[sympy.Basic, ...]


def extent_of(parameter: Parameter, conditions: Iterable[sympy.Basic], ranges: Ranges) -> Extent:
    """The interval that its domain and the conditions leave to a parameter."""
    x, domain = parameter.symbol, parameter.domain
    ends: Mapping[int, list[sympy.Expr]] = {
        1: [] if domain.low is None else [rational(domain.low)],
        -1: [] if domain.high is None else [rational(domain.high)],
    }
    rest = []
    for condition in conditions:
        if x not in condition.free_symbols:
            rest.append(condition)
            continue
        found = isolate(condition.lts, condition.gts, x, ranges)
        if found.core != x:
            raise BoundError(f"The condition {printing.text(condition)} could not be solved for {x}.")
        ends[found.sense].append(written_out(found.level))
        rest += [written_out(guard) > 0 for guard in found.guards if sign_of(guard, ranges) != 1]
    low = extreme(sympy.Max, *ends[1]) if ends[1] else -sympy.oo
    high = extreme(sympy.Min, *ends[-1]) if ends[-1] else sympy.oo
    if ends[1] and ends[-1] and not (low == 0 and sign_of(high, ranges) == 1):
        rest.append(low < high)
    if sympy.false in rest:
        raise BoundError(f"No value of {x} meets the conditions.")
    return Extent(low, high, tuple(condition for condition in rest if condition is not sympy.true))
