"""Chooses the points that a search visits, within a budget, and shrinks a counterexample."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from boundcalc.checking.candidates import HUGE_COUNTS, candidates
from boundcalc.checking.examination import (
    Measured,
    Worlds,
    fitting_scenarios,
    measurements,
    results_of,
    worlds_at,
)
from boundcalc.checking.judging import SCENARIO_EFFORT, SEARCH_EFFORT
from boundcalc.checking.laws.base import Law
from boundcalc.checking.points import Point, point_at
from boundcalc.checking.report import FALSE_ALARM
from boundcalc.checking.samplers import Sampler
from boundcalc.checking.simulation import Runner
from boundcalc.errors import BoundError, NoSolution
from boundcalc.formula.nodes import Binder, SpecialFunction
from boundcalc.formula.special.entropy_integral import EntropyIntegral
from boundcalc.theorems.best import BestBound
from boundcalc.theorems.bound import Relation
from boundcalc.theorems.parameters import SUBJECTS
from boundcalc.theorems.statement import Statement

# The budget is in nominal milliseconds, not read from a clock, so that a seed gives one report everywhere.
_BUDGET = 1200.0
#: No one has tested a bound that `derive` has just made, and its laws cost more than a scenario's.
_DERIVED_BUDGET = 4000.0
MAX_POINTS = 500

Values = dict[str, Any]


@lru_cache(maxsize=64)
def _solving_milliseconds(claim: Statement) -> float:
    """The nominal cost of a formula. Inner minima, integrals and roots multiply when nested."""

    def cost(node: sympy.Basic) -> float:
        inner = sum(map(cost, node.args))
        if isinstance(node, Binder):
            return (20 if isinstance(node, EntropyIntegral) else 4) + 10 * inner
        return inner + isinstance(node, SpecialFunction)

    if not isinstance(claim, Relation):
        return 0.0
    if isinstance(claim, BestBound) and isinstance(claim.expression, sympy.Min):
        # Floats choose among the routes, and only the winner is solved.
        routes = claim.expression.args
        return min(sum(map(cost, routes)) / len(routes) + len(routes) / 10, 60)
    return min(cost(claim.expression), 60)


def _exponent_ratio(item: tuple[Values, list[Measured]]) -> float:
    """How nearly a deep tail matches the claim in logs, which is where a wrong exponent shows."""
    worst = item[1][0][0]
    return (worst.log_claimed or 0) / ((worst.log_observed or 0) - 1)


@dataclass
class Search:
    claim: Statement
    fixed: Mapping[str, Any]
    runner: Runner
    sampler: Sampler | None
    spent: float = 0.0
    refuted: bool = False
    visited: set[str] = field(default_factory=set)
    found: list[tuple[Values, list[Measured]]] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    refusals: list[BoundError] = field(default_factory=list)
    #: The point to report if nothing is measured: one at which the claim says something, if there is one.
    unmeasured: Point | None = None

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.runner.seed)
        self.budget = _DERIVED_BUDGET if isinstance(self.claim, BestBound) else _BUDGET
        self.choices, self.bases = candidates(self.claim, self.fixed, self.sampler)

    def visit(self, values: Values) -> list[Measured]:
        key = repr(sorted(values.items()))
        self.spent += 0.05
        if key in self.visited or len(self.visited) >= MAX_POINTS:
            return []
        self.visited.add(key)
        self.spent += 0.5
        try:
            point = point_at(self.claim, {**values, **self.fixed}, deep=False)
        except BoundError as refusal:  # the claim says nothing here
            self.refusals.append(refusal)
            moved = None if isinstance(refusal, NoSolution) else self._by_level(values)
            return self.visit(moved) if moved else []
        if self.unmeasured is None or (self.unmeasured.vacuous and not point.vacuous):
            self.unmeasured = point
        is_inverted = getattr(self.claim, "subject", None) in values
        self.spent += _solving_milliseconds(point.claim) * (4 if is_inverted else 1)
        if point.vacuous or abs(point.target.event.level) > 1e100:
            return []
        if self.sampler:
            worlds, effort = Worlds(self.sampler.cases(point)), SCENARIO_EFFORT
        else:
            worlds, effort = worlds_at(point, self.runner.seed[0], searching=True), SEARCH_EFFORT
        planned = measurements(point, worlds.cases, effort, FALSE_ALARM / MAX_POINTS, self.runner)
        self.needs += [need for need in worlds.needs if need not in self.needs]
        self.spent += worlds.milliseconds + sum(each.milliseconds for each in planned)
        if results := results_of(planned):
            self.found.append((values, results))
            self.refuted |= results[0][0].verdict == "violated"
        return results

    def _by_level(self, values: Values) -> Values | None:
        """The point with a level of about that delta, for a formula that the solver will not invert.

        A conjecture need not be monotone, and any level at all is a fair test of it.
        """
        claim = self.claim
        if not (isinstance(claim, Relation) and claim.subject == "delta" and "eps" in claim.parameters):
            return None
        if "delta" not in values or "eps" in {**values, **self.fixed}:
            return None
        others, level = {name: value for name, value in values.items() if name != "delta"}, None
        low, high = 1e-12, 1e12
        for _ in range(16):
            middle = float(f"{math.sqrt(low * high):.4g}")
            self.spent += 0.1 + _solving_milliseconds(claim) / 2
            try:
                rare = claim.solve("delta", **others, **self.fixed, eps=middle) < values["delta"]
            except BoundError:
                rare = True
            low, high, level = (low, middle, level) if rare else (middle, high, middle)
        return None if level is None else others | {"eps": level}

    def explore(self) -> None:
        """Examples, then a grid of sample sizes and probabilities, then random points, then climbing."""
        stages = ((self._from_grid(), 0.4), (self._at_random(), 0.65), (self._climbing(), 1.0))
        is_hopeless = not self.sampler and not fitting_scenarios(self.claim)
        for points, share in stages:
            for values in itertools.islice(points, 2 * MAX_POINTS):
                if (
                    self.refuted
                    or (is_hopeless and self.unmeasured and not self.unmeasured.vacuous)
                    or self.spent > share * self.budget
                    or len(self.visited) > 0.9 * share * MAX_POINTS
                ):
                    break
                self.visit(values)

    def best(self, count: int) -> list[tuple[Values, list[Measured]]]:
        return heapq.nlargest(count, self.found, key=lambda item: item[1][0][0].rank)

    def _counts(self) -> list[str]:
        return [
            name for name, p in self.claim.parameters.items() if name in self.choices and p.domain.integer
        ]

    def _pick(self, options: list) -> Any:
        return options[self.rng.integers(len(options))]

    def _from_grid(self) -> Iterator[Values]:
        yield from self.bases
        base = self.bases[-1]
        if self.claim.quantity.expression and {"n", "delta"} <= self.choices.keys():
            # An expression may be slow to solve or to list, so its first points must be telling ones.
            yield from (base | {"n": n, "delta": delta} for n, delta in ((2, 0.5), (10, 0.25), (100, 1e-12)))
        # The corners first, in case the budget ends early: small and large n, common and very rare events.
        corners = {"n": (1, 10_000, 100, 2, 10, 1000, 10**6), "delta": (1e-100, 0.05, 1e-6, 0.5)}
        axes = [
            [(name, v) for v in values if v in self.choices[name]]
            for name, values in corners.items()
            if name in self.choices
        ]
        deep = {name: value for axis in axes for name, value in axis if value in (10_000, 1e-100)}
        if 300 in self.choices.get("n", ()):  # the simplest class, where a small sample reaches deepest
            yield base | deep | {name: self.choices[name][0] for name in self._counts()} | {"n": 300}
        for corner in itertools.product(*axes):
            yield base | dict(corner)
        if len(axes) == 2:
            yield base | {"n": 1, "delta": 0.95}
        # Then the others to their extremes: deep in the tail, where exponents show, and at the best point.
        for start in (base | deep, *(values for values, _ in self.best(1))):
            for name in [name for name in self.choices if name not in corners]:
                options = self.choices[name]
                # The last two counts are beyond most scenarios, so the one before is tried as well.
                large = options[-3:-2] if options[-1] == HUGE_COUNTS[-1] else []
                for value in (options[0], options[-1], options[len(options) // 2], *large):
                    yield start | {name: value}

    def _at_random(self) -> Iterator[Values]:
        while self.choices:
            changed = {name: self._pick(c) for name, c in self.choices.items() if self.rng.random() < 0.7}
            yield self.bases[-1] | changed

    def _climbing(self) -> Iterator[Values]:
        while self.found and self.choices:
            values, results = self._pick(self.best(3) + heapq.nlargest(2, self.found, key=_exponent_ratio))
            yield from self._onto_an_atom(values, results)
            name = self._pick(list(self.choices))
            # A level that was placed on an atom means nothing once another parameter has moved.
            start = values if "eps" not in values else self._by_delta(values, results)
            yield start | {name: self._moved(name, start.get(name))}

    def _moved(self, name: str, value: Any) -> Any:
        if not isinstance(value, int | float) or not 0 < value < 1e15 or self.rng.random() < 0.5:
            return self._pick(self.choices[name])
        moved = value * self._pick([0.5, 0.8, 1.25, 2])
        if self.claim.parameters[name].domain.integer:
            return min(round(moved) + int(self.rng.integers(-1, 2)), max(self.choices[name]))
        return float(f"{moved:.2g}")

    def _by_delta(self, values: Values, results: list[Measured]) -> Values:
        if "delta" not in self.choices:
            return values
        delta = max(float(f"{results[0][0].claimed:.1g}"), 1e-100)
        return {name: value for name, value in values.items() if name != "eps"} | {"delta": delta}

    def _onto_an_atom(self, values: Values, results: list[Measured]) -> Iterator[Values]:
        """Raising the level to the next value that occurs keeps the probability and lowers the claim."""
        measurement = results[0][1]
        law, event = measurement.case.outcome, measurement.point.target.event
        if "delta" not in self.choices or "eps" not in self.claim.parameters or "eps" in self.fixed:
            return
        others = {name: value for name, value in values.items() if name not in SUBJECTS}
        yield others | {"eps": float(f"{float(event.level):.2g}")}
        if isinstance(law, Law) and (atom := law.next_atom(event)):
            atom *= 1 - Fraction(event.strict, 10**6)
            yield others | {"eps": atom}

    def shrunk(self) -> list[Measured]:
        """The counterexample with smaller counts and a larger probability, as far as it still refutes."""
        values, results = self.best(1)[0]
        limit = self.spent + _BUDGET / 4
        counts = self._counts()
        for name in (*counts, "delta", *counts):
            if name not in values or name not in self.choices:
                continue
            direction = -1 if name == "delta" else 1
            for value in sorted(self.choices[name], key=lambda option: direction * option):
                if direction * value >= direction * values[name] or self.spent > limit:
                    break
                # A violation too deep for a small sample to reach may show there at a milder level.
                milder = [d for d in (1e-3, 1e-12) if name != "delta" and d > values.get("delta", math.inf)]
                attempts = (values | {name: value} | extra for extra in [*({"delta": d} for d in milder), {}])
                refuting = (
                    (tried, found)
                    for tried in attempts
                    if (found := self.visit(tried)) and found[0][0].verdict == "violated"
                )
                if smaller := next(refuting, None):
                    values, results = smaller
                    break
        return results
