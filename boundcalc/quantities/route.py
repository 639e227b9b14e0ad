"""A route: one proof of a tail bound for a part of the quantity, ending in theorems of the catalog."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import sympy

from boundcalc.catalog import index
from boundcalc.catalog.matching import Match, bounds_on
from boundcalc.errors import BoundError
from boundcalc.formula import printing
from boundcalc.formula.construction import substitute
from boundcalc.formula.nodes import Binder, SpecialFunction
from boundcalc.formula.rewriting import extreme
from boundcalc.formula.symbols import symbol
from boundcalc.foundation.arguments import SIDES, Side
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.exact import exact, show
from boundcalc.quantities.ranges import EVERYTHING, ONE, ZERO
from boundcalc.quantities.rows import Limits
from boundcalc.theorems import Bound
from boundcalc.theorems.binding import domain_conditions, ranges_of
from boundcalc.theorems.parameters import ASKED, STANDARD
from boundcalc.vocabulary.facts import Facts
from boundcalc.vocabulary.samples import N, mapped, numeric
from boundcalc.vocabulary.statistics import order_of, statistics_in
from boundcalc.vocabulary.well_formed import named

EPS = symbol("eps")
Tails = Mapping[Side, sympy.Expr]
#: The most parts whose own figures each get a step.
_MAX_SHOWN = 8
#: The ways to use a theorem, as a route's title words them.
_METHODS = {
    "mean": "for one mean",
    "stated": "as stated",
    "u_statistic": "for a U-statistic",
    "unequal": "for unequal terms",
    "ratio": "for a ratio",
    "shifted_ratio": "for a ratio whose divisor has a least mean",
    "root": "for a root",
    "subadditive": "under a root",
    "martingale": "for a mean of vectors",
    "doob": "for a running maximum",
    "differences": "from the effect of one row",
    "tangent": "for the tangent",
    "local_tangent": "for the tangent near the true values",
    "union": "with a union",
    "even_split": "with an even split",
    "best_split": "with the best split",
}


@dataclass(frozen=True, eq=False)
class Route:
    #: The id of the theorem that does most of the work, and the ways in which it is used, between spaces.
    theorem: str
    method: str
    #: For each side, a limit on the chance that the error reaches eps.
    tails: Tails
    reason: str
    premises: tuple[Bound | Route, ...]
    #: Whether the limits are on the chance that the error passes eps, and not that it reaches it.
    is_strict: bool = False
    #: Whether the tails are elementary, as the theorems state them.
    is_elementary: bool = True
    #: What it bounds.
    part: sympy.Expr = ZERO

    @property
    def id(self) -> str:
        ways = [way for way in self.method.split() if way not in ("mean", "stated")]
        return "_".join([self.theorem, *ways]).lstrip("_")

    @property
    def title(self) -> str:
        theorem = index.summary(self.theorem).title if self.theorem else "The parts' elementary bounds"
        return ", ".join([theorem, *(_METHODS[way] for way in self.method.split())])

    def at(self, level: sympy.Expr) -> Route:
        """For an error that reaches eps only when this one reaches the level."""
        return replace(self, tails={side: at_level(tail, level) for side, tail in self.tails.items()})

    def explained(self, method: str, reason: str) -> Route:
        """With a sentence before its own."""
        return replace(self, method=method, reason=f"{reason} {self.reason}".strip())


@lru_cache(maxsize=4096)
def at_level(tail: sympy.Expr, level: sympy.Expr) -> sympy.Expr:
    return tail if level == EPS else substitute(tail, {EPS: level})


def figure(value: sympy.Expr) -> str:
    """A value in a sentence."""
    return show(exact(value)) if value.is_Rational and value.q > 64 else printing.text(value)


def inline(value: sympy.Expr) -> str:
    """A value or a part of the quantity in a reason, marked as a formula where it can be read back."""
    if value.is_Rational:
        return figure(value)
    return f"`{text}`" if (text := named(value)) == printing.text(value) else text


def facts_of(limits: Limits, population: int | None = None) -> Facts:
    """For the matcher. What the bounds already imply is left out, so that no theorem is matched twice."""
    is_bounded = not limits.width.is_infinite
    implied = limits.width**2 / 4
    mean = (
        None if end == bound else end
        for end, bound in zip(limits.mean, limits.bounds if is_bounded else EVERYTHING, strict=True)
    )
    return Facts(
        limits.binary and is_bounded,
        limits.bounds if is_bounded else None,
        (next(mean), next(mean)),
        None if limits.variance in (implied, limits.proxy) else limits.variance,
        None if limits.proxy == implied else limits.proxy,
        population,
    )


def for_mean(
    limits: Limits, count: sympy.Expr, *, convex_only: bool = False, population: int | None = None
) -> list[Route]:
    """Every theorem on a mean of so many independent terms. Some need the bounds moved to [0, 1]."""
    if limits.variance.is_infinite or limits.variance == 0:
        return []
    facts, unit = facts_of(limits, population), ONE
    if facts.bounds:
        moved = mapped(facts.rescaled(1 / limits.width, -limits.bounds[0] / limits.width), _cancelled)
        if numeric(moved) is not moved:
            facts, unit = moved, limits.width
    note = "" if unit == 1 else f" Lengths are in units of {inline(unit)}."
    routes = matched(
        "mean_deviation",
        numeric(facts),
        count,
        convex_only,
        _cancelled(limits.variance / unit**2) if unit != 1 else limits.variance,
    )
    return [replace(route.at(EPS / unit), reason=route.reason + note) for route in routes]


def _cancelled(limit: sympy.Expr) -> sympy.Expr:
    return limit if limit.is_Rational or sympy.count_ops(limit) > 30 else sympy.cancel(limit)


def matched(
    about: str, facts: Facts, count: sympy.Expr, convex_only: bool = False, variance: sympy.Expr | None = None
) -> list[Route]:
    """A route for each theorem on that quantity that follows from the facts.

    `variance` is a plainer limit, to stand for the symbolic one that the matcher works out.
    """
    worked_out = facts.variance_limit
    plainer = {worked_out: variance} if variance is not None and isinstance(worked_out, sympy.Min) else {}
    by_entry: dict[str, dict[Side, Match]] = {}
    for side in SIDES:
        for match in bounds_on(about, facts, side, convex_only=convex_only):
            by_entry.setdefault(match.entry.id, {})[side] = match
    routes = []
    for entry_id, matches in by_entry.items():
        values = tuple(
            (side, (("n", count), *((name, plainer.get(x, x)) for name, x in match.values.items())))
            for side, match in matches.items()
        )
        if route := _applied(index.get(entry_id), values):
            routes.append(route)
    return routes


def cited(entry_id: str, **values: sympy.Expr) -> Route:
    """The route that applies one theorem at these values, which meet its conditions."""
    theorem = index.get(entry_id)
    route = _applied(theorem, tuple((side, tuple(values.items())) for side in theorem.sides or SIDES))
    assert route is not None
    return route


Assignments = tuple[tuple[str, sympy.Expr], ...]


@lru_cache(maxsize=2048)
def _applied(theorem: Bound, by_side: tuple[tuple[Side, Assignments], ...]) -> Route | None:
    values = dict(by_side)
    found = {side: _tail(theorem, side, each) for side, each in values.items()}
    tails = {side: tail for side, tail in found.items() if tail is not None}
    if not tails:
        return None
    for side in ("upper", "lower"):  # two sides bound either, and 1 bounds anything
        tails.setdefault(side, tails.get("two", ONE))
    if "two" not in tails or (found.keys() == {*SIDES} and values["upper"] != values["lower"]):
        tails["two"] = tails["upper"] + tails["lower"]
    written = {
        side: ", ".join(f"$`{name}` = `{figure(value)}`$" for name, value in each if value != symbol(name))
        for side, each in values.items()
    }
    shown = next(iter(written.values()))
    if len({*written.values()}) > 1 and written.keys() >= {"upper", "lower"}:
        shown = f"{written['upper']} above, and {written['lower']} below"
    reason = f"The theorem applies with {shown}." if shown else ""
    if theorem.form.envelope is not None:
        reason += " Its envelope, which falls with n, stands in for its formula."
    is_elementary = theorem.subject == "delta" and not any(
        t.has(SpecialFunction, Binder) for t in tails.values()
    )
    return Route(theorem.id, "", tails, reason, (theorem,), theorem.event == ">", is_elementary)


@lru_cache(maxsize=4096)
def _tail(theorem: Bound, side: Side, assignments: Assignments) -> sympy.Expr | None:
    """The theorem's tail at these values. It is 1 wherever a condition fails, and None if one always does."""
    stated = _stated_tail(theorem, side if theorem.sides else None)
    if stated is None:
        return None
    tail, conditions = stated
    values = {symbol(name): value for name, value in assignments}
    try:
        needs = [substitute(condition, values) for condition in conditions]
        for name, value in assignments:
            parameter = theorem.parameters[name]
            # The claim's own conditions keep sizes, widths and variances above 0.
            if value.is_number or (name != "n" and parameter.domain != POSITIVE):
                needs += domain_conditions(value, parameter, {})
        need = sympy.And(*needs)
        if need is sympy.false:
            return None
        tail = substitute(tail, values)
    except BoundError:
        return None
    return tail if need is sympy.true else sympy.Piecewise((tail, need), (ONE, True))


