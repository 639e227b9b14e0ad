"""Two bounds on one quantity: the ratio of their levels, and the n at which one overtakes the other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic

import numpy as np

from boundcalc.errors import BoundError, quoted
from boundcalc.formula import printing
from boundcalc.foundation.display import Block, Math, Sheet
from boundcalc.foundation.result import Result, plain
from boundcalc.theorems.binding import given, ranges_of
from boundcalc.theorems.parameters import LOG_NAMES
from boundcalc.theorems.questions import expression_for
from boundcalc.theorems.solvable import R, Solvable
from boundcalc.theorems.solving import solve
from boundcalc.theorems.tidying import tidied

_LAST_DECADE = 30
# Levels are within 1e-9 of the truth, so a smaller gap is a tie.
_TIE = 3e-9
_GAP = (
    "This is the gap that is left: the guarantee over the lower bound, which guarantees nothing. Wherever "
    "the hypotheses of both hold, the truth lies between them."
)


@dataclass(frozen=True, repr=False)
class Comparison(Result, Generic[R]):
    """`ratio` is the first level over the second: a float if every value was passed, else an expression.

    Once all but n are known, `tighter` is the better bound at large n, or None at a tie. `crossover` is the
    n from which on it is better, or None if the other never is. With the level given and n left free, the
    ratio is of the two n's. Between a guarantee and a lower bound, `gap` is the guarantee over the floor.
    """

    first: R
    second: R
    ratio: Any
    tighter: R | None = None
    crossover: int | None = None
    searched: bool = False
    #: The parameter whose values are compared.
    compared: str = "eps"

    @property
    def gap(self) -> Any:
        """The factor by which the guarantee could still be improved; None for bounds of one direction."""
        if (self.first.direction == "upper") == (self.second.direction == "upper"):
            return None
        return self.ratio if self.first.direction == "upper" else 1 / self.ratio

    def _name(self, bound: Solvable | None) -> str:
        return f"The {'first' if bound is self.first else 'second'} ({bound.id})" if bound else "Neither"

    def sheet(self) -> Sheet:
        name, figure = ("ratio", self.ratio) if self.gap is None else ("gap", self.gap)
        if isinstance(figure, float):
            what = "sample sizes" if self.compared == "n" else "levels"
            ratio: Block = f"Ratio of the {what}: {figure:.6g}"
        else:
            ratio = Math(f"{name} = {printing.text(figure)}", printing.latex(figure))
        start = f"from n = {self.crossover} on" if self.crossover else "wherever they differ"
        verdict = f"{self._name(self.tighter)} is tighter {start}, as far as n = 1e{_LAST_DECADE}."
        if not self.searched:
            verdict = "" if self.gap is None else _GAP
        return Sheet(f"{self.first.id} against {self.second.id}", [ratio, verdict])

    def to_dict(self) -> dict[str, Any]:
        return {
            "first": self.first.id,
            "second": self.second.id,
            "compared": self.compared,
            "ratio": _written(self.ratio),
            "gap": _written(self.gap),
            "tighter": self.tighter and ("first" if self.tighter is self.first else "second"),
            "crossover": self.crossover,
        }


def _written(figure: object) -> Any:
    return plain(figure) if figure is None or isinstance(figure, float) else printing.text(figure)


def _measured(bound: Solvable) -> str:
    """The quantity by which bounds are matched."""
    traits = bound.quantity.traits
    return traits.expectation_of or traits.for_one_method or bound.quantity.name


def compare(first: R, second: R, side: str | None, values: Mapping[str, object]) -> Comparison[R]:
    if not isinstance(second, Solvable):
        raise BoundError(
            f"Compare {first.id} with another bound; got {quoted(getattr(second, 'id', second))}."
        )
    if _measured(first) != _measured(second) or first.probabilistic != second.probabilistic:
        raise BoundError(
            f"{first.id} and {second.id} do not bound the same thing in the same sense: one is about "
            f"{first.quantity.text}, the other about {second.quantity.text}."
        )
    level = "n" if first.level_name in values else first.level_name
    if level in values or level not in first.parameters.keys() & second.parameters.keys():
        raise BoundError(f"The comparison is of {first.level_name}, or else of n: leave one free in both.")
    if side is None:
        shared = (side for side in (first.side, *first.sides) if side in second.forms)
        side = next(shared, second.side if first.direction == "minimax" else first.side)
    for name in values:
        if not _takes(second, name):
            first.parameter(LOG_NAMES.get(name, name))
    a, b = (
        given(bound, {k: v for k, v in values.items() if _takes(bound, k)}, _side_for(bound, side))
        for bound in (first, second)
    )
    free = (a.parameters.keys() | b.parameters.keys()) - {level}
    if not free:
        above, below = (solve(bound, level, {}, None, "raise") for bound in (a, b))
        if below == 0 or (above == 0 and first.direction != second.direction):
            raise BoundError(f"{(first if below else second).id} gives {level} = 0, so there is no ratio.")
        result = Comparison(first, second, above / below, compared=level)
        if result.gap is not None and 0 < result.gap < 1 - _TIE:
            raise BoundError(
                f"The floor is above the guarantee: {first.id} gives {level} = {above}, and {second.id} "
                f"gives {below}. Either no law meets the hypotheses of both at these values, or one is false."
            )
        return result
    ratio = tidied(
        expression_for(a, level) / expression_for(b, level), ranges_of({**a.parameters, **b.parameters})
    )
    if free != {"n"} or first.direction != second.direction:
        return Comparison(first, second, ratio, compared=level)
    sign, crossover = _last_change(a, b, level)
    return Comparison(first, second, ratio, {1: first, -1: second}.get(sign), crossover, True, level)


def _side_for(bound: Solvable, side: str | None) -> str | None:
    """The error of a method has no sides: it is a distance."""
    return None if bound.direction == "minimax" and not bound.sides else side


def _takes(bound: Solvable, name: str) -> bool:
    return name in bound.parameters or LOG_NAMES.get(name) in bound.parameters


def _leads(a: Solvable, b: Solvable, level: str, sizes: list[int]) -> Any:
    """Per n: 1 where the first is tighter, -1 where the second is. One that does not apply never is."""
    is_upper = a.direction == "upper"
    levels: list[Any] = []
    for bound in (a, b):
        values: dict[str, Any] = {"n": sizes} if "n" in bound.parameters else {}
        found: Any = np.ma.asarray(solve(bound, level, values, None, "mask"), float)
        levels.append(np.broadcast_to(np.ma.filled(found, np.inf if is_upper else 0), len(sizes)))
    first, second = levels if is_upper else reversed(np.maximum(levels, 0))
    return (first < second * (1 - _TIE)).astype(int) - (second < first * (1 - _TIE))


def _last_change(a: Solvable, b: Solvable, level: str) -> tuple[int, int | None]:
    """Scan every small n and then a geometric grid, and refine the last change of lead to one integer."""
    sizes = [*range(1, 100), *(round(10 ** (k / 12)) for k in range(24, 12 * _LAST_DECADE + 1))]
    leads = _leads(a, b, level, sizes)
    if not leads.any():
        return 0, None
    last = np.flatnonzero(leads)[-1]
    winner = int(leads[last])
    if not (leads == -winner).any():
        return winner, None
    sizes, leads = sizes[: last + 1], leads[: last + 1]
    while True:
        behind = np.flatnonzero(leads != winner)[-1]
        low, high = sizes[behind], sizes[behind + 1]
        if high - low == 1:
            return winner, high
        sizes = sorted({low + (high - low) * k // 64 for k in range(65)})
        leads = np.array([-winner, *_leads(a, b, level, sizes[1:-1]), winner])
