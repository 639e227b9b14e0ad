"""The kernels of an infinitely wide, fully connected ReLU network of any depth."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import read_count, read_flag
from boundcalc.foundation.domains import NONNEGATIVE, POSITIVE
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.kernels import arguments
from boundcalc.kernels.geometry import polar, tiled, versines

MAX_DEPTH = 10_000


@dataclass(frozen=True)
class _Passage:
    """What a network does to each point by itself.

    Row l of `carried` and of `added` are the shares of the standard deviation after hidden layer l that
    come from the layer below and from the bias. Their squares sum to 1.
    """

    directions: Floats
    carried: Floats
    added: Floats
    deviation: Floats


@dataclass(frozen=True)
class _ReluKernel:
    depth: int
    _: KW_ONLY
    weight_variance: float = 2.0
    bias_variance: float = 0.0
    readout_weight_variance: float | None = None
    readout_bias_variance: float | None = None
    normalize: bool = False

    _tangent: ClassVar[bool]

    def __post_init__(self) -> None:
        object.__setattr__(self, "depth", read_count(self.depth, "depth", most=MAX_DEPTH, least=0))
        read_flag(self.normalize, "normalize")
        for name, domain in (("weight_variance", POSITIVE), ("bias_variance", NONNEGATIVE)):
            object.__setattr__(self, name, arguments.number(getattr(self, name), name, domain))
            if (value := getattr(self, readout := f"readout_{name}")) is not None:
                object.__setattr__(self, readout, arguments.number(value, readout, domain))

    @with_default_settings
    def __call__(self, x: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """The kernel between the rows of x and those of y, or the Gram matrix of x."""
        x, y = arguments.point_pair(x, y)
        left = self._passage(x, "x")
        right = left if y is x else self._passage(y, "y")
        return tiled(lambda rows, columns: self._tile(left, right, rows, columns), x, y)

    def _dense_layers(self) -> list[tuple[float, float]]:
        hidden = self.weight_variance, self.bias_variance
        weight, bias = self.readout_weight_variance, self.readout_bias_variance
        readout = hidden[0] if weight is None else weight, hidden[1] if bias is None else bias
        return [*[hidden] * self.depth, readout]

    def _passage(self, x: Floats, name: str) -> _Passage:
        arguments.check_size(2 * self.depth, len(x), "The table of layers by points")
        (weight, bias), *later = self._dense_layers()
        # A bias is one more input coordinate.
        extended = np.column_stack([x * math.sqrt(weight / x.shape[1]), np.full(len(x), math.sqrt(bias))])
        deviation, directions = polar(extended)
        if self.normalize and not deviation.all() and not (later and later[-1][1]):
            raise BoundError(
                f"Row {np.argmin(deviation)} of {name} is 0, where a kernel without biases is 0 and cannot "
                "be normalised. Remove the row, or pass a positive bias_variance."
            )
        carried, added = np.ones((2, self.depth, len(x)))
        tangent = np.ones(len(x))
        for layer, (weight, bias) in enumerate(later):
            below = deviation * math.sqrt(weight / 2)
            deviation = np.hypot(below, math.sqrt(bias))
            if deviation.max() > 1e150:
                raise BoundError(
                    f"The kernel overflows at hidden layer {layer + 1}: each layer multiplies the variance "
                    f"by {weight / 2:g}. Use weight_variance=2, fewer layers or smaller inputs."
                )
            np.divide(below, deviation, out=carried[layer], where=deviation > 0)
            added[layer] = math.sqrt(bias) / deviation if bias else 0
            tangent = 1 + carried[layer] ** 2 * tangent
        if self.normalize:
            deviation = tangent**-0.5 if self._tangent else np.ones(len(x))
        return _Passage(directions, carried, added, deviation)

    def _tile(self, left: _Passage, right: _Passage, rows: slice, columns: slice) -> Floats:
        # The recursion runs on 1 - correlation, which keeps its digits where the correlation nears 1,
        # as it does for close points and for all points in a deep network.
        versine = versines(left.directions[rows], right.directions[columns])
        tangent = 1 - versine
        for layer, (_, bias) in enumerate(self._dense_layers()[1:]):
            angle = 2 * np.arcsin(np.sqrt(versine / 2))
            sine = np.sqrt(versine * (2 - versine))
            versine -= (sine - angle * (1 - versine)) / math.pi
            carried: Any = 1.0
            if bias:
                a, b = left.carried[layer, rows, None], right.carried[layer, columns]
                carried = a * b
                versine *= carried
                versine += (
                    (a - b) ** 2 + (left.added[layer, rows, None] - right.added[layer, columns]) ** 2
                ) / 2
            np.abs(versine, out=versine)  # rounding can leave -1e-33
            if self._tangent:
                tangent *= carried * (1 - angle / math.pi)
                tangent += 1 - versine
        scaled = tangent if self._tangent else 1 - versine
        return scaled * (left.deviation[rows, None] * right.deviation[columns])


class ReluNNGP(_ReluKernel):
    """The covariance of the output of a random ReLU network with `depth` infinitely wide hidden layers.

    A dense layer maps h to sqrt(weight_variance / len(h)) W h + sqrt(bias_variance) b, with standard normal
    W and b. The readout layer has the same variances unless it is given its own. `normalize` divides by
    sqrt(k(x, x) k(y, y)).

    >>> ReluNNGP(depth=1)([[1, 0], [0, 1]]).round(4)
    array([[1.    , 0.3183],
           [0.3183, 1.    ]])
    """

    _tangent = False


class ReluNTK(_ReluKernel):
    """The neural tangent kernel of the network of `ReluNNGP`, with every weight and bias trained.

    >>> ReluNTK(depth=1)([[1, 0], [0, 1]]).round(4)
    array([[2.    , 0.3183],
           [0.3183, 2.    ]])
    """

    _tangent = True
