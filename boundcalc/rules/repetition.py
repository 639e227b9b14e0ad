"""Independent repetition: the least, or the median, of the results of several runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy

from boundcalc.formula.construction import build
from boundcalc.formula.rewriting import extreme
from boundcalc.formula.special.divergence_functions import Kl
from boundcalc.formula.special.tail_functions import BinomialTail
from boundcalc.foundation.domains import COUNT
from boundcalc.foundation.precision import with_default_settings
from boundcalc.rules.inference import Argument, Claim, Inference
from boundcalc.rules.premises import DELTA, FormSide, Premise
from boundcalc.rules.splitting import summed
from boundcalc.theorems import Bound, Form, Parameter, Term
from boundcalc.vocabulary.terms import hypothesis, quantity

_RUNS = Parameter("runs", "number of independent runs", COUNT, (3, 15))
_HALF = sympy.S.Half
Chance = Callable[[sympy.Expr], sympy.Expr]


def _read(step: Inference, bound: Bound) -> Premise:
    premise = step.premise(bound).probable()
    if premise.varying:
        raise premise.refusal(f"every run must meet the same bound, but {premise.varying[0]}")
    if premise.has_signed_sides:
        return premise
    # Only the quantity on its current side can be compared between runs.
    forms: dict[FormSide, Form] = {None: premise.bound.form}
    return replace(
        premise, bound=replace(premise.bound, quantity=premise.sided_quantity, forms=forms, side=None)
    )


def _terms(name: str, premise: Premise, count: sympy.Expr) -> tuple[Term, tuple[Term, ...]]:
    """The runs are compared with their signs, and a side is then taken of the result."""
    about = quantity(name, replace(premise.quantity, side=premise.quantity.side or "upper"), runs=count)
    return about, (hypothesis("independent_runs", *premise.hypotheses),)


def _through(tail: Form, chance: Chance, smooth: Chance | None = None) -> Form:
    """A tail put through a rising function; `smooth` is one above that, with no jumps."""
    has_envelope = smooth is not None or tail.envelope is not None
    envelope = (smooth or chance)(tail.smooth)
    return Form(chance(tail.expression), tail.conditions, envelope if has_envelope else None)


def _merged(join: Callable[..., sympy.Expr], *forms: Form) -> Form:
    has_envelope = any(form.envelope is not None for form in forms)
    envelope = join(*(form.smooth for form in forms)) if has_envelope else None
    return replace(summed(forms, join), envelope=envelope)


def _capped(chance: sympy.Expr, top: sympy.Expr = sympy.S.One) -> sympy.Expr:
    return extreme(sympy.Min, chance, top)


def _of_least(chance: sympy.Expr, runs: sympy.Expr, side: FormSide) -> sympy.Expr:
    """The chance that the least of the runs fails, from that of one. With 1/runs, it goes the other way."""
    return 1 - build(sympy.Pow, 1 - chance, runs) if side == "lower" else build(sympy.Pow, chance, runs)


@with_default_settings
def repeat_minimum(bound: Bound, runs: Argument = "runs") -> Bound:
    """The least of the quantity over independent runs: too high only if all are, too low if any is.

    For an estimate that is never below the truth, start from a bound on its excess.

    >>> from boundcalc import catalog
    >>> repeat_minimum(catalog.markov).solve("runs", mean=1, eps=2, delta=0.001)
    10
    """
    step = Inference("repeat_minimum")
    premise = _read(step, bound)
    count, subject, stated = step.argument(runs, _RUNS), premise.bound.subject, premise.bound.forms

    def one_side(side: FormSide, delta: sympy.Expr = DELTA) -> Form:
        known = side if side in stated else "two"
        if subject == "delta":
            return _through(
                premise.tail(known), lambda p: _of_least(_capped(p) if side == "lower" else p, count, side)
            )
        return premise.form(known).plain().substituted({DELTA: _of_least(delta, 1 / count, side)})

    sides = {*stated, "upper", "lower"} if "two" in stated else {*stated}
    forms: dict[FormSide, Form] = {side: one_side(side) for side in (None, "upper", "lower") if side in sides}
    if len(forms) == 2 and subject == "delta":
        forms["two"] = _merged(sympy.Add, *forms.values())
    elif len(forms) == 2:
        halves = (one_side(side, DELTA / 2) for side in forms)
        forms["two"] = _merged(lambda *levels: extreme(sympy.Max, *levels), *halves)
    return step.conclude(
        "Least of independent runs",
        "The least result is too high only if every run is, and too low if any run is.",
        Claim(*_terms("least_of_runs", premise, count), subject, forms, premise.bound.event),
        premise.bound.parameters["eps"],
    )


@with_default_settings
def repeat_median(bound: Bound, runs: Argument = "runs") -> Bound:
    """The median of the quantity over independent runs, which fails only if half of them do.

    An even number of runs is worse than one fewer, so solving for `runs` gives an odd number.

    >>> from boundcalc import catalog
    >>> repeat_median(catalog.chebyshev).solve("runs", n=400, variance=1, eps=0.1, delta=0.05)
    9
    """
    step = Inference("repeat_median")
    premise = _read(step, bound)
    known, count = set(step.parameters), step.argument(runs, _RUNS)
    if count.is_Symbol and count.name not in known and step.parameters[count.name].domain.integer:
        step.parameters[count.name] = replace(step.parameters[count.name], odd=True)

    def half_fail(p: sympy.Expr) -> sympy.Expr:
        return BinomialTail(count, count / 2, _capped(p))

    def by_chernoff(p: sympy.Expr) -> sympy.Expr:
        return sympy.exp(-count * Kl(_HALF, _capped(p, _HALF)))

    tails = {side: premise.tail(side) for side in premise.bound.forms}
    forms = {
        side: _through(tail, half_fail, by_chernoff if count.free_symbols else None)
        for side, tail in tails.items()
    }
    # Half of the runs must fail on the same side, which is rarer unless one side is as likely as both.
    if {"upper", "lower"} <= tails.keys() and tails.get("two") != tails["upper"]:
        apart = _merged(sympy.Add, forms["upper"], forms["lower"])
        is_sum = (
            "two" not in tails
            or tails["two"].expression == tails["upper"].expression + tails["lower"].expression
        )
        forms["two"] = (
            apart if is_sum else _merged(lambda *both: extreme(sympy.Min, *both), apart, forms["two"])
        )
    return step.conclude(
        "Median of independent runs",
        "The median leaves an interval only if at least half of the runs do, and their number is binomial.",
        Claim(*_terms("median_of_runs", premise, count), "delta", forms, premise.bound.event),
        premise.bound.parameters["eps"],
    )
