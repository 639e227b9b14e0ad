"""Fixing parameters, to numbers or to expressions in other parameters."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import sympy
from flint import fmpq

from boundcalc.errors import BoundError, quoted
from boundcalc.formula import intervals, printing
from boundcalc.formula.construction import build, substitute
from boundcalc.formula.evaluation import value_at
from boundcalc.formula.nodes import Ranges, rational
from boundcalc.formula.parser import as_expression
from boundcalc.formula.spans import direction_of, sign_of, span
from boundcalc.formula.symbols import BoundVariable, bound_variable, names_in, symbol
from boundcalc.foundation.domains import NONNEGATIVE, POSITIVE, REAL, Domain
from boundcalc.inversion.inequality import range_of
from boundcalc.theorems.inputs import is_array, read_array, read_number
from boundcalc.theorems.parameters import LEVELS, LOG_NAMES, STANDARD, Parameter, new_parameter
from boundcalc.theorems.roles import require_whole, roles_after
from boundcalc.theorems.solvable import R, Solvable
from boundcalc.theorems.weights import require_summable

_WHOLE = Domain(fmpq(0), None, True, integer=True)


def ranges_of(parameters: Mapping[str, Parameter]) -> Ranges:
    return {parameter.symbol: range_of(parameter.domain) for parameter in parameters.values()}


def with_log_names(relation: R, names: Collection[str]) -> R:
    """The relation with `log_delta` or `log_size` for the plain name, for each that is among `names`."""
    for log_name, name in LOG_NAMES.items():
        if log_name in names and log_name not in relation.parameters and name in relation.parameters:
            if name in names:
                raise BoundError(f"{name} and {log_name} are the same parameter. Use only one of them.")
            relation = _bind(relation, {name: sympy.exp(symbol(log_name))}, set())
    return relation


def given(relation: R, values: Mapping[str, object], side: object = None) -> R:
    """Functions are bound first, then other expressions, then numbers, which also reach into those."""
    relation = with_log_names(_on_side(relation, side), values)
    values = _without_lists(relation, dict(values))
    positive = {
        s.name for v in values.values() if isinstance(v, sympy.Expr) for s in v.free_symbols if s.is_positive
    }
    expressions = {name: _expression(value, name) for name, value in values.items()}
    for name in [
        name for name, e in expressions.items() if e.free_symbols and relation.parameter(name).function_of
    ]:
        relation = _bind_function(relation, relation.parameter(name), expressions.pop(name), positive)
    for is_symbolic in (True, False):
        if chosen := {name: e for name, e in expressions.items() if bool(e.free_symbols) == is_symbolic}:
            relation = _bind(relation, chosen, positive)
    return relation


def _on_side(relation: R, side: object) -> R:
    if side is None or (isinstance(side, str) and side == relation.side):
        return relation
    if not relation.sides:
        raise BoundError(f"{relation.id} has no sides to choose from; leave out side.")
    if not isinstance(side, str) or side not in relation.sides:
        raise BoundError(f"side must be {' or '.join(map(repr, relation.sides))}; got {quoted(side)}.")
    return replace(relation, side=side)


def _expression(value: object, name: str) -> sympy.Expr:
    if isinstance(value, str | sympy.Expr):
        try:
            return as_expression(value)
        except BoundError as problem:
            raise BoundError(f"{name}: {problem}") from None
    if is_array(value):
        raise BoundError(f"{name} must be one number or an expression here. Pass arrays to solve.")
    number = read_number(value, name, None)
    return rational(number) if type(number) is fmpq else sympy.oo * (1 if number > 0 else -1)


def _without_lists(relation: Solvable, values: dict[str, Any]) -> dict[str, Any]:
    """Turn a list with one value per variable into n and a root mean square."""
    for parameter in relation.parameters.values():
        if (plural := parameter.per_variable) not in values or plural is None:
            continue
        items = values.pop(plural)
        each = replace(parameter, name=f"each of {plural}", domain=NONNEGATIVE)
        column = read_array(items, each, masking=False) if is_array(items) else None
        if column is None or column.typed.ndim != 1 or column.typed.size == 0 or column.bad.any():
            raise BoundError(f"{plural} must be a list with one number per variable; got {quoted(items)}.")
        if parameter.name in values:
            raise BoundError(f"Pass {parameter.name} or {plural}, not both.")
        count = relation.fixed.get(
            "n", values.setdefault("n", len(items)) if "n" not in relation.fixed else None
        )
        if is_array(count) or as_expression(count) != len(items):
            raise BoundError(f"{plural} has {len(items)} values, which fixes n; got n = {quoted(count)}.")
        total = sum((read_number(item, each.name, each) ** 2 for item in column.typed), fmpq(0))
        values[parameter.name] = build(sympy.Pow, rational(total / len(items)), sympy.S.Half)
    return values


def _bind_function(relation: R, parameter: Parameter, function: sympy.Expr, positive: set[str]) -> R:
    assert parameter.function_of is not None
    variable = bound_variable(parameter.function_of)
    function = function.xreplace({symbol(parameter.function_of): variable})
    if parameter.nondecreasing:
        ranges = {
            **ranges_of(relation.parameters),
            **dict.fromkeys([variable, *map(symbol, positive)], intervals.UPWARD),
        }
        shape = span(function, ranges, variable)
        if direction_of(function, ranges, variable) not in (0, 1) or shape.value[0] < 0:
            raise BoundError(
                f"{parameter.name} must be nonnegative and nondecreasing in {variable}, "
                f"and that could not be proved of {printing.text(function)}."
            )
    bound = _bind(relation, {parameter.name: function}, positive)
    if parameter.applied_at is None:
        return bound
    point = relation.fixed.get(parameter.applied_at, symbol(parameter.applied_at))
    return replace(bound, fixed={name: substitute(e, {variable: point}) for name, e in bound.fixed.items()})


def _bind(relation: R, values: Mapping[str, sympy.Expr], positive: set[str]) -> R:
    old = {name: relation.parameter(name) for name in values}
    parameters = {name: p for name, p in relation.parameters.items() if name not in values}
    symbolic = [(old[name], e) for name, e in values.items() if e.free_symbols]
    roles = roles_after(symbolic, [relation]) if symbolic else {}
    for name, expression in values.items():
        for new in sorted(names_in(expression) - parameters.keys()):
            if new in relation.fixed and new not in relation.parameters:
                return _bind(
                    relation,
                    {**values, name: substitute(expression, {symbol(new): relation.fixed[new]})},
                    positive,
                )
            if expression.is_Symbol and new not in relation.parameters and not symbol(new).is_positive:
                parameters[new] = replace(old[name], name=new, per_variable=None, effect=None)
            else:
                parameters[new] = relation.parameters.get(new) or new_parameter(
                    new, f"enters through {name}", new in positive
                )
                if new not in {*relation.parameters, *STANDARD} and _counts(old[name], expression):
                    typical = old[name].typical if expression.coeff(symbol(new)) > 0 else (1, 10)
                    parameters[new] = replace(parameters[new], domain=_WHOLE, typical=typical)
            if new not in LEVELS:
                parameters[new] = parameters[new].with_role(roles[new])
    mapping = {symbol(name): expression for name, expression in values.items()}
    limits = [substitute(limit, mapping) for limit in relation.limits]
    if sympy.false in limits:
        raise relation.unmet(relation.limits[limits.index(sympy.false)])
    for name, expression in values.items():
        require_whole(relation, old[name], expression, parameters)
        limits += domain_conditions(expression, old[name], ranges_of(parameters))
    unsigned = {
        p.symbol for name, p in parameters.items() if name not in relation.parameters and p.domain == REAL
    }
    for x in unsigned:
        if domain := _sign(x, unsigned, symbolic, ranges_of(parameters)):
            parameters[x.name] = replace(parameters[x.name], domain=domain)
    result = replace(
        relation,
        parameters=parameters,
        declared=relation.declared or relation.parameters,
        fixed={name: e for name, e in values.items() if name in (relation.declared or relation.parameters)}
        | {name: substitute(e, mapping) for name, e in relation.fixed.items()},
        limits=tuple(limit for limit in limits if limit is not sympy.true),
        quantity=relation.quantity.substituted(mapping),
        hypotheses=tuple(hypothesis.substituted(mapping) for hypothesis in relation.hypotheses),
    )
    if symbolic:
        _require_possible(result)
        _require_weights(relation, mapping)
    return result


def _sign(
    x: sympy.Symbol, new: set[sympy.Symbol], values: Iterable[tuple[Parameter, sympy.Expr]], ranges: Ranges
) -> Domain | None:
    """The range of a new name that is a factor of a value which cannot be negative, as b is in width = 2*b.

    Its negative values are ruled out, or only repeat the positive ones. If the name also enters in
    another way, or may pass through 0 as in kl = shift**2, they may be wanted, and it stays real.
    """
    found = None
    for slot, value in ((slot, value) for slot, value in values if x in value.free_symbols):
        powers = value.as_powers_dict()
        rest = sympy.Mul(*(base**power for base, power in powers.items() if base not in new))
        power = sympy.S.One * powers.get(x, sympy.nan)
        if (
            rest.free_symbols & new
            or not power.is_Rational
            or slot.domain.ends[0] < 0
            or sign_of(rest, ranges) != 1
        ):
            return None
        if power < 0 or fmpq(0) not in slot.domain:
            found = POSITIVE
        elif not power.is_even and len(value.free_symbols & new) == 1:
            found = found or NONNEGATIVE
        else:
            return None
    return found


def _counts(slot: Parameter, expression: sympy.Expr) -> bool:
    """Whether the value is a count made by adding and taking away others, as in n = m - k."""
    terms = sympy.Add.make_args(expression)
    is_plain = all(term.is_Integer or term.is_Symbol or (-term).is_Symbol for term in terms)
    return slot.domain.integer and is_plain and not any(x.is_positive for x in expression.free_symbols)


def _require_weights(relation: Solvable, values: Mapping[sympy.Symbol, sympy.Expr]) -> None:
    """A number or a name is one weight among others. A formula gives them all, so their sum is proved."""
    for old in (term.arguments[term.traits.weight] for term in relation.terms() if term.traits.weight):
        if (weight := substitute(old, values)) != old and weight.free_symbols and not weight.is_Symbol:
            require_summable(weight)


def _require_possible(relation: Solvable) -> None:
    """SymPy knows only some names to be positive. Reading the domains treats every name alike."""
    signed = {p.symbol: sympy.Dummy(positive=True) for p in relation.parameters.values() if p.is_positive}
    for condition in (*relation.form.conditions, *relation.limits):
        resolved = condition if condition in relation.limits else relation.resolved(condition)
        if substitute(resolved, signed) is sympy.false:
            raise relation.unmet(condition)


def domain_conditions(expression: sympy.Expr, parameter: Parameter, ranges: Ranges) -> list[sympy.Basic]:
    """What must still be checked for the expression to lie in the parameter's domain."""
    domain, conditions = parameter.domain, []
    if expression.is_Number:
        read_number(expression, parameter.name, parameter)
    elif not expression.free_symbols:
        conditions.append(sympy.true if value_at(expression, {}) in domain else sympy.false)
    elif not any(isinstance(name, BoundVariable) for name in expression.free_symbols):
        (low, high), (least, most) = span(expression, ranges).value, domain.ends
        if low < least:
            conditions.append(
                build(sympy.Ge if domain.low_closed else sympy.Gt, expression, rational(domain.low))
            )
        if high > most:
            conditions.append(
                build(sympy.Le if domain.high_closed else sympy.Lt, expression, rational(domain.high))
            )
    if sympy.false in conditions:
        raise BoundError(f"{parameter.name} must lie in {domain}; got {quoted(printing.text(expression))}.")
    return [condition for condition in conditions if condition is not sympy.true]
