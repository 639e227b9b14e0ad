"""Worlds for distribution functions, chi-square sums, robust means, random matrices and projections."""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction

from boundcalc.checking.laws.base import log_of
from boundcalc.checking.scenarios import (
    BOTH_WAYS,
    Binomial,
    Case,
    Cases,
    Event,
    Gamma,
    Kolmogorov,
    Maximum,
    Setting,
    Tail,
    binomial_mean,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.nesting import on_side
from boundcalc.checking.scenarios.sums import HALF, INDEPENDENCE, drift_beside_one_jump, two_point_sum

_MOST_TERMS = 10**9


@scenario("cdf_deviation", meets=INDEPENDENCE, directions=BOTH_WAYS)
def uniform_values(s: Setting) -> Cases:
    yield "uniform values", Kolmogorov(s.n)


@scenario("weighted_chi_square", meets=("chi_square_weights",), directions=BOTH_WAYS)
def equal_weights(s: Setting) -> Cases:
    norm, largest = (s["chi_square_weights"].number(name) for name in ("norm", "largest"))
    s.require(norm < 1e5 * largest, "at most 1e10 weights")
    fewest = math.ceil((norm / largest) ** 2)
    for count in (fewest, *([10**6 + fewest] if s.searching else [])):
        weight = rational(norm / math.sqrt(count))
        yield f"{count} equal weights", Gamma(count / 2, 2 * weight, -count * weight)


@scenario("median_of_means_error", meets=(*INDEPENDENCE, "variance_at_most"))
def rare_values_in_blocks(s: Setting) -> Cases:
    """The median passes the level if more than half of the block means do, on one side."""
    blocks, variance = s.quantity.integer("blocks"), s["variance_at_most"].exact("variance")
    size, reach = s.n // blocks, s.just_failing
    s.require(size > 0 and reach > 0 and variance > 0, "every block holds a value")
    # A single rare value carries its block to the level, as in the law that attains Cantelli's inequality.
    drift = drift_beside_one_jump(size, size * reach, variance)
    gap = size * (reach + drift)
    block = binomial_mean(size, drift / gap, gap)

    def log_failure(level: Fraction) -> float:
        chance = rational(math.exp(block.log_probability(Event(level, "upper", s.strict))))
        return Binomial(blocks, chance).log_probability(Event(Fraction(blocks // 2 + 1)))

    yield Case("a two-point law with one rare value", Tail(log_failure), from_below=True)


def _entries(s: Setting, limit: float) -> Iterator[tuple[str, Binomial]]:
    """Sums of centred terms, each at most `limit` in size, that reach the variance."""
    variance = s["matrix_variance_at_most"].number("variance")
    s.require(0 < variance < _MOST_TERMS * limit * limit, "at most 1e9 terms")
    terms = math.ceil(variance / limit**2)
    size = rational(math.sqrt(variance / terms))
    yield "diagonal matrices of fair signs", Binomial(terms, HALF, 2 * size, -terms * size)
    rare = two_point_sum(1000 * terms, rational(limit), rational(variance) / (1000 * terms))
    yield "diagonal matrices of rare jumps", rare


@scenario("top_eigenvalue", meets=("centred_matrices", "matrix_variance_at_most", "eigenvalues_at_most"))
def diagonal_matrices(s: Setting) -> Cases:
    for label, entry in _entries(s, s["eigenvalues_at_most"].number("max_eigenvalue")):
        yield label, Maximum(entry, s.quantity.log("dim"))


@scenario("matrix_sum_norm", meets=("centred_matrices", "matrix_variance_at_most", "matrix_norms_at_most"))
def rectangular_diagonal_matrices(s: Setting) -> Cases:
    for label, entry in _entries(s, s["matrix_norms_at_most"].number("max_norm")):
        yield label, on_side(s, Maximum(entry, min(s.quantity.log("rows"), s.quantity.log("columns"))))


@scenario("projection_distortion", meets=("gaussian_projection",))
def orthogonal_points(s: Setting) -> Cases:
    """The distances from one point to others at right angles are stretched independently."""
    dim, others = s.quantity.integer("dim"), s.quantity.integer("points") - 1
    s.require(others > 0, "two points or more")
    worst = Maximum(Gamma(dim / 2, Fraction(2, dim), -1), log_of(others))
    yield Case("the distances from one point to orthogonal others", on_side(s, worst), from_below=others > 1)
