"""The Rademacher complexity of real classes: exactly on extremal inputs, and by simulation on random ones."""

from __future__ import annotations

import math

import numpy as np

from boundcalc.checking.scenarios import Cases, Mean, Setting, Value, random_signs, scenario
from boundcalc.checking.scenarios.classes import (
    CLASS_HYPOTHESES,
    EUCLIDEAN_CLASSES,
    INPUTS,
    MAX_SUMMED_N,
    RADII,
    amplitude,
    cube_complexity,
    dimension,
    euclidean_weight_norm,
    expected_largest_mean,
    input_norm,
    log_size,
    stretch,
)
from boundcalc.foundation.matrices import Floats

#: For each quantity, whether the scenario may choose the sample.
_CHOOSES_SAMPLE = {"empirical_rademacher": True, "rademacher": False}
_COMPLEXITIES = tuple(_CHOOSES_SAMPLE)
_WORLD = (*INPUTS, "iid_sample", "contraction")
_NETWORKS = ("two_layer_class", "path_norm_class", "frobenius_network")
_MAX_SIMULATED_N = 5000


def _only_part_of_the_class(s: Setting) -> bool:
    return any(name in s for name in _NETWORKS)


@scenario(_CHOOSES_SAMPLE, meets=CLASS_HYPOTHESES, milliseconds=2)
def sign_cubes(s: Setting, chooses_sample: bool) -> Cases:
    n, counts = s.n, {1}
    if chooses_sample:
        most = min(n, log_size(s) / math.log(2) + 1e-9)
        counts |= {
            int(min(most, limit)) for limit in (n, dimension(s), math.log2(max(dimension(s), 1)) + 1, 8)
        }
    for blocks in sorted(count for count in counts if count > 0):
        name = "two opposite functions" if blocks == 1 else f"all signs on {blocks} groups of inputs"
        value = amplitude(s, blocks) * cube_complexity(n, blocks)
        yield name, Value(value, from_below=_only_part_of_the_class(s))


@scenario(_CHOOSES_SAMPLE, meets=(*_WORLD, *EUCLIDEAN_CLASSES))
def orthogonal_inputs(s: Setting, chooses_sample: bool) -> Cases:
    """Inputs drawn from the axes of a huge space are orthogonal, but for a chance of n^2 / (2 dim)."""
    reach = euclidean_weight_norm(s) * input_norm(s) * stretch(s)
    s.require(
        reach < math.inf and dimension(s) >= s.n, "the class is linear or a network, and dim is at least n"
    )
    clash = 0.0 if chooses_sample else s.n * (s.n - 1) / (2 * dimension(s))
    s.require(clash < 1, "dim is far above n^2")
    partial = _only_part_of_the_class(s) or clash > 0
    yield (
        "linear functions of orthogonal inputs",
        Value((1 - clash) * reach / math.sqrt(s.n), from_below=partial),
    )


@scenario(
    _COMPLEXITIES, meets=("finite_class", *RADII, "bounded_loss", "iid_sample", "contraction"), milliseconds=2
)
def independent_sign_functions(s: Setting) -> Cases:
    """An average over random samples, so some sample does at least as well."""
    s.require(s.n <= MAX_SUMMED_N and 0 < log_size(s) < math.inf, "n is at most 20,000 and the class finite")
    value = amplitude(s) * expected_largest_mean(s.n, log_size(s), absolute=False)
    yield "functions whose signs are independent", Value(value, error=1e-9 * amplitude(s))


@scenario(
    _COMPLEXITIES,
    meets=("linear_l1_class", "inputs_sup", "input_dim", "iid_sample", "contraction"),
    milliseconds=2,
)
def random_sign_inputs(s: Setting) -> Cases:
    s.require(s.n <= MAX_SUMMED_N and "linear_l1_class" in s, "n is at most 20,000")
    value = amplitude(s) * expected_largest_mean(s.n, s["input_dim"].log("dim"), absolute=True)
    yield "the l1 ball on inputs of random signs", Value(value, error=1e-9 * amplitude(s))


def _on_sphere(rng: np.random.Generator, *shape: int) -> Floats:
    points = rng.normal(size=shape)
    return points / np.linalg.norm(points, axis=-1, keepdims=True)


def _simulated_shape(s: Setting) -> tuple[int, int]:
    s.require(s.n <= _MAX_SIMULATED_N and not s.searching, "n is at most 5,000")
    return s.n, int(min(dimension(s), 4))


@scenario(_COMPLEXITIES, meets=(*_WORLD, "linear_l2_class", "linear_l1_class", "linear_dual_class"))
def linear_class_on_random_inputs(s: Setting) -> Cases:
    """Fresh inputs in every trial: the mean is R_n, and some sample has at least that much."""
    (n, dim), reach = _simulated_shape(s), amplitude(s)
    order = 2 if "linear_l1_class" not in s and "linear_dual_class" not in s else math.inf

    def draw(rng: np.random.Generator, count: int) -> Floats:
        # The inputs are symmetric, so multiplying them by signs would change nothing.
        return reach * np.linalg.norm(_on_sphere(rng, count, n, dim).mean(axis=1), order, axis=1)

    label = f"the {'l2' if order == 2 else 'l1'} ball on random points of a sphere in {dim} dimensions"
    yield label, Mean(draw, 0, math.inf, cost=2 * n * dim)


@scenario(_COMPLEXITIES, meets=(*_WORLD, *_NETWORKS))
def relu_network_on_random_inputs(s: Setting) -> Cases:
    """The best network spends its whole norm on one ReLU unit, whose direction is found by ascent."""
    s.require(
        all(term.integer("depth") >= 2 for term in s.each("frobenius_network")), "there is a hidden layer"
    )
    (n, dim), reach = _simulated_shape(s), amplitude(s)

    def draw(rng: np.random.Generator, count: int) -> Floats:
        inputs = _on_sphere(rng, count, n, dim)
        # Four starting directions for each sign of the outer weight.
        signs = random_signs(rng, count, n)[:, None, :] * np.repeat([1.0, -1.0], 4)[:, None]
        directions, best = _on_sphere(rng, count, 8, dim), np.zeros(count)
        for _ in range(3):
            gradients = (signs * (directions @ inputs.transpose(0, 2, 1) > 0)) @ inputs / n
            best = np.maximum(best, (gradients * directions).sum(axis=-1).max(axis=1))
            directions = gradients / np.maximum(np.linalg.norm(gradients, axis=-1, keepdims=True), 1e-300)
        return reach * best

    label = f"ReLU networks on random points of a sphere in {dim} dimensions"
    yield label, Mean(draw, 0, math.inf, cost=20 * n + 200, from_below=True)
