"""The methods for a bounded mean. Each is one record of METHODS; those with a formula solve their theorem."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import ENDS, Side
from boundcalc.foundation.exact import EPSILON, float_below, nearest_float
from boundcalc.procedures.common.samples import Samples
from boundcalc.procedures.common.sortedness import is_evidently_sorted
from boundcalc.procedures.engines.betting import betting_lower, log_capital_threshold
from boundcalc.procedures.engines.clopper_pearson import binomial_limits
from boundcalc.procedures.engines.gaffke import table_limits

if TYPE_CHECKING:
    from boundcalc.theorems import Bound

# Both limits, each at this delta and rounded outward. A side that was not asked for is the end of the range.
MethodLimits = Callable[[Samples, fmpq, Side], tuple[Any, Any]]
# The upper or the lower limit, for values on [0, 1].
_UnitLimit = Callable[[Samples, fmpq, bool], Any]


@dataclass(frozen=True)
class Method:
    """`is_monotone` says that both limits rise with every value, as filling in missing scores needs."""

    name: str
    limits: MethodLimits
    is_monotone: bool = True
    uses_order: bool = False
    values_must: str = "lie in"


def entry(name: str) -> Bound:
    """A theorem of the catalog, imported on demand: it loads SymPy, which the default method does without."""
    from boundcalc.catalog import get

    return get(name)


def _gaffke(samples: Samples, delta: fmpq, side: Side) -> tuple[Any, Any]:
    bounds, general = samples.bounds, np.isnan(samples.ones)
    if general.all():
        low, high = np.full(general.shape, bounds.low), np.full(general.shape, bounds.high)
    else:  # on the two ends of the range, Gaffke's limits are those of Clopper and Pearson
        counts = Samples(bounds, samples.n, successes=np.where(general, 0, samples.ones))
        low, high = map(np.array, _clopper_pearson(counts, delta, side))
    if general.any():
        assert samples.values is not None
        rows = samples.values.reshape(-1, samples.n) if general.all() else samples.values[general]
        low[general], high[general] = table_limits(rows, bounds.low, bounds.high, _as_float(delta), side)
    return low, high


def require_ends(samples: Samples) -> None:
    if np.isnan(samples.ones).any():
        raise BoundError(
            f"clopper_pearson needs every value at one end of {samples.bounds}, and is not valid otherwise. "
            "Use the default method."
        )


def _clopper_pearson(samples: Samples, delta: fmpq, side: Side) -> tuple[Any, Any]:
    require_ends(samples)
    pairs, places = np.unique(samples.ones + 1j * samples.n, return_inverse=True)
    limits = np.array([np.zeros(len(pairs)), np.ones(len(pairs))])
    wanted = ENDS[side]
    limits[wanted] = binomial_limits(pairs.real, pairs.imag, _as_float(delta), limits[wanted])
    return samples.bounds.from_unit(*limits[:, places.reshape(samples.ones.shape)])


def _as_float(delta: fmpq) -> float:
    """The engines' margins cover a relative error in delta, but not one in 1 - delta."""
    return nearest_float(delta) if 2 * delta < 1 else float_below(delta)


def _each_side(limit: _UnitLimit) -> MethodLimits:
    def limits(samples: Samples, delta: fmpq, side: Side) -> tuple[Any, Any]:
        shape = np.shape(samples.mean)
        low = np.zeros(shape) if side == "upper" else np.clip(limit(samples, delta, False), 0, 1)
        high = np.ones(shape) if side == "lower" else np.clip(limit(samples, delta, True), 0, 1)
        return samples.bounds.from_unit(low, high)

    return limits


def _hoeffding_bentkus(samples: Samples, delta: fmpq, upper: bool) -> Any:
    totals, sizes = np.broadcast_arrays(samples.total(upper), samples.n)
    result, wanted = np.full(totals.shape, float(upper)), totals < sizes
    if not upper:  # a lower limit is at least delta^(1/sum) sum/(e n); beyond the range of floats, 0 serves
        wanted &= (sizes - totals) * 600 > -math.log(nearest_float(delta))
    pairs, places = np.unique(totals[wanted] + 1j * sizes[wanted], return_inverse=True)
    if len(pairs):
        bound, target = (entry("hoeffding_bentkus"), "eps") if upper else (_mirrored(), "lower_limit")
        limits = bound.solve(
            target, delta=delta, total=pairs.real.squeeze(), n=pairs.imag.astype(int).squeeze()
        )
        result[wanted] = np.atleast_1d(limits)[places]
    return result


