"""Smooth functions of averages: the tangent at the true values, and bounded differences."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import sympy

from boundcalc.formula.rewriting import extreme
from boundcalc.quantities import cells
from boundcalc.quantities.linear import Blocks, blocks_of, linear_routes
from boundcalc.quantities.ranges import INFINITY, ONE, ZERO, Box, Undefined, derivative, rounded, total
from boundcalc.quantities.route import EPS, Route, Tails, cited, figure, inline
from boundcalc.quantities.rows import Rows, root, times
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.statistics import Statistic, order_of, replaced, statistics_in

#: Second derivatives are taken of each term of the function that holds no more statistics than this.
_MAX_STATISTICS = 8
#: The remainder gets this share of eps, and enough more that it fails with a chance of 1/_RARITY at the most.
_SHARE, _RARITY = sympy.Rational(1, 100), 500
#: No smaller radius is tried once the curvature is within this factor of that at the true values.
_FLAT = sympy.Rational(3, 2)
_ROUGH = (sympy.Abs, sympy.Min, sympy.Max, nodes.Indicator)


class Surface:
    """A formula as a function of its statistics, which are plain variables here."""

    def __init__(self, rows: Rows, formula: sympy.Expr) -> None:
        self.rows = rows
        self.names = {s: sympy.Dummy(f"m{i:04}", real=True) for i, s in enumerate(statistics_in(formula))}
        self.statistics = {x: statistic for statistic, x in self.names.items()}
        self.function = replaced(formula, self.names)
        values = {x: rows.values_of(statistic) for statistic, x in self.names.items()}
        #: Where the statistics may fall, and where their true values may lie.
        self.drawn, self.true = (
            Box({x: pair[i] for x, pair in values.items()}, rows.box.ranges) for i in (0, 1)
        )

    def restored(self, problem: Undefined) -> Undefined:
        return Undefined(replaced(problem.part, self.statistics), problem.need)


def tangent_routes(surface: Surface) -> list[Route]:
    """The error is its tangent part, a mean whose coefficients are unknown but fixed, plus a remainder."""
    rows, names = surface.rows, surface.names
    terms = sympy.Add.make_args(surface.function)
    if (
        not all(isinstance(s, nodes.SampleMean | nodes.Variance | nodes.UStatistic) for s in names)
        or any(part.free_symbols & {*names.values()} for part in surface.function.atoms(*_ROUGH))
        or any(len(term.free_symbols & {*names.values()}) > _MAX_STATISTICS for term in terms)
    ):
        return []
    slopes = {statistic: derivative(surface.function, x, {}) for statistic, x in names.items()}
    try:
        sizes = {statistic: surface.true.size(slope) for statistic, slope in slopes.items()}
    except Undefined:
        return []
    tangent = {statistic: rows.term_of(statistic).unplaced(size) for statistic, size in sizes.items()}
    if any(size.is_infinite for size in sizes.values()) or not (rests := list(_remainders(surface, slopes))):
        return []
    linear = linear_routes(
        rows, tangent, "That part", lambda blocks: _tangent_variance(surface, slopes, blocks)
    )
    limits = "" if len(sizes) > 4 else f", at most {', '.join(map(inline, sizes.values()))} in size"
    opening = (
        "By Taylor's theorem the error is a remainder plus a linear part, whose coefficients are the slopes "
        f"at the true values{limits}."
    )
    routes = []
    for level, rest in rests:
        for route in linear:
            tails = {side: tail + rest.tails["two"] for side, tail in route.at(level).tails.items()}
            method = f"{rest.method} unequal" if route.method == "unequal" else rest.method
            reason = f"{opening} {route.reason} {rest.reason}"
            premises = dict.fromkeys(route.premises + rest.premises)
            routes.append(replace(route, method=method, tails=tails, reason=reason, premises=tuple(premises)))
    return routes


def _tangent_variance(surface: Surface, slopes: dict[Statistic, sympy.Expr], blocks: Blocks) -> sympy.Expr:
    """A mean near an end of its range has little variance, and that is often where the slope is steep."""
    rows, found = surface.rows, []
    terms = sympy.Add.make_args(replaced(surface.function, surface.statistics))
    for group in rows.dependent_groups(term for term in terms if term.has(Statistic)):
        statistics, parts = statistics_in(sympy.Add(*group)), []
        for together in rows.dependent_groups(statistics):
            deviations = [
                sympy.Abs(slopes[s], evaluate=False) * root(_variance_at(surface, s) / blocks.repeats[s])
                for s in together
            ]
            parts.append(sympy.Pow(sympy.Add(*deviations), 2, evaluate=False))
        variance = sympy.Add(*parts)
        if variance.is_number:
            found.append(rounded(variance))
        elif grid := surface.true.grid(variance.free_symbols):
            found.append(rounded(float(cells.enclosure(variance, grid)[1].max()), digits=4))
        else:
            return INFINITY
    return total(found)


def _variance_at(surface: Surface, statistic: Statistic) -> sympy.Expr:
    """A limit on the variance of one term, given the true value (Bhatia and Davis 2000)."""
    limits, x = surface.rows.term_of(statistic), surface.names[statistic]
    low, high = limits.bounds
    if not (low.is_Rational and high.is_Rational):
        return limits.variance
    return extreme(sympy.Min, limits.variance, extreme(sympy.Max, ZERO, (x - low) * (high - x)))


def _remainders(surface: Surface, slopes: dict[Statistic, sympy.Expr]) -> Iterator[tuple[sympy.Expr, Route]]:
    """The level that is left to the tangent part, and the chance that the remainder takes more than the rest.

    While every statistic is within r s/sqrt(K) of its true value, where s is its scale and K the number of
    blocks, the remainder is at most M r^2/K. M is half the sum of the second derivatives times the scales.
    """
    rows, names = surface.rows, surface.names
    bends = {
        (first, second): derivative(slope, x, {})
        for first, slope in slopes.items()
        for second, x in names.items()
        if x in slope.free_symbols
    }
    curved = list(dict.fromkeys(first for first, _ in bends))
    if not curved:
        return
    terms = {statistic: rows.term_of(statistic) for statistic in curved}
    if blocks := blocks_of(rows, curved):
        count, terms = blocks.count, {s: limits.averaged(blocks.repeats[s]) for s, limits in terms.items()}
    else:
        count = rows.box.least(
            *(sympy.floor(rows.size(s) / order_of(s)) if order_of(s) > 1 else rows.size(s) for s in curved)
        )
    is_light = not any(limits.proxy.is_infinite for limits in terms.values())
    scales = {s: rounded(root(limits.proxy if is_light else limits.variance)) for s, limits in terms.items()}
    if any(scale.is_infinite for scale in scales.values()):
        return

    def curvature(box: Box) -> sympy.Expr:
        try:
            box.range(surface.function)
            return total(times(box.size(bend), scales[a] * scales[b] / 2) for (a, b), bend in bends.items())
        except Undefined:
            return INFINITY

    def near(radius: sympy.Expr) -> Box:
        widened = {}
        for statistic, scale in scales.items():
            x = names[statistic]
            low, high = surface.true.intervals[x]
            reach = total([low, -radius * scale]), total([high, radius * scale])
            widened[x] = rows.box.meet(reach, surface.drawn.intervals[x])
        return surface.drawn.within(widened)

    # A small radius has less curvature, and takes more rows to stay within. So each is a route of its own.
    last = curvature(surface.drawn)
    least = last if surface.true.intervals == surface.drawn.intervals else curvature(near(ZERO))
    if not last.is_infinite and last != 0:
        yield _remainder(len(curved), count, rounded(last), INFINITY, is_light)
    for radius in (sympy.S(2) ** -power for power in range(-2, 30)):
        if not (least.is_Rational and last.is_Number and last > _FLAT * least > 0):
            return
        if (bend := curvature(near(radius))).is_Rational and bend < last:
            yield _remainder(len(curved), count, last := bend, radius, is_light)


def _remainder(
    statistics: int, count: sympy.Expr, bend: sympy.Expr, radius: sympy.Expr, is_light: bool
) -> tuple[sympy.Expr, Route]:
    """The split of eps follows from the curvature alone, so that another fact cannot make it worse."""
    start = math.ceil(2 * math.log(2 * _RARITY * statistics)) if is_light else _RARITY * statistics
    level = extreme(sympy.Max, (1 - _SHARE) * EPS - bend * start / count, EPS / 2)
    squares = [_SHARE * count * EPS / bend + start, count * EPS / (2 * bend)]
    square = extreme(sympy.Min, *squares, *([] if radius.is_infinite else [count * radius**2]))
    rest = (
        cited("sub_gaussian", n=ONE, variance_proxy=ONE)
        if is_light
        else cited("chebyshev", n=ONE, variance=ONE)
    )
    unit = "times the root of its proxy" if is_light else "standard deviations"
    where = "" if radius.is_infinite else f", for $r$ up to `{figure(radius * root(count))}`"
    reason = (
        f"While each statistic is within $r$ {unit} of its true value, the remainder is at most "
        f"$`{figure(bend / count)}` r^2${where}. A union covers that, at the $r$ that leaves "
        f"`{figure(level)}` to the linear part."
    )
    tails: Tails = {"two": statistics * rest.at(root(square)).tails["two"]}
    method = "tangent" if radius.is_infinite else "local_tangent"
    return level, replace(rest, method=method, tails=tails, reason=reason)


def difference_routes(surface: Surface) -> list[Route]:
    """McDiarmid's inequality, for a polynomial whose expectation is its true value."""
    rows, names = surface.rows, surface.names
    if not all(isinstance(s, nodes.SampleMean) and not rows.samples(s)[0].population for s in names):
        return []
    if not _is_unbiased(surface, surface.function):
        return []
    squares, count = [], ZERO
    for group in rows.dependent_groups(names):
        slopes = (surface.drawn.size(derivative(surface.function, names[s], {})) for s in group)
        change = total(times(slope, rows.term_of(s).width) for slope, s in zip(slopes, group, strict=True))
        squares.append(times(change**2, 1 / rows.size(group[0])))
        count += rows.size(group[0])
    if (whole := total(squares)).is_infinite or whole == 0:
        return []
    reason = (
        "No product holds two means of one sample, so its expectation is its true value. One row changes it "
        "by at most its steepest slope times the width, over the sample's size."
    )
    return [cited("mcdiarmid", n=count, difference=root(whole / count)).explained("differences", reason)]


def _is_unbiased(surface: Surface, function: sympy.Expr) -> bool:
    """Whether it is made by sums, and by products of independent factors."""
    if function in surface.statistics or surface.statistics.keys().isdisjoint(function.free_symbols):
        return True
    if function.is_Mul:
        factors = [replaced(factor, surface.statistics) for factor in function.args]
        if len(surface.rows.dependent_groups(factors)) < len(factors):
            return False
    return bool(function.is_Add or function.is_Mul) and all(
        _is_unbiased(surface, part) for part in function.args
    )
