"""Spending delta: on many events at once, or on a few with the best split."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import sympy

from boundcalc.formula.construction import substitute
from boundcalc.formula.shapes import as_monomial
from boundcalc.formula.special.best_split import BestSplit, Terms
from boundcalc.formula.special.minimum import Minimum
from boundcalc.formula.stable import written_out
from boundcalc.formula.symbols import names_in
from boundcalc.inversion import Root
from boundcalc.inversion.peeling import isolate
from boundcalc.rules.inference import Inference
from boundcalc.rules.premises import DELTA, EPS, Premise
from boundcalc.theorems import Form
from boundcalc.theorems.flattening import fresh_variable

Join = Callable[[sympy.Expr, sympy.Expr], sympy.Expr]


def logs_of_delta(*expressions: sympy.Basic) -> Iterator[tuple[sympy.Expr, sympy.Rational, sympy.Expr]]:
    """Each log(c * delta**k) in the expressions, with its k and c."""
    for call in {call for expression in expressions for call in expression.atoms(sympy.log)}:
        if DELTA in call.free_symbols and (monomial := as_monomial(call.args[0], DELTA)):
            yield call, *monomial


def shares(count: sympy.Expr, *expressions: sympy.Basic) -> dict[sympy.Expr, sympy.Expr]:
    """What to substitute in the expressions, to give each of `count` events its share of delta."""
    values = {DELTA: DELTA / count}
    if isinstance(count, sympy.exp):  # keep a log count outside the logs, as a person would
        values |= {call: call - k * count.args[0] for call, k, _ in logs_of_delta(*expressions)}
    return values


def shared(form: Form, subject: str, count: sympy.Expr) -> Form:
    """The formula when `count` events must all stay within one delta."""
    result = form.substituted(shares(count, *form.expressions()))
    if subject != "delta":
        return result
    envelope = None if result.envelope is None else count * result.envelope
    return Form(count * result.expression, result.conditions, envelope)


def split_level(first: Form, second: Form) -> Form:
    """The tail of a sum, from two tails. Sharing eps in the best way is the same as sharing delta."""
    share = fresh_variable("share", *first.expressions(), *second.expressions())

    def least(a: sympy.Expr, b: sympy.Expr) -> sympy.Expr:
        body = substitute(a, {EPS: EPS * share}) + substitute(b, {EPS: EPS * (1 - share)})
        return Minimum(body, share, sympy.S.Zero, sympy.S.One)

    envelope = None if first.envelope is second.envelope is None else least(first.smooth, second.smooth)
    return Form(least(first.expression, second.expression), first.conditions, envelope).requiring(
        *second.conditions
    )


def _is_worth_a_search(levels: Sequence[Form]) -> bool:
    """A search around a root would solve for it thousands of times, and equal levels share equally."""
    if any(level.expression.has(Root) or "delta" in names_in(*level.conditions) for level in levels):
        return False
    return len({level.expression for level in levels}) > 1


def split_sum(levels: Sequence[Form], is_even: bool) -> tuple[Form, str]:
    """The sum of levels that hold together with probability 1 - delta; and how delta was shared."""
    if len(levels) == 2:
        return split(levels[0], levels[1], sympy.Add, is_even)
    if is_even or not _is_worth_a_search(levels):
        return _evenly(
            levels, len(levels), sympy.Add
        ), f"The {len(levels)} events get equal shares of `delta`."
    share = fresh_variable("share", *(level.expression for level in levels))
    terms = Terms(*(substitute(level.expression, {DELTA: DELTA * share}) for level in levels))
    form = Form(BestSplit(terms, share)).requiring(*(c for level in levels for c in level.conditions))
    return form, f"The {len(levels)} events share `delta` in the best way, which needs no data."


def summed(levels: Sequence[Form], join: Callable[..., sympy.Expr] = sympy.Add) -> Form:
    """The sum of the levels, or another function of them, under all their conditions."""
    total = Form(join(*(level.expression for level in levels)))
    return total.requiring(*(condition for level in levels for condition in level.conditions))


def _evenly(levels: Sequence[Form], count: int, join: Callable[..., sympy.Expr]) -> Form:
    return summed([level.substituted({DELTA: DELTA / count}) for level in levels], join)


def split(first: Form, second: Form, join: Join, is_even: bool) -> tuple[Form, str]:
    """Two levels that hold together with probability 1 - delta, joined; and how delta was shared.

    The shares must be fixed in advance, so `is_even` must be true where a level moves with the data.
    """
    if is_even or not _is_worth_a_search((first, second)):
        return _evenly((first, second), 2, join), "Each event gets half of `delta`."
    share = fresh_variable("share", first.expression, second.expression)
    body = join(
        substitute(first.expression, {DELTA: DELTA * share}),
        substitute(second.expression, {DELTA: DELTA * (1 - share)}),
    )
    least = Form(Minimum(body, share, sympy.S.Zero, sympy.S.One), first.conditions)
    return least.requiring(
        *second.conditions
    ), "The two events share `delta` in the best way, which needs no data."


def joined(premises: Sequence[Premise], join: Callable[..., sympy.Expr], is_even: bool) -> tuple[Form, str]:
    """A rising function of the premises' levels, which hold together; and how delta was shared."""
    levels = [premise.level() for premise in premises]
    count = sum(premise.bound.probabilistic for premise in premises)
    if count == len(levels) == 2:
        return split(levels[0], levels[1], join, is_even)
    how = f"The {count} events get equal shares of `delta`." if count > 1 else ""
    return _evenly(levels, max(count, 1), join), how


def through_tail(premise: Premise, formula: sympy.Expr, x: sympy.Symbol, step: Inference) -> Form | None:
    """The tail of a rising formula in the premise's quantity x, if its level would be a root.

    A root hides how the bound moves with n, which the tail declares.
    """
    if premise.bound.subject != "delta" or not premise.level().expression.has(Root):
        return None
    found = isolate(formula, EPS, x, step.ranges)
    if found.core != x or found.sense > 0:
        return None
    crossing, *guards = map(written_out, (found.level, *found.guards))
    tail = premise.form(premise.bound.side).requiring(*premise.limits("eps")).substituted({EPS: crossing})
    return tail.requiring(*(condition for each in (crossing, *guards) for condition in step.positive(each)))
