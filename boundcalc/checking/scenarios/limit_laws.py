"""Means, regressions and normal vectors whose exact laws test the limit theorems; and Taylor's remainder."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from flint import arb

from boundcalc.checking.laws.base import log_of
from boundcalc.checking.scenarios import (
    BOTH_WAYS,
    Cases,
    Equal,
    Gamma,
    Law,
    Mean,
    Setting,
    Simulated,
    Tail,
    Value,
    binomial_log_pmf,
    binomial_mean,
    chi_square,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.sums import IID
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision

_MOMENTS = (*IID, "variance_equals", "third_moment_at_most")
_REGULAR = ("iid_sample", "regular_minimiser")
# E |X - E X|^3 at unit variance.
_EXPONENTIAL_THIRD_MOMENT = 12 / math.e - 2
# Esseen's coin, whose gap is the largest of any law's as n grows.
_WORST_BIAS = (4 - math.sqrt(10)) / 2


def _spread_and_skew(s: Setting) -> tuple[float, float]:
    """The standard deviation, and the largest third moment allowed in units of it."""
    sd = math.sqrt(s["variance_equals"].number("variance"))
    skew = s.least("third_moment_at_most", "third_moment") / sd / sd / sd
    s.require(skew > 1 - 1e-12, "some law has so small a third moment")
    return sd, skew


def _biases(skew: float) -> list[float]:
    """The coins whose third moment, (1 - 2 v) / sqrt(v) for v = p (1 - p), is small enough."""
    if skew > 1e6:
        return [0.5, _WORST_BIAS, 1e-12]
    root = 2 / (skew + math.sqrt(skew**2 + 8))
    rarest = 2 * root**2 / (1 + math.sqrt(max(1 - 4 * root**2, 0)))
    return [0.5, *(p for p in (_WORST_BIAS, rarest) if rarest <= p < 0.499)]


def _coins(s: Setting, sd: float, p: float) -> tuple[str, Law]:
    return f"coins of bias {p:.4g}", binomial_mean(s.n, rational(p), rational(sd / math.sqrt(p * (1 - p))))


def _exponentials(s: Setting, sd: float) -> tuple[str, Law]:
    return "exponential variables", Gamma(s.n, rational(sd) / s.n, -rational(sd))


@scenario("mean_deviation", meets=_MOMENTS, directions=BOTH_WAYS)
def means_of_known_moments(s: Setting) -> Cases:
    sd, skew = _spread_and_skew(s)
    yield from (_coins(s, sd, p) for p in _biases(skew))
    if skew >= _EXPONENTIAL_THIRD_MOMENT:
        yield _exponentials(s, sd)


@scenario("mean_deviation", meets=(*IID, "variance_equals"), tolerance=0.1)
def means_near_their_limit(s: Setting) -> Cases:
    """Each law counts only where its leading error is small: half a lattice step, or Cramer's first term."""
    s.require(s.n < 1e12, "n is under 1e12")
    sd, n = _spread_and_skew(s)[0], s.n
    z = float(s.level) * math.sqrt(n) / sd
    s.require(z < 1e3 and n >= 400 * (z + 1) ** 2 and n >= 4 * z**4, "n is large beside the normal score")
    yield _coins(s, sd, 0.5)
    if n >= 50 * (z + 1) ** 6:
        yield _exponentials(s, sd)


@scenario("normal_approximation_error", meets=_MOMENTS, milliseconds=3)
def coins_beside_the_normal_law(s: Setting) -> Cases:
    from scipy.special import ndtr

    n, skew = s.n, _spread_and_skew(s)[1]
    s.require(n <= 100_000, "n is at most 100,000")
    for p in _biases(skew):
        mass = np.exp(binomial_log_pmf(n, p))
        after = np.cumsum(mass) - ndtr((np.arange(n + 1) - n * p) / math.sqrt(n * p * (1 - p)))
        yield f"coins of bias {p:.4g}", Value(max(after.max(), (mass - after).max()), error=1e-9)


def _of_skewed_vectors(s: Setting, spectrum: str, of_square: Callable[[Floats], Floats]) -> Simulated:
    """A function of ||mean - mu||^2, for independent exponential coordinates with these variances."""
    s.require(1000 <= s.n <= 1e12 and s.log_delta > -7, "n is at least 1,000 and delta at least 0.001")
    names = itertools.takewhile(s[spectrum].__contains__, (f"weight_{j}" for j in itertools.count(1)))
    n, weights = s.n, np.array([s[spectrum].number(name) for name in names])

    def draw(rng: np.random.Generator, count: int) -> Floats:
        return of_square(np.square(rng.standard_gamma(n, (count, len(weights))) / n - 1) @ weights)

    return Simulated(draw, 3 * len(weights))


@scenario("mean_vector_error", meets=(*IID, "covariance_spectrum"), tolerance=0.1)
def mean_of_skewed_vectors(s: Setting) -> Cases:
    yield "vectors of exponential variables", _of_skewed_vectors(s, "covariance_spectrum", np.sqrt)


