"""How large a simple function class can be while it meets a claim's hypotheses on classes.

The simple class is a cube: the inputs fall into blocks, and each function is +a or -a on each block. It
lies inside every linear class and network (with the identity as activation), and a bound on a class covers
its subsets.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from boundcalc.checking.laws.base import log_any
from boundcalc.checking.scenarios import Setting, binomial_log_pmf, mean_absolute_sign

#: The largest n at which a scenario sums over every count of signs.
MAX_SUMMED_N = 20_000
#: The ball of a linear kernel is a Euclidean ball of weights, and its diagonal an input's squared length.
_KERNELS = ("kernel_at_most", "kernel_mean_at_most")
INPUTS = ("inputs_l2", "inputs_rms", "inputs_sup", "input_dim", *_KERNELS)
RADII = ("class_radius", "bounded_class", "class_spread")
COMPLEXITIES = ("complexity_at_most", "empirical_complexity_at_most")
EUCLIDEAN_CLASSES = (
    "linear_l2_class",
    "kernel_ball",
    "two_layer_class",
    "path_norm_class",
    "frobenius_network",
)
CLASS_HYPOTHESES = (
    *INPUTS,
    *RADII,
    *COMPLEXITIES,
    *EUCLIDEAN_CLASSES,
    "linear_l1_class",
    "linear_dual_class",
    "lipschitz_parametrised",
    "finite_class",
    "covering_at_most",
    "contraction",
    "bounded_loss",
    "iid_sample",
)


def input_norm(s: Setting) -> float:
    """The length of an input along one axis, where all norms agree."""
    norms = (s.least(name, "input_norm") for name in ("inputs_l2", "inputs_rms", "inputs_sup"))
    return min(*norms, *(math.sqrt(s.least(name, "diagonal")) for name in _KERNELS))


def euclidean_weight_norm(s: Setting) -> float:
    """The radius of the largest Euclidean ball of linear functions inside the class."""
    networks = (
        term.number("outer_norm") * term.number("inner_norm") * math.sqrt(term.integer("hidden_units"))
        for term in s.each("two_layer_class")
    )
    return min(
        s.least("linear_l2_class", "weight_norm"),
        s.least("kernel_ball", "weight_norm"),
        s.least("path_norm_class", "path_norm"),
        s.least("frobenius_network", "norm_product"),
        *networks,
    )


def stretch(s: Setting) -> float:
    """The slope of the claim's Lipschitz maps, composed."""
    return math.prod(term.number("lipschitz") for term in s.each("contraction"))


def log_size(s: Setting) -> float:
    """ln of the number of functions allowed."""
    sizes = (term.integer("size") for term in s.each("finite_class"))
    return min((math.log(size) if size else -math.inf for size in sizes), default=math.inf)


def dimension(s: Setting) -> float:
    dims = [term.integer("dim") for term in (*s.each("input_dim"), *s.each("lipschitz_parametrised"))]
    return min(dims, default=math.inf)


def cube_complexity(n: int, blocks: int) -> float:
    """The empirical Rademacher complexity of the unit cube on blocks of nearly equal size."""
    if not blocks:
        return 0.0
    size, larger = divmod(n, blocks)
    parts = ((size + 1, larger), (size, blocks - larger))
    return sum(length * count / n * mean_absolute_sign(length) for length, count in parts)


