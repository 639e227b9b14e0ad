"""The NTK regime: the width at which a two-layer network stays close to its linearisation."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from boundcalc import catalog
from boundcalc.errors import BoundError, NoSolution
from boundcalc.foundation import matrices
from boundcalc.foundation.arguments import read_count
from boundcalc.foundation.caching import cached_property
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.display import Sheet, Table
from boundcalc.foundation.domains import PROBABILITY
from boundcalc.foundation.exact import exact, float_below
from boundcalc.foundation.precision import with_default_settings
from boundcalc.foundation.progress import progress
from boundcalc.foundation.result import Result
from boundcalc.foundation.search import least_between
from boundcalc.kernels import arguments
from boundcalc.kernels.activations import Activation, ActivationName, activation_named
from boundcalc.kernels.spectra import gram_system
from boundcalc.kernels.two_layer import TwoLayerNTK

_QUADRATURE_ERROR = 1e-12  # relative, in each entry of the limit kernel


@dataclass(frozen=True, eq=False)
class _Data:
    """What the theorems need of a data set, each rounded to the safe side."""

    activation: Activation
    delta: float
    points: int
    least_eigenvalue: float
    data_norm: float
    input_norm: float
    residual: float

    def concentration(self, target: str, **values: Any) -> Any:
        shared = {name: getattr(self, name) for name in ("delta", "points", "least_eigenvalue", "data_norm")}
        return catalog.get("ntk_min_eigenvalue").solve(
            target, max_slope=self.activation.max_slope, **shared, **values
        )

    @cached_property
    def least_width(self) -> int:
        return self.concentration("hidden_units", eps=0.5)


@dataclass(frozen=True, repr=False, eq=False)
class NtkRegime(Result):
    """What holds for a random `TwoLayerNetwork` of this width, except with probability delta.

    `least_eigenvalue` is that of the tangent kernel at infinite width, and `finite_eigenvalue` a floor under
    that of the network. Within `radius` of the initial weights lies the whole gradient flow of the linearised
    model, which ends in an exact fit. On that ball the network is within `linearization_error` of its
    linearisation, at any input no longer than the longest given. For the ReLU that figure is None.
    """

    width: int
    finite_eigenvalue: float
    radius: float
    linearization_error: float | None
    _data: _Data

    exported = (
        *("width", "least_width", "least_eigenvalue", "finite_eigenvalue", "radius", "linearization_error"),
        *("activation", "delta", "points"),
    )

    @property
    def activation(self) -> str:
        return self._data.activation.name

    @property
    def delta(self) -> float:
        return self._data.delta

    @property
    def points(self) -> int:
        return self._data.points

    @property
    def least_eigenvalue(self) -> float:
        return self._data.least_eigenvalue

    @property
    def least_width(self) -> int:
        """The width from which the network keeps half of `least_eigenvalue`."""
        return self._data.least_width

    def at(self, width: int) -> NtkRegime:
        """The same data at another width."""
        width = read_count(width, "width")
        if width < self.least_width:
            raise NoSolution(
                f"width must be at least {self.least_width:,} to secure the least eigenvalue; "
                f"got {width:,}. Widen the network, or remove inputs that are nearly parallel.",
                best=self.least_width,
            )
        return _regime(self._data, width)

    @with_default_settings
    def time_to_loss(self, loss: float) -> float:
        """A time by which the linearised model's flow has half the mean squared error under `loss`."""
        loss, start = arguments.number(loss, "loss"), self._data.residual**2 / 2
        if loss >= start:
            return 0.0
        return catalog.get("kernel_gradient_flow").solve(
            "time",
            value=loss,
            initial_loss=start,
            least_eigenvalue=self.finite_eigenvalue,
            points=self._data.points,
        )

    def sheet(self) -> Sheet:
        data, error = self._data, self.linearization_error
        rows = [
            ["least_eigenvalue", f"{self.least_eigenvalue:.6g}", "of the tangent kernel at infinite width"],
            ["finite_eigenvalue", f"{self.finite_eigenvalue:.6g}", "at least, at this width"],
            ["radius", f"{self.radius:.6g}", "at most, for the linearised model to fit the data"],
            ["linearization_error", "none", "can be promised, since the slope of the ReLU jumps"]
            if error is None
            else ["linearization_error", f"{error:.6g}", "at most, within that radius"],
        ]
        hypotheses = (
            f"Holds except with probability {data.delta:g}, for standard normal inner weights, fixed "
            f"outer signs and the initial output subtracted, on these {data.points:,} inputs."
        )
        title = f"NTK regime of a two-layer {data.activation.name} network of width {self.width:,}"
        return Sheet(title, [Table([], rows), hypotheses])


