"""A band for the whole distribution function. It needs no bounded values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boundcalc.catalog import get
from boundcalc.foundation.arguments import Number, Side, read_side
from boundcalc.foundation.columns import read_numbers
from boundcalc.foundation.display import Sheet, Table
from boundcalc.foundation.exact import EPSILON, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.wording import confidence, rounded_down, rounded_up
from boundcalc.procedures.common.record import Column, Coverage, FiniteLaw, Procedure
from boundcalc.procedures.common.results import FIXED_N, Guarantee, independent
from boundcalc.procedures.common.scores import Data, ordered, read_present, read_risk


@dataclass(frozen=True, repr=False, eq=False)
class Band(Guarantee):
    """Limits on P(X <= x) that hold at every x at once.

    `x` lists the distinct values. From each up to the next, the share of the sample at or below it is
    `estimate`, and the true share lies between `lower` and `upper`.
    """

    x: NDArray[np.floating[Any]]
    estimate: Floats
    eps: float
    n: int
    side: Side
    method: str = "dkw_massart"

    @property
    def lower(self) -> Floats:
        return self._around(self.estimate)[0]

    @property
    def upper(self) -> Floats:
        return self._around(self.estimate)[1]

    @overload
    def at(self, x: float) -> tuple[float, float]: ...
    @overload
    def at(self, x: ArrayLike) -> tuple[Floats, Floats]: ...
    def at(self, x: ArrayLike) -> tuple[Any, Any]:
        """The limits on P(X <= x), for a number or an array."""
        points, steps = read_numbers(x, "x").complete(), self.x
        # Both are compared in the shorter of their float types, where a float32 0.1 equals 0.1.
        with np.errstate(over="ignore", under="ignore"):
            if points.dtype.kind == "f" and points.itemsize < steps.itemsize:
                steps = steps.astype(points.dtype)
            points = points.astype(steps.dtype)
        low, high = self._around(np.append(0.0, self.estimate)[np.searchsorted(steps, points, "right")])
        return (low, high) if points.ndim else (float(low), float(high))

    def _around(self, shares: Any) -> tuple[Any, Any]:
        down, up = (1.0 if self.side == unused else self.eps + 2 * EPSILON for unused in ("upper", "lower"))
        return np.maximum(shares - down, 0), np.minimum(shares + up, 1)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"lower": self.lower.tolist(), "upper": self.upper.tolist()}

    def sheet(self) -> Sheet:
        relation = {"two": "within {} of", "upper": "at most {} above", "lower": "at most {} below"}[
            self.side
        ]
        relation = relation.format(rounded_up(self.eps))
        title = f"{confidence(self.delta)}, P(X <= x) is {relation} the sample's share, at every x."
        shown = np.unique(np.searchsorted(self.estimate, [0.1, 0.25, 0.5, 0.75, 0.9]))
        rows = [
            (f"{x:.6g}", f"{share:.4g}", rounded_down(low), rounded_up(high))
            for x, share, low, high in zip(
                self.x[shown], self.estimate[shown], *self._around(self.estimate[shown]), strict=True
            )
        ]
        facts = self._facts(("n", f"{self.n:,}"), ("method", self.method))
        return Sheet(title, [Table(("x", "share", "lower", "upper"), rows), *facts])


@with_default_settings
def cdf_band(data: Data, *, delta: Number = 0.05, side: Side = "two") -> Band:
    """A band that holds the whole distribution function with probability at least 1 - delta.

    >>> low, high = cdf_band(range(1000)).at(499)
    >>> round(low, 4), round(high, 4)
    (0.4571, 0.5429)
    """
    risk, side, values = read_risk(delta), read_side(side), ordered(read_present(data, "data", None))
    x, counts = np.unique(values, return_counts=True)
    eps = get("dkw_massart").solve("eps", n=len(values), delta=risk, side="two" if side == "two" else "upper")
    shares = np.cumsum(counts) / len(values)
    return Band(
        x, shares, eps, len(values), side, delta=nearest_float(risk), hypotheses=(independent(), FIXED_N)
    )


def _holds_law(band: Band, law: FiniteLaw) -> bool:
    points = law.scores["data"]
    (low, high), shares = band.at(points), np.minimum((points <= points[:, None]) @ law.chances, 1)
    return bool(np.all((low <= shares) & (shares <= high)))


PROCEDURE = Procedure(
    cdf_band,
    columns=(Column("data", "The values."),),
    coverage=Coverage(lambda law, _: law, _holds_law),
)
