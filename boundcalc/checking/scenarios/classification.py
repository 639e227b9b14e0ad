"""Classifiers: growth functions, VC classes, consistent learners and margins."""

from __future__ import annotations

import math

import numpy as np

from boundcalc.checking.laws.base import log_any
from boundcalc.checking.scenarios import (
    Atoms,
    Binomial,
    Case,
    Cases,
    Kolmogorov,
    Setting,
    Simulated,
    Value,
    binomial_mean,
    scenario,
)
from boundcalc.checking.scenarios.built_classes import RESTATED, simplified
from boundcalc.checking.scenarios.classes import (
    CLASS_HYPOTHESES,
    COMPLEXITIES,
    EUCLIDEAN_CLASSES,
    INPUTS,
    amplitude,
    euclidean_weight_norm,
    input_norm,
    log_size,
    stretch,
)
from boundcalc.checking.scenarios.nesting import (
    barely_failing,
    cases_of,
    on_side,
    replacing,
    restated,
    stated,
)
from boundcalc.checking.scenarios.sums import HALF
from boundcalc.foundation.matrices import Floats

_CLASSIFIERS = ("iid_sample", "zero_one_loss", "vc_dimension", "finite_class", "chosen_after_data")
_SCORES = ("score_complexity_at_most", "empirical_score_complexity_at_most")


@scenario("log_growth", meets=("vc_dimension",), milliseconds=1)
def small_subsets(s: Setting) -> Cases:
    most = min(s["vc_dimension"].integer("vc_dim"), s.n)
    s.require(most <= 100_000 and s.n < 1e300, "vc_dim is at most 100,000")
    sizes = np.arange(1, most + 1)
    log_counts = np.cumsum(np.log((float(s.n) - sizes + 1) / sizes))
    yield "all subsets of at most vc_dim points", Value(float(np.logaddexp.reduce(log_counts, initial=0.0)))


def _infinite_class_dimension(s: Setting) -> float:
    """The VC dimension that a class of any size may have; 0 if its size is limited."""
    return 0 if "finite_class" in s else s.least("vc_dimension", "vc_dim") // 1 if "vc_dimension" in s else 1


@scenario("uniform_deviation", meets=_CLASSIFIERS)
def thresholds(s: Setting) -> Cases:
    s.require("zero_one_loss" in s and _infinite_class_dimension(s) >= 1, "")
    yield "thresholds on uniform data", Kolmogorov(s.n)


@scenario(("uniform_deviation", "excess_risk"), meets=_CLASSIFIERS, milliseconds=5)
def mistakes(s: Setting) -> Cases:
    s.require("zero_one_loss" in s, "the loss counts mistakes")
    yield from cases_of(replacing(simplified(s), "zero_one_loss", stated("bounded_loss", width=1)))


@scenario("consistent_error", meets=_CLASSIFIERS)
def independent_errors(s: Setting) -> Cases:
    """Each classifier errs just too often, and independently of the others."""
    log_count, error = log_size(simplified(s)), float(s.just_failing)
    s.require(error < 1 and log_count < math.inf and s.n < 1e300, "the level is below 1 and the class finite")
    log_failure = float(log_any(s.n * math.log1p(-error), log_count))
    yield "independent errors, just above the level", barely_failing(s, log_failure)


@scenario("consistent_error", meets=_CLASSIFIERS)
def unseen_points(s: Setting) -> Cases:
    """The truth is 0 everywhere, and the class is the sets of d points. Any d unseen points make a failure.

    The number unseen is a sum of independent coins (Vatutin and Mikhailov 1982). It reaches 1, or any d up
    to its mean, at least as often as a binomial of the same mean does (Hoeffding 1956).
    """
    dimension = int(_infinite_class_dimension(s))
    s.require(
        dimension >= 1 and 0 < s.just_failing < 1, "the class may be infinite, and the level is below 1"
    )
    for d in sorted({1, dimension}):
        mass = s.just_failing / d
        s.require(
            (points := math.floor(1 / mass)) <= 10**12 and s.n < 1e300, "at most 1e12 points are needed"
        )
        log_unseen = s.n * math.log1p(-float(mass))
        if d == 1:
            log_failure = float(log_any(log_unseen, math.log(points)))
        else:
            s.require(points * math.exp(log_unseen) >= d, "")
            log_failure = Binomial(points, math.exp(log_unseen)).log_at_least(d)
        label = f"{'singletons' if d == 1 else f'sets of {d}'} among {points:,} points"
        yield Case(label, barely_failing(s, log_failure), from_below=True)


