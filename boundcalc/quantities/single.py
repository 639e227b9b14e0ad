"""Statistics with theorems of their own: roots, running maxima, means of vectors and Python functions."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

import sympy

from boundcalc.catalog import index
from boundcalc.catalog.expression_tables import VARIABLE
from boundcalc.formula.rewriting import extreme
from boundcalc.foundation.arguments import SIDES
from boundcalc.quantities.linear import blocks_of, coefficients, require_independent_rows, terms_of
from boundcalc.quantities.normal_form import normal_form
from boundcalc.quantities.ranges import ZERO, total
from boundcalc.quantities.route import EPS, Route, cited, facts_of, for_mean, inline, matched
from boundcalc.quantities.rows import Rows, Unprovable, root
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.expressions import expression_of
from boundcalc.vocabulary.facts import UNIT_BOUNDS, Facts
from boundcalc.vocabulary.samples import numeric
from boundcalc.vocabulary.statistics import Statistic, column, replaced, statistics_in

_ROOT_OF_MEAN = f"sqrt(mean({VARIABLE}))"
_OF_COLUMNS = (nodes.SampleMean, nodes.Variance, nodes.RunningMaximum, nodes.RunningAbsoluteMaximum)


def catalog_routes(rows: Rows, formula: sympy.Expr) -> list[Route]:
    """The entries whose quantity is this very expression, with X for its one row formula."""
    statistics = statistics_in(formula)
    if len({s.args for s in statistics}) > 1 or not all(type(s) in _OF_COLUMNS for s in statistics):
        return []
    inside = statistics[0].formula
    shape = replaced(formula, {s: s.func(column(VARIABLE)) for s in statistics})
    written = {e.quantity: e.id for e in index.summaries_of_expressions() if e.kind == "bound"}
    routes = []
    for about, entry_id in written.items():
        if _shape_of(entry_id) == shape and (limits := rows.of(inside)).variance != 0:
            facts = numeric(facts_of(limits, rows.samples(inside)[0].population))
            routes += matched(about, facts, rows.size(inside))
    reason = "" if inside == column(VARIABLE) else f"${VARIABLE}$ stands for {inline(inside)}."
    return [route.explained("stated", reason) for route in routes]


@lru_cache(maxsize=256)
def _shape_of(entry_id: str) -> sympy.Expr:
    return normal_form(expression_of(index.get(entry_id).quantity))


def root_routes(rows: Rows, formula: sympy.Expr) -> list[Route]:
    """The root of an average of terms that are bounded, and never negative."""
    if not (formula.is_Pow and formula.exp == sympy.S.Half and (factors := coefficients(formula.base))):
        return []
    if any(sample.population for sample in rows.samples(formula)) and formula.has(
        nodes.Variance, nodes.UStatistic
    ):
        return []
    if not (blocks := blocks_of(rows, list(factors))):
        return []
    constant = formula.base.as_independent(Statistic, as_Add=True)[0]
    low, high = (total([end, constant]) for end in blocks.limits(rows, terms_of(rows, factors)).bounds)
    if rows.box.sign(low) not in (0, 1) or high.is_infinite or high == 0:
        return []
    facts = Facts(bounds=UNIT_BOUNDS, population=blocks.population)
    reason = f"What is under the root {blocks.words}. Its terms lie between 0 and {inline(high)}."
    found = matched(_ROOT_OF_MEAN, facts, blocks.count, blocks.convex_only)
    return [route.at(EPS / root(high)).explained("root", reason) for route in found]


def statistic_routes(rows: Rows, statistic: Statistic) -> list[Route]:
    """For a statistic that is no average."""
    require_independent_rows(rows, statistic)
    if isinstance(statistic, nodes.Call):
        return _declared(rows, statistic)
    if isinstance(statistic, nodes.RunningMaximum):
        return _running(rows, statistic)
    return _of_vectors(rows, statistic)


def _running(rows: Rows, statistic: Statistic) -> list[Route]:
    size = rows.size(statistic)
    reason = (
        "A convex function of the centred sums is a submartingale. So by Doob's inequality, a bound that "
        "comes from one holds for all the sums at once."
    )
    routes = [route.at(EPS / size) for route in for_mean(rows.of(statistic.formula), size, convex_only=True)]
    if isinstance(statistic, nodes.RunningAbsoluteMaximum):
        routes = [replace(route, tails=dict.fromkeys(SIDES, route.tails["two"])) for route in routes]
    return [route.explained("doob", reason) for route in routes]


def _of_vectors(rows: Rows, statistic: Statistic) -> list[Route]:
    (sample,) = rows.samples(statistic)
    size, norm = sample.size, sample.norm
    assert norm is not None
    opening = "A norm moves by no more than its argument. " if isinstance(statistic, nodes.MeanNorm) else ""
    pinelis = cited("pinelis_hilbert", n=size, increment_norm=2 * norm).at(EPS * size)
    # At a level of 0 McDiarmid's bound is 1, which holds at any level.
    above = cited("mcdiarmid", n=size, difference=2 * norm / size)
    above = above.at(extreme(sympy.Max, ZERO, EPS - norm / root(size)))
    above = replace(above, tails=dict.fromkeys(SIDES, above.tails["upper"]))
    expected = (
        f"The expected distance from the mean to its expectation is at most {inline(norm / root(size))}."
    )
    return [
        pinelis.explained("martingale", f"{opening}The centred sums are a martingale."),
        above.explained("differences", opening + expected),
    ]


def _declared(rows: Rows, call: nodes.Call) -> list[Route]:
    if (difference := rows.expression.function(call).differences) is None:
        raise Unprovable(
            call, "pass differences= to statistic, the most that replacing one row can change it"
        )
    count = total(sample.size for sample in rows.samples(call))
    route = cited("mcdiarmid", n=count, difference=difference)
    return [route.explained("differences", "The differences are as declared.")]
