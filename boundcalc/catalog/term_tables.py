"""The quantity and hypotheses of an entry: terms of the shared vocabulary, or the author's own words."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import sympy

from boundcalc.catalog.expression_tables import expression_term, unstated_facts
from boundcalc.catalog.reader import UNNAMED, Reader, hypothesis_tables, term_table, typed
from boundcalc.errors import BoundError, quoted
from boundcalc.formula.construction import substitute
from boundcalc.formula.parser import as_expression
from boundcalc.formula.printing import checked_latex, latex_text
from boundcalc.formula.symbols import bound_variable, names_in, symbol
from boundcalc.foundation.arguments import SIDES
from boundcalc.vocabulary.definitions import SLOT, arguments_in, is_shared
from boundcalc.vocabulary.mathematics import checked
from boundcalc.vocabulary.terms import Term, hypothesis, shared_term
from boundcalc.vocabulary.traits import Group, read_traits

_MAX_NESTING = 130


def formula(value: object) -> sympy.Expr:
    return as_expression(typed(value, (str, int, float, sympy.Expr)))


def terms_from(reader: Reader) -> tuple[Term, tuple[Term, ...]]:
    written = reader.get("quantity", (str, dict))
    hypotheses = []
    for place, table in hypothesis_tables(reader).items():
        with reader.at(place):
            hypotheses.append(_term("hypotheses", table))
    with reader.at("quantity"):
        quantity = _term("quantities", written, hypotheses=hypotheses)
    return quantity, (*unstated_facts(quantity, hypotheses), *hypotheses)


def quantity_from(written: object) -> Term:
    """A quantity as a file writes it: a name from the vocabulary, a text, or a table."""
    return _term("quantities", written)


def _term(group: Group, written: object, depth: int = 0, hypotheses: Sequence[Term] = ()) -> Term:
    if depth > _MAX_NESTING:
        raise BoundError(f"its parts are nested more than {_MAX_NESTING} deep.")
    rest = term_table(written)
    side, almost_surely = rest.pop("side", None), typed(rest.pop("almost_surely", False), bool)
    if side is not None and (side not in SIDES or not depth):
        raise BoundError(f"only a part has a side, which is {' or '.join(SIDES)}; got {quoted(side)}.")
    if group == "quantities" and "expression" in rest and rest.keys().isdisjoint(("name", "text")):
        return replace(expression_term(rest, hypotheses), side=side)
    inside = typed(rest.pop("parts", []), list)
    if "text" in rest:
        term = _own(group, rest)
    elif "name" not in rest:
        raise BoundError("it needs a name from the vocabulary, or a text of your own.")
    else:
        name = typed(rest.pop("name"), str)
        term = shared_term(group, name, {key: _argument(value) for key, value in rest.items()})
    places = set() if "text" in rest else set(SLOT.findall(term.wording))
    wanted = sum(map(str.isdigit, places))
    # A numbered place holds a quantity, even within a hypothesis.
    parts = tuple(_term("quantities" if wanted else group, part, depth + 1) for part in inside)
    if "parts" not in places and len(parts) != wanted:
        raise BoundError(f"{term.name} takes {wanted} parts; got {len(parts)}.")
    term = replace(term, parts=parts, side=side)
    return term.on_almost_every_sample() if almost_surely else term


def _argument(written: object) -> sympy.Expr:
    """A formula; or a function, written as { of = "scale", formula = "1/scale" }."""
    if not isinstance(written, dict):
        return formula(written)
    if written.keys() != {"of", "formula"}:
        raise BoundError("an argument that is a function has the keys of and formula.")
    variables = {symbol(name): bound_variable(name) for name in typed(written["of"], str).split()}
    return substitute(formula(written["formula"]), variables)


def _own(group: Group, written: Mapping[str, object]) -> Term:
    """Its name is outside the vocabulary, so that no rule or scenario can mistake it for a known term."""
    rest = dict(written)
    name, text = typed(rest.pop("name", UNNAMED), str), typed(rest.pop("text"), str)
    symbol(name)
    if is_shared(name):
        raise BoundError(f"{name} already has a meaning. Leave text out to use it, or choose another name.")
    notations = {}
    if group == "quantities":
        plain = typed(rest.pop("symbol", "Z"), str)
        simple = plain if re.fullmatch("[A-Za-z]", plain) else rf"\text{{{latex_text(plain)}}}"
        notations[""] = plain, checked_latex(typed(rest.pop("latex", simple), str))
    if math := "math" not in arguments_in(text) and typed(rest.pop("math", False), bool):
        checked(text)
    names = arguments_in(text, math)
    declared = {} if "traits" in names else rest.pop("traits", {})
    if extra := sorted(rest.keys() - {*names, "n"}, key=str):
        raise BoundError(f"its text has no {{{extra[0]}}} for that argument to fill.")
    arguments = {key: _argument(rest[key]) if key in rest else symbol(key) for key in (*names, *rest)}
    term = Term(name, arguments, text, notations, traits=read_traits(declared, group, arguments), math=math)
    _check_references(term)
    return term


def _check_references(term: Term) -> None:
    """The hypotheses that its traits name must exist, and get every argument from this one."""
    for name, formulas in term.traits.implies.items():
        if missing := names_in(*hypothesis(name, **formulas).expressions()) - term.arguments.keys():
            raise BoundError(f"it implies {name}, but has no argument {min(missing)} to pass on.")
    for setting, name in term.traits.restated.items():
        added = {"lipschitz": 1} if setting == "parameters" else {}  # which the rule supplies
        if both := added.keys() & term.arguments.keys():
            raise BoundError(f"{name} gets {min(both)} from the rule, so no argument may have that name.")
        if missing := hypothesis(name, **term.arguments, **added).arguments.keys() - {
            *term.arguments,
            *added,
        }:
            raise BoundError(f"it is restated as {name}, but has no argument {min(missing)} to pass on.")
