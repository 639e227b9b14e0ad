"""A claim at one choice of its parameters: what it then says, and what scenarios may read."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any, Literal

import numpy as np
import sympy
from flint import fmpq

from boundcalc.checking.judging import Target
from boundcalc.checking.laws.base import Event, Inapplicable, is_ordinary, log_of, rational
from boundcalc.checking.setting import Arguments, Breadth, Setting
from boundcalc.errors import BoundError, NoSolution, quoted
from boundcalc.formula.symbols import names_in, symbol
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.exact import MAX_BITS, midpoint
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision
from boundcalc.theorems.bound import Relation
from boundcalc.theorems.inputs import is_array, is_formula, read_number
from boundcalc.theorems.parameters import LOG_NAMES, SUBJECTS
from boundcalc.theorems.statement import Statement
from boundcalc.vocabulary.expressions import expression_of
from boundcalc.vocabulary.terms import Term

_SMALLEST_DELTA = 1e-290
_LARGEST_LEVEL = 10**300


def read_claim(claim: object, *, on_own_law: bool = False) -> Statement:
    if not isinstance(claim, Statement):
        raise BoundError(
            f"Pass a bound, an estimate or a fact, such as catalog.hoeffding; got {quoted(claim)}."
        )
    if on_own_law and (claim.kind == "fact" or claim.direction == "minimax"):
        what = "is a fact" if claim.kind == "fact" else "speaks of every method, which no one law can test"
        raise BoundError(f"{claim.id} {what}, and takes neither distribution nor sample.")
    for term in claim.quantity.walk():
        if term.expression and term.expression.functions:
            from boundcalc.checking.declarations import has_free_differences, probe_all

            if not has_free_differences(written := expression_of(term)):
                probe_all(written)
    return claim


def constraining(terms: Iterable[Term]) -> list[Term]:
    """The terms that a scenario has to meet. Every scenario fixes its parameters before it draws."""
    return [term for term in terms if not term.traits.procedural]


@dataclass(frozen=True)
class Point:
    """`claim` has its side and formulas bound, and `numbers` are the rest. `parameters` has both."""

    claim: Statement
    numbers: Mapping[str, Any]
    parameters: Mapping[str, Any]
    target: Target

    @property
    def vacuous(self) -> bool:
        return self.target.log_delta == (-math.inf if self.target.is_lower else 0)

    @cached_property
    def _terms(self) -> list[Arguments]:
        """The quantity, then the hypotheses. All scenarios share them, so each number is computed once."""

        def read(term: Term) -> Arguments:
            parts = tuple(map(read, constraining(term.parts)))
            return Arguments(term.name, term.arguments, self._evaluate, parts, term.side, term.expression)

        return [read(term) for term in (self.claim.quantity, *constraining(self.claim.hypotheses))]

    def setting(self, seed: tuple[int, ...], searching: bool) -> Setting:
        (quantity, *hypotheses), target, claim = self._terms, self.target, self.claim
        along = {
            parameter.symbol: partial(self._relative_levels, name)
            for name, parameter in claim.parameters.items()
            if parameter.role != "advance" and "eps" in claim.parameters.keys() - claim.fixed.keys()
        }
        log_delta = target.log_delta or 0.0
        return Setting(quantity, tuple(hypotheses), target.event, log_delta, seed, Breadth(searching), along)

    def _relative_levels(self, name: str, values: Floats) -> Floats:
        assert isinstance(self.claim, Relation)
        # So small a delta was rounded up, and would give another boundary.
        if self.target.delta <= _SMALLEST_DELTA or self.target.event.level <= 0:
            return np.full(len(values), math.inf)
        others: dict[str, Any] = {**self.numbers, name: values}
        del others["eps"]
        try:
            levels = np.ma.filled(self.claim.solve("eps", errors="mask", **others).astype(float), math.inf)
            return levels / float(self.target.event.level)
        except BoundError as problem:
            raise Inapplicable(f"the claim can be solved for eps at every {name} ({problem})") from None

    def value_of(self, name: str) -> Any:
        """A parameter as a user's function takes it, whether it was passed, fixed before, or solved for."""
        assert isinstance(self.claim, Relation)
        if name == "side":
            return self.claim.side
        value = self._evaluate(self.claim.resolved(symbol(name)), {})
        parameter = {**self.claim.declared, **self.claim.parameters}[name]
        return int(value) if parameter.domain.integer and value == int(value) else float(value)

    def _evaluate(self, expression: sympy.Expr, variables: Mapping[str, float]) -> Fraction | float:
        try:
            return _value(self.claim, expression, {**self.numbers, **variables})
        except BoundError as problem:
            raise Inapplicable(f"its arguments are defined ({problem})") from None

    def claimed_at(self, level: float) -> float:
        """The probability that the claim allows at another level."""
        assert isinstance(self.claim, Relation)
        others = {name: value for name, value in self.numbers.items() if name not in SUBJECTS}
        try:
            return float(self.claim.solve("delta", eps=level, **others))
        except BoundError:  # outside its conditions, a bound says nothing
            return 0.0 if self.target.is_lower else 1.0