@with_default_settings
@progress("Analysing the network")
def ntk_regime(
    inputs: ArrayLike,
    labels: ArrayLike,
    *,
    activation: ActivationName,
    delta: float,
    width: int | None = None,
    linearization_error: float | None = None,
) -> NtkRegime:
    """Analyse a `TwoLayerNetwork` on a data set, at a width or at the least width that meets an error.

    With neither, the width is the least that keeps half of the limit kernel's least eigenvalue. The network
    is taken to start at output 0, as it does when its initial output is subtracted.

    >>> regime = ntk_regime([[1, 0], [0, 1]], [1, -1], activation="relu", delta=0.05)
    >>> regime.width, round(regime.least_eigenvalue, 6), round(regime.radius, 2)
    (60, 0.5, 2.82)
    """
    if width is not None and linearization_error is not None:
        raise BoundError("Pass width or linearization_error, not both: each decides the other.")
    data = _measured(inputs, labels, activation, arguments.number(delta, "delta", PROBABILITY))
    narrowest = _regime(data, data.least_width)
    if linearization_error is not None:
        return _least_width(narrowest, arguments.number(linearization_error, "linearization_error"))
    return narrowest if width is None else narrowest.at(width)


@with_default_settings
def gradient_flow_time(gram: ArrayLike, residuals: ArrayLike, *, loss: float) -> float:
    """The time at which kernel gradient flow brings half the mean squared residual down to `loss`.

    This uses the whole spectrum of the Gram matrix, where `NtkRegime.time_to_loss` assumes the worst.

    >>> round(gradient_flow_time([[2, 0], [0, 1]], [2, 0], loss=0.01), 6)  # ln(100) / 2
    2.302585
    """
    from scipy.optimize import brentq
    from scipy.special import logsumexp

    gram, residuals = aligned({"gram": gram, "residuals": residuals})
    system, loss = gram_system(gram), arguments.number(loss, "loss")
    size = len(system.matrix)
    parts = (arguments.labels_of(residuals, size, "residuals") @ system.eigenvectors) ** 2 / (2 * size)
    moving, floor = parts[: system.rank], float(parts[system.rank :].sum())
    if loss >= parts.sum():
        return 0.0
    if loss <= floor:
        raise NoSolution(
            f"The loss cannot fall under {floor:.6g}, the part of the residuals that gram maps to 0; "
            f"got loss = {loss:g}. Ask for more than that.",
            best=floor,
        )
    rates = system.eigenvalues[: system.rank][moving > 0] / system.eigenvalues[0]
    logs = np.log(moving[moving > 0]) - math.log(loss - floor)
    if (fall := logsumexp(logs)) <= 0:
        return 0.0
    time = brentq(lambda t: logsumexp(logs - rates * t), 0, (fall + 1) / rates[-1], xtol=1e-300, maxiter=500)
    return time * size / (2 * float(system.eigenvalues[0]))


def _measured(inputs: ArrayLike, labels: ArrayLike, activation: ActivationName, delta: float) -> _Data:
    (x, y), act = arguments.examples(inputs, labels), activation_named(activation)
    if not y.any():
        raise BoundError(
            "labels are all 0, so the network has nothing to learn. Pass the labels to be fitted."
        )
    arguments.check_decomposable(len(x), "inputs")
    remedy = "Remove inputs that are 0, repeated or parallel; with few dimensions, use fewer inputs."
    system = matrices.positive_definite(
        TwoLayerNTK(activation)(x), "the tangent kernel of the inputs", vectors=False, remedy=remedy
    )
    least = system.eigenvalues[-1] - system.rounding - _QUADRATURE_ERROR * math.hypot(*system.eigenvalues)
    if least <= 0:
        raise BoundError(f"The tangent kernel of the inputs is too nearly singular to rely on. {remedy}")
    norms = np.linalg.norm(x, 2), np.linalg.norm(x, axis=1).max(), math.hypot(*y) / math.sqrt(len(y))
    return _Data(act, delta, len(x), float(least), *(float(norm) * arguments.ROUND_UP for norm in norms))


def _regime(data: _Data, width: int) -> NtkRegime:
    shortfall = data.concentration("eps", hidden_units=width)
    eigenvalue = float_below(exact(data.least_eigenvalue) * (1 - exact(shortfall)))
    radius = catalog.get("ntk_radius").solve(
        "value",
        points=data.points,
        residual=data.residual,
        singular_value=math.sqrt(eigenvalue) / arguments.ROUND_UP,
    )
    error = None
    if (curvature := data.activation.max_curvature) is not None:
        smoothness = catalog.get("ntk_two_layer_smoothness").solve(
            "value", hidden_units=width, max_curvature=curvature, input_norm=data.input_norm
        )
        error = catalog.get("ntk_linearization").solve("value", smoothness=smoothness, radius=radius)
    return NtkRegime(width, eigenvalue, radius, error, data)


def _least_width(narrowest: NtkRegime, target: float) -> NtkRegime:
    if narrowest.linearization_error is None:
        raise BoundError(
            "No width bounds the linearization_error of a ReLU network by this argument, since its slope "
            "jumps. Use softplus, tanh or erf."
        )
    if narrowest.linearization_error <= target:
        return narrowest
    # The error falls at least as fast as the root of the width, since the eigenvalue only grows.
    ratio = exact(narrowest.linearization_error) / exact(target)

    def is_enough(width: int) -> bool:
        error = narrowest.at(width).linearization_error
        return error is not None and error <= target

    enough = int((2 * narrowest.width * ratio**2).ceil())
    return narrowest.at(least_between(is_enough, narrowest.width, enough, bits=50))  # as floats tell apart
