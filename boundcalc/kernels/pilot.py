"""A learning curve predicted from a labelled pilot sample of N points.

The spectrum of a sample is not that of the population: put into the eigenlearning equations, it gives an
error that falls to 0 at n = N. But the pilot itself obeys those equations. With R = (K + z I)^-1 for its Gram
matrix K, regression on it with ridge z has kappa = 1 / tr R and overfitting factor N tr R^2 / (tr R)^2, and
leave-one-out validation measures its test error. Regression on n points with the user's ridge has that same
kappa where

    n = tr (K + ridge I) R,

so it leaves the same part of the target unlearned, and its error differs only by its own overfitting factor,
n / (n - N + (tr R)^2 / tr R^2). No sum over the population is left to estimate.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.domains import NONNEGATIVE
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.kernels import arguments
from boundcalc.kernels.arguments import KernelFunction
from boundcalc.kernels.curves import LearningCurve, Prediction
from boundcalc.kernels.kappa import falling_root, in_batches, log_grid
from boundcalc.kernels.spectra import gram_system

LEAST_PILOT = 20
REACH = 10  # times the size of the pilot
_STEP = 1.5  # between the three sizes from which the curve is continued


@with_default_settings
@progress("Analysing the pilot")
def pilot_curve(
    kernel: KernelFunction,
    inputs: ArrayLike,
    labels: ArrayLike,
    *,
    n: ArrayLike | None = None,
    ridge: float = 0.0,
) -> LearningCurve:
    """Estimate the error on new points after training on n, from independent labelled examples.

    The labels' noise is part of the error and need not be known. n may go to ten times the size of the pilot,
    but past that size the curve is an extrapolation, and says so. By default n runs from 10 to that size.

    >>> from boundcalc.kernels import ReluNTK, Sphere
    >>> x = Sphere(10).sample(200, seed=0)
    >>> pilot_curve(ReluNTK(2), x, x[:, 0] * x[:, 1], n=[100, 200]).test_mse.round(1)
    array([0.2, 0.1])
    """
    x, y = arguments.examples(inputs, labels)
    ridge = arguments.number(ridge, "ridge", NONNEGATIVE)
    if len(x) < LEAST_PILOT:
        raise BoundError(f"inputs has {len(x)} rows, too few to predict from. Pass at least {LEAST_PILOT}.")
    arguments.check_decomposable(len(x), "inputs")
    system = gram_system(arguments.kernel_matrix(kernel, x, x), "the kernel matrix")
    if not system.rank:
        raise BoundError("The kernel is 0 on all the inputs, so nothing can be learned. Check its scale.")
    if system.rank < len(x) and ridge < 100 * system.rounding:
        raise BoundError(
            f"The kernel matrix of the inputs is singular (rank {system.rank} of {len(x)}), so it cannot "
            f"interpolate the labels. Pass a ridge above {110 * system.rounding:.1e}."
        )
    repeats = len(x) - len(np.unique(np.column_stack([x, y]), axis=0))
    model = _Pilot(system.eigenvalues, np.ascontiguousarray(system.eigenvectors), y.copy(), ridge, repeats)
    return LearningCurve.of(model, np.unique(np.geomspace(10, len(x), 24).round()) if n is None else n)


@dataclass(frozen=True, eq=False)
class _Pilot:
    eigenvalues: Floats  # of K, not of K / N
    eigenvectors: Floats
    labels: Floats
    ridge: float
    repeats: int

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def description(self) -> str:
        return (
            f"From a pilot of {self.size:,} independent examples, with ridge {self.ridge:g}. test_mse "
            "includes the labels' noise, and learnability counts that noise as part of the target."
        )

    def predict(self, n: Floats) -> Prediction:
        if n.max() > self._reach:
            raise BoundError(f"n = {n.max():.0f} is out of reach. {self.out_of_reach(self._reach)}")
        distinct, position = np.unique(np.minimum(n, self.size), return_inverse=True)
        rows = self._measured(distinct)[:, position]
        if (beyond := n > self.size).any():
            rows[:, beyond] = self._extrapolated(n[beyond])
        return Prediction(*rows)

    def _measured(self, n: Floats) -> Floats:
        """The rows of a prediction for n up to N, by way of the shift z - ridge, which is not negative."""
        levels = self.eigenvalues + self.ridge

        def imbalance(log_shift: Floats, n: Floats) -> Floats:
            ratio = np.exp(log_shift)[:, None] / levels
            learned, unlearned = (1 / (1 + ratio)).sum(axis=1), (ratio / (1 + ratio)).sum(axis=1)
            return np.log(learned / unlearned * (self.size - n) / n)

        shift, smaller = np.zeros(len(n)), n < self.size
        if smaller.any():
            odds = np.log(self.size / n[smaller] - 1)
            low, high = odds + math.log(levels.min() / 2), odds + math.log(levels.max() * 2)
            shift[smaller] = np.exp(falling_root(imbalance, low, high, n[smaller], self.size))
        return in_batches(self._at_shift, min(self.size, 256), shift, n)

    def _at_shift(self, shift: Floats, n: Floats) -> Floats:
        levels = self.eigenvalues + self.ridge + shift[:, None]
        r = levels[:, -1:] / levels  # the eigenvalues of R, scaled so that the largest is 1
        trace, square_trace = r.sum(axis=1), (r**2).sum(axis=1)
        kappa = levels[:, -1] / trace
        overfitting = n / (n - self.size + trace**2 / square_trace)
        rescale = overfitting * trace**2 / (self.size * square_trace)
        weights = (r * (self.labels @ self.eigenvectors)) @ self.eigenvectors.T
        # Each point's own diagonal of R, not their mean as in generalised cross-validation: on real data
        # the hard points have small diagonals, and the mean makes the error look a third too small.
        left_out = weights / (r @ self.eigenvectors.T**2)
        test = rescale * (left_out**2).mean(axis=1)
        train = rescale * (self.ridge / (n * kappa)) ** 2 * self.size * (weights**2).sum(axis=1) / trace**2
        learnability = (self.labels - left_out) @ self.labels / (self.labels @ self.labels or 1)
        return np.array([kappa, overfitting, learnability, test, train])

    @cached_property
    def _last_three(self) -> Prediction:
        return Prediction(*self._measured(self._last_sizes))

    @property
    def _last_sizes(self) -> Floats:
        return self.size / _STEP ** np.array([2.0, 1.0, 0.0])

    @property
    def _reach(self) -> int:
        """A curve that is rising at the end of the pilot may be nearing a peak, and is not continued."""
        errors = self._last_three.test_mse
        return self.size if errors[2] > 1.02 * errors[1] else REACH * self.size

    def _extrapolated(self, n: Floats) -> Floats:
        last, steps = self._last_three, np.log(n / self.size) / math.log(_STEP)
        test = _continued(last.test_mse, steps)
        kappa = (self.ridge + _continued(self._last_sizes * last.kappa - self.ridge, steps)) / n
        train = last.train_mse[2] / (last.test_mse[2] or 1) * (self.size * last.kappa[2] / (n * kappa)) ** 2
        learnability = 1 - _continued(1 - last.learnability, steps)
        return np.array(
            [kappa, 1 + _continued(last.overfitting - 1, steps), learnability, test, train * test]
        )

    def caveats(self, n: Floats, prediction: Prediction) -> list[str]:
        caveats = [
            f"Another pilot of this size would move the curve: by about {math.sqrt(2 / self.size):.0%}, or "
            "by more if a few examples carry most of the error."
        ]
        if self.repeats:
            caveats.append(
                f"{self.repeats:,} of the examples repeat others. If they are copies and not independent "
                "draws, the curve is too low: remove them."
            )
        if n.max() > self.size:
            caveats.append(
                f"Past n = {self.size:,} the curve is a power law continued from the end of the pilot. "
                "It cannot foresee a plateau or a new descent, and may be off severalfold."
            )
        return caveats

    def mode_learnabilities(self, kappa: Floats) -> Floats:
        raise BoundError(
            "A pilot does not reveal the population's eigenvalues. For a learnability of each mode, pass a "
            "Spectrum to eigenlearning."
        )

    def landmarks(self) -> Floats:
        rank = np.count_nonzero(self.eigenvalues)
        return np.unique(np.append(log_grid(1, self._reach, 40, 1000).round(), [rank, self.size]))

    def out_of_reach(self, largest: int) -> str:
        if largest == self.size:
            return (
                f"The error is still rising at the end of this pilot of {self.size:,}, so the curve is not "
                "continued. Raise the ridge, or label a larger pilot."
            )
        return f"A pilot of {self.size:,} predicts up to n = {largest:,}. Label a larger pilot."


def _continued(values: Floats, steps: Floats) -> Floats:
    """Three values a step apart, continued as a floor plus a geometric decay, or held if not falling."""
    first, second, last = values
    if not second > last > 0:
        return np.full(len(steps), max(last, 0.0))
    fall, floor = second - last, 0.0
    if first - second > fall:
        floor = max(0.0, last - fall * (fall / (first - second - fall)))
    return floor + (last - floor) * ((last - floor) / (second - floor)) ** steps
