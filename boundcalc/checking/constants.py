"""The free constant of a conjecture on an expression: its values in order of strength, and the one proved."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boundcalc.checking.examination import Measured, Measurement, results_of
from boundcalc.checking.exploration import Search, Values
from boundcalc.checking.points import Point, example_values, point_at
from boundcalc.errors import BoundError
from boundcalc.formula.symbols import names_within
from boundcalc.foundation.arguments import read_side
from boundcalc.foundation.matrices import Floats
from boundcalc.theorems.bound import Relation
from boundcalc.theorems.parameters import LOG_NAMES
from boundcalc.theorems.statement import Statement

_SIZES = (1, 2, 3, 4, 5, 10, 11, 100, 1000, 10_000, 10**6)
_DELTAS = np.exp(-np.geomspace(1e-4, 660, 70))
#: Where the two are compared if the derived bound never gets down to delta.
_FAR_LEVEL = 1e100


def free_constant(claim: Statement, fixed: Mapping[str, Any]) -> str | None:
    """The one parameter of a conjecture that says nothing of the quantity, and is not fixed."""
    if claim.proved or claim.quantity.expression is None or claim.direction != "upper":
        return None
    stated = names_within((claim.quantity, *claim.hypotheses))
    names = sorted(claim.parameters.keys() - {"n", "eps", "delta", *stated, *fixed})
    if len(names) > 1:
        raise BoundError(
            f"A search finds the best value of one constant. Fix all but one of {', '.join(names)}."
        )
    return names[0] if names else None


def strongest_first(claim: Statement, name: str, fixed: Mapping[str, Any]) -> list[float]:
    """The values of three digits from 1e-9 to 1e9, ordered by how much the conjecture then claims."""
    values = [float(f"{digits}e{power}") for power in range(-11, 7) for digits in range(100, 1000)]
    problem = BoundError(f"The conjecture does not change with {name}. Pass a value for it.")
    for typical in example_values(claim):
        example = {key: value for key, value in typical.items() if key not in map(LOG_NAMES.get, fixed)}
        try:
            low, high = (point_at(claim, {**example, **fixed, name: value}).target for value in (0.5, 2))
        except BoundError as refusal:
            problem = refusal
            continue
        first, second = ((target.event.level, target.log_delta) for target in (low, high))
        if first != second:
            return values if first < second else values[::-1]
    raise problem


def proved_value(claim: Relation, name: str, values: list[float], others: Mapping[str, Any]) -> float | None:
    """The strongest at which the bound of `derive` implies the conjecture, on a grid of n and delta."""
    from boundcalc.quantities import Quantity, derive

    try:
        bound = derive(Quantity.of(claim), side=read_side(claim.side))
    except BoundError:
        return None
    usable = {*claim.parameters, "log_delta"} - {"eps", name}
    grid: dict[str, Any] = {"n": np.array(_SIZES)} if "n" in claim.parameters else {}
    grid |= {key: value for key, value in others.items() if key in usable}

    def claimed(target: str, value: float) -> Floats:
        """Infinite where the conjecture says nothing."""
        point: dict[str, Any] = grid | {name: value}
        return np.ma.filled(claim.solve(target, errors="mask", **point), np.inf)

    def strongest(target: str, proved: Floats) -> int:
        def is_implied(value: float) -> bool:
            figures = claimed(target, value)
            return bool(np.isfinite(figures).any() and (proved <= figures * (1 + 1e-8)).all())

        return bisect_left(values, True, key=is_implied)

    def derived(target: str, otherwise: float, **more: Any) -> Floats:
        return np.ma.filled(bound.solve(target, errors="mask", **grid, **more), otherwise)

    try:
        if grid.keys() & {"delta", "log_delta"}:
            index = strongest("eps", derived("eps", _FAR_LEVEL))
        else:
            # A tail may drop to 0 at the largest possible error, so tails are compared just below each level.
            grid["eps"] = derived("eps", _FAR_LEVEL, delta=_DELTAS[:, None]) * (1 - 1e-8)
            index = strongest("delta", tails := derived("delta", 1))
            # The two may come closest at a corner between levels, where one route takes over from another.
            for _ in range(2):
                figures = claimed("delta", values[min(index, len(values) - 1)])
                ratios = np.where(figures < 1, tails / np.maximum(figures, 1e-300), 0)
                grid["eps"] = _around_worst(grid["eps"], ratios)
                index = max(index, strongest("delta", tails := derived("delta", 1)))
    except BoundError:
        return None
    return values[index] if index < len(values) else None


def _around_worst(levels: Floats, ratios: Floats) -> Floats:
    """In each column, finer levels on both sides of the one with the greatest ratio."""
    worst, columns = ratios.argmax(axis=0), np.arange(levels.shape[1])
    below, above = (levels[np.clip(worst + step, 0, len(levels) - 1), columns] for step in (-1, 1))
    return np.linspace(below, above, 33)


@dataclass(kw_only=True)
class ConstantSearch(Search):
    """Each counterexample weakens the free constant just enough, and the search goes on."""

    name: str
    #: The values that are not refuted yet, strongest first.
    left: list[float]

    def _point(self, values: Values, constant: float) -> Point:
        return point_at(self.claim, {**values, **self.fixed, self.name: constant}, deep=False)

    def visit(self, values: Values) -> list[Measured]:
        spent, results = self.spent, super().visit(values)
        while self.refuted and len(self.left) > 1:
            refuting = [measurement for finding, measurement in results if finding.verdict == "violated"][:3]

            def survives(constant: float, refuting: list[Measurement] = refuting) -> bool:
                try:
                    point = self._point(values, constant)
                except BoundError:
                    return True
                found = results_of(replace(each, point=point) for each in refuting)
                return all(finding.verdict != "violated" for finding, _ in found)

            self.left = self.left[bisect_left(self.left, True, 1, len(self.left) - 1, key=survives) :]
            self.fixed = {**self.fixed, self.name: self.left[0]}
            # What held of a stronger claim holds of this one, but its figures are those of the other.
            self.found, self.refuted, self.spent = [], False, spent
            self.visited.discard(repr(sorted(values.items())))
            results = super().visit(values)
        return results
