"""`derive`: every route to a quantity, and the bound that is the best of them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TypeVar

import sympy

from boundcalc.errors import BoundError, quoted, suggestion
from boundcalc.formula.construction import substitute
from boundcalc.formula.nodes import Binder, Ranges
from boundcalc.formula.rewriting import extreme
from boundcalc.formula.spans import direction_of, sign_of
from boundcalc.formula.special.best_split import BestSplit
from boundcalc.foundation.arguments import SIDES, Side, read_flag, read_side
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import alternatives
from boundcalc.quantities.claims import Groundwork
from boundcalc.quantities.linear import coefficients, linear_routes, terms_of
from boundcalc.quantities.normal_form import normal_form
from boundcalc.quantities.pieces import piece_routes, times_slope
from boundcalc.quantities.probing import probe
from boundcalc.quantities.quantity import Quantity
from boundcalc.quantities.ratios import ratio_routes
from boundcalc.quantities.route import Route, best_of, inline
from boundcalc.quantities.rows import Rows, Unprovable, listed
from boundcalc.quantities.single import catalog_routes, root_routes, statistic_routes
from boundcalc.quantities.smooth import Surface, difference_routes, tangent_routes
from boundcalc.theorems import Bound, Form, Statement
from boundcalc.theorems.best import BestBound
from boundcalc.theorems.steps import BEST_ROUTE, ROUTE, Derivation, derived_from
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.samples import N
from boundcalc.vocabulary.statistics import Statistic, statistics_in
from boundcalc.vocabulary.well_formed import named, samples_under

_MAX_STATISTICS = 1_000
B = TypeVar("B", bound=Bound)


@with_default_settings
@progress("Deriving")
def derive(
    quantity: Quantity, /, *, side: Side = "two", route: str | None = None, closed_form: bool = False
) -> BestBound:
    """The best bound that can be proved on a quantity minus its true value, at every n, eps and delta.

    `route` keeps only the routes of that id, or through that theorem. `closed_form` keeps the best single
    route whose formula is elementary.

    >>> from boundcalc.quantities import variables
    >>> X, Y = variables("X", bounds=(0, 1)), variables("Y", bounds=(0, 1))
    >>> derive(X.mean() - Y.mean()).solve("n", eps=0.02, delta=0.05)
    6026
    >>> derive(X.mean() - Y.mean(), closed_form=True).formula("n")
    log(2/delta)/eps**2
    """
    if not isinstance(quantity, Quantity):
        raise BoundError(f"derive takes a statistic of variables, such as X.mean(); got {quoted(quantity)}.")
    side, closed_form = read_side(side), read_flag(closed_form, "closed_form")
    groundwork = Groundwork(quantity.expression)
    routes = _all_routes(groundwork)
    if route is not None:
        routes = _chosen(routes, route)
    if closed_form and not (routes := [_closed(each, groundwork) for each in routes if each.is_elementary]):
        raise BoundError(f"No such route to {named(groundwork.expression.formula)} has a closed form.")
    writer = _Writer(groundwork, side)
    return writer.best([_best_closed(writer, routes)] if closed_form else routes)


def _all_routes(groundwork: Groundwork) -> list[Route]:
    written = groundwork.expression.formula
    if len(statistics := statistics_in(written)) > _MAX_STATISTICS:
        raise BoundError(
            f"A quantity may hold {_MAX_STATISTICS:,} statistics; this one has {len(statistics):,}."
        )
    rows = Rows(groundwork)
    for statistic in statistics:
        if isinstance(statistic, nodes.Call):
            probe(groundwork, statistic)
        else:
            rows.range(statistic.formula)
    formula = normal_form(groundwork.expression)
    if not formula.has(Statistic):
        raise _no_error(written)
    routes = _Search(rows).routes_for(formula)
    reason = "" if named(formula) == named(written) else f"It equals {inline(formula)}."
    distinct = {tuple(each.tails[side] for side in SIDES): each for each in reversed(routes)}
    return [
        replace(each.explained(each.method, reason), part=written) for each in reversed(distinct.values())
    ]


def _no_error(part: sympy.Expr) -> BoundError:
    return BoundError(f"{named(part)} always equals its true value, so it has no error to bound.")


class _Search:
    def __init__(self, rows: Rows, with_tangents: bool = True) -> None:
        self._rows = rows
        #: Where the whole has a tangent, those of its parts add nothing.
        self._plainer = _Search(rows, with_tangents=False) if with_tangents else None
        self._found: dict[sympy.Expr, list[Route]] = {}

    def routes_for(self, formula: sympy.Expr) -> list[Route]:
        """At least one, or an error that names what is missing."""
        if formula not in self._found:
            self._found[formula] = [replace(route, part=formula) for route in self._scaled(formula)]
        return self._found[formula]

    def _scaled(self, formula: sympy.Expr) -> list[Route]:
        factor, rest = formula.as_independent(Statistic, as_Add=True)[1].as_independent(
            Statistic, as_Add=False
        )
        if rest == formula:
            return self._tried(formula)
        box, size = self._rows.box, self._rows.box.size(factor)
        note = "" if factor == 1 else f"Its error is {inline(factor)} times that of {inline(rest)}."
        return [
            replace(
                route.explained(route.method, note),
                tails=times_slope(route.tails, box, box.range(factor), size),
            )
            for route in self.routes_for(rest)
        ]

    def _tried(self, formula: sympy.Expr) -> list[Route]:
        rows = self._rows
        routes = catalog_routes(rows, formula)
        if factors := coefficients(formula):
            routes += linear_routes(rows, terms_of(rows, factors))
        elif isinstance(formula, Statistic):
            routes += statistic_routes(rows, formula)
        if isinstance(formula, Statistic) or (factors and routes):
            return routes or self._refused(formula)
        surface = Surface(rows, formula)
        tangents = [] if factors or self._plainer is None else tangent_routes(surface)
        search = self._plainer if tangents and self._plainer else self
        routes += [*root_routes(rows, formula), *ratio_routes(rows, formula), *tangents]
        routes += difference_routes(surface)
        try:
            routes += piece_routes(surface, formula, search.routes_for, is_spare=search._plainer is None)
        except Unprovable:
            if not routes:
                raise
        if not routes:
            raise _no_error(formula)
        return routes

    def _refused(self, statistic: Statistic) -> list[Route]:
        limits = self._rows.of(statistic.formula)
        if limits.variance == 0:
            raise _no_error(statistic)
        terms = sympy.Add.make_args(statistic.formula)
        loose = next((term for term in terms if self._rows.of(term).variance.is_infinite), statistic.formula)
        loose = loose.as_independent(nodes.RowValue, as_Add=False)[1]
        facts = "bounds=, variance= or variance_proxy=" if loose.is_Symbol else "bounds="
        if isinstance(statistic, nodes.Variance):
            facts = "bounds= or variance_proxy=" if loose.is_Symbol else facts
        what = "fourth moment" if isinstance(statistic, nodes.Variance) else "spread"
        raise Unprovable(
            statistic, f"nothing limits the {what} of {named(loose)}. Declare {facts} for {listed(loose)}"
        )


def _chosen(routes: list[Route], name: object) -> list[Route]:
    if found := [route for route in routes if name in (route.id, route.theorem)]:
        return found
    known = list(dict.fromkeys(route.theorem or route.id for route in routes))
    hint = suggestion(str(name), known) or f" The routes go through {alternatives(known, 'and')}."
    raise BoundError(f"No route to this quantity is called {quoted(name)}.{hint}")


def _closed(route: Route, groundwork: Groundwork) -> Route:
    """Slightly looser, where that lets it be solved by hand: no floor of a size, and no sum of two tails."""
    tails, count = dict(route.tails), sympy.Dummy(positive=True)
    if tails["upper"] != tails["lower"] and tails["two"] == tails["upper"] + tails["lower"]:
        tails["two"] = 2 * _larger(tails["upper"], tails["lower"], groundwork.ranges)
    ranges = {**groundwork.ranges, count: (0, math.inf)}
    for whole in tails["two"].atoms(sympy.floor):
        share, size = whole.args[0].as_coeff_Mul()
        general = {side: tail.xreplace({whole: count}) for side, tail in tails.items()}
        if size.is_Symbol and all(direction_of(tail, ranges, count) in (0, -1) for tail in general.values()):
            least = whole.args[0] - 1 + sympy.Rational(1, share.q)
            tails = {side: substitute(tail, {count: sympy.factor(least)}) for side, tail in general.items()}
    note = "" if tails == route.tails else " The formula is then raised a little, to a simpler one."
    return replace(route, tails=tails, reason=route.reason + note)


def _larger(first: sympy.Expr, second: sympy.Expr, ranges: Ranges) -> sympy.Expr:
    is_plain = isinstance(first, sympy.exp) and isinstance(second, sympy.exp)
    sign = sign_of(first.args[0] - second.args[0], ranges) if is_plain else None
    return extreme(sympy.Max, first, second) if sign is None else first if sign > 0 else second


def _best_closed(writer: _Writer, routes: list[Route]) -> Route:
    """The best that can be solved for n in closed form; or, if none can, the best."""
    ranked = writer.best(routes).ranking.bounds
    best = next(filter(_inverts, ranked), ranked[0])
    return next(route for route in routes if writer.bound(route).form == best.form)


def _inverts(bound: Bound) -> bool:
    try:
        return not bound.formula("n" if "n" in bound.parameters else "eps").has(Binder)
    except BoundError:
        return False


def _only_counts_rows(groundwork: Groundwork) -> bool:
    """Whether a larger n means more rows to average, and nothing else."""
    expression = groundwork.expression
    others = [limit for sample in expression.samples for limit in sample.expressions()[1:]]
    return (
        "n" in groundwork.parameters
        and not any(
            each.has(N, nodes.Total, nodes.RunningMaximum, nodes.Call)
            for each in (expression.formula, *others)
        )
        and all(direction_of(sample.size, groundwork.ranges, N) in (0, 1) for sample in expression.samples)
    )


class _Writer:
    """Turns routes into bounds."""

    def __init__(self, groundwork: Groundwork, side: Side) -> None:
        self.side = side
        self._groundwork = groundwork
        self._groundworks = {groundwork.expression.formula: groundwork}
        self._bounds: dict[Route, Bound] = {}

    def _about(self, part: sympy.Expr) -> Groundwork:
        if part not in self._groundworks:
            whole = self._groundwork.expression
            functions = tuple(
                dict.fromkeys(
                    whole.function(call) for call in statistics_in(part) if isinstance(call, nodes.Call)
                )
            )
            own = replace(whole, formula=part, samples=tuple(samples_under(part, whole)), functions=functions)
            self._groundworks[part] = Groundwork(own)
        return self._groundworks[part]

    def bound(self, route: Route) -> Bound:
        if route not in self._bounds:
            premises = tuple(each if isinstance(each, Bound) else self.bound(each) for each in route.premises)
            self._bounds[route] = self._stated(Bound, route, route.id, route.title, ROUTE, premises)
        return self._bounds[route]

    def best(self, routes: list[Route]) -> BestBound:
        if len(routes) == 1:
            only = self.bound(routes[0])
            assert only.derivation is not None
            return self._stated(BestBound, routes[0], only.id, only.title, ROUTE, only.derivation.premises)
        reason = "Each route bounds the same chance, so the least of them does. The choice uses no data."
        whole = replace(
            routes[0], tails=best_of(routes), reason=reason, is_strict=any(r.is_strict for r in routes)
        )
        return self._stated(
            BestBound, whole, "derived", "Derived bound", BEST_ROUTE, tuple(map(self.bound, routes))
        )

    def _signed(self, tail: sympy.Expr) -> sympy.Expr:
        """Without the absolute values that roots leave around positive parameters."""
        plain = {
            x: x.args[0] for x in tail.atoms(sympy.Abs) if sign_of(x.args[0], self._groundwork.ranges) == 1
        }
        return substitute(tail, plain) if plain else tail

    def _stated(
        self, kind: type[B], route: Route, name: str, title: str, rule: str, premises: tuple[Statement, ...]
    ) -> B:
        about = self._about(route.part)
        parameters = {key: self._groundwork.parameters[key] for key in about.parameters}
        # Intervals cannot always prove these, across the steps of a floor or with ends of unknown sign.
        falling = (
            ["eps", "n"] if route.tails["two"].has(sympy.floor) and _only_counts_rows(about) else ["eps"]
        )
        if not route.tails["two"].has(BestSplit):  # whose search is safe, but may stop short deep in a tail
            parameters |= {name: replace(parameters[name], effect="decreasing") for name in falling}
        return kind(
            id=name,
            title=title,
            source=derived_from(premises),
            quantity=about.quantity,
            hypotheses=about.hypotheses,
            parameters=parameters,
            proved=all(premise.proved for premise in premises),
            derivation=Derivation(rule, route.reason, premises),
            subject="delta",
            forms={side: Form(self._signed(route.tails[side]), about.conditions) for side in SIDES},
            side=self.side,
            event=">" if route.is_strict else ">=",
        )