@lru_cache(maxsize=512)
def _stated_tail(theorem: Bound, side: Side | None) -> tuple[sympy.Expr, list[sympy.Basic]] | None:
    """A tail in the theorem's own parameters, with its conditions; or None if they speak of delta."""
    form, usual = theorem.forms[side], ranges_of(STANDARD)
    conditions = [*form.conditions]
    for name in ASKED:
        if (parameter := theorem.parameters.get(name)) and parameter.domain != STANDARD[name].domain:
            conditions += domain_conditions(parameter.symbol, parameter, usual)
    if any(condition.has(symbol("delta")) for condition in conditions):
        return None
    # The whole claim requires that a sample fits its population, and has the rows that its statistics take.
    expression = theorem.quantity.expression
    orders = map(order_of, statistics_in(expression.formula)) if expression else ()
    assured = {sympy.Le(N, symbol("population")), *(sympy.Ge(N, order) for order in orders)}
    conditions = [condition for condition in conditions if condition not in assured]
    if form.envelope is not None:
        return (form.envelope, conditions) if theorem.subject == "delta" else None
    return theorem.given(side=side).tail(), conditions


def joined(
    alternatives: Iterable[list[Route]], join: Callable[[list[Tails]], Tails], method: str, reason: str
) -> list[Route]:
    """Routes for a whole, from those of its parts: one for each theorem, which every part uses if it can."""
    parts = list(alternatives)
    routes = []
    for theorem in dict.fromkeys(route.theorem for part in parts for route in part):
        chosen = [[r for r in part if r.theorem == theorem] or elementary(part) for part in parts]
        routes.append(resting_on(chosen, theorem, method, join([best_of(each) for each in chosen]), reason))
    return routes


def elementary(routes: list[Route]) -> list[Route]:
    """Those that are elementary, if any is."""
    return [route for route in routes if route.is_elementary] or routes


def best_of(routes: list[Route]) -> Tails:
    return {side: extreme(sympy.Min, *(route.tails[side] for route in routes)) for side in SIDES}


def resting_on(chosen: list[list[Route]], theorem: str, method: str, tails: Tails, reason: str) -> Route:
    """Of the parts that are bounded alike, the steps show the first. Of many, their figures may differ."""
    every = [route for each in chosen for route in each]
    premises: dict[tuple[object, ...], Route] = {}
    for route in every:
        figures = (route.reason, *route.tails.values()) if len(chosen) <= _MAX_SHOWN else ()
        premises.setdefault((route.id, *(each.id for each in route.premises), *figures), route)
    if len(premises) < len(every):
        reason += " The parts that are not shown are bounded in the same way."
    is_strict, is_elementary = any(r.is_strict for r in every), all(r.is_elementary for r in every)
    return Route(theorem, method, tails, reason, tuple(premises.values()), is_strict, is_elementary)