@scenario("excess_risk", meets=(*_REGULAR, "sandwich_spectrum"), tolerance=0.1)
def location_of_skewed_vectors(s: Setting) -> Cases:
    """Under the loss ||theta - z||^2 / 2 the minimiser is the mean, H is I, and V is the covariance of z."""
    law = _of_skewed_vectors(s, "sandwich_spectrum", lambda square: square / 2)
    yield "the fitted centre of exponential vectors", law


@scenario("excess_risk", meets=(*_REGULAR, "equal_sandwich"), tolerance=0.1)
def least_squares_excess(s: Setting) -> Cases:
    """Half the squared error, with standard normal inputs and noise whose variance is the dispersion."""
    from scipy.special import betainc

    n, dim = s.n, s["equal_sandwich"].integer("dim")
    dispersion = s["equal_sandwich"].exact("dispersion")
    yield "the fitted centre of normal vectors", chi_square(dim, dispersion / (2 * n))
    x = n * s.level / dispersion
    s.require(10 * (x + dim) ** 2 <= n < 1e12 and x < 500, "n is large beside the dimension and the level")

    def log_tail(level: Fraction) -> float:
        # Twice the excess over the dispersion is a ratio of independent chi-squares (Hotelling).
        return log_of(betainc((n - dim + 1) / 2, dim / 2, float(1 / (1 + 2 * level / dispersion))))

    yield "linear regression on normal inputs", Tail(log_tail)


@scenario(
    "mean_excess_risk", meets=(*_REGULAR, "sandwich_trace", "uniformly_integrable_excess"), tolerance=0.1
)
def least_squares_mean_excess(s: Setting) -> Cases:
    n, dim = s.n, 3
    s.require(100 <= n < 1e300, "n is at least 100")
    variance = s["sandwich_trace"].number("trace") / dim
    yield "linear regression on normal inputs, exactly", Value(variance * dim / (n - dim - 1) / 2)

    def draw(rng: np.random.Generator, count: int) -> Floats:
        inputs, noise = rng.normal(size=(count, n, dim)), rng.normal(size=(count, n, 1))
        errors = np.linalg.solve(inputs.mT @ inputs, inputs.mT @ noise)
        return variance * np.square(errors).sum(axis=(1, 2)) / 2

    if n <= 300:
        yield (
            "linear regression on normal inputs, fitted",
            Mean(draw, -math.inf, math.inf, cost=n * (dim + 1)),
        )


@scenario("mahalanobis_square", meets=("normal_vector", "invertible_covariance"), directions=BOTH_WAYS)
def squared_normal_length(s: Setting) -> Cases:
    yield "independent coordinates", chi_square(s.quantity.integer("dim"))


@scenario("gaussian_image", meets=("normal_vector",), milliseconds=3)
def transforms_by_quadrature(s: Setting) -> Cases:
    """A law is fixed by its transform. Those of both images are integrated against the density of Z."""
    shear = np.array([[1, 0], [s.rng.uniform(-0.7, 0.7), s.rng.uniform(0.7, 1.2)]])
    covariance, axis = shear @ shear.T, np.linspace(-12, 12, 97)
    points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    squares = (points @ np.linalg.inv(covariance) * points).sum(axis=1)
    density = np.exp(-squares / 2) / np.exp(-squares / 2).sum()
    matrix, frequencies = s.rng.uniform(-1, 1, (3, 2)), s.rng.uniform(-1, 1, (8, 3))
    variances = (frequencies @ (matrix @ covariance @ matrix.T) * frequencies).sum(axis=1)
    waves = np.cos(points @ matrix.T @ frequencies.T)
    yield "the characteristic function of A Z", Equal(density @ waves, np.exp(-variances / 2), scale=1)
    tilts = np.linspace(0.1, 1, 8)
    transform = density @ np.exp(-squares[:, None] * tilts)
    yield "the Laplace transform of the quadratic form", Equal(transform, 1 / (1 + 2 * tilts))


@scenario("taylor_error", meets=("next_derivative_at_most",), milliseconds=2)
def taylor_polynomials(s: Setting) -> Cases:
    order, distance = s.quantity.integer("order"), s.quantity.number("distance")
    s.require(order <= 100 and 1e-3 <= distance <= 100, "the order is at most 100, and the distance ordinary")
    limit = s["next_derivative_at_most"].number("derivative_bound")
    with working_precision(2048):
        x = arb(distance)
        terms = list(itertools.accumulate(range(1, order + 2), lambda term, k: term * x / k, initial=arb(1)))
        gaps = {
            "the next power": terms[-1],
            "a falling exponential": (-x).exp() - sum((-1) ** k * t for k, t in enumerate(terms[:-1])),
            "a sine": x.sin() - sum((-1) ** k * t for k, t in enumerate(terms[1:-1:2])),
        }
        errors = {label: float(abs(gap) * limit) for label, gap in gaps.items()}
    for label, error in errors.items():
        yield label, Value(error, error=1e-300)
