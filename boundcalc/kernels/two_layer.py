"""Two-layer networks: their kernels at finite and infinite width, and training beside the linearisation.

The network is f(x) = sum_j a_j act(<w_j, x>) / sqrt(width), with w_j standard normal and signs a_j.
The random-feature (RF) kernel is that of training the a_j, and the tangent kernel that of training the w_j.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError
from boundcalc.foundation import matrices
from boundcalc.foundation.arguments import Seed, read_count, read_generator
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.result import Result
from boundcalc.kernels import arguments
from boundcalc.kernels.activations import ActivationName, activation_named
from boundcalc.kernels.columns import column_table
from boundcalc.kernels.geometry import polar, tiled, versines

_BATCH_ENTRIES = 2**21
_MAX_GRADIENTS = 100_000


@dataclass(frozen=True)
class _TwoLayerLimit:
    activation: ActivationName = "relu"

    def __post_init__(self) -> None:
        activation_named(self.activation)

    @with_default_settings
    def __call__(self, x: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """The kernel between the rows of x and those of y, or the Gram matrix of x."""
        x, y = arguments.point_pair(x, y)
        (left, u), (right, v) = polar(x), polar(y)
        if max(left.max(), right.max()) > 1e50:
            raise BoundError("The inputs must be shorter than 1e50, or the kernel overflows. Rescale them.")
        return tiled(lambda i, j: self._entries(left[i, None], right[j], versines(u[i], v[j])), x, y)

    def _entries(self, left: Floats, right: Floats, versine: Floats) -> Floats:
        raise NotImplementedError


class TwoLayerRF(_TwoLayerLimit):
    """E act(<w, x>) act(<w, y>), the random-feature kernel at infinite width.

    The activation is "relu", "softplus", "tanh" or "erf".

    >>> TwoLayerRF("relu")([[1, 0]], [[1, 0], [0, 1]]).round(4)
    array([[0.5   , 0.1592]])
    """

    def _entries(self, left: Floats, right: Floats, versine: Floats) -> Floats:
        act = activation_named(self.activation)
        return act.mean_product(act.value_product, left, right, versine)


class TwoLayerNTK(_TwoLayerLimit):
    """<x, y> E act'(<w, x>) act'(<w, y>), the tangent kernel of the first layer at infinite width.

    For outer weights other than signs, multiply by their mean square.

    >>> TwoLayerNTK("relu")([[1, 0]], [[1, 0], [1, 1]]).round(4)
    array([[0.5  , 0.375]])
    """

    def _entries(self, left: Floats, right: Floats, versine: Floats) -> Floats:
        act = activation_named(self.activation)
        return left * right * (1 - versine) * act.mean_product(act.slope_product, left, right, versine)


@dataclass(frozen=True, repr=False, eq=False)
class Training(Result):
    """Gradient flow on a network and on its linearisation. Each field has one entry for each time.

    `distance` is how far the network's weights have moved. `linearization_error` is the largest gap on the
    inputs between the network and its linearisation at those weights, and `prediction_gap` the largest gap
    between the two separately trained models.
    """

    time: Floats
    loss: Floats
    linear_loss: Floats
    distance: Floats
    linearization_error: Floats
    prediction_gap: Floats

    def sheet(self) -> Sheet:
        return Sheet("Gradient flow on a network and on its linearisation", [column_table(vars(self))])


@dataclass(frozen=True, eq=False, repr=False)
class TwoLayerNetwork:
    """A network of finite width, with one row of `inner` and one entry of `outer` for each unit.

    >>> network = TwoLayerNetwork.random(width=100_000, dim=2, seed=0)
    >>> network.ntk([[1, 0]], [[1, 0], [1, 1]]).round(1)
    array([[0.5, 0.4]])
    """

    inner: Floats
    outer: Floats
    activation: ActivationName = "relu"

    def __post_init__(self) -> None:
        activation_named(self.activation)
        object.__setattr__(self, "inner", matrices.matrix(self.inner, "inner").copy())
        object.__setattr__(self, "outer", matrices.vector(self.outer, "outer", len(self.inner)).copy())
        for name in ("inner", "outer"):
            weights = getattr(self, name)
            matrices.require(np.abs(weights) < 1e20, weights, name, "be under 1e20 in size", "Rescale it.")

    @classmethod
    def random(
        cls, width: int, dim: int, activation: ActivationName = "relu", *, seed: Seed = 0
    ) -> TwoLayerNetwork:
        """Standard normal inner weights and fair signs outside."""
        width = read_count(width, "width", most=arguments.MAX_ENTRIES)
        dim = read_count(dim, "dim", most=arguments.MAX_ENTRIES)
        arguments.check_size(width, dim, "The weight matrix")
        rng = read_generator(seed)
        return cls(rng.standard_normal((width, dim)), rng.choice([-1.0, 1.0], width), activation)

    def __repr__(self) -> str:
        return (
            f"<TwoLayerNetwork of {len(self.inner)} {self.activation} units on {self.inner.shape[1]} inputs>"
        )

    @with_default_settings
    def __call__(self, x: ArrayLike) -> Floats:
        """The output at each row of x."""
        return activation_named(self.activation).value(self._preactivations(x)) @ self._readout

    @with_default_settings
    def rf_kernel(self, x: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """The mean over units of act(<w, x>) act(<w, y>). It tends to `TwoLayerRF`."""
        x, y = self._point_pair(x, y)
        return self._mean_over_units(activation_named(self.activation).value, np.ones_like(self.outer), x, y)

    @with_default_settings
    def ntk(self, x: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """The inner products of the gradients in the inner weights. It tends to `TwoLayerNTK`."""
        x, y = self._point_pair(x, y)
        return (x @ y.T) * self._mean_over_units(activation_named(self.activation).slope, self.outer, x, y)

    @with_default_settings
    def gradients(self, x: ArrayLike) -> Floats:
        """The gradient of the output in `inner`, for each row of x: shape (points, width, dim)."""
        x = arguments.points(x, "x", self.inner.shape[1])
        arguments.check_size(len(x), self.inner.size, "The gradients")
        slopes = activation_named(self.activation).slope(self._preactivations(x)) * self._readout
        return slopes[:, :, None] * x[:, None, :]

    @with_default_settings
    @progress("Training")
    def train(self, inputs: ArrayLike, labels: ArrayLike, times: ArrayLike) -> Training:
        """Run gradient flow on the inner weights, and the same on the linearisation at the start.

        The loss is half the mean squared error. The initial output is subtracted, so both start from 0.

        >>> network = TwoLayerNetwork.random(2000, 2, "tanh", seed=0)
        >>> run = network.train([[1, 0], [0, 1]], [1, -1], times=[0, 20])
        >>> run.loss.round(3), bool(run.prediction_gap.max() < 0.01)
        (array([0.5, 0. ]), True)
        """
        act = activation_named(self.activation)
        if act.max_curvature is None:
            raise BoundError(f"train needs a smooth activation; got {act.name}. Use softplus, tanh or erf.")
        x, y = arguments.examples(inputs, labels, self.inner.shape[1])
        times = arguments.moderate(matrices.vector(times, "times"), "times")
        matrices.require(np.diff(times, prepend=0) >= 0, times, "times", "be nonnegative and in order")
        arguments.check_decomposable(len(x), "inputs")
        start = self._preactivations(x)
        initial, slopes = act.value(start) @ self._readout, act.slope(start) * self._readout
        system = matrices.positive_semidefinite(self.ntk(x), "the tangent kernel")
        rows = []
        for time, step in zip(times, self._flow(x, y + initial, times), strict=True):
            change = x @ step.T
            output = act.value(start + change) @ self._readout - initial
            decay = np.exp(-time * system.eigenvalues / len(x))
            linear = y - system.eigenvectors @ (decay * (y @ system.eigenvectors))
            losses = [np.mean((model - y) ** 2) / 2 for model in (output, linear)]
            gaps = [np.abs(output - model).max() for model in ((slopes * change).sum(axis=1), linear)]
            rows.append([time, *losses, np.linalg.norm(step), *gaps])
        return Training(*np.array(rows).T)

    def _flow(self, x: Floats, targets: Floats, times: Floats) -> list[Floats]:
        """How far each inner weight has moved at each time."""
        from scipy.integrate import solve_ivp

        arguments.check_size(len(times), self.inner.size, "The weights at all times")
        act, readout, calls = activation_named(self.activation), self._readout, iter(range(_MAX_GRADIENTS))
        start = self._preactivations(x)

        def velocity(time: float, step: Floats) -> Floats:
            if next(calls, None) is None:
                raise BoundError(
                    f"Gradient flow reached only time {time:.3g} of {times[-1]:.3g} in {_MAX_GRADIENTS:,} "
                    "gradients. Pass earlier times."
                )
            inside = start + x @ step.reshape(self.inner.shape).T
            residuals = (targets - act.value(inside) @ readout) / len(x)
            return (readout[:, None] * (act.slope(inside).T @ (residuals[:, None] * x))).ravel()

        distinct, position = np.unique(times, return_inverse=True)
        span = (0, times[-1] or 1e-300)
        flow = solve_ivp(velocity, span, np.zeros(self.inner.size), t_eval=distinct, rtol=1e-7, atol=1e-11)
        if not flow.success:
            raise BoundError(f"Gradient flow could not be integrated: {flow.message} Rescale the data.")
        return [flow.y[:, index].reshape(self.inner.shape) for index in position]

    @property
    def _readout(self) -> Floats:
        return self.outer / math.sqrt(len(self.outer))

    def _preactivations(self, x: ArrayLike) -> Floats:
        x = arguments.points(x, "x", self.inner.shape[1])
        arguments.check_size(len(x), len(self.inner), "The hidden layer")
        return x @ self.inner.T

    def _point_pair(self, x: ArrayLike, y: ArrayLike | None) -> tuple[Floats, Floats]:
        arguments.points(x, "x", self.inner.shape[1])
        return arguments.point_pair(x, y)

    def _mean_over_units(
        self, feature: Callable[[Floats], Floats], scales: Floats, x: Floats, y: Floats
    ) -> Floats:
        total = np.zeros((len(x), len(y)))
        batch = max(256, _BATCH_ENTRIES // (len(x) + len(y)))
        for first in range(0, len(self.inner), batch):
            weights, scale = self.inner[first : first + batch], scales[first : first + batch]
            left = feature(x @ weights.T) * scale
            total += left @ (left if y is x else feature(y @ weights.T) * scale).T
        total /= len(self.inner)
        return total
