"""Cases built from a user's own distribution."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boundcalc.checking.distributions import Variable
from boundcalc.checking.laws.atoms import Atoms
from boundcalc.checking.laws.base import Law, Simulated, Tail, log_of, rational
from boundcalc.checking.laws.continuous import Kolmogorov
from boundcalc.checking.outcomes import AGREEMENT, Case, Outcome, Value
from boundcalc.checking.points import Point
from boundcalc.checking.premises import breach
from boundcalc.checking.scenarios.sums import DEVIATIONS, Summed
from boundcalc.checking.setting import Setting
from boundcalc.errors import BoundError
from boundcalc.foundation.matrices import Floats


class _Served(NamedTuple):
    """A quantity that the law of one variable determines."""

    outcome: Callable[[Variable, Setting], Outcome]
    needs_mean: bool = True


def _read(point: Point, distribution: Any) -> tuple[Variable, Setting, _Served]:
    variable, name = Variable(distribution), point.claim.quantity.name
    if (served := _SERVED.get(name)) is None:
        raise BoundError(f"One distribution does not determine {name}. Pass sample= to draw it.")
    return variable, point.setting((0,), searching=False), served


def broken_hypotheses(point: Point, distribution: Any) -> tuple[str, ...]:
    variable, setting, served = _read(point, distribution)
    if served.needs_mean and not math.isfinite(variable.mean):
        return (f"{variable} has no finite mean",)
    breaches = ((term.name, breach(variable, term, setting.side)) for term in setting.hypotheses)
    return tuple(f"{name}: {variable} {reason}" for name, reason in breaches if reason)


def distribution_case(point: Point, distribution: Any) -> Case:
    variable, setting, served = _read(point, distribution)
    return Case(f"independent draws from {variable}", served.outcome(variable, setting), AGREEMENT)


def _log_mgf(variable: Variable, s: Setting) -> Value:
    if not math.isfinite(value := variable.log_mgf(s.quantity.number("tilt"))):
        raise BoundError(f"The moment generating function of {variable} could not be computed at this tilt.")
    return Value(value, error=1e-7 * abs(value) + 1e-15)


def _relative_deviation(variable: Variable, s: Setting) -> Law:
    s.require(variable.mean > 0, f"A relative error needs a positive mean, which {variable} lacks.")
    return _deviation(lambda s: (s.n, 1 / (s.n * Fraction(f"{variable.mean:.14e}"))), variable, s)


def _deviation(summed: Summed, variable: Variable, s: Setting) -> Law:
    n, weight = summed(s)
    # The chance that a grid misleads must vanish beside the true tail, which may be far below the claim.
    spread = math.sqrt(n * variable.variance) * float(weight)
    log_normal_tail = -(min(float(s.level) / spread, 100) ** 2) / 2 if spread else 0
    return variable.centred_sum(n, weight, max(min(s.log_delta, log_normal_tail) - 25, -600))


def _size(variable: Variable, s: Setting) -> Law:
    if variable.atoms is not None:
        return Atoms([abs(rational(value)) for value in variable.atoms[0]], variable.atoms[1])

    def log_failure(level: Fraction) -> float:
        at = float(level)
        before = math.nextafter(at, -math.inf)
        above, below = (at, math.nextafter(-at, -math.inf)) if s.strict else (before, -at)
        tail = float(variable.tail("sf", above))
        # SciPy forms some tails as 1 - cdf. That leaves a multiple of 2^-53, and its last digits are noise.
        tail -= 1e-14 if (tail * 2**53).is_integer() else 0
        return log_of(max(tail, 0) + float(variable.tail("cdf", below)))

    return Tail(log_failure)


def _largest_cdf_gap(variable: Variable, s: Setting) -> Law:
    n, side = s.n, s.side
    if not variable.discrete:
        return Kolmogorov(n)
    if variable.atoms is None:
        raise BoundError(
            f"{variable} has too many values to follow. Pass sample=, a function that draws the gap."
        )
    masses = variable.atoms[1]

    def draw(rng: np.random.Generator, count: int) -> Floats:
        gaps = np.cumsum(rng.multinomial(n, masses, count) / n - masses, axis=1)
        return {"upper": gaps, "lower": -gaps, "two": np.abs(gaps)}[side].max(axis=1)

    return Simulated(draw, 8 * len(masses), signed=False)


_SERVED = {
    **{name: _Served(partial(_deviation, summed)) for name, summed in DEVIATIONS.items()},
    "relative_mean_deviation": _Served(_relative_deviation),
    "log_mgf": _Served(_log_mgf),
    "absolute_value": _Served(_size, needs_mean=False),
    "cdf_deviation": _Served(_largest_cdf_gap, needs_mean=False),
}
