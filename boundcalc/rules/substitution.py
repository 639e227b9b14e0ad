"""Putting one bound where another assumes an upper limit."""

from __future__ import annotations

from dataclasses import replace

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula import construction, printing
from boundcalc.formula.spans import direction_of
from boundcalc.formula.stable import written_out
from boundcalc.formula.symbols import bound_variable, names_in, names_within
from boundcalc.foundation.precision import with_default_settings
from boundcalc.inversion.peeling import isolate
from boundcalc.rules.inference import Claim, Inference, combined, limiting
from boundcalc.rules.premises import DELTA, Premise, same_size
from boundcalc.rules.samples import on_every_sample, require_fixed_class
from boundcalc.rules.splitting import split
from boundcalc.theorems import Bound, Form, Term
from boundcalc.theorems.binding import domain_conditions
from boundcalc.theorems.roles import require_data_free, varying
from boundcalc.vocabulary.definitions import definitions, is_shared
from boundcalc.vocabulary.terms import hypothesis
from boundcalc.vocabulary.traits import Limit


def resting_on(claim: Claim, hypotheses: tuple[Term, ...], level: Form) -> Claim:
    """The claim, with the hypotheses and conditions of the premise whose level it holds."""
    forms = {side: form.requiring(*level.conditions) for side, form in claim.forms.items()}
    return claim._replace(hypotheses=combined(hypotheses, claim.hypotheses), forms=forms)


def _side(outer: Premise, limit: Limit, inner: Premise) -> str | None:
    """The side of `inner` that proves the limit. Two sides prove either, and no side means the upper."""
    if (inner.bound.side or "upper") in (limit.side, "two"):
        return inner.bound.side
    if limit.side in inner.bound.forms and (
        limit.side == "two" or inner.bound.side == inner.bound.usual_side
    ):
        return limit.side
    raise inner.refusal(
        f'{outer.bound.id} needs its side "{limit.side}", and it is taken on "{inner.bound.side or "upper"}"'
    )


def _proof(
    step: Inference, outer: Premise, term: Term, limit: Limit, inner: Premise
) -> tuple[Form, tuple[Term, ...]]:
    """The level that `inner` gives for the limit, and the hypotheses that take the place of `term`."""
    known = definitions("quantities").get(limit.on)
    limited = [name for name in (known and known.traits.expectation_of, limit.on) if name]
    about = inner.quantity
    if about.name == "expected" and about.parts[0].name in limited[:-1]:
        about = replace(about.parts[0], name=limit.on)  # its positive part has the larger expectation
    elif about.traits.alias == limit.on and not is_shared(term.name):
        about = replace(about, name=limit.on)
    if about.name not in limited:
        slot = term.arguments[limit.argument]
        raise inner.refusal(
            f"{slot} is a limit on {' or '.join(limited)}, and it bounds {inner.quantity.name}"
        )
    matched = term.arguments.keys() - {limit.argument}
    for key in sorted(matched):
        if about.arguments.get(key) != term.arguments[key]:
            raise inner.refusal(f"its {key} is not the {term.arguments[key]} that {outer.bound.id} assumes")
    if "n" in outer.quantity.arguments and "n" in about.arguments:
        same_size(outer.rule, outer.n, about.arguments["n"])
        matched.add("n")
    side, hypotheses = _side(outer, limit, inner), inner.hypotheses
    level = inner.level(side)
    if term.almost_surely or about.name != limit.on:
        hypotheses = on_every_sample(step, inner)
    elif outer.bound.probabilistic:
        require_fixed_class(inner, is_measured=term.observed)
    if limit.at_every:
        if limit.at_every not in about.arguments:
            raise inner.refusal(f"its quantity has no argument {limit.at_every}")
        x, level = inner.at_every(limit.at_every)
        level = level.substituted({x: bound_variable(limit.at_every)})
        hypotheses = tuple(h.restated("functions") for h in hypotheses)
        matched.add(limit.at_every)
    # The conclusion does not test the side that the inner hypotheses speak of.
    hypotheses = tuple(h.restated("both_sides") for h in hypotheses)
    if about.parts or about.arguments.keys() - matched:
        # Nothing else would say what these arguments mean, and they would pass for free choices.
        hypotheses += (hypothesis("limited_quantity", replace(inner.quantity, side=side)),)
    return level, hypotheses


