"""Real kernel ridge regression, repeated over random training sets."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from boundcalc.errors import BoundError, quoted
from boundcalc.foundation import matrices
from boundcalc.foundation.arguments import Number, Seed, read_count, read_generator
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.domains import NONNEGATIVE
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.result import Result
from boundcalc.kernels import arguments
from boundcalc.kernels.arguments import KernelFunction
from boundcalc.kernels.columns import column_table
from boundcalc.kernels.domains import InputDomain, Target, scoring_points

_MAX_TRIALS = 1_000_000


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Result):
    """Means over trials, one entry for each n. `standard_error` is that of `test_mse`."""

    n: NDArray[np.int64]
    learnability: Floats
    test_mse: Floats
    standard_error: Floats
    train_mse: Floats
    ridge: float
    trials: int

    def sheet(self) -> Sheet:
        names = ("n", "learnability", "test_mse", "standard_error", "train_mse")
        title = f"Simulated kernel regression: ridge {self.ridge:g}, mean of {self.trials:,} trials"
        return Sheet(title, [column_table({name: getattr(self, name) for name in names})])


@with_default_settings
def simulate(
    kernel: KernelFunction,
    domain: InputDomain,
    target: Target,
    *,
    n: ArrayLike,
    ridge: float = 0.0,
    noise_variance: float = 0.0,
    trials: int = 30,
    test_points: int = 1000,
    seed: Seed = 0,
) -> Simulation:
    """Fit the target plus Gaussian noise at n points of a `Circle`, `Cube` or `Sphere`.

    A finite domain is sampled without replacement. Up to 16,384 points it is scored on all of them,
    training points included, and otherwise on `test_points` fresh ones. test_mse includes the noise.

    >>> from boundcalc.kernels import Cube
    >>> simulate(lambda x, y: x @ y.T, Cube(4), Cube(4).eigenfunction(1), n=12).test_mse.round(12)
    array([0.])
    """
    if not isinstance(domain, InputDomain):
        raise BoundError(
            f"domain must be a Circle, Cube or Sphere; got {quoted(domain)}. For data, use simulate_holdout."
        )
    if not callable(target):
        raise BoundError(f"target must be a function, such as domain.eigenfunction(1); got {quoted(target)}.")
    ridge = arguments.number(ridge, "ridge", NONNEGATIVE)
    noise_variance = arguments.number(noise_variance, "noise_variance", NONNEGATIVE)
    test_points = read_count(test_points, "test_points", most=arguments.MAX_ENTRIES)
    rng = read_generator(seed)

    def trial(size: int) -> list[float]:
        x, test = domain.sample(size, rng), scoring_points(domain, test_points, rng)
        y, truth = (arguments.labels_of(target(p), len(p), "the target's values") for p in (x, test))
        y = y + math.sqrt(noise_variance) * rng.standard_normal(size)
        gram, cross = arguments.kernel_matrix(kernel, x, x), arguments.kernel_matrix(kernel, test, x)
        return _scores(gram, y, cross, truth, ridge, noise_variance)

    return _repeat(trial, n, domain.size, ridge, trials)


@with_default_settings
def simulate_holdout(
    kernel: KernelFunction,
    inputs: ArrayLike,
    labels: ArrayLike,
    *,
    n: ArrayLike,
    ridge: float = 0.0,
    trials: int = 30,
    seed: Seed = 0,
) -> Simulation:
    """Train on n random rows of a data set and test on the others.

    The standard error covers the choice of rows, and not the drawing of the data set itself.

    >>> simulate_holdout(lambda x, y: x @ y.T, [[1], [2], [3]], [2, 4, 6], n=1).test_mse.round(12)
    array([0.])
    """
    x, y = arguments.examples(inputs, labels)
    if len(x) < 2:
        raise BoundError("inputs has one row, which leaves none to test on. Pass one example a row.")
    ridge, rng = arguments.number(ridge, "ridge", NONNEGATIVE), read_generator(seed)

    def trial(size: int) -> list[float]:
        train, test = np.split(rng.permutation(len(x)), [size])
        values = arguments.kernel_matrix(kernel, x, x[train])
        return _scores(values[train], y[train], values[test], y[test], ridge, 0.0)

    return _repeat(trial, n, len(x) - 1, ridge, trials)


def ridge_solve(gram: Floats, right: Floats, ridge: float) -> Floats:
    """(gram + ridge I)^-1 right, leaving out the directions in which that sum is 0 to rounding."""
    system = matrices.positive_semidefinite(gram, "the kernel matrix")
    # A direction in which only the Gram matrix is that small still carries weight 1 / ridge.
    kept = system.eigenvalues + ridge > system.rounding
    basis, levels = system.eigenvectors[:, kept], system.eigenvalues[kept]
    return basis / (levels + ridge) @ (basis.T @ right)


def _scores(gram: Floats, y: Floats, cross: Floats, truth: Floats, ridge: float, noise: float) -> list[float]:
    weights = ridge_solve(gram, y, ridge)
    fitted = cross @ weights
    squares = [(fitted - truth) ** 2 + noise, (gram @ weights - y) ** 2, fitted * truth, truth**2]
    return [float(values.mean()) for values in squares]


def _repeat(
    trial: Callable[[int], list[float]], n: ArrayLike, most: float, ridge: float, trials: Number
) -> Simulation:
    sizes = arguments.whole_numbers(matrices.vector(n, "n"), "n", most=min(most, arguments.MAX_DECOMPOSED))
    trials = read_count(trials, "trials", most=_MAX_TRIALS, least=2)
    with progress("Simulating", len(sizes) * trials) as work:
        scores = np.array([[trial(int(size)) for _ in work.counted(range(trials))] for size in sizes])
    test, train, overlap, power = scores.mean(axis=1).T
    errors = scores[:, :, 0] / np.where(test > 0, test, 1)[:, None]  # their squares may overflow
    error = test * errors.std(axis=1, ddof=1) / math.sqrt(trials)
    learnability = overlap / np.where(power > 0, power, 1)
    return Simulation(sizes.astype(np.int64), learnability, test, error, train, ridge, trials)
