"""The empirical Rademacher complexity of a class on given points, estimated and bounded from above."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from flint import fmpq
from numpy.typing import ArrayLike, NDArray

from boundcalc.catalog import get
from boundcalc.errors import BoundError, quoted
from boundcalc.foundation.arguments import Number, Seed, read_count, read_number
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.domains import POSITIVE
from boundcalc.foundation.exact import float_above, nearest_float
from boundcalc.foundation.matrices import Floats, matrix, positive_semidefinite
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.wording import confidence, counted, rounded_up
from boundcalc.procedures.common.record import Column, Procedure
from boundcalc.procedures.common.results import Guarantee
from boundcalc.procedures.common.scores import read_risk
from boundcalc.procedures.common.seeds import Chance
from boundcalc.procedures.engines.signs import correlations, packed_signs, power_of_two_above, rounding

_MOST_TRIALS = 10**7
# A fixed seed gives every sample the same signs. If fresh ones fail with chance delta times this share, then
# by Markov's inequality all but this share of seeds fail with chance at most delta, whatever the data's law.
_UNLUCKY_SEEDS = fmpq(1, 10**6)
_NOT_UNLUCKY = (
    "the seed, which was not drawn for these data, is not the one in a million that suits them badly"
)
_SLACK = 1 + 1e-12
_ASCENT_TRIALS, _ASCENT_STEPS = 100, 10


@dataclass(frozen=True, repr=False, eq=False)
class Complexity(Guarantee):
    """R_S = E sup (1/n) sum sigma_i f(z_i), with no absolute value.

    `upper` holds with probability 1 - delta over the random signs. `from_below` marks an `estimate` whose
    suprema were only searched for, so that it may be too small.
    """

    estimate: float
    upper: float
    n: int
    trials: int
    seed: int
    functions: str = ""
    from_below: bool = False
    side: Literal["upper"] = "upper"

    def sheet(self) -> Sheet:
        limit = rounded_up(self.upper)
        title = f"{confidence(self.delta)}, the empirical Rademacher complexity is at most {limit}."
        caveat = " (from below: the best network is only searched for)" if self.from_below else ""
        trials = f"{self.trials:,} sign vectors from the seed {self.seed}"
        rows = ("estimate", f"{self.estimate:.4g}{caveat}"), ("n", f"{self.n:,}"), ("trials", trials)
        return Sheet(title, self._facts(*rows))

    def _of_class(self, functions: str) -> Complexity:
        return replace(self, functions=functions, hypotheses=(f"the class is {functions}", *self.hypotheses))


@with_default_settings
@progress("Drawing signs")
def rademacher(
    values: ArrayLike | None = None,
    *,
    inputs: ArrayLike | None = None,
    gram: ArrayLike | None = None,
    weight_norm: Number | None = None,
    path_norm: Number | None = None,
    norm: Literal["l2", "l1"] = "l2",
    delta: Number = 0.05,
    trials: int = 1000,
    seed: Seed = None,
) -> Complexity:
    """The empirical Rademacher complexity of a class, with an upper confidence limit. Give one of:

    - `values`: an n-by-K matrix, one column for each function;
    - `inputs` (n by d) and `weight_norm`: linear functions whose weights have that `norm`, l2 or l1;
    - `gram` (n by n) and `weight_norm`: the ball of that radius in a kernel's function space;
    - `inputs` and `path_norm`: two-layer ReLU networks of any width.

    There are no biases; for one, add a column of ones to `inputs`. The signs come from a fresh seed, which
    repeats the result on the same data. Any other `seed` gives a slightly higher limit.

    >>> result = rademacher(inputs=np.eye(25), weight_norm=1)  # exactly 1/sqrt(25)
    >>> round(result.estimate, 6), round(result.upper, 6)
    (0.2, 0.2)
    """
    count, risk = read_count(trials, "trials", most=_MOST_TRIALS), read_risk(delta)

    def drawn_for(data: Any, name: str) -> tuple[_RandomSigns, Floats]:
        is_boolean = name == "values" and type(data) is np.ndarray and data.dtype == bool
        points = data if is_boolean and data.ndim == 2 and data.size else matrix(data, name)
        with np.errstate(over="ignore", invalid="ignore"):
            chance = Chance.of(points.sum(axis=1), seed)
        return _RandomSigns(count, risk, chance, np.random.default_rng(chance.seed)), points

    arguments = {
        "values": values,
        "inputs": inputs,
        "gram": gram,
        "weight_norm": weight_norm,
        "path_norm": path_norm,
    }
    given = [name for name, value in arguments.items() if value is not None]
    if norm not in ("l2", "l1") or (norm == "l1" and given != ["inputs", "weight_norm"]):
        raise BoundError(f"norm must be l2, or l1 with inputs and weight_norm; got {quoted(norm)}.")
    match given:
        case ["values"]:
            return _RandomSigns.of_matrix(*drawn_for(values, "values"))
        case ["inputs", "weight_norm"]:
            draws, points = drawn_for(inputs, "inputs")
            unit = draws.of_l2_ball(points) if norm == "l2" else draws.of_l1_ball(points)
            return _scaled(unit, weight_norm, "weight_norm", f"linear functions with {norm} norm")
        case ["gram", "weight_norm"]:
            return _scaled(
                _RandomSigns.of_kernel(*drawn_for(gram, "gram")),
                weight_norm,
                "weight_norm",
                "functions with kernel norm",
            )
        case ["inputs", "path_norm"]:
            unit = _RandomSigns.of_networks(*drawn_for(inputs, "inputs"))
            return _scaled(unit, path_norm, "path_norm", "two-layer ReLU networks with path norm")
    raise BoundError(
        "Pass values; or inputs with weight_norm or path_norm; or gram with weight_norm. "
        f"Got {' and '.join(given) or 'none of them'}."
    )


def _scaled(unit: Complexity, radius: object, name: str, functions: str) -> Complexity:
    size = float_above(read_number(radius, name, POSITIVE))
    if not math.isfinite(unit.upper * size):
        raise BoundError(f"The complexity is beyond the range of floats. Rescale {name} or the inputs.")
    scaled = replace(unit, estimate=unit.estimate * size, upper=unit.upper * size * _SLACK)
    return scaled._of_class(f"{functions} at most {size:.6g}")


@dataclass(frozen=True)
class _RandomSigns:
    trials: int
    delta: fmpq
    chance: Chance
    rng: np.random.Generator

    def of_matrix(self, values: NDArray[Any]) -> Complexity:
        if values.dtype == bool:  # their sums are exact as they are
            single, reach, unit = values, np.where(values.any(axis=1) ^ values.all(axis=1), 0.5, 0.0), 1.0
        else:
            single, reach, unit = _centred(values)
        size, functions = values.shape[1], counted(values.shape[1], "function")
        sure = _sure_bound("massart", "radius", _root_mean_square(reach), n=len(values), size=size)
        # Each sign vector is averaged with its negative, which costs nothing and lowers the variance.
        result = self._estimated(
            single, reach, lambda sums: (sums.max(axis=1).astype(float) - sums.min(axis=1)) / 2, sure, unit
        )
        return result._of_class(f"the {functions} given")

    def of_l2_ball(self, inputs: Floats) -> Complexity:
        unit = power_of_two_above(float(np.abs(inputs).max()))
        scaled = inputs / unit
        reach = np.linalg.norm(scaled, axis=1)
        sure = _sure_bound(
            "linear_l2_rademacher", "input_norm", _root_mean_square(reach), n=len(inputs), weight_norm=1
        )
        return self._estimated(
            scaled, reach, lambda sums: np.linalg.norm(sums.astype(float), axis=1), sure, unit
        )

    def of_l1_ball(self, inputs: Floats) -> Complexity:
        reach = np.abs(inputs).max(axis=1)
        unit, (n, dim) = power_of_two_above(float(reach.max())), inputs.shape
        sure = _sure_bound(
            "linear_l1_rademacher", "input_norm", reach.max() / unit, n=n, dim=dim, weight_norm=1
        )
        return self._estimated(inputs / unit, reach / unit, lambda sums: np.abs(sums).max(axis=1), sure, unit)

    def of_kernel(self, gram: Any) -> Complexity:
        system = positive_semidefinite(gram, "gram")
        rank = max(system.rank, 1)
        result = self.of_l2_ball(system.eigenvectors[:, :rank] * np.sqrt(system.eigenvalues[:rank]))
        return replace(result, upper=math.hypot(result.upper, math.sqrt(2 * system.rounding / result.n)))

    def of_networks(self, inputs: Floats) -> Complexity:
        """The best network is plus or minus one unit. By contraction, each gives at most the linear class."""
        linear = self.of_l2_ball(inputs)
        unit = power_of_two_above(float(np.abs(inputs).max()))
        scaled, count = inputs / unit, min(self.trials, _ASCENT_TRIALS)
        found = np.mean([_best_unit(scaled, self.rng) for _ in range(count)]) * unit / len(inputs)
        upper = 2 * linear.upper
        return replace(linear, estimate=min(float(found), upper), upper=upper, from_below=True)

    def _estimated(
        self, columns: Any, reach: Floats, supremum: Callable[[Floats], Floats], sure: float, unit: float
    ) -> Complexity:
        """The mean supremum, where flipping sign i moves it by at most 2 reach[i].

        `sure` is a bound that needs no luck, so taking the smaller of the two costs nothing in delta.
        """
        n = len(columns)
        total = sum(
            float(supremum(sums).sum(dtype=float)) for sums in correlations(columns, self.trials, self.rng)
        )
        estimate, upper = total / (self.trials * n), 0.0
        if sure:
            # Only the sum of the squared differences matters, so their root mean square stands for each.
            step = 2 * _root_mean_square(reach) / (n * self.trials)
            delta = self.delta if self.chance.is_fresh else self.delta * _UNLUCKY_SEEDS
            noise = get("mcdiarmid").solve(
                "eps", n=n * self.trials, difference=step, delta=delta, side="lower"
            )
            upper = min(estimate + noise + rounding(n) * float(reach.mean()), sure) * _SLACK
        return Complexity(
            min(estimate, upper) * unit,
            upper * unit,
            n,
            self.trials,
            self.chance.seed,
            delta=nearest_float(self.delta),
            hypotheses=() if self.chance.is_fresh else (_NOT_UNLUCKY,),
        )


def _centred(values: Floats) -> tuple[NDArray[Any], Floats, float]:
    """Each row less its midrange, which changes nothing in expectation; half its range; and their unit."""
    top, bottom = values.max(axis=1) / 2, values.min(axis=1) / 2
    reach = top - bottom
    unit = power_of_two_above(float(reach.max()))
    single = np.empty(values.shape, np.float32)
    if 1e-10 < unit < 1e10:  # no scaling is needed, which saves a pass
        unit = 1.0
        np.subtract(values, (top + bottom)[:, None], out=single, casting="same_kind")
    else:
        np.divide(values - (top + bottom)[:, None], unit, out=single, casting="same_kind")
    return single, (reach + np.spacing(np.abs(top + bottom)) * (reach > 0)) / unit, unit


def _sure_bound(entry: str, name: str, scale: float, **values: Any) -> float:
    """A sure bound that is proportional to one parameter, which may be 0."""
    values[name] = float(scale)
    return get(entry).solve("value", **values) if scale else 0.0


def _root_mean_square(values: Floats) -> float:
    return math.sqrt(float(np.mean(values * values))) * _SLACK


def _best_unit(inputs: Floats, rng: np.random.Generator) -> float:
    """For one sign vector, the largest |sum sigma_i relu(<u, x_i>)| that ascent on the sphere finds."""
    signs = packed_signs(rng, 1, len(inputs)) * np.repeat([1.0, -1.0], 3)[:, None]
    directions, best = signs @ inputs, 0.0
    directions[[1, 2, 4, 5]] = rng.standard_normal((4, inputs.shape[1]))
    for _ in range(_ASCENT_STEPS):
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), 1e-300)
        gradients = (signs * (directions @ inputs.T > 0)) @ inputs
        best, directions = max(best, float((gradients * directions).sum(axis=1).max())), gradients
    return best


# The chance is in the signs alone, so there is no law of the data to cover.
PROCEDURE = Procedure(
    rademacher,
    columns=(Column("values", "One column for each function.", "table"),),
)
