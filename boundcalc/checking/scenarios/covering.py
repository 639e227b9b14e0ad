"""Covering numbers: exact on a segment, and otherwise bounded from below by volume or by a packing."""

from __future__ import annotations

import math
from fractions import Fraction

from boundcalc.checking.laws.base import log_of
from boundcalc.checking.scenarios import Cases, Setting, Value, scenario
from boundcalc.checking.scenarios.sums import HALF


def _log_segment_cover(radius: Fraction, scale: Fraction) -> float:
    return math.log(max(math.ceil(radius / scale), 1))


@scenario("log_covering", meets=("euclidean_ball",))
def euclidean_ball(s: Setting) -> Cases:
    ball, scale = s["euclidean_ball"], s.quantity.exact("scale")
    dim, radius = ball.integer("dim"), ball.exact("radius")
    yield "a diameter of the ball", Value(_log_segment_cover(radius, scale), from_below=dim > 1)
    yield "the ratio of volumes", Value(max(dim * log_of(radius / scale), 0), from_below=True)


@scenario("log_covering", meets=("linear_dual_class", "input_dim"), milliseconds=1)
def linear_functions(s: Setting) -> Cases:
    """On orthogonal columns of signs, the l1 ball of weights is measured in the Euclidean norm."""
    reach = s["linear_dual_class"].exact("weight_norm") * s["linear_dual_class"].exact("input_norm")
    dim, scale = s["input_dim"].integer("dim"), s.quantity.exact("scale")
    yield "linear functions of one coordinate", Value(_log_segment_cover(reach, scale), from_below=dim > 1)
    s.require(reach > 0, "the class has more than one function")
    packings = (_log_sparse_packing(dim, k, scale / reach) for k in range(1, min(dim, 100) + 1))
    yield "sparse weights on orthogonal columns", Value(max(0, *packings), from_below=True)


def _log_sparse_packing(dim: int, sparsity: int, scale: Fraction) -> float:
    """ln of the number of vectors with `sparsity` entries of +-1/sparsity, over the most in one ball."""
    # Vectors in one ball are within 2 * scale. Each entry not shared adds 2 / sparsity^2 to the square.
    changed = min(math.floor(2 * (scale * sparsity) ** 2), sparsity)
    vectors = math.comb(dim, sparsity) << sparsity
    return math.log(vectors) - math.log(math.comb(sparsity, changed) * math.comb(dim, changed) << changed)


@scenario("log_covering", meets=("lipschitz_parametrised",))
def parametrised_functions(s: Setting) -> Cases:
    term = s["lipschitz_parametrised"]
    reach = term.exact("radius") * term.exact("lipschitz")
    yield "constants that follow one parameter", Value(_log_segment_cover(reach, s.quantity.exact("scale")))


@scenario({"log_covering": 2, "log_covering_l1": 1}, meets=("vc_dimension", "binary_functions"))
def thresholds_on_segments(s: Setting, power: int) -> Cases:
    """With one threshold on each of d uniform segments, L1 distance is that of a cube, over d."""
    count, reach = s["vc_dimension"].integer("vc_dim"), s.quantity.exact("scale") ** power
    yield "thresholds", Value(_log_segment_cover(HALF, reach))
    log_ball = count * log_of(2 * reach * count) - math.lgamma(count + 1)
    yield "thresholds on vc_dim segments, by volume", Value(max(-log_ball, 0), from_below=True)


@scenario("log_covering", meets=("lipschitz_on_interval", "lipschitz_on_cube", "bounded_class"))
def zigzags_and_bumps(s: Setting) -> Cases:
    """Functions that are more than two scales apart, in the supremum norm."""
    term = s["lipschitz_on_cube" if "lipschitz_on_cube" in s else "lipschitz_on_interval"]
    rise, scale = term.exact("lipschitz") * term.exact("length"), s.quantity.exact("scale")
    radius = s["bounded_class"].exact("radius")
    yield "constants", Value(_log_segment_cover(radius, scale), from_below=True)
    steps = math.ceil(rise / scale) - 1
    s.require(steps >= 1 and (room := math.floor(radius * steps / rise)) >= 1, "")
    # Walks from the middle of a strip are at least as many as the top eigenvalue of its steps makes them.
    growth = math.log(2 * math.cos(math.pi / (2 * room + 2)))
    yield "zigzags", Value(steps * growth, from_below=True)
    s.require("dim" in term and term.integer("dim") <= 100, "")
    yield "bumps of either sign", Value((steps // 2) ** term.integer("dim") * math.log(2), from_below=True)
