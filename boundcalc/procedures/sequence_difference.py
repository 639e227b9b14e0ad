"""An interval for the difference between the means of two streams, valid however often one looks."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import MIRROR, Number, Pair, Side, read_flag, read_side
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.exact import EPSILON, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.result import Result
from boundcalc.procedures.common.record import Column, Coverage, Procedure
from boundcalc.procedures.common.results import OneInterval
from boundcalc.procedures.common.scores import UNIT, Bounds, Data, read_risk
from boundcalc.procedures.common.streams import Resumable
from boundcalc.procedures.sequence import Monitor

_COMMON_MEAN = "each difference has the same mean, given those before it"
_OWN_MEANS = "each value has the mean of its own stream, given those before it"


class DifferenceMonitor(Resumable, Result):
    """A running interval for mean(first) - mean(second); see `sequence_difference`."""

    def __init__(self, bounds: Pair | None, delta: Number, side: Side, paired: bool) -> None:
        self.side, self.paired, risk = read_side(side), read_flag(paired, "paired"), read_risk(delta)
        self.delta = nearest_float(risk)
        # Separate streams have a monitor each, at half of delta. For pairs, those only read the scores.
        self._first, self._second = (Monitor(bounds, risk / 2, each) for each in (side, MIRROR[self.side]))
        self._scores = self._first.bounds or UNIT
        self._differences = Monitor((-self._scores.width, self._scores.width), risk, side)

    @property
    def n(self) -> int:
        """The number of pairs, or of values in both streams together."""
        return self._differences.n + self._first.n + self._second.n

    @property
    def trace(self) -> list[tuple[int, float, float, float]]:
        """For pairs, rows `(n, estimate, low, high)` from across the stream."""
        return self._differences.trace

    def update(
        self, first: Data | float | None = None, second: Data | float | None = None
    ) -> DifferenceMonitor:
        """Take a value or a batch of each stream, in the order of arrival. A bad value changes nothing."""
        if not self.paired:
            given = [(self._first, first, "first"), (self._second, second, "second")]
            checked = [(m, x if m.admits(x) else m.read(x, name)) for m, x, name in given if x is not None]
            for monitor, values in checked:
                monitor.update(values)
        elif self._first.admits(first) and self._second.admits(second):
            self._differences.update(float(cast(float, first)) - float(cast(float, second)))
        else:
            self._differences.update(self._subtracted(first, second))
        return self

    @with_default_settings
    def interval(self) -> OneInterval:
        """The interval now. With probability 1 - delta, every interval ever returned holds the difference."""
        result, width = self._differences.interval(), self._scores.width
        low, high, estimate, notes = result.low, result.high, result.estimate, result.notes
        if not self.paired:
            one, other = self._first.interval(), self._second.interval()
            low, high, estimate = one.low - other.high, one.high - other.low, one.estimate - other.estimate
            notes = tuple(dict.fromkeys(notes + one.notes + other.notes))
        rounding = 2 * EPSILON * self._scores.magnitude
        low, high = map(float, Bounds(-width, width).widened(low, high, rounding, rounding))
        return replace(
            result,
            low=low,
            high=high,
            estimate=estimate,
            n=self.n,
            subject="at every look, mean(first) - mean(second)",
            hypotheses=(f"values lie in {self._scores}", _COMMON_MEAN if self.paired else _OWN_MEANS),
            notes=notes,
        )

    def sheet(self) -> Sheet:
        return self.interval().sheet()

    def to_dict(self) -> dict[str, Any]:
        return self.interval().to_dict()

    def _subtracted(self, first: object, second: object) -> Floats:
        columns = {"first": () if first is None else first, "second": () if second is None else second}
        one, other = (self._first.read(*named) for named in zip(aligned(columns), columns, strict=True))
        if len(one) != len(other):
            raise BoundError(
                f"first and second must score the same examples; got {len(one)} and {len(other)} values. "
                "For separate streams, pass paired=False."
            )
        return np.subtract(one, other, dtype=float)


def sequence_difference(
    *, bounds: Pair | None = None, delta: Number = 0.05, side: Side = "two", paired: bool = True
) -> DifferenceMonitor:
    """A running interval for mean(first) - mean(second), valid however often you look and whenever you stop.

    `bounds` is the range of one score. With `paired`, both streams score the same examples. Without it, they
    are separate and may arrive at any pace, and the interval is wider.

    >>> monitor = sequence_difference(bounds=(1, 5))
    >>> for _ in range(100):
    ...     _ = monitor.update([4, 5, 3], [4, 4, 3])
    >>> 0.2 < monitor.interval().low < 1 / 3
    True
    """
    return DifferenceMonitor(bounds, delta, side, paired)


PROCEDURE = Procedure(
    sequence_difference,
    columns=(Column("first", "The first stream's values."), Column("second", "The second stream's.")),
    help={"paired": "Both streams score the same examples."},
    coverage=Coverage(
        lambda law, _: law.mean("first") - law.mean("second"),
        run=lambda first, second, **options: sequence_difference(**options).update(first, second).interval(),
    ),
)
