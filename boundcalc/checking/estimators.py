"""Simulated probabilities and means, each with limits that miss with probability at most `alpha`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from boundcalc.checking.laws.base import TIE, Event, Law, checked_draws, log_of
from boundcalc.checking.outcomes import Mean, Rate
from boundcalc.checking.simulation import Runner
from boundcalc.errors import BoundError
from boundcalc.foundation.matrices import Floats


@dataclass(frozen=True)
class ConfidenceLimits:
    """An estimate between its confidence limits. For a probability, all three are logarithms."""

    low: float
    value: float
    high: float
    #: Whether each limit is proved. Student's are not.
    low_is_proved: bool = True
    high_is_proved: bool = True

    @classmethod
    def at(cls, value: float, error: float = 0.0) -> ConfidenceLimits:
        return cls(value - error, value, value + error)

    def negated(self) -> ConfidenceLimits:
        return ConfidenceLimits(-self.high, -self.value, -self.low, self.high_is_proved, self.low_is_proved)


def log_rate_limits(sure: int, hits: int, possible: int, trials: int, alpha: float) -> ConfidenceLimits:
    """Clopper-Pearson limits. Draws that rounding leaves in doubt count towards the upper one only."""
    from scipy.special import betainc, betaincc, betainccinv, betaincinv

    low = _beta_quantile(betainc, betaincinv, sure, trials - sure + 1, alpha / 2) if sure else 0.0
    misses = trials - possible
    high = _beta_quantile(betaincc, betainccinv, possible + 1, misses, alpha / 2) if misses else 1.0
    return ConfidenceLimits(log_of(low), log_of(hits / trials), log_of(high))


def _beta_quantile(tail: Callable, inverse: Callable, a: int, b: int, chance: float) -> float:
    """SciPy's inverse can be far off, by 78% at a = 1000 and b = 2e8, so the forward tail decides."""
    if math.isclose(tail(a, b, guess := inverse(a, b, chance)), chance, rel_tol=1e-6):
        return guess
    from scipy.optimize import brentq

    return brentq(lambda x: tail(a, b, x) - chance, 0, 1, xtol=1e-300, maxiter=2000)


def _mean_and_variance(total: float, squares: float, trials: int) -> tuple[float, float]:
    mean = total / trials
    return mean, max(squares - total * mean, 0.0) / max(trials - 1, 1)


def _radius(variance: float, width: float, trials: int, alpha: float) -> float:
    """One side of the empirical Bernstein bound (Maurer and Pontil 2009)."""
    if trials < 2:
        return width
    log_term = math.log(2 / alpha)
    return math.sqrt(2 * variance * log_term / trials) + 7 * width * log_term / (3 * (trials - 1))


def _cuts(law: Law, event: Event, sign: int) -> tuple[float, float, float]:
    """A draw above these surely fails, is taken to fail, and may fail."""
    cut = law.cut(event.level, event.strict, sign)
    tie = 0.0 if cut != float(event.level) else max(TIE * abs(cut), 1e-300)
    doubt = tie + law.error[0]
    return cut + doubt, cut + (tie if event.strict else -tie), cut - doubt


def _allowing_escape(limits: ConfidenceLimits, law: Law) -> ConfidenceLimits:
    escape = law.error[1]
    low = limits.low + math.log1p(-math.exp(escape - limits.low)) if escape < limits.low - 1e-9 else -math.inf
    return ConfidenceLimits(low, min(limits.value, 0.0), min(float(np.logaddexp(limits.high, escape)), 0.0))


def by_monte_carlo(
    law: Law, events: Sequence[Event], trials: int, alpha: float, runner: Runner
) -> list[ConfidenceLimits]:
    """The probabilities of several events on one side, from the same draws."""
    signs = law.signs(events[0])
    cuts = [list(zip(*(_cuts(law, event, sign) for sign in signs), strict=True)) for event in events]
    distinct = sorted({cut for three in cuts for cut in three})

    def tally(rng: np.random.Generator, count: int) -> Floats:
        draws = law.sample(rng, count)
        hits = []
        for pair in distinct:
            failing = [draws > c if sign > 0 else draws < -c for sign, c in zip(signs, pair, strict=True)]
            hits.append(np.count_nonzero(failing[0] | failing[-1]))
        return np.array(hits)

    counted = dict(zip(distinct, runner.total(tally, trials, law.draw_cost).tolist(), strict=True))
    limits = [log_rate_limits(counted[a], counted[b], counted[c], trials, alpha) for a, b, c in cuts]
    return [_allowing_escape(each, law) for each in limits]


