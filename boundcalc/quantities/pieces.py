"""A formula whose arguments are bounded one by one, and joined by a union or by the mean value theorem."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import sympy

from boundcalc.formula.construction import substitute
from boundcalc.formula.nodes import Binder
from boundcalc.formula.rewriting import extreme
from boundcalc.formula.special.best_split import BestSplit, Terms
from boundcalc.foundation.arguments import MIRROR, SIDES, Side
from boundcalc.quantities.linear import coefficients
from boundcalc.quantities.ranges import Box, SymbolicRange, Undefined, slope_range
from boundcalc.quantities.route import (
    EPS,
    Route,
    Tails,
    at_level,
    best_of,
    elementary,
    inline,
    joined,
    resting_on,
)
from boundcalc.quantities.rows import Unprovable, listed, undefined
from boundcalc.quantities.smooth import Surface
from boundcalc.rules.splitting import split_level
from boundcalc.theorems import Form
from boundcalc.theorems.flattening import fresh_variable
from boundcalc.vocabulary.statistics import Indicator, Statistic, replaced
from boundcalc.vocabulary.well_formed import named

#: A tail that takes a search to evaluate is slow. Where the parts have more such than this, none is kept.
_MAX_SEARCHED = 4


def piece_routes(
    surface: Surface, formula: sympy.Expr, routes_for: Callable[[sympy.Expr], list[Route]], is_spare: bool
) -> list[Route]:
    """`is_spare` says that sharper routes exist, so that only quick ones are worth adding."""
    if isinstance(formula, Indicator):
        raise Unprovable(
            formula,
            "it jumps, so a small error can change it by 1. Bound the difference of its two sides",
        )
    pieces = _pieces(formula)
    alternatives = [routes_for(piece) for piece in pieces]
    searched = {r.tails["two"] for each in alternatives for r in each if r.tails["two"].has(Binder)}
    if len(searched) > _MAX_SEARCHED:
        alternatives = [[r for r in each if r.tails["two"] not in searched] or each for each in alternatives]
    # Where a divisor has only a least mean, a tangent is steep, and the ratio's own routes beat it.
    has_ratio = any(route.method == "shifted_ratio" for routes in alternatives for route in routes)
    if is_spare and len(pieces) > 1 and not has_ratio:
        alternatives = list(map(elementary, alternatives))
    if isinstance(formula, sympy.Abs):
        reason = "An absolute value moves by no more than its argument."
        return _through(alternatives[0], _absolute, reason)
    if isinstance(formula, sympy.Max | sympy.Min):
        return _extreme(alternatives, isinstance(formula, sympy.Max))
    return _by_slopes(surface, formula, pieces, alternatives, is_spare)


def _pieces(formula: sympy.Expr) -> list[sympy.Expr]:
    parts = [part for part in formula.args if part.has(Statistic)]
    linear = [part for part in parts if formula.is_Add and coefficients(part)]
    if len(linear) == len(parts):  # they could not be bounded as one
        return parts
    return [*([sympy.Add(*linear)] if linear else []), *(part for part in parts if part not in linear)]


def _through(routes: list[Route], change: Callable[[Tails], Tails], reason: str) -> list[Route]:
    return [
        resting_on([[route]], route.theorem, route.method, change(route.tails), reason) for route in routes
    ]


def _absolute(tails: Tails) -> Tails:
    return {
        "two": tails["two"],
        "upper": tails["two"],
        "lower": extreme(sympy.Max, tails["upper"], tails["lower"]),
    }


def _extreme(alternatives: list[list[Route]], is_largest: bool) -> list[Route]:
    outward: Side = "upper" if is_largest else "lower"
    inward = MIRROR[outward]

    def join(parts: list[Tails]) -> Tails:
        if len(parts) == 1:
            return parts[0]
        union, one = sympy.Add(*(p[outward] for p in parts)), extreme(sympy.Max, *(p[inward] for p in parts))
        return {"two": union + one, outward: union, inward: one}

    which, far, near = ("largest", "high", "low") if is_largest else ("least", "low", "high")
    reason = (
        f"The {which} is too {far} only if some part is, which a union covers. It is too {near} only if the "
        f"part whose true value is the {which} is."
    )
    return joined(alternatives, join, "union", reason)


def _slopes(surface: Surface, formula: sympy.Expr, pieces: list[sympy.Expr]) -> list[SymbolicRange]:
    """The formula's slope in each piece, wherever the pieces may fall."""
    if formula.is_Add:
        return [(sympy.S.One, sympy.S.One)] * len(pieces)
    names = {piece: sympy.Dummy(real=True) for piece in pieces}
    function = replaced(formula, names)
    try:
        ranges = {x: surface.drawn.range(replaced(piece, surface.names)) for piece, x in names.items()}
    except Undefined as problem:
        raise undefined(surface.restored(problem)) from None
    box = Box(ranges, surface.drawn.ranges)
    try:
        box.range(function)
    except Undefined as problem:
        remedy = "bounds=" if problem.need == "is never negative" else "bounds=, or a range for mean=,"
        raise undefined(Undefined(formula, problem.need), remedy) from None
    return [slope_range(function, x, box) for x in names.values()]


