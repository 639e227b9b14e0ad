import json
import math

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import binom, cauchy, laplace, multivariate_t, norm
from sklearn.kernel_approximation import RBFSampler
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from boundcalc import catalog, kernels

FAMILIES = [kernels.Gaussian, kernels.Laplace, kernels.EuclideanLaplace, kernels.Cauchy]
X = np.random.default_rng(0).normal(size=(20, 3))


def test_kernels_match_scikit_learn():
    np.testing.assert_allclose(kernels.Gaussian(2)(X), rbf_kernel(X, gamma=1 / 8))
    np.testing.assert_allclose(kernels.Laplace(2)(X, X[:4]), laplacian_kernel(X, X[:4], gamma=1 / 2))


def test_densities_match_scipy():
    products = [law(scale=0.5).pdf(X).prod(axis=1) for law in (norm, cauchy, laplace)]
    expected = [*products[:2], multivariate_t(shape=np.eye(3) / 4, df=1).pdf(X), products[2]]
    for family, density in zip(FAMILIES, expected, strict=True):
        np.testing.assert_allclose(family(2).spectral_density(X), density)


@pytest.mark.parametrize("family", FAMILIES)
def test_each_density_transforms_to_its_kernel(family):
    half, _ = quad(lambda w: family(0.7).spectral_density([[w]])[0], 0, np.inf, weight="cos", wvar=1.3)
    assert 2 * half == pytest.approx(family(0.7)([[0]], [[1.3]]).item(), abs=1e-7)


@pytest.mark.parametrize("form", ["paired", "phase"])
@pytest.mark.parametrize("family", FAMILIES)
def test_features_are_unbiased_with_the_stated_variance(family, form):
    kernel, size = family(2), 40_000
    z = kernels.fourier_features(kernel, features=size, dim=3, form=form)(X[:5])
    estimates = (z[:1] * z[1:]).reshape(4, -1, 2).sum(axis=2) * size / 2  # each from two features
    variance = kernels.fourier_variance(kernel, X[:1], X[1:5], form=form)[0]
    assert np.all(np.abs(estimates.mean(axis=1) - kernel(X[:1], X[1:5])[0]) < 4 * np.sqrt(variance / size))
    assert 2 * estimates.var(axis=1) == pytest.approx(variance, rel=0.08)


def test_rbf_sampler_has_the_variance_of_the_phase_form():
    pair = [[0.0], [1.0]]
    z = RBFSampler(gamma=0.5, n_components=200_000, random_state=0).fit_transform(pair)
    assert kernels.fourier_variance(kernels.Gaussian(1), pair, form="phase")[0, 1] == pytest.approx(
        0.699788, 1e-6
    )
    assert np.var(200_000 * z[0] * z[1]) == pytest.approx(0.699788, rel=0.02)


def test_the_count_for_a_data_set_is_enough_for_rbf_sampler_and_not_far_above():
    kernel = kernels.Gaussian(1)
    count = kernels.features_for_dataset(X, eps=0.2, delta=0.1, kernel=kernel, form="phase")

    def misses(features):
        maps = (RBFSampler(gamma=0.5, n_components=features, random_state=seed) for seed in range(60))
        return sum(np.abs(z @ z.T - kernel(X)).max() >= 0.2 for z in (m.fit_transform(X) for m in maps))

    assert misses(count.features) <= binom.ppf(0.99, 60, 0.1) < misses(count.features // 3)
    assert count.rows["random_fourier_phase"] == math.ceil(8 * math.log(2 * 210 / 0.1) / 0.2**2)
    assert json.loads(json.dumps(count.to_dict()))["method"] == "bennett"


def test_the_count_for_paired_features_is_in_columns():
    count = kernels.features_for_dataset(X, eps=0.2, delta=0.1)
    assert count.features == 2 * math.ceil(2 * math.log(2 * 190 / 0.1) / 0.2**2)
    z = kernels.fourier_features(kernels.Cauchy(1), features=count.features, dim=3)(X)
    assert np.abs(z @ z.T - kernels.Cauchy(1)(X)).max() < 0.2
    np.testing.assert_allclose((z**2).sum(axis=1), 1)


def test_the_sharp_phase_bound_dominates_the_worst_moment_generating_function():
    phases, tilts = np.linspace(0, 2 * np.pi, 400, endpoint=False), np.geomspace(0.01, 30, 40)[:, None]
    tail = catalog.random_fourier_phase_sharp.solve("log_delta", n=1, eps=1, side="upper")
    for chance in np.linspace(0.05, 0.95, 19):
        terms = [sign * 2 * np.cos(phases) ** 2 - (2 * chance - 1) for sign in (1, -1)]
        up, down = (np.exp(tilts * term).mean(axis=1) for term in terms)
        assert np.all(np.log(chance * up + (1 - chance) * down) <= -(tilts[:, 0] ** 2) / (4 * tail))


def test_the_function_bound_is_on_the_norm_and_false_for_its_square():
    eps = catalog.random_features_approximation.solve("eps", n=25, delta=0.05, max_coefficient=100)
    errors, chances = 4.0 * np.abs(2 * np.arange(26) - 25), binom.pmf(np.arange(26), 25, 0.5)
    assert chances[errors > eps].sum() == pytest.approx(0.00016, abs=1e-5)
    assert chances[errors**2 > eps].sum() == pytest.approx(2894229 / 4194304)
    assert kernels.features_for_function(eps=eps, delta=0.05, max_coefficient=100).features == 25


def test_a_count_is_read_in_any_form():
    # 45 pairs: 2 ceil(200 ln(1800))
    counts = [
        kernels.features_for_dataset(size, eps=0.1, delta=0.05) for size in (10, np.int64(10), np.array(10))
    ]
    assert [count.features for count in counts] == [3000] * 3
    assert kernels.fourier_features(kernels.Gaussian(1), features=counts[0], dim=1)([[0]]).shape == (1, 3000)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_distances_in_many_dimensions_keep_their_digits(offset):
    """A matrix product alone would lose close pairs, and all pairs far from the origin."""
    rng = np.random.default_rng(0)
    x = offset + rng.normal(size=(150, 60))
    x[-10:] = x[:10] + 1e-7 * rng.normal(size=(10, 60))
    distances = np.sqrt(np.square(x[:, None] - x).sum(axis=2))
    np.testing.assert_allclose(kernels.EuclideanLaplace(5)(x), np.exp(-distances / 5), rtol=1e-13)
    np.testing.assert_allclose(
        kernels.Gaussian(5)(x, x[::-1]), np.exp(-(distances[:, ::-1] ** 2) / 50), rtol=1e-13
    )
