"""Choosing a free parameter: any value in its range gives a true bound, so only tightness is at stake."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula import printing
from boundcalc.formula.construction import substitute
from boundcalc.formula.nodes import Binder, Ranges, SpecialFunction
from boundcalc.formula.shapes import Powers, as_powers
from boundcalc.formula.spans import sign_of, span
from boundcalc.formula.special.minimum import Minimum, best_point
from boundcalc.formula.symbols import bound_variable, names_in, symbol
from boundcalc.foundation.exact import nearest_float
from boundcalc.theorems.binding import given, ranges_of
from boundcalc.theorems.flattening import Extent, extent_of, flattened, fresh_variable
from boundcalc.theorems.parameters import SUBJECTS, Parameter
from boundcalc.theorems.roles import require_data_free
from boundcalc.theorems.solvable import Form, R, Solvable
from boundcalc.theorems.steps import Derivation
from boundcalc.theorems.tidying import tidied

_OPAQUE = (
    Binder,
    SpecialFunction,
    sympy.Piecewise,
    sympy.Min,
    sympy.Max,
    sympy.floor,
    sympy.ceiling,
    sympy.Abs,
)


class Optimum(NamedTuple):
    """The least value of a formula, and the point that gives it if that has a closed form."""

    value: sympy.Expr
    point: sympy.Expr | None


def least_value(objective: sympy.Expr, x: sympy.Symbol, extent: Extent, ranges: Ranges) -> Optimum:
    """The infimum over x between the ends: in closed form, or else as a `minimum`."""
    if (point := _stationary_point(objective, x, extent, ranges)) is not None:
        return Optimum(tidied(substitute(objective, {x: point}), ranges), tidied(point, ranges))
    is_taken = bound_variable(x.name) in objective.atoms(sympy.Symbol)
    variable = fresh_variable(x.name, objective) if is_taken else bound_variable(x.name)
    return Optimum(Minimum(substitute(objective, {x: variable}), variable, extent.low, extent.high), None)


def _stationary_point(
    objective: sympy.Expr, x: sympy.Symbol, extent: Extent, ranges: Ranges
) -> sympy.Expr | None:
    """The one positive zero of the slope, where it is proved to be a minimum and to lie in the range."""
    objective = objective.as_independent(x, as_Add=False)[1] if sign_of(objective, ranges) == 1 else objective
    objective = objective.args[0] if isinstance(objective, sympy.exp) else objective
    if extent.low != 0 or any(x in node.free_symbols for node in objective.atoms(*_OPAQUE)):
        return None
    slope = sympy.diff(objective, x)
    powers = as_powers(slope, x)
    if powers is None:
        above, below = sympy.fraction(sympy.together(slope))
        inside = {**ranges, x: (0.0, span(extent.high, ranges).value[1])}
        powers = as_powers(above, x) if sign_of(below, inside) == 1 else None
    point = None if powers is None else _upward_crossing(powers, ranges)
    if point is None or (extent.high is not sympy.oo and sign_of(extent.high - point, ranges) != 1):
        return None
    return point


def _upward_crossing(powers: Powers, ranges: Ranges) -> sympy.Expr | None:
    """Where a sum of two powers, or a quadratic in one, turns from negative to positive."""
    terms = sorted(
        (k, c) for k, raw in powers.items() if (c := sympy.factor_terms(sympy.expand_mul(raw))) != 0
    )
    signs = [sign_of(c, ranges) for _, c in terms]
    if signs not in ([-1, 1], [-1, 1, 1]):
        return None
    step, root = terms[1][0] - terms[0][0], -terms[0][1] / terms[1][1]
    if len(terms) == 3:
        if terms[2][0] - terms[1][0] != step:
            return None
        root = 2 * root / (1 + sympy.sqrt(1 + 4 * root * terms[2][1] / terms[1][1]))
    return root ** (1 / step)


def _free_choice(relation: Solvable, name: str) -> Parameter:
    parameter = relation.parameter(name)
    if relation.direction != "upper":
        raise BoundError(
            f"{relation.id} is a lower bound, which a minimum would only weaken. Fix {name} with given."
        )
    if name in SUBJECTS or name in names_in(*relation.fixed.values()):
        raise BoundError(f"{name} is part of what the bound says. Use solve to find it.")
    for term in (relation.quantity, *relation.hypotheses):
        if name in names_in(*term.expressions()):
            raise BoundError(f'{name} is not free to choose: it is part of the claim, in "{term.text}".')
    if parameter.observed or name not in names_in(relation.form.expression):
        raise BoundError(f"{name} is not a free parameter of the formula of {relation.id}.")
    return parameter


def _optimum(form: Form, parameter: Parameter, ranges: Ranges) -> tuple[Optimum, Extent]:
    x, extent = parameter.symbol, extent_of(parameter, form.conditions, ranges)
    if not parameter.domain.integer:
        return least_value(form.expression, x, extent, ranges), extent
    if any(x in condition.free_symbols for condition in form.conditions):
        raise BoundError(f"{x} is a whole number under a condition, which minimize cannot search.")
    variable = fresh_variable(x.name, form.expression)
    body = substitute(form.expression, {x: sympy.floor(variable)})
    return Optimum(Minimum(body, variable, extent.low, extent.high + 1), None), extent


def minimized(original: R, name: str) -> R:
    relation = flattened(original)
    parameter = _free_choice(relation, name)
    in_advance = relation.probabilistic and not parameter.simultaneous
    if in_advance:
        require_data_free(name, original)
    ranges = ranges_of(relation.declared or relation.parameters)
    optima = {side: _optimum(form, parameter, ranges) for side, form in relation.forms.items()}
    if any(relation.subject in names_in(extent.low, extent.high) for _, extent in optima.values()):
        raise BoundError(f"The range of {name} depends on {relation.subject}, so minimize cannot search it.")
    point = optima[relation.side][0].point
    how = "is found by search" if point is None else f"is `{printing.text(point)}`"
    reason = f"The bound holds at each `{name}`; the best {how}."
    if in_advance:
        reason += " That is valid as long as the other values are fixed before the data are seen."

    def without(parameters: Mapping[str, Parameter]) -> dict[str, Parameter]:
        peaks = {k: replace(p, effect=None) for k, p in parameters.items() if " then " in (p.effect or "")}
        return {k: p for k, p in {**parameters, **peaks}.items() if k != name}

    return replace(
        relation,
        id=f"{relation.id}_minimized",
        title=f"{relation.title}, at the best {name}",
        notes=reason,
        forms={
            side: replace(relation.form, expression=best.value, conditions=extent.conditions).plain()
            for side, (best, extent) in optima.items()
        },
        parameters=without(relation.parameters),
        declared=without(relation.declared),
        # An infimum of levels need not be a level that is itself never reached.
        event=relation.event if relation.subject == "delta" else ">",
        examples=(),
        audited=False,
        derivation=Derivation("minimize", reason, (original,)),
    )


def minimizer(original: Solvable, name: str, values: Mapping[str, object]) -> Any:
    relation = flattened(given(original, values))
    parameter = _free_choice(relation, name)
    form = relation.form.substituted({symbol(k): value for k, value in relation.fixed.items()})
    best, _ = _optimum(form, parameter, ranges_of(relation.parameters))
    if best.point is not None and best.point.free_symbols:
        return best.point
    if best.point is None and (missing := sorted(names_in(best.value))):
        raise BoundError(f"The best {name} has no closed form. Pass {', '.join(missing)} to find it.")
    point = best.point
    if point is None:
        body, variable, low, high = best.value.args
        point = best_point(body, variable, low, high, {})
    found = nearest_float(relation.evaluate(point))
    return math.floor(found) if parameter.domain.integer else found
