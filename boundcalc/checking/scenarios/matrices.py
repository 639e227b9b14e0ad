"""Quadratic forms, normal matrices, sums of diagonal matrices, and nets of the sphere."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from boundcalc.checking.outcomes import Outcome
from boundcalc.checking.scenarios import (
    Binomial,
    Case,
    Cases,
    Maximum,
    Normal,
    Setting,
    Simulated,
    Tail,
    Value,
    chi_square,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.classes import expected_largest_normal
from boundcalc.checking.scenarios.nesting import is_common, on_side
from boundcalc.checking.scenarios.sums import INDEPENDENCE, normal_length
from boundcalc.foundation.matrices import Floats

_VECTORS = (*INDEPENDENCE, "centred", "sub_gaussian", "sub_gaussian_vector", "jointly_normal")
_SERIES = ("series_terms", "matrix_variance_at_most")
_MANY = 10**10


def _coordinate_variance(s: Setting) -> float:
    proxies = (s.least(name, "variance_proxy") for name in ("sub_gaussian", "sub_gaussian_vector"))
    return min(s.least("jointly_normal", "variance"), *proxies)


@scenario(
    {"quadratic_form": False, "quadratic_form_deviation": True},
    meets=(*_VECTORS, "form_norms", "semidefinite_form", "zero_diagonal"),
)
def equal_eigenvalues(s: Setting, is_centred: bool) -> Cases:
    """A large constant block with its diagonal taken out tends to one eigenvalue, less its expectation."""
    norm, largest = (s["form_norms"].number(name) for name in ("frobenius_norm", "operator_norm"))
    trace = s.least("semidefinite_form", "trace")
    s.require(norm < 1e5 * largest, "at most 1e10 eigenvalues")
    s.require("zero_diagonal" not in s or (is_centred and trace == math.inf), "A may have both signs")
    sign = -1 if s.side == "lower" and trace == math.inf else 1
    for count in sorted({1, math.ceil(min((norm / largest) ** 2, trace / largest))}):
        weight = sign * rational(
            _coordinate_variance(s) * min(largest, norm / math.sqrt(count), trace / count)
        )
        law = chi_square(count, weight, -count * weight if is_centred else 0)
        yield f"normal variables, and equal eigenvalues of multiplicity {count}", law


@scenario("vector_length", meets=_VECTORS)
def normal_vector(s: Setting) -> Cases:
    yield "a normal vector", normal_length(s.quantity.integer("dim"), _coordinate_variance(s))


def _extreme_squares(rows: int, columns: int, rng: np.random.Generator, count: int) -> Floats:
    """The least and greatest eigenvalues of A' A, from the bidiagonal form of A (Silverstein 1985)."""
    from scipy.linalg.lapack import dsterf

    steps = np.arange(columns)
    main = rng.chisquare(rows - steps, (count, columns))
    beside = rng.chisquare(columns - steps[1:], (count, columns - 1))
    diagonals, products = main + np.pad(beside, ((0, 0), (1, 0))), np.sqrt(main[:, :-1] * beside)
    return np.array([dsterf(*each)[0][[0, -1]] for each in zip(diagonals, products, strict=True)]).clip(0).T


def _normal_matrix(
    s: Setting,
    shape: tuple[int, int],
    side: str,
    deviation: Callable[[Floats], Floats],
    square_at: Callable[[float], float],
) -> Cases:
    """The worst deviation among the squared singular values. `square_at` is its inverse, and both rise."""
    (rows, columns), signs = shape, {"upper": (1,), "lower": (-1,), "two": (1, -1)}[side]

    def log_column_fails(level: Fraction) -> float:
        cuts = ((sign, rational(square_at(sign * float(level)))) for sign in signs)
        return np.logaddexp.reduce([chi_square(rows).log_tail(sign * cut, False, sign) for sign, cut in cuts])

    def draw(rng: np.random.Generator, count: int) -> Floats:
        least, greatest = deviation(_extreme_squares(rows, columns, rng, count))
        return np.max([greatest if sign > 0 else -least for sign in signs], axis=0)

    # The length of each column lies between the least singular value and the greatest.
    yield Case(
        "the lengths of the columns", Maximum(Tail(log_column_fails), math.log(columns)), from_below=True
    )
    s.require(is_common(s) and 1 < columns <= min(rows, 100), "")
    yield "a normal matrix", Simulated(draw, cost=7000, signed=False)


@scenario("singular_value_deviation", meets=("gaussian_entries",))
def singular_values(s: Setting) -> Cases:
    shape, root = (s.n, s.quantity.integer("dim")), math.sqrt(s.n)
    s.require(s.side == "upper" or shape[1] <= s.n, "there are no more columns than rows")
    return _normal_matrix(s, shape, s.side, lambda x: np.sqrt(x) - root, lambda t: max(root + t, 0) ** 2)


