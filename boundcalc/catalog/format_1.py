"""Opening files in format 1, where names stood for traits and no step was held to the roles.

A file that is saved again declares what it found.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import sympy

from boundcalc.catalog.reader import term_table
from boundcalc.errors import BoundError
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.theorems import Relation, Role, Statement
from boundcalc.theorems.roles import varying
from boundcalc.theorems.weights import is_summable
from boundcalc.vocabulary.definitions import arguments_in, is_shared
from boundcalc.vocabulary.terms import walk

_Table = dict[str, Any]
_Kind = TypeVar("_Kind", bound=Statement)
_OBSERVED = {"empirical_risk", "empirical_error", "sample_variance", "total", "kl", "prior", "chosen"}


def with_traits(data: Mapping[str, object]) -> dict[str, Any]:
    """An entry's data, with the conventions on names declared as traits. Mistakes are left to the schema."""
    return _each_term(
        data, lambda table, is_hypothesis: _named(_observing(table, is_hypothesis), is_hypothesis)
    )


def with_names(data: Mapping[str, object]) -> dict[str, Any]:
    """The same for the two conventions that `define` shares with format 1."""
    return _each_term(data, _named)


def _each_term(data: Mapping[str, object], change: Callable[[_Table, bool], _Table]) -> dict[str, Any]:
    """The data with each of the author's own terms changed."""

    def visit(written: object, is_hypothesis: bool) -> Any:
        if not isinstance(written, str | dict):
            return written
        table = term_table(written)
        if isinstance(table.get("parts"), list):
            table["parts"] = [visit(part, is_hypothesis) for part in table["parts"]]
        is_own = isinstance(table.get("name", ""), str) and isinstance(table.get("text"), str)
        return change(table, is_hypothesis) if is_own else table

    found, listed = dict(data), data.get("hypotheses")
    if "quantity" in data:
        found["quantity"] = visit(data["quantity"], False)
    if isinstance(listed, list):
        found["hypotheses"] = [visit(item, True) for item in listed]
    elif isinstance(listed, dict):
        tables = {name: {"text": item} if isinstance(item, str) else item for name, item in listed.items()}
        found["hypotheses"] = {
            name: visit({"name": name, **item}, True) if isinstance(item, dict) else item
            for name, item in tables.items()
        }
    return found


def _named(table: _Table, is_hypothesis: bool) -> _Table:
    """`X_at_most` is a limit on the quantity `X`. A name that the vocabulary has taken gives way."""
    name, arguments = table.get("name", ""), arguments_in(table["text"])
    if is_hypothesis and arguments and name.endswith("_at_most"):
        table = _declaring(table, limit={"on": name.removesuffix("_at_most"), "argument": arguments[0]})
    if not is_shared(name):
        return table
    return (table if is_hypothesis else _declaring(table, alias=name)) | {"name": f"own_{name}"}


def _observing(table: _Table, is_hypothesis: bool) -> _Table:
    name, arguments = table.get("name", ""), arguments_in(table["text"])
    if is_hypothesis and name.startswith("empirical_") and name.endswith("_at_most"):
        return _declaring(table, observed=arguments[:1])
    return _declaring(table, observed=[argument for argument in arguments if argument in _OBSERVED])


def _declaring(table: _Table, **traits: object) -> _Table:
    """Traits that the author has declared come first."""
    declared = table.get("traits", {})
    if "traits" in arguments_in(table["text"]) or not isinstance(declared, dict):
        return table
    return table | {"traits": traits | declared}


def given_in_format_1(relation: Relation, values: Mapping[str, sympy.Expr]) -> Relation:
    """The relation with its values fixed; unproved if that ties something fixed in advance to the data."""
    # The saved terms hold the values already, so they show which parameter stood in which argument.
    roles: dict[str, Role] = {}
    for term in relation.terms():
        for argument in (*term.traits.observed, *term.traits.simultaneous):
            value = term.arguments[argument]
            names = [name for name in values if values[name] == value != symbol(argument)]
            role: Role = "observed" if argument in term.traits.observed else "simultaneous"
            if role == "simultaneous" and (names or argument in values):
                # A parameter of the formula does not come to cover all its values by standing here.
                roles |= dict.fromkeys(names_in(value) & names_in(relation.form.expression), "advance")
            roles |= dict.fromkeys([argument] if argument in values else names, role)
    try:
        return _with_roles(relation, roles).given(**values)
    except BoundError:
        return _withdrawn(
            _with_roles(relation, dict.fromkeys(relation.parameters, "advance")).given(**values)
        )


def _with_roles(relation: Relation, roles: Mapping[str, Role]) -> Relation:
    parameters = {name: p.with_role(roles.get(name, p.role)) for name, p in relation.parameters.items()}
    return replace(relation, parameters=parameters)


def reviewed(statement: Statement) -> Statement:
    """The statement; unproved if its record shows a step that the rules refuse."""
    return _withdrawn(statement) if statement.proved and _is_unsound(statement) else statement


def _withdrawn(statement: _Kind) -> _Kind:
    note = "This was saved by boundcalc 0.1.0, with a step that is not proved. Derive it again."
    return replace(statement, proved=False, notes=f"{note} {statement.notes}".strip())


def _is_unsound(statement: Statement) -> bool:
    step = statement.derivation
    if step is None or not step.premises:
        return False
    first, last = step.premises[0], step.premises[-1]
    random = [p for p in step.premises if isinstance(p, Relation) and p.probabilistic]
    # In a substitution, the outer bound's observed limit is the very thing that goes.
    choosers = random[1:] if step.rule in ("substitute", "localized_law") else random
    if "in the best way" in step.reason or step.rule in ("expectation", "union_over_cover"):
        return bool(varying(*choosers))
    if step.rule in ("chernoff", "maximum"):
        return bool(varying(first))
    if step.rule == "minimize":
        spoken = names_in(*(e for s in first.steps[:-1] for e in s.quantity.expressions()))
        return bool(spoken & first.parameters.keys() - {*statement.parameters, *statement.declared})
    added = statement.hypotheses[-1] if statement.hypotheses else statement.quantity
    names = names_in(*added.arguments.values())
    if step.rule == "doubling_grid":
        return any(
            names & names_in(*t.expressions()) for t in walk(first.hypotheses) if not is_shared(t.name)
        )
    if step.rule == "union" and "prior" in added.arguments:
        weight, shared = added.arguments["prior"], names & first.parameters.keys()
        if not names or weight.is_Symbol:
            return bool(shared)
        return not (is_summable(weight) and all(first.parameters[name].domain.integer for name in shared))
    if step.rule == "union":
        size = names | names_in(*statement.quantity.arguments.values())
        return any(p.role != "advance" and name in size for name, p in first.parameters.items())
    # Any other rule that takes a bound on the lower side has read it as one on the upper side.
    keeps_sides = step.rule in ("add", "scale", "excess_risk") or (
        step.rule == "substitute" and all(is_shared(t.name) for t in first.hypotheses)
    )
    return getattr(last, "side", None) == "lower" and not keeps_sides
