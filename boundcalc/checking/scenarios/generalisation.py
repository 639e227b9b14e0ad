"""Learners that are stable, compress or leak little; order statistics as thresholds; and the Lasso."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np

from boundcalc.checking.scenarios import (
    Atoms,
    Case,
    Cases,
    Normal,
    Setting,
    Tail,
    Value,
    binomial_log_pmf,
    binomial_mean,
    scenario,
)
from boundcalc.checking.scenarios.classes import expected_largest_normal
from boundcalc.checking.scenarios.nesting import cases_of, restated, stated
from boundcalc.checking.scenarios.sums import HALF


@scenario("generalisation_gap", meets=("iid_examples", "bounded_loss", "uniformly_stable"), milliseconds=1)
def stable_learners(s: Setting) -> Cases:
    """The examples are fair signs z, and a predictor h loses -h z."""
    n, width = s.n, s["bounded_loss"].exact("width")
    yield "a learner that ignores its examples", binomial_mean(n, HALF, width)
    s.require(n <= 10**4, "")
    sums, half = 2.0 * np.arange(n + 1) - n, float(width) / 2
    learned = np.clip(s["uniformly_stable"].number("stability") * sums / 2, -half, half)
    gaps = Atoms(learned * sums / n, log_probabilities=binomial_log_pmf(n, HALF))
    yield "a learner that follows its examples as fast as it may", gaps


@scenario("expected_generalisation_gap", meets=("iid_examples", "sub_gaussian_loss", "information_at_most"))
def best_of_many(s: Setting) -> Cases:
    """A choice among K predictors holds at most ln K nats. For the lower side, the worst is chosen."""
    nats = s["information_at_most"].number("information")
    log_count = nats if nats > 40 else math.log(math.floor(math.exp(nats)))
    spread = math.sqrt(s["sub_gaussian_loss"].number("variance_proxy") / s.n)
    yield (
        "the best of many predictors with independent normal losses",
        Value(spread * expected_largest_normal(log_count)),
    )


@scenario("consistent_error", meets=("iid_examples", "zero_one_loss", "compressed"))
def unrelated_reconstructions(s: Setting) -> Cases:
    """Each subset gives a classifier that has nothing to do with the others, so they are a finite class."""
    kept = s["compressed"].integer("kept")
    s.require(kept < s.n and kept <= 1000, "at most 1,000 examples are kept")
    subsets = stated("finite_class", size=math.comb(s.n, kept))
    yield from cases_of(restated(s, [subsets], stated("consistent_error", n=s.n - kept)))


def _order_statistic(s: Setting, rank: int) -> Cases:
    s.require(1 <= rank <= s.n, "the threshold is one of the points")
    return cases_of(restated(s, [], stated("share_above_order_statistic", n=s.n, rank=rank)))


@scenario("violation_probability", meets=("sampled_convex_program",))
def fully_supported_program(s: Setting) -> Cases:
    """If dim constraints always support the optimum, the share cut off has the law of dim spacings."""
    yield from _order_statistic(s, s["sampled_convex_program"].integer("dim"))


def _conformal_rank(s: Setting) -> int:
    return s.n + 1 - math.ceil((s.n + 1) * (1 - s["conformal_threshold"].exact("alpha")))


@scenario("conformal_miscoverage", meets=("iid_examples", "conformal_threshold"))
def scores_without_ties(s: Setting) -> Cases:
    yield from _order_statistic(s, _conformal_rank(s))


@scenario("expected_conformal_miscoverage", meets=("iid_examples", "conformal_threshold"))
def exchangeable_scores(s: Setting) -> Cases:
    """The new score is as likely to take one place among the others as another."""
    yield "uniform values", Value(_conformal_rank(s) / (s.n + 1))


@scenario("fixed_design_error", meets=("linear_model", "columns_at_most", "lasso_fit"))
def one_active_column(s: Setting) -> Cases:
    """On one column, scaled to 1, the Lasso moves the least-squares weight toward 0 by a threshold."""
    model, length = s["linear_model"], s["columns_at_most"].number("input_norm")
    truth, threshold = model.number("weight_norm") * length, s["lasso_fit"].number("penalty") / length
    noise = Normal(math.sqrt(model.number("variance_proxy") / s.n))

    def log_failure(level: Fraction) -> float:
        miss = math.sqrt(level)
        below = miss - threshold if miss < truth else miss + threshold
        return np.logaddexp.reduce([noise.log_tail(Fraction(g), True, 1) for g in (below, miss + threshold)])

    yield Case("one column that carries all the weight, and others of 0", Tail(log_failure))
