"""Activation functions, their smoothness, and their products under Gaussian inputs."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from boundcalc.foundation.arguments import read_choice
from boundcalc.foundation.matrices import Floats

ActivationName = Literal["relu", "softplus", "tanh", "erf"]
# A mean product from (the covariance, the root of the determinant) of two centred Gaussians.
_Product = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class Activation:
    """A ramp or a sign function, blurred by a mixture of Gaussians.

    Blurring only adds to the variance of the input, so each pair of mixture components has the closed form
    of the ramp or the sign (Cho and Saul 2009, Williams 1997), however large the inputs are.
    `max_curvature` is the Lipschitz constant of the slope, if it has one. Both constants are rounded up.
    """

    name: str
    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    max_slope: float
    max_curvature: float | None
    blur: tuple[tuple[float, float], ...]  # (weight, variance)
    value_product: _Product
    slope_product: _Product

    def __reduce__(self) -> tuple[Callable[[str], Activation], tuple[str]]:
        """Pickled by name, since its functions are lambdas."""
        return activation_named, (self.name,)

    def mean_product(self, closed_form: _Product, left: Floats, right: Floats, versine: Floats) -> Floats:
        """The mean product for inputs with standard deviations left and right and correlation 1 - versine."""
        covariance = left * right * (1 - versine)
        area = left * right * np.sqrt(versine * (2 - versine))
        if self.blur == _SHARP:
            return closed_form(covariance, area)
        determinant, total = area**2, np.zeros_like(versine)
        for (weight, first), (other, second) in product(self.blur, repeat=2):
            extra = (left**2 + first) * second + right**2 * first
            total += weight * other * closed_form(covariance, np.sqrt(determinant + extra))
        return total


def _ramp_values(covariance: Floats, area: Floats) -> Floats:
    return (area + covariance * np.arctan2(area, -covariance)) / (2 * math.pi)


def _ramp_slopes(covariance: Floats, area: Floats) -> Floats:
    return np.arctan2(area, -covariance) / (2 * math.pi)


def _sign_values(covariance: Floats, area: Floats) -> Floats:
    return np.arctan2(covariance, area) * (2 / math.pi)


def _sign_slopes(covariance: Floats, area: Floats) -> Floats:
    return (2 / math.pi) / area


def _logistic_blur(scale: float) -> tuple[tuple[float, float], ...]:
    """A logistic variable is normal with deviation 2K, for K of Kolmogorov's law (Andrews and Mallows 1974).

    In log K the density falls doubly exponentially, so the trapezoid rule is good to about 1e-14.
    """
    k = np.exp(np.arange(-14, 13) * 0.12)
    j = np.arange(1, 41)[:, None]
    direct = 8 * k**2 * ((-1) ** (j - 1) * j**2 * np.exp(-2 * (j * k) ** 2)).sum(axis=0)
    exponent = ((2 * j - 1) * math.pi / k) ** 2 / 8  # the same series after Jacobi's transformation
    dual = math.sqrt(2 * math.pi) / k * ((2 * exponent - 1) * np.exp(-exponent)).sum(axis=0)
    weights = np.where(k < 1, dual, direct)
    return tuple(zip((weights / weights.sum()).tolist(), ((2 * scale * k) ** 2).tolist(), strict=True))


def _erf(u: Floats) -> Floats:
    from scipy.special import erf

    return erf(u)


_SHARP = ((1.0, 0.0),)
_RAMP, _SIGN = (_ramp_values, _ramp_slopes), (_sign_values, _sign_slopes)
_ACTIVATIONS = (
    Activation("relu", lambda u: np.maximum(u, 0), lambda u: np.heaviside(u, 0), 1, None, _SHARP, *_RAMP),
    Activation(
        "softplus",
        lambda u: np.logaddexp(u, 0),
        lambda u: (1 + np.tanh(u / 2)) / 2,
        max_slope=1,
        max_curvature=0.25,
        blur=_logistic_blur(1),
        value_product=_ramp_values,
        slope_product=_ramp_slopes,
    ),
    # The greatest curvature of tanh is 4 / sqrt(27).
    Activation("tanh", np.tanh, lambda u: 1 - np.tanh(u) ** 2, 1, 0.76980035892, _logistic_blur(0.5), *_SIGN),
    Activation(
        "erf",
        _erf,
        lambda u: 2 / math.sqrt(math.pi) * np.exp(-(u**2)),
        max_slope=1.128379167096,  # 2 / sqrt(pi)
        max_curvature=0.967882898077,  # sqrt(8 / (pi e))
        blur=((1.0, 0.5),),
        value_product=_sign_values,
        slope_product=_sign_slopes,
    ),
)


def activation_named(name: str) -> Activation:
    named = {activation.name: activation for activation in _ACTIVATIONS}
    return named[read_choice(name, "activation", named)]
