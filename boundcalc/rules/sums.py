"""Sums: of several bounded quantities and constants, or of one quantity over a list of values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import reduce
from typing import Literal, NamedTuple, get_args

import sympy
from flint import fmpq
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError, quoted
from boundcalc.formula.evaluation import value_at
from boundcalc.formula.nodes import Binder, Ranges, rational
from boundcalc.formula.spans import sign_of
from boundcalc.formula.symbols import bound_variable, names_in, symbol
from boundcalc.foundation.arguments import read_choice
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.exact import float_above
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import rounded_up
from boundcalc.inversion import Root
from boundcalc.rules.complexity import COMPLEXITIES, add_classes
from boundcalc.rules.inference import Argument, Claim, Inference, real
from boundcalc.rules.premises import DELTA, Premise, is_about
from boundcalc.rules.splitting import split_level, split_sum, summed, through_tail
from boundcalc.rules.variables import add_dependent
from boundcalc.theorems import Bound, Form, Parameter, Statement, Term
from boundcalc.theorems.inputs import is_array
from boundcalc.theorems.parameters import SUBJECTS
from boundcalc.theorems.roles import require_whole
from boundcalc.vocabulary.terms import hypothesis, quantity
from boundcalc.vocabulary.traits import Traits

Split = Literal["best", "even"]
_PAIR = ("first_term", "second_term")
_MAX_ITEMS = 10_000
_MOST_DIGITS = 50


class _Summand(NamedTuple):
    level: Form
    #: Whether it takes a share of delta.
    is_random: bool


def _summands(premise: Premise) -> list[_Summand]:
    """The levels that a bound is the sum of.

    A split inside a split would be a search inside a search, so an earlier sum is taken apart.
    """
    whole, step = premise.bound, premise.stated.derivation
    if whole.probabilistic and step and step.rule == "add" and not premise.is_tuned:
        values = {symbol(name): value for name, value in premise.stated.fixed.items()}
        parts = [Premise.read("add", part, tuned=True) for part in step.premises]
        # In a file the steps are only a record, so they must still describe the whole.
        names = {name for part in parts for name in part.bound.parameters} - premise.stated.fixed.keys()
        recorded = tuple(term.substituted(values) for term in _terms_of_sum(parts))
        is_described = recorded == (whole.quantity, *whole.hypotheses)[: len(recorded)]
        if is_described and names <= {*whole.parameters, "value"}:
            kept = [c for c in whole.form.conditions if names_in(c).isdisjoint(("eps", "delta"))]
            return [
                _Summand(level.substituted(values).requiring(*kept), is_random)
                for part in parts
                for level, is_random in _summands(part)
            ]
    return [_Summand(premise.level(), whole.probabilistic)]


def _pieces(premise: Premise) -> list[tuple[Term, tuple[Term, ...]]]:
    """Each quantity that the bound is about the sum of, with its own hypotheses."""
    about = premise.quantity
    groups = [term for term in premise.hypotheses if not term.traits.procedural]
    is_grouped = len(groups) == len(about.parts) and {t.name for t in groups} <= {*_PAIR, "numbered_term"}
    if about.name == "total" and is_grouped:
        return [(part, group.parts) for part, group in zip(about.parts, groups, strict=True)]
    return [(premise.sided_quantity, premise.hypotheses)]


def _terms_of_sum(premises: Sequence[Premise]) -> tuple[Term, ...]:
    """The quantity, then the hypotheses."""
    parts, groups = zip(*(piece for premise in premises for piece in _pieces(premise)), strict=True)
    if len(groups) == len(_PAIR):
        hypotheses = [hypothesis(name, *group) for name, group in zip(_PAIR, groups, strict=True)]
    else:
        hypotheses = [hypothesis("numbered_term", *group, position=k) for k, group in enumerate(groups, 1)]
    return quantity("total", *parts), *hypotheses


def _conclude(step: Inference, terms: Sequence[Term], summands: Sequence[_Summand], is_even: bool) -> Bound:
    random, sure = ([level for level, is_random in summands if is_random == kind] for kind in (True, False))
    how = ""
    if len(random) > 1:
        together, how = split_sum(random, is_even)
        # Every procedure that is tuned by delta is tuned anew, a sure bound's too.
        share = {DELTA: DELTA / len(random)}
        terms, sure = [term.substituted(share) for term in terms], [each.substituted(share) for each in sure]
        random = [together]
    form = summed([*random, *sure])
    form = replace(form, expression=_collected(form.expression, step.ranges))
    return _said(step, Claim(terms[0], tuple(terms[1:]), "eps" if random else "value", {None: form}), how)


def _collected(total: sympy.Expr, ranges: Ranges) -> sympy.Expr:
    """A sum with like terms together. A coefficient that would fill a line is rounded up to 17 digits."""
    groups: dict[sympy.Expr, list[sympy.Expr]] = {}
    for term in sympy.Add.make_args(total):
        number, shape = term.as_independent(*total.free_symbols, Binder, as_Add=False)
        groups.setdefault(shape, []).append(number)
    terms = []
    for shape, numbers in groups.items():
        number = sympy.Add(*numbers)
        digits = sum(math.log10(abs(each.p) * each.q + 1) for each in number.atoms(sympy.Rational))
        if digits > _MOST_DIGITS and sign_of(shape, ranges) == 1:
            above = float_above(value_at(number, {}))
            number = (
                rational(Decimal(rounded_up(fmpq(*above.as_integer_ratio()), 17)))
                if math.isfinite(above)
                else number
            )
        terms.append(number * shape)
    return sympy.Add(*terms)


def _said(step: Inference, claim: Claim, how: str) -> Bound:
    reason = f"If each quantity stays under its level, so does the sum. {how}"
    return step.conclude("Bound on the sum", reason.strip(), claim)


def _must_be_even(premise: Premise) -> bool:
    """The shares are fixed in advance; and a procedure that is tuned for its share must know it."""
    return premise.bound.probabilistic and (bool(premise.varying) or premise.is_tuned)


def _constant(values: Sequence[Argument], step: Inference) -> Bound:
    """The sure bound of the constants by themselves, in the parameters of the sum that they join."""
    slot = real("constant", "constant that is added")
    number = sympy.Add(*(step.argument(value, slot, is_pointwise=True) for value in values))
    own = Inference("constant")
    own.parameters = step.parameters
    claim = Claim(quantity("constant", constant=number), (), "value", {None: Form(number)})
    return own.conclude("A constant", "It is its own bound.", claim)


@with_default_settings
@progress("Adding")
def add(
    first: Bound | Argument, second: Bound | Argument, *more: Bound | Argument, split: Split = "best"
) -> Bound:
    """A bound on a sum of quantities, each on its current side, and of constants.

    Nothing is assumed of their dependence. Log-MGFs give that of the sum of the variables, and
    complexities that of the sum of the classes. A name that several use is one parameter.
    delta is split in the best way; or evenly, on request or where a level moves with the data.

    >>> from boundcalc.catalog import hoeffding
    >>> total = add(hoeffding.given(width=1), hoeffding.given(width=9))
    >>> round(total.solve("eps", n=1000, delta=0.05), 6)
    0.44661
    >>> add(hoeffding.given(side="upper", width=1), "beta").formula("eps")
    beta + sqrt(2)*sqrt(log(1/delta))/(2*sqrt(n))
    """
    operands, is_even = (first, second, *more), read_choice(split, "split", get_args(Split)) == "even"
    if not (bounds := [each for each in operands if isinstance(each, Statement)]):
        raise BoundError(
            f"add takes at least one bound, such as an entry of the catalog; got {quoted(first)}."
        )
    are_variables = any(is_about(each, "log_mgf") for each in operands)
    if are_variables or all(is_about(each, *COMPLEXITIES) for each in operands):
        if is_even:
            raise BoundError("These bounds are sure, so add has no delta to split. Leave split out.")
        return reduce(add_dependent if are_variables else add_classes, operands)  # type: ignore[arg-type, return-value]
    step = Inference("add")
    premises = [step.premise(bound, tuned=True) for bound in bounds]
    if constants := [each for each in operands if not isinstance(each, Statement)]:
        premises.append(step.premise(_constant(constants, step)))
    summands = [summand for premise in premises for summand in _summands(premise)]
    is_even = is_even or any(map(_must_be_even, premises))
    terms = _terms_of_sum(premises)
    if len(summands) == 2 and not is_even and any(level.expression.has(Root) for level, _ in summands):
        one, other = (premise.free_tail() for premise in premises)
        if one and other:
            claim = Claim(terms[0], terms[1:], "delta", {None: split_level(one, other)})
            return _said(step, claim, "They share `eps` in the best way.")
    if len(random := [premise for premise in premises if premise.bound.probabilistic]) == 1:
        sure, x = summed([each.level() for each in premises if each is not random[0]]), sympy.Dummy(real=True)
        if tail := through_tail(random[0], x + sure.expression, x, step):
            return _said(
                step, Claim(terms[0], terms[1:], "delta", {None: tail.requiring(*sure.conditions)}), ""
            )
    return _conclude(step, terms, summands, is_even)


def _items(step: Inference, premise: Premise, slot: Parameter, values: object) -> list[sympy.Expr]:
    if slot.name in SUBJECTS:
        raise BoundError(f"sum_over works {slot.name} out for the whole sum, so it takes no list for it.")
    if not is_array(values) or getattr(values, "ndim", 1) != 1 or not 0 < len(values) <= _MAX_ITEMS:  # type: ignore[arg-type]
        raise BoundError(f"{slot.name} must be a list of 1 to {_MAX_ITEMS:,} values; got {quoted(values)}.")
    weights = [term.arguments[term.traits.weight] for term in premise.bound.terms() if term.traits.weight]
    if slot.name in names_in(*weights):
        raise BoundError(
            f"{slot.name} is a weight of a union, and a list of them need not sum to at most 1. Use add."
        )
    items = [step.argument(value, slot) for value in values]  # type: ignore[attr-defined]
    for item in items:
        require_whole(premise.bound, slot, item, step.parameters)
    return items


def _listed(slot: Parameter, items: Sequence[sympy.Expr]) -> Term:
    """The hypothesis that holds a list. It keeps the parameter's role, for later rules to see."""
    values = {f"item_{number}": item for number, item in enumerate(items, 1)}
    wording = "{index} runs through " + ", ".join(f"{{{name}}}" for name in values)
    traits = Traits(tuple(values) if slot.observed else (), tuple(values) if slot.simultaneous else ())
    return Term("listed_values", {"index": bound_variable(slot.name), **values}, wording, traits=traits)