def _value(claim: Statement, expression: sympy.Expr, numbers: Mapping[str, Any]) -> Fraction | float:
    given: Any = numbers.get(expression.name) if isinstance(expression, sympy.Symbol) else None
    if type(given) in (int, float):
        return rational(given) if -math.inf < given < math.inf else given
    value = claim.evaluate(expression, **numbers)
    if type(value) is not fmpq:
        if not value.is_finite():
            return math.inf if value > 0 else -math.inf
        with working_precision():
            if abs(int(value.mid().man_exp()[1])) > MAX_BITS:
                raise BoundError("A number has more than a million digits.")
            # exp(ln 8) must count 8 members, not 7.
            whole = value.unique_fmpz() if value.rad() < 1e-9 else None
            value = midpoint(value) if whole is None else fmpq(whole)
    return rational(value)


def _as_typed(value: Any) -> Any:
    """A fraction as a float, where the float means exactly that."""
    is_short = isinstance(value, Fraction) and is_ordinary(value) and rational(float(value)) == value
    return float(value) if is_short else value


@lru_cache(maxsize=64)
def _bound_to(claim: Relation, formulas: tuple[tuple[str, Any], ...]) -> Relation:
    """Cached, because each new statement compiles its own questions."""
    return claim.given(**dict(formulas))