def by_importance(law: Law, event: Event, trials: int, alpha: float, runner: Runner) -> ConfidenceLimits:
    """A rare probability, from draws of the law tilted towards each failing side."""
    signs = law.signs(event)
    parts = [
        _tilted_tail(law, event, sign, max(trials // len(signs), 1), alpha / len(signs), runner.stream(i))
        for i, sign in enumerate(signs)
    ]
    return _allowing_escape(ConfidenceLimits(*np.logaddexp.reduce(parts, axis=0).tolist()), law)


def _tilted_tail(law: Law, event: Event, sign: int, trials: int, alpha: float, runner: Runner) -> list[float]:
    cuts = _cuts(law, event, sign)
    tilt = law.tilted(sign * cuts[1])
    towards = sign * tilt.slope > 0  # otherwise the event is common, and tilting would only add variance
    source, slope, log_mgf = (tilt.law, sign * tilt.slope, tilt.log_mgf) if towards else (law, 0.0, 0.0)
    # On the event no weight exceeds the Chernoff bound. Relative to it, weights lie in [0, 1],
    # which both keeps them from underflowing and makes the limits rigorous.
    log_cap = log_mgf - slope * cuts[2]

    def tally(rng: np.random.Generator, count: int) -> Floats:
        draws = sign * source.sample(rng, count)
        draws = draws[draws > cuts[2]]
        weights = np.exp(-slope * (draws - cuts[2]))
        kept = [weights[draws > cut] for cut in cuts]
        return np.array([[part.sum(), np.square(part).sum()] for part in kept])

    sums = runner.total(tally, trials, source.draw_cost + 4)
    sure, hits, possible = (_mean_and_variance(total, squares, trials) for total, squares in sums)
    low = sure[0] - _radius(sure[1], 1, trials, alpha / 2)
    high = min(possible[0] + _radius(possible[1], 1, trials, alpha / 2), 1.0)
    return [log_cap + log_of(value) for value in (low, hits[0], high)]


def miss_rate(rate: Rate, trials: int, alpha: float, runner: Runner) -> ConfidenceLimits:
    def tally(rng: np.random.Generator, count: int) -> Floats:
        return np.array(np.count_nonzero(checked_draws(rate.draw, rng, count)))

    misses = int(runner.total(tally, trials, rate.cost))
    return log_rate_limits(misses, misses, misses, trials, alpha)


def extreme_draw(law: Law, event: Event, largest: bool, trials: int, runner: Runner) -> float:
    """The largest or the least of the draws, each taken on the event's side."""
    pick = np.maximum if largest else np.minimum

    def tally(rng: np.random.Generator, count: int) -> Floats:
        return pick.reduce(np.outer(law.signs(event), law.sample(rng, count)).max(axis=0))

    return float(runner.total(tally, trials, law.draw_cost, pick))


def expectation(mean: Mean, near: float, trials: int, alpha: float, runner: Runner) -> ConfidenceLimits:
    """Limits on a mean expected to be about `near`. A side on which draws have no limit is Student's."""
    from scipy.special import stdtrit

    least, most = mean.low or 0.0, mean.high
    # Cutting large draws down can only lower the mean, so a lower limit stays valid with no upper end.
    cap = most if most < math.inf or least == -math.inf else least + 8 * abs(near - least)
    centre = min(max(near, least), most)
    leeway = 1e-9 * max(abs(end) for end in (least, most, 0.0) if math.isfinite(end))

    def tally(rng: np.random.Generator, count: int) -> Floats:
        draws = checked_draws(mean.draw, rng, count)
        below = np.count_nonzero(draws < least - leeway)
        if (below and mean.low is not None) or draws.max() > most + leeway or np.isinf(draws).any():
            raise BoundError(f"A draw is infinite, or left the stated range [{least:g}, {most:g}].")
        parts = draws - centre, np.minimum(draws, cap) - centre
        return np.array([*([part.sum(), np.square(part).sum()] for part in parts), [below, 0]])

    *sums, (below, _) = runner.total(tally, trials, mean.cost)
    least = -math.inf if below else least
    (value, variance), (capped, capped_variance) = (_mean_and_variance(a, b, trials) for a, b in sums)
    student = -stdtrit(trials - 1, alpha / 2) * math.sqrt(variance / trials) if trials > 1 else math.inf
    low, high = value - student, value + student
    if has_least := least > -math.inf:
        low = capped - _radius(capped_variance, cap - least, trials, alpha / 2)
    if has_both := most - least < math.inf:
        high = value + _radius(variance, most - least, trials, alpha / 2)
    low, high = max(centre + low, least), min(centre + high, most)
    return ConfidenceLimits(float(low), float(centre + value), float(high), has_least, has_both)