@with_default_settings
@progress("Adding")
def sum_over(bound: Bound, /, *, split: Split = "even", **lists: ArrayLike | Sequence[Argument]) -> Bound:
    """The sum of a quantity over a list of values of a parameter. Several lists run side by side.

    The list is fixed in advance, and nothing is assumed of the dependence between its items. They share
    delta, unless the bound covers all values of the parameter at once.

    >>> from boundcalc.catalog import hoeffding
    >>> sum_over(hoeffding.given(side="upper"), width=[1, 2, 5]).formula("eps")
    4*sqrt(2)*sqrt(log(3/delta))/sqrt(n)
    """
    step = Inference("sum_over")
    premise, is_even = step.premise(bound, tuned=True), read_choice(split, "split", get_args(Split)) == "even"
    if not lists:
        raise BoundError("sum_over takes a list under the name of a parameter, as in gap=[0.1, 0.2].")
    slots = [premise.bound.parameter(name) for name in lists]
    columns = [
        _items(step, premise, slot, values) for slot, values in zip(slots, aligned(lists), strict=True)
    ]
    if len(lengths := sorted({len(column) for column in columns})) > 1:
        raise BoundError(f"The lists must be equally long; they have {lengths[0]} and {lengths[-1]} values.")
    level, names = premise.level(), [slot.symbol for slot in slots]
    summands = [
        _Summand(level.substituted(dict(zip(names, row, strict=True))), premise.bound.probabilistic)
        for row in zip(*columns, strict=True)
    ]
    if premise.bound.probabilistic and all(slot.simultaneous for slot in slots):
        summands = [_Summand(summed([level for level, _ in summands]), True)]
    indices = {x: bound_variable(x.name) for x in names}
    total = quantity("sum_over_items", premise.sided_quantity, size=lengths[0])
    each = hypothesis("each_item", *premise.hypotheses)
    terms = [total.substituted(indices), *map(_listed, slots, columns), each.substituted(indices)]
    return _conclude(step, terms, summands, is_even or _must_be_even(premise))
