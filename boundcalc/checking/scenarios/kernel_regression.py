"""Kernel regression on random kernels and on Gaussian features."""

from __future__ import annotations

import math

import numpy as np

from boundcalc.checking.laws.atoms import random_frame
from boundcalc.checking.scenarios import AtMost, Cases, Equal, Mean, Setting, scenario
from boundcalc.foundation.matrices import Floats
from boundcalc.kernels.finite import exact_learnabilities, rkhs_norm
from boundcalc.kernels.spectra import gram_spectrum

_POINTS = 10


@scenario("total_learnability", meets=("finite_interpolation",), milliseconds=10)
def random_kernel(s: Setting) -> Cases:
    features = s.rng.standard_normal((_POINTS, 2 * _POINTS))
    gram, order, sizes = features @ features.T, s.rng.permutation(_POINTS), np.arange(1, _POINTS + 1)
    basis = random_frame(s.rng, _POINTS)
    modes = np.array([exact_learnabilities(gram, order[:n]) for n in sizes])
    mixed = np.array([exact_learnabilities(gram, order[:n], functions=basis) for n in sizes])
    yield "the sum over the eigenfunctions", Equal(modes.sum(axis=1), sizes)
    yield "the sum over a random basis", Equal(mixed.sum(axis=1), sizes)
    ladder = np.vstack([np.zeros(_POINTS), modes, np.ones(_POINTS)])
    yield "an eigenfunction's rise from 0 to 1", AtMost(ladder[:-1], ladder[1:], scale=1)
    seen = order[:4]
    fitted = gram[:, seen] @ np.linalg.solve(gram[np.ix_(seen, seen)], basis[seen])
    yield "the floor under the error", AtMost((1 - mixed[3]) ** 2, ((fitted - basis) ** 2).sum(axis=0))


@scenario(
    "kernel_test_error", meets=("gaussian_eigenfunctions", "eigenlearning_sums", "label_noise"), tolerance=0.1
)
def flat_spectrum(s: Setting) -> Cases:
    """With equal eigenvalues and no ridge, every L is n / modes, so the factor is modes / (modes - n)."""
    factor, bias = (s["eigenlearning_sums"].number(name) for name in ("overfitting", "bias"))
    noise, spare = s["label_noise"].number("noise_variance"), 30
    s.require(1.1 <= factor <= 4, "the overfitting factor is between 1.1 and 4")
    s.require(0 < bias + noise < 1e100, "the error is positive and under 1e100")
    modes = round(spare * factor)
    n, target = modes - spare, np.eye(modes)[0] * math.sqrt(bias) * modes / spare

    def draw(rng: np.random.Generator, count: int) -> Floats:
        x = rng.standard_normal((count, n, modes))
        y = x @ target + math.sqrt(noise) * rng.standard_normal((count, n))
        weights = x.swapaxes(1, 2) @ np.linalg.solve(x @ x.swapaxes(1, 2), y[:, :, None])
        return ((weights[:, :, 0] - target) ** 2).sum(axis=1) + noise

    yield f"{n} samples of {modes} Gaussian features", Mean(draw, -math.inf, math.inf, cost=3 * n * modes)


@scenario("kernel_expansion", meets=("mercer_kernel",))
def finite_domain(s: Setting) -> Cases:
    features = s.rng.standard_normal((_POINTS, 4))
    gram, weights = features @ features.T, s.rng.standard_normal(4)
    spectrum, f = gram_spectrum(gram), features @ weights
    functions = math.sqrt(_POINTS) * spectrum.eigenvectors
    yield "the expansion", Equal(functions * spectrum.eigenvalues @ functions.T, gram, scale=1)
    series = (spectrum.target_power(f)[:4] / spectrum.eigenvalues[:4]).sum()
    yield "the norm, against that of the weights on the features", Equal(series, weights @ weights)
    outside = rkhs_norm(gram, f + functions[:, -1])
    yield (
        "a function with a part on a zero eigenvalue",
        Equal([1 / rkhs_norm(gram, f), 1 / outside], [series**-0.5, 0]),
    )
