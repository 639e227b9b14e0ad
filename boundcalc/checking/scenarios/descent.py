"""Optimisation algorithms, run step by step."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from boundcalc.checking.laws.atoms import random_frame
from boundcalc.checking.scenarios import Case, Cases, Normal, Setting, Simulated, Value, scenario
from boundcalc.checking.scenarios.nesting import on_side
from boundcalc.foundation.matrices import Floats

_MOST_STEPS = 3_000
_SADDLES = ("strict_saddle", "lipschitz_hessian", "initial_gap_at_most", "lipschitz_gradient")


def noisy_sgd(rng: np.random.Generator, start: Floats, steps: int, step_size: float, noise: float) -> Floats:
    """The last iterate on x^2 / 2, from each starting point."""
    x = np.array(start, dtype=float)
    for _ in range(steps):
        x -= step_size * (x + noise * rng.standard_normal(len(x)))
    return x


def _decay_and_variance(steps: int, step_size: float) -> tuple[float, float]:
    """The affine map that the steps compose to, under unit noise, by repeated squaring of one step."""
    total, power = (1.0, 0.0), (1 - step_size, step_size**2)
    while steps:
        if steps % 2:
            total = total[0] * power[0], total[1] * power[0] ** 2 + power[1]
        power, steps = (power[0] ** 2, power[1] * power[0] ** 2 + power[1]), steps // 2
    return total


@scenario(
    {"sgd_distance": False, "stationary_sgd_distance": True},
    meets=("noisy_quadratic_steps", "starting_distance"),
)
def noisy_steps(s: Setting, is_stationary: bool) -> Cases:
    step_size, noise = (s["noisy_quadratic_steps"].number(name) for name in ("step_size", "noise"))
    s.require(1e-5 <= step_size <= 2 - 1e-5, "the step size is at least 1e-5 from both 0 and 2")
    if is_stationary:
        steps, start = math.ceil(20 / min(step_size, 2 - step_size)), 0.0
    else:
        steps, start = s.quantity.integer("steps"), s["starting_distance"].number("start")
    decay, variance = _decay_and_variance(steps, step_size)
    yield "the steps composed exactly", on_side(s, Normal(noise * math.sqrt(variance), start * decay))

    def draw(rng: np.random.Generator, count: int) -> Floats:
        return np.abs(noisy_sgd(rng, np.full(count, start), steps, step_size, noise))

    if s.searching and steps <= 500:  # the law is attained, so draws can refute it but never confirm it
        yield "the steps taken one by one", Simulated(draw, cost=2 * steps)


def gradient_descent(inputs: Floats, targets: Floats, steps: int, step_size: float) -> Floats:
    """The last iterate on ||targets - inputs b||^2 / 2, from 0. Each column of targets is one problem."""
    coefficients = np.zeros((inputs.shape[1], *targets.shape[1:]))
    for _ in range(steps):
        coefficients -= step_size * inputs.T @ (inputs @ coefficients - targets)
    return coefficients


@scenario(
    "min_norm_distance",
    meets=("descent_from_zero", "singular_values_between", "solution_norm_at_most"),
    milliseconds=5,
)
def underdetermined_least_squares(s: Setting) -> Cases:
    steps, step_size = s.quantity.integer("steps"), s["descent_from_zero"].number("step_size")
    low, high = (
        s["singular_values_between"].number(f"{end}_singular_value") for end in ("least", "greatest")
    )
    s.require(steps <= _MOST_STEPS, f"there are at most {_MOST_STEPS:,} steps")
    s.require(high * 1e-6 <= low <= high and step_size * high * high < 2, "descent converges")
    length = s["solution_norm_at_most"].number("solution_norm")
    left, right = (random_frame(s.rng, rows, 3) for rows in (3, 6))
    inputs = left * [low, (low + high) / 2, high] @ right.T
    solutions = right @ np.array([[1, 0, 0.6], [0, 0, 0.64], [0, 1, 0.48]])
    errors = gradient_descent(inputs, inputs @ solutions, steps, step_size) - solutions
    labels = ("the least singular vector", "the greatest singular vector", "a mixture of singular vectors")
    for label, error in zip(labels, np.linalg.norm(errors, axis=0), strict=True):
        # Rounding is an error in the iterate, so a bound below it is met as well as floats can show.
        yield f"targets along {label}", Value(length * max(error - 4e-15 * (steps + 4), 0))


class _Cosine:
    """height * cos(frequency * x), from its maximum at 0. All its saddles are strict."""

    def __init__(self, s: Setting, frequency: float = math.inf) -> None:
        self.height = s["initial_gap_at_most"].number("initial_gap") / 2
        self.large_gradient = s["strict_saddle"].number("gradient_norm")
        self.large_curvature = s["strict_saddle"].number("negative_curvature")
        self.hessian_lipschitz = s["lipschitz_hessian"].number("hessian_lipschitz")
        smoothness = s.least("lipschitz_gradient", "smoothness")
        numbers = (self.height, self.large_gradient, self.large_curvature, self.hessian_lipschitz)
        s.require(all(1e-30 < number < 1e30 for number in numbers), "the constants are of ordinary size")
        self.frequency = min(
            frequency, (self.hessian_lipschitz / self.height) ** (1 / 3), math.sqrt(smoothness / self.height)
        )

    def gradient(self, x: Floats) -> Floats:
        return -self.height * self.frequency * np.sin(self.frequency * x)

    def curvature(self, x: Floats) -> Floats:
        return -self.height * self.frequency**2 * np.cos(self.frequency * x)

    def has_arrived(self, x: Floats) -> NDArray[np.bool_]:
        """Neither way out applies, so the strict-saddle property puts the point near a minimum."""
        return (np.abs(self.gradient(x)) < self.large_gradient) & (self.curvature(x) > -self.large_curvature)


def _cubic_newton_steps(f: _Cosine) -> int:
    x = np.zeros(())
    for step in range(_MOST_STEPS):
        if f.has_arrived(x):
            return step
        slope, curvature, cubic = float(f.gradient(x)), float(f.curvature(x)), f.hessian_lipschitz
        x = x - math.copysign(math.sqrt(curvature**2 + 2 * cubic * abs(slope)) - curvature, slope) / cubic
    return _MOST_STEPS


@scenario("cubic_newton_steps", meets=_SADDLES, milliseconds=10)
def cubic_newton_on_a_cosine(s: Setting) -> Cases:
    steep = _Cosine(s)
    gentle = _Cosine(s, math.sqrt(2 * steep.large_curvature / steep.height))
    for label, f in (("the steepest cosine", steep), ("a cosine that is barely curved enough", gentle)):
        steps = _cubic_newton_steps(f)
        yield f"{label}, from its maximum", Value(steps, from_below=steps == _MOST_STEPS)


@scenario("perturbed_descent_steps", meets=(*_SADDLES, "large_enough_constant"))
def perturbed_descent_on_a_cosine(s: Setting) -> Cases:
    """The algorithm of Jin et al. 2017, with step 1 / smoothness, on a cosine of the first coordinate."""
    s.require(s.get("large_enough_constant", "constant", 1) >= 1, "the open constant is at least 1")
    f, dim = _Cosine(s), s.quantity.number("dim")
    smoothness = s["lipschitz_gradient"].number("smoothness")
    slowness = smoothness / (f.height * f.frequency**2)
    s.require(slowness <= 30, "the saddle can be left in a few hundred steps")
    accuracy = min(f.large_gradient, f.large_curvature**2 / f.hessian_lipschitz)
    chi = 3 * max(math.log(dim * smoothness * 2 * f.height / accuracy**2) - s.log_delta, 4)
    small, pause = accuracy / chi**2, chi * smoothness / math.sqrt(f.hessian_lipschitz * accuracy)

    def draw(rng: np.random.Generator, count: int) -> Floats:
        x, last, steps = np.zeros(count), np.full(count, -math.inf), np.zeros(count)
        running = ~f.has_arrived(x)
        for step in range(_MOST_STEPS):
            if not running.any():
                break
            stuck = running & (np.abs(f.gradient(x)) <= small) & (step - last > pause)
            # One coordinate of a uniform point in the unit ball.
            kick = 2 * rng.beta((dim + 1) / 2, (dim + 1) / 2, np.count_nonzero(stuck)) - 1
            x[stuck], last[stuck] = x[stuck] + kick * small / smoothness, step
            x -= f.gradient(x) / smoothness
            steps += running
            running &= ~f.has_arrived(x)
        return steps

    yield "a cosine, from its maximum", Simulated(draw, cost=400 * slowness)


def hadamard_descent(inputs: Floats, targets: Floats, start: float, steps: int) -> Floats:
    """b * b after gradient descent on mean((targets - inputs @ (b * b))^2) / 4, for a stack of problems."""
    b = np.full((len(inputs), inputs.shape[-1], 1), start)
    for _ in range(steps):
        b -= 0.15 / inputs.shape[1] * b * (inputs.mT @ (inputs @ (b * b) - targets))
    return b * b


@scenario(
    "sparse_recovery_measurements",
    meets=("sparse_gaussian_design", "small_constant_start", "large_enough_constant"),
    milliseconds=60,
)
def sparse_recovery(s: Setting) -> Cases:
    dim, sparsity = (s["sparse_gaussian_design"].integer(name) for name in ("dim", "sparsity"))
    s.require(20 <= dim <= 500 and sparsity <= 8, "the dimension is 20 to 500, and the sparsity at most 8")
    s.require(s.get("large_enough_constant", "constant", 2) >= 2, "the open constant is at least 2")
    truth = (np.arange(dim) < sparsity)[:, None].astype(float)
    for count in (8, 16, 32, 64, 128, 256):
        inputs = s.rng.normal(size=(5, count, dim))
        with np.errstate(over="ignore", invalid="ignore"):  # too few measurements can make the steps diverge
            errors = np.linalg.norm(hadamard_descent(inputs, inputs @ truth, 1e-5, 400) - truth, axis=1)
        if (errors < 0.05).all():
            label = "doubling the measurements until five runs all come within 0.05"
            yield Case(label, Value(count), from_above=True)
            return
