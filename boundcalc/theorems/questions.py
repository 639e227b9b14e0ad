"""A call of `solve`, as an inequality for the inverter."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import sympy
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.formula import printing
from boundcalc.formula.construction import substitute
from boundcalc.formula.nodes import Binder, Ranges
from boundcalc.formula.spans import direction_of, span
from boundcalc.formula.special.minimum import Minimum
from boundcalc.formula.symbols import names_in, names_within, symbol
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.domains import Domain
from boundcalc.foundation.exact import Real
from boundcalc.inversion import Expectation, Inequality, Inverse, Root, inverse_of, solution
from boundcalc.theorems.binding import ranges_of, with_log_names
from boundcalc.theorems.inputs import read_number
from boundcalc.theorems.parameters import EFFECTS, LOG_NAMES, STANDARD, SUBJECTS, Parameter
from boundcalc.theorems.racing import Race, race_for
from boundcalc.theorems.roles import require_solvable
from boundcalc.theorems.solvable import Solvable
from boundcalc.theorems.steps import BEST_ROUTE, ROUTE

#: Where nothing better holds, a probability is still at most 1; where nothing is ruled out, a floor is 0.
_VACUOUS = {"delta": fmpq(1), "log_delta": fmpq(0)}
_NO_FLOOR = {"delta": fmpq(0), "n": fmpq(0)}


@dataclass(frozen=True)
class SolveQuestion:
    relation: Solvable
    target: str
    inverse: Inverse
    #: The inverter's values, with a placeholder for each that the caller passes.
    template: tuple[Real, ...]
    #: For each name passed: its reader, and its place in the template if the formula uses it.
    slots: tuple[tuple[str, Callable[[Any], Real], int | None], ...]
    vacuous: fmpq | None
    #: 1 for the least n that is enough, -1 for the greatest that the bound allows.
    n_sense: int = 1

    @cached_property
    def has_inner_search(self) -> bool:
        """Whether the formula holds a minimum or a root, so that one point may take seconds."""
        return self.inverse.inequality.left.has(Binder)

    @cached_property
    def race(self) -> Race | None:
        return race_for(self.inverse) if self.relation.direction == "upper" and self.n_sense > 0 else None


def question_for(relation: Solvable, target: str, names: Collection[str], n_sense: int = 1) -> SolveQuestion:
    """What is asked when `target` is wanted and `names` are passed."""
    if target in names or (target in relation.fixed and target not in relation.parameters):
        raise BoundError(f"{target} is the target, and also has a value. Leave out one or the other.")
    relation = with_log_names(relation, {target, *names})
    passed = [relation.parameter(name) for name in names]
    relation.parameter(target)
    if relation.probabilistic:
        require_solvable(relation, target)
    # Numbers stay out of the formula: one compiled program then serves every value, and no power blows up.
    numbers = {k: v for k, v in relation.fixed.items() if v.is_Rational and k not in relation.parameters}
    inverse = inverse_for(relation, target, numbers, n_sense)
    order = [name.name for name in inverse.inequality.symbols]
    if missing := [name for name in order if name not in {target, *names, *numbers}]:
        wanted = " and ".join(f"{name} ({relation.parameters[name].meaning})" for name in missing)
        raise BoundError(f"{relation.id} needs {wanted} to solve for {target}.")
    template = tuple(fmpq(numbers[name].p, numbers[name].q) if name in numbers else fmpq(0) for name in order)
    slots = tuple((p.name, _reader(p), order.index(p.name) if p.name in order else None) for p in passed)
    vacuous = _NO_FLOOR if relation.direction != "upper" else _VACUOUS if relation.probabilistic else {}
    return SolveQuestion(relation, target, inverse, template, slots, vacuous.get(target), n_sense)


def _reader(parameter: Parameter) -> Callable[[Any], Real]:
    """A loop passes most values again and again, and reading one exactly costs a tenth of a solve."""
    return lru_cache(maxsize=8, typed=True)(partial(read_number, name=parameter.name, parameter=parameter))


def expression_for(relation: Solvable, target: str) -> sympy.Expr:
    """The target as an expression that is right at all values, so that it can stand inside another."""
    if target == relation.subject:
        return relation.expression
    found = solution(inverse := inverse_for(relation, target), everywhere=True)
    sense = found.sense if isinstance(found, Root) else inverse.isolated.sense
    if sense < 0 and relation.direction == "upper" and {target, relation.subject} == {"eps", "delta"}:
        raise BoundError(
            f"{relation.id} gives a larger {relation.subject} at a larger {target}, so it has no least "
            f"{target} to build on. Check the signs in its formula and conditions."
        )
    return found


def inverse_for(relation: Solvable, target: str, kept: Collection[str] = (), n_sense: int = 1) -> Inverse:
    """The inverse on the current side, with every fixed value but those `kept` written into the formula.

    For a lower bound the inequality is turned round: it holds at the values that are ruled out.
    """
    form, mapping = relation.form, {symbol(k): v for k, v in relation.fixed.items() if k not in kept}
    left, right = (substitute(side, mapping) for side in (form.expression, symbol(relation.subject)))
    if target not in names_in(left, right):
        raise BoundError(
            f"The formula of {relation.id} does not depend on {target} here, so it cannot set it."
        )
    conditions = [substitute(condition, mapping) for condition in form.conditions]
    if sympy.false in conditions:
        raise relation.unmet(form.conditions[conditions.index(sympy.false)])
    conditions = [c for c in (*conditions, *relation.limits) if c is not sympy.true]
    envelope = None if form.envelope is None else substitute(form.envelope, mapping)
    used = names_in(left, right, *conditions, *([] if envelope is None else [envelope]))
    known = {name: relation.declared[name] for name in kept} | dict(relation.parameters)
    domains = {p.symbol: p.domain for name, p in sorted(known.items()) if name in used}
    x, expected = symbol(target), _expectation(relation, target)
    if n_sense < 0 and not expected.declared:
        expected = Expectation(n_sense)
    if relation.direction == "upper":
        if not relation.audited:
            _require_safe_minima(relation, left, ranges_of(known))
            if any(condition.has(Minimum) for condition in form.conditions):
                _require_safe_sources(relation)
        return inverse_of(
            Inequality(left, right, tuple(domains.items()), tuple(conditions), envelope), x, expected
        )
    if left.has(Binder):
        raise BoundError(
            f"{relation.id} is a lower bound, and a minimum, root or integral is computed only from above. "
            "Write its formula without one."
        )
    if x == right and target == "value":  # a floor below 0 must not be raised to 0
        domains[x] = replace(domains[x], low=None, low_closed=False)
    if x == right and target == "n" and not any(x in condition.free_symbols for condition in conditions):
        domains[x] = Domain(fmpq(0), None, True, integer=True)
    ruled_out = Inequality(right, left, tuple(domains.items()), tuple(conditions), strict=domains[x].integer)
    return inverse_of(ruled_out, x, Expectation(expected.sense and -expected.sense, expected.declared))


def _expectation(relation: Solvable, target: str) -> Expectation:
    """The declared effects of all the parameters that the target enters through, if they agree."""
    declared, x = relation.declared or relation.parameters, symbol(target)
    used = names_in(relation.form.expression) | {relation.subject}
    if relation.parameters[target].effect == "falls then rises":
        return Expectation(windowed=True)
    if relation.subject == "delta" and target not in names_in(*relation.fixed.values()):
        if target == "eps" and _is_tail_of_expression(relation):  # a bound at one level covers all above it
            return Expectation(1, declared=True, audited=True)
        if target == "n" and _has_route_falling_in_n(relation):
            return Expectation(1, declared=True)
    senses, peaked = set(), False
    for name in used:
        path = relation.fixed.get(name, symbol(name))
        if x in path.free_symbols:
            effect = "decreasing" if name == relation.subject else declared[name].effect
            direction = direction_of(path, ranges_of(relation.parameters), x)
            senses.add(
                -EFFECTS[effect] * direction
                if effect in EFFECTS and direction and effect != "falls then rises"
                else None
            )
            peaked |= effect == "rises then falls"
    if (
        len(senses) == 1
        and None not in senses
        and not (peaked and any(x in e.free_symbols for e in relation.fixed.values()))
    ):
        return Expectation(senses.pop(), declared=True, audited=relation.audited, peaked=peaked)
    envelope = relation.form.envelope
    is_enveloped = envelope is not None and x in relation.resolved(envelope).free_symbols
    is_scanned = is_enveloped and relation.parameters[target].domain.integer
    return Expectation(1 if is_scanned else _likely_sense(relation, target))


def _is_tail_of_expression(relation: Solvable) -> bool:
    is_derived = any(step.derivation and step.derivation.rule == ROUTE for step in relation.steps)
    spoken = names_within((relation.quantity, *relation.hypotheses))
    return is_derived and relation.direction == "upper" and not relation.assumed and "eps" not in spoken


def _has_route_falling_in_n(relation: Solvable) -> bool:
    """`derive` declares that only where n counts the rows of averages, and then it holds of every route."""
    step = relation.derivation
    sizes = [route.parameters.get("n") for route in step.premises] if step and step.rule == BEST_ROUTE else []
    return any(n and n.effect == "decreasing" for n in sizes)


def _likely_sense(relation: Solvable, target: str) -> int | None:
    """Which way to ask when nothing is declared of the formula. The answer must then be proved."""
    usual = LOG_NAMES.get(target, target)

    def raises(values: Iterable[sympy.Expr]) -> bool:
        return any(direction_of(e, ranges_of(relation.parameters), symbol(target)) == 1 for e in values)

    arguments = [relation.fixed, *(term.arguments for term in relation.terms())]
    if usual in ("n", *SUBJECTS) or raises(each["n"] for each in arguments if "n" in each):
        return 1
    # A claim that covers more is harder to meet.
    if raises(term.arguments[name] for term in relation.terms() for name in term.traits.covers_smaller):
        return -1
    # The other standard counts are sizes of a class. A count of your own may as well be one of steps.
    return -1 if usual in STANDARD and STANDARD[usual].domain.integer else None


def _require_safe_minima(relation: Solvable, formula: sympy.Expr, ranges: Ranges) -> None:
    """A minimum is found from above, which understates a formula that falls with it if a dip is missed."""
    rests_on_rules = False
    for node in formula.atoms(Minimum):
        value = sympy.Dummy(real=True)
        sense = direction_of(
            formula.xreplace({node: value}), {**ranges, value: span(node, ranges).value}, value
        )
        # A rule's conclusion rises with the minima that the rule brings in, even where that cannot be shown.
        if sense is None and relation.derivation is not None:
            rests_on_rules = True
        elif sense not in (0, 1) and not node.is_found_globally(ranges):
            raise BoundError(
                f"The formula of {relation.id} is not proved to rise with {printing.text(node)}, whose "
                "objective is not proved convex. A dip that the search missed could make the bound false. "
                "Take the min of minima over ranges on which it is convex, or write the minimiser in."
            )
    if rests_on_rules:
        _require_safe_sources(relation)


def _require_safe_sources(relation: Solvable) -> None:
    """The same for the user's entries that it rests on, whose conditions a missed dip must not meet."""
    for entry in relation.steps.statements:
        if isinstance(entry, Solvable) and not (entry.audited or entry.derivation):
            shortfalls = (c.lts - c.gts for c in entry.form.conditions if c.has(Minimum))
            for formula in (entry.form.expression, *shortfalls):
                _require_safe_minima(entry, entry.resolved(formula), ranges_of(entry.parameters))
