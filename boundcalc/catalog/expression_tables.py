"""A quantity that is written as an expression in samples, to and from its table in a file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import sympy

from boundcalc.catalog.reader import typed
from boundcalc.errors import BoundError, quoted
from boundcalc.formula import printing
from boundcalc.formula.parser import as_expression
from boundcalc.formula.symbols import symbol
from boundcalc.vocabulary.expressions import Expression, Function
from boundcalc.vocabulary.facts import Facts
from boundcalc.vocabulary.sample_arguments import VARIABLE_KEYS, read_positive, read_sample
from boundcalc.vocabulary.samples import N, Sample, sample_meeting
from boundcalc.vocabulary.statistics import parse_quantity
from boundcalc.vocabulary.terms import Term
from boundcalc.vocabulary.well_formed import require_quantity

_KEYS = ("expression", "samples", "functions", "values")
#: The variable of an entry that lists no samples.
VARIABLE = "X"


def expression_term(table: Mapping[str, object], hypotheses: Sequence[Term]) -> Term:
    if extra := sorted(table.keys() - set(_KEYS)):
        raise BoundError(f"an expression has no key {quoted(extra[0])}. Use {', '.join(_KEYS)}.")
    if "samples" in table:
        written = [{"names": None, **typed(sample, dict)} for sample in typed(table["samples"], list)]
        samples = [read_sample(**sample) for sample in written]
    else:
        samples = [sample_meeting(VARIABLE, hypotheses)]
    functions = tuple(
        Function(symbol(name).name, None if limit == "unknown" else read_positive(limit, "differences"))
        for name, limit in typed(table.get("functions", {}), dict).items()
    )
    formula = parse_quantity(typed(table["expression"], str), {name for s in samples for name in s.names})
    expression = Expression(formula, tuple(samples), functions)
    require_quantity(expression)
    term, values = expression.term(), typed(table.get("values", {}), dict)
    if extra := sorted(values.keys() - term.arguments.keys()):
        raise BoundError(f"it has no parameter {quoted(extra[0])} to take a value.")
    return replace(term, arguments={**term.arguments, **{k: as_expression(v) for k, v in values.items()}})


def unstated_facts(quantity: Term, hypotheses: Sequence[Term]) -> list[Term]:
    """What the samples assume, where the hypotheses do not already say it."""
    if (expression := quantity.expression) is None:
        return []
    values = {symbol(name): value for name, value in quantity.arguments.items()}
    try:
        if expression.substituted(values).samples == (sample_meeting(VARIABLE, hypotheses),):
            return []
    except BoundError:
        pass
    stated = (term.substituted(values) for term in expression.hypotheses())
    return [term for term in stated if term not in hypotheses]


def expression_table(term: Term) -> dict[str, Any]:
    expression = term.expression
    assert expression is not None
    values = {name: _text(value) for name, value in term.arguments.items() if value != symbol(name)}
    functions = {
        f.name: "unknown" if f.differences is None else _text(f.differences) for f in expression.functions
    }
    table = {
        "expression": printing.text(expression.formula),
        "samples": [_sample_table(sample) for sample in expression.samples],
        "functions": functions,
        "values": values,
    }
    return {key: value for key, value in table.items() if value}


def _text(value: sympy.Expr) -> str:
    return printing.exact_text(value)


def _sample_table(sample: Sample) -> dict[str, Any]:
    table: dict[str, Any] = {"names": " ".join(sample.names)}
    table |= {} if sample.size == N else {"n": _text(sample.size)}
    table |= {key: value for key in ("population", "dim") if (value := getattr(sample, key))}
    table |= {} if sample.norm is None else {"norm": _text(sample.norm)}
    for key in VARIABLE_KEYS:
        if any(getattr(facts, key) != getattr(Facts(), key) for facts in sample.facts):
            each = [_written(getattr(facts, key), key) for facts in sample.facts]
            table[key] = each if len(each) > 1 else each[0]
    return table


def _written(fact: Any, key: str) -> Any:
    """TOML has no None, so a limit that is not known is written as infinite."""
    if key in ("bounds", "mean"):
        ends = zip(fact or (None, None), ("-inf", "inf"), strict=True)
        return [open_end if end is None else _text(end) for end, open_end in ends]
    return fact if key == "binary" else "inf" if fact is None else _text(fact)