def _split(claim: Statement, values: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Bind what changes the formula, and validate the numbers that are left."""
    numbers = dict(values)
    if isinstance(claim, Relation):
        lists = [name for name in values if name in claim.lists]
        names = [name for name, value in values.items() if is_formula(value) or name == "side"]
        names += [name for name in values if name in LOG_NAMES and name not in {*claim.parameters, *names}]
        names += [*lists, *({"n"} & values.keys() if lists else ())]
        formulas = {name: numbers.pop(name) for name in dict.fromkeys(names)}
        if all(isinstance(value, str | int | float) for value in formulas.values()):
            claim = _bound_to(claim, tuple(formulas.items()))
        else:
            claim = claim.given(**formulas)
    for name, value in numbers.items():
        parameter = claim.parameter(name)
        if is_array(value):
            raise BoundError(
                f"{name} must be one number: a check looks at one point. To search, use falsify."
            )
        read_number(value, name, parameter)
    return claim, numbers


@lru_cache(maxsize=64)
def has_idle_level(claim: Statement) -> bool:
    """Whether a tail is the same at every eps, as that of one run of a randomised algorithm is."""
    return (
        isinstance(claim, Relation)
        and claim.subject == "delta"
        and "eps" in claim.parameters.keys() - names_in(claim.expression)
        and not any(parameter.function_of for parameter in claim.parameters.values())
    )


def unknowns(claim: Statement) -> list[str]:
    """The parameters that a check would rather solve for than choose, in that order."""
    return [name for name in (*SUBJECTS, "n") if name != "eps" or not has_idle_level(claim)]


def point_at(statement: Statement, values: Mapping[str, Any], *, deep: bool = True) -> Point:
    """The claim at these values. One parameter may be left out, and is solved for.

    Unless `deep`, a delta too small for a float stays rounded up, which only weakens the claim.
    """
    claim, numbers = _split(statement, values)
    if has_idle_level(claim):
        numbers.setdefault("eps", claim.parameters["eps"].ordinary(0.5))
    missing = [name for name in claim.parameters if name not in numbers]
    is_relation = isinstance(claim, Relation)
    if len(missing) > is_relation:
        spare = " One of them may be left out." if is_relation else ""
        raise BoundError(f"To check {claim.id}, also pass {', '.join(missing)}.{spare}")
    if not is_relation:
        return Point(claim, numbers, dict(values), Target("fact", Event(Fraction(0))))

    is_lower = claim.direction != "upper"
    kind: Literal["bound", "estimate"] = "estimate" if claim.kind == "estimate" else "bound"
    if missing and missing[0] not in SUBJECTS:
        name = missing.pop()
        numbers[name] = claim.solve(name, **numbers)
        if is_lower and claim.parameters[name].domain.integer:  # the answer is the first not ruled out
            if numbers[name] <= 1:
                raise NoSolution(f"{claim.id} rules out no {name} at these values.")
            numbers[name] -= 1
    unknown = missing[0] if missing else _solved_parameter(claim)
    stated = numbers.pop(unknown, None)
    solved = numbers[unknown] = claim.solve(unknown, **numbers)
    if stated is not None and kind == "bound":
        number = rational(read_number(stated, unknown, claim.parameters[unknown]))
        margin = abs(number) / 10**6
        if solved < number - margin if is_lower else solved > number + margin:
            raise BoundError(
                f"{claim.id} does not claim {unknown} = {quoted(stated)} at these values: it gives "
                f"{solved:.6g}. Leave {unknown} out, or check a conjecture."
            )

    def value_of(name: str) -> Fraction | float:
        if name == unknown:
            return solved
        return _value(claim, symbol(name) if name in numbers else claim.resolved(symbol(name)), numbers)

    if not -_LARGEST_LEVEL < (level := value_of(claim.level_name)) < _LARGEST_LEVEL:
        raise BoundError(f"{claim.level_name} is too large to check at these values.")
    event = Event(rational(level), claim.side or "upper", claim.event == ">")
    shown = {name: _as_typed(value) for name, value in {**values, **numbers}.items()}
    shown |= {"side": claim.side} if claim.sides else {}
    if not claim.probabilistic:
        return Point(claim, numbers, shown, Target(kind, event, is_lower=is_lower))
    delta = value_of("delta")
    log_delta = log_of(delta)
    if unknown == "delta" and not _SMALLEST_DELTA < delta < 1:
        del shown["delta"]  # it could not be passed back
        log_delta = _deep_log_delta(claim, numbers) if deep and delta < 1 else log_delta
    return Point(claim, numbers, shown, Target(kind, event, log_delta, float(delta), is_lower))


def _solved_parameter(claim: Relation) -> str:
    """The parameter that follows from the others when the caller leaves the choice open."""
    for name in (claim.subject, "delta", *SUBJECTS):
        if name in claim.parameters and name in SUBJECTS:
            return name
    if "n" in claim.parameters and claim.direction == "upper":
        return "n"
    raise BoundError(f"{claim.id} has nothing left to solve for. Leave {claim.subject} free.")


def _deep_log_delta(claim: Relation, numbers: Mapping[str, Any]) -> float:
    """ln delta, where delta is too small for a float."""
    try:
        return float(claim.solve("log_delta", **{k: v for k, v in numbers.items() if k != "delta"}))
    except BoundError:  # it is 0, which has no logarithm
        return log_of(numbers["delta"])


def example_values(claim: Statement) -> Iterator[dict[str, Any]]:
    """The claim's examples, then points of its typical ranges. Each leaves one parameter to be solved for."""
    lists = {p.per_variable: (p.name, "n") for p in claim.parameters.values() if p.per_variable}
    covers = {**{name: (name,) for name in claim.parameters}, **lists}
    covers |= {log: (name,) for log, name in LOG_NAMES.items() if name in claim.parameters}
    sides = getattr(claim, "sides", ())
    starts = [(example.given, example.expect, 0.5) for example in claim.examples]
    for given, expect, share in [*starts, *(({}, {}, share) for share in (0.5, 0.0, 1.0))]:
        values = {
            name: value
            for name, value in given.items()
            if (name in covers and set(covers[name]) <= claim.parameters.keys())
            or (name == "side" and value in sides)
        }
        known = {name for key in values for name in covers.get(key, ())}
        missing = [name for name in claim.parameters if name not in known]
        if isinstance(claim, Relation):
            wanted = [name for name in (*expect, *unknowns(claim)) if name in missing]
            if wanted:
                missing.remove(wanted[0])
            elif not missing:
                values.pop(claim.subject, None)
        yield values | {name: claim.parameters[name].ordinary(share) for name in missing}
