"""Kernels of the difference of two points, with the spectral measures that Bochner's theorem gives them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from boundcalc.errors import BoundError
from boundcalc.foundation.arguments import Seed, read_count, read_generator
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import with_default_settings
from boundcalc.kernels import arguments
from boundcalc.kernels.geometry import polar, squared_distances, tiled


@dataclass(frozen=True)
class StationaryKernel:
    """k(x, y) = E cos <w, x - y>, for a frequency w drawn from the spectral measure. So k(x, x) = 1."""

    bandwidth: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "bandwidth", arguments.number(self.bandwidth, "bandwidth"))
        if self.bandwidth < 1e-50:
            raise BoundError(f"bandwidth must be at least 1e-50; got {self.bandwidth:g}. Rescale the inputs.")

    @with_default_settings
    def __call__(self, x: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """The kernel between the rows of x and those of y, or the Gram matrix of x."""
        x, y = arguments.point_pair(x, y)
        with np.errstate(over="ignore"):  # an infinite distance gives the right value, 0
            return tiled(lambda rows, columns: self._between(x[rows], y[columns]), x, y)

    @with_default_settings
    def frequencies(self, count: int, dim: int, seed: Seed = 0) -> Floats:
        """Independent draws from the spectral measure, one a row."""
        count = read_count(count, "count", most=arguments.MAX_ENTRIES)
        dim = read_count(dim, "dim", most=arguments.MAX_ENTRIES)
        arguments.check_size(count, dim, "The matrix of frequencies")
        return self._draw(read_generator(seed), (count, dim)) / self.bandwidth

    @with_default_settings
    def log_spectral_density(self, frequencies: ArrayLike) -> Floats:
        """The logarithm of `spectral_density`, which stays finite in many dimensions."""
        scaled = arguments.moderate(
            arguments.points(frequencies, "frequencies") * self.bandwidth, "frequencies"
        )
        return self._log_density(scaled) + scaled.shape[1] * math.log(self.bandwidth)

    @with_default_settings
    def spectral_density(self, frequencies: ArrayLike) -> Floats:
        """The probability density of the spectral measure at each row."""
        logs = self.log_spectral_density(frequencies)
        if logs.max() > 700:
            raise BoundError("The spectral density overflows here. Use log_spectral_density.")
        return np.exp(logs)

    def _between(self, x: Floats, y: Floats) -> Floats:
        raise NotImplementedError

    def _draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        """Frequencies for bandwidth 1."""
        raise NotImplementedError

    def _log_density(self, w: Floats) -> Floats:
        """The log density for bandwidth 1."""
        raise NotImplementedError


class Gaussian(StationaryKernel):
    """exp(-|x - y|^2 / (2 bandwidth^2)), whose frequencies are normal with deviation 1 / bandwidth.

    scikit-learn's gamma is 1 / (2 bandwidth^2).

    >>> Gaussian(bandwidth=1)([[0]], [[1]]).round(4), Gaussian(1).spectral_density([[0]]).round(4)
    (array([[0.6065]]), array([0.3989]))
    """

    def _between(self, x: Floats, y: Floats) -> Floats:
        return np.exp(squared_distances(x, y) / (-2 * self.bandwidth**2))

    def _draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_normal(shape)

    def _log_density(self, w: Floats) -> Floats:
        return -(w**2 + math.log(2 * math.pi)).sum(axis=1) / 2


class Laplace(StationaryKernel):
    """exp(-|x - y|_1 / bandwidth), whose frequencies have independent Cauchy coordinates.

    >>> Laplace(bandwidth=7)([[0, 0]], [[3, 4]]).round(4)
    array([[0.3679]])
    """

    def _between(self, x: Floats, y: Floats) -> Floats:
        from scipy.spatial.distance import cdist

        return np.exp(-cdist(x, y, "cityblock") / self.bandwidth)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_cauchy(shape)

    def _log_density(self, w: Floats) -> Floats:
        return -(np.log1p(w**2) + math.log(math.pi)).sum(axis=1)


class EuclideanLaplace(StationaryKernel):
    """exp(-|x - y|_2 / bandwidth), whose frequencies are multivariate Cauchy.

    >>> EuclideanLaplace(bandwidth=5)([[0, 0]], [[3, 4]]).round(4)
    array([[0.3679]])
    """

    def _between(self, x: Floats, y: Floats) -> Floats:
        return np.exp(-np.sqrt(squared_distances(x, y)) / self.bandwidth)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.standard_normal(shape) / np.abs(rng.standard_normal((shape[0], 1)))

    def _log_density(self, w: Floats) -> Floats:
        half = (w.shape[1] + 1) / 2
        return math.lgamma(half) - half * (math.log(math.pi) + np.log1p(polar(w)[0] ** 2))


class Cauchy(StationaryKernel):
    """The product over coordinates of 1 / (1 + ((x - y) / bandwidth)^2), with Laplace frequencies.

    >>> Cauchy(bandwidth=1)([[0, 0]], [[1, 2]])
    array([[0.1]])
    """

    def _between(self, x: Floats, y: Floats) -> Floats:
        product, factor = np.ones((2, len(x), len(y)))
        for left, right in zip(x.T.copy(), y.T.copy(), strict=True):
            np.subtract(left[:, None], right, out=factor)
            factor *= factor
            factor *= self.bandwidth**-2
            factor += 1
            product *= factor
        return 1 / product

    def _draw(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        return rng.laplace(size=shape)

    def _log_density(self, w: Floats) -> Floats:
        return -(np.abs(w) + math.log(2)).sum(axis=1)
