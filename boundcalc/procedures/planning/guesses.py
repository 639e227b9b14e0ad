"""A threshold test on bounded values whose stated variance may be wrong.

Gaffke's limit needs no variance, so a finding that it confirms is valid whatever the variance is. The power
then needs the limit to be over the null mean on every sample that reaches the threshold and does not vary
much more than was stated.

The proof shrinks the values towards the lower bound, which lowers their limit and their variance: a law
until its mean is the alternative, and a sample until its mean is on the threshold.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from flint import fmpq

from boundcalc.foundation.exact import float_above, float_below
from boundcalc.foundation.matrices import Floats
from boundcalc.procedures.engines.exact import certified
from boundcalc.procedures.engines.exact.worst_data import UnitSamples
from boundcalc.procedures.planning import decisions
from boundcalc.procedures.planning.decisions import Design
from boundcalc.procedures.planning.trials import FixedRule, Trial, by_limit

_VARIANCE_SHARE = fmpq(1, 16)  # of the chance of a miss, for a sample that varies too much
_ROUNDING = 1e-4  # of the distance to the limit, which is computed on the safe side


def checked_test(trial: Trial, rule: str, by_the_limit: str) -> Design:
    """`rule` is as in `threshold_test`, and `by_the_limit` is the condition on the limit, in words."""
    unguessed = trial.without_variance
    if not trial.values.bounds or trial.variances[0] == unguessed.variances[0]:
        return decisions.threshold_test(trial, rule)
    variance = _SampleVariance(trial, trial.miss * _VARIANCE_SHARE)
    rest = replace(trial, miss=trial.miss - variance.chance)
    design = decisions.threshold_test(rest, rule, confirming=variance.confirming_size)
    if design.n > min(
        unguessed.normal_n(*unguessed.variances), certified.LARGEST_N
    ):  # then the guess may save nothing
        plain = decisions.threshold_test(unguessed, rule)
        if plain.n <= design.n or design.n > certified.LARGEST_N:
            return plain
    return design._replace(
        decide=_Confirmed(design.decide),
        rule=f"{design.rule.removesuffix('.')}, and {by_the_limit}.",
        rests_on_preprint=True,
    )


@dataclass(frozen=True)
class _SampleVariance:
    """How much a sample from the alternative can vary, but for this chance. Values are on [0, 1]."""

    trial: Trial
    chance: fmpq

    def most_variance(self, n: int) -> float:
        """Bernstein's inequality for the mean of (x - true mean)^2, which the sample's variance is under."""
        trial, mean = self.trial, self.trial.to_unit(self.trial.alternative)
        variance = float_above(trial.variances[1] / trial.values.width**2)
        step = -certified.log_below(self.chance) * float_above(max(mean, 1 - mean) ** 2) / n
        return min((variance + math.sqrt(2 * variance * step) + step / 3) * (1 + 1e-12), 0.25)

    def confirming_size(self, margin: fmpq) -> int:
        """From this size on, the limit confirms every such sample whose mean is `margin` over the null."""
        mirrored = 1 - self.trial.to_unit(self.trial.null + margin)
        certificate = _Confirmation(self, float_below(mirrored), float_above(mirrored))
        eps = margin / self.trial.values.width
        return certified.least_n(certificate, eps, self.trial.level) or 2 * certified.LARGEST_N


@dataclass(frozen=True)
class _Confirmation:
    """The certificate for those samples, mirrored so that the limit is an upper one."""

    variance: _SampleVariance
    low: float
    high: float

    def log_bound(self, n: int, eps: float) -> float:
        return self._samples(n).log_bound(n, eps * (1 - _ROUNDING))

    def log_estimate(self, n: int, eps: float) -> float:
        return self._samples(n).log_estimate(n, eps)

    def _samples(self, n: int) -> UnitSamples:
        return UnitSamples(self.low, self.high, self.variance.most_variance(n))


@dataclass(frozen=True)
class _Confirmed:
    by_mean: FixedRule

    def __call__(self, trial: Trial, values: Floats) -> bool:
        return self.by_mean(trial, values) and by_limit(trial, values)
