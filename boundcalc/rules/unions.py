"""Union bounds: over a count, over weights and over a doubling grid."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import sympy

from boundcalc.errors import BoundError, quoted
from boundcalc.formula.construction import build
from boundcalc.formula.rewriting import extreme
from boundcalc.formula.spans import direction_of
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation.domains import Domain
from boundcalc.foundation.precision import with_default_settings
from boundcalc.rules.inference import Argument, Claim, Inference, combined
from boundcalc.rules.premises import DELTA, Premise
from boundcalc.rules.splitting import shared, shares
from boundcalc.rules.weights import read_weight
from boundcalc.theorems import Bound, Form, Parameter, Term
from boundcalc.theorems.parameters import STANDARD
from boundcalc.vocabulary.terms import consequences, hypothesis, quantity, walk

_RATIO = Parameter("ratio", "ratio of neighbouring points of the grid", Domain.parse("(1, inf)"), (1.1, 2))


def as_losses(premise: Premise) -> tuple[Term, ...] | None:
    """The hypotheses on a mean of independent variables, said of every loss in a class; if they can be."""
    known = consequences(premise.hypotheses)
    is_independent = any(term.name == "pairwise_independent" for term in known) and not any(
        term.traits.sampling == "dependent" for term in known
    )
    if premise.quantity.name != "mean_deviation" or not is_independent:
        return None
    of_sample = consequences([hypothesis("iid_sample")])
    rest = [term for term in premise.hypotheses if term not in of_sample]
    losses = [term.restated("losses") for term in rest if "losses" in term.traits.restated]
    if others := [term for term in rest if "losses" not in term.traits.restated]:
        losses.append(hypothesis("each_member", *others))
    return (hypothesis("iid_sample"), *losses)


@with_default_settings
def union(
    bound: Bound,
    size: Argument | None = None,
    *,
    log_size: Argument | None = None,
    prior: Argument | Sequence[Argument] | None = None,
) -> Bound:
    """The bound for many members at once. Pass their number, its log, or a member's prior weight.

    `prior` may also be the list of all the weights, whose sum is then checked; the result has a
    parameter `prior`. Or it may be a formula in indices such as k or n = 1, 2, ..., whose sum is then proved.
    A deviation of a mean becomes a uniform deviation over a finite class. A procedure that depends on
    delta is tuned anew for each member's share.

    >>> from boundcalc import catalog, symbols
    >>> union(catalog.hoeffding, size=symbols.size).solve("n", eps=0.05, delta=0.05, size=100, width=1)
    1659
    """
    step = Inference("union")
    premise = step.premise(bound, tuned=True).probable()
    if sum(value is not None for value in (size, log_size, prior)) != 1:
        raise BoundError("union takes exactly one of size, log_size and prior.")
    each = hypothesis("each_member", *premise.hypotheses)
    limits: list[sympy.Basic] = []
    if prior is not None:
        weight, limits = read_weight(step, prior)
        count, title = 1 / weight, "Weighted union bound"
        is_series = bool(weight.free_symbols) and not weight.is_Symbol
        about = quantity("chosen_member", premise.quantity)
        if is_series and len(indices := weight.free_symbols) == 1:
            about = quantity("at_every_index", premise.quantity, index=next(iter(indices)))
        weights = hypothesis("indexed_weights" if is_series else "member_weight", prior=weight)
        hypotheses: tuple[Term, ...] = (each, weights)
        reason = "Each member gets `delta` times its weight, and the weights sum to at most 1."
    else:
        if size is None:
            count = build(sympy.exp, step.argument(log_size, STANDARD["log_size"]))
        else:
            count = step.argument(size, STANDARD["size"])
        title = "Union bound"
        reason = "The chance that some member fails is at most the sum of their chances."
        about, hypotheses = quantity("largest", premise.quantity, size=count), (each,)
        if (losses := as_losses(premise)) is not None:
            about = quantity("uniform_deviation", n=premise.n)
            hypotheses = (*losses, hypothesis("finite_class", size=count))
    subject = premise.bound.subject
    forms = {
        side: shared(premise.form(side), subject, count).requiring(*limits) for side in premise.bound.forms
    }
    share = shares(count, *(e for term in (about, *hypotheses) for e in term.expressions()))
    hypotheses = tuple(term.substituted(share) for term in hypotheses)
    claim = Claim(about.substituted(share), hypotheses, subject, forms, premise.bound.event)
    return step.conclude(title, reason, claim, premise.bound.parameters["eps"])


def _loosening(premise: Premise, x: sympy.Symbol, step: Inference) -> int:
    """1 if a larger x makes the claim cover more, -1 if a smaller one does."""
    directions = set()
    for term in walk((premise.quantity, *premise.hypotheses)):
        for name, value in term.arguments.items():
            if x not in value.free_symbols:
                continue
            direction = direction_of(value, step.ranges, x)
            if name in term.traits.covers_larger:
                directions.add(direction and -direction)
            elif name in term.traits.covers_smaller:
                directions.add(direction)
            elif not term.traits.follows_class:
                raise premise.refusal(
                    f'{x} is no margin, nor a limit on the class; it stands in "{term.text}". A term of your '
                    "own under which the classes are nested can declare the trait covers_smaller"
                )
    if directions not in ({1}, {-1}):
        raise premise.refusal(f"{x} is not a margin, or a limit under which the classes are nested")
    return directions.pop() or 0


@with_default_settings
def doubling_grid(
    bound: Bound, parameter: str | sympy.Symbol, *, start: Argument, ratio: Argument = 2
) -> Bound:
    """The bound for a norm or margin that is chosen after seeing the data.

    The grid runs up from `start` for a norm, and down from it for a margin; a value on the other side
    of `start` counts as `start`. Point k = 0, 1, ... gets delta / ((k + 1) (k + 2)).

    >>> from boundcalc import catalog, rules
    >>> linear = rules.margin(catalog.linear_l2_rademacher, margin=1)
    >>> after = doubling_grid(linear, "weight_norm", start=1)
    >>> round(after.solve("eps", n=10_000, delta=0.05, weight_norm=4, input_norm=1), 6)
    0.177308
    """
    step = Inference("doubling_grid")
    premise = step.premise(bound).probable()
    if not premise.quantity.traits.supremum:
        raise premise.refusal(
            "it needs a bound on a largest value over a class, such as uniform_deviation. A quantity of your "
            "own can declare the trait supremum"
        )
    chosen = premise.bound.parameter(str(parameter))
    x, domain, subject = chosen.symbol, chosen.domain, premise.bound.subject
    direction = _loosening(premise, x, step)
    if chosen.role != "advance":
        raise premise.refusal(f"{x} is not fixed in advance there, so a grid has nothing to choose")
    first = step.argument(start, replace(chosen, name="start", meaning=f"first point of the grid for {x}"))
    factor = step.argument(ratio, _RATIO)
    if x.name in names_in(first, factor):
        raise BoundError(f"The grid is fixed before {x} is chosen, so start and ratio cannot use {x}.")
    if domain.low is None or domain.low < 0 or first == 0 or (domain.low if direction < 0 else domain.high):
        raise premise.refusal(f"a grid from {quoted(first)} would not stay within {domain}, the range of {x}")
    if domain.integer and not (first.is_Integer and factor.is_Integer and direction > 0):
        raise BoundError(f"{x} is a whole number, so start and ratio must be whole numbers too.")
    near = extreme(sympy.Max if direction > 0 else sympy.Min, x, first)
    # The first point at or beyond `near` has an index below this, and is within one ratio of it.
    index = sympy.log((near / first) ** direction) / sympy.log(factor) + 1
    step.touched.add(x.name)
    step.assign({x.name: "simultaneous"})
    forms = {}
    for side in premise.bound.forms:
        form = premise.form(side).plain()
        if names_in(*form.conditions) & {x.name, "delta"}:
            raise premise.refusal(
                f"it has a condition on {x} or delta, which would have to hold on all the grid"
            )
        _require_monotone(premise, form, x, direction, step)
        _require_monotone(premise, form, DELTA, -1, step)
        forms[side] = shared(
            form.substituted({x: near * factor**direction}), subject, (index + 1) * (index + 2)
        )
    grid = hypothesis("chosen_after_data", chosen=x, start=first, ratio=factor)
    return step.conclude(
        f"Union bound over a grid for {x}",
        "Point $j$ of the grid gets a share $1/((j + 1)(j + 2))$ of `delta`, and these sum to 1. "
        f"Any `{x}` is covered by the next point, which is within one ratio of it.",
        Claim(premise.quantity, combined(premise.hypotheses, [grid]), subject, forms, premise.bound.event),
        premise.bound.parameters["eps"],
    )


def _require_monotone(premise: Premise, form: Form, x: sympy.Symbol, direction: int, step: Inference) -> None:
    ranges = {**step.ranges, symbol("eps"): (0.0, premise.bound.parameters["eps"].domain.ends[1])}
    declared = premise.bound.audited and premise.bound.parameters[x.name].effect
    if declared == ("increasing" if direction > 0 else "decreasing"):
        return
    if direction_of(form.expression, ranges, x) not in (0, direction):
        way = "rise" if direction > 0 else "fall"
        raise premise.refusal(f"its formula is not proved to be monotone in {x}; it must {way} as {x} grows")
