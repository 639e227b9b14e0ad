"""Tests of a user's distribution against each hypothesis that speaks of one variable's law."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from boundcalc.checking.distributions import Variable
from boundcalc.checking.scenarios.sums import INDEPENDENCE
from boundcalc.checking.setting import Arguments
from boundcalc.errors import BoundError

_INTEGRATED = 1e-8  # the relative error of an expectation found by quadrature


def breach(variable: Variable, term: Arguments, side: str) -> str:
    """How the draws break the hypothesis, as a phrase to follow the law's name; empty if they meet it."""
    if (test := _TESTS.get(term.name)) is None:
        raise BoundError(
            f"The hypothesis {term.name} cannot be tested on a distribution. "
            "Pass sample= to draw the quantity."
        )
    return test(variable, term, side)


def _range(x: Variable, term: Arguments, side: str) -> str:
    return _over("a range of length", x.support[1] - x.support[0], term.number("width"))


def _unit_interval(x: Variable, term: Arguments, side: str) -> str:
    low, high = x.support
    return "" if low >= 0 and high <= 1 else f"ranges over [{low:g}, {high:g}]"


def _binary(x: Variable, term: Arguments, side: str) -> str:
    return "" if x.atoms is not None and set(x.atoms[0]) <= {0, 1} else "takes values other than 0 and 1"


def _least_mean(x: Variable, term: Arguments, side: str) -> str:
    least = term.number("mean")
    return "" if x.mean >= least * (1 - 1e-12) else f"has mean {x.mean:.12g}, below {least:.12g}"


def _reach(x: Variable, term: Arguments, side: str) -> str:
    up, down = x.support[1] - x.mean, x.mean - x.support[0]
    reach = {"upper": up, "lower": down, "two": max(up, down)}[side]
    return _over("a largest deviation of", reach, term.number("max_deviation"))


def _third_moment(x: Variable, term: Arguments, side: str) -> str:
    moment = x.expect(lambda value: abs(value - x.mean) ** 3)
    return _over("a third moment of", moment, term.number("third_moment"), _INTEGRATED)


def _moment(x: Variable, term: Arguments, side: str) -> str:
    order = term.number("order")
    return _over(
        "a moment of", x.expect(lambda value: abs(value) ** order), term.number("moment"), _INTEGRATED
    )


def _transformed_mean(x: Variable, term: Arguments, side: str) -> str:
    transform = term.function("phi", "magnitude")
    mean = x.expect(lambda value: transform(abs(value)))
    return _over("a transformed mean of", mean, term.number("mean"), _INTEGRATED)


def _mgf(x: Variable, term: Arguments, side: str, has_pole: bool = False) -> str:
    scale = term.number("tail_scale") if "tail_scale" in term else 0
    return _mgf_too_large(x, term.number("variance_proxy"), scale, scale if has_pole else 0)


_TESTS: dict[str, Callable[[Variable, Arguments, str], str]] = {
    **dict.fromkeys(INDEPENDENCE, lambda x, term, side: ""),
    "bounded": _range,
    "common_interval": _range,
    "unit_interval": _unit_interval,
    "binary": _binary,
    "mean_equals": lambda x, term, side: _unequal("mean", x.mean, term.number("mean"), 1e-12),
    "mean_at_least": _least_mean,
    "variance_equals": lambda x, term, side: _unequal("variance", x.variance, term.number("variance"), 1e-9),
    "variance_at_most": lambda x, term, side: _over("variance", x.variance, term.number("variance")),
    "third_moment_at_most": _third_moment,
    "deviation_at_most": _reach,
    "absolute_deviation_at_most": lambda x, term, side: _reach(x, term, "two"),
    "moment_bound": _moment,
    "transformed_mean": _transformed_mean,
    "gaussian_tails": lambda x, term, side: _heavier_than_gaussian(x, term.number("variance_proxy")),
    "sub_gaussian": _mgf,
    "sub_exponential": _mgf,
    "sub_gamma": partial(_mgf, has_pole=True),
}


def _unequal(what: str, value: float, stated: float, error: float) -> str:
    return "" if math.isclose(value, stated, rel_tol=error) else f"has {what} {value:.12g}, not {stated:.12g}"


def _over(what: str, value: float, limit: float, error: float = 1e-12) -> str:
    if value == math.inf and error == _INTEGRATED:
        return f"has {what.removesuffix(' of')} that is infinite, or too hard to compute"
    return "" if value <= limit * (1 + error) else f"has {what} {value:.12g}, above {limit:.12g}"


def _heavier_than_gaussian(variable: Variable, proxy: float) -> str:
    distances = math.sqrt(proxy) * np.r_[np.linspace(0.01, 6, 1200), np.geomspace(6, 1000, 60)]
    with np.errstate(all="ignore"):
        above = variable.tail("logsf", variable.mean + distances)
        below = variable.tail("logcdf", variable.mean - distances)
        excess = np.logaddexp(above, below) + distances**2 / (2 * proxy) - math.log(2)
    # SciPy forms some tails as 1 - cdf, which is noise near 1e-16.
    noise = (np.logaddexp(above, below) > -40) & (np.logaddexp(above, below) < -30)
    heavy = distances[(excess > 1e-9) & ~noise]
    return f"has too heavy a tail at {heavy[0]:.4g} from its mean" if heavy.size else ""


def _mgf_too_large(variable: Variable, proxy: float, scale: float = 0, pole: float = 0) -> str:
    """Tests ln MGF(t) <= proxy t^2 / (2 (1 - pole |t|)) for |t| < 1 / scale.

    Normal and short-ranged laws are settled outright. Others are tested on a grid of tilts.
    """
    low, high = variable.support
    if reason := _over("variance", variable.variance, proxy):
        return reason
    if variable.family == "norm" or (high - low) ** 2 / 4 <= proxy:
        return ""
    if not scale and (reason := _heavier_than_gaussian(variable, proxy)):
        return reason
    # Past this tilt, even all the mass at one end stays under the limit.
    reach = 2 * (high - low) / proxy if high - low < math.inf else 8 / math.sqrt(proxy)
    tilts = min(reach, 0.99 / scale if scale else math.inf) * np.geomspace(
        1e-2, 1, 400 if variable.atoms else 8
    )
    for tilt in map(float, np.r_[tilts, -tilts]):
        if not variable.log_mgf(tilt) <= tilt**2 * proxy / (2 - 2 * pole * abs(tilt)) * (1 + 1e-7) + 1e-15:
            return f"has an MGF that is too large, or too hard to compute, at t = {tilt:.4g}"
    return ""
