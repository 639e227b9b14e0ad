"""Linear combinations of means, weighted sums and U-statistics: each is a sum of independent terms."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import reduce

import sympy

from boundcalc.catalog import index
from boundcalc.formula.construction import build, substitute
from boundcalc.formula.symbols import symbol
from boundcalc.quantities.ranges import ZERO, rounded, total
from boundcalc.quantities.route import Route, for_mean, inline, matched
from boundcalc.quantities.rows import Limits, Rows, Unprovable, added_roots, summed, times
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.facts import Facts
from boundcalc.vocabulary.statistics import Statistic, order_of
from boundcalc.vocabulary.terms import consequences

AVERAGES = (nodes.SampleMean, nodes.WeightedSum, nodes.Variance, nodes.UStatistic)
#: For each statistic, what is known of one of its terms times its coefficient.
ScaledTerms = Mapping[Statistic, Limits]


def coefficients(formula: sympy.Expr) -> dict[Statistic, sympy.Expr] | None:
    """Those of a formula that is linear in averages, give or take a constant; None for any other."""
    found: dict[Statistic, sympy.Expr] = {}
    for term in sympy.Add.make_args(formula):
        factor, node = term.as_independent(Statistic, as_Add=False)
        if isinstance(node, AVERAGES):
            found[node] = found.get(node, ZERO) + factor
        elif node != 1:
            return None
    return found


def terms_of(rows: Rows, factors: Mapping[Statistic, sympy.Expr]) -> ScaledTerms:
    return {statistic: rows.scaled(rows.term_of(statistic), c) for statistic, c in factors.items()}


def _whole_part(size: sympy.Expr, order: int) -> sympy.Expr:
    return size if order == 1 else build(sympy.floor, size / order)


@dataclass(frozen=True)
class Blocks:
    """The rows of all the samples, cut into blocks that are independent and alike."""

    count: sympy.Expr
    #: How many disjoint terms of each statistic a block holds.
    repeats: Mapping[Statistic, int]
    #: Whether the combination is only an average of means of blocks, or is drawn without replacement.
    #: A convex function of it then has no greater mean than that of the mean of independent blocks.
    convex_only: bool
    population: int | None

    def limits(self, rows: Rows, terms: ScaledTerms) -> Limits:
        groups = rows.dependent_groups(terms)
        each = [summed([terms[s].averaged(self.repeats[s]) for s in g], independent=False) for g in groups]
        return rows.sharpened(summed(each, independent=True))

    def routes(self, limits: Limits) -> list[Route]:
        return for_mean(limits, self.count, convex_only=self.convex_only, population=self.population)

    @property
    def words(self) -> str:
        if any(order_of(statistic) > 1 for statistic in self.repeats):
            return (
                f"is an average, over the orders of the rows, of means of {inline(self.count)} independent "
                "terms, so a bound that comes from a convex function carries over (Hoeffding 1963)"
            )
        if self.convex_only:
            return "obeys the bounds that come from a convex function, as with replacement (Hoeffding 1963)"
        if max(self.repeats.values()) > 1:
            return f"is the mean of {inline(self.count)} independent blocks, each with rows of every sample"
        return f"is the mean of {inline(self.count)} {'rows' if self.population else 'independent rows'}"


def blocks_of(rows: Rows, statistics: list[Statistic]) -> Blocks | None:
    """There are none where rows have weights, or the samples' sizes are not in proportion."""
    sizes = {statistic: rows.size(statistic).as_coeff_Mul() for statistic in statistics}
    order, samples = max(map(order_of, statistics)), rows.samples(sympy.Add(*statistics))
    populations = [sample.population for sample in samples if sample.population]
    if len({rest for _, rest in sizes.values()}) > 1 or any(isinstance(s, nodes.WeightedSum) for s in sizes):
        return None
    unit, rest = reduce(sympy.gcd, (factor for factor, _ in sizes.values())), sizes[statistics[0]][1]
    if not all(factor.is_Integer for factor, _ in sizes.values()):
        if len({*sizes.values()}) > 1:
            return None
        unit = sizes[statistics[0]][0]
    if len({*sizes.values()}) > 1 and order > 1 and (unit * rest < order) is not sympy.false:
        return None  # there might not be one whole block
    repeats = {s: int(factor / unit) * order // order_of(s) for s, (factor, _) in sizes.items()}
    is_alone = len(samples) == 1 and bool(populations)
    convex_only = order > 1 or (bool(populations) and not is_alone)
    return Blocks(_whole_part(unit * rest, order), repeats, convex_only, populations[0] if is_alone else None)


def require_independent_rows(rows: Rows, statistic: Statistic) -> None:
    if any(sample.population for sample in rows.samples(statistic)):
        raise Unprovable(statistic, "its theorems need independent rows. Leave out population=, if they are")


def linear_routes(
    rows: Rows,
    terms: ScaledTerms,
    subject: str = "It",
    variance: Callable[[Blocks], sympy.Expr] | None = None,
) -> list[Route]:
    """`variance` may give a sharper limit on that of a block."""
    for statistic in terms:
        if not isinstance(statistic, nodes.SampleMean):
            require_independent_rows(rows, statistic)
    routes = []
    if blocks := blocks_of(rows, list(terms)):
        limits = blocks.limits(rows, terms)
        if variance:
            limits = replace(limits, variance=rows.box.least(limits.variance, variance(blocks)))
        method = "u_statistic" if max(map(order_of, terms)) > 1 else "mean"
        reason = f"{subject} {blocks.words}."
        routes += [route.explained(method, reason) for route in blocks.routes(limits)]
    if blocks is None or len({rows.size(statistic) for statistic in terms}) > 1:
        routes += _unequal_routes(rows, terms, subject)
    return routes


@dataclass(frozen=True)
class _Sum:
    """Independent terms: their number, their total variance and proxy, and the most that one strays."""

    count: sympy.Expr
    variance: sympy.Expr
    proxy: sympy.Expr
    reach: sympy.Expr


def _sum_over(rows: Rows, terms: ScaledTerms) -> _Sum | None:
    """For statistics that share rows."""
    order, size = max(map(order_of, terms)), rows.size(next(iter(terms)))
    if order > 1 and any(isinstance(statistic, nodes.WeightedSum) for statistic in terms):
        return None
    count, variances, proxies, reaches = _whole_part(size, order), [], [], []
    for statistic, whole in terms.items():
        limits, weights = whole.averaged(order // order_of(statistic)), statistic.args[1:]
        squares = sum(w**2 for w in weights) if weights else 1 / count
        (low, high), (least, most) = limits.bounds, limits.mean
        reach = limits.width if limits.width.is_infinite else rows.box.greatest(high - least, most - low)
        variances.append(times(squares, limits.variance))
        proxies.append(times(squares, limits.proxy))
        reaches.append(times(max(map(abs, weights)) if weights else 1 / count, reach))
    return _Sum(count, added_roots(variances), added_roots(proxies), total(reaches))


def _unequal_routes(rows: Rows, terms: ScaledTerms, subject: str) -> list[Route]:
    """The theorems that allow each term a law of its own, and ask only for the average of the variances."""
    found = [_sum_over(rows, {s: terms[s] for s in group}) for group in rows.dependent_groups(terms)]
    sums = [each for each in found if each]
    variance, proxy = total(each.variance for each in sums), total(each.proxy for each in sums)
    if len(sums) < len(found) or variance.is_infinite or variance == 0:
        return []
    reach, count = rows.box.greatest(*(each.reach for each in sums)), total(each.count for each in sums)
    k, v, p, b = map(symbol, ("size", "constant", "variance_proxy", "max_deviation"))  # all positive
    facts = Facts(
        False, None if reach.is_infinite else (-b, b), (ZERO, ZERO), v, None if proxy.is_infinite else p
    )
    limits = {"variance": variance, "variance proxy": proxy, "greatest deviation of a term": reach}
    known = ", ".join(f"{name} {inline(rounded(x))}" for name, x in limits.items() if not x.is_infinite)
    reason = (
        f"{subject} is a sum of {inline(count)} independent terms, or an average of such sums, with {known}."
    )
    routes = []
    for route in matched("mean_deviation", facts, k, convex_only=True, variance=v):
        assumed = {term.name for term in consequences(index.get(route.theorem).hypotheses)}
        # The sum is the mean of the terms times their number, which drops out of the usual formulas.
        scaled = {
            side: sympy.factor_terms(substitute(tail, {x: k * x for x in (v, p, b)}))
            for side, tail in route.tails.items()
        }
        is_plain = route.is_elementary and not any(tail.has(k) for tail in scaled.values())
        if (is_plain or count.is_Integer) and "identically_distributed" not in assumed:
            values = {k: count, v: variance, p: proxy, b: reach}
            tails = {side: substitute(tail, values) for side, tail in scaled.items()}
            routes.append(replace(route, method="unequal", tails=tails, reason=reason))
    return routes


def row_formula(formula: sympy.Expr) -> sympy.Expr | None:
    """The row formula of which this is the mean, if there is one."""
    factors = coefficients(formula)
    if factors is None or not all(isinstance(statistic, nodes.SampleMean) for statistic in factors):
        return None
    return formula.xreplace({statistic: statistic.formula for statistic in factors})
