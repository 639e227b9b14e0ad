"""From the plain data of an entry's file to a statement, with an error that names the key at fault."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import sympy

from boundcalc.catalog.reader import Reader, typed
from boundcalc.catalog.term_tables import formula, terms_from
from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.formula.construction import adopted, substitute
from boundcalc.formula.parser import parse_condition
from boundcalc.formula.printing import checked_latex
from boundcalc.formula.symbols import names_in, names_within, symbol
from boundcalc.foundation.arguments import SIDES
from boundcalc.foundation.domains import REAL, Domain
from boundcalc.theorems import BOUNDS, Estimate, Example, Fact, Form, Parameter, Role, Statement
from boundcalc.theorems.letters import read_letters
from boundcalc.theorems.parameters import EFFECTS, RESERVED, STANDARD
from boundcalc.vocabulary.terms import roles_in

FORMAT = 2
SUBJECT_KEYS = {"tail": "delta", "level": "eps", "value": "value", "samples": "n"}
_COMMON = (
    "format",
    "kind",
    "title",
    "source",
    "notes",
    "quantity",
    "hypotheses",
    "parameters",
    "examples",
    "carried_out_by",
    "proved",
    "letters",
)
_SOLVABLE = (
    *SUBJECT_KEYS,
    "sides",
    "side",
    "event",
    "requires",
    "envelope",
    "inverses",
    "direction",
    "convex",
)
_PARAMETER_KEYS: dict[str, type] = {
    **dict.fromkeys(("meaning", "domain", "effect", "per_variable", "function_of", "applied_at"), str),
    **dict.fromkeys(("nondecreasing", "observed", "simultaneous", "odd"), bool),
    "typical": list,
}


def read_format(reader: Reader) -> int:
    with reader.at("format"):
        if not 1 <= (found := reader.get("format", int)) <= FORMAT:
            raise BoundError(
                f"this release reads formats 1 to {FORMAT}; got {quoted(found)}. Upgrade boundcalc."
            )
    return found


def entry_from(data: Mapping[str, object], entry_id: str, origin: str, audited: bool = False) -> Statement:
    """Build a statement. `origin` names the file in messages."""
    reader = Reader(data, origin)
    read_format(reader)
    kind = reader.choice("kind", ("bound", "estimate", "fact"), "bound")
    reader.only(data, (*_COMMON, *(("statement", "latex") if kind == "fact" else _SOLVABLE)))
    quantity, hypotheses = terms_from(reader)
    common = {key: reader.get(key, str, "") for key in ("notes", "carried_out_by")}
    common |= {"id": entry_id, "title": reader.get("title", str), "source": reader.get("source", str)}
    common |= {"quantity": quantity, "hypotheses": hypotheses, "examples": _examples(reader)}
    common["proved"] = reader.get("proved", bool, True)
    with reader.at("letters"):
        common["letters"] = read_letters(reader.get("letters", dict, {}))
    used = names_within((quantity, *hypotheses))
    roles = roles_in((quantity, *hypotheses))
    if kind == "fact":
        statement, latex = reader.get("statement", str), reader.get("latex", str, "")
        with reader.at("latex"):
            latex = latex if audited else checked_latex(latex)
        return Fact(
            **common, parameters=_parameters(reader, used, roles), statement=statement, statement_latex=latex
        )
    direction = _direction(reader, kind)
    key, forms = _forms(reader, direction)
    for form in forms.values():
        used |= names_in(*form.expressions(), *form.inverses.values()) | form.inverses.keys()
    subjects = {"value"} if key == "value" else {"eps", "delta", SUBJECT_KEYS[key]}
    with reader.at(key):
        if key != "value" and "value" in used:
            raise BoundError("value is the level of a sure bound. Here the level is eps.")
    used |= subjects
    sides = tuple(side for side in forms if side)
    side = reader.choice("side", sides, "two" if "two" in forms else next(iter(sides), ""))
    return (BOUNDS[direction] if kind == "bound" else Estimate)(
        **common,
        parameters=_parameters(reader, used, roles),
        subject=SUBJECT_KEYS[key],
        forms=forms,
        side=side or None,
        event=reader.choice("event", (">", ">="), ">=" if key == "tail" else ">"),
        audited=audited,
    )


def _direction(reader: Reader, kind: str) -> Any:
    direction = reader.choice("direction", tuple(BOUNDS), "upper")
    with reader.at("direction"):
        if direction != "upper" and kind != "bound":
            raise BoundError("only a bound has one.")
        if direction != "upper" and (found := sorted(reader.data.keys() & {"envelope", "inverses", "sides"})):
            raise BoundError(f"a lower bound takes no {found[0]}. Write one formula, or a table of sides.")
        if direction != "minimax" and "samples" in reader.data:
            raise BoundError('samples says how many every method needs, so direction must be "minimax".')
    return direction


def _forms(reader: Reader, direction: str) -> tuple[str, dict[str | None, Form]]:
    keys = [key for key in SUBJECT_KEYS if key in reader.data]
    with reader.at(keys[-1] if keys else "tail"):
        if len(keys) != 1:
            raise BoundError("an entry has exactly one of tail, level and value.")
    key, is_symmetric = keys[0], reader.choice("sides", ("symmetric",), "") == "symmetric"
    expressions = _by_side(reader, key, key, is_symmetric)
    # The sum of two tails lies above the chance of either, so it is no lower bound.
    is_summed = key == "tail" and direction == "upper" and expressions.keys() == {"upper", "lower"}
    envelopes = _by_side(reader, "envelope", key, is_symmetric) if "envelope" in reader.data else {}
    for sides in (expressions, envelopes) if is_summed else ():
        if sides.keys() == {"upper", "lower"}:
            sides["two"] = sides["upper"] + sides["lower"]
    with reader.at(key):
        if SUBJECT_KEYS[key] in names_in(*expressions.values()):
            raise BoundError(f"it gives {SUBJECT_KEYS[key]}, so it cannot use {SUBJECT_KEYS[key]}.")
    with reader.at("envelope"):
        if envelopes and envelopes.keys() != expressions.keys():
            raise BoundError(f"it must have the same sides as {key}.")
    conditions = {side: _conditions(reader, side, is_symmetric) for side in expressions}
    if is_summed:  # which holds only where both tails do
        conditions["two"] = tuple(dict.fromkeys(c for side in SIDES for c in conditions[side]))
    inverses = _inverses(reader, expressions, is_symmetric)
    return key, {
        side: Form(e, conditions[side], envelopes.get(side), inverses[side])
        for side, e in expressions.items()
    }


def _inverses(
    reader: Reader, sides: Collection[str | None], is_symmetric: bool
) -> dict[str | None, dict[str, sympy.Expr]]:
    """Like the formula, an inverse is written for one side of a symmetric entry, or as a table of sides."""
    inverses: dict[str | None, dict[str, sympy.Expr]] = {side: {} for side in sides}
    for target, written in reader.get("inverses", dict, {}).items():
        with reader.at(f"inverses.{target}"):
            if isinstance(written, dict):
                reader.only(written, [side for side in sides if side], f"inverses.{target}.")
            for side in written if isinstance(written, dict) else sides:
                inverse = formula(written[side] if isinstance(written, dict) else written)
                if is_symmetric and side == "two" and not isinstance(written, dict):
                    inverse = 2 * inverse if target == "delta" else _halved(inverse)
                if target in names_in(inverse):
                    raise BoundError(f"it gives {target}, so it cannot use {target}.")
                inverses[side][target] = inverse
    return inverses


def _halved(expression: sympy.Basic) -> sympy.Basic:
    return substitute(expression, {symbol("delta"): symbol("delta") / 2})


def _by_side(reader: Reader, key: str, subject_key: str, is_symmetric: bool) -> dict[str | None, sympy.Expr]:
    written = reader.data[key]
    with reader.at(key):
        if isinstance(written, dict):
            reader.only(written, SIDES, f"{key}.")
            if not written or is_symmetric:
                raise BoundError("a table gives one formula per side, and goes without sides.")
            return {side: formula(text) for side, text in written.items()}
        one = formula(written)
        if not is_symmetric:
            return {None: one}
        if subject_key == "value":
            return {"upper": one, "lower": one}
        return {"two": 2 * one if subject_key == "tail" else _halved(one), "upper": one, "lower": one}


def _conditions(reader: Reader, side: str | None, is_symmetric: bool) -> tuple[sympy.Basic, ...]:
    written = reader.get("requires", (list, dict), [])
    conditions: list[sympy.Basic] = []
    with reader.at("requires"):
        if isinstance(written, dict):
            reader.only(written, SIDES if side else (), "requires.")
        for text in typed(written.get(side, []), list) if isinstance(written, dict) else written:
            # SymPy decides some comparisons as they are typed, such as n > 0.
            is_symbolic = isinstance(text, sympy.logic.boolalg.Boolean)
            condition = adopted(text) if is_symbolic else parse_condition(typed(text, str))
            condition = (
                _halved(condition)
                if is_symmetric and side == "two" and isinstance(written, list)
                else condition
            )
            conditions += [part for part in sympy.And.make_args(condition) if part is not sympy.true]
        if not all(condition.is_Relational for condition in conditions):
            raise BoundError("each condition must be a comparison that can hold, with no or.")
    return tuple(conditions)


def _parameters(reader: Reader, used: set[str], roles: Mapping[str, Role]) -> dict[str, Parameter]:
    written = reader.get("parameters", dict, {})
    arguments = {
        p.get("function_of")
        for p in written.values()
        if isinstance(p, dict) and isinstance(p.get("function_of"), str)
    }
    names = [name for name in ("n", "eps", "delta", "value") if name in used or name in written]
    names += [name for name in (*written, *sorted(used - arguments)) if name not in names]
    parameters = {}
    for name in dict.fromkeys(names):
        with reader.at(f"parameters.{name}"):
            if name not in written and name not in STANDARD:
                raise BoundError(
                    f"the entry uses {name}, which is not declared.{suggestion(name, [*written, *STANDARD])}"
                )
            fields = typed(written.get(name, {}), (dict, str))
            fields = {"domain": fields} if isinstance(fields, str) else fields
            parameters[name] = _parameter(reader, name, fields)
            if name in roles and fields.keys().isdisjoint(("observed", "simultaneous")):
                parameters[name] = parameters[name].with_role(roles[name])
    return parameters


def _parameter(reader: Reader, name: str, written: Mapping[str, object]) -> Parameter:
    reader.only(written, _PARAMETER_KEYS, f"parameters.{name}.")
    fields: dict[str, Any] = {}
    for key, value in written.items():
        with reader.at(f"parameters.{name}.{key}"):
            fields[key] = (
                Domain.parse(typed(value, str)) if key == "domain" else typed(value, _PARAMETER_KEYS[key])
            )
    if name in RESERVED:
        raise BoundError(f"{name} is an option of solve or check. Choose another name.")
    if name not in STANDARD and "domain" not in fields:
        raise BoundError('it needs a domain, such as "(0, inf)".')
    parameter = replace(
        STANDARD.get(name) or Parameter(name, name.replace("_", " "), REAL, (0.5, 2)), **fields
    )
    if parameter.effect not in (None, *EFFECTS):
        raise BoundError(f"effect must be {' or '.join(map(repr, EFFECTS))}; got {quoted(parameter.effect)}.")
    if parameter.function_of:
        symbol(parameter.function_of)
    elif parameter.nondecreasing or parameter.applied_at:
        raise BoundError("nondecreasing and applied_at describe a function, so they need function_of.")
    low, high = parameter.domain.ends
    if parameter.symbol.is_positive and (low < 0 or (low == 0 and parameter.domain.low_closed)):
        raise BoundError(
            f"{name} is positive in every entry. Start its domain above 0, or choose another name."
        )
    if name == "delta" and high > 1:
        raise BoundError("delta is a probability, so its domain must lie within (0, 1).")
    typical = parameter.typical
    if "typical" not in fields:
        typical = _typical_within(typical, parameter.domain)
    if not (
        len(typical) == 2
        and all(isinstance(x, int | float) and abs(x) < math.inf for x in typical)
        and low <= typical[0] <= typical[1] <= high
    ):
        raise BoundError(f"typical must be [low, high], within {parameter.domain}; got {quoted(typical)}.")
    return replace(parameter, typical=(typical[0], typical[1]))


def _typical_within(usual: tuple[float, float], domain: Domain) -> tuple[float, float]:
    """The usual range, as far as it lies in the domain; otherwise a stretch near the domain's end."""
    low, high = domain.ends
    first, last = max(usual[0], low), min(usual[1], high)
    if (
        first < last
        and (domain.integer or low < first or domain.low_closed)
        and (last < high or domain.high_closed)
    ):
        return (math.ceil(first), math.ceil(last)) if domain.integer else (first, last)
    length = high - low if math.isfinite(high - low) else 10 * max(abs(low if high == math.inf else high), 1)
    start = low if math.isfinite(low) else high - length
    first, last = start + length / 10, start + 0.9 * length
    return (round(first), round(last)) if domain.integer else (first, last)


def _examples(reader: Reader) -> tuple[Example, ...]:
    examples = []
    for index, written in enumerate(reader.get("examples", list, [])):
        with reader.at(f"examples[{index}]"):
            reader.only(typed(written, dict), ("given", "expect"), f"examples[{index}].")
            examples.append(Example(*(typed(written.get(key, {}), dict) for key in ("given", "expect"))))
    return tuple(examples)
