"""A bound that is the least of several routes, and the table that compares them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any

import sympy

from boundcalc.errors import BoundError
from boundcalc.formula.nodes import Binder, SpecialFunction
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.display import Block, Math, Sheet, Table
from boundcalc.foundation.result import Result, plain
from boundcalc.foundation.wording import alternatives, counted, rounded_up
from boundcalc.inversion.inequality import branches_of
from boundcalc.theorems import rendering
from boundcalc.theorems.bound import Bound, Name, Scalar
from boundcalc.theorems.inputs import is_array
from boundcalc.theorems.parameters import ASKED, SHRINKING
from boundcalc.theorems.statement import Statement
from boundcalc.theorems.steps import BEST_ROUTE, ROUTE, Steps


@dataclass(frozen=True, repr=False)
class Routes(Result):
    """What each route proves at some values, best first. One that proves nothing there has None."""

    target: str
    given: Mapping[str, Any]
    figures: tuple[float | None, ...]
    bounds: tuple[Bound, ...]

    @property
    def best(self) -> Bound:
        """The winning route, as a bound of its own."""
        return self.bounds[0]

    @property
    def point(self) -> str:
        return ", ".join(f"{name} = {value}" for name, value in self.given.items())

    def sheet(self) -> Sheet:
        shown = [
            "nothing" if x is None else f"{x:,}" if isinstance(x, int) else rounded_up(x)
            for x in self.figures
        ]
        rows = [(text, bound.id, bound.title) for text, bound in zip(shown, self.bounds, strict=True)]
        title = counted(len(rows), "route") + (f", at {self.point}" if self.given else "")
        return Sheet(title, [Table((self.target, "Id", "Route"), rows)])

    def to_dict(self) -> dict[str, Any]:
        pairs = zip(self.bounds, self.figures, strict=True)
        listed = [{"id": bound.id, "title": bound.title, self.target: x} for bound, x in pairs]
        return {"target": self.target, "given": plain(self.given), "routes": plain(listed)}


def _ranked(candidates: list[Bound], target: str, values: Mapping[str, Any]) -> Routes:
    if target not in (*ASKED, "log_delta") and not candidates[0].parameter(target).domain.integer:
        raise BoundError(f"Routes are compared by a sample size, eps or delta; got {target}.")
    figures: list[Any] = []
    problems = []
    for candidate in candidates:
        try:
            figures.append(candidate.solve(target, **values))
        except BoundError as problem:
            figures.append(None)
            problems.append(problem)
    if len(problems) == len(candidates):
        raise problems[0]
    order = sorted(range(len(figures)), key=lambda i: math.inf if figures[i] is None else figures[i])
    return Routes(target, dict(values), tuple(figures[i] for i in order), tuple(candidates[i] for i in order))


@dataclass(frozen=True, repr=False)
class _WinningSteps(Steps[Statement]):
    """It holds the steps of every route, and prints those of the winner."""

    owner: BestBound

    def sheet(self) -> Sheet:
        inner = self.owner.winner.steps.sheet()
        return Sheet(inner.title, [*inner.blocks, self.owner.choice])


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class BestBound(Bound):
    """A bound whose formula is the least of several. It prints the one that wins, and solves with all."""

    def routes(self, target: str | None = None, /, **values: Scalar) -> Routes:
        """What each route proves at these values, best first. The target is the parameter that is left out.

        >>> from boundcalc.quantities import derive, variables
        >>> derive(variables("X", variance=1).mean()).routes(eps=0.1, delta=0.05).figures
        (2000, 3900)
        """
        if any(map(is_array, values.values())):
            raise BoundError("routes takes one value for each parameter. Pass arrays to solve.")
        free = [name for name in ASKED if name in self.parameters]
        missing = [name for name in free if not values.keys() & {name, f"log_{name}"}]
        if target is None and len(missing) != 1:
            raise BoundError(f"Pass all but one of {alternatives(free, 'and')}, or name the target first.")
        return _ranked(self._candidates(), target or missing[0], values)

    @cached_property
    def _choices(self) -> tuple[Bound, ...]:
        """The routes, if the formula is their least. In a file that has been edited, it may not be."""
        if self.derivation is None or self.derivation.rule != BEST_ROUTE:
            return ()
        routes = tuple(each for each in self.derivation.premises if isinstance(each, Bound))
        forms = [each.forms.get(self.side) for each in routes]
        if not all(form and form.conditions == self.form.conditions for form in forms):
            return ()
        parts = {part for form in forms if form for part in branches_of(form.expression)}
        return routes if parts == {*branches_of(self.form.expression)} and self.subject == "delta" else ()

    def _as_fixed(self, route: Bound, keep: str = "") -> Bound:
        fixed: dict[str, Any] = {name: value for name, value in self.fixed.items() if name != keep}
        fixed |= {} if route.side == self.side else {"side": self.side}
        return route.given(**fixed) if fixed else route

    def _candidates(self, keep: str = "") -> list[Bound]:
        return [self._as_fixed(each, keep) for each in self._choices] or [self]

    def rate(self, parameter: Name = "n", /, *, of: Name | None = None) -> sympy.Expr:
        """The least order that an elementary route is proved to have.

        >>> from boundcalc.quantities import derive, variables
        >>> derive(variables("X", bounds=(0, 1)).mean()).rate("n")
        1/sqrt(n)
        """
        orders = []
        for route in self._choices:
            with suppress(BoundError):
                if not route.form.expression.has(SpecialFunction, Binder):
                    orders.append(self._as_fixed(route).rate(parameter, of=of))
        if not orders:
            return super().rate(parameter, of=of)
        far = sympy.Float("1e-10000" if str(parameter) in SHRINKING else "1e10000")
        return min(orders, key=lambda order: order.subs(dict.fromkeys(order.free_symbols, far)))

    @cached_property
    def ranking(self) -> Routes:
        """The routes at what is fixed, and otherwise at n = 1000, delta = 0.05 and usual values."""
        target = next((name for name in ("eps", "n", "delta") if name in self.parameters), "delta")
        candidates = self._candidates(keep=target)
        values = {name: p.ordinary() for name, p in candidates[0].parameters.items() if name != target}
        conditions = [c for c in self.conditions if c is not sympy.false]
        limits = [c.gts for c in conditions if str(c.lts) == "n" and c.gts.is_Integer]
        usual = {"delta": 0.05, "n": min([1000, *(max(int(limit) // 2, 1) for limit in limits)])}
        values |= {name: value for name, value in usual.items() if name in values}
        try:
            return _ranked(candidates, target, values)
        except BoundError:  # these values break a condition
            return Routes(target, {}, (None,) * len(candidates), tuple(candidates))

    @property
    def winner(self) -> Bound:
        """The best route at the values that are fixed, and at ordinary ones for the rest."""
        return self.ranking.best

    @property
    def choice(self) -> str:
        found = self.ranking
        where = f"at {found.point}" if found.given else "here" if found.figures[0] else "at some values"
        return (
            f"This route, {found.best.id}, is the best of {len(found.bounds)} {where}. solve takes the "
            "best at the values that it is given, and routes lists them all."
        )

    @property
    def steps(self) -> Steps[Statement]:
        every = super().steps
        return _WinningSteps(every.statements, self) if self._choices else every

    def claim(self) -> Math:
        if not self._choices:
            return super().claim()
        return rendering.claim(self, rendering.formula_of(self, self.winner.form.expression))

    def _glossary(self) -> list[Block]:
        return [*super()._glossary(), self.choice if self._choices else ""]

    def latex(self, *, document: bool = False) -> str:
        if not self._choices:
            return super().latex(document=document)
        return replace(self.winner, title=self.title).latex(document=document)


def with_routes(statement: Statement) -> Statement:
    """A bound that `derive` made, as a `BestBound` again. Any other statement stays as it is."""
    if type(statement) is Bound and statement.derivation and statement.derivation.rule in (ROUTE, BEST_ROUTE):
        found = BestBound(**{field.name: getattr(statement, field.name) for field in fields(statement)})
        if statement.derivation.rule == ROUTE or found._choices:
            return found
    return statement