def _least_allowed(outer: Premise, limit: sympy.Expr, x: sympy.Symbol, level: Form, step: Inference) -> Form:
    """The least x at which a limit, written as a formula in x, reaches the level."""
    if limit == x:
        return level
    reached = sympy.Dummy(real=True)
    found = isolate(reached, limit, x, step.ranges)
    if found.core != x or found.sense < 0:
        raise outer.refusal(f"its limit {printing.text(limit)} could not be solved for a least {x}")
    least, *guards = (_put(written_out(e), reached, level.expression) for e in (found.level, *found.guards))
    return Form(least, level.conditions).requiring(*(c for guard in guards for c in step.positive(guard)))


@with_default_settings
def substitute(bound: Bound, /, **limit: Bound) -> Bound:
    """Discharge a hypothesis "this quantity is at most x" by a bound on that quantity, passed as x.

    The formula must be proved never to fall as x grows. If both bounds have a delta, they share it.
    The limit may be a rising formula in x, such as x/2. Where x also tunes the procedure, it is set to
    the least value that the bound allows, which must need no data.

    >>> from boundcalc import catalog
    >>> expected = substitute(catalog.symmetrization, complexity=catalog.linear_l2_rademacher)
    >>> expected.formula("value")
    2*input_norm*weight_norm/sqrt(n)
    """
    if len(limit) != 1:
        raise BoundError("substitute takes one bound, under the name of the parameter that it limits.")
    ((name, value),) = limit.items()
    step = Inference("substitute")
    outer, inner = step.premise(bound), step.premise(value)
    (term, assumed), slot = limiting(outer.bound, name), outer.bound.parameters[name]
    level, hypotheses = _proof(step, outer, term, assumed, inner)
    if assumed.at_every and not slot.function_of:
        raise outer.refusal(f"{name} is a number there, and not a function of the {assumed.at_every}")
    level = _least_allowed(outer, term.arguments[assumed.argument], slot.symbol, level, step)
    level = level.requiring(*domain_conditions(level.expression, slot, step.ranges))
    twice = outer.bound.probabilistic and inner.bound.probabilistic
    if inner.bound.probabilistic and not term.observed and (twice or outer.quantity.expectation):
        raise inner.refusal(
            f"{outer.bound.id} needs its limit on {name} to be sure. A hypothesis of your own that is asked "
            "only of the sample drawn can declare the trait observed"
        )
    rest = tuple(other for other in outer.hypotheses if other is not term)
    is_tuning = name in names_within((outer.quantity, *rest))
    if is_tuning:
        require_data_free(name, inner.stated)
        if name in inner.bound.parameters or assumed.at_every:
            raise inner.refusal(
                f"it would set {name}, so it must be one number that does not depend on {name}"
            )
    others = {key: p for key, p in outer.stated.parameters.items() if key != name}
    is_even = is_tuning or bool(
        varying(replace(outer.stated, hypotheses=rest, parameters=others), inner.stated)
    )
    step.touched |= names_in(*(form.expression for form in outer.bound.forms.values()))
    reason, forms = f"The second bound is a limit on `{name}`, and the first never falls as that grows.", {}
    x, note = slot.symbol, ""
    for side in outer.bound.forms:
        form = outer.level(side) if inner.bound.probabilistic else outer.form(side).plain()
        if not is_tuning and direction_of(form.expression, step.ranges, x) not in (0, 1):
            raise outer.refusal(
                f"its formula is not proved to be monotone in {name}; it must never fall as {name} grows"
            )
        if not twice:
            forms[side] = form.substituted({x: level.expression}).requiring(*level.conditions)
        elif name in names_in(*form.conditions):
            raise outer.refusal(f"it has a condition on {name}, which the split of delta would enter")
        else:
            forms[side], note = split(form, level, lambda a, b: _put(a, x, b), is_even)
    subject, event = ("eps", ">") if inner.bound.probabilistic else (outer.bound.subject, outer.bound.event)
    tuning = {x: level.substituted({DELTA: DELTA / 2} if twice else {}).expression}
    rest = tuple(other.substituted(tuning) for other in rest)
    if is_tuning:
        reason = f"The second bound gives the least `{name}` that the first allows."
    return step.conclude(
        f"{outer.bound.title}, with a bound for {name.replace('_', ' ')}",
        f"{reason} {note}".strip(),
        Claim(outer.quantity.substituted(tuning), combined(hypotheses, rest), subject, forms, event),
        outer.bound.parameters.get("eps" if subject != "value" else "value"),
    )


def _put(formula: sympy.Expr, x: sympy.Symbol, value: sympy.Expr) -> sympy.Expr:
    return construction.substitute(formula, {x: value})
