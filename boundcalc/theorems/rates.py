"""The leading order of a bound, as a power of one parameter times powers of its log and its log log."""

from __future__ import annotations

from dataclasses import replace

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula import printing
from boundcalc.formula.construction import substitute
from boundcalc.formula.stable import written_out
from boundcalc.formula.symbols import symbol
from boundcalc.foundation.progress import progress
from boundcalc.theorems.binding import ranges_of
from boundcalc.theorems.orders import Exponents, Orders, Unproved, is_plain, monomial
from boundcalc.theorems.parameters import SHRINKING
from boundcalc.theorems.questions import expression_for
from boundcalc.theorems.solvable import Solvable


@progress("Proving the rate")
def rate(relation: Solvable, name: str, of: str | None) -> sympy.Expr:
    parameter = relation.parameter(name)
    of = of or ("n" if name == relation.level_name else relation.level_name)
    relation.parameter(of)
    shrinks = _shrinks(relation, name)
    if of == name or (parameter.domain.low != 0 if shrinks else parameter.domain.high is not None):
        raise BoundError(f"{of} has no rate in {name}: {name} must be able to tend to 0 or to infinity.")
    if (envelope := relation.form.envelope) is not None:
        smooth = replace(relation.form, expression=envelope, envelope=None)
        relation = replace(relation, forms={relation.side: smooth})
    # A tail near the centre is about 1/2, so only a smaller delta says anything of a rate.
    orders = Orders({**ranges_of(relation.parameters), symbol("delta"): (0.0, 0.5)})
    far = {parameter.symbol: 1 / orders.x if shrinks else orders.x}

    def require_conditions(powers: Exponents | None) -> None:
        """Without the order of `of`, those that do not speak of it."""
        for condition in relation.conditions:
            if condition.has(symbol(of)) != (powers is None):
                gap = substitute(condition.gts - condition.lts, far)
                if orders.always_negative(gap, symbol(of), monomial(orders.x, powers or (0, 0, 0))):
                    raise BoundError(
                        f"{relation.id} requires {printing.text(condition)}, so it has no rate in {name}."
                    )

    require_conditions(None)
    try:
        powers = _inverted(relation, name, of, orders) if name == relation.subject and shrinks else None
        powers = powers or orders.of(written_out(substitute(expression_for(relation, of), far))).powers
        if powers[0].is_infinite:
            raise BoundError(f"{of} changes faster than any power of {name}, so it has no such rate.")
        if not is_plain(*powers):
            raise Unproved
    except Unproved:
        raise BoundError(
            f"The order of {of} in {name} could not be proved to be a power with log factors. "
            "If it depends on other parameters, fix them first with given."
        ) from None
    require_conditions(powers)
    x = parameter.symbol
    return x ** -powers[0] * monomial(1 / x, (0, *powers[1:])) if shrinks else monomial(x, powers)


def _shrinks(relation: Solvable, name: str) -> bool:
    """By convention, or as a term says. A parameter that has only been renamed moves as it did."""
    x = symbol(name)
    if any(term.arguments[key] == x for term in relation.terms() for key in term.traits.covers_larger):
        return True
    return any(relation.resolved(symbol(usual)) == x for usual in SHRINKING)


def _inverted(relation: Solvable, name: str, of: str, orders: Orders) -> Exponents | None:
    """The order of `of` as the subject shrinks, where the formula falls like a power of it."""
    if name in relation.fixed or relation.parameters[of].domain.high is not None:
        return None
    try:
        a, b, c = orders.of(written_out(substitute(relation.expression, {symbol(of): orders.x}))).powers
        return (-1 / a, -b / a, -c / a) if is_plain(a, b, c) and orders.sign(a) < 0 else None
    except Unproved:
        return None
