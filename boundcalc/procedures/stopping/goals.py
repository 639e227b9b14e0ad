"""What a run is for: how it reads the user's scores, and what it reports when its walk ends."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from boundcalc.errors import BoundError
from boundcalc.foundation.exact import nearest_float
from boundcalc.foundation.matrices import Floats
from boundcalc.procedures.common.results import Interval, OneInterval
from boundcalc.procedures.common.scores import Bounds, Data
from boundcalc.procedures.planning import wording
from boundcalc.procedures.planning.fixed import read_outcomes
from boundcalc.procedures.planning.question import Question
from boundcalc.procedures.planning.trials import Conclusion, FixedRule, Trial
from boundcalc.procedures.stopping.rule import Walk
from boundcalc.vocabulary.facts import Facts


@dataclass(frozen=True)
class Estimating:
    """Limits within eps of the estimate. The question's tail names the limit that is wanted."""

    question: Question
    method: str
    hypotheses: tuple[str, ...]

    is_paired: ClassVar[bool] = False
    sign: ClassVar[int] = 1

    @property
    def scores(self) -> Facts:
        return self.question.facts

    @property
    def values(self) -> Facts:
        return self.question.facts

    def read(self, first: Data, second: Data | None = None, of: str = "") -> Floats:
        if second is not None:
            raise BoundError("This plan takes one column.")
        return read_outcomes(first, of or "data", self.scores)

    def result(self, walk: Walk, values: Floats) -> OneInterval:
        bounds, side, (low, high) = Bounds.read(self.scores.bounds), self.question.tail, walk.limits()
        low, high = map(
            float, bounds.from_unit(0.0 if side == "upper" else low, 1.0 if side == "lower" else high)
        )
        estimate, notes = float(values.mean()), []
        if side == "two" and max(estimate - low, high - estimate) > nearest_float(self.question.eps):
            notes.append(f"The estimate is midway between the limits. The sample mean is {estimate:.6g}.")
            estimate = (low + high) / 2
        return Interval(
            low,
            high,
            estimate,
            walk.n,
            self.method,
            side,
            f"the {wording.noun(self.scores)}",
            delta=nearest_float(self.question.delta),
            hypotheses=self.hypotheses,
            notes=tuple(notes),
        )


@dataclass(frozen=True)
class Deciding:
    """A test. `last_look` decides a walk that reaches the cap, at the error rates of its own trial."""

    trial: Trial
    method: str
    hypotheses: tuple[str, ...]
    last_look: tuple[FixedRule, Trial] | None = None

    @property
    def scores(self) -> Facts:
        return self.trial.scores

    @property
    def values(self) -> Facts:
        return self.trial.values

    @property
    def is_paired(self) -> bool:
        return self.trial.is_paired

    @property
    def sign(self) -> int:
        """What a score is multiplied by, so that the aim is a high mean."""
        return -1 if self.trial.aim == "under" else 1

    def read(self, first: Data, second: Data | None = None, of: str = "") -> Floats:
        return self.trial.read(first, second, of)

    def result(self, walk: Walk, values: Floats) -> Conclusion:
        finding = walk.finding
        if finding is None:
            assert self.last_look is not None
            decide, trial = self.last_look
            finding = trial.direction(decide, values)
        return self.trial.conclusion(values, finding, self.method, self.hypotheses)


Goal = Estimating | Deciding
