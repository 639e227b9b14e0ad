"""Families of laws on which the best of all methods is known, for minimax bounds.

A Bayes risk on part of the laws that a claim allows is `from_below`: it can confirm the claim, and never
refute it. One method's worst case is `from_above`, and can only refute.
"""

from __future__ import annotations

import math

import numpy as np

from boundcalc.checking.scenarios import (
    Atoms,
    Case,
    Cases,
    Setting,
    Simulated,
    Value,
    binomial_log_pmf,
    scenario,
)
from boundcalc.checking.scenarios.nesting import barely_failing
from boundcalc.checking.scenarios.sums import IID
from boundcalc.foundation.matrices import Floats

_MOST_DRAWS = 100_000
_JUST_OVER = 1 + 1e-12
_DRAWS = (*IID, "iid_sample")


def _failing(s: Setting, chance: float) -> Atoms:
    s.require(chance > 1e-290, "the risk is within the range of floats")
    return barely_failing(s, min(math.log(chance), 0.0))


def _two_coins(s: Setting, lean: float) -> float:
    """The least chance of error between the rates 1/2 - lean and 1/2 + lean: that of the majority vote."""
    s.require(s.n <= _MOST_DRAWS and lean < 0.5, f"n is at most {_MOST_DRAWS:,}")
    chances = np.exp(binomial_log_pmf(s.n, 0.5 + lean))
    return float(np.minimum(chances, chances[::-1]).sum() / 2)


@scenario(
    "parameter_error", meets=(*_DRAWS, "laws_overlap", "separated"), directions="minimax", milliseconds=1
)
def two_laws(s: Setting) -> Cases:
    lean = math.sqrt(-math.expm1(-s["laws_overlap"].number("divergence"))) / 2
    yield "two coins that lean opposite ways", _failing(s, _two_coins(s, lean))


@scenario(
    "parameter_error", meets=(*_DRAWS, "many_close_laws", "separated"), directions="minimax", milliseconds=1
)
def many_laws(s: Setting) -> Cases:
    """Law j is standard normal but for a shift along axis j. The best guess is the largest mean."""
    from scipy.special import log_ndtr

    size, divergence = (s["many_close_laws"].number(name) for name in ("size", "divergence"))
    z = np.linspace(-38, 10, 4801)
    beaten = -np.expm1((size - 1) * log_ndtr(z + math.sqrt(2 * s.n * divergence)))
    yield (
        "normal laws, each shifted on its own axis",
        _failing(s, np.average(beaten, weights=np.exp(-z * z / 2))),
    )


@scenario("wrong_coordinates", meets=(*_DRAWS, "cube_of_laws"), directions="minimax")
def cube_of_normals(s: Setting) -> Cases:
    dim, divergence = (s["cube_of_laws"].number(name) for name in ("dim", "divergence"))
    s.require(s.n * divergence < 600, "the risk is within the range of floats")
    yield "normal laws at the corners of a cube", Value(dim * math.erfc(math.sqrt(s.n * divergence) / 2) / 2)


@scenario("rate_estimation_error", meets=(*_DRAWS, "any_rate"), directions="minimax", milliseconds=1)
def rates(s: Setting) -> Cases:
    eps = float(s.level)
    s.require(eps < 0.4999, "eps is under 0.4999")
    yield Case(
        "two rates just over 2 eps apart", _failing(s, _two_coins(s, eps * _JUST_OVER)), from_below=True
    )
    worst = 2 * math.exp(-2 * s.n * eps**2)
    yield Case("the sample mean, by Hoeffding's inequality", _failing(s, worst), from_above=True)


@scenario(
    "learner_error", meets=(*_DRAWS, "shatters", "any_realizable_law"), directions="minimax", milliseconds=5
)
def unseen_points(s: Setting) -> Cases:
    """Labels are fair coins, so every learner can only guess on the points that it has not seen."""
    from scipy.special import bdtrc

    eps, rare = float(s.level) * _JUST_OVER, s["shatters"].integer("vc_dim") - 1
    s.require(1 <= rare <= 200 and 4 * eps < 1, "2 to 201 points are shattered, and eps is under 1/4")
    unseen = np.arange(rare + 1)
    found = unseen * 4 * eps / rare
    one_draw = np.diag(1 - found) + np.diag(found[1:], -1)
    chances = np.linalg.matrix_power(one_draw, s.n)[-1]
    needed = math.ceil(rare / 4)
    many = chances[needed:] @ bdtrc(needed - 1, unseen[needed:], 0.5)
    yield Case("rare points with fair labels", _failing(s, max(many, (1 - eps) ** s.n / 2)), from_below=True)