@scenario("spectral_norm", meets=("gaussian_entries", "matrix_shape"))
def greatest_singular_value(s: Setting) -> Cases:
    columns, rows = sorted(s["matrix_shape"].integer(name) for name in ("rows", "columns"))
    s.require("gaussian_entries" in s, "")
    return _normal_matrix(s, (rows, columns), "upper", np.sqrt, lambda t: t * t)


@scenario(
    {"relative_covariance_error": True, "covariance_error": False},
    meets=("gaussian_sample", "covariance_at_most"),
)
def isotropic_sample(s: Setting, is_relative: bool) -> Cases:
    n, dim = s.n, s["gaussian_sample"].integer("dim")
    unit = 1 if is_relative else s["covariance_at_most"].number("variance")
    return _normal_matrix(s, (n, dim), "two", lambda x: unit * (x / n - 1), lambda t: n * (1 + t / unit))


@scenario(
    "relative_eigenvalue_deviation", meets=("semidefinite_terms", "mean_spectrum", "eigenvalues_at_most")
)
def rare_diagonal_entries(s: Setting) -> Cases:
    jump = s["eigenvalues_at_most"].exact("max_eigenvalue")
    for sign in s.event.signs:
        side, mean = ("upper", "greatest_mean") if sign > 0 else ("lower", "least_mean")
        expected = s.quantity.exact(mean) / jump
        s.require(expected < _MANY / 100, "under 1e8 jumps are expected")
        worst = Maximum(Binomial(_MANY, expected / _MANY, 1 / expected, -1), s.quantity.log("dim"))
        label = f"diagonal matrices of rare jumps, on the {side} side"
        yield Case(label, on_side(s, worst, side), from_below=s.side == "two")


#: Each quantity of a diagonal matrix, from the law of one entry and the logarithm of their number.
_OF_DIAGONAL: dict[str, Callable[[Setting, Normal, float], Outcome]] = {
    "top_eigenvalue": lambda s, entry, log_count: Maximum(entry, log_count),
    "matrix_sum_norm": lambda s, entry, log_count: on_side(s, Maximum(entry, log_count)),
    "expected_top_eigenvalue": lambda s, entry, log_count: Value(
        entry.sd * expected_largest_normal(log_count)
    ),
}


@scenario(_OF_DIAGONAL, meets=_SERIES)
def normal_diagonal(s: Setting, outcome: Callable[[Setting, Normal, float], Outcome]) -> Cases:
    entry = Normal(math.sqrt(s["matrix_variance_at_most"].number("variance")))
    log_count = min(s.quantity.log(name) for name in ("dim", "rows", "columns") if name in s.quantity)
    yield "a diagonal of normal variables", outcome(s, entry, log_count)


def _angle(chord: float) -> float:
    return 2 * math.asin(chord / 2)


#: By hypothesis: what a matrix of norm 1 shows at an angle from its top singular vector, and the next such.
_PLANE_MATRICES: dict[str, tuple[str, Callable[[Floats], Floats], float]] = {
    "net_lengths": ("a projection", np.cos, math.pi),
    "net_products": ("a projection", lambda angles: np.cos(angles) ** 2, math.pi),
    "net_squares": ("a reflection", lambda angles: np.cos(2 * angles), math.pi / 2),
}


@scenario("spectral_norm", meets=tuple(_PLANE_MATRICES))
def nets_of_the_circle(s: Setting) -> Cases:
    """Each top singular vector lies midway between two centres that are as far apart as they may be."""
    s.require(len(s.hypotheses) == 1, "there is one net")
    (net,) = s.hypotheses
    (name, shown, period), scale = _PLANE_MATRICES[net.name], net.number("scale")
    s.require(1e-5 < scale < 2 and 2 * _angle(scale) < period, "the net has from 4 to 300,000 centres")
    angles = np.linspace(_angle(scale), period - _angle(scale), math.ceil(period / (2 * _angle(scale))))
    yield f"{name} of the plane", Value(net.number("net_maximum") / np.abs(shown(angles)).max())


@scenario("log_covering", meets=("unit_sphere",))
def caps_of_the_sphere(s: Setting) -> Cases:
    """A cap of angle a under a right angle holds at most sin(a)^(dim - 1) / 2 of the area."""
    dim, scale = s["unit_sphere"].integer("dim"), s.quantity.number("scale")
    s.require(scale < math.sqrt(2), "a cap is less than a hemisphere")
    log_count = math.log(2) - (dim - 1) * math.log(math.sin(_angle(scale)))
    yield "the ratio of areas", Value(log_count, from_below=dim > 1)