@scenario("margin_gap", meets=(*CLASS_HYPOTHESES, *RESTATED, *_SCORES, "sign_labels"), milliseconds=3)
def fitted_noise(s: Setting) -> Cases:
    """The labels are fair coins, so every score errs half the time, and the class follows their majority."""
    limits = [
        stated("complexity_at_most", complexity=t.exact("complexity")) for k in _SCORES for t in s.each(k)
    ]
    scores = restated(s, (*simplified(s).hypotheses, *limits))
    n, margin = s.n, s.quantity.number("margin") * (1 + 1e-9)
    coin = binomial_mean(n, HALF)
    is_unlimited = all(
        t.name in (*COMPLEXITIES, *_SCORES, "iid_sample", "sign_labels") for t in scores.hypotheses
    )
    if is_unlimited or amplitude(scores, blocks=0) > margin:
        yield "one score, beyond the margin", coin
    else:
        yield "scores too small to reach the margin", Atoms([-HALF], [1])
    if amplitude(scores) > margin:
        yield "two opposite scores", on_side(s, coin)
    points = next((k for k in (64, 16, 4) if n < 10**12 and amplitude(scores, k) > margin), 0)
    s.require(points, "the class can fit several inputs beyond the margin")
    yield f"all signs on {points} inputs", _majority_labels(n, points)


def _majority_labels(n: int, points: int) -> Simulated:
    """The margin gap of a classifier that gives each of some inputs the commoner of its random labels."""

    def draw(rng: np.random.Generator, count: int) -> Floats:
        labels = rng.multinomial(n, np.full(2 * points, 0.5 / points), count).reshape(count, points, 2)
        return 0.5 - labels.min(axis=2).sum(axis=1) / n

    return Simulated(draw, 16 * points, signed=False)


@scenario("margin_gap", meets=(*EUCLIDEAN_CLASSES, *INPUTS[:3], "contraction", "iid_sample", "sign_labels"))
def orthogonal_noise(s: Setting) -> Cases:
    reach = euclidean_weight_norm(s) * input_norm(s) * stretch(s) / math.sqrt(s.n)
    s.require(
        s.quantity.number("margin") * (1 + 1e-9) < reach < math.inf, "n inputs can all clear the margin"
    )
    yield "orthogonal inputs, each fitted to its random label", Atoms([HALF], [1])


@scenario("margin_gap", meets=("iid_sample", "spectral_network", "inputs_l2", "chosen_after_data"))
def memorised_labels(s: Setting) -> Cases:
    """One linear layer fits the majority label of each of some orthogonal inputs. Labels are noise."""
    network, coin = s["spectral_network"], binomial_mean(s.n, HALF)
    reach = network.number("spectral_complexity") * s["inputs_l2"].number("input_norm")
    # Spread over this many axes, the weights still clear the margin.
    axes = math.ceil(min(reach / s.quantity.number("margin"), 8) ** 2 * (1 - 1e-9)) - 1
    points = min(axes, network.integer("max_width"))
    s.require(network.integer("max_width") >= 2, "there are two classes")
    yield "one fixed network, on labels that are noise", coin  # the reference, whose complexity is 0
    s.require(points >= 1, "the weights can reach the margin")
    yield "one input with random labels", on_side(s, coin)
    yield f"{points} orthogonal inputs with random labels", _majority_labels(s.n, points)
