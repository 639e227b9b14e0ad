"""Regression and local complexities, on histograms and on the multiples of one rare indicator."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from boundcalc.checking.scenarios import (
    Atoms,
    Binomial,
    Cases,
    Event,
    Inapplicable,
    Mean,
    Setting,
    Simulated,
    Tail,
    Value,
    binomial_mean,
    chi_square,
    mean_absolute_sign,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.classes import CLASS_HYPOTHESES, amplitude
from boundcalc.checking.scenarios.nesting import meeting, restated
from boundcalc.checking.scenarios.sums import HALF, two_point_sum
from boundcalc.foundation.matrices import Floats

_LOCAL = ("iid_sample", "star_shaped", "bounded_class", "linear_space", "local_complexity_at_most")
_MAX_BINS = 64


def _bins(s: Setting) -> int:
    return 1 if "local_complexity_at_most" in s else int(min(s.least("linear_space", "dim"), _MAX_BINS))


def _height(s: Setting) -> float:
    """How large the functions may be. Under a stated local complexity they are constants."""
    height, slope = s.least("bounded_class", "radius"), mean_absolute_sign(s.n)
    s.require(1e-100 < height < 1e100, "the functions are bounded")
    for term in s.each("local_complexity_at_most"):
        # Constants up to a have R_n(r) = min(r, a) * slope. Each limit is tested at the next radius too.
        radii, limit = height * 0.5 ** np.arange(40, -1, -2), term.function("complexity", "radius")
        limits = np.array([limit(radius) for radius in radii]) / slope
        height = min([height, *limits[limits < np.minimum(4 * radii, height)]])
    s.require(height > 0, "the local complexity is positive")
    return float(height)


@scenario("regression_error", meets=("iid_sample", "linear_regression", "inputs_l2"))
def one_repeated_input(s: Setting) -> Cases:
    """The fit is the mean of the noise, as far as the weights reach."""
    model = s["linear_regression"]
    reach = model.exact("weight_norm") * s["inputs_l2"].exact("input_norm")
    s.require(model.exact("noise") > 0, "there is noise")
    mean = binomial_mean(s.n, HALF, 2 * model.exact("noise"))

    def log_failure(level: Fraction) -> float:
        distance = rational(math.sqrt(level) * (1 + 1e-12))
        return mean.log_probability(Event(distance, "two", True)) if distance < reach else -math.inf

    yield "one input, with noise of either sign", Tail(log_failure)


@scenario("fixed_design_error", meets=("gaussian_regression", "linear_space", "iid_sample"))
def projected_noise(s: Setting) -> Cases:
    rank = min(s["linear_space"].integer("dim"), s.n)
    variance = s["gaussian_regression"].number("noise_variance")
    yield "least squares without a constraint", chi_square(rank, variance / s.n)


@scenario(
    "regression_error", meets=("iid_sample", "gaussian_regression", "linear_space", "holds_differences")
)
def histogram_regression(s: Setting) -> Cases:
    differences = meeting(restated(s, s["holds_differences"].parts), _LOCAL)
    n, bins, height = s.n, min(_bins(s), _bins(differences)), _height(differences)
    deviation = math.sqrt(s["gaussian_regression"].number("noise_variance"))
    s.require(n < 10**15, "n is below 1e15")

    def draw(rng: np.random.Generator, count: int) -> Floats:
        counts = rng.multinomial(n, np.full(bins, 1 / bins), count)
        means = deviation * rng.normal(size=counts.shape) / np.sqrt(np.maximum(counts, 1))
        # On an empty bin, any value is a least-squares fit.
        return np.square(np.where(counts > 0, np.clip(means, -height, height), height)).mean(axis=1)

    yield f"a histogram of {bins} bins, fitted to noise", Simulated(draw, 20 * bins, signed=False)


@scenario("local_rademacher", meets=("linear_space", "iid_sample", "star_shaped"))
def histogram_complexity(s: Setting) -> Cases:
    n, bins, radius = s.n, _bins(s), s.quantity.number("radius")
    yield "constant functions", Value(radius * mean_absolute_sign(n))
    s.require(n < 10**15 and not s.searching, "n is below 1e15")

    def draw(rng: np.random.Generator, count: int) -> Floats:
        signs = rng.multinomial(n, np.full(2 * bins, 0.5 / bins), count)
        return radius * math.sqrt(bins) * np.linalg.norm(signs[:, :bins] - signs[:, bins:], axis=1) / n

    yield f"histograms of {bins} bins", Mean(draw, 0, math.inf, cost=20 * bins)


@scenario("critical_radius", meets=_LOCAL, milliseconds=2)
def histogram_radius(s: Setting) -> Cases:
    """Functions of size min(r, height) on every bin already give R_n(r) that size times a slope."""
    height, limit, load = _height(s), 16 * s.quantity.number("sup_norm"), s.n / _bins(s)
    # A sum S of signs has E|S| >= (E S^2)^(3/2) / (E S^4)^(1/2), by Hölder's inequality.
    slopes = {"constant functions": mean_absolute_sign(s.n), "histograms": (1 + 3 * load) ** -0.5}
    for label, slope in slopes.items():
        yield label, Value(min(limit * slope, math.sqrt(limit * slope * height)), from_below=True)


def _largest_mass(s: Setting, height: float) -> float:
    """The multiples of an indicator of mass p have R_n(r) <= min(r, height sqrt(p)) / sqrt(n)."""
    mass = 1.0
    for term in s.each("critical_radius_at_most"):
        radius, limit = term.number("critical_radius"), 16 * term.number("sup_norm")
        if radius < limit / math.sqrt(s.n):
            mass = min(mass, s.n * (radius**2 / (limit * height)) ** 2)
    return mass


@scenario(
    {"population_square": True, "norm_gap": False}, meets=(*_LOCAL, "critical_radius_at_most"), milliseconds=2
)
def rare_indicator(s: Setting, is_square: bool) -> Cases:
    """The sample visits a rare set too seldom, and so takes its indicator for small."""
    n, height = s.n, _height(s)
    error = s.quantity.number("empirical_error") if is_square else 0
    if "local_complexity_at_most" in s:
        yield "constant functions", Atoms([min(error, height**2)], [1])
        return
    least = (float(s.level) if is_square else float(s.level) ** 2) / height**2
    for mass in sorted({min(least * factor, _largest_mass(s, height), 0.9) for factor in (1.001, 2, 8)}):
        s.require(mass > 1e-250, "the critical radius leaves room for a function")

        def log_failure(level: Fraction, mass: float = mass) -> float:
            size, at = height * math.sqrt(mass), float(level) * (1 + 1e-9)
            if (size**2 if is_square else size) <= at:
                return -math.inf
            share = error * mass / at if is_square else ((size - at) / height) ** 2
            visits = max(math.ceil(min(share, 1) * n) - 1, 0)
            return Binomial(n, rational(mass), -1).log_probability(Event(Fraction(-visits)))

        yield f"multiples of an indicator of mass {mass:.3g}", Tail(log_failure)


@scenario("relative_gap", meets=("iid_sample", "bounded_loss", "bernstein_condition", "sub_root_fixed_point"))
def rare_loss(s: Setting) -> Cases:
    """T is the mean square, and the sub-root function is sqrt(r r*)."""
    constant = s["bernstein_condition"].number("bernstein_constant")
    point, tradeoff = s["sub_root_fixed_point"].number("fixed_point"), s.quantity.exact("tradeoff")
    height = min(constant, s.least("bounded_loss", "width"))
    most = 0.9 if 4 * s.n * point >= constant**2 else min(s.n * (2 * point / (constant * height)) ** 2, 0.9)
    for mass in sorted({rational(min(float(s.level) * factor / height, most)) for factor in (1.001, 2, 8)}):
        step = -rational(height) * tradeoff / ((tradeoff - 1) * s.n)
        yield (
            f"one loss, met with probability {float(mass):.3g}",
            Binomial(s.n, mass, step, rational(height) * mass),
        )


_TALAGRAND = ("class_variance", "class_deviation", "expected_uniform_deviation_at_most")


@scenario("uniform_deviation", meets=(*_TALAGRAND, *CLASS_HYPOTHESES), milliseconds=1)
def one_skewed_loss(s: Setting) -> Cases:
    """A class of one function has an expected supremum of 0."""
    variance, reach = s["class_variance"].exact("variance"), s["class_deviation"].exact("max_deviation")
    size = min(math.sqrt(variance), float(reach))
    try:
        size = min(size, amplitude(s, blocks=0))
    except Inapplicable:  # nothing else limits the size of a single function
        yield "one loss with a rare large value", two_point_sum(s.n, reach, variance, Fraction(1, s.n))
    yield "one fair-coin loss", binomial_mean(s.n, HALF, 2 * rational(size))
