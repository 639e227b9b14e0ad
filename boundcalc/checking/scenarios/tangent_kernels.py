"""Models beside their linearisations, and the tangent kernels of random networks."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from boundcalc.checking.laws.atoms import random_frame
from boundcalc.checking.scenarios import (
    Binomial,
    Cases,
    Maximum,
    Mean,
    Setting,
    Simulated,
    Value,
    binomial_mean,
    scenario,
)
from boundcalc.checking.scenarios.sums import HALF
from boundcalc.foundation.matrices import Floats
from boundcalc.kernels.activations import ActivationName, activation_named
from boundcalc.kernels.two_layer import TwoLayerNetwork, TwoLayerNTK

# Any further points have gradients and residuals of their own that change nothing.
_ACTIVE_POINTS = 5
_FITTING = ("independent_gradients", "initial_residuals")
_RANDOM_NETWORK = ("signed_two_layer", "gaussian_weights")


def _fitting_steps(s: Setting, output_scale: float = 1.0) -> list[tuple[str, Floats]]:
    """The least changes of parameters that fit two sets of residuals."""
    points = s["independent_gradients"].integer("points")
    s.require(points <= 10**100, "there are at most 1e100 points")
    size = min(points, _ACTIVE_POINTS)
    left, right = random_frame(s.rng, size), random_frame(s.rng, size + 2)[:size]
    singular = s["independent_gradients"].number("singular_value") * np.linspace(1, 3, size)
    length = s["initial_residuals"].number("residual") * math.sqrt(points)
    residuals = {"along the last singular vector": left[:, 0], "of equal size": np.full(size, size**-0.5)}
    gradients = output_scale * (left * singular) @ right
    return [(f"residuals {k}", np.linalg.lstsq(gradients, length * r)[0]) for k, r in residuals.items()]


@scenario("interpolation_distance", meets=_FITTING)
def least_squares_step(s: Setting) -> Cases:
    for label, step in _fitting_steps(s):
        yield label, Value(math.hypot(*step))


@scenario("linearization_error", meets=("smooth_in_parameters", "parameters_within"))
def curved_models(s: Setting) -> Cases:
    smoothness = s["smooth_in_parameters"].number("smoothness")
    radius = s["parameters_within"].number("radius")
    s.require(radius < 1e100, "the radius is under 1e100")
    start, step = radius * random_frame(s.rng, 4)[:2]
    models: dict[str, tuple[Any, Any]] = {
        "a quadratic": (lambda t: t**2 / 2, lambda t: t),
        "a sum of cosines": (np.cos, lambda t: -np.sin(t)),
    }
    for label, (value, slope) in models.items():
        terms = smoothness * np.array([value(start + step), -value(start), -slope(start) * step])
        yield label, Value(abs(terms.sum()), error=1e-15 * np.abs(terms).sum())


@scenario("linearization_error", meets=("smooth_in_parameters", *_FITTING, "output_scaled"))
def scaled_quadratic(s: Setting) -> Cases:
    """The model Phi theta + smoothness |theta|^2 / 2, whose linearisation at 0 is its first term."""
    scale = s["output_scaled"].number("output_scale")
    smoothness = s["smooth_in_parameters"].number("smoothness")
    for label, step in _fitting_steps(s, scale):
        yield f"a scaled quadratic, with {label}", Value(scale * smoothness * float(step @ step) / 2)


@scenario("gradient_lipschitz", meets=("signed_two_layer", "activation_curvature", "inputs_l2"))
def one_unit_moves(s: Setting) -> Cases:
    """A multiple of each smooth activation, where it bends most. The other units stay put, and cancel."""
    width, length = s["signed_two_layer"].number("hidden_units"), s["inputs_l2"].number("input_norm")
    s.require(1e-15 < length < 1e15, "the input's norm is between 1e-15 and 1e15")
    bends: dict[ActivationName, float] = {"softplus": 0, "tanh": math.atanh(3**-0.5), "erf": 2**-0.5}
    for name, bend in bends.items():
        factor = s["activation_curvature"].number("max_curvature") / (
            activation_named(name).max_curvature or 1
        )
        low, high = ((bend + offset) / length for offset in (-1e-3, 1e-3))
        before, after = (
            TwoLayerNetwork(np.array([[w]]), np.ones(1), name).gradients([[length]]) for w in (low, high)
        )
        change = factor / math.sqrt(width) * abs((after - before).item())
        yield f"{name} units", Value(change / (high - low), from_below=True)


@scenario(
    "eigenvalue_shortfall",
    meets=(*_RANDOM_NETWORK, "activation_slope", "fixed_data_matrix", "limit_eigenvalue"),
)
def orthogonal_inputs(s: Setting) -> Cases:
    """A ReLU with its corner moved. The kernel is diagonal, and each entry counts the active units."""
    width, data = s["signed_two_layer"].integer("hidden_units"), s["fixed_data_matrix"]
    limit = s["limit_eigenvalue"].exact("least_eigenvalue")
    full = (s["activation_slope"].exact("max_slope") * data.exact("data_norm")) ** 2
    s.require(limit < full, "some units are inactive")
    shortfall = Binomial(width, limit / full, -full / (width * s.quantity.exact("least_eigenvalue")), 1)
    yield "a shifted ReLU on orthogonal inputs", Maximum(shortfall, data.log("points"))


@scenario("tangent_kernel_deviation", meets=(*_RANDOM_NETWORK, "relu_activation", "inner_product_at_most"))
def relu_pair(s: Setting) -> Cases:
    width = s["signed_two_layer"].integer("hidden_units")
    product = s["inner_product_at_most"].exact("inner_product")
    yield "equal inputs", binomial_mean(width, HALF, product)
    yield "inputs at 60 degrees", binomial_mean(width, Fraction(1, 3), product)
    if s.searching and width <= 200 and 1e-50 < product < 1e50:
        x, y = math.sqrt(product) * np.array([[1.0, 0.0], [1.0, 0.3]])
        limit = TwoLayerNTK("relu")([x], [y]).item()

        def draw(rng: np.random.Generator, count: int) -> Floats:
            weights = rng.standard_normal((count, width, 2))
            return x @ y * ((weights @ x > 0) & (weights @ y > 0)).mean(axis=1) - limit

        yield "sampled networks", Simulated(draw, cost=4 * width)


@scenario(
    "tangent_kernel_diagonal",
    meets=("deep_standard_network", "relu_activation", "input_mean_square"),
    tolerance=0.1,
)
def deep_networks(s: Setting) -> Cases:
    depth = s["deep_standard_network"].integer("depth")
    bias = s["deep_standard_network"].number("bias_variance")
    power, width = s["input_mean_square"].number("input_power"), 24
    s.require(
        depth <= 4 and max(power, bias) < 1e100, "the depth is at most 4, well under the width simulated"
    )

    def draw(rng: np.random.Generator, count: int) -> Floats:
        """The squared gradient in all weights and biases, by backpropagation."""
        layer, passes = np.full((count, 1, 1), math.sqrt(power)), []
        for size in (*[width] * depth, 1):
            weights = rng.standard_normal((count, size, layer.shape[1])) / math.sqrt(layer.shape[1])
            passes.append((weights, layer))
            layer = np.maximum(weights @ layer + math.sqrt(bias) * rng.standard_normal((count, size, 1)), 0)
        slope, total = np.ones((count, 1, 1)), np.zeros(count)
        for weights, below in reversed(passes):
            total += (slope**2).sum(axis=(1, 2)) * ((below**2).mean(axis=(1, 2)) + bias)
            slope = (weights.swapaxes(1, 2) @ slope) * (below > 0)
        return total

    yield f"networks of width {width}", Mean(draw, -math.inf, math.inf, cost=100 + depth * width**2)


@scenario("flow_loss", meets=("gram_eigenvalue", "initial_loss_at_most"))
def matrix_exponential(s: Setting) -> Cases:
    from scipy.linalg import expm

    gram, loss = s["gram_eigenvalue"], s["initial_loss_at_most"].number("initial_loss")
    decay = s.quantity.number("time") * gram.number("least_eigenvalue") / gram.number("points")
    s.require(decay <= 200, "the loss stays within the range of floats")
    size = min(gram.integer("points"), _ACTIVE_POINTS)
    basis = random_frame(s.rng, size)
    flow = expm(-decay * (basis * np.linspace(1, 2, size)) @ basis.T)
    for label, start in (("along the last eigenvector", basis[:, 0]), ("at one point", np.eye(size)[0])):
        yield f"a residual {label}", Value(loss * float(np.sum((flow @ start) ** 2)))


@scenario("one_step_error", meets=("smooth_in_parameters", "one_gradient_step"))
def one_step(s: Setting) -> Cases:
    """The model <x, theta> + curvature |theta|^2 / 2 from theta = 0, whose tangent kernel is <x, x'>."""
    given = s["one_gradient_step"]
    rate, residual = given.number("step_size"), given.number("residual")
    x, other = math.sqrt(given.number("self_kernel")) * np.array([[0.6, 0.8], [1.0, 0.0]])
    s.require(rate * residual * x[0] < 1e100, "the step is shorter than 1e100")
    theta, predicted = -rate * 2 * residual * x, -2 * rate * residual * float(x @ other)
    for label, curvature in (
        ("a quadratic", s["smooth_in_parameters"].number("smoothness")),
        ("a linear", 0),
    ):
        change = float(other @ theta) + curvature * float(theta @ theta) / 2
        yield f"{label} model", Value(abs(change - predicted), error=2e-15 * abs(predicted))
