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
from boundcalc.foundation.exact import nearest_float
from boundcalc.theorems.bound import Relation
from boundcalc.theorems.inputs import read_number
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
    known = {key: value for key, value in others.items() if key in claim.parameters.keys() - {"eps", name}}
    grid: dict[str, Any] = {"delta": _DELTAS[:, None]}
    grid |= {"n": np.array(_SIZES)} if "n" in claim.parameters else {}
    grid |= known

    def is_implied(value: float) -> bool:
        point: dict[str, Any] = at | {name: value}
        claimed = claim.solve("delta", errors="mask", **point)
        return bool(np.ma.count(claimed) and np.ma.filled(proved <= claimed * (1 + 1e-8), True).all())

    try:
        # A tail may drop to 0 at the largest possible error, so the two are compared just below each level.
        levels = np.ma.filled(bound.solve("eps", errors="mask", **grid), _FAR_LEVEL) * (1 - 1e-8)
        at: dict[str, Any] = {key: each for key, each in grid.items() if key != "delta"} | {"eps": levels}
        proved = (
            nearest_float(read_number(known["delta"], "delta", claim.parameters["delta"]))
            if "delta" in known
            else np.ma.filled(bound.solve("delta", errors="mask", **at), 1)
        )
        index = bisect_left(values, True, key=is_implied)
    except BoundError:
        return None
    return values[index] if index < len(values) else None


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
