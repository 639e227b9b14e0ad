"""Both sides of the classical inequalities, on random instances and in their cases of equality."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from boundcalc.checking.laws.atoms import random_frame
from boundcalc.checking.scenarios import AtMost, Cases, Equal, Setting, scenario
from boundcalc.foundation.matrices import Floats

_EXPONENTS = (1.0, 1.3, 2.0, 3.5, 20.0, math.inf)
_INSTANCES, _DIM = 64, 7

Sides = tuple[Floats, Floats]


def norm(x: Floats, p: float, probabilities: Any = 1.0) -> Floats:
    """The p-norm along the last axis; with positive probabilities, that of a random variable."""
    top = np.abs(x).max(axis=-1)
    if p == math.inf:
        return top
    shares = np.abs(x) / np.where(top > 0, top, 1)[..., None]  # so that no power overflows
    return top * (probabilities * shares**p).sum(axis=-1) ** (1 / p)


def norm_chain(x: Floats, p: float, q: float) -> tuple[Floats, Floats, Floats]:
    """The three members of the comparison, least first."""
    return norm(x, q), norm(x, p), x.shape[-1] ** (1 / p - 1 / q) * norm(x, q)


def hoelder_sides(x: Floats, y: Floats, p: float, probabilities: Any = 1.0) -> Sides:
    q = math.inf if p == 1 else 1 / (1 - 1 / p)
    return np.abs((probabilities * x * y).sum(axis=-1)), norm(x, p, probabilities) * norm(y, q, probabilities)


class Smooth(NamedTuple):
    """A function of the last axis, and its gradient."""

    value: Callable[[Floats], Floats]
    gradient: Callable[[Floats], Floats]


def _log_sum_exp(x: Floats) -> Floats:
    return np.logaddexp.reduce(x, axis=-1)


AFFINE = Smooth(lambda x: 3 * x.sum(axis=-1) - 1, lambda x: np.full_like(x, 3))
CONVEX = {
    "the squared norm": Smooth(lambda x: np.square(x).sum(axis=-1), lambda x: 2 * x),
    "a sum of exponentials": Smooth(lambda x: np.exp(x).sum(axis=-1), np.exp),
    "log-sum-exp": Smooth(_log_sum_exp, lambda x: np.exp(x - _log_sum_exp(x)[..., None])),
}


def jensen_sides(f: Smooth, points: Floats, probabilities: Floats) -> Sides:
    """For a random vector that takes each row of `points` with its probability."""
    mean = (probabilities[..., None] * points).sum(axis=-2)
    return f.value(mean), (probabilities * f.value(points)).sum(axis=-1)


def convexity_sides(f: Smooth, x: Floats, y: Floats, share: float) -> dict[str, Sides]:
    slope_at_x, slope_at_y = ((f.gradient(point) * (y - x)).sum(axis=-1) for point in (x, y))
    return {
        "chord": jensen_sides(f, np.stack([x, y], axis=-2), np.array([share, 1 - share])),
        "tangent": (f.value(x) + slope_at_x, f.value(y)),
        "monotone gradient": (slope_at_x, slope_at_y),
    }


def stretch_chain(matrix: Floats, vectors: Floats) -> tuple[Floats, Floats, Floats]:
    """s_min ||v||, ||T v|| and s_max ||v||, for each row v."""
    singular, lengths = np.linalg.svd(matrix, compute_uv=False), norm(vectors, 2)
    return singular[-1] * lengths, norm(vectors @ matrix.T, 2), singular[0] * lengths


def rayleigh_range(matrix: Floats, columns: Floats) -> Sides:
    """The least and greatest Rayleigh quotient over the span of the columns."""
    basis = np.linalg.qr(columns).Q
    levels = np.linalg.eigvalsh(basis.mT @ matrix @ basis)
    return levels[..., 0], levels[..., -1]


def _vectors(s: Setting) -> Floats:
    return s.rng.standard_t(2, (_INSTANCES, _DIM))


@scenario("norm_ratio", meets=("ordered_exponents",), milliseconds=4)
def pairs_of_norms(s: Setting) -> Cases:
    pairs = [(p, q) for p in _EXPONENTS for q in _EXPONENTS if p <= q]

    def chains(x: Floats) -> Floats:
        return np.array([norm_chain(x, p, q) for p, q in pairs])

    random, sparse, flat = chains(_vectors(s)), chains(3 * np.eye(_DIM)), chains(np.full(_DIM, 3.0))
    yield "heavy-tailed vectors", AtMost(random[:, :2], random[:, 1:])
    yield "basis vectors, on the left", Equal(sparse[:, 0], sparse[:, 1])
    yield "a constant vector, on the right", Equal(flat[:, 1], flat[:, 2])


@scenario(
    {"conjugate_product": _EXPONENTS, "euclidean_product": (2.0,)},
    meets=("conjugate_exponents",),
    milliseconds=3,
)
def products_and_norms(s: Setting, exponents: tuple[float, ...]) -> Cases:
    x, y, probabilities = _vectors(s), _vectors(s), s.rng.dirichlet(np.ones(_DIM))
    for p in exponents:
        yield f"vectors, p = {p:g}", AtMost(*hoelder_sides(x, y, p))
        yield f"random variables, p = {p:g}", AtMost(*hoelder_sides(np.abs(x), np.abs(y), p, probabilities))
        aligned = np.sign(x) * (np.abs(x) / norm(x, math.inf)[:, None]) ** (p - 1)
        yield f"y = x^(p - 1), p = {p:g}", Equal(*hoelder_sides(x, aligned, p))


@scenario("jensen_gap", meets=("convex_function", "integrable_variable"), milliseconds=2)
def functions_of_finite_laws(s: Setting) -> Cases:
    points, probabilities = s.rng.normal(size=(_INSTANCES, 5, _DIM)), s.rng.dirichlet(np.ones(5), _INSTANCES)
    for name, f in CONVEX.items():
        yield name, AtMost(*jensen_sides(f, points, probabilities))
    yield "an affine function", Equal(*jensen_sides(AFFINE, points, probabilities), scale=1)


@scenario("convexity_gap", meets=("convex_function",), milliseconds=2)
def chords_and_tangents(s: Setting) -> Cases:
    (x, y), share = s.rng.normal(size=(2, _INSTANCES, _DIM)), s.rng.random()
    for name, f in CONVEX.items():
        for form, sides in convexity_sides(f, x, y, share).items():
            yield f"{name}: {form}", AtMost(*sides, scale=1)
    for form, sides in convexity_sides(AFFINE, x, y, share).items():
        yield f"an affine function: {form}", Equal(*sides, scale=1)


@scenario("matrix_stretch", meets=("square_matrix",))
def stretched_vectors(s: Setting) -> Cases:
    matrix = s.rng.normal(size=(_DIM, _DIM))
    chain = np.array(stretch_chain(matrix, _vectors(s)))
    yield "heavy-tailed vectors", AtMost(chain[:2], chain[1:], scale=chain[2])
    least, middle, greatest = stretch_chain(matrix, np.linalg.eigh(matrix.T @ matrix).eigenvectors.T)
    yield "the extreme singular vectors", Equal(middle[[0, -1]], [least[0], greatest[-1]], scale=greatest[0])


@scenario("rayleigh_extreme", meets=("symmetric_matrix",), milliseconds=8)
def subspaces(s: Setting) -> Cases:
    levels, basis = np.sort(s.rng.normal(size=_DIM))[::-1], random_frame(s.rng, _DIM)
    matrix, columns = basis * levels @ basis.T, s.rng.normal(size=(_INSTANCES, _DIM, _DIM))
    for k, level in enumerate(levels):
        least = rayleigh_range(matrix, columns[..., : k + 1])[0]
        greatest = rayleigh_range(matrix, columns[..., k:])[1]
        yield f"random subspaces, k = {k + 1}", AtMost([least.max(), level], [level, greatest.min()], scale=1)
        attained = rayleigh_range(matrix, basis[:, : k + 1])[0], rayleigh_range(matrix, basis[:, k:])[1]
        yield f"spans of eigenvectors, k = {k + 1}", Equal(attained, level, scale=1)
