"""Spectral measures, and the kernels and functions that random features approximate."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from boundcalc.checking.scenarios import (
    AtMost,
    Atoms,
    Cases,
    Equal,
    Setting,
    Simulated,
    binomial_log_pmf,
    binomial_mean,
    random_signs,
    scenario,
)
from boundcalc.checking.scenarios.sums import HALF
from boundcalc.foundation.matrices import Floats
from boundcalc.kernels.stationary import Cauchy, Gaussian, Laplace


@scenario("spectral_measure", meets=("stationary_kernel",), milliseconds=10)
def fourier_transforms(s: Setting) -> Cases:
    """Each kernel and its density on the line, by quadrature."""
    bandwidth = s.rng.uniform(0.5, 2)
    nodes, weights = np.polynomial.legendre.leggauss(12)
    grid = (np.arange(80)[:, None] + (nodes + 1) / 2).reshape(-1, 1) / 2
    weights, probes = np.tile(weights, 80) / 4, np.append(0, s.rng.uniform(0, 3, 5))[:, None]
    for kernel in (Gaussian(bandwidth), Laplace(bandwidth), Cauchy(bandwidth)):
        name = type(kernel).__name__
        # One of each pair decays exponentially, and is the one to integrate.
        if isinstance(kernel, Laplace):
            t = grid * bandwidth
            transform = np.cos(probes * t.T) @ (kernel(t, [[0]])[:, 0] * weights) * bandwidth / math.pi
            yield f"the {name} kernel", Equal(transform, kernel.spectral_density(probes))
        else:
            w = grid / bandwidth
            transform = np.cos(probes * w.T) @ (kernel.spectral_density(w) * weights) * 2 / bandwidth
            yield f"the {name} kernel", Equal(transform, kernel(probes, [[0]])[:, 0], scale=1)
        least = np.linalg.eigvalsh(kernel(s.rng.standard_normal((12, 2))))[0]
        yield f"a Gram matrix of the {name} kernel", AtMost(0, least, scale=1)


@scenario("fourier_kernel_deviation", meets=("spectral_frequencies", "paired_features"))
def two_frequencies(s: Setting) -> Cases:
    """Frequencies 0 and +-1, for points pi apart: each cosine is 1 or -1."""
    for chance in (HALF, *([Fraction(2, 5), Fraction(3, 5)] if s.searching else [])):
        yield f"cosines that are 1 with chance {chance}, else -1", binomial_mean(s.n, chance, 2)


@scenario("fourier_kernel_deviation", meets=("spectral_frequencies", "phase_features"))
def random_phases(s: Setting) -> Cases:
    """The same frequencies, which give the largest variance that a term can have."""
    n = s.n
    s.require(n <= 20_000, "n is at most 20,000")

    def draw(rng: np.random.Generator, count: int) -> Floats:
        phases = rng.uniform(0, 2 * math.pi, (count, n))
        # The feature at pi is that at 0, or its negative.
        return (2 * np.cos(phases) ** 2 * random_signs(rng, count, n)).mean(axis=1)

    yield "frequencies 0 and +-1, for points pi apart", Simulated(draw, cost=3 * n)


@scenario("feature_approximation_error", meets=("feature_mixture",))
def signed_coefficients(s: Setting) -> Cases:
    """The coefficients are fair signs times the largest allowed, so that f = 0."""
    n, size = s.n, s["feature_mixture"].number("max_coefficient")
    s.require(n <= 100_000, "n is at most 100,000")
    errors = size * np.abs(2 * np.arange(n + 1) / n - 1)
    yield "all inputs at one point", Atoms(errors, log_probabilities=binomial_log_pmf(n, HALF))
    if s.searching:

        def draw(rng: np.random.Generator, count: int) -> Floats:
            tallies = rng.multinomial(n, np.full(16, 1 / 16), count)
            return size * np.linalg.norm(tallies[:, :8] - tallies[:, 8:], axis=1) / n

        yield "8 orthonormal features", Simulated(draw, cost=200)
