"""A ratio of means, N/D. Its error is mean(N - r D)/mean(D), where r is the true ratio."""

from __future__ import annotations

from dataclasses import replace

import sympy

from boundcalc.quantities.linear import blocks_of, row_formula
from boundcalc.quantities.normal_form import quotient, row_form
from boundcalc.quantities.ranges import EVERYTHING, INFINITY, ONE, ZERO, SymbolicRange, Undefined
from boundcalc.quantities.route import EPS, Route, inline
from boundcalc.quantities.rows import Limits, Rows, root
from boundcalc.vocabulary.statistics import statistics_in

#: Limits on a share, such as a precision or an F-score, that interval arithmetic on the quotient misses.
_SHARES = tuple(sympy.Rational(1, count) for count in (4, 3, 2, 1))


def ratio_routes(rows: Rows, formula: sympy.Expr) -> list[Route]:
    divisors = [factor for factor in sympy.Mul.make_args(formula) if factor.is_Pow and factor.exp == -1]
    statistics = statistics_in(formula)
    if len(divisors) != 1 or len({rows.size(statistic) for statistic in statistics}) > 1:
        return []
    above, below = row_formula(formula / divisors[0]), row_formula(divisors[0].base)
    if above is None or below is None or not (blocks := blocks_of(rows, statistics)):
        return []
    box = rows.box
    if box.sign(rows.of(row_form(below)).bounds[1]) in (0, -1):
        above, below = -above, -below
    above, below = row_form(above), row_form(below)
    divisor = rows.of(below)
    least, least_mean = divisor.bounds[0], divisor.mean[0]
    if box.sign(least) not in (0, 1) or not box.is_positive(least_mean):
        return []
    ends = _true_ratios(rows, above, below)
    if any(end.is_infinite for end in ends):
        return []
    # A width, a standard deviation and the root of a proxy are convex in r, so each is greatest at an end.
    first, last = (rows.of(row_form(above - end * below)) for end in ends)
    bounds = ZERO, box.greatest(first.width, last.width)
    variance, proxy = box.greatest(first.variance, last.variance), box.greatest(first.proxy, last.proxy)
    residual = Limits(bounds, bounds, variance, proxy).unplaced()
    low, high = map(inline, ends)
    parts = f"$N$ for {inline(above)} and $D$ for {inline(below)}, the true ratio $r$ is {low} to {high}"
    routes = []
    if box.is_positive(least):
        reason = f"With {parts}. The error is the mean of $N - r D$ over that of $D$, "
        reason += f"and $D$ is at least {inline(least)}."
        routes += [r.at(EPS * least).explained("ratio", reason) for r in blocks.routes(residual)]
    if least != least_mean and not (variance.is_infinite or divisor.variance.is_infinite or variance == 0):
        shifted, level = _with_shift(rows, residual, divisor)
        reason = (
            f"With {parts}. An error of `eps` needs $N - (r + `eps`) D$ to have a mean of 0 or more, "
            r"and its expectation is at most $-`eps` \, \mathbb{E}[D]$; likewise below; and $\mathbb{E}[D]$ "
            f"is at least {inline(least_mean)}. It is a failure if $D$ has a sample mean of 0."
        )
        for route in blocks.routes(shifted):  # each side has a column of its own
            tails = {**route.tails, "two": route.tails["upper"] + route.tails["lower"]}
            if not route.is_strict:  # 0/0 is a failure, and lies just on the level
                found = replace(route, tails=tails).at(least_mean * level)
                routes.append(found.explained("shifted_ratio", reason))
    return routes


def _with_shift(rows: Rows, residual: Limits, divisor: Limits) -> tuple[Limits, sympy.Expr]:
    """Limits that hold at every eps on (N - r D -+ eps D)/(a + eps b), and eps/(a + eps b)."""
    is_bounded = not (residual.width.is_infinite or divisor.width.is_infinite)
    a, b = (each.width if is_bounded else root(each.variance) for each in (residual, divisor))
    if b == 0:
        return residual, EPS
    variance = rows.box.greatest(residual.variance / a**2, divisor.variance / b**2)
    proxy = rows.box.greatest(
        *(x if x.is_infinite else x / by**2 for x, by in ((residual.proxy, a), (divisor.proxy, b)))
    )
    bounds = (ZERO, ONE) if is_bounded else EVERYTHING
    return Limits(bounds, bounds, variance, proxy), 1 / (a / EPS + b)


def _true_ratios(rows: Rows, above: sympy.Expr, below: sympy.Expr) -> SymbolicRange:
    """The divisor is never negative, so the true ratio is also an average of the rows' own ratios."""
    box, (least, most) = rows.box, rows.of(below).mean
    found = [box.product((ZERO if most.is_infinite else 1 / most, 1 / least), rows.of(above).mean)]
    try:
        found.append(box.range(quotient(above, below)))
    except Undefined:
        shares = (c for c in _SHARES if box.sign(box.range(row_form(above - c * below))[1]) in (0, -1))
        found.append((-INFINITY, next(shares, INFINITY)))
    return box.meet(*found)