@scenario(
    "learner_excess", meets=(*_DRAWS, "shatters", "any_law_of_examples"), directions="minimax", milliseconds=5
)
def leaning_labels(s: Setting) -> Cases:
    """Each point's labels lean to a side chosen by a fair coin, so the majority vote is the Bayes rule."""
    eps, points = float(s.level) * _JUST_OVER, s["shatters"].integer("vc_dim") // 4 * 4
    s.require(points <= 1000 and 4 * eps < 1, "at most 1,000 points are shattered, and eps is under 1/4")
    # Either family is enough to confirm a claim, so the exact one serves wherever it is hard enough.
    if (risk := _two_coins(s, eps / 2)) >= math.exp(s.log_delta) or not points:
        yield Case("one point", _failing(s, risk), from_below=True)
        return

    def excess(rng: np.random.Generator, count: int) -> Floats:
        seen = rng.multinomial(s.n, np.full(points, 1 / points), count)
        lead = 2 * rng.binomial(seen, 0.5 + 2 * eps) - seen + rng.uniform(-1, 1, seen.shape)
        return 4 * eps * (lead < 0).mean(axis=1)

    yield Case("equally likely points", Simulated(excess, 20 * points), from_below=True)


def _least_tosses(s: Setting, lean: float, false_alarm: float, miss: float) -> float:
    """The least mean number of tosses at the rate 1/2 + lean that tells it from 1/2 - lean.

    The best tests are mixtures of walks that stop once heads lead by a or tails by b (Wald and Wolfowitz
    1948), with a and b near Wald's thresholds.
    """
    from scipy.optimize import linprog

    s.require(1e-4 < lean < 0.45 and min(false_alarm, miss) > 1e-9, "the laws and the errors are moderate")
    odds = (1 - 2 * lean) / (1 + 2 * lean)
    wald = math.log(false_alarm / (1 - miss), odds), math.log(miss / (1 - false_alarm), odds)
    a, b = (leads.ravel() for leads in np.meshgrid(*(np.arange(4) + max(int(each) - 1, 1) for each in wald)))
    alarms, misses = ((odds**lead - odds ** (a + b)) / (1 - odds ** (a + b)) for lead in (a, b))
    tosses = (a * (1 - misses) - b * misses) / (2 * lean)
    # The last two tests decide at once, one each way.
    errors = [np.append(alarms, [1, 0]) / false_alarm, np.append(misses, [0, 1]) / miss]
    best = linprog(np.append(tosses, [0, 0]), errors, [1, 1], np.ones((1, len(a) + 2)), [1])
    s.require(best.success, "the best mixture of tests is found")
    return float(best.fun)


@scenario("expected_draws", meets=(*_DRAWS, "sequential_test"), directions="minimax", milliseconds=3)
def best_sequential_test(s: Setting) -> Cases:
    from scipy.optimize import brentq

    alarm, power, divergence = (
        s["sequential_test"].number(k) for k in ("false_alarm", "power", "divergence")
    )
    s.require(divergence < 2 and alarm < power, "the divergence is under 2")
    lean = brentq(lambda e: 4 * e * math.atanh(2 * e) - divergence, 0, 0.49)
    tosses = _least_tosses(s, lean, alarm, 1 - power)
    yield "the best test between two coins", Value(tosses, 1e-6 * tosses)


@scenario("expected_draws", meets="best_arm_found", directions="minimax", milliseconds=3)
def best_arm(s: Setting) -> Cases:
    size, gap, risk = (s["best_arm_found"].number(name) for name in ("size", "gap", "risk"))
    s.require(risk < 0.5, "the risk is under 1/2")
    tosses = (size - 1) * _least_tosses(s, gap, risk, risk)
    yield "the best test of each rival arm", Value(tosses, 1e-6 * tosses, from_below=True)
