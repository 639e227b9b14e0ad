"""Many points to solve at once, and what one attempt on them gives."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar, cast

import numpy as np
import sympy
from numpy.typing import NDArray

from boundcalc.formula import intervals
from boundcalc.formula.floats import FloatOrFloats, Tracked, ends_of, largest
from boundcalc.foundation.columns import Mask
from boundcalc.foundation.exact import Real
from boundcalc.foundation.matrices import Floats

#: The largest relative error that floats may have. Rounding outward makes it at most three times that.
TOLERANCE = 3e-10
Variables = tuple[sympy.Symbol, ...]
Indices = NDArray[np.intp]
_Part = TypeVar("_Part")


def part_of(value: _Part, chosen: Indices | slice) -> _Part:
    """Index an array or a tracked pair, and leave alone what is the same at every point."""
    if isinstance(value, tuple):
        return cast(_Part, (part_of(value[0], chosen), part_of(value[1], chosen)))
    return cast(_Part, value[chosen]) if isinstance(value, np.ndarray) and value.ndim else value


@dataclass(frozen=True)
class InputColumn:
    """The values of one symbol at every point: as floats with their error, and exactly on demand."""

    floats: Tracked
    exact: Callable[[int], Real]

    def subset(self, chosen: Indices) -> InputColumn:
        return InputColumn(part_of(self.floats, chosen), lambda index: self.exact(int(chosen[index])))

    def extent(self) -> intervals.Range:
        return intervals.with_error(ends_of(self.floats[0]), largest(self.floats[1]))


def point_at(values: Sequence[InputColumn | Real], index: int) -> list[Real]:
    return [value.exact(index) if isinstance(value, InputColumn) else value for value in values]


@dataclass(frozen=True)
class Batch:
    """Points to solve: per symbol a column or one exact number, and per point the range of the target."""

    values: Sequence[InputColumn | Real]
    low: FloatOrFloats
    high: FloatOrFloats
    count: int
    tolerance: float = TOLERANCE
    #: Whether an answer past the easy end of the range becomes that end, as a probability is capped at 1.
    saturates: bool = False
    #: Where these points stand in the whole sweep.
    positions: Indices | slice = field(default_factory=lambda: slice(None))

    @property
    def floats(self) -> list[Tracked | Real]:
        return [value.floats if isinstance(value, InputColumn) else value for value in self.values]

    def where(self, mask: Mask) -> Batch:
        if mask.all():
            return self
        chosen = np.flatnonzero(mask)
        return replace(
            self,
            values=[
                value.subset(chosen) if isinstance(value, InputColumn) else value for value in self.values
            ],
            low=part_of(self.low, chosen),
            high=part_of(self.high, chosen),
            count=len(chosen),
            positions=chosen if isinstance(self.positions, slice) else self.positions[chosen],
        )


class Progress(NamedTuple):
    """What an attempt found. Where a point is not settled, its value is at best an estimate."""

    values: Floats
    settled: Mask | np.bool_ | bool
    unreachable: Mask | np.bool_ | bool = False


#: A way to solve a batch, applied to one chunk of it at a time.
Attempt = Callable[[slice], Progress]
