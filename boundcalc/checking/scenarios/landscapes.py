"""The landscapes of rank-one PCA, matrix completion and deep linear networks."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from boundcalc.asymptotics.landscapes import deep_linear_minimum, rank_one_minimum
from boundcalc.checking.laws.atoms import random_frame
from boundcalc.checking.scenarios import (
    AtMost,
    Binomial,
    Cases,
    Equal,
    Setting,
    Simulated,
    Value,
    random_signs,
    scenario,
)
from boundcalc.foundation.matrices import Floats

_SAMPLED = ("sampled_entries", "incoherent_vectors")
_OBSERVED = ("unit_rank_one_target", "mask_error_at_most")
_MOST_ROWS = 600


@dataclass(frozen=True, eq=False)
class RankOneFit:
    """Half the sum of weights * (x x' - target)^2, for symmetric weights. Points are rows."""

    target: Floats
    weights: Any = 1.0

    def _residual(self, x: Floats) -> Floats:
        return x[..., :, None] * x[..., None, :] - self.target

    def _weighted(self, x: Floats) -> Floats:
        return (
            x.sum(axis=-1, keepdims=True) * self.weights if np.ndim(self.weights) == 0 else x @ self.weights
        )

    def value(self, x: Floats) -> Floats:
        return (self.weights * self._residual(x) ** 2).sum(axis=(-2, -1)) / 2

    def gradient(self, x: Floats) -> Floats:
        return 2 * (x * self._weighted(x * x) - x @ (self.weights * self.target))

    def hessian(self, x: Floats) -> Floats:
        diagonal = self._weighted(x * x)[..., None] * np.eye(x.shape[-1])
        return 2 * (diagonal + self.weights * (2 * self._residual(x) + self.target))

    def least_curvature(self, x: Floats) -> Any:
        return np.linalg.eigvalsh(self.hessian(x))[..., 0]

    def descend(self, x: Floats, steps: int, step_size: float) -> Floats:
        pull = self.weights * self.target
        for _ in range(steps):
            x = x - 2 * step_size * (x * self._weighted(x * x) - x @ pull)
        return x


def _distance(x: Floats, z: Floats) -> Floats:
    return np.minimum(np.linalg.norm(x - z, axis=-1), np.linalg.norm(x + z, axis=-1))


def _squares(x: Floats) -> Floats:
    return np.square(x).sum(axis=-1)


@scenario("rank_one_landscape", meets=("semidefinite_target",), milliseconds=6)
def stationary_points_of_pca(s: Setting) -> Cases:
    levels = np.r_[1, np.sort(s.rng.uniform(0, 0.7, 4))[::-1]]
    basis = random_frame(s.rng, 5)
    fit = RankOneFit(basis * levels @ basis.T)
    least, points = rank_one_minimum(fit.target), np.vstack([(basis * np.sqrt(levels)).T, np.zeros(5)])
    yield "zero and the scaled eigenvectors are stationary", Equal(fit.gradient(points), 0, scale=1)
    yield "all but the top one curve downwards", AtMost(fit.least_curvature(points[1:]), -0.5)
    yield "the top one does not", AtMost(0, fit.least_curvature(points[0]))
    starts = s.rng.uniform(-0.6, 0.6, (32, 5))
    yield "random points lie above the minimum", AtMost(least, fit.value(starts))
    yield "descent from each reaches it", Equal(fit.value(fit.descend(starts, 400, 0.2)), least, scale=1)


@scenario("rank_one_conditions", meets=("unit_rank_one_target",), milliseconds=4)
def conditions_of_pca(s: Setting) -> Cases:
    z = random_frame(s.rng, 3, 1)[:, 0]
    fit = RankOneFit(np.outer(z, z))
    points = z * s.rng.uniform(-1, 1, (400, 1)) + s.rng.normal(0, 0.1, (400, 3))
    ends = np.vstack([fit.descend(points[:16], 200, 0.2), np.zeros(3)])
    yield "zero, and where descent stops", Equal((ends @ z) ** 2, _squares(ends) ** 2, scale=1)
    yield (
        "random points that curve upwards",
        AtMost(1 / 3, _squares(points[fit.least_curvature(points) >= 0])),
    )
    yield "z / sqrt(3) is on the edge", Equal(fit.least_curvature(z / math.sqrt(3)), 0, scale=1)


@scenario("rank_one_distance", meets=("unit_rank_one_target", "nearly_second_order"), milliseconds=10)
def nearly_second_order_points(s: Setting) -> Cases:
    """Only the parts of x along z and across it matter, so a plane shows the whole landscape."""
    limit, z = s["nearly_second_order"].number("gradient_norm"), np.array([1.0, 0.0])
    s.require(1e-9 < limit < 1e9, "the gradient's norm is of ordinary size")
    radii = np.r_[np.geomspace(min(limit, 1) / 8, 2 + limit ** (1 / 3), 200), np.linspace(0, 2, 41)]
    angles = np.linspace(0, math.pi, 25)
    points = (z + radii[:, None, None] * np.c_[np.cos(angles), np.sin(angles)]).reshape(-1, 2)
    fit = RankOneFit(np.outer(z, z))
    points = points[_squares(fit.gradient(points)) <= limit**2]
    farthest = _distance(points[fit.least_curvature(points) >= -0.4], z).max()
    yield "a grid on the plane", Value(farthest, from_below=True)


def _sampling(s: Setting) -> tuple[int, Fraction, int]:
    """The dimension, the sampling rate, and the fewest coordinates over which a unit vector may spread."""
    dim, rate = s["sampled_entries"].integer("dim"), s["sampled_entries"].exact("sampling_rate")
    incoherence = s["incoherent_vectors"].exact("incoherence") if "incoherent_vectors" in s else 1
    s.require(rate > 1e-12 and incoherence >= 1, "the sampling rate is at least 1e-12")
    return dim, rate, math.ceil(Fraction(dim) / incoherence**2)


@scenario("sampled_product_error", meets=_SAMPLED)
def flat_pair(s: Setting) -> Cases:
    _, rate, spread = _sampling(s)
    s.require(rate < 1 and spread <= 10**5, "some entries are hidden, and the dimension is at most 100,000")
    yield "u = v, flat on few coordinates", Binomial(spread**2, rate, 1 / (rate * spread**2), -1)


@scenario({"mask_norm": True, "uniform_sampled_product_error": False}, meets=_SAMPLED)
def random_masks(s: Setting, wants_norm: bool) -> Cases:
    _, rate, rows = _sampling(s)
    s.require(rows <= 300, "the vectors spread over at most 300 coordinates")

    def draw(rng: np.random.Generator, count: int) -> Floats:
        errors = (rng.random((count, rows, rows)) < float(rate)) / float(rate) - 1
        if wants_norm:
            return np.linalg.norm(errors, 2, axis=(1, 2))
        # u is flat, and v is flat with signs that climb towards the largest error.
        signs = random_signs(rng, count, rows)[..., None]
        both = errors + errors.mT + 2 * math.sqrt(rows * (1 / float(rate) - 1)) * np.eye(rows)
        for _ in range(8):
            signs = np.where(both @ signs < 0, -1.0, 1.0)
        return np.abs(signs.mT @ errors @ signs)[:, 0, 0] / rows**2

    label = "random masks" if wants_norm else "random masks, each with a pair chosen against it"
    yield label, Simulated(draw, cost=(8 if wants_norm else 3) * rows**2)


def _observed(s: Setting) -> tuple[RankOneFit, Floats, float]:
    """A flat z, and a mask that hides whole diagonals. If it hides k, the norm of W is at most k / rate."""
    error = s["mask_error_at_most"].number("sampling_error")
    s.require(error * (_MOST_ROWS - 1) >= 1, f"a mask of {_MOST_ROWS} rows can hide an entry in each")
    rows = max(math.ceil(1 / error) + 1, 60)
    hidden = s.rng.permutation(rows)[: max(1, min(math.floor(rows * error / (1 + error)), rows // 2))]
    mask = ~np.isin((np.arange(rows)[:, None] - np.arange(rows)) % rows, hidden)
    z = random_signs(s.rng, 1, rows)[0] / math.sqrt(rows)
    return RankOneFit(np.outer(z, z), (mask / 2 + mask.T / 2) / mask.mean()), z, error


def _stationary_points(s: Setting, fit: RankOneFit, z: Floats) -> Floats:
    """Zero, and where descent stops from random starts, if that is in the box."""
    ends = fit.descend(np.abs(z) * s.rng.uniform(-1.5, 1.5, (6, len(z))), 150, 0.25)
    kept = (_squares(fit.gradient(ends)) < 1e-20) & (np.abs(ends) <= 2 * np.abs(z)).all(axis=1)
    return np.vstack([ends[kept], 0 * z])


@scenario("completion_conditions", meets=_OBSERVED, milliseconds=30)
def conditions_of_completion(s: Setting) -> Cases:
    fit, z, error = _observed(s)
    ends = _stationary_points(s, fit, z)
    floor = _squares(ends) ** 2 - 5 * error * _squares(ends)
    yield "zero, and where descent stops", AtMost(floor, (ends @ z) ** 2, scale=1)
    points = np.linspace(0.1, 1.5, 29)[:, None] * z * s.rng.uniform(0.9, 1.1, (29, len(z)))
    upward = points[fit.least_curvature(points) >= 0]
    yield "points around the line of z that curve upwards", AtMost(1 / 3 - error, _squares(upward))


@scenario("completion_distance", meets=_OBSERVED, milliseconds=60)
def minima_of_completion(s: Setting) -> Cases:
    fit, z, _ = _observed(s)
    ends = _stationary_points(s, fit, z)
    distances = _distance(ends[fit.least_curvature(ends) >= 0], z)
    s.require(len(distances), "descent converges")
    yield "where descent stops, with some diagonals hidden", Value(distances.max(), 1e-9, from_below=True)


@scenario("completion_distance", meets=("unit_rank_one_target", *_SAMPLED))
def minima_of_a_full_mask(s: Setting) -> Cases:
    """The theorem starts at a million rows, where only a full mask is within reach: it needs just a plane."""
    s.require(_sampling(s)[1] == 1, "every entry is observed")
    z = np.array([1.0, 0.0])
    fit = RankOneFit(np.outer(z, z))

    def draw(rng: np.random.Generator, count: int) -> Floats:
        # Half the starts are across z, from where descent heads for the saddle at 0.
        starts = rng.uniform(-1, 1, (count, 2)) * np.c_[rng.integers(0, 2, count), np.ones(count)]
        ends = fit.descend(starts, 200, 0.2)
        is_minimum = (_squares(fit.gradient(ends)) < 1e-20) & (fit.least_curvature(ends) >= 0)
        return np.where(is_minimum, _distance(ends, z), 0)

    yield "where descent stops, with nothing hidden", Simulated(draw, cost=2000)


@dataclass(frozen=True, eq=False)
class LinearNetwork:
    """Half the summed squared error of inputs @ W_1 @ ... @ W_J."""

    inputs: Floats
    targets: Floats

    def value(self, layers: list[Floats]) -> float:
        return float(np.square(reduce(np.matmul, layers, self.inputs) - self.targets).sum() / 2)

    def gradient(self, layers: list[Floats]) -> list[Floats]:
        *activations, output = itertools.accumulate(layers, np.matmul, initial=self.inputs)
        backward = itertools.accumulate(layers[:0:-1], lambda e, w: e @ w.T, initial=output - self.targets)
        return [a.T @ e for a, e in zip(activations, reversed(list(backward)), strict=True)]

    def descend(self, layers: list[Floats], steps: int, step_size: float) -> list[Floats]:
        for _ in range(steps):
            layers = [w - step_size * g for w, g in zip(layers, self.gradient(layers), strict=True)]
        return layers


@scenario("deep_linear_critical_points", meets=("generic_linear_data",), milliseconds=30)
def critical_points_of_linear_networks(s: Setting) -> Cases:
    rng, narrowest = s.rng, 2
    frame, rotation = random_frame(rng, 7), random_frame(rng, 3)
    inputs = frame[:, :4] @ (np.eye(4) + rng.uniform(-0.08, 0.08, (4, 4)))
    targets = frame[:, :3] * [1.3, 0.9, 0.3] @ rotation.T + frame[:, 4:] @ rng.normal(size=(3, 3))
    network, least = LinearNetwork(inputs, targets), deep_linear_minimum(inputs, targets, narrowest)
    best = np.linalg.lstsq(inputs, targets)[0]
    levels, directions = np.linalg.eigh(targets.T @ inputs @ best)
    yield "the formula in S", Equal((np.square(targets).sum() - levels[-narrowest:].sum()) / 2, least)

    def train(layers: list[Floats]) -> float:
        return network.value(network.descend([w + rng.normal(0, 0.01, w.shape) for w in layers], 300, 0.2))

    for kept in itertools.combinations(range(3), narrowest):
        layers = [best @ directions[:, kept], np.eye(narrowest), directions[:, kept].T]
        slopes = np.concatenate([g.ravel() for g in network.gradient(layers)])
        yield f"keeping eigenvectors {kept} of S is critical", Equal(slopes, 0, scale=1)
        yield f"a nudge and descent from {kept} reach the minimum", Equal(train(layers), least, 1e-6)
    origin = [np.zeros(shape) for shape in ((4, 2), (2, 2), (2, 3))]
    top = [best @ directions[:, 1:], np.eye(2), directions[:, 1:].T]
    near, nearer = (network.value([h * w for w in top]) - network.value(origin) for h in (2e-2, 1e-2))
    yield "the origin is a saddle, left at third order", Equal(near, -8 * abs(nearer), 1e-4)
