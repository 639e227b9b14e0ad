"""The question that a test answers, the rules that answer it, and what they conclude from data."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np
from flint import fmpq

from boundcalc.errors import BoundError
from boundcalc.formula.special.binomial import binomial_tail_ball
from boundcalc.foundation.columns import aligned
from boundcalc.foundation.display import Sheet
from boundcalc.foundation.exact import EPSILON, exact, nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.foundation.precision import working_precision
from boundcalc.foundation.wording import verdict
from boundcalc.procedures.common.results import Guarantee
from boundcalc.procedures.common.scores import Data
from boundcalc.procedures.engines.exact.target import TargetTest
from boundcalc.procedures.interval import interval
from boundcalc.procedures.planning import wording
from boundcalc.procedures.planning.fixed import read_outcomes
from boundcalc.procedures.planning.normal import normal_size
from boundcalc.procedures.planning.question import Question
from boundcalc.vocabulary.facts import Facts

#: To show that a mean is over or under a target, or that the first model or either model leads.
Aim = Literal["over", "under", "first", "either"]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Conclusion(Guarantee):
    """What a planned test found: true if `passed`. A false finding has probability at most delta."""

    passed: bool
    #: The model that is proved the better. None for a target, and for a test with a margin.
    better: Literal["first", "second"] | None
    n: int
    #: The mean score, or the mean of first - second.
    estimate: float
    method: str
    #: What was shown, or was to be.
    claim: str

    def __bool__(self) -> bool:
        return self.passed

    def sheet(self) -> Sheet:
        rows = ("estimate", f"{self.estimate:.6g}"), ("n", f"{self.n:,}"), ("method", self.method)
        return Sheet(verdict(self.passed, self.delta, f"{self.claim}."), self._facts(*rows))


@dataclass(frozen=True)
class Trial:
    """A test that the mean of one value for each example is over `null`, with power at `alternative`.

    The value is the score, minus the score for the aim "under", or first - second. For the aim "either",
    minus the value is tested too.
    """

    aim: Aim
    #: What is known of one score, and of the value. Neither says where the mean is.
    scores: Facts
    values: Facts
    null: fmpq
    alternative: fmpq
    #: The probabilities of a false finding and of a miss.
    risk: fmpq
    miss: fmpq

    @property
    def is_paired(self) -> bool:
        return self.aim in ("first", "either")

    @property
    def gap(self) -> fmpq:
        return self.alternative - self.null

    @property
    def level(self) -> fmpq:
        """The chance of a false finding in one direction."""
        return self.risk / 2 if self.aim == "either" else self.risk

    @property
    def questions(self) -> tuple[Question, Question]:
        """How far the sample mean can rise from the null mean, and fall from the alternative."""
        at_null, at_alternative = (replace(self.values, mean=(m, m)) for m in (self.null, self.alternative))
        return (
            Question(at_null, delta=self.risk, tail="two" if self.aim == "either" else "upper"),
            Question(at_alternative, delta=self.miss, tail="lower"),
        )

    @property
    def variances(self) -> tuple[fmpq, fmpq]:
        """The most that the variance can be, at the null mean and at the alternative."""
        null, alternative = self.questions
        return null.facts.variance_limit, alternative.facts.variance_limit

    @property
    def without_variance(self) -> Trial:
        return replace(self, values=replace(self.values, variance=None))

    def normal_n(self, at_null: fmpq, at_alternative: fmpq) -> int:
        """The size of a z-test, for values with these variances."""
        return normal_size(self.gap, (at_null, self.level), (at_alternative, self.miss))

    def read(self, first: Data, second: Data | None = None, of: str = "") -> Floats:
        """The values, from one column of scores or from two. `of` starts the columns' names in a message."""
        if (second is not None) != self.is_paired:
            wanted = (
                "two columns, the first model's scores and the second's" if self.is_paired else "one column"
            )
            raise BoundError(f"This plan takes {wanted}.")
        if second is None:
            return read_outcomes(first, of or "data", self.scores) * (-1 if self.aim == "under" else 1)
        names = (f"{of}[0]", f"{of}[1]") if of else ("first", "second")
        columns = aligned(dict(zip(names, (first, second), strict=True)))
        one, other = (read_outcomes(*named, self.scores) for named in zip(columns, names, strict=True))
        if len(one) != len(other):
            raise BoundError(
                f"{' and '.join(names)} must score the same examples; got {len(one)} and {len(other)} rows."
            )
        return one - other

    def to_unit(self, value: fmpq) -> fmpq:
        """A mean on the scale where the values lie in [0, 1]."""
        return (value - self.values.mean_range[0]) / self.values.width

    def direction(self, decide: FixedRule, values: Floats) -> int:
        """1 if the rule shows the mean to be high, -1 if it shows it to be low, and else 0."""
        return 1 if decide(self, values) else -int(self.aim == "either" and decide(self, -values))

    def conclusion(
        self, values: Floats, direction: int, method: str, hypotheses: tuple[str, ...]
    ) -> Conclusion:
        sign, better = -1 if self.aim == "under" else 1, None
        if not self.is_paired:
            claim = f"the {wording.noun(self.scores)} is {self.aim} {wording.typed(sign * self.null)}"
        elif self.null < 0:
            claim = f"the first model trails the second by less than {wording.typed(-self.null)}, if at all"
        else:
            better = {1: "first", -1: "second"}.get(direction)
            model = f"the {better or 'first'}" if better or self.aim == "first" else "either"
            claim = f"{model} model is the better"
        return Conclusion(
            passed=direction != 0,
            better=better,  # type: ignore[arg-type]
            n=len(values),
            estimate=sign * float(values.mean()) + 0.0,
            method=method,
            claim=claim,
            delta=nearest_float(self.risk),
            hypotheses=hypotheses,
        )


class FixedRule(Protocol):
    def __call__(self, trial: Trial, values: Floats, /) -> bool:
        """Whether the values show that their mean is over the null one."""


def target_test(trial: Trial) -> TargetTest:
    """The exact test on 0/1 outcomes, for which a low value is an error."""
    return TargetTest(
        1 - trial.to_unit(trial.null), 1 - trial.to_unit(trial.alternative), trial.risk, trial.miss
    )


def by_count(trial: Trial, values: Floats) -> bool:
    errors = np.count_nonzero(values == nearest_float(trial.values.mean_range[0]))
    return bool(errors <= target_test(trial).most_errors(len(values)))


def by_signs(trial: Trial, values: Floats) -> bool:
    disagreements, wins = int(np.count_nonzero(values)), int(np.count_nonzero(values > 0))
    with working_precision(256):
        return bool(binomial_tail_ball(fmpq(disagreements), fmpq(wins), fmpq(1, 2)) <= trial.level)


def by_limit(trial: Trial, values: Floats) -> bool:
    rounding = 4 * EPSILON * nearest_float(max(map(abs, trial.scores.mean_range)))  # of a difference
    limits = interval(values, bounds=trial.values.bounds, delta=trial.level, side="lower")
    return limits.low - rounding > nearest_float(trial.null)


@dataclass(frozen=True)
class ByMean:
    threshold: fmpq

    def __call__(self, trial: Trial, values: Floats) -> bool:
        return bool(exact(math.fsum(values.tolist())) >= len(values) * self.threshold)