def amplitude(s: Setting, blocks: int = 1) -> float:
    """The largest a for which the cube meets every hypothesis in `CLASS_HYPOTHESES`; 0 if none does.

    One block gives the two functions f and -f with |f| = a, and no blocks gives f alone.
    """
    if blocks * math.log(2) > log_size(s) + 1e-12:
        return 0.0
    axes, dim = max(blocks, 1), dimension(s)
    norm = input_norm(s)
    # A block to each axis; or, under sup norms, one coordinate for each pair of opposite vertices.
    on_axes = 1 / math.sqrt(axes) if axes <= dim else 0.0
    euclidean = any(name in s for name in (*EUCLIDEAN_CLASSES, *_KERNELS, "inputs_l2", "inputs_rms"))
    by_columns = not euclidean and axes - 1 <= math.log2(max(dim, 1))
    reaches = [
        (term.number("weight_norm") * term.number("input_norm"), 1.0 if by_columns else on_axes)
        for term in s.each("linear_dual_class")
    ]
    reaches += [
        (term.number("radius") * term.number("lipschitz"), on_axes)
        for term in s.each("lipschitz_parametrised")
    ]
    if any(name in s for name in EUCLIDEAN_CLASSES):
        reaches.append((euclidean_weight_norm(s) * norm, on_axes))
    if "linear_l1_class" in s:
        reaches.append((s.least("linear_l1_class", "weight_norm") * norm, 1.0 if by_columns else on_axes**2))
    inner = min((reach * share if share else 0.0 for reach, share in reaches), default=math.inf)
    if blocks:
        limit = min(s.least(name, "complexity") for name in COMPLEXITIES)
        # No sample gives the cube more complexity than sqrt(blocks / n), however it falls into blocks.
        inner = min(
            inner, limit / (mean_absolute_sign(s.n) if blocks == 1 else math.sqrt(min(blocks / s.n, 1)))
        )
    # These may speak of the class before a Lipschitz map or after it, so they are met at every stage.
    capped = min(s.least(name, "radius") for name in RADII)
    shrink = math.prod(min(term.number("lipschitz"), 1) for term in s.each("contraction"))
    if not shrink:
        return 0.0
    largest = min(inner * stretch(s), capped * shrink, s.least("bounded_loss", "width") / 2)
    for term in s.each("covering_at_most") if blocks else ():
        largest = _coverable(term.function("log_covering", "scale"), blocks, largest / shrink) * shrink
    s.require(largest < math.inf, "a hypothesis limits the size of the functions")
    return largest


def _coverable(log_covering: Callable[[float], float], blocks: int, limit: float) -> float:
    """The cube needs one centre from scale a on, and at most 2^blocks below it."""

    def allows(scale: float) -> bool:
        return log_covering(scale) >= blocks * math.log(2) * (1 - 1e-12)

    high = min(limit, 1e9)
    low = high * (1 - 1e-12)
    if not high or not allows(low):
        low = high * 1e-18
        if not high or not allows(low):
            return 0.0
        for _ in range(14):
            middle = math.sqrt(low) * math.sqrt(high)
            low, high = (middle, high) if allows(middle) else (low, middle)
    # A user's formula need not be monotone.
    return low if all(allows(low * share) for share in (0.5, 0.1, 1e-3)) else 0.0


def expected_largest_mean(n: int, log_count: float, *, absolute: bool) -> float:
    """The expected largest of exp(log_count) independent means of n fair signs, or of their sizes."""
    logs, means = binomial_log_pmf(n, 0.5), (2 * np.arange(n + 1) - n) / n
    if absolute:
        logs, means = (logs + math.log(2) * (means > 0))[means >= 0], means[means >= 0]
    log_tails = np.minimum(np.logaddexp.accumulate(logs[::-1])[::-1][1:], 0)
    return float(means[0] + np.diff(means) @ np.exp(log_any(log_tails, log_count)))


def expected_largest_normal(log_count: float) -> float:
    """The expected largest of exp(log_count) independent standard normal variables.

    >>> round(expected_largest_normal(math.log(2)), 9) == round(1 / math.sqrt(math.pi), 9)
    True
    """
    from scipy.special import ndtri_exp

    if not log_count:
        return 0.0
    # The largest is a smooth function of one Gumbel variable g, so the trapezoid rule is very accurate.
    g = np.arange(-4, 40, 0.25)
    log_hazard = -g - log_count  # of one variable, at the value that the largest takes
    values = np.where(log_hazard < -40, -ndtri_exp(log_hazard), ndtri_exp(-np.exp(log_hazard)))
    return float(values @ np.exp(-g - np.exp(-g))) / 4
