"""A mean of values with no bounds, of which only the variance is known."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from flint import arb, fmpq

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Number, Seed, Side, read_number
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.exact import EPSILON, float_above, nearest_float
from boundcalc.foundation.precision import with_default_settings, working_precision
from boundcalc.procedures.common.record import Column, Coverage, Procedure, refusing_what_it_lacks
from boundcalc.procedures.common.results import FIXED_N, Decision, Interval, OneInterval, gated, independent
from boundcalc.procedures.common.scores import Data, ordered, read_present, read_risk
from boundcalc.procedures.common.seeds import Chance


@with_default_settings
@refusing_what_it_lacks
def median_of_means(
    data: Data,
    *,
    variance: Number,
    delta: Number = 0.05,
    side: Side = "two",
    seed: Seed = None,
    require_above: Number | None = None,
    require_below: Number | None = None,
) -> Interval[Any, Any] | Decision[Any, Any]:
    """Limits on the mean of heavy-tailed values, around the median of the means of random blocks.

    `variance` is a limit on the variance of one value, known beforehand. The sample's own would not give a
    valid guarantee. The blocks come from a fresh seed, which is printed and repeats the result. With any
    other seed the limits widen to hold Chebyshev's, which ignore the order of the rows.

    >>> result = median_of_means(np.random.default_rng(0).pareto(3, 9600), variance=1)
    >>> round(result.width, 3), 0.5 in result
    (0.2, True)
    """
    risk, spread = read_risk(delta), read_number(variance, "variance", POSITIVE)
    values = ordered(read_present(data, "data", None)).astype(float)
    n, blocks = len(values), math.ceil(-8 * math.log(nearest_float(risk)))
    if n < blocks:
        raise BoundError(f"At this delta the median of means needs {blocks} values or more; got {n}.")
    if (size := max(-values[0], values[-1])) > 1e150:
        raise BoundError("data must lie within 1e150 of 0. Rescale it.")
    chance = Chance.of(values, seed)
    drawn = chance.generator().permutation(values)[: n - n % blocks]
    estimate = float(np.median(drawn.reshape(blocks, -1).mean(axis=1)))
    reaches = [
        (estimate, _root(4 * spread / (n // blocks)))
    ]  # catalog.median_of_means, without loading SymPy
    if not chance.is_fresh:
        reaches.append((float(values.mean()), _root(spread / (n * risk))))  # catalog.chebyshev
    slack = 64 * EPSILON * float(size)
    low = math.nextafter(min(centre - slack - reach for centre, reach in reaches), -math.inf)
    high = math.nextafter(max(centre + slack + reach for centre, reach in reaches), math.inf)
    notes: tuple[str, ...] = (
        chance.note(f"The {blocks} blocks were drawn", "the limits also hold Chebyshev's"),
    )
    if (seen := float(values.var())) > 2 * nearest_float(spread):
        notes += (f"The sample's variance is {seen:.4g}. Check that variance is no standard deviation.",)

    def limits(side: Side) -> OneInterval:
        return Interval(
            -math.inf if side == "upper" else low,
            math.inf if side == "lower" else high,
            estimate,
            n,
            "median_of_means",
            side,
            "the mean",
            seed=chance.seed,
            delta=nearest_float(risk),
            hypotheses=(independent(), f"their variance is at most {nearest_float(spread):.15g}", FIXED_N),
            notes=notes,
        )

    return gated(limits, side, require_above, require_below, None)


def _root(square: fmpq) -> float:
    with working_precision():
        return float_above(arb(square).sqrt())


PROCEDURE = Procedure(
    median_of_means,
    columns=(Column("data", "The values."),),
    help={
        "variance": "A limit on the variance of one value, known beforehand.",
        "seed": "The seed that an earlier run printed, to repeat it.",
    },
    coverage=Coverage(lambda law, _: law.mean("data"), tried={"variance": (0.25,)}, rows=12, can_miss=False),
    needs_bounds=False,
    has_plot=True,
)
