"""The law of an expression's error under laws of its samples: listed where it can be, else simulated."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import sympy

from boundcalc.checking.laws.base import MOST_LISTED_SAMPLES, Event, Inapplicable, require
from boundcalc.checking.laws.errors import Errors, SimulatedErrors, Span, enclosed, sure_size
from boundcalc.checking.laws.rows import DrawnRows, NormalLaw, RowLaw
from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.matrices import Floats
from boundcalc.quantities.evaluation import DiscreteLaw, computed, on_draws
from boundcalc.vocabulary import statistics as nodes
from boundcalc.vocabulary.expressions import Expression
from boundcalc.vocabulary.statistics import Call, Statistic, columns_in, order_of, statistics_in
from boundcalc.vocabulary.well_formed import samples_under

_ROUNDING = 4e-15
_IN_ORDER = (nodes.WeightedSum, nodes.RunningMaximum)
#: In array elements: what one call of a Python function costs, and one nominal millisecond buys.
_CALL_COST, _MILLISECOND = 1500, 8e5
_MAX_TUPLES = 5000
#: The chance that one estimated expectation misses. A search makes a few thousand at most.
_MISS = 1e-12
#: A statistic's range, from each atom's share of the rows and the share of one row; 0 gives the true value.
_OfShares = Callable[[Floats, float], Span]
_SYMMETRIC = (
    "The function gave the same value in every order of the rows that was tried, and is taken to always."
)
_UNLIMITED = (
    "The expectation is estimated, and rare values could move it. Declare differences= to limit them."
)


@dataclass(frozen=True)
class ErrorLaw:
    law: Errors | SimulatedErrors
    note: str = ""
    doubt: str = ""
    #: Whether outcomes far rarer than the claim were left out.
    is_partial: bool = False


class Evaluator:
    """An expression with all its parameters fixed, taken apart once for the many laws that are tried."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression
        self.statistics = statistics_in(expression.formula)
        self.calls = [each for each in self.statistics if isinstance(each, Call)]
        self.columns = {each: columns_in(each) for each in self.statistics}
        self.orders = {each: order_of(each) for each in self.statistics}
        self.is_ordered = any(isinstance(each, _IN_ORDER) for each in self.statistics)
        #: Samples whose rows one statistic pairs are drawn as one, by their places in `expression.samples`.
        self.groups = [{index} for index in range(len(expression.samples))]
        for statistic in self.statistics:
            under = [expression.samples.index(sample) for sample in samples_under(statistic, expression)]
            for size in {expression.samples[index].size for index in under}:
                linked = {index for index in under if expression.samples[index].size == size}
                joined = set().union(*(group for group in self.groups if group & linked))
                self.groups = [joined, *(group for group in self.groups if not group & linked)]
        owners = {
            name: place
            for place, group in enumerate(self.groups)
            for index in group
            for name in expression.samples[index].names
        }
        #: The group from which each statistic takes its rows.
        self.places = {each: owners[columns[0].variable] for each, columns in self.columns.items()}
        self._weight = 8 * sum(
            1
            for _ in sympy.preorder_traversal(
                expression.formula.xreplace(dict.fromkeys(self.statistics, sympy.Dummy()))
            )
        ) + 10 * len(self.statistics)

    @property
    def is_polynomial(self) -> bool:
        """Whether a quadrature gives the true value under a normal law exactly."""
        return not self.calls and all(
            each.formula.is_polynomial(*columns)
            and not each.formula.has(nodes.Indicator)
            and sympy.total_degree(each.formula, *columns) <= 7
            for each, columns in self.columns.items()
        )

    @property
    def may_list(self) -> bool:
        return len(self.groups) <= MOST_LISTED_SAMPLES

    def listed(self, laws: Sequence[RowLaw], log_floor: float, elements: float) -> ErrorLaw | None:
        """Every outcome, if that takes no more than about so many array elements of work."""
        if not self.may_list or any(isinstance(law, NormalLaw) for law in laws):
            return None
        parts = self._parts(laws)
        if self.calls or self.is_ordered:
            cost = self._cost(parts)
            if sum(part.size * math.log(len(part.masses)) for part in parts) < math.log(elements / cost):
                orders, log_masses = _joint([part.every_order() for part in parts])
                return ErrorLaw(self._errors(parts, None, orders, log_masses, cost))
            if self.is_ordered:
                return None
        cost = 3 * self._cost(parts) if self.calls else self._cost(parts, by_counts=True)
        is_partial = math.prod(part.ways for part in parts) > elements / cost
        if is_partial and self.calls:  # a rare outcome may still move the expectation
            return None
        tables, outcomes = [], 1
        for part in parts:
            table = part.every_count(log_floor if is_partial else -math.inf, elements / cost)
            if table is None or (outcomes := outcomes * len(table[1])) > elements / cost:
                return None
            tables.append(table)
        counts, log_masses = _joint(tables)
        if not self.calls:
            return ErrorLaw(self._errors(parts, counts, None, log_masses, cost), is_partial=is_partial)
        orders = [part.in_order(each) for part, each in zip(parts, counts, strict=True)]
        if not self._is_symmetric(parts, orders):
            return None
        return ErrorLaw(self._errors(parts, counts, orders, log_masses, cost), _SYMMETRIC)

    def simulated(
        self, laws: Sequence[RowLaw], event: Event, rng: np.random.Generator, elements: float
    ) -> ErrorLaw:
        parts = self._parts(laws)
        by_counts = not (self.calls or self.is_ordered or any(part.normals for part in parts))
        cost = self._cost(parts, by_counts)
        require(cost < elements / 100, "the samples are small enough to draw")
        expectations, doubt = {}, ""
        for call in self.calls:
            expectations[call], is_proved = self._estimated(call, parts, rng, int(elements / cost))
            doubt = doubt if is_proved else _UNLIMITED
        of_shares = self._of_shares(parts)
        low, high = self._truth(parts, of_shares, expectations)
        centre = (low + high) / 2

        def draw(rng: np.random.Generator, count: int) -> Floats:
            if by_counts:
                spans = self._spans(parts, of_shares, [part.draw_counts(rng, count) for part in parts], {})
            else:
                spans = self._spans(parts, of_shares, None, _drawn_rows(parts, rng, count))
            with np.errstate(all="ignore"):
                least, most = enclosed(self.expression.formula, spans)
                return sure_size(least - centre, most - centre, event.signs)

        return ErrorLaw(SimulatedErrors(draw, cost, False, (high - low) / 2), doubt=doubt)

    def _parts(self, laws: Sequence[RowLaw]) -> list[DrawnRows]:
        samples = self.expression.samples
        return [DrawnRows.of([laws[i] for i in sorted(group)], samples[min(group)]) for group in self.groups]

    def _cost(self, parts: Sequence[DrawnRows], by_counts: bool = False) -> float:
        """Array elements for one outcome."""
        cost = self._weight + _CALL_COST * len(self.calls)
        for statistic, order in self.orders.items():
            part = parts[self.places[statistic]]
            order = order if isinstance(statistic, nodes.UStatistic) else 1
            cost += 3 * (len(part.masses) if by_counts else part.size) ** order
        return cost

    def _errors(
        self, parts: Sequence[DrawnRows], counts: Any, orders: Any, log_masses: Floats, cost: float
    ) -> Errors:
        of_shares = self._of_shares(parts)
        spans = self._spans(parts, of_shares, counts, _draws(parts, orders) if orders else {})
        masses = np.exp(log_masses)
        with np.errstate(all="ignore"):
            expectations = {
                call: _around(masses @ spans[call][0], 1e-11 * masses @ abs(spans[call][0]))
                for call in self.calls
            }
            low, high = self._truth(parts, of_shares, expectations)
            least, most = enclosed(self.expression.formula, spans)
            return Errors(least - high, most - low, log_masses, len(masses) * cost / _MILLISECOND)

    def _truth(
        self,
        parts: Sequence[DrawnRows],
        of_shares: Mapping[Statistic, _OfShares],
        expectations: Mapping[Any, Span],
    ) -> Span:
        spans = {each: span(parts[self.places[each]].masses, 0.0) for each, span in of_shares.items()}
        spans |= expectations
        with np.errstate(all="ignore"):
            low, high = map(float, enclosed(self.expression.formula, spans))
        require(math.isfinite(high - low), "the quantity has a true value")
        return low, high

    def _spans(
        self,
        parts: Sequence[DrawnRows],
        of_shares: Mapping[Statistic, _OfShares],
        counts: Any,
        draws: Mapping[str, Floats],
    ) -> dict[Any, Span]:
        spans = {}
        for statistic, index in self.places.items():
            part = parts[index]
            if counts and statistic in of_shares:
                spans[statistic] = of_shares[statistic](counts[index] / part.size, 1 / part.size)
                continue
            values = self._drawn(statistic, draws, parts)
            scale = abs(values)
            if not isinstance(statistic, Call):  # a sum is off by a share of its largest term
                terms = part.size if isinstance(statistic, (*_IN_ORDER, nodes.Total)) else 1
                scale = scale + terms * self._largest_row(statistic, part)
            spans[statistic] = _around(values, 4 * _ROUNDING * scale)
        return spans

    def _largest_row(self, statistic: Statistic, part: DrawnRows) -> float:
        rows = computed(statistic.formula, {x: part.values[x.variable] for x in self.columns[statistic]})
        weights = statistic.args[1:] if isinstance(statistic, nodes.WeightedSum) else [1]
        return float(abs(rows).max()) * float(max(map(abs, weights)))

    def _drawn(self, statistic: Statistic, draws: Mapping[str, Floats], parts: Sequence[DrawnRows]) -> Floats:
        laws = [DiscreteLaw(part.values, part.masses) for part in parts]
        try:
            return on_draws(replace(self.expression, formula=statistic), draws, laws)
        except BoundError:
            raise
        except Exception as failure:  # a user's function may need more rows than this
            raise Inapplicable(f"the function runs without the error {quoted(failure, 200)}") from failure

    def _of_shares(self, parts: Sequence[DrawnRows]) -> dict[Statistic, _OfShares]:
        return {
            each: self._prepared(each, parts[index])
            for each, index in self.places.items()
            if not isinstance(each, Call)
        }

    def _prepared(self, statistic: Statistic, part: DrawnRows) -> _OfShares:
        columns, order = self.columns[statistic], self.orders[statistic]
        if isinstance(statistic, nodes.RunningMaximum):
            return lambda shares, step: (0.0, 0.0)
        if isinstance(statistic, nodes.MeanNorm | nodes.MeanDistance):
            vectors = part.values[columns[0].variable]
            centre = part.masses if isinstance(statistic, nodes.MeanDistance) else 0
            radius = _ROUNDING * abs(vectors).max()
            return lambda shares, step: _around(np.linalg.norm((shares - centre) @ vectors, axis=-1), radius)
        require(len(part.masses) ** order <= _MAX_TUPLES, "the kernel has fewer rows")
        tuples = np.array(list(itertools.product(range(len(part.masses)), repeat=order))).T

        def at(row: int) -> Floats:
            return computed(
                statistic.formula, {x: part.values[x.variable][tuples[max(x.row - 1, row)]] for x in columns}
            )

        kernel = (
            (at(0) - at(1)) ** 2 / 2
            if isinstance(statistic, nodes.Variance | nodes.StandardDeviation)
            else at(0)
        )
        require(np.isfinite(kernel).all(), "every row has a value")
        factor = sum(statistic.args[1:]) if isinstance(statistic, nodes.WeightedSum) else 1
        factor = float(part.size if isinstance(statistic, nodes.Total) else factor)
        values, radii = factor * kernel, _ROUNDING * order * abs(factor * kernel)
        is_root = isinstance(statistic, nodes.StandardDeviation)

        def span(shares: Floats, step: float) -> Span:
            chances = shares if order == 1 else shares[..., tuples[0]]
            for place, atoms in enumerate(tuples[1:], 1):  # rows are taken without replacement
                taken = (tuples[:place] == atoms).sum(0)
                chances = chances * np.maximum(shares[..., atoms] - taken * step, 0) / (1 - place * step)
            low, high = _around(chances @ values, chances @ radii)
            return (np.sqrt(low), np.sqrt(high)) if is_root else (low, high)

        return span

    def _is_symmetric(self, parts: Sequence[DrawnRows], orders: Sequence[Any]) -> bool:
        rng = np.random.default_rng(0)
        others = [[each[:, ::-1] for each in orders], [rng.permuted(each, axis=1) for each in orders]]
        for call in self.calls:
            first = self._drawn(call, _draws(parts, orders), parts)
            for other in others:
                if not np.allclose(
                    self._drawn(call, _draws(parts, other), parts), first, 1e-12, 1e-13 * np.ptp(first)
                ):
                    return False
        return True

    def _estimated(
        self, call: Call, parts: Sequence[DrawnRows], rng: np.random.Generator, trials: int
    ) -> tuple[Span, bool]:
        """Limits on a function's expectation, and whether they are proved, by McDiarmid's inequality."""
        values = self._drawn(call, _drawn_rows(parts, rng, trials), parts)
        require(np.isfinite(values).all(), "the function has a value on every sample")
        difference, log_term = self.expression.function(call).differences, math.log(2 / _MISS)
        if difference is None or any(part.population for part in parts):
            return _around(values.mean(), values.std() * math.sqrt(2 * log_term / trials)), False
        rows = sum(int(sample.size) for sample in samples_under(call, self.expression))
        return _around(values.mean(), float(difference) * math.sqrt(rows * log_term / (2 * trials))), True


def _around(value: Any, radius: Any) -> Span:
    return value - radius, value + radius


def _draws(parts: Sequence[DrawnRows], orders: Sequence[Any]) -> dict[str, Floats]:
    return {k: v[order] for part, order in zip(parts, orders, strict=True) for k, v in part.values.items()}


def _drawn_rows(parts: Sequence[DrawnRows], rng: np.random.Generator, count: int) -> dict[str, Floats]:
    return {name: rows for part in parts for name, rows in part.draw(rng, count).items()}


def _joint(tables: Sequence[Any]) -> tuple[list[Any], Floats]:
    """Every combination of the outcomes of independent parts, with its ln probability."""
    sizes = [len(logs) for _, logs in tables]
    picks = [np.arange(math.prod(sizes)) // math.prod(sizes[:i]) % size for i, size in enumerate(sizes)]
    outcomes = [table[pick] for (table, _), pick in zip(tables, picks, strict=True)]
    return outcomes, reduce(np.add, (logs[pick] for (_, logs), pick in zip(tables, picks, strict=True)))
