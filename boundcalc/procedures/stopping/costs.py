"""The mean number of examples that a rule takes, and the least that any rule can."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from flint import fmpq
from scipy.special import rel_entr

from boundcalc.errors import BoundError
from boundcalc.foundation.exact import nearest_float, show
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.progress import progress
from boundcalc.procedures.planning.trials import Trial
from boundcalc.procedures.stopping.betting_interval import BettingInterval
from boundcalc.procedures.stopping.betting_test import BettingTest
from boundcalc.procedures.stopping.counts import Corridor
from boundcalc.procedures.stopping.rule import Rule
from boundcalc.vocabulary.facts import Facts

_LEAST_WALKS, _MOST_WALKS, _MOST_VALUES = 8, 1000, 10**7
# The length of a test varies far more than that of an interval, and its values cost less.
_VALUES_FOR_A_TEST, _VALUES_FOR_AN_INTERVAL = 600_000, 200_000


class UnitLaw(NamedTuple):
    """Values on [0, 1], and their chances."""

    values: Floats
    chances: Floats

    @property
    def mean(self) -> float:
        return float(self.chances @ self.values)

    @property
    def variance(self) -> float:
        return float(self.chances @ (self.values - self.mean) ** 2)

    @classmethod
    def of_pilot(cls, unit: Floats) -> UnitLaw:
        values, counts = np.unique(unit, return_counts=True)
        return cls(values, counts / len(unit))

    @classmethod
    def at_mean(
        cls, facts: Facts, mean: fmpq, variance: fmpq | None = None, share: fmpq | None = None
    ) -> UnitLaw:
        """Two values, as far apart as the facts allow; with `share`, differences that are 0 otherwise."""
        assert facts.bounds
        rate = nearest_float((mean - facts.bounds[0]) / facts.width)
        values, chances = np.array([0.0, 1.0]), np.array([1 - rate, rate])
        if share is not None:
            if 2 * abs(mean) > share * facts.width:
                raise BoundError(f"A lead of {show(mean)} needs a disagreement above {show(share)}.")
            ties = 1 - nearest_float(share)
            values, chances = np.array([0, 1, 0.5]), np.r_[np.maximum(chances - ties / 2, 0), ties]
        limit = nearest_float(min(facts.variance_limit, variance or facts.variance_limit) / facts.width**2)
        if (spread := chances @ (values - rate) ** 2) > limit:
            values = rate + (values - rate) * math.sqrt(limit / spread)
        return cls(values, chances)


@progress("Simulating runs")
def mean_n(rule: Rule, law: UnitLaw) -> float:
    """An exact sum for a rule on counts, and else a seeded simulation."""
    if isinstance(rule, Corridor):
        return rule.mean_n(law.mean)
    rule, law, factor = _shortened(rule, law)
    budget = _VALUES_FOR_A_TEST if isinstance(rule, BettingTest) else _VALUES_FOR_AN_INTERVAL
    rng, walks, taken = np.random.default_rng(0), 0, 0
    while walks < _LEAST_WALKS or (walks < _MOST_WALKS and taken < budget):
        walk = rule.start()
        while not walk.done:
            if taken + walk.n > _MOST_VALUES:
                raise BoundError("Runs of this plan are too long to simulate: over a million examples each.")
            walk.take(rng.choice(law.values, min(256 + walk.n // 2, 2**16), p=law.chances).tolist())
        walks, taken = walks + 1, taken + walk.n
    return factor * taken / walks


def _shortened(rule: Rule, law: UnitLaw) -> tuple[Rule, UnitLaw, float]:
    """A coarser question and the factor by which its walks are shorter, so that many can be simulated.

    While stakes are small the capitals move as Brownian motions, and distances s times as long take s^2 times
    fewer values.
    """
    if isinstance(rule, BettingTest):
        variance, lead, gap = (
            min(law.variance, rule.most_variance),
            law.mean - rule.null,
            rule.hope - rule.null,
        )
        farthest = min(0.08 * math.sqrt(variance), 0.2 * variance / max(rule.null, 1 - rule.null))
        scale = max(1, farthest / max(gap, abs(lead)))
        rule = replace(rule, hope=rule.null + scale * gap, cap=math.ceil(rule.cap / scale**2))
        return rule, UnitLaw(law.values + (scale - 1) * lead, law.chances), scale**2
    assert isinstance(rule, BettingInterval)
    scale = max(1, law.variance / (25 * rule.eps))
    return replace(rule, eps=scale * rule.eps, cap=math.ceil(rule.cap / scale**2)), law, scale**2


def least_mean_n(trial: Trial, share: fmpq) -> float | None:
    """Wald's floor on the mean n at the alternative, from the hardest pair of laws with the ends as values.

    Any test has E n KL(alternative, null) >= kl(power, level). None if the facts rule those laws out.
    """
    ends, means = Facts(bounds=trial.values.bounds), (trial.alternative, trial.null)
    if any(2 * abs(mean) > share * ends.width for mean in means if trial.is_paired):
        return None
    pair = [UnitLaw.at_mean(ends, mean, share=share if trial.is_paired else None) for mean in means]
    limit = nearest_float(trial.values.variance_limit / ends.width**2) * (1 + 1e-12)
    if any(law.variance > limit for law in pair):
        return None
    miss, level = nearest_float(trial.miss), nearest_float(trial.level)
    needed = rel_entr([1 - miss, miss], [level, 1 - level]).sum()
    # The divergence is a difference of nearly equal terms, so its rounding is allowed for absolutely.
    return math.floor(10 * needed / (rel_entr(pair[0].chances, pair[1].chances).sum() + 1e-14)) / 10