def _by_slopes(
    surface: Surface,
    formula: sympy.Expr,
    pieces: list[sympy.Expr],
    alternatives: list[list[Route]],
    is_spare: bool,
) -> list[Route]:
    box, slopes = surface.drawn, _slopes(surface, formula, pieces)
    sizes, routes = [box.reach(slope) for slope in slopes], []
    if formula.is_Pow and formula.exp.is_Rational and 0 < formula.exp < 1:
        reason = "A root is subadditive, so it moves by no more than the root of its argument's move."
        found = _through(
            alternatives[0], lambda t: {s: at_level(t[s], EPS ** (1 / formula.exp)) for s in t}, reason
        )
        routes += [
            replace(route, method=f"{route.method} subadditive") for route in found if route.is_elementary
        ]
    if steep := [piece for piece, size in zip(pieces, sizes, strict=True) if size.is_infinite]:
        if routes:
            return routes
        why = f"its slope in {named(steep[0])} has no limit"
        raise Unprovable(formula, f"{why}. Declare bounds=, or a range for mean=, for {listed(formula)}")
    moving = [
        (each, slope, size)
        for each, slope, size in zip(alternatives, slopes, sizes, strict=True)
        if size != 0
    ]
    alternatives = [each for each, _, _ in moving]

    def weighted(parts: list[Tails]) -> list[Tails]:
        pairs = zip(parts, moving, strict=True)
        return [times_slope(tails, box, slope, size) for tails, (_, slope, size) in pairs]

    def evenly(parts: list[Tails]) -> Tails:
        each = weighted(parts)
        return {
            side: sympy.Add(*(at_level(tails[side], EPS / len(each)) for tails in each)) for side in SIDES
        }

    limits = "" if len(sizes) > 4 else f" ({', '.join(map(inline, sizes))})"
    reason = f"By the mean value theorem, each part's error counts times the steepest slope{limits}."
    reason = "The errors of the parts add." if formula.is_Add else reason
    if len(moving) < 2:
        return [*routes, *(r for each in alternatives for r in _through(each, lambda t: evenly([t]), reason))]
    routes += joined(alternatives, evenly, "even_split", f"{reason} Each gets an equal share of `eps`.")
    chosen = list(map(elementary, alternatives))
    parts = weighted(list(map(best_of, chosen)))
    is_quick = all(route.is_elementary for each in chosen for route in each)
    if is_quick and not is_spare and len({tuple(tails.values()) for tails in parts}) > 1:
        tails = {side: _best_split([part[side] for part in parts]) for side in SIDES}
        reason += " They share `eps`, and so `delta`, in the best way, which needs no data."
        routes.append(replace(resting_on(chosen, "", "best_split", tails, reason), is_elementary=False))
    return routes


def times_slope(tails: Tails, box: Box, slope: SymbolicRange, size: sympy.Expr) -> Tails:
    """The tails of an error times a factor in this range. If that has one sign, one side is enough."""
    if box.sign(slope[0]) in (0, 1):
        sides = dict(zip(SIDES, SIDES, strict=True))
    else:
        sides = MIRROR if box.sign(slope[1]) in (0, -1) else dict.fromkeys(SIDES, "two")
    return {side: at_level(tails[sides[side]], EPS / size) for side in SIDES}


def _best_split(tails: list[sympy.Expr]) -> sympy.Expr:
    if len(tails) == 2:
        return split_level(*map(Form, tails)).expression
    share = fresh_variable("share", *tails)
    return BestSplit(Terms(*(substitute(tail, {EPS: EPS * share}) for tail in tails)), share)
