"""Independent observations in the form that the interval methods take."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.exact import EPSILON
from boundcalc.procedures.common.scores import Bounds

_SUM_ERROR = 64 * EPSILON  # of NumPy's pairwise sum of values of one sign, relatively


@dataclass(frozen=True, eq=False)
class Samples:
    """One sample or an array of them: values along the last axis, counts of 0/1 outcomes, or both."""

    bounds: Bounds
    n: Any
    values: NDArray[Any] | None = None
    successes: Any = None

    @classmethod
    def of(cls, rows: NDArray[Any], bounds: Bounds) -> Samples:
        values = rows if rows.ndim == 1 else np.moveaxis(rows, 0, -1)
        if rows.dtype.kind != "b":
            return cls(bounds, len(rows), np.ascontiguousarray(values))
        if (
            rows.ndim == 2 and rows.flags.f_contiguous and len(rows) > 1000
        ):  # counting with no axis is quicker
            return cls(bounds, len(rows), values, np.array([*map(np.count_nonzero, values)]))
        return cls(bounds, len(rows), values, np.count_nonzero(rows, axis=0 if rows.ndim > 1 else None))

    @cached_property
    def mean(self) -> Any:
        if self.values is None or self.successes is not None:
            return np.divide(self.successes, self.n)
        return self.values.sum(axis=-1) / self.n

    @cached_property
    def ones(self) -> Any:
        """How many values are at the top of the range, or NaN for a sample with a value inside it."""
        if self.values is None or self.successes is not None:
            return np.asarray(self.successes, float)
        low, high, first = self.bounds.low, self.bounds.high, self.values[..., 0]
        if not ((first == low) | (first == high)).any():
            return np.full(first.shape, np.nan)
        top = np.count_nonzero(self.values == high, axis=-1)
        return np.where(top + np.count_nonzero(self.values == low, axis=-1) == self.n, top, np.nan)

    def total(self, upper: bool) -> Any:
        """At least the sum of the values on [0, 1]; for a lower limit, of 1 minus them."""
        if self.values is None or self.successes is not None:
            return self.ones if upper else self.n - self.ones
        gaps = self.values - self.bounds.low if upper else self.bounds.high - self.values
        total = gaps.sum(axis=-1) / self.bounds.width
        # Sums of ratings and other short binary fractions are exact, which matters under a ceiling.
        is_exact = self.n * self.bounds.magnitude < 2**40 and (np.modf(gaps * 256)[0] == 0).all(axis=-1)
        slack = _SUM_ERROR * total + EPSILON * self.n * self.bounds.magnitude / self.bounds.width
        return np.minimum(np.where(is_exact & (total % 1 == 0), total, total + slack), self.n)

    @property
    def unit_variance(self) -> Any:
        if self.values is None or self.successes is not None:
            return self.mean * (self.n - self.successes) / np.maximum(self.n - 1, 1) * (1 + _SUM_ERROR)
        return self.bounds.to_unit(self.values).var(axis=-1) * self.n / max(self.n - 1, 1) * (1 + _SUM_ERROR)
