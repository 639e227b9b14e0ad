"""Learning problems on which uniform deviations, excess risks and margin gaps are large."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from boundcalc.checking.laws.base import log_any
from boundcalc.checking.scenarios import (
    Atoms,
    Binomial,
    Cases,
    Event,
    Kolmogorov,
    Maximum,
    Setting,
    Simulated,
    Value,
    binomial_log_pmf,
    binomial_mean,
    mean_absolute_sign,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.classes import (
    CLASS_HYPOTHESES,
    COMPLEXITIES,
    MAX_SUMMED_N,
    amplitude,
    dimension,
    expected_largest_mean,
    log_size,
)
from boundcalc.checking.scenarios.nesting import barely_failing, on_side
from boundcalc.checking.scenarios.sums import HALF
from boundcalc.foundation.matrices import Floats

_FINITE = ("iid_sample", "bounded_loss", "finite_class")
_BY_COMPLEXITY = ("iid_sample", "bounded_loss", *COMPLEXITIES)


def _fair_loss(n: int, size: float) -> Binomial:
    """The deviation of a loss that lies `size` above or below its mean."""
    return binomial_mean(n, HALF, 2 * rational(size))


@scenario("uniform_deviation", meets=CLASS_HYPOTHESES, milliseconds=1)
def coin_losses(s: Setting) -> Cases:
    yield "one fair-coin loss", _fair_loss(s.n, amplitude(s, blocks=0))
    if size := amplitude(s):
        yield "a fair-coin loss and its opposite", on_side(s, _fair_loss(s.n, size))


@scenario("uniform_deviation", meets=_FINITE)
def independent_losses(s: Setting) -> Cases:
    s.require(0 < log_size(s) < math.inf, "the class is finite")
    yield "independent fair-coin losses", Maximum(_fair_loss(s.n, amplitude(s)), log_size(s))


@scenario("uniform_deviation", meets=("iid_sample", "bounded_loss", "lipschitz_parametrised"))
def linear_loss(s: Setting) -> Cases:
    """The loss is affine in <theta, z>, so the supremum is the length of the mean of z."""
    s.require("lipschitz_parametrised" in s and s.n < 10**12, "the class is parametrised")
    n, dim, size = s.n, int(min(dimension(s), 32)), amplitude(s)

    def draw(rng: np.random.Generator, count: int) -> Floats:
        means = 2 * rng.binomial(n, 0.5, (count, dim)) / n - 1
        return size * np.sqrt(np.square(means).mean(axis=1))

    yield (
        f"a linear loss on random corners of a cube in {dim} dimensions",
        Simulated(draw, 10 * dim, signed=False),
    )


def threshold_complexity(n: int) -> float:
    """R_S of thresholds on distinct points: the expected maximum of a walk, by Spitzer's identity, over n."""
    halves = np.arange(1, n // 2 + 1)
    central = np.cumprod((2 * halves - 1) / (2 * halves))
    return (1 + central.sum() + central[: (n - 1) // 2].sum()) / (2 * n)


@scenario("uniform_deviation", meets=_BY_COMPLEXITY, milliseconds=1)
def thresholds(s: Setting) -> Cases:
    limit = min(s.least(name, "complexity") for name in COMPLEXITIES)
    s.require(s.n <= MAX_SUMMED_N and 0 < limit < math.inf, "n is at most 20,000")
    height = min(s.least("bounded_loss", "width"), limit / threshold_complexity(s.n))
    yield "thresholds on uniform data", Kolmogorov(s.n, rational(height))


@scenario("expected_uniform_deviation", meets=CLASS_HYPOTHESES, milliseconds=1)
def expected_coin_losses(s: Setting) -> Cases:
    yield "a fair-coin loss and its opposite", Value(amplitude(s) * mean_absolute_sign(s.n))


@scenario("expected_uniform_deviation", meets=_FINITE, milliseconds=2)
def expected_independent_losses(s: Setting) -> Cases:
    s.require(s.n <= MAX_SUMMED_N and 0 < log_size(s) < math.inf, "n is at most 20,000 and the class finite")
    size, largest = amplitude(s), expected_largest_mean(s.n, log_size(s), absolute=s.side == "two")
    yield "independent fair-coin losses", Value(size * largest, error=1e-9 * size)


@scenario("expected_uniform_deviation", meets=("iid_sample", "bounded_loss", "complexity_at_most"))
def all_indicators(s: Setting) -> Cases:
    """The sample's own indicator deviates by the full height, and the complexity is half of it."""
    height = min(2 * s["complexity_at_most"].number("complexity"), s.least("bounded_loss", "width"))
    yield "all indicator functions, on a law without atoms", Value(height)


@scenario("excess_risk", meets=CLASS_HYPOTHESES, milliseconds=1)
def two_constant_classifiers(s: Setting) -> Cases:
    """The labels favour one classifier by just over the level. ERM drops it unless it wins the vote."""
    n, spread = s.n, 2 * rational(amplitude(s))
    if not spread or s.just_failing > spread:
        yield "a class in which no excess reaches the level", Atoms([0], [1])
        return
    votes = Binomial(n, (1 - s.just_failing / spread) / 2)
    yield (
        "two constant classifiers, nearly tied",
        barely_failing(s, votes.log_probability(Event(Fraction(n, 2)))),
    )


@scenario("excess_risk", meets=_FINITE, milliseconds=3)
def many_near_ties(s: Setting) -> Cases:
    """One best hypothesis, and independent rivals that are all worse by just over the level."""
    n, gap = s.n, s.just_failing / s["bounded_loss"].exact("width")
    s.require(n <= MAX_SUMMED_N and 1 < log_size(s) < math.inf and 0 < gap < 1, "there are several rivals")
    best, rival = binomial_log_pmf(n, (1 - gap) / 2), binomial_log_pmf(n, (1 + gap) / 2)
    log_rivals = log_size(s) + math.log1p(-math.exp(-log_size(s)))
    matched = log_any(np.minimum(np.logaddexp.accumulate(rival), 0), log_rivals)
    log_failure = min(float(np.logaddexp.reduce(best + matched)), 0.0)
    yield "independent rivals, nearly tied with the best", barely_failing(s, log_failure)


@scenario("excess_risk", meets=("iid_sample", "bounded_loss", "uniform_deviation_at_most"))
def opposite_errors(s: Setting) -> Cases:
    """The sample flatters the worse hypothesis and slights the better one, until they tie."""
    error = min(s["uniform_deviation_at_most"].number("deviation"), s.least("bounded_loss", "width") / 2)
    risks = np.array([2 * error, 0])
    chosen = np.argmin(risks + np.array([-error, error]))
    yield "two hypotheses tied on the sample, with opposite errors", Value(risks[chosen] - risks.min())
