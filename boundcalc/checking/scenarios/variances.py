"""Variances of one variable and of functions, and the functions that have more than bounded differences."""

from __future__ import annotations

import math

import numpy as np

from boundcalc.checking.scenarios import (
    Atoms,
    Binomial,
    Cases,
    Setting,
    Value,
    binomial_log_pmf,
    rational,
    scenario,
)
from boundcalc.checking.scenarios.nesting import cases_of, meeting, restated, stated
from boundcalc.checking.scenarios.sums import HALF, INDEPENDENCE, coin_name

_SELF_BOUNDING = (*INDEPENDENCE, "self_bounding", "function_mean_at_most")
_MANY = 10**10
_COINS = 4000


@scenario("variable_variance", meets=("known_range", "mean_equals"))
def both_ends(s: Setting) -> Cases:
    low, high = (s["known_range"].exact(end) for end in ("low", "high"))
    s.require(low < high, "the range has a length")
    p = (s["mean_equals"].exact("mean") - low) / (high - low)
    yield "a variable at the two ends of its range", Value(float(p * (1 - p) * (high - low) ** 2))


@scenario("log_mgf", meets=("unit_interval", "mean_equals"))
def biased_coin_log_mgf(s: Setting) -> Cases:
    p, tilt = s["mean_equals"].exact("mean"), s.quantity.number("tilt")
    value = float(np.logaddexp(math.log1p(-p), math.log(p) + tilt)) - p * tilt
    yield coin_name(p), Value(value - 1e-15 * (1 + abs(tilt)), error=2e-15 * (1 + abs(tilt)))


@scenario("function_variance", meets=(*INDEPENDENCE, "redrawn_change", "bounded_differences"))
def sum_of_fair_coins(s: Setting) -> Cases:
    # A coin that is drawn again changes half the time.
    step = min(
        s.least("bounded_differences", "difference"), s.least("redrawn_change", "change") * math.sqrt(2)
    )
    s.require(step < math.inf, "a hypothesis limits the function's differences")
    yield "a sum of fair coins", Value(s.n * (step / 2) ** 2)


@scenario("function_variance", meets=("jointly_normal", "gradient_rms"))
def functions_of_one_normal(s: Setting) -> Cases:
    variance, slope = s["jointly_normal"].number("variance"), s["gradient_rms"].number("gradient_norm")
    yield "a linear function", Value(variance * slope**2)
    # E sin^2 X and E cos^2 X are (1 -+ exp(-2 variance)) / 2.
    yield "a sine", Value(slope**2 * math.tanh(variance))


def _rare_count(s: Setting) -> Binomial:
    mean = s["function_mean_at_most"].exact("mean")
    s.require("self_bounding" in s and mean < _MANY / 100 and "n" not in s.quantity, "the mean is under 1e8")
    return Binomial(_MANY, mean / _MANY, 1, -mean)


@scenario("function_deviation", meets=_SELF_BOUNDING)
def count_of_rare_events(s: Setting) -> Cases:
    yield "a count of rare events", _rare_count(s)


@scenario("function_variance", meets=_SELF_BOUNDING)
def variance_of_a_rare_count(s: Setting) -> Cases:
    count = _rare_count(s)
    yield "a count of rare events", Value(float(count.n * count.p * (1 - count.p)))


@scenario("function_deviation", meets=(*INDEPENDENCE, "bounded", "convex_on_box", "lipschitz_function"))
def convex_functions_of_coins(s: Setting) -> Cases:
    unit = s["bounded"].exact("width") * s["lipschitz_function"].exact("lipschitz")
    s.require("n" not in s.quantity, "the number of inputs is free")
    step = unit / 100
    yield "a multiple of the sum of 10,000 fair coins", Binomial(100**2, HALF, step, -5000 * step)
    # So many are expected that the level is passed when none shows.
    expected = float(s.level / unit) ** 2 + 1
    s.require(expected < _COINS / 2, "")
    logs, norms = binomial_log_pmf(_COINS, rational(expected / _COINS)), np.sqrt(np.arange(_COINS + 1))
    values = float(unit) * (norms - norms @ np.exp(logs))
    yield "the Euclidean norm of rare coins", Atoms(values, log_probabilities=logs)


_VARIANCES = {"function_deviation": "function_variance_at_most", "martingale_maximum": "final_variance"}


@scenario(_VARIANCES, meets=_VARIANCES.values())
def one_variable(s: Setting, hypothesis: str) -> Cases:
    """A function of one input, or a martingale that moves once and then stays."""
    limit = stated("variance_at_most", variance=meeting(s, [hypothesis])[hypothesis].exact("variance"))
    return cases_of(restated(s, [limit], stated("deviation")))