@cache
def _mirrored() -> Bound:
    """The lower limit is solved for, since 1 minus an upper limit would cancel."""
    return entry("hoeffding_bentkus").given(eps="1 - lower_limit")


def _beyond_mean(radius: Callable[[Samples, Any, fmpq], Any]) -> MethodLimits:
    """Limits from their distance to the sample mean. The lower one comes from 1 minus the values."""

    def limit(samples: Samples, delta: fmpq, upper: bool) -> Any:
        mean = np.minimum(samples.total(upper) / samples.n * (1 + 2 * EPSILON), 1)
        above = (mean + radius(samples, mean[()], delta)) * (1 + 2 * EPSILON)
        return above if upper else 1 - above - EPSILON

    return _each_side(limit)


def _hoeffding(samples: Samples, mean: Any, delta: fmpq) -> Any:
    return entry("hoeffding").solve("eps", n=samples.n, delta=delta, width=1, side="lower")


def _kl(samples: Samples, mean: Any, delta: fmpq) -> Any:
    # Occam's bound for a single predictor is the Chernoff bound, inverted at the observed mean.
    return entry("occam").solve("eps", n=samples.n, delta=delta, empirical_risk=mean, prior=1)


def _empirical_bernstein(samples: Samples, mean: Any, delta: fmpq) -> Any:
    values = {"n": np.maximum(samples.n, 2), "sample_variance": samples.unit_variance, "width": 1}
    radius = entry("empirical_bernstein").solve("eps", delta=delta, side="lower", **values)
    return np.where(samples.n > 1, radius, 1.0)  # one value has no variance, and proves nothing here


def _betting(samples: Samples, delta: fmpq, side: Side) -> tuple[Any, Any]:
    """The bettors' limits, widened where needed to hold Gaffke's.

    Ville's inequality covers rows in the order drawn. No test can tell that they are, and no fixed shuffle
    makes them so. Gaffke's limits ignore the order, so an interval that holds them covers in any.
    """
    if samples.values is None:
        raise BoundError("betting needs the outcomes in their order, not counts. Use the default method.")
    low, high = _gaffke(samples, delta, side)
    bounds, threshold = samples.bounds, log_capital_threshold(delta)
    below, above = np.zeros(low.shape), np.zeros(low.shape)
    for at in np.ndindex(low.shape):
        unit = bounds.to_unit(samples.values[at])
        if is_evidently_sorted(unit):
            raise BoundError(
                "The values are sorted, and the betting method needs them in the order drawn. Pass a seed "
                "to shuffle them, or use the default method, which ignores their order."
            )
        if side != "upper":
            below[at] = betting_lower(unit, threshold, (low[at] - bounds.low) / bounds.width)
        if side != "lower":
            above[at] = betting_lower(1 - unit, threshold, (bounds.high - high[at]) / bounds.width)
    below, above = bounds.from_unit(below, np.minimum(1 - above + 2 * EPSILON, 1))
    return np.minimum(below, low), np.maximum(above, high)


MethodName = Literal[
    "gaffke", "clopper_pearson", "betting", "empirical_bernstein", "hoeffding_bentkus", "kl", "hoeffding"
]
METHODS = {
    method.name: method
    for method in (
        Method("gaffke", _gaffke),
        Method("clopper_pearson", _clopper_pearson, values_must="equal one end of"),
        Method("betting", _betting, is_monotone=False, uses_order=True),
        Method("empirical_bernstein", _beyond_mean(_empirical_bernstein), is_monotone=False),
        Method("hoeffding_bentkus", _each_side(_hoeffding_bentkus)),
        Method("kl", _beyond_mean(_kl)),
        Method("hoeffding", _beyond_mean(_hoeffding)),
    )
}
