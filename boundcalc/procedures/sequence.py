"""An interval for a bounded mean that stays valid however often one looks."""

from __future__ import annotations

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, Pair, Side, per_side, read_side
from boundcalc.foundation.columns import read_numbers
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.exact import EPSILON, nearest_float
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.result import Result
from boundcalc.procedures.common.record import Column, Coverage, Procedure
from boundcalc.procedures.common.results import Interval, OneInterval
from boundcalc.procedures.common.scores import UNIT, Bounds, Data, read_range, read_risk, within
from boundcalc.procedures.common.sortedness import is_evidently_sorted
from boundcalc.procedures.common.streams import Resumable, is_plain
from boundcalc.procedures.engines.betting import log_capital_threshold
from boundcalc.procedures.engines.portfolio import CELLS, GRID, add_to_histogram, refuted_means

_TRACE_LENGTH = 64
_CHUNK = 2**14
_COMMON_MEAN = "each has the same mean, given those before it"


class Monitor(Resumable, Result):
    """A running interval for a mean; see `sequence`.

    `trace` holds up to 64 rows `(n, estimate, low, high)` evenly spaced in log n, for a picture.
    """

    def __init__(self, bounds: Pair | None, delta: Number, side: Side) -> None:
        self.bounds = None if bounds is None else Bounds.read(bounds)
        self.side = read_side(side)
        exact_delta = read_risk(delta)
        self.delta = nearest_float(exact_delta)
        self.n = 0
        self.trace: list[tuple[int, float, float, float]] = []
        self._threshold = log_capital_threshold(per_side(exact_delta, self.side))
        self._histogram = np.zeros(CELLS + 1)
        self._refuted = [0.0, 0.0]  # how far in from each end of [0, 1] any look has refuted means
        self._next_look, self._trace_ratio = 1, 1.1

    def update(self, values: Data | float) -> Monitor:
        """Take one value or a batch, in the order of arrival. A batch with a bad value changes nothing."""
        if not self.admits(values) or self.n + 1 == self._next_look:
            return self._take_batch(values)
        bounds = self.bounds or UNIT
        position = (float(cast(float, values)) - bounds.low) / bounds.width * CELLS
        cell = min(int(position), CELLS - 1)
        self._histogram[cell] += cell + 1 - position
        self._histogram[cell + 1] += position - cell
        self.n += 1
        return self

    def admits(self, value: Any) -> bool:
        """Whether it is a single valid value."""
        return isinstance(value, bool | np.bool_) if self.bounds is None else is_plain(value, self.bounds)

    @with_default_settings
    def read(self, values: object, name: str = "values") -> NDArray[Any]:
        """A batch as a flat array, or the error that `update` would raise."""
        numbers = read_numbers(values, name)
        batch = numbers.complete("Give it a value: skipping it could bias the stream.")
        if batch.ndim > 1:
            raise BoundError(f"update takes one value or a flat batch; got shape {batch.shape}.")
        return within(numbers, read_range(self.bounds, numbers)).ravel() if batch.size else np.empty(0)

    @with_default_settings
    def _take_batch(self, values: object) -> Monitor:
        unit = (self.bounds or UNIT).to_unit(self.read(values))
        # A sorted batch is not in its order of arrival, so its parts say nothing about drift.
        looks_inside = not is_evidently_sorted(unit)
        while len(unit):
            size = min(self._next_look - self.n, len(unit), _CHUNK)
            add_to_histogram(self._histogram, unit[:size])
            self.n, unit = self.n + size, unit[size:]
            if self.n == self._next_look:
                self._next_look += 1 + self.n // (4 if self.n < 100 else 10)
                if looks_inside:
                    self._look()
        return self

    @with_default_settings
    def interval(self) -> OneInterval:
        """The interval now. With probability 1 - delta, every interval ever returned holds the mean."""
        # Earlier looks would narrow it, but only if the values truly came in their order of arrival.
        refuted, notes = refuted_means(self._histogram, self._threshold), []
        if sum(map(max, refuted, self._refuted)) > 1:
            notes.append(
                "No single mean fits both the earlier and the later values, which is evidence that the "
                "stream has drifted or is ordered. The limits shown treat it as one pooled sample."
            )
        return Interval(
            *self._summary(refuted),
            self.n,
            "betting_mixture",
            self.side,
            "at every look, the mean",
            delta=self.delta,
            hypotheses=(f"values lie in {self.bounds or UNIT}", _COMMON_MEAN),
            notes=tuple(notes),
        )

    def sheet(self) -> Sheet:
        return self.interval().sheet()

    def to_dict(self) -> dict[str, Any]:
        return self.interval().to_dict()

    def _summary(self, refuted: list[float]) -> tuple[float, float, float]:
        """Low, high and estimate on the user's scale. Before any value, the estimate is the midpoint."""
        bounds = self.bounds or UNIT
        low = 0.0 if self.side == "upper" else refuted[0]
        high = 1.0 if self.side == "lower" else min(1 - refuted[1] + 2 * EPSILON, 1.0)
        low, high = bounds.from_unit(low, high)
        mean = float(self._histogram @ GRID) / self.n if self.n else 0.5
        return float(low), float(high), min(bounds.low + bounds.width * mean, bounds.high)

    def _look(self) -> None:
        """Serve the trace and the note on drift. Looks come at fixed counts, whatever the batches."""
        refuted = refuted_means(self._histogram, self._threshold)
        self._refuted = list(map(max, refuted, self._refuted))
        if not self.trace or self.n >= self._trace_ratio * self.trace[-1][0]:
            low, high, estimate = self._summary(refuted)
            self.trace.append((self.n, estimate, low, high))
        if len(self.trace) > _TRACE_LENGTH:
            self._trace_ratio **= 2
            rows, self.trace = self.trace[1:], self.trace[:1]
            for row in rows:
                if row[0] >= self._trace_ratio * self.trace[-1][0]:
                    self.trace.append(row)


def sequence(*, bounds: Pair | None = None, delta: Number = 0.05, side: Side = "two") -> Monitor:
    """A running interval for a mean, which stays valid however often you look and whenever you stop.

    `bounds` is the range of every possible value; without it, only booleans are taken. Memory does not
    grow with the stream.

    >>> monitor = sequence(bounds=(1, 5))
    >>> for _ in range(100):
    ...     _ = monitor.update([4, 5, 3, 4])
    >>> low, high = monitor.interval()
    >>> 3.8 < low < 4 < high < 4.2
    True
    """
    return Monitor(bounds, delta, side)


PROCEDURE = Procedure(
    sequence,
    columns=(Column("values", "The values that `update` takes."),),
    coverage=Coverage(
        lambda law, _: law.mean("values"),
        run=lambda values, **options: sequence(**options).update(values).interval(),
    ),
)
